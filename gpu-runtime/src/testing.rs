//! Hooks for this project's own tests, behind the `testing` feature. They are not a stable API.
#![deny(unsafe_code)]

pub use crate::hooks::*;

use crate::Launch;
use crate::algorithms::Algorithm;
use crate::backend::FIRST_SPECIALISED_VARIANT;
use gpu_compiler::Target;
use gpu_compiler::emit::Request;
use gpu_compiler::schedule::{Candidates, Facts, Search, Variant, specialise};

const _: () = assert!(crate::backend::EXACT_VARIANT == VARIANTS - 1);

/// Runs the variant at this position where the proof and the range allow it. The checked one is 0.
pub fn with_variant(mut launch: Launch<'_>, position: usize) -> Launch<'_> {
    launch.request.options.forced_variant = Some(position);
    launch
}

/// On a GPU, runs the schedule at this position among all that apply to the launch, with its
/// numbers fixed or not. Past the last, a form with no mapping runs.
pub fn with_schedule(launch: Launch<'_>, position: usize, is_fixed: bool) -> Launch<'_> {
    with_variant(launch, FIRST_SPECIALISED_VARIANT + 2 * position + usize::from(!is_fixed))
}

/// Runs an algorithm's kernels, whatever the device is.
pub fn with_kernels(mut algorithm: Algorithm<'_>) -> Algorithm<'_> {
    algorithm.recipe.is_forced = true;
    algorithm
}

/// The kernel's IR: as written, as proofs see it, and in its most promising form for a GPU that
/// has no mapping.
pub fn ir<State>(launch: &Launch<'_, State>) -> String {
    let (kernel, target) = (launch.request.instance, Target::FULL_GPU);
    let kept = &kernel.data_sites;
    let unmapped = Facts {
        numbers: Vec::new(),
        fixed: Vec::new(),
        kept: kept.clone(),
        is_independent: false,
        is_narrow: false,
    };
    let first = Candidates::of(kernel, kept, target).forms().take(2).last();
    let lanes = specialise(kernel, &unmapped, target, Search::Best(1)).pop().map(Variant::Tuned);
    let forms = &Vec::from_iter(lanes.or(first));
    let request = Request {
        variants: forms,
        kept,
        facts: None,
        target,
        only_group: None,
        has_comments: false,
    };
    let tuned = kernel.lowered(&request).pop().unwrap_or_default();
    format!(
        "// As written\n{}\n// Normalised\n{}\n// Tuned\n{tuned}",
        kernel.written, kernel.program
    )
}

/// The IR of the most promising specialised form on a GPU that lacks nothing, for a launch over `size`
/// whose arrays each have `len` elements and whose scalars, and outer `let`s, are `values`.
pub fn specialised_ir<State>(
    launch: &Launch<'_, State>,
    size: [usize; 3],
    len: usize,
    values: &[u64],
) -> String {
    let (kernel, target, mut numbers) = (launch.request.instance, Target::FULL_GPU, Vec::new());
    kernel.note_numbers(size.map(|end| 0..end), size, &|_| len, values, &mut numbers);
    let facts = Facts {
        fixed: vec![true; numbers.len()],
        numbers,
        kept: Vec::new(),
        is_independent: true,
        is_narrow: true,
    };
    let schedule = specialise(kernel, &facts, target, Search::Best(1))[0];
    let forms = &[Variant::Tuned(schedule)];
    let request = Request {
        variants: forms,
        kept: &[],
        facts: Some(&facts),
        target,
        only_group: None,
        has_comments: false,
    };
    format!("// Specialised{schedule}\n{}", kernel.lowered(&request)[0])
}

/// The method table, as the manual shows it.
pub const METHOD_LIST: &str = gpu_macros::operations!(list);

/// Has NVRTC compile a generated program for a card of this compute capability, such as 90.
///
/// # Errors
/// If there is no NVRTC, or it refuses the text.
#[cfg(feature = "cuda")]
pub fn compile_cuda(source: &str, capability: u32) -> crate::Result<Vec<u8>> {
    crate::backend::cuda::compile_for(source, capability)
}
