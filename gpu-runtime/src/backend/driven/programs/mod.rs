//! The one list of a kernel's programs on a device, each built for some of its launches.

pub mod background;
mod build;
pub mod disk_cache;

pub use build::{Built, Entry};

use super::Driven;
use super::choice::Autotuner;
use super::dispatch::Queueing;
use super::driver::Driver;
use crate::Result;
use crate::kernel::Instance;
use crate::sync::{Registry, TryOnce};
use gpu_compiler::ir::SiteId;
use gpu_compiler::model::{Candidates, Obstacle};
use gpu_compiler::schedule::{Facts, GroupCount, Mapping, Request, Schedule, Variant};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

/// How many programs for other sets of checks, or sizes of group, one kernel gets.
const MOST_FOR_CHECKS: usize = 12;
/// How many specialised ones it gets.
const MOST_SPECIALISED: usize = 64;

/// With this many checks, the code as written takes a driver seconds, and soon minutes.
const MANY_SITES: usize = 512;

/// The launches that a program is for.
#[derive(Clone, PartialEq)]
pub enum Scope {
    /// Those that prove all the checks that depend on no data. It has the general variants, or only the
    /// plain one if the kernel `starts_plain`. It may be for one size of group, as may the next two.
    Usual(Option<[usize; 3]>),
    /// All of them. It has the code as written, whose checks a launch's mask turns on. That takes a
    /// driver several times as long to build.
    AnyLaunch(Option<[usize; 3]>),
    /// Those that leave just these checks unproved. It has the general variants.
    Checks(Vec<SiteId>, Option<[usize; 3]>),
    /// Those whose sums this mapping takes in another order.
    Reordering(Mapping),
    /// Those of which the facts hold.
    Specialised(Schedule, Facts),
}

pub struct Programs<D: Driver> {
    pub device: &'static Driven<D>,
    pub instance: &'static Instance,
    list: Registry<Scope, Program<D>>,
    /// The mappings that reorder its sums, each with the groups that it needs.
    pub reorderings: Vec<(Mapping, GroupCount)>,
    pub autotuner: Mutex<Autotuner<D>>,
    /// Held from setting an entry point's arguments until it is queued.
    pub queueing: Mutex<Queueing<D>>,
}

pub struct Program<D: Driver> {
    scope: Scope,
    built: TryOnce<Built<D>>,
    /// Whether a build in the background has been started, and whether that has failed.
    has_started: AtomicBool,
    has_failed: AtomicBool,
}

pub enum BuildState<D: Driver> {
    Building,
    Failed,
    Ready(&'static Built<D>),
}

impl<D: Driver> Program<D> {
    pub fn state(&'static self) -> BuildState<D> {
        match self.built.if_made() {
            Some(built) => BuildState::Ready(built),
            None if self.has_failed.load(Ordering::Relaxed) => BuildState::Failed,
            None => BuildState::Building,
        }
    }
}

impl<D: Driver> Programs<D> {
    pub fn new(device: &'static Driven<D>, instance: &'static Instance) -> Self {
        Self {
            device,
            instance,
            list: Registry::new(),
            reorderings: gpu_compiler::model::reordering(instance, device.abilities.target),
            autotuner: Mutex::default(),
            queueing: Mutex::default(),
        }
    }

    fn program(&self, scope: Scope) -> &Program<D> {
        self.list.get(&scope, || Program {
            scope: scope.clone(),
            built: TryOnce::new(),
            has_started: AtomicBool::new(false),
            has_failed: AtomicBool::new(false),
        })
    }

    /// The scope's place in the list, unless the kernel has too many of its kind.
    pub fn if_room(&self, scope: Scope) -> Option<&Program<D>> {
        let most = match scope {
            Scope::Specialised(..) => MOST_SPECIALISED,
            _ => MOST_FOR_CHECKS,
        };
        let kind = std::mem::discriminant(&scope);
        let alike = self.list.keys().filter(|it| std::mem::discriminant(*it) == kind);
        (alike.take_while(|it| **it != scope).count() < most).then(|| self.program(scope))
    }

    /// The scope's program, which it waits for.
    pub fn built(&self, scope: Scope) -> Result<&Built<D>> {
        self.wait_for(self.program(scope))
    }

    pub fn wait_for<'a>(&self, program: &'a Program<D>) -> Result<&'a Built<D>> {
        program.built.get(|| self.build(&program.scope))
    }

    /// Has a program built in the background, unless that has begun.
    pub fn start(&'static self, program: &'static Program<D>) -> BuildState<D> {
        let fail = move |error: &dyn std::fmt::Display| {
            // Whoever needs one of the others waits for it, and is given the error.
            if matches!(program.scope, Scope::Checks(..) | Scope::Specialised(..)) {
                log::warn!(
                    "a variant of kernel `{}` cannot be built: {error}",
                    self.instance.name()
                );
            }
            program.has_failed.store(true, Ordering::Relaxed);
        };
        let build = move || drop(self.wait_for(program).inspect_err(|error| fail(error)));
        if program.built.if_made().is_none() && !program.has_started.swap(true, Ordering::Relaxed) {
            self.device.builds.start(build).unwrap_or_else(|error| fail(&error));
        }
        program.state()
    }

    /// Starts on all that launches with these unproved checks may wait for.
    pub fn start_all(&'static self, unproved: &[SiteId]) {
        let needs_masks =
            !has_all(&self.instance.data_sites, unproved) && !self.prefers_exact_checks(unproved);
        let masked = needs_masks.then_some(Scope::AnyLaunch(None));
        let reordered = self.reorderings.iter().map(|it| Scope::Reordering(it.0));
        for scope in masked.into_iter().chain([Scope::Usual(None)]).chain(reordered) {
            self.start(self.program(scope));
        }
    }

    /// Whether a program with just these checks is built much sooner than the code as written.
    fn prefers_exact_checks(&self, unproved: &[SiteId]) -> bool {
        self.instance.sites.len() >= MANY_SITES.max(2 * unproved.len())
    }

    /// The program of general variants that a launch waits for. If that lacks some of the launch's
    /// checks, the launch also needs the one [for any launch](Self::for_any_launch).
    pub fn awaited(&self, group: Option<[usize; 3]>, unproved: &[SiteId]) -> Result<&Built<D>> {
        let usual = self.usual(group)?;
        let wants_exact = !has_all(&usual.checks, unproved) && self.prefers_exact_checks(unproved);
        let scope =
            wants_exact.then(|| Scope::Checks(unproved.to_vec(), self.group_to_build_for(group)));
        Ok(scope.and_then(|it| self.wait_for(self.if_room(it)?).ok()).unwrap_or(usual))
    }

    /// The program that every launch with this group waits for.
    pub fn usual(&self, group: Option<[usize; 3]>) -> Result<&Built<D>> {
        self.with_room_for(group, Scope::Usual)
    }

    /// The program that can run any launch with this group.
    pub fn for_any_launch(&self, group: Option<[usize; 3]>) -> Result<&Built<D>> {
        self.with_room_for(group, Scope::AnyLaunch)
    }

    /// A GPU's driver may give a kernel so many registers that a large group does not fit, or promise
    /// less than would fit. Such a group gets a program that is built for its size.
    fn with_room_for(
        &self,
        group: Option<[usize; 3]>,
        scope: fn(Option<[usize; 3]>) -> Scope,
    ) -> Result<&Built<D>> {
        let general = self.built(scope(None))?;
        match self.group_to_build_for(group) {
            Some(group) if group.iter().product::<usize>() > general.entries[0].most_items => {
                self.built(scope(Some(group)))
            }
            _ => Ok(general),
        }
    }

    /// Whether the usual program has only the plain variant. A launch that is worth tuning gets a program
    /// for its size of group anyway, and that has the others.
    pub fn starts_plain(&self) -> bool {
        self.instance.is_grouped && !self.device.is_cpu
    }

    /// A launch's group, if a program gains from being built for it.
    pub fn group_to_build_for(&self, group: Option<[usize; 3]>) -> Option<[usize; 3]> {
        group.filter(|_| self.starts_plain())
    }

    fn build(&self, scope: &Scope) -> Result<Built<D>> {
        let (instance, target) = (self.instance, self.device.abilities.target);
        let guessed = &instance.data_sites[..];
        let build = |variants: &[Variant], kept: &[SiteId], facts, only_group, obstacle| {
            let request = Request { facts, only_group, ..Request::new(variants, kept, target) };
            Built::new(self.device, instance, &request, obstacle)
        };
        match scope {
            Scope::Usual(group) if self.starts_plain() => {
                let obstacle = Some(Obstacle::Groups);
                build(&[Variant::Tuned(Schedule::PLAIN)], guessed, None, *group, obstacle)
            }
            Scope::Usual(group) => self.build(&Scope::Checks(guessed.to_vec(), *group)),
            Scope::AnyLaunch(group) => build(&[Variant::AsWritten], guessed, None, *group, None),
            Scope::Checks(checks, group) => {
                // A float total's order must not depend on whether this program is ready.
                let is_fixed = instance.has_float_total();
                let mut general =
                    Candidates::of(instance, if is_fixed { guessed } else { checks }, target);
                if is_fixed && !checks.iter().all(|it| guessed.contains(it)) {
                    general.schedules.truncate(1);
                    general.obstacle = Some(Obstacle::FloatOrder);
                }
                if let Some(order) = instance.ancestry.term_order {
                    general.schedules = vec![Schedule::PLAIN, order.schedule];
                    general.schedules.dedup();
                }
                build(&Vec::from_iter(general.variants()), checks, None, *group, general.obstacle)
            }
            Scope::Reordering(mapping) => {
                build(&[Variant::Tuned(Schedule::mapped(*mapping))], &[], None, None, None).map_err(
                    |it| {
                        it.within(format_args!("a variant of `{}` that reorders", instance.name()))
                    },
                )
            }
            Scope::Specialised(schedule, facts) => {
                // With no mapping, the plain variant takes the edges.
                let variants = [Schedule::PLAIN, *schedule].map(Variant::Tuned);
                let variants = &variants[usize::from(schedule.mapping.is_some())..];
                build(variants, &facts.kept, Some(facts), None, None)
            }
        }
    }
}

/// Whether some checks, which are in order, include all those that are unproved.
pub fn has_all(checks: &[SiteId], unproved: &[SiteId]) -> bool {
    unproved.iter().all(|site| checks.binary_search(site).is_ok())
}
