//! Builds a launch's programs before it is queued, so that it need not wait for them then.
#![deny(unsafe_code)]

use super::split::{self, Cells};
use super::{Options, ProvedLaunch, Request};
use crate::kernel::{Instance, SetupOnDevice};
use crate::profile::Probe;
use crate::{Device, DeviceKind, Result};

/// Builds what a queued launch needs. Gives the kernels that run its setup on the device, unless that
/// must stay on the host, as where it uses a type or takes room that only the host has.
pub fn prepare_to_queue(
    instance: &'static Instance,
    options: &Options,
    device: &Device,
) -> Result<Option<&'static SetupOnDevice>> {
    let is_ready = |it: &&'static SetupOnDevice| {
        let mut kernels = it.prologue.iter().map(|(prologue, _)| prologue).chain([&it.nest]);
        let prepared = kernels.try_for_each(|kernel| options.prepare(kernel, device, &[]));
        let tell =
            |error: &_| log::debug!("the `let`s of `{}` run on the host: {error}", instance.name());
        prepared.inspect_err(tell).is_ok()
    };
    let is_queued = device.backend().queues_work() && !options.is_split();
    match is_queued.then(|| instance.setup_on_device()).flatten().filter(is_ready) {
        None => options.prepare(instance, device, &[]).map(|()| None),
        on_device => Ok(on_device),
    }
}

/// Builds all that any launch of a kernel with these options would wait for.
fn prepare_every_launch(
    instance: &'static Instance,
    options: &Options,
    device: &Device,
) -> Result<()> {
    let kernel = prepare_to_queue(instance, options, device)?.map_or(instance, |it| &it.nest);
    options.prepare(kernel, device, &kernel.sites)?;
    device.backend().prepare_job(kernel, None)
}

/// Has other threads begin on what [`prepare_ahead`] would build, for a kernel that is new to the device.
pub fn start_builds(request: &Request, device: &Device) {
    let on_device = request.instance.setup_on_device();
    let kernel = on_device.map_or(request.instance, |it| &it.nest);
    if device.backend().is_new(kernel) {
        let launch = ProvedLaunch::foreseen(request, on_device);
        let unproved = launch.as_ref().map_or(&kernel.sites[..], ProvedLaunch::unproved);
        device.backend().start_builds(kernel, unproved);
    }
}

/// Builds what a request will need when it is queued, and the orders of sums that other scalars might.
/// It refuses all that can be foreseen.
pub fn prepare_ahead(request: &Request, device: &Device) -> Result<()> {
    let Request { instance, options, .. } = request;
    let on_device = prepare_to_queue(instance, options, device)?;
    let Some(launch) = ProvedLaunch::foreseen_or_refused(request, on_device)? else {
        return prepare_every_launch(instance, options, device);
    };
    launch.prepare(device)?;
    device.backend().prepare_job(launch.kernel(), None)
}

/// The same for a request that will run in pieces on these devices.
pub fn prepare_split(request: &Request, devices: &[Device], probe: Probe) -> Result<()> {
    let Request { instance, options, .. } = request;
    split::check(request)?;
    // The plain device runs it whole.
    let is_cut = devices[0].kind() != DeviceKind::Plain;
    let launch = ProvedLaunch::foreseen_or_refused(request, None)?.filter(|_| is_cut);
    for device in devices {
        let build = || {
            prepare_every_launch(instance, options, device)?;
            launch.iter().try_for_each(|it| it.prepare(device))
        };
        probe.build(device, build).map_err(|error| error.within(device.name()))?;
    }
    let cells = launch.map(|it| Cells::plan(&it, devices, options.batch)).transpose();
    cells.map(drop).map_err(|error| request.in_kernel(&error))
}
