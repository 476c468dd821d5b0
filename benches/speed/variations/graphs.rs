//! Sparse matrices, graphs and lists of neighbours.

use crate::Outcome;
use crate::applications::data::{below, power_law, span, starts_of};
use crate::loops::bench::{Bench, Measured};
use crate::loops::data::{hash, signed, tabulate, unit};
use crate::rayon_build::{as_atomics, each, rows};
use crate::vec3::Vec3;
use gpu_runtime::prelude::*;
use rayon::prelude::*;
use std::hint::black_box;
use std::sync::atomic::{AtomicU32, Ordering};

/// `n` compressed rows of 4 to 3,000 entries times six dense columns.
pub fn csr_columns(bench: &Bench, n: usize) -> Outcome<Measured> {
    #[kernel]
    fn multiply(
        width: usize,
        starts: &[u32],
        columns: &[u32],
        values: &[f32],
        x: &[f32],
        y: &mut [f32],
    ) {
        #[parallel]
        for row in 0..starts.len() - 1 {
            #[parallel]
            for c in 0..width {
                let mut sum = 0.0;
                for k in starts[row] as usize..starts[row + 1] as usize {
                    sum += values[k] * x[columns[k] as usize * width + c];
                }
                y[row * width + c] = sum;
            }
        }
    }
    let (width, starts) = (black_box(6), power_law(1, n, 3000));
    let count = starts[n] as usize;
    let (columns, values, x) = (below(2, count, n), signed(3, count), signed(4, n * width));
    let (ds, dc) = (bench.upload(&starts)?, bench.upload(&columns)?);
    let (dv, dx) = (bench.upload(&values)?, bench.upload(&x)?);
    bench.measure(
        [vec![0.0; n * width]],
        |[y], submit| submit(multiply(width, &ds, &dc, &dv, &dx, y)),
        |[y], build| {
            rows!(build, y, width, |row, y| {
                y.fill(0.0);
                for (&at, v) in columns[span(&starts, row)].iter().zip(&values[span(&starts, row)])
                {
                    y.iter_mut().zip(&x[at as usize * width..]).for_each(|(y, x)| *y += v * x);
                }
            })
        },
    )
}

/// One step of PageRank in `f64`, where each of `n` pages pulls from 4 to 50,000 others.
pub fn pagerank(bench: &Bench, n: usize) -> Outcome<Measured> {
    #[kernel]
    fn pull(damping: f64, starts: &[u32], sources: &[u32], shares: &[f64], ranks: &mut [f64]) {
        let base = (1.0 - damping) / ranks.len() as f64;
        #[parallel]
        for (page, rank) in ranks.iter_mut().enumerate() {
            let mut incoming = 0.0;
            for edge in starts[page]..starts[page + 1] {
                incoming += shares[sources[edge as usize] as usize];
            }
            *rank = base + damping * incoming;
        }
    }
    let (damping, starts) = (black_box(0.85), power_law(5, n, 50_000));
    let sources = below(2, starts[n] as usize, n);
    let shares = tabulate(n, |i| f64::from(unit(3, i)) / n as f64);
    let (ds, de, dh) = (bench.upload(&starts)?, bench.upload(&sources)?, bench.upload(&shares)?);
    bench.measure(
        [vec![0.0; n]],
        |[ranks], submit| submit(pull(damping, &ds, &de, &dh, ranks)),
        |[ranks], build| {
            let base = (1.0 - damping) / n as f64;
            each!(build, ranks, |page, rank| {
                let sources = sources[span(&starts, page)].iter();
                *rank = base + damping * sources.map(|&it| shares[it as usize]).sum::<f64>();
            })
        },
    )
}

/// A banded matrix of `n` rows times a vector. Its rows are padded to 21 entries, and stored by columns.
pub fn ell_product(bench: &Bench, n: usize) -> Outcome<Measured> {
    const PADDING: i32 = -1;

    #[kernel]
    fn multiply(columns: &[i32], values: &[f32], x: &[f32], y: &mut [f32]) {
        let (rows, width) = (y.len(), columns.len() / y.len());
        #[parallel]
        for row in 0..rows {
            let mut sum = 0.0;
            for k in 0..width {
                let column = columns[k * rows + row];
                if column != PADDING {
                    sum += values[k * rows + row] * x[column as usize];
                }
            }
            y[row] = sum;
        }
    }
    let width = black_box(21);
    let columns = tabulate(width * n, |at| {
        let (k, row) = (at / n, at % n);
        let column = (row + 40 * k + hash(2, at) as usize % 40) % n;
        if k < 12 + hash(1, row) as usize % 10 { column as i32 } else { PADDING }
    });
    let (values, x) = (signed(3, width * n), signed(4, n));
    let (dc, dv, dx) = (bench.upload(&columns)?, bench.upload(&values)?, bench.upload(&x)?);
    bench.measure(
        [vec![0.0; n]],
        |[y], submit| submit(multiply(&dc, &dv, &dx, y)),
        |[y], build| {
            each!(build, y, |row, y| {
                let used = (0..width).map(|k| k * n + row).filter(|&at| columns[at] != PADDING);
                *y = used.fold(0.0, |sum, at| sum + values[at] * x[columns[at] as usize]);
            })
        },
    )
}

/// One step of a search for shortest paths, which pushes from a third of `n` vertices.
pub fn relax(bench: &Bench, n: usize) -> Outcome<Measured> {
    #[device]
    #[derive(Clone, Copy)]
    #[repr(C)]
    struct Edge {
        to: u32,
        length: u32,
    }

    #[kernel]
    fn push(
        starts: &[u32],
        edges: &[Edge],
        frontier: &[u32],
        old: &[u32],
        new: &[AtomicU32],
        changed: &mut [u32],
    ) {
        #[parallel]
        for &from in frontier {
            let from = from as usize;
            for edge in &edges[starts[from] as usize..starts[from + 1] as usize] {
                let distance = old[from] + edge.length;
                if distance < new[edge.to as usize].fetch_min(distance, Ordering::Relaxed) {
                    changed[edge.to as usize] = 1;
                }
            }
        }
    }
    let starts = power_law(1, n, 2000);
    let edges = tabulate(starts[n] as usize, |i| Edge {
        to: hash(2, i) % n as u32,
        length: 1 + hash(3, i) % 100,
    });
    let (frontier, old) = (tabulate(n.div_ceil(3), |i| 3 * i as u32), below(4, n, 1000));
    let (ds, de) = (bench.upload(&starts)?, bench.upload(&edges)?);
    let (df, dold) = (bench.upload(&frontier)?, bench.upload(&old)?);
    bench.measure(
        [old.clone(), vec![0; n]],
        |[new, changed], submit| {
            new.copy_from(&dold)?;
            changed.fill(0)?;
            submit(push(&ds, &de, &df, &dold, new, changed))
        },
        |[new, changed], _| {
            new.copy_from_slice(&old);
            changed.fill(0);
            let (new, changed) = (as_atomics(new), as_atomics(changed));
            frontier.par_iter().for_each(|&from| {
                for edge in &edges[span(&starts, from as usize)] {
                    let distance = old[from as usize] + edge.length;
                    if distance < new[edge.to as usize].fetch_min(distance, Ordering::Relaxed) {
                        changed[edge.to as usize].store(1, Ordering::Relaxed);
                    }
                }
            })
        },
    )
}

/// The forces on `n` masses, each with 6 to 25 damped springs.
pub fn springs(bench: &Bench, n: usize) -> Outcome<Measured> {
    #[device]
    #[derive(Clone, Copy)]
    #[repr(C)]
    struct Mass {
        position: Vec3,
        velocity: Vec3,
    }

    #[device]
    #[derive(Clone, Copy)]
    #[repr(C)]
    struct Spring {
        other: u32,
        rest: f32,
    }

    #[device]
    impl Spring {
        fn force(&self, on: Mass, other: Mass) -> Vec3 {
            let apart = other.position - on.position;
            let length = apart.dot(apart).sqrt();
            let along = apart * (1.0 / length);
            along * (40.0 * (length - self.rest) + 0.5 * along.dot(other.velocity - on.velocity))
        }
    }

    #[kernel]
    fn forces(masses: &[Mass], starts: &[u32], springs: &[Spring], out: &mut [Vec3]) {
        #[parallel]
        for (i, ends) in starts.windows(2).enumerate() {
            let mut sum = Vec3::ZERO;
            for spring in &springs[ends[0] as usize..ends[1] as usize] {
                sum += spring.force(masses[i], masses[spring.other as usize]);
            }
            out[i] = sum;
        }
    }
    let masses = tabulate(n, |i| {
        let at = |field| unit(1, 6 * i + field);
        let [position, velocity] = [0, 3].map(|k| Vec3 { x: at(k), y: at(k + 1), z: at(k + 2) });
        Mass { position, velocity }
    });
    let starts = starts_of(tabulate(n, |i| 6 + hash(2, i) % 20));
    let spring = |i: usize, k: usize| Spring {
        other: ((i + 1 + hash(3, k) as usize % 500) % n) as u32,
        rest: unit(4, k),
    };
    let springs = Vec::from_iter((0..n).flat_map(|i| span(&starts, i).map(move |k| spring(i, k))));
    let (dm, ds, dp) = (bench.upload(&masses)?, bench.upload(&starts)?, bench.upload(&springs)?);
    bench.measure(
        [vec![Vec3::ZERO; n]],
        |[out], submit| submit(forces(&dm, &ds, &dp, out)),
        |[out], build| {
            each!(build, out, |i, out| {
                *out = springs[span(&starts, i)].iter().fold(Vec3::ZERO, |sum, spring| {
                    sum + spring.force(masses[i], masses[spring.other as usize])
                });
            })
        },
    )
}
