//! Workloads whose indices and loop bounds come from data.

use super::data::{below, power_law, span, starts_of};
use crate::Outcome;
use crate::loops::bench::{Bench, Measured};
use crate::loops::data::{hash, signed, tabulate, unit};
use crate::rayon_build::{Build, as_atomics, bins, each, rows};
use crate::vec3::{Vec3, lattice, lennard_jones};
use crate::verify::verify_all;
use gpu_runtime::prelude::*;
use rayon::prelude::*;
use std::hint::black_box;
use std::sync::atomic::{AtomicU32, Ordering};

/// A matrix in compressed rows times a vector.
#[kernel]
pub fn spmv(starts: &[u32], columns: &[u32], values: &[f32], x: &[f32], y: &mut [f32]) {
    #[parallel]
    for (row, y) in starts.windows(2).zip(y) {
        let (from, to) = (row[0] as usize, row[1] as usize);
        *y = columns[from..to].iter().zip(&values[from..to]).map(|(&c, v)| v * x[c as usize]).sum();
    }
}

pub fn spmv_in_rayon(build: Build, matrix: (&[u32], &[u32], &[f32]), x: &[f32], y: &mut [f32]) {
    let (starts, columns, values) = matrix;
    each!(build, y, |row, y| {
        let entries = columns[span(starts, row)].iter().zip(&values[span(starts, row)]);
        *y = entries.map(|(&c, v)| v * x[c as usize]).sum();
    })
}

/// `n` rows of 4 to 20,000 entries, as in a web graph.
pub fn spmv_power(bench: &Bench, n: usize) -> Outcome<Measured> {
    let starts = power_law(1, n, 20_000);
    let count = starts[n] as usize;
    let (columns, values, x) = (below(2, count, n), signed(3, count), signed(4, n));
    let (ds, dc) = (bench.upload(&starts)?, bench.upload(&columns)?);
    let (dv, dx) = (bench.upload(&values)?, bench.upload(&x)?);
    bench.measure(
        [vec![0.0; n]],
        |[y], submit| submit(spmv(&ds, &dc, &dv, &dx, y)),
        |[y], build| spmv_in_rayon(build, (&starts, &columns, &values), &x, y),
    )
}

/// The mean embedding of each of `n` bags of 1 to 60 ids.
pub fn embed_bag(bench: &Bench, n: usize) -> Outcome<Measured> {
    #[kernel]
    fn pool(dim: usize, starts: &[u32], ids: &[u32], weights: &[f32], pooled: &mut [f32]) {
        #[parallel]
        for (bag, out) in pooled.chunks_exact_mut(dim).enumerate() {
            #[parallel]
            for (d, out) in out.iter_mut().enumerate() {
                let ids = &ids[starts[bag] as usize..starts[bag + 1] as usize];
                let sum: f32 = ids.iter().map(|&id| weights[id as usize * dim + d]).sum();
                *out = sum / ids.len() as f32;
            }
        }
    }
    let (dim, vocabulary) = black_box((96, 20 * n));
    let starts = starts_of(tabulate(n, |i| 1 + hash(1, i) % 60));
    let (ids, weights) = (below(2, starts[n] as usize, vocabulary), signed(3, vocabulary * dim));
    let (ds, di, dw) = (bench.upload(&starts)?, bench.upload(&ids)?, bench.upload(&weights)?);
    bench.measure(
        [vec![0.0; n * dim]],
        |[pooled], submit| submit(pool(dim, &ds, &di, &dw, pooled)),
        |[pooled], build| {
            rows!(build, pooled, dim, |bag, sums| {
                let ids = &ids[span(&starts, bag)];
                sums.fill(0.0);
                for &id in ids {
                    sums.iter_mut()
                        .zip(&weights[id as usize * dim..])
                        .for_each(|(sum, w)| *sum += w);
                }
                sums.iter_mut().for_each(|sum| *sum /= ids.len() as f32);
            })
        },
    )
}

/// Cloud-in-cell: twice as many unsorted charges as cells go onto a periodic grid of `n` cubed.
pub fn deposit(bench: &Bench, n: usize) -> Outcome<Measured> {
    #[device]
    #[derive(Clone, Copy)]
    struct Charge {
        at: Vec3,
        amount: f32,
    }

    /// The node below a coordinate, or the one above it, and that node's share.
    #[device]
    fn node(n: usize, coordinate: f32, above: usize) -> (usize, f32) {
        let part = coordinate.fract();
        ((coordinate as usize + above) % n, if above == 1 { part } else { 1.0 - part })
    }

    #[kernel]
    fn spread(n: usize, charges: &[Charge], #[reduce(add)] density: &mut [f32]) {
        #[parallel]
        for charge in charges {
            for dz in 0..2 {
                for dy in 0..2 {
                    for dx in 0..2 {
                        let (x, wx) = node(n, charge.at.x, dx);
                        let (y, wy) = node(n, charge.at.y, dy);
                        let (z, wz) = node(n, charge.at.z, dz);
                        density[(z * n + y) * n + x] += charge.amount * wx * wy * wz;
                    }
                }
            }
        }
    }
    let cells = n * n * n;
    let charges = tabulate(2 * cells, |i| {
        let [x, y, z, amount] = [0, 1, 2, 3].map(|field| unit(1, 4 * i + field));
        Charge { at: Vec3 { x, y, z } * n as f32, amount }
    });
    let dc = bench.upload(&charges)?;
    bench.approximate().measure(
        [vec![0.0; cells]],
        |[density], submit| submit(spread(n, &dc, density).afresh()),
        |[density], build| {
            bins!(build, density, charges.len(), |i, density| {
                let charge = charges[i];
                for corner in 0..8 {
                    let (x, wx) = node(n, charge.at.x, corner & 1);
                    let (y, wy) = node(n, charge.at.y, corner >> 1 & 1);
                    let (z, wz) = node(n, charge.at.z, corner >> 2);
                    density[(z * n + y) * n + x] += charge.amount * wx * wy * wz;
                }
            })
        },
    )
}

/// Lennard-Jones forces on `n` cubed atoms, each with a list of up to 80 neighbours.
pub fn lj_list(bench: &Bench, n: usize) -> Outcome<Measured> {
    #[kernel]
    fn forces(
        most: usize,
        cutoff: f32,
        atoms: &[Vec3],
        counts: &[u32],
        lists: &[u32],
        out: &mut [Vec3],
    ) {
        #[parallel]
        for (i, list) in lists.chunks_exact(most).enumerate() {
            let mut force = Vec3::default();
            for &j in &list[..counts[i] as usize] {
                let apart = atoms[i] - atoms[j as usize];
                let squared = apart.dot(apart);
                if squared < cutoff * cutoff {
                    force += lennard_jones(apart, squared);
                }
            }
            out[i] = force;
        }
    }
    let (most, cutoff, count) = black_box((80, 2.5, n * n * n));
    let atoms = tabulate(count, |i| lattice(n, i));
    let near = |i: usize| {
        let steps = (0..125).map(|k| [k % 5 - 2, k / 5 % 5 - 2, k / 25 - 2]);
        let steps = steps.filter(|it| (1..=6).contains(&it.iter().map(|d| d * d).sum::<isize>()));
        steps.filter_map(move |[dx, dy, dz]| {
            let moved = |at: usize, by| (at % n).checked_add_signed(by).filter(|it| *it < n);
            Some(((moved(i / n / n, dz)? * n + moved(i / n, dy)?) * n + moved(i, dx)?) as u32)
        })
    };
    let (counts, mut lists) = (tabulate(count, |i| near(i).count() as u32), vec![0; count * most]);
    Build::widest()
        .rows(&mut lists, most, |i, list| list.iter_mut().zip(near(i)).for_each(|(to, j)| *to = j));
    let (da, dc, dl) = (bench.upload(&atoms)?, bench.upload(&counts)?, bench.upload(&lists)?);
    bench.measure(
        [vec![Vec3::default(); count]],
        |[out], submit| submit(forces(most, cutoff, &da, &dc, &dl, out)),
        |[out], build| {
            each!(build, out, |i, out| {
                let mut force = Vec3::ZERO;
                for &j in &lists[i * most..][..counts[i] as usize] {
                    let apart = atoms[i] - atoms[j as usize];
                    let squared = apart.dot(apart);
                    if squared < cutoff * cutoff {
                        force += lennard_jones(apart, squared);
                    }
                }
                *out = force;
            })
        },
    )
}

/// The probing side of a hash join: `n` lookups, of which half are found, among `n` keys.
pub fn hash_probe(bench: &Bench, n: usize) -> Outcome<Measured> {
    #[device]
    #[derive(Clone, Copy, Default)]
    struct Slot {
        /// Zero if the slot is free.
        key: u32,
        value: u32,
    }

    #[device]
    fn mix(key: u32) -> usize {
        let h = (key ^ (key >> 16)).wrapping_mul(0x45d9_f3b5);
        (h ^ (h >> 15)) as usize
    }

    #[device]
    fn find(slots: &[Slot], key: u32) -> Option<u32> {
        let mask = slots.len() - 1;
        let mut at = mix(key) & mask;
        loop {
            let slot = slots[at];
            if slot.key == key {
                return Some(slot.value);
            } else if slot.key == 0 {
                return None;
            }
            at = (at + 1) & mask;
        }
    }

    #[kernel]
    fn look_up(slots: &[Slot], keys: &[u32], values: &mut [u32]) {
        #[parallel]
        for (key, value) in keys.iter().zip(values) {
            *value = find(slots, *key).unwrap_or(0);
        }
    }
    let key = |i: u32| (i + 1).wrapping_mul(2_654_435_761);
    let mut slots = vec![Slot::default(); n.next_power_of_two()];
    // The keys go in by their homes, and any that would wrap are left out, as in `irregular.py`.
    let mut homes = tabulate(n, |i| (mix(key(i as u32)) & (slots.len() - 1), i as u32));
    homes.par_sort_unstable();
    let mut free = 0;
    for (home, i) in homes {
        free = home.max(free) + 1;
        if let Some(slot) = slots.get_mut(free - 1) {
            *slot = Slot { key: key(i), value: i + 1 };
        }
    }
    let keys = tabulate(n, |i| key(hash(1, i) % (2 * n as u32)));
    let (ds, dk) = (bench.upload(&slots)?, bench.upload(&keys)?);
    bench.measure(
        [vec![0; n]],
        |[values], submit| submit(look_up(&ds, &dk, values)),
        |[values], build| {
            each!(build, values, |i, value| *value = find(&slots, keys[i]).unwrap_or(0))
        },
    )
}

/// One level of a breadth-first search, from a fifth of `n` vertices with 4 to 5,000 edges each.
pub fn bfs_step(bench: &Bench, n: usize) -> Outcome<Measured> {
    const UNSEEN: u32 = 0;

    #[kernel]
    fn expand(
        level: u32,
        starts: &[u32],
        edges: &[u32],
        frontier: &[u32],
        levels: &[AtomicU32],
        count: &[AtomicU32],
        next: &mut [u32],
    ) {
        #[parallel]
        for &from in frontier {
            let from = from as usize;
            for &to in &edges[starts[from] as usize..starts[from + 1] as usize] {
                if levels[to as usize]
                    .compare_exchange(UNSEEN, level, Ordering::Relaxed, Ordering::Relaxed)
                    .is_ok()
                {
                    next[count[0].fetch_add(1, Ordering::Relaxed) as usize] = to;
                }
            }
        }
    }
    let starts = power_law(1, n, 5000);
    let edges = below(2, starts[n] as usize, n);
    let frontier = tabulate(n.div_ceil(5), |i| 5 * i as u32);
    let before = tabulate(n, |i| if i % 5 == 0 { 1 } else { UNSEEN });
    let (ds, de, df) = (bench.upload(&starts)?, bench.upload(&edges)?, bench.upload(&frontier)?);
    let (db, mut next) = (bench.upload(&before)?, bench.zeroed(n)?);
    let mut found = vec![0; n];
    let measured = bench.measure(
        [before.clone(), vec![0]],
        |[levels, count], submit| {
            levels.copy_from(&db)?;
            count.fill(0)?;
            submit(expand(2, &ds, &de, &df, levels, count, &mut next))
        },
        |[levels, count], _| {
            levels.copy_from_slice(&before);
            count.fill(0);
            let [levels, count, found] = [levels, count, &mut found].map(|it| as_atomics(it));
            let order = Ordering::Relaxed;
            frontier.par_iter().for_each(|&from| {
                for &to in &edges[span(&starts, from as usize)] {
                    if levels[to as usize].compare_exchange(UNSEEN, 2, order, order).is_ok() {
                        found[count[0].fetch_add(1, order) as usize].store(to, order);
                    }
                }
            })
        },
    )?;
    // The next frontier comes in any order.
    let reached = frontier.iter().flat_map(|&from| &edges[span(&starts, from as usize)]);
    let mut wanted: Vec<u32> =
        reached.copied().filter(|&to| before[to as usize] == UNSEEN).collect();
    wanted.par_sort_unstable();
    wanted.dedup();
    let mut next = next.to_vec()?;
    next.truncate(wanted.len());
    next.par_sort_unstable();
    verify_all("the next frontier", &next, &wanted, 0.0)?;
    Ok(measured)
}
