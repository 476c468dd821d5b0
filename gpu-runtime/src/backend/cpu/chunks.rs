//! Cuts a job into chunks and shares them among threads.
//!
//! A reduction's chunks depend only on the launch, and each has its own totals, which are combined
//! in order. So a float reduction gives the same bits however many threads run, and in any order.

use super::choice::{self, ChosenBodies, Sharing};
use super::runs::Runs;
use super::tiling::{Tiling, cover};
use super::{frame, stack};
use crate::backend::Job;
use crate::body::{AccessMode, Body, Context, Flow, Frame};
use crate::kernel::{ArrayParam, Role};
use crate::range::Tile;
use crate::sync::fan_out;
use crate::variant::FormUsed;
use crate::{Error, Result, lock};
use gpu_compiler::Reduction;
use smallvec::SmallVec;
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;

/// Less work than this, in the proof's units, takes less time than waking a thread.
const CHUNK_WORK: f64 = 400_000.0;
const MOST_CHUNKS: usize = 1024;
/// The most memory that the threads' own copies of `#[reduce]` arrays may take.
const OWN_BINS_BYTES: usize = 128 << 20;

struct Chunks<'a> {
    job: &'a Job<'a>,
    choice: ChosenBodies,
    tiling: Tiling,
    is_alone: bool,
    has_own_bins: bool,
    runs: Runs,
    /// One word for each total of each chunk, with the value at its start.
    totals: SmallVec<[AtomicU64; 8]>,
    fault: Mutex<Option<Error>>,
}

fn totals(job: &Job) -> impl Iterator<Item = (usize, &'static ArrayParam, Reduction)> + use<> {
    job.instance.arrays.iter().enumerate().filter_map(|(id, array)| match array.role {
        Role::Total(operation) => Some((id, array, operation)),
        _ => None,
    })
}

fn bins(job: &Job) -> impl Iterator<Item = (usize, &'static ArrayParam, Reduction)> + use<> {
    job.instance.arrays.iter().enumerate().filter_map(|(id, array)| match array.role {
        Role::Bins(operation) => Some((id, array, operation)),
        _ => None,
    })
}

/// # Safety
/// The job's blocks must be host memory that holds the footprints of its proof.
pub unsafe fn run(job: &Job, may_use_threads: bool) -> Result<FormUsed> {
    let wanted = ((job.tile.items() * job.proof.cost / CHUNK_WORK) as usize).clamp(1, MOST_CHUNKS);
    let threads =
        if may_use_threads && wanted > 1 { rayon::current_num_threads().min(wanted) } else { 1 };
    let chunks = Chunks::new(job, wanted, threads, may_use_threads);
    // SAFETY: the caller's promise, and `Chunks::new` has chosen a body that the proof allows.
    let (threads, work) =
        (threads.min(chunks.tiling.count), |thread| unsafe { chunks.work(thread) });
    match stack::needed(job.instance) {
        None => fan_out(threads, work),
        Some(bytes) => stack::on_threads(threads, bytes, work)?,
    }
    if let Some(fault) = lock(&chunks.fault).take() {
        return Err(fault);
    }
    // SAFETY: no thread is left that uses the arrays.
    unsafe { chunks.fold_totals() };
    Ok(chunks.choice.form_used)
}

impl<'a> Chunks<'a> {
    fn new(job: &'a Job, wanted_chunks: usize, threads: usize, is_unordered: bool) -> Self {
        let bin_bytes: usize =
            bins(job).map(|(id, array, _)| job.arrays[id].len * array.element.size()).sum();
        let is_alone = threads == 1;
        let has_own_bins = !is_alone && bin_bytes.saturating_mul(threads) <= OWN_BINS_BYTES;
        let shares_bins = !is_alone && !has_own_bins;
        let choice = choice::choose(job, Sharing { is_unordered, is_alone, shares_bins });
        let group = job.group.filter(|_| job.instance.is_grouped);
        let tiling = Tiling::new(
            job,
            group.unwrap_or([choice.unit[0], choice.unit[1], 1]),
            wanted_chunks,
            threads,
        );
        let totals =
            (0..tiling.count * job.instance.partial_words()).map(|_| AtomicU64::new(0)).collect();
        Self {
            job,
            choice,
            runs: Runs::new(tiling.count, threads),
            tiling,
            is_alone,
            has_own_bins,
            totals,
            fault: Mutex::new(None),
        }
    }

    /// The bytes of one total of one chunk. No scalar takes more than a word.
    fn total(&self, chunk: usize, array: usize) -> *mut [u8] {
        let (instance, arrays) = (self.job.instance, &self.job.instance.arrays);
        let first = instance.first_partial_word(array);
        let start = self.totals[chunk * instance.partial_words() + first..].as_ptr();
        std::ptr::slice_from_raw_parts_mut(start.cast_mut().cast(), arrays[array].element.size())
    }

    /// Takes chunks until there are none left.
    ///
    /// # Safety
    /// As for [`run`].
    unsafe fn work(&self, thread: usize) {
        let job = self.job;
        let mut frame = frame::of(job, |id| match job.instance.arrays[id].role {
            Role::Local(_) | Role::Total(_) => AccessMode::Direct,
            Role::Bins(_) if self.has_own_bins => AccessMode::Direct,
            _ if self.is_alone => AccessMode::Direct,
            _ => AccessMode::Shared,
        });
        let shared = frame.arrays.clone();
        for (id, array, operation) in bins(job).filter(|_| self.has_own_bins) {
            let own = frame.own(shared[id].len * array.element.size());
            array.element.fill_with_neutral(operation, own);
            frame.arrays[id].start = own.as_mut_ptr();
        }
        let mut cx = Context::new(&job.instance.kept_constants, None);
        for chunk in self.runs.take(thread) {
            for (id, array, operation) in totals(job) {
                // SAFETY: only the thread that took a chunk touches its totals.
                array.element.fill_with_neutral(operation, unsafe { &mut *self.total(chunk, id) });
                frame.arrays[id].start = self.total(chunk, id).cast();
            }
            // SAFETY: the promise of `run`.
            let _ = self
                .tiling
                .each_piece(chunk, |piece| unsafe { self.run_piece(&frame, piece, &mut cx) });
            if let Err(fault) = cx.outcome() {
                self.runs.abandon();
                lock(&self.fault).get_or_insert_with(|| job.instance.error_of(fault));
            }
        }
        // The lock also lets one thread at a time add its bins to the argument.
        let _turn = lock(&self.fault);
        for (id, array, operation) in
            bins(job).filter(|(id, ..)| self.has_own_bins && shared[*id].len > 0)
        {
            let bytes = shared[id].len * array.element.size();
            // SAFETY: both are whole arrays of this length, and every thread works on its own copy.
            let (all, own) = unsafe {
                (
                    std::slice::from_raw_parts_mut(shared[id].start, bytes),
                    std::slice::from_raw_parts(frame.arrays[id].start, bytes),
                )
            };
            array.element.combine_all(operation, all, own);
        }
    }

    /// # Safety
    /// As for [`run`], with the job's frame and a piece of a chunk that this thread has taken.
    unsafe fn run_piece(&self, frame: &Frame, piece: Tile, cx: &mut Context<'_>) -> Flow {
        let (instance, ChosenBodies { interleaved, last, unit, .. }) =
            (self.job.instance, &self.choice);
        // SAFETY: the frame is the instance's, and the choice has only bodies that the proof allows.
        let mut run = |body: Body, tile: Tile| unsafe { body(frame, &tile, cx) };
        match interleaved.first() {
            None if instance.is_grouped => {
                piece.pieces(frame.group).try_for_each(|it| run(*last, it))
            }
            None => run(*last, piece),
            Some(first) if instance.reduces() => {
                let (whole, rest) = piece.split_multiple(0, unit[0]);
                run(first.body, whole)?;
                if rest.is_empty() { Ok(()) } else { run(*last, rest) }
            }
            Some(_) => cover(piece, interleaved, *last, instance.cpu.forms.is_repeatable, &mut run),
        }
    }

    /// # Safety
    /// As for [`run`], and no thread may still be working.
    unsafe fn fold_totals(&self) {
        for (id, array, operation) in totals(self.job) {
            let start = frame::start_of(self.job, id);
            // SAFETY: a total is bound whole, and the threads have finished.
            let into = unsafe { std::slice::from_raw_parts_mut(start, array.element.size()) };
            for chunk in 0..self.tiling.count {
                // SAFETY: as above.
                array.element.combine_all(operation, into, unsafe { &*self.total(chunk, id) });
            }
        }
    }
}
