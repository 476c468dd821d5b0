//! The analyses that need a program's types.
#![cfg(feature = "link")]

mod interval;
mod linear;
mod oblivious;
mod ranges;
mod updates;
mod whole;

pub use interval::Interval;
pub use linear::Linear;
pub use oblivious::is_oblivious;
pub use ranges::Ranges;
pub use updates::{
    Updates, copies_of, fields_of, is_reducible, joined, reduced_fields, scalars_of,
};
pub use whole::*;
