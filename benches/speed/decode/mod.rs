//! Greedy decoding at the size of GPT-2's smallest model, with seeded weights, beside PyTorch.

mod kernels;

use crate::Outcome;
use crate::loops::data::signed;
use crate::loops::python;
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
words: Affine,
    places: Floats,
    norm: Affine,
layers: Vec<Layer>,
    state: State,
}

/// What a step passes from one kernel to the next.
struct State {
 x: Floats, y: Floats, qkv: Floats, hidden: Floats, scores: Floats, logits: Floats, values: Floats,
 best: Buffer<u32>, token: Buffer<u32>, text: Buffer<u32>,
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
        let (floats, numbers) = (|len| Buffer::zeroed(device, len), |len| Buffer::zeroed(device, len));
        let state = State {
            x: floats(WIDTH)?,
            y: floats(WIDTH)?,
            qkv: floats(3 * WIDTH)?,
            hidden: floats(4 * WIDTH)?,
            scores: floats(WIDTH / HEAD * TOKENS)?,
            logits: floats(WORDS)?,
            values: floats(PIECES)?,
            best: numbers(PIECES)?,
            token: numbers(1)?,
            text: numbers(TOKENS)?,
        };
        Ok(Self { words, places, norm, layers, state })
    }

    /// Hands over the launches for one token.
    fn step(&mut self, place: usize, reorders: bool, mut send: impl FnMut(Launch) -> Result<()>) -> Result<()> {
        macro_rules! summing {
            ($kernel:ident $arguments:tt) => {
                if reorders { reordered::$kernel $arguments } else { in_order::$kernel $arguments }
            };
        }
        let Self { words, places, norm, layers, state } = self;
        let State { x, y, qkv, hidden, scores, logits, values, best, token, text } = state;
        send(embed(place, token, &words.0, places, x))?;
        for Layer { qkv: three, project, up, down, cache } in layers {
            send(summing!(layer_norm(x, &norm.0, &norm.1, y)))?;
            send(summing!(linear(y, &three.0, &three.1, qkv)))?;
            send(remember(place, WIDTH, qkv, cache))?;
            send(attention_scores(WIDTH, qkv, cache, scores))?;
            send(summing!(attend(place, scores, cache, y)))?;
            send(summing!(add_linear(y, &project.0, &project.1, x)))?;
            send(summing!(layer_norm(x, &norm.0, &norm.1, y)))?;
            send(summing!(linear(y, &up.0, &up.1, hidden)))?;
            send(gelu(hidden))?;
            send(summing!(add_linear(hidden, &down.0, &down.1, x)))?;
        }
        send(summing!(layer_norm(x, &norm.0, &norm.1, y)))?;
        send(summing!(linear(y, &words.0, &words.1, logits)))?;
        send(best_of_pieces(logits, best, values))?;
        send(choose(place, best, values, token, text))
    }

    fn plan(&mut self, reorders: bool) -> Result<Plan> {
        let (mut graph, mut numbers) = (Graph::new(), 0..);
        self.step(0, reorders, |launch| graph.task(&numbers.next().unwrap_or(0).to_string(), launch))?;
        Ok(graph.snapshot().plan())
    }

    /// Executes a plan for each token, or else queues every launch. It reads the tokens at the end.
    fn decode(&mut self, mut plan: Option<&mut Plan>) -> Result<Vec<u32>> {
        self.state.token.fill(0)?;
        for place in 0..TOKENS {
            match &mut plan {
                Some(plan) => drop(plan.set_scalars("place", place)?.execute()?),
                None => self.step(place, false, |launch| launch.enqueue())?,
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
    let checksum: f64 = text.iter().zip(1..).map(|(token, weight)| f64::from(*token) * f64::from(weight)).sum();
    let pytorch = python::baselines(table, device, options, &[("decode", TOKENS)]);
    require(pytorch.iter().all(|it| it.checksum == checksum), "PyTorch gives other tokens")?;

    let ways = [("queued", None), ("as a plan", Some(false)), ("as a plan, with `reorder`", Some(true))];
    for (way, reorders) in ways {
        let mut plan = reorders.map(|it| model.plan(it)).transpose()?;
        let ours = job_median(|| model.decode(plan.as_mut()))?;
        require(model.decode(plan.as_mut())? == text, "the tuned forms give other tokens than the first")?;
        let baselines = pytorch.iter().map(|theirs| match theirs.is_library {
            false => Baseline::new("PyTorch", theirs.time).at_least((device.is_opencl() && plan.is_none()).then_some(4.0)),
            true => Baseline::new("PyTorch as a CUDA graph", theirs.time).at_least((device.is_cuda() && reorders == Some(true)).then_some(1.0)),
        });
        table.push(Row { work: format!("{work}, {way}"), ours, baselines: baselines.collect(), ..Row::default() });
        if let (Some(plan), true) = (&mut plan, std::env::var_os("LAB").is_some()) { eprintln!("{}", plan.profile(true).execute()?.profile().unwrap().to_string().lines().enumerate().filter(|it| it.0 < 13 || it.0 > 121).map(|it| it.1.replace("NVIDIA H100 80GB HBM3", "").split_whitespace().collect::<Vec<_>>().join(" ")).collect::<Vec<_>>().join("\n")); }
    }
    Ok(())
}
