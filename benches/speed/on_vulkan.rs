//! What a launch costs through Vulkan, beside the same card through OpenCL.

use crate::Outcome;
use crate::table::{Baseline, Table};
use crate::timing::medians;
use crate::verify::require;
use crate::workloads::saxpy;
use gpu_runtime::prelude::*;

const ITEMS: usize = 256;
const LAUNCHES: usize = 1000;

fn launches(device: &Device, waits: bool) -> Outcome<impl FnMut() -> Outcome> {
    let (x, mut y) = (Buffer::from_slice(device, &[1.0; ITEMS])?, Buffer::zeroed(device, ITEMS)?);
    saxpy(2.0, &x, &mut y).enqueue()?;
    require(y.to_vec()? == [2.0; ITEMS], "a queued launch")?;
    Ok(move || {
        for _ in 0..LAUNCHES {
            let launch = saxpy(2.0, &x, &mut y);
            if waits { launch.run().map(drop) } else { launch.enqueue() }?;
        }
        Ok(device.sync()?)
    })
}

pub fn same_card_through_opencl(device: &Device) -> Option<Device> {
    Device::all().into_iter().find(|it| it.is_opencl() && it.name() == device.name())
}

pub fn run(table: &mut Table, device: &Device) -> Outcome {
    let other =
        same_card_through_opencl(device).ok_or("the card has no OpenCL device of the same name")?;
    let [ours, theirs] = medians(launches(device, false)?, launches(&other, false)?)?;
    table.pair(
        "1000 queued launches",
        ours,
        Baseline::labelled("through OpenCL", theirs).within(1.5),
    );
    let [ours, theirs] = medians(launches(device, true)?, launches(&other, true)?)?;
    table.pair("1000 launches and waits", ours, Baseline::labelled("through OpenCL", theirs));
    Ok(())
}
