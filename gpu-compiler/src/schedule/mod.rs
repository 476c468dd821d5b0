//! How a kernel's work-items are laid over a device's threads. Every schedule gives the same bits,
//! but for those that reorder sums, under `reorder` or for `#[reduce]` arrays.
#![cfg(feature = "link")]

pub(crate) mod facts;
mod mapping;
mod request;

pub use facts::{Facts, Numbers};
pub(crate) use mapping::{Factor, MOST_SPREAD_ITEMS, OWNER_THREADS};
pub use mapping::{GroupCount, Mapping, Side, Teamwork, Units};
pub use request::{Lowered, Request};

use std::fmt;

/// Which work-items a thread runs, and how it computes their indices.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Schedule {
    /// How many work-items one thread runs, in dimensions 0 and 1.
    pub lanes: [usize; 2],
    /// The distance between a thread's work-items in dimension 0.
    pub stride: usize,
    /// Whether it computes indices in 32 bits, which needs all sizes to be below 2^31.
    pub narrow: bool,
    /// With a mapping, the other fields follow from it, and the variant takes any range in one command.
    pub mapping: Option<Mapping>,
}

impl Schedule {
    /// One work-item for each thread.
    pub const PLAIN: Self = Self { lanes: [1, 1], stride: 1, narrow: false, mapping: None };

    /// The schedule that a mapping describes.
    pub fn mapped(mapping: Mapping) -> Self {
        Self { lanes: mapping.lanes(), stride: 1, narrow: true, mapping: Some(mapping) }
    }

    /// Whether one thread runs several work-items together.
    pub fn is_interleaved(self) -> bool {
        self.lanes != [1, 1]
    }

    /// Whether it gives sums of products to the matrix units.
    pub fn uses_matrix_units(self) -> bool {
        self.mapping.is_some_and(|it| matches!(it.teamwork, Teamwork::Matrix { .. }))
    }

    /// Whether its innermost loops are unrolled.
    pub(crate) fn is_unrolled(self) -> bool {
        self.narrow && !self.is_interleaved()
    }

    /// How many work-items one thread runs.
    pub fn lane_count(self) -> usize {
        self.lanes[0] * self.lanes[1]
    }

    /// The work-items that a range must be a multiple of, in dimensions 0 and 1.
    pub fn unit(self) -> [usize; 2] {
        if self.mapping.is_some() { [1, 1] } else { [self.lanes[0] * self.stride, self.lanes[1]] }
    }
}

/// What it adds to the plain schedule, each part after a comma.
impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_interleaved() {
            write!(f, ", {} x {} work-items interleaved", self.lanes[0], self.lanes[1])?;
        }
        match self.mapping {
            Some(mapping) => write!(f, ", {mapping}"),
            None => f.write_str(if self.narrow { ", 32-bit indices" } else { "" }),
        }
    }
}

/// One entry point of a program.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Variant {
    /// The macro's C. It has every check, and makes those that the launch's mask asks for.
    AsWritten,
    /// The same checks and mask after the passes, where the macro's C will not do.
    Masked,
    /// Only the checks that its program was built to keep.
    Tuned(Schedule),
}

impl Variant {
    /// Its schedule.
    pub fn schedule(self) -> Schedule {
        match self {
            Self::AsWritten | Self::Masked => Schedule::PLAIN,
            Self::Tuned(schedule) => schedule,
        }
    }

    /// Whether a launch chooses its checks.
    pub fn is_masked(self) -> bool {
        !matches!(self, Self::Tuned(_))
    }
}
