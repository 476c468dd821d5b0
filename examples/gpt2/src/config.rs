//! A model's sizes, as its `config.json` gives them.

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use std::path::Path;

/// The sizes and options of a GPT-2 model. The default is distilgpt2's.
#[derive(Clone, Debug, Deserialize)]
#[serde(default)]
pub struct Config {
    /// The floats that stand for one token.
    #[serde(rename = "n_embd")]
    pub width: usize,
    /// The floats for one token inside a layer's perceptron, if not four times the width.
    #[serde(rename = "n_inner")]
    pub hidden: Option<usize>,
    /// The equal parts of the width that attend separately.
    #[serde(rename = "n_head")]
    pub heads: usize,
    /// The number of layers.
    #[serde(rename = "n_layer")]
    pub layers: usize,
    /// The most tokens that the model can read.
    #[serde(rename = "n_positions")]
    pub positions: usize,
    /// The number of different tokens.
    #[serde(rename = "vocab_size")]
    pub vocabulary: usize,
    /// The token that stands between two texts.
    #[serde(rename = "eos_token_id")]
    pub end_of_text: Option<u32>,
    /// What a layer norm adds to the variance.
    #[serde(rename = "layer_norm_epsilon")]
    pub epsilon: f32,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            width: 768,
            hidden: None,
            heads: 12,
            layers: 6,
            positions: 1024,
            vocabulary: 50_257,
            end_of_text: Some(50_256),
            epsilon: 1e-5,
        }
    }
}

impl Config {
    /// Reads a `config.json`, and refuses a model that computes something else than GPT-2.
    pub fn read(path: &Path) -> Result<Self> {
        let config = crate::read_text(path).and_then(|json| Self::parse(&json));
        config.with_context(|| format!("cannot read {}", path.display()))
    }

    fn parse(json: &str) -> Result<Self> {
        let mut fields: serde_json::Value = serde_json::from_str(json)?;
        // The two names stand for one formula.
        if let Some(name) =
            fields.get_mut("activation_function").filter(|it| *it == "gelu_pytorch_tanh")
        {
            *name = "gelu_new".into();
        }
        let supported: [(&str, serde_json::Value); 5] = [
            ("model_type", "gpt2".into()),
            ("activation_function", "gelu_new".into()),
            ("scale_attn_weights", true.into()),
            ("scale_attn_by_inverse_layer_idx", false.into()),
            ("tie_word_embeddings", true.into()),
        ];
        for (name, wanted) in supported {
            let found = fields.get(name).unwrap_or(&wanted);
            ensure!(*found == wanted, "`{name}` is {found}, and only {wanted} is supported");
        }
        // The weights' shapes confirm the other sizes.
        ensure!(fields.get("n_head").is_some(), "`n_head` is missing");
        let config: Self = serde_json::from_str(json)?;
        let Self { width, heads, epsilon, .. } = config;
        ensure!(epsilon >= 0.0, "`layer_norm_epsilon` is {epsilon}, and must not be negative");
        ensure!(
            width > 0 && width.is_multiple_of(heads),
            "`n_embd` is {width}, which cannot be shared among the {heads} heads of `n_head`"
        );
        Ok(config)
    }

    /// The floats for one token inside a layer's perceptron.
    pub fn hidden_width(&self) -> usize {
        self.hidden.unwrap_or(self.width.saturating_mul(4))
    }

    /// How many tokens can follow a prompt. It is an error if none can.
    pub fn room_after(&self, prompt: &[u32]) -> Result<usize> {
        let (len, most) = (prompt.len(), self.positions);
        ensure!(len > 0, "the prompt has no tokens");
        ensure!(
            len <= most,
            "the prompt is too long: it has {len} tokens, and the model reads {most}"
        );
        if let Some(token) = prompt.iter().find(|token| **token as usize >= self.vocabulary) {
            anyhow::bail!("the prompt has token {token}, and the model knows {}", self.vocabulary);
        }
        // The last token is given out and never read.
        Ok(most - len + 1)
    }
}
