//! A request with its range worked out and proved: what every way of running a kernel submits.

use super::passes::Passes;
use super::{Request, afresh, guarded, plain, proofs, repeat};
use crate::array::ArgumentKind;
use crate::backend::{BoundArray, Job, Submitted};
use crate::body::Printout;
use crate::device::{Memory, Submission, Use};
use crate::kernel::{Instance, Role, SetupOnDevice};
use crate::range::Tile;
use crate::{Device, Error, ErrorKind, Result, limit};
use gpu_compiler::ir::SiteId;
use gpu_compiler::proof::{Footprint, Proof, Sharing};
use smallvec::SmallVec;
use std::sync::Arc;

pub struct ProvedLaunch<'a> {
    pub request: &'a Request<'a>,
    /// Set if the device, and not the host, reads arrays for the kernel's setup.
    on_device: Option<&'static SetupOnDevice>,
    /// Whether it is for the plain device, which needs no setup and no proof.
    pub is_plain: bool,
    /// All the passes, or only the first if each has its own setup; none if it is plain.
    pub first: Passes,
    /// Set if the kernel prints, and the launch is one that runs.
    printout: Option<Arc<Printout>>,
}

/// What a request will do with each buffer, as far as can be told while earlier work may still
/// change their elements.
pub fn foreseen_uses<'a>(request: &'a Request<'a>) -> Vec<Use<'a>> {
    match ProvedLaunch::foreseen(request, request.instance.setup_on_device()) {
        Some(launch) => launch.uses().collect(),
        None => request.uses(None).collect(),
    }
}

impl<'a> ProvedLaunch<'a> {
    /// Runs the kernel's setup, which may fault. No buffer may have a fault still to come.
    pub fn new(request: &'a Request<'a>) -> Result<Self> {
        Self::with(request, None, None, request.printout())
    }

    /// As `new`, behind the work of a submission, given what [`super::prepare_to_queue`] chose.
    pub fn queued(
        request: &'a Request<'a>,
        on_device: Option<&'static SetupOnDevice>,
        submission: &Submission,
    ) -> Result<Self> {
        Self::with(request, on_device, Some(submission), request.printout())
    }

    /// As `new`, before the arrays hold their elements. `None` if the setup needs those, or fails.
    pub fn foreseen(
        request: &'a Request<'a>,
        on_device: Option<&'static SetupOnDevice>,
    ) -> Option<Self> {
        Self::foreseen_or_refused(request, on_device).ok()?
    }

    /// The same, but gives the refusal that the request is sure to get.
    pub(super) fn foreseen_or_refused(
        request: &'a Request<'a>,
        on_device: Option<&'static SetupOnDevice>,
    ) -> Result<Option<Self>> {
        let is_foreseeable = request.instance.setup_reads.is_empty() || on_device.is_some();
        match is_foreseeable.then(|| Self::with(request, on_device, None, None)) {
            Some(Err(error)) if error.kind() == ErrorKind::Refused => Err(error),
            launch => Ok(launch.and_then(Result::ok)),
        }
    }

    fn with(
        request: &'a Request<'a>,
        on_device: Option<&'static SetupOnDevice>,
        submission: Option<&Submission>,
        printout: Option<Arc<Printout>>,
    ) -> Result<Self> {
        request.check()?;
        let count = request.options.passes;
        let is_plain = plain::is_bound(request, submission);
        let passes = match (is_plain, request.instance.setup_reads_pass) {
            (true, _) => 0..0,
            (false, true) => 0..count.min(1),
            (false, false) => 0..count,
        };
        let first = Passes::new(request, on_device, submission, passes, printout.as_deref())?;
        Ok(Self { first, request, on_device, is_plain, printout })
    }

    /// Makes sure that the device can run it, and builds what its first pass needs.
    pub fn prepare(&self, device: &Device) -> Result<()> {
        let (options, instance) = (&self.request.options, self.kernel());
        let is_one_job = options.passes == 1 && !options.is_split();
        let is_guarded = is_one_job && device.backend().queues_work() && self.needs_guards();
        match is_guarded {
            true => device.check_exactness(instance, options.is_exact),
            false => options.prepare(instance, device, self.unproved()),
        }?;
        let prepared = self.with_first_job(|job| match is_guarded {
            true => guarded::prepare(job, device).map(drop),
            false if instance.options.reorder => device.backend().prepare_job(instance, Some(job)),
            false => Ok(()),
        });
        prepared.unwrap_or(Ok(())).and_then(|()| self.check_local_memory(device))
    }

    fn check_local_memory(&self, device: &Device) -> Result<()> {
        let instance = self.request.instance;
        if !instance.has_sized_arrays() {
            return Ok(());
        }
        limit(
            "local memory",
            instance.all_local_bytes(&self.first.words),
            device.limits().local_bytes,
        )
    }

    /// Looks at the job of its first pass, if that has work-items. The arrays have no blocks.
    pub fn with_first_job<T>(&self, look: impl FnOnce(&Job) -> T) -> Option<T> {
        let unplaced = |it: &ArgumentKind| BoundArray { block: None, offset: 0, len: it.len() };
        let arrays: SmallVec<[BoundArray; 8]> = self.request.arrays.iter().map(unplaced).collect();
        Some(look(&self.job(&self.first, self.first.proof.as_ref()?, &arrays, None)))
    }

    /// Drops what its setup has printed for the passes from this one on, which will not run.
    pub fn forget_lines(&self, pass: usize) {
        self.printout.iter().for_each(|it| it.stop_at(pass));
    }

    /// What the device runs.
    pub fn kernel(&self) -> &'static Instance {
        self.on_device.map_or(self.request.instance, |it| &it.nest)
    }

    /// The checks that its passes may need.
    pub(super) fn unproved(&self) -> &[SiteId] {
        match &self.first.proof {
            _ if self.varies() => &self.kernel().sites,
            proof => proof.as_ref().map_or(&[], |it| &it.unproved),
        }
    }

    fn needs_guards(&self) -> bool {
        self.first.proof.as_ref().is_some_and(|it| self.request.instance.needs_guards(it))
    }

    /// Whether a device may update the elements of an array as a reduction's.
    pub fn has_bins(&self, array: usize) -> bool {
        let (instance, proof) = (self.request.instance, self.first.proof.as_ref());
        let sharing = proof.map_or(Sharing::Apart, |it| it.sharing[array]);
        instance.bin_reduction(array, sharing).is_some()
            || (self.varies() && instance.arrays[array].role == Role::Write)
    }

    /// The first of some passes, over `part` of its range or over all of it.
    #[inline]
    fn job<'b>(
        &'b self,
        passes: &'b Passes,
        proof: &'b Arc<Proof>,
        arrays: &'b [BoundArray],
        part: Option<Tile>,
    ) -> Job<'b> {
        let options = &self.request.options;
        Job {
            instance: self.kernel(),
            words: &passes.words,
            arrays,
            size: passes.range.size,
            tile: part.unwrap_or_else(|| passes.range.tile()),
            group: options.group_size(),
            pass: passes.numbers.start,
            proof,
            repeatable: None,
            is_afresh: options.is_afresh && part.is_none() && !self.needs_guards(),
            is_timed: options.is_profiled,
            printout: self.printout.as_ref(),
            #[cfg(feature = "testing")]
            force: options.force,
        }
    }

    /// Whether passes after the first may have another range.
    fn varies(&self) -> bool {
        self.first.numbers.end < self.request.options.passes
    }

    /// Whether no pass has a work-item.
    pub fn is_empty(&self) -> bool {
        self.first.proof.is_none() && !self.varies()
    }

    /// What it does with each buffer.
    pub fn uses(&self) -> impl Iterator<Item = Use<'a>> {
        self.request.uses(self.first.proof.as_deref().filter(|_| !self.varies()))
    }

    /// How all the passes together use an array.
    pub fn footprint(&self, array: usize) -> Footprint {
        match &self.first.proof {
            _ if self.varies() => Footprint::whole(
                self.request.arrays[array].len(),
                self.request.instance.arrays[array].role,
            ),
            Some(proof) => proof.footprints[array].clone(),
            None => Footprint { window: 0..0, is_written: false, is_overwritten: false },
        }
    }

    /// How some of the work-items use the arrays.
    pub fn footprints_of(&self, tile: Tile) -> Vec<Footprint> {
        let (request, instance) = (self.request, self.request.instance);
        self.first
            .ask(request, instance, tile, |question| Proof::new(instance, question))
            .footprints
    }

    /// Submits every pass over `part` of the range, or over all of it. Gives the first pass's
    /// variant and the time of all.
    ///
    /// # Safety
    /// The arrays must be on the submission's device, hold the footprints, and outlive the work.
    pub unsafe fn submit(
        &self,
        submission: &mut Submission,
        arrays: &[BoundArray],
        part: Option<Tile>,
        task: usize,
    ) -> Result<Option<Submitted>> {
        if self.request.options.is_afresh {
            // A queued launch has not been checked for this, and a refusal changes no argument.
            self.check_local_memory(submission.device())?;
            let is_queued = submission.device().backend().queues_work();
            let device_restarts_totals =
                is_queued && self.first.proof.is_some() && !self.needs_guards();
            afresh::restart_buffers(self.request, device_restarts_totals)?;
        }
        if self.is_plain {
            // SAFETY: the caller's promise, and with no proof the footprints are whole.
            return unsafe { plain::run(self.request, arrays) }.map(Some);
        }
        let (mut total, mut later) = (None, self.first.numbers.end..self.request.options.passes);
        // SAFETY: the caller's promise.
        let mut submit = |passes: &Passes, submission: &mut Submission| unsafe {
            self.submit_passes(passes, submission, arrays, (part, task), &mut total)
        };
        let mut goes_on = submit(&self.first, submission)?;
        while goes_on && let Some(pass) = later.next() {
            let passes = Passes::new(
                self.request,
                self.on_device,
                Some(submission),
                pass..pass + 1,
                self.printout.as_deref(),
            );
            goes_on = passes.and_then(|it| submit(&it, submission)).map_err(Error::too_late)?;
        }
        Ok(total)
    }

    /// Says whether later passes are worth running.
    ///
    /// # Safety
    /// As for [`ProvedLaunch::submit`].
    unsafe fn submit_passes(
        &self,
        passes: &Passes,
        submission: &mut Submission,
        arrays: &[BoundArray],
        (part, task): (Option<Tile>, usize),
        total: &mut Option<Submitted>,
    ) -> Result<bool> {
        let Some(proof) = &passes.proof else { return Ok(true) };
        let prologue =
            self.on_device.and_then(|it| it.prologue.as_ref()).zip(passes.prologue_proof.as_ref());
        let is_repeatable = part.is_none()
            && !passes.has_read_buffers
            && prologue.is_none()
            && repeat::is_possible(self.request);
        let repeatable = is_repeatable.then_some(passes.range);
        let mut job = Job { repeatable, ..self.job(passes, proof, arrays, part) };
        let (results, with_results): (Memory, SmallVec<[BoundArray; 8]>);
        if let Some(((instance, len), proof)) = prologue {
            results = Memory::allocate(submission.device(), 8 * len, false)?;
            let last = BoundArray { block: results.block(), offset: 0, len: *len };
            with_results = arrays.iter().copied().chain([last]).collect();
            job.arrays = &with_results;
            let first = Job { instance, proof, tile: Passes::PROLOGUE_TILE, group: None, ..job };
            // SAFETY: the caller's promise, and a back end keeps freed memory until its work is done.
            unsafe { submission.submit(&first, task) }?;
        }
        let has_several_jobs = part.is_some() || passes.numbers.len() > 1;
        for pass in passes.numbers.clone() {
            let own = (has_several_jobs && proof.is_guarded())
                .then(|| passes.proof_of(self.request, job.instance, job.tile, pass));
            let job = Job { pass, proof: own.as_ref().unwrap_or(proof), ..job };
            // SAFETY: the caller's promise; the proof is for these words, lengths and passes.
            let ran = unsafe { submit_job(submission, &job, task) };
            let goes_on = ran.map(|ran| !Submitted::add(total, ran).has_faulted);
            if !matches!(goes_on, Ok(true)) {
                self.forget_lines(pass + 1);
                return goes_on;
            }
        }
        Ok(true)
    }
}

/// Beside this much work, in the proof's units, a wait takes little time.
const LONG_WORK: f64 = 1e8;

/// # Safety
/// As for [`Submission::submit`].
#[inline]
unsafe fn submit_job(submission: &mut Submission, job: &Job, task: usize) -> Result<Submitted> {
    let Job { instance, proof, .. } = *job;
    // SAFETY: the caller's promise.
    let ran = unsafe {
        match submission.device().backend().queues_work() && instance.needs_guards(proof) {
            // A verdict costs a wait, which a short launch is likely to repay only if it comes again.
            true => {
                let is_long = job.tile.items() * proof.cost > LONG_WORK;
                let wants_verdict =
                    proof.may_be_cleared && (is_long || proofs::is_checked_again(instance, proof));
                guarded::submit(submission, job, task, wants_verdict)
            }
            false => submission.submit(job, task),
        }
    }?;
    if let Some(are_apart) = ran.are_apart.filter(|_| proof.may_be_cleared) {
        proofs::note_verdict(instance, proof, are_apart);
    }
    Ok(ran)
}
