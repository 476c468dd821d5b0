//! A loop in a `#[device]` helper, beside the same loop written out in its kernel.

use crate::Outcome;
use crate::table::{Baseline, Row, Table, describe_variant};
use crate::timing::{host_medians, median, once};
use crate::verify::{verify, verify_all};
use crate::workloads::{filtered_at, fir, matmul, numbers, product_at};
use gpu_runtime::Result;
use gpu_runtime::prelude::*;

#[device]
fn row_times_column(a: &[f32], b: &[f32], n: usize, row: usize, column: usize) -> f32 {
    let mut sum = 0.0;
    for k in 0..n {
        sum += a[row * n + k] * b[k * n + column];
    }
    sum
}

#[kernel]
fn matmul_with_helper(a: &[f32], b: &[f32], n: usize, product: &mut [f32]) {
    #[parallel]
    for row in 0..n {
        #[parallel]
        for column in 0..n {
            product[row * n + column] = row_times_column(a, b, n, row, column);
        }
    }
}

#[kernel]
fn row_sums(a: &[f32], width: usize, sums: &mut [f32]) {
    #[parallel]
    for row in 0..sums.len() {
        let mut sum = 0.0;
        for column in 0..width {
            sum += a[row * width + column];
        }
        sums[row] = sum;
    }
}

#[device]
fn row_sum(a: &[f32], width: usize, row: usize) -> f32 {
    let mut sum = 0.0;
    for column in 0..width {
        sum += a[row * width + column];
    }
    sum
}

#[kernel]
fn row_sums_with_helper(a: &[f32], width: usize, sums: &mut [f32]) {
    #[parallel]
    for row in 0..sums.len() {
        sums[row] = row_sum(a, width, row);
    }
}

#[device]
fn weighted_sum(signal: &[f32], taps: &[f32], start: usize) -> f32 {
    let mut sum = 0.0;
    for k in 0..taps.len() {
        sum += signal[start + k] * taps[k];
    }
    sum
}

#[kernel]
fn fir_with_helper(signal: &[f32], taps: &[f32], filtered: &mut [f32]) {
    #[parallel]
    for i in 0..filtered.len() {
        filtered[i] = weighted_sum(signal, taps, i);
    }
}

type Fill<'a> = &'a dyn Fn(&mut Buffer<f32>) -> Result<Report>;

/// Times both forms, which fill `len` elements. `right` gives one of them in plain Rust.
fn compare(
    table: &mut Table,
    device: &Device,
    (work, len): (String, usize),
    [with_helper, written_out]: [Fill; 2],
    right: impl Fn(usize) -> f32,
) -> Outcome {
    let (mut ours, mut theirs) = (Buffer::zeroed(device, len)?, Buffer::zeroed(device, len)?);
    let (first, times) = if device.is_opencl() {
        let first = once(|| with_helper(&mut ours))?;
        (
            Some(first),
            vec![median(|| with_helper(&mut ours))?, median(|| written_out(&mut theirs))?],
        )
    } else {
        let times = host_medians(&mut [
            Box::new(|| Ok(with_helper(&mut ours).map(drop)?)),
            Box::new(|| Ok(written_out(&mut theirs).map(drop)?)),
        ])?;
        (None, times)
    };

    // The tuner has settled by now, so these are the variants that were timed.
    (ours, theirs) = (Buffer::zeroed(device, len)?, Buffer::zeroed(device, len)?);
    let variant = describe_variant(&with_helper(&mut ours)?);
    written_out(&mut theirs)?;
    let result = ours.to_vec()?;
    verify(&work, &result, 0.0, right)?;
    verify_all(&work, &result, &theirs.to_vec()?, 0.0)?;

    let factor = if device.is_opencl() { 1.1 } else { 1.5 };
    let baselines = vec![Baseline::new("written out", times[1]).within(factor)];
    table.push(Row { work, first, ours: times[0], baselines, variant });
    Ok(())
}

pub fn run(table: &mut Table, device: &Device) -> Outcome {
    let is_gpu = device.kind() == DeviceKind::Gpu;
    let input = |len: usize, seed: u32| {
        let host = numbers(len, seed);
        Buffer::from_slice(device, &host).map(|buffer| (host, buffer))
    };

    let n = if is_gpu { 4096 } else { 768 };
    let work = format!("matmul, {n}");
    if table.wants(&work) {
        let ((host_a, a), (host_b, b)) = (input(n * n, 1)?, input(n * n, 2)?);
        let forms: [Fill; 2] =
            [&|out| matmul_with_helper(&a, &b, n, out).run(), &|out| matmul(&a, &b, n, out).run()];
        compare(table, device, (work, n * n), forms, |at| product_at(&host_a, &host_b, n, at))?;
    }

    let n = if is_gpu { 8192 } else { 4000 };
    let work = format!("row sums, {n} x {n}");
    if table.wants(&work) {
        let (host, a) = input(n * n, 1)?;
        let forms: [Fill; 2] =
            [&|out| row_sums_with_helper(&a, n, out).run(), &|out| row_sums(&a, n, out).run()];
        compare(table, device, (work, n), forms, |row| host[row * n..][..n].iter().sum())?;
    }

    let (len, count) = (if is_gpu { 20_000_003 } else { 1_000_003 }, 101);
    let work = format!("filter, {len} x {count} taps");
    if table.wants(&work) {
        let ((host_x, x), (host_taps, taps)) = (input(len + count, 1)?, input(count, 2)?);
        let forms: [Fill; 2] =
            [&|out| fir_with_helper(&x, &taps, out).run(), &|out| fir(&x, &taps, out).run()];
        compare(table, device, (work, len), forms, |at| filtered_at(&host_x, &host_taps, at))?;
    }
    Ok(())
}
