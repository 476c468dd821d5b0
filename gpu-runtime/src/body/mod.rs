//! What the CPU bodies that the macros generate are given, and what they call.
#![allow(missing_docs)]

mod context;
mod frame;
mod setup;
mod site;
mod view;

pub use context::{
    Context, Flow, KeptConstant, Observer, address, field, float, neutral, read_field, rounds,
};
pub use frame::{Frame, LANES};
pub use setup::Setup;
pub use site::Site;
pub use view::{AccessMode, View};

use crate::range::Tile;

pub type Body = unsafe fn(&Frame, &Tile, &mut Context<'_>) -> Flow;

/// The CPU code of an instance.
pub struct Bodies {
    pub setup: unsafe fn(&Frame, &mut Setup, &mut Context<'_>) -> Flow,
    pub checked: Body,
    /// With the number of work-items that it runs at once.
    pub fast: Option<(Body, usize)>,
}
