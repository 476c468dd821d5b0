//! The plain device, which runs a kernel as it was written.

use crate::assert_refused;
use gpu_runtime::Result;
use gpu_runtime::algorithms::{inclusive_sum, sort};
use gpu_runtime::prelude::*;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

fn run(launch: Launch) -> Result<()> {
    let report = launch.on(&Device::plain()).run()?;
    assert_eq!(report.device().kind(), DeviceKind::Plain);
    assert!(report.to_string().contains("as it was written"), "{report}");
    Ok(())
}

#[kernel]
fn dot<T: Scalar>(x: &[T], y: &[T], #[reduce(add)] total: &mut T) {
    let len = x.len();
    assert_eq!(len, y.len(), "of {len}");
    #[parallel]
    for i in 0..len {
        *total += x[i] * y[i];
    }
}

#[test]
fn it_is_found_by_name_and_is_not_listed() {
    assert_eq!(Device::find("plain"), Ok(Device::plain()));
    assert!(!Device::all().contains(&Device::plain()));
}

#[test]
fn a_loop_style_kernel_is_just_the_function() -> Result<()> {
    let (x, mut total) = (Vec::from_iter((0..999).map(|it| it as f32 / 7.0)), 1.0);
    run(dot(&x, &x, &mut total).passes(2))?;
    assert_eq!(total, x.iter().chain(&x).fold(1.0, |sum, it| sum + it * it));
    let mut total = 9;
    run(dot(&[2, 3], &[4, 5], &mut total).afresh().batch(8))?;
    assert_eq!(total, 23);
    run(dot(&[], &[], &mut total))
}

#[test]
fn a_work_item_has_its_ids_and_its_atomics() -> Result<()> {
    #[kernel]
    fn ids(out: &mut [(usize, usize, usize)], turns: &mut [u32], count: &[AtomicU32]) {
        let at = global_id(1) * global_size(0) + global_id(0);
        let x = group_id(0) * local_size(0) + local_id(0);
        out[at] = (x, group_id(1) * 10 + num_groups(0), out[at].2 + pass_id());
        turns[at] = count[0].fetch_add(1, Relaxed);
    }
    let (mut out, mut turns, mut count) = ([(0, 0, 0); 12], [0; 12], [0]);
    run(ids(&mut out, &mut turns, &mut count).over([6, 2]).group([2, 1]).passes(3))?;
    assert_eq!(out, std::array::from_fn(|at| (at % 6, at / 6 * 10 + 3, 3)));
    assert_eq!((turns, count), (std::array::from_fn(|at| 24 + at as u32), [36]));
    assert_eq!(pass_id(), 0);
    Ok(())
}

#[device]
#[derive(Clone, Copy, Debug, PartialEq)]
enum Cell {
    Empty,
    Full(u8, f32),
}

#[device]
fn sum_of(row: &[u8]) -> u8 {
    row.iter().sum()
}

#[test]
fn a_closure_takes_buffers_views_fields_and_enums() -> Result<()> {
    const TABLE: [f32; 2] = [0.5, 1.5];
    let (device, settings) = (Device::plain(), (2u8, vec![1u8, 2]));
    let (mut cells, old) = (Buffer::from_slice(&device, &[Cell::Empty; 4])?, [Some(7u8), None]);
    let mut view = cells.view_mut(1..3)?;
    run(gpu!(|i: usize| {
        let own = old[i].unwrap_or(settings.0) + sum_of(&settings.1);
        assert!(matches!(view[i], Cell::Empty), "{:?}", view[i]);
        view[i] = Cell::Full(own, TABLE[i]);
    })
    .over(2))?;
    gpu!(|i| cells[i] = cells[i + 2]).over(1).enqueue()?;
    let [first, second] = [Cell::Full(10, 0.5), Cell::Full(5, 1.5)];
    assert_eq!(cells.to_vec()?, [second, first, second, Cell::Empty]);
    Ok(())
}

#[test]
fn plans_and_algorithms_run_on_it() -> Result<()> {
    let (device, mut graph, step) = (Device::plain(), Graph::new(), 1u32);
    let (mut x, mut sums) = (graph.input("x", vec![3u32, 1, 2]), graph.temporary("sums", 3));
    let mut total = graph.output("total", 1);
    graph.task("add", gpu!(|i| x[i] += step).over(3))?;
    graph.task("sort", sort(&mut x))?;
    graph.task("scan", inclusive_sum(&x, &mut sums))?;
    graph.task("dot", dot(&x, &sums, &mut total).afresh())?;
    let mut plan = graph.snapshot().plan();
    assert_eq!(plan.on(&device).set_scalars("step", 2u32)?.execute()?.device(), &device);
    assert_eq!(plan.host(&total)?, [3 * 3 + 4 * 7 + 5 * 12]);
    Ok(())
}

#[test]
fn a_panic_is_a_panic_and_leaves_the_device_usable() -> Result<()> {
    let message = |launch: Launch| {
        *catch_unwind(AssertUnwindSafe(|| run(launch))).unwrap_err().downcast::<String>().unwrap()
    };
    assert!(message(dot(&[1], &[], &mut 0)).starts_with("assertion `left == right` failed: of 1"));
    let mut x = Buffer::<u8>::zeroed(&Device::plain(), 2)?;
    let expected = "index out of bounds: the len is 2 but the index is 2";
    assert_eq!(message(gpu!(|i| x[i] += 1).over(3)), expected);
    run(gpu!(|i| x[i] += 1).over(2))?;
    assert_eq!(x.to_vec()?, [2, 2]);
    Ok(())
}

#[test]
fn barriers_and_shares_of_a_range_are_refused() {
    #[kernel]
    fn waits(x: &mut [u32]) {
        #[local]
        let mut tile = [0; local_size(0)];
        tile[local_id(0)] = 1;
        barrier();
        x[global_id(0)] = tile[0];
    }
    assert_refused(run(waits(&mut [0]).over(1).group(1)), &["barriers"]);
    let shared = dot(&[1], &[1], &mut 0).across(&[Device::plain()]).run();
    assert_refused(shared, &["only whole launches"]);
}
