//! Queues a job: sets the arguments of its entry points and runs them over its work-items.

use super::OpenCl;
use super::api::{Event, Mem};
use super::build::{Built, Entry, State};
use super::choice::{Choice, candidates, group_for, parts};
use super::connection::Connection;
use super::tuner::{Timing, class};
use crate::backend::{Job, Ran, Watch};
use crate::kernel::Role;
use crate::range::Tile;
use crate::source::Header;
use crate::{Result, lock};
use std::ptr::null_mut;

/// The most groups of one dispatch in each dimension: NVIDIA's limits, and ids that fit 32 bits.
const MOST_GROUPS: [usize; 3] = [1 << 20, 65_535, 65_535];
/// With reductions, this many groups for each compute unit share all the work.
const GROUPS_PER_UNIT: usize = 8;

struct Dispatch<'a> {
    device: &'a OpenCl,
    connection: &'a Connection,
    built: &'a Built,
    job: &'a Job<'a>,
    launch: &'a mut Vec<u8>,
    header: Header,
    partials: Option<&'a Mem>,
    timing: Option<Timing>,
}

pub fn submit(device: &OpenCl, built: &Built, job: &Job, watch: Watch) -> Result<Ran> {
    let connection = device.connection()?;
    let State { launch, tuner } = &mut *lock(&built.state);
    let choices = candidates(device, built, job);
    let class = class(job, choices.iter().fold(0, |all, it| all * 8 + it.entry as u32 + 1));
    let (position, is_trial) = match choices.len() {
        1 => (0, false),
        count => tuner.pick(class, count, device.is_cpu),
    };
    let mut partials = built.fold.is_some().then(|| lock(&connection.partials));
    let partials = partials
        .as_mut()
        .map(|slot| room_for_partials(device, connection, job, slot))
        .transpose()?;
    let Watch { slot, task, upstream } = watch;
    let header =
        Header { size: job.size, pass: job.pass, slot, task, upstream, ..Header::default() };
    let timing = (is_trial || job.is_timed).then(Timing::default);
    let mut dispatch =
        Dispatch { device, connection, built, job, launch, header, partials, timing };
    let queued = dispatch.run(choices[position]);
    connection.note_use(job.arrays.iter().filter_map(|array| array.block)).and(queued)?;

    let timing = dispatch.timing.unwrap_or_default();
    let time = if job.is_timed { connection.finish().map(|()| timing.elapsed())? } else { None };
    if is_trial {
        tuner.started(class, timing, job.tile.items() * job.proof.cost);
    }
    Ok(Ran {
        variant: built.entries[choices[position].entry].variant,
        time: time.unwrap_or_default(),
    })
}

/// A job has up to three parts, and each of their groups leaves a word for each total.
fn room_for_partials<'a>(
    device: &OpenCl,
    connection: &Connection,
    job: &Job,
    slot: &'a mut Option<(Mem, usize)>,
) -> Result<&'a Mem> {
    let bytes = 3 * GROUPS_PER_UNIT * device.limits.compute_units * 8 * job.arrays.len();
    let room = match slot.take().filter(|(_, size)| *size >= bytes) {
        Some(room) => room,
        None => (Mem::new(device.api, connection.context.1, 0, bytes)?, bytes),
    };
    Ok(&slot.insert(room).0)
}

impl Dispatch<'_> {
    fn run(&mut self, choice: Choice) -> Result<()> {
        for (entry, tile) in parts(self.built, choice.entry, self.job.tile) {
            let lanes = [entry.variant.lanes[0], entry.variant.lanes[1], 1];
            let threads = |tile: &Tile| tile.counts(lanes);
            let group = match self.job.group {
                Some(group) if group.iter().product::<usize>() <= entry.most_items => group,
                _ => self.group(entry, threads(&tile), choice.group_items),
            };
            let groups = |tile: &Tile| [0, 1, 2].map(|it| threads(tile)[it].div_ceil(group[it]));
            if self.job.instance.reduces() {
                self.run_reduction(entry, tile, groups(&tile), group)?;
                continue;
            }
            for piece in tile.pieces([0, 1, 2].map(|it| MOST_GROUPS[it] * group[it] * lanes[it])) {
                (self.header.start, self.header.end) = (piece.start, piece.end);
                self.enqueue(entry, groups(&piece), group)?;
            }
        }
        match &self.built.fold {
            Some(fold) => {
                self.enqueue(fold, [1; 3], self.group(fold, [256, 1, 1], choice.group_items))
            }
            None => Ok(()),
        }
    }

    fn group(&self, entry: &Entry, threads: [usize; 3], wanted: usize) -> [usize; 3] {
        let for_scratch =
            if self.built.fold.is_some() { self.built.spare_local_bytes / 8 } else { usize::MAX };
        group_for(self.device, threads, wanted.min(entry.most_items).min(for_scratch).max(1))
    }

    fn run_reduction(
        &mut self,
        entry: &Entry,
        tile: Tile,
        tiles: [usize; 3],
        group: [usize; 3],
    ) -> Result<()> {
        let count: usize = tiles.iter().product();
        let share = count.div_ceil(GROUPS_PER_UNIT * self.device.limits.compute_units);
        let groups = count.div_ceil(share);
        (self.header.start, self.header.end, self.header.tiles, self.header.share) =
            (tile.start, tile.end, tiles, share);
        self.enqueue(entry, [groups, 1, 1], group)?;
        self.header.partials += groups;
        Ok(())
    }

    /// Sets the arguments that follow the arrays, and notes which bins are local.
    fn set_reduction_arguments(&mut self, entry: &Entry, group_items: usize) -> Result<()> {
        let (kernel, first) = (&entry.kernel, 2 + self.job.arrays.len());
        let scratch = if self.built.fold.is_some() { 8 * group_items } else { 0 };
        kernel.set_memory(first, self.partials.map_or(null_mut(), |memory| memory.1))?;
        kernel.set_local(first + 1, scratch.max(8))?;
        let mut spare = self.built.spare_local_bytes.saturating_sub(scratch);
        let arrays = self.job.instance.arrays.iter().zip(self.job.arrays);
        self.header.local_bins = 0;
        for (number, (array, bound)) in
            arrays.filter(|(array, _)| matches!(array.role, Role::Bins(_))).enumerate()
        {
            let bytes = (bound.len * array.element.size()).next_multiple_of(8);
            let is_local = number < 64 && bytes <= spare;
            if is_local {
                spare -= bytes;
                self.header.local_bins |= 1 << number;
            }
            kernel.set_local(first + 2 + number, if is_local { bytes.max(8) } else { 8 })?;
        }
        Ok(())
    }

    fn enqueue(&mut self, entry: &Entry, groups: [usize; 3], group: [usize; 3]) -> Result<()> {
        if self.job.instance.reduces() {
            self.set_reduction_arguments(entry, group.iter().product())?;
        }
        self.lay_out_launch();
        entry.kernel.set_bytes(0, self.launch)?;
        for (position, array) in self.job.arrays.iter().enumerate() {
            entry
                .kernel
                .set_memory(2 + position, array.block.map_or(null_mut(), |block| block.handle))?;
        }
        let mut event = null_mut();
        let wanted_event = if self.timing.is_some() { &raw mut event } else { null_mut() };
        self.connection.queue.run(
            &entry.kernel,
            [0, 1, 2].map(|it| groups[it] * group[it]),
            group,
            wanted_event,
        )?;
        if let Some(timing) = &mut self.timing {
            *if timing.first.is_none() { &mut timing.first } else { &mut timing.last } =
                Some(Event(self.device.api, event));
        }
        Ok(())
    }

    fn lay_out_launch(&mut self) {
        let (main, mut words) = (self.job.instance.main(), self.job.words);
        let arrays =
            self.job.arrays.iter().flat_map(|array| [array.len as u64, array.offset as u64]);
        self.launch.clear();
        for word in self.header.words().into_iter().chain(arrays) {
            self.launch.extend_from_slice(&word.to_ne_bytes());
        }
        for (param, _) in main.values() {
            main.types[param.slot].lay_out(&mut words, self.launch);
        }
        self.launch.resize(self.launch.len().next_multiple_of(8), 0);
    }
}
