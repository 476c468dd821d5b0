//! Runs a job that is not proved apart on the bet that no work-item touches what another stores to.
//!
//! That takes no locks, and so a fraction of a [watch](super::watch)'s time. If the bet is lost, the
//! arrays get their values back, and a watch must tell a race from harmless sharing.

use super::frame;
use super::stripes::Stripes;
use crate::backend::Job;
use crate::body::{MOST_SIFTED_BYTES, PARTS_IN_WORD, Sieve, Sifted, share_a_store};
use crate::kernel::Role;
use crate::sync::fan_out;
use gpu_compiler::proof::Doubt;
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, Ordering::Relaxed};

/// A watch of one access takes about as long as copying or clearing this many bytes.
const BYTES_OF_AN_ACCESS: f64 = 256.0;
/// The proof's cost may be far too high, so it pays for no more bytes than this.
const MOST_GUESSED_BYTES: f64 = (128 << 20) as f64;
/// The bytes that are worth a thread to copy them.
const PIECE_BYTES: usize = 1 << 20;

/// What the threads of a job share.
pub struct Sifting<'a> {
    arrays: Vec<Sifted<'a>>,
    /// The bits of the threads that have ended.
    words: Vec<AtomicU64>,
    may_share: AtomicBool,
    saved: Vec<Saved>,
}

/// The footprint of an array, as it was.
struct Saved {
    start: *mut u8,
    len: usize,
    bytes: Vec<MaybeUninit<u8>>,
}

// SAFETY: threads only read the pointer, and copy separate pieces.
unsafe impl Sync for Saved {}

impl Saved {
    /// # Safety
    /// The bytes must be valid, and unused until this returns.
    unsafe fn new(start: *mut u8, len: usize, threads: usize) -> Option<Self> {
        let mut bytes = Vec::<MaybeUninit<u8>>::new();
        bytes.try_reserve_exact(len).ok()?;
        let count = threads.min(len.div_ceil(PIECE_BYTES));
        let (width, ends) =
            (len.div_ceil(count), [start, bytes.as_mut_ptr().cast()].map(AtomicPtr::new));
        fan_out(count, |thread| {
            let [first, end] = [thread, thread + 1].map(|it| len.min(it * width));
            let [from, into] = ends.each_ref().map(|it| it.load(Relaxed).wrapping_add(first));
            // SAFETY: both have room for `len` bytes, and the piece is this thread's.
            unsafe { into.copy_from_nonoverlapping(from, end - first) }
        });
        Some(Self { start, len, bytes })
    }
}

impl<'a> Sifting<'a> {
    /// `None` if the job has groups, has too little work for the size of its arrays, or prints, which
    /// a second run would repeat.
    ///
    /// # Safety
    /// The job's blocks must be host memory that holds the footprints of its proof.
    pub unsafe fn new(job: &Job<'a>, threads: usize) -> Option<Self> {
        let (instance, proof) = (job.instance, job.proof);
        let is_large = |it: &Doubt| instance.arrays[it.array].element.size() > MOST_SIFTED_BYTES;
        if instance.is_grouped
            || instance.prints
            || proof.doubts.len() > u8::MAX.into()
            || proof.doubts.iter().any(is_large)
        {
            return None;
        }
        let (mut arrays, mut parts) = (Vec::new(), 0);
        for doubt in &proof.doubts {
            let offsets =
                Vec::from_iter(instance.usage(doubt.array).parts.iter().map(|it| it.offset));
            let first = parts;
            parts += doubt.count() * offsets.len();
            arrays.push(Sifted { doubt, parts: offsets, first });
        }
        // Without atomics, a second run stores to the same elements, unless it finds a race.
        let has_atomics = instance.arrays.iter().any(|it| it.role == Role::Atomic);
        let is_saved = |id: &usize| match instance.arrays[*id].role {
            Role::Read => false,
            Role::Write => has_atomics || instance.usage(*id).is_read(),
            _ => true,
        };
        let saved = (0..proof.footprints.len()).filter(is_saved);
        let changed = saved.map(|id| frame::footprint(job, id)).filter(|it| it.1 > 0);
        let (words, items) = (parts.div_ceil(PARTS_IN_WORD), job.tile.items());
        let bytes = changed.clone().map(|it| it.1).sum::<usize>() + 8 * words * threads;
        if bytes as f64
            > (items * BYTES_OF_AN_ACCESS).max((items * proof.cost).min(MOST_GUESSED_BYTES))
        {
            return None;
        }
        // SAFETY: the blocks hold the footprints, and no thread uses them yet.
        let saved = changed.map(|(start, len)| unsafe { Saved::new(start, len, threads) });
        Some(Self {
            arrays,
            words: (0..words).map(|_| AtomicU64::new(0)).collect(),
            may_share: AtomicBool::new(false),
            saved: saved.collect::<Option<_>>()?,
        })
    }

    /// The number among a sieve's arrays of one of the kernel's, if it is in doubt.
    pub fn number_of(&self, array: usize) -> Option<u8> {
        self.arrays.iter().position(|it| it.doubt.array == array).map(|it| it as u8)
    }

    /// A new sieve for one thread.
    pub fn sieve(&self) -> Sieve<'_> {
        Sieve::new(&self.arrays, vec![0; self.words.len()])
    }

    /// Takes a thread's sieve when it has ended, and says whether all have kept apart so far.
    pub fn add(&self, sieve: Sieve, stripes: &Stripes, thread: usize) -> bool {
        let own = sieve.finish();
        let mut may_share = own.is_none();
        if let Some(own) = own {
            stripes.each(thread, own.len(), |stripe| {
                for (all, &own) in self.words[stripe.clone()].iter().zip(&own[stripe]) {
                    let earlier = all.load(Relaxed);
                    may_share |= share_a_store(earlier, own);
                    all.store(earlier | own, Relaxed);
                }
            });
        }
        !(self.may_share.fetch_or(may_share, Relaxed) | may_share)
    }

    pub fn found_apart(&self) -> bool {
        !self.may_share.load(Relaxed)
    }

    /// # Safety
    /// The job's blocks must still be there, and no thread may be using them.
    pub unsafe fn restore(self) {
        for Saved { start, len, bytes } in self.saved {
            // SAFETY: the caller's promise, and `Saved::new` has copied this many.
            unsafe { start.copy_from_nonoverlapping(bytes.as_ptr().cast(), len) }
        }
    }
}
