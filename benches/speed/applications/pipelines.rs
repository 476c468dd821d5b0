//! Jobs of several kernels, which pass arrays to each other.

use super::data::{starts_of, total};
use super::irregular::{spmv, spmv_in_rayon};
use crate::Outcome;
use crate::loops::bench::{Bench, Measured};
use crate::loops::data::{noise, signed, tabulate};
use crate::rayon_build::{Build, each, rows};
use gpu_runtime::prelude::*;
use gpu_runtime::{Array, ArrayMut, Result};
use std::hint::black_box;

/// Updates each element of `out` with the one of `other`, in rayon.
fn zipped(build: Build, out: &mut [f32], other: &[f32], update: impl Fn(&mut f32, f32) + Sync) {
    const PART: usize = 8192;
    rows!(build, out, PART, |number, out| {
        out.iter_mut().zip(&other[number * PART..]).for_each(|(out, other)| update(out, *other))
    })
}

/// Five reusable elementwise kernels on `n` values, and then a squared error.
pub fn chain(bench: &Bench, n: usize) -> Outcome<Measured> {
    chain_through(bench, n, |it, len| it.zeroed(len))
}

/// The same with the arrays between its kernels from `scratch`.
pub fn chain_through<A: Array<f32> + ArrayMut<f32>>(
    bench: &Bench,
    n: usize,
    scratch: fn(&Bench, usize) -> Result<A>,
) -> Outcome<Measured> {
    #[kernel]
    fn affine(scale: f32, shift: f32, x: &[f32], y: &mut [f32]) {
        #[parallel]
        for (x, y) in x.iter().zip(y) {
            *y = x * scale + shift;
        }
    }

    #[kernel]
    fn squash(x: &mut [f32]) {
        #[parallel]
        for x in x.iter_mut() {
            *x = x.tanh();
        }
    }

    #[kernel]
    fn multiply(by: &[f32], x: &mut [f32]) {
        #[parallel]
        for (x, by) in x.iter_mut().zip(by) {
            *x *= by;
        }
    }

    #[kernel]
    fn add(other: &[f32], x: &mut [f32]) {
        #[parallel]
        for (x, other) in x.iter_mut().zip(other) {
            *x += other;
        }
    }

    #[kernel]
    fn limit(most: f32, x: &mut [f32]) {
        #[parallel]
        for x in x.iter_mut() {
            *x = x.clamp(-most, most);
        }
    }

    #[kernel]
    fn squared_error(x: &[f32], target: &[f32], #[reduce(add)] loss: &mut f32) {
        #[parallel]
        for (x, target) in x.iter().zip(target) {
            *loss += (x - target) * (x - target);
        }
    }
    let (x, gate, target) = (signed(1, n), noise(2, n, 0.0), signed(3, n));
    let (dx, dg, dt) = (bench.upload(&x)?, bench.upload(&gate)?, bench.upload(&target)?);
    let (mut y, mut z) = (scratch(bench, n)?, vec![0.0; n]);
    bench.approximate().measure(
        [vec![0.0]],
        |[loss], submit| {
            submit(affine(3.0, 0.25, &dx, &mut y))?;
            submit(squash(&mut y))?;
            submit(multiply(&dg, &mut y))?;
            submit(add(&dx, &mut y))?;
            submit(limit(0.75, &mut y))?;
            submit(squared_error(&y, &dt, loss).afresh())
        },
        |[loss], build| {
            let z = &mut z[..];
            zipped(build, z, &x, |z, x| *z = x * 3.0 + 0.25);
            each!(build, z, |_, z| *z = z.tanh());
            zipped(build, z, &gate, |z, gate| *z *= gate);
            zipped(build, z, &x, |z, x| *z += x);
            each!(build, z, |_, z| *z = z.clamp(-0.75, 0.75));
            loss[0] = total(n, |i| (z[i] - target[i]).powi(2));
        },
    )
}

/// A separable blur of nine taps, and an unsharp mask, on a picture that is `width` wide.
pub fn unsharp(bench: &Bench, width: usize) -> Outcome<Measured> {
    unsharp_through(bench, width, |it, len| it.zeroed(len))
}

/// The same with the arrays between its kernels from `scratch`.
pub fn unsharp_through<A: Array<f32> + ArrayMut<f32>>(
    bench: &Bench,
    width: usize,
    scratch: fn(&Bench, usize) -> Result<A>,
) -> Outcome<Measured> {
    /// The place of tap `k` around `at`, where the edge repeats.
    #[device]
    fn tap(at: usize, k: usize, radius: usize, len: usize) -> usize {
        (at + k).saturating_sub(radius).min(len - 1)
    }

    #[kernel]
    fn blur_rows(width: usize, taps: &[f32], src: &[f32], dst: &mut [f32]) {
        let radius = taps.len() / 2;
        #[parallel]
        for (src, dst) in src.chunks_exact(width).zip(dst.chunks_exact_mut(width)) {
            #[parallel]
            for (x, out) in dst.iter_mut().enumerate() {
                *out =
                    taps.iter().enumerate().map(|(k, w)| w * src[tap(x, k, radius, width)]).sum();
            }
        }
    }

    #[kernel]
    fn blur_columns(width: usize, taps: &[f32], src: &[f32], dst: &mut [f32]) {
        let (radius, height) = (taps.len() / 2, src.len() / width);
        #[parallel]
        for (y, dst) in dst.chunks_exact_mut(width).enumerate() {
            #[parallel]
            for (x, out) in dst.iter_mut().enumerate() {
                *out = (taps.iter().enumerate())
                    .map(|(k, w)| w * src[tap(y, k, radius, height) * width + x])
                    .sum();
            }
        }
    }

    #[kernel]
    fn sharpen(amount: f32, src: &[f32], blurred: &[f32], dst: &mut [f32]) {
        #[parallel]
        for ((src, blurred), dst) in src.iter().zip(blurred).zip(dst) {
            *dst = (src + amount * (src - blurred)).clamp(0.0, 1.0);
        }
    }
    let height = 2 * width / 3 + 1;
    let taps = black_box([1.0, 8.0, 28.0, 56.0, 70.0, 56.0, 28.0, 8.0, 1.0].map(|it| it / 256.0));
    let src = noise(1, width * height, 0.0);
    let (dt, ds) = (bench.upload(&taps)?, bench.upload(&src)?);
    let (mut across, mut blurred) = (scratch(bench, src.len())?, scratch(bench, src.len())?);
    let [mut along, mut both] = [(); 2].map(|()| vec![0.0; src.len()]);
    bench.measure(
        [vec![0.0; src.len()]],
        |[dst], submit| {
            submit(blur_rows(width, &dt, &ds, &mut across))?;
            submit(blur_columns(width, &dt, &across, &mut blurred))?;
            submit(sharpen(0.5, &ds, &blurred, dst))
        },
        |[dst], build| {
            rows!(build, &mut along, width, |y, row| {
                let src = &src[y * width..][..width];
                for (x, out) in row.iter_mut().enumerate() {
                    *out = (0..9).map(|k| taps[k] * src[tap(x, k, 4, width)]).sum();
                }
            });
            rows!(build, &mut both, width, |y, row| {
                row.fill(0.0);
                for (k, w) in taps.iter().enumerate() {
                    let src = &along[tap(y, k, 4, height) * width..];
                    row.iter_mut().zip(src).for_each(|(out, src)| *out += w * src);
                }
            });
            rows!(build, dst, width, |y, row| {
                for ((dst, src), blurred) in
                    row.iter_mut().zip(&src[y * width..]).zip(&both[y * width..])
                {
                    *dst = (src + 0.5 * (src - blurred)).clamp(0.0, 1.0);
                }
            });
        },
    )
}

/// One iteration of conjugate gradients on the Laplacian of a grid of `side` cubed, in compressed rows.
pub fn cg(bench: &Bench, side: usize) -> Outcome<Measured> {
    #[kernel]
    fn dot(a: &[f32], b: &[f32], #[reduce(add)] sum: &mut f32) {
        #[parallel]
        for (a, b) in a.iter().zip(b) {
            *sum += a * b;
        }
    }

    #[kernel]
    fn axpy(sign: f32, above: &[f32], under: &[f32], x: &[f32], y: &mut [f32]) {
        let alpha = sign * above[0] / under[0];
        #[parallel]
        for (x, y) in x.iter().zip(y) {
            *y += alpha * x;
        }
    }

    #[kernel]
    fn redirect(new: &[f32], old: &[f32], r: &[f32], p: &mut [f32]) {
        let beta = new[0] / old[0];
        #[parallel]
        for (r, p) in r.iter().zip(p) {
            *p = r + beta * *p;
        }
    }
    let n = side * side * side;
    let entries = |i: usize| {
        let lower =
            [side * side, side, 1].into_iter().filter(move |by| !(i / by).is_multiple_of(side));
        let upper = [1, side, side * side].into_iter().filter(move |by| i / by % side < side - 1);
        let (lower, upper) = (lower.map(move |by| i - by), upper.map(move |by| i + by));
        lower.chain([i]).chain(upper).map(move |j| (j as u32, if j == i { 6.0 } else { -1.0 }))
    };
    let starts = starts_of(tabulate(n, |i| entries(i).count() as u32));
    let (columns, values): (Vec<u32>, Vec<f32>) = (0..n).flat_map(entries).unzip();
    let b = signed(1, n);
    let (ds, dc, dv) = (bench.upload(&starts)?, bench.upload(&columns)?, bench.upload(&values)?);
    let (mut q, mut pq, mut new) = (bench.zeroed(n)?, bench.zeroed(1)?, bench.zeroed(1)?);
    let mut product = vec![0.0; n];
    bench.approximate().measure(
        [b.clone(), b.clone(), vec![0.0; n], vec![total(n, |i| b[i] * b[i])]],
        |[p, r, x, rr], submit| {
            submit(spmv(&ds, &dc, &dv, p, &mut q))?;
            submit(dot(p, &q, &mut pq).afresh())?;
            submit(axpy(1.0, rr, &pq, p, x))?;
            submit(axpy(-1.0, rr, &pq, &q, r))?;
            submit(dot(r, r, &mut new).afresh())?;
            submit(redirect(&new, rr, r, p))?;
            std::mem::swap(rr, &mut new);
            Ok(())
        },
        |[p, r, x, rr], build| {
            spmv_in_rayon(build, (&starts, &columns, &values), p, &mut product);
            let alpha = rr[0] / total(n, |i| p[i] * product[i]);
            zipped(build, x, p, |x, p| *x += alpha * p);
            zipped(build, r, &product, |r, q| *r -= alpha * q);
            let new = total(n, |i| r[i] * r[i]);
            let beta = new / std::mem::replace(&mut rr[0], new);
            zipped(build, p, r, |p, r| *p = r + beta * *p);
        },
    )
}
