//! The weights, in buffers on a device.

use crate::kernels::transpose;
use crate::{Checkpoint, Config};
use anyhow::Result;
use gpu_runtime::prelude::*;

/// A matrix with a row for each output, or a layer norm's gains; and what is added afterwards.
pub(crate) struct Affine {
    pub weights: Buffer<f32>,
    pub bias: Buffer<f32>,
}

pub(crate) struct Layer {
    pub attention_norm: Affine,
    pub query_key_value: Affine,
    pub attention_out: Affine,
    pub perceptron_norm: Affine,
    pub perceptron_in: Affine,
    pub perceptron_out: Affine,
}

/// A model on a device. Any number of [`Continuation`](crate::Continuation)s can share it.
pub struct Model {
    pub(crate) config: Config,
    pub(crate) words: Buffer<f32>,
    pub(crate) places: Buffer<f32>,
    pub(crate) layers: Vec<Layer>,
    pub(crate) last_norm: Affine,
}

impl Model {
    /// Its sizes.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// Copies the weights to the device, one tensor at a time.
    pub fn load(device: &Device, config: &Config, checkpoint: &Checkpoint) -> Result<Self> {
        checkpoint.check_depth(config.layers)?;
        let (width, hidden) = (config.width, config.hidden_width());
        let upload = |name: &str, shape: &[usize]| -> Result<Buffer<f32>> {
            Ok(Buffer::from_slice(device, &checkpoint.tensor(name, shape)?)?)
        };
        let norm = |name: &str| -> Result<Affine> {
            let weights = upload(&format!("{name}.weight"), &[width])?;
            Ok(Affine { weights, bias: upload(&format!("{name}.bias"), &[width])? })
        };
        // The file has a row for each input.
        let linear = |name: &str, inputs: usize, outputs: usize| -> Result<Affine> {
            let stored = upload(&format!("{name}.weight"), &[inputs, outputs])?;
            let mut weights = Buffer::zeroed(device, stored.len())?;
            transpose(inputs, outputs, &stored, &mut weights).run()?;
            Ok(Affine { weights, bias: upload(&format!("{name}.bias"), &[outputs])? })
        };
        let layer = |number: usize| -> Result<Layer> {
            Ok(Layer {
                attention_norm: norm(&format!("h.{number}.ln_1"))?,
                query_key_value: linear(&format!("h.{number}.attn.c_attn"), width, 3 * width)?,
                attention_out: linear(&format!("h.{number}.attn.c_proj"), width, width)?,
                perceptron_norm: norm(&format!("h.{number}.ln_2"))?,
                perceptron_in: linear(&format!("h.{number}.mlp.c_fc"), width, hidden)?,
                perceptron_out: linear(&format!("h.{number}.mlp.c_proj"), hidden, width)?,
            })
        };
        Ok(Self {
            config: config.clone(),
            words: upload("wte.weight", &[config.vocabulary, width])?,
            places: upload("wpe.weight", &[config.positions, width])?,
            layers: (0..config.layers).map(layer).collect::<Result<_>>()?,
            last_norm: norm("ln_f")?,
        })
    }
}
