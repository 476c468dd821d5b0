//! Runs a launch in pieces: to fit a budget of memory, or on several devices at once.
//!
//! The outermost dimension is first cut into cells, which are proved to write separate parts of
//! each array. Workers then claim runs of cells. Each worker uploads, runs and downloads in turn,
//! so with several for one device its copies overlap its kernels.

mod cells;
mod shares;
mod workers;

pub use cells::Cells;
pub use workers::run;

use super::execute::declined;
use super::{ProvedLaunch, Report, Request};
use crate::array::ArgumentKind;
use crate::kernel::Role;
use crate::profile::Probe;
use crate::{Device, DeviceKind, Result};

/// How far a launch has come, for [`Launch::progress`](crate::Launch::progress).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// The work-items that have run.
    pub done: u64,
    /// The work-items of the whole range.
    pub total: u64,
}

impl Progress {
    pub(crate) fn new(done: u64, total: u64) -> Self {
        Self { done, total }
    }
}

/// Refuses what cannot be split, whatever its indices are.
pub fn check(request: &Request) -> Result<()> {
    let refuse = |message: std::fmt::Arguments<'_>| Err(request.refusal(message));
    for (param, argument) in request.named_arrays() {
        let name = &param.name;
        if matches!(argument, ArgumentKind::Buffer(_)) {
            return refuse(format_args!("`{name}` is a buffer, and only host arrays can be split"));
        }
        if param.role == Role::Atomic {
            return refuse(format_args!(
                "`{name}` is atomic, and atomics cannot be split; use `#[reduce]`"
            ));
        }
    }
    let options = &request.options;
    let is_repeated =
        |devices: &[Device]| (1..devices.len()).any(|at| devices[..at].contains(&devices[at]));
    match options.across.as_deref() {
        _ if options.passes > 1 => {
            refuse(format_args!("a launch with several passes cannot be split"))
        }
        Some([]) => refuse(format_args!("`.across(..)` was given an empty list of devices")),
        Some(devices) if devices.iter().any(|it| it.kind() == DeviceKind::Plain) => {
            refuse(format_args!("the plain device runs only whole launches; use `.on(..)`"))
        }
        Some(_) if options.device.is_some() => {
            refuse(format_args!("give either `.on(..)` or `.across(..)`, not both"))
        }
        Some(devices) if is_repeated(devices) => {
            refuse(format_args!("`.across(..)` was given one device twice"))
        }
        _ => Ok(()),
    }
}

pub fn run_across(
    launch: &ProvedLaunch,
    devices: &[Device],
    probe: Probe,
    report: &mut Report,
) -> Result<()> {
    let request = launch.request;
    for device in devices {
        probe
            .build(device, || launch.prepare(device))
            .map_err(|error| declined(request, device, &error))?;
    }
    let cells = Cells::plan(launch, devices, request.options.batch);
    run(launch, devices, &cells.map_err(|error| request.in_kernel(&error))?, probe, report)
}
