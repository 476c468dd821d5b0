//! Launches and copies, beside the same calls made straight to the driver.

use crate::Outcome;
use crate::table::{Baseline, Table};
use crate::timing::{job_median, medians};
use crate::verify::require;
use crate::workloads::{numbers, saxpy};
use cl3::command_queue::{create_command_queue, finish};
use cl3::memory::{CL_MEM_ALLOC_HOST_PTR, CL_MEM_READ_WRITE, create_buffer, release_mem_object};
use gpu_runtime::prelude::*;
use gpu_runtime::raw;
use std::ffi::c_void;
use std::ptr::{null, null_mut};

const ITEMS: usize = 256;
const LAUNCHES: usize = 1000;
const TASKS: usize = 100;

/// A queue of its own, with no profiling, in the device's context.
#[derive(Clone, Copy)]
struct Driver {
    api: &'static cl3::OpenClRuntime,
    handles: raw::Handles,
    queue: *mut c_void,
}

fn checked<T>(result: Result<T, i32>) -> Outcome<T> {
    result.map_err(|status| format!("OpenCL error {status}").into())
}

fn status(status: Option<i32>) -> Outcome {
    checked(if status == Some(0) { Ok(()) } else { Err(status.unwrap_or(-1)) })
}

impl Driver {
    /// A buffer of pinned host memory, and its address.
    fn pinned(&self, bytes: usize) -> Outcome<(*mut c_void, *mut c_void)> {
        let (flags, mut error) = (CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, 0);
        // SAFETY: the driver allocates the memory.
        let memory =
            checked(unsafe { create_buffer(self.handles.context, flags, bytes, null_mut()) })?;
        let mapped = self.api.clEnqueueMapBuffer(
            self.queue,
            memory,
            1,
            3,
            0,
            bytes,
            0,
            null(),
            null_mut(),
            &raw mut error,
        );
        status(Some(error)).and(Ok((memory, mapped.ok_or("no mapping")?)))
    }
}

#[kernel]
fn gather(from: &[f32], at: &[u32], into: &mut [f32]) {
    let i = global_id(0);
    into[i] = from[at[i] as usize];
}

pub fn run(table: &mut Table, device: &Device) -> Outcome {
    let (api, handles) =
        (cl3::load_library().as_ref().map_err(|_| "no OpenCL")?, raw::handles(device)?);
    // SAFETY: the handles are the device's own.
    let queue = checked(unsafe { create_command_queue(handles.context, handles.device, 0) })?;
    let driver = Driver { api, handles, queue };
    if table.wants("launch") || table.wants("plan") {
        launches(table, device, &driver)?;
    }
    if (table.wants("upload") || table.wants("download")) && device.kind() != DeviceKind::Cpu {
        copies(table, device, &driver)?;
    }
    Ok(())
}

fn launches(table: &mut Table, device: &Device, driver: &Driver) -> Outcome {
    let source = "__kernel void add(__global const float* x, __global float* y) { y[get_global_id(0)] += 2 * x[get_global_id(0)]; }";
    let program =
        checked(cl3::program::create_program_with_source(driver.handles.context, &[source]))?;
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
    let checked_finish = || checked(finish(driver.queue));
    let by_hand = |batches: usize, launches: usize| {
        (0..batches).try_for_each(|_| {
            (0..launches).try_for_each(|_| launch()).and_then(|()| checked_finish())
        })
    };

    let mut count = 0.0;
    let queued = || {
        count += LAUNCHES as f32;
        (0..LAUNCHES).try_for_each(|_| saxpy(2.0, &x, &mut y).enqueue())?;
        Ok(device.sync()?)
    };
    let [ours, theirs] = medians(queued, || by_hand(1, LAUNCHES))?;
    require(y.to_vec()? == [2.0 * count; ITEMS], "queued launches")?;
    table.pair(
        "1000 queued launches",
        ours,
        Baseline::labelled("the driver's calls", theirs).within(1.1),
    );

    let waited = || Ok((0..LAUNCHES).try_for_each(|_| saxpy(2.0, &x, &mut y).run().map(drop))?);
    let [ours, theirs] = medians(waited, || by_hand(LAUNCHES, 1))?;
    table.pair(
        "1000 launches and waits",
        ours,
        Baseline::labelled("the driver's calls", theirs).within(1.2),
    );
    let at = Buffer::zeroed(device, ITEMS)?;

    let (record, pinned) = (raw::memory(&at)?, driver.pinned(64)?.1);
    let read = || {
        status(driver.api.clEnqueueReadBuffer(
            driver.queue,
            record,
            0,
            0,
            64,
            pinned,
            0,
            null(),
            null_mut(),
        ))
    };
    let [faulting, theirs] = medians(
        || Ok((0..LAUNCHES).try_for_each(|_| gather(&x, &at, &mut y).over(ITEMS).run().map(drop))?),
        || (0..LAUNCHES).try_for_each(|_| launch().and(read()).and(checked_finish())),
    )?;
    require(y.to_vec()? == [1.0; ITEMS], "launches that can fault")?;
    table.pair(
        "1000 launches that can fault, and waits",
        faulting,
        Baseline::labelled("the driver's calls, reading a record", theirs).within(1.2),
    );

    let mut graph = Graph::new();
    let x = graph.array("x", vec![1.0; ITEMS], Upload::First, Download::OnDemand);
    let mut y = graph.intermediate("y", ITEMS);
    (0..TASKS).try_for_each(|task| graph.task(&task.to_string(), saxpy(2.0, &x, &mut y)))?;
    let mut plan = graph.snapshot().plan();
    plan.on(device).fuse(false).execute()?;
    require(plan.download(&y, ..)? == [2.0 * TASKS as f32; ITEMS], "the plan")?;
    let executed = || Ok((0..10).try_for_each(|_| plan.execute().map(drop))?);
    let [ours, theirs] = medians(executed, || by_hand(10, TASKS))?;
    table.pair(
        "10 executions of a plan of 100 tasks",
        ours,
        Baseline::labelled("the driver's calls", theirs).within(1.2),
    );
    Ok(())
}

fn copies(table: &mut Table, device: &Device, driver: &Driver) -> Outcome {
    let len = (1 << 28).min(device.limits().max_buffer_bytes / 8);
    let (data, mut back, bytes) = (numbers(len, 1), vec![1.0; len], 4 * len);
    let mut buffer = Buffer::zeroed(device, len)?;
    let up = job_median(|| buffer.write(0, &data))?;
    let down = job_median(|| buffer.read(0, &mut back))?;
    require(back == data, "the round trip")?;

    let (Driver { api, queue, .. }, memory, (pinned, mapped)) =
        (*driver, raw::memory(&buffer)?, driver.pinned(bytes)?);
    let finished = |result| status(result).and_then(|()| checked(finish(queue)));
    let write = |host| {
        job_median(|| {
            finished(api.clEnqueueWriteBuffer(
                queue,
                memory,
                1,
                0,
                bytes,
                host,
                0,
                null(),
                null_mut(),
            ))
        })
    };
    let read = |host| {
        job_median(|| {
            finished(api.clEnqueueReadBuffer(
                queue,
                memory,
                1,
                0,
                bytes,
                host,
                0,
                null(),
                null_mut(),
            ))
        })
    };
    let [upload, download] =
        ["upload", "download"].map(|way| format!("{way} {} MiB of a Vec", bytes >> 20));
    table.pair(
        &download,
        down,
        Baseline::labelled("the driver, plainly", read(back.as_mut_ptr().cast())?),
    );
    table.pair(
        &download,
        down,
        Baseline::labelled("the driver, to pinned memory", read(mapped)?).at_least(0.6),
    );
    table.pair(
        &upload,
        up,
        Baseline::labelled("the driver, plainly", write(data.as_ptr().cast())?),
    );
    table.pair(
        &upload,
        up,
        Baseline::labelled("the driver, from pinned memory", write(mapped)?).at_least(0.75),
    );
    finished(api.clEnqueueUnmapMemObject(queue, pinned, mapped, 0, null(), null_mut()))?;
    // SAFETY: nothing uses it any more.
    checked(unsafe { release_mem_object(pinned) })
}
