//! The one printer of OpenCL C and of its CUDA dialect. It takes lowered variants, and runs no pass.
//!
//! It fills in each function's template, and adds the prelude and the entry points' signatures.
#![cfg(feature = "link")]

mod atomics;
mod c_types;
mod dialect;
mod entry_point;
mod fill;
mod operations;
mod prelude;
mod program;
mod struct_copies;
mod tables;
mod texts;
mod writer;

pub use c_types::scalar_name;
pub use entry_point::EntryPoint;
pub use program::{Linked, print};
