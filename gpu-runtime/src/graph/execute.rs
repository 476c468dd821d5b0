//! Executes a plan: each run of tasks on one device is queued whole and waited for once.

use super::held::Held;
use super::{Download, Plan, Upload};
use crate::array::ArgumentKind;
use crate::backend::{Bound, LARGE_COPY};
use crate::device::Part;
use crate::device::{Session, chosen_by_environment, listed};
use crate::host_array::HostArray;
use crate::launch::{self, Request, Skipped, Task, prepare_to_queue, repeat};
use crate::profile::{Probe, Recorder};
use crate::{Device, Error, Extent, Profile, Progress, Result};
use smallvec::SmallVec;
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
            for (held, _) in plan
                .held
                .iter_mut()
                .zip(&plan.layout.arrays)
                .filter(|it| it.1.upload == Upload::Every)
            {
                held.forget();
            }
            let mut next = 0;
            while let Some(first) = plan.layout.tasks.get(next) {
                let home = plan.home(next, device);
                let joins = |at: &usize| {
                    !plan.layout.tasks[*at].options.is_split() && plan.home(*at, device) == home
                };
                let is_split = first.options.is_split();
                let end = if is_split {
                    next + 1
                } else {
                    (next..plan.layout.tasks.len()).take_while(joins).count() + next
                };
                let ran = plan.run(next..end, &home, device, recorder);
                // Queued copies may still be using the host's data.
                ran.inspect_err(|_| drop(home.backend().finish()))?;
                next = end;
            }
            plan.release(device);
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
        Ok(Execution { device, skipped, profile: recorder.map(Recorder::finish) })
    }

    /// Chooses the plan's device if it has none, and makes every task ready to run.
    fn get_ready(&mut self, recorder: Option<&Recorder>) -> Result<(Device, Vec<Skipped>)> {
        let bound = match self.device.clone() {
            None => chosen_by_environment()?.cloned(),
            bound => bound,
        };
        let (device, skipped) = match bound {
            Some(device) => self.prepare(&device, recorder).map(|()| (device, Vec::new()))?,
            None => {
                let (device, (), skipped) = launch::first_willing(listed(), |device| {
                    self.prepare(device, recorder)
                        .inspect_err(|_| self.held.iter_mut().for_each(|it| it.release(|_| false)))
                })?;
                skipped.iter().for_each(|skipped| log::warn!("a plan {skipped}"));
                (device.clone(), skipped)
            }
        };
        self.device = Some(device.clone());
        Ok((device, skipped))
    }

    pub(super) fn prepare(&mut self, device: &Device, recorder: Option<&Recorder>) -> Result<()> {
        for (number, task) in self.layout.tasks.iter().enumerate() {
            let (options, home) = (&task.options, self.home(number, device));
            let runners = options
                .across
                .as_deref()
                .unwrap_or(std::slice::from_ref(options.device.as_ref().unwrap_or(device)));
            let within = |error: Error| error.within(format_args!("task `{}`", task.name));
            options.group.as_ref().map_or(Ok(()), Extent::check_group).map_err(within)?;
            for runner in runners {
                let built = Probe::new(recorder, number)
                    .build(runner, || prepare_to_queue(task.instance, options, runner).map(drop));
                built.map_err(|error| within(error.within(runner.name())))?;
            }
            for &array in &task.arrays {
                self.held[array].allocate(&self.layout.arrays[array], &home).map_err(within)?;
            }
        }
        Ok(())
    }

    /// Where a task's arrays must be. Those of a split task are in the host's memory.
    pub(super) fn home(&self, task: usize, device: &Device) -> Device {
        let options = &self.layout.tasks[task].options;
        if options.is_split() {
            Device::threads()
        } else {
            options.device.as_ref().unwrap_or(device).clone()
        }
    }

    /// Frees what a migration has left behind.
    fn release(&mut self, device: &Device) {
        let mut homes: SmallVec<[Device; 4]> = SmallVec::new();
        for home in (0..self.layout.tasks.len()).map(|task| self.home(task, device)) {
            if !homes.contains(&home) {
                homes.push(home);
            }
        }
        self.held.iter_mut().for_each(|held| held.release(|device| homes.contains(device)));
    }

    fn run(
        &mut self,
        tasks: Range<usize>,
        home: &Device,
        device: &Device,
        recorder: Option<&Recorder>,
    ) -> Result<()> {
        for number in tasks.clone() {
            for (array, writes) in self.layout.tasks[number].uses() {
                let held = &mut self.held[array];
                // SAFETY: `execute` waits for the device before it returns.
                unsafe {
                    held.bring(&self.layout.arrays[array], home, None, Probe::new(recorder, number))
                }?;
                if writes {
                    held.written_on(home);
                }
            }
        }
        let named = |plan: &Self, task: usize, error: Error| {
            error.within(format_args!("task `{}`", plan.layout.tasks[task].name))
        };
        if self.layout.tasks[tasks.start].options.is_split() {
            // SAFETY: a split task's home is `threads`, and `request` gives whole arrays.
            let mut request =
                self.request(tasks.start, home, |part| unsafe { host_argument(part) });
            if request.options.across.is_none() {
                request.options.device.get_or_insert_with(|| device.clone());
            }
            let ran = launch::run_probed(&request, Probe::new(recorder, tasks.start));
            ran.map_err(|error| named(self, tasks.start, error))?;
            drop(request);
            return self.download_due(tasks, recorder, |_| true).map(drop);
        }
        let mut session = Session::open(home)?;
        let mut to_tell = Vec::new();
        let queued = tasks.clone().try_for_each(|number| {
            let items = self.submit(number, home, &mut session, Probe::new(recorder, number));
            let callback = self.layout.tasks[number].options.progress.clone();
            to_tell.extend(callback.zip(items.as_ref().ok().copied().flatten()));
            items.map(drop).map_err(|error| named(self, number, error))
        });
        // Small copies join the queue. Large ones use the thread pool, which a session may not.
        let queued = queued
            .and_then(|()| self.download_due(tasks.clone(), recorder, |bytes| bytes < LARGE_COPY));
        if let Some(fault) = session.wait()? {
            return Err(named(self, fault.task, fault.error));
        }
        queued?;
        to_tell.into_iter().for_each(|(callback, items)| callback(Progress::new(items, items)));
        match self.download_due(tasks, recorder, |bytes| bytes >= LARGE_COPY)? {
            true => home.backend().finish(),
            false => Ok(()),
        }
    }

    fn request<'a>(
        &'a self,
        task: usize,
        home: &Device,
        argument: fn(Part<'a>) -> ArgumentKind<'a>,
    ) -> Request<'a> {
        let task = &self.layout.tasks[task];
        let part = |&array: &usize| {
            Some(Part {
                storage: Held::on(&self.held[array], home)?,
                offset: 0,
                len: self.layout.arrays[array].len,
            })
        };
        let options = launch::Options { is_profiled: self.is_profiled, ..task.options.clone() };
        let mut request = Request::new(task.instance, options);
        request.words.clone_from(&task.words);
        task.arrays.iter().filter_map(part).for_each(|part| request.arrays.push(argument(part)));
        request
    }

    /// Gives the task's work-items, unless it repeats a launch, which one with a callback never does.
    fn submit(
        &self,
        number: usize,
        home: &Device,
        session: &mut Session,
        probe: Probe,
    ) -> Result<Option<u64>> {
        let request = self.request(number, home, ArgumentKind::Buffer);
        if repeat::submit(&request, session, number, |_| ())? {
            return Ok(None);
        }
        let on_device = prepare_to_queue(request.instance, &request.options, home)?;
        let task = Task::queued(&request, on_device, session)?;
        let arrays: SmallVec<[Bound; 8]> =
            request.buffers().map(|(_, part)| part.bound()).collect();
        // SAFETY: the arrays are whole and on this device, and `Graph::task` has refused aliases.
        probe.kernel(home, || unsafe { task.submit(session, &arrays, None, number) })?;
        Ok(Some(task.first.range.items() as u64))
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
                        self.held[at].download(array, 0..array.len, Probe::new(recorder, writer))
                    }?;
                    any = true;
                }
            }
        }
        Ok(any)
    }
}

/// A whole array of the `threads` device, as the host memory that it is.
///
/// # Safety
/// The part must be all of a storage on one of the host's devices.
unsafe fn host_argument(part: Part<'_>) -> ArgumentKind<'_> {
    let start = part
        .storage
        .memory
        .block()
        .map_or(std::ptr::NonNull::<u64>::dangling().as_ptr().cast(), |it| it.handle.cast());
    // SAFETY: the caller's promise makes the handle the address of the elements.
    ArgumentKind::Host(unsafe { HostArray::new(start, part.len) })
}
