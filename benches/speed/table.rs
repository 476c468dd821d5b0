//! Timing, verifying, and the table.

use crate::Outcome;
use std::time::Instant;

/// Enough launches for the tuner to have tried every candidate.
const WARM_UP: usize = 10;
const SAMPLES: usize = 7;

/// The median time in milliseconds, after a warm-up of at most two seconds.
pub fn median<T, E>(mut work: impl FnMut() -> Result<T, E>) -> Result<f64, E> {
    let start = Instant::now();
    for _ in (0..WARM_UP).take_while(|round| *round == 0 || start.elapsed().as_secs() < 2) {
        work()?;
    }
    let mut times = (0..SAMPLES).map(|_| once(&mut work)).collect::<Result<Vec<f64>, E>>()?;
    times.sort_by(f64::total_cmp);
    Ok(times[SAMPLES / 2])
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
    Ok(times.map(|mut times| {
        times.sort_by(f64::total_cmp);
        times[1]
    }))
}

pub fn once<T, E>(work: impl FnOnce() -> Result<T, E>) -> Result<f64, E> {
    let start = Instant::now();
    std::hint::black_box(work()?);
    Ok(start.elapsed().as_secs_f64() * 1e3)
}

/// As [`median`], for work that cannot fail.
pub fn median_of<T>(mut work: impl FnMut() -> T) -> f64 {
    let Ok(time) = median(|| Ok::<T, std::convert::Infallible>(work()));
    time
}

/// Compares about 500 spread elements, and the last, with `right`. A tolerance of 0 means equality.
pub fn verify(what: &str, result: &[f32], tolerance: f32, right: impl Fn(usize) -> f32) -> Outcome {
    let places = (0..result.len()).step_by((result.len() / 500) | 1).chain([result.len() - 1]);
    for at in places {
        let (given, wanted) = (result[at], right(at));
        let is_close = (given - wanted).abs() <= tolerance * wanted.abs().max(1.0);
        require(is_close, &format!("{what}: element {at} is {given}, not {wanted}"))?;
    }
    Ok(())
}

pub fn require(holds: bool, otherwise: &str) -> Outcome {
    if holds { Ok(()) } else { Err(format!("wrong result: {otherwise}").into()) }
}

pub struct Table {
    words: Vec<String>,
    has_targets: bool,
}

impl Table {
    pub fn new(words: Vec<String>) -> Self {
        Self { words, has_targets: false }
    }

    pub fn wants(&self, work: &str) -> bool {
        self.words.is_empty() || self.words.iter().any(|word| work.contains(word.as_str()))
    }

    /// The targets are for GPUs and for threads, and so are left out for other OpenCL devices.
    pub fn section(&mut self, device: &str, has_targets: bool) {
        self.has_targets = has_targets;
        println!(
            "\n{device}\n\n| Work | Ours, ms | Baseline | Its ms | Ours / its | Target | |\n|---|--:|---|--:|--:|--:|---|"
        );
    }

    /// `target` is the most that our time may be, as a multiple of the baseline's.
    pub fn row(&self, work: &str, ours: f64, baseline: &str, theirs: f64, target: Option<f64>) {
        let (ratio, target) = (ours / theirs, target.filter(|_| self.has_targets));
        let verdict = target.map_or("", |target| if ratio <= target { "met" } else { "MISSED" });
        let target = target.map_or(String::new(), |target| format!("{target:.2}"));
        let [ours, theirs, ratio] = [ours, theirs, ratio].map(three_digits);
        println!("| {work} | {ours} | {baseline} | {theirs} | {ratio} | {target} | {verdict} |");
    }

    pub fn note(&self, work: &str, text: impl std::fmt::Display) {
        println!("| {work} | | {text} | | | | |");
    }
}

fn three_digits(value: f64) -> String {
    format!("{value:.*}", (2.0 - value.log10().floor()).clamp(0.0, 9.0) as usize)
}
