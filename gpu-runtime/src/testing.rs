//! Hooks for this project's own tests, behind the `testing` feature. They are not a stable API.

mod driver;

pub use driver::*;

use crate::{Launch, Variant};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

static BUILDS: AtomicUsize = AtomicUsize::new(0);
static MOST_VARIANTS: AtomicUsize = AtomicUsize::new(VARIANTS);

/// How many kernels' programs this process has compiled from source.
pub fn builds() -> usize {
    BUILDS.load(Relaxed)
}

pub(crate) fn count_build() {
    BUILDS.fetch_add(1, Relaxed);
}

/// No kernel has more variants than this.
pub const VARIANTS: usize = 5;

/// Programs that are built from now on have only their first `count` variants, and at least two.
pub fn limit_variants(count: usize) {
    MOST_VARIANTS.store(count.max(2), Relaxed);
}

pub(crate) fn limited(mut variants: Vec<Variant>) -> Vec<Variant> {
    variants.truncate(MOST_VARIANTS.load(Relaxed));
    variants
}

/// Runs the variant at this position where the proof and the range allow it. The checked one is 0.
pub fn with_variant(mut launch: Launch<'_>, position: usize) -> Launch<'_> {
    launch.request.options.forced_variant = Some(position);
    launch
}

/// The method table, as the manual shows it.
pub const METHOD_LIST: &str = gpu_macros::operations!(list);
