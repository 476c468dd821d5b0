//! The compiler that `gpu-macros` and `gpu-runtime` share. Depend on `gpu-runtime`: this crate's
//! interface changes with theirs.
//!
//! The macros lower each function to the [`ir`], print it as written, and hand both over as a
//! [`Unit`]. The runtime, which knows the types, joins the units into a `Kernel`, asks `proof`
//! what a launch can do, and has `emit` link the forms that it wants into a program.

#![forbid(unsafe_code)]
// Without the feature, parts of the IR are never made.
#![cfg_attr(not(feature = "link"), allow(dead_code))]

#[cfg(feature = "link")]
pub mod abi;
pub mod analysis;
mod codec;
pub mod emit;
pub mod ir;
#[cfg(feature = "link")]
mod kernel;
pub mod operations;
pub mod passes;
#[cfg(feature = "link")]
pub mod proof;
#[cfg(feature = "link")]
pub mod schedule;
#[cfg(feature = "link")]
mod target;
mod types;
mod unit;

#[cfg(feature = "link")]
pub use kernel::{ArrayParam, Kernel, OnDevice};
#[cfg(feature = "link")]
pub use target::{ConstantMemory, Target};
pub use types::{Reduction, ScalarType, Type};
#[cfg(feature = "link")]
pub use unit::Filled;
pub use unit::{Options, Unit};

/// Some values in the order of their keys, the least first. The lists are short, and std's sorts
/// would add seconds to a user's build.
#[cfg(feature = "link")]
fn ranked<T>(mut keyed: Vec<(f64, T)>) -> Vec<T> {
    let mut values = Vec::new();
    while let Some(least) =
        (0..keyed.len()).reduce(|best, at| if keyed[at].0 < keyed[best].0 { at } else { best })
    {
        values.push(keyed.remove(least).1);
    }
    values
}
