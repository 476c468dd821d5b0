//! The types of other crates in kernels.
//!
//! Such a type cannot be marked. So a marked *stand-in* with the same fields gives its stored form,
//! and a table names the helper for each of its methods and operators. A helper repeats that crate's
//! operations in their order. The tests and the manual's lists are made from the same tables.
#![allow(missing_docs)]

#[macro_use]
mod stored;
#[macro_use]
mod table;

#[cfg(feature = "num-complex")]
mod complex;
#[cfg(feature = "half")]
mod halves;
#[cfg(feature = "glam")]
mod vectors;

/// What generated code and the tables use.
pub mod exported {
    #[cfg(feature = "glam")]
    pub use super::vectors::{backend::MaskOfVec4, functions};

    /// The traits with the twins. They have no names here, so a glob import hides nothing.
    pub mod twins {
        #[cfg(feature = "num-complex")]
        pub use crate::foreign::complex::twins::*;
        #[cfg(feature = "half")]
        pub use crate::foreign::halves::twins::*;
        #[cfg(feature = "glam")]
        pub use crate::foreign::vectors::twins::*;
    }
}
