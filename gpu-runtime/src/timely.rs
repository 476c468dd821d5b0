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
#![deny(unsafe_code)]

use crate::device::peers_of_preferred;
use crate::value::Value;
use crate::{Device, Element, Error, Result};
use ::timely::container::CapacityContainerBuilder;
use ::timely::dataflow::StreamVec;
use ::timely::dataflow::channels::pact::Pipeline;
use ::timely::dataflow::operators::CapabilitySet;
use ::timely::dataflow::operators::generic::builder_rc::OperatorBuilder;
use ::timely::dataflow::operators::generic::{OutputBuilder, OutputBuilderSession};
use ::timely::progress::{Stamp, Timestamp};
use ::timely::scheduling::SyncActivator;
use ::timely::worker::Worker;
use std::sync::mpsc::{Receiver, Sender, TryRecvError, channel};

/// The device that is this worker's share of its process's.
///
/// Workers take the devices of the best kind in turn: with two GPUs, even workers get one and odd
/// workers the other. An integrated GPU is left out beside a discrete one, and so is any device
/// that [`Device::preferred`] passes over. With no driver that is threads.
/// `GPU_RUNTIME_DEVICE` picks the kind and the name that they share out.
///
/// # Errors
/// As for [`Device::preferred`].
pub fn device_for(worker: &Worker) -> Result<Device> {
    let peers = peers_of_preferred().map_err(|error| in_worker(worker.index(), &error))?;
    Ok(peers[worker.index() % peers.len()].clone())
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
    /// complete. `launch` runs on a thread of its own while the next batch is gathered, so the
    /// operator holds at most three batches, however many records and times are open.
    ///
    /// Each record comes out once, at its own timestamp: as its result in the first stream or, if
    /// its batch failed, inside a [`Failure`] in the second. Failures are also logged.
    fn map_kernel<O: Element, R>(
        self,
        batch: usize,
        launch: impl FnMut(&Device, &[I], &mut [O]) -> Result<R> + Send + 'static,
    ) -> (StreamVec<'scope, T, O>, StreamVec<'scope, T, Failure<I>>);
}

type Output<'a, T, D> = OutputBuilderSession<'a, T, CapacityContainerBuilder<Vec<D>>>;

type Outputs<'a, T, I, O> = (Output<'a, T, O>, Output<'a, T, Failure<I>>);

/// Small messages reuse the allocator's memory, where one large one would not.
const MESSAGE_BYTES: usize = 64 << 10;
/// Passes a panic of the user's closure on to the worker, as any other operator would.
const PANICKED: &str = "the closure of `map_kernel` panicked";

/// Records in a row that arrived with one timestamp, and the right to send at it on each output.
struct Run<T: Timestamp> {
    stamp: Stamp<T>,
    len: usize,
    capabilities: [CapabilitySet<T>; 2],
}

/// A batch on its way to the launching thread and back.
struct Batch<I, O> {
    records: Vec<I>,
    results: Vec<O>,
    error: Option<Error>,
}

/// Gathers one batch on the worker's thread while another thread launches the one before it.
struct Pipe<T: Timestamp, I, O> {
    gathering: (Batch<I, O>, Vec<Run<T>>),
    /// The runs of the batch that is being launched; none if there is no such batch.
    launching: Vec<Run<T>>,
    /// The memory of the batch that came back last.
    spare: Option<Batch<I, O>>,
    to_launch: Sender<Batch<I, O>>,
    launched: Receiver<Batch<I, O>>,
}

impl<I, O> Default for Batch<I, O> {
    fn default() -> Self {
        Self { records: Vec::new(), results: Vec::new(), error: None }
    }
}

impl<T: Timestamp, I: Send + 'static, O: Element> Pipe<T, I, O> {
    fn new<R>(
        worker: &Worker,
        wake: SyncActivator,
        mut launch: impl FnMut(&Device, &[I], &mut [O]) -> Result<R> + Send + 'static,
    ) -> Self {
        let ((to_launch, batches), (done, launched)) = (channel::<Batch<I, O>>(), channel());
        let (index, device) = (worker.index(), device_for(worker));
        std::thread::spawn(move || {
            for mut batch in batches {
                batch.results.resize(batch.records.len(), Value::to_user(&O::Stored::ZEROED));
                let outcome = device.clone().and_then(|device| {
                    launch(&device, &batch.records, &mut batch.results)
                        .map_err(|error| in_worker(index, &error))
                });
                batch.error = outcome.err().inspect(|error| log::error!("{error}"));
                // Either fails only once the dataflow has been dropped.
                let _ = (done.send(batch), wake.activate());
            }
        });
        Self {
            gathering: Default::default(),
            launching: Vec::new(),
            spare: None,
            to_launch,
            launched,
        }
    }

    /// Starts the gathered batch, and sends on the one before it.
    fn flush(&mut self, outputs: &mut Outputs<T, I, O>) {
        let (batch, runs) = std::mem::replace(
            &mut self.gathering,
            (self.spare.take().unwrap_or_default(), Vec::new()),
        );
        // If the thread has gone, the next wait finds that out.
        let _ = self.to_launch.send(batch);
        self.collect(true, outputs);
        self.launching = runs;
    }

    /// Sends on the batch that is being launched, if it is done or `wait` is set.
    fn collect(&mut self, wait: bool, (results, failures): &mut Outputs<T, I, O>) {
        let mut batch = match (self.launching.is_empty(), wait) {
            (true, _) => return,
            (_, true) => self.launched.recv().unwrap_or_else(|_| panic!("{PANICKED}")),
            _ => match self.launched.try_recv() {
                Ok(batch) => batch,
                Err(TryRecvError::Empty) => return,
                Err(TryRecvError::Disconnected) => panic!("{PANICKED}"),
            },
        };
        let (mut records, mut done) = (batch.records.drain(..), &batch.results[..]);
        for Run { len, capabilities: [for_results, for_failures], .. } in self.launching.drain(..) {
            if let Some(error) = batch.error.clone() {
                failures
                    .session(&for_failures)
                    .give(Failure { error, records: records.by_ref().take(len).collect() });
                continue;
            }
            let mut session = results.session(&for_results);
            let in_a_message = MESSAGE_BYTES.div_ceil(size_of::<O>().max(1));
            for part in done.split_off(..len).unwrap_or_default().chunks(in_a_message) {
                session.give_container(&mut part.to_vec());
            }
        }
        drop(records);
        batch.results.clear();
        self.spare = Some(batch);
    }
}

impl<'scope, T: Timestamp, I: Send + 'static> MapKernel<'scope, T, I> for StreamVec<'scope, T, I> {
    fn map_kernel<O: Element, R>(
        self,
        batch: usize,
        launch: impl FnMut(&Device, &[I], &mut [O]) -> Result<R> + Send + 'static,
    ) -> (StreamVec<'scope, T, O>, StreamVec<'scope, T, Failure<I>>) {
        let (size, worker) = (batch.max(1), self.scope().worker());
        let mut builder = OperatorBuilder::new("MapKernel".to_owned(), self.scope());
        let mut pipe = Pipe::new(
            worker,
            worker.sync_activator_for(builder.operator_info().address.to_vec()),
            launch,
        );
        let mut input = builder.new_input(self, Pipeline);
        let ((results, result_stream), (failures, failure_stream)) =
            (builder.new_output(), builder.new_output());
        let (mut results, mut failures) =
            (OutputBuilder::from(results), OutputBuilder::from(failures));
        builder.build(move |_| {
            move |frontiers| {
                let outputs = &mut (results.activate(), failures.activate());
                input.for_each(|capability, arrived: &mut Vec<I>| {
                    while let (Batch { records, .. }, runs) = &mut pipe.gathering
                        && let len @ 1.. = arrived.len().min(size - records.len())
                    {
                        records.extend(arrived.drain(..len));
                        match runs.last_mut().filter(|run| run.stamp == *capability.stamp()) {
                            Some(run) => run.len += len,
                            None => {
                                let capabilities =
                                    [0, 1].map(|output| capability.retain_stamp(output));
                                runs.push(Run {
                                    stamp: capability.stamp().clone(),
                                    len,
                                    capabilities,
                                });
                            }
                        }
                        if records.len() == size {
                            pipe.flush(outputs);
                        }
                    }
                });
                let is_complete = |run: &Run<T>| {
                    run.stamp.iter().next().is_none()
                        || run.stamp.iter().any(|time| !frontiers[0].less_equal(time))
                };
                if pipe.gathering.1.iter().any(is_complete) {
                    pipe.flush(outputs);
                }
                pipe.collect(pipe.launching.iter().any(is_complete), outputs);
            }
        });
        (result_stream, failure_stream)
    }
}
