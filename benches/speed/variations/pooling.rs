//! Maxima of groups, and sums into bins.
//!
//! The terms of the sums have few bits, so that every order gives the same result.

use crate::Outcome;
use crate::applications::data::{below, span, starts_of};
use crate::loops::bench::{Bench, Measured};
use crate::loops::data::{hash, signed, tabulate, unit};
use crate::rayon_build::{bins, each, rows};
use gpu_runtime::prelude::*;
use half::f16;
use std::hint::black_box;

/// The greatest value in each of `n` segments of 1 to 200.
pub fn segment_max(bench: &Bench, n: usize) -> Outcome<Measured> {
    #[device]
    fn greatest(values: &[f32]) -> f32 {
        values.iter().copied().fold(f32::NEG_INFINITY, f32::max)
    }

    #[kernel]
    fn pool(starts: &[u32], values: &[f32], out: &mut [f32]) {
        #[parallel]
        for (ends, out) in starts.windows(2).zip(out) {
            *out = greatest(&values[ends[0] as usize..ends[1] as usize]);
        }
    }
    let starts = starts_of(tabulate(n, |i| 1 + hash(1, i) % 200));
    let values = signed(2, starts[n] as usize);
    let (ds, dv) = (bench.upload(&starts)?, bench.upload(&values)?);
    bench.measure(
        [vec![0.0; n]],
        |[out], submit| submit(pool(&ds, &dv, out)),
        |[out], build| each!(build, out, |i, out| *out = greatest(&values[span(&starts, i)])),
    )
}

/// The greatest of each of 75 `f16` features, over each of `n` bags of 1 to 40 ids.
pub fn max_bag(bench: &Bench, n: usize) -> Outcome<Measured> {
    #[kernel]
    fn pool(dim: usize, starts: &[u32], ids: &[u32], table: &[f16], pooled: &mut [f32]) {
        #[parallel]
        for bag in 0..starts.len() - 1 {
            let (first, end) = (starts[bag] as usize, starts[bag + 1] as usize);
            #[parallel]
            for d in 0..dim {
                let mut top = f32::NEG_INFINITY;
                for &id in &ids[first..end] {
                    let row = &table[id as usize * dim..][..dim];
                    top = top.max(row[d].to_f32());
                }
                pooled[bag * dim + d] = top;
            }
        }
    }
    let (dim, vocabulary) = black_box((75, 8 * n));
    let starts = starts_of(tabulate(n, |i| 1 + hash(1, i) % 40));
    let ids = below(2, starts[n] as usize, vocabulary);
    let table = tabulate(vocabulary * dim, |i| f16::from_f32(unit(3, i) - 0.5));
    let (ds, di, dt) = (bench.upload(&starts)?, bench.upload(&ids)?, bench.upload(&table)?);
    bench.measure(
        [vec![0.0; n * dim]],
        |[pooled], submit| submit(pool(dim, &ds, &di, &dt, pooled)),
        |[pooled], build| {
            rows!(build, pooled, dim, |bag, tops| {
                tops.fill(f32::NEG_INFINITY);
                for &id in &ids[span(&starts, bag)] {
                    let features = tops.iter_mut().zip(&table[id as usize * dim..]);
                    features.for_each(|(top, feature)| *top = top.max(feature.to_f32()));
                }
            })
        },
    )
}

/// A step of k-means: each of `n` points of 12 coordinates is added to the nearest of 24 centres.
pub fn cluster_sums(bench: &Bench, n: usize) -> Outcome<Measured> {
    #[device]
    fn nearest(point: &[f32], centres: &[f32]) -> usize {
        let (mut best, mut least) = (0, f32::INFINITY);
        for (number, centre) in centres.chunks_exact(point.len()).enumerate() {
            let distance: f32 = point.iter().zip(centre).map(|(p, c)| (p - c) * (p - c)).sum();
            if distance < least {
                (best, least) = (number, distance);
            }
        }
        best
    }

    /// A row of `sums` ends with the count of its points.
    #[kernel]
    fn assign(dim: usize, points: &[f32], centres: &[f32], #[reduce(add)] sums: &mut [f32]) {
        #[parallel]
        for point in points.chunks_exact(dim) {
            let row = nearest(point, centres) * (dim + 1);
            for (d, coordinate) in point.iter().enumerate() {
                sums[row + d] += coordinate;
            }
            sums[row + dim] += 1.0;
        }
    }
    let (dim, clusters) = black_box((12, 24));
    let coordinates = |seed, len| tabulate(len * dim, |i| (hash(seed, i) % 16) as f32 / 16.0);
    let (points, centres) = (coordinates(1, n), coordinates(2, clusters));
    let (dp, dc) = (bench.upload(&points)?, bench.upload(&centres)?);
    bench.measure(
        [vec![0.0; clusters * (dim + 1)]],
        |[sums], submit| submit(assign(dim, &dp, &dc, sums).afresh()),
        |[sums], build| {
            bins!(build, sums, n, |i, sums| {
                let point = &points[i * dim..][..dim];
                let row = &mut sums[nearest(point, &centres) * (dim + 1)..][..=dim];
                row.iter_mut().zip(point).for_each(|(sum, coordinate)| *sum += coordinate);
                row[dim] += 1.0;
            })
        },
    )
}

/// A weighted histogram of `n` values. The first of its 1,000 bins gets over a sixth of them.
pub fn weighted_bins(bench: &Bench, n: usize) -> Outcome<Measured> {
    #[device]
    fn bin_of(value: f32, bins: usize) -> usize {
        ((value * bins as f32) as usize).min(bins - 1)
    }

    #[kernel]
    fn histogram(values: &[f32], weights: &[f32], #[reduce(add)] bins: &mut [f32]) {
        #[parallel]
        for (&value, weight) in values.iter().zip(weights) {
            bins[bin_of(value, bins.len())] += weight;
        }
    }
    let square = |x: f32| x * x;
    let values = tabulate(n, |i| square(square(unit(1, i))));
    let weights = tabulate(n, |i| (1 + hash(2, i) % 4) as f32 / 4.0);
    let (dv, dw) = (bench.upload(&values)?, bench.upload(&weights)?);
    bench.measure(
        [vec![0.0; 1000]],
        |[bins], submit| submit(histogram(&dv, &dw, bins).afresh()),
        |[sums], build| {
            bins!(build, sums, n, |i, sums| sums[bin_of(values[i], sums.len())] += weights[i])
        },
    )
}
