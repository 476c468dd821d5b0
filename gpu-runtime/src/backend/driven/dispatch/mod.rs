//! Queues a job: sets the arguments of its entry points and runs them over its work-items.

mod reduction;

use self::reduction::{GROUPS_PER_UNIT, room_for_partials};
use super::arguments::{BoundArguments, LocalArguments};
use super::choice::Choice;
use super::connection::Connection;
use super::driver::{Driver, Grid, Handle, Queue};
use super::launch_cache::{CacheEntry, Command, LaunchCache};
use super::own_bins::{self, OwnBins};
use super::programs::{Entry, Programs};
use super::{Driven, pieces};
use crate::backend::{CachedLaunch, Call, FaultRoute, Job, Submitted};
use crate::range::{Tile, per_dimension};
use crate::value::bytes_of;
use crate::{Result, lock};
use gpu_compiler::abi::Header;
use std::ptr::null_mut;
use std::time::{Duration, Instant};

/// A long launch looks this often for a fault, which ends it.
const PASSES_BETWEEN_LOOKS: usize = 4096;

/// What a kernel keeps from one of its commands to the next.
pub struct Queueing<D: Driver> {
    /// The bytes of the `Launch` struct.
    launch: Vec<u8>,
    arguments: BoundArguments,
    launches: LaunchCache<D::Kernel>,
}

impl<D: Driver> Default for Queueing<D> {
    fn default() -> Self {
        let (launch, arguments, launches) = Default::default();
        Self { launch, arguments, launches }
    }
}

/// Exists only inside [`submit`], under the program's lock. Its methods rely on that lock and on
/// the promise of that function's caller.
struct Dispatch<'a, D: Driver> {
    device: &'a Driven<D>,
    connection: &'a Connection<D>,
    choice: Choice<D>,
    job: &'a Job<'a>,
    launch: &'a mut Vec<u8>,
    arguments: &'a mut BoundArguments,
    header: Header,
    /// Null unless the job has totals.
    partials: Handle,
    /// If a CPU's groups have copies of the bins: the most groups, and the memory for those.
    own_bins: Option<(usize, &'a mut OwnBins<D>)>,
    locals: LocalArguments,
    /// Set if one command did all of the job.
    only_command: Option<(&'static D::Kernel, Grid)>,
    /// Set while the job is timed.
    events: Option<Vec<<D::Queue as Queue>::Event>>,
}

/// # Safety
/// `programs` must be the job's. Its blocks must be their device's, hold its footprints, and outlive
/// the work.
pub unsafe fn submit<D: Driver>(
    programs: &'static Programs<D>,
    job: &Job,
    route: FaultRoute,
) -> Result<Submitted> {
    let (device, decision) = (programs.device, programs.choose(job)?);
    let (connection, choice, used) =
        (device.connection()?, decision.choice, decision.used(programs, job));
    let Queueing { launch, arguments, launches } = &mut *lock(&programs.queueing);
    let mut partials = choice.program.finisher.is_some().then(|| lock(&connection.partials));
    let partials =
        partials.as_mut().map_or(Ok(null_mut()), |held| room_for_partials(device, job, held))?;
    let units = device.abilities.limits.compute_units;
    let with_copies = (device.is_cpu && job.instance.reduces())
        .then(|| own_bins::groups(job, GROUPS_PER_UNIT * units, units))
        .flatten();
    let mut own_bins = with_copies.map(|it| (it, lock(&connection.own_bins)));
    let FaultRoute { record, position, upstream } = route;
    let header = Header {
        size: job.size,
        pass: job.pass,
        is_afresh: job.is_afresh && job.pass == 0,
        checks: if used.checks.is_none() { job.instance.mask(&job.proof.unproved) } else { 0 },
        record,
        task: position,
        upstream,
        ..Header::default()
    };
    let mut dispatch = Dispatch {
        device,
        connection,
        choice,
        job,
        launch,
        arguments,
        header,
        partials,
        own_bins: own_bins.as_mut().map(|(groups, held)| (*groups, &mut **held)),
        locals: local_arguments(device, choice, job)?,
        only_command: None,
        events: None,
    };
    let mut is_repeatable = false;
    let time = if decision.trial.is_some() || job.is_timed {
        dispatch.run_timed()?
    } else {
        let queued = dispatch.run();
        connection.note_use(job.arrays.iter().filter_map(|array| array.block)).and(queued)?;
        if let Some((range, (kernel, grid))) =
            job.repeatable.zip(dispatch.only_command).filter(|_| decision.is_final)
        {
            is_repeatable = true;
            launches.remember(
                job,
                range,
                dispatch.launch,
                Command { kernel, grid, locals: dispatch.locals.clone() },
                used,
            );
        }
        Duration::ZERO
    };
    let has_faulted =
        (job.pass + 1).is_multiple_of(PASSES_BETWEEN_LOOKS) && dispatch.has_faulted()?;
    if let Some(tuning) = decision.trial {
        let time = time.as_secs_f64() / (job.tile.items() * job.proof.cost);
        log::debug!(
            "`{}` took {time:.3e} s for a unit of work: {}",
            job.instance.name(),
            used.variant
        );
        lock(&programs.autotuner).record(tuning, choice, time);
    }
    Ok(Submitted { used, time, has_faulted, is_repeatable, are_apart: None })
}

/// # Safety
/// As for [`submit`], with blocks that hold the call's arrays whole.
pub unsafe fn repeat<D: Driver>(
    connection: &Connection<D>,
    programs: &Programs<D>,
    call: &Call,
    route: &mut dyn FnMut(&CachedLaunch) -> FaultRoute,
) -> Result<bool> {
    let Queueing { arguments, launches, .. } = &mut *lock(&programs.queueing);
    let Some(CacheEntry { launch, sent: Some((command, cached)), .. }) = launches.find(call) else {
        return Ok(false);
    };
    let (FaultRoute { record, position, upstream }, kernel) = (route(cached), command.kernel);
    Header::rewrite_fault_route(launch, upstream, record, position);
    // SAFETY: the caller's promise, and the program is locked.
    unsafe {
        arguments
            .set(kernel, launch, call.arrays, connection.zeros.handle)
            .and_then(|()| command.locals.set(kernel))
    }?;
    // SAFETY: the scalars, lengths and range are those that this command was proved for.
    unsafe { connection.queue.run(kernel, command.grid) }?;
    connection.note_use(call.arrays.iter().filter_map(|array| array.block)).map(|()| true)
}

/// The sizes of the `#[local]` arrays that a launch gives, and of the memory of the collectives.
fn local_arguments<D: Driver>(
    device: &Driven<D>,
    Choice { program, entry, .. }: Choice<D>,
    job: &Job,
) -> Result<LocalArguments> {
    let Some(first) = entry.locals else { return Ok(LocalArguments::default()) };
    let (instance, items) = (job.instance, job.group.map_or(1, |it| it.iter().product()));
    let bytes = instance
        .sized_bytes(job.words)
        .chain(instance.exchange_bytes(items, device.abilities.target));
    let in_words = |bytes: usize| bytes.max(1).checked_next_multiple_of(8).unwrap_or(bytes);
    let locals = LocalArguments { first, bytes: bytes.map(in_words).collect() };
    program.check_local(device, instance, items, locals.total()).map(|()| locals)
}

impl<D: Driver> Dispatch<'_, D> {
    /// Waits before and after, which keeps the job in order with the other queue.
    fn run_timed(&mut self) -> Result<Duration> {
        self.connection.finish()?;
        self.events = Some(Vec::new());
        let (started, queued) = (Instant::now(), self.run());
        self.connection.timed_queue.finish().and(queued)?;
        let (on_host, events) = (started.elapsed(), self.events.take().unwrap_or_default());
        Ok(self.connection.timed_queue.elapsed(&events).unwrap_or(on_host))
    }

    fn run(&mut self) -> Result<()> {
        let (entry, tile) = (self.choice.entry, self.job.tile);
        if let Some((mapping, groups)) = entry.variant.schedule.mapping.zip(entry.groups.as_ref()) {
            (self.header.start, self.header.end) = (tile.start, tile.end);
            let grid =
                self.enqueue(entry, [groups.of(tile.size()), 1, 1], [mapping.threads(), 1, 1])?;
            self.only_command = Some((&entry.kernel, grid));
            return Ok(());
        }
        if self.job.instance.reduces() {
            return self.run_reduction();
        }
        for (entry, tile) in self.choice.parts(self.job.tile) {
            let (lanes, group) = self.lanes_and_group(entry, tile);
            for piece in pieces::of_range(tile, lanes, group) {
                if piece.start != tile.start && self.has_faulted()? {
                    return Ok(());
                }
                (self.header.start, self.header.end) = (piece.start, piece.end);
                let groups = piece.counts(per_dimension(|it| group[it] * lanes[it]));
                let grid = self.enqueue(entry, groups, group)?;
                if piece == self.job.tile {
                    self.only_command = Some((&entry.kernel, grid));
                }
            }
        }
        Ok(())
    }

    /// The work-items of a thread, and the threads of a group.
    fn lanes_and_group(&self, entry: &Entry<D::Kernel>, tile: Tile) -> ([usize; 3], [usize; 3]) {
        let (lanes, instance) = (
            [entry.variant.schedule.lanes[0], entry.variant.schedule.lanes[1], 1],
            self.job.instance,
        );
        match self.job.group {
            // The programs of CPU drivers have no barriers, and count on these two.
            Some(group) if self.device.is_cpu && instance.is_grouped => (group, [1; 3]),
            _ if self.device.is_cpu && instance.reduces() => (lanes, [1; 3]),
            Some(group) if group.iter().product::<usize>() <= entry.most_items => (lanes, group),
            _ => (lanes, self.group(entry, tile.counts(lanes))),
        }
    }

    /// Waits for what has been queued, if the job may fault.
    fn has_faulted(&self) -> Result<bool> {
        if !self.job.proof.may_fault() {
            return Ok(false);
        }
        self.connection.timed_queue.finish()?;
        let faults = self.connection.read_faults(self.header.record + 1)?;
        Ok(faults.iter().any(|fault| fault.record == self.header.record))
    }

    fn group(&self, entry: &Entry<D::Kernel>, threads: [usize; 3]) -> [usize; 3] {
        let for_scratch = if self.choice.program.finisher.is_some() {
            self.choice.program.spare_local_bytes / 8
        } else {
            usize::MAX
        };
        self.device.group_for(
            threads,
            self.choice.group_items.min(entry.most_items).min(for_scratch).max(1),
        )
    }

    fn enqueue(
        &mut self,
        entry: &'static Entry<D::Kernel>,
        groups: [usize; 3],
        group: [usize; 3],
    ) -> Result<Grid> {
        if self.job.instance.reduces() && entry.groups.is_none() {
            self.set_reduction_arguments(entry, (groups[0], group.iter().product()))?;
        }
        self.enqueue_as_set(entry, groups, group)
    }

    /// Leaves the entry's arguments for reductions as they were set for its last command.
    fn enqueue_as_set(
        &mut self,
        entry: &'static Entry<D::Kernel>,
        groups: [usize; 3],
        group: [usize; 3],
    ) -> Result<Grid> {
        self.lay_out_launch();
        // SAFETY: the program is locked, and the job's blocks are this device's.
        unsafe {
            self.arguments.set(
                &entry.kernel,
                self.launch,
                self.job.arrays,
                self.connection.zeros.handle,
            )
        }?;
        if let Some(first) = entry.locals {
            self.locals.first = first;
            // SAFETY: the program is locked.
            unsafe { self.locals.set(&entry.kernel) }?;
        }
        let items = Tile { start: self.header.start, end: self.header.end }.items();
        let is_finisher =
            self.choice.program.finisher.as_ref().is_some_and(|it| std::ptr::eq(it, entry));
        let work = if is_finisher { 0.0 } else { items * self.job.proof.cost };
        let grid = Grid { work, ..Grid::new(per_dimension(|it| groups[it] * group[it]), group) };
        match &mut self.events {
            Some(events) => {
                // SAFETY: the arguments are set, and the entry is one that the proof allows.
                unsafe { self.connection.timed_queue.run_timed(&entry.kernel, grid, events) }?
            }
            // SAFETY: as above.
            None => unsafe { self.connection.queue.run(&entry.kernel, grid) }?,
        }
        Ok(grid)
    }

    fn lay_out_launch(&mut self) {
        let mut words = self.job.words;

        self.launch.clear();
        self.launch.extend_from_slice(bytes_of(&self.header.words()));
        for (array, param) in self.job.arrays.iter().zip(&self.job.instance.arrays) {
            let offset = if array.is_absent() { 0 } else { array.offset as u64 };
            let offset = offset.wrapping_mul(param.element.size() as u64);
            self.launch.extend_from_slice(bytes_of(&[array.len as u64, offset]));
        }
        for (_, ty) in &self.job.instance.values {
            ty.lay_out(&mut words, self.launch);
        }
        let arrays = self.job.arrays.iter().zip(&self.job.instance.arrays);
        for (array, param) in arrays.filter(|_| self.choice.program.takes_held) {
            self.launch.resize(self.launch.len().next_multiple_of(4), 0);
            let held = array.held(param.element.size());
            self.launch.extend_from_slice(bytes_of(&[held.start as u32, held.len() as u32]));
        }
        self.launch.resize(self.launch.len().next_multiple_of(8), 0);
    }
}
