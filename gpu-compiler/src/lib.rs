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
pub mod sorted;
#[cfg(feature = "link")]
mod target;
mod types;
mod unit;

#[cfg(feature = "link")]
pub use kernel::{ArrayParam, Guarded, Guards, Kernel, LocalLen, OnDevice, Part, Tally, Usage};
#[cfg(feature = "link")]
pub use passes::guards::{Marks, RaceSite};
#[cfg(feature = "link")]
pub use target::{ConstantMemory, Dialect, Target};
pub use types::{Layout, Reduction, ScalarType, Type, TypeName};
#[cfg(feature = "link")]
pub use unit::Filled;
pub use unit::{Options, Unit};
