//! What else is queued on buffers: fills, copies, fresh reductions, futures and profiles.

use crate::devices::devices;
use crate::graphs::{add, double};
use crate::{RunOn, assert_error, everywhere};
use futures_lite::future::block_on;
use gpu_runtime::prelude::*;
use gpu_runtime::{Profile, algorithms};

#[device]
#[derive(Clone, Copy, Debug, PartialEq)]
enum Cell {
    Empty,
    Full(f32),
}

#[test]
fn a_fill_sets_just_its_range() {
    everywhere(|device| {
        let (mut bytes, mut cells) = (Buffer::<u8>::zeroed(device, 5)?, Buffer::zeroed(device, 3)?);
        bytes.fill(1)?;
        bytes.view_mut(1..4)?.fill(7)?;
        bytes.view_mut(5..)?.fill(9)?;
        cells.view_mut(1..)?.fill(Cell::Full(0.5))?;
        assert_eq!(bytes.to_vec()?, [1, 7, 7, 7, 1]);
        assert_eq!(cells.to_vec()?, [Cell::Empty, Cell::Full(0.5), Cell::Full(0.5)]);
        Ok(())
    });
}

#[test]
fn copies_go_between_any_two_devices_after_the_queued_work() {
    everywhere(|device| {
        for other in devices() {
            let (mut from, mut into) =
                (Buffer::from_slice(&other, &[1, 2, 3])?, Buffer::zeroed(device, 4)?);
            add(10, &mut from).enqueue()?;
            into.view_mut(2..)?.copy_from(&from.view(1..)?)?;
            into.view_mut(..1)?.copy_from(&[5])?;
            into.view_mut(4..)?.copy_from(&from.view(..0)?)?;
            from.fill(0)?;
            assert_eq!(into.to_vec()?, [5, 0, 12, 13]);
            assert_error(into.copy_from(&from), ErrorKind::Refused, &["3 elements", "of 4"]);
        }
        Ok(())
    });
}

#[test]
fn a_clone_is_apart_from_its_source() {
    everywhere(|device| {
        let mut v = Buffer::from_slice(device, &[1, 2, 3])?;
        let (whole, part, none) =
            (v.try_clone()?, v.view(1..)?.try_clone()?, v.view(..0)?.try_clone()?);
        add(1, &mut v).enqueue()?;
        assert_eq!(
            [whole.to_vec()?, part.to_vec()?, none.to_vec()?],
            [vec![1, 2, 3], vec![2, 3], vec![]]
        );
        assert_eq!(whole.device(), device);
        Ok(())
    });
}

#[test]
fn one_launch_takes_both_halves_of_a_buffer() {
    everywhere(|device| {
        let mut v = Buffer::from_slice(device, &[1, 2, 0, 0, 0, 0])?;
        let (first, mut rest) = v.split_at_mut(2)?;
        let (mut second, mut third) = rest.split_at_mut(2)?;
        double(&first, &mut second).run_on(device)?;
        third.copy_from(&second)?;
        gpu!(|i| (second[i], third[i]) = (second[i] + 1, -third[i])).over(2).enqueue()?;
        assert_eq!(v.to_vec()?, [1, 2, 3, 5, -2, -4]);
        assert_error(v.split_at_mut(7), ErrorKind::Refused, &["out of bounds"]);
        Ok(())
    });
}

#[kernel]
fn survey(
    x: &[f32],
    #[reduce(add)] sum: &mut f32,
    #[reduce(min)] least: &mut (f32, usize),
    #[reduce(max)] tops: &mut [i32],
) {
    #[parallel]
    for i in 0..x.len() {
        *sum += x[i];
        if (x[i], i) < *least {
            *least = (x[i], i);
        }
        tops[i % 2] = tops[i % 2].max(x[i] as i32);
    }
}

#[test]
fn reductions_can_start_afresh() {
    everywhere(|device| {
        let host = [-3.0, -5.0, -1.0];
        let (mut sum, mut least, mut tops) = (100.0, (-9.0, 7), [9; 3]);
        survey(&host, &mut sum, &mut least, &mut tops).afresh().run_on(device)?;
        let expected = (vec![-9.0], vec![(-5.0, 1)], vec![-1, -5, i32::MIN]);
        assert_eq!((vec![sum], vec![least], tops.to_vec()), expected);

        let (x, mut sum) =
            (Buffer::from_slice(device, &host)?, Buffer::from_slice(device, &[100.0])?);
        let (mut least, mut tops) =
            (Buffer::from_slice(device, &[(-9.0, 7)])?, Buffer::from_slice(device, &[9; 3])?);
        for _ in 0..4 {
            survey(&x, &mut sum, &mut least, &mut tops).afresh().enqueue()?;
            assert_eq!((sum.to_vec()?, least.to_vec()?, tops.to_vec()?), expected);
        }
        survey(&x, &mut sum, &mut least, &mut tops).enqueue()?;
        assert_eq!(sum.to_vec()?, [-18.0]);

        let mut graph = Graph::new();
        graph.task("survey", survey(&x, &mut sum, &mut least, &mut tops).afresh())?;
        graph.snapshot().plan().execute()?;
        assert_eq!(sum.to_vec()?, [-9.0]);
        survey(&x.view(..0)?, &mut sum, &mut least, &mut tops).afresh().enqueue()?;
        assert_eq!((sum.to_vec()?, tops.to_vec()?), (vec![0.0], vec![i32::MIN; 3]));
        Ok(())
    });
}

#[test]
fn a_split_launch_starts_afresh_once() {
    everywhere(|device| {
        let (x, mut total) = (vec![1; 1000], 5);
        let report = crate::graphs::sum(&x, &mut total).afresh().batch(1000).run_on(device)?;
        assert!(total == 1000 && report.pieces().len() > 1, "{total}: {report}");
        let refused = crate::graphs::sum(&x, &mut total).afresh().batch(1).run_on(device);
        assert_error(refused, ErrorKind::Refused, &["budget"]);
        assert_eq!(total, 1000);
        crate::graphs::sum(&x[..0], &mut total).afresh().batch(1000).run_on(device)?;
        assert_eq!(total, 0);
        Ok(())
    });
}

#[test]
fn a_future_gives_the_elements_as_they_were_queued() {
    everywhere(|device| {
        let mut v = Buffer::from_slice(device, &[1, 2, 3])?;
        add(1, &mut v).enqueue()?;
        let (first, abandoned) = (v.view(1..)?.to_vec_async(), v.to_vec_async());
        add(10, &mut v).enqueue()?;
        let second = v.to_vec_async();
        drop((v, abandoned));
        assert_eq!(std::thread::spawn(|| block_on(second)).join().unwrap()?, [12, 13, 14]);
        assert_eq!(block_on(first)?, [3, 4]);
        Ok(())
    });
}

#[test]
fn a_profile_has_a_row_for_each_kernel_that_the_thread_queues() {
    everywhere(|device| {
        let (mut x, mut y) = (Buffer::from_slice(device, &[3, 1, 2])?, Buffer::zeroed(device, 3)?);
        let (queued, profile) = Profile::record(|| {
            (0..3).try_for_each(|_| add(1, &mut x).enqueue())?;
            double(&x, &mut y).run()?;
            algorithms::sort(&mut y).enqueue()
        });
        queued?;
        add(1, &mut x).enqueue()?;
        let rows = Vec::from_iter(profile.tasks().iter().map(|it| (it.name.as_str(), &it.device)));
        assert_eq!(rows, [("add", device), ("double", device), ("sort", device)]);
        assert_eq!([0, 1].map(|row| profile.tasks()[row].launches), [3, 1]);
        assert!(profile.to_string().contains("launches"));
        assert_eq!(y.to_vec()?, [8, 10, 12]);
        Ok(())
    });
}

#[test]
fn a_later_pass_that_is_impossible_is_a_fault() {
    #[kernel]
    fn grow(v: &mut [u32]) {
        let count = 1 + (pass_id() << 41);
        #[parallel]
        for i in 0..count {
            v[i] += 1;
        }
    }
    everywhere(|device| {
        let outcome = grow(&mut [0]).passes(2).run_on(device);
        assert_error(outcome, ErrorKind::Fault, &["too large"]);
        let mut v = Buffer::zeroed(device, 1)?;
        grow(&mut v).passes(2).enqueue()?;
        assert_error(v.to_vec(), ErrorKind::Fault, &["too large"]);
        Ok(())
    });
}

#[test]
fn a_launch_with_too_much_local_memory_does_not_start_afresh() {
    #[kernel]
    fn count(len: usize, #[reduce(add)] total: &mut u32) {
        #[local]
        let ones = [1u32; len];
        *total += ones[local_id(0)];
    }
    everywhere(|device| {
        let (mut total, mut buffer) = (7, Buffer::from_slice(device, &[7])?);
        let shared = count(1 << 28, &mut total).across(std::slice::from_ref(device));
        let shared = shared.over(1).group(1).afresh().run();
        let queued = count(1 << 28, &mut buffer).over(1).group(1).afresh().enqueue();
        for refused in [shared.map(drop), queued] {
            assert_error(refused, ErrorKind::Refused, &["local memory"]);
        }
        assert_eq!((total, buffer.to_vec()?), (7, vec![7]));
        Ok(())
    });
}
