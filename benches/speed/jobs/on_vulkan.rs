//! What a launch costs through Vulkan, beside the same card through OpenCL.

use super::launches::{ITEMS, QUEUED, WAITED, launch_all};
use crate::Outcome;
use crate::table::{Baseline, Table};
use crate::timing::medians;
use crate::verify::require;
use crate::workloads::saxpy;
use gpu_runtime::prelude::*;

fn launches(device: &Device, waits: bool) -> Outcome<impl FnMut() -> Outcome> {
    let (x, mut y) = (Buffer::from_slice(device, &[1.0; ITEMS])?, Buffer::zeroed(device, ITEMS)?);
    saxpy(2.0, &x, &mut y).enqueue()?;
    require(y.to_vec()? == [2.0; ITEMS], "a queued launch")?;
    Ok(move || launch_all(&x, &mut y, waits))
}

pub fn same_card_through_opencl(device: &Device) -> Option<Device> {
    Device::all().into_iter().find(|it| it.is_opencl() && it.name() == device.name())
}

pub fn run(table: &mut Table, device: &Device) -> Outcome {
    for (work, waits, target) in [(QUEUED, false, Some(1.0 / 1.5)), (WAITED, true, None)] {
        if table.wants(work) {
            let other = same_card_through_opencl(device)
                .ok_or("the card has no OpenCL device of the same name")?;
            let [ours, theirs] = medians(launches(device, waits)?, launches(&other, waits)?)?;
            table.pair(work, ours, Baseline::labelled("through OpenCL", theirs).at_least(target));
        }
    }
    Ok(())
}
