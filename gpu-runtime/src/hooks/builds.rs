//! Hooks that count and limit what is built.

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

pub(crate) fn limited<T>(mut variants: Vec<T>) -> Vec<T> {
    variants.truncate(MOST_VARIANTS.load(Relaxed));
    variants
}
