//! Loops with views, closures and glam's vectors, and the same loops written out.

use glam::Vec3;
use gpu_runtime::prelude::*;
use std::ops::{Index, IndexMut};

#[device]
#[derive(Clone, Copy)]
struct Image<'a> {
    pixels: &'a [f32],
    width: usize,
}

#[device]
impl Index<(usize, usize)> for Image<'_> {
    type Output = f32;

    fn index(&self, (y, x): (usize, usize)) -> &f32 {
        &self.pixels[y * self.width + x]
    }
}

#[device]
struct Canvas<'a> {
    pixels: &'a mut [f32],
    width: usize,
}

#[device]
impl Index<[usize; 2]> for Canvas<'_> {
    type Output = f32;

    fn index(&self, [y, x]: [usize; 2]) -> &f32 {
        &self.pixels[y * self.width + x]
    }
}

#[device]
impl IndexMut<[usize; 2]> for Canvas<'_> {
    fn index_mut(&mut self, [y, x]: [usize; 2]) -> &mut f32 {
        &mut self.pixels[y * self.width + x]
    }
}

/// The input has a border of one pixel, which the output lacks.
#[kernel]
pub fn stencil(n: usize, input: &[f32], output: &mut [f32]) {
    let image = Image { pixels: input, width: n + 2 };
    let mut canvas = Canvas { pixels: output, width: n };
    #[parallel]
    for y in 0..n {
        #[parallel]
        for x in 0..n {
            canvas[[y, x]] = image[(y, x + 1)]
                + image[(y + 1, x)]
                + image[(y + 1, x + 2)]
                + image[(y + 2, x + 1)];
        }
    }
}

#[kernel]
pub fn indexed_stencil(n: usize, input: &[f32], output: &mut [f32]) {
    let width = n + 2;
    #[parallel]
    for y in 0..n {
        #[parallel]
        for x in 0..n {
            output[y * n + x] = input[y * width + x + 1]
                + input[(y + 1) * width + x]
                + input[(y + 1) * width + x + 2]
                + input[(y + 2) * width + x + 1];
        }
    }
}

#[device]
#[derive(Clone, Copy)]
struct Sparse<'a> {
    starts: &'a [u32],
    columns: &'a [u32],
    values: &'a [f32],
}

#[device]
impl Sparse<'_> {
    fn row_times(&self, row: usize, x: &[f32]) -> f32 {
        let mut sum = 0.0;
        for at in self.starts[row] as usize..self.starts[row + 1] as usize {
            sum += self.values[at] * x[self.columns[at] as usize];
        }
        sum
    }
}

#[kernel]
pub fn sparse(starts: &[u32], columns: &[u32], values: &[f32], x: &[f32], y: &mut [f32]) {
    let matrix = Sparse { starts, columns, values };
    #[parallel]
    for row in 0..y.len() {
        y[row] = matrix.row_times(row, x);
    }
}

#[kernel]
pub fn indexed_sparse(starts: &[u32], columns: &[u32], values: &[f32], x: &[f32], y: &mut [f32]) {
    #[parallel]
    for row in 0..y.len() {
        let mut sum = 0.0;
        for at in starts[row] as usize..starts[row + 1] as usize {
            sum += values[at] * x[columns[at] as usize];
        }
        y[row] = sum;
    }
}

#[kernel]
pub fn nbody(positions: &[Vec3], forces: &mut [Vec3]) {
    #[parallel]
    for (&own, force) in positions.iter().zip(forces) {
        *force = positions.iter().fold(Vec3::ZERO, |total, &other| {
            let offset = other - own;
            let inverse = 1.0 / (offset.length_squared() + 0.01).sqrt();
            total + offset * (inverse * inverse * inverse)
        });
    }
}

#[kernel]
pub fn map(f: impl Fn(f32) -> f32, x: &[f32], y: &mut [f32]) {
    #[parallel]
    for i in 0..y.len() {
        y[i] = f(x[i]);
    }
}

#[kernel]
pub fn scale_and_shift(k: f32, x: &[f32], y: &mut [f32]) {
    #[parallel]
    for i in 0..y.len() {
        y[i] = x[i] * k + 1.0;
    }
}
