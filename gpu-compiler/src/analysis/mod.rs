//! What can be worked out about code without changing it, and without a launch's numbers.

mod barriers;
mod definitions;
mod depends;
pub mod host;
mod setup;
mod sum;
mod typed;
mod uniform;

pub use barriers::{Divergence, diverging_barriers};
pub(crate) use definitions::Definitions;
pub(crate) use depends::Dependencies;
pub use depends::mark_dependencies;
pub use setup::array_readers;
pub use sum::Sum;
#[cfg(feature = "link")]
pub(crate) use typed::*;
pub use uniform::Uniformity;

/// Whether the type is known to be a float.
pub(crate) fn is_float(ty: crate::ir::Ty) -> bool {
    ty.scalar().is_some_and(crate::ScalarType::is_float)
}
