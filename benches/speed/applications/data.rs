//! The applications' own inputs. `baselines/irregular.py` makes the same ones.

use crate::loops::data::{hash, tabulate, unit};
use rayon::prelude::*;

/// Values in `0..end`.
pub fn below(seed: u32, len: usize, end: usize) -> Vec<u32> {
    tabulate(len, |i| hash(seed, i) % end as u32)
}

/// Where each of some rows starts, and where the last one ends.
pub fn starts_of(lengths: impl IntoIterator<Item = u32>) -> Vec<u32> {
    let ends = lengths.into_iter().scan(0, |end, length| {
        *end += length;
        Some(*end)
    });
    [0].into_iter().chain(ends).collect()
}

/// The starts of rows whose lengths follow a power law: at least 4, and about 14 on average.
pub fn power_law(seed: u32, rows: usize, longest: u32) -> Vec<u32> {
    starts_of(tabulate(rows, |i| {
        let root = f64::from(unit(seed, i)).sqrt();
        ((4.0 / (root * root.sqrt())) as u32).min(longest)
    }))
}

pub fn span(starts: &[u32], row: usize) -> std::ops::Range<usize> {
    starts[row] as usize..starts[row + 1] as usize
}

/// What a `#[reduce(add)]` scalar should be close to, in any order.
pub fn total(len: usize, f: impl Fn(usize) -> f32 + Sync + Send) -> f32 {
    (0..len).into_par_iter().map(|i| f64::from(f(i))).sum::<f64>() as f32
}
