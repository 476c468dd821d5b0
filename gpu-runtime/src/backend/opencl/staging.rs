//! Moves large arrays at the speed of the bus.
//!
//! A driver copies ordinary memory through its own pinned memory on one thread, which is several
//! times slower than the bus. Here the pool's threads fill or empty one pinned stage while the
//! device moves another. Each lane has its own stages and queue, so copies overlap kernels.

use super::OpenCl;
use super::api::{Context, Mem, create};
use super::connection::Connection;
use super::queue::Queue;
use super::ring::Transfer;
use crate::Result;
use crate::backend::Block;
use crate::host_array::HostArray;
use opencl3::memory::{CL_MAP_READ, CL_MAP_WRITE, CL_MEM_ALLOC_HOST_PTR};
use std::ptr::{null, null_mut};
use std::sync::atomic::AtomicUsize;
use std::sync::{Mutex, MutexGuard};

pub const STAGES: usize = 4;
pub const STAGE_BYTES: usize = 16 << 20;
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
            queue.raw.0,
            clEnqueueMapBuffer(queue.raw.1, memory.1, 1, flags, 0, bytes, 0, null(), null_mut())
        )?;
        Ok(Self { _memory: memory, start: start.cast() })
    }
}

#[derive(Default)]
pub struct Lanes {
    lanes: [Mutex<Option<(Pinned, Queue)>>; LANES],
    /// How many of them are copying.
    busy: AtomicUsize,
}

pub struct Lane<'a> {
    held: MutexGuard<'a, Option<(Pinned, Queue)>>,
    busy: &'a AtomicUsize,
}

impl Lanes {
    /// Never waits: the holder of a lane may be this very thread, inside the thread pool.
    pub fn take(&self, device: &OpenCl, connection: &Connection) -> Option<Lane<'_>> {
        let mut lane = self.lanes.iter().find_map(|lane| lane.try_lock().ok())?;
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
        Some(Lane { held: lane, busy: &self.busy })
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
        let Some((pinned, queue)) = &*self.held else { return Ok(()) };
        let host = HostArray::new(host, bytes);
        // SAFETY: the caller's promise, and the lane is this thread's.
        unsafe {
            Transfer { pinned, queue, block, at, host, is_upload, busy_lanes: self.busy }.run()
        }
    }
}
