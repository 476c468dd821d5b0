//! Gives a plan its device, its programs and its arrays, and frees what it no longer needs.
#![deny(unsafe_code)]

use super::Plan;
use super::task::{Code, Task};
use crate::algorithms::execute as algorithm;
use crate::device::chosen_by_environment;
use crate::launch::{self, Skipped, prepare_to_queue};
use crate::profile::{Probe, Recorder};
use crate::{Device, Error, Extent, Result};
use smallvec::SmallVec;

impl Plan {
    /// Chooses the plan's device if it has none, and makes every task ready to run.
    pub(super) fn get_ready(
        &mut self,
        recorder: Option<&Recorder>,
    ) -> Result<(Device, Vec<Skipped>)> {
        let bound = match self.device.clone() {
            None => chosen_by_environment()?.cloned(),
            bound => bound,
        };
        let (device, skipped) = match bound {
            Some(device) => self.prepare(&device, recorder).map(|()| (device, Vec::new()))?,
            None => {
                let (device, (), skipped) =
                    launch::first_willing(None, self.is_fast_math(), |device| {
                        self.prepare(device, recorder).inspect_err(|_| {
                            self.replicas.iter_mut().for_each(|it| it.release(|_| false))
                        })
                    })
                    .map_err(|first| first.reason().clone())?;
                skipped.iter().for_each(|skipped| log::warn!("a plan {skipped}"));
                (device.clone(), skipped)
            }
        };
        self.device = Some(device.clone());
        Ok((device, skipped))
    }

    /// Whether all the tasks that run on the plan's device have `fast_math`.
    pub(super) fn is_fast_math(&self) -> bool {
        let is_its = |it: &&Task| it.options.device.is_none() && it.options.across.is_none();
        let mut tasks = self.layout.tasks.iter().filter(is_its);
        tasks.all(|it| matches!(it.code, Code::Kernel(kernel, _) if kernel.options.fast_math))
    }

    pub(super) fn prepare(&mut self, device: &Device, recorder: Option<&Recorder>) -> Result<()> {
        if recorder.is_none() && self.warm_on.as_ref() == Some(device) {
            return device.backend().check_usable();
        }
        self.warm_on = None;
        self.runs.clear();
        if let Some(theirs) = self.layout.device.as_ref().filter(|it| *it != device) {
            return Err(Error::refused(format_args!(
                "the plan shares buffers on {theirs}, so it cannot move to {device}"
            )));
        }
        for (number, task) in self.layout.tasks.iter().enumerate() {
            let (options, home) = (&task.options, self.home(number, device));
            let runners = options
                .across
                .as_deref()
                .unwrap_or(std::slice::from_ref(options.device.as_ref().unwrap_or(device)));
            let within = |error: Error| task.named(&error);
            task.check_home(device).map_err(within)?;
            options.group.as_ref().map_or(Ok(()), Extent::check_group).map_err(within)?;
            for runner in runners {
                let probe = Probe::new(recorder, number);
                let built = match &task.code {
                    Code::Kernel(instance, _) => probe.build(runner, || {
                        let on_device = prepare_to_queue(instance, options, runner)?;
                        runner
                            .backend()
                            .prepare_job(on_device.map_or(instance, |it| &it.nest), None)
                    }),
                    Code::Algorithm(recipe) => algorithm::build(runner, recipe, probe),
                };
                built.map_err(|error| within(error.within(runner.name())))?;
            }
            for (array, _) in task.uses() {
                self.replicas[array].allocate(&self.layout.arrays[array], &home).map_err(within)?;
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
    pub(super) fn release(&mut self, device: &Device) {
        let mut homes: SmallVec<[Device; 4]> = SmallVec::new();
        for home in (0..self.layout.tasks.len()).map(|task| self.home(task, device)) {
            if !homes.contains(&home) {
                homes.push(home);
            }
        }
        self.replicas
            .iter_mut()
            .for_each(|replicas| replicas.release(|device| homes.contains(device)));
    }
}
