//! An in-order command queue whose wait fails if any command has.
//!
//! Nobody can tell what a failed command has left in memory, or which thread will read that. So
//! the device is then lost: every later command and wait, on any of its queues, gives the error.

use super::OpenCl;
use super::api::{self, Context, Event, Kernel, Mem, call, create};
use super::quirks::Quirks;
use crate::backend::driven::driver::{CopyCommand, Grid};
use crate::backend::driven::driver::{Handle, Purpose, Queue};
use crate::backend::driven::exit::busy;
use crate::backend::driven::pieces;
use crate::{Error, ErrorKind, Result, lock};
use opencl3::command_queue::CL_QUEUE_PROFILING_ENABLE;
use opencl3::event::{CL_COMPLETE, CL_PROFILING_COMMAND_END, CL_PROFILING_COMMAND_START};
use opencl3::memory::CL_MAP_READ;
use std::collections::VecDeque;
use std::ops::Range;
use std::ptr::{null, null_mut};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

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
    unsafe fn enqueue_copy(&self, copy: CopyCommand, event: *mut Handle) -> Result<()> {
        let CopyCommand { memory, at, bytes, .. } = copy;
        let (api, queue, host) = (self.raw.0, self.raw.1, copy.host.cast());
        // SAFETY: the caller's promise.
        unsafe {
            if copy.is_upload {
                call!(
                    api,
                    clEnqueueWriteBuffer(queue, memory, 0, at, bytes, host, 0, null(), event)
                )
            } else {
                call!(api, clEnqueueReadBuffer(queue, memory, 0, at, bytes, host, 0, null(), event))
            }
        }
    }

    /// # Safety
    /// As for a [`Queue`]'s commands, and `event` must be null or a place for an event.
    unsafe fn enqueue_kernel(&self, kernel: &Kernel, grid: Grid, event: *mut Handle) -> Result<()> {
        // SAFETY: the caller's promise; a grid has sizes for all three dimensions.
        unsafe {
            call!(
                self.raw.0,
                clEnqueueNDRangeKernel(
                    self.raw.1,
                    kernel.1,
                    grid.dimensions as u32,
                    null(),
                    grid.threads.as_ptr(),
                    grid.group.as_ptr(),
                    0,
                    null(),
                    event
                )
            )
        }
    }

    /// Repeats a pattern over the first `bytes`. It fills one piece and copies that to the others,
    /// since NVIDIA's fill hangs or crashes where its end is past 2^31 patterns. Does not wait.
    ///
    /// # Safety
    /// `memory` must be a live buffer of this context with these bytes. The pattern's length must
    /// be a power of two that divides them.
    unsafe fn fill_start(&self, memory: Handle, bytes: usize, pattern: &[u8]) -> Result<()> {
        let (api, queue) = (self.raw.0, self.raw.1);
        pieces::of_bytes(bytes).try_for_each(|piece| {
            let (start, width, len) = (pattern.as_ptr().cast(), pattern.len(), piece.len());
            // SAFETY: the caller's promise covers each piece, and the driver copies the pattern.
            unsafe {
                match piece.start {
                    0 => self.submit(|event| {
                        call!(
                            api,
                            clEnqueueFillBuffer(
                                queue,
                                memory,
                                start,
                                width,
                                0,
                                len,
                                0,
                                null(),
                                event
                            )
                        )
                    }),
                    at => self.copy_within((memory, 0), (memory, at), len),
                }
            }
        })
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

    unsafe fn copy(&self, copy: CopyCommand) -> Result<()> {
        pieces::of_bytes(copy.bytes).try_for_each(|piece| {
            let (at, host) = (copy.at + piece.start, copy.host.wrapping_add(piece.start));
            let piece = CopyCommand { at, host, bytes: piece.len(), ..copy };
            // SAFETY: the caller's promise covers each piece.
            unsafe { self.submit(|event| self.enqueue_copy(piece, event)) }
        })
    }

    unsafe fn start_copy(&self, copy: CopyCommand) -> Result<Event> {
        // SAFETY: the caller's promise.
        let event = unsafe { self.submit_with_event(|event| self.enqueue_copy(copy, event)) }?;
        // SAFETY: the queue is live.
        unsafe { call!(self.raw.0, clFlush(self.raw.1)) }.map(|()| event)
    }

    unsafe fn copy_within(
        &self,
        from: (Handle, usize),
        into: (Handle, usize),
        bytes: usize,
    ) -> Result<()> {
        let (api, queue) = (self.raw.0, self.raw.1);
        pieces::of_bytes(bytes).try_for_each(|piece| {
            let (first, at, len) = (from.1 + piece.start, into.1 + piece.start, piece.len());
            // SAFETY: the caller's promise covers each piece.
            unsafe {
                self.submit(|event| {
                    call!(
                        api,
                        clEnqueueCopyBuffer(
                            queue,
                            from.0,
                            into.0,
                            first,
                            at,
                            len,
                            0,
                            null(),
                            event
                        )
                    )
                })
            }
        })
    }

    unsafe fn fill(&self, memory: Handle, range: Range<usize>, pattern: &[u8]) -> Result<()> {
        if range.start == 0 {
            // SAFETY: the caller's promise.
            return unsafe { self.fill_start(memory, range.end, pattern) };
        }
        // Only a buffer's start is safe to fill. The driver keeps this one for its commands.
        let (api, bytes) = (self.raw.0, range.len());
        // SAFETY: the caller's promise; the context is live, and the new buffer has no owner.
        unsafe {
            let filled = Mem::adopt(
                api,
                create!(api, clCreateBuffer(self.context.1, 0, bytes, null_mut()))?,
            );
            self.fill_start(filled.1, bytes, pattern)?;
            self.copy_within((filled.1, 0), (memory, range.start), bytes)
        }
    }

    unsafe fn hand_back(&self, memory: Handle, bytes: usize) -> Result<()> {
        let (api, queue) = (self.raw.0, self.raw.1);
        pieces::of_bytes(bytes).try_for_each(|piece| {
            let (flags, at, len) = (CL_MAP_READ, piece.start, piece.len());
            // SAFETY: the caller's promise covers each piece.
            let mapped = unsafe {
                self.submit(|event| {
                    create!(
                        api,
                        clEnqueueMapBuffer(queue, memory, 0, flags, at, len, 0, null(), event)
                    )
                })
            }?;
            // SAFETY: this is the mapping that was just made.
            unsafe {
                self.submit(|event| {
                    call!(api, clEnqueueUnmapMemObject(queue, memory, mapped, 0, null(), event))
                })
            }
        })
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
        let (api, queue) = (self.raw.0, self.raw.1);
        // SAFETY: the queue is live, and the call leaves a new event.
        unsafe {
            self.submit_with_event(|event| {
                call!(api, clEnqueueMarkerWithWaitList(queue, 0, null(), event))
            })
        }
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
        // Host memory that a command uses is freed after this, so a failed wait is tried once more.
        let finish = || unsafe { call!(self.raw.0, clFinish(self.raw.1)) };
        let finished =
            busy(|| finish().inspect_err(|_| drop(finish())).and(self.check_events(due)));
        self.loss.check().and(finished)
    }
}
