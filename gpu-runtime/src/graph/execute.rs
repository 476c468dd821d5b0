//! Executes a plan: each run of tasks on one device is queued whole and waited for once.

use super::prepare::Run;
use super::task::{Code, Operand, Task};
use super::{Download, Plan, Upload};
use crate::algorithms::execute as algorithm;
use crate::array::ArgumentKind;
use crate::backend::LARGE_COPY;
use crate::device::{Claim, Part, Submission};
use crate::fusion::Sequence;
use crate::host_array::HostArray;
use crate::launch::{self, Request, Skipped};
use crate::profile::{Probe, Recorder};
use crate::steps::Callbacks;
use crate::{Device, Error, Profile, Result};
use std::ops::Range;

/// What one execution of a plan tells.
#[derive(Clone, Debug)]
pub struct Execution {
    device: Device,
    skipped: Vec<Skipped>,
    launches: usize,
    profile: Option<Profile>,
}

impl Execution {
    /// The plan's device, which ran the tasks that have none of their own.
    #[must_use]
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// The devices that were passed over, if this execution chose the plan's device.
    #[must_use]
    pub fn skipped(&self) -> &[Skipped] {
        &self.skipped
    }

    /// How many kernels ran: one for each pass of a task, one for all the tasks that are fused, and on
    /// a GPU several for an algorithm.
    #[must_use]
    pub fn launches(&self) -> usize {
        self.launches
    }

    /// The measurements, if [`Plan::profile`] asked for them.
    #[must_use]
    pub fn profile(&self) -> Option<&Profile> {
        self.profile.as_ref()
    }
}

impl Plan {
    /// Builds the programs and allocates the arrays. It runs no kernel, and copies no data. Fused
    /// steps are then built in the background.
    ///
    /// # Errors
    /// If a task is impossible, or its device cannot run it or has too little memory.
    pub fn warm_up(&mut self) -> Result<Execution> {
        self.execute_times(0)
    }

    /// Uploads what is due, runs the tasks in order, downloads what is due, and waits.
    ///
    /// # Errors
    /// As for [`Plan::warm_up`], or if a task faults; the error names the task. The arrays that
    /// tasks write then hold unspecified values. A launch that data or a new scalar has made
    /// impossible is found too late to refuse, and so is a fault.
    pub fn execute(&mut self) -> Result<Execution> {
        self.execute_times(1)
    }

    /// That many executions, with one wait and one download at the end. Each still has its own if the
    /// tasks are not all queued together, or one writes an array that is uploaded every time.
    ///
    /// # Errors
    /// As for [`Plan::execute`], with the first fault.
    pub fn execute_times(&mut self, times: usize) -> Result<Execution> {
        let recorder = self
            .is_profiled
            .then(|| Recorder::new(self.layout.tasks.iter().map(|task| task.name.as_str())));
        self.layout.arrays.iter_mut().for_each(|array| array.host.settle());
        let probe = Probe::new(recorder.as_ref());
        let (device, skipped) = self.get_ready(probe)?;
        let together = if times > 1 && self.can_queue_again() { times } else { 1 };
        let launches = total((0..times / together).map(|_| self.run_all(together, &device, probe)));
        self.runs.iter_mut().flat_map(|it| &mut it.sequence).for_each(Sequence::start_search);
        let (launches, mut profile) = (launches?, recorder.as_ref().map(Recorder::finish));
        if let Some(profile) = &mut profile {
            let seams = self.seams();
            profile.note_fusion(|name| Some(seams[self.layout.positions[name]]?.to_string()));
        }
        Ok(Execution { device, skipped, launches, profile })
    }

    /// Whether an execution can be queued behind another.
    fn can_queue_again(&self) -> bool {
        let mut arrays = self.layout.arrays.iter().zip(&self.replicas);
        matches!(self.runs[..], [Run { sequence: Some(_), .. }])
            && arrays.all(|(array, replicas)| {
                array.upload == Upload::First
                    || array.last_writer.is_none()
                    || replicas.is_in_sequence
            })
    }

    /// Gives the number of launches.
    fn run_all(&mut self, times: usize, device: &Device, probe: Probe) -> Result<usize> {
        let arrays = self.replicas.iter_mut().zip(&self.layout.arrays);
        arrays.filter(|it| it.1.upload == Upload::Every).for_each(|it| it.0.forget());
        // If a callback panics, the plan is left to be prepared again.
        let (was_warm, mut runs) = (self.warm_on.take(), std::mem::take(&mut self.runs));
        let ran = runs.iter_mut().map(|run| {
            // Queued copies may still be using the host's data.
            self.run(run, times, device, probe).inspect_err(|_| drop(run.home.backend().finish()))
        });
        let launches = total(ran);
        (self.warm_on, self.runs) = (was_warm, runs);
        if launches.is_ok() && std::mem::take(&mut self.has_leftovers) {
            self.release();
        }
        launches
    }

    fn run(
        &mut self,
        Run { tasks, home, sequence }: &mut Run,
        times: usize,
        device: &Device,
        probe: Probe,
    ) -> Result<usize> {
        // SAFETY: `execute` waits for the device before it returns.
        unsafe { self.bring_arrays(tasks.clone(), home, probe) }?;
        let claim = Claim::of(self.layout.tasks[tasks.clone()].iter().flat_map(|it| it.shared()))?;
        let mending = self.check_buffers(tasks.clone(), home)?;
        let named = |plan: &Self, (task, error): (usize, Error)| {
            plan.layout.tasks[task].named(&error.too_late())
        };
        let Some(sequence) = sequence else {
            let ran = self.run_alone(tasks.start, home, device, probe.of_task(tasks.start));
            ran.map_err(|error| named(self, (tasks.start, error)))?;
            mending.complete();
            self.download_due(tasks.clone(), probe, |_| true).and(home.backend().finish())?;
            let Task { code, options, .. } = &self.layout.tasks[tasks.start];
            return Ok(if let Code::Kernel(..) = code { options.passes } else { 1 });
        };
        sequence.update_scalars(|task| match &self.layout.tasks[task].code {
            Code::Kernel(_, words) => Some(words),
            Code::Algorithm(_) => None,
        });
        let (mut submission, mut callbacks, mut launches) =
            (Submission::open(home)?, Callbacks::default(), 0);
        let queued = submission.several_times(times, |submission| {
            // SAFETY: the arrays are on this device, and the plan's own or claimed. A warm plan moves
            // none, and `Graph::task` has refused aliases.
            let queued = unsafe {
                sequence.submit(submission, &|array| self.own(array, home), probe, &mut callbacks)
            };
            queued.map(|count| launches = count.saturating_add(launches))
        });
        // Small copies join the queue. Large ones use the thread pool, which a submission may not.
        let copied = queued
            .is_ok()
            .then(|| self.download_due(tasks.clone(), probe, |bytes| bytes < LARGE_COPY));
        let fault = submission.wait()?.map(|fault| (fault.task, fault.error));
        if let Some(failure) = fault.or(queued.err()) {
            return Err(named(self, sequence.after_failure(failure)));
        }
        copied.transpose()?;
        mending.complete();
        drop(claim);
        callbacks.call();
        if self.download_due(tasks.clone(), probe, |bytes| bytes >= LARGE_COPY)? {
            home.backend().finish()?;
        }
        Ok(launches)
    }

    /// Makes the arrays of some tasks current on their home, and notes which they will write.
    ///
    /// # Safety
    /// The host's data must not change or go until the device has finished.
    unsafe fn bring_arrays(
        &mut self,
        tasks: Range<usize>,
        home: &Device,
        probe: Probe,
    ) -> Result<()> {
        for number in tasks {
            for (array, writes) in self.layout.tasks[number].uses() {
                let (replicas, probe) = (&mut self.replicas[array], probe.of_task(number));
                if replicas.is_in_sequence {
                    continue;
                }
                // SAFETY: the caller's promise.
                unsafe { replicas.bring(&self.layout.arrays[array], home, None, probe) }?;
                if writes {
                    replicas.written_on(home);
                }
            }
        }
        Ok(())
    }

    /// One of the plan's own arrays, which has been brought to this device.
    fn own(&self, array: usize, home: &Device) -> Part<'_> {
        let storage = self.replicas[array].on(home).expect("the array has been brought");
        storage.first(self.layout.arrays[array].len)
    }

    /// What a task passes for one of its arrays, once that has been brought to its home. A sequence's
    /// temporary has only a length.
    pub(super) fn argument<'a>(&'a self, operand: &'a Operand, home: &Device) -> ArgumentKind<'a> {
        match (operand.source.shared(), operand.own().unwrap_or_default()) {
            (Some(part), _) => ArgumentKind::Buffer(part),
            (None, index) if self.replicas[index].is_in_sequence => {
                ArgumentKind::unplaced(self.layout.arrays[index].len)
            }
            (None, index) => ArgumentKind::Buffer(self.own(index, home)),
        }
    }

    /// Where the arrays of a task that runs alone are.
    fn parts(&self, task: usize, home: &Device) -> impl Iterator<Item = (Part<'_>, &Operand)> {
        self.layout.tasks[task].arrays.iter().filter_map(move |operand| {
            Some((operand.own().map(|it| self.own(it, home)).or(operand.source.shared())?, operand))
        })
    }

    /// Runs a launch in pieces, or an algorithm on the host.
    fn run_alone(&self, number: usize, home: &Device, device: &Device, probe: Probe) -> Result<()> {
        let (task, parts) = (&self.layout.tasks[number], self.parts(number, home));
        match &task.code {
            Code::Algorithm(outline) => {
                let arrays = Vec::from_iter(parts.map(|it| ArgumentKind::Buffer(it.0)));
                // SAFETY: the arrays are the plan's own or claimed, and `Graph::task` has refused aliases.
                unsafe { algorithm::run_on(home, outline, &arrays, probe) }
            }
            Code::Kernel(instance, words) => {
                let arrays = parts.filter_map(|(part, operand)| {
                    // SAFETY: a split task's home is `threads`, where the plan's own arrays are host memory.
                    Some(ArgumentKind::Host(unsafe {
                        HostArray::new(part.on_host(operand.element_bytes)?, part.len)
                    }))
                });
                let mut request = Request::of(instance, words, arrays, task.options.clone());
                request.options.is_profiled = probe.is_on();
                if request.options.across.is_none() {
                    request.options.device.get_or_insert_with(|| device.clone());
                }
                launch::run_probed(&request, probe).map(drop)
            }
        }
    }

    /// Queues the downloads of the arrays that these tasks are the last to write, if their size in
    /// bytes is `wanted`. Returns whether there were any.
    fn download_due(
        &mut self,
        tasks: Range<usize>,
        probe: Probe,
        wanted: fn(usize) -> bool,
    ) -> Result<bool> {
        let mut any = false;
        for writer in tasks {
            for (at, _) in self.layout.tasks[writer].uses().filter(|(_, writes)| *writes) {
                let array = &mut self.layout.arrays[at];
                if array.download == Download::Every
                    && array.last_writer == Some(writer)
                    && wanted(array.len * array.element.size())
                {
                    // SAFETY: `run` and `execute` wait for the device before they return.
                    unsafe {
                        self.replicas[at].download(array, 0..array.len, probe.of_task(writer))
                    }?;
                    any = true;
                }
            }
        }
        Ok(any)
    }
}

/// Adds the launches of some work that is done in turn, of which only the first can be refused.
fn total(mut counts: impl Iterator<Item = Result<usize>>) -> Result<usize> {
    let first = counts.next().unwrap_or(Ok(0))?;
    // A task with no work-items can have any number of passes.
    counts.try_fold(first, |total, count| Ok(count.map_err(Error::too_late)?.saturating_add(total)))
}
