//! Timing. All times are in milliseconds.

use crate::Outcome;
use std::convert::Infallible;
use std::time::Instant;

/// Enough launches for the tuner to have tried every candidate.
const WARM_UP: usize = 12;
/// The host has no tuner, so its warm-up ends after this long.
const HOST_WARM_UP: f64 = 100.0;
const SAMPLES: usize = 7;

pub fn once<T, E>(work: impl FnOnce() -> Result<T, E>) -> Result<f64, E> {
    let start = Instant::now();
    std::hint::black_box(work()?);
    Ok(start.elapsed().as_secs_f64() * 1e3)
}

fn middle(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

/// The median time after a full warm-up.
pub fn median<T, E>(mut work: impl FnMut() -> Result<T, E>) -> Result<f64, E> {
    (0..WARM_UP).try_for_each(|_| work().map(drop))?;
    (0..SAMPLES).map(|_| once(&mut work)).collect::<Result<_, E>>().map(middle)
}

/// As [`median`], for work that cannot fail.
pub fn median_of<T>(mut work: impl FnMut() -> T) -> f64 {
    let Ok(time) = median(|| Ok::<T, Infallible>(work()));
    time
}

/// The medians of two short pieces of work that take turns, so that drift affects both alike.
pub fn medians(
    mut ours: impl FnMut() -> Outcome,
    mut theirs: impl FnMut() -> Outcome,
) -> Outcome<[f64; 2]> {
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..3 {
        times[0].push(median(&mut ours)?);
        times[1].push(median(&mut theirs)?);
    }
    Ok(times.map(middle))
}

/// The medians of work on the host. The pieces take turns, so that other load affects all alike.
pub fn host_medians(works: &mut [Box<dyn FnMut() -> Outcome + '_>]) -> Outcome<Vec<f64>> {
    for work in works.iter_mut() {
        let (mut rounds, mut spent) = (0, 0.0);
        while rounds < WARM_UP && spent < HOST_WARM_UP {
            (rounds, spent) = (rounds + 1, spent + once(&mut *work)?);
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
