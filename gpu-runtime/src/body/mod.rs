//! What the CPU bodies that the macros generate are given, and what they call.
#![allow(missing_docs)]

mod context;
mod frame;
mod lanes;
mod observer;
mod operations;
mod printout;
mod setup;
mod sieve;
mod site;
mod tallies;
mod view;

pub use crate::value::{AccessMode, View};
pub use context::{CHECK_ALL, Context, Fault, Flow, KeptConstant};
pub use frame::{Frame, Input, Inputs};
pub use lanes::*;
pub use observer::{Access, Observer};
pub use operations::*;
#[cfg(feature = "testing")]
pub use printout::printed;
pub use printout::{Line, Lines, Printout};
pub use setup::Setup;
pub use sieve::{MOST_SIFTED_BYTES, PARTS_IN_WORD, Sieve, Sifted, share_a_store};
pub use site::{Definition, Site};
pub use tallies::Tallies;

use crate::range::Tile;

pub type Body = unsafe fn(&Frame, &Tile, &mut Context<'_>) -> Flow;

/// The CPU code of an instance.
#[derive(Clone, Copy)]
pub struct Bodies {
    pub setup: unsafe fn(&Frame, &mut Setup, &mut Context<'_>) -> Flow,
    pub checked: Body,
    pub variants: HostVariants,
    /// One item at a time, with direct access. A kernel has either this or the interleaved bodies.
    pub plain: Option<Fast>,
    /// One item at a time, which reaches the arrays that it may write through relaxed atomics.
    pub shared: Option<Fast>,
    /// [`LANES`] items of a row together.
    pub wide: Option<Fast>,
    /// [`FEW_LANES`] items of a row together.
    pub few: Option<Fast>,
    /// Items of [`BLOCK_ROWS`] rows together.
    pub block: Option<Fast>,
}

/// A body that makes only the checks that depend on data.
#[derive(Clone, Copy)]
pub struct Fast {
    pub body: Body,
    /// The items that it runs together, in dimensions 0 and 1. Its tiles are multiples of those.
    pub lanes: [usize; 2],
}

/// What the macro has found out about a kernel's fast bodies.
#[derive(Clone, Copy)]
pub struct HostVariants {
    pub has_fast: bool,
    pub has_lanes: bool,
    pub has_block: bool,
    /// Whether an array has elements of over four bytes.
    pub has_long_elements: bool,
    /// Whether the interleaved bodies reach the arrays that they may write through relaxed atomics.
    pub lanes_may_share: bool,
    /// Whether running a work-item again changes nothing, since it reads no array that it may write.
    pub is_repeatable: bool,
}

impl HostVariants {
    pub const NONE: Self = Self {
        has_fast: false,
        has_lanes: false,
        has_block: false,
        has_long_elements: false,
        lanes_may_share: false,
        is_repeatable: false,
    };
}
