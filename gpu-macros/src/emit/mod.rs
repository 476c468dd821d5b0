//! Turns the checked IR into what the user's crate compiles. No emitter can fail.

mod code;
mod cpu;
mod helper;
mod launcher;
mod operations;
mod stored;

pub use helper::marked;
pub use launcher::{closure, kernel};
pub use operations::operations;
