//! Gives a plan its device, lowers its tasks to steps, and frees what it no longer needs.
#![deny(unsafe_code)]

use super::Plan;
use super::replicas::Replicas;
use super::task::{Code, Task};
use crate::array::ArgumentKind;
use crate::device::chosen_by_environment;
use crate::fusion::{Sequence, Surroundings};
use crate::launch::{self, Request, Skipped, prepare_split};
use crate::profile::Probe;
use crate::steps::Steps;
use crate::{Device, Error, Extent, Result};
use std::ops::Range;

/// Neighbouring tasks with one home, which are queued whole and waited for once.
pub struct Run {
    pub tasks: Range<usize>,
    pub home: Device,
    /// `None` for a task that runs alone.
    pub sequence: Option<Sequence>,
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
        if self.warm_on.as_ref() == Some(device) {
            // A profile has a row for each task.
            for (number, task) in self.layout.tasks.iter().enumerate().take_while(|_| probe.is_on())
            {
                let probe = probe.of_task(number);
                task.runners(device).iter().try_for_each(|it| probe.build(it, || Ok(())))?;
            }
            return device.backend().check_usable();
        }
        self.warm_on = None;
        self.runs.clear();
        if let Some(theirs) = self.layout.device.as_ref().filter(|it| *it != device) {
            return Err(Error::refused(format_args!(
                "the plan shares buffers on {theirs}, so it cannot move to {device}"
            )));
        }
        let mut lowered = Vec::<(Range<usize>, Device, Option<Steps>)>::new();
        for (number, task) in self.layout.tasks.iter().enumerate() {
            let (home, named) = (self.home(number, device), |error| task.named(&error));
            task.check_home(device).map_err(named)?;
            task.options.group.as_ref().map_or(Ok(()), Extent::check_group).map_err(named)?;
            if let (Code::Kernel(instance, words), true) = (&task.code, task.options.is_split()) {
                let lens = task.uses().map(|(at, _)| self.layout.arrays[at].len);
                let arrays = lens.map(ArgumentKind::unplaced);
                let request = Request::of(instance, words, arrays, task.options.clone());
                prepare_split(&request, task.runners(device), probe.of_task(number))
                    .map_err(named)?;
            }
            let is_alone = task.runs_alone(&home);
            let (tasks, home, mut steps) = lowered
                .pop_if(|(_, theirs, steps)| !is_alone && steps.is_some() && *theirs == home)
                .unwrap_or((number..number, home, (!is_alone).then(Steps::default)));
            steps.iter_mut().for_each(|steps| task.lower(number, steps));
            lowered.push((tasks.start..number + 1, home, steps));
        }
        let runs =
            lowered.into_iter().map(|(tasks, home, steps)| self.run_of(tasks, home, steps, probe));
        self.runs = runs.collect::<Result<_>>()?;
        (self.warm_on, self.has_leftovers) = (Some(device.clone()), true);
        Ok(())
    }

    /// Builds the programs of some tasks, and allocates their arrays.
    fn run_of(
        &mut self,
        tasks: Range<usize>,
        home: Device,
        steps: Option<Steps>,
        probe: Probe,
    ) -> Result<Run> {
        let (layout, has_steps) = (&self.layout, steps.is_some());
        let temporary_bytes = |at: usize| {
            let array = &layout.arrays[at];
            let users = array.users.as_ref().filter(|_| array.is_temporary && has_steps)?;
            (tasks.start <= users.start && users.end <= tasks.end)
                .then(|| array.len.saturating_mul(array.element.size()))
        };
        let surroundings = Surroundings {
            fusing: self.fusing,
            len_of: &|at| layout.arrays[at].len,
            temporary_bytes: &temporary_bytes,
            is_launch: &|task| matches!(layout.tasks[task].code, Code::Kernel(..)),
        };
        let sequence =
            steps.map(|it| Sequence::prepare(it, &surroundings, &home, probe)).transpose();
        let sequence = sequence
            .map_err(|(task, error)| layout.tasks[task].named(&error.within(home.name())))?;
        for task in &layout.tasks[tasks.clone()] {
            for (array, _) in task.uses() {
                let replicas = &mut self.replicas[array];
                if temporary_bytes(array).is_some() {
                    *replicas = Replicas::in_sequence();
                } else {
                    replicas.is_in_sequence = false;
                    replicas
                        .allocate(&layout.arrays[array], &home)
                        .map_err(|it| task.named(&it))?;
                }
            }
        }
        Ok(Run { tasks, home, sequence })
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
