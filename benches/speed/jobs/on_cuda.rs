//! Launches and plans through CUDA, beside the same calls made straight to the driver.

use super::launches::{self, ITEMS, PLANNED, TASKS, beside_the_driver};
use crate::Outcome;
use crate::table::{Baseline, Table};
use crate::timing::medians;
use crate::verify::require;
use cudarc::driver::sys::{CUgraphInstantiate_flags, CUstreamCaptureMode};
use cudarc::driver::{CudaContext, result};
use gpu_runtime::prelude::*;
use gpu_runtime::raw::cuda;

const SOURCE: &str = r#"extern "C" __global__ void add(float a, const float* x, float* y) { y[threadIdx.x] += a * x[threadIdx.x]; }"#;

pub fn run(table: &mut Table, device: &Device) -> Outcome {
    if !table.wants("launch") && !table.wants("plan") {
        return Ok(());
    }
    let context = CudaContext::new(cuda::handles(device)?.ordinal)?;
    let function = context
        .load_module(cudarc::nvrtc::compile_ptx(SOURCE).map_err(|error| format!("{error:?}"))?)?
        .load_function("add")?;
    let (x, mut y) = (Buffer::from_slice(device, &[1.0; ITEMS])?, Buffer::zeroed(device, ITEMS)?);
    let (stream, theirs) = (context.new_stream()?, Buffer::from_slice(device, &[0.0f32; ITEMS])?);
    let (a, from, into) = (2.0f32, cuda::pointer(&x)?, cuda::pointer(&theirs)?);
    let launch = || {
        let mut arguments = [(&raw const a).cast(), &raw const from, &raw const into]
            .map(|it| it.cast_mut().cast());
        let (function, block) = (function.cu_function(), (ITEMS as u32, 1, 1));
        // SAFETY: these are the function's arguments, and each buffer has an element for each thread.
        unsafe {
            result::launch_kernel(function, (1, 1, 1), block, 0, stream.cu_stream(), &mut arguments)
        }
    };
    // SAFETY: the stream is live.
    let finish = || unsafe { result::stream::synchronize(stream.cu_stream()) };
    let by_hand = |waits: usize, launches: usize| -> Outcome {
        let batch = |_| (0..launches).try_for_each(|_| launch()).and_then(|()| finish());
        Ok((0..waits).try_for_each(batch)?)
    };
    beside_the_driver(table, &x, &mut y, [1.1, 1.1], by_hand)?;

    stream.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)?;
    (0..TASKS).try_for_each(|_| launch())?;
    let flags = CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH;
    let captured = stream.end_capture(flags)?.ok_or("nothing was captured")?;
    let replayed = || Ok((0..10).try_for_each(|_| captured.launch().and_then(|()| finish()))?);
    let by_graph = |time| Baseline::labelled("a CUDA graph", time).within(1.3);

    let (mut plan, y) = launches::plan()?;
    let mut total = 0.0;
    let mut executions = |changes: bool| {
        (0..10u8).try_for_each(|execution| {
            let a = if changes { execution.into() } else { 2.0f32 };
            total += a + 2.0 * (TASKS - 1) as f32;
            Ok(plan.on(device).set_scalar("50", "a", a)?.execute().map(drop)?)
        })
    };
    let [ours, theirs] = medians(|| executions(false), replayed)?;
    table.pair(PLANNED, ours, by_graph(theirs));
    let [ours, theirs] = medians(|| executions(true), replayed)?;
    table.pair("the same, with a new scalar in one task each time", ours, by_graph(theirs));
    require(plan.download(&y, ..)? == [total; ITEMS], "the plan")
}
