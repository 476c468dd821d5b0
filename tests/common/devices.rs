//! The devices that the tests run on.

use gpu_runtime::prelude::*;

pub fn has_driver(device: &Device) -> bool {
    device.is_opencl() || device.is_cuda() || device.is_vulkan()
}

/// The devices that have a driver. `GPU_TEST_OPENCL` is a word that each one's name or driver must contain, so
/// that a run is known to have used the driver that it was meant for; `none` expects no device.
/// `NVRTC` picks a card through CUDA, `NVIDIA CUDA` through OpenCL, and `Vulkan` through that.
pub fn driven() -> Vec<Device> {
    let expected = std::env::var("GPU_TEST_OPENCL").unwrap_or_default();
    let mut devices = Device::all();
    devices.retain(has_driver);
    if expected == "none" {
        assert_eq!(devices, [], "no OpenCL device was expected");
        return devices;
    }
    devices.retain(|device| format!("{} {}", device.name(), device.driver()).contains(&expected));
    assert!(
        !devices.is_empty(),
        "the tests need an OpenCL device `{expected}`; on Debian, install pocl-opencl-icd"
    );
    devices
}

/// Those devices, threads and sequential.
pub fn devices() -> Vec<Device> {
    driven().into_iter().chain([Device::threads(), Device::sequential()]).collect()
}

/// Oclgrind simulates each instruction, so long lists of cases take only every so many there.
#[allow(dead_code)]
pub fn thinning() -> usize {
    if driven().iter().any(|device| device.driver().contains("Oclgrind")) { 23 } else { 1 }
}
