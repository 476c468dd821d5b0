//! Irregular, integer and transcendental loops.

use super::bench::{Bench, Measured};
use super::data::{hash, noise, signed, tabulate};
use crate::Outcome;
use crate::rayon_build::{each, rows};
use gpu_runtime::math::erf;
use gpu_runtime::prelude::*;
use std::hint::black_box;

#[kernel]
pub fn nearest_centres(k: usize, dims: usize, points: &[f32], centres: &[f32], labels: &mut [u32]) {
    #[parallel]
    for i in 0..labels.len() {
        let (mut best, mut least) = (0, f32::INFINITY);
        for c in 0..k {
            let mut dist = 0.0;
            for d in 0..dims {
                let diff = points[i * dims + d] - centres[c * dims + d];
                dist += diff * diff;
            }
            if dist < least {
                least = dist;
                best = c;
            }
        }
        labels[i] = best as u32;
    }
}

/// The nearest of 64 centres to each of `n` points, in 32 dimensions.
pub fn kmeans(bench: &Bench, n: usize) -> Outcome<Measured> {
    let (k, dims) = black_box((64, 32));
    let (points, centres) = (signed(1, n * dims), signed(2, k * dims));
    let (points_buffer, centres_buffer) = (bench.upload(&points)?, bench.upload(&centres)?);
    bench.measure(
        [vec![0; n]],
        |[labels], submit| {
            submit(nearest_centres(k, dims, &points_buffer, &centres_buffer, labels))
        },
        |[labels], build| {
            each!(build, labels, |i, label| {
                let (mut best, mut least) = (0, f32::INFINITY);
                for c in 0..k {
                    let mut dist = 0.0;
                    for d in 0..dims {
                        let diff = points[i * dims + d] - centres[c * dims + d];
                        dist += diff * diff;
                    }
                    if dist < least {
                        (best, least) = (c, dist);
                    }
                }
                *label = best as u32;
            })
        },
    )
}

/// `n` rows of 1 to 63 entries. A row's columns are scattered over all `n`, sorted and distinct.
pub fn spmv(bench: &Bench, n: usize) -> Outcome<Measured> {
    #[kernel]
    fn csr(starts: &[u32], cols: &[u32], values: &[f32], x: &[f32], y: &mut [f32]) {
        #[parallel]
        for i in 0..y.len() {
            let mut sum = 0.0;
            for p in starts[i] as usize..starts[i + 1] as usize {
                sum += values[p] * x[cols[p] as usize];
            }
            y[i] = sum;
        }
    }
    let (mut starts, mut cols) = (vec![0], Vec::new());
    for i in 0..n {
        let (start, len) = (starts[i], 1 + hash(1, i) % 63);
        let band = n as u32 / len;
        cols.extend((0..len).map(|e| e * band + hash(2, (start + e) as usize) % band));
        starts.push(start + len);
    }
    let (values, x) = (signed(3, cols.len()), signed(4, n));
    let (starts_buffer, cols_buffer) = (bench.upload(&starts)?, bench.upload(&cols)?);
    let (values_buffer, x_buffer) = (bench.upload(&values)?, bench.upload(&x)?);
    bench.measure(
        [vec![0.0; n]],
        |[y], submit| submit(csr(&starts_buffer, &cols_buffer, &values_buffer, &x_buffer, y)),
        |[y], build| {
            each!(build, y, |i, y| {
                let entries = starts[i] as usize..starts[i + 1] as usize;
                *y = entries.map(|p| values[p] * x[cols[p] as usize]).sum();
            })
        },
    )
}

pub fn grey(bench: &Bench, n: usize) -> Outcome<Measured> {
    #[kernel]
    fn luma(rgb: &[u8], out: &mut [u8]) {
        #[parallel]
        for i in 0..out.len() {
            let (r, g, b) = (rgb[3 * i] as u32, rgb[3 * i + 1] as u32, rgb[3 * i + 2] as u32);
            out[i] = ((77 * r + 150 * g + 29 * b) >> 8) as u8;
        }
    }
    let rgb = tabulate(3 * n, |i| (hash(1, i) >> 24) as u8);
    let rgb_buffer = bench.upload(&rgb)?;
    bench.measure(
        [vec![0; n]],
        |[out], submit| submit(luma(&rgb_buffer, out)),
        |[out], build| {
            each!(build, out, |i, out| {
                let (r, g, b) = (rgb[3 * i] as u32, rgb[3 * i + 1] as u32, rgb[3 * i + 2] as u32);
                *out = ((77 * r + 150 * g + 29 * b) >> 8) as u8;
            })
        },
    )
}

/// One generation on a torus.
pub fn life(bench: &Bench, n: usize) -> Outcome<Measured> {
    #[kernel]
    fn step(n: usize, cells: &[u8], next: &mut [u8]) {
        #[parallel]
        for y in 0..n {
            #[parallel]
            for x in 0..n {
                let mut around = 0;
                for dy in 0..3 {
                    for dx in 0..3 {
                        if dy != 1 || dx != 1 {
                            around += cells[(y + n + dy - 1) % n * n + (x + n + dx - 1) % n];
                        }
                    }
                }
                next[y * n + x] = (around == 3 || (around == 2 && cells[y * n + x] == 1)) as u8;
            }
        }
    }
    let cells = tabulate(n * n, |i| (hash(1, i) >> 31) as u8);
    let cells_buffer = bench.upload(&cells)?;
    bench.measure(
        [vec![0; n * n]],
        |[next], submit| submit(step(n, &cells_buffer, next)),
        |[next], build| {
            rows!(build, next, n, |y, next| {
                for x in 0..n {
                    let mut around = 0;
                    for dy in 0..3 {
                        for dx in 0..3 {
                            if dy != 1 || dx != 1 {
                                around += cells[(y + n + dy - 1) % n * n + (x + n + dx - 1) % n];
                            }
                        }
                    }
                    next[x] = (around == 3 || (around == 2 && cells[y * n + x] == 1)) as u8;
                }
            })
        },
    )
}

#[device]
fn normal_cdf(x: f32) -> f32 {
    0.5 * (1.0 + erf(x * std::f32::consts::FRAC_1_SQRT_2))
}

#[device]
fn call_price(spot: f32, strike: f32, years: f32, rate: f32, vol: f32) -> f32 {
    let spread = vol * years.sqrt();
    let d1 = ((spot / strike).ln() + (rate + 0.5 * vol * vol) * years) / spread;
    spot * normal_cdf(d1) - strike * (-rate * years).exp() * normal_cdf(d1 - spread)
}

pub fn blackscholes(bench: &Bench, n: usize) -> Outcome<Measured> {
    #[kernel]
    fn price(rate: f32, vol: f32, spot: &[f32], strike: &[f32], years: &[f32], call: &mut [f32]) {
        #[parallel]
        for i in 0..call.len() {
            call[i] = call_price(spot[i], strike[i], years[i], rate, vol);
        }
    }
    let [spot, strike, years] = [1, 2, 3].map(|seed| noise(seed, n, 0.5));
    let (spot_buffer, strike_buffer, years_buffer) =
        (bench.upload(&spot)?, bench.upload(&strike)?, bench.upload(&years)?);
    let (rate, vol) = black_box((0.02, 0.3));
    bench.approximate().measure(
        [vec![0.0; n]],
        |[call], submit| {
            submit(price(rate, vol, &spot_buffer, &strike_buffer, &years_buffer, call))
        },
        |[call], build| {
            each!(build, call, |i, call| *call =
                call_price(spot[i], strike[i], years[i], rate, vol))
        },
    )
}

pub fn mandelbrot(bench: &Bench, n: usize) -> Outcome<Measured> {
    #[kernel]
    fn escape(n: usize, limit: u32, out: &mut [u32]) {
        #[parallel]
        for y in 0..n {
            #[parallel]
            for x in 0..n {
                let (cr, ci) = (3.0 * x as f32 / n as f32 - 2.0, 3.0 * y as f32 / n as f32 - 1.5);
                let (mut re, mut im, mut count) = (0.0f32, 0.0f32, 0);
                while count < limit && re * re + im * im <= 4.0 {
                    (re, im) = (re * re - im * im + cr, 2.0 * re * im + ci);
                    count += 1;
                }
                out[y * n + x] = count;
            }
        }
    }
    let limit = black_box(256);
    bench.measure(
        [vec![0; n * n]],
        |[out], submit| submit(escape(n, limit, out)),
        |[out], build| {
            rows!(build, out, n, |y, out| {
                for x in 0..n {
                    let cr = 3.0 * x as f32 / n as f32 - 2.0;
                    let ci = 3.0 * y as f32 / n as f32 - 1.5;
                    let (mut re, mut im, mut count) = (0.0f32, 0.0f32, 0);
                    while count < limit && re * re + im * im <= 4.0 {
                        (re, im) = (re * re - im * im + cr, 2.0 * re * im + ci);
                        count += 1;
                    }
                    out[x] = count;
                }
            })
        },
    )
}
