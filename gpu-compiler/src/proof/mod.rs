//! Proves, from the real sizes and scalars of a launch, what its kernel can and cannot do.
//!
//! The evaluator runs the kernel's IR once over all work-items together, with each integer as a
//! range and a linear form. It never assumes that a check has passed, because on a device an item
//! that has faulted goes on. Whatever it cannot show stays checked.
#![cfg(feature = "link")]

mod access;
mod arithmetic;
mod equation;
mod evaluate;
mod expr;
mod family;
mod form;
mod knowledge;
mod loops;
mod motion;
mod overlap;
mod progression;
mod sharing;
mod strides;
mod survey;
mod value;

#[cfg(test)]
mod tests;

pub use family::{Family, Key};
pub(crate) use form::gcd;
pub use overlap::Doubt;
pub use sharing::Sharing;
pub use strides::Strides;
pub use survey::Survey;
pub(crate) use survey::{Index, Reach};

use crate::Kernel;
use crate::ir::{Role, SiteId};
use std::ops::Range;

/// All that a proof depends on.
pub struct Question<'a> {
    /// The scalars, then what the setup exports.
    pub words: &'a [u64],
    /// The lengths of the caller's arrays.
    pub lens: &'a [usize],
    /// The size of the whole range.
    pub size: [usize; 3],
    /// The ids of the work-items in question: not empty, and whole groups in a work-group kernel.
    pub items: [Range<usize>; 3],
    /// The size of a group; all ones unless it is a work-group kernel.
    pub group: [usize; 3],
    /// The passes in question.
    pub passes: Range<usize>,
}

/// What holds of every work-item in question.
#[derive(Clone)]
pub struct Proof {
    /// The sites that might fault, in order.
    pub unproved: Vec<SiteId>,
    /// The first of those that depends on no data, and that a fast CPU body therefore lacks.
    pub needed_on_host: Option<SiteId>,
    /// One for each of the kernel's arrays.
    pub sharing: Vec<Sharing>,
    /// One for each array that is [checked](Sharing::Checked), in order.
    pub doubts: Vec<Doubt>,
    /// Whether a checked launch that meets no sharing [clears](Self::after_check) those for good.
    pub may_be_cleared: bool,
    /// One for each of the caller's arrays.
    pub footprints: Vec<Footprint>,
    /// Whether the check of an earlier launch has found the items apart.
    pub is_cleared: bool,
    /// A guess at the operations that one work-item does.
    pub cost: f64,
    /// A guess at how neighbouring work-items use memory.
    pub strides: Strides,
    /// Whether the kernel was too involved to evaluate, so that nothing is proved.
    pub gave_up: bool,
}

/// How the work-items use one array.
#[derive(Clone, Debug, PartialEq)]
pub struct Footprint {
    /// Holds every element that is read or written.
    pub window: Range<usize>,
    /// Whether any may be written.
    pub is_written: bool,
    /// Whether all of the window is written and none of it read, unless there is a fault.
    pub is_overwritten: bool,
}

impl Footprint {
    /// All that the role allows.
    pub fn whole(len: usize, role: Role) -> Self {
        Self { window: 0..len, is_written: role != Role::Read, is_overwritten: false }
    }

    /// Widens it to element 0 of an array of this length.
    fn include_first(&mut self, len: usize) {
        let window = 0..self.window.end.max(len.min(1));
        self.is_overwritten &= window == self.window;
        self.window = window;
    }

    /// That of two separate sets of work-items together.
    pub fn joined(&self, other: &Self) -> Self {
        let (own, theirs) = (&self.window, &other.window);
        if own.is_empty() || theirs.is_empty() {
            return if own.is_empty() { other } else { self }.clone();
        }
        let window = own.start.min(theirs.start)..own.end.max(theirs.end);
        let has_no_gap = window.len() == own.len() + theirs.len();
        let is_overwritten = self.is_overwritten && other.is_overwritten && has_no_gap;
        Self { window, is_written: self.is_written || other.is_written, is_overwritten }
    }
}

impl Proof {
    /// Answers a question.
    pub fn new(kernel: &Kernel, question: &Question) -> Self {
        evaluate::prove(kernel, question, question, 0).unwrap_or_else(|| {
            let footprints = question.lens.iter().zip(&kernel.arrays);
            let written = footprints.clone().enumerate().filter(|(_, it)| it.1.role == Role::Write);
            let mut doubts = written.map(|(id, (len, _))| Doubt::whole(id, 0..*len)).collect();
            Self {
                unproved: kernel.sites.clone(),
                needed_on_host: kernel.sites.first().copied(),
                sharing: sharing::resolve(kernel, question.words, &mut doubts),
                may_be_cleared: sharing::may_be_cleared(kernel, &doubts),
                is_cleared: false,
                doubts,
                footprints: footprints
                    .map(|(len, array)| Footprint::whole(*len, array.role))
                    .collect(),
                cost: 1e6,
                strides: Strides::default(),
                gave_up: true,
            }
        })
    }

    /// The first of the caller's arrays in which one work-item might touch an element that another writes.
    pub fn shared_array(&self) -> Option<usize> {
        self.sharing[..self.footprints.len()].iter().position(|it| *it != Sharing::Apart)
    }

    /// Whether an array is reduced or checked.
    #[inline]
    pub fn is_guarded(&self) -> bool {
        self.sharing.iter().any(|it| matches!(it, Sharing::Reduced(_) | Sharing::Checked))
    }

    /// What holds once a check has run to its end, and has found the items apart or not.
    pub fn after_check(&self, are_apart: bool) -> Self {
        let mut proof = Self { may_be_cleared: false, is_cleared: are_apart, ..self.clone() };
        if are_apart {
            proof.doubts.drain(..).for_each(|it| proof.sharing[it.array] = Sharing::Apart);
        }
        proof
    }

    /// Whether any work-item might fault.
    pub fn may_fault(&self) -> bool {
        !self.unproved.is_empty()
    }
}
