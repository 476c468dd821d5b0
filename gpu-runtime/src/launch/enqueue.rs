//! Queues a launch on buffers, and does not wait for it.

use super::execute::{declined, first_willing};
use super::report::log_skips;
use super::{Progress, ProvedLaunch, Request, prepare_to_queue, repeat};
use crate::array::ArgumentKind;
use crate::backend::BoundArray;
use crate::device::{Storage, Submission, finish_at_exit};
use crate::kernel::{ArrayParam, Role};
use crate::profile::{Probe, is_recording, probed};
use crate::{Device, Result};
use smallvec::SmallVec;

pub fn enqueue(request: &mut Request) -> Result<()> {
    let (_claim, instance) = (request.claim()?, request.instance);
    request.options.is_profiled |= is_recording();
    if !repeat::enqueue(request)? {
        return probed(|| instance.label(), |probe| enqueue_unrepeated(request, probe));
    }
    finish_at_exit();
    Ok(())
}

/// Queues a request as a task of a submission. Gives its work-items, unless it repeats a launch,
/// which one with a callback never does.
///
/// # Safety
/// Its arrays must be buffers on the submission's device, which nothing else may use meanwhile. One that
/// it writes must not overlap another.
pub unsafe fn submit_in(
    submission: &mut Submission,
    request: &Request,
    task: usize,
    probe: Probe,
) -> Result<Option<u64>> {
    if repeat::submit(request, submission, task, |_, _| ())? {
        return Ok(None);
    }
    let device = submission.device().clone();
    let on_device = prepare_to_queue(request.instance, &request.options, &device)?;
    let launch = ProvedLaunch::queued(request, on_device, submission)?;
    let arrays = bound_buffers(request);
    // SAFETY: the caller's promise; the buffers are bound whole.
    probe.kernel(&device, || unsafe { launch.submit(submission, &arrays, None, task) })?;
    Ok(Some(launch.first.range.items() as u64))
}

fn bound_buffers<'a>(request: &Request<'a>) -> SmallVec<[BoundArray<'a>; 8]> {
    request.buffers().map(|(_, part)| part.bound()).collect()
}

#[inline(never)]
fn enqueue_unrepeated(request: &Request, probe: Probe) -> Result<()> {
    let bound = request.bound_device()?;
    let is_borrowed = |(param, argument): &(&ArrayParam, ArgumentKind)| match argument {
        ArgumentKind::Host(array) => !array.is_copyable || param.role != Role::Read,
        _ => false,
    };
    if let Some((param, _)) = request.named_arrays().find(is_borrowed) {
        return Err(request.refusal(format_args!(
            "`{}` borrows host memory, which a queued launch could outlive; pass a `Buffer`, or use `.run()`",
            param.name
        )));
    }
    if request.options.is_split() {
        return Err(request.refusal("`.batch` and `.across` need host arrays, and so `.run()`"));
    }
    request.check()?;
    let (device, on_device, skipped) =
        first_willing(bound.as_ref(), request.instance.options.fast_math, |device| {
            probe.build(device, || prepare_to_queue(request.instance, &request.options, device))
        })
        .map_err(|first| declined(request, first.device(), first.reason()))?;
    log_skips(request.instance.name(), &skipped);
    if request.arrays.iter().any(|it| matches!(it, ArgumentKind::Host(_))) {
        return enqueue_with_copies(request, device, probe);
    }
    let arrays = bound_buffers(request);
    let mut submission = Submission::open_to_leave(device)?;
    let is_sound = request.has_sound_buffers();
    let inputs = if is_sound { Ok(()) } else { submission.depend_on(request.inputs()) };
    let launch = match inputs.and_then(|()| ProvedLaunch::queued(request, on_device, &submission)) {
        Ok(launch) => launch,
        Err(error) => return submission.leave(request.uses(None), Err(error)),
    };
    let outputs = if is_sound { Ok(()) } else { submission.depend_on(launch.uses()) };
    let queued = outputs.inspect_err(|_| launch.forget_lines(0)).and_then(|()| {
        // SAFETY: buffers are bound whole, and a back end keeps freed memory until its work is done.
        probe.kernel(device, || unsafe { launch.submit(&mut submission, &arrays, None, 0) })
    });
    let callback = request.options.progress.as_ref().filter(|_| queued.is_ok());
    let left = if is_sound && queued.is_ok() && !submission.may_fault() {
        drop(submission);
        Ok(())
    } else {
        submission.leave(launch.uses(), queued.map(drop))
    };
    if let Some(callback) = callback {
        device.backend().finish()?;
        let items = launch.first.range.items() as u64;
        callback(Progress::new(items, items));
    }
    left.and(device.backend().flush())
}

/// Queues a launch with its own copies of the small and constant arrays that it has captured.
fn enqueue_with_copies(request: &Request, device: &Device, probe: Probe) -> Result<()> {
    let copy = |(param, argument): (&ArrayParam, ArgumentKind)| {
        let ArgumentKind::Host(array) = argument else { return Ok(None) };
        // SAFETY: the launch has borrowed the array, whose elements are the parameter's.
        unsafe { Storage::holding(device, array.start, array.len, param.element.size()) }.map(Some)
    };
    let copies: Vec<Option<Storage>> = request.named_arrays().map(copy).collect::<Result<_>>()?;
    let arrays = request.arrays.iter().zip(&copies).map(|(argument, copy)| {
        copy.as_ref().map_or(*argument, |it| ArgumentKind::Buffer(it.first(argument.len())))
    });
    let own = Request::of(request.instance, &request.words, arrays, request.options.clone());
    enqueue_unrepeated(&own, probe)
}
