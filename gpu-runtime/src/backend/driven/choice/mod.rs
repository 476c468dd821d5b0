//! Chooses the variant that runs a job.
//!
//! A variant that reorders sums is chosen by the launch alone, so that a launch always gets the same
//! bits, and is waited for. All others give the same bits as each other, so the best that is built
//! runs while better ones are built, and the [`Autotuner`] then times them.
#![deny(unsafe_code)]

mod autotuner;
mod class;
#[cfg(feature = "testing")]
mod forced;
mod term_order;
mod trials;

pub use autotuner::{Autotuner, TuningId};

use super::driver::Driver;
use super::pieces;
use super::programs::{BuildState, Built, Entry, Programs, Scope, has_all};
use crate::backend::Job;
use crate::range::Tile;
use crate::variant::{Reason, VariantUsed};
use crate::{ErrorKind, Result, lock};
use gpu_compiler::model::{Obstacle, Workload};
use gpu_compiler::schedule::{GroupCount, Mapping, Teamwork};
use smallvec::SmallVec;

/// A variant, and the most threads in each of its groups.
pub struct Choice<D: Driver> {
    pub program: &'static Built<D>,
    pub entry: &'static Entry<D::Kernel>,
    pub group_items: usize,
}

impl<D: Driver> Copy for Choice<D> {}

impl<D: Driver> Clone for Choice<D> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<D: Driver> PartialEq for Choice<D> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.entry, other.entry) && self.group_items == other.group_items
    }
}

impl<D: Driver> Choice<D> {
    /// The parts of a tile, each with its variant: an interleaved one takes what it fills exactly,
    /// and the plain one takes the edges.
    pub fn parts(self, tile: Tile) -> impl Iterator<Item = (&'static Entry<D::Kernel>, Tile)> {
        let ([width, height], plain) =
            (self.entry.variant.schedule.unit(), &self.program.entries[0]);
        let (upper, lower) = tile.split_multiple(1, height);
        let (whole, right) = upper.split_multiple(0, width);
        [(self.entry, whole), (plain, right), (plain, lower)]
            .into_iter()
            .filter(|it| !it.1.is_empty())
    }
}

pub struct Decision<D: Driver> {
    pub choice: Choice<D>,
    /// Why no faster variant runs. It is reported unless the variant is interleaved.
    reason: Reason,
    /// Set if the job is to be timed.
    pub trial: Option<TuningId>,
    /// Whether a like job would always get the same.
    pub is_final: bool,
}

impl<D: Driver> Decision<D> {
    fn settled(choice: Choice<D>, reason: Reason) -> Self {
        Self { choice, reason, trial: None, is_final: true }
    }

    fn final_if(self, holds: bool) -> Self {
        Self { is_final: self.is_final && holds, ..self }
    }

    pub fn used(&self, programs: &Programs<D>, job: &Job) -> VariantUsed {
        let (variant, checks) = (self.choice.entry.variant, &self.choice.program.checks[..]);
        let shares = |it: Mapping| !matches!(it.teamwork, Teamwork::Alone { .. });
        let lacks_teamwork = variant.is_fast && !variant.schedule.mapping.is_some_and(shares);
        let unscheduled =
            programs.workload(job).unscheduled(job.is_narrow()).filter(|_| lacks_teamwork);
        VariantUsed {
            variant,
            checks: variant.is_fast.then_some(checks),
            reason: unscheduled
                .map(Reason::Unscheduled)
                .or((!variant.is_interleaved()).then_some(self.reason)),
        }
    }
}

/// The choices for a job among the variants that take nothing for granted but their checks.
pub struct General<D: Driver> {
    /// The best guess first. There is only one where measuring could not pay or could change a bit.
    choices: SmallVec<[Choice<D>; 6]>,
    /// Why none is fast and interleaved, if that has a cause of its own.
    obstacle: Option<Reason>,
    /// Whether no better program is being built for them.
    is_final: bool,
}

impl<D: Driver> General<D> {
    /// Runs the best guess, for this reason.
    fn guess(&self, reason: Reason) -> Decision<D> {
        Decision::settled(self.choices[0], self.obstacle.unwrap_or(reason)).final_if(self.is_final)
    }
}

impl<D: Driver> Programs<D> {
    pub fn choose(&'static self, job: &Job) -> Result<Decision<D>> {
        #[cfg(feature = "testing")]
        if let Some(force) = job.force {
            return self.forced(job, force).map(|it| Decision::settled(it, Reason::Forced));
        }
        if let Some(order) = self.instance.ancestry.term_order {
            return self
                .in_order(job, order)
                .map(|it| Decision::settled(it, Reason::Kernel(Obstacle::FloatOrder)));
        }
        if let Some(choice) = self.reordering(job)? {
            return Ok(Decision::settled(choice, Reason::FewItems));
        }
        let general = self.general(job)?;
        Ok(match general.choices.len() > 1 || self.workload(job).is_worth_specialising() {
            true => lock(&self.autotuner).decide(self, job, &general),
            false => general.guess(Reason::LittleWork),
        })
    }

    fn workload(&self, job: &Job) -> Workload<'_> {
        Workload {
            kernel: self.instance,
            target: &self.device.abilities.target,
            range: job.size,
            size: job.tile.size(),
            item_cost: job.proof.cost,
            has_group: job.group.is_some(),
        }
    }

    /// The variant that reorders the job's sums, if it has a few long items or suits the matrix units.
    pub fn reordering(&'static self, job: &Job) -> Result<Option<Choice<D>>> {
        let fitting = self.reorderings.iter().filter(|it| fits_mapping(it.0, &it.1, job));
        for mapping in self.workload(job).best_reorderings(fitting) {
            if let Some(choice) = self.reordered(mapping)?.and_then(|it| self.last_of(it, job)) {
                return Ok(Some(choice));
            }
        }
        Ok(None)
    }

    /// `None` if the program is beyond the device's limits. A failed build is an error, since a
    /// launch that went without its variant in one process would have other bits there.
    pub fn reordered(&self, mapping: Mapping) -> Result<Option<&Built<D>>> {
        match self.built(Scope::Reordering(mapping)) {
            Err(error) if error.kind() == ErrorKind::Refused => {
                log::debug!("{error}");
                Ok(None)
            }
            built => built.map(Some),
        }
    }

    /// The scope of the program with just the job's unproved checks, unless `first` is known to be
    /// that one, with all its variants.
    fn exact_scope(&self, first: &Built<D>, job: &Job) -> Option<Scope> {
        let (checks, group) = (&job.proof.unproved, self.group_to_build_for(job.group));
        (*checks != first.checks || self.starts_plain())
            .then(|| Scope::Checks(checks.clone(), group))
    }

    /// The choices in the best program that is ready. It may start to build a better one.
    fn general(&'static self, job: &Job) -> Result<General<D>> {
        let first = self.awaited(job.group, &job.proof.unproved)?;
        let scope = self.workload(job).is_worth_tuning().then(|| self.exact_scope(first, job));
        let (program, lack) = match scope.flatten().map(|it| Some(self.start(self.if_room(it)?))) {
            None => (first, Reason::LittleWork),
            Some(None) => (first, Reason::ManyPrograms),
            Some(Some(BuildState::Failed)) => (first, Reason::FailedBuild),
            Some(Some(BuildState::Building)) => (first, Reason::Building),
            Some(Some(BuildState::Ready(exact))) => (exact, Reason::LittleWork),
        };
        let general = match self.choices_in(program, job) {
            Ok(general) => general,
            Err(reason) => General {
                choices: smallvec::smallvec![self.as_written(job)?],
                obstacle: Some(reason.unwrap_or(lack)),
                is_final: true,
            },
        };
        Ok(General { is_final: lack != Reason::Building, ..general })
    }

    /// The variant that a program was built for, which is its last, if it can run the job.
    fn last_of(&self, program: &'static Built<D>, job: &Job) -> Option<Choice<D>> {
        let entry = program.entries.last().filter(|it| unsuitable(it, job).is_none())?;
        Some(Choice {
            program,
            entry,
            group_items: self.device.abilities.target.profile.launches.group,
        })
    }

    fn as_written(&'static self, job: &Job) -> Result<Choice<D>> {
        let (program, group_items) =
            (self.for_any_launch(job.group)?, self.workload(job).group_items());
        Ok(Choice { program, entry: &program.entries[0], group_items })
    }

    /// Fails if the program's fast variants cannot run the job; with no reason if they lack a check.
    fn choices_in(
        &self,
        program: &'static Built<D>,
        job: &Job,
    ) -> Result<General<D>, Option<Reason>> {
        let (work, fast) = (self.workload(job), &program.entries);
        if !has_all(&program.checks, &job.proof.unproved) {
            return Err(None);
        }
        unsuitable(&fast[0], job).map_or(Ok(()), |reason| Err(Some(reason)))?;
        let against = |entry: &Entry<D::Kernel>| match unsuitable(entry, job) {
            _ if !work.is_worth_tuning() => Some(Reason::LittleWork),
            None if !work.fills_device(entry.variant.schedule) => Some(Reason::FewItems),
            reason => reason,
        };
        let choice = |entry, group_items| Choice { program, entry, group_items };
        let usable = fast[1..].iter().filter(|it| against(it).is_none()).chain([&fast[0]]);
        let least_interleaved = fast.iter().rfind(|it| it.variant.is_interleaved());
        Ok(General {
            choices: work.trials_of(usable, choice),
            obstacle: program.obstacle.map(Reason::Kernel).or_else(|| against(least_interleaved?)),
            is_final: true,
        })
    }
}

/// Whether a mapped variant has room for the job.
fn fits_mapping(mapping: Mapping, groups: &GroupCount, job: &Job) -> bool {
    job.is_narrow()
        && pieces::is_one(groups.of(job.tile.size()), mapping.threads())
        && mapping.has_room_for(job.tile.items())
        && (!mapping.reorders() || job.proof.unproved.is_empty())
}

/// Why a variant cannot run the job.
fn unsuitable<K>(entry: &Entry<K>, job: &Job) -> Option<Reason> {
    let (schedule, size) = (entry.variant.schedule, job.tile.size());
    let group_items = job.required_group().map_or(0, |group| group.iter().product());
    if let Some((mapping, groups)) = schedule.mapping.zip(entry.groups.as_ref()) {
        let fits = fits_mapping(mapping, groups, job) && mapping.threads() <= entry.most_items;
        (!fits).then_some(Reason::LargeSizes)
    } else if (0..2).any(|it| size[it] < schedule.unit()[it]) {
        Some(Reason::FewItems)
    } else if group_items > entry.most_items {
        Some(Reason::LargeGroup)
    } else {
        (schedule.narrow && !job.is_narrow()).then_some(Reason::LargeSizes)
    }
}
