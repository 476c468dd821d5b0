//! The tests that need no rustc. Those in `tests/compile` check what it makes of an expansion.

mod fuzz;
mod host_passes;
