//! Launches that are like earlier ones, or nearly so. Devices with a driver take a short cut for them.

use crate::{RunOn, assert_error, everywhere};
use gpu_runtime::prelude::*;

#[kernel]
fn step(amount: f32, from: &[f32], into: &mut [f32]) {
    #[parallel]
    for i in 0..into.len() {
        into[i] = from[i] + amount;
    }
}

#[test]
fn a_change_of_buffer_scalar_or_view_is_noticed() {
    everywhere(|device| {
        let mut plain = [[0.0; 6], [100.0; 6]];
        let mut buffers =
            [Buffer::from_slice(device, &plain[0])?, Buffer::from_slice(device, &plain[1])?];
        for round in 0..200 {
            let (amount, start, len) = ((round / 5 % 3) as f32, round / 2 % 2, 3 + round / 7 % 2);
            let [from, into] = &mut buffers;
            let (from, mut into) = (from.view(start..)?, into.view_mut(..len)?);
            let launch = step(amount, &from, &mut into);
            match round % 3 {
                0 => assert_eq!(launch.run()?.pieces()[0].range(), 0..len),
                _ => launch.enqueue()?,
            }
            (0..len).for_each(|i| plain[1][i] = plain[0][start + i] + amount);
            plain.reverse();
            buffers.reverse();
        }
        assert_eq!([buffers[0].to_vec()?, buffers[1].to_vec()?], plain);
        Ok(())
    });
}

#[test]
fn a_change_of_range_group_or_passes_is_noticed() {
    #[kernel]
    fn add_sizes(v: &mut [usize]) {
        v[global_id(0)] += local_size(0);
    }
    everywhere(|device| {
        let mut v = Buffer::zeroed(device, 4)?;
        for (range, group, passes) in
            [(4, 2, 1), (4, 2, 1), (2, 2, 1), (4, 4, 1), (4, 2, 3), (4, 2, 1)]
        {
            add_sizes(&mut v).over(range).group(group).passes(passes).run()?;
        }
        assert_eq!(v.to_vec()?, [18, 18, 16, 16]);
        assert_error(add_sizes(&mut v).over(4).run(), ErrorKind::Refused, &[".group"]);
        assert_error(add_sizes(&mut v).over(6).group(2).run(), ErrorKind::Fault, &["the len is 4"]);
        Ok(())
    });
}

#[test]
fn a_range_that_comes_from_a_buffer_is_read_each_time() {
    #[kernel]
    fn count_up(count: &[usize], v: &mut [u8]) {
        let len = count[0];
        #[parallel]
        for i in 0..len {
            v[i] += 1;
        }
    }
    everywhere(|device| {
        let (mut count, mut v) = (Buffer::zeroed(device, 1)?, Buffer::zeroed(device, 4)?);
        for len in [1, 3, 2] {
            count.write(0, &[len])?;
            count_up(&count, &mut v).run()?;
        }
        assert_eq!(v.to_vec()?, [3, 2, 1, 0]);
        Ok(())
    });
}

#[test]
fn a_repeated_launch_has_faults_of_its_own_and_spreads_those_of_others() {
    fn mark<'a>(at: &'a Buffer<usize>, v: &'a mut Buffer<f32>) -> Launch<'a> {
        gpu!(|i| v[at[i]] = 1.0).over(1)
    }
    everywhere(|device| {
        let [good, bad] = [Buffer::from_slice(device, &[1])?, Buffer::from_slice(device, &[7])?];
        let [mut a, mut b, mut c] = [(); 3].map(|()| Buffer::zeroed(device, 2).unwrap());
        let first = mark(&good, &mut a).run()?;
        assert_eq!(
            format!("{first:?}{first}"),
            mark(&good, &mut a).run().map(|it| format!("{it:?}{it}"))?
        );
        step(1.0, &a, &mut c).run()?;
        assert_error(mark(&bad, &mut a).run(), ErrorKind::Fault, &["the index is 7"]);
        for _ in 0..2 {
            mark(&good, &mut a).enqueue()?;
            mark(&bad, &mut b).enqueue()?;
            step(1.0, &b, &mut c).enqueue()?;
            assert_eq!(a.to_vec()?[1], 1.0);
            assert_error(c.to_vec(), ErrorKind::Fault, &["the index is 7"]);
            step(1.0, &b, &mut c).enqueue()?;
            assert_error(c.to_vec(), ErrorKind::Fault, &["the index is 7"]);
            assert_error(b.to_vec(), ErrorKind::Fault, &["the index is 7"]);
        }
        Ok(())
    });
}

/// The range is too tall for one command, so a fault leaves out the rest.
#[test]
fn a_launch_that_a_fault_cut_short_is_not_repeated() {
    const ROWS: usize = 66_000;
    everywhere(|device| {
        let mut out = Buffer::<u8>::zeroed(device, ROWS)?;
        let mut fill = |divisor: u8| {
            let divisors = Buffer::from_slice(device, &[divisor])?;
            gpu!(|_x, y| out[y] = 14 / divisors[0]).over([1, ROWS]).group([1, 1]).run()
        };
        assert_error(fill(0), ErrorKind::Fault, &["divide by zero"]);
        fill(2)?;
        assert!(out.to_vec()? == [7; ROWS]);
        Ok(())
    });
}

/// Copies the elements from `first` to `end`, each to `gap` places later.
#[kernel]
fn copy_ahead((first, end): (usize, usize), gap: usize, v: &mut [u32]) {
    #[parallel]
    for i in first..end {
        v[i + gap] = v[i] + 1;
    }
}

#[test]
fn launches_that_move_by_equal_steps_fail_exactly_where_plain_rust_would_or_items_collide() {
    const LEN: usize = 100;
    /// The range and the gap of each launch.
    type Motion = fn(usize) -> ((usize, usize), usize);
    let cases: [(Motion, usize, ErrorKind); 6] = [
        (|step| ((0, step + 1), 60), 40, ErrorKind::Fault),
        (|step| ((2 * step, 2 * step + 3), 5), 47, ErrorKind::Fault),
        (|step| ((0, 4), 50 + step), 47, ErrorKind::Fault),
        (|step| ((0, step + 1), 30), 30, ErrorKind::Race),
        (|step| ((40 - step, 41), 20), 20, ErrorKind::Race),
        (|step| ((0, 10), 50 - step), 41, ErrorKind::Race),
    ];
    everywhere(|device| {
        // The second time, the proofs are remembered.
        for (motion, sound_steps, kind) in cases.into_iter().flat_map(|it| [it; 2]) {
            let (mut plain, mut host) = ([0; LEN], [0; LEN]);
            let mut buffer = Buffer::zeroed(device, LEN)?;
            for (range, gap) in (0..sound_steps).map(motion) {
                (range.0..range.1).for_each(|i| plain[i + gap] = plain[i] + 1);
                copy_ahead(range, gap, &mut buffer).enqueue()?;
                copy_ahead(range, gap, &mut host).run_on(device)?;
            }
            assert_eq!((buffer.to_vec()?, host), (plain.to_vec(), plain));
            // With these elements, every store changes its place.
            let (mut host, (range, gap)) = ([7; LEN], motion(sound_steps));
            buffer.write(0, &host)?;
            copy_ahead(range, gap, &mut buffer).enqueue()?;
            assert_error(buffer.to_vec(), kind, &["copy_ahead"]);
            assert_error(copy_ahead(range, gap, &mut host).run_on(device), kind, &["copy_ahead"]);
        }
        Ok(())
    });
}

#[test]
fn a_launch_beside_a_family_has_a_proof_of_its_own() {
    everywhere(|device| {
        let mut v = Buffer::zeroed(device, 100)?;
        // Each number of the last two launches is that of some earlier one.
        for step in 0..40 {
            copy_ahead((0, 1 + step), 90 - step, &mut v).run()?;
        }
        assert_error(copy_ahead((0, 30), 80, &mut v).run(), ErrorKind::Fault, &["the len is 100"]);
        let short = copy_ahead((0, 11), 80, &mut v.view_mut(..90)?).run();
        assert_error(short, ErrorKind::Fault, &["the len is 90"]);
        Ok(())
    });
}

#[test]
fn launches_that_move_over_a_spoilt_buffer_mend_it() {
    #[kernel]
    fn fill((first, end): (usize, usize), v: &mut [u32]) {
        #[parallel]
        for i in first..end {
            v[i] = 5;
        }
    }
    everywhere(|device| {
        let mut v = Buffer::zeroed(device, 60)?;
        for is_growing in [false, false, true, true] {
            for step in 0..30 {
                fill((if is_growing { 0 } else { 2 * step }, 2 * step + 2), &mut v).enqueue()?;
            }
            assert_eq!(v.to_vec()?, [5; 60]);
            copy_ahead((0, 1), 60, &mut v).enqueue()?;
            assert_error(v.to_vec(), ErrorKind::Fault, &["the index is 60"]);
        }
        Ok(())
    });
}
