//! Pipelines of small kernels, with temporaries between them.

use crate::Outcome;
use crate::loops::bench::{Bench, Measured};
use crate::loops::data::{noise, signed, tabulate};
use gpu_runtime::prelude::*;
use std::hint::black_box;

#[kernel]
fn multiply(a: &[f32], b: &[f32], out: &mut [f32]) {
    #[parallel]
    for ((a, b), out) in a.iter().zip(b).zip(out) {
        *out = a * b;
    }
}

/// The neighbour `k - 1` places on, where the edge repeats.
#[device]
fn near(at: usize, k: usize, len: usize) -> usize {
    (at + k).saturating_sub(1).min(len - 1)
}

/// A step of the optimiser AdamW on `n` weights.
pub fn adam(bench: &Bench, n: usize) -> Outcome<Measured> {
    #[kernel]
    fn blend(keep: f32, add: f32, new: &[f32], old: &mut [f32]) {
        #[parallel]
        for (new, old) in new.iter().zip(old) {
            *old = keep * *old + add * new;
        }
    }

    #[kernel]
    fn spread(step: i32, squares: &[f32], out: &mut [f32]) {
        let correction = 1.0 - 0.999f32.powi(step);
        #[parallel]
        for (square, out) in squares.iter().zip(out) {
            *out = (square / correction).sqrt() + 1e-8;
        }
    }

    #[kernel]
    fn direction(step: i32, means: &[f32], spreads: &[f32], out: &mut [f32]) {
        let correction = 1.0 - 0.9f32.powi(step);
        #[parallel]
        for ((mean, spread), out) in means.iter().zip(spreads).zip(out) {
            *out = mean / correction / spread;
        }
    }
    let gradients = signed(1, n);
    let dg = bench.upload(&gradients)?;
    let [mut squared, mut spreads, mut moves] = [(); 3].map(|()| bench.temporary(n));
    bench.approximate().measure(
        [signed(2, n), signed(3, n), noise(4, n, 0.0)],
        |[weights, means, squares], submit| {
            submit(blend(0.9, 0.1, &dg, means))?;
            submit(multiply(&dg, &dg, &mut squared))?;
            submit(blend(0.999, 0.001, &squared, squares))?;
            submit(spread(7, squares, &mut spreads))?;
            submit(direction(7, means, &spreads, &mut moves))?;
            submit(blend(0.9999, -0.01, &moves, weights))
        },
        |[weights, means, squares], build| {
            build.each(means, |i, it| *it = 0.9 * *it + 0.1 * gradients[i]);
            build.each(squares, |i, it| *it = 0.999 * *it + 0.001 * gradients[i].powi(2));
            build.each(weights, |i, it| {
                let spread = (squares[i] / (1.0 - 0.999f32.powi(7))).sqrt() + 1e-8;
                *it = 0.9999 * *it - 0.01 * (means[i] / (1.0 - 0.9f32.powi(7)) / spread);
            });
        },
    )
}

/// Gives each of `rows` rows a mean of 0 and a variance of 1.
pub fn row_norm(bench: &Bench, rows: usize) -> Outcome<Measured> {
    #[kernel]
    fn mean_of_powers(power: i32, x: &[f32], means: &mut [f32]) {
        let width = x.len() / means.len();
        #[parallel]
        for (row, mean) in x.chunks_exact(width).zip(means) {
            let sum: f32 = row.iter().map(|x| if power == 2 { x * x } else { *x }).sum();
            *mean = sum / width as f32;
        }
    }

    #[kernel]
    fn subtract(of_rows: &[f32], x: &[f32], out: &mut [f32]) {
        let width = x.len() / of_rows.len();
        #[parallel]
        for i in 0..out.len() {
            out[i] = x[i] - of_rows[i / width];
        }
    }

    #[kernel]
    fn divide_by_root(of_rows: &[f32], x: &mut [f32]) {
        let width = x.len() / of_rows.len();
        #[parallel]
        for (row, by) in x.chunks_exact_mut(width).zip(of_rows) {
            #[parallel]
            for x in row.iter_mut() {
                *x /= (by + 1e-5).sqrt();
            }
        }
    }
    let width = black_box(1000);
    let x = noise(1, rows * width, 0.0);
    let dx = bench.upload(&x)?;
    let [mut means, mut variances] = [(); 2].map(|()| bench.temporary(rows));
    bench.measure(
        [vec![0.0; x.len()]],
        |[out], submit| {
            submit(mean_of_powers(1, &dx, &mut means))?;
            submit(subtract(&means, &dx, out))?;
            submit(mean_of_powers(2, out, &mut variances))?;
            submit(divide_by_root(&variances, out))
        },
        |[out], build| {
            build.rows(out, width, |row, out| {
                let x = &x[row * width..][..width];
                let mean = x.iter().sum::<f32>() / width as f32;
                let variance =
                    x.iter().map(|x| (x - mean) * (x - mean)).sum::<f32>() / width as f32;
                out.iter_mut()
                    .zip(x)
                    .for_each(|(out, x)| *out = (x - mean) / (variance + 1e-5).sqrt());
            })
        },
    )
}

/// Harris's measure of corners, in a picture that is `width` wide.
pub fn corners(bench: &Bench, width: usize) -> Outcome<Measured> {
    #[device]
    fn weighted(weights: [f32; 9], src: &[f32], x: usize, y: usize, width: usize) -> f32 {
        let (height, mut sum) = (src.len() / width, 0.0);
        for dy in 0..3 {
            for dx in 0..3 {
                sum += weights[dy * 3 + dx] * src[near(y, dy, height) * width + near(x, dx, width)];
            }
        }
        sum
    }

    #[kernel]
    fn filter(width: usize, weights: [f32; 9], src: &[f32], dst: &mut [f32]) {
        #[parallel]
        for y in 0..src.len() / width {
            #[parallel]
            for x in 0..width {
                dst[y * width + x] = weighted(weights, src, x, y, width);
            }
        }
    }

    #[device]
    fn measure(xx: f32, yy: f32, xy: f32) -> f32 {
        xx * yy - xy * xy - 0.04 * (xx + yy) * (xx + yy)
    }

    #[kernel]
    fn respond(xx: &[f32], yy: &[f32], xy: &[f32], out: &mut [f32]) {
        #[parallel]
        for i in 0..out.len() {
            out[i] = measure(xx[i], yy[i], xy[i]);
        }
    }
    const ACROSS: [f32; 9] = [-1.0, 0.0, 1.0, -2.0, 0.0, 2.0, -1.0, 0.0, 1.0];
    const DOWN: [f32; 9] = [-1.0, -2.0, -1.0, 0.0, 0.0, 0.0, 1.0, 2.0, 1.0];
    let n = width * (2 * width / 3 + 1);
    let (src, window) = (noise(1, n, 0.0), [1.0; 9]);
    let ds = bench.upload(&src)?;
    let [mut dx, mut dy] = [(); 2].map(|()| bench.temporary(n));
    let [mut products, mut sums] = [(); 2].map(|()| [(); 3].map(|()| bench.temporary(n)));
    bench.measure(
        [vec![0.0; n]],
        |[out], submit| {
            submit(filter(width, ACROSS, &ds, &mut dx))?;
            submit(filter(width, DOWN, &ds, &mut dy))?;
            for ((a, b), product) in [(dx, dx), (dy, dy), (dx, dy)].iter().zip(&mut products) {
                submit(multiply(a, b, product))?;
            }
            for (product, sum) in products.iter().zip(&mut sums) {
                submit(filter(width, window, product, sum))?;
            }
            submit(respond(&sums[0], &sums[1], &sums[2], out))
        },
        |[out], build| {
            let filtered = |weights, src: &[f32]| {
                tabulate(n, |i| weighted(weights, src, i % width, i / width, width))
            };
            let [dx, dy] = [ACROSS, DOWN].map(|it| filtered(it, &src));
            let [xx, yy, xy] = [(&dx, &dx), (&dy, &dy), (&dx, &dy)]
                .map(|(a, b)| filtered(window, &tabulate(n, |i| a[i] * b[i])));
            build.each(out, |i, out| *out = measure(xx[i], yy[i], xy[i]));
        },
    )
}

/// Eight time steps of heat on a grid of `side` squared, through two temporaries in turn.
pub fn diffusion(bench: &Bench, side: usize) -> Outcome<Measured> {
    #[device]
    fn warmed(side: usize, old: &[f32], x: usize, y: usize) -> f32 {
        let across = old[y * side + near(x, 0, side)] + old[y * side + near(x, 2, side)];
        let down = old[near(y, 0, side) * side + x] + old[near(y, 2, side) * side + x];
        0.2 * (across + down + old[y * side + x])
    }

    #[kernel]
    fn step(side: usize, old: &[f32], new: &mut [f32]) {
        #[parallel]
        for y in 0..side {
            #[parallel]
            for x in 0..side {
                new[y * side + x] = warmed(side, old, x, y);
            }
        }
    }
    let n = side * side;
    let [mut latest, mut spare] = [(); 2].map(|()| bench.temporary(n));
    bench.measure(
        [noise(1, n, 0.0)],
        |[grid], submit| {
            submit(step(side, grid, &mut latest))?;
            for _ in 0..6 {
                submit(step(side, &latest, &mut spare))?;
                std::mem::swap(&mut latest, &mut spare);
            }
            submit(step(side, &latest, grid))
        },
        |[grid], _| {
            (0..8).for_each(|_| *grid = tabulate(n, |i| warmed(side, grid, i % side, i / side)))
        },
    )
}
