//! `.batch` and `.across`.

use crate::devices::devices;
use crate::{RunOn, assert_error, everywhere};
use gpu_runtime::prelude::*;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};

fn ranges(report: &Report) -> Vec<std::ops::Range<usize>> {
    report.pieces().iter().map(|piece| piece.range()).collect()
}

#[kernel]
fn number(out: &mut [u32]) {
    out[global_id(0)] = global_id(0) as u32;
}

#[test]
fn batches_keep_global_ids_and_report_progress() {
    everywhere(|device| {
        for _ in 0..2 {
            let (mut out, seen) = ([99; 10], Arc::new(Mutex::new(Vec::new())));
            let log = Arc::clone(&seen);
            let launch = number(&mut out)
                .over(10)
                .batch(16)
                .progress(move |it| log.lock().unwrap().push((it.done, it.total)));
            let report = launch.run_on(device)?;
            assert!(out.into_iter().eq(0..10));
            assert_eq!(
                (ranges(&report), report.peak_bytes()),
                (vec![0..4, 4..8, 8..10], if crate::devices::has_driver(device) { 16 } else { 0 })
            );
            assert_eq!(*seen.lock().unwrap(), [(4, 10), (8, 10), (10, 10)]);
        }
        let (sender, seen) = std::sync::mpsc::channel();
        let tell = move |it: gpu_runtime::Progress| sender.send((it.done, it.total)).unwrap();
        number(&mut []).over(0).batch(0).progress(tell).run_on(device)?;
        assert_eq!(seen.try_recv(), Ok((0, 0)));
        Ok(())
    });
}

#[kernel]
fn stencil(
    grid: &[u8],
    table: &[f64],
    width: usize,
    out: &mut [f64],
    #[reduce(add)] total: &mut f64,
    #[reduce(add)] bins: &mut [u16],
) {
    let height = grid.len() / width;
    #[parallel]
    for y in 1..height - 1 {
        #[parallel]
        for x in 0..width {
            let (above, below) = (grid[(y - 1) * width + x], grid[(y + 1) * width + x]);
            let value = table[above as usize] - table[below as usize];
            out[2 * ((height - 1 - y) * width + x)] = value;
            *total += value;
            bins[above as usize % 3] += 1;
        }
    }
}

type Results = (Vec<f64>, f64, [u16; 3]);

fn run_stencil(
    options: impl Fn(Launch<'_>) -> Launch<'_>,
) -> gpu_runtime::Result<(Results, Report)> {
    let (grid, table): (Vec<u8>, Vec<f64>) =
        ((0..7 * 60).map(|i| (i * i % 50) as u8).collect(), (0..50).map(f64::from).collect());
    let (mut out, mut total, mut bins) = (vec![-1.0; 2 * grid.len()], 0.5, [1; 3]);
    let report = options(stencil(&grid, &table, 7, &mut out, &mut total, &mut bins)).run()?;
    Ok(((out, total, bins), report))
}

#[test]
fn borders_tables_strides_and_reductions_survive_batches() {
    let (whole, _) = run_stencil(|launch| launch.on(&Device::sequential())).unwrap();
    everywhere(|device| {
        for budget in [560, 1000, 100_000] {
            let (results, report) = run_stencil(|launch| launch.on(device).batch(budget))?;
            assert_eq!(results, whole);
            assert!(
                report.peak_bytes() <= budget && (report.pieces().len() > 1) == (budget < 100_000),
                "{report:?}"
            );
        }
        assert_error(
            run_stencil(|launch| launch.on(device).batch(420)),
            ErrorKind::Refused,
            &["`table`", "420"],
        );
        Ok(())
    });
}

#[test]
fn every_device_gets_a_share() {
    let (all, (whole, _)) =
        (devices(), run_stencil(|launch| launch.on(&Device::sequential())).unwrap());
    for budget in [usize::MAX, 1000] {
        let (results, report) = run_stencil(|launch| launch.across(&all).batch(budget)).unwrap();
        assert_eq!(results, whole);
        assert!(ranges(&report).into_iter().flatten().eq(0..58) && report.peak_bytes() <= budget);
        assert!(
            all.iter().all(|device| report.pieces().iter().any(|piece| piece.device() == device))
        );
    }
    assert_error(
        number(&mut [0; 50]).over(51).across(&all).run(),
        ErrorKind::Fault,
        &["the len is 50 but the index is 50"],
    );
}

#[test]
fn pieces_are_cut_between_groups() {
    #[kernel]
    fn per_group(x: &[u32], out: &mut [usize]) {
        if local_id(0) == 0 {
            out[group_id(0)] = x[global_id(0) + 3] as usize + 100 * num_groups(0);
        }
    }
    everywhere(|device| {
        let (x, mut out): (Vec<u32>, _) = ((0..20).collect(), [0; 5]);
        let report = per_group(&x, &mut out).over(20).group(4).batch(50).run_on(device)?;
        assert_eq!((out, ranges(&report)), ([503, 507, 511, 515, 519], vec![0..8, 8..16, 16..20]));
        Ok(())
    });
}

#[test]
fn large_batches_overlap_within_the_budget() {
    everywhere(|device| {
        let (x, mut y): (Vec<u32>, _) = ((0..4_000_000).collect(), vec![1; 4_000_000]);
        let report =
            gpu!(|i| y[4000 * i] += x[4000 * i + 1]).over(1000).batch(9 << 20).run_on(device)?;
        assert!(y.iter().zip(0..).all(|(y, at)| *y == if at % 4000 == 0 { at + 2 } else { 1 }));
        assert!(report.peak_bytes() <= 9 << 20 && report.pieces().len() >= 4);
        Ok(())
    });
}

#[test]
fn what_cannot_be_split_is_refused_before_any_work() {
    #[kernel]
    fn tally(counts: &[AtomicU32]) {
        counts[0].fetch_add(1, Ordering::Relaxed);
    }
    everywhere(|device| {
        let refused =
            |launch: Launch, part| assert_error(launch.run(), ErrorKind::Refused, &[part]);
        let (at, mut out) = ([3, 2, 1, 0], [9u32; 4]);
        refused(gpu!(|i| out[at[i]] = 1).over(4).batch(32).on(device), "`out`");
        refused(gpu!(|x, y| out[2 * x + y] = 1).over([2, 2]).batch(12).on(device), "`out`");
        refused(number(&mut out).over(4).batch(3).on(device), "`out`");
        refused(number(&mut out).over(4).batch(8).passes(2).on(device), "passes");
        refused(number(&mut out).over(4).across(&[]), "empty");
        refused(tally(&mut out).over(4).batch(64).on(device), "`counts`");
        refused(number(&mut Buffer::zeroed(device, 4)?).over(4).batch(8), "`out` is a buffer");
        assert_eq!(out, [9; 4]);
        Ok(())
    });
}

#[test]
fn an_index_made_of_bits_can_be_split() {
    let mut out = vec![0; 600];
    let launch = gpu!(|i| (out[i << 1], out[i << 1 | 1]) = (2 * i, 2 * i + 1)).over(300);
    assert!(launch.across(&devices()).run().unwrap().pieces().len() > 1);
    assert_eq!(out, Vec::from_iter(0..600));
}
