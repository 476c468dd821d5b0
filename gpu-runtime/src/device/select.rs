//! The list of devices, and finding one by a word.

use super::{Device, DeviceKind};
use crate::backend::opencl;
use crate::{Error, ErrorKind, Result};
use std::sync::LazyLock;

/// Every device in order of preference. Within a kind, the one with most compute units is first.
pub fn listed() -> &'static [Device] {
    static ALL: LazyLock<Vec<Device>> = LazyLock::new(|| {
        let found = opencl::discover()
            .into_iter()
            .map(|(description, backend)| Device::new(description, backend));
        let mut all: Vec<Device> = found.collect();
        all.sort_by_key(|it| (it.kind(), std::cmp::Reverse(it.limits().compute_units)));
        all.extend([Device::threads(), Device::sequential()]);
        all
    });
    &ALL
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
