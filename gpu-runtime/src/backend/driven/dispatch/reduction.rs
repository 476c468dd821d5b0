//! Runs a job that has totals or bins, whose range a few groups share.

use super::Dispatch;
use crate::Result;
use crate::backend::Job;
use crate::backend::driven::driver::{Driver, Handle, Kernel};
use crate::backend::driven::memory::Owned;
use crate::backend::driven::programs::Entry;
use crate::backend::driven::{Driven, pieces};
use crate::kernel::Role;
use crate::range::{Tile, per_dimension};
use std::ptr::null_mut;

/// This many groups for each compute unit share all the work.
pub const GROUPS_PER_UNIT: usize = 8;
/// Checks take registers, so that a GPU's unit may hold only 6, 4 or 3 groups at once. Each of those
/// divides this, so no last wave leaves it half idle.
const CHECKED_GROUPS_PER_UNIT: usize = 24;

/// A piece of a job has up to three parts, and each of their groups leaves a word for each total.
pub fn room_for_partials<D: Driver>(
    device: &Driven<D>,
    job: &Job,
    held: &mut Option<Owned<D>>,
) -> Result<Handle> {
    let bytes = 3
        * CHECKED_GROUPS_PER_UNIT
        * device.abilities.limits.compute_units
        * 8
        * job.instance.partial_words();
    let room = held.take().filter(|it| it.capacity >= bytes);
    Ok(held.insert(room.map_or_else(|| Owned::new(&device.driver, bytes), Ok)?).handle)
}

impl<D: Driver> Dispatch<'_, D> {
    /// A few groups share any range, so it is cut only in order to stop after a fault.
    pub(super) fn run_reduction(&mut self) -> Result<()> {
        let tile = self.job.tile;
        if !self.job.is_cut_for_faults() {
            return self.reduce_piece(tile);
        }
        let [width, height] = self.choice.entry.variant.schedule.unit();
        let unit = self.job.required_group().unwrap_or([width, height, 1]);
        for piece in pieces::of_reduction(tile, unit, self.device.is_cpu) {
            if piece.start != tile.start && self.has_faulted()? {
                break;
            }
            self.reduce_piece(piece)?;
        }
        Ok(())
    }

    /// Runs some work-items, and folds their totals into the arguments.
    fn reduce_piece(&mut self, piece: Tile) -> Result<()> {
        self.header.partials = 0;
        for (entry, tile) in self.choice.parts(piece) {
            let (lanes, group) = self.lanes_and_group(entry, tile);
            let tiles = tile.counts(per_dimension(|it| group[it] * lanes[it]));
            let count: usize = tiles.iter().product();
            let has_checks = !self.device.is_cpu && self.job.has_checked_groups();
            let per_unit = if has_checks { CHECKED_GROUPS_PER_UNIT } else { GROUPS_PER_UNIT };
            let usual = per_unit * self.device.abilities.limits.compute_units;
            let share = count.div_ceil(self.own_bins.as_ref().map_or(usual, |it| it.0));
            let groups = count.div_ceil(share);
            (self.header.start, self.header.end, self.header.tiles, self.header.share) =
                (tile.start, tile.end, tiles, share);
            self.enqueue(entry, [groups, 1, 1], group)?;
            self.header.partials += groups;
            if self.device.is_cpu && groups > 1 && self.header.local_bins != 0 {
                self.header.share = 0;
                self.enqueue_as_set(entry, [groups, 1, 1], group)?;
            }
        }
        if let Some(finisher) = &self.choice.program.finisher {
            self.enqueue(finisher, [1; 3], self.group(finisher, [256, 1, 1]))?;
            self.header.is_afresh = false;
        }
        Ok(())
    }

    /// Sets the arguments that follow the arrays, and notes of which bins the groups have copies.
    pub(super) fn set_reduction_arguments(
        &mut self,
        entry: &Entry<D::Kernel>,
        (groups, group_items): (usize, usize),
    ) -> Result<()> {
        let (kernel, first) = (&entry.kernel, 1 + self.job.arrays.len());
        let scratch = if self.choice.program.finisher.is_some() { 8 * group_items } else { 0 };
        // SAFETY: the program is locked, and so are the partials, which follow the arrays.
        unsafe { kernel.set_memory(first, self.partials) }?;
        // SAFETY: the program is locked.
        unsafe { kernel.set_local(first + 1, scratch.max(8)) }?;
        let mut spare =
            self.choice.program.spare_local_bytes.saturating_sub(scratch + self.locals.total());
        let arrays = self.job.instance.arrays.iter().enumerate();
        self.header.local_bins = 0;
        for (number, (id, array)) in
            arrays.filter(|it| matches!(it.1.role, Role::Bins(_))).enumerate()
        {
            let (position, may_be_copied) =
                (first + 2 + number, number < 64 && !array.is_updated_in_place);
            let is_copied = if self.device.is_cpu {
                let room =
                    (self.own_bins.as_mut().filter(|_| may_be_copied)).and_then(|(_, held)| {
                        held.room(&self.device.driver, self.job, (number, id), groups)
                    });
                // SAFETY: the program is locked, and so is the room, which only copies use.
                unsafe { kernel.set_memory(position, room.unwrap_or(null_mut())) }?;
                room.is_some()
            } else {
                let bytes = (self.job.arrays[id].len * array.element.size()).next_multiple_of(8);
                let room = Some(bytes).filter(|it| may_be_copied && *it <= spare);
                spare -= room.unwrap_or(0);
                // SAFETY: the program is locked.
                unsafe { kernel.set_local(position, room.unwrap_or(0).max(8)) }?;
                room.is_some()
            };
            self.header.local_bins |= u64::from(is_copied).unbounded_shl(number as u32);
        }
        Ok(())
    }
}
