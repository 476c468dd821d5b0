//! Makes one program of several variants of a kernel.
#![cfg(feature = "link")]

use crate::emit::{self, Linked};
use crate::schedule::Request;
use crate::{Kernel, Target, model, pipeline};

/// Lowers the variants, and prints them as C.
///
/// # Errors
/// Names an operation that no device has for the type that the kernel uses it on, or a variant that
/// the kernel cannot have.
pub fn link(kernel: &Kernel, request: &Request) -> Result<Linked, String> {
    let lowered = pipeline::lower(kernel, request);
    emit::print(kernel, request, &lowered.ok_or("a schedule that does not suit the kernel")?)
}

impl Kernel {
    /// Its unspecialised variants as one program, with the Rust lines as comments.
    pub fn listing(&self, target: Target) -> String {
        let kept = &self.data_sites[..];
        let variants = &model::unspecialised(self, kept, target);
        link(self, &Request { has_comments: true, ..Request::new(variants, kept, target) })
            .map_or_else(|lacking| format!("#error {lacking}\n"), |source| source.text)
    }
}
