//! Moves large arrays at the speed of the bus.
//!
//! A driver copies ordinary memory through its own pinned memory on one thread, which is several
//! times slower than the bus. Here each thread of the pool fills or empties its own pinned stages
//! while the device moves the others'. Each lane has its own queue, so copies overlap kernels.

use super::OpenCl;
use super::api::{Context, Event, Mem, Queue, call, create};
use super::connection::Connection;
use crate::Result;
use crate::array::HostArray;
use crate::backend::Block;
use crate::crowd::together;
use opencl3::memory::{CL_MAP_READ, CL_MAP_WRITE, CL_MEM_ALLOC_HOST_PTR};
use std::ops::Range;
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, OnceLock};

/// Two for each thread. More threads only get in each other's way in the driver.
const STAGES: usize = 16;
const STAGE_BYTES: usize = 4 << 20;
const LEAST_STAGE_BYTES: usize = 512 << 10;
/// Three lanes take 192 MiB of host memory.
const LANES: usize = 3;

/// Host memory that the device can reach directly. It stays mapped until it is released.
pub struct Pinned {
    _memory: Mem,
    pub start: *mut u8,
}

// SAFETY: the mapping belongs to no thread.
unsafe impl Send for Pinned {}
// SAFETY: those who share it use separate parts of it.
unsafe impl Sync for Pinned {}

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
                Ok((Pinned::new(&connection.context, &queue, STAGES * STAGE_BYTES)?, queue))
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
        let stage_bytes =
            (bytes / STAGES).next_multiple_of(4096).clamp(LEAST_STAGE_BYTES, STAGE_BYTES);
        let threads = rayon::current_num_threads().min(STAGES / 2).min(bytes.div_ceil(stage_bytes));
        let (next, host) = (AtomicUsize::new(0), HostArray::new(host, bytes));
        let transfer = Transfer { pinned, queue, block, at, host, is_upload, stage_bytes, next };
        let failure = OnceLock::new();
        together(threads, |thread| {
            // SAFETY: the caller's promise, and each thread has stages of its own.
            if let Err(error) = unsafe { transfer.work(2 * thread..2 * thread + 2) } {
                failure.get_or_init(|| error);
            }
        });
        failure.into_inner().map_or(Ok(()), Err).inspect_err(|_| drop(queue.finish()))
    }
}

struct Transfer<'a> {
    pinned: &'a Pinned,
    queue: &'a Queue,
    block: &'a Block,
    at: usize,
    host: HostArray<'a>,
    is_upload: bool,
    stage_bytes: usize,
    /// The offset of the first part that no thread has taken.
    next: AtomicUsize,
}

impl Transfer<'_> {
    /// Takes parts through these stages until there are none left.
    unsafe fn work(&self, stages: Range<usize>) -> Result<()> {
        let mut moving: [Option<(Event, usize)>; 2] = [None, None];
        for stage in stages.cycle() {
            let staged = self.pinned.start.wrapping_add(stage * self.stage_bytes);
            let part = |offset: usize| {
                (self.host.start.wrapping_add(offset), self.stage_bytes.min(self.host.len - offset))
            };
            if let Some((event, offset)) = moving[stage % 2].take() {
                event.wait()?;
                let (host, len) = part(offset);
                if !self.is_upload {
                    // SAFETY: the device has finished with the stage.
                    unsafe { copy_past_caches(staged, host, len) };
                }
            }
            let offset = self.next.fetch_add(self.stage_bytes, Relaxed);
            if offset < self.host.len {
                let ((host, len), mut event) = (part(offset), null_mut());
                if self.is_upload {
                    // SAFETY: the device is not using the stage.
                    unsafe { host.copy_to_nonoverlapping(staged, len) };
                }
                self.queue.copy(
                    self.block.handle,
                    self.at + offset,
                    staged,
                    len,
                    self.is_upload,
                    &raw mut event,
                )?;
                moving[stage % 2] = Some((Event(self.queue.0, event), offset));
                call!(self.queue.0, clFlush(self.queue.1))?;
            } else if moving.iter().all(Option::is_none) {
                break;
            }
        }
        Ok(())
    }
}

/// For downloads; an upload is faster if the device finds its stage in the cache.
///
/// An ordinary store first reads the line that it overwrites, which is a third of the traffic.
#[cfg(target_arch = "x86_64")]
unsafe fn copy_past_caches(from: *const u8, into: *mut u8, bytes: usize) {
    use std::arch::x86_64::{_mm_loadu_si128, _mm_sfence, _mm_stream_si128};
    let head = into.align_offset(64).min(bytes);
    let tail = bytes - (bytes - head) % 64;
    // SAFETY: the caller owns both ranges, which do not overlap; the streamed part is aligned.
    unsafe {
        from.copy_to_nonoverlapping(into, head);
        for line in (head..tail).step_by(64) {
            for at in [line, line + 16, line + 32, line + 48] {
                _mm_stream_si128(into.add(at).cast(), _mm_loadu_si128(from.add(at).cast()));
            }
        }
        _mm_sfence();
        from.add(tail).copy_to_nonoverlapping(into.add(tail), bytes - tail);
    }
}

#[cfg(not(target_arch = "x86_64"))]
unsafe fn copy_past_caches(from: *const u8, into: *mut u8, bytes: usize) {
    // SAFETY: the caller owns both ranges, which do not overlap.
    unsafe { from.copy_to_nonoverlapping(into, bytes) }
}
