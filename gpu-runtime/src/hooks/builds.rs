//! A count of what is built.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

static BUILDS: AtomicUsize = AtomicUsize::new(0);

/// How many kernels' programs this process has compiled from source.
pub fn builds() -> usize {
    BUILDS.load(Relaxed)
}

pub(crate) fn count_build() {
    BUILDS.fetch_add(1, Relaxed);
}
