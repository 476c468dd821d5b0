//! Pipelines as plans, fused beside unfused.

mod workloads;

use crate::Outcome;
use crate::applications::{self, assorted, inference, pipelines};
use crate::loops::bench::Submit;
use crate::loops::list::Loop;
use crate::loops::suite::Suite;
use crate::options::Options;
use crate::table::{Baseline, Row, Table};
use crate::timing::{median, once};
use gpu_runtime::prelude::*;
use gpu_runtime::{Element, Result};

const WORKLOADS: [Loop; 10] = [
    (
        "chain",
        |bench, n| pipelines::chain_through(&bench.for_plans(), n, |it, len| Ok(it.temporary(len))),
        [30_000_001, 8_000_009, 5003],
    ),
    (
        "unsharp",
        |bench, n| {
            pipelines::unsharp_through(&bench.for_plans(), n, |it, len| Ok(it.temporary(len)))
        },
        [6001, 3001, 70],
    ),
    ("cg", |bench, n| pipelines::cg(&bench.for_plans(), n), [161, 101, 11]),
    ("fft", |bench, n| assorted::fft(&bench.for_plans(), n), [3001, 501, 3]),
    ("attn_decode", |bench, n| inference::attn_decode(&bench.for_plans(), n), [3001, 201, 37]),
    ("swiglu", |bench, n| inference::swiglu(&bench.for_plans(), n), [5000, 1000, 72]),
    ("adam", |bench, n| workloads::adam(&bench.for_plans(), n), [25_000_009, 4_000_037, 5003]),
    ("row_norm", |bench, n| workloads::row_norm(&bench.for_plans(), n), [30_011, 4001, 37]),
    ("corners", |bench, n| workloads::corners(&bench.for_plans(), n), [6001, 2501, 70]),
    ("diffusion", |bench, n| workloads::diffusion(&bench.for_plans(), n), [4099, 2003, 70]),
];

/// A plan that takes more executions than this to decide on its fused steps is a failure.
const MOST_EXECUTIONS: usize = 200;

pub fn run(table: &mut Table, device: &Device, options: &Options) -> Outcome {
    Suite { loops: &WORKLOADS, tolerance: applications::tolerance }.run(table, device, options);
    Ok(())
}

#[kernel]
fn copy<T: Element>(from: &[T], to: &mut [T]) {
    #[parallel]
    for i in 0..to.len() {
        to[i] = from[i];
    }
}

/// Times the launches of `ours` as the tasks of a graph. It leaves `state` as one execution of the fused
/// plan does from `start`.
pub fn measure<T: Element, const N: usize>(
    mut graph: Graph,
    start: &[Buffer<T>; N],
    state: &mut [Buffer<T>; N],
    mut ours: impl FnMut(&mut [Buffer<T>; N], Submit) -> Result<()>,
) -> Outcome<Row> {
    // It shares the buffers, since `ours` may swap them.
    let mut reset = Graph::new();
    for (number, (from, to)) in start.iter().zip(&mut *state).enumerate() {
        reset.task(&number.to_string(), copy::<T>(from, to))?;
    }
    let mut numbers = 1..;
    ours(state, &mut |launch| graph.task(&numbers.next().unwrap_or(0).to_string(), launch))?;
    let [mut fused, mut unfused] = [(); 2].map(|()| graph.snapshot().plan());
    let first = once(|| fused.execute())?;
    let mut executions = 1;
    while fused.to_string().contains("still being tried") {
        start[0].device().finish_builds();
        fused.execute()?;
        executions += 1;
        crate::verify::require(executions < MOST_EXECUTIONS, "the plan never settles")?;
    }
    unfused.fuse(false);
    let (ours, theirs) = (median(|| fused.execute())?, median(|| unfused.execute())?);
    eprintln!("After {executions} executions:\n{fused}\n");
    reset.snapshot().plan().execute()?;
    fused.execute()?;
    let text = fused.to_string();
    let launches = Vec::from_iter(text.lines().filter(|it| !it.starts_with(' ')));
    let (baselines, variant) = (vec![Baseline::new("unfused", theirs)], launches.join("; "));
    Ok(Row { first: Some(first), ours, baselines, variant, ..Row::default() })
}
