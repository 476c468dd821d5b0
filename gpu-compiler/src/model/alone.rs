//! Mappings whose threads share nothing.

use super::{Model, bytes, side};
use crate::Loops;
use crate::ir::{Stmt, any_stmt};
use crate::profile::AloneShape;
use crate::schedule::{Mapping, Teamwork};

impl Model<'_> {
    pub(super) fn alone(&self) -> Vec<Mapping> {
        let profile = &self.target.profile.alone;
        let is_of_data =
            |it: &Stmt| matches!(it, Stmt::For(steps, _) if !self.nest.has_given_bounds(steps));
        match any_stmt(self.nest.body(), &is_of_data) {
            true => {
                Vec::from_iter(profile.ragged.iter().flat_map(|it| self.alone_in(it.0, &[it.1])))
            }
            false => self.alone_in(profile.threads, self.alone_shapes()),
        }
    }

    pub(super) fn alone_in(&self, threads: usize, shapes: &[AloneShape]) -> Vec<Mapping> {
        let (axes, units, profile) =
            (self.by_nearness(), self.target.compute_units, &self.target.profile.alone);
        // A row that would leave many threads of a warp idle is joined to the next.
        let fills_warps = |count: &usize| {
            let row = self.length(&axes[..*count]);
            let idle = row.next_multiple_of(self.target.profile.warp_threads) - row;
            idle * profile.items_per_idle_thread <= row
        };
        let joined = (1..axes.len()).find(fills_warps).unwrap_or(axes.len());
        let (first, second) = (&axes[..joined], &axes[joined..axes.len().min(joined + 1)]);
        let are_few = self.items < units * profile.few_items_per_unit;
        let group = if are_few { profile.few_threads } else { threads };
        let group = group.min(1 << self.target.most_threads.ilog2());
        let mut all = Vec::new();
        for &AloneShape { width, lanes, run, ahead } in shapes {
            let count = lanes[0] * lanes[1];
            let (width, lanes) = match second {
                [] => (group, [count, 1]),
                _ => (
                    width.min(group).min(self.length(first).div_ceil(lanes[0]).next_power_of_two()),
                    lanes,
                ),
            };
            let fills_device = self.items >= count * units * profile.least_threads_per_unit;
            if self.has_room(count) && (count == 1 || self.is_exhaustive || fills_device) {
                let sides = [
                    side(first, width, lanes[0], run),
                    side(second, group / width, lanes[1], lanes[1]),
                ];
                all.push(Mapping { sides, teamwork: Teamwork::Alone { ahead } });
            }
        }
        all
    }

    fn alone_shapes(&self) -> &'static [AloneShape] {
        let profile = &self.target.profile.alone;
        let only_computes = self.kernel.loops != Loops::None
            && self.accesses.iter().all(|it| it.counters.is_empty());
        let gathers = self.nest.has_failed.is_some() && !self.repeated.is_empty();
        if only_computes
            || gathers
            || self.nest.can_fault
            || self.repeated.iter().any(|it| it.frequency > profile.looping_repeats)
        {
            profile.looping
        } else if !self.nest.small_bins.is_empty() {
            profile.binning
        } else if self.accesses.iter().all(|it| bytes(it) <= profile.narrow_bytes) {
            profile.narrow
        } else {
            profile.streaming
        }
    }
}
