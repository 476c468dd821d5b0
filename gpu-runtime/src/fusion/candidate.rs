//! A fused step, from its build to its verdict.
#![deny(unsafe_code)]

use super::search::term_order;
use super::trial::Trial;
use super::written::{Sketch, Written};
use crate::launch::{ProvedLaunch, prepare_ahead};
use crate::{Device, DeviceKind};
use gpu_compiler::fusion::Reason;
use gpu_compiler::proof::Proof;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

/// With less work than this in all and in each work-item, in the proof's units, a launch takes about as
/// long as an empty one. Fewer launches are then faster, and a trial would measure only noise.
const LITTLE_WORK: f64 = 2e7;
const SHORT_ITEM: f64 = 500.0;

pub struct Candidate {
    /// Those that it stands for.
    pub steps: Range<usize>,
    pub sketch: Sketch,
    /// Where the words of each of those start.
    first_words: Vec<usize>,
    /// Set once it is built, or cannot be used.
    built: Arc<OnceLock<Result<(), String>>>,
    pub trial: Trial,
    pub needs_trial: bool,
    pub state: State,
}

#[derive(Clone, Copy, PartialEq)]
pub enum State {
    /// It waits for its build, for the verdicts on the candidates inside it, or for a quiet device.
    Waiting {
        runs: bool,
    },
    /// This execution times it, or the steps that it stands for.
    Timed {
        runs: bool,
    },
    Kept,
}

impl Candidate {
    pub fn new(
        steps: Range<usize>,
        sketch: Sketch,
        first_words: Vec<usize>,
        proof: &Proof,
    ) -> Self {
        let items = sketch.options.range.map_or(0.0, |it| it.items() as f64);
        Self {
            steps,
            sketch,
            first_words,
            built: Arc::default(),
            trial: Trial::default(),
            needs_trial: proof.cost >= SHORT_ITEM || items * proof.cost >= LITTLE_WORK,
            state: State::Waiting { runs: false },
        }
    }

    pub fn runs(&self) -> bool {
        matches!(
            self.state,
            State::Kept | State::Timed { runs: true } | State::Waiting { runs: true }
        )
    }

    /// Has it built in the background, unless it is dropped first.
    pub fn start_build(&self, device: &Device) {
        let (sketch, built, own) =
            (self.sketch.clone(), Arc::downgrade(&self.built), device.clone());
        device.backend().in_background(Box::new(move || {
            built.upgrade().inspect(|it| _ = it.get_or_init(|| build(&sketch, &own)));
        }));
    }

    #[cfg(feature = "testing")]
    pub fn build_now(&mut self, device: &Device) {
        self.built.get_or_init(|| build(&self.sketch, device));
        self.needs_trial = false;
    }

    /// Decides what the next execution does with it, or says why it is given up. It `is_due` once
    /// the candidates inside it have their verdicts.
    pub fn advance(&mut self, device: &Device, is_due: bool, may_time: bool) -> Result<(), String> {
        self.state = State::Waiting { runs: false };
        let Some(built) = self.built.get().filter(|_| is_due) else { return Ok(()) };
        built.clone()?;
        let leads = self.trial.does_fused_lead();
        self.state = match self.trial.next(device.kind() != DeviceKind::Gpu) {
            _ if !self.needs_trial => State::Kept,
            Some(runs) if may_time => State::Timed { runs },
            Some(_) => State::Waiting { runs: leads },
            None if leads => State::Kept,
            None => return Err("the fused step was slower".to_owned()),
        };
        Ok(())
    }

    /// Takes the words of its steps, and says whether all that it assumes of them still holds.
    pub fn take_words(&mut self, written: &[Written]) -> bool {
        written[self.steps.clone()].iter().zip(&self.first_words).all(|(step, &first)| {
            let words = step.assumed.as_ref().map(|it| &it.words);
            words.map(|it| self.sketch.words[first..][..it.len()].copy_from_slice(it)).is_some()
        })
    }
}

fn build(sketch: &Sketch, device: &Device) -> Result<(), String> {
    let (request, order) = (sketch.request(), sketch.instance.ancestry.term_order);
    prepare_ahead(&request, device).map_err(|error| {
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
