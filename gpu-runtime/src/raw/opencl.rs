//! The handles that other OpenCL libraries need.
#![deny(unsafe_code)]

use super::{driver, lend};
use crate::backend::raw::RawDevice;
use crate::{Buffer, Device, Result, Scalar};
use std::ffi::c_void;

fn opencl(device: &Device) -> Result<&'static dyn RawDevice> {
    driver(device, device.is_opencl(), "an OpenCL")
}

/// The OpenCL objects behind a device. They live as long as the process; do not release them.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Handles {
    /// The `cl_device_id`.
    pub device: *mut c_void,
    /// The `cl_context`, which has this device alone.
    pub context: *mut c_void,
    /// The in-order `cl_command_queue` that launches use. Work queued on it is ordered with them.
    pub queue: *mut c_void,
}

/// The OpenCL objects behind a device.
///
/// # Errors
/// If it is no OpenCL device, or its driver fails.
pub fn handles(device: &Device) -> Result<Handles> {
    opencl(device)?.handles().map(|[device, context, queue]| Handles { device, context, queue })
}

/// A buffer's `cl_mem`, which is null if it is empty and may be longer than it. It is valid until
/// the buffer is dropped; use it on the queue of [`handles`], and not while a plan that
/// shares the buffer runs on another thread.
///
/// # Errors
/// If the buffer is on no OpenCL device, or holds a queued launch's fault.
pub fn memory<T: Scalar>(buffer: &Buffer<T>) -> Result<*mut c_void> {
    opencl(buffer.device())?;
    lend(buffer)
}
