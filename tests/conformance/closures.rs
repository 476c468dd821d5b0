//! What `gpu!` captures.

use crate::{RunOn, assert_error, everywhere};
use gpu_runtime::prelude::*;

struct Grid {
    cells: Vec<u16>,
    shape: (usize, usize),
}

impl Grid {
    const BASE: u16 = 100;

    fn number(&mut self, device: &Device) -> gpu_runtime::Result<Report> {
        let range = [self.shape.0, self.shape.1, 2];
        gpu!(|x, y, z| self.cells[(z * self.shape.1 + y) * self.shape.0 + x] =
            Self::BASE * z as u16 + (10 * y + x) as u16)
        .over(range)
        .run_on(device)
    }
}

#[test]
fn fields_and_associated_constants() {
    everywhere(|device| {
        let mut grid = Grid { cells: vec![0; 12], shape: (3, 2) };
        grid.number(device)?;
        assert_eq!(grid.cells, [0, 1, 2, 10, 11, 12, 100, 101, 102, 110, 111, 112]);
        Ok(())
    });
}

#[device]
fn last(values: &[f32]) -> f32 {
    values[values.len() - 1]
}

#[device]
fn set(values: &mut [f32], at: usize, value: f32) {
    values[at] = value;
}

#[test]
fn every_kind_of_array_and_an_inferred_scalar() {
    const WEIGHTS: [f32; 2] = [0.5, 0.25];
    fn combine(device: &Device, slice: &[f32], out: &mut [f32]) -> gpu_runtime::Result<Report> {
        let (vector, boxed, factor, flag) = (vec![1.0, 2.0], Box::<[f32]>::from([10.0]), 2.0, true);
        let buffer = Buffer::from_slice(device, &[100.0, 200.0, 300.0])?;
        let (view, len) = (buffer.view(1..)?, out.len());
        gpu!(|i| {
            let sum =
                last(slice) + slice[0] + vector[i] * factor + last(&boxed) + view[i] + WEIGHTS[i];
            if flag && i < out.len() {
                set(&mut out, i, sum + pass_id() as f32);
            }
        })
        .over(len)
        .passes(2)
        .run_on(device)
    }
    everywhere(|device| {
        let mut out = [0.0; 2];
        combine(device, &[1000.0, 3000.0], &mut out)?;
        assert_eq!(out, [4213.5, 4315.25]);
        Ok(())
    });
}

#[test]
fn a_local_shadows_a_capture_and_return_ends_one_item() {
    everywhere(|device| {
        let (k, mut out) = (3, [0; 4]);
        gpu!(move |i: usize| {
            if i == 2 {
                return;
            }
            let k = k * 2;
            out[i] = k;
        })
        .over(4)
        .run_on(device)?;
        assert_eq!(out, [6, 6, 0, 6]);
        Ok(())
    });
}

#[test]
fn the_range_needs_a_dimension_for_each_id() {
    let mut out = [0; 4];
    assert_error(gpu!(|x, y| out[x] = y).over(4).run(), ErrorKind::Refused, &["takes 2 ids"]);
}

#[test]
fn a_dimension_without_an_id_has_one_place() {
    everywhere(|device| {
        let mut out = [(9, 9, 9, 9); 300];
        let note = |out: &mut [(usize, usize, usize, usize)], group: [usize; 2]| {
            gpu!(|i| out[i] = (global_id(1), global_id(2), global_size(1), global_size(2)))
                .over(300)
                .group(group)
                .run_on(device)
        };
        assert_error(note(&mut out, [2, 2]), ErrorKind::Refused, &["more dimensions"]);
        note(&mut out, [2, 1])?;
        assert_eq!(out, [(0, 0, 1, 1); 300]);
        Ok(())
    });
}

#[test]
fn an_id_is_no_constant_to_rustc() {
    everywhere(|device| {
        let (a, mut out) = ([5, 6, 7, 8], [0; 4]);
        gpu!(|i| for j in 0..i {
            out[i] += a[i - 1 - j] + j % i;
        })
        .over(4)
        .run_on(device)?;
        assert_eq!(out, [0, 5, 12, 21]);
        let outcome = gpu!(|i| { out[i] = a[i - 1] }).over(4).run_on(device);
        let panic = if cfg!(debug_assertions) { "subtract with overflow" } else { "the len is 4" };
        assert_error(outcome, ErrorKind::Fault, &["work-item 0:", panic]);
        Ok(())
    });
}

#[test]
fn borrowed_values_are_read_through_their_references() {
    everywhere(|device| {
        let mut sums = vec![0.0f32; 2];
        let mut borrowed = &mut sums;
        let twice_borrowed = &mut borrowed;
        for pair @ (step, _) in &[(1.0, 10.0), (2.0, 20.0)] {
            gpu!(|i| (**twice_borrowed)[i] += *step * i as f32 + pair.1).over(2).run_on(device)?;
        }
        assert_eq!(sums, [30.0, 33.0]);
        Ok(())
    });
}
