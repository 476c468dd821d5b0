//! Uploads and downloads through OpenCL, beside the driver's own.

use super::driver::{Driver, checked, status};
use crate::Outcome;
use crate::table::{Baseline, Table};
use crate::timing::job_median;
use crate::verify::require;
use crate::workloads::numbers;
use cl3::types::CL_BLOCKING;
use gpu_runtime::prelude::*;
use gpu_runtime::raw;
use std::ptr::{null, null_mut};

pub fn run(table: &mut Table, device: &Device, driver: &Driver) -> Outcome {
    if !(table.wants("upload") || table.wants("download")) || device.kind() == DeviceKind::Cpu {
        return Ok(());
    }
    let len = (1 << 28).min(device.limits().max_buffer_bytes / 8);
    let (data, mut back, bytes) = (numbers(len, 1), vec![1.0; len], 4 * len);
    let mut buffer = Buffer::zeroed(device, len)?;
    let up = job_median(|| buffer.write(0, &data))?;
    let down = job_median(|| buffer.read(0, &mut back))?;
    require(back == data, "the round trip")?;

    let (memory, (pinned, mapped)) = (raw::memory(&buffer)?, driver.pinned(bytes)?);
    let finished = |call: Outcome| call.and_then(|()| driver.finish());
    let read = |host| job_median(|| finished(driver.read(memory, CL_BLOCKING, bytes, host)));
    let write = |host| job_median(|| finished(driver.write(memory, bytes, host)));
    for (way, ours, label, theirs, target) in [
        ("download", down, "the driver, plainly", read(back.as_mut_ptr().cast())?, None),
        ("download", down, "the driver, to pinned memory", read(mapped)?, Some(0.6)),
        ("upload", up, "the driver, plainly", write(data.as_ptr().cast())?, None),
        ("upload", up, "the driver, from pinned memory", write(mapped)?, Some(0.75)),
    ] {
        let work = format!("{way} {} MiB of a Vec", bytes >> 20);
        table.pair(&work, ours, Baseline::labelled(label, theirs).at_least(target));
    }
    let Driver { api, queue, .. } = *driver;
    finished(status(api.clEnqueueUnmapMemObject(queue, pinned, mapped, 0, null(), null_mut())))?;
    // SAFETY: nothing uses it any more.
    checked(unsafe { cl3::memory::release_mem_object(pinned) })
}
