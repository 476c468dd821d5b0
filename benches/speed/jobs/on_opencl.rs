//! Launches and plans through OpenCL, beside the same calls made straight to the driver.

use super::driver::{Driver, checked, status};
use super::launches::{self, ITEMS, LAUNCHES, PLANNED, TASKS, beside_the_driver, driver_calls};
use crate::Outcome;
use crate::table::{Baseline, Table};
use crate::timing::medians;
use crate::verify::require;
use cl3::types::CL_NON_BLOCKING;
use gpu_runtime::prelude::*;
use gpu_runtime::raw;
use std::ptr::{null, null_mut};

const SOURCE: &str = "__kernel void add(__global const float* x, __global float* y) { y[get_global_id(0)] += 2 * x[get_global_id(0)]; }";

/// Its index comes from data, so each launch must read its record of faults.
#[kernel]
fn gather(from: &[f32], at: &[u32], into: &mut [f32]) {
    let i = global_id(0);
    into[i] = from[at[i] as usize];
}

pub fn run(table: &mut Table, device: &Device, driver: &Driver) -> Outcome {
    if !table.wants("launch") && !table.wants("plan") {
        return Ok(());
    }
    let program =
        checked(cl3::program::create_program_with_source(driver.handles.context, &[SOURCE]))?;
    checked(cl3::program::build_program(program, &[driver.handles.device], c"", None, null_mut()))?;
    let kernel = checked(cl3::kernel::create_kernel(program, c"add"))?;
    let (x, mut y) = (Buffer::from_slice(device, &[1.0; ITEMS])?, Buffer::zeroed(device, ITEMS)?);
    let theirs = Buffer::from_slice(device, &[0.0f32; ITEMS])?;
    for (at, memory) in (0..).zip([raw::memory(&x)?, raw::memory(&theirs)?]) {
        status(driver.api.clSetKernelArg(
            kernel,
            at,
            size_of_val(&memory),
            (&raw const memory).cast(),
        ))?;
    }
    let launch = || {
        status(driver.api.clEnqueueNDRangeKernel(
            driver.queue,
            kernel,
            1,
            null(),
            &ITEMS,
            &ITEMS,
            0,
            null(),
            null_mut(),
        ))
    };
    let by_hand = |waits: usize, launches: usize| {
        (0..waits).try_for_each(|_| {
            (0..launches).try_for_each(|_| launch()).and_then(|()| driver.finish())
        })
    };
    beside_the_driver(table, &x, &mut y, [1.1, 1.2], by_hand)?;

    let at = Buffer::zeroed(device, ITEMS)?;
    let (record, pinned) = (raw::memory(&at)?, driver.pinned(64)?.1);
    let read = || driver.read(record, CL_NON_BLOCKING, 64, pinned);
    let [ours, theirs] = medians(
        || Ok((0..LAUNCHES).try_for_each(|_| gather(&x, &at, &mut y).over(ITEMS).run().map(drop))?),
        || (0..LAUNCHES).try_for_each(|_| launch().and(read()).and(driver.finish())),
    )?;
    require(y.to_vec()? == [1.0; ITEMS], "launches that can fault")?;
    table.pair(
        "1000 launches that can fault, and waits",
        ours,
        Baseline::labelled("the driver's calls, reading a record", theirs).within(1.2),
    );

    let (mut plan, y) = launches::plan()?;
    plan.on(device).execute()?;
    require(plan.download(&y, ..)? == [2.0 * TASKS as f32; ITEMS], "the plan")?;
    let executed = || Ok((0..10).try_for_each(|_| plan.execute().map(drop))?);
    let [ours, theirs] = medians(executed, || by_hand(10, TASKS))?;
    table.pair(PLANNED, ours, driver_calls(theirs).within(1.2));
    Ok(())
}
