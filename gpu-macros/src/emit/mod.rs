//! Turns the checked IR into what the user's crate compiles. No emitter can fail.

mod closure;
mod code;
mod cpu;
mod device_fn;
mod helper;
mod kernel;
mod lints;
mod operations;
mod plain;
mod slots;
mod stored;

pub use closure::closure;
pub use device_fn::device_fn;
pub use helper::marked;
pub use kernel::kernel;
pub use operations::operations;
