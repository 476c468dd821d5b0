//! Searches, and the comparison of strings.

use crate::Outcome;
use crate::applications::data::starts_of;
use crate::loops::bench::{Bench, Measured};
use crate::loops::data::{hash, signed, tabulate};
use crate::rayon_build::{each, rows};
use gpu_runtime::prelude::*;
use std::hint::black_box;

/// The first place of the greatest value in each of 8 rows of `n`.
pub fn row_argmax(bench: &Bench, n: usize) -> Outcome<Measured> {
    #[device]
    fn argmax(row: &[f32]) -> u32 {
        let (mut place, mut top) = (0, f32::NEG_INFINITY);
        for (i, &value) in row.iter().enumerate() {
            if value > top {
                (place, top) = (i, value);
            }
        }
        place as u32
    }

    #[kernel]
    fn choose(n: usize, scores: &[f32], chosen: &mut [u32]) {
        #[parallel]
        for (row, chosen) in scores.chunks_exact(n).zip(chosen) {
            *chosen = argmax(row);
        }
    }
    let scores = signed(1, 8 * n);
    let ds = bench.upload(&scores)?;
    bench.measure(
        [vec![0; 8]],
        |[chosen], submit| submit(choose(n, &ds, chosen)),
        |[chosen], build| each!(build, chosen, |i, place| *place = argmax(&scores[i * n..][..n])),
    )
}

/// The edit distances of `n` pairs of 48 and 56 letters, with a launch for each diagonal.
pub fn edit_distance(bench: &Bench, n: usize) -> Outcome<Measured> {
    #[device]
    fn cell(differs: bool, corner: u16, up: u16, left: u16) -> u16 {
        (corner + u16::from(differs)).min(up.min(left) + 1)
    }

    /// Each array has a row for each place in a string, and a column for each pair.
    #[kernel]
    fn sweep(
        diagonal: usize,
        n: usize,
        a: &[u8],
        b: &[u8],
        older: &[u16],
        old: &[u16],
        new: &mut [u16],
    ) {
        let (first, last) = (diagonal.saturating_sub(b.len() / n), diagonal.min(a.len() / n));
        #[parallel]
        for i in first..=last {
            #[parallel]
            for pair in 0..n {
                let (j, at) = (diagonal - i, i * n + pair);
                new[at] = if i == 0 || j == 0 {
                    diagonal as u16
                } else {
                    cell(a[at - n] != b[(j - 1) * n + pair], older[at - n], old[at - n], old[at])
                };
            }
        }
    }
    let (height, width) = black_box((48, 56));
    let letters = |seed, len| tabulate(len * n, |i| (hash(seed, i) % 6) as u8);
    let (a, b) = (letters(1, height), letters(2, width));
    let (da, db) = (bench.upload(&a)?, bench.upload(&b)?);
    // The last diagonal ends up first, and its last row has the distances.
    bench.measure(
        [(); 3].map(|()| vec![0; (height + 1) * n]),
        |diagonals, submit| {
            for diagonal in 0..=height + width {
                diagonals.rotate_right(1);
                let [new, old, older] = diagonals;
                submit(sweep(diagonal, n, &da, &db, older, old, new))?;
            }
            Ok(())
        },
        |diagonals, build| {
            for diagonal in 0..=height + width {
                diagonals.rotate_right(1);
                let [new, old, older] = diagonals;
                let (first, last) = (diagonal.saturating_sub(width), diagonal.min(height));
                rows!(build, &mut new[first * n..(last + 1) * n], n, |row, new| {
                    let (i, j) = (first + row, diagonal - first - row);
                    if i == 0 || j == 0 {
                        return new.fill(diagonal as u16);
                    }
                    let (above, n) = ((i - 1) * n, new.len());
                    let (a, b) = (&a[above..][..n], &b[(j - 1) * n..][..n]);
                    let (corner, up) = (&older[above..][..n], &old[above..][..n]);
                    for (pair, (new, &left)) in new.iter_mut().zip(&old[i * n..][..n]).enumerate() {
                        *new = cell(a[pair] != b[pair], corner[pair], up[pair], left);
                    }
                })
            }
        },
    )
}

/// A join by binary search: `n` lookups, of which a third are found, among half as many sorted keys.
pub fn search_join(bench: &Bench, n: usize) -> Outcome<Measured> {
    #[device]
    fn place_of(keys: &[i64], key: i64) -> Option<usize> {
        let (mut low, mut high) = (0, keys.len());
        while low < high {
            let middle = (low + high) / 2;
            if keys[middle] < key {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        if low < keys.len() && keys[low] == key { Some(low) } else { None }
    }

    #[kernel]
    fn join(keys: &[i64], prices: &[f32], wanted: &[i64], out: &mut [f32]) {
        #[parallel]
        for (&key, out) in wanted.iter().zip(out) {
            *out = match place_of(keys, key) {
                Some(place) => prices[place],
                None => 0.0,
            };
        }
    }
    let keys = starts_of(tabulate(n / 2, |i| 1 + hash(1, i) % 5));
    let wanted = tabulate(n, |i| i64::from(hash(2, i) % keys[n / 2]));
    let (prices, keys) = (signed(3, keys.len()), tabulate(keys.len(), |i| i64::from(keys[i])));
    let (dk, dp, dw) = (bench.upload(&keys)?, bench.upload(&prices)?, bench.upload(&wanted)?);
    bench.measure(
        [vec![0.0; n]],
        |[out], submit| submit(join(&dk, &dp, &dw, out)),
        |[out], build| {
            each!(build, out, |i, out| {
                *out = place_of(&keys, wanted[i]).map_or(0.0, |place| prices[place])
            })
        },
    )
}
