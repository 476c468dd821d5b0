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

/// Whether the tests run on Oclgrind, which simulates each instruction.
#[allow(dead_code)]
pub fn is_simulated() -> bool {
    driven().iter().any(|device| device.driver().contains("Oclgrind"))
}

/// Whether `GPU_TEST_ALL` is set, which asks for what the slow devices otherwise only get a sample of.
#[allow(dead_code)]
pub fn is_thorough() -> bool {
    std::env::var_os("GPU_TEST_ALL").is_some()
}

/// Long lists of cases take only every so many on Oclgrind, and where lavapipe poses as a GPU.
#[allow(dead_code)]
pub fn thinning() -> usize {
    let poses = std::env::var_os("GPU_TEST_SOFTWARE_IS_GPU").is_some();
    if is_simulated() || poses && !is_thorough() { 23 } else { 1 }
}

/// Whether all the devices keep denormal numbers, of both widths.
#[allow(dead_code)]
pub fn keep_denormals() -> bool {
    static KEEP: std::sync::OnceLock<bool> = std::sync::OnceLock::new();
    let keeps = |it: &Device| it.limits().keeps_denormals && it.limits().keeps_f64_denormals;
    *KEEP.get_or_init(|| driven().iter().all(keeps))
}

/// The number, unless it is denormal and a device would take it for zero.
#[allow(dead_code)]
pub fn unflushed(number: f32) -> f32 {
    if number.is_subnormal() && !keep_denormals() { 0.0 } else { number }
}
