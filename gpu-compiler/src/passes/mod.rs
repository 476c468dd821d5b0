//! The passes, each from IR to IR. `pipeline` has the orders in which they run.
//!
//! Those outside `typed` need no types, so the macros can run them too.

pub(crate) mod endless;
pub(crate) mod faults;
pub mod host;
pub(crate) mod interleave;
mod locked_bins;
pub(crate) mod lower;
pub(crate) mod reductions;
pub(crate) mod registers;
pub(crate) mod returns;
pub(crate) mod runner;
pub(crate) mod tuples;
pub(crate) mod typed;
