//! A loop in a `#[device]` helper, beside the same loop written out in its kernel.

use crate::Outcome;
use crate::pairs::{self, Fill, allowance, compare};
use crate::table::Table;
use crate::workloads::{filtered_at, fir, matmul, product_at};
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

pub fn run(table: &mut Table, device: &Device) -> Outcome {
    let is_gpu = device.kind() == DeviceKind::Gpu;
    let written_out = ("written out", allowance(device));
    let input = |len, seed| pairs::input(device, len, seed);

    let n = if is_gpu { 4096 } else { 768 };
    let work = format!("matmul, {n}");
    if table.wants(&work) {
        let ((host_a, a), (host_b, b)) = (input(n * n, 1)?, input(n * n, 2)?);
        let ways: (Fill, Fill) =
            (&|out| matmul_with_helper(&a, &b, n, out).run(), &|out| matmul(&a, &b, n, out).run());
        compare(table, device, written_out, (work, n * n), ways, |at| {
            product_at(&host_a, &host_b, n, at)
        })?;
    }

    let n = if is_gpu { 8192 } else { 4000 };
    let work = format!("row sums, {n} x {n}");
    if table.wants(&work) {
        let (host, a) = input(n * n, 1)?;
        let ways: (Fill, Fill) =
            (&|out| row_sums_with_helper(&a, n, out).run(), &|out| row_sums(&a, n, out).run());
        compare(table, device, written_out, (work, n), ways, |row| {
            host[row * n..][..n].iter().sum()
        })?;
    }

    let (len, count) = (if is_gpu { 20_000_003 } else { 1_000_003 }, 101);
    let work = format!("filter, {len} x {count} taps");
    if table.wants(&work) {
        let ((host_x, x), (host_taps, taps)) = (input(len + count, 1)?, input(count, 2)?);
        let ways: (Fill, Fill) =
            (&|out| fir_with_helper(&x, &taps, out).run(), &|out| fir(&x, &taps, out).run());
        compare(table, device, written_out, (work, len), ways, |at| {
            filtered_at(&host_x, &host_taps, at)
        })?;
    }
    Ok(())
}
