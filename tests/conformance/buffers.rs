//! Buffers, their views, and the faults of queued launches.

use crate::devices::devices;
use crate::{RunOn, assert_error, everywhere};
use gpu_runtime::prelude::*;

#[kernel]
fn gather(from: &[u32], at: &[u32], into: &mut [u32]) {
    #[parallel]
    for i in 0..into.len() {
        into[i] = from[at[i] as usize];
    }
}

#[kernel]
fn count_down(step: &[u32], rounds: &mut [u32]) {
    let mut left = 6u32;
    while left != 0 {
        left = left.wrapping_sub(step[0]);
        rounds[0] = rounds[0].wrapping_add(1);
    }
}

#[test]
fn ranges_can_be_read_written_and_passed() {
    everywhere(|device| {
        let (mut buffer, mut part) = (Buffer::<u32>::zeroed(device, 6)?, [9; 3]);
        buffer.write(1, &[5, 6])?;
        let from = Buffer::from_slice(device, &[10, 11, 12, 13])?;
        let report = gather(&from.view(2..)?, &[1, 0], &mut buffer.view_mut(3..5)?).run()?;
        assert_eq!((report.device(), buffer.to_vec()?), (device, vec![0, 5, 6, 13, 12, 0]));
        buffer.view(1..)?.read(1, &mut part)?;
        assert_eq!(part, [6, 13, 12]);
        assert_error(
            gather(&from.view(..2)?, &[2], &mut [0]).run(),
            ErrorKind::Fault,
            &["the len is 2"],
        );
        assert_error(buffer.view(3..7), ErrorKind::Refused, &["3..7", "length 6"]);
        assert_error(buffer.write(usize::MAX, &[1]), ErrorKind::Refused, &["out of bounds"]);
        assert_eq!(Buffer::<bool>::from_slice(device, &[])?.to_vec()?, [true; 0]);
        Ok(())
    });
}

#[test]
fn large_copies_arrive_whole_and_reused_memory_is_zeroed() {
    everywhere(|device| {
        // More than the pinned stages hold, so that each is used again.
        let data = Vec::from_iter(0..251u8).repeat(400_001);
        let mut buffer = Buffer::from_slice(device, &data[1..])?;
        buffer.write(3, &data[7..3_000_000])?;
        let expected = [&data[1..4], &data[7..3_000_000], &data[2_999_997..]].concat();
        assert!(buffer.to_vec()? == expected);
        drop(buffer);
        assert!(Buffer::<u8>::zeroed(device, expected.len())?.to_vec()? == vec![0; expected.len()]);
        Ok(())
    });
}

#[test]
fn absurd_sizes_are_a_lack_of_memory() {
    everywhere(|device| {
        for len in [1 << 50, (1 << 62) + 1, usize::MAX] {
            assert_error(Buffer::<u32>::zeroed(device, len), ErrorKind::OutOfMemory, &[]);
        }
        Ok(())
    });
}

#[test]
fn buffers_bind_a_launch_to_their_device() {
    let [one, other, ..] = &devices()[..] else { unreachable!() };
    let (from, mut into) =
        (Buffer::from_slice(one, &[1]).unwrap(), Buffer::zeroed(other, 1).unwrap());
    assert_error(gather(&from, &[0], &mut into).run(), ErrorKind::Refused, &["`into`", "`from`"]);
    assert_error(
        gather(&from, &[0], &mut [0]).on(other).run(),
        ErrorKind::Refused,
        &["`from`", ".on("],
    );
    assert_error(
        gather(&from, &from, &mut [0]).enqueue(),
        ErrorKind::Refused,
        &["`into` borrows host memory"],
    );
}

#[test]
fn a_queued_fault_sticks_to_what_it_spoils_and_to_nothing_else() {
    everywhere(|device| {
        let buffer = |value| Buffer::from_slice(device, &[value]);
        let (from, good, bad) = (buffer(2)?, buffer(0)?, buffer(5)?);
        let (mut spoilt, mut downstream, mut clean) = (buffer(0)?, buffer(0)?, buffer(0)?);
        gather(&from, &bad, &mut spoilt).enqueue()?;
        // With the zero that the fault left, this would never end.
        count_down(&spoilt, &mut downstream).over(1).enqueue()?;
        // More than there are fault records.
        (0..70).try_for_each(|_| gather(&from, &good, &mut clean).enqueue())?;
        assert_eq!((clean.to_vec()?, from.to_vec()?), (vec![2], vec![2]));
        assert_error(downstream.to_vec(), ErrorKind::Fault, &["the index is 5"]);
        assert_error(
            gather(&spoilt, &good, &mut clean).run_on(device),
            ErrorKind::Fault,
            &["the index is 5"],
        );

        gather(&from, &good, &mut spoilt).enqueue()?;
        downstream.write(0, &[0])?;
        count_down(&spoilt, &mut downstream).over(1).enqueue()?;
        assert_eq!(downstream.to_vec()?, [3]);
        Ok(())
    });
}

#[test]
fn a_borrowed_buffer_can_be_borrowed_again() {
    everywhere(|device| {
        let (from, mut into) =
            (&Buffer::from_slice(device, &[4, 5])?, &mut Buffer::zeroed(device, 1)?);
        gather(&from, &[1], &mut into).run_on(device)?;
        assert_eq!(into.to_vec()?, [5]);
        Ok(())
    });
}

#[test]
#[ignore = "needs a GPU with a buffer of 16 GiB, and 5 GiB on the host; run with --release"]
fn a_buffer_of_over_2_to_the_34_bytes() {
    const LEN: usize = (1 << 34) + 16;
    #[kernel]
    fn mark(v: &mut [u8]) {
        #[parallel]
        for i in 0..v.len() {
            v[i] += (i >> 31) as u8 + 1;
        }
    }
    #[kernel]
    fn sum(v: &[u8], #[reduce(add)] total: &mut u64) {
        #[parallel]
        for i in 0..v.len() {
            assert!(v[i] < 200);
            *total += u64::from(v[i]);
        }
    }
    let check = |device: &Device| -> gpu_runtime::Result<()> {
        let total_of = |v: &Buffer<u8>| {
            let mut total = 0;
            sum(v, &mut total).run_on(device).map(|_| total)
        };
        let (mut v, mut end) = (Buffer::<u8>::zeroed(device, LEN)?, [9; 32]);
        assert_eq!(total_of(&v)?, 0);
        mark(&mut v).run_on(device)?;
        v.read(LEN - 32, &mut end)?;
        assert_eq!((&end[..16], &end[16..]), (&[8; 16][..], &[9; 16][..]));
        assert_eq!(total_of(&v)?, (36 << 31) + 9 * 16);

        let period = Vec::from_iter(0..199u8);
        let mut host = period.repeat((1 << 32) / period.len() + 2);
        v.write(LEN - host.len(), &host)?;
        host.fill(0);
        v.read(LEN - host.len(), &mut host)?;
        assert!(host.chunks(period.len()).all(|it| it == period));

        // This is likely to get the same memory, which is no longer zero.
        drop(v);
        assert_eq!(total_of(&Buffer::zeroed(device, LEN)?)?, 0);
        Ok(())
    };
    let mut gpus = devices();
    gpus.retain(|it| it.kind() == DeviceKind::Gpu && it.limits().max_buffer_bytes >= LEN);
    assert!(!gpus.is_empty(), "no GPU allows a buffer of {LEN} bytes");
    gpus.iter().try_for_each(check).unwrap();
}
