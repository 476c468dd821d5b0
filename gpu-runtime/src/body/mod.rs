//! What the CPU bodies that the macros generate are given, and what they call.
#![allow(missing_docs)]

mod context;
mod frame;
mod setup;
mod site;
mod view;

pub use context::{
    CHECK_ALL, Context, Fault, Flow, KeptConstant, Observer, address, field, float, neutral,
    read_field, rounds,
};
pub use frame::{Frame, LANES};
pub use setup::Setup;
pub use site::{Definition, Site};
pub use view::{AccessMode, View};

use crate::range::Tile;

pub type Body = unsafe fn(&Frame, &Tile, &mut Context<'_>) -> Flow;

/// The CPU code of an instance.
#[derive(Clone, Copy)]
pub struct Bodies {
    pub setup: unsafe fn(&Frame, &mut Setup, &mut Context<'_>) -> Flow,
    pub checked: Body,
    /// The fast bodies make only the checks that depend on data. This one runs one item at a time.
    pub plain: Option<Body>,
    /// This one runs [`LANES`] items together.
    pub interleaved: Option<Body>,
}
