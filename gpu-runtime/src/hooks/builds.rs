//! Hooks that count and limit what is built.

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
