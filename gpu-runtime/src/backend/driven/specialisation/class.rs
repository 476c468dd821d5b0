//! Launches that are alike within factors of two, and what the disk cache keeps of them.

use crate::backend::Job;
use crate::backend::common::choice::is_narrow;
use crate::backend::common::disk_cache::{CACHE, hash};
use crate::kernel::Role;
use crate::range::per_dimension;
use gpu_compiler::ir::SiteId;
use gpu_compiler::schedule::{Facts, Numbers, Schedule};

pub struct Class {
    key: Key,
    kept: Vec<SiteId>,
    /// The latest value of each number, and the one before that was another.
    latest: Numbers,
    earlier: Numbers,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Key {
    /// The logarithms of the range and of an item's cost.
    sizes: [u32; 4],
    is_independent: bool,
    is_narrow: bool,
}

/// Names a schedule, or the first program's form, in a way that outlasts the process.
#[derive(Clone, Copy, PartialEq)]
pub struct Winner(u64);

impl Winner {
    pub fn of(schedule: Option<Schedule>) -> Self {
        Self(hash(format!("{schedule:?}").as_bytes()))
    }
}

/// Lists the job's sizes, lengths and integer scalars, any of which a form could take for granted.
pub fn note_numbers(job: &Job, numbers: &mut Numbers) {
    let ids = per_dimension(|it| job.tile.range(it));
    job.instance.note_numbers(ids, job.size, &|id| job.arrays[id].len, job.words, numbers);
}

impl Key {
    pub fn of(job: &Job) -> Self {
        let [width, height, depth] = job.tile.size().map(usize::ilog2);
        let mut arrays = job.instance.arrays.iter().zip(&job.proof.footprints);
        let is_independent = job.proof.shared_array().is_none()
            && arrays.all(|(it, used)| it.role != Role::Write || used.is_written);
        let sizes = [width, height, depth, job.proof.cost.log2() as u32];
        Self { sizes, is_independent, is_narrow: is_narrow(job) }
    }

    pub fn facts(self, kept: &[SiteId], numbers: Numbers, fixed: Vec<bool>) -> Facts {
        let Self { is_independent, is_narrow, .. } = self;
        Facts { numbers, fixed, kept: kept.to_vec(), is_independent, is_narrow }
    }
}

impl Class {
    pub fn new(key: Key, kept: &[SiteId], numbers: &Numbers) -> Self {
        Self { key, kept: kept.to_vec(), latest: numbers.clone(), earlier: numbers.clone() }
    }

    pub fn is(&self, key: Key, kept: &[SiteId]) -> bool {
        self.key == key && self.kept == kept
    }

    /// Fixes the numbers that are as they were, and marks as `changing` those with a third value.
    pub fn facts_for(&mut self, numbers: &Numbers, changing: &mut [bool]) -> Facts {
        let mut fixed = Vec::new();
        for (at, &number) in numbers.iter().enumerate() {
            let (latest, earlier) = (&mut self.latest[at], &mut self.earlier[at]);
            changing[at] |= latest != earlier && ![*latest, *earlier].contains(&number);
            fixed.push(*latest == number && !changing[at]);
            if *latest != number {
                *earlier = std::mem::replace(latest, number);
            }
        }
        self.key.facts(&self.kept, numbers.clone(), fixed)
    }

    fn cache_key(&self, program: u64) -> String {
        format!("specialised form of {program:x} for {:?} {:?}", self.key, self.kept)
    }

    /// An entry is the winner, and then each number and whether it is fixed, as words.
    pub fn stored(&self, program: u64) -> Option<(Facts, Winner)> {
        let bytes = CACHE.load(&self.cache_key(program))?;
        let words = Vec::from_iter(bytes.as_chunks().0.iter().map(|it| u64::from_le_bytes(*it)));
        let (winner, rest) =
            words.split_first().filter(|it| it.1.len() == 2 * self.latest.len())?;
        let (numbers, fixed) = rest.split_at(self.latest.len());
        let fixed = fixed.iter().map(|it| *it != 0).collect();
        let facts = self.key.facts(&self.kept, numbers.to_vec(), fixed);
        facts.admit(&self.latest).then_some((facts, Winner(*winner)))
    }

    pub fn store(&self, program: u64, facts: &Facts, winner: Winner) {
        let mut words = [&[winner.0], &facts.numbers[..]].concat();
        words.extend(facts.fixed.iter().map(|it| u64::from(*it)));
        let bytes = Vec::from_iter(words.iter().flat_map(|it| it.to_le_bytes()));
        CACHE.store(&self.cache_key(program), &bytes);
    }
}
