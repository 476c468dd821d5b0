//! A model's weights on the host, by the names that Hugging Face gives them.

use anyhow::{Context, Result, bail, ensure};
use gpu_runtime::random::bits_u64;
use half::{bf16, f16};
use safetensors::{Dtype, SafeTensors};
use std::path::{Path, PathBuf};

/// Where the weights come from.
pub enum Checkpoint {
    /// Random numbers from this seed, for a run with no download.
    Seeded(u64),
    /// A safetensors file, and all its bytes.
    File(PathBuf, Vec<u8>),
}

impl Checkpoint {
    /// Reads a `model.safetensors`.
    pub fn read(path: &Path) -> Result<Self> {
        let unreadable = || format!("cannot read {}", path.display());
        let bytes = std::fs::read(path).with_context(unreadable)?;
        let header = SafeTensors::read_metadata(&bytes);
        header.context("it is damaged, or no safetensors file").with_context(unreadable)?;
        Ok(Self::File(path.to_owned(), bytes))
    }

    /// Refuses a file that has more than this many layers.
    pub fn check_depth(&self, layers: usize) -> Result<()> {
        let Self::File(path, bytes) = self else { return Ok(()) };
        let next = format!("h.{layers}.ln_1.weight");
        ensure!(
            !SafeTensors::deserialize(bytes)?.names().iter().any(|name| name.ends_with(&next)),
            "{} has more layers than the {layers} of config.json",
            path.display()
        );
        Ok(())
    }

    /// The elements of a tensor, which must have this shape.
    pub fn tensor(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>> {
        match self {
            Self::Seeded(seed) => Ok(seeded(*seed, name, shape)),
            Self::File(path, bytes) => stored(bytes, name, shape)
                .with_context(|| format!("cannot read {}", path.display())),
        }
    }
}

fn stored(file: &[u8], name: &str, shape: &[usize]) -> Result<Vec<f32>> {
    let file = SafeTensors::deserialize(file)?;
    // A model that was saved with its head has a prefix, and may keep the shared matrix only there.
    let head = if name == "wte.weight" { "lm_head.weight" } else { name };
    let names = [name, &format!("transformer.{name}"), head];
    let tensor = names.iter().find_map(|name| file.tensor(name).ok());
    let tensor = tensor.with_context(|| format!("it has no tensor `{name}`"))?;
    let found = tensor.shape();
    ensure!(found == shape, "`{name}` has the shape {found:?}, and config.json needs {shape:?}");

    fn convert<const N: usize>(bytes: &[u8], float: impl Fn([u8; N]) -> f32) -> Vec<f32> {
        bytes.as_chunks().0.iter().copied().map(float).collect()
    }
    let elements = match tensor.dtype() {
        Dtype::F32 => convert(tensor.data(), f32::from_le_bytes),
        Dtype::F16 => convert(tensor.data(), |bytes| f16::from_le_bytes(bytes).to_f32()),
        Dtype::BF16 => convert(tensor.data(), |bytes| bf16::from_le_bytes(bytes).to_f32()),
        other => bail!("`{name}` holds {other}, and only F32, F16 and BF16 are supported"),
    };
    ensure!(elements.iter().all(|it| it.is_finite()), "it is damaged: `{name}` is not finite");
    Ok(elements)
}

/// Evenly spread around 0, and so widely that the token, its place and each layer change the result.
fn seeded(seed: u64, name: &str, shape: &[usize]) -> Vec<f32> {
    let seed = name.bytes().fold(seed, |seed, byte| bits_u64(seed, byte.into()));
    let spread = match shape {
        _ if name.ends_with("bias") => 0.1,
        [inputs, _] if name.starts_with("h.") => 2.0 / (*inputs as f32).sqrt(),
        _ => 2.0,
    };
    let bytes = (0..).flat_map(|counter| bits_u64(seed, counter).to_le_bytes());
    bytes
        .take(shape.iter().product())
        .map(|byte| spread * (f32::from(byte) / 127.5 - 1.0))
        .collect()
}
