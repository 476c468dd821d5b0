//! Gives a plan its device, lowers its tasks to steps, and frees what it no longer needs.
#![deny(unsafe_code)]

use super::Plan;
use super::task::{Code, Task};
use crate::device::chosen_by_environment;
use crate::launch::{self, Skipped, prepare_every_launch};
use crate::profile::Probe;
use crate::steps::Steps;
use crate::{Device, Error, Extent, Result};
use std::ops::Range;

/// Neighbouring tasks with one home, which are queued whole and waited for once.
pub struct Run {
    pub tasks: Range<usize>,
    pub home: Device,
    /// `None` for a task that runs alone.
    pub steps: Option<Steps>,
}

impl Plan {
    /// Chooses the plan's device if it has none, and makes every task ready to run.
    pub(super) fn get_ready(&mut self, probe: Probe) -> Result<(Device, Vec<Skipped>)> {
        let bound = match self.device.clone() {
            None => chosen_by_environment()?.cloned(),
            bound => bound,
        };
        let (device, skipped) = match bound {
            Some(device) => self.prepare(&device, probe).map(|()| (device, Vec::new()))?,
            None => {
                let (device, (), skipped) =
                    launch::first_willing(None, self.is_fast_math(), |device| {
                        self.prepare(device, probe).inspect_err(|_| {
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

    pub(super) fn prepare(&mut self, device: &Device, probe: Probe) -> Result<()> {
        if !probe.is_on() && self.warm_on.as_ref() == Some(device) {
            return device.backend().check_usable();
        }
        self.warm_on = None;
        self.runs.clear();
        if let Some(theirs) = self.layout.device.as_ref().filter(|it| *it != device) {
            return Err(Error::refused(format_args!(
                "the plan shares buffers on {theirs}, so it cannot move to {device}"
            )));
        }
        let mut runs = Vec::<Run>::new();
        for (number, task) in self.layout.tasks.iter().enumerate() {
            let (home, named) = (self.home(number, device), |error| task.named(&error));
            task.check_home(device).map_err(named)?;
            task.options.group.as_ref().map_or(Ok(()), Extent::check_group).map_err(named)?;
            if task.options.is_split() {
                prepare_split(task, device, probe.of_task(number)).map_err(named)?;
            }
            let is_alone = task.runs_alone(&home);
            let mut run =
                runs.pop_if(|it| !is_alone && it.steps.is_some() && it.home == home).unwrap_or(
                    Run { tasks: number..number, home, steps: (!is_alone).then(Steps::default) },
                );
            run.tasks.end += 1;
            run.steps.iter_mut().for_each(|steps| task.lower(number, steps));
            runs.push(run);
        }
        for Run { tasks, home, steps } in &mut runs {
            if let Some(steps) = steps {
                let named = |(task, error): (usize, Error)| {
                    self.layout.tasks[task].named(&error.within(home.name()))
                };
                steps.prepare(home, &|at| self.layout.arrays[at].len, probe).map_err(named)?;
                steps.expect_repeats(home);
            }
            for task in &self.layout.tasks[tasks.clone()] {
                for (array, _) in task.uses() {
                    let allocated = self.replicas[array].allocate(&self.layout.arrays[array], home);
                    allocated.map_err(|error| task.named(&error))?;
                }
            }
        }
        self.runs = runs;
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
    pub(super) fn release(&mut self) {
        let mut homes = Vec::new();
        for Run { home, .. } in &self.runs {
            homes.extend((!homes.contains(home)).then(|| home.clone()));
        }
        self.replicas.iter_mut().for_each(|it| it.release(|device| homes.contains(device)));
    }
}

/// Builds the kernel of a task that runs in pieces, for each device that may get some.
fn prepare_split(Task { code, options, .. }: &Task, device: &Device, probe: Probe) -> Result<()> {
    let Code::Kernel(instance, _) = code else { return Ok(()) };
    let alone = std::slice::from_ref(options.device.as_ref().unwrap_or(device));
    options.across.as_deref().unwrap_or(alone).iter().try_for_each(|runner| {
        let built = probe.build(runner, || prepare_every_launch(instance, options, runner));
        built.map_err(|error| error.within(runner.name()))
    })
}
