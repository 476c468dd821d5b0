//! A transformer's step for one token, as plain loops.

use gpu_runtime::prelude::*;

/// The width of one head.
pub const HEAD: usize = 64;

#[kernel]
pub fn embed(place: usize, token: &[u32], words: &[f32], places: &[f32], x: &mut [f32]) {
    #[parallel]
    for i in 0..x.len() {
        x[i] = words[token[0] as usize * x.len() + i] + places[place * x.len() + i];
    }
}

#[device]
fn output(x: &[f32], weights: &[f32], bias: &[f32], o: usize) -> f32 {
    let mut sum = bias[o];
    for i in 0..x.len() {
        sum += weights[o * x.len() + i] * x[i];
    }
    sum
}

#[kernel]
pub fn gelu(x: &mut [f32]) {
    #[parallel]
    for i in 0..x.len() {
        let v = x[i];
        x[i] = 0.5 * v * (1.0 + (0.797_884_6 * (v + 0.044715 * v * v * v)).tanh());
    }
}

/// `qkv` has the query, the key and the value, each `width` long. The cache has the last two for
/// each place.
#[kernel]
pub fn remember(place: usize, width: usize, qkv: &[f32], cache: &mut [f32]) {
    #[parallel]
    for i in 0..2 * width {
        cache[place * 2 * width + i] = qkv[width + i];
    }
}

#[kernel]
pub fn attention_scores(width: usize, qkv: &[f32], cache: &[f32], scores: &mut [f32]) {
    let places = cache.len() / (2 * width);
    #[parallel]
    for head in 0..width / HEAD {
        #[parallel]
        for at in 0..places {
            let mut score = 0.0;
            for i in 0..HEAD {
                score += qkv[head * HEAD + i] * cache[at * 2 * width + head * HEAD + i];
            }
            scores[head * places + at] = score / 8.0;
        }
    }
}

/// The place of the greatest in each of `best.len()` pieces of `x`, the first of equals.
#[kernel]
pub fn best_of_pieces(x: &[f32], best: &mut [u32], values: &mut [f32]) {
    let piece = x.len().div_ceil(best.len());
    #[parallel]
    for p in 0..best.len() {
        let (mut place, mut most) = (0, f32::NEG_INFINITY);
        for i in 0..piece {
            if p * piece + i < x.len() && x[p * piece + i] > most {
                (place, most) = (p * piece + i, x[p * piece + i]);
            }
        }
        (best[p], values[p]) = (place as u32, most);
    }
}

#[kernel]
pub fn choose(place: usize, best: &[u32], values: &[f32], token: &mut [u32], text: &mut [u32]) {
    #[parallel]
    for only in 0..1 {
        let (mut chosen, mut most) = (0, f32::NEG_INFINITY);
        for p in 0..best.len() {
            let (candidate, value) = (best[p], values[p]);
            if value > most {
                (chosen, most) = (candidate, value);
            }
        }
        (token[only], text[place]) = (chosen, chosen);
    }
}

/// The kernels with long sums.
macro_rules! summing {
    ($($option:ident)?) => {
        /// Each row of `x` is as long as `gain`.
        #[kernel($($option)?)]
        pub fn layer_norm(x: &[f32], gain: &[f32], bias: &[f32], y: &mut [f32]) {
            let n = gain.len();
            #[parallel]
            for row in 0..x.len() / n {
                let mut mean = 0.0;
                for i in 0..n {
                    mean += x[row * n + i];
                }
                mean /= n as f32;
                let mut variance = 0.0;
                for i in 0..n {
                    variance += (x[row * n + i] - mean) * (x[row * n + i] - mean);
                }
                let scale = 1.0 / (variance / n as f32 + 1e-5).sqrt();
                for i in 0..n {
                    y[row * n + i] = (x[row * n + i] - mean) * scale * gain[i] + bias[i];
                }
            }
        }

        #[kernel($($option)?)]
        pub fn linear(x: &[f32], weights: &[f32], bias: &[f32], y: &mut [f32]) {
            #[parallel]
            for o in 0..y.len() {
                y[o] = output(x, weights, bias, o);
            }
        }

        #[kernel($($option)?)]
        pub fn add_linear(x: &[f32], weights: &[f32], bias: &[f32], y: &mut [f32]) {
            #[parallel]
            for o in 0..y.len() {
                y[o] += output(x, weights, bias, o);
            }
        }

        /// Each head's values, weighted by the softmax of its scores.
        #[kernel($($option)?)]
        pub fn attend(place: usize, scores: &[f32], cache: &[f32], y: &mut [f32]) {
            let width = y.len();
            let places = cache.len() / (2 * width);
            #[parallel]
            for i in 0..width {
                let own = &scores[i / HEAD * places..][..place + 1];
                let top = own.iter().copied().fold(f32::NEG_INFINITY, f32::max);
                let (mut sum, mut total) = (0.0, 0.0);
                for at in 0..place + 1 {
                    let weight = (own[at] - top).exp();
                    sum += weight * cache[(2 * at + 1) * width + i];
                    total += weight;
                }
                y[i] = sum / total;
            }
        }
    };
}

pub mod in_order {
    use super::*;
    summing!();
}

pub mod reordered {
    use super::*;
    summing!(reorder);
}
