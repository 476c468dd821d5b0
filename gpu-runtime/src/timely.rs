//! Runs kernels on the streams of [Timely Dataflow](::timely), behind the `timely` feature.
//!
//! ```
//! use gpu_runtime::prelude::*;
//! use gpu_runtime::timely::MapKernel;
//! use timely::dataflow::operators::capture::Extract;
//! use timely::dataflow::operators::{Capture, ToStream};
//!
//! let captured = timely::example(|scope| {
//!     let numbers = (1..4u32).to_stream(scope).container::<Vec<_>>();
//!     let (squares, _failures) = numbers.map_kernel(1024, |device, x: &[u32], y: &mut [u32]| {
//!         gpu!(|i| y[i] = x[i] * x[i]).over(x.len()).on(device).run()
//!     });
//!     squares.capture()
//! });
//! assert_eq!(captured.extract()[0].1, [1, 4, 9]);
//! ```

use crate::device::{chosen_by_environment, listed};
use crate::{Device, Error, Result, Scalar};
use ::timely::container::CapacityContainerBuilder;
use ::timely::dataflow::StreamVec;
use ::timely::dataflow::channels::pact::Pipeline;
use ::timely::dataflow::operators::CapabilitySet;
use ::timely::dataflow::operators::generic::builder_rc::OperatorBuilder;
use ::timely::dataflow::operators::generic::{OutputBuilder, OutputBuilderSession};
use ::timely::progress::{Stamp, Timestamp};
use ::timely::worker::Worker;

/// The device that is this worker's share of its process's.
///
/// Workers take the devices of the best kind in turn: with two GPUs, even workers get one and odd
/// workers the other. With no OpenCL device that is threads. `GPU_RUNTIME_DEVICE` picks the kind
/// and the name that they share out.
///
/// # Errors
/// If `GPU_RUNTIME_DEVICE` matches no device.
pub fn device_for(worker: &Worker) -> Result<Device> {
    let chosen = chosen_by_environment().map_err(|error| in_worker(worker.index(), &error))?;
    let best = chosen.unwrap_or_else(|| &listed()[0]);
    if !best.is_opencl() {
        return Ok(best.clone());
    }
    let is_alike =
        |it: &&Device| it.kind() == best.kind() && (chosen.is_none() || it.name() == best.name());
    let alike: Vec<&Device> = listed().iter().filter(is_alike).collect();
    Ok(alike[worker.index() % alike.len()].clone())
}

/// An error with the number of the worker that had it in its text.
#[must_use]
pub fn in_worker(worker: usize, error: &Error) -> Error {
    error.within(format_args!("worker {worker}"))
}

/// The records of a batch whose launch failed, or those of them that have one timestamp.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Failure<I> {
    /// What went wrong, and in which worker.
    pub error: Error,
    /// The records, which have no results.
    pub records: Vec<I>,
}

/// Adds [`map_kernel`](MapKernel::map_kernel) to streams.
pub trait MapKernel<'scope, T: Timestamp, I> {
    /// Gathers records into batches of `batch` (at least 1), and has `launch` fill in one result
    /// for each, on the worker's device. A smaller batch runs once the time of a record in it is
    /// complete. The operator holds one batch, however many records and times are open.
    ///
    /// Each record comes out once, at its own timestamp: as its result in the first stream or, if
    /// its batch failed, inside a [`Failure`] in the second. Failures are also logged.
    fn map_kernel<O: Scalar, R>(
        self,
        batch: usize,
        launch: impl FnMut(&Device, &[I], &mut [O]) -> Result<R> + 'static,
    ) -> (StreamVec<'scope, T, O>, StreamVec<'scope, T, Failure<I>>);
}

type Output<'a, T, D> = OutputBuilderSession<'a, T, CapacityContainerBuilder<Vec<D>>>;

/// Records in a row that arrived with one timestamp, and the right to send at it on each output.
struct Run<T: Timestamp> {
    stamp: Stamp<T>,
    len: usize,
    capabilities: [CapabilitySet<T>; 2],
}

struct Batch<T: Timestamp, I, O, L> {
    worker: usize,
    device: Result<Device>,
    launch: L,
    records: Vec<I>,
    results: Vec<O>,
    runs: Vec<Run<T>>,
}

impl<T: Timestamp, I: 'static, O: Scalar, R, L: FnMut(&Device, &[I], &mut [O]) -> Result<R>>
    Batch<T, I, O, L>
{
    fn flush(&mut self, results: &mut Output<T, O>, failures: &mut Output<T, Failure<I>>) {
        self.results.clear();
        self.results.resize(self.records.len(), O::ZERO);
        let outcome = self.device.clone().and_then(|device| {
            (self.launch)(&device, &self.records, &mut self.results)
                .map_err(|error| in_worker(self.worker, &error))
        });
        let error = outcome.err().inspect(|error| log::error!("{error}"));
        let (mut records, mut done) = (self.records.drain(..), &self.results[..]);
        for Run { len, capabilities: [for_results, for_failures], .. } in self.runs.drain(..) {
            match error.clone() {
                Some(error) => failures
                    .session(&for_failures)
                    .give(Failure { error, records: records.by_ref().take(len).collect() }),
                None => {
                    // Small messages reuse the allocator's memory, where one large one would not.
                    let mut session = results.session(&for_results);
                    for part in done
                        .split_off(..len)
                        .unwrap_or_default()
                        .chunks(MESSAGE_BYTES / size_of::<O>())
                    {
                        session.give_container(&mut part.to_vec());
                    }
                }
            }
        }
    }
}

const MESSAGE_BYTES: usize = 64 << 10;

impl<'scope, T: Timestamp, I: 'static> MapKernel<'scope, T, I> for StreamVec<'scope, T, I> {
    fn map_kernel<O: Scalar, R>(
        self,
        batch: usize,
        launch: impl FnMut(&Device, &[I], &mut [O]) -> Result<R> + 'static,
    ) -> (StreamVec<'scope, T, O>, StreamVec<'scope, T, Failure<I>>) {
        let (size, worker) = (batch.max(1), self.scope().worker());
        let (records, results, runs) = (Vec::new(), Vec::new(), Vec::new());
        let mut batch = Batch {
            worker: worker.index(),
            device: device_for(worker),
            launch,
            records,
            results,
            runs,
        };
        let mut builder = OperatorBuilder::new("MapKernel".to_owned(), self.scope());
        let mut input = builder.new_input(self, Pipeline);
        let ((results, result_stream), (failures, failure_stream)) =
            (builder.new_output(), builder.new_output());
        let (mut results, mut failures) =
            (OutputBuilder::from(results), OutputBuilder::from(failures));
        builder.build(move |_| {
            move |frontiers| {
                let (mut results, mut failures) = (results.activate(), failures.activate());
                input.for_each(|capability, arrived: &mut Vec<I>| {
                    let mut arrived = arrived.drain(..);
                    while let len @ 1.. = arrived.len().min(size - batch.records.len()) {
                        batch.records.extend(arrived.by_ref().take(len));
                        match batch.runs.last_mut().filter(|run| run.stamp == *capability.stamp()) {
                            Some(run) => run.len += len,
                            None => {
                                let capabilities =
                                    [0, 1].map(|output| capability.retain_stamp(output));
                                batch.runs.push(Run {
                                    stamp: capability.stamp().clone(),
                                    len,
                                    capabilities,
                                });
                            }
                        }
                        if batch.records.len() == size {
                            batch.flush(&mut results, &mut failures);
                        }
                    }
                });
                let is_complete = |time: &T| !frontiers[0].less_equal(time);
                if batch.runs.iter().any(|run| {
                    run.stamp.iter().next().is_none() || run.stamp.iter().any(is_complete)
                }) {
                    batch.flush(&mut results, &mut failures);
                }
            }
        });
        (result_stream, failure_stream)
    }
}
