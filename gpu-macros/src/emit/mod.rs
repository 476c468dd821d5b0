//! Turns the checked IR into what the user's crate compiles. No emitter can fail.

mod code;
mod cpu;
mod definition;
mod launcher;
mod opencl;
mod operations;
mod table;

pub use launcher::{closure, helper, kernel};
pub use operations::operations;
