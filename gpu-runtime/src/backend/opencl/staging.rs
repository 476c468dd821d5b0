//! Moves large arrays at the speed of the bus.
//!
//! A driver copies ordinary memory through its own pinned memory on one thread, which is several
//! times slower than the bus. Here the thread pool fills or empties a ring of pinned blocks while
//! the device moves the others. Each lane has its own queue, so copies overlap kernels.

use super::OpenCl;
use super::api::{Context, Event, Mem, Queue, call, create};
use super::connection::Connection;
use crate::Result;
use crate::backend::Block;
use opencl3::memory::{CL_MAP_READ, CL_MAP_WRITE, CL_MEM_ALLOC_HOST_PTR};
use rayon::prelude::*;
use std::ptr::{null, null_mut};
use std::sync::{Mutex, MutexGuard};

const RING: usize = 4;
const STAGE_BYTES: usize = 16 << 20;
const LEAST_STAGE_BYTES: usize = 512 << 10;
const THREAD_BYTES: usize = 256 << 10;
/// Three lanes take 192 MiB of host memory.
const LANES: usize = 3;

/// Host memory that the device can reach directly. It stays mapped until it is released.
pub struct Pinned {
    _memory: Mem,
    pub start: *mut u8,
}

// SAFETY: the mapping belongs to no thread.
unsafe impl Send for Pinned {}

impl Pinned {
    pub fn new(context: &Context, queue: &Queue, bytes: usize) -> Result<Self> {
        let memory = Mem::new(context.0, context.1, CL_MEM_ALLOC_HOST_PTR, bytes)?;
        let flags = CL_MAP_READ | CL_MAP_WRITE;
        let start = create!(
            queue.0,
            clEnqueueMapBuffer(queue.1, memory.1, 1, flags, 0, bytes, 0, null(), null_mut())
        )?;
        Ok(Self { _memory: memory, start: start.cast() })
    }
}

#[derive(Default)]
pub struct Lanes([Mutex<Option<(Pinned, Queue)>>; LANES]);

pub struct Lane<'a>(MutexGuard<'a, Option<(Pinned, Queue)>>);

impl Lanes {
    /// Never waits: the holder of a lane may be this very thread, inside the thread pool.
    pub fn take(&self, device: &OpenCl, connection: &Connection) -> Option<Lane<'_>> {
        let mut lane = self.0.iter().find_map(|lane| lane.try_lock().ok())?;
        if lane.is_none() {
            let open = |queue: Queue| {
                Ok((Pinned::new(&connection.context, &queue, RING * STAGE_BYTES)?, queue))
            };
            let opened = Queue::new(device, &connection.context, 0).and_then(open);
            *lane = Some(
                opened
                    .inspect_err(|error| log::warn!("copying without pinned memory: {error}"))
                    .ok()?,
            );
        }
        Some(Lane(lane))
    }
}

impl Lane<'_> {
    /// Waits until the copy is complete.
    ///
    /// # Safety
    /// Both sides must have `bytes` bytes that nothing else uses meanwhile.
    pub unsafe fn copy(
        &self,
        block: &Block,
        at: usize,
        host: *mut u8,
        bytes: usize,
        is_upload: bool,
    ) -> Result<()> {
        let Some((pinned, queue)) = &*self.0 else { return Ok(()) };
        let stage =
            (bytes / (2 * RING)).next_multiple_of(4096).clamp(LEAST_STAGE_BYTES, STAGE_BYTES);
        let count = bytes.div_ceil(stage);
        let part = |number: usize| {
            let (offset, slot) = (number * stage, number % RING * STAGE_BYTES);
            (offset, pinned.start.wrapping_add(slot), stage.min(bytes - offset))
        };
        let start = |number: usize| {
            let ((offset, staged, len), mut event) = (part(number), null_mut());
            queue.copy(block.handle, at + offset, staged, len, is_upload, &raw mut event)?;
            let event = Event(queue.0, event);
            call!(queue.0, clFlush(queue.1)).map(|()| event)
        };
        let copy_on_host = |number: usize| {
            let (offset, staged, len) = part(number);
            let (from, into) = if is_upload {
                (host.wrapping_add(offset), staged)
            } else {
                (staged, host.wrapping_add(offset))
            };
            // SAFETY: the caller's promise, and the device is not using this stage now.
            unsafe { copy_in_parallel(from, into, len) };
        };
        let mut moving: [Option<Event>; RING] = Default::default();
        // A stage is reused `RING` steps later, once its move has ended.
        let moved = (0..count + RING).try_for_each(|number| {
            if let Some(event) = moving[number % RING].take() {
                event.wait()?;
                if !is_upload {
                    copy_on_host(number - RING);
                }
            }
            if number < count {
                if is_upload {
                    copy_on_host(number);
                }
                moving[number % RING] = Some(start(number)?);
            }
            Ok(())
        });
        moved.inspect_err(|_| drop(queue.finish()))
    }
}

unsafe fn copy_in_parallel(from: *const u8, into: *mut u8, bytes: usize) {
    type Byte = std::mem::MaybeUninit<u8>;
    // SAFETY: the caller owns both ranges, and they do not overlap.
    let (from, into) = unsafe {
        (
            std::slice::from_raw_parts(from.cast::<Byte>(), bytes),
            std::slice::from_raw_parts_mut(into.cast::<Byte>(), bytes),
        )
    };
    let parts = into.par_chunks_mut(THREAD_BYTES).zip(from.par_chunks(THREAD_BYTES));
    parts.for_each(|(into, from)| into.copy_from_slice(from));
}
