//! The steps that a plan queues together, of which it fuses those that it can.
//!
//! They run as they were written until a search in the background has found *candidates* and built them.
//! A candidate is then timed beside the steps that it stands for, and kept unless it is slower.

mod candidate;
mod chunks;
mod instances;
mod notes;
mod queue;
mod search;
mod segment;
mod temporaries;
mod trial;
mod written;

use crate::profile::Probe;
use crate::steps::{Source, Steps, TaskResult};
use crate::value::Words;
use crate::{Device, DeviceKind, Error};
use candidate::{Candidate, State};
use notes::Notes;
use queue::Listed;
use search::{Found, search};
use std::sync::{Arc, Mutex};
use temporaries::Temporaries;
use written::{Sketch, Written};

/// Whether a plan fuses its tasks.
#[derive(Clone, Copy, PartialEq)]
pub enum Fusing {
    Off,
    WhereFaster,
    /// At once, and with no trial.
    #[cfg(feature = "testing")]
    Forced(FusionOptions),
}

/// How far a search for fused steps goes.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct FusionOptions {
    /// A bit for each kind of fusion, in the order in which they are tried.
    pub kinds: usize,
    /// The most local memory that a fused kernel takes.
    pub local_bytes: usize,
    /// The variant of each fused kernel that has no float total.
    #[cfg(feature = "testing")]
    pub variant: Option<crate::variant::Force>,
}

impl Default for FusionOptions {
    /// With that memory, a GPU still runs several groups on each of its compute units.
    fn default() -> Self {
        Self {
            kinds: usize::MAX,
            local_bytes: 40 << 10,
            #[cfg(feature = "testing")]
            variant: None,
        }
    }
}

/// What a sequence must know of a plan.
pub struct Surroundings<'a> {
    pub fusing: Fusing,
    /// The length of each of its arrays.
    pub len_of: &'a dyn Fn(usize) -> usize,
    /// The bytes of each temporary that no other steps use.
    pub temporary_bytes: &'a dyn Fn(usize) -> Option<usize>,
    /// Whether a task is a launch.
    pub is_launch: &'a dyn Fn(usize) -> bool,
}

pub struct Sequence {
    device: Device,
    fusing: Fusing,
    written: Vec<Written>,
    /// The arrays of each written step.
    sources: Vec<Vec<Source>>,
    temporaries: Temporaries,
    notes: Notes,
    search: SearchState,
    /// In order, each ahead of those inside it.
    candidates: Vec<Candidate>,
    /// For each written step, why no candidate has both it and the one before.
    reasons: Vec<Option<String>>,
    /// What is queued, and what each launch in it stands for.
    steps: Steps,
    launches: Vec<Listed>,
    staleness: Staleness,
}

enum SearchState {
    Due,
    UnderWay(Arc<Mutex<Option<Found>>>),
    Done,
}

/// What must be made anew before the next execution.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Staleness {
    Nothing,
    List,
    ListAndMemory,
}

impl Sequence {
    /// Allocates the memory of some steps, and builds their programs.
    pub fn prepare(
        mut steps: Steps,
        plan: &Surroundings,
        device: &Device,
        probe: Probe,
    ) -> TaskResult<Self> {
        let list = std::mem::take(&mut steps.list);
        let mut written = Vec::from_iter(list.iter().map(|it| Written::new(it, plan)));
        let mut sequence = Self {
            device: device.clone(),
            fusing: plan.fusing,
            sources: list.into_iter().map(|it| it.arrays).collect(),
            temporaries: Temporaries::new(&mut written),
            notes: Notes::default(),
            search: SearchState::Due,
            candidates: Vec::new(),
            reasons: vec![None; written.len()],
            written,
            steps,
            launches: Vec::new(),
            staleness: Staleness::ListAndMemory,
        };
        sequence.renew()?;
        sequence.steps.prepare(device, plan.len_of, probe)?;
        sequence.steps.expect_repeats(device);
        Ok(sequence)
    }

    /// Starts the search for candidates, if it is due. A CPU's driver builds one program at a time, so
    /// the plan's own should be ready.
    pub fn start_search(&mut self) {
        let SearchState::Due = self.search else { return };
        let can_fuse =
            self.device.backend().queues_work() || self.device.kind() == DeviceKind::Threads;
        if !can_fuse || self.fusing == Fusing::Off || self.written.len() < 2 {
            self.search = SearchState::Done;
            return;
        }
        let (written, lives, fusing) =
            (self.written.clone(), self.temporaries.lives(), self.fusing);
        let (result, device) = (Arc::new(Mutex::new(None)), self.device.clone());
        let wanted = Arc::downgrade(&result);
        self.search = SearchState::UnderWay(result);
        let work = move || {
            if let Some(result) = wanted.upgrade() {
                let found = search(written, &lives, &device, fusing);
                *crate::lock(&result) = Some(found);
            }
        };
        match fusing {
            #[cfg(feature = "testing")]
            Fusing::Forced(_) => work(),
            _ => self.device.backend().in_background(Box::new(work)),
        }
    }

    /// Takes on new candidates. One that it had already keeps its trial.
    fn adopt(&mut self, Found { written, mut candidates, reasons }: Found) {
        let mut old = std::mem::take(&mut self.candidates).into_iter().peekable();
        for new in &mut candidates {
            while let Some(known) = old.next_if(|it| it.order() <= new.order()) {
                if known.is_like(new) {
                    *new = known;
                }
            }
        }
        let mut has_changed = Vec::new();
        for (own, seen) in self.written.iter_mut().zip(written) {
            has_changed.push(own.sketch.words != seen.sketch.words);
            let latest = std::mem::replace(own, seen);
            own.sketch = latest.sketch;
        }
        (self.candidates, self.reasons, self.search) = (candidates, reasons, SearchState::Done);
        self.staleness = Staleness::ListAndMemory;
        self.follow_changes(&has_changed);
    }

    /// Gives each step the scalars that its task has now, if that has any.
    pub fn update_scalars<'a>(&mut self, of_task: impl Fn(usize) -> Option<&'a Words>) {
        let (count, mut has_changed) = (self.written.len(), Vec::new());
        for (at, step) in self.written.iter_mut().enumerate() {
            if let Some(words) = of_task(step.task).filter(|it| **it != step.sketch.words) {
                step.sketch.words.clone_from(words);
                has_changed.resize(count, false);
                has_changed[at] = true;
            }
        }
        if !has_changed.is_empty() {
            self.follow_changes(&has_changed);
        }
    }

    /// Passes on the new words of some steps, and drops the candidates that those make wrong.
    fn follow_changes(&mut self, has_changed: &[bool]) {
        let mut has_same_lives = true;
        for (step, _) in self.written.iter_mut().zip(has_changed).filter(|it| *it.1) {
            step.rerun_setup(&self.device);
            has_same_lives &= step.still_replaces();
        }
        if !has_same_lives {
            (self.temporaries, self.candidates) = (Temporaries::new(&mut self.written), Vec::new());
        }
        let count = self.candidates.len();
        self.candidates.retain_mut(|it| it.take_words(&self.written));
        if self.candidates.len() < count || !has_same_lives {
            (self.search, self.staleness) = (SearchState::Due, Staleness::ListAndMemory);
        }
        for launch in self.launches.iter().filter(|_| self.staleness == Staleness::Nothing) {
            if has_changed[launch.steps.clone()].contains(&true) {
                let words = self.sketch_of(launch.steps.start, launch.candidate).words.clone();
                self.steps.set_words(launch.own, words);
            }
        }
    }

    fn sketch_of(&self, step: usize, candidate: Option<usize>) -> &Sketch {
        candidate.map_or(&self.written[step].sketch, |it| &self.candidates[it].sketch)
    }

    /// Takes in what the background has done, and decides which candidates the next execution runs.
    fn advance(&mut self) {
        if let SearchState::UnderWay(result) = &self.search {
            let found = crate::lock(result).take();
            found.into_iter().for_each(|it| self.adopt(it));
        }
        if self.candidates.iter().all(|it| it.state == State::Kept) {
            return;
        }
        // Builds would disturb a trial, and may bring better variants.
        let may_time = !self.device.backend().is_building();
        // From the last, each comes after those inside it.
        let (mut remaining, mut next_undecided) = (Vec::new(), usize::MAX);
        for mut candidate in std::mem::take(&mut self.candidates).into_iter().rev() {
            let (before, ran) = (candidate.state, candidate.runs);
            if before != State::Kept
                && let Err(reason) =
                    candidate.advance(&self.device, next_undecided >= candidate.steps.end, may_time)
            {
                self.reasons[candidate.steps.start + 1..candidate.steps.end].fill(Some(reason));
                self.staleness = Staleness::ListAndMemory;
                continue;
            }
            if candidate.state != State::Kept {
                next_undecided = candidate.steps.start;
            }
            if candidate.state == State::Kept && before != State::Kept {
                self.staleness = Staleness::ListAndMemory;
            } else if candidate.runs != ran && self.staleness == Staleness::Nothing {
                self.staleness = Staleness::List;
            }
            remaining.push(candidate);
        }
        remaining.reverse();
        self.candidates = remaining;
    }

    /// Takes the error that an execution has ended with, and gives it as its task would have.
    pub fn after_failure(&mut self, failure: (usize, Error)) -> (usize, Error) {
        if !self.notes.is_empty() && self.staleness == Staleness::Nothing {
            self.staleness = Staleness::List;
        }
        std::mem::take(&mut self.notes).explain(failure)
    }

    /// Each task but the first, with why it is not fused with the one before unless it is.
    pub fn seams(&self) -> impl Iterator<Item = (usize, Option<&str>)> {
        let mut pending = vec![!matches!(self.search, SearchState::Done); self.written.len()];
        self.candidates.iter().for_each(|it| pending[it.steps.start + 1..it.steps.end].fill(true));
        let mut is_fused = vec![false; self.written.len()];
        self.launches.iter().for_each(|it| is_fused[it.steps.start + 1..it.steps.end].fill(true));
        let seams = (1..self.written.len())
            .filter(|at| self.written[at - 1].task != self.written[*at].task);
        seams.map(move |at| {
            let reason = match &self.reasons[at] {
                _ if self.fusing == Fusing::Off => "fusion is turned off",
                _ if pending[at] => "fusion is still being tried",
                reason => reason.as_deref().unwrap_or("the device fuses nothing"),
            };
            (self.written[at].task, (!is_fused[at]).then_some(reason))
        })
    }
}
