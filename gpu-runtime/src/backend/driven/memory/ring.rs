//! One copy through a ring of pinned stages, which threads fill or empty a chunk at a time.
//!
//! The copy is cut into parts of one stage each. The thread that is last to finish with a part
//! gives the stage to the device, and the part that uses the stage next opens when the device has
//! done. So the driver gets few calls, and no thread waits for one that has not started.

use super::staging::{Channel, STAGE_BYTES, STAGES};
use crate::backend::driven::driver::{Driver, Pinned, Queue};
use crate::backend::{Block, Move};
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

type Event<D> = <<D as Driver>::Queue as Queue>::Event;

/// Exists only inside [`copy`], whose caller's promise its methods rely on.
struct Ring<'a, D: Driver> {
    channel: &'a Channel<D>,
    block: &'a Block,
    range: Range<usize>,
    /// An upload or a download.
    what: Move<'a>,
    /// How many copies share the threads.
    busy_channels: &'a AtomicUsize,
    /// A multiple of the chunk.
    part_bytes: usize,
    /// The offset of the first chunk that no thread has taken.
    next: AtomicUsize,
    /// The threads may copy the parts before this one.
    open: AtomicUsize,
    /// Held by the one thread that waits for the device.
    opener: Mutex<()>,
    /// For each stage, the bytes that threads have copied, and the device's copy.
    stages: [(AtomicUsize, Mutex<Option<Event<D>>>); STAGES],
    failure: OnceLock<Error>,
}

// SAFETY: of its fields only `what` is not `Sync`, and threads take separate chunks of its memory.
unsafe impl<D: Driver> Sync for Ring<'_, D> {}

/// Waits until the copy is complete.
///
/// # Safety
/// Both ends must have the bytes, and nothing else may use them or the stages meanwhile.
pub unsafe fn copy<D: Driver>(
    channel: &Channel<D>,
    block: &Block,
    range: Range<usize>,
    what: Move,
    busy_channels: &AtomicUsize,
) -> Result<()> {
    let (bytes, is_upload) = (range.len(), matches!(what, Move::Upload(_)));
    let ring = &Ring {
        channel,
        block,
        range,
        what,
        busy_channels,
        part_bytes: (bytes / STAGES)
            .next_multiple_of(CHUNK_BYTES)
            .clamp(LEAST_PART_BYTES, STAGE_BYTES),
        next: AtomicUsize::new(0),
        open: AtomicUsize::new(if is_upload { STAGES } else { 0 }),
        opener: Mutex::default(),
        stages: Default::default(),
        failure: OnceLock::new(),
    };
    busy_channels.fetch_add(1, SeqCst);
    let threads = ring.share_of_threads().min(bytes.div_ceil(2 * CHUNK_BYTES));
    let mut first = 0..if is_upload { 0 } else { STAGES };
    let copied = first.try_for_each(|part| ring.send(part)).and_then(|()| {
        fan_out(threads, |thread| {
            // SAFETY: the caller's promise.
            unsafe { ring.work(thread) }.unwrap_or_else(|error| _ = ring.failure.set(error))
        });
        ring.failure.get().cloned().map_or(Ok(()), Err)
    });
    busy_channels.fetch_sub(1, SeqCst);
    copied.and(channel.queue.finish())
}

impl<D: Driver> Ring<'_, D> {
    /// A thread that loses its core holds up the whole ring, so all channels leave one free.
    fn share_of_threads(&self) -> usize {
        let spare = (rayon::current_num_threads() - 1).max(2);
        (spare / self.busy_channels.load(SeqCst)).clamp(1, MOST_THREADS)
    }

    /// The offsets of a part, which is empty past the end.
    fn span(&self, part: usize) -> Range<usize> {
        part * self.part_bytes..self.range.len().min((part + 1) * self.part_bytes)
    }

    fn stage(&self, part: usize) -> *mut u8 {
        self.channel.stages.start().wrapping_add(part % STAGES * self.part_bytes)
    }

    /// Has the device copy a part to or from its stage.
    fn send(&self, part: usize) -> Result<()> {
        let span = self.span(part);
        if span.is_empty() {
            return Ok(());
        }
        let what = match self.what {
            Move::Upload(_) => Move::Upload(self.stage(part)),
            _ => Move::Download(self.stage(part)),
        };
        let range = self.range.start + span.start..self.range.start + span.end;
        // SAFETY: the part lies inside both ends, and no thread uses its stage until it is opened.
        let event = unsafe { self.channel.queue.start_copy(self.block, range, what) }?;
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
            self.channel.queue.wait(&event)?;
            self.open.store(part + 1, SeqCst);
        } else {
            std::thread::yield_now();
        }
        Ok(())
    }

    /// # Safety
    /// As for [`copy`].
    unsafe fn work(&self, thread: usize) -> Result<()> {
        let (bytes, is_upload) = (self.range.len(), matches!(self.what, Move::Upload(_)));
        while thread < self.share_of_threads()
            && let offset = self.next.fetch_add(CHUNK_BYTES, SeqCst)
            && offset < bytes
        {
            let (part, len) = (offset / self.part_bytes, CHUNK_BYTES.min(bytes - offset));
            while self.open.load(SeqCst) <= part {
                self.failure.get().cloned().map_or_else(|| self.open_next(part), Err)?;
            }
            let staged = self.stage(part).wrapping_add(offset % self.part_bytes);
            // SAFETY: the chunk is this thread's alone, and the device is not using an open part.
            unsafe {
                match self.what.skipping(offset) {
                    Move::Upload(from) => from.copy_to_nonoverlapping(staged, len),
                    Move::Download(into) => copy_past_caches(staged, into, len),
                    _ => unreachable!("only the host's memory is staged"),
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
