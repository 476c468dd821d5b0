//! The loops' inputs. `baselines/harness.py` makes the same ones.

use rayon::prelude::*;

pub fn hash(seed: u32, i: usize) -> u32 {
    let h = (i as u32 + seed * 100_000_007).wrapping_mul(2_654_435_761);
    let h = (h ^ (h >> 15)).wrapping_mul(1_540_483_477);
    h ^ (h >> 13)
}

pub fn tabulate<T: Send>(len: usize, element: impl Fn(usize) -> T + Sync + Send) -> Vec<T> {
    (0..len).into_par_iter().map(element).collect()
}

/// A value in `0..1`, never zero.
pub fn unit(seed: u32, i: usize) -> f32 {
    ((hash(seed, i) >> 9) as f32 + 0.5) / 8_388_608.0
}

/// Values in `low..low + 1`, never zero.
pub fn noise(seed: u32, len: usize, low: f32) -> Vec<f32> {
    tabulate(len, |i| unit(seed, i) + low)
}

pub fn signed(seed: u32, len: usize) -> Vec<f32> {
    noise(seed, len, -0.5)
}
