//! The arrays that a job reduces, of which each thread has a copy where the work repays that.

use super::frame;
use super::stripes::Stripes;
use crate::backend::Job;
use crate::body::{AccessMode, Frame};
use crate::kernel::{ArrayParam, Role};
use gpu_compiler::proof::Footprint;
use gpu_compiler::{Reduction, Type};
use std::ops::Range;

/// The most memory that the copies may take.
const MOST_BYTES: usize = 128 << 20;
/// About what it costs to fill and combine one byte of a copy, in the proof's units.
const BYTE_COST: f64 = 2.0;
/// About how many times as long an update takes through an atomic.
const ATOMIC_COST: usize = 4;

/// The `#[reduce]` arrays and those that are reduced as if they were, each with the bytes in use.
fn bins<'a>(job: &'a Job) -> impl Iterator<Item = (usize, Reduction, Range<usize>)> + 'a {
    job.proof.footprints.iter().enumerate().filter_map(|(id, Footprint { window, .. })| {
        let size = job.instance.arrays[id].element.size();
        let operation = job.instance.bin_reduction(id, job.proof.sharing[id])?;
        (!window.is_empty()).then(|| (id, operation, window.start * size..window.end * size))
    })
}

/// How many threads the job's work repays a copy of this size for, at least one. Also whether that
/// many with copies would be faster than all of them with atomics.
pub fn copies_for(job: &Job, bytes: usize, threads: usize) -> (usize, bool) {
    let repaid = (job.tile.items() * job.proof.cost / BYTE_COST) as usize;
    let copies =
        MOST_BYTES.min(repaid).checked_div(bytes).map_or(threads, |it| it.clamp(1, threads));
    (copies, copies * ATOMIC_COST >= threads)
}

/// How many of the threads can run the job with a copy each. `None` if all had better update the
/// arrays themselves, through atomics.
///
/// A body updates some arrays with a plain load and store, so those cannot be shared. To check such an
/// array for overflow, or to round as Rust would, it needs the true values and so one thread.
///
/// # Safety
/// The job's blocks must be host memory that holds the footprints of its proof.
pub unsafe fn threads_with_copies(job: &Job, threads: usize) -> Option<usize> {
    let arrays = &job.instance.arrays;
    if arrays.iter().any(is_checked_in_place) {
        return Some(1);
    }
    let (copies, are_enough) = copies_for(job, bins(job).map(|it| it.2.len()).sum(), threads);
    if bins(job).all(|it| arrays[it.0].role != Role::Write && !arrays[it.0].is_plain_on_host) {
        return are_enough.then_some(copies);
    }
    let needs_true_values = |(id, operation, bytes): (usize, Reduction, Range<usize>)| {
        let (items, len) = (job.size.iter().product(), job.arrays[id].len);
        // SAFETY: the block holds the footprint, and no thread uses it yet.
        let is_zero = || unsafe { is_zero(frame::start_of(job, id), bytes, &arrays[id].element) };
        job.instance.overflow_of(id, job.proof.sharing[id]).is_some()
            || job.instance.must_update_in_place(id, items, len)
                && !(operation == Reduction::Add && is_zero())
    };
    let mut unmarked = bins(job).filter(|it| arrays[it.0].role == Role::Write);
    Some(if unmarked.any(needs_true_values) { 1 } else { copies })
}

/// Whether a body checks each update of a `#[reduce]` parameter for overflow, and keeps no tally.
pub fn is_checked_in_place(array: &ArrayParam) -> bool {
    array.is_plain_on_host && array.overflow.is_some()
}

/// Whether the elements in some bytes of an array are zero, but for their padding.
///
/// # Safety
/// Those bytes must be readable.
unsafe fn is_zero(array: *const u8, bytes: Range<usize>, element: &Type) -> bool {
    let mut used = Vec::new();
    element.each_scalar(0, &mut |scalar, at| used.extend(at..at + scalar.size()));
    // SAFETY: the caller's promise.
    let is_zero = |at: usize| unsafe { *array.wrapping_add(at) } == 0;
    bytes.step_by(element.size()).all(|start| used.iter().all(|at| is_zero(start + at)))
}

/// Puts a thread's own copies in its frame.
pub fn make_copies(job: &Job, frame: &mut Frame) {
    for (id, operation, bytes) in bins(job) {
        let own = frame.own(bytes.len());
        job.instance.arrays[id].element.fill_with_neutral(operation, own);
        frame.arrays[id].start = own.as_mut_ptr().wrapping_sub(bytes.start);
        frame.arrays[id].access = AccessMode::Direct;
    }
}

/// Combines a thread's copies into the job's arrays.
///
/// # Safety
/// The blocks must hold the footprints, and every thread must have copies and use these stripes.
pub unsafe fn add_copies(job: &Job, frame: &Frame, stripes: &Stripes, thread: usize) {
    for (id, operation, bytes) in bins(job) {
        let element = &job.instance.arrays[id].element;
        let size = element.size();
        stripes.each(thread, bytes.len() / size, |stripe| {
            let [all, own] = [frame::start_of(job, id), frame.arrays[id].start].map(|start| {
                let start = start.wrapping_add(bytes.start + stripe.start * size);
                // SAFETY: both hold these bytes, and the stripe is this thread's for now.
                unsafe { std::slice::from_raw_parts_mut(start, stripe.len() * size) }
            });
            element.combine_all(operation, all, own);
        });
    }
}
