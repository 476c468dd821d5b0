//! How much one command may do. Drivers keep counts in 32 bits, and the host can look for a fault
//! only between commands.
#![deny(unsafe_code)]

use crate::range::{Tile, per_dimension};
use std::ops::Range;

const MOST_BYTES: usize = 1 << 30;
/// The most groups of one dispatch in each dimension, which are NVIDIA's limits, and in all.
const MOST_GROUPS: [usize; 3] = [MOST_GROUPS_IN_ALL, 65_535, 65_535];
const MOST_GROUPS_IN_ALL: usize = 1 << 20;
const MOST_THREADS: usize = 1 << 30;
/// A reduction looks for a fault after this many work-items, which take at least a millisecond.
const GPU_REDUCTION_ITEMS: usize = 1 << 30;
const CPU_REDUCTION_ITEMS: usize = 1 << 24;

fn limited(most: usize) -> usize {
    #[cfg(feature = "testing")]
    let most = most.min(crate::hooks::largest_piece());
    most
}

/// The offsets that each command of a fill, copy or map covers.
pub fn of_bytes(bytes: usize) -> impl Iterator<Item = Range<usize>> {
    let most = limited(MOST_BYTES);
    (0..bytes).step_by(most).map(move |at| at..at + most.min(bytes - at))
}

/// The tiles that take one dispatch each, if a thread runs `lanes` work-items.
pub fn of_range(tile: Tile, lanes: [usize; 3], group: [usize; 3]) -> impl Iterator<Item = Tile> {
    let groups = MOST_GROUPS_IN_ALL.min(limited(MOST_THREADS) >> log2_up(group));
    cut(tile, per_dimension(|it| group[it] * lanes[it]), MOST_GROUPS, groups)
}

/// Whether one dispatch can have this many groups of this size, in one dimension.
pub fn is_one(groups: usize, threads: usize) -> bool {
    groups.saturating_mul(threads) <= limited(MOST_THREADS)
}

/// The tiles between which a reduction looks for a fault. They are cut at multiples of `unit`.
pub fn of_reduction(tile: Tile, unit: [usize; 3], is_cpu: bool) -> impl Iterator<Item = Tile> {
    let items = limited(if is_cpu { CPU_REDUCTION_ITEMS } else { GPU_REDUCTION_ITEMS });
    cut(tile, unit, [usize::MAX; 3], items >> log2_up(unit))
}

/// The logarithm of the number of points in a box, rounded up.
fn log2_up(size: [usize; 3]) -> u32 {
    size.iter().product::<usize>().next_power_of_two().ilog2()
}

/// Cuts a tile into boxes of whole units, with rows as long as the limits on units allow.
fn cut(
    tile: Tile,
    unit: [usize; 3],
    most: [usize; 3],
    most_in_all: usize,
) -> impl Iterator<Item = Tile> {
    let (counts, mut left) = (tile.counts(unit), most_in_all);
    tile.pieces(per_dimension(|it| {
        let taken = counts[it].min(most[it]).min(left).max(1);
        left /= taken;
        taken * unit[it]
    }))
}

#[cfg(all(test, target_pointer_width = "64"))]
mod tests {
    use super::*;

    #[test]
    fn no_command_covers_2_to_the_31_bytes() {
        for bytes in [1, (1 << 31) + 4, 1 << 32, (1 << 34) + 16] {
            let end = of_bytes(bytes).fold(0, |end, piece| {
                assert!(piece.start == end && (1..1 << 31).contains(&piece.len()), "{piece:?}");
                piece.end
            });
            assert_eq!(end, bytes);
        }
    }

    #[test]
    fn no_dispatch_has_2_to_the_31_threads_in_any_shape() {
        let shapes = [[(1 << 32) + 5, 1, 1], [1 << 20, 1 << 20, 1], [3, 1 << 33, 1], [5000; 3]];
        for (end, group) in shapes.into_iter().zip([[8192, 1, 1], [32, 8, 1], [4, 64, 1], [7; 3]]) {
            let tile = Tile { start: [0; 3], end };
            let items = of_range(tile, [1; 3], group).map(|piece| {
                let groups = piece.counts(group);
                assert!((0..3).map(|it| groups[it] * group[it]).product::<usize>() < 1 << 31);
                assert!(groups[1].max(groups[2]) < 1 << 16);
                piece.items()
            });
            assert_eq!(items.sum::<f64>(), tile.items());
        }
    }
}
