//! Loops that each have one thing in a schedule's way, beside the same loops without it.

use crate::Outcome;
use crate::applications::data::{below, power_law, span};
use crate::pairs::{Fill, compare};
use crate::table::{Baseline, Row, Table, describe_variant};
use crate::timing::median;
use crate::verify::require;
use crate::workloads::{matmul, numbers, product_at};
use gpu_runtime::Number;
use gpu_runtime::prelude::*;
use std::cell::RefCell;

const WITHOUT: (&str, f64) = ("without", 1.25);

#[kernel]
fn product_by_rows(a: &[f32], b: &[f32], n: usize, product: &mut [f32]) {
    #[parallel]
    for (i, out) in product.chunks_exact_mut(n).enumerate() {
        for sum in out.iter_mut() {
            *sum = 0.0;
        }
        for k in 0..n {
            for j in 0..n {
                out[j] += a[i * n + k] * b[k * n + j];
            }
        }
    }
}

#[kernel]
fn product_of_picked_rows(picks: &[u32], a: &[f32], b: &[f32], n: usize, product: &mut [f32]) {
    #[parallel]
    for i in 0..n {
        #[parallel]
        for j in 0..n {
            let row = picks[i] as usize;
            product[i * n + j] = (0..n).fold(0.0, |sum, k| sum + a[row * n + k] * b[k * n + j]);
        }
    }
}

#[kernel]
fn gather_by_rows(width: usize, starts: &[u32], rows: &[u32], x: &[f32], out: &mut [f32]) {
    #[parallel]
    for (i, out) in out.chunks_exact_mut(width).enumerate() {
        for j in 0..width {
            let own = &rows[starts[i] as usize..starts[i + 1] as usize];
            out[j] = own.iter().fold(0.0f32, |top, row| top.max(x[*row as usize * width + j]));
        }
    }
}

#[kernel]
fn gather(width: usize, starts: &[u32], rows: &[u32], x: &[f32], out: &mut [f32]) {
    #[parallel]
    for (i, out) in out.chunks_exact_mut(width).enumerate() {
        #[parallel]
        for j in 0..width {
            let own = &rows[starts[i] as usize..starts[i + 1] as usize];
            out[j] = own.iter().fold(0.0f32, |top, row| top.max(x[*row as usize * width + j]));
        }
    }
}

#[device]
fn energy(row: &[f32]) -> f32 {
    row.iter().map(|it| it * it).sum()
}

#[kernel]
fn shares(n: usize, a: &[f32], out: &mut [f32]) {
    #[parallel]
    for (i, row) in a.chunks_exact(n).enumerate() {
        out[i] = row[i % n] / energy(row);
    }
}

#[kernel]
fn shares_of_picks(n: usize, picks: &[u32], a: &[f32], out: &mut [f32]) {
    #[parallel]
    for (i, row) in a.chunks_exact(n).enumerate() {
        let whole = energy(row);
        out[i] = row[picks[i] as usize] / whole;
    }
}

#[kernel]
fn shares_with_total(n: usize, a: &[f32], out: &mut [f32], #[reduce(add)] total: &mut f32) {
    #[parallel]
    for (i, row) in a.chunks_exact(n).enumerate() {
        let whole = energy(row);
        out[i] = row[i % n] / whole;
        *total += whole;
    }
}

#[kernel]
fn histogram<T: Number>(pixels: &[u16], one: T, #[reduce(add)] bins: &mut [T]) {
    #[parallel]
    for pixel in pixels {
        bins[*pixel as usize] += one;
    }
}

pub fn run(table: &mut Table, device: &Device) -> Outcome {
    let scale = if device.kind() == DeviceKind::Gpu { 8 } else { 1 };
    let (n, wide) = (256 * scale, 1024 * scale);
    let (host_a, host_b) = (numbers(wide * wide, 1), numbers(n * n, 2));
    let (a, b) = (Buffer::from_slice(device, &host_a)?, Buffer::from_slice(device, &host_b)?);
    let picks = Buffer::from_slice(device, &Vec::from_iter(0..wide as u32))?;
    let total = RefCell::new(Buffer::zeroed(device, 1)?);
    let mut pair = |work: String, len, ways: (Fill, Fill), right: &dyn Fn(usize) -> f32| match table
        .wants(&work)
    {
        true => compare(table, device, WITHOUT, (work, len), ways, right),
        false => Ok(()),
    };

    let (plain, right): (Fill, _) =
        (&|out| matmul(&a, &b, n, out).run(), |at| product_at(&host_a, &host_b, n, at));
    let way: Fill = &|out| product_by_rows(&a, &b, n, out).run();
    pair(format!("product with an inner loop over its outputs, {n}"), n * n, (way, plain), &right)?;
    let way: Fill = &|out| product_of_picked_rows(&picks, &a, &b, n, out).run();
    pair(format!("product of rows that data picks, {n}"), n * n, (way, plain), &right)?;

    let plain: Fill = &|out| shares(wide, &a, out).run();
    let right = |i| host_a[i * wide + i] / energy(&host_a[i * wide..][..wide]);
    let way: Fill = &|out| shares_of_picks(wide, &picks, &a, out).run();
    pair(format!("row sums and then a gather, {wide}"), wide, (way, plain), &right)?;
    let way: Fill = &|out| shares_with_total(wide, &a, out, &mut *total.borrow_mut()).run();
    pair(format!("row sums and their total, {wide}"), wide, (way, plain), &right)?;

    let (count, width) = (16 * wide, 64);
    let host_starts = power_law(1, count, 300);
    let host_rows = below(2, host_starts[count] as usize, count);
    let (starts, rows) =
        (Buffer::from_slice(device, &host_starts)?, Buffer::from_slice(device, &host_rows)?);
    let ways: (Fill, Fill) =
        (&|out| gather_by_rows(width, &starts, &rows, &a, out).run(), &|out| {
            gather(width, &starts, &rows, &a, out).run()
        });
    let right = |at: usize| {
        let own = host_rows[span(&host_starts, at / width)].iter();
        own.fold(0.0f32, |top, row| top.max(host_a[*row as usize * width + at % width]))
    };
    pair(
        format!("greatest of neighbours, with an inner loop, {count}"),
        count * width,
        ways,
        &right,
    )?;

    hot_bins(table, device, 1f32)?;
    hot_bins(table, device, 1f64)?;
    hot_bins(table, device, 1u16)
}

/// A picture of which a quarter is black, in bins of one type and in those of `u32`.
fn hot_bins<T: Number>(table: &mut Table, device: &Device, one: T) -> Outcome {
    let work = format!("one hot bin among 65,536 of {}", std::any::type_name::<T>());
    if !table.wants(&work) {
        return Ok(());
    }
    let pixels = Vec::from_iter((0..1_000_000u32).map(|i| if i % 4 == 0 { 0 } else { i as u16 }));
    let mut right = vec![0u32; 1 << 16];
    pixels.iter().for_each(|pixel| right[usize::from(*pixel)] += 1);
    let pixels = Buffer::from_slice(device, &pixels)?;
    let (mut bins, mut counts) =
        (Buffer::zeroed(device, 1 << 16)?, Buffer::zeroed(device, 1 << 16)?);
    let ours = median(|| histogram(&pixels, one, &mut bins).afresh().run())?;
    let theirs = median(|| histogram(&pixels, 1u32, &mut counts).afresh().run())?;
    let variant = describe_variant(&histogram(&pixels, one, &mut bins).afresh().run()?);
    require(counts.to_vec()? == right, "the bins of `u32`")?;
    require(bins.to_vec()? == Vec::from_iter(right.into_iter().map(u32::cast::<T>)), &work)?;
    let baselines = vec![Baseline::new(WITHOUT.0, theirs).within(3.0)];
    table.push(Row { work, first: None, ours, baselines, variant });
    Ok(())
}
