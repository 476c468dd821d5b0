//! Decides which entry point runs a job, and whether that run is a trial.

use super::build::Built;
use super::driver::Driver;
use super::programs::{Builder, State};
use super::specialisation::{self, Advice, SetId, Specialised};
use crate::backend::common::choice::{
    Choice, Entry, candidates, is_worth_specialising, reason, unsuitable,
};
use crate::backend::common::tuner::{ContestKey, class};
use crate::backend::{EXACT_VARIANT, FIRST_SPECIALISED_VARIANT, Job};
use crate::variant::{FormUsed, Reason};
use gpu_compiler::schedule::{Loops, can_specialise};
use std::time::Duration;

pub struct Pick<D: Driver> {
    pub built: &'static Built<D>,
    /// Those that the choice is among. Unless that is mapped, the first has the plain schedule.
    pub entries: &'static [Entry<D::Kernel>],
    pub choice: Choice,
    pub form_used: FormUsed,
    pub trial: Option<Trial>,
    /// Whether a like job would always get the same.
    pub is_final: bool,
}

#[derive(Clone, Copy)]
pub enum Trial {
    /// Among this many entries of one program.
    OfEntries(ContestKey, usize),
    OfSpecialised(SetId),
}

impl<D: Driver> Pick<D> {
    /// The one entry of a program that reorders sums.
    pub fn reordering(built: &'static Built<D>) -> Self {
        let variant = built.entries[0].variant;
        let reason = (!variant.is_interleaved()).then_some(Reason::FewItems);
        Self {
            built,
            entries: &built.entries,
            choice: Choice { entry: 0, group_items: 1 },
            form_used: FormUsed { variant, checks: Some(&[]), reason },
            trial: None,
            is_final: true,
        }
    }
}

impl<D: Driver> State<D> {
    pub fn decide(
        &mut self,
        builder: Builder<D>,
        selection: super::programs::Selection<D>,
        job: &Job,
    ) -> Pick<D> {
        let (device, entries) = (builder.device.processor(), selection.entries);
        let choices = candidates(device, entries, job);
        let first = |choice: Choice, why: Option<Reason>| {
            let variant = entries[choice.entry].variant;
            let why = || {
                selection
                    .reason
                    .or_else(|| reason(device, entries, job))
                    .or(why)
                    .or(Some(Reason::LittleWork))
            };
            let form_used = FormUsed {
                variant,
                checks: selection.kept,
                reason: (!variant.is_interleaved()).then(why).flatten(),
            };
            Pick {
                built: selection.built,
                entries,
                choice,
                form_used,
                trial: None,
                is_final: selection.is_final,
            }
        };
        let specialised = |form: &'static Specialised<D>, why: Reason| {
            let (built, entry) = (&form.program, form.program.entries.len() - 1);
            let variant = built.entries[entry].variant;
            let form_used = FormUsed {
                variant,
                checks: Some(&form.facts.kept),
                reason: (!variant.is_interleaved()).then_some(why),
            };
            let choice = Choice { entry, group_items: 256 };
            unsuitable(&built.entries[entry], job).is_none().then_some(Pick {
                built,
                entries: &built.entries,
                choice,
                form_used,
                trial: None,
                is_final: true,
            })
        };
        let may_specialise = can_specialise(job.instance, builder.target());
        if let Some(forced) = job.forced_variant {
            let is_left_out = job.instance.loops == Loops::Shared && !job.instance.reduces();
            let wanted = match forced.checked_sub(FIRST_SPECIALISED_VARIANT) {
                Some(number) => Some(((true, number / 2), number % 2 == 0)),
                None => (is_left_out && (2..EXACT_VARIANT).contains(&forced))
                    .then(|| ((false, forced - 2), false)),
            };
            let form = wanted
                .filter(|_| may_specialise)
                .and_then(|(at, is_fixed)| specialisation::forced(builder, job, at, is_fixed));
            return form
                .and_then(|it| specialised(it, Reason::Forced))
                .unwrap_or_else(|| first(choices[0], Some(Reason::Forced)));
        }
        if may_specialise
            && is_worth_specialising(job)
            && let Some(Advice { form, trial, awaits }) = self.specialisation.advise(builder, job)
        {
            let why = awaits.unwrap_or(Reason::Timed);
            let (decision, has_run) = match form.map(|it| specialised(it, why)) {
                Some(Some(decision)) => (decision, true),
                other => (first(choices[0], Some(why)), other.is_none()),
            };
            // A form that cannot run the job takes no part in the contest.
            if let Some(trial) = trial.filter(|_| !has_run) {
                self.specialisation.record(builder, trial, f64::INFINITY);
            }
            let trial = trial.filter(|_| has_run).map(Trial::OfSpecialised);
            return Pick { trial, is_final: decision.is_final && awaits.is_none(), ..decision };
        }
        // Entries that are about to be replaced are not worth a wait.
        if choices.len() == 1 || !selection.is_final {
            return first(choices[0], None);
        }
        let number = |all: u32, it: &Choice| {
            all * 8 + it.entry as u32 + u32::from(selection.kept.is_some()) + 1
        };
        let class = class(job, selection.built.hash, choices.iter().fold(0, number));
        let (position, is_trial) = self.tuner.pick(class, choices.len());
        Pick {
            trial: is_trial.then_some(Trial::OfEntries(class, choices.len())),
            ..first(choices[position], Some(Reason::Timed))
        }
    }

    pub fn record(&mut self, builder: Builder<D>, trial: Trial, job: &Job, time: Duration) {
        let for_a_unit = time.as_secs_f64() / (job.tile.items() * job.proof.cost);
        match trial {
            Trial::OfEntries(class, count) => {
                self.tuner.record(class, for_a_unit, count, builder.device.is_cpu)
            }
            Trial::OfSpecialised(trial) => self.specialisation.record(builder, trial, for_a_unit),
        }
    }
}
