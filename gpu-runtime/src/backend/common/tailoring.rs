//! Gives a launch that comes again forms that are made for it, and finds the fastest of them.
//!
//! Launches that are alike within factors of two are a class. At a class's second launch the numbers
//! that have stayed the same are fixed, and a thread builds the schedules that the compiler
//! suggests. Meanwhile the first program runs. Then each form runs one of the user's launches, timed.
#![deny(unsafe_code)]

use super::background::{Builds, is_ending};
use super::choice::{Processor, is_narrow, seconds};
use super::disk_cache::{CACHE, hash};
use super::tuner::Contest;
use crate::backend::Job;
use crate::kernel::{Instance, Role};
use crate::range::per_dimension;
use crate::variant::Hindrance;
use crate::{Result, lock};
use gpu_compiler::Target;
use gpu_compiler::ir::SiteId;
use gpu_compiler::schedule::{Facts, Numbers, Schedule, Search, tailor};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

/// The forms that are built for one set of facts.
const MOST_CANDIDATES: usize = 5;
/// The classes, the sets of facts, and the programs that one kernel gets.
const MOST_CLASSES: usize = 128;
const MOST_ROUNDS: usize = 32;
const MOST_PROGRAMS: usize = 64;
/// A kernel's first launch waits for a form if it would otherwise take longer than that does to build.
const BUILD_SECONDS: f64 = 0.3;

/// Builds programs, which it calls `Program`s, for one kernel on one device.
pub trait Workshop: Copy + Send + 'static {
    type Program: Send + Sync + 'static;

    fn instance(self) -> &'static Instance;
    fn target(self) -> Target;
    fn builds(self) -> &'static Builds;
    /// Tells this kernel and device from others.
    fn hash(self) -> u64;
    /// Every program that it has built.
    fn shelf(self) -> &'static Mutex<Vec<&'static Tailored<Self::Program>>>;
    fn build(self, facts: &Facts, schedule: Schedule) -> Result<Self::Program>;
}

/// One form, which is its program's last entry.
pub struct Tailored<P> {
    pub facts: Facts,
    schedule: Schedule,
    pub program: P,
}

/// What one kernel's launches on a device have been.
pub struct Tailoring<P: 'static> {
    classes: Vec<Class<P>>,
    /// The numbers that are never fixed again: those that have had three values in one class, and
    /// those that have moved by one, as a position does.
    changing: Vec<bool>,
    rounds: usize,
    /// Those of the launch in hand, and of the one before.
    numbers: Numbers,
    previous: Numbers,
}

struct Class<P: 'static> {
    key: Key,
    kept: Vec<SiteId>,
    /// The latest value of each number, and the one before that was another.
    latest: Numbers,
    earlier: Numbers,
    rounds: Vec<Round<P>>,
}

#[derive(Clone, Copy, PartialEq, Debug)]
struct Key {
    /// The logarithms of the range and of an item's cost.
    sizes: [u32; 4],
    is_apart: bool,
    is_narrow: bool,
}

/// The forms for one set of facts, and their contest, in which the first program's comes last.
struct Round<P: 'static> {
    forms: &'static Forms<P>,
    has_begun: bool,
    contest: Contest,
}

struct Forms<P: 'static> {
    facts: Facts,
    /// The hash of the schedule that won in an earlier process.
    known_winner: Option<u64>,
    built: Mutex<Vec<&'static Tailored<P>>>,
    is_complete: AtomicBool,
}

/// What to run a job with.
pub struct Verdict<P: 'static> {
    /// `None` stands for the first program's best guess.
    pub form: Option<&'static Tailored<P>>,
    /// Where to record its time, if it is to be timed.
    pub trial: Option<Trial>,
    /// Set unless a like job would always get the same.
    pub awaits: Option<Hindrance>,
}

#[derive(Clone, Copy)]
pub struct Trial {
    class: usize,
    round: usize,
}

impl<P> Default for Tailoring<P> {
    fn default() -> Self {
        Self {
            classes: Vec::new(),
            changing: Vec::new(),
            rounds: 0,
            numbers: Numbers::new(),
            previous: Numbers::new(),
        }
    }
}

fn key_of(job: &Job) -> Key {
    let [width, height, depth] = job.tile.size().map(usize::ilog2);
    let mut arrays = job.instance.arrays.iter().zip(&job.proof.footprints);
    let is_apart = job.proof.shared_array.is_none()
        && arrays.all(|(it, used)| it.role != Role::Write || used.is_written);
    Key {
        sizes: [width, height, depth, job.proof.cost.log2() as u32],
        is_apart,
        is_narrow: is_narrow(job),
    }
}

fn facts_of(key: Key, kept: &[SiteId], numbers: Numbers, fixed: Vec<bool>) -> Facts {
    Facts { numbers, fixed, kept: kept.to_vec(), is_apart: key.is_apart, is_narrow: key.is_narrow }
}

fn note_numbers(job: &Job, numbers: &mut Numbers) {
    let ids = per_dimension(|it| job.tile.range(it));
    job.instance.note_numbers(ids, job.size, &|id| job.arrays[id].len, job.words, numbers);
}

fn hash_of(schedule: Option<Schedule>) -> u64 {
    hash(format!("{schedule:?}").as_bytes())
}

/// The form at a position among all that apply to the job and have a mapping, or have none, with
/// all its numbers fixed or none.
pub fn forced<W: Workshop>(
    workshop: W,
    job: &Job,
    (is_mapped, position): (bool, usize),
    is_fixed: bool,
) -> Option<&'static Tailored<W::Program>> {
    let mut numbers = Numbers::new();
    note_numbers(job, &mut numbers);
    let fixed = vec![is_fixed; numbers.len()];
    let facts = facts_of(key_of(job), &job.proof.unproved, numbers, fixed);
    // A test goes through the list, which is slow to make.
    static LATEST: Mutex<Option<(u64, Facts, Vec<Schedule>)>> = Mutex::new(None);
    let known = lock(&LATEST).clone().filter(|it| it.0 == workshop.hash() && it.1 == facts);
    let mut all = known
        .map_or_else(|| tailor(job.instance, &facts, workshop.target(), Search::All), |it| it.2);
    *lock(&LATEST) = Some((workshop.hash(), facts.clone(), all.clone()));
    let items = job.tile.items();
    all.retain(|it| it.mapping.map_or(!is_mapped, |it| is_mapped && it.has_room_for(items)));
    let schedule = *all.get(position)?;
    Some(
        made(workshop, &facts, schedule)
            .unwrap_or_else(|error| panic!("{schedule:?} fails: {error}")),
    )
}

fn made<W: Workshop>(
    workshop: W,
    facts: &Facts,
    schedule: Schedule,
) -> Result<&'static Tailored<W::Program>> {
    if let Some(known) =
        lock(workshop.shelf()).iter().find(|it| it.schedule == schedule && it.facts.agree(facts))
    {
        return Ok(known);
    }
    let program = workshop.build(facts, schedule)?;
    let new = Box::leak(Box::new(Tailored { facts: facts.clone(), schedule, program }));
    lock(workshop.shelf()).push(new);
    Ok(new)
}

impl<P: Send + Sync> Forms<P> {
    /// Builds them, or with `only_first` the most promising.
    fn build(&self, workshop: impl Workshop<Program = P>, only_first: bool) {
        let instance = workshop.instance();
        let mut schedules =
            tailor(instance, &self.facts, workshop.target(), Search::Best(MOST_CANDIDATES));
        let is_known = |it: Option<Schedule>| self.known_winner == Some(hash_of(it));
        if is_known(None) || schedules.iter().any(|it| is_known(Some(*it))) {
            schedules.retain(|it| is_known(Some(*it)));
        }
        let is_partial = only_first && schedules.len() > 1;
        let mut built = Vec::new();
        for schedule in schedules.into_iter().take(if only_first { 1 } else { usize::MAX }) {
            if is_ending() || lock(workshop.shelf()).len() >= MOST_PROGRAMS {
                break;
            }
            match made(workshop, &self.facts, schedule) {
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
}

impl<P: Send + Sync> Class<P> {
    fn cache_key(&self, workshop: impl Workshop) -> String {
        format!("tailored form of {:x} for {:?} {:?}", workshop.hash(), self.key, self.kept)
    }

    /// An entry is the winner's hash, and then each number and whether it is fixed, as words.
    fn stored(&self, workshop: impl Workshop) -> Option<(Facts, Option<u64>)> {
        let bytes = CACHE.load(&self.cache_key(workshop))?;
        let words: Vec<u64> =
            bytes.as_chunks().0.iter().map(|it| u64::from_le_bytes(*it)).collect();
        let (winner, rest) =
            words.split_first().filter(|it| it.1.len() == 2 * self.latest.len())?;
        let (numbers, fixed) = rest.split_at(self.latest.len());
        let facts = facts_of(
            self.key,
            &self.kept,
            numbers.to_vec(),
            fixed.iter().map(|it| *it != 0).collect(),
        );
        facts.admit(&self.latest).then_some((facts, Some(*winner)))
    }

    fn store(&self, workshop: impl Workshop, facts: &Facts, winner: Option<Schedule>) {
        let mut words = [&[hash_of(winner)], &facts.numbers[..]].concat();
        words.extend(facts.fixed.iter().map(|it| u64::from(*it)));
        CACHE.store(
            &self.cache_key(workshop),
            &words.iter().flat_map(|it| it.to_le_bytes()).collect::<Vec<_>>(),
        );
    }
}

impl<P: Send + Sync> Tailoring<P> {
    /// `None` if the job has no forms but the first program's.
    pub fn consult(
        &mut self,
        workshop: impl Workshop<Program = P>,
        device: Processor,
        job: &Job,
    ) -> Option<Verdict<P>> {
        let (key, kept, is_cold) = (key_of(job), &job.proof.unproved, self.classes.is_empty());
        std::mem::swap(&mut self.numbers, &mut self.previous);
        note_numbers(job, &mut self.numbers);
        let numbers = &self.numbers;
        self.changing.resize(numbers.len(), false);
        for (at, previous) in self.previous.iter().enumerate() {
            self.changing[at] |= previous.abs_diff(numbers[at]) == 1;
        }
        let known = self.classes.iter().position(|it| it.key == key && it.kept == *kept);
        if known.is_none() {
            if self.rounds == MOST_ROUNDS || self.classes.len() == MOST_CLASSES {
                return None;
            }
            let (latest, earlier) = (numbers.clone(), numbers.clone());
            self.classes.push(Class {
                key,
                kept: kept.clone(),
                latest,
                earlier,
                rounds: Vec::new(),
            });
        }
        let position = known.unwrap_or(self.classes.len() - 1);
        let class = &mut self.classes[position];
        let mut round = class.rounds.iter().position(|it| it.forms.facts.admit(numbers));
        if round.is_none() && self.rounds < MOST_ROUNDS {
            let mut fixed = Vec::new();
            for (at, &number) in numbers.iter().enumerate() {
                let (latest, earlier) = (&mut class.latest[at], &mut class.earlier[at]);
                self.changing[at] |= latest != earlier && ![*latest, *earlier].contains(&number);
                fixed.push(*latest == number && !self.changing[at]);
                if *latest != number {
                    *earlier = std::mem::replace(latest, number);
                }
            }
            let fresh = (facts_of(key, kept, numbers.clone(), fixed), None);
            let (facts, known_winner) = match known.is_none().then(|| class.stored(workshop)) {
                Some(Some(stored)) => stored,
                Some(None) if !is_cold || seconds(device, job) < BUILD_SECONDS => {
                    return Some(Verdict {
                        form: None,
                        trial: None,
                        awaits: Some(Hindrance::NotRepeated),
                    });
                }
                _ => fresh,
            };
            let forms = Box::leak(Box::new(Forms {
                facts,
                known_winner,
                built: Mutex::default(),
                is_complete: AtomicBool::new(false),
            }));
            if is_cold {
                forms.build(workshop, true);
            }
            (round, self.rounds) = (Some(class.rounds.len()), self.rounds + 1);
            class.rounds.push(Round { forms, has_begun: false, contest: Contest::default() });
        }
        let trial = Trial { class: position, round: round? };
        class.rounds[trial.round].verdict(workshop, trial, is_cold)
    }

    /// Takes the time of a trial, for a unit of work.
    pub fn record(&mut self, workshop: impl Workshop<Program = P>, trial: Trial, time: f64) {
        let Round { forms, contest, .. } = &mut self.classes[trial.class].rounds[trial.round];
        let (forms, built) = (*forms, lock(&forms.built).clone());
        let schedule = |position: usize| built.get(position).map(|it| it.schedule);
        log::debug!(
            "kernel `{}` took {time:.3e} s for a unit of work with {:?}",
            workshop.instance().name(),
            schedule(contest.pick(built.len() + 1).0)
        );
        if let Some(winner) = contest.record(time, built.len() + 1, false) {
            self.classes[trial.class].store(workshop, &forms.facts, schedule(winner));
        }
    }
}

impl<P: Send + Sync> Round<P> {
    fn verdict(
        &mut self,
        workshop: impl Workshop<Program = P>,
        trial: Trial,
        is_cold: bool,
    ) -> Option<Verdict<P>> {
        let forms = self.forms;
        if !forms.is_complete.load(Ordering::Acquire) {
            if !is_cold
                && !std::mem::replace(&mut self.has_begun, true)
                && let Err(error) = workshop.builds().start(move || forms.build(workshop, false))
            {
                log::warn!(
                    "no thread can start to build kernel `{}`: {error}",
                    workshop.instance().name()
                );
                forms.is_complete.store(true, Ordering::Release);
            }
            return Some(Verdict {
                form: lock(&forms.built).first().copied(),
                trial: None,
                awaits: Some(Hindrance::Building),
            });
        }
        let built = lock(&forms.built);
        let (position, is_trial) = match built[..] {
            [] => return None,
            [only] if forms.known_winner == Some(hash_of(Some(only.schedule))) => (0, false),
            _ => self.contest.pick(built.len() + 1),
        };
        Some(Verdict {
            form: built.get(position).copied(),
            trial: is_trial.then_some(trial),
            awaits: is_trial.then_some(Hindrance::Timed),
        })
    }
}
