//! Structs, transforms, random numbers and dynamic programming.

use super::data::total;
use crate::Outcome;
use crate::loops::bench::{Bench, Measured, Output};
use crate::loops::data::{hash, tabulate, unit};
use crate::rayon_build::{each, rows};
use crate::vec3::Vec3;
use gpu_runtime::{prelude::*, random};
use rayon::prelude::*;
use std::hint::black_box;
use std::ops::{Add, Mul, Sub};

/// One step of `n` bouncing particles of 28 bytes.
pub fn particles(bench: &Bench, n: usize) -> Outcome<Measured> {
    #[device]
    #[derive(Clone, Copy)]
    struct Particle {
        position: Vec3,
        velocity: Vec3,
        age: f32,
    }

    #[device]
    impl Particle {
        fn advance(&mut self, gravity: Vec3, dt: f32) {
            let drag = 0.1 * self.velocity.dot(self.velocity).sqrt();
            self.velocity += (gravity - self.velocity * drag) * dt;
            self.position += self.velocity * dt;
            if self.position.y < 0.0 {
                self.position.y = -self.position.y;
                self.velocity.y *= -0.8;
            }
            self.age += dt;
        }
    }

    impl Output for Particle {
        type Number = f32;

        fn numbers(all: Vec<Self>) -> Vec<f32> {
            let fields =
                |Self { position: p, velocity: v, age }| [p.x, p.y, p.z, v.x, v.y, v.z, age];
            all.into_iter().flat_map(fields).collect()
        }
    }

    #[kernel]
    fn step(gravity: Vec3, dt: f32, particles: &mut [Particle]) {
        #[parallel]
        for particle in particles.iter_mut() {
            particle.advance(gravity, dt);
        }
    }
    let start = tabulate(n, |i| {
        let at = |field| unit(1, 7 * i + field);
        let [position, velocity] = [0, 3].map(|k| Vec3 { x: at(k), y: at(k + 1), z: at(k + 2) });
        Particle { position, velocity, age: at(6) }
    });
    let (gravity, dt) = black_box((Vec3 { x: 0.0, y: -9.8, z: 0.0 }, 0.05));
    bench.measure(
        [start],
        |[all], submit| submit(step(gravity, dt, all)),
        |[all], build| each!(build, all, |_, it| it.advance(gravity, dt)),
    )
}

/// `n` transforms of 4,096 complex numbers, in Stockham's twelve passes of radix 2.
pub fn fft(bench: &Bench, n: usize) -> Outcome<Measured> {
    #[device]
    #[derive(Clone, Copy, Default)]
    struct Complex {
        re: f32,
        im: f32,
    }

    #[device]
    impl Add for Complex {
        type Output = Self;
        fn add(self, other: Self) -> Self {
            Self { re: self.re + other.re, im: self.im + other.im }
        }
    }

    #[device]
    impl Sub for Complex {
        type Output = Self;
        fn sub(self, other: Self) -> Self {
            Self { re: self.re - other.re, im: self.im - other.im }
        }
    }

    #[device]
    impl Mul for Complex {
        type Output = Self;
        fn mul(self, other: Self) -> Self {
            Self {
                re: self.re * other.re - self.im * other.im,
                im: self.re * other.im + self.im * other.re,
            }
        }
    }

    impl Output for Complex {
        type Number = f32;

        fn numbers(all: Vec<Self>) -> Vec<f32> {
            all.into_iter().flat_map(|it| [it.re, it.im]).collect()
        }
    }

    /// Joins transforms of length `done` in pairs.
    #[kernel]
    fn pass(done: usize, twiddles: &[Complex], src: &[Complex], dst: &mut [Complex]) {
        let half = twiddles.len();
        #[parallel]
        for (src, dst) in src.chunks_exact(2 * half).zip(dst.chunks_exact_mut(2 * half)) {
            #[parallel]
            for j in 0..half {
                let k = j % done;
                let (even, odd) = (src[j], src[j + half] * twiddles[k * (half / done)]);
                dst[2 * j - k] = even + odd;
                dst[2 * j - k + done] = even - odd;
            }
        }
    }
    let half = black_box(2048);
    let twiddles = tabulate(half, |k| {
        let (im, re) = (-std::f64::consts::PI * k as f64 / half as f64).sin_cos();
        Complex { re: re as f32, im: im as f32 }
    });
    let signal = tabulate(n * 2 * half, |i| Complex {
        re: unit(1, 2 * i) - 0.5,
        im: unit(1, 2 * i + 1) - 0.5,
    });
    let (dt, ds) = (bench.upload(&twiddles)?, bench.upload(&signal)?);
    let (mut spare, mut other) = (bench.zeroed(signal.len())?, signal.clone());
    bench.measure(
        [vec![Complex::default(); signal.len()]],
        |[out], submit| {
            submit(pass(1, &dt, &ds, out))?;
            for stage in 1..=half.ilog2() {
                submit(pass(1 << stage, &dt, out, &mut spare))?;
                std::mem::swap(out, &mut spare);
            }
            Ok(())
        },
        |[out], build| {
            for done in (0..=half.ilog2()).map(|stage| 1 << stage) {
                std::mem::swap(out, &mut other);
                let src = if done == 1 { &signal } else { &other };
                rows!(build, out, 2 * half, |i, dst| {
                    let src = &src[i * 2 * half..][..2 * half];
                    for (j, k) in (0..half).map(|j| (j, j % done)) {
                        let odd = src[j + half] * twiddles[k * (half / done)];
                        (dst[2 * j - k], dst[2 * j - k + done]) = (src[j] + odd, src[j] - odd);
                    }
                })
            }
        },
    )
}

/// The summed payoff of an Asian option over `n` paths of 50 steps.
pub fn monte_carlo(bench: &Bench, n: usize) -> Outcome<Measured> {
    #[device]
    #[derive(Clone, Copy)]
    struct Asian {
        spot: f32,
        strike: f32,
        drift: f32,
        volatility: f32,
        steps: u64,
    }

    #[device]
    impl Asian {
        fn payoff(&self, seed: u64, path: u64) -> f32 {
            let (mut price, mut sum) = (self.spot, 0.0);
            for step in 0..self.steps {
                let shock = random::normal_f32(seed, path * self.steps + step);
                price *= (self.drift + self.volatility * shock).exp();
                sum += price;
            }
            (sum / self.steps as f32 - self.strike).max(0.0)
        }
    }

    #[kernel]
    fn simulate(option: Asian, seed: u64, paths: u64, #[reduce(add)] sum: &mut f32) {
        #[parallel]
        for path in 0..paths {
            *sum += option.payoff(seed, path);
        }
    }
    let option =
        black_box(Asian { spot: 100.0, strike: 95.0, drift: 0.0006, volatility: 0.03, steps: 50 });
    bench.approximate().measure(
        [vec![0.0]],
        |[sum], submit| submit(simulate(option, 7, n as u64, sum).afresh()),
        |[sum], _| sum[0] = total(n, |path| option.payoff(7, path as u64)),
    )
}

/// The Smith-Waterman scores of `n` pairs of 101 and 123 bases, with a launch for each diagonal.
pub fn wavefront(bench: &Bench, n: usize) -> Outcome<Measured> {
    #[device]
    fn cell(is_match: bool, corner: i32, up: i32, left: i32) -> i32 {
        (corner + if is_match { 2 } else { -1 }).max(up - 2).max(left - 2).max(0)
    }

    /// A diagonal has an element for each base of a read.
    #[kernel]
    fn sweep(
        diagonal: usize,
        (rows, columns): (usize, usize),
        reads: &[u8],
        genes: &[u8],
        older: &[i32],
        old: &[i32],
        new: &mut [i32],
        #[reduce(max)] best: &mut [i32],
    ) {
        let (first, end) = ((diagonal + 1).saturating_sub(columns), rows.min(diagonal + 1));
        #[parallel]
        for pair in 0..best.len() {
            #[parallel]
            for i in first..end {
                let (j, at) = (diagonal - i, pair * rows + i);
                let corner = if i > 0 && j > 0 { older[at - 1] } else { 0 };
                let up = if i > 0 { old[at - 1] } else { 0 };
                let left = if j > 0 { old[at] } else { 0 };
                let score = cell(reads[at] == genes[pair * columns + j], corner, up, left);
                new[at] = score;
                best[pair] = best[pair].max(score);
            }
        }
    }
    let (rows, columns) = black_box((101, 123));
    let bases = |seed, len| tabulate(n * len, |i| (hash(seed, i) >> 30) as u8);
    let (reads, genes) = (bases(1, rows), bases(2, columns));
    let (dr, dg) = (bench.upload(&reads)?, bench.upload(&genes)?);
    let mut diagonals = [bench.zeroed(n * rows)?, bench.zeroed(n * rows)?, bench.zeroed(n * rows)?];
    let mut scores = [(); 3].map(|()| vec![0; n * rows]);
    bench.measure(
        [vec![0; n]],
        |[best], submit| {
            best.fill(0)?;
            for diagonal in 0..rows + columns - 1 {
                let [older, old, new] = &mut diagonals;
                submit(sweep(diagonal, (rows, columns), &dr, &dg, older, old, new, best))?;
                diagonals.rotate_left(1);
            }
            Ok(())
        },
        |[best], _| {
            best.fill(0);
            for diagonal in 0..rows + columns - 1 {
                let [older, old, new] = &mut scores;
                let (first, end) = ((diagonal + 1).saturating_sub(columns), rows.min(diagonal + 1));
                new.par_chunks_mut(rows).zip(&mut *best).enumerate().for_each(
                    |(pair, (new, best))| {
                        for (i, new) in (first..end).zip(&mut new[first..end]) {
                            let (j, at) = (diagonal - i, pair * rows + i);
                            let corner = if i > 0 && j > 0 { older[at - 1] } else { 0 };
                            let up = if i > 0 { old[at - 1] } else { 0 };
                            let left = if j > 0 { old[at] } else { 0 };
                            *new = cell(reads[at] == genes[pair * columns + j], corner, up, left);
                            *best = (*best).max(*new);
                        }
                    },
                );
                scores.rotate_left(1);
            }
        },
    )
}
