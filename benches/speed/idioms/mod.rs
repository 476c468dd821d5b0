//! Loops written with slices, iterators, structs, views and closures, beside the same loops with indices.

mod kernels;
mod views;

use crate::loops::ml::softmax_of_rows;
use crate::pairs::{self, Fill, Floats, allowance, compare};
use crate::table::Table;
use crate::vec3::Vec3;
use crate::workloads::{filtered_at, force_on};
use crate::{Outcome, workloads};
use gpu_runtime::prelude::*;
use kernels::*;

impl Floats for Vec3 {
    fn floats(self) -> impl Iterator<Item = f32> {
        [self.x, self.y, self.z].into_iter()
    }
}

impl Floats for glam::Vec3 {
    fn floats(self) -> impl Iterator<Item = f32> {
        self.to_array().into_iter()
    }
}

pub fn run(table: &mut Table, device: &Device) -> Outcome {
    let indexed = ("indexed", allowance(device));
    let size =
        |on_gpu, otherwise| if device.kind() == DeviceKind::Gpu { on_gpu } else { otherwise };
    let input = |len, seed| pairs::input(device, len, seed);

    let n = size(8192, 4000);
    let work = format!("matvec, `chunks` and `zip`, {n}");
    if table.wants(&work) {
        let ((host_a, a), (host_x, x)) = (input(n * n, 1)?, input(n, 2)?);
        let ways: (Fill, Fill) =
            (&|y| matvec(&a, &x, y).run(), &|y| indexed_matvec(&a, &x, y).run());
        compare(table, device, indexed, (work, n), ways, |row| dot(&host_a[row * n..], &host_x))?;
    }
    let n = size(4096, 768);
    let work = format!("matmul, row slices, {n}");
    if table.wants(&work) {
        let ((host_a, a), (host_b, b)) = (input(n * n, 1)?, input(n * n, 2)?);
        let ways: (Fill, Fill) =
            (&|out| linear(n, &a, &b, out).run(), &|out| indexed_linear(n, &a, &b, out).run());
        let right = |at: usize| dot(&host_a[at / n * n..][..n], &host_b[at % n * n..]);
        compare(table, device, indexed, (work, n * n), ways, right)?;
    }
    let (len, count) = (size(20_000_003, 1_000_003), 101);
    let work = format!("filter, `windows`, {len} x {count} taps");
    if table.wants(&work) {
        let ((host_x, x), (host_taps, taps)) = (input(len + count, 1)?, input(count, 2)?);
        let ways: (Fill, Fill) =
            (&|out| fir(&x, &taps, out).run(), &|out| workloads::fir(&x, &taps, out).run());
        compare(table, device, indexed, (work, len), ways, |at| {
            filtered_at(&host_x, &host_taps, at)
        })?;
    }
    let (rows, width) = (size(32_768, 4096), 1024);
    let work = format!("softmax, `fold` and `iter_mut`, {rows} x {width}");
    if table.wants(&work) {
        let (host, x) = input(rows * width, 1)?;
        let ways: (Fill, Fill) =
            (&|y| softmax(width, &x, y).run(), &|y| softmax_of_rows(rows, width, &x, y).run());
        compare(table, device, indexed, (work, rows * width), ways, |at| {
            let mut row = vec![0.0; width];
            softmax_of(&host[at - at % width..][..width], &mut row);
            row[at % width]
        })?;
    }
    let (len, count, width) = (size(1_000_003, 50_021), 100, 24);
    let work = format!("nearest centre, nested iterators, {len} x {count} x {width}");
    if table.wants(&work) {
        let ((host_points, points), (host_centres, centres)) =
            (input(len * width, 1)?, input(count * width, 9999)?);
        let ways: (Fill, Fill) = (&|out| nearest(width, &points, &centres, out).run(), &|out| {
            indexed_nearest(width, &points, &centres, out).run()
        });
        let right = |at: usize| least_distance(&host_points[at * width..][..width], &host_centres);
        compare(table, device, indexed, (work, len), ways, right)?;
    }
    let n = size(65_536, 4096);
    let work = format!("n-body, `Vec3`, {n}");
    if table.wants(&work) {
        let (host, flat) = input(3 * n, 1)?;
        let bodies: Vec<_> =
            host.chunks(3).map(|it| Vec3 { x: it[0], y: it[1], z: it[2] }).collect();
        let bodies = Buffer::from_slice(device, &bodies)?;
        let ways: (Fill<Vec3>, Fill) =
            (&|out| nbody(&bodies, out).run(), &|out| workloads::nbody(&flat, out).run());
        compare(table, device, indexed, (work, 3 * n), ways, |at| force_on(&host, at / 3)[at % 3])?;
    }
    let work = format!("n-body, glam, {n}");
    if table.wants(&work) {
        let (host, flat) = input(3 * n, 1)?;
        let bodies = Buffer::from_slice(
            device,
            &Vec::from_iter(host.chunks(3).map(glam::Vec3::from_slice)),
        )?;
        let ways: (Fill<glam::Vec3>, Fill) =
            (&|out| views::nbody(&bodies, out).run(), &|out| workloads::nbody(&flat, out).run());
        compare(table, device, indexed, (work, 3 * n), ways, |at| force_on(&host, at / 3)[at % 3])?;
    }
    let n = size(8190, 3000);
    let work = format!("stencil, views with `Index`, {n} x {n}");
    if table.wants(&work) {
        let (host, x) = input((n + 2) * (n + 2), 1)?;
        let ways: (Fill, Fill) =
            (&|y| views::stencil(n, &x, y).run(), &|y| views::indexed_stencil(n, &x, y).run());
        compare(table, device, indexed, (work, n * n), ways, |at| {
            let middle = (at / n + 1) * (n + 2) + at % n + 1;
            host[middle - n - 2] + host[middle - 1] + host[middle + 1] + host[middle + n + 2]
        })?;
    }
    let rows = size(1_000_000, 200_000);
    let work = format!("sparse product, a struct of slices, {rows} rows");
    if table.wants(&work) {
        // Rows have 17 or 48 entries.
        let host_starts = Vec::from_iter((0..=rows as u32).map(|row| 31 * row + row * 17 % 31));
        let entries = host_starts[rows];
        let host_columns =
            Vec::from_iter((0..entries).map(|at| at.wrapping_mul(2_654_435_761) % rows as u32));
        let (starts, columns) =
            (Buffer::from_slice(device, &host_starts)?, Buffer::from_slice(device, &host_columns)?);
        let ((host_values, values), (host_x, x)) = (input(entries as usize, 1)?, input(rows, 2)?);
        let ways: (Fill, Fill) =
            (&|y| views::sparse(&starts, &columns, &values, &x, y).run(), &|y| {
                views::indexed_sparse(&starts, &columns, &values, &x, y).run()
            });
        compare(table, device, indexed, (work, rows), ways, |row| {
            let entries = host_starts[row] as usize..host_starts[row + 1] as usize;
            entries.map(|at| host_values[at] * host_x[host_columns[at] as usize]).sum()
        })?;
    }
    let (len, k) = (size(50_000_000, 8_000_000), 1.5f32);
    let work = format!("map, `device_fn!`, {len}");
    if table.wants(&work) {
        let ((host, x), f) = (input(len, 1)?, device_fn!(move |v: f32| v * k + 1.0));
        let ways: (Fill, Fill) =
            (&|y| views::map(f, &x, y).run(), &|y| views::scale_and_shift(k, &x, y).run());
        compare(table, device, indexed, (work, len), ways, |at| f(host[at]))?;
    }
    Ok(())
}
