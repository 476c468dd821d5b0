//! A fused step, from its build to its verdict.
#![deny(unsafe_code)]

use super::notes;
use super::segment::{Run, term_order};
use super::trial::Trial;
use super::written::{AfterSetup, Sketch, Written};
use crate::launch::{ProvedLaunch, prepare_ahead};
use crate::{Device, DeviceKind};
use gpu_compiler::fusion::Reason;
use gpu_compiler::proof::Proof;
use std::cmp::Reverse;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

/// With less work than this in all and in each work-item, in the proof's units, a launch takes about as
/// long as an empty one. Fewer launches are then faster, and a trial would measure only noise.
const LITTLE_WORK: f64 = 2e7;
const LITTLE_WORK_ON_A_CPU: f64 = 1e6;
const SHORT_ITEM: f64 = 500.0;

pub struct Candidate {
    /// The written steps that it stands for.
    pub steps: Range<usize>,
    /// The steps whose ranges and integers it takes for granted.
    pub assumed: Range<usize>,
    pub sketch: Sketch,
    /// Where the words of each of its steps start.
    first_words: Vec<usize>,
    /// Set once it is built, or cannot be used.
    built: Arc<OnceLock<Result<(), String>>>,
    pub trial: Trial,
    needs_trial: bool,
    pub state: State,
    /// Whether the next execution runs it, and not the steps that it stands for.
    pub runs: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum State {
    /// It waits for its build, for the verdicts on the candidates inside it, or for a quiet device.
    Waiting,
    /// The next execution times it, or its steps.
    Timed,
    Kept,
}

impl Candidate {
    /// It has a `proof` if its work-items are those of its steps.
    pub fn new(run: &Run, sketch: Sketch, proof: Option<&Proof>, device: &Device) -> Self {
        let little =
            if device.kind() == DeviceKind::Gpu { LITTLE_WORK } else { LITTLE_WORK_ON_A_CPU };
        let items = sketch.options.range.map_or(0.0, |it| it.items() as f64);
        Self {
            steps: run.steps.clone(),
            assumed: run.assumed.clone(),
            sketch,
            first_words: run.first_words(),
            built: Arc::default(),
            trial: Trial::default(),
            needs_trial: proof.is_none_or(|it| it.cost >= SHORT_ITEM || items * it.cost >= little),
            state: State::Waiting,
            runs: false,
        }
    }

    /// Whether it is the same launch as another, but for its words.
    pub fn is_like(&self, other: &Self) -> bool {
        (&self.steps, &self.assumed) == (&other.steps, &other.assumed)
            && std::ptr::eq(self.sketch.instance, other.sketch.instance)
            && self.sketch.chunked.is_none()
    }

    /// What sorts candidates by their first steps, each ahead of those inside it.
    pub fn order(&self) -> (usize, Reverse<usize>) {
        (self.steps.start, Reverse(self.steps.end))
    }

    /// Has it built in the background, unless it is dropped first. One that `is_forced` is built at once,
    /// and needs no trial.
    pub fn start_build(&mut self, device: &Device, is_forced: bool) {
        let (sketch, built, own) =
            (self.sketch.clone(), Arc::downgrade(&self.built), device.clone());
        let work = move || _ = built.upgrade().map(|it| it.set(build(&sketch, &own)));
        self.needs_trial &= !is_forced;
        if is_forced { work() } else { device.backend().in_background(Box::new(work)) }
    }

    /// Decides what the next execution does with it, or says why it is given up. It `is_due` once
    /// the candidates inside it have their verdicts.
    pub fn advance(&mut self, device: &Device, is_due: bool, may_time: bool) -> Result<(), String> {
        (self.state, self.runs) = (State::Waiting, false);
        let Some(built) = self.built.get().filter(|_| is_due) else { return Ok(()) };
        built.clone()?;
        let leads = self.trial.does_fused_lead();
        (self.state, self.runs) = match self.trial.next(device.kind() != DeviceKind::Gpu) {
            _ if !self.needs_trial => (State::Kept, true),
            Some(runs) if may_time => (State::Timed, runs),
            Some(_) => (State::Waiting, leads),
            None if leads => (State::Kept, true),
            None => return Err("the fused step was slower".to_owned()),
        };
        Ok(())
    }

    /// Takes the words of its steps, and says whether all that it assumes of them still holds.
    pub fn take_words(&mut self, written: &[Written]) -> bool {
        let assumed = || written[self.assumed.clone()].iter().map_while(|it| it.assumed.as_ref());
        for (AfterSetup { words, .. }, &first) in assumed().zip(&self.first_words) {
            self.sketch.words[first..][..words.len()].copy_from_slice(words);
        }
        assumed().count() == self.assumed.len()
    }
}

fn build(sketch: &Sketch, device: &Device) -> Result<(), String> {
    if sketch.chunked.is_some() {
        return Ok(());
    }
    let (request, order) = (sketch.request(), sketch.instance.ancestry.term_order);
    let reporter =
        notes::reporter(sketch).map_or(Ok(()), |it| prepare_ahead(&it.request(), device));
    prepare_ahead(&request, device).and(reporter).map_err(|error| {
        log::warn!("the fused kernel `{}` cannot be built: {error}", sketch.instance.name());
        "the fused kernel cannot be built".to_owned()
    })?;
    if order.is_some() && term_order(sketch, device) != order {
        return Err(Reason::TotalOrder.to_string());
    }
    let launch = ProvedLaunch::foreseen(&request, None);
    launch.and_then(|it| it.with_first_job(|job| device.backend().expect_again(job)));
    Ok(())
}
