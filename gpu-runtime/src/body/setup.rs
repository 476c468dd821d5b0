//! The results of the part of a loop-style kernel that comes before its `#[parallel]` loops.
#![deny(unsafe_code)]

use super::iterations;
use crate::value::{Value, Words};

/// What a setup gives: the range, and the values that the nest reads.
pub struct Setup {
    pub(crate) size: [usize; 3],
    /// The arguments, then the exports.
    pub(crate) words: Words,
    pub(crate) has_read_buffers: bool,
    /// Whether to skip what needs the elements of arrays, and export zeros for it.
    pub leaves_reads: bool,
}

impl Setup {
    /// Whether the nest has no work-item, so that the setup must run what stands between its loops.
    #[inline]
    pub fn is_idle(&self) -> bool {
        self.size.contains(&0) && !self.leaves_reads
    }

    #[inline]
    pub fn extent<T: Value>(&mut self, dimension: usize, start: T, end: T, inclusive: bool) {
        self.size[dimension] =
            iterations(start, end, inclusive, 1).try_into().unwrap_or(usize::MAX);
    }

    #[inline]
    pub fn export<T: Value>(&mut self, value: &T) {
        T::to_words(value, &mut self.words);
    }
}
