//! Products with weights of five and eight bits.

use crate::Outcome;
use crate::loops::bench::{Bench, Measured};
use crate::loops::data::{hash, signed, tabulate};
use crate::rayon_build::{each, rows};
use gpu_runtime::prelude::*;
use half::f16;
use std::array::from_fn;
use std::hint::black_box;

fn random_byte(seed: u32, i: usize) -> u8 {
    (hash(seed, i / 4) >> (i % 4 * 8)) as u8
}

fn random_scale(seed: u32, i: usize) -> f16 {
    f16::from_f32((64 + hash(seed, i) % 64) as f32 / 4096.0)
}

/// `n` rows of 3,584 five-bit weights times a vector.
pub fn q5_matvec(bench: &Bench, n: usize) -> Outcome<Measured> {
    /// 32 weights. Each has half a byte of `low`, and a bit of `high`.
    #[device]
    #[derive(Clone, Copy)]
    #[repr(C)]
    struct Block {
        scale: f16,
        offset: f16,
        high: u32,
        low: [u8; 16],
    }

    #[device]
    impl Block {
        fn weight(&self, j: usize) -> f32 {
            let low = u32::from(self.low[j / 2] >> (j % 2 * 4)) & 15;
            (low | (self.high >> j & 1) << 4) as f32 * self.scale.to_f32() - self.offset.to_f32()
        }
    }

    #[kernel]
    fn project(weights: &[Block], x: &[f32], y: &mut [f32]) {
        let blocks = x.len() / 32;
        #[parallel]
        for row in 0..y.len() {
            let mut sum = 0.0;
            for b in 0..blocks {
                let block = weights[row * blocks + b];
                for j in 0..32 {
                    sum += block.weight(j) * x[32 * b + j];
                }
            }
            y[row] = sum;
        }
    }
    let blocks = black_box(112);
    let weights = tabulate(n * blocks, |i| Block {
        scale: random_scale(1, i),
        offset: random_scale(2, i) * f16::from_f32(16.0),
        high: hash(3, i),
        low: from_fn(|j| random_byte(4, 16 * i + j)),
    });
    let x = signed(5, 32 * blocks);
    let (dw, dx) = (bench.upload(&weights)?, bench.upload(&x)?);
    bench.measure(
        [vec![0.0; n]],
        |[y], submit| submit(project(&dw, &dx, y)),
        |[y], build| {
            each!(build, y, |row, y| {
                let mut sum = 0.0;
                for (block, x) in weights[row * blocks..].iter().zip(x.chunks_exact(32)) {
                    sum = (0..32).fold(sum, |sum, j| sum + block.weight(j) * x[j]);
                }
                *y = sum;
            })
        },
    )
}

/// `n` rows of 3,072 eight-bit weights times a vector in the same blocks.
pub fn q8_matvec(bench: &Bench, n: usize) -> Outcome<Measured> {
    #[device]
    #[derive(Clone, Copy)]
    #[repr(C)]
    struct Block {
        scale: f16,
        quants: [i8; 32],
    }

    #[device]
    impl Block {
        fn dot(&self, other: &Self) -> f32 {
            let sum: i32 = self
                .quants
                .iter()
                .zip(&other.quants)
                .map(|(&a, &b)| i32::from(a) * i32::from(b))
                .sum();
            sum as f32 * (self.scale.to_f32() * other.scale.to_f32())
        }
    }

    #[kernel]
    fn project(weights: &[Block], x: &[Block], y: &mut [f32]) {
        #[parallel]
        for (row, y) in weights.chunks_exact(x.len()).zip(y) {
            *y = row.iter().zip(x).map(|(w, x)| w.dot(x)).sum();
        }
    }
    let blocks = black_box(96);
    let random = |seed, len| {
        tabulate(len, |i| Block {
            scale: random_scale(seed, i),
            quants: from_fn(|j| random_byte(seed + 1, 32 * i + j) as i8),
        })
    };
    let (weights, x) = (random(1, n * blocks), random(3, blocks));
    let (dw, dx) = (bench.upload(&weights)?, bench.upload(&x)?);
    bench.measure(
        [vec![0.0; n]],
        |[y], submit| submit(project(&dw, &dx, y)),
        |[y], build| {
            each!(build, y, |row, y| {
                *y = weights[row * blocks..].iter().zip(&x).map(|(w, x)| w.dot(x)).sum()
            })
        },
    )
}

/// `n` rows of 2,560 `i8`s times five vectors of them, in `i32`.
pub fn int8_batch(bench: &Bench, n: usize) -> Outcome<Measured> {
    #[kernel]
    fn project(depth: usize, weights: &[i8], x: &[i8], y: &mut [i32]) {
        let vectors = x.len() / depth;
        #[parallel]
        for row in 0..weights.len() / depth {
            #[parallel]
            for v in 0..vectors {
                let mut sum = 0;
                for k in 0..depth {
                    sum += weights[row * depth + k] as i32 * x[v * depth + k] as i32;
                }
                y[row * vectors + v] = sum;
            }
        }
    }
    let (depth, vectors) = black_box((2560, 5));
    let random = |seed, len| tabulate(len * depth, |i| random_byte(seed, i) as i8);
    let (weights, x) = (random(1, n), random(2, vectors));
    let (dw, dx) = (bench.upload(&weights)?, bench.upload(&x)?);
    bench.measure(
        [vec![0; n * vectors]],
        |[y], submit| submit(project(depth, &dw, &dx, y)),
        |[y], build| {
            rows!(build, y, vectors, |row, y| {
                for (y, x) in y.iter_mut().zip(x.chunks_exact(depth)) {
                    let pairs = weights[row * depth..].iter().zip(x);
                    *y = pairs.map(|(&w, &x)| i32::from(w) * i32::from(x)).sum();
                }
            })
        },
    )
}
