//! Continues a prompt with two plans, which share the weights and the caches.

use crate::Model;
use crate::kernels::*;
use crate::model::Affine;
use anyhow::Result;
use gpu_runtime::algorithms::argmax;
use gpu_runtime::prelude::*;

/// A plan that reads a fixed number of new tokens, and picks the likeliest to follow them.
struct Reader {
    plan: Plan,
    tokens: GraphArray<u32>,
    best: GraphArray<usize>,
}

impl Reader {
    fn new(
        model: &Model,
        heads: Heads,
        caches: &mut [Buffer<f32>],
        tokens: Vec<u32>,
    ) -> Result<Self> {
        let Model { config, words, places, layers, last_norm } = model;
        let (rows, epsilon, mut graph) = (tokens.len(), config.epsilon, Graph::new());
        let tokens = graph.input("tokens", tokens);
        let mut x = graph.intermediate("x", rows * config.width);
        let mut y = graph.intermediate("y", rows * config.width);
        let mut hidden = graph.intermediate("hidden", rows * config.hidden_width());
        let mut scores = graph.intermediate("scores", rows * heads.count * heads.positions);
        let mut logits = graph.intermediate("logits", config.vocabulary);
        let mut best = graph.output("best", 1);

        graph.task("embed", embed(0, &tokens, words, places, &mut x))?;
        for (number, (layer, cache)) in layers.iter().zip(caches).enumerate() {
            let mut task =
                |name: &str, launch: Launch| graph.task(&format!("{name} {number}"), launch);
            let Affine { weights, bias } = &layer.attention_norm;
            task("attention norm", layer_norm(epsilon, &x, weights, bias, &mut y))?;
            let Affine { weights, bias } = &layer.query_key_value;
            task("remember", remember(0, &y, weights, bias, cache))?;
            task("score", score(0, heads, cache, &mut scores))?;
            task("softmax", softmax(0, heads, &mut scores))?;
            task("attend", attend(0, heads, &scores, cache, &mut y))?;
            let Affine { weights, bias } = &layer.attention_out;
            task("attention out", add_linear(&y, weights, bias, &mut x))?;
            let Affine { weights, bias } = &layer.perceptron_norm;
            task("perceptron norm", layer_norm(epsilon, &x, weights, bias, &mut y))?;
            let Affine { weights, bias } = &layer.perceptron_in;
            task("perceptron in", linear_gelu(&y, weights, bias, &mut hidden))?;
            let Affine { weights, bias } = &layer.perceptron_out;
            task("perceptron out", add_linear(&hidden, weights, bias, &mut x))?;
        }
        let Affine { weights, bias } = last_norm;
        graph.task("last norm", layer_norm(epsilon, &x, weights, bias, &mut y))?;
        graph.task("rate words", rate_words(&y, words, &mut logits))?;
        graph.task("pick", argmax(&logits, &mut best))?;

        let mut plan = graph.snapshot().plan();
        plan.warm_up()?;
        Ok(Self { plan, tokens, best })
    }

    fn read_at(&mut self, start: usize) -> Result<u32> {
        self.plan.set_scalars("start", start)?.execute()?;
        Ok(self.plan.host(&self.best)?[0].try_into()?)
    }
}

/// The likeliest tokens after a prompt, each computed when it is asked for.
pub struct Continuation {
    /// Reads the whole prompt at once. It is dropped afterwards, with its arrays.
    prefill: Option<Reader>,
    /// Reads one token.
    decode: Reader,
    /// The position of the token that `decode` reads next.
    position: usize,
    tokens_left: usize,
}

impl Continuation {
    /// Builds the plans for `count` tokens, or for as many as the model has room for.
    pub fn new(model: &Model, prompt: &[u32], count: usize) -> Result<Self> {
        let config = &model.config;
        let count = count.min(config.room_after(prompt)?);
        let positions = prompt.len() + count.saturating_sub(1);
        let heads = Heads { count: config.heads, size: config.width / config.heads, positions };
        let cache = |_| Buffer::zeroed(model.words.device(), positions * 3 * config.width);
        let mut caches = model.layers.iter().map(cache).collect::<Result<Vec<_>, _>>()?;
        Ok(Self {
            prefill: Some(Reader::new(model, heads, &mut caches, prompt.to_vec())?),
            decode: Reader::new(model, heads, &mut caches, vec![0])?,
            position: prompt.len(),
            tokens_left: count,
        })
    }

    fn pick(&mut self) -> Result<u32> {
        let token = if let Some(mut prefill) = self.prefill.take() {
            prefill.read_at(0)?
        } else {
            self.position += 1;
            self.decode.read_at(self.position - 1)?
        };
        self.decode.plan.host_mut(&self.decode.tokens)?[0] = token;
        Ok(token)
    }
}

impl Iterator for Continuation {
    type Item = Result<u32>;

    fn next(&mut self) -> Option<Result<u32>> {
        self.tokens_left = self.tokens_left.checked_sub(1)?;
        Some(self.pick().inspect_err(|_| self.tokens_left = 0))
    }
}
