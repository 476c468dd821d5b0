//! Queues a job whose items may share elements or overflow a reduction, on a device that has a driver.

use super::proofs;
use crate::backend::{BoundArray, Job, Move, Submitted};
use crate::device::{Memory, Submission};
use crate::kernel::{GuardedInstance, Instance};
use crate::range::{Tile, per_dimension};
use crate::value::Words;
use crate::variant::Reason;
use crate::{Device, Result, limit};
use gpu_compiler::proof::Question;
use std::ops::Range;
use std::sync::Arc;

/// The job's guarded kernel, which the device has built along with all that it needs.
pub fn prepare(job: &Job, device: &Device) -> Result<&'static GuardedInstance> {
    let items = job.size.iter().product();
    let guards = job.instance.guards(job.proof, items, &|id| job.arrays[id].len);
    let (guarded, backend) = (job.instance.guarded_by(guards), device.backend());
    backend.prepare(&guarded.instance, job.group)?;
    guarded.tallies.iter().try_for_each(|(_, auditor)| backend.prepare(auditor, None))?;
    Ok(guarded)
}

/// The tally of one reduction, for the elements that a job may update.
struct Tally {
    array: usize,
    auditor: &'static Instance,
    window: Range<usize>,
    memory: Memory,
}

/// With `wants_verdict` it waits, and says whether the check found the items apart.
///
/// # Safety
/// As for [`Submission::submit`].
pub unsafe fn submit(
    submission: &mut Submission,
    job: &Job,
    task: usize,
    wants_verdict: bool,
) -> Result<Submitted> {
    let device = &submission.device().clone();
    let guarded = prepare(job, device)?;
    limit("local memory", job.instance.all_local_bytes(job.words), device.limits().local_bytes)?;
    let tallies = guarded.tallies.iter().map(|(array, auditor)| {
        let window = job.proof.footprints[*array].window.clone();
        let memory =
            Memory::allocate(device, window.len() * auditor.arrays[1].element.size(), false)?;
        Ok(Tally { array: *array, auditor, window, memory })
    });
    let tallies = tallies.collect::<Result<Vec<_>>>()?;
    let group = job.group.filter(|_| job.instance.is_grouped).unwrap_or([1; 3]);
    let counts = job.tile.counts(group);
    let layout = (guarded.marks.as_ref())
        .map(|it| it.arguments(&job.proof.doubts, counts.iter().product(), job.tile.start[0]));
    let marks = layout.as_ref().map(|it| Memory::allocate(device, it.len.saturating_mul(4), true));
    let marks = marks.transpose().map_err(|it| it.within("to check for races"))?;

    let mut arrays = job.arrays.to_vec();
    arrays.extend(tallies.iter().map(|it| it.bound(job)));
    arrays.extend(marks.iter().map(|it| BoundArray {
        block: it.block(),
        offset: 0,
        len: it.bytes / 4,
    }));
    let added = arrays[job.arrays.len()..].iter().map(|it| it.len);
    let proof = &Arc::new(job.proof.guarded(guarded.race_sites(), added));
    let words: Words = layout.iter().flat_map(|it| &it.words).chain(job.words).copied().collect();
    let whole = Job {
        instance: &guarded.instance,
        words: &words,
        arrays: &arrays,
        proof,
        repeatable: None,
        ..*job
    };

    // SAFETY: the caller's promise, and a back end keeps freed memory until its work is done.
    unsafe {
        tallies.iter().try_for_each(|it| it.audit(submission, job, task, false))?;
        let (mut left, mut total) =
            (layout.as_ref().map_or(usize::MAX, |it| it.groups_in_turn), None);
        let turn = per_dimension(|it| {
            let groups = left.clamp(1, counts[it]);
            left /= counts[it];
            groups * group[it]
        });
        for tile in job.tile.pieces(turn) {
            if let (Some(marks), Some(layout), Some(_)) = (&marks, &layout, &total) {
                marks.queue(
                    4 * layout.of_turn.start,
                    4 * layout.of_turn.len(),
                    Move::Fill(&[0; 4]),
                )?;
            }
            Submitted::add(&mut total, submission.submit(&Job { tile, ..whole }, task)?);
        }
        tallies.iter().try_for_each(|it| it.audit(submission, job, task, true))?;
        let mut ran = total.expect("a job has work-items");
        let own_sites = job.instance.program.sites.len();
        ran.used.checks = ran.used.checks.map(|it| &it[..it.partition_point(|it| *it < own_sites)]);
        ran.used.reason = marks.as_ref().map(|_| Reason::Watched).or(ran.used.reason);
        if let Some(marks) = marks.filter(|_| wants_verdict) {
            let mut is_shared = 0u32;
            marks.read(0, (&raw mut is_shared).cast(), 4)?;
            // Items that a fault has stopped may have left their marks out.
            ran.are_apart = submission.check_unspoilt().is_ok().then_some(is_shared == 0);
        }
        Ok(ran)
    }
}

impl Tally {
    fn bound(&self, job: &Job) -> BoundArray<'_> {
        let offset = -(self.window.start as isize);
        BoundArray { block: self.memory.block(), offset, len: job.arrays[self.array].len }
    }

    /// Starts the tally, or compares it with the result if the job `has_run`.
    ///
    /// # Safety
    /// As for [`submit`].
    unsafe fn audit(
        &self,
        submission: &mut Submission,
        job: &Job,
        task: usize,
        has_run: bool,
    ) -> Result<()> {
        if self.window.is_empty() {
            return Ok(());
        }
        let (instance, arrays) = (self.auditor, &[job.arrays[self.array], self.bound(job)]);
        let (words, size) = (&[has_run.into()], [self.window.end, 1, 1]);
        let tile = Tile { start: [self.window.start, 0, 0], end: size };
        let (lens, items) = (&arrays.map(|it| it.len), per_dimension(|it| tile.range(it)));
        let question = Question { words, lens, size, items, group: [1; 3], passes: 0..1 };
        let proof = &proofs::answer(instance, &question, false);
        let job = Job {
            instance,
            words,
            arrays,
            size,
            tile,
            proof,
            group: None,
            #[cfg(feature = "testing")]
            force: None,
            repeatable: None,
            ..*job
        };
        // SAFETY: the caller's promise, and both arrays hold the window.
        unsafe { submission.submit(&job, task) }.map(drop)
    }
}
