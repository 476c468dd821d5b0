//! A stream, which can hold a thread's kernels back for a graph.

use super::api::{Context, Event, RawStream, call, check, get, sys};
use super::function::{Function, KernelCall};
use super::graph::Recording;
use crate::backend::driven::driver::{Grid, Queue};
use crate::backend::driven::exit::busy;
use crate::backend::{Block, Move, Replay};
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

fn address(block: &Block, at: usize) -> sys::CUdeviceptr {
    (block.handle.addr() + at) as u64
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

    unsafe fn move_bytes(&self, block: &Block, range: Range<usize>, what: Move) -> Result<()> {
        let (on, stream, first) = (self.context(), self.next()?, range.start);
        let (own, len) = (address(block, first), range.len());
        // SAFETY: the caller's promise covers each part.
        unsafe {
            match what {
                Move::Upload(from) => {
                    call!(on, cuMemcpyHtoDAsync_v2(own, from.cast(), len, stream))
                }
                Move::Download(into) => {
                    call!(on, cuMemcpyDtoHAsync_v2(into.cast(), own, len, stream))
                }
                Move::CopyFrom(other, at) => {
                    call!(on, cuMemcpyDtoDAsync_v2(own, address(other, at), len, stream))
                }
                Move::Fill(&[a]) => call!(on, cuMemsetD8Async(own, a, len, stream)),
                Move::Fill(&[a, b]) => {
                    call!(on, cuMemsetD16Async(own, u16::from_ne_bytes([a, b]), len / 2, stream))
                }
                Move::Fill(&[a, b, c, d, ref rest @ ..])
                    if rest.is_empty() || *rest == [a, b, c, d] =>
                {
                    let word = u32::from_ne_bytes([a, b, c, d]);
                    call!(on, cuMemsetD32Async(own, word, len / 4, stream))
                }
                // There is no fill of 64 bits, so the first value is doubled again and again.
                Move::Fill(pattern) => {
                    self.move_bytes(block, first..first + 4, Move::Fill(&pattern[..4]))?;
                    self.move_bytes(block, first + 4..first + 8, Move::Fill(&pattern[4..]))?;
                    let mut doubled = (3..).map(|power| 1 << power).take_while(|done| *done < len);
                    doubled.try_for_each(|done| {
                        let next = first + done..first + len.min(2 * done);
                        self.move_bytes(block, next, Move::CopyFrom(block, first))
                    })
                }
                // Only memory of the device is ever borrowed.
                Move::HandBack => Ok(()),
            }
        }
    }

    unsafe fn start_copy(&self, block: &Block, range: Range<usize>, what: Move) -> Result<Event> {
        // SAFETY: the caller's promise.
        unsafe { self.move_bytes(block, range, what) }.and_then(|()| self.mark())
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
