//! Mappings for items that are too few to fill the device, or that each read a row of their own.

use super::{BUSY_THREADS, Model, side};
use crate::schedule::{Mapping, OWNER_THREADS, Side, Teamwork};

/// The work-items of a group, its helpers, and the rounds that each of those does in a stage.
type Shape = (usize, usize, u8);

/// Where neighbouring items read neighbouring elements, a group needs many items.
const COLUMNS: [Shape; 4] = [(32, 512, 10), (16, 256, 8), (8, 256, 8), (8, 512, 8)];
const ROWS: [Shape; 5] = [(8, 256, 8), (16, 512, 8), (8, 256, 16), (4, 256, 16), (2, 128, 4)];
/// Where the largest groups would not all be resident at once, the last of them would run alone.
const MANY_ROWS: [Shape; 5] = [(8, 256, 8), (8, 128, 8), (8, 256, 16), (4, 256, 16), (2, 128, 4)];
const FEW_ROWS: [Shape; 4] = [(4, 128, 8), (8, 256, 8), (4, 256, 6), (4, 256, 16)];
const SHORT_ROWS: [Shape; 4] = [(32, 256, 8), (16, 256, 8), (32, 128, 16), (8, 256, 8)];

impl Model<'_> {
    pub(super) fn folded(&self) -> Vec<Mapping> {
        let (first, units) = (self.axes.first().copied().unwrap_or(0), self.target.compute_units);
        let are_columns = self.own.iter().all(|it| (1..=16).contains(&self.distance(it, first)));
        let is_few = self.items < units * BUSY_THREADS / if self.own.is_empty() { 8 } else { 1 };
        let shapes: &[Shape] = match are_columns {
            true if !is_few && !self.is_exhaustive => &[],
            true if !self.own.is_empty() => &COLUMNS,
            _ if self.items < 16 * units && !self.is_exhaustive => &FEW_ROWS,
            _ if self.repeated.iter().all(|it| it.frequency < 256.0) => &SHORT_ROWS,
            _ if self.items > 48 * units => &MANY_ROWS,
            _ => &ROWS,
        };
        // Nearly every compute unit gets a group.
        let most_rows = if self.is_exhaustive {
            usize::MAX
        } else {
            1 << (self.items * 5 / 4 / units).max(1).ilog2()
        };
        let fold = |&(rows, helpers, rounds): &Shape| {
            self.fold(
                (rows.min(most_rows), helpers, rounds),
                !self.nest.bin_totals.is_empty(),
                false,
            )
        };
        shapes.iter().map(fold).collect()
    }

    /// The mappings that reorder sums, for launches of fewer and fewer items.
    pub(super) fn trees(&self) -> [Mapping; 4] {
        [
            self.fold((4, 256, 12), true, false),
            self.fold((2, 256, 12), true, false),
            self.fold((1, 992, 8), true, false),
            self.fold((1, 256, 16), true, true),
        ]
    }

    fn fold(&self, (rows, helpers, rounds): Shape, reorders: bool, is_spread: bool) -> Mapping {
        let helpers = helpers
            .min((self.target.most_threads / OWNER_THREADS).max(2) * OWNER_THREADS - OWNER_THREADS)
            as u16;
        Mapping {
            sides: [side(&self.nest.order, rows, 1, 1), Side::NONE],
            teamwork: Teamwork::Folded { helpers, rounds, reorders, is_spread },
        }
    }
}
