//! The work of `workloads.rs` in safe Rust, arranged so that the compiler can vectorise it. All
//! but the sum and the library's matmul give the bits of the plain loop.

use crate::rayon_build::{Build, each, rows};
use crate::workloads::{BINS, primality_at};
use rayon::prelude::*;

/// The elements of a stream that one task takes.
const PART: usize = 1 << 16;

/// Adds `factor` times each of `values` to `sums`.
#[inline(always)]
fn add_scaled(sums: &mut [f32], factor: f32, values: &[f32]) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += factor * value);
}

/// The loops in the order i, k, j.
pub fn matmul(build: Build, a: &[f32], b: &[f32], n: usize, product: &mut [f32]) {
    rows!(build, product, n, |i, sums| {
        sums.fill(0.0);
        for (factor, row) in a[i * n..][..n].iter().zip(b.chunks_exact(n)) {
            add_scaled(sums, *factor, row);
        }
    });
}

/// The matrixmultiply crate, which contracts multiplies and adds, on a band of rows for each thread.
pub fn library_matmul(a: &[f32], b: &[f32], n: usize, product: &mut [f32]) {
    assert!([a.len(), b.len(), product.len()] == [n * n; 3]);
    let (band, stride) = (n * n.div_ceil(rayon::current_num_threads()), n as isize);
    product.par_chunks_mut(band).zip(a.par_chunks(band)).for_each(|(product, a)| {
        let (rows, a, b, c) = (a.len() / n, a.as_ptr(), b.as_ptr(), product.as_mut_ptr());
        // SAFETY: both bands have `rows` rows of `n`, and `b` has `n` of them.
        unsafe {
            matrixmultiply::sgemm(rows, n, n, 1.0, a, stride, 1, b, stride, 1, 0.0, c, stride, 1);
        }
    });
}

/// Each weight is applied to a whole row, whose edges are repeated once beforehand.
pub fn blur(build: Build, image: &[f32], filter: &[f32], sizes: [i32; 3], blurred: &mut [f32]) {
    let [width, height, side] = sizes.map(|size| size as usize);
    let reach = side / 2;
    rows!(build, blurred, width, |y, sums| {
        sums.fill(0.0);
        let mut padded = vec![0.0; width + 2 * reach];
        for (down, weights) in filter.chunks_exact(side).enumerate() {
            let row = &image[(y + down).saturating_sub(reach).min(height - 1) * width..][..width];
            padded[..reach].fill(row[0]);
            padded[reach..][..width].copy_from_slice(row);
            padded[reach + width..].fill(row[width - 1]);
            for (right, weight) in weights.iter().enumerate() {
                add_scaled(sums, *weight, &padded[right..]);
            }
        }
    });
}

/// Each tap is applied to a block that stays in the cache.
pub fn fir(build: Build, signal: &[f32], taps: &[f32], filtered: &mut [f32]) {
    const BLOCK: usize = 2048;
    rows!(build, filtered, BLOCK, |block, sums| {
        sums.fill(0.0);
        for (k, tap) in taps.iter().enumerate() {
            add_scaled(sums, *tap, &signal[block * BLOCK + k..]);
        }
    });
}

/// A block of bodies, with an array for each axis, meets one other body at a time.
pub fn nbody(build: Build, positions: &[f32], forces: &mut [f32]) {
    const BLOCK: usize = 64;
    rows!(build, forces, 3 * BLOCK, |block, forces| {
        let (mut own, mut sums) = ([[0.0; BLOCK]; 3], [[0.0; BLOCK]; 3]);
        for at in 0..forces.len() {
            own[at % 3][at / 3] = positions[block * 3 * BLOCK + at];
        }
        for other in positions.chunks_exact(3) {
            for i in 0..BLOCK {
                let (dx, dy, dz) =
                    (other[0] - own[0][i], other[1] - own[1][i], other[2] - own[2][i]);
                let inverse = 1.0 / (dx * dx + dy * dy + dz * dz + 0.01).sqrt();
                let pull = inverse * inverse * inverse;
                sums[0][i] += dx * pull;
                sums[1][i] += dy * pull;
                sums[2][i] += dz * pull;
            }
        }
        for (at, force) in forces.iter_mut().enumerate() {
            *force = sums[at % 3][at / 3];
        }
    });
}

pub fn primes(build: Build, is_prime: &mut [f32]) {
    each!(build, is_prime, |at, is_prime| *is_prime = primality_at(at));
}

pub fn stencil(build: Build, grid: &[f32], width: usize, next: &mut [f32]) {
    let inner = width - 2;
    rows!(build, &mut next[width..grid.len() - width], width, |y, row| {
        let [above, left, right, below] =
            [1, width, width + 2, 2 * width + 1].map(|start| &grid[y * width + start..][..inner]);
        let row = &mut row[1..][..inner];
        for x in 0..inner {
            row[x] = 0.25 * (above[x] + left[x] + right[x] + below[x]);
        }
    });
}

pub fn saxpy(build: Build, a: f32, x: &[f32], y: &mut [f32]) {
    rows!(build, y, PART, |part, y| add_scaled(y, a, &x[part * PART..]));
}

/// Each part has 32 running sums.
pub fn sum(build: Build, x: &[f32]) -> f32 {
    let mut totals = vec![0.0; x.len().div_ceil(PART)];
    each!(build, &mut totals, |part, total| {
        let (blocks, rest) = x[part * PART..x.len().min((part + 1) * PART)].as_chunks::<32>();
        let mut sums = [0.0; 32];
        for block in blocks {
            sums.iter_mut().zip(block).for_each(|(sum, value)| *sum += value);
        }
        *total = sums.iter().chain(rest).sum();
    });
    totals.iter().sum()
}

/// Each part has bins of its own.
pub fn histogram(build: Build, x: &[f32]) -> [u32; BINS] {
    let mut counts = vec![[0; BINS]; x.len().div_ceil(PART)];
    each!(build, &mut counts, |part, bins| {
        for value in &x[part * PART..x.len().min((part + 1) * PART)] {
            bins[(value * 256.0) as u32 as usize] += 1;
        }
    });
    counts.iter().fold([0; BINS], |all, bins| std::array::from_fn(|at| all[at] + bins[at]))
}
