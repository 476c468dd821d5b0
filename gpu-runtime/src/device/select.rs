//! The list of devices, and finding one by a word.
#![deny(unsafe_code)]

use super::exactness::{exactness_refusal, is_exactness_demanded};
use super::{Device, DeviceKind, Hardware};
use crate::backend::opencl;
use crate::{Error, ErrorKind, Result};
use gpu_compiler::sorted::sort_by_key;
use std::sync::LazyLock;

/// Every device in order of preference. Compute units decide last, since makers count them
/// differently: an integrated GPU may have more than a much faster card.
pub fn listed() -> &'static [Device] {
    static ALL: LazyLock<Vec<Device>> = LazyLock::new(|| {
        let found = opencl::discover()
            .into_iter()
            .map(|(description, backend)| Device::new(description, backend));
        let mut all: Vec<Device> = found.collect();
        all.push(Device::threads());
        sort_by_key(&mut all, |it| {
            let units = std::cmp::Reverse(it.limits().compute_units);
            (it.hardware() == Hardware::Emulated, it.kind(), it.hardware(), units)
        });
        all.push(Device::sequential());
        all
    });
    &ALL
}

pub fn preferred() -> Result<&'static Device> {
    let must_be_exact = is_exactness_demanded()?;
    let first = || listed().iter().find(|device| is_fit(device, must_be_exact));
    let found = chosen_by_environment()?.or_else(first);
    found.ok_or_else(|| Error::new(ErrorKind::NoDevice, "there is no device"))
}

/// The preferred device, and the others that are as good a choice.
#[cfg(feature = "timely")]
pub fn peers_of_preferred() -> Result<Vec<&'static Device>> {
    let (best, must_be_exact) = (preferred()?, is_exactness_demanded()?);
    if !best.backend().has_own_memory() {
        return Ok(vec![best]);
    }
    let is_named = chosen_by_environment()?.is_some();
    let is_peer = |it: &Device| {
        (it.kind(), it.hardware()) == (best.kind(), best.hardware())
            && (!is_named || it.name() == best.name())
            && is_fit(it, must_be_exact)
    };
    Ok(listed().iter().filter(|it| *it == best || is_peer(it)).collect())
}

/// Whether a device may be chosen before the kernels are known. Logs why not.
fn is_fit(device: &Device, must_be_exact: bool) -> bool {
    let outcome = match device.inexactness().next().filter(|_| must_be_exact) {
        Some(reason) => Err(exactness_refusal(reason)),
        None => device.backend().check_usable(),
    };
    outcome.inspect_err(|error| log::warn!("skipped {}: {error}", device.name())).is_ok()
}

/// The variable is read once.
pub fn chosen_by_environment() -> Result<Option<&'static Device>> {
    static CHOSEN: LazyLock<Result<Option<Device>>> = LazyLock::new(|| {
        let value = std::env::var_os("GPU_RUNTIME_DEVICE").unwrap_or_default();
        let word = Some(value.to_string_lossy()).filter(|word| !word.trim().is_empty());
        word.map(|word| find(&word).map_err(|error| error.within("GPU_RUNTIME_DEVICE"))).transpose()
    });
    CHOSEN.as_ref().map(Option::as_ref).map_err(Error::clone)
}

pub fn find(word: &str) -> Result<Device> {
    let wanted = word.trim().to_lowercase();
    let of_kind = |kind| listed().iter().find(|device| device.kind() == kind);
    let found = match wanted.as_str() {
        // These need no driver, so none is loaded.
        "threads" => return Ok(Device::threads()),
        "sequential" => return Ok(Device::sequential()),
        "racecheck" => return Ok(Device::racecheck()),
        "gpu" => of_kind(DeviceKind::Gpu),
        "accelerator" => of_kind(DeviceKind::Accelerator),
        "cpu" => of_kind(DeviceKind::Cpu),
        "opencl" => listed().iter().find(|device| device.is_opencl()),
        part => listed().iter().find(|device| device.name().to_lowercase().contains(part)),
    };
    found.cloned().ok_or_else(|| {
        let devices: Vec<String> = listed().iter().map(Device::to_string).collect();
        Error::new(
            ErrorKind::NoDevice,
            format_args!("no device matches `{word}`; the devices are: {}", devices.join(", ")),
        )
    })
}
