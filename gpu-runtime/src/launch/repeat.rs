//! Launches on buffers that are like a recent one, and so need no setup, proof or choice.

use super::{Options, Piece, Report, Request};
use crate::array::ArgumentKind;
use crate::backend::{BoundArray, CachedLaunch, Call};
use crate::device::Submission;
use crate::{Device, Result};
use smallvec::SmallVec;
use std::sync::Arc;

/// Whether one command might do all that the request asks for.
pub fn is_possible(request: &Request) -> bool {
    has_repeatable_options(request)
        && request.arrays.iter().all(|array| matches!(array, ArgumentKind::Buffer(_)))
}

fn has_repeatable_options(request: &Request) -> bool {
    // Every option is named, so that a new one must be considered here. A `Call` has the range and
    // the group, and `submit` looks at the device and its exactness.
    !request.instance.prints
        && matches!(
            request.options,
            Options {
                range: _,
                group: _,
                device: _,
                is_exact: _,
                passes: 1,
                batch: None,
                across: None,
                progress: None,
                is_profiled: false,
                is_afresh: false,
                is_muted: false,
                #[cfg(feature = "testing")]
                force: None,
                refusal: None,
            }
        )
}

/// The device that the request names, or else that of its first buffer, if it queues work.
fn device_of<'a>(request: &'a Request) -> Option<&'a Device> {
    let device = match (&request.options.device, request.arrays.first()) {
        (Some(device), _) => device,
        (_, Some(ArgumentKind::Buffer(part))) => part.storage.device(),
        _ => return None,
    };
    device.backend().queues_work().then_some(device)
}

/// Queues the request as a task, and says whether it did. It does if its arrays are unspoilt
/// buffers on the submission's device, and that remembers its like.
#[inline]
pub fn submit(
    request: &Request,
    submission: &mut Submission,
    task: usize,
    found: impl FnMut(&CachedLaunch, &mut Submission),
) -> Result<bool> {
    let instance = request.instance.setup_on_device().map_or(request.instance, |it| &it.nest);
    // The earlier launch may have made no such demand.
    let may_be_refused =
        request.options.is_exact && submission.device().inexactness_for(instance).next().is_some();
    if !has_repeatable_options(request) || may_be_refused {
        return Ok(false);
    }
    let mut arrays = SmallVec::<[BoundArray; 8]>::new();
    for argument in request.arrays.iter() {
        match argument {
            ArgumentKind::Buffer(part) if submission.can_use(part.storage) => {
                arrays.push(part.bound())
            }
            _ => return Ok(false),
        }
    }
    let Request { words, options, .. } = request;
    let call = Call {
        instance,
        words,
        arrays: &arrays,
        range: options.range,
        group: options.group_size(),
    };
    // SAFETY: the buffers are this device's and are bound whole, and a back end keeps freed memory
    // until its work is done.
    unsafe { submission.repeat(&call, task, found) }
}

/// Runs a request if its device remembers its like.  One whose setup reads buffers is never repeated
/// here, since the host must run that again.
pub fn run(request: &Request) -> Result<Option<Report>> {
    let Some(device) = device_of(request)
        .filter(|_| is_possible(request) && request.instance.setup_reads.is_empty())
    else {
        return Ok(None);
    };
    let (mut submission, mut report) = (Submission::open(device)?, None);
    let found = |CachedLaunch { proof, range, used }: &CachedLaunch, _: &mut Submission| {
        let report = report.insert(Report::new(request.instance, Some(proof.clone())));
        report.pieces.push(Piece::new(device, range.outermost(), Some(*used)));
        report.peak_bytes = request.buffer_bytes();
    };
    let queued = submit(request, &mut submission, 0, found);
    if queued == Ok(false) {
        return Ok(None);
    }
    submission.wait()?.map_or(queued, |fault| Err(fault.error)).map(|_| report)
}

/// Queues a request if its device remembers its like.
#[inline]
pub fn enqueue(request: &Request) -> Result<bool> {
    let Some(device) = device_of(request) else { return Ok(false) };
    let mut submission = Submission::open(device)?;
    // The proof, if there is a fault that the launch could have, inherit or overwrite.
    let mut followed = None;
    let queued = submit(request, &mut submission, 0, |CachedLaunch { proof, .. }, submission| {
        if proof.may_fault() || !request.has_sound_buffers() {
            followed = Some((Arc::clone(proof), submission.depend_on(request.uses(Some(proof)))));
        }
    });
    if let Some((proof, inherited)) = followed {
        submission.leave(request.uses(Some(&proof)), inherited.and(queued.clone().map(drop)))?;
    }
    if queued == Ok(true) {
        device.backend().flush()?;
    }
    queued
}
