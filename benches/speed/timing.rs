//! Timing. All times are in milliseconds.

use crate::Outcome;
use std::time::Instant;

/// Enough launches for the autotuner to have tried every candidate.
const WARM_UP: usize = 12;
/// The host has no autotuner, so its warm-up ends after this long.
const HOST_WARM_UP: f64 = 100.0;
const SAMPLES: usize = 7;
/// A virtual machine's core is at half speed for tens of milliseconds at a time. This spans several such spells.
const LONG_SAMPLING: f64 = 500.0;

pub fn once<T, E>(work: impl FnOnce() -> Result<T, E>) -> Result<f64, E> {
    let start = Instant::now();
    std::hint::black_box(work()?);
    Ok(start.elapsed().as_secs_f64() * 1e3)
}

fn middle(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

/// Waits for the builds, warms up, and takes the median of the times that `timed` gives.
fn median_after<E>(warm_up: usize, mut timed: impl FnMut() -> Result<f64, E>) -> Result<f64, E> {
    // A kernel's second launch starts the builds of its variants.
    timed()?;
    timed()?;
    gpu_runtime::Device::all().iter().for_each(gpu_runtime::Device::finish_builds);
    (0..warm_up).try_for_each(|_| timed().map(drop))?;
    (0..SAMPLES).map(|_| timed()).collect::<Result<_, E>>().map(middle)
}

/// The median time once the autotuner has settled.
pub fn median<T, E>(mut work: impl FnMut() -> Result<T, E>) -> Result<f64, E> {
    median_after(WARM_UP, || once(&mut work))
}

/// The median time of a copy or of a job of many launches, for which a short warm-up is enough.
pub fn job_median<T, E>(mut work: impl FnMut() -> Result<T, E>) -> Result<f64, E> {
    median_after(2, || once(&mut work))
}

/// A first figure, which decides how many runs fill a long sampling.
fn estimate<E>(timed: impl FnMut() -> Result<f64, E>) -> Result<f64, E> {
    median_after(WARM_UP / 2, timed)
}

/// The median over many runs, for work in whose time the host's few microseconds matter. The work
/// gives its own time, so it may first restore its input.
pub fn long_median_of<E>(mut timed: impl FnMut() -> Result<f64, E>) -> Result<f64, E> {
    let runs = (LONG_SAMPLING / estimate(&mut timed)?) as usize;
    (0..runs.max(SAMPLES)).map(|_| timed()).collect::<Result<_, E>>().map(middle)
}

/// The medians of two pieces of work that take turns over many runs, so that drift affects both
/// alike. Each gives its own time.
pub fn medians_of(
    mut ours: impl FnMut() -> Outcome<f64>,
    mut theirs: impl FnMut() -> Outcome<f64>,
) -> Outcome<[f64; 2]> {
    let turns = (2.0 * LONG_SAMPLING / (estimate(&mut ours)? + estimate(&mut theirs)?)) as usize;
    let times = (0..turns.max(SAMPLES)).map(|_| Ok((ours()?, theirs()?)));
    times.collect::<Outcome<_>>().map(|(ours, theirs)| [ours, theirs].map(middle))
}

/// The same for work that has nothing to restore.
pub fn medians(
    mut ours: impl FnMut() -> Outcome,
    mut theirs: impl FnMut() -> Outcome,
) -> Outcome<[f64; 2]> {
    medians_of(|| once(&mut ours), || once(&mut theirs))
}

/// The medians of work on the host. The pieces take turns, so that other load affects all alike.
pub fn host_medians(works: &mut [Box<dyn FnMut() -> Outcome + '_>]) -> Outcome<Vec<f64>> {
    for work in works.iter_mut() {
        let (mut runs, mut spent) = (0, 0.0);
        while runs < WARM_UP && spent < HOST_WARM_UP {
            (runs, spent) = (runs + 1, spent + once(&mut *work)?);
        }
    }
    let mut times = vec![Vec::new(); works.len()];
    for _ in 0..SAMPLES {
        for (work, times) in works.iter_mut().zip(&mut times) {
            times.push(once(work)?);
        }
    }
    Ok(times.into_iter().map(middle).collect())
}
