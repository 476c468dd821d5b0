//! The steps of a language model whose weights or cache are narrower than `f32`.

use crate::Outcome;
use crate::loops::bench::{Bench, Measured};
use crate::loops::data::{hash, signed, tabulate, unit};
use crate::rayon_build::{each, rows};
use gpu_runtime::prelude::*;
use half::{bf16, f16};
use std::hint::black_box;

/// `n` rows of 4,224 four-bit weights times a vector.
pub fn q4_matvec(bench: &Bench, n: usize) -> Outcome<Measured> {
    /// 32 weights. The low halves of the bytes hold the first 16.
    #[device]
    #[derive(Clone, Copy)]
    #[repr(C)]
    struct Block {
        scale: f16,
        quants: [u8; 16],
    }

    #[device]
    impl Block {
        fn dot(&self, x: &[f32]) -> f32 {
            let mut sum = 0.0;
            for (j, &byte) in self.quants.iter().enumerate() {
                let (low, high) = (i32::from(byte & 15) - 8, i32::from(byte >> 4) - 8);
                sum += low as f32 * x[j] + high as f32 * x[j + 16];
            }
            sum * self.scale.to_f32()
        }
    }

    #[kernel]
    fn project(weights: &[Block], x: &[f32], y: &mut [f32]) {
        let blocks = x.len() / 32;
        #[parallel]
        for (row, y) in weights.chunks_exact(blocks).zip(y) {
            *y = row.iter().zip(x.chunks_exact(32)).map(|(block, x)| block.dot(x)).sum();
        }
    }
    let blocks = black_box(132);
    let weights = tabulate(n * blocks, |i| Block {
        scale: f16::from_f32((64 + hash(1, i) % 64) as f32 / 4096.0),
        quants: std::array::from_fn(|j| (hash(2, 4 * i + j / 4) >> (j % 4 * 8)) as u8),
    });
    let x = signed(3, 32 * blocks);
    let (dw, dx) = (bench.upload(&weights)?, bench.upload(&x)?);
    bench.measure(
        [vec![0.0; n]],
        |[y], submit| submit(project(&dw, &dx, y)),
        |[y], build| {
            each!(build, y, |i, y| {
                let row = weights[i * blocks..].iter();
                *y = row.zip(x.chunks_exact(32)).map(|(block, x)| block.dot(x)).sum()
            })
        },
    )
}

/// One new token of each of 13 sequences attends to `n` cached ones. 32 heads share 8 `f16` caches.
pub fn attn_decode(bench: &Bench, n: usize) -> Outcome<Measured> {
    #[kernel]
    fn rope(position: usize, frequencies: &[f32], q: &[f32], turned: &mut [f32]) {
        #[parallel]
        for (i, (pair, out)) in q.chunks_exact(2).zip(turned.chunks_exact_mut(2)).enumerate() {
            let (sin, cos) = (position as f32 * frequencies[i % frequencies.len()]).sin_cos();
            out[0] = pair[0] * cos - pair[1] * sin;
            out[1] = pair[0] * sin + pair[1] * cos;
        }
    }

    #[kernel]
    fn score(n: usize, dim: usize, group: usize, q: &[f32], keys: &[f16], scores: &mut [f32]) {
        let scale = 1.0 / (dim as f32).sqrt();
        #[parallel]
        for (head, q) in q.chunks_exact(dim).enumerate() {
            #[parallel]
            for t in 0..n {
                let key = &keys[(head / group * n + t) * dim..][..dim];
                let dot: f32 = q.iter().zip(key).map(|(q, k)| q * k.to_f32()).sum();
                scores[head * n + t] = dot * scale;
            }
        }
    }

    #[device]
    fn normalise(row: &mut [f32]) {
        let top = row.iter().copied().fold(f32::NEG_INFINITY, f32::max);
        let mut sum = 0.0;
        for it in row.iter_mut() {
            *it = (*it - top).exp();
            sum += *it;
        }
        for it in row.iter_mut() {
            *it /= sum;
        }
    }

    #[kernel]
    fn softmax(n: usize, scores: &mut [f32]) {
        #[parallel]
        for row in scores.chunks_exact_mut(n) {
            normalise(row);
        }
    }

    #[kernel]
    fn blend(n: usize, dim: usize, group: usize, shares: &[f32], values: &[f16], out: &mut [f32]) {
        #[parallel]
        for (head, shares) in shares.chunks_exact(n).enumerate() {
            #[parallel]
            for d in 0..dim {
                let mut sum = 0.0;
                for (t, share) in shares.iter().enumerate() {
                    sum += share * values[(head / group * n + t) * dim + d].to_f32();
                }
                out[head * dim + d] = sum;
            }
        }
    }
    let (heads, group, dim) = black_box((13 * 32, 4, 128));
    let frequencies = tabulate(dim / 2, |i| 10_000f64.powf(-2.0 * i as f64 / dim as f64) as f32);
    let cache = |seed| tabulate(heads / group * n * dim, |i| f16::from_f32(unit(seed, i) - 0.5));
    let (q, keys, values) =
        (tabulate(heads * dim, |i| 16.0 * (unit(1, i) - 0.5)), cache(2), cache(3));
    let (df, dq) = (bench.upload(&frequencies)?, bench.upload(&q)?);
    let (dk, dv) = (bench.upload(&keys)?, bench.upload(&values)?);
    let (mut turned, mut scores) = (bench.zeroed(heads * dim)?, bench.zeroed(heads * n)?);
    bench.approximate().measure(
        [vec![0.0; heads * dim]],
        |[out], submit| {
            submit(rope(n - 1, &df, &dq, &mut turned))?;
            submit(score(n, dim, group, &turned, &dk, &mut scores))?;
            submit(softmax(n, &mut scores))?;
            submit(blend(n, dim, group, &scores, &dv, out))
        },
        |[out], build| {
            rows!(build, out, dim, |head, out| {
                let pairs = q[head * dim..][..dim].chunks(2).zip(&frequencies);
                let q = Vec::from_iter(pairs.flat_map(|(pair, frequency)| {
                    let (sin, cos) = ((n - 1) as f32 * frequency).sin_cos();
                    [pair[0] * cos - pair[1] * sin, pair[0] * sin + pair[1] * cos]
                }));
                let cached = head / group * n * dim..(head / group + 1) * n * dim;
                let mut shares = Vec::from_iter(keys[cached.clone()].chunks(dim).map(|key| {
                    let dot: f32 = q.iter().zip(key).map(|(q, k)| q * k.to_f32()).sum();
                    dot * (1.0 / (dim as f32).sqrt())
                }));
                normalise(&mut shares);
                out.fill(0.0);
                for (share, value) in shares.iter().zip(values[cached].chunks(dim)) {
                    out.iter_mut().zip(value).for_each(|(out, v)| *out += share * v.to_f32());
                }
            })
        },
    )
}

/// A gated feed-forward layer of width `n` with `bf16` weights, for three tokens.
pub fn swiglu(bench: &Bench, n: usize) -> Outcome<Measured> {
    #[device]
    fn dot(weights: &[bf16], x: &[f32]) -> f32 {
        weights.iter().zip(x).map(|(w, x)| w.to_f32() * x).sum()
    }

    #[device]
    fn silu(x: f32) -> f32 {
        x / (1.0 + (-x).exp())
    }

    #[kernel]
    fn widen(n: usize, wide: usize, gate: &[bf16], up: &[bf16], x: &[f32], hidden: &mut [f32]) {
        #[parallel]
        for (x, hidden) in x.chunks_exact(n).zip(hidden.chunks_exact_mut(wide)) {
            #[parallel]
            for (j, out) in hidden.iter_mut().enumerate() {
                *out = silu(dot(&gate[j * n..][..n], x)) * dot(&up[j * n..][..n], x);
            }
        }
    }

    #[kernel]
    fn narrow(n: usize, wide: usize, down: &[bf16], hidden: &[f32], y: &mut [f32]) {
        #[parallel]
        for (hidden, y) in hidden.chunks_exact(wide).zip(y.chunks_exact_mut(n)) {
            #[parallel]
            for (row, y) in down.chunks_exact(wide).zip(y) {
                *y = dot(row, hidden);
            }
        }
    }
    let (tokens, wide) = black_box((3, n * 67 / 25));
    let matrix = |seed| tabulate(n * wide, |i| bf16::from_f32((unit(seed, i) - 0.5) / 4.0));
    let (gate, up, down, x) = (matrix(1), matrix(2), matrix(3), signed(4, tokens * n));
    let (dg, du, dd) = (bench.upload(&gate)?, bench.upload(&up)?, bench.upload(&down)?);
    let (dx, mut hidden) = (bench.upload(&x)?, bench.zeroed(tokens * wide)?);
    let mut widened = vec![0.0; tokens * wide];
    bench.approximate().measure(
        [vec![0.0; tokens * n]],
        |[y], submit| {
            submit(widen(n, wide, &dg, &du, &dx, &mut hidden))?;
            submit(narrow(n, wide, &dd, &hidden, y))
        },
        |[y], build| {
            each!(build, &mut widened, |i, out| {
                let (x, at) = (&x[i / wide * n..][..n], i % wide * n);
                *out = silu(dot(&gate[at..], x)) * dot(&up[at..], x)
            });
            each!(build, y, |i, y| {
                *y = dot(&down[i % n * wide..][..wide], &widened[i / n * wide..])
            });
        },
    )
}
