//! Proves, from the real sizes and scalars of a launch, what its kernel can and cannot do.
//!
//! The evaluator runs the kernel's IR once over all work-items together, with each integer as a
//! range and a linear form. It never assumes that a check has passed, because on a device an item
//! that has faulted goes on. Whatever it cannot show stays checked.

mod access;
mod arithmetic;
mod evaluate;
mod expr;
mod form;
mod knowledge;
mod loops;
mod strides;
mod value;

#[cfg(test)]
mod tests;

pub use strides::Strides;

use crate::Kernel;
use crate::analysis::Interval;
use crate::ir::{Role, SiteId};
use std::ops::{Range, RangeInclusive};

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
pub struct Proof {
    /// The sites that might fault, in order.
    pub unproved: Vec<SiteId>,
    /// The first of those that depends on no data, and that a fast CPU body therefore lacks.
    pub needed_on_host: Option<SiteId>,
    /// The first array in which one work-item might touch an element that another writes.
    pub shared_array: Option<usize>,
    /// One for each of the caller's arrays.
    pub footprints: Vec<Footprint>,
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
}

impl Proof {
    /// Answers a question.
    pub fn new(kernel: &Kernel, question: &Question) -> Self {
        evaluate::prove(kernel, question, None).unwrap_or_else(|| {
            let footprints = question.lens.iter().zip(&kernel.arrays);
            Self {
                unproved: kernel.sites.clone(),
                needed_on_host: kernel.sites.first().copied(),
                shared_array: kernel.arrays.iter().position(|array| array.role == Role::Write),
                footprints: footprints
                    .map(|(len, array)| Footprint::whole(*len, array.role))
                    .collect(),
                cost: 1e6,
                strides: Strides::default(),
                gave_up: true,
            }
        })
    }

    /// Answers it for each of some values of the integer at a position among the kernel's values,
    /// unless the kernel is too involved.
    pub fn for_each(
        kernel: &Kernel,
        question: &Question,
        position: usize,
        values: RangeInclusive<i128>,
    ) -> Option<Self> {
        evaluate::prove(
            kernel,
            question,
            Some((position, Interval::new(*values.start(), *values.end()))),
        )
    }

    /// Whether any work-item might fault.
    pub fn may_fault(&self) -> bool {
        !self.unproved.is_empty()
    }
}
