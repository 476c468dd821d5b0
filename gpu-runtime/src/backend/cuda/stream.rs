//! A stream, which can hold a thread's kernels back for a graph.

use super::api::{Context, Event, RawStream, call, check, get, sys};
use super::function::{Function, KernelCall};
use super::graph::Recording;
use crate::backend::Replay;
use crate::backend::driven::driver::{CopyCommand, Grid};
use crate::backend::driven::driver::{Handle, Queue};
use crate::backend::driven::exit::busy;
use crate::{Result, lock};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Acquire, Ordering::Release};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

/// Clones are the same stream.
#[derive(Clone)]
pub struct Stream(Arc<Shared>);

struct Shared {
    raw: RawStream,
    /// The thread whose kernels are held back; 0 for none.
    holder: AtomicUsize,
    /// It stays locked while they are launched, so that no other command can pass them.
    held: Mutex<Vec<Arc<KernelCall>>>,
}

/// Tells this thread from the others that live. It is not 0.
fn this_thread() -> usize {
    thread_local!(static MARK: u8 = const { 0 });
    MARK.with(|mark| std::ptr::from_ref(mark).addr())
}

fn address(memory: Handle, at: usize) -> sys::CUdeviceptr {
    (memory.addr() + at) as u64
}

impl Stream {
    /// It is not ordered with the default stream, which other libraries use.
    pub fn new(context: Context) -> Result<Self> {
        let flags = sys::CU_STREAM_NON_BLOCKING;
        // SAFETY: the new stream has no owner.
        let raw = unsafe { RawStream::adopt(context, get!(context, cuStreamCreate(flags))?) };
        Ok(Self(Arc::new(Shared { raw, holder: AtomicUsize::new(0), held: Mutex::default() })))
    }

    pub fn context(&self) -> Context {
        self.0.raw.0
    }

    pub fn raw(&self) -> sys::CUstream {
        self.0.raw.1
    }

    /// Starts or stops holding this thread's kernels back.
    pub fn hold(&self, is_on: bool) {
        self.0.holder.store(if is_on { this_thread() } else { 0 }, Release);
    }

    pub fn held(&self) -> MutexGuard<'_, Vec<Arc<KernelCall>>> {
        lock(&self.0.held)
    }

    /// Launches some held kernels one by one.
    pub fn release(&self, held: &mut Vec<Arc<KernelCall>>) -> Result<()> {
        // SAFETY: whoever queued each has made the promise of `run`.
        held.drain(..).try_for_each(|command| unsafe { command.launch(self.context(), self.raw()) })
    }

    /// The stream, for a command that must follow those that are held back.
    #[inline]
    fn next(&self) -> Result<sys::CUstream> {
        self.flush().map(|()| self.raw())
    }

    fn record(&self, flags: u32) -> Result<Event> {
        let (context, stream) = (self.context(), self.next()?);
        // SAFETY: the new event has no owner, and the stream is live.
        unsafe {
            let event = Event::adopt(context, get!(context, cuEventCreate(flags))?);
            call!(context, cuEventRecord(event.1, stream)).map(|()| event)
        }
    }
}

impl Queue for Stream {
    type Kernel = Function;
    type Event = Event;

    unsafe fn copy(&self, copy: CopyCommand) -> Result<()> {
        let CopyCommand { memory, at, host, bytes, is_upload } = copy;
        let (context, stream, device) = (self.context(), self.next()?, address(memory, at));
        // SAFETY: the caller's promise.
        unsafe {
            match is_upload {
                true => call!(context, cuMemcpyHtoDAsync_v2(device, host.cast(), bytes, stream)),
                false => call!(context, cuMemcpyDtoHAsync_v2(host.cast(), device, bytes, stream)),
            }
        }
    }

    unsafe fn start_copy(&self, copy: CopyCommand) -> Result<Event> {
        // SAFETY: the caller's promise.
        unsafe { self.copy(copy) }.and_then(|()| self.mark())
    }

    unsafe fn copy_within(
        &self,
        from: (Handle, usize),
        into: (Handle, usize),
        bytes: usize,
    ) -> Result<()> {
        let (from, into, stream) = (address(from.0, from.1), address(into.0, into.1), self.next()?);
        // SAFETY: the caller's promise.
        unsafe { call!(self.context(), cuMemcpyDtoDAsync_v2(into, from, bytes, stream)) }
    }

    unsafe fn fill(&self, memory: Handle, range: Range<usize>, pattern: &[u8]) -> Result<()> {
        let (context, stream) = (self.context(), self.next()?);
        let (start, bytes) = (address(memory, range.start), range.len());
        // SAFETY: the caller's promise covers each part.
        unsafe {
            match *pattern {
                [a] => call!(context, cuMemsetD8Async(start, a, bytes, stream)),
                [a, b] => call!(
                    context,
                    cuMemsetD16Async(start, u16::from_ne_bytes([a, b]), bytes / 2, stream)
                ),
                [a, b, c, d, ref rest @ ..] if rest.is_empty() || *rest == [a, b, c, d] => {
                    call!(
                        context,
                        cuMemsetD32Async(
                            start,
                            u32::from_ne_bytes([a, b, c, d]),
                            bytes / 4,
                            stream
                        )
                    )
                }
                // There is no fill of 64 bits, so the first value is doubled again and again.
                _ => {
                    let first = range.start;
                    self.fill(memory, first..first + 4, &pattern[..4])?;
                    self.fill(memory, first + 4..first + 8, &pattern[4..])?;
                    let mut steps = (3..).map(|power| 1 << power).take_while(|done| *done < bytes);
                    steps.try_for_each(|done| {
                        self.copy_within(
                            (memory, first),
                            (memory, first + done),
                            done.min(bytes - done),
                        )
                    })
                }
            }
        }
    }

    /// Only memory of the device is ever borrowed.
    unsafe fn hand_back(&self, _: Handle, _: usize) -> Result<()> {
        Ok(())
    }

    #[inline]
    unsafe fn run(&self, function: &Function, grid: Grid) -> Result<()> {
        // SAFETY: the caller's promise.
        let (command, holder) = (unsafe { function.over(grid) }?, self.0.holder.load(Acquire));
        if holder != 0 && holder == this_thread() {
            self.held().push(Arc::new(command.clone()));
            return Ok(());
        }
        // SAFETY: the caller's promise.
        unsafe { command.launch(self.context(), self.next()?) }
    }

    unsafe fn run_timed(
        &self,
        function: &Function,
        grid: Grid,
        events: &mut Vec<Event>,
    ) -> Result<()> {
        let timed = sys::CU_EVENT_DEFAULT;
        if events.is_empty() {
            events.push(self.record(timed)?);
        }
        // SAFETY: the caller's promise.
        unsafe { self.run(function, grid) }?;
        self.record(timed).map(|event| events.push(event))
    }

    fn elapsed(&self, events: &[Event]) -> Option<Duration> {
        let (first, last) = (events.first()?.1, events.last()?.1);
        // SAFETY: the events are live.
        let milliseconds: f32 =
            unsafe { get!(self.context(), cuEventElapsedTime(first, last)) }.ok()?;
        Duration::try_from_secs_f32(milliseconds / 1e3).ok()
    }

    fn mark(&self) -> Result<Event> {
        self.record(sys::CU_EVENT_DISABLE_TIMING)
    }

    fn has_ended(&self, event: &Event) -> Result<bool> {
        let _entered = self.context().enter()?;
        // SAFETY: the event is live.
        match unsafe { sys::cuEventQuery(event.1) } {
            sys::CUDA_ERROR_NOT_READY => Ok(false),
            status => check("cuEventQuery", status).map(|()| true),
        }
    }

    fn wait(&self, event: &Event) -> Result<()> {
        // SAFETY: the event is live.
        unsafe { call!(self.context(), cuEventSynchronize(event.1)) }
    }

    #[inline]
    fn flush(&self) -> Result<()> {
        if self.0.holder.load(Acquire) == 0 { Ok(()) } else { self.release(&mut self.held()) }
    }

    fn finish(&self) -> Result<()> {
        let flushed = self.flush();
        // SAFETY: the stream is live.
        busy(|| unsafe { call!(self.context(), cuStreamSynchronize(self.raw())) }).and(flushed)
    }

    fn replay(&self) -> Option<Box<dyn Replay>> {
        Some(Box::new(Recording::new(self.clone())))
    }
}
