//! Binds a job's arrays to the frame of a CPU body.

use crate::backend::Job;
use crate::body::{AccessMode, Frame, View};
use crate::kernel::Role;
use smallvec::SmallVec;

/// `written` gives the access to the array of this number, if work-items may change it.
///
/// # Safety
/// The job's blocks must be host memory.
pub unsafe fn of<'a>(job: &Job<'a>, written: impl Fn(usize) -> AccessMode) -> Frame<'a> {
    let group = job.group.unwrap_or([1; 3]);
    let mut frame = Frame {
        words: job.words,
        arrays: SmallVec::new(),
        inputs: Default::default(),
        size: job.size,
        pass: job.pass,
        group,
        owned: Vec::new(),
    };
    for (id, array) in job.instance.arrays.iter().enumerate() {
        let len = len_of(job, id);
        let start = match array.local_len {
            Some(_) => frame.own(len * array.element.size()).as_mut_ptr(),
            None => start_of(job, id),
        };
        let access = if array.role == Role::Read { AccessMode::Direct } else { written(id) };
        frame.arrays.push(View::new(start, len, access));
    }
    // Other jobs of the launch may run meanwhile, and write what this one does not read.
    let is_whole = job.tile.size() == job.size;
    let read_only = job.instance.arrays.iter().enumerate().filter(|it| it.1.role == Role::Read);
    for (input, (id, _)) in frame.inputs.iter_mut().zip(read_only) {
        let (start, len) = footprint(job, id);
        if len > 0 {
            // SAFETY: the bytes are in the block, and nothing writes them while the job borrows it.
            *input =
                unsafe { std::slice::from_raw_parts(start.cast(), if is_whole { len } else { 0 }) };
        }
    }
    frame
}

/// The first byte that the job may touch of one of the caller's arrays, and the number of those. Its
/// proof may be for more work-items than its block is.
pub fn footprint(job: &Job, id: usize) -> (*mut u8, usize) {
    let (window, size) = (&job.proof.footprints[id].window, job.instance.arrays[id].element.size());
    let held = job.arrays[id].held(size);
    let both = window.start.max(held.start)..window.end.min(held.end);
    (start_of(job, id).wrapping_add(both.start * size), both.len() * size)
}

/// The length of one of the kernel's arrays.
pub fn len_of(job: &Job, id: usize) -> usize {
    job.instance.arrays[id].local_len.map_or_else(|| job.arrays[id].len, |it| it.given(job.words))
}

/// Where element 0 of one of the caller's arrays is, or would be.
pub fn start_of(job: &Job, id: usize) -> *mut u8 {
    let (bound, size) = (job.arrays[id], job.instance.arrays[id].element.size());
    let block = bound.block.map_or(std::ptr::null_mut(), |block| block.handle.cast::<u8>());
    block.wrapping_offset(bound.offset * size as isize)
}
