//! Keeps freed device memory for later launches, since allocating it can take milliseconds.

use crate::backend::Block;
use crate::backend::driven::Driven;
use crate::backend::driven::driver::Driver;
use crate::{ErrorKind, Result, lock};
use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

const MOST_BLOCKS: usize = 64;
/// A CPU device's memory is the host's.
const MOST_HOST_BYTES: usize = 128 << 20;

pub struct Pool<D> {
    driver: Arc<D>,
    /// The oldest first.
    idle: Mutex<VecDeque<Block>>,
    most_idle_bytes: usize,
    /// What the driver has given and not got back, idle or not.
    allocated: AtomicUsize,
    device_bytes: usize,
}

impl<D: Driver> Pool<D> {
    pub fn new(device: &Driven<D>) -> Self {
        let device_bytes = device.abilities.limits.memory_bytes;
        Self {
            driver: Arc::clone(&device.driver),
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
            // SAFETY: `give` lets only this pool's blocks become idle.
            idle.drain(..).for_each(|block| unsafe { self.release(block) });
        }
        let block = match self.driver.allocate(bytes) {
            // Another process, or another library, may have the rest.
            Err(error) if error.kind() == ErrorKind::OutOfMemory && !idle.is_empty() => {
                // SAFETY: as above.
                idle.drain(..).for_each(|block| unsafe { self.release(block) });
                self.driver.allocate(bytes)
            }
            other => other,
        }?;
        self.allocated.fetch_add(bytes, Relaxed);
        Ok(block)
    }

    /// # Safety
    /// The block must have come from `take`.
    pub unsafe fn give(&self, block: Block) {
        let mut idle = lock(&self.idle);
        idle.push_back(block);
        while (idle.len() > MOST_BLOCKS
            || idle.iter().map(|it| it.capacity).sum::<usize>() > self.most_idle_bytes)
            && let Some(oldest) = idle.pop_front()
        {
            // SAFETY: only this pool's blocks become idle.
            unsafe { self.release(oldest) };
        }
    }

    /// # Safety
    /// The block must have come from `take`.
    unsafe fn release(&self, block: Block) {
        self.allocated.fetch_sub(block.capacity, Relaxed);
        // SAFETY: the caller's promise.
        unsafe { self.driver.release(block) };
    }
}
