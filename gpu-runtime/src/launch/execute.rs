//! Runs a launch on one device, falling back on the next only before any work has started.

use super::placement::Placement;
use super::report::{Piece, Report, Skipped, log_skips};
use super::split::{self, Progress};
use super::{Request, Task, afresh, prepare_to_queue, repeat};
use crate::array::ArgumentKind;
use crate::backend::{Bound, Ran};
use crate::device::{Session, Storage, finish_at_exit, listed};
use crate::kernel::{ArrayParam, Role};
use crate::profile::{Probe, Recorder, is_recording, probed};
use crate::range::Tile;
use crate::{Device, Error, ErrorKind, Result};
use smallvec::SmallVec;

/// How a device will run a task, now that nothing can make it decline.
#[allow(clippy::large_enum_variant)] // A box would allocate in every launch.
enum Admitted<'a> {
    Whole(Placement<'a>),
    Split(split::Cells),
}

pub fn run(request: &mut Request) -> Result<Report> {
    let (_claim, instance) = (request.claim()?, request.instance);
    if !request.options.is_profiled {
        request.options.is_profiled = is_recording();
        return probed(|| instance.label(), |probe| run_probed(request, probe));
    }
    let recorder = Recorder::new([instance.name()]);
    let mut report = run_probed(request, Probe::new(Some(&recorder), 0))?;
    report.profile = Some(recorder.finish());
    Ok(report)
}

pub fn run_probed(request: &Request, probe: Probe) -> Result<Report> {
    let bound = request.bound_device()?;
    if request.options.is_split() {
        split::check(request)?;
    }
    // Every buffer gives up its fault, so that one error clears them all.
    let faults: SmallVec<[Error; 1]> =
        request.buffers().filter_map(|(_, part)| part.storage.take_fault().err()).collect();
    faults.into_iter().next().map_or(Ok(()), Err)?;
    if let Some(report) = repeat::run(request)? {
        return Ok(report);
    }
    let task = Task::new(request)?;
    if request.options.is_afresh {
        afresh::restart_host_arrays(request);
    }
    let mut report = Report::new(request.instance, task.first.proof.clone());
    if let Some(devices) = &request.options.across {
        return split::run_across(&task, devices, probe, &mut report).map(|()| report);
    }
    let candidates = bound.as_ref().map_or_else(|| listed(), std::slice::from_ref);
    let (device, admitted, skipped) =
        first_willing(candidates, |device| admit(&task, device, probe))
            .map_err(|error| declined(request, &candidates[0], &error))?;
    report.note_skips(skipped);
    report.has_waited = task.first.has_read_buffers && device.backend().queues_work();
    run_admitted(&task, device, admitted, probe, &mut report)?;
    Ok(report)
}

pub fn declined(request: &Request, device: &Device, error: &Error) -> Error {
    let binding = request.buffers().next().map(|(param, _)| {
        format!(" (which holds the buffer `{}`, so no other device is tried)", param.name)
    });
    error.within(format_args!(
        "kernel `{}` cannot run on {}{}",
        request.instance.name(),
        device.name(),
        binding.unwrap_or_default()
    ))
}

/// The first device that `admit` accepts, and those before it. If there is none, the error is the
/// first device's.
pub fn first_willing<'a, T>(
    devices: &'a [Device],
    mut admit: impl FnMut(&'a Device) -> Result<T>,
) -> Result<(&'a Device, T, Vec<Skipped>)> {
    let mut skipped = Vec::new();
    for device in devices {
        match admit(device) {
            Ok(admitted) => return Ok((device, admitted, skipped)),
            Err(reason) => skipped.push(Skipped::new(device, reason)),
        }
    }
    Err(skipped.first().map_or_else(
        || Error::new(ErrorKind::NoDevice, "there is no device"),
        |first| first.reason().clone(),
    ))
}

pub fn prepare(request: &Request, device: &Device, probe: Probe) -> Result<()> {
    probe.build(device, || request.options.prepare(request.instance, device))
}

fn admit<'a>(task: &Task<'a>, device: &'a Device, probe: Probe<'a>) -> Result<Admitted<'a>> {
    let request = task.request;
    prepare(request, device, probe)?;
    if request.instance.has_sized_arrays() {
        crate::limit(
            "local memory",
            request.instance.all_local_bytes(&task.first.words),
            device.limits().local_bytes,
        )?;
    }
    if let Some(budget) = request.options.batch {
        return split::Cells::plan(task, std::slice::from_ref(device), budget).map(Admitted::Split);
    }
    let hosts = || {
        request.named_arrays().enumerate().filter_map(|(at, (param, argument))| match argument {
            ArgumentKind::Host(host) => Some((at, param, host, task.footprint(at))),
            _ => None,
        })
    };
    let sizes =
        || hosts().map(|(_, param, _, footprint)| footprint.window.len() * param.element.size());
    if let Err(too_large) = device.check_room(sizes().max().unwrap_or(0), sizes().sum()) {
        let cells = split::check(request)
            .and_then(|()| split::Cells::plan_to_fit(task, std::slice::from_ref(device)));
        return cells.map(Admitted::Split).map_err(|reason| too_large.because(&reason));
    }
    let mut placement = Placement::new(device, probe);
    for (at, param, host, footprint) in hosts() {
        // SAFETY: a request's arguments suit their parameters, and the proof is for their lengths.
        unsafe { placement.add(at, param, host, footprint) }?;
    }
    Ok(Admitted::Whole(placement))
}

fn run_admitted(
    task: &Task,
    device: &Device,
    admitted: Admitted,
    probe: Probe,
    report: &mut Report,
) -> Result<()> {
    let mut placement = match admitted {
        Admitted::Whole(placement) => placement,
        Admitted::Split(cells) => {
            return split::run(task, std::slice::from_ref(device), &cells, probe, report);
        }
    };
    // SAFETY: `admit` has placed every host array whole, on the device that holds the buffers.
    let ran = unsafe {
        run_placed(task, device, &task.request.arrays, None, &mut placement, None, probe)
    }?;
    report.peak_bytes = if device.backend().has_own_memory() {
        placement.bytes() + task.request.buffer_bytes()
    } else {
        0
    };
    let range = task.first.range;
    report.pieces.push(Piece::new(device, range.outermost(), ran.map(|ran| ran.manner)));
    if let Some(callback) = &task.request.options.progress {
        callback(Progress::new(range.items() as u64, range.items() as u64));
    }
    Ok(())
}

/// Runs work-items whose host arrays are in `placement` or else in `shared`, and waits for them.
///
/// # Safety
/// `arguments` must suit the task's parameters, with buffers on `device`. The placements must be on
/// it too, and hold the footprints of `part`, which nothing else may write meanwhile.
pub unsafe fn run_placed(
    task: &Task,
    device: &Device,
    arguments: &[ArgumentKind],
    part: Option<Tile>,
    placement: &mut Placement,
    shared: Option<&Placement>,
    probe: Probe,
) -> Result<Option<Ran>> {
    if task.is_empty() {
        return Ok(None);
    }
    let bound =
        |at: usize| placement.bound(at, arguments[at]).or_else(|| shared?.bound(at, arguments[at]));
    let arrays: SmallVec<[Bound; 8]> = (0..arguments.len()).filter_map(bound).collect();
    let mut session = Session::open(device)?;
    // SAFETY: the caller's promise, and the device is waited for before the memory goes.
    let ran = probe.kernel(device, || unsafe { task.submit(&mut session, &arrays, part, 0) });
    drop(arrays);
    let fault = if session.may_fault() || ran.is_err() || !placement.has_results() {
        session.wait()
    } else {
        drop(session);
        Ok(None)
    };
    // A fault on the device is from an earlier pass than one in a setup.
    let ran = fault.and_then(|fault| fault.map_or(ran, |fault| Err(fault.error)));
    let back = placement.bring_back(ran.is_err());
    ran.and_then(|ran| back.map(|()| ran))
}

pub fn enqueue(request: &mut Request) -> Result<()> {
    let (_claim, instance) = (request.claim()?, request.instance);
    request.options.is_profiled |= is_recording();
    if !repeat::enqueue(request)? {
        return probed(|| instance.label(), |probe| enqueue_unrepeated(request, probe));
    }
    finish_at_exit();
    Ok(())
}

/// Queues a request as task `number` of a session. Gives its work-items, unless it repeats a launch,
/// which one with a callback never does.
///
/// # Safety
/// Its arrays must be buffers on the session's device, which nothing else may use meanwhile. One that
/// it writes must not overlap another.
pub unsafe fn submit_in(
    session: &mut Session,
    request: &Request,
    number: usize,
    probe: Probe,
) -> Result<Option<u64>> {
    if repeat::submit(request, session, number, |_| ())? {
        return Ok(None);
    }
    let device = session.device().clone();
    let on_device = prepare_to_queue(request.instance, &request.options, &device)?;
    let task = Task::queued(request, on_device, session)?;
    let arrays: SmallVec<[Bound; 8]> = request.buffers().map(|(_, part)| part.bound()).collect();
    // SAFETY: the caller's promise; the buffers are bound whole.
    probe.kernel(&device, || unsafe { task.submit(session, &arrays, None, number) })?;
    Ok(Some(task.first.range.items() as u64))
}

#[inline(never)]
fn enqueue_unrepeated(request: &Request, probe: Probe) -> Result<()> {
    let bound = request.bound_device()?;
    if let Some((param, _)) = request.named_arrays().find(|(param, argument)| matches!(argument, ArgumentKind::Host(it) if !it.is_copyable || param.role != Role::Read))
    {
        return Err(request.refusal(format_args!(
            "`{}` borrows host memory, which a queued launch could outlive; pass a `Buffer`, or use `.run()`",
            param.name
        )));
    }
    if request.options.is_split() {
        return Err(request.refusal("`.batch` and `.across` need host arrays, and so `.run()`"));
    }
    request.check()?;
    let candidates = bound.as_ref().map_or_else(|| listed(), std::slice::from_ref);
    let (device, on_device, skipped) = first_willing(candidates, |device| {
        probe.build(device, || prepare_to_queue(request.instance, &request.options, device))
    })
    .map_err(|error| declined(request, &candidates[0], &error))?;
    log_skips(request.instance.name(), &skipped);
    if request.arrays.iter().any(|it| matches!(it, ArgumentKind::Host(_))) {
        return enqueue_with_copies(request, device, probe);
    }
    if device.backend().queues_work() {
        finish_at_exit();
    }
    let arrays: SmallVec<[Bound; 8]> = request.buffers().map(|(_, part)| part.bound()).collect();
    let mut session = Session::open(device)?;
    let inherited =
        request.buffers().try_for_each(|(_, part)| session.depend_on(&part.storage.faults));
    let task = inherited.and_then(|()| Task::queued(request, on_device, &session));
    // SAFETY: buffers are bound whole, and a back end keeps freed memory until its work is done.
    let submit = |task: Task| unsafe {
        probe
            .kernel(device, || task.submit(&mut session, &arrays, None, 0))
            .map(|_| task.first.range.items() as u64)
    };
    let queued = task.and_then(submit);
    let items = queued.as_ref().ok().copied();
    let (fault, error) = match queued {
        Err(error) if matches!(error.kind(), ErrorKind::Fault | ErrorKind::Race) => {
            (Some(error), Ok(()))
        }
        other => (None, other.map(drop)),
    };
    session.leave(request.written_faults(), fault);
    if let Some((callback, items)) = request.options.progress.as_ref().zip(items) {
        device.backend().finish()?;
        callback(Progress::new(items, items));
    }
    error.and(device.backend().flush())
}

/// Queues a launch with its own copies of the small and constant arrays that it has captured.
fn enqueue_with_copies(request: &Request, device: &Device, probe: Probe) -> Result<()> {
    let copy = |(param, argument): (&ArrayParam, ArgumentKind)| {
        let ArgumentKind::Host(array) = argument else { return Ok(None) };
        // SAFETY: the launch has borrowed the array, whose elements are the parameter's.
        unsafe { Storage::holding(device, array.start, array.len, param.element.size()) }.map(Some)
    };
    let copies: Vec<Option<Storage>> = request.named_arrays().map(copy).collect::<Result<_>>()?;
    let mut own = Request {
        words: request.words.clone(),
        ..Request::new(request.instance, request.options.clone())
    };
    for (argument, copy) in request.arrays.iter().zip(&copies) {
        let part = copy.as_ref().map(|storage| storage.first(argument.len()));
        own.arrays.push(part.map_or(*argument, ArgumentKind::Buffer));
    }
    enqueue_unrepeated(&own, probe)
}
