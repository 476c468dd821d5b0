//! A stream, which can hold a thread's kernels back for a graph.

use super::api::{Context, Event, RawStream, call, check, get, sys};
use super::function::{Function, KernelCall};
use crate::Result;
use crate::backend::driven::driver::{Grid, Queue};
use crate::backend::driven::exit::busy;
use crate::backend::driven::replay::{Chaining, Holder, Recording};
use crate::backend::{Block, Move, Replay};
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

/// Clones are the same stream.
#[derive(Clone)]
pub struct Stream(pub(super) Arc<Shared>);

pub(super) struct Shared {
    raw: RawStream,
    pub holder: Holder<KernelCall>,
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
        Ok(Self(Arc::new(Shared { raw, holder: Holder::default() })))
    }

    pub fn context(&self) -> Context {
        self.0.raw.0
    }

    pub fn raw(&self) -> sys::CUstream {
        self.0.raw.1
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
                Move::Fill(pattern) => {
                    self.move_bytes(block, first..first + 4, Move::Fill(&pattern[..4]))?;
                    self.move_bytes(block, first + 4..first + 8, Move::Fill(&pattern[4..]))?;
                    self.double_until_full(block, range)
                }
                // Only memory of the device is ever borrowed.
                Move::HandBack => Ok(()),
            }
        }
    }

    #[inline]
    unsafe fn run(&self, function: &Function, grid: Grid) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.launch_or_hold(function.over(grid)?) }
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
        self.release()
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
