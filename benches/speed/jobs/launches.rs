//! Our side of the small launches that are timed through each back end.

use crate::Outcome;
use crate::table::{Baseline, Table};
use crate::timing::medians;
use crate::verify::require;
use crate::workloads::saxpy;
use gpu_runtime::prelude::*;

pub const ITEMS: usize = 256;
pub const LAUNCHES: usize = 1000;
pub const TASKS: usize = 100;

pub const QUEUED: &str = "1000 queued launches";
pub const WAITED: &str = "1000 launches and waits";
pub const PLANNED: &str = "10 executions of a plan of 100 tasks";

pub fn driver_calls(time: f64) -> Baseline {
    Baseline::labelled("the driver's calls", time)
}

/// Adds twice `x` to `y` in each launch, and waits after each of them or only after the last.
pub fn launch_all(x: &Buffer<f32>, y: &mut Buffer<f32>, waits: bool) -> Outcome {
    if waits {
        (0..LAUNCHES).try_for_each(|_| saxpy(2.0, x, &mut *y).run().map(drop))?;
    } else {
        (0..LAUNCHES).try_for_each(|_| saxpy(2.0, x, &mut *y).enqueue())?;
        x.device().sync()?;
    }
    Ok(())
}

/// Adds the rows of queued and of waited launches, whose times may be `factors` times the driver's.
/// `x` has ones and `y` zeros. `by_hand` takes a number of waits, and of launches before each.
pub fn beside_the_driver(
    table: &mut Table,
    x: &Buffer<f32>,
    y: &mut Buffer<f32>,
    factors: [f64; 2],
    by_hand: impl Fn(usize, usize) -> Outcome,
) -> Outcome {
    let mut count = 0;
    for ((work, waits), factor) in [(QUEUED, 1), (WAITED, LAUNCHES)].into_iter().zip(factors) {
        let counted = || {
            count += LAUNCHES;
            launch_all(x, y, waits > 1)
        };
        let [ours, theirs] = medians(counted, || by_hand(waits, LAUNCHES / waits))?;
        require(y.to_vec()? == [2.0 * count as f32; ITEMS], work)?;
        table.pair(work, ours, driver_calls(theirs).within(factor));
    }
    Ok(())
}

/// An unfused plan, and the array to which each of its tasks adds 2. Their names are their numbers.
pub fn plan() -> Outcome<(Plan, GraphArray<f32>)> {
    let mut graph = Graph::new();
    let x = graph.array("x", vec![1.0; ITEMS], Upload::First, Download::OnDemand);
    let mut y = graph.intermediate("y", ITEMS);
    (0..TASKS).try_for_each(|task| graph.task(&task.to_string(), saxpy(2.0, &x, &mut y)))?;
    let mut plan = graph.snapshot().plan();
    plan.fuse(false);
    Ok((plan, y))
}
