//! The compiler that `gpu-macros` and `gpu-runtime` share. Depend on `gpu-runtime`: this crate's
//! interface changes with theirs.
//!
//! The macros lower each function to the [`ir`], print it as written, and hand both over as a
//! [`Unit`]. The runtime, which knows the types, joins the units into a `Kernel`, asks `proof` what
//! a launch can do and `model` what would be fast, and has `link` make a program of those variants.

#![forbid(unsafe_code)]
// Without the feature, parts of the IR are never made.
#![cfg_attr(not(feature = "link"), allow(dead_code))]

pub mod analysis;
mod codec;
pub mod ir;
pub mod operations;
pub mod passes;
pub mod pipeline;
pub mod sorted;
mod template;
mod types;
mod unit;

// These need the feature `link`, as the first lines of each say.
pub mod abi;
pub mod emit;
pub mod fusion;
mod kernel;
mod library;
mod link;
mod make;
pub mod model;
pub mod profile;
pub mod proof;
pub mod schedule;
mod target;
pub mod testing;

pub use operations::Reduction;
pub use types::{Layout, ScalarType, Type, TypeName};
pub use unit::{Filled, Options, Unit};
#[cfg(feature = "link")]
pub use {
    kernel::{ArrayParam, Kernel, LocalLen, Loops, Part, Usage},
    link::{link, self_test},
    make::{Companion, Guarded, OnDevice},
    passes::typed::guards::{Guards, Marks, RaceSite},
    target::{ConstantMemory, Dialect, Factors, Fma, Matrices, Quirks, Shaders, Target},
};
