//! Moves large arrays at the speed of the bus.
//!
//! A driver copies ordinary memory through its own pinned memory on one thread, which is several
//! times slower than the bus. Here the pool's threads fill or empty one pinned stage while the
//! device moves another. Each channel has its own stages and queue, so copies overlap kernels.

use super::command::CopyCommand;
use super::ring::StagedCopy;
use crate::Result;
use crate::backend::Block;
use crate::host_array::HostArray;
use std::sync::atomic::AtomicUsize;
use std::sync::{Mutex, MutexGuard};

pub const STAGES: usize = 4;
pub const STAGE_BYTES: usize = 16 << 20;
/// Three channels take 192 MiB of host memory.
const CHANNELS: usize = 3;

/// Pinned stages, and an in-order queue of their own for copies to and from them.
///
/// # Safety
/// `stages` must always give the same `STAGES * STAGE_BYTES` bytes, which the channel owns. A copy
/// must be over once `wait` has succeeded for its event, or `finish` has returned.
pub unsafe trait Channel: Sync {
    type Event: Send;

    fn stages(&self) -> *mut u8;

    /// Starts a copy of at most one stage.
    ///
    /// # Safety
    /// Both ends must have the bytes, and nothing else may use them until the copy is over.
    unsafe fn start_copy(&self, copy: CopyCommand) -> Result<Self::Event>;

    fn wait(&self, event: &Self::Event) -> Result<()>;

    /// Waits for every copy that has been started.
    fn finish(&self) -> Result<()>;
}

/// The channels of one device, each opened when it is first needed.
pub struct Channels<C> {
    channels: [Mutex<Option<C>>; CHANNELS],
    /// How many of them are copying.
    busy: AtomicUsize,
}

/// A channel that one thread has to itself.
pub struct HeldChannel<'a, C> {
    held: MutexGuard<'a, Option<C>>,
    busy: &'a AtomicUsize,
}

impl<C> Default for Channels<C> {
    fn default() -> Self {
        Self { channels: Default::default(), busy: AtomicUsize::new(0) }
    }
}

impl<C> Channels<C> {
    /// Never waits: the holder of a channel may be this very thread, inside the thread pool.
    pub fn take(&self, open: impl FnOnce() -> Result<C>) -> Option<HeldChannel<'_, C>> {
        let mut held = self.channels.iter().find_map(|channel| channel.try_lock().ok())?;
        if held.is_none() {
            let opened =
                open().inspect_err(|error| log::warn!("copying without pinned memory: {error}"));
            *held = Some(opened.ok()?);
        }
        Some(HeldChannel { held, busy: &self.busy })
    }
}

impl<C: Channel> HeldChannel<'_, C> {
    /// Waits until the copy is complete.
    ///
    /// # Safety
    /// The block must be on the channel's device. Both ends must have `bytes` bytes that nothing
    /// else uses meanwhile.
    pub unsafe fn copy(
        &self,
        block: &Block,
        at: usize,
        host: *mut u8,
        bytes: usize,
        is_upload: bool,
    ) -> Result<()> {
        let Some(channel) = &*self.held else { return Ok(()) };
        // SAFETY: the caller's promise, and the channel is this thread's.
        unsafe {
            let host = HostArray::new(host, bytes);
            StagedCopy { channel, block, at, host, is_upload, busy_channels: self.busy }.run()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A device whose blocks are host memory, and whose copies end at once.
    struct HostChannel {
        stages: HostArray<'static>,
        _memory: Vec<u8>,
    }

    impl HostChannel {
        fn open() -> Result<Self> {
            let mut memory = vec![0; STAGES * STAGE_BYTES];
            // SAFETY: the channel keeps the memory.
            let stages = unsafe { HostArray::new(memory.as_mut_ptr(), memory.len()) };
            Ok(Self { stages, _memory: memory })
        }
    }

    // SAFETY: it owns the stages, and a copy is over when it has been started.
    unsafe impl Channel for HostChannel {
        type Event = ();

        fn stages(&self) -> *mut u8 {
            self.stages.start
        }

        unsafe fn start_copy(&self, copy: CopyCommand) -> Result<()> {
            let device = copy.memory.cast::<u8>().wrapping_add(copy.at);
            let (from, into) =
                if copy.is_upload { (copy.host, device) } else { (device, copy.host) };
            // SAFETY: the caller's promise.
            unsafe { from.copy_to_nonoverlapping(into, copy.bytes) };
            Ok(())
        }

        fn wait(&self, (): &()) -> Result<()> {
            Ok(())
        }

        fn finish(&self) -> Result<()> {
            Ok(())
        }
    }

    #[test]
    fn a_copy_that_uses_a_stage_twice_arrives_whole_in_both_directions() {
        let (at, bytes) = (3, STAGES * STAGE_BYTES + 12_345);
        let pattern: Vec<u8> = (0..251).collect();
        let mut sent = pattern.repeat(bytes / pattern.len() + 1);
        sent.truncate(bytes);
        let (mut device, mut back) = (vec![0u8; at + bytes], vec![0; bytes]);
        let block = Block::new(device.as_mut_ptr().cast(), device.len(), false);
        let channels = Channels::default();
        let channel = channels.take(HostChannel::open).unwrap();
        // SAFETY: all three have the bytes, and nothing else uses them.
        unsafe {
            channel.copy(&block, at, sent.as_mut_ptr(), bytes, true).unwrap();
            channel.copy(&block, at, back.as_mut_ptr(), bytes, false).unwrap();
        }
        assert!(device[at..] == sent && back == sent);
    }
}
