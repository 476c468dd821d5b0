//! Proves, from the real sizes and scalars of a launch, what its kernel can and cannot do.
//!
//! The evaluator runs a function's access table once over all work-items together, with each
//! integer as a range and a linear form. It never assumes that a check has passed, because on a
//! device an item that has faulted goes on. Whatever it cannot show stays checked.

mod access;
mod arithmetic;
mod evaluate;
mod form;
mod knowledge;
mod loops;
mod term;
mod value;

#[cfg(test)]
mod tests;

use crate::kernel::{Instance, Role};
use crate::range::Tile;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, Mutex};

/// All that a proof depends on.
pub struct Question<'a> {
    /// The scalars, then what the setup exports.
    pub words: &'a [u64],
    /// The lengths of the caller's arrays.
    pub lens: &'a [usize],
    pub size: [usize; 3],
    /// The work-items in question: not empty, and whole groups in a work-group kernel.
    pub tile: Tile,
    pub group: [usize; 3],
    pub passes: Range<usize>,
}

pub struct Proof {
    /// Whether every check that the fast variants leave out is proved.
    pub allows_fast: bool,
    /// Whether no work-item touches an element that another writes.
    pub is_disjoint: bool,
    /// The numbers of the sites that might fault.
    pub unproved: Vec<usize>,
    /// One for each of the caller's arrays.
    pub footprints: Vec<Footprint>,
    /// A guess at the operations that one work-item does.
    pub cost: f64,
}

/// How the work-items use one array.
#[derive(Clone, Debug, PartialEq)]
pub struct Footprint {
    /// Holds every element that is read or written.
    pub window: Range<usize>,
    pub is_written: bool,
    /// Whether all of the window is written and none of it read, unless there is a fault.
    pub is_overwritten: bool,
}

impl Footprint {
    pub fn whole(len: usize, role: Role) -> Self {
        Self { window: 0..len, is_written: role != Role::Read, is_overwritten: false }
    }
}

impl Proof {
    pub fn new(instance: &Instance, question: &Question) -> Self {
        evaluate::prove(instance, question)
            .unwrap_or_else(|| Self::nothing(instance, question.lens))
    }

    /// For a kernel that is too involved to evaluate.
    pub fn nothing(instance: &Instance, lens: &[usize]) -> Self {
        let footprints = lens.iter().zip(&instance.arrays);
        Self {
            allows_fast: false,
            is_disjoint: false,
            unproved: instance.kept_sites(false).map(|(number, _)| number).collect(),
            footprints: footprints.map(|(len, array)| Footprint::whole(*len, array.role)).collect(),
            cost: 1e6,
        }
    }

    pub fn may_fault(&self) -> bool {
        !self.unproved.is_empty()
    }
}

/// The latest proofs of one instance, so that a launch like an earlier one proves nothing.
#[derive(Default)]
pub struct Proofs(Mutex<VecDeque<(Key, Arc<Proof>)>>);

type Key = smallvec::SmallVec<[u64; 32]>;

const REMEMBERED: usize = 16;

impl Proofs {
    pub fn answer(&self, instance: &Instance, question: &Question) -> Arc<Proof> {
        let key = key(instance, question);
        if let Some((_, known)) = crate::lock(&self.0).iter().find(|(other, _)| *other == key) {
            return Arc::clone(known);
        }
        let proof = Arc::new(Proof::new(instance, question));
        let mut remembered = crate::lock(&self.0);
        remembered.truncate(REMEMBERED - 1);
        remembered.push_front((key, Arc::clone(&proof)));
        proof
    }
}

/// Leaves out the floats, which no proof looks at.
fn key(instance: &Instance, question: &Question) -> Key {
    let (Question { lens, size, tile, group, passes, .. }, mut words) = (question, question.words);
    let mut key = Key::new();
    for sizes in [*lens, size, &tile.start, &tile.end, group, &[passes.start, passes.end]] {
        sizes.iter().for_each(|size| key.push(*size as u64));
    }
    for (param, _) in instance.main().values() {
        let ty = &instance.main().types[param.slot];
        let value = words.split_off(..ty.word_count()).unwrap_or_default();
        if !ty.scalar().is_some_and(|scalar| scalar.is_float()) {
            key.extend_from_slice(value);
        }
    }
    key
}
