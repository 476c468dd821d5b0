//! The programs of one kernel on one device, and which of them runs a job.
//!
//! The first is built before any launch, and can run them all: it has the code as written, whose
//! checks a launch's mask turns on, and tuned forms with the checks that depend on data. A large
//! launch that needs other checks gets a program for exactly those, built in the background, and on a
//! GPU for its size of group too. So are the forms that are specialised to a GPU's repeated launches.

use super::Driven;
use super::arguments::BoundArguments;
use super::build::Built;
use super::driver::Driver;
use super::reordering::Reordering;
use super::specialisation::{Specialisation, Specialised};
use crate::Result;
use crate::backend::common::choice::{Entry, is_worth_tuning, unsuitable};
use crate::backend::common::launch_cache::LaunchCache;
use crate::backend::common::tuner::Tuner;
use crate::backend::{EXACT_VARIANT, Job};
use crate::kernel::Instance;
use crate::variant::Reason;
use gpu_compiler::Target;
use gpu_compiler::emit::Request;
use gpu_compiler::ir::SiteId;
use gpu_compiler::schedule::Candidates;
use std::sync::{Mutex, OnceLock};

/// How many other sets of checks, or sizes of group, get programs.
const MOST_LATER: usize = 12;

pub struct Programs<D: Driver> {
    /// Its first entry is the code as written.
    pub first: Built<D>,
    /// The schedules of its tuned forms.
    candidates: Candidates,
    only_group: Option<[usize; 3]>,
    later: [OnceLock<Later<D>>; MOST_LATER],
    pub reordering: Reordering<D>,
    pub specialised: Mutex<Vec<&'static Specialised<D>>>,
    /// Held from setting a kernel's arguments until it is queued.
    pub state: Mutex<State<D>>,
}

struct Later<D: Driver> {
    kept: Vec<SiteId>,
    only_group: Option<[usize; 3]>,
    /// `None` if the build failed.
    built: OnceLock<Option<(Built<D>, Option<Reason>)>>,
}

pub struct State<D: Driver> {
    /// The bytes of the `Launch` struct.
    pub launch: Vec<u8>,
    pub arguments: BoundArguments,
    pub launches: LaunchCache<D::Kernel>,
    pub tuner: Tuner,
    pub specialisation: Specialisation<D>,
}

/// One kernel on one device.
pub struct Builder<D: Driver> {
    pub device: &'static Driven<D>,
    pub instance: &'static Instance,
    pub programs: &'static Programs<D>,
}

impl<D: Driver> Clone for Builder<D> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<D: Driver> Copy for Builder<D> {}

impl<D: Driver> Builder<D> {
    pub fn target(self) -> Target {
        self.device.abilities.target
    }

    /// Tells this kernel and device from others.
    pub fn hash(self) -> u64 {
        self.programs.first.hash
    }
}

/// The entries among which a job's is chosen.
pub struct Selection<D: Driver> {
    pub built: &'static Built<D>,
    /// The first has the plain schedule.
    pub entries: &'static [Entry<D::Kernel>],
    /// Their checks, unless the mask decides.
    pub kept: Option<&'static [SiteId]>,
    /// Why none of them is fast and interleaved.
    pub reason: Option<Reason>,
    /// Whether a like job would always get the same.
    pub is_final: bool,
}

fn candidates<D: Driver>(device: &Driven<D>, instance: &Instance, kept: &[SiteId]) -> Candidates {
    let candidates = Candidates::of(instance, kept, device.abilities.target);
    #[cfg(feature = "testing")]
    let candidates =
        Candidates { schedules: crate::hooks::limited(candidates.schedules), ..candidates };
    candidates
}

fn has_all(kept: &[SiteId], needed: &[SiteId]) -> bool {
    needed.iter().all(|site| kept.binary_search(site).is_ok())
}

impl<D: Driver> Programs<D> {
    /// With `only_group`, the programs take groups of no other size.
    pub fn new(
        device: &Driven<D>,
        instance: &Instance,
        only_group: Option<[usize; 3]>,
    ) -> Result<Self> {
        let (kept, target) = (&instance.data_sites[..], device.abilities.target);
        let candidates = candidates(device, instance, kept);
        let forms = candidates.first_forms();
        let request = Request {
            variants: &forms,
            kept,
            facts: None,
            target,
            only_group,
            has_comments: false,
        };
        let first = Built::new(device, instance, &request)?;
        Ok(Self {
            first,
            candidates,
            only_group,
            later: Default::default(),
            reordering: Reordering::new(instance, target),
            specialised: Mutex::default(),
            state: Mutex::new(State {
                launch: Vec::new(),
                arguments: BoundArguments::default(),
                launches: LaunchCache::default(),
                tuner: Tuner::default(),
                specialisation: Specialisation::new(),
            }),
        })
    }

    /// The best entries that are ready for the job. It may start to build better ones.
    pub fn select(&'static self, device: &'static Driven<D>, job: &Job) -> Selection<D> {
        let (needed, guessed) = (&job.proof.unproved[..], &job.instance.data_sites[..]);
        let as_written = |reason| Selection {
            built: &self.first,
            entries: &self.first.entries[..1],
            kept: None,
            reason: Some(reason),
            is_final: true,
        };
        let tuned = || Selection {
            entries: &self.first.entries[1..],
            kept: Some(guessed),
            reason: self.candidates.obstacle.map(Reason::Kernel),
            ..as_written(Reason::Forced)
        };
        let meanwhile =
            |reason| if has_all(guessed, needed) { tuned() } else { as_written(reason) };
        // A GPU's compiler makes much of a group's size.
        let only_group = job.group.filter(|_| job.instance.is_grouped && !device.is_cpu);
        let gains_nothing = only_group == self.only_group
            || job.forced_variant.map_or(!is_worth_tuning(job), |it| it != EXACT_VARIANT);
        let selection = match job.forced_variant {
            Some(0) => as_written(Reason::Forced),
            _ if needed == guessed && gains_nothing => tuned(),
            Some(forced) if forced != EXACT_VARIANT => meanwhile(Reason::Forced),
            None if !is_worth_tuning(job) => meanwhile(Reason::LittleWork),
            _ => match self.later(device, job, only_group).map(|it| (it, it.built.get())) {
                Some((later, Some(Some((built, reason))))) => Selection {
                    built,
                    entries: &built.entries,
                    kept: Some(&later.kept),
                    reason: *reason,
                    is_final: true,
                },
                Some((.., None)) => Selection { is_final: false, ..meanwhile(Reason::Building) },
                Some(_) => meanwhile(Reason::FailedBuild),
                None => meanwhile(Reason::ManyPrograms),
            },
        };
        unsuitable(&selection.entries[0], job).map_or(selection, as_written)
    }

    /// The place for the program with the job's unproved checks, whose build has now begun.
    fn later(
        &'static self,
        device: &'static Driven<D>,
        job: &Job,
        only_group: Option<[usize; 3]>,
    ) -> Option<&'static Later<D>> {
        let (instance, needed, mut is_new) = (job.instance, &job.proof.unproved, false);
        let mut places = self.later.iter().map(|place| {
            place.get_or_init(|| {
                is_new = true;
                Later { kept: needed.clone(), only_group, built: OnceLock::new() }
            })
        });
        let later = places.find(|later| later.kept == *needed && later.only_group == only_group)?;
        let build = move || _ = later.built.get_or_init(|| self.build(device, instance, later));
        if job.forced_variant.is_some() {
            build();
        } else if is_new && let Err(error) = device.builds.start(build) {
            log::warn!("no thread can start to build kernel `{}`: {error}", instance.name());
            later.built.get_or_init(|| None);
        }
        Some(later)
    }

    fn build(
        &self,
        device: &Driven<D>,
        instance: &Instance,
        later: &Later<D>,
    ) -> Option<(Built<D>, Option<Reason>)> {
        let kept = &later.kept[..];
        // A float total's order must not depend on whether this program is ready.
        let (forms, reason) = match instance.has_float_total() {
            true if !has_all(&instance.data_sites, kept) => {
                (self.candidates.forms().take(1).collect(), Some(Reason::FloatOrder))
            }
            is_fixed => {
                let candidates = if is_fixed {
                    self.candidates.clone()
                } else {
                    candidates(device, instance, kept)
                };
                (candidates.forms().collect::<Vec<_>>(), candidates.obstacle.map(Reason::Kernel))
            }
        };
        let (target, only_group) = (device.abilities.target, later.only_group);
        let request = Request {
            variants: &forms,
            kept,
            facts: None,
            target,
            only_group,
            has_comments: false,
        };
        let warn = |error: &_| {
            log::warn!("a tuned form of kernel `{}` cannot be built: {error}", instance.name())
        };
        Some((Built::new(device, instance, &request).inspect_err(warn).ok()?, reason))
    }
}
