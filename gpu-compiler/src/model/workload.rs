//! Judges from a launch's sizes alone what is worth building, trying and running for it.

use super::{Unscheduled, can_specialise};
use crate::ir::Role;
use crate::passes::typed::guards::reason_to_keep_totals;
use crate::profile::Launches;
use crate::schedule::{GroupCount, Mapping, Schedule};
use crate::{Kernel, Loops, Target};
use smallvec::SmallVec;

/// Some work-items of a launch, on a device.
pub struct Workload<'a> {
    /// What they run.
    pub kernel: &'a Kernel,
    /// The device.
    pub target: &'a Target,
    /// The whole launch's range.
    pub range: [usize; 3],
    /// The part of it that is in hand.
    pub size: [usize; 3],
    /// The work of one item, in the proof's units.
    pub item_cost: f64,
    /// Whether the user has chosen the size of a group.
    pub has_group: bool,
}

fn items_in(size: [usize; 3]) -> f64 {
    size.iter().map(|it| *it as f64).product()
}

impl Workload<'_> {
    fn profile(&self) -> &'static Launches {
        &self.target.profile.launches
    }

    fn units(&self) -> f64 {
        self.target.compute_units as f64
    }

    fn is_streaming(&self) -> bool {
        self.kernel.loops == Loops::None && !self.kernel.is_grouped
    }

    /// Whether it is large enough to be worth a trial or a build.
    pub fn is_worth_tuning(&self) -> bool {
        items_in(self.size) * self.item_cost >= self.profile().least_tuned_work
    }

    /// Whether it is worth variants of its own. A few long work-items are, since a group can share each.
    pub fn is_worth_specialising(&self) -> bool {
        // A batch of a kernel with no loop waits for its copies, which builds and trials would slow.
        let is_streamed = self.kernel.loops == Loops::None && self.size != self.range;
        (self.is_worth_tuning() || self.item_cost >= self.profile().least_long_item)
            && !is_streamed
            && can_specialise(self.kernel, *self.target)
    }

    /// Why a GPU's threads cannot share the kernel's loops, if it has any. Work-groups are the user's own schedule.
    pub fn unscheduled(&self, is_narrow: bool) -> Option<Unscheduled> {
        let is_wanted =
            self.target.is_gpu && self.kernel.loops != Loops::None && !self.kernel.is_grouped;
        match self.kernel.unscheduled {
            _ if !is_wanted => None,
            Some(Unscheduled::Total(kept)) => Some(Unscheduled::Total(
                reason_to_keep_totals(self.item_cost, items_in(self.range)).unwrap_or(kept),
            )),
            cause => cause.or((!is_narrow).then_some(Unscheduled::LargeSizes)),
        }
    }

    /// Whether the plain variant is likely to take longer than a better one takes to build: by its
    /// work, or by one item's chain of loads.
    pub fn outlasts_a_build(&self) -> bool {
        let has_bins = self.kernel.arrays.iter().any(|it| matches!(it.role, Role::Bins(_)));
        let profile = self.profile();
        let rate = self.units()
            * if has_bins { profile.bin_work_per_second } else { profile.work_per_second };
        self.item_cost * (items_in(self.size) / rate).max(profile.seconds_per_lone_work)
            >= profile.build_seconds
    }

    /// Whether a schedule leaves enough threads to keep the device busy.
    pub fn fills_device(&self, schedule: Schedule) -> bool {
        let threads = items_in(self.size) / schedule.lane_count() as f64;
        threads
            >= self.units()
                * if self.target.is_gpu {
                    self.profile().busy_threads
                } else {
                    self.profile().busy_cpu_threads
                }
    }

    /// The best guess at the most threads in a group, for a variant that is not specialised.
    pub fn group_items(&self) -> usize {
        match (self.target.is_gpu, self.kernel.reduces(), self.is_streaming()) {
            // A CPU driver's programs have no barriers, so a group that reduces has one thread.
            (false, true, _) => 1,
            (false, false, false) => self.profile().cpu_group,
            // A few items with loops are spread over the compute units.
            (true, false, false) => {
                let share = (items_in(self.size) / self.units()) as usize;
                1 << share.clamp(self.target.profile.warp_threads, self.profile().group).ilog2()
            }
            _ => self.profile().group,
        }
    }

    /// What is worth timing of some general variants, which have the best guess first and the plain one
    /// last. `choice` joins a variant with the most threads in a group.
    pub fn trials_of<V: Copy, C>(
        &self,
        variants: impl Iterator<Item = V>,
        choice: impl Fn(V, usize) -> C,
    ) -> SmallVec<[C; 6]> {
        let mut all: SmallVec<[_; 6]> = variants.map(|it| (it, self.group_items())).collect();
        let (best, plain) = (all[0].0, all[all.len() - 1].0);
        if !self.is_worth_tuning() || self.kernel.has_float_total() {
            all.truncate(1);
        } else if self.target.is_gpu && !self.has_group && !self.is_streaming() {
            // A CPU driver would compile again for each size of group.
            let Launches { other_group, small_group, few_items_per_unit, .. } = *self.profile();
            all.push((best, other_group));
            all.extend(
                (items_in(self.size) < self.units() * few_items_per_unit)
                    .then_some((plain, small_group)),
            );
        }
        all.into_iter().map(|(variant, group_items)| choice(variant, group_items)).collect()
    }

    /// Those of the kernel's reordering mappings that are worth using, the best first. Only the whole
    /// range counts, so that a launch's bits do not depend on how it is cut.
    pub fn best_reorderings<'a>(
        &self,
        fitting: impl Iterator<Item = &'a (Mapping, GroupCount)>,
    ) -> SmallVec<[Mapping; 5]> {
        let (items, work, units) = (items_in(self.range), self.item_cost, self.units());
        let profile = &self.target.profile.reordering;
        let (mut matrices, mut trees) = (SmallVec::new(), SmallVec::<[_; 5]>::new());
        for (mapping, groups) in fitting {
            let (schedule, blocks) = (Schedule::mapped(*mapping), groups.of(self.range) as f64);
            let each = (mapping.threads() * schedule.lane_count()) as f64;
            if !schedule.uses_matrix_units() {
                trees.push(*mapping);
            // Blocks that are few, or nearly empty, are slower than other variants.
            } else if profile.most_units_per_block * blocks >= units
                && profile.most_places_per_item * items >= blocks * each
            {
                matrices.push(*mapping);
            }
        }
        if work < profile.least_tree_item || items >= profile.busy_items_per_unit * units {
            trees.clear();
        } else if work >= profile.least_lone_item && items <= profile.lone_items_per_unit * units {
            trees.retain(|it| it.pieces() == 1 || work >= profile.least_spread_item);
        } else {
            // Items that would leave the device half empty get more producers each.
            trees.truncate(if items <= profile.few_items_per_unit * units { 2 } else { 1 });
        }
        matrices.extend(trees.into_iter().rev());
        matrices
    }
}
