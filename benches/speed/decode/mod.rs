//! Greedy decoding at the size of GPT-2's smallest model, with seeded weights, beside PyTorch.

mod kernels;

use crate::Outcome;
use crate::loops::data::signed;
use crate::loops::python;
use crate::options::Options;
use crate::table::{Baseline, Row, Table};
use crate::timing::{job_median, once};
use crate::verify::require;
use gpu_runtime::Result;
use gpu_runtime::prelude::*;
use kernels::*;

/// `baselines/decode.py` has the same sizes and weights.
const WIDTH: usize = 768;
const LAYERS: usize = 12;
const WORDS: usize = 50_257;
const TOKENS: usize = 128;
const PIECES: usize = 224;

type Floats = Buffer<f32>;

/// A weight matrix or a gain, and a bias.
struct Affine(Floats, Floats);

struct Layer {
    qkv: Affine,
    project: Affine,
    up: Affine,
    down: Affine,
    cache: Floats,
}

struct Model {
    device: Device,
    words: Affine,
    places: Floats,
    norm: Affine,
    layers: Vec<Layer>,
}

impl Model {
    fn new(device: &Device) -> Result<Self> {
        let mut seed = 0;
        let mut linear = |inputs: usize, outputs: usize| -> Result<Affine> {
            seed += 1;
            let weights: Vec<f32> =
                signed(seed % 40, inputs * outputs).iter().map(|it| it * 0.125).collect();
            Ok(Affine(Buffer::from_slice(device, &weights)?, Buffer::zeroed(device, outputs)?))
        };
        let (words, places, mut layers) =
            (linear(WIDTH, WORDS)?, linear(WIDTH, TOKENS)?.0, Vec::new());
        for _ in 0..LAYERS {
            layers.push(Layer {
                qkv: linear(WIDTH, 3 * WIDTH)?,
                project: linear(WIDTH, WIDTH)?,
                up: linear(WIDTH, 4 * WIDTH)?,
                down: linear(4 * WIDTH, WIDTH)?,
                cache: Buffer::zeroed(device, TOKENS * 2 * WIDTH)?,
            });
        }
        let norm =
            Affine(Buffer::from_slice(device, &[1.0; WIDTH])?, Buffer::zeroed(device, WIDTH)?);
        Ok(Self { device: device.clone(), words, places, norm, layers })
    }

    /// Queues every launch, and reads the tokens at the end.
    fn decode(&mut self) -> Result<Vec<u32>> {
        let Self { device, words, places, norm, layers } = self;
        let floats = |len| Floats::zeroed(device, len);
        let (mut x, mut y, mut qkv, mut hidden) =
            (floats(WIDTH)?, floats(WIDTH)?, floats(3 * WIDTH)?, floats(4 * WIDTH)?);
        let (mut weights, mut logits, mut values) =
            (floats(WIDTH / HEAD * TOKENS)?, floats(WORDS)?, floats(PIECES)?);
        let numbers = |len| Buffer::<u32>::zeroed(device, len);
        let (mut token, mut best, mut text) = (numbers(1)?, numbers(PIECES)?, numbers(TOKENS)?);
        for place in 0..TOKENS {
            embed(place, &token, &words.0, &*places, &mut x).enqueue()?;
            for Layer { qkv: three, project, up, down, cache } in layers.iter_mut() {
                layer_norm(&x, &norm.0, &norm.1, &mut y).enqueue()?;
                linear(&y, &three.0, &three.1, &mut qkv).enqueue()?;
                remember(place, WIDTH, &qkv, &mut *cache).enqueue()?;
                attention_weights(place, WIDTH, &qkv, &*cache, &mut weights).enqueue()?;
                attend(place, &weights, &*cache, &mut y).enqueue()?;
                add_linear(&y, &project.0, &project.1, &mut x).enqueue()?;
                layer_norm(&x, &norm.0, &norm.1, &mut y).enqueue()?;
                linear(&y, &up.0, &up.1, &mut hidden).enqueue()?;
                gelu(&mut hidden).enqueue()?;
                add_linear(&hidden, &down.0, &down.1, &mut x).enqueue()?;
            }
            layer_norm(&x, &norm.0, &norm.1, &mut y).enqueue()?;
            linear(&y, &words.0, &words.1, &mut logits).enqueue()?;
            best_of_pieces(&logits, &mut best, &mut values).enqueue()?;
            choose(place, &best, &values, &mut token, &mut text).enqueue()?;
        }
        text.to_vec()
    }
}

pub fn run(table: &mut Table, device: &Device, options: &Options) -> Outcome {
    let work = format!("decode {TOKENS} tokens");
    if !table.wants(&work) || device.kind() != DeviceKind::Gpu {
        return Ok(());
    }
    let (mut model, mut first_text) = (Model::new(device)?, Vec::new());
    once(|| model.decode().map(|text| first_text = text))?;
    let ours = job_median(|| model.decode())?;
    let text = model.decode()?;
    require(text == first_text, "the tuned forms give other tokens than the first")?;

    let checksum: f64 =
        text.iter().zip(1..).map(|(token, weight)| f64::from(*token) * f64::from(weight)).sum();
    let mut baselines = Vec::new();
    for theirs in python::baselines(table, device, options, &[("decode", TOKENS)]) {
        require(theirs.checksum == checksum, "PyTorch gives other tokens")?;
        baselines.push(match theirs.is_library {
            false => Baseline::new("PyTorch", theirs.time).at_least(4.0),
            true => Baseline::new("PyTorch as a CUDA graph", theirs.time),
        });
    }
    table.note(&work, format_args!("ours makes {:.0} tokens a second", TOKENS as f64 / ours * 1e3));
    table.push(Row { work, ours, baselines, ..Row::default() });
    Ok(())
}
