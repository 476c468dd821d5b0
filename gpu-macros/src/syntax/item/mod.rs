//! What the macros are put on: a kernel, a closure, a helper, or a marked type, `impl` or trait.
//! Each is parsed here, and its bodies are handed to `lower`.

pub mod arguments;
pub mod closure;
pub mod helper;
pub mod kernel;
pub mod marked;
