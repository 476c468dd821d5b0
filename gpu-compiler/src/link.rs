//! Makes one program of several variants of a kernel.
#![cfg(feature = "link")]

use crate::emit::{self, Code, EntryPoint, Linked};
use crate::ir::{Function, Program};
use crate::schedule::Request;
use crate::{Kernel, Target, model, pipeline};

/// Lowers the variants, and writes them for the target.
///
/// # Errors
/// Names an operation that no device has for the type that the kernel uses it on, or a variant that
/// the kernel cannot have.
pub fn link(kernel: &Kernel, request: &Request) -> Result<Linked, String> {
    let lowered = pipeline::lower(kernel, request);
    emit::write(kernel, request, &lowered.ok_or("a schedule that does not suit the kernel")?)
}

/// The program that shows whether a driver computes as it should. It avoids the faults that the target
/// is known to have, as kernels do.
///
/// # Errors
/// If the target's writer has been left out of the build.
pub fn self_test(target: Target) -> Result<(Code, EntryPoint), String> {
    let program = Program { functions: vec![Function::default()], ..Program::default() };
    emit::self_test(&Kernel::of_program(program, Default::default())?, target)
}

impl Kernel {
    /// Its unspecialised variants as one program, with the Rust lines as comments.
    ///
    /// # Errors
    /// As for [`link`].
    pub fn code(&self, target: Target) -> Result<Code, String> {
        let kept = &self.data_sites[..];
        let variants = &model::unspecialised(self, kept, target);
        link(self, &Request { has_comments: true, ..Request::new(variants, kept, target) })
            .map(|it| it.code)
    }

    /// The same as text.
    pub fn listing(&self, target: Target) -> String {
        self.code(target).map_or_else(|lacking| format!("#error {lacking}\n"), |it| it.to_string())
    }
}
