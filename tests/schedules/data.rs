//! The benchmark's inputs, as far as they decide the sizes of its launches.

use crate::loops::full_data;
pub use full_data::{hash, unit};

/// No longer array gives another its length.
const LONGEST_TABULATED: usize = 5_000_000;

pub fn tabulate<T: Clone + Send>(len: usize, element: impl Fn(usize) -> T + Sync + Send) -> Vec<T> {
    if len <= LONGEST_TABULATED { full_data::tabulate(len, element) } else { vec![element(0); len] }
}

pub fn noise(_seed: u32, len: usize, _low: f32) -> Vec<f32> {
    vec![0.0; len]
}

pub fn signed(seed: u32, len: usize) -> Vec<f32> {
    noise(seed, len, 0.0)
}
