//! Cuts a job into chunks and shares them among threads.
//!
//! A reduction's chunks depend only on the launch, and each has its own totals, which are combined
//! in order. So a float reduction gives the same bits however many threads run, and in any order.

use super::autotuner::Timing;
use super::choice::{self, ChosenBodies, Threading};
use super::runs::Runs;
use super::sifting::Sifting;
use super::stripes::Stripes;
use super::tiling::{Tiling, cover};
use super::watch::{Watch, Watcher};
use super::{bins, frame, interior, stack};
use crate::backend::Job;
use crate::body::{AccessMode, Body, Context, Fault, Flow, Frame, Observer, Tallies};
use crate::kernel::{ArrayParam, Role};
use crate::range::Tile;
use crate::sync::fan_out;
use crate::variant::{Reason, VariantUsed};
use crate::{Error, Result, lock};
use gpu_compiler::Reduction;
use smallvec::SmallVec;
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;

/// Less work than this, in the proof's units, takes less time than waking a thread.
const CHUNK_WORK: f64 = 400_000.0;
/// About how many times as long a work-item takes if it is watched for races.
const WATCHED_COST: f64 = 8.0;
const MOST_CHUNKS: usize = 1024;
/// A trial can be cut short in time if each thread has this many chunks.
const CHUNKS_OF_A_TRIAL: usize = 4;

/// What looks at the accesses of the elements in doubt.
#[derive(Clone, Copy)]
pub enum RaceCheck<'a> {
    None,
    Sifting(&'a Sifting<'a>),
    Watch(&'a Watch),
}

struct Chunks<'a> {
    job: &'a Job<'a>,
    check: RaceCheck<'a>,
    choice: ChosenBodies,
    timing: Option<Timing>,
    tiling: Tiling,
    is_alone: bool,
    has_own_bins: bool,
    runs: Runs,
    stripes: Stripes,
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
        Role::Total(operation) if !bins::is_checked_in_place(array) => Some((id, array, operation)),
        _ => None,
    })
}

/// How many chunks the job's work is worth, and how many threads.
pub fn chunks_and_threads(job: &Job, may_use_threads: bool, is_checked: bool) -> (usize, usize) {
    let cost = job.proof.cost * if is_checked { WATCHED_COST } else { 1.0 };
    let chunks = ((job.tile.items() * cost / CHUNK_WORK) as usize).clamp(1, MOST_CHUNKS);
    let threads = if may_use_threads && chunks > 1 { rayon::current_num_threads() } else { 1 };
    (chunks, threads.min(chunks))
}

/// # Safety
/// The job's blocks must be host memory that holds the footprints of its proof. If that has doubts,
/// there must be a check for them.
pub unsafe fn run(job: &Job, may_use_threads: bool, check: RaceCheck) -> Result<VariantUsed> {
    let (wanted, threads) =
        chunks_and_threads(job, may_use_threads, !matches!(check, RaceCheck::None));
    let with_copies = match threads {
        1 => Some(1),
        // SAFETY: the caller's promise.
        _ => unsafe { bins::threads_with_copies(job, threads) },
    };
    let threading = Threading {
        is_unordered: may_use_threads,
        threads: with_copies.unwrap_or(threads),
        shares_bins: with_copies.is_none(),
        watch: match check {
            RaceCheck::None => None,
            RaceCheck::Watch(watch) if watch.is_racecheck() => Some(Reason::RaceCheck),
            _ => Some(Reason::Watched),
        },
    };
    let chunks = Chunks::new(job, wanted, threading, check)?;
    let used = chunks.choice.used(chunks.candidate());
    let tallied = job.instance.arrays.iter().enumerate().filter(|it| it.1.overflow.is_some());
    let starts = Vec::from_iter(tallied.map(|(id, array)| {
        let (start, bytes) = (frame::start_of(job, id), job.arrays[id].len * array.element.size());
        if bytes == 0 {
            return (id, Vec::new());
        }
        // SAFETY: a reduction is bound whole, and no thread uses it yet.
        (id, unsafe { std::slice::from_raw_parts(start, bytes) }.to_vec())
    }));
    let threads = threading.threads.min(chunks.tiling.count);
    // SAFETY: the caller's promise, and `Chunks::new` has chosen a body that the proof allows.
    let work = |thread| unsafe { chunks.work(thread) };
    match stack::needed(job.instance) {
        None => fan_out(threads, work),
        Some(bytes) => stack::on_threads(threads, bytes, work)?,
    }
    let Outcome { fault, tallies } = std::mem::take(&mut *lock(&chunks.outcome));
    fault.map_or(Ok(()), Err)?;
    starts.iter().try_for_each(|(id, start)| check_fit(job, &tallies, *id, start))?;
    // SAFETY: no thread is left that uses the arrays.
    unsafe { chunks.fold_totals() };
    chunks.timing.iter().for_each(Timing::finish);
    Ok(used)
}

/// Faults if an integer reduction that started with these bytes has a result that does not fit.
fn check_fit(job: &Job, tallies: &Tallies, id: usize, start: &[u8]) -> Result<()> {
    let (instance, array) = (job.instance, &job.instance.arrays[id]);
    let Some((ty, site)) = array.element.scalar().zip(array.overflow) else { return Ok(()) };
    if tallies.fit(id, ty.limits(), |at| ty.integer(ty.read(&start[at * ty.size()..]))) {
        return Ok(());
    }
    let site = &instance.program.sites[site];
    Err(instance.error_of(Fault { call: site.call, ..Fault::at(site) }))
}

impl<'a> Chunks<'a> {
    fn new(
        job: &'a Job,
        wanted_chunks: usize,
        threading: Threading,
        check: RaceCheck<'a>,
    ) -> Result<Self> {
        let Threading { threads, shares_bins, .. } = threading;
        let choice = choice::choose(*job.instance.cpu_bodies()?, job, threading);
        let unit = job.required_group().unwrap_or([choice.unit[0], choice.unit[1], 1]);
        let tiling = Tiling::new(job, unit, wanted_chunks, threads);
        let totals =
            (0..tiling.count * job.instance.partial_words()).map(|_| AtomicU64::new(0)).collect();
        let is_timed = choice.may_be_timed
            && wanted_chunks > 1
            && tiling.count >= (wanted_chunks / 2).min(CHUNKS_OF_A_TRIAL * threads);
        Ok(Self {
            job,
            check,
            timing: is_timed.then(|| Timing::start(job, &choice, threads)).flatten(),
            choice,
            runs: Runs::new(tiling.count, threads),
            stripes: Stripes::new(threads),
            tiling,
            is_alone: threads == 1,
            has_own_bins: threads > 1 && !shares_bins,
            totals,
            outcome: Mutex::default(),
        })
    }

    /// How many of the interleaved bodies the next chunk is to pass over.
    fn candidate(&self) -> usize {
        self.timing.as_ref().map_or(0, Timing::candidate)
    }

    /// How the threads reach an array that they may write.
    fn access(&self, id: usize) -> AccessMode {
        let checked = match self.check {
            RaceCheck::None => None,
            RaceCheck::Sifting(sifting) => sifting.number_of(id).map(AccessMode::Sifted),
            RaceCheck::Watch(watch) => watch.watches(id).then_some(AccessMode::Observed(id as u32)),
        };
        checked.unwrap_or(match self.job.instance.arrays[id].role {
            Role::Local(_) | Role::Total(_) => AccessMode::Direct,
            _ if self.is_alone => AccessMode::Direct,
            _ => AccessMode::Shared,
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
        // SAFETY: the promise of `run`.
        let mut frame = unsafe { frame::of(job, |id| self.access(id)) };
        if self.has_own_bins {
            bins::make_copies(job, &mut frame);
        }
        let mut watcher = None;
        let mut cx = Context::new(&job.instance.kept_constants, None);
        cx.group = job.required_group().unwrap_or([1; 3]);
        match self.check {
            RaceCheck::None => {}
            RaceCheck::Sifting(sifting) => cx.sieve = sifting.sieve(),
            RaceCheck::Watch(watch) => match Watcher::new(job, watch) {
                Ok(new) => cx.observer = Some(watcher.insert(new) as &mut dyn Observer),
                Err(error) => return self.fail(error),
            },
        }
        for chunk in self.runs.take(thread) {
            for (id, array, operation) in totals(job) {
                // SAFETY: only the thread that took a chunk touches its totals.
                array.element.fill_with_neutral(operation, unsafe { &mut *self.total(chunk, id) });
                frame.arrays[id].start = self.total(chunk, id).cast();
            }
            let candidate = self.candidate();
            // SAFETY: the promise of `run`.
            let run = |piece| unsafe { self.run_piece(&frame, piece, candidate, &mut cx) };
            if self.tiling.each_piece(chunk, run).is_err() {
                break;
            }
        }
        job.printout.inspect(|it| it.add_all(&cx.lines, job.pass, |line| line.item));
        let fault = cx.outcome().err().map(|fault| job.instance.error_of(fault));
        let tallies = std::mem::take(&mut cx.tallies);
        if let RaceCheck::Sifting(sifting) = self.check
            && !sifting.add(std::mem::take(&mut cx.sieve), &self.stripes, thread)
        {
            return self.runs.abandon();
        }
        // A race can be what led to a fault.
        if let Some(error) = watcher.and_then(|it| it.race).or(fault) {
            return self.fail(error);
        }
        lock(&self.outcome).tallies.add(&tallies);
        if self.has_own_bins {
            // SAFETY: the promise of `run`, and every thread has copies.
            unsafe { bins::add_copies(job, &frame, &self.stripes, thread) };
        }
    }

    fn fail(&self, error: Error) {
        self.runs.abandon();
        lock(&self.outcome).fault.get_or_insert(error);
    }

    /// # Safety
    /// As for [`run`], with the job's frame and a piece of a chunk that this thread has taken.
    unsafe fn run_piece(
        &self,
        frame: &Frame,
        mut piece: Tile,
        candidate: usize,
        cx: &mut Context<'_>,
    ) -> Flow {
        let (instance, ChosenBodies { interleaved, last, unit, may_repeat, .. }) =
            (self.job.instance, &self.choice);
        let interleaved = &interleaved[candidate..];
        let mut run = |body: Body, tile: Tile| {
            if instance.is_grouped {
                cx.start(tile.start)?;
            }
            // SAFETY: the frame is the instance's, and the choice has only bodies that the proof allows.
            unsafe { body(frame, &tile, cx) }
        };
        if let Some((interior, checked)) = self.choice.interior {
            let edges;
            (piece, edges) = interior::divide(piece, interior);
            for edge in edges.into_iter().flatten().filter(|it| !it.is_empty()) {
                run(checked, edge)?;
            }
        }
        match interleaved.first() {
            _ if piece.is_empty() => Ok(()),
            None if instance.is_grouped => {
                piece.pieces(frame.group).try_for_each(|it| run(*last, it))
            }
            None => run(*last, piece),
            Some(first) if totals(self.job).next().is_some() => {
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
