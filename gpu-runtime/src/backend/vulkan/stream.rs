//! An in-order queue. Its commands are recorded in batches, since each submission costs microseconds.

use super::batch::Batch;
use super::copies::Staging;
use super::gpu::{Gpu, Owned};
use super::pipeline::{Command, Function};
use crate::backend::driven::driver::{Grid, Kernel, Purpose, Queue};
use crate::backend::driven::exit::busy;
use crate::backend::driven::replay::{Chaining, Holder, Recording};
use crate::backend::{Block, Move, Replay};
use crate::range::Tile;
use crate::sync::TryOnce;
use crate::{Error, ErrorKind, Result, lock};
use ash::vk;
use std::collections::VecDeque;
use std::ops::{Deref, Range};
use std::sync::{Arc, Mutex};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

/// For a few hundred launches.
const ARGUMENT_BYTES: usize = 128 << 10;
const MOST_COMMANDS: usize = 1024;
/// With more than this many under way, the host waits.
const MOST_BATCHES: u64 = 8;
/// A thread that sleeps learns of a batch's end some 25 microseconds late, so it first polls for this long.
const LONGEST_WATCH: Duration = Duration::from_millis(2);

/// Clones are the same stream.
#[derive(Clone)]
pub struct Stream(Arc<Shared>);

impl Deref for Stream {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

pub struct Shared {
    pub gpu: &'static Gpu,
    pub holder: Holder<Command>,
    queue: &'static Mutex<vk::Queue>,
    /// Counts the batches that have ended.
    ended: Owned<vk::Semaphore>,
    batches: Mutex<Batches>,
    /// How many have been submitted. Its lock keeps them in order, and is taken before the other.
    submitted: Mutex<u64>,
    /// Submits what is flushed, while the thread that has queued it goes on.
    submitter: TryOnce<Thread>,
}

/// A batch of the stream's.
pub struct Open {
    pub batch: Batch,
    pub staging: Staging,
    commands: usize,
    /// The sum of its commands' loads.
    load: f64,
}

#[derive(Default)]
struct Batches {
    recording: Option<Open>,
    /// Those that have been closed and not yet retired, the oldest first. They are numbered from 1.
    closed: VecDeque<Open>,
    retired: u64,
    spare: Vec<Open>,
}

impl Batches {
    fn last_closed(&self) -> u64 {
        self.retired + self.closed.len() as u64
    }
}

pub enum Event {
    /// The end of the batch of this number.
    End(u64),
    Timestamp(Arc<Owned<vk::QueryPool>>),
}

impl Stream {
    pub fn new(gpu: &'static Gpu, purpose: Purpose) -> Result<Self> {
        let mut timeline =
            vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        let info = vk::SemaphoreCreateInfo::default().push_next(&mut timeline);
        // SAFETY: the device has such semaphores.
        let make = |it: &ash::Device| unsafe { it.create_semaphore(&info, None) };
        Ok(Self(Arc::new(Shared {
            gpu,
            holder: Holder::default(),
            queue: &gpu.queues[if purpose == Purpose::Copies { gpu.queues.len() - 1 } else { 0 }],
            ended: gpu.make("vkCreateSemaphore", make)?,
            batches: Mutex::default(),
            submitted: Mutex::new(0),
            submitter: TryOnce::new(),
        })))
    }

    /// Adds a command to a batch that is recording, and that it `fits` unless that is new.
    pub fn record<T>(
        &self,
        load: f64,
        fits: impl FnOnce(&Open) -> bool,
        add: impl FnOnce(&mut Open) -> Result<T>,
    ) -> Result<T> {
        self.gpu.check_alive()?;
        let mut batches = lock(&self.batches);
        let is_full = |it: &Open| it.commands >= MOST_COMMANDS || it.load + load > 1.0 || !fits(it);
        let closed = batches
            .recording
            .as_ref()
            .is_some_and(is_full)
            .then(|| self.close(&mut batches))
            .transpose()?;
        let open = batches.recording.take().map_or_else(|| self.begin(batches.spare.pop()), Ok);
        let added = open.and_then(|open| {
            let open = batches.recording.insert(open);
            (open.commands, open.load) = (open.commands + 1, open.load + load);
            add(open)
        });
        drop(batches);
        if let Some(number) = closed {
            self.submit_through(number)?;
            self.wait_for(number.saturating_sub(MOST_BATCHES))?;
        }
        added
    }

    fn begin(&self, spare: Option<Open>) -> Result<Open> {
        let (mut batch, staging) = match spare {
            Some(spare) => (spare.batch, spare.staging),
            None => (
                Batch::new(self.gpu, vk::CommandBufferLevel::PRIMARY, ARGUMENT_BYTES)?,
                Staging::default(),
            ),
        };
        // SAFETY: it is new, or has been retired.
        unsafe { batch.begin(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT) }?;
        Ok(Open { batch, staging, commands: 0, load: 0.0 })
    }

    /// Gives the number of the last batch.
    fn close(&self, batches: &mut Batches) -> Result<u64> {
        if let Some(mut open) = batches.recording.take() {
            // SAFETY: it was recording.
            let ended = unsafe {
                open.batch.barrier_for_host();
                open.batch.end()
            };
            ended.map_err(|error| self.gpu.lose(&error))?;
            batches.closed.push_back(open);
        }
        Ok(batches.last_closed())
    }

    fn submit_through(&self, last: u64) -> Result<()> {
        let mut submitted = lock(&self.submitted);
        for number in *submitted + 1..=last {
            let batches = lock(&self.batches);
            let commands = [batches.closed[(number - batches.retired - 1) as usize].batch.commands];
            drop(batches);
            let (values, semaphores) = ([number], [self.ended.raw]);
            let mut values =
                vk::TimelineSemaphoreSubmitInfo::default().signal_semaphore_values(&values);
            let info =
                vk::SubmitInfo::default().command_buffers(&commands).signal_semaphores(&semaphores);
            let info = [info.push_next(&mut values)];
            let submit = |it: &ash::Device| {
                // SAFETY: the batch is closed and is kept until it has ended, and the queue is locked.
                busy(|| unsafe { it.queue_submit(*lock(self.queue), &info, vk::Fence::null()) })
            };
            self.gpu.call("vkQueueSubmit", submit).map_err(|error| self.gpu.lose(&error))?;
            *submitted = number;
        }
        Ok(())
    }

    /// Submits all that has been recorded, and gives the number of the last batch.
    fn submit(&self) -> Result<u64> {
        let last = self.close(&mut lock(&self.batches))?;
        self.submit_through(last).map(|()| last)
    }

    /// How many batches have ended.
    fn count_ended(&self) -> Result<u64> {
        // SAFETY: the semaphore is live.
        let read = |it: &ash::Device| unsafe { it.get_semaphore_counter_value(self.ended.raw) };
        self.gpu.call("vkGetSemaphoreCounterValue", read)
    }

    /// As `wait_for`, for a thread that has more to do then.
    fn watch_for(&self, number: u64) -> Result<()> {
        let started = Instant::now();
        let goes_on = || !self.gpu.card.is_software && started.elapsed() < LONGEST_WATCH;
        while goes_on() && busy(|| self.count_ended()).is_ok_and(|it| it < number) {}
        self.wait_for(number)
    }

    /// Waits for a batch that has been submitted.
    fn wait_for(&self, number: u64) -> Result<()> {
        if number > lock(&self.batches).retired {
            let (values, semaphores) = ([number], [self.ended.raw]);
            let info = vk::SemaphoreWaitInfo::default().semaphores(&semaphores).values(&values);
            // SAFETY: the semaphore is live.
            let wait = |it: &ash::Device| busy(|| unsafe { it.wait_semaphores(&info, u64::MAX) });
            self.gpu.call("vkWaitSemaphores", wait).map_err(|error| self.gpu.lose(&error))?;
        }
        self.retire(number)
    }

    /// Ends the downloads of the batches up to one that has ended, and readies them for another use.
    fn retire(&self, number: u64) -> Result<()> {
        let mut batches = lock(&self.batches);
        // After a loss, the owners of downloads have stopped waiting for them.
        self.gpu.check_alive()?;
        while batches.retired < number
            && let Some(mut open) = batches.closed.pop_front()
        {
            // SAFETY: the batch has ended, and each download's memory stays valid until now.
            unsafe { open.staging.end() };
            open.batch.kept.clear();
            batches.retired += 1;
            batches.spare.push(open);
        }
        Ok(())
    }

    /// Whether a download into any of these bytes of the host's has not ended.
    pub fn awaits_any_of(&self, bytes: &Range<usize>) -> bool {
        let batches = lock(&self.batches);
        batches.closed.iter().chain(&batches.recording).any(|it| it.staging.fills_any_of(bytes))
    }

    /// # Safety
    /// As for [`Queue::run`].
    pub unsafe fn dispatch(&self, command: &Command, groups: Tile, load: f64) -> Result<()> {
        let share = load / groups.items();
        command.dispatches(groups).try_for_each(|groups| {
            // SAFETY: the batch is recording. A new one has room for any command.
            let add = |open: &mut Open| Ok(unsafe { open.batch.dispatch(command, groups) });
            self.record(share * groups.items(), |it| it.batch.has_room_for(command), add).map(drop)
        })
    }

    fn timestamp(&self) -> Result<Event> {
        let info =
            vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP).query_count(1);
        // SAFETY: the call has no conditions.
        let pool = Arc::new(
            self.gpu
                .make("vkCreateQueryPool", |it| unsafe { it.create_query_pool(&info, None) })?,
        );
        let add = |Open { batch, .. }: &mut Open| {
            // SAFETY: the batch is recording and keeps the pool, and the queue has timestamps.
            unsafe {
                batch.device().cmd_reset_query_pool(batch.commands, pool.raw, 0, 1);
                batch.device().cmd_write_timestamp(
                    batch.commands,
                    vk::PipelineStageFlags::BOTTOM_OF_PIPE,
                    pool.raw,
                    0,
                );
            }
            batch.kept.push(pool.clone());
            Ok(())
        };
        self.record(0.0, |_| true, add).map(|()| Event::Timestamp(pool))
    }

    /// While the device has two batches, later commands gather in a third.
    fn submit_what_is_flushed(&self) -> Result<()> {
        loop {
            thread::park();
            let last = self.submit()?;
            self.wait_for(last.saturating_sub(1))?;
        }
    }
}

impl Queue for Stream {
    type Kernel = Function;
    type Event = Event;

    unsafe fn move_bytes(&self, block: &Block, range: Range<usize>, what: Move) -> Result<()> {
        // SAFETY: the caller's promise.
        self.release().and_then(|()| unsafe { self.copy(block, range, what) })
    }

    unsafe fn run(&self, function: &Function, grid: Grid) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            match function.over(grid)? {
                long if long.load > 1.0 => function.pace.run_in_pieces(self, &long, grid.work),
                command => self.launch_or_hold(&command),
            }
        }
    }

    unsafe fn run_timed(
        &self,
        function: &Function,
        grid: Grid,
        events: &mut Vec<Event>,
    ) -> Result<()> {
        let has_clock = self.gpu.card.queues.timestamp_valid_bits > 0;
        // SAFETY: the caller's promise. The pipeline is built before the clock starts.
        unsafe { function.expect(grid.group) }?;
        events.extend((has_clock && events.is_empty()).then(|| self.timestamp()).transpose()?);
        // SAFETY: the caller's promise.
        unsafe { self.run(function, grid) }?;
        events.extend(has_clock.then(|| self.timestamp()).transpose()?);
        Ok(())
    }

    fn elapsed(&self, events: &[Event]) -> Option<Duration> {
        let ticks = |event: &Event| {
            let (Event::Timestamp(pool), mut ticks) = (event, [0u64]) else { return None };
            // SAFETY: the pool is live, and has one query.
            let read = |it: &ash::Device| unsafe {
                it.get_query_pool_results(pool.raw, 0, &mut ticks, vk::QueryResultFlags::TYPE_64)
            };
            self.gpu.call("vkGetQueryPoolResults", read).ok().map(|()| ticks[0])
        };
        let ticks = ticks(events.last()?)?.checked_sub(ticks(events.first()?)?)?;
        Duration::try_from_secs_f64(
            ticks as f64 * f64::from(self.gpu.card.limits.timestamp_period) / 1e9,
        )
        .ok()
    }

    fn mark(&self) -> Result<Event> {
        self.release().and_then(|()| self.submit()).map(Event::End)
    }

    fn has_ended(&self, event: &Event) -> Result<bool> {
        let &Event::End(number) = event else { return Ok(true) };
        if self.count_ended()? >= number { self.wait_for(number).map(|()| true) } else { Ok(false) }
    }

    fn wait(&self, event: &Event) -> Result<()> {
        if let &Event::End(number) = event { self.watch_for(number) } else { Ok(()) }
    }

    fn flush(&self) -> Result<()> {
        self.release().and(self.gpu.check_alive())?;
        let start = || {
            let (stream, thread) =
                (self.clone(), thread::Builder::new().name("gpu-runtime queue".to_owned()));
            // It ends only with the loss of the device, which every later call reports.
            let started = thread.spawn(move || stream.submit_what_is_flushed());
            started
                .map(|it| it.thread().clone())
                .map_err(|error| Error::new(ErrorKind::OutOfMemory, error))
        };
        self.submitter.get(start).map(Thread::unpark)
    }

    fn finish(&self) -> Result<()> {
        let released = self.release();
        self.submit().and_then(|last| self.watch_for(last)).and(released)
    }

    fn replay(&self) -> Option<Box<dyn Replay>> {
        Some(Box::new(Recording::new(self.clone())))
    }
}
