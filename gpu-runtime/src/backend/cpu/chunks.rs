//! Cuts a job into chunks and shares them among threads.
//!
//! A reduction's chunks depend only on the launch, and each has its own totals, which are combined
//! in order. So a float reduction gives the same bits however many threads run, and in any order.

use super::choice::{self, ChosenBodies, Threading};
use super::runs::Runs;
use super::tiling::{Tiling, cover};
use super::watch::{Watch, Watcher};
use super::{frame, stack};
use crate::backend::Job;
use crate::body::{AccessMode, Body, Context, Fault, Flow, Frame, Observer, Tallies};
use crate::kernel::{ArrayParam, Role};
use crate::range::Tile;
use crate::sync::fan_out;
use crate::variant::{Reason, VariantUsed};
use crate::{Error, Result, lock};
use gpu_compiler::Reduction;
use gpu_compiler::proof::Footprint;
use smallvec::SmallVec;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;

/// Less work than this, in the proof's units, takes less time than waking a thread.
const CHUNK_WORK: f64 = 400_000.0;
/// About how many times as long a work-item takes if it is watched for races.
const WATCHED_COST: f64 = 8.0;
const MOST_CHUNKS: usize = 1024;
/// The most memory that the threads' own copies of `#[reduce]` arrays may take.
const OWN_BINS_BYTES: usize = 128 << 20;
/// About what it costs to fill and combine one byte of such a copy, in the proof's units.
const OWN_BYTE_COST: f64 = 2.0;

struct Chunks<'a> {
    job: &'a Job<'a>,
    watch: Option<&'a Watch>,
    choice: ChosenBodies,
    tiling: Tiling,
    is_alone: bool,
    has_own_bins: bool,
    runs: Runs,
    /// One word for each total of each chunk, with the value at its start.
    totals: SmallVec<[AtomicU64; 8]>,
    outcome: Mutex<Outcome>,
}

#[derive(Default)]
struct Outcome {
    fault: Option<Error>,
    tallies: Tallies,
}

fn totals(job: &Job) -> impl Iterator<Item = (usize, &'static ArrayParam, Reduction)> + use<> {
    job.instance.arrays.iter().enumerate().filter_map(|(id, array)| match array.role {
        Role::Total(operation) => Some((id, array, operation)),
        _ => None,
    })
}

/// The `#[reduce]` arrays and those that are reduced as if they were, each with the bytes in use.
fn bins<'a>(job: &'a Job) -> impl Iterator<Item = (usize, Reduction, Range<usize>)> + 'a {
    job.proof.footprints.iter().enumerate().filter_map(|(id, Footprint { window, .. })| {
        let size = job.instance.arrays[id].element.size();
        let operation = job.instance.bin_reduction(id, job.proof.sharing[id])?;
        Some((id, operation, window.start * size..window.end * size))
    })
}

/// The most threads that the job's unmarked reductions allow. A body updates those with a plain load
/// and store, so each thread needs a copy, which the work must repay; and to check for overflow or to
/// round as Rust would, it needs the true values.
///
/// # Safety
/// As for [`run`].
unsafe fn most_threads(job: &Job) -> usize {
    let mut reduced =
        bins(job).filter(|it| job.instance.arrays[it.0].role == Role::Write).peekable();
    if reduced.peek().is_none() {
        return usize::MAX;
    }
    let repaid = (job.tile.items() * job.proof.cost / OWN_BYTE_COST) as usize;
    let copy: usize = bins(job).map(|it| it.2.len()).sum();
    let needs_true_values = |(id, operation, bytes): (usize, Reduction, Range<usize>)| {
        let (items, len) = (job.size.iter().product(), job.arrays[id].len);
        let start = frame::start_of(job, id).wrapping_add(bytes.start);
        // SAFETY: the block holds the footprint, and no thread uses it yet.
        let is_zero = || (0..bytes.len()).all(|at| unsafe { *start.add(at) } == 0);
        job.instance.overflow_of(id, job.proof.sharing[id]).is_some()
            || job.instance.must_update_in_place(id, items, len)
                && !(operation == Reduction::Add && is_zero())
    };
    match reduced.any(needs_true_values) {
        true => 1,
        false => (OWN_BINS_BYTES.min(repaid) / copy.max(1)).max(1),
    }
}

/// # Safety
/// The job's blocks must be host memory that holds the footprints of its proof. If that has doubts,
/// there must be a watch for them.
pub unsafe fn run(job: &Job, may_use_threads: bool, watch: Option<&Watch>) -> Result<VariantUsed> {
    let cost = job.proof.cost * if watch.is_some() { WATCHED_COST } else { 1.0 };
    let wanted = ((job.tile.items() * cost / CHUNK_WORK) as usize).clamp(1, MOST_CHUNKS);
    let threads = match may_use_threads && wanted > 1 {
        // SAFETY: the caller's promise.
        true => rayon::current_num_threads().min(wanted).min(unsafe { most_threads(job) }),
        false => 1,
    };
    let chunks = Chunks::new(job, wanted, threads, may_use_threads, watch)?;
    let tallied = job.instance.arrays.iter().enumerate().filter(|it| it.1.overflow.is_some());
    let starts = Vec::from_iter(tallied.map(|(id, array)| {
        let (start, bytes) = (frame::start_of(job, id), job.arrays[id].len * array.element.size());
        if bytes == 0 {
            return (id, Vec::new());
        }
        // SAFETY: a reduction is bound whole, and no thread uses it yet.
        (id, unsafe { std::slice::from_raw_parts(start, bytes) }.to_vec())
    }));
    // SAFETY: the caller's promise, and `Chunks::new` has chosen a body that the proof allows.
    let (threads, work) =
        (threads.min(chunks.tiling.count), |thread| unsafe { chunks.work(thread) });
    match stack::needed(job.instance) {
        None => fan_out(threads, work),
        Some(bytes) => stack::on_threads(threads, bytes, work)?,
    }
    let Outcome { fault, tallies } = std::mem::take(&mut *lock(&chunks.outcome));
    fault.map_or(Ok(()), Err)?;
    starts.iter().try_for_each(|(id, start)| check_fit(job, &tallies, *id, start))?;
    // SAFETY: no thread is left that uses the arrays.
    unsafe { chunks.fold_totals() };
    Ok(chunks.choice.used)
}

/// Faults if an integer reduction that started with these bytes has a result that does not fit.
fn check_fit(job: &Job, tallies: &Tallies, id: usize, start: &[u8]) -> Result<()> {
    let (instance, array) = (job.instance, &job.instance.arrays[id]);
    let Some((ty, site)) = array.element.scalar().zip(array.overflow) else { return Ok(()) };
    if tallies.fit(id, ty.limits(), |at| ty.integer(ty.read(&start[at * ty.size()..]))) {
        return Ok(());
    }
    let site = &instance.program.sites[site];
    Err(instance.error_of(Fault { site, ty: None, values: [0; 2], item: None, call: site.call }))
}

impl<'a> Chunks<'a> {
    fn new(
        job: &'a Job,
        wanted_chunks: usize,
        threads: usize,
        is_unordered: bool,
        watch: Option<&'a Watch>,
    ) -> Result<Self> {
        let bin_bytes: usize = bins(job).map(|it| it.2.len()).sum();
        let is_alone = threads == 1;
        let has_own_bins = !is_alone && bin_bytes.saturating_mul(threads) <= OWN_BINS_BYTES;
        let shares_bins = !is_alone && !has_own_bins;
        let why =
            watch.map(|it| if it.is_racecheck() { Reason::RaceCheck } else { Reason::Watched });
        let choice = choice::choose(
            *job.instance.cpu_bodies()?,
            job,
            Threading { is_unordered, is_alone, shares_bins, watch: why },
        );
        let group = job.group.filter(|_| job.instance.is_grouped);
        let tiling = Tiling::new(
            job,
            group.unwrap_or([choice.unit[0], choice.unit[1], 1]),
            wanted_chunks,
            threads,
        );
        let totals =
            (0..tiling.count * job.instance.partial_words()).map(|_| AtomicU64::new(0)).collect();
        Ok(Self {
            job,
            watch,
            choice,
            runs: Runs::new(tiling.count, threads),
            tiling,
            is_alone,
            has_own_bins,
            totals,
            outcome: Mutex::default(),
        })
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
            _ if self.watch.is_some_and(|it| it.watches(id)) => AccessMode::Observed(id as u32),
            Role::Local(_) | Role::Total(_) => AccessMode::Direct,
            _ if self.is_alone => AccessMode::Direct,
            _ => AccessMode::Shared,
        });
        let own_bins = || bins(job).filter(|it| self.has_own_bins && !it.2.is_empty());
        for (id, operation, bytes) in own_bins() {
            let own = frame.own(bytes.len());
            job.instance.arrays[id].element.fill_with_neutral(operation, own);
            frame.arrays[id].start = own.as_mut_ptr().wrapping_sub(bytes.start);
            frame.arrays[id].access = AccessMode::Direct;
        }
        let mut watcher = match self.watch.map(|it| Watcher::new(job, it)).transpose() {
            Ok(watcher) => watcher,
            Err(error) => return self.fail(error),
        };
        let observer = watcher.as_mut().map(|it| it as &mut dyn Observer);
        let mut cx = Context::new(&job.instance.kept_constants, observer);
        for chunk in self.runs.take(thread) {
            for (id, array, operation) in totals(job) {
                // SAFETY: only the thread that took a chunk touches its totals.
                array.element.fill_with_neutral(operation, unsafe { &mut *self.total(chunk, id) });
                frame.arrays[id].start = self.total(chunk, id).cast();
            }
            // SAFETY: the promise of `run`.
            let run = |piece| unsafe { self.run_piece(&frame, piece, &mut cx) };
            if self.tiling.each_piece(chunk, run).is_err() {
                break;
            }
        }
        let fault = cx.outcome().err().map(|fault| job.instance.error_of(fault));
        let tallies = std::mem::take(&mut cx.tallies);
        // A race can be what led to a fault.
        if let Some(error) = watcher.and_then(|it| it.race).or(fault) {
            return self.fail(error);
        }
        // The lock also lets one thread at a time add its bins to the argument.
        let mut outcome = lock(&self.outcome);
        outcome.tallies.add(&tallies);
        for (id, operation, bytes) in own_bins() {
            let [all, own] = [frame::start_of(job, id), frame.arrays[id].start].map(|start| {
                // SAFETY: both hold these bytes, and every thread works on its own copy.
                unsafe {
                    std::slice::from_raw_parts_mut(start.wrapping_add(bytes.start), bytes.len())
                }
            });
            job.instance.arrays[id].element.combine_all(operation, all, own);
        }
    }

    fn fail(&self, error: Error) {
        self.runs.abandon();
        lock(&self.outcome).fault.get_or_insert(error);
    }

    /// # Safety
    /// As for [`run`], with the job's frame and a piece of a chunk that this thread has taken.
    unsafe fn run_piece(&self, frame: &Frame, piece: Tile, cx: &mut Context<'_>) -> Flow {
        let (instance, ChosenBodies { interleaved, last, unit, may_repeat, .. }) =
            (self.job.instance, &self.choice);
        let mut run = |body: Body, tile: Tile| {
            if instance.is_grouped {
                cx.start(tile.start)?;
            }
            // SAFETY: the frame is the instance's, and the choice has only bodies that the proof allows.
            unsafe { body(frame, &tile, cx) }
        };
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
            Some(_) => cover(piece, interleaved, *last, *may_repeat, &mut run),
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
