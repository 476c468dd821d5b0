//! Runs a launch on one device and waits for it, falling back on the next only before any work has started.

use super::placement::Placement;
use super::report::{Piece, Report, Skipped};
use super::split::{self, Cells, Progress};
use super::{ProvedLaunch, Request, afresh, repeat};
use crate::array::ArgumentKind;
use crate::backend::{BoundArray, Submitted};
use crate::device::{Submission, Use, listed};
use crate::profile::{Probe, Recorder, is_recording, probed};
use crate::range::Tile;
use crate::{Device, Error, Result};
use smallvec::SmallVec;

/// How a device will run a launch, now that nothing can make it decline.
#[allow(clippy::large_enum_variant)] // A box would allocate in every launch.
enum Admitted<'a> {
    Whole(Placement<'a>),
    Split(Cells),
}

pub fn run(request: &mut Request) -> Result<Report> {
    let (_claim, instance) = (request.claim()?, request.instance);
    if !request.options.is_profiled {
        request.options.is_profiled = is_recording();
        return probed(|| instance.label(), |probe| run_probed(request, probe));
    }
    let recorder = Recorder::new([instance.name()]);
    let mut report = run_probed(request, Probe::new(Some(&recorder)))?;
    report.profile = Some(recorder.finish());
    Ok(report)
}

pub fn run_probed(request: &Request, probe: Probe) -> Result<Report> {
    let bound = request.bound_device()?;
    if request.options.is_split() {
        split::check(request)?;
    }
    request.buffers().try_for_each(|(_, part)| part.storage.settled_fault().map(drop))?;
    if let Some(report) = repeat::run(request)? {
        return Ok(report);
    }
    request.inputs().try_for_each(Use::check)?;
    let launch = ProvedLaunch::new(request)?;
    launch.uses().try_for_each(Use::check).inspect_err(|_| launch.forget_lines(0))?;
    let mut report = Report::new(request.instance, launch.first.proof.clone());
    if let Some(devices) = &request.options.across {
        return split::run_across(&launch, devices, probe, &mut report).map(|()| report);
    }
    let (device, admitted, skipped) =
        first_willing(bound.as_ref(), request.instance.options.fast_math, |device| {
            admit(&launch, device, probe)
        })
        .map_err(|first| declined(request, first.device(), first.reason()))
        .inspect_err(|_| launch.forget_lines(0))?;
    report.note_skips(skipped);
    report.has_waited = launch.first.has_read_buffers && device.backend().queues_work();
    run_admitted(&launch, device, admitted, probe, &mut report)?;
    launch.uses().for_each(Use::complete);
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

/// The device that the work is bound to, or else the first that may be chosen for it, if `admit`
/// accepts that; and those passed over. If there is none, gives the first that was.
pub fn first_willing<'a, T>(
    bound: Option<&'a Device>,
    is_fast_math: bool,
    mut admit: impl FnMut(&'a Device) -> Result<T>,
) -> Result<(&'a Device, T, Vec<Skipped>), Skipped> {
    let mut skipped = Vec::new();
    for device in bound.map_or_else(|| listed(), std::slice::from_ref) {
        let chosen =
            if bound.is_some() || is_fast_math { Ok(()) } else { device.check_automatic_choice() };
        match chosen.and_then(|()| admit(device)) {
            Ok(admitted) => return Ok((device, admitted, skipped)),
            Err(reason) => skipped.push(Skipped::new(device, reason)),
        }
    }
    // The list always has the host's devices.
    Err(skipped.swap_remove(0))
}

fn admit<'a>(
    launch: &ProvedLaunch<'a>,
    device: &'a Device,
    probe: Probe<'a>,
) -> Result<Admitted<'a>> {
    let request = launch.request;
    probe.build(device, || launch.prepare(device))?;
    let in_pieces =
        |budget| Cells::plan(launch, std::slice::from_ref(device), budget).map(Admitted::Split);
    if request.options.batch.is_some() && !launch.is_plain {
        return in_pieces(request.options.batch);
    }
    let hosts = || {
        request.named_arrays().enumerate().filter_map(|(at, (param, argument))| match argument {
            ArgumentKind::Host(host) => Some((at, param, host, launch.footprint(at))),
            _ => None,
        })
    };
    let sizes =
        || hosts().map(|(_, param, _, footprint)| footprint.window.len() * param.element.size());
    if let Err(too_large) = device.check_room(sizes().max().unwrap_or(0), sizes().sum()) {
        return split::check(request).and_then(|()| in_pieces(None)).map_err(|reason| {
            Error::out_of_memory(format_args!(
                "{too_large}, and it cannot run in batches: {reason}"
            ))
        });
    }
    afresh::restart_host_arrays(request);
    let mut placement = Placement::new(device, probe);
    for (at, _, host, footprint) in hosts() {
        // SAFETY: a request's arguments suit their parameters, and the proof is for their lengths.
        unsafe { placement.add(at, launch, host, footprint) }?;
    }
    Ok(Admitted::Whole(placement))
}

fn run_admitted(
    launch: &ProvedLaunch,
    device: &Device,
    admitted: Admitted,
    probe: Probe,
    report: &mut Report,
) -> Result<()> {
    let mut placement = match admitted {
        Admitted::Whole(placement) => placement,
        Admitted::Split(cells) => {
            return split::run(launch, std::slice::from_ref(device), &cells, probe, report);
        }
    };
    // SAFETY: `admit` has placed every host array whole, on the device that holds the buffers.
    let ran = unsafe {
        run_placed(launch, device, &launch.request.arrays, None, &mut placement, None, probe)
    }?;
    report.peak_bytes = if device.backend().has_own_memory() {
        placement.bytes() + launch.request.buffer_bytes()
    } else {
        0
    };
    let range = launch.first.range;
    report.pieces.push(Piece::new(device, range.outermost(), ran.map(|ran| ran.used)));
    if let Some(callback) = &launch.request.options.progress {
        callback(Progress::new(range.items() as u64, range.items() as u64));
    }
    Ok(())
}

/// Runs work-items whose host arrays are in `placement` or else in `shared`, and waits for them.
///
/// # Safety
/// `arguments` must suit the launch's parameters, with buffers on `device`. The placements must be on
/// it too, and hold the footprints of `part`, which nothing else may write meanwhile.
pub unsafe fn run_placed(
    launch: &ProvedLaunch,
    device: &Device,
    arguments: &[ArgumentKind],
    part: Option<Tile>,
    placement: &mut Placement,
    shared: Option<&Placement>,
    probe: Probe,
) -> Result<Option<Submitted>> {
    if launch.is_empty() && !launch.request.options.is_afresh {
        return Ok(None);
    }
    let bound =
        |at: usize| placement.bound(at, arguments[at]).or_else(|| shared?.bound(at, arguments[at]));
    let arrays: SmallVec<[BoundArray; 8]> = (0..arguments.len()).filter_map(bound).collect();
    let mut submission = Submission::open(device)?;
    // SAFETY: the caller's promise, and the device is waited for before the memory goes.
    let ran = probe.kernel(device, || unsafe { launch.submit(&mut submission, &arrays, part, 0) });
    drop(arrays);
    let fault = if submission.may_fault() || ran.is_err() || !placement.has_results() {
        submission.wait()
    } else {
        drop(submission);
        Ok(None)
    };
    // A fault on the device is from an earlier pass than one in a setup.
    let ran = fault.and_then(|fault| fault.map_or(ran, |fault| Err(fault.error)));
    let back = placement.bring_back(ran.is_err());
    ran.and_then(|ran| back.map(|()| ran))
}
