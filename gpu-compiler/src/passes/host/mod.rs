//! The passes that only CPU bodies need. The macros run them on one unit, before any type is known.

#![cfg(feature = "host")]

pub(crate) mod ids;
pub(crate) mod masks;
pub(crate) mod registers;
mod unshare;

pub use unshare::unshared;
