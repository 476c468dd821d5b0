//! One copy through a ring of pinned stages, which threads fill or empty a chunk at a time.
//!
//! The copy is cut into parts of one stage each. The thread that is last to finish with a part
//! gives the stage to the device, and the part that uses the stage next opens when the device has
//! done. So the driver gets few calls, and no thread waits for one that has not started.

use super::command::CopyCommand;
use super::staging::{Channel, STAGE_BYTES, STAGES};
use crate::backend::Block;
use crate::host_array::HostArray;
use crate::sync::fan_out;
use crate::{Error, Result, lock};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Mutex, OnceLock};

const CHUNK_BYTES: usize = 256 << 10;
/// A call to the driver takes as long as moving about this much.
const LEAST_PART_BYTES: usize = 2 << 20;
/// Enough to fill the bus.
const MOST_THREADS: usize = 12;

/// The two ends of a copy, and the channel that it goes through.
pub struct StagedCopy<'a, C> {
    pub channel: &'a C,
    pub block: &'a Block,
    pub at: usize,
    pub host: HostArray<'a>,
    pub is_upload: bool,
    /// How many copies share the threads.
    pub busy_channels: &'a AtomicUsize,
}

/// Exists only inside [`StagedCopy::run`], whose caller's promise its methods rely on.
struct Ring<'a, C: Channel> {
    copy: StagedCopy<'a, C>,
    /// A multiple of the chunk.
    part_bytes: usize,
    /// The offset of the first chunk that no thread has taken.
    next: AtomicUsize,
    /// The threads may copy the parts before this one.
    open: AtomicUsize,
    /// Held by the one thread that waits for the device.
    opener: Mutex<()>,
    /// For each stage, the bytes that threads have copied, and the device's copy.
    stages: [(AtomicUsize, Mutex<Option<C::Event>>); STAGES],
    failure: OnceLock<Error>,
}

impl<C: Channel> StagedCopy<'_, C> {
    /// Waits until the copy is complete.
    ///
    /// # Safety
    /// Both ends must have the bytes, and nothing else may use them or the stages meanwhile.
    pub unsafe fn run(self) -> Result<()> {
        let (bytes, channel, busy_channels) = (self.host.len, self.channel, self.busy_channels);
        let ring = Ring {
            part_bytes: (bytes / STAGES)
                .next_multiple_of(CHUNK_BYTES)
                .clamp(LEAST_PART_BYTES, STAGE_BYTES),
            next: AtomicUsize::new(0),
            open: AtomicUsize::new(if self.is_upload { STAGES } else { 0 }),
            opener: Mutex::default(),
            stages: Default::default(),
            failure: OnceLock::new(),
            copy: self,
        };
        busy_channels.fetch_add(1, SeqCst);
        let threads = ring.share_of_threads().min(bytes.div_ceil(2 * CHUNK_BYTES));
        let first = if ring.copy.is_upload { 0..0 } else { 0..STAGES };
        let copied = first.into_iter().try_for_each(|part| ring.send(part)).and_then(|()| {
            fan_out(threads, |thread| {
                // SAFETY: the caller's promise.
                unsafe { ring.work(thread) }.unwrap_or_else(|error| _ = ring.failure.set(error))
            });
            ring.failure.get().cloned().map_or(Ok(()), Err)
        });
        busy_channels.fetch_sub(1, SeqCst);
        copied.and(channel.finish())
    }
}

impl<C: Channel> Ring<'_, C> {
    /// A thread that loses its core holds up the whole ring, so all channels leave one free.
    fn share_of_threads(&self) -> usize {
        let spare = (rayon::current_num_threads() - 1).max(2);
        (spare / self.copy.busy_channels.load(SeqCst)).clamp(1, MOST_THREADS)
    }

    /// The offsets of a part, which is empty past the end.
    fn span(&self, part: usize) -> Range<usize> {
        part * self.part_bytes..self.copy.host.len.min((part + 1) * self.part_bytes)
    }

    fn stage(&self, part: usize) -> *mut u8 {
        self.copy.channel.stages().wrapping_add(part % STAGES * self.part_bytes)
    }

    /// Has the device copy a part to or from its stage.
    fn send(&self, part: usize) -> Result<()> {
        let StagedCopy { channel, block, at, is_upload, .. } = self.copy;
        let span = self.span(part);
        if span.is_empty() {
            return Ok(());
        }
        let copy = CopyCommand {
            memory: block.handle,
            at: at + span.start,
            host: self.stage(part),
            bytes: span.len(),
            is_upload,
        };
        // SAFETY: the part lies inside both ends, and no thread uses its stage until it is opened.
        let event = unsafe { channel.start_copy(copy) }?;
        *lock(&self.stages[part % STAGES].1) = Some(event);
        Ok(())
    }

    /// Opens the next part if the device has been given its stage, and else lets other threads on.
    fn open_next(&self, wanted: usize) -> Result<()> {
        if let Ok(_turn) = self.opener.try_lock()
            && let part = self.open.load(SeqCst)
            && part <= wanted
            && let Some(event) = { lock(&self.stages[part % STAGES].1).take() }
        {
            self.copy.channel.wait(&event)?;
            self.open.store(part + 1, SeqCst);
        } else {
            std::thread::yield_now();
        }
        Ok(())
    }

    /// # Safety
    /// As for [`StagedCopy::run`].
    unsafe fn work(&self, thread: usize) -> Result<()> {
        let StagedCopy { host, is_upload, .. } = self.copy;
        while thread < self.share_of_threads()
            && let offset = self.next.fetch_add(CHUNK_BYTES, SeqCst)
            && offset < host.len
        {
            let (part, len) = (offset / self.part_bytes, CHUNK_BYTES.min(host.len - offset));
            while self.open.load(SeqCst) <= part {
                self.failure.get().cloned().map_or_else(|| self.open_next(part), Err)?;
            }
            let (outside, staged) = (
                host.start.wrapping_add(offset),
                self.stage(part).wrapping_add(offset % self.part_bytes),
            );
            // SAFETY: the chunk is this thread's alone, and the device is not using an open part.
            unsafe {
                match is_upload {
                    true => outside.copy_to_nonoverlapping(staged, len),
                    false => copy_past_caches(staged, outside, len),
                }
            }
            let copied = &self.stages[part % STAGES].0;
            if copied.fetch_add(len, SeqCst) + len == self.span(part).len() {
                copied.store(0, SeqCst);
                self.send(if is_upload { part } else { part + STAGES })?;
            }
        }
        Ok(())
    }
}

/// For downloads; an upload is faster if the device finds its stage in the cache.
///
/// An ordinary store first reads the line that it overwrites, which is a third of the traffic.
///
/// # Safety
/// Both ends must have the bytes, and must not overlap.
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
