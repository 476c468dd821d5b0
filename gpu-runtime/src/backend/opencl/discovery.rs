//! Finds the OpenCL devices. With no library or no platform there are none.

use super::OpenCl;
use super::api::Api;
use crate::device::{Description, DeviceKind, Limits};
use crate::source::MOST_CPU_GROUP_ITEMS;
use opencl3::device::{
    CL_DEVICE_TYPE_ACCELERATOR, CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_GPU,
    CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT, CL_FP_DENORM, Device,
};
use opencl3::platform::{Platform, get_platforms};

/// Must not run on two threads at once: PoCL would show one of them no devices.
pub fn discover() -> Vec<(Description, OpenCl)> {
    let platforms = get_platforms().inspect_err(|error| log::info!("no OpenCL platform: {error}"));
    let mut found = Vec::new();
    for platform in platforms.unwrap_or_default() {
        for id in platform.get_devices(CL_DEVICE_TYPE_ALL).unwrap_or_default() {
            match describe(platform, Device::new(id)) {
                Ok(device) => found.extend(device),
                Err(error) => log::warn!("an OpenCL device could not be queried: {error}"),
            }
        }
    }
    found
}

fn describe(platform: Platform, device: Device) -> opencl3::Result<Option<(Description, OpenCl)>> {
    let name = device.name()?.trim().to_owned();
    if !(device.available()? && device.endian_little()? && cfg!(target_endian = "little")) {
        log::warn!("{name} is left out: it is unavailable, or it or the host is big-endian");
        return Ok(None);
    }
    let kind = match device.dev_type()? {
        types if types & CL_DEVICE_TYPE_GPU != 0 => DeviceKind::Gpu,
        types if types & CL_DEVICE_TYPE_ACCELERATOR != 0 => DeviceKind::Accelerator,
        _ => DeviceKind::Cpu,
    };
    let (extensions, floats, sizes) =
        (device.extensions()?, device.single_fp_config()?, device.max_work_item_sizes()?);
    let has = |extension: &str| extensions.split_whitespace().any(|it| it == extension);
    let bytes = |size: u64| usize::try_from(size).unwrap_or(usize::MAX);
    let most_group_items = if kind == DeviceKind::Cpu { MOST_CPU_GROUP_ITEMS } else { usize::MAX };
    let limits = Limits {
        compute_units: device.max_compute_units()?.max(1) as usize,
        max_group_items: device.max_work_group_size()?.clamp(1, most_group_items),
        max_group_size: std::array::from_fn(|it| sizes.get(it).map_or(1, |size| *size.max(&1))),
        memory_bytes: bytes(device.global_mem_size()?),
        max_buffer_bytes: bytes(device.max_mem_alloc_size()?),
        local_bytes: bytes(device.local_mem_size()?),
        has_f64: has("cl_khr_fp64"),
        has_64_bit_atomics: has("cl_khr_int64_base_atomics"),
        rounds_division_correctly: floats & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0,
        keeps_denormals: floats & CL_FP_DENORM != 0,
    };
    let platform_name = platform.name()?.trim().to_owned();
    let driver = format!("{platform_name}, {}", device.driver_version()?.trim());
    let identity = format!("{name}\n{}\n{driver}\n{}", device.version()?, platform.version()?);
    let description =
        Description { name, vendor: device.vendor()?.trim().to_owned(), driver, kind, limits };
    let api = Api { is_serial: platform_name.contains("Oclgrind") };
    let backend =
        OpenCl::new(api, device.id(), &description, identity, device.max_parameter_size()?);
    Ok(Some((description, backend)))
}
