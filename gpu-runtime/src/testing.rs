//! Hooks for this project's own tests, behind the `testing` feature. They are not a stable API.
#![deny(unsafe_code)]

pub use crate::hooks::*;

use crate::Launch;
use gpu_compiler::Target;
use gpu_compiler::schedule::Candidates;

const _: () = assert!(crate::backend::EXACT_VARIANT == VARIANTS - 1);

/// Runs the variant at this position where the proof and the range allow it. The checked one is 0.
pub fn with_variant(mut launch: Launch<'_>, position: usize) -> Launch<'_> {
    launch.request.options.forced_variant = Some(position);
    launch
}

/// The kernel's IR: as written, as proofs see it, and in its most promising form for a GPU.
pub fn ir<State>(launch: &Launch<'_, State>) -> String {
    let (kernel, target) = (launch.request.instance, Target::FULL_GPU);
    let form = Candidates::of(kernel, &kernel.data_sites, target).forms().take(2).last();
    let tuned =
        form.map(|form| kernel.lowered(form, &kernel.data_sites, target)).unwrap_or_default();
    format!(
        "// As written\n{}\n// Normalised\n{}\n// Tuned\n{tuned}",
        kernel.written, kernel.program
    )
}

/// The method table, as the manual shows it.
pub const METHOD_LIST: &str = gpu_macros::operations!(list);
