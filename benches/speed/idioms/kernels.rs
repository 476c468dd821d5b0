//! Loops with slices, iterators and structs, and the indexed loops that no other section has.

use crate::vec3::Vec3;
use gpu_runtime::prelude::*;

#[device]
pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

#[kernel]
pub fn matvec(matrix: &[f32], x: &[f32], y: &mut [f32]) {
    #[parallel]
    for (row, y) in matrix.chunks(x.len()).zip(y) {
        *y = dot(row, x);
    }
}

#[kernel]
pub fn indexed_matvec(matrix: &[f32], x: &[f32], y: &mut [f32]) {
    #[parallel]
    for row in 0..y.len() {
        let mut sum = 0.0;
        for k in 0..x.len() {
            sum += matrix[row * x.len() + k] * x[k];
        }
        y[row] = sum;
    }
}

/// Each row of `a` times each row of `b`.
#[kernel]
pub fn linear(n: usize, a: &[f32], b: &[f32], product: &mut [f32]) {
    #[parallel]
    for (i, out) in product.chunks_exact_mut(n).enumerate() {
        let row = &a[i * n..(i + 1) * n];
        #[parallel]
        for (j, out) in out.iter_mut().enumerate() {
            *out = row.iter().zip(&b[j * n..][..n]).map(|(a, b)| a * b).sum();
        }
    }
}

#[kernel]
pub fn indexed_linear(n: usize, a: &[f32], b: &[f32], product: &mut [f32]) {
    #[parallel]
    for i in 0..n {
        #[parallel]
        for j in 0..n {
            let mut sum = 0.0;
            for k in 0..n {
                sum += a[i * n + k] * b[j * n + k];
            }
            product[i * n + j] = sum;
        }
    }
}

#[kernel]
pub fn fir(signal: &[f32], taps: &[f32], filtered: &mut [f32]) {
    #[parallel]
    for (window, out) in signal.windows(taps.len()).zip(filtered) {
        *out = dot(window, taps);
    }
}

#[device]
pub fn softmax_of(row: &[f32], out: &mut [f32]) {
    let top = row.iter().copied().fold(f32::NEG_INFINITY, f32::max);
    let mut sum = 0.0;
    for (out, value) in out.iter_mut().zip(row) {
        *out = (value - top).exp();
        sum += *out;
    }
    out.iter_mut().for_each(|out| *out /= sum);
}

#[kernel]
pub fn softmax(width: usize, x: &[f32], y: &mut [f32]) {
    #[parallel]
    for (row, out) in x.chunks(width).zip(y.chunks_mut(width)) {
        softmax_of(row, out);
    }
}

#[device]
fn distance(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum()
}

#[device]
pub fn least_distance(point: &[f32], centres: &[f32]) -> f32 {
    centres
        .chunks_exact(point.len())
        .map(|centre| distance(point, centre))
        .fold(f32::INFINITY, f32::min)
}

#[kernel]
pub fn nearest(width: usize, points: &[f32], centres: &[f32], least: &mut [f32]) {
    #[parallel]
    for (point, least) in points.chunks_exact(width).zip(least) {
        *least = least_distance(point, centres);
    }
}

#[kernel]
pub fn indexed_nearest(width: usize, points: &[f32], centres: &[f32], least: &mut [f32]) {
    #[parallel]
    for i in 0..least.len() {
        let mut best = f32::INFINITY;
        for centre in 0..centres.len() / width {
            let mut sum = 0.0;
            for k in 0..width {
                let difference = points[i * width + k] - centres[centre * width + k];
                sum += difference * difference;
            }
            best = best.min(sum);
        }
        least[i] = best;
    }
}

#[kernel]
pub fn nbody(positions: &[Vec3], forces: &mut [Vec3]) {
    #[parallel]
    for (&own, force) in positions.iter().zip(forces) {
        *force = positions.iter().fold(Vec3::ZERO, |total, &other| {
            let offset = other - own;
            let inverse = 1.0 / (offset.dot(offset) + 0.01).sqrt();
            total + offset * (inverse * inverse * inverse)
        });
    }
}
