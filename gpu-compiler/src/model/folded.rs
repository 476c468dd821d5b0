//! Mappings for items that are too few to fill the device, or that each read a row of their own.

use super::{Model, side};
use crate::profile::FoldedShape;
use crate::schedule::{Mapping, OWNER_THREADS, Side, Teamwork};

impl Model<'_> {
    pub(super) fn folded(&self) -> Vec<Mapping> {
        let percent = self.target.profile.folded.most_share_percent;
        let share = self.items * percent / 100 / self.target.compute_units;
        let most_items = if self.is_exhaustive { usize::MAX } else { 1 << share.max(1).ilog2() };
        let fold = |shape: &FoldedShape| {
            let shape = FoldedShape { items: shape.items.min(most_items), ..*shape };
            self.fold(shape, !self.nest.bin_totals.is_empty(), false)
        };
        let profile = &self.target.profile.folded;
        let has_long_items =
            self.repeated.iter().any(|it| it.frequency >= profile.long_row_repeats);
        let spread = self.fold(profile.spread_tree, false, true);
        let are_lone = has_long_items && spread.has_room_for(self.items as f64);
        // The passes refuse the first unless the order of the loop is free.
        let lone = [spread, fold(&profile.lone_row)].into_iter();
        let lone =
            lone.filter(|_| (are_lone || self.is_exhaustive) && self.nest.bin_totals.is_empty());
        lone.chain(self.folded_shapes().iter().map(fold)).collect()
    }

    /// The mappings that reorder sums, for launches of fewer and fewer items.
    pub(super) fn trees(&self) -> Vec<Mapping> {
        let profile = &self.target.profile.folded;
        let in_one_group = profile.trees.iter().map(|it| self.fold(*it, true, false));
        in_one_group.chain([self.fold(profile.spread_tree, true, true)]).collect()
    }

    fn folded_shapes(&self) -> &'static [FoldedShape] {
        let (profile, units) = (&self.target.profile.folded, self.target.compute_units);
        let first = self.axes.first().copied().unwrap_or(0);
        let are_columns = self
            .own
            .iter()
            .all(|it| (1..=profile.column_bytes).contains(&self.distance(it, first)));
        let busy = if self.own.is_empty() {
            profile.busy_items_per_unit
        } else {
            profile.busy_columns_per_unit
        };
        match are_columns {
            true if self.items >= busy * units && !self.is_exhaustive => &[],
            true if !self.own.is_empty() => profile.columns,
            _ if self.items < profile.few_rows_per_unit * units && !self.is_exhaustive => {
                profile.few_rows
            }
            _ if self.repeated.iter().all(|it| it.frequency < profile.short_row_repeats) => {
                profile.short_rows
            }
            _ if self.items > profile.many_rows_per_unit * units => profile.many_rows,
            _ => profile.rows,
        }
    }

    fn fold(&self, shape: FoldedShape, reorders: bool, is_spread: bool) -> Mapping {
        let FoldedShape { items, producers, iterations } = shape;
        let room = ((self.target.most_threads / OWNER_THREADS).max(2) - 1) * OWNER_THREADS;
        let producers = producers.min(room) as u16;
        Mapping {
            sides: [side(&self.nest.order, items, 1, 1), Side::NONE],
            teamwork: Teamwork::Folded { producers, iterations, reorders, is_spread },
        }
    }
}
