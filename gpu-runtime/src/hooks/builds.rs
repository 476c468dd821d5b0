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

/// Leaves the request's text in the folders that the variables name: as CUDA would build it, as a
/// GPU of another maker would, and as this device does.
pub(crate) fn keep_texts(kernel: &Kernel, request: &Request) {
    let like = |target: Target| Target {
        most_threads: request.target.most_threads,
        local_bytes: request.target.local_bytes.min(target.local_bytes),
        ..target
    };
    for (variable, ending, target) in [
        ("GPU_TEST_CUDA_TEXT", "cu", Some(like(Target::FULL_CUDA))),
        ("GPU_TEST_OPENCL_TEXT", "cl", Some(like(Target::FULL_GPU))),
        ("GPU_TEST_OWN_TEXT", "cl", None),
    ] {
        let Some(folder) = std::env::var_os(variable) else { continue };
        let unspecialised = target.filter(|_| request.facts.is_none());
        let unspecialised = unspecialised.map(|it| kernel.unspecialised_forms(request.kept, it));
        let forms = unspecialised.as_deref().unwrap_or(request.variants);
        let request =
            Request { variants: forms, target: target.unwrap_or(request.target), ..*request };
        let text = link(kernel, &request).expect("the forms suit the target").text;
        let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(&text);
        std::fs::write(std::path::Path::new(&folder).join(format!("{hash:016x}.{ending}")), text)
            .expect("the folder can be written");
    }
}
