//! Builds the forms for one set of facts, and times them against each other.

use super::class::{Key, Winner, note_numbers};
use super::{Advice, SetId};
use crate::backend::Job;
use crate::backend::common::background::is_ending;
use crate::backend::common::tuner::Contest;
use crate::backend::driven::build::Built;
use crate::backend::driven::driver::Driver;
use crate::backend::driven::programs::Builder;
use crate::variant::Reason;
use crate::{Result, lock};
use gpu_compiler::emit::Request;
use gpu_compiler::schedule::{Facts, Numbers, Schedule, Search, Variant, specialise};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

/// The forms that are built for one set of facts.
const MOST_CANDIDATES: usize = 5;
/// The specialised programs that one kernel gets.
const MOST_PROGRAMS: usize = 64;

/// One form, which is its program's last entry.
pub struct Specialised<D: Driver> {
    pub facts: Facts,
    schedule: Schedule,
    pub program: Built<D>,
}

/// The forms for one set of facts, and their contest, in which the first program's comes last.
pub struct FormSet<D: Driver> {
    shared: &'static Shared<D>,
    is_being_built: bool,
    contest: Contest,
}

/// What a set shares with the thread that builds its forms.
struct Shared<D: Driver> {
    facts: Facts,
    /// What won in an earlier process.
    known_winner: Option<Winner>,
    built: Mutex<Vec<&'static Specialised<D>>>,
    is_complete: AtomicBool,
}

impl<D: Driver> Specialised<D> {
    /// Builds it, unless the kernel has such a form already.
    fn of(builder: Builder<D>, facts: &Facts, schedule: Schedule) -> Result<&'static Self> {
        let all = &builder.programs.specialised;
        if let Some(known) =
            lock(all).iter().find(|it| it.schedule == schedule && it.facts.agree(facts))
        {
            return Ok(known);
        }
        // With no mapping, the plain form takes the edges.
        let forms = [Schedule::PLAIN, schedule].map(Variant::Tuned);
        let request = Request {
            variants: &forms[usize::from(schedule.mapping.is_some())..],
            kept: &facts.kept,
            facts: Some(facts),
            target: builder.target(),
            only_group: None,
            has_comments: false,
        };
        let program = Built::new(builder.device, builder.instance, &request)?;
        let new = Box::leak(Box::new(Self { facts: facts.clone(), schedule, program }));
        lock(all).push(new);
        Ok(new)
    }
}

/// For a test: the form at a position among all that apply to the job and have a mapping, or have
/// none, with all its numbers fixed or none.
pub fn forced<D: Driver>(
    builder: Builder<D>,
    job: &Job,
    (is_mapped, position): (bool, usize),
    is_fixed: bool,
) -> Option<&'static Specialised<D>> {
    let mut numbers = Numbers::new();
    note_numbers(job, &mut numbers);
    let fixed = vec![is_fixed; numbers.len()];
    let facts = Key::of(job).facts(&job.proof.unproved, numbers, fixed);
    // A test goes through the list, which is slow to make.
    static LATEST: Mutex<Option<(u64, Facts, Vec<Schedule>)>> = Mutex::new(None);
    let known = lock(&LATEST).clone().filter(|it| it.0 == builder.hash() && it.1 == facts);
    let mut all = known
        .map_or_else(|| specialise(job.instance, &facts, builder.target(), Search::All), |it| it.2);
    *lock(&LATEST) = Some((builder.hash(), facts.clone(), all.clone()));
    let items = job.tile.items();
    all.retain(|it| it.mapping.map_or(!is_mapped, |it| is_mapped && it.has_room_for(items)));
    let schedule = *all.get(position)?;
    let form = Specialised::of(builder, &facts, schedule);
    Some(form.unwrap_or_else(|error| panic!("{schedule:?} fails: {error}")))
}

impl<D: Driver> Shared<D> {
    /// Builds the forms, or with `only_first` the most promising.
    fn build(&self, builder: Builder<D>, only_first: bool) {
        let (instance, search) = (builder.instance, Search::Best(MOST_CANDIDATES));
        let mut schedules = specialise(instance, &self.facts, builder.target(), search);
        if self.has_won(None) || schedules.iter().any(|it| self.has_won(Some(*it))) {
            schedules.retain(|it| self.has_won(Some(*it)));
        }
        let is_partial = only_first && schedules.len() > 1;
        let mut built = Vec::new();
        for schedule in schedules.into_iter().take(if only_first { 1 } else { usize::MAX }) {
            if is_ending() || lock(&builder.programs.specialised).len() >= MOST_PROGRAMS {
                break;
            }
            match Specialised::of(builder, &self.facts, schedule) {
                Ok(form) => built.push(form),
                Err(error) => log::warn!(
                    "a tuned form of kernel `{}` cannot be built: {error}",
                    instance.name()
                ),
            }
            built.clone_into(&mut lock(&self.built));
        }
        self.is_complete.store(!is_partial, Ordering::Release);
    }

    fn has_won(&self, schedule: Option<Schedule>) -> bool {
        self.known_winner.is_some_and(|winner| winner == Winner::of(schedule))
    }
}

impl<D: Driver> FormSet<D> {
    pub fn new(facts: Facts, known_winner: Option<Winner>) -> Self {
        let (built, is_complete) = Default::default();
        let shared = Box::leak(Box::new(Shared { facts, known_winner, built, is_complete }));
        Self { shared, is_being_built: false, contest: Contest::default() }
    }

    pub fn facts(&self) -> &Facts {
        &self.shared.facts
    }

    pub fn admits(&self, numbers: &Numbers) -> bool {
        self.facts().admit(numbers)
    }

    /// Waits for that build.
    pub fn build_best_guess(&self, builder: Builder<D>) {
        self.shared.build(builder, true);
    }

    /// Any launch but the kernel's first starts to build what is missing.
    pub fn advise(
        &mut self,
        builder: Builder<D>,
        id: SetId,
        is_first_launch: bool,
    ) -> Option<Advice<D>> {
        let shared = self.shared;
        if !shared.is_complete.load(Ordering::Acquire) {
            if !is_first_launch
                && !std::mem::replace(&mut self.is_being_built, true)
                && let Err(error) =
                    builder.device.builds.start(move || shared.build(builder, false))
            {
                log::warn!(
                    "no thread can start to build kernel `{}`: {error}",
                    builder.instance.name()
                );
                shared.is_complete.store(true, Ordering::Release);
            }
            let form = lock(&shared.built).first().copied();
            return Some(Advice { form, trial: None, awaits: Some(Reason::Building) });
        }
        let built = lock(&shared.built);
        let (position, is_trial) = match built[..] {
            // Only an earlier winner is built, and the first program's form needs no build.
            [] | [_] if shared.has_won(built.first().map(|it| it.schedule)) => (0, false),
            [] => return None,
            _ => self.contest.pick(built.len() + 1),
        };
        Some(Advice {
            form: built.get(position).copied(),
            trial: is_trial.then_some(id),
            awaits: is_trial.then_some(Reason::Timed),
        })
    }

    /// Takes the time of a trial, and gives the winner if that decides the contest.
    pub fn record(&mut self, builder: Builder<D>, time: f64) -> Option<Winner> {
        let built = lock(&self.shared.built).clone();
        let schedule = |position: usize| built.get(position).map(|it| it.schedule);
        log::debug!(
            "kernel `{}` took {time:.3e} s for a unit of work with {:?}",
            builder.instance.name(),
            schedule(self.contest.pick(built.len() + 1).0)
        );
        self.contest.record(time, built.len() + 1, false).map(|it| Winner::of(schedule(it)))
    }
}
