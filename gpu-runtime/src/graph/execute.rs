//! Executes a plan: each run of tasks on one device is queued whole and waited for once.

use super::replay::ReplayedRun;
use super::task::{Code, Operand, Source};
use super::{Download, Plan, Upload};
use crate::algorithms::execute as algorithm;
use crate::array::ArgumentKind;
use crate::backend::LARGE_COPY;
use crate::device::{Claim, Part, Submission};
use crate::host_array::HostArray;
use crate::kernel::Instance;
use crate::launch::{self, Request, Skipped};
use crate::profile::{Probe, Recorder};
use crate::value::Words;
use crate::{Device, Error, Profile, Progress, Result};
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
        self.recorded(|plan, device, recorder| {
            for (replicas, _) in plan
                .replicas
                .iter_mut()
                .zip(&plan.layout.arrays)
                .filter(|it| it.1.upload == Upload::Every)
            {
                replicas.forget();
            }
            let mut next = 0;
            while let Some(first) = plan.layout.tasks.get(next) {
                let home = plan.home(next, device);
                let joins = |at: &usize| {
                    !plan.layout.tasks[*at].runs_alone(&home) && plan.home(*at, device) == home
                };
                let end = if first.runs_alone(&home) {
                    next + 1
                } else {
                    (next..plan.layout.tasks.len()).take_while(joins).count() + next
                };
                let ran = plan.run(next..end, &home, device, recorder);
                // Queued copies may still be using the host's data.
                ran.inspect_err(|_| drop(home.backend().finish()))?;
                next = end;
            }
            if plan.warm_on.replace(device.clone()).as_ref() != Some(device) {
                plan.release(device);
            }
            Ok(())
        })
    }

    fn recorded(
        &mut self,
        work: impl FnOnce(&mut Self, &Device, Option<&Recorder>) -> Result<()>,
    ) -> Result<Execution> {
        let recorder = self
            .is_profiled
            .then(|| Recorder::new(self.layout.tasks.iter().map(|task| task.name.as_str())));
        self.layout.arrays.iter_mut().for_each(|array| array.host.settle());
        let (device, skipped) = self.get_ready(recorder.as_ref())?;
        work(self, &device, recorder.as_ref())?;
        Ok(Execution { device, skipped, profile: recorder.as_ref().map(Recorder::finish) })
    }

    fn run(
        &mut self,
        tasks: Range<usize>,
        home: &Device,
        device: &Device,
        recorder: Option<&Recorder>,
    ) -> Result<()> {
        // SAFETY: `execute` waits for the device before it returns.
        unsafe { self.bring_arrays(tasks.clone(), home, recorder) }?;
        let shared = || self.layout.tasks[tasks.clone()].iter().flat_map(|it| it.shared());
        let claim = Claim::of(shared())?;
        let mending = self.check_buffers(tasks.clone(), home)?;
        let named = |plan: &Self, task: usize, error: Error| plan.layout.tasks[task].named(&error);
        if self.layout.tasks[tasks.start].runs_alone(home) {
            let ran = self.run_alone(tasks.start, home, device, Probe::new(recorder, tasks.start));
            ran.map_err(|error| named(self, tasks.start, error))?;
            mending.complete();
            return self.download_due(tasks, recorder, |_| true).and(home.backend().finish());
        }
        let mut submission = Submission::open(home)?;
        let mut to_tell = Vec::new();
        let mut run =
            recorder.is_none().then(|| ReplayedRun::take(&mut self.runs, &tasks, home)).flatten();
        run.as_mut().map_or(Ok(()), ReplayedRun::begin)?;
        let mut waiting = tasks.clone();
        let queued = loop {
            if let Some(run) = &mut run {
                let rest = &self.layout.tasks[waiting.clone()];
                // SAFETY: the arrays are the plan's own or claimed, and a warm plan moves none.
                waiting.start += unsafe { run.repeat(waiting.start, rest, &mut submission) };
            }
            let Some(number) = waiting.next() else { break Ok(()) };
            let task = &self.layout.tasks[number];
            match self.submit(number, home, &mut submission, Probe::new(recorder, number)) {
                Ok(items) => to_tell.extend(task.options.progress.clone().zip(items)),
                Err(error) => break Err(task.named(&error)),
            }
            run.iter_mut().for_each(|run| run.keep(number, task, &mut submission));
        };
        let queued = queued.and(run.as_mut().map_or(Ok(()), ReplayedRun::end));
        self.runs.extend(run);
        // Small copies join the queue. Large ones use the thread pool, which a submission may not.
        let queued = queued
            .and_then(|()| self.download_due(tasks.clone(), recorder, |bytes| bytes < LARGE_COPY));
        if let Some(fault) = submission.wait()? {
            return Err(named(self, fault.task, fault.error));
        }
        queued?;
        mending.complete();
        drop(claim);
        to_tell.into_iter().for_each(|(callback, items)| callback(Progress::new(items, items)));
        match self.download_due(tasks, recorder, |bytes| bytes >= LARGE_COPY)? {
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
        recorder: Option<&Recorder>,
    ) -> Result<()> {
        for number in tasks {
            for (array, writes) in self.layout.tasks[number].uses() {
                let (replicas, probe) = (&mut self.replicas[array], Probe::new(recorder, number));
                // SAFETY: the caller's promise.
                unsafe { replicas.bring(&self.layout.arrays[array], home, None, probe) }?;
                if writes {
                    replicas.written_on(home);
                }
            }
        }
        Ok(())
    }

    /// Where a task's arrays are, once they have been brought to its home.
    pub(super) fn parts(
        &self,
        task: usize,
        home: &Device,
    ) -> impl Iterator<Item = (Part<'_>, &Operand)> {
        self.layout.tasks[task].arrays.iter().filter_map(move |operand| match operand.source {
            Source::Own(array) => {
                Some((self.replicas[array].on(home)?.first(self.layout.arrays[array].len), operand))
            }
            Source::Shared { .. } => Some((operand.shared()?, operand)),
        })
    }

    pub(super) fn request<'a>(
        &self,
        task: usize,
        instance: &'static Instance,
        words: &Words,
        arrays: impl Iterator<Item = ArgumentKind<'a>>,
    ) -> Request<'a> {
        let task = &self.layout.tasks[task];
        let mut request = Request::new(
            instance,
            launch::Options { is_profiled: self.is_profiled, ..task.options.clone() },
        );
        request.words.clone_from(words);
        arrays.for_each(|array| request.arrays.push(array));
        request
    }

    /// Runs a launch in pieces, or an algorithm on the host.
    fn run_alone(&self, number: usize, home: &Device, device: &Device, probe: Probe) -> Result<()> {
        let parts = self.parts(number, home);
        match &self.layout.tasks[number].code {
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
                let mut request = self.request(number, instance, words, arrays);
                if request.options.across.is_none() {
                    request.options.device.get_or_insert_with(|| device.clone());
                }
                launch::run_probed(&request, probe).map(drop)
            }
        }
    }

    /// Gives the task's work-items, if it may have a callback.
    fn submit(
        &self,
        number: usize,
        home: &Device,
        submission: &mut Submission,
        probe: Probe,
    ) -> Result<Option<u64>> {
        let parts = self.parts(number, home).map(|it| it.0);
        // SAFETY: the arrays are on this device, and the plan's own or claimed. `Graph::task` has refused aliases.
        unsafe {
            match &self.layout.tasks[number].code {
                Code::Kernel(instance, words) => launch::submit_in(
                    submission,
                    &self.request(number, instance, words, parts.map(ArgumentKind::Buffer)),
                    number,
                    probe,
                ),
                Code::Algorithm(recipe) => {
                    algorithm::submit_in(submission, recipe, &Vec::from_iter(parts), number, probe)
                        .map(|()| None)
                }
            }
        }
    }

    /// Queues the downloads of the arrays that these tasks are the last to write, if their size in
    /// bytes is `wanted`. Returns whether there were any.
    fn download_due(
        &mut self,
        tasks: Range<usize>,
        recorder: Option<&Recorder>,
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
                        self.replicas[at].download(
                            array,
                            0..array.len,
                            Probe::new(recorder, writer),
                        )
                    }?;
                    any = true;
                }
            }
        }
        Ok(any)
    }
}
