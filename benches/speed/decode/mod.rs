//! Greedy decoding at the size of GPT-2's smallest model, with seeded weights, beside PyTorch.

mod kernels;

use crate::Outcome;
use crate::loops::data::signed;
use crate::loops::python::{self, Way};
use crate::options::Options;
use crate::table::{Baseline, Row, Table};
use crate::timing::job_median;
use crate::verify::require;
use gpu_runtime::Result;
use gpu_runtime::prelude::*;
use kernels::*;

/// `baselines/decode.py` has the same sizes and weights.
const WIDTH: usize = 768;
const LAYERS: usize = 12;
const WORDS: usize = 50_257;
const TOKENS: usize = 128;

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
    words: Affine,
    places: Floats,
    norm: Affine,
    layers: Vec<Layer>,
    state: State,
}

/// What a step passes from one kernel to the next.
struct State {
    x: Floats,
    y: Floats,
    hidden: Floats,
    scores: Floats,
    logits: Floats,
    /// It stays on the device, as PyTorch's does, so that each step is the same.
    place: Buffer<usize>,
    token: Buffer<(f32, usize)>,
    text: Buffer<u32>,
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
                cache: Buffer::zeroed(device, TOKENS * 3 * WIDTH)?,
            });
        }
        let norm =
            Affine(Buffer::from_slice(device, &[1.0; WIDTH])?, Buffer::zeroed(device, WIDTH)?);
        let floats = |len| Buffer::zeroed(device, len);
        let state = State {
            x: floats(WIDTH)?,
            y: floats(WIDTH)?,
            hidden: floats(4 * WIDTH)?,
            scores: floats(WIDTH / HEAD * TOKENS)?,
            logits: floats(WORDS)?,
            place: Buffer::zeroed(device, 1)?,
            token: Buffer::zeroed(device, 1)?,
            text: Buffer::zeroed(device, TOKENS)?,
        };
        Ok(Self { words, places, norm, layers, state })
    }

    /// Hands over the launches for one token.
    fn step(&mut self, reorders: bool, mut send: impl FnMut(Launch) -> Result<()>) -> Result<()> {
        macro_rules! summing {
            ($kernel:ident $arguments:tt) => {
                if reorders { reordered::$kernel $arguments } else { in_order::$kernel $arguments }
            };
        }
        let Self { words, places, norm, layers, state } = self;
        let State { x, y, hidden, scores, logits, place, token, text } = state;
        send(embed(place, token, &words.0, places, x))?;
        for Layer { qkv, project, up, down, cache } in layers {
            send(summing!(layer_norm(x, &norm.0, &norm.1, y)))?;
            send(summing!(remember(place, y, &qkv.0, &qkv.1, cache)))?;
            send(attention_scores(place, WIDTH, cache, scores))?;
            send(summing!(attend(scores, cache, y)))?;
            send(summing!(add_linear(y, &project.0, &project.1, x)))?;
            send(summing!(layer_norm(x, &norm.0, &norm.1, y)))?;
            send(summing!(linear_gelu(y, &up.0, &up.1, hidden)))?;
            send(summing!(add_linear(hidden, &down.0, &down.1, x)))?;
        }
        send(summing!(layer_norm(x, &norm.0, &norm.1, y)))?;
        send(summing!(linear(y, &words.0, &words.1, logits)))?;
        send(choose(logits, token).afresh())?;
        send(advance(token, place, text).over(1))
    }

    fn plan(&mut self, reorders: bool) -> Result<Plan> {
        let (mut graph, mut numbers) = (Graph::new(), 0..);
        self.step(reorders, |launch| graph.task(&numbers.next().unwrap_or(0).to_string(), launch))?;
        Ok(graph.snapshot().plan())
    }

    /// Executes a plan for each token, or else queues every launch. It reads the tokens at the end.
    fn decode(&mut self, mut plan: Option<&mut Plan>) -> Result<Vec<u32>> {
        self.state.token.fill((0.0, 0))?;
        self.state.place.fill(0)?;
        for _ in 0..TOKENS {
            match &mut plan {
                Some(plan) => drop(plan.execute()?),
                None => self.step(false, |launch| launch.enqueue())?,
            }
        }
        self.state.text.to_vec()
    }
}

pub fn run(table: &mut Table, device: &Device, options: &Options) -> Outcome {
    let work = format!("decode {TOKENS} tokens");
    if !table.wants(&work) || device.kind() != DeviceKind::Gpu {
        return Ok(());
    }
    let mut model = Model::new(device)?;
    let text = model.decode(None)?;
    let checksum: f64 =
        text.iter().zip(1..).map(|(token, weight)| f64::from(*token) * f64::from(weight)).sum();
    let pytorch = python::baselines(table, device, options, &[("decode", TOKENS)]);
    require(pytorch.iter().all(|it| it.checksum == checksum), "PyTorch gives other tokens")?;

    let ways =
        [("queued", None), ("as a plan", Some(false)), ("as a plan, with `reorder`", Some(true))];
    for (way, reorders) in ways {
        let mut plan = reorders.map(|it| model.plan(it)).transpose()?;
        let ours = job_median(|| model.decode(plan.as_mut()))?;
        require(
            model.decode(plan.as_mut())? == text,
            "the specialised variants give other tokens than the first",
        )?;
        let baselines = pytorch.iter().map(|theirs| match theirs.way {
            Way::Plain => Baseline::new("PyTorch", theirs.time)
                .at_least((device.is_opencl() && plan.is_none()).then_some(4.0)),
            _ => Baseline::new("PyTorch as a CUDA graph", theirs.time).at_least(match reorders {
                Some(true) => device.is_cuda().then_some(1.0),
                Some(false) => Some(if device.is_cuda() { 1.2 } else { 0.85 }),
                None => None,
            }),
        });
        table.push(Row {
            work: format!("{work}, {way}"),
            ours,
            baselines: baselines.collect(),
            ..Row::default()
        });
    }
    Ok(())
}
