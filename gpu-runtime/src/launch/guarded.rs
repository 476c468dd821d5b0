//! Queues a job whose items may share elements, overflow a reduction or store their terms of a total, on
//! a device that has a driver.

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
    backend.prepare(&guarded.instance, job.group, &job.proof.unproved)?;
    guarded.companions.iter().try_for_each(|(_, it)| backend.prepare(it, None, &[]))?;
    Ok(guarded)
}

/// The array that is added for one reduction, and the kernel that runs over it.
struct CompanionArray {
    array: usize,
    instance: &'static Instance,
    /// The job's work-items if the array holds their terms, and otherwise the elements of a tally.
    tile: Tile,
    size: [usize; 3],
    /// The part of the array that those use.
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
    let companions =
        guarded.companions.iter().map(|it| CompanionArray::new(device, job, it.0, &it.1));
    let companions = companions.collect::<Result<Vec<_>>>()?;
    let group = job.required_group().unwrap_or([1; 3]);
    let counts = job.tile.counts(group);
    let layout = (guarded.marks.as_ref())
        .map(|it| it.arguments(&job.proof.doubts, counts.iter().product(), job.tile.start[0]));
    let marks = layout.as_ref().map(|it| Memory::allocate(device, it.len.saturating_mul(4), true));
    let marks = marks.transpose().map_err(|it| it.within("to check for races"))?;

    let mut arrays = job.arrays.to_vec();
    arrays.extend(companions.iter().map(|it| it.bound(job)));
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
        let mut auditors = companions.iter().filter(|it| !it.instance.has_totals());
        auditors.try_for_each(|it| it.submit(submission, job, task, false))?;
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
        companions.iter().try_for_each(|it| it.submit(submission, job, task, true))?;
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

impl CompanionArray {
    fn new(device: &Device, job: &Job, array: usize, instance: &'static Instance) -> Result<Self> {
        let elements = &job.proof.footprints[array].window;
        let end = [elements.end, 1, 1];
        let (tile, size) = match instance.has_totals() {
            true => (job.tile, job.size),
            false => (Tile { start: [elements.start, 0, 0], end }, end),
        };
        let number = |[x, y, z]: [usize; 3]| (z * size[1] + y) * size[0] + x;
        let window = number(tile.start)..number([tile.end[0], tile.end[1] - 1, tile.end[2] - 1]);
        let bytes = window.len() * instance.arrays[1].element.size();
        let memory = Memory::allocate(device, bytes, false)?;
        Ok(Self { array, instance, tile, size, window, memory })
    }

    fn bound(&self, job: &Job) -> BoundArray<'_> {
        let len = job.arrays[self.array].len.max(self.size.iter().product());
        BoundArray { block: self.memory.block(), offset: -(self.window.start as isize), len }
    }

    /// Queues its kernel, after the job if `has_run` and otherwise before it.
    ///
    /// # Safety
    /// As for [`submit`].
    unsafe fn submit(
        &self,
        submission: &mut Submission,
        job: &Job,
        task: usize,
        has_run: bool,
    ) -> Result<()> {
        if self.window.is_empty() {
            return Ok(());
        }
        let Self { instance, tile, size, .. } = *self;
        let arrays = &[job.arrays[self.array], self.bound(job)];
        let words = &[has_run.into()][..instance.values.len()];
        let (lens, items) = (&arrays.map(|it| it.len), tile.ranges());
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
