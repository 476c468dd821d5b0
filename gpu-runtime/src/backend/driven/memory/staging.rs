//! Moves large arrays at the speed of the bus.
//!
//! A driver copies ordinary memory through its own pinned memory on one thread, which is several
//! times slower than the bus. Here the pool's threads fill or empty one pinned stage while the
//! device moves another. Each channel has its own stages and queue, so copies overlap kernels.

use super::ring;
use crate::Result;
use crate::backend::driven::driver::{Driver, Purpose};
use crate::backend::{Block, Move};
use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::{Mutex, MutexGuard};

pub const STAGES: usize = 4;
pub const STAGE_BYTES: usize = 16 << 20;
/// Three channels take 192 MiB of host memory.
const CHANNELS: usize = 3;

/// Pinned stages, and a queue of their own for copies to and from them.
pub struct Channel<D: Driver> {
    /// It has `STAGES * STAGE_BYTES` bytes.
    pub(super) stages: D::Pinned,
    pub(super) queue: D::Queue,
}

/// The channels of one device, each opened when it is first needed.
pub struct Channels<D: Driver> {
    channels: [Mutex<Option<Channel<D>>>; CHANNELS],
    /// How many of them are copying.
    busy: AtomicUsize,
}

/// An open channel that one thread has to itself.
pub struct TakenChannel<'a, D: Driver>(MutexGuard<'a, Option<Channel<D>>>, &'a AtomicUsize);

impl<D: Driver> Channels<D> {
    pub fn new() -> Self {
        Self { channels: Default::default(), busy: AtomicUsize::new(0) }
    }

    /// Never waits: the holder of a channel may be this very thread, inside the thread pool.
    pub fn take(&self, driver: &D) -> Option<TakenChannel<'_, D>> {
        let mut held = self.channels.iter().find_map(|channel| channel.try_lock().ok())?;
        if held.is_none() {
            let opened = driver.queue(Purpose::Copies).and_then(|queue| {
                Ok(Channel { stages: driver.pin(&queue, STAGES * STAGE_BYTES)?, queue })
            });
            let warn = |error: &_| log::warn!("copying without pinned memory: {error}");
            *held = Some(opened.inspect_err(warn).ok()?);
        }
        Some(TakenChannel(held, &self.busy))
    }
}

impl<D: Driver> TakenChannel<'_, D> {
    /// Waits until an upload or a download is complete.
    ///
    /// # Safety
    /// The block must be on the channel's device. Both ends must have the bytes, which nothing
    /// else uses meanwhile.
    pub unsafe fn copy(&self, block: &Block, range: Range<usize>, what: Move) -> Result<()> {
        // SAFETY: the caller's promise, and the channel is this thread's.
        self.0.iter().try_for_each(|channel| unsafe {
            ring::copy(channel, block, range.clone(), what, self.1)
        })
    }
}
