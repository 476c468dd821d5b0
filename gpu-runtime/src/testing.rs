//! Hooks for this project's own tests, behind the `testing` feature. They are not a stable API.
#![deny(unsafe_code)]

pub use crate::hooks::*;

use crate::Launch;

/// Runs the variant at this position where the proof and the range allow it. The checked one is 0.
pub fn with_variant(mut launch: Launch<'_>, position: usize) -> Launch<'_> {
    launch.request.options.forced_variant = Some(position);
    launch
}

/// The method table, as the manual shows it.
pub const METHOD_LIST: &str = gpu_macros::operations!(list);
