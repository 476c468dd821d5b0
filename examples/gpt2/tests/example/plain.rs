//! GPT-2 in plain Rust, a token at a time, on the weights as the file has them. It shares no code
//! with the kernels.

use gpt2::{Checkpoint, Config};
use std::collections::HashMap;

/// Each tensor's name and shape.
pub fn tensors(config: &Config) -> Vec<(String, Vec<usize>)> {
    let (n, hidden) = (config.width, config.hidden_width());
    let mut tensors = vec![
        ("wte.weight".to_owned(), vec![config.vocabulary, n]),
        ("wpe.weight".to_owned(), vec![config.positions, n]),
    ];
    let mut with_bias = |name: String, shape: Vec<usize>| {
        tensors.push((format!("{name}.bias"), vec![shape[shape.len() - 1]]));
        tensors.push((format!("{name}.weight"), shape));
    };
    with_bias("ln_f".to_owned(), vec![n]);
    for layer in 0..config.layers {
        with_bias(format!("h.{layer}.ln_1"), vec![n]);
        with_bias(format!("h.{layer}.attn.c_attn"), vec![n, 3 * n]);
        with_bias(format!("h.{layer}.attn.c_proj"), vec![n, n]);
        with_bias(format!("h.{layer}.ln_2"), vec![n]);
        with_bias(format!("h.{layer}.mlp.c_fc"), vec![n, hidden]);
        with_bias(format!("h.{layer}.mlp.c_proj"), vec![hidden, n]);
    }
    tensors
}

struct Transformer<'a> {
    config: &'a Config,
    weights: HashMap<String, Vec<f32>>,
    /// For each layer and position, the query, the key and the value.
    seen: Vec<Vec<Vec<f32>>>,
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn add_scaled(sum: &mut [f32], factor: f32, terms: &[f32]) {
    sum.iter_mut().zip(terms).for_each(|(sum, term)| *sum += factor * term);
}

fn gelu(x: f32) -> f32 {
    0.5 * x * (1.0 + (std::f32::consts::FRAC_2_PI.sqrt() * (x + 0.044715 * x.powi(3))).tanh())
}

impl Transformer<'_> {
    fn weight_and_bias(&self, name: &str) -> [&[f32]; 2] {
        ["weight", "bias"].map(|part| &self.weights[&format!("{name}.{part}")][..])
    }

    fn norm(&self, name: &str, x: &[f32]) -> Vec<f32> {
        let ([gain, bias], n) = (self.weight_and_bias(name), x.len() as f32);
        let mean = x.iter().sum::<f32>() / n;
        let centred: Vec<f32> = x.iter().map(|x| x - mean).collect();
        let deviation = (dot(&centred, &centred) / n + self.config.epsilon).sqrt();
        (0..x.len()).map(|i| centred[i] / deviation * gain[i] + bias[i]).collect()
    }

    fn linear(&self, name: &str, x: &[f32]) -> Vec<f32> {
        let [matrix, bias] = self.weight_and_bias(name);
        let mut y = bias.to_vec();
        x.iter().zip(matrix.chunks(bias.len())).for_each(|(x, row)| add_scaled(&mut y, *x, row));
        y
    }

    fn attention(&self, seen: &[Vec<f32>]) -> Vec<f32> {
        let (n, size) = (self.config.width, self.config.width / self.config.heads);
        let mut mixed = vec![0.0; n];
        for at in (0..n).step_by(size) {
            let query = &seen[seen.len() - 1][at..at + size];
            let score = |earlier: &Vec<f32>| dot(query, &earlier[n + at..]) / (size as f32).sqrt();
            let top = seen.iter().map(score).fold(f32::MIN, f32::max);
            let shares: Vec<f32> = seen.iter().map(|it| (score(it) - top).exp()).collect();
            let total: f32 = shares.iter().sum();
            for (share, earlier) in shares.iter().zip(seen) {
                add_scaled(&mut mixed[at..at + size], share / total, &earlier[2 * n + at..]);
            }
        }
        mixed
    }

    /// Reads a token, and gives the likeliest next one.
    fn read(&mut self, token: u32) -> u32 {
        let n = self.config.width;
        let mut x = self.weights["wte.weight"][token as usize * n..][..n].to_vec();
        add_scaled(&mut x, 1.0, &self.weights["wpe.weight"][self.seen[0].len() * n..]);
        for layer in 0..self.config.layers {
            let name = |part: &str| format!("h.{layer}.{part}");
            let parts = self.linear(&name("attn.c_attn"), &self.norm(&name("ln_1"), &x));
            self.seen[layer].push(parts);
            let mixed = self.attention(&self.seen[layer]);
            add_scaled(&mut x, 1.0, &self.linear(&name("attn.c_proj"), &mixed));
            let hidden = self.linear(&name("mlp.c_fc"), &self.norm(&name("ln_2"), &x));
            let hidden: Vec<f32> = hidden.into_iter().map(gelu).collect();
            add_scaled(&mut x, 1.0, &self.linear(&name("mlp.c_proj"), &hidden));
        }
        let x = self.norm("ln_f", &x);
        let logits = self.weights["wte.weight"].chunks(n).map(|word| dot(word, &x));
        logits.zip(0..).max_by(|a, b| a.0.total_cmp(&b.0)).unwrap().1
    }
}

/// The `count` likeliest tokens after a prompt.
pub fn continued(
    config: &Config,
    checkpoint: &Checkpoint,
    prompt: &[u32],
    count: usize,
) -> Vec<u32> {
    let weights = tensors(config).into_iter().map(|(name, shape)| {
        let elements = checkpoint.tensor(&name, &shape).unwrap();
        (name, elements)
    });
    let seen = vec![Vec::new(); config.layers];
    let mut model = Transformer { config, weights: weights.collect(), seen };
    let mut tokens = vec![prompt.iter().fold(0, |_, token| model.read(*token))];
    while tokens.len() < count {
        tokens.push(model.read(tokens[tokens.len() - 1]));
    }
    tokens
}
