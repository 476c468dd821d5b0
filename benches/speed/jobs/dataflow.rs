//! The timely operator, beside direct launches and beside timely's own `map`.

use crate::Outcome;
use crate::table::{Baseline, Table};
use crate::timing::job_median;
use crate::verify::require;
use gpu_runtime::prelude::*;
use gpu_runtime::timely::MapKernel;
use std::cell::Cell;
use std::rc::Rc;
use timely::dataflow::operators::vec::Map;
use timely::dataflow::operators::{Inspect, Probe};
use timely::dataflow::{InputHandleVec, ProbeHandle, StreamVec};

const BATCH: usize = 1 << 18;
const MESSAGE: usize = 1 << 14;

#[device]
fn scramble(mut state: u32, rounds: u32) -> u32 {
    for round in 0..rounds {
        state = (state ^ (state >> 15)).wrapping_mul(0x2C1B_3C6D).wrapping_add(round);
    }
    state
}

fn launch(
    device: &Device,
    rounds: u32,
    records: &[u32],
    results: &mut [u32],
) -> gpu_runtime::Result<Report> {
    gpu!(|i| results[i] = scramble(records[i], rounds)).over(records.len()).on(device).run()
}

fn checksum(sum: u32, results: &[u32]) -> u32 {
    results.iter().fold(sum, |sum, result| sum.wrapping_add(*result))
}

/// Streams the records through an operator on one worker, and sums the results.
fn stream(
    records: &[u32],
    operator: impl for<'s> FnOnce(StreamVec<'s, u64, u32>) -> StreamVec<'s, u64, u32>,
) -> u32 {
    let allocator = timely::communication::Allocator::Thread(Default::default());
    let mut worker = timely::worker::Worker::new(timely::WorkerConfig::default(), allocator, None);
    let (mut input, probe, sum) =
        (InputHandleVec::new(), ProbeHandle::new(), Rc::new(Cell::new(0)));
    let counted = Rc::clone(&sum);
    worker.dataflow(|scope| {
        let results = operator(input.to_stream(scope)).inspect_core(move |event| {
            if let Ok((_, results)) = event {
                counted.set(checksum(counted.get(), results));
            }
        });
        results.probe_with(&probe);
    });
    for message in records.chunks(MESSAGE) {
        input.send_batch(&mut message.to_vec());
        worker.step();
    }
    drop(input);
    worker.step_while(|| !probe.done());
    sum.get()
}

pub fn run(table: &mut Table, device: &Device) -> Outcome {
    if !table.wants("timely") {
        return Ok(());
    }
    let is_gpu = device.kind() == DeviceKind::Gpu;
    let all: Vec<u32> = (0..if is_gpu { 128 } else { 4 } * BATCH as u32).collect();
    let [light, heavy] = if is_gpu { [100, 10_000] } else { [1, 100] };
    // Timely's `map` is timed on a shorter stream, since it is slow.
    for (records, rounds, beside_map) in
        [(&all[..], light, false), (&all[..], heavy, false), (&all[..4 * BATCH], 200, true)]
    {
        let operator = || {
            stream(records, |numbers| {
                numbers.map_kernel(BATCH, move |device, x, y| launch(device, rounds, x, y)).0
            })
        };
        let mut results = vec![0; BATCH];
        let mut direct = || {
            records.chunks(BATCH).try_fold(0, |sum, batch| {
                launch(device, rounds, batch, &mut results).map(|_| checksum(sum, &results))
            })
        };
        require(operator() == direct()?, "the operator")?;
        let ours = job_median(|| Outcome::Ok(operator()))?;
        let baseline = if beside_map {
            let mapped =
                || stream(records, |numbers| numbers.map(move |record| scramble(record, rounds)));
            require(mapped() == direct()?, "timely's map")?;
            Baseline::labelled("timely's map on one worker", job_median(|| Outcome::Ok(mapped()))?)
        } else {
            Baseline::labelled("direct launches", job_median(&mut direct)?).within(1.25)
        };
        let work = format!("timely operator, {} records, {rounds} iterations each", records.len());
        table.pair(&work, ours, baseline);
    }
    Ok(())
}
