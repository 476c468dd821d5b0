//! When one launch's proof holds of another: if they ask the same, or if it is a whole family's.

use super::{Footprint, Proof, Question, evaluate};
use crate::Kernel;
use smallvec::SmallVec;
use std::sync::Arc;

/// A family is not worth its proof with fewer steps.
const FEWEST_STEPS: u64 = 8;
const MOST_STEPS: u64 = 256;
/// The guess at a family's cost may be this many times that of its first launch.
const MOST_COST_RATIO: f64 = 1.5;

/// All that a proof looks at of a question.
#[derive(Clone, PartialEq)]
pub struct Key {
    /// The size, the starts and ends of the items and of the passes, and then the values' words.
    moving: SmallVec<[u64; 24]>,
    /// The group, and the lengths.
    fixed: SmallVec<[usize; 11]>,
}

/// Launches that each differ from the one before by the same step, with one proof for them all.
pub struct Family {
    first: Key,
    /// What each of the key's moving numbers gains. It is empty if there is only one launch.
    step: Vec<i64>,
    /// How many launches follow the first.
    steps: u64,
    /// Its footprints are those of all the launches together.
    pub proof: Arc<Proof>,
}

impl Key {
    /// Where the values' words start.
    const WORDS: usize = 11;

    /// It has zeros for the floats.
    pub fn of(kernel: &Kernel, question: &Question) -> Self {
        // Every field is named, since a proof that is taken for another launch's is unsound.
        let Question { words, lens, size, items: [x, y, z], group, passes } = question;
        let (mut moving, mut words) = (SmallVec::from_slice(&size.map(|it| it as u64)), *words);
        for range in [x, y, z, passes] {
            moving.extend_from_slice(&[range.start as u64, range.end as u64]);
        }
        for (_, ty) in &kernel.values {
            let value = words.split_off(..ty.word_count()).unwrap_or_default();
            let is_float = ty.scalar().is_some_and(|it| it.is_float());
            moving.extend_from_slice(if is_float { &[0] } else { value });
        }
        let mut fixed = SmallVec::from_slice(group);
        fixed.extend_from_slice(lens);
        Self { moving, fixed }
    }

    fn question(&self) -> Question<'_> {
        let number = |at: usize| self.moving[at] as usize;
        let range = |at| number(at)..number(at + 1);
        Question {
            words: &self.moving[Self::WORDS..],
            lens: &self.fixed[3..],
            size: [0, 1, 2].map(number),
            items: [3, 5, 7].map(range),
            group: [0, 1, 2].map(|at| self.fixed[at]),
            passes: range(9),
        }
    }

    fn step_from(&self, before: &Self) -> Option<Vec<i64>> {
        let pairs = (self.fixed == before.fixed).then(|| self.moving.iter().zip(&before.moving))?;
        pairs.map(|(now, before)| now.checked_signed_diff(*before)).collect()
    }

    /// Whether it comes so many steps after another.
    fn follows(&self, other: &Self, step: &[i64], times: i64) -> bool {
        let moved = |at: usize| other.moving[at].checked_add_signed(step[at].checked_mul(times)?);
        (0..step.len()).all(|at| moved(at) == Some(self.moving[at])) && self.fixed == other.fixed
    }
}

impl Family {
    /// That of one launch.
    pub fn single(first: Key, proof: Arc<Proof>) -> Self {
        Self { first, step: Vec::new(), steps: 0, proof }
    }

    /// Whether its proof is that of this launch alone.
    pub fn is_only(&self, key: &Key) -> bool {
        self.steps == 0 && self.first == *key
    }

    /// Whether its proof holds of this launch.
    pub fn has(&self, key: &Key) -> bool {
        let Some(at) = self.step.iter().position(|it| *it != 0) else { return self.is_only(key) };
        let distance = key.moving[at].checked_signed_diff(self.first.moving[at]);
        distance.and_then(|it| it.checked_div(self.step[at])).is_some_and(|times| {
            (0..=self.steps as i64).contains(&times) && key.follows(&self.first, &self.step, times)
        })
    }

    /// The launch before its first, if two of these families lead up to that by equal steps.
    pub fn predecessor<'a>(&self, latest_first: &'a [Self]) -> Option<&'a Key> {
        let leads_up = |(at, before): (usize, &'a Self)| {
            let step = self.first.step_from(&before.first).filter(|_| before.steps == 0)?;
            let mut earlier = latest_first[at + 1..].iter();
            earlier.any(|it| before.first.follows(&it.first, &step, 1)).then_some(&before.first)
        };
        latest_first.iter().enumerate().find_map(leads_up)
    }

    /// Goes on from a single launch as that did from the one `before`, as far as nothing less is proved.
    pub fn extended(&self, kernel: &Kernel, before: &Key) -> Option<Self> {
        // Guards would be sized for all the launches together, and one that needs none could get other bits.
        let step = self.first.step_from(before).filter(|_| !self.proof.is_guarded())?;
        let (first, before) = (self.first.question(), before.question());
        let prove = |steps| {
            let proof = evaluate::prove(kernel, &first, &before, steps)?;
            proof.is_as_good_as(&self.proof, first.lens).then_some((steps, proof))
        };
        let (mut best, mut too_many) = (prove(FEWEST_STEPS)?, MOST_STEPS + 1);
        let mut next = MOST_STEPS;
        while next > best.0 {
            match prove(next) {
                Some(longer) => best = longer,
                None => too_many = next,
            }
            next = best.0.midpoint(too_many);
        }
        Some(Self { first: self.first.clone(), step, steps: best.0, proof: Arc::new(best.1) })
    }
}

impl Proof {
    /// Whether a launch would run as fast with this proof as with its own, and clear the same faults.
    fn is_as_good_as(&self, own: &Self, lens: &[usize]) -> bool {
        let is_written_alike = |(array, len): (usize, &usize)| {
            let whole = |it: &Footprint| {
                (it.is_written && it.window.len() == *len).then_some(it.is_overwritten)
            };
            whole(&self.footprints[array]) == whole(&own.footprints[array])
        };
        (&self.unproved, self.needed_on_host, &self.sharing)
            == (&own.unproved, own.needed_on_host, &own.sharing)
            && self.cost < MOST_COST_RATIO * own.cost
            && lens.iter().enumerate().all(is_written_alike)
    }
}
