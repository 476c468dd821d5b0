//! Mappings whose threads share nothing.

use super::{BUSY_THREADS, Model, bytes, side};
use crate::Loops;
use crate::schedule::{Mapping, Teamwork};

/// The most threads along the first side, the lanes along each, how many along the first are
/// neighbours, and the rounds whose loads are issued ahead.
type Shape = (usize, [usize; 2], usize, u8);

/// For items that loop. A warp of 8 x 4 is for those that go their own ways.
const LOOPING: [Shape; 5] = [
    (32, [1, 1], 1, 16),
    (8, [1, 1], 1, 1),
    (32, [1, 4], 1, 1),
    (32, [1, 1], 1, 4),
    (32, [1, 1], 1, 1),
];
/// For elements of one or two bytes, of which more must be in flight.
const NARROW: [Shape; 5] = [
    (128, [1, 4], 1, 1),
    (32, [4, 4], 1, 1),
    (32, [4, 4], 4, 1),
    (64, [1, 8], 1, 1),
    (256, [1, 1], 1, 1),
];
const STREAMING: [Shape; 5] = [
    (128, [1, 4], 1, 1),
    (256, [1, 2], 1, 1),
    (64, [1, 8], 1, 1),
    (256, [1, 1], 1, 1),
    (32, [4, 1], 1, 1),
];

impl Model<'_> {
    pub(super) fn alone(&self) -> Vec<Mapping> {
        let (axes, units) = (self.by_nearness(), self.target.compute_units);
        // A row that would leave many threads of a warp idle is joined to the next.
        let fills_warps = |count: &usize| {
            self.length(&axes[..*count]).next_multiple_of(32) * 14
                <= self.length(&axes[..*count]) * 15
        };
        let joined = (1..axes.len()).find(fills_warps).unwrap_or(axes.len());
        let (first, second) = (&axes[..joined], &axes[joined..axes.len().min(joined + 1)]);
        let group = if self.items < 2 * units * BUSY_THREADS { 64 } else { 256 };
        let group = group.min(1 << self.target.most_threads.ilog2());
        let only_computes = self.kernel.loops != Loops::None
            && self.accesses.iter().all(|it| it.counters.is_empty());
        let shapes = if only_computes
            || self.nest.can_fault
            || self.repeated.iter().any(|it| it.frequency > 32.0)
        {
            LOOPING
        } else if self.accesses.iter().all(|it| bytes(it) <= 2) {
            NARROW
        } else {
            STREAMING
        };
        let mut all = Vec::new();
        for (width, lanes, run, ahead) in shapes {
            let count = lanes[0] * lanes[1];
            let (width, lanes) = match second {
                [] => (group, [count, 1]),
                _ => (
                    width.min(group).min(self.length(first).div_ceil(lanes[0]).next_power_of_two()),
                    lanes,
                ),
            };
            if self.has_room(count)
                && (count == 1
                    || self.is_exhaustive
                    || self.items >= count * units * BUSY_THREADS / 4)
            {
                let sides = [
                    side(first, width, lanes[0], run),
                    side(second, group / width, lanes[1], lanes[1]),
                ];
                all.push(Mapping { sides, teamwork: Teamwork::Alone { ahead } });
            }
        }
        all
    }
}
