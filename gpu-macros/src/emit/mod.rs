//! Turns the checked IR into what the user's crate compiles. No emitter can fail.

mod code;
mod cpu;
mod launcher;
mod operations;

pub use launcher::{closure, helper, kernel};
pub use operations::operations;
