//! Launches, copies and whole jobs.

mod copies;
#[cfg(feature = "timely")]
mod dataflow;
mod driver;
mod large;
mod launches;
pub mod on_cuda;
mod on_opencl;
pub mod on_vulkan;

use crate::Outcome;
use crate::table::Table;
use driver::Driver;
use gpu_runtime::prelude::*;

/// All of them, on an OpenCL device.
pub fn run(table: &mut Table, device: &Device) -> Outcome {
    let driver = Driver::new(device)?;
    on_opencl::run(table, device, &driver)?;
    copies::run(table, device, &driver)?;
    large::run(table, device)?;
    #[cfg(feature = "timely")]
    dataflow::run(table, device)?;
    Ok(())
}
