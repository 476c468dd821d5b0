//! Gives a launch that comes again forms that are made for it, and finds the fastest of them.
//!
//! At a [`Class`]'s second launch the numbers that have stayed the same are fixed, and a thread
//! builds the schedules that the compiler suggests. Meanwhile the first program runs. Then each form
//! runs one of the user's launches, timed.
#![deny(unsafe_code)]

mod class;
mod forms;

pub use forms::{Specialised, forced};

use self::class::{Class, Key, note_numbers};
use self::forms::FormSet;
use super::driver::Driver;
use super::programs::Builder;
use crate::backend::Job;
use crate::backend::common::choice::seconds;
use crate::variant::Reason;
use gpu_compiler::schedule::Numbers;

/// The classes, and the sets of forms, that one kernel gets.
const MOST_CLASSES: usize = 128;
const MOST_SETS: usize = 32;
/// A kernel's first launch waits for a form if it would otherwise take longer than that does to build.
const BUILD_SECONDS: f64 = 0.3;

/// What one kernel's launches on a device have been.
pub struct Specialisation<D: Driver> {
    classes: Vec<(Class, Vec<FormSet<D>>)>,
    /// The numbers that are never fixed again: those that have had three values in one class, and
    /// those that have moved by one, as a position does.
    changing: Vec<bool>,
    /// Those of the launch in hand, and of the one before.
    numbers: Numbers,
    previous: Numbers,
}

/// What to run a job with.
pub struct Advice<D: Driver> {
    /// `None` stands for the first program's best guess.
    pub form: Option<&'static Specialised<D>>,
    /// Where to record its time, if it is to be timed.
    pub trial: Option<SetId>,
    /// Set unless a like job would always get the same.
    pub awaits: Option<Reason>,
}

/// The position of a class, and of one of its sets of forms.
#[derive(Clone, Copy)]
pub struct SetId {
    class: usize,
    set: usize,
}

impl<D: Driver> Specialisation<D> {
    pub fn new() -> Self {
        let (numbers, previous) = (Numbers::new(), Numbers::new());
        Self { classes: Vec::new(), changing: Vec::new(), numbers, previous }
    }

    fn has_room_for_a_set(&self) -> bool {
        self.classes.iter().map(|(_, sets)| sets.len()).sum::<usize>() < MOST_SETS
    }

    fn take_numbers(&mut self, job: &Job) {
        std::mem::swap(&mut self.numbers, &mut self.previous);
        note_numbers(job, &mut self.numbers);
        self.changing.resize(self.numbers.len(), false);
        for (at, previous) in self.previous.iter().enumerate() {
            self.changing[at] |= previous.abs_diff(self.numbers[at]) == 1;
        }
    }

    /// The position of the job's class, and whether that is new. `None` if there is no room for it.
    fn class_of(&mut self, job: &Job) -> Option<(usize, bool)> {
        let (key, kept) = (Key::of(job), &job.proof.unproved);
        if let Some(known) = self.classes.iter().position(|(class, _)| class.is(key, kept)) {
            return Some((known, false));
        }
        (self.has_room_for_a_set() && self.classes.len() < MOST_CLASSES).then(|| {
            self.classes.push((Class::new(key, kept, &self.numbers), Vec::new()));
            (self.classes.len() - 1, true)
        })
    }

    /// `None` if the job has no forms but the first program's.
    pub fn advise(&mut self, builder: Builder<D>, job: &Job) -> Option<Advice<D>> {
        let is_first_launch = self.classes.is_empty();
        self.take_numbers(job);
        let (position, is_new) = self.class_of(job)?;
        let known = self.classes[position].1.iter().position(|set| set.admits(&self.numbers));
        if known.is_none() && !self.has_room_for_a_set() {
            return None;
        }
        let (class, sets) = &mut self.classes[position];
        if known.is_none() {
            let fresh = class.facts_for(&self.numbers, &mut self.changing);
            let stored = is_new.then(|| class.stored(builder.hash())).flatten();
            let is_urgent =
                is_first_launch && seconds(builder.device.processor(), job) >= BUILD_SECONDS;
            // A launch that a check has cleared has come before, as a guarded kernel.
            if is_new && stored.is_none() && !is_urgent && !job.proof.is_cleared {
                let awaits = Some(Reason::NotRepeated);
                return Some(Advice { form: None, trial: None, awaits });
            }
            let set = match stored {
                Some((facts, winner)) => FormSet::new(facts, Some(winner)),
                None => FormSet::new(fresh, None),
            };
            if is_first_launch {
                set.build_best_guess(builder);
            }
            sets.push(set);
        }
        let id = SetId { class: position, set: known.unwrap_or(sets.len() - 1) };
        sets[id.set].advise(builder, id, is_first_launch)
    }

    /// Takes the time of a trial, for a unit of work.
    pub fn record(&mut self, builder: Builder<D>, trial: SetId, time: f64) {
        let (class, sets) = &mut self.classes[trial.class];
        let set = &mut sets[trial.set];
        if let Some(winner) = set.record(builder, time) {
            class.store(builder.hash(), set.facts(), winner);
        }
    }
}
