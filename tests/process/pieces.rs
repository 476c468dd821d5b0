//! Work that is too large for one command, with the size of a piece lowered.

use crate::hooks::{calls, count};
use crate::pretend::{self, Persona};
use crate::{add, alone, assert_error};
use gpu_runtime::prelude::*;
use gpu_runtime::testing::limit_pieces;

fn in_pieces_of_4096(test: impl Fn(&Device) -> gpu_runtime::Result<()>) {
    alone(&[], || {
        limit_pieces(4096);
        for device in pretend::devices([Persona::gpu("gpu"), Persona::cpu("cpu")]) {
            test(&device).unwrap();
        }
    });
}

#[test]
fn fills_copies_and_maps_are_cut() {
    in_pieces_of_4096(|device| {
        // Two whole pieces, and four bytes.
        let (data, mut v) = (Vec::from_iter(1..=2049u32), Buffer::zeroed(device, 2049)?);
        assert_eq!(count(&calls(|| v.write(0, &data).unwrap()), "WriteBuffer"), 3);
        assert_eq!(count(&calls(|| assert_eq!(v.to_vec().unwrap(), data)), "ReadBuffer"), 3);
        assert_eq!(v.view(7..)?.to_vec()?, data[7..]);
        // The next buffer gets this one's memory, which is not zero.
        drop(v);
        let zeroed =
            || assert_eq!(Buffer::<u32>::zeroed(device, 2049).unwrap().to_vec(), Ok(vec![0; 2049]));
        let made = calls(zeroed);
        assert_eq!(
            ["FillBuffer", "CopyBuffer", "CreateBuffer"].map(|it| count(&made, it)),
            [1, 2, 0]
        );

        let mut host = data.clone();
        let made = calls(|| drop(add(1, &mut host).on(device).run().unwrap()));
        assert!(host.into_iter().eq(2..=2050));
        let maps = if device.kind() == DeviceKind::Cpu { 3 } else { 0 };
        assert_eq!((count(&made, "EnqueueMap"), count(&made, "Unmap")), (maps, maps));
        Ok(())
    });
}

#[test]
fn a_range_of_any_shape_is_cut() {
    in_pieces_of_4096(|device| {
        for [width, height, depth] in [[20_000, 1, 1], [300, 70, 1], [33, 21, 30]] {
            let mut v = vec![0; width * height * depth];
            let launch = gpu!(|x, y, z| {
                let at = (z * height + y) * width + x;
                v[at] += at;
            });
            let made =
                calls(|| drop(launch.over([width, height, depth]).on(device).run().unwrap()));
            assert!(count(&made, "NDRange") >= 5 && v.iter().copied().eq(0..v.len()));
        }
        Ok(())
    });
}

/// Work-item `bad` alone faults.
#[kernel]
fn count_ids(bad: &[usize], #[reduce(add)] total: &mut usize, #[reduce(add)] bins: &mut [u32]) {
    let id = global_id(1) * global_size(0) + global_id(0);
    assert!(id != bad[0], "the bad one");
    *total += id;
    bins[id % 2] += 1;
}

#[kernel]
fn count_groups(bad: &[usize], #[reduce(add)] total: &mut usize, #[reduce(add)] bins: &mut [u32]) {
    let id = global_id(1) * global_size(0) + group_id(0) * local_size(0) + local_id(0);
    assert!(id != bad[0], "the bad one");
    barrier();
    *total += id;
    bins[id % 2] += 1;
}

#[test]
fn a_reduction_adds_up_its_pieces_and_ends_with_the_one_that_faults() {
    in_pieces_of_4096(|device| {
        let run = |is_grouped, range: [usize; 2], bad: usize| {
            let (bad, mut total, mut bins) = ([bad], 1, [1; 2]);
            let launch = match is_grouped {
                true => count_groups(&bad, &mut total, &mut bins).over(range).group([16, 2]),
                false => count_ids(&bad, &mut total, &mut bins).over(range),
            };
            launch.on(device).run().map(|_| (total, bins))
        };
        for is_grouped in [false, true] {
            for range in [[10_000, 2], [80, 250]] {
                let right = (1 + (0..20_000).sum::<usize>(), [10_001; 2]);
                assert_eq!(run(is_grouped, range, usize::MAX)?, right);
            }
            for range in [[1 << 39, 2], [1 << 20, 1 << 20]] {
                assert_error(run(is_grouped, range, 30_000), ErrorKind::Fault, &["the bad one"]);
            }
        }
        Ok(())
    });
}
