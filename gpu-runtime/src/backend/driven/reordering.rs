//! The forms that take a `reorder` kernel's sums in another order: trees, and the matrix units.
//!
//! The choice goes by the whole launch alone, so that a launch always gets the same bits. For that
//! reason a launch waits for its form, which is a program of its own, to be built.
#![deny(unsafe_code)]

use super::Driven;
use super::build::Built;
use super::driver::Driver;
use crate::backend::Job;
use crate::backend::common::choice::{fits_mapping, unsuitable};
use crate::kernel::Instance;
use crate::sync::TryOnce;
use crate::{ErrorKind, Result};
use gpu_compiler::Target;
use gpu_compiler::emit::Request;
use gpu_compiler::schedule::{GroupCount, Mapping, Schedule, Variant, reordering};
use smallvec::SmallVec;

/// The work of an item from which it gets a tree, a group to itself, and several groups. Below the
/// first, its additions in order take less time than a tree takes to join its parts.
const LEAST_TREE_ITEM: f64 = 6e3;
const LEAST_LONE_ITEM: f64 = 48e3;
const LEAST_SPREAD_ITEM: f64 = 768e3;

/// A kernel's trees, for fewer and fewer items, and then its form for the matrix units.
pub struct Reordering<D: Driver>(Vec<Offer<D>>);

struct Offer<D: Driver> {
    mapping: Mapping,
    groups: GroupCount,
    program: TryOnce<Option<Built<D>>>,
}

impl<D: Driver> Offer<D> {
    fn schedule(&self) -> Schedule {
        Schedule::mapped(self.mapping)
    }

    /// `None` if it is beyond the device's limits. A failed build is an error, since a launch that
    /// went without its form in one process would have other bits there.
    fn program(&self, device: &Driven<D>, instance: &Instance) -> Result<Option<&Built<D>>> {
        let (forms, target) = (&[Variant::Tuned(self.schedule())], device.abilities.target);
        let request = Request {
            variants: forms,
            kept: &[],
            facts: None,
            target,
            only_group: None,
            has_comments: false,
        };
        let build = || {
            Built::new(device, instance, &request).map(Some).or_else(|error| {
                let error =
                    error.within(format_args!("a form of `{}` that reorders", instance.name()));
                if error.kind() != ErrorKind::Refused {
                    return Err(error);
                }
                log::warn!("{error}");
                Ok(None)
            })
        };
        self.program.get(build).map(Option::as_ref)
    }
}

impl<D: Driver> Reordering<D> {
    pub fn new(instance: &Instance, target: Target) -> Self {
        let offer = |(mapping, groups)| Offer { mapping, groups, program: TryOnce::new() };
        Self(reordering(instance, target).into_iter().map(offer).collect())
    }

    pub fn build_all(&self, device: &Driven<D>, instance: &Instance) -> Result<()> {
        self.0.iter().try_for_each(|offer| offer.program(device, instance).map(drop))
    }

    /// The program whose one entry runs the job, if that has a few long items or suits the matrix units.
    pub fn for_job(&self, device: &Driven<D>, job: &Job) -> Result<Option<&Built<D>>> {
        if self.0.is_empty() || job.forced_variant.is_some() {
            return Ok(None);
        }
        for offer in self.best_first(device.abilities.limits.compute_units as f64, job) {
            if let Some(built) = offer.program(device, job.instance)?
                && unsuitable(&built.entries[0], job).is_none()
            {
                return Ok(Some(built));
            }
        }
        Ok(None)
    }

    /// Those that are worth using for the job, on a device with this many compute units.
    fn best_first(&self, units: f64, job: &Job) -> SmallVec<[&Offer<D>; 5]> {
        let (items, work) = (job.size.iter().map(|it| *it as f64).product::<f64>(), job.proof.cost);
        let fitting = self.0.iter().filter(|it| fits_mapping(it.mapping, &it.groups, job));
        let (mut matrices, mut trees): (SmallVec<_>, SmallVec<[_; 5]>) =
            fitting.partition(|it| it.schedule().uses_matrix_units());
        // Blocks that are few, or nearly empty, are slower than other forms.
        matrices.retain(|it: &mut &Offer<D>| {
            let blocks = it.groups.of(job.size) as f64;
            let each = (it.mapping.threads() * it.schedule().lane_count()) as f64;
            16.0 * blocks >= units && 16.0 * items >= blocks * each
        });
        if work < LEAST_TREE_ITEM || items >= 64.0 * units {
            trees.clear();
        } else if work >= LEAST_LONE_ITEM && items <= 2.0 * units {
            trees.retain(|it| it.mapping.pieces() == 1 || work >= LEAST_SPREAD_ITEM);
        } else {
            // Items that would leave the device half empty get more helpers each.
            trees.truncate(if items <= 7.0 * units { 2 } else { 1 });
        }
        matrices.extend(trees.into_iter().rev());
        matrices
    }
}
