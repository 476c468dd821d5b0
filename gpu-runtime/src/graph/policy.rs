//! Chooses a plan's device by measuring it on each candidate.

use super::Plan;
use crate::profile::Probe;
use crate::{Device, DeviceKind, Error, Result};
use std::fmt;
use std::time::{Duration, Instant};

/// A device is tried until it has had this many executions or this much time.
const MOST_TRIALS: usize = 24;
const TRIAL_TIME: Duration = Duration::from_millis(300);

/// What a plan's device should be best at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Policy {
    /// One execution, with the programs built and the arrays in place.
    FastestWarm,
    /// The first execution, with its builds, allocations and copies.
    FastestEndToEnd,
}

/// Which device a [`Policy`] chose, and from what measurements. Its text says both.
#[derive(Clone, Debug)]
pub struct Decision {
    policy: Policy,
    device: Device,
    trials: Vec<(Device, Result<Duration>)>,
}

impl Decision {
    /// The device that the plan now has.
    #[must_use]
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Each candidate, with its time or the reason that it could not run the plan.
    pub fn trials(&self) -> &[(Device, Result<Duration>)] {
        &self.trials
    }
}

impl fmt::Display for Decision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} chose {}", self.policy, self.device.name())?;
        self.trials.iter().try_for_each(|(device, trial)| match trial {
            Ok(time) => write!(f, "\n  {}: {time:.3?}", device.name()),
            Err(error) => write!(f, "\n  {}: {error}", device.name()),
        })
    }
}

impl Plan {
    /// Measures the plan on every device that could be chosen for it, but `sequential`, and moves it
    /// to the best.
    ///
    /// # Errors
    /// As for [`Plan::choose_among`].
    pub fn choose_device(&mut self, policy: Policy) -> Result<Decision> {
        let mut candidates = Device::all();
        candidates.retain(|device| device.kind() != DeviceKind::Sequential);
        candidates.retain(|device| self.is_fast_math() || device.check_automatic_choice().is_ok());
        self.choose_among(policy, &candidates)
    }

    /// Measures the plan on each candidate, and moves it to the best. The trials run on copies of
    /// the arrays, so the plan's data is as it was, and they print nothing.
    ///
    /// # Errors
    /// If there are no candidates, the plan fails on all of them, or it shares buffers.
    pub fn choose_among(&mut self, policy: Policy, candidates: &[Device]) -> Result<Decision> {
        if let Some(device) = &self.layout.device {
            return Err(Error::refused(format_args!(
                "the plan shares buffers, so it stays on their device, {device}"
            )));
        }
        let trials: Vec<_> =
            candidates.iter().map(|device| (device.clone(), self.trial(policy, device))).collect();
        let timed =
            trials.iter().filter_map(|(device, trial)| Some((*trial.as_ref().ok()?, device)));
        let Some((_, best)) = timed.min_by_key(|(time, _)| *time) else {
            let first_error = trials.into_iter().find_map(|(_, trial)| trial.err());
            return Err(first_error.unwrap_or_else(|| {
                Error::refused("a policy needs at least one device to choose from")
            }));
        };
        let decision = Decision { policy, device: best.clone(), trials };
        log::info!("{decision}");
        self.on(&decision.device);
        Ok(decision)
    }

    fn trial(&self, policy: Policy, device: &Device) -> Result<Duration> {
        let started = Instant::now();
        let mut copy = self.copy_on(device)?;
        copy.execute()?;
        let mut best = started.elapsed();
        let warm = Instant::now();
        for _ in (0..MOST_TRIALS)
            .take_while(|_| policy == Policy::FastestWarm && warm.elapsed() < TRIAL_TIME)
        {
            let started = Instant::now();
            // A later execution may fault where the user's next one will not.
            if copy.execute().is_err() {
                break;
            }
            best = best.min(started.elapsed());
        }
        Ok(best)
    }

    /// A plan with the same data as this one has now.
    fn copy_on(&self, device: &Device) -> Result<Self> {
        let mut copy = Self::new(self.layout.clone());
        copy.on(device).set_fusing(self.fusing).profile(false);
        for task in &mut copy.layout.tasks {
            (task.options.progress, task.options.is_muted) = (None, true);
        }
        copy.prepare(device, Probe::OFF)?;
        for (at, replicas) in self.replicas.iter().enumerate().filter(|it| it.1.current().is_some())
        {
            let array = &self.layout.arrays[at];
            if let Some(users) = array.users.as_ref().filter(|_| !array.is_temporary) {
                let home = copy.home(users.start, device);
                // SAFETY: a copy from another device is waited for, and uses no host data.
                unsafe { copy.replicas[at].bring(array, &home, Some(replicas), Probe::OFF) }?;
            }
        }
        Ok(copy)
    }
}
