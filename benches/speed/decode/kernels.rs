//! A transformer's step for one token, as plain loops.

use gpu_runtime::prelude::*;

/// The width of one head.
pub const HEAD: usize = 64;

#[kernel]
pub fn embed(
    place: &[usize],
    token: &[(f32, usize)],
    words: &[f32],
    places: &[f32],
    x: &mut [f32],
) {
    #[parallel]
    for i in 0..x.len() {
        x[i] = words[token[0].1 * x.len() + i] + places[place[0] * x.len() + i];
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

/// Each head's query times its key at every place so far. The cache has a query, a key and a value
/// for each place, each `width` long.
#[kernel]
pub fn attention_scores(place: &[usize], width: usize, cache: &[f32], scores: &mut [f32]) {
    let places = cache.len() / (3 * width);
    #[parallel]
    for head in 0..width / HEAD {
        #[parallel]
        for at in 0..places {
            let query = &cache[3 * place[0].min(places - 1) * width + head * HEAD..][..HEAD];
            let key = &cache[(3 * at + 1) * width + head * HEAD..][..HEAD];
            let score = query.iter().zip(key).map(|(q, k)| q * k).sum::<f32>() / 8.0;
            scores[head * places + at] = if at <= place[0] { score } else { f32::NEG_INFINITY };
        }
    }
}

/// The greatest logit, negated, and its word: the first of equals.
#[kernel]
pub fn choose(logits: &[f32], #[reduce(min)] token: &mut (f32, usize)) {
    #[parallel]
    for (word, logit) in logits.iter().enumerate() {
        if (-*logit, word) < *token {
            *token = (-*logit, word);
        }
    }
}

#[kernel]
pub fn advance(token: &[(f32, usize)], place: &mut [usize], text: &mut [u32]) {
    text[place[0]] = token[0].1 as u32;
    place[0] += 1;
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

        /// As `linear`, into the cache's row for a place.
        #[kernel($($option)?)]
        pub fn remember(place: &[usize], x: &[f32], weights: &[f32], bias: &[f32], cache: &mut [f32]) {
            let last = cache.len() / bias.len() - 1;
            #[parallel]
            for o in 0..bias.len() {
                cache[place[0].min(last) * bias.len() + o] = output(x, weights, bias, o);
            }
        }

        #[kernel($($option)?)]
        pub fn linear_gelu(x: &[f32], weights: &[f32], bias: &[f32], y: &mut [f32]) {
            #[parallel]
            for o in 0..y.len() {
                let v = output(x, weights, bias, o);
                y[o] = 0.5 * v * (1.0 + (0.797_884_6 * (v + 0.044715 * v * v * v)).tanh());
            }
        }

        /// Each head's values, weighted by the softmax of its scores.
        #[kernel($($option)?)]
        pub fn attend(scores: &[f32], cache: &[f32], y: &mut [f32]) {
            let width = y.len();
            let places = cache.len() / (3 * width);
            #[parallel]
            for i in 0..width {
                let own = &scores[i / HEAD * places..][..places];
                let top = own.iter().copied().fold(f32::NEG_INFINITY, f32::max);
                let (mut sum, mut total) = (0.0, 0.0);
                for at in 0..places {
                    let weight = (own[at] - top).exp();
                    sum += weight * cache[(3 * at + 2) * width + i];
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
