//! Launches that are alike within factors of two, and what the disk cache keeps of them.

use super::Choice;
use crate::backend::Job;
use crate::backend::driven::driver::Driver;
use crate::backend::driven::programs::disk_cache::{CACHE, hash};
use gpu_compiler::ir::SiteId;
use gpu_compiler::schedule::{Facts, Numbers, Schedule};

pub struct Class {
    pub key: Key,
    checks: Vec<SiteId>,
    /// What the cache knows it by.
    name: String,
    /// The latest value of each number, and the last one that differed from it.
    latest: Numbers,
    earlier: Numbers,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Key {
    /// The logarithms of the range and of an item's cost.
    sizes: [u32; 4],
    group: Option<[usize; 3]>,
    is_independent: bool,
    is_narrow: bool,
    pub is_specialised: bool,
}

/// Names a choice in a way that outlasts the process.
#[derive(Clone, Copy, PartialEq)]
pub struct Winner {
    pub is_specialised: bool,
    name: u64,
}

/// The numbers of a kernel's launches: the sizes, lengths and integer scalars that a variant could
/// take for granted.
#[derive(Default)]
pub struct History {
    /// Those of the launch in hand, and of the one before.
    numbers: Numbers,
    previous: Numbers,
    /// Those that are never fixed again: the ones that have had three values in one class, and the
    /// ones that have moved by one, as a position does.
    changing: Vec<bool>,
}

impl Winner {
    pub fn new(is_specialised: bool, schedule: Schedule, group_items: usize) -> Self {
        Self { is_specialised, name: hash(format!("{schedule:?} {group_items}").as_bytes()) }
    }

    pub fn of<D: Driver>(it: Choice<D>) -> Self {
        Self::new(it.program.is_specialised, it.entry.variant.schedule, it.group_items)
    }
}

impl History {
    /// Takes in a job, and gives its numbers.
    pub fn note(&mut self, job: &Job) -> &Numbers {
        std::mem::swap(&mut self.numbers, &mut self.previous);
        let (ids, len_of) = (job.tile.ranges(), |id: usize| job.arrays[id].len);
        job.instance.note_numbers(ids, job.size, &len_of, job.words, &mut self.numbers);
        self.changing.resize(self.numbers.len(), false);
        for (at, previous) in self.previous.iter().enumerate() {
            self.changing[at] |= previous.abs_diff(self.numbers[at]) == 1;
        }
        &self.numbers
    }
}

impl Key {
    pub fn of(job: &Job, is_specialised: bool) -> Self {
        let [width, height, depth] = job.tile.size().map(usize::ilog2);
        let is_independent = job.instance.is_independent(job.proof);
        let sizes = [width, height, depth, job.proof.cost.log2() as u32];
        Self { sizes, group: job.group, is_independent, is_narrow: job.is_narrow(), is_specialised }
    }

    pub fn facts(self, checks: &[SiteId], numbers: Numbers, fixed: Vec<bool>) -> Facts {
        let Self { is_independent, is_narrow, .. } = self;
        Facts { numbers, fixed, kept: checks.to_vec(), is_independent, is_narrow }
    }
}

impl Class {
    /// `owner` tells the kernel and the device from others.
    pub fn new(key: Key, job: &Job, owner: u64, numbers: &Numbers) -> Self {
        let checks = job.proof.unproved.clone();
        let name = format!("winner of {owner:x} for {key:?} {checks:?}");
        Self { key, checks, name, latest: numbers.clone(), earlier: numbers.clone() }
    }

    pub fn is(&self, key: Key, job: &Job) -> bool {
        self.key == key && self.checks == job.proof.unproved
    }

    /// Fixes the latest numbers that are as they were, and notes those with a third value.
    pub fn facts_for(&mut self, History { numbers, changing, .. }: &mut History) -> Facts {
        let mut fixed = Vec::new();
        for (at, &number) in numbers.iter().enumerate() {
            let (latest, earlier) = (&mut self.latest[at], &mut self.earlier[at]);
            changing[at] |= latest != earlier && ![*latest, *earlier].contains(&number);
            fixed.push(self.key.is_specialised && *latest == number && !changing[at]);
            if *latest != number {
                *earlier = std::mem::replace(latest, number);
            }
        }
        self.key.facts(&self.checks, numbers.clone(), fixed)
    }

    /// A record is a list of words: the winner's two, the numbers, and whether each is fixed.
    pub fn store(&self, facts: &Facts, winner: Winner) {
        let mut words = [&[winner.is_specialised.into(), winner.name], &facts.numbers[..]].concat();
        words.extend(facts.fixed.iter().map(|it| u64::from(*it)));
        CACHE.store(&self.name, &Vec::from_iter(words.iter().flat_map(|it| it.to_le_bytes())));
    }

    /// The record of an earlier process, if its facts hold of the latest launch.
    pub fn stored(&self) -> Option<(Facts, Winner)> {
        let bytes = CACHE.load(&self.name)?;
        let words = Vec::from_iter(bytes.as_chunks().0.iter().map(|it| u64::from_le_bytes(*it)));
        let (&[is_specialised, name], rest) =
            words.split_first_chunk().filter(|it| it.1.len() == 2 * self.latest.len())?;
        let (numbers, fixed) = rest.split_at(self.latest.len());
        let fixed = fixed.iter().map(|it| *it != 0).collect();
        let facts = self.key.facts(&self.checks, numbers.to_vec(), fixed);
        let winner = Winner { is_specialised: is_specialised != 0, name };
        facts.admit(&self.latest).then_some((facts, winner))
    }
}
