//! Runs kernels on the host: on rayon's threads, on the calling thread, under the race checker, or as written.

mod autotuner;
mod bins;
mod choice;
mod chunks;
mod frame;
mod interior;
pub mod plain;
mod racecheck;
mod runs;
mod sifting;
mod stack;
mod stripes;
mod suspects;
mod tiling;
mod watch;

pub use bins::copies_for;
pub use stack::with_enough_stack;

use self::chunks::RaceCheck;
use self::plain::PlainBody;
use self::sifting::Sifting;
use self::watch::Watch;
use super::{Backend, Block, FaultRoute, Job, Move, Submitted};
use crate::description::HOST_LOCAL_BYTES;
use crate::kernel::Instance;
use crate::variant::VariantUsed;
use crate::{Error, Result, limit};
use gpu_compiler::ir::SiteId;
use std::alloc::{self, Layout};
use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

/// The most that the work-items of a group may keep across a barrier.
const GROUP_PRIVATE_BYTES: usize = 16 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Cpu {
    Threads,
    Sequential,
    Racecheck,
    /// It takes no jobs: a launch runs its [`PlainBody`] whole.
    Plain,
}

/// With a larger alignment, zeroed memory would be cleared eagerly.
fn layout(bytes: usize) -> Option<Layout> {
    Layout::from_size_align(bytes, align_of::<u64>()).ok()
}

/// Repeats a pattern, in copies that double until they fill a part of the first cache.
///
/// # Safety
/// The bytes must be the caller's to write, and a multiple of the pattern.
unsafe fn fill(start: *mut u8, len: usize, pattern: &[u8]) {
    const LONG_COPY: usize = 8 << 10;
    let (mut from, mut most, mut done) = (pattern.as_ptr(), pattern.len(), 0);
    while done < len {
        let count = most.min(len - done);
        // SAFETY: the bytes that are read are the pattern's, or come before `done`.
        unsafe { start.add(done).copy_from_nonoverlapping(from, count) };
        done += count;
        if most < LONG_COPY {
            (from, most) = (start.cast_const(), done);
        }
    }
}

impl Cpu {
    /// Gives the variant that ran most of the job, and [`Submitted::are_apart`].
    ///
    /// # Safety
    /// The job's blocks must be host memory that holds the footprints of its proof.
    unsafe fn run(self, job: &Job) -> Result<(VariantUsed, Option<bool>)> {
        let may_use_threads = self == Self::Threads;
        // SAFETY: the caller's promise, and only items that cannot collide go unchecked.
        let run = |job: &Job, check: RaceCheck| unsafe { chunks::run(job, may_use_threads, check) };
        let watch_all = || {
            let watch = &Watch::new(job, self == Self::Racecheck)?;
            Ok((run(job, RaceCheck::Watch(watch))?, Some(watch.found_apart())))
        };
        if self == Self::Racecheck {
            return watch_all();
        }
        if job.proof.doubts.is_empty() {
            return Ok((run(job, RaceCheck::None)?, None));
        }
        let Some([suspects, others]) = suspects::divide(job) else {
            let (_, threads) = chunks::chunks_and_threads(job, may_use_threads, true);
            // SAFETY: the caller's promise.
            if let Some(sifting) = unsafe { Sifting::new(job, threads) } {
                match run(job, RaceCheck::Sifting(&sifting)) {
                    Ok(used) if sifting.found_apart() => return Ok((used, Some(true))),
                    // SAFETY: the caller's promise, and the threads have ended.
                    _ => unsafe { sifting.restore() },
                }
            }
            return watch_all();
        };
        let watch = &Watch::new(job, false)?;
        let watched = RaceCheck::Watch(watch);
        suspects.into_iter().try_for_each(|tile| run(&Job { tile, ..*job }, watched).map(drop))?;
        let (cleared, mut used) = (Arc::new(job.proof.after_check(true)), None);
        let (proof, check) =
            if watch.has_changed() { (job.proof, watched) } else { (&cleared, RaceCheck::None) };
        for tile in others {
            let variant = run(&Job { tile, proof, ..*job }, check)?;
            used =
                used.filter(|(items, _)| *items >= tile.items()).or(Some((tile.items(), variant)));
        }
        Ok((used.expect("most items are no suspects").1, None))
    }
}

impl Backend for Cpu {
    fn queues_work(&self) -> bool {
        false
    }

    fn has_own_memory(&self) -> bool {
        false
    }

    fn prepare(
        &'static self,
        instance: &'static Instance,
        group: Option<[usize; 3]>,
        _: &[SiteId],
    ) -> Result<()> {
        instance.cpu_bodies()?;
        if *self == Self::Plain {
            return PlainBody::find(instance).map(drop);
        }
        let items: usize =
            group.filter(|_| instance.is_grouped).map_or(1, |it| it.iter().product());
        limit("local memory", instance.local_bytes(), HOST_LOCAL_BYTES)?;
        limit(
            "private memory in a group",
            instance.private_bytes.saturating_mul(items),
            GROUP_PRIVATE_BYTES,
        )
    }

    fn allocate(&self, bytes: usize, _zeroed: bool) -> Result<Block> {
        // SAFETY: `bytes` is not 0.
        let start = layout(bytes).map(|layout| unsafe { alloc::alloc_zeroed(layout) });
        let start = start.filter(|start| !start.is_null());
        let start = start.ok_or_else(|| {
            Error::out_of_memory(format_args!("the host cannot allocate {bytes} bytes"))
        })?;
        Ok(Block::new(start.cast(), bytes, false))
    }

    fn borrows(&self) -> bool {
        true
    }

    unsafe fn borrow(&self, start: *mut u8, bytes: usize, _writes: bool) -> Result<Block> {
        Ok(Block::new(start.cast(), bytes, true))
    }

    unsafe fn free(&self, block: Block) {
        if let Some(layout) = layout(block.capacity).filter(|_| !block.is_borrowed) {
            // SAFETY: `allocate` made it with this layout.
            unsafe { alloc::dealloc(block.handle.cast(), layout) };
        }
    }

    unsafe fn move_bytes(&self, block: &Block, range: Range<usize>, what: Move) -> Result<()> {
        let byte = |block: &Block, at| block.handle.cast::<u8>().wrapping_add(at);
        let (start, len) = (byte(block, range.start), range.len());
        // SAFETY: the caller keeps to the blocks, and owns both sides, which are separate.
        unsafe {
            match what {
                Move::Upload(from) => start.copy_from_nonoverlapping(from, len),
                Move::Download(into) => start.copy_to_nonoverlapping(into, len),
                Move::CopyFrom(other, at) => start.copy_from_nonoverlapping(byte(other, at), len),
                Move::Fill(pattern) => fill(start, len, pattern),
                Move::HandBack => {}
            }
        }
        Ok(())
    }

    unsafe fn submit(&'static self, job: &Job, _: FaultRoute) -> Result<Submitted> {
        if job.instance.has_sized_arrays() {
            limit("local memory", job.instance.all_local_bytes(job.words), HOST_LOCAL_BYTES)?;
        }
        let start = job.is_timed.then(Instant::now);
        // SAFETY: the caller has bound the footprints, and the proof is the job's.
        let (used, are_apart) = unsafe { self.run(job) }?;
        Ok(Submitted { are_apart, ..Submitted::finished(used, start) })
    }

    fn finish(&self) -> Result<()> {
        Ok(())
    }
}
