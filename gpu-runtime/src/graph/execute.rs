//! Executes a plan: each run of tasks on one device is queued whole and waited for once.

use super::prepare::Run;
use super::task::{Code, Operand};
use super::{Download, Plan, Upload};
use crate::algorithms::execute as algorithm;
use crate::array::ArgumentKind;
use crate::backend::LARGE_COPY;
use crate::device::{Claim, Part, Submission};
use crate::host_array::HostArray;
use crate::launch::{self, Request, Skipped};
use crate::profile::{Probe, Recorder};
use crate::{Device, Error, Profile, Result};
use std::ops::Range;

/// What one execution of a plan tells.
#[derive(Clone, Debug)]
pub struct Execution {
    device: Device,
    skipped: Vec<Skipped>,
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

    /// The measurements, if [`Plan::profile`] asked for them.
    #[must_use]
    pub fn profile(&self) -> Option<&Profile> {
        self.profile.as_ref()
    }
}

impl Plan {
    /// Builds the programs and allocates the arrays. It runs no kernel, and copies no data.
    ///
    /// # Errors
    /// If a task's device cannot run it or has too little memory.
    pub fn warm_up(&mut self) -> Result<Execution> {
        self.recorded(|_, _, _| Ok(()))
    }

    /// Uploads what is due, runs the tasks in order, downloads what is due, and waits.
    ///
    /// # Errors
    /// As for [`Plan::warm_up`], or if a task faults; the error names the task. The arrays that
    /// tasks write then hold unspecified values.
    pub fn execute(&mut self) -> Result<Execution> {
        self.recorded(|plan, device, probe| {
            let arrays = plan.replicas.iter_mut().zip(&plan.layout.arrays);
            arrays.filter(|it| it.1.upload == Upload::Every).for_each(|it| it.0.forget());
            // If a callback panics, the plan is left to be prepared again.
            let (was_warm, mut runs) = (plan.warm_on.take(), std::mem::take(&mut plan.runs));
            let ran = runs.iter_mut().try_for_each(|run| {
                // Queued copies may still be using the host's data.
                plan.run(run, device, probe).inspect_err(|_| drop(run.home.backend().finish()))
            });
            (plan.warm_on, plan.runs) = (was_warm, runs);
            ran?;
            if plan.warm_on.replace(device.clone()).as_ref() != Some(device) {
                plan.release();
            }
            Ok(())
        })
    }

    fn recorded(
        &mut self,
        work: impl FnOnce(&mut Self, &Device, Probe) -> Result<()>,
    ) -> Result<Execution> {
        let recorder = self
            .is_profiled
            .then(|| Recorder::new(self.layout.tasks.iter().map(|task| task.name.as_str())));
        self.layout.arrays.iter_mut().for_each(|array| array.host.settle());
        let probe = Probe::new(recorder.as_ref());
        let (device, skipped) = self.get_ready(probe)?;
        work(self, &device, probe)?;
        Ok(Execution { device, skipped, profile: recorder.as_ref().map(Recorder::finish) })
    }

    fn run(
        &mut self,
        Run { tasks, home, steps }: &mut Run,
        device: &Device,
        probe: Probe,
    ) -> Result<()> {
        // SAFETY: `execute` waits for the device before it returns.
        unsafe { self.bring_arrays(tasks.clone(), home, probe) }?;
        let claim = Claim::of(self.layout.tasks[tasks.clone()].iter().flat_map(|it| it.shared()))?;
        let mending = self.check_buffers(tasks.clone(), home)?;
        let named =
            |plan: &Self, (task, error): (usize, Error)| plan.layout.tasks[task].named(&error);
        let Some(steps) = steps else {
            let ran = self.run_alone(tasks.start, home, device, probe.of_task(tasks.start));
            ran.map_err(|error| named(self, (tasks.start, error)))?;
            mending.complete();
            return self.download_due(tasks.clone(), probe, |_| true).and(home.backend().finish());
        };
        steps.update_scalars(|task| match &self.layout.tasks[task].code {
            Code::Kernel(_, words) => Some(words),
            Code::Algorithm(_) => None,
        });
        let mut submission = Submission::open(home)?;
        // SAFETY: the arrays are on this device, and the plan's own or claimed. A warm plan moves
        // none, and `Graph::task` has refused aliases.
        let queued =
            unsafe { steps.submit(&mut submission, &|array| self.own(array, home), probe) };
        // Small copies join the queue. Large ones use the thread pool, which a submission may not.
        let queued = queued.map_err(|error| named(self, error)).and_then(|callbacks| {
            self.download_due(tasks.clone(), probe, |bytes| bytes < LARGE_COPY).map(|_| callbacks)
        });
        if let Some(fault) = submission.wait()? {
            return Err(named(self, (fault.task, fault.error)));
        }
        let callbacks = queued?;
        mending.complete();
        drop(claim);
        callbacks.call();
        match self.download_due(tasks.clone(), probe, |bytes| bytes >= LARGE_COPY)? {
            true => home.backend().finish(),
            false => Ok(()),
        }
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

    /// Where a task's arrays are, once they have been brought to its home.
    pub(super) fn parts(
        &self,
        task: usize,
        home: &Device,
    ) -> impl Iterator<Item = (Part<'_>, &Operand)> {
        self.layout.tasks[task].arrays.iter().filter_map(move |operand| {
            Some((operand.own().map(|it| self.own(it, home)).or(operand.source.shared())?, operand))
        })
    }

    /// Runs a launch in pieces, or an algorithm on the host.
    fn run_alone(&self, number: usize, home: &Device, device: &Device, probe: Probe) -> Result<()> {
        let (task, parts) = (&self.layout.tasks[number], self.parts(number, home));
        match &task.code {
            Code::Algorithm(recipe) => {
                let arrays = Vec::from_iter(parts.map(|it| ArgumentKind::Buffer(it.0)));
                // SAFETY: the arrays are the plan's own or claimed, and `Graph::task` has refused aliases.
                unsafe { algorithm::run_on(home, recipe, &arrays, probe) }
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
