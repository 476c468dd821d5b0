//! The mapping that a test was given, which a launch that faults does not report.

use gpu_compiler::schedule::Mapping;
use std::cell::Cell;

thread_local! {
    static FORCED: Cell<Option<Mapping>> = const { Cell::new(None) };
}

/// The last mapping that `Force::Mapped` has found for this thread since the last call. There is
/// none for a position past the last.
pub fn take_forced_mapping() -> Option<Mapping> {
    FORCED.take()
}

pub(crate) fn note_forced_mapping(mapping: Option<Mapping>) {
    FORCED.set(mapping.or(FORCED.get()));
}
