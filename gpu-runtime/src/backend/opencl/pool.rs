//! Keeps freed device memory for later launches, since allocating it can take milliseconds.

use super::OpenCl;
use super::api::{Api, Context, Mem};
use crate::backend::Block;
use crate::{Result, lock};
use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const MOST_BLOCKS: usize = 64;
/// A CPU device's memory is the host's.
const MOST_HOST_BYTES: usize = 128 << 20;

pub struct Pool {
    api: Api,
    /// The address of the context, which outlives the pool.
    context: usize,
    /// The oldest first.
    idle: Mutex<VecDeque<Block>>,
    most_idle_bytes: usize,
    /// What the driver has given and not got back, idle or not.
    allocated: AtomicUsize,
    device_bytes: usize,
}

impl Pool {
    pub fn new(device: &OpenCl, context: &Context) -> Self {
        let device_bytes = device.limits.memory_bytes;
        Self {
            api: device.api,
            context: context.1.expose_provenance(),
            idle: Mutex::default(),
            most_idle_bytes: if device.is_cpu { MOST_HOST_BYTES } else { device_bytes / 8 },
            allocated: AtomicUsize::new(0),
            device_bytes,
        }
    }

    pub fn take(&self, bytes: usize) -> Result<Block> {
        // Atomics on small elements touch the whole word around them.
        let bytes = bytes.next_multiple_of(4);
        let mut idle = lock(&self.idle);
        let fits =
            idle.iter().rposition(|block| (bytes..=bytes + bytes / 8).contains(&block.capacity));
        if let Some(block) = fits.and_then(|at| idle.remove(at)) {
            return Ok(block);
        }
        // Drivers allocate lazily, so room is made before they could say that there is none.
        if self.allocated.load(Relaxed).saturating_add(bytes) > self.device_bytes / 2 {
            idle.drain(..).for_each(|block| self.release(block));
        }
        let memory =
            Mem::new(self.api, std::ptr::with_exposed_provenance_mut(self.context), 0, bytes)?;
        self.allocated.fetch_add(bytes, Relaxed);
        Ok(Block::new(std::mem::ManuallyDrop::new(memory).1, bytes, false))
    }

    pub fn give(&self, block: Block) {
        let mut idle = lock(&self.idle);
        idle.push_back(block);
        while (idle.len() > MOST_BLOCKS
            || idle.iter().map(|it| it.capacity).sum::<usize>() > self.most_idle_bytes)
            && let Some(oldest) = idle.pop_front()
        {
            self.release(oldest);
        }
    }

    fn release(&self, block: Block) {
        self.allocated.fetch_sub(block.capacity, Relaxed);
        drop(Mem(self.api, block.handle));
    }
}
