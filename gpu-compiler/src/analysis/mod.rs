//! What can be worked out about code without changing it, and without a launch's numbers.

mod barriers;
#[cfg(feature = "link")]
mod definitions;
mod depends;
#[cfg(feature = "link")]
mod interval;
#[cfg(feature = "link")]
mod linear;
#[cfg(feature = "link")]
mod oblivious;
#[cfg(feature = "link")]
mod ranges;
mod setup;
mod uniform;
#[cfg(feature = "link")]
mod whole;

pub use barriers::{Divergence, diverging_barriers};
pub(crate) use depends::Dependencies;
pub use depends::mark_dependencies;
pub use setup::array_readers;
pub use uniform::Uniformity;
#[cfg(feature = "link")]
pub(crate) use {
    definitions::Definitions, interval::Interval, linear::Linear, oblivious::is_oblivious,
    ranges::Ranges, whole::*,
};
