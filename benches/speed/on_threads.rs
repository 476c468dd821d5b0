//! `Device::threads()` beside the plain loop in rayon.

use crate::Outcome;
use crate::table::{Table, median, median_of, require, verify};
use crate::workloads::*;
use gpu_runtime::prelude::*;
use rayon::prelude::*;

const STREAM: usize = 1 << 24;

/// Times a kernel and a rayon loop that fill `len` elements, and requires the same bits of both.
fn compare(
    table: &Table,
    (work, len, target): (&str, usize, Option<f64>),
    ours: impl Fn(&mut Vec<f32>) -> gpu_runtime::Result<Report>,
    rayon: impl Fn(&mut [f32]),
) -> Outcome {
    if !table.wants(work) {
        return Ok(());
    }
    let (mut our_result, mut their_result) = (vec![0.0; len], vec![0.0; len]);
    let our_time = median(|| ours(&mut our_result))?;
    let their_time = median_of(|| rayon(&mut their_result));
    require(our_result == their_result, work)?;
    table.row(work, our_time, "rayon", their_time, target);
    Ok(())
}

fn each(element: impl Fn(usize) -> f32 + Sync) -> impl Fn(&mut [f32]) {
    move |result| result.par_iter_mut().enumerate().for_each(|(at, value)| *value = element(at))
}

pub fn run(table: &Table) -> Outcome {
    let (threads, x, y) = (&Device::threads(), numbers(STREAM, 1), numbers(STREAM, 2));
    let n = std::hint::black_box(768);
    let (a, b) = (&x[..n * n], &y[..n * n]);
    let ours = |out: &mut Vec<f32>| matmul(a, b, n, out).on(threads).run();
    compare(table, ("matmul, 768", n * n, Some(0.2)), ours, each(|at| product_at(a, b, n, at)))?;

    let (shape @ [width, height, side], filter) = (std::hint::black_box([768, 768, 15]), &y[..225]);
    let ours = |out: &mut Vec<f32>| blur(a, filter, width, height, side, out).on(threads).run();
    compare(
        table,
        ("blur, 768 x 768, 15 x 15", n * n, Some(0.5)),
        ours,
        each(|at| blurred_at(a, filter, shape, at)),
    )?;

    let positions = &x[..3 * 8192];
    let ours = |out: &mut Vec<f32>| nbody(positions, out).on(threads).run();
    compare(table, ("n-body, 8192", positions.len(), Some(0.25)), ours, |forces| {
        forces
            .par_chunks_mut(3)
            .enumerate()
            .for_each(|(body, force)| force.copy_from_slice(&force_on(positions, body)));
    })?;

    let ours = |out: &mut Vec<f32>| primes(out).on(threads).run();
    compare(table, ("primes, 20,000", 20_000, Some(1.1)), ours, each(primality_at))?;

    let taps = &y[..101];
    let ours = |out: &mut Vec<f32>| fir(&x, taps, out).on(threads).run();
    compare(
        table,
        ("filter, 1,000,003 x 101 taps", 1_000_003, None),
        ours,
        each(|at| filtered_at(&x, taps, at)),
    )?;

    let (side, grid) = (std::hint::black_box(2001), &x[..2001 * 2001]);
    let ours = |out: &mut Vec<f32>| stencil(grid, side, side, out).on(threads).run();
    compare(table, ("stencil, 2001 x 2001", grid.len(), None), ours, |next| {
        next.par_chunks_mut(side).enumerate().take(side - 1).skip(1).for_each(|(y, row)| {
            for (at, value) in (y * side + 1..).zip(&mut row[1..side - 1]) {
                *value = 0.25 * (grid[at - side] + grid[at - 1] + grid[at + 1] + grid[at + side]);
            }
        });
    })?;
    streams(table, &x, &y)
}

fn streams(table: &Table, x: &[f32], y: &[f32]) -> Outcome {
    let threads = &Device::threads();
    for (work, len, repeats) in
        [("saxpy, 2^24", STREAM, 1), ("saxpy, 1000 launches of 1000", 1000, 1000)]
    {
        if table.wants(work) {
            let (x, mut sums) = (&x[..len], y[..len].to_vec());
            saxpy(2.0, x, &mut sums).on(threads).run()?;
            verify(work, &sums, 0.0, |at| y[at] + 2.0 * x[at])?;
            let ours = median(|| {
                (0..repeats).try_for_each(|_| saxpy(2.0, x, &mut sums).on(threads).run().map(drop))
            })?;
            let mut rayon = || sums.par_iter_mut().zip(x).for_each(|(y, x)| *y += 2.0 * x);
            table.row(
                work,
                ours,
                "rayon",
                median_of(|| (0..repeats).for_each(|_| rayon())),
                Some(1.1),
            );
        }
    }
    if table.wants("sum") {
        let ours = || {
            let mut total = 0.0;
            sum(x, &mut total).on(threads).run().map(|_| total)
        };
        verify("sum", &[ours()?], 1e-5, |_| exact_sum(x))?;
        table.row(
            "sum, 2^24",
            median(ours)?,
            "rayon",
            median_of(|| x.par_iter().sum::<f32>()),
            Some(1.1),
        );
    }
    if table.wants("histogram") {
        let ours = || {
            let mut bins = [0; BINS];
            histogram(x, &mut bins).on(threads).run().map(|_| bins)
        };
        require(ours()? == rayon_histogram(x), "histogram")?;
        table.row(
            "histogram, 2^24",
            median(ours)?,
            "rayon",
            median_of(|| rayon_histogram(x)),
            Some(1.1),
        );
    }
    Ok(())
}
