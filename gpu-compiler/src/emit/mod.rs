//! The one printer of OpenCL C and of its CUDA dialect, in two steps.
//!
//! `Template::of` prints a function, leaving a typed piece wherever the text depends on a type.
//! That needs no types, so the macros do it for the code as written. `link` fills the pieces in,
//! and adds the prelude and the entry points' signatures.

mod print;
mod template;

#[cfg(feature = "link")]
mod atomics;
#[cfg(feature = "link")]
mod c_types;
#[cfg(feature = "link")]
mod dialect;
#[cfg(feature = "link")]
mod entry_point;
#[cfg(feature = "link")]
mod fill;
#[cfg(feature = "link")]
mod link;
#[cfg(feature = "link")]
mod operations;
#[cfg(feature = "link")]
mod prelude;
#[cfg(feature = "link")]
mod struct_copies;
#[cfg(feature = "link")]
mod tables;
#[cfg(feature = "link")]
mod writer;

#[cfg(feature = "link")]
pub use c_types::scalar_name;
#[cfg(feature = "link")]
pub use entry_point::EntryPoint;
#[cfg(feature = "link")]
pub use link::{Linked, Request, link};
pub use template::Template;
pub(crate) use template::*;
