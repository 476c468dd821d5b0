//! Runs several launches on the host's threads, a few rows of one after another, while their data is in cache.

use crate::backend::{BoundArray, FaultRoute, Job};
use crate::device::{Memory, Part};
use crate::kernel::Instance;
use crate::range::Tile;
use crate::sync::fan_out;
use crate::{Device, Error, Result, lock};
use gpu_compiler::proof::Proof;
use smallvec::SmallVec;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

/// Launches whose work-items fall into chunks, none of which touches an element that another writes.
pub struct Chunked {
    pub launches: Vec<ChunkedLaunch>,
    pub count: usize,
    /// For each array, what a thread keeps of it, or `None` if it is among the arguments.
    pub arrays: Vec<Option<Private>>,
}

pub struct ChunkedLaunch {
    pub instance: &'static Instance,
    /// Its part of all the words.
    pub words: Range<usize>,
    /// The position and the length of each of its arrays.
    pub arrays: Vec<(usize, usize)>,
    pub size: [usize; 3],
    /// It holds for any words that the launch is given.
    pub proof: Arc<Proof>,
    /// Its work-items in each chunk.
    pub items: usize,
}

/// An array of which only the chunks that are running have memory.
pub struct Private {
    /// The first chunk's elements. Each chunk has as many.
    pub region: Range<usize>,
    pub element_bytes: usize,
    /// Whether a chunk may read them before it sets them.
    pub needs_zeros: bool,
}

impl Chunked {
    /// A fault comes with the position of its launch, which is the first that has one.
    ///
    /// # Safety
    /// The arguments must be the host's memory, which nothing else may use meanwhile. One that is written
    /// must not overlap another.
    pub unsafe fn run(&self, words: &[u64], arguments: &[Part]) -> Result<(), (usize, Error)> {
        let (threads, fault) = (rayon::current_num_threads().min(self.count), Mutex::new(None));
        let (next, sound_launches) = (AtomicUsize::new(0), AtomicUsize::new(self.launches.len()));
        let fail = |launch: usize, error: Error| {
            let mut fault = lock(&fault);
            if launch < sound_launches.fetch_min(launch, Relaxed) {
                *fault = Some((launch, error));
            }
        };
        // A thread takes neighbouring chunks, so that it streams through memory.
        let run = (self.count / (8 * threads)).max(1);
        fan_out(threads, |_| {
            let own = self.arrays.iter().flatten().map(|it| {
                Memory::allocate(&Device::threads(), it.region.len() * it.element_bytes, false)
            });
            let own = match own.collect::<Result<Vec<_>>>() {
                Ok(own) => own,
                Err(error) => return fail(0, error),
            };
            let firsts = std::iter::repeat_with(|| next.fetch_add(run, Relaxed));
            let chunks = firsts.flat_map(|first| first..first + run);
            for chunk in chunks.take_while(|it| *it < self.count) {
                // SAFETY: the caller's promise, and no other thread takes this chunk.
                let ran = unsafe {
                    self.run_chunk(chunk, sound_launches.load(Relaxed), words, arguments, &own)
                };
                ran.unwrap_or_else(|(launch, error)| fail(launch, error));
            }
        });
        lock(&fault).take().map_or(Ok(()), Err)
    }

    /// Runs a chunk of the first `count` launches.
    ///
    /// # Safety
    /// As for [`Chunked::run`], with this thread's memory for each private array.
    unsafe fn run_chunk(
        &self,
        chunk: usize,
        count: usize,
        words: &[u64],
        arguments: &[Part],
        own: &[Memory],
    ) -> Result<(), (usize, Error)> {
        let (mut arguments, mut own) = (arguments.iter(), own.iter());
        let bind = |array: &Option<Private>| {
            let Some(Private { region, needs_zeros, .. }) = array else {
                return arguments.next().map(|it| it.bound());
            };
            let (memory, first) = (own.next()?, region.start + chunk * region.len());
            if let Some(block) = memory.block().filter(|_| *needs_zeros) {
                // SAFETY: the block is this thread's, and zeros are a value of every element.
                unsafe { block.handle.cast::<u8>().write_bytes(0, memory.bytes) };
            }
            Some(BoundArray { block: memory.block(), offset: -(first as isize), len: 0 })
        };
        let all: SmallVec<[BoundArray; 16]> = self.arrays.iter().map_while(bind).collect();
        for (position, launch) in self.launches.iter().enumerate().take(count) {
            let ChunkedLaunch { instance, size, items, ref proof, .. } = *launch;
            let arrays = launch.arrays.iter().map(|&(at, len)| BoundArray { len, ..all[at] });
            let arrays: &SmallVec<[BoundArray; 8]> = &arrays.collect();
            for tile in Tile::covering(chunk * items..(chunk + 1) * items, size) {
                let job = Job {
                    instance,
                    words: &words[launch.words.clone()],
                    arrays,
                    size,
                    tile,
                    group: None,
                    pass: 0,
                    proof,
                    repeatable: None,
                    is_afresh: false,
                    is_timed: false,
                    printout: None,
                    #[cfg(feature = "testing")]
                    force: None,
                };
                // SAFETY: the blocks hold all that the chunk touches, and no other writes any of that.
                let ran =
                    unsafe { Device::sequential().backend().submit(&job, FaultRoute::default()) };
                ran.map_err(|error| (position, error))?;
            }
        }
        Ok(())
    }
}
