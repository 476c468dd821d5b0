//! Launches on buffers that are like a recent one, and so need no setup, proof or choice.

use super::{Piece, Report, Request};
use crate::array::Source;
use crate::backend::{Bound, Call, Recalled};
use crate::device::Session;
use crate::{Device, Result};
use smallvec::SmallVec;

/// Whether one command might do all that the request asks for.
pub fn is_possible(request: &Request) -> bool {
    let options = &request.options;
    options.passes == 1
        && !options.is_split()
        && !options.is_profiled
        && options.progress.is_none()
        && options.forced_variant.is_none()
        && request.arrays.iter().all(|array| matches!(array, Source::Buffer(_)))
}

/// Queues the request as task `number` if the device remembers its like, and says whether it did.
///
/// # Safety
/// The request must pass [`is_possible`], and its buffers must be on the session's device.
pub unsafe fn submit(
    request: &Request,
    session: &mut Session,
    number: usize,
    found: impl FnMut(&Recalled),
) -> Result<bool> {
    let mut arrays = SmallVec::<[Bound; 8]>::new();
    request.buffers().for_each(|(_, part)| arrays.push(part.bound()));
    let Request { instance, words, options, .. } = request;
    let call = Call {
        instance,
        words,
        arrays: &arrays,
        range: options.range,
        group: options.group_size(),
    };
    // SAFETY: buffers are bound whole, and a back end keeps freed memory until its work is done.
    unsafe { session.repeat(&call, number, found) }
}

/// Runs a request that is bound to `device`, if that remembers its like.
pub fn run(request: &Request, device: &Device) -> Result<Option<Report>> {
    if !device.is_opencl() || !is_possible(request) {
        return Ok(None);
    }
    let (mut session, mut report) = (Session::open(device)?, None);
    let found = |Recalled { proof, range, variant }: &Recalled| {
        let report = report.insert(Report::new(request.instance, Some(proof.clone())));
        report.pieces.push(Piece::new(device, range.outermost(), Some(*variant)));
        report.peak_bytes = request.buffer_bytes();
    };
    // SAFETY: both conditions have been checked.
    let queued = unsafe { submit(request, &mut session, 0, found) };
    if queued == Ok(false) {
        return Ok(None);
    }
    session.wait()?.map_or(queued, |fault| Err(fault.error)).map(|_| report)
}

/// Queues a request that is bound to `device`, if that remembers its like and no buffer is spoilt.
pub fn enqueue(request: &Request, device: &Device) -> Result<bool> {
    if !device.is_opencl() || !is_possible(request) {
        return Ok(false);
    }
    let mut session = Session::open(device)?;
    if request.buffers().any(|(_, part)| session.depend_on(&part.storage.stain).is_err()) {
        return Ok(false);
    }
    // SAFETY: both conditions have been checked.
    let queued = unsafe { submit(request, &mut session, 0, |_| ()) };
    if queued != Ok(false) {
        session.leave(request.written_stains(), None);
    }
    queued
}
