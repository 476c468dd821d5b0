//! The transformer's loops. Each takes a row for each new token: the whole prompt at first, and then
//! one. `start` is the position of the first of those tokens in the text.

use gpu_runtime::prelude::*;

/// The sizes of attention.
#[device]
#[derive(Clone, Copy)]
pub struct Heads {
    pub count: usize,
    /// The floats of one head.
    pub size: usize,
    /// The positions that there is room for.
    pub positions: usize,
}

const QUERY: usize = 0;
const KEY: usize = 1;
const VALUE: usize = 2;

#[device]
impl Heads {
    /// Where a head's query, key or value begins in a layer's cache.
    fn cached(self, position: usize, part: usize, head: usize) -> usize {
        ((position * 3 + part) * self.count + head) * self.size
    }

    /// Where the scores begin that a row's head gives to each position.
    fn scores(self, row: usize, head: usize) -> usize {
        (row * self.count + head) * self.positions
    }
}

#[device]
fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// The dot product of a row of `x` and a row of `weights`, which are both `n` long.
#[device]
fn product(n: usize, x: &[f32], row: usize, weights: &[f32], output: usize) -> f32 {
    dot(&x[row * n..][..n], &weights[output * n..][..n])
}

#[kernel]
pub fn transpose(rows: usize, columns: usize, matrix: &[f32], turned: &mut [f32]) {
    #[parallel]
    for column in 0..columns {
        #[parallel]
        for row in 0..rows {
            turned[column * rows + row] = matrix[row * columns + column];
        }
    }
}

#[kernel]
pub fn embed(start: usize, tokens: &[u32], words: &[f32], places: &[f32], x: &mut [f32]) {
    let n = x.len() / tokens.len();
    #[parallel]
    for (row, token) in tokens.iter().enumerate() {
        #[parallel]
        for i in 0..n {
            x[row * n + i] = words[*token as usize * n + i] + places[(start + row) * n + i];
        }
    }
}

#[kernel]
pub fn layer_norm(epsilon: f32, x: &[f32], gain: &[f32], bias: &[f32], y: &mut [f32]) {
    let n = gain.len();
    #[parallel]
    for (x, y) in x.chunks_exact(n).zip(y.chunks_exact_mut(n)) {
        let mean = x.iter().sum::<f32>() / n as f32;
        let variance = x.iter().map(|x| (x - mean) * (x - mean)).sum::<f32>() / n as f32;
        let scale = 1.0 / (variance + epsilon).sqrt();
        for i in 0..n {
            y[i] = (x[i] - mean) * scale * gain[i] + bias[i];
        }
    }
}

/// Adds each row's query, key and value to the cache.
#[kernel]
pub fn remember(start: usize, x: &[f32], weights: &[f32], bias: &[f32], cache: &mut [f32]) {
    let (n, outputs) = (weights.len() / bias.len(), bias.len());
    #[parallel]
    for row in 0..x.len() / n {
        #[parallel]
        for o in 0..outputs {
            cache[(start + row) * outputs + o] = product(n, x, row, weights, o) + bias[o];
        }
    }
}

/// Compares each row's query with the key at every position. [`softmax`] drops the later ones.
#[kernel]
pub fn score(start: usize, heads: Heads, cache: &[f32], scores: &mut [f32]) {
    let rows = scores.len() / (heads.count * heads.positions);
    #[parallel]
    for row in 0..rows {
        #[parallel]
        for head in 0..heads.count {
            #[parallel]
            for position in 0..start + rows {
                let query = &cache[heads.cached(start + row, QUERY, head)..][..heads.size];
                let key = &cache[heads.cached(position, KEY, head)..][..heads.size];
                scores[heads.scores(row, head) + position] =
                    dot(query, key) / (heads.size as f32).sqrt();
            }
        }
    }
}

/// Turns a head's scores, up to its own position, into shares that add up to 1.
#[kernel]
pub fn softmax(start: usize, heads: Heads, scores: &mut [f32]) {
    #[parallel]
    for row in 0..scores.len() / (heads.count * heads.positions) {
        #[parallel]
        for head in 0..heads.count {
            let seen = &mut scores[heads.scores(row, head)..][..start + row + 1];
            let top = seen.iter().copied().fold(f32::NEG_INFINITY, f32::max);
            let total: f32 = seen.iter().map(|score| (score - top).exp()).sum();
            for score in seen {
                *score = (*score - top).exp() / total;
            }
        }
    }
}

/// Gives each head the values so far, mixed by its shares.
#[kernel]
pub fn attend(start: usize, heads: Heads, shares: &[f32], cache: &[f32], y: &mut [f32]) {
    #[parallel]
    for row in 0..y.len() / (heads.count * heads.size) {
        #[parallel]
        for head in 0..heads.count {
            #[parallel]
            for i in 0..heads.size {
                let seen = &shares[heads.scores(row, head)..][..start + row + 1];
                y[(row * heads.count + head) * heads.size + i] = seen
                    .iter()
                    .enumerate()
                    .map(|(position, share)| share * cache[heads.cached(position, VALUE, head) + i])
                    .sum();
            }
        }
    }
}

#[kernel]
pub fn add_linear(x: &[f32], weights: &[f32], bias: &[f32], y: &mut [f32]) {
    let (n, outputs) = (weights.len() / bias.len(), bias.len());
    #[parallel]
    for row in 0..x.len() / n {
        #[parallel]
        for o in 0..outputs {
            y[row * outputs + o] += product(n, x, row, weights, o) + bias[o];
        }
    }
}

#[kernel]
pub fn linear_gelu(x: &[f32], weights: &[f32], bias: &[f32], y: &mut [f32]) {
    let (n, outputs) = (weights.len() / bias.len(), bias.len());
    #[parallel]
    for row in 0..x.len() / n {
        #[parallel]
        for o in 0..outputs {
            let v = product(n, x, row, weights, o) + bias[o];
            y[row * outputs + o] =
                0.5 * v * (1.0 + (0.797_884_6 * (v + 0.044715 * v * v * v)).tanh());
        }
    }
}

/// How well each word follows the last row.
#[kernel]
pub fn rate_words(x: &[f32], words: &[f32], logits: &mut [f32]) {
    let n = words.len() / logits.len();
    #[parallel]
    for (logit, word) in logits.iter_mut().zip(words.chunks_exact(n)) {
        *logit = dot(&x[x.len() - n..][..n], word);
    }
}
