//! An in-order command queue whose wait fails if any command has.
//!
//! Nobody can tell what a failed command has left in memory, or which thread will read that. So
//! the device is then lost: every later command and wait, on any of its queues, gives the error.

use super::OpenCl;
use super::api::{self, Context, Event, Kernel, Mem, call, create};
use super::quirks::Quirks;
use crate::backend::driven::driver::{Grid, Handle, Purpose, Queue};
use crate::backend::driven::exit::busy;
use crate::backend::driven::pieces;
use crate::backend::{Block, Move};
use crate::{Error, ErrorKind, Result, lock};
use opencl3::command_queue::CL_QUEUE_PROFILING_ENABLE;
use opencl3::event::{CL_COMPLETE, CL_PROFILING_COMMAND_END, CL_PROFILING_COMMAND_START};
use opencl3::memory::CL_MAP_READ;
use std::collections::VecDeque;
use std::ops::Range;
use std::ptr::{null, null_mut};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

/// Calls a `clEnqueue..` function on a [`CommandQueue`], with an empty list of events to wait for.
macro_rules! enqueue {
    ($queue:expr, $event:expr, $function:ident($($argument:expr),*)) => {
        call!($queue.raw.0, $function($queue.raw.1, $($argument,)* 0, null(), $event))
    };
}

/// The first failure of a command on a device.
#[derive(Clone, Default)]
pub struct Loss(Arc<OnceLock<Error>>);

impl Loss {
    pub fn check(&self) -> Result<()> {
        self.0.get().cloned().map_or(Ok(()), Err)
    }

    fn record(&self, status: i32) {
        let status = api::status_text(status);
        let message = format!("the device is lost, since a command failed on it with {status}");
        self.0.get_or_init(|| Error::new(ErrorKind::Driver, message));
    }
}

pub struct CommandQueue {
    pub raw: api::Queue,
    context: Arc<Context>,
    quirks: Quirks,
    unchecked: Mutex<UncheckedEvents>,
    loss: Loss,
}

/// The events of the commands whose outcome is not known yet.
#[derive(Default)]
struct UncheckedEvents {
    /// The oldest first.
    events: VecDeque<Event>,
    /// How many came before them.
    checked: u64,
}

impl CommandQueue {
    pub fn new(device: &OpenCl, purpose: Purpose) -> Result<Self> {
        let context = Arc::clone(device.context()?);
        let properties = if purpose == Purpose::Timing { CL_QUEUE_PROFILING_ENABLE } else { 0 };
        // SAFETY: the context and the device are live, and the new queue has no owner.
        let raw = unsafe {
            api::Queue::adopt(
                device.api,
                create!(device.api, clCreateCommandQueue(context.1, device.device.0, properties))?,
            )
        };
        Ok(Self {
            raw,
            context,
            quirks: device.quirks,
            unchecked: Mutex::default(),
            loss: device.loss.clone(),
        })
    }

    /// Queues the one command that `enqueue` makes, given the place for its event or null.
    ///
    /// # Safety
    /// `enqueue` must leave a new event in a place that it is given, if it succeeds.
    #[inline]
    unsafe fn submit<T>(&self, enqueue: impl FnOnce(*mut Handle) -> Result<T>) -> Result<T> {
        self.loss.check()?;
        if self.quirks.finish_reports_failures {
            return enqueue(null_mut());
        }
        let mut event = null_mut();
        let result = enqueue(&raw mut event)?;
        // SAFETY: the caller's promise.
        lock(&self.unchecked).events.push_back(unsafe { Event::adopt(self.raw.0, event) });
        Ok(result)
    }

    /// As `submit`, for a caller that needs the event too.
    ///
    /// # Safety
    /// As for `submit`.
    unsafe fn submit_with_event(
        &self,
        enqueue: impl FnOnce(*mut Handle) -> Result<()>,
    ) -> Result<Event> {
        self.loss.check()?;
        let mut event = null_mut();
        enqueue(&raw mut event)?;
        // SAFETY: the caller's promise.
        let event = unsafe { Event::adopt(self.raw.0, event) };
        if self.quirks.finish_reports_failures {
            return Ok(event);
        }
        let shared = event.try_clone();
        lock(&self.unchecked).events.push_back(event);
        shared
    }

    /// # Safety
    /// As for a [`Queue`]'s commands, and `event` must be null or a place for an event.
    unsafe fn enqueue_move(
        &self,
        block: &Block,
        range: Range<usize>,
        what: Move,
        event: *mut Handle,
    ) -> Result<()> {
        let (own, at, len) = (block.handle, range.start, range.len());
        // SAFETY: the caller's promise; the driver copies a pattern, and a mapping is undone at once.
        unsafe {
            match what {
                Move::Upload(from) => {
                    enqueue!(self, event, clEnqueueWriteBuffer(own, 0, at, len, from.cast()))
                }
                Move::Download(into) => {
                    enqueue!(self, event, clEnqueueReadBuffer(own, 0, at, len, into.cast()))
                }
                Move::CopyFrom(other, first) => {
                    enqueue!(self, event, clEnqueueCopyBuffer(other.handle, own, first, at, len))
                }
                Move::Fill(pattern) => {
                    let (start, width) = (pattern.as_ptr().cast(), pattern.len());
                    enqueue!(self, event, clEnqueueFillBuffer(own, start, width, at, len))
                }
                Move::HandBack => {
                    let (api, queue, flags) = (self.raw.0, self.raw.1, CL_MAP_READ);
                    let mapped = self.submit(|it| {
                        create!(
                            api,
                            clEnqueueMapBuffer(queue, own, 0, flags, at, len, 0, null(), it)
                        )
                    })?;
                    enqueue!(self, event, clEnqueueUnmapMemObject(own, mapped))
                }
            }
        }
    }

    /// # Safety
    /// As for a [`Queue`]'s commands, and `event` must be null or a place for an event.
    unsafe fn enqueue_kernel(&self, kernel: &Kernel, grid: Grid, event: *mut Handle) -> Result<()> {
        let (count, threads, group) =
            (grid.dimensions as u32, grid.threads.as_ptr(), grid.group.as_ptr());
        // SAFETY: the caller's promise; a grid has sizes for all three dimensions.
        unsafe {
            enqueue!(self, event, clEnqueueNDRangeKernel(kernel.1, count, null(), threads, group))
        }
    }

    /// An event stays listed until its outcome is recorded, so no other thread's wait can miss it.
    fn check_events(&self, due: u64) -> Result<()> {
        let mut unchecked = lock(&self.unchecked);
        while unchecked.checked < due
            && let Some(event) = unchecked.events.front()
        {
            if let Some(status) = event.failure()? {
                self.loss.record(status);
            }
            unchecked.events.pop_front();
            unchecked.checked += 1;
        }
        Ok(())
    }
}

impl Queue for CommandQueue {
    type Kernel = Kernel;
    type Event = Event;

    /// NVIDIA's fill hangs or crashes where its end is past 2^31 patterns. So only the first piece of
    /// a buffer is ever filled, and is then copied to where it is wanted.
    unsafe fn move_bytes(&self, block: &Block, range: Range<usize>, what: Move) -> Result<()> {
        let (api, bytes, is_fill) = (self.raw.0, range.len(), matches!(what, Move::Fill(_)));
        if is_fill && range.start > 0 {
            // SAFETY: the caller's promise. The new buffer has no owner, and the driver keeps it for
            // its commands.
            return unsafe {
                let buffer = create!(api, clCreateBuffer(self.context.1, 0, bytes, null_mut()))?;
                let (_owner, filled) = (Mem::adopt(api, buffer), Block::new(buffer, bytes, false));
                self.move_bytes(&filled, 0..bytes, what)?;
                self.move_bytes(block, range, Move::CopyFrom(&filled, 0))
            };
        }
        pieces::of_bytes(bytes).try_for_each(|Range { start, end }| {
            let what =
                if is_fill && start > 0 { Move::CopyFrom(block, 0) } else { what.skipping(start) };
            let piece = range.start + start..range.start + end;
            // SAFETY: the caller's promise covers each piece.
            unsafe { self.submit(|event| self.enqueue_move(block, piece, what, event)) }
        })
    }

    unsafe fn start_copy(&self, block: &Block, range: Range<usize>, what: Move) -> Result<Event> {
        // SAFETY: the caller's promise.
        let event =
            unsafe { self.submit_with_event(|it| self.enqueue_move(block, range, what, it)) }?;
        // SAFETY: the queue is live.
        unsafe { call!(self.raw.0, clFlush(self.raw.1)) }.map(|()| event)
    }

    #[inline]
    unsafe fn run(&self, kernel: &Kernel, grid: Grid) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.submit(|event| self.enqueue_kernel(kernel, grid, event)) }
    }

    unsafe fn run_timed(&self, kernel: &Kernel, grid: Grid, events: &mut Vec<Event>) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.submit_with_event(|event| self.enqueue_kernel(kernel, grid, event)) }
            .map(|it| events.push(it))
    }

    fn elapsed(&self, events: &[Event]) -> Option<Duration> {
        self.quirks.has_event_times.then_some(())?;
        // NVIDIA's events may lag behind the queue's finish.
        events.iter().try_for_each(Event::wait).ok()?;
        let end = events.last()?.time(CL_PROFILING_COMMAND_END).ok()?;
        end.checked_sub(events.first()?.time(CL_PROFILING_COMMAND_START).ok()?)
            .map(Duration::from_nanos)
    }

    fn mark(&self) -> Result<Event> {
        // SAFETY: the queue is live, and the call leaves a new event.
        unsafe { self.submit_with_event(|it| enqueue!(self, it, clEnqueueMarkerWithWaitList())) }
    }

    fn has_ended(&self, event: &Event) -> Result<bool> {
        event.status().map(|status| status <= CL_COMPLETE)
    }

    fn wait(&self, event: &Event) -> Result<()> {
        event.wait()
    }

    #[inline]
    fn flush(&self) -> Result<()> {
        if self.quirks.starts_unflushed {
            return Ok(());
        }
        // SAFETY: the queue is live.
        unsafe { call!(self.raw.0, clFlush(self.raw.1)) }
    }

    fn finish(&self) -> Result<()> {
        let due = {
            let unchecked = lock(&self.unchecked);
            unchecked.checked + unchecked.events.len() as u64
        };
        // SAFETY: the queue is live.
        let finish = || unsafe { call!(self.raw.0, clFinish(self.raw.1)) };
        // Host memory that a command uses is freed after this, so a failed wait is tried once more.
        let finished =
            busy(|| finish().inspect_err(|_| drop(finish())).and(self.check_events(due)));
        self.loss.check().and(finished)
    }
}
