//! Hooks for this project's own tests, behind the `testing` feature. They are not a stable API.
#![deny(unsafe_code)]

pub use crate::hooks::*;

pub use crate::body::printed;
pub use crate::fusion::FusionOptions;
pub use crate::variant::Force;

use crate::Launch;
use crate::algorithms::Algorithm;
use crate::kernel::Instance;
use gpu_compiler::Kernel;
use gpu_compiler::ir::Program;

impl Force {
    /// Those that every device has.
    pub const UNMAPPED: [Self; 6] = [
        Self::Checked,
        Self::Plain,
        Self::Interleaved(0),
        Self::Interleaved(1),
        Self::Interleaved(2),
        Self::ExactChecks,
    ];
}

/// Makes a launch run this variant.
pub fn with_variant(mut launch: Launch<'_>, variant: Force) -> Launch<'_> {
    launch.request.options.force = Some(variant);
    launch
}

/// The same launch of an instance that is made at run time, from its kernel's IR after a change.
///
/// # Errors
/// If the changed program is not valid.
///
/// # Panics
/// If the change touches the kernel's parameters.
pub fn rewritten<'a>(
    mut launch: Launch<'a>,
    change: impl FnOnce(&mut Program),
) -> crate::Result<Launch<'a>> {
    let (old, mut program) = (launch.request.instance, launch.request.instance.written.clone());
    change(&mut program);
    let new = Kernel::of_program(program, old.options).map_err(crate::Error::refused)?;
    let arrays =
        |it: &Kernel| Vec::from_iter(it.arrays.iter().map(|it| (it.role, it.element.clone())));
    assert!(new.values == old.values && arrays(&new) == arrays(old), "the parameters must stay");
    launch.request.instance = Box::leak(Box::new(Instance::new(new)));
    Ok(launch)
}

/// Makes a plan fuse all that it can at once, faster or not.
pub fn force_fusion(plan: &mut crate::Plan, options: FusionOptions) {
    plan.set_fusing(crate::fusion::Fusing::Forced(options));
}

/// Runs an algorithm's kernels, whatever the device is.
pub fn with_kernels(mut algorithm: Algorithm<'_>) -> Algorithm<'_> {
    algorithm.outline.is_forced = true;
    algorithm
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

/// The launch's kernel, as the compiler has it.
pub fn kernel_of<State>(launch: &Launch<'_, State>) -> &'static Kernel {
    launch.request.instance
}

/// Gives `answer` what the prover is asked about the launch, which does not run.
///
/// # Errors
/// If the launch is impossible, or its setup faults.
pub fn ask<T>(
    launch: &Launch<'_>,
    answer: impl FnOnce(&gpu_compiler::proof::Question) -> T,
) -> crate::Result<T> {
    let request = &launch.request;
    let passes = crate::launch::ProvedLaunch::new(request)?.first;
    Ok(passes.ask(request, request.instance, passes.range.tile(), answer))
}
