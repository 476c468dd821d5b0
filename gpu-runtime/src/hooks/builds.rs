//! Hooks that count, limit and keep what is built.

use gpu_compiler::emit::{Request, link};
use gpu_compiler::{Kernel, Target};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

static BUILDS: AtomicUsize = AtomicUsize::new(0);
static MOST_VARIANTS: AtomicUsize = AtomicUsize::new(usize::MAX);

/// How many kernels' programs this process has compiled from source.
pub fn builds() -> usize {
    BUILDS.load(Relaxed)
}

pub(crate) fn count_build() {
    BUILDS.fetch_add(1, Relaxed);
}

/// How many positions a test can force. The last is the program built for the launch's own checks.
pub const VARIANTS: usize = 6;

/// Programs that are built from now on have only their first `count` variants, and at least two.
pub fn limit_variants(count: usize) {
    MOST_VARIANTS.store(count.max(2), Relaxed);
}

/// The checked variant is not among the schedules.
pub(crate) fn limited<T>(mut schedules: Vec<T>) -> Vec<T> {
    schedules.truncate(MOST_VARIANTS.load(Relaxed) - 1);
    schedules
}

/// If `GPU_TEST_CUDA_TEXT` names a folder, leaves there what CUDA would build for this request.
pub(crate) fn keep_cuda_text(kernel: &Kernel, request: &Request) {
    let Some(folder) = std::env::var_os("GPU_TEST_CUDA_TEXT") else { return };
    let target = Target { most_threads: request.target.most_threads, ..Target::FULL_CUDA };
    let untailored = kernel.untailored_forms(request.kept, target);
    let forms = if request.facts.is_some() { request.forms } else { &untailored };
    let text =
        link(kernel, &Request { forms, target, ..*request }).expect("the forms suit CUDA").text;
    let name = format!("{:016x}.cu", BuildHasherDefault::<DefaultHasher>::new().hash_one(&text));
    std::fs::write(std::path::Path::new(&folder).join(name), text)
        .expect("the folder can be written");
}
