//! How far apart the elements of neighbouring work-items lie. It guides choices, and proves nothing.

use super::access::SymbolicAccess;
use super::value::Int;
use crate::Kernel;

/// Work-items whose elements are this many bytes apart share no cache line.
const CACHE_LINE: u128 = 64;
/// An access counts unless another is made over this many times as often.
const RARE: f64 = 4.0;

/// What holds of the accesses that are made most often.
#[derive(Clone, Copy, Default, Debug, PartialEq)]
pub struct Strides {
    /// One takes a new cache line for each work-item along dimension 0.
    pub are_scattered: bool,
    /// One of those finds the same lines again along dimension 1.
    pub are_crossed: bool,
    /// One varies along dimension 0 and not along 1, as do all that are scattered.
    pub rows_share_loads: bool,
}

impl Strides {
    pub(super) fn of(kernel: &Kernel, accesses: &[SymbolicAccess], ids: &[Int; 3]) -> Self {
        let highest = accesses.iter().fold(0.0, |most, it| it.frequency.max(most));
        let (mut found, mut scatters_rows) = (Self::default(), false);
        for access in accesses.iter().filter(|it| it.frequency * RARE >= highest) {
            let size = kernel.arrays[access.argument].element.size() as u128;
            let bytes = |id: &Int| {
                let stride = id.form.terms.first().map_or(0, |it| access.index.form.factor(it.0));
                stride.unsigned_abs().saturating_mul(size)
            };
            let (across, down) = (bytes(&ids[0]), bytes(&ids[1]));
            let is_scattered = across >= CACHE_LINE;
            found.are_scattered |= is_scattered;
            found.are_crossed |= is_scattered && down < CACHE_LINE;
            found.rows_share_loads |= across > 0 && down == 0;
            scatters_rows |= is_scattered && down > 0;
        }
        Self { rows_share_loads: found.rows_share_loads && !scatters_rows, ..found }
    }
}
