//! Loops from machine learning.

use super::bench::{Bench, Measured};
use super::data::{noise, signed};
use crate::Outcome;
use crate::rayon_build::{each, rows};
use gpu_runtime::prelude::*;
use std::hint::black_box;

#[kernel]
pub fn softmax_of_rows(n: usize, m: usize, x: &[f32], y: &mut [f32]) {
    #[parallel]
    for i in 0..n {
        let mut top = f32::NEG_INFINITY;
        for j in 0..m {
            top = top.max(x[i * m + j]);
        }
        let mut sum = 0.0;
        for j in 0..m {
            let e = (x[i * m + j] - top).exp();
            y[i * m + j] = e;
            sum += e;
        }
        for j in 0..m {
            y[i * m + j] /= sum;
        }
    }
}

/// `n` rows of 1024.
pub fn softmax(bench: &Bench, n: usize) -> Outcome<Measured> {
    let m = black_box(1024);
    let x: Vec<f32> = signed(1, n * m).iter().map(|x| 8.0 * x).collect();
    let x_buffer = bench.upload(&x)?;
    bench.approximate().measure(
        [vec![0.0; n * m]],
        |[y], submit| submit(softmax_of_rows(n, m, &x_buffer, y)),
        |[y], build| {
            rows!(build, y, m, |i, y| {
                let top = (0..m).fold(f32::NEG_INFINITY, |top, j| top.max(x[i * m + j]));
                let mut sum = 0.0;
                for j in 0..m {
                    y[j] = (x[i * m + j] - top).exp();
                    sum += y[j];
                }
                (0..m).for_each(|j| y[j] /= sum);
            })
        },
    )
}

/// `n` rows of 768.
pub fn layernorm(bench: &Bench, n: usize) -> Outcome<Measured> {
    #[kernel]
    fn by_row(n: usize, m: usize, x: &[f32], gain: &[f32], bias: &[f32], y: &mut [f32]) {
        #[parallel]
        for i in 0..n {
            let mut mean = 0.0;
            for j in 0..m {
                mean += x[i * m + j];
            }
            mean /= m as f32;
            let mut var = 0.0;
            for j in 0..m {
                let d = x[i * m + j] - mean;
                var += d * d;
            }
            let scale = 1.0 / (var / m as f32 + 1e-5).sqrt();
            for j in 0..m {
                y[i * m + j] = (x[i * m + j] - mean) * scale * gain[j] + bias[j];
            }
        }
    }
    let m = black_box(768);
    let (x, gain, bias) = (signed(1, n * m), noise(2, m, 0.5), signed(3, m));
    let (x_buffer, gain_buffer, bias_buffer) =
        (bench.upload(&x)?, bench.upload(&gain)?, bench.upload(&bias)?);
    bench.measure(
        [vec![0.0; n * m]],
        |[y], submit| submit(by_row(n, m, &x_buffer, &gain_buffer, &bias_buffer, y)),
        |[y], build| {
            rows!(build, y, m, |i, y| {
                let x = &x[i * m..][..m];
                let mean = x.iter().sum::<f32>() / m as f32;
                let var: f32 = x.iter().map(|x| (x - mean) * (x - mean)).sum();
                let scale = 1.0 / (var / m as f32 + 1e-5).sqrt();
                (0..m).for_each(|j| y[j] = (x[j] - mean) * scale * gain[j] + bias[j]);
            })
        },
    )
}

/// 256 rows, with `n` features in and out.
pub fn linear(bench: &Bench, n: usize) -> Outcome<Measured> {
    #[kernel]
    fn layer(batch: usize, n: usize, x: &[f32], w: &[f32], bias: &[f32], y: &mut [f32]) {
        #[parallel]
        for i in 0..batch {
            #[parallel]
            for j in 0..n {
                let mut sum = bias[j];
                for k in 0..n {
                    sum += x[i * n + k] * w[j * n + k];
                }
                y[i * n + j] = sum;
            }
        }
    }
    let batch = black_box(256);
    let (x, w, bias) = (signed(1, batch * n), signed(2, n * n), signed(3, n));
    let (x_buffer, w_buffer, bias_buffer) =
        (bench.upload(&x)?, bench.upload(&w)?, bench.upload(&bias)?);
    bench.measure(
        [vec![0.0; batch * n]],
        |[y], submit| submit(layer(batch, n, &x_buffer, &w_buffer, &bias_buffer, y)),
        |[y], build| {
            rows!(build, y, n, |i, y| {
                for j in 0..n {
                    y[j] = (0..n).fold(bias[j], |sum, k| sum + x[i * n + k] * w[j * n + k]);
                }
            })
        },
    )
}

#[kernel]
pub fn matrix_times_vector(n: usize, a: &[f32], x: &[f32], y: &mut [f32]) {
    #[parallel]
    for i in 0..n {
        let mut sum = 0.0;
        for j in 0..n {
            sum += a[i * n + j] * x[j];
        }
        y[i] = sum;
    }
}

pub fn matvec(bench: &Bench, n: usize) -> Outcome<Measured> {
    let (a, x) = (signed(1, n * n), signed(2, n));
    let (a_buffer, x_buffer) = (bench.upload(&a)?, bench.upload(&x)?);
    bench.measure(
        [vec![0.0; n]],
        |[y], submit| submit(matrix_times_vector(n, &a_buffer, &x_buffer, y)),
        |[y], build| each!(build, y, |i, y| *y = (0..n).map(|j| a[i * n + j] * x[j]).sum()),
    )
}

/// 64 products of `n` x `n`.
pub fn bmm(bench: &Bench, n: usize) -> Outcome<Measured> {
    #[kernel]
    fn products(batch: usize, n: usize, a: &[f32], b: &[f32], c: &mut [f32]) {
        #[parallel]
        for p in 0..batch {
            #[parallel]
            for i in 0..n {
                #[parallel]
                for j in 0..n {
                    let mut sum = 0.0;
                    for k in 0..n {
                        sum += a[(p * n + i) * n + k] * b[(p * n + k) * n + j];
                    }
                    c[(p * n + i) * n + j] = sum;
                }
            }
        }
    }
    let batch = black_box(64);
    let (a, b) = (signed(1, batch * n * n), signed(2, batch * n * n));
    let (a_buffer, b_buffer) = (bench.upload(&a)?, bench.upload(&b)?);
    bench.measure(
        [vec![0.0; batch * n * n]],
        |[c], submit| submit(products(batch, n, &a_buffer, &b_buffer, c)),
        |[c], build| {
            rows!(build, c, n, |row, c| {
                let p = row / n;
                for j in 0..n {
                    c[j] = (0..n).map(|k| a[row * n + k] * b[(p * n + k) * n + j]).sum();
                }
            })
        },
    )
}

#[kernel]
pub fn convolve(batch: usize, ch: usize, n: usize, src: &[f32], w: &[f32], out: &mut [f32]) {
    #[parallel]
    for plane in 0..batch * ch {
        #[parallel]
        for y in 0..n {
            #[parallel]
            for x in 0..n {
                let (b, co) = (plane / ch, plane % ch);
                let mut sum = 0.0;
                for ci in 0..ch {
                    for ky in 0..3 {
                        for kx in 0..3 {
                            let (sy, sx) = (y + ky, x + kx);
                            if sy >= 1 && sy <= n && sx >= 1 && sx <= n {
                                sum += src[((b * ch + ci) * n + sy - 1) * n + sx - 1]
                                    * w[((co * ch + ci) * 3 + ky) * 3 + kx];
                            }
                        }
                    }
                }
                out[(plane * n + y) * n + x] = sum;
            }
        }
    }
}

/// 3 x 3 with zero padding, NCHW, 64 to 64 channels, on images of 56 x 56.
pub fn conv2d(bench: &Bench, batch: usize) -> Outcome<Measured> {
    let (ch, n) = black_box((64, 56));
    let (src, w) = (signed(1, batch * ch * n * n), signed(2, ch * ch * 9));
    let (src_buffer, w_buffer) = (bench.upload(&src)?, bench.upload(&w)?);
    bench.measure(
        [vec![0.0; src.len()]],
        |[out], submit| submit(convolve(batch, ch, n, &src_buffer, &w_buffer, out)),
        |[out], build| {
            rows!(build, out, n, |row, out| {
                let (b, co, y) = (row / n / ch, row / n % ch, row % n);
                for x in 0..n {
                    let mut sum = 0.0;
                    for ci in 0..ch {
                        for ky in 0..3 {
                            for kx in 0..3 {
                                let (sy, sx) = (y + ky, x + kx);
                                if sy >= 1 && sy <= n && sx >= 1 && sx <= n {
                                    sum += src[((b * ch + ci) * n + sy - 1) * n + sx - 1]
                                        * w[((co * ch + ci) * 3 + ky) * 3 + kx];
                                }
                            }
                        }
                    }
                    out[x] = sum;
                }
            })
        },
    )
}

#[kernel]
pub fn flip(n: usize, a: &[f32], b: &mut [f32]) {
    #[parallel]
    for i in 0..n {
        #[parallel]
        for j in 0..n {
            b[i * n + j] = a[j * n + i];
        }
    }
}

pub fn transpose(bench: &Bench, n: usize) -> Outcome<Measured> {
    let a = signed(1, n * n);
    let a_buffer = bench.upload(&a)?;
    bench.measure(
        [vec![0.0; n * n]],
        |[b], submit| submit(flip(n, &a_buffer, b)),
        |[b], build| rows!(build, b, n, |i, b| (0..n).for_each(|j| b[j] = a[j * n + i])),
    )
}

#[kernel]
pub fn column_sums(n: usize, a: &[f32], sums: &mut [f32]) {
    #[parallel]
    for j in 0..n {
        let mut sum = 0.0;
        for i in 0..n {
            sum += a[i * n + j];
        }
        sums[j] = sum;
    }
}

pub fn colsum(bench: &Bench, n: usize) -> Outcome<Measured> {
    let a = signed(1, n * n);
    let a_buffer = bench.upload(&a)?;
    bench.measure(
        [vec![0.0; n]],
        |[sums], submit| submit(column_sums(n, &a_buffer, sums)),
        |[sums], build| each!(build, sums, |j, sum| *sum = (0..n).map(|i| a[i * n + j]).sum()),
    )
}
