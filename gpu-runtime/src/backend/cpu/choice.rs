//! Which of a kernel's CPU bodies runs a job.
#![deny(unsafe_code)]

use crate::backend::Job;
use crate::body::{Body, LANES};
use crate::kernel::{Role, can_run_fast_bodies};
use crate::variant::{Hindrance, Manner, Variant};
use gpu_compiler::schedule::{Loops, Obstacle, Schedule};

/// An interleaved body keeps each work-item's arrays on the stack once for each lane.
const MOST_INTERLEAVED_BYTES: usize = 1024;

/// The fast body that the proof allows, with its number of lanes, and what to report.
pub fn choose(job: &Job, shares_bins: bool) -> (Option<(Body, usize)>, Manner) {
    let instance = job.instance;
    let checked = |hindrance| (None, Manner::all_checked(instance, hindrance));
    let fast = |body, lanes, hindrance| {
        let variant =
            Variant { is_fast: true, schedule: Schedule { lanes: [lanes, 1], ..Schedule::PLAIN } };
        (Some((body, lanes)), Manner { variant, checks: Some(&instance.data_sites), hindrance })
    };
    if let Some(hindrance) = against_fast(job, shares_bins) {
        return checked(hindrance);
    }
    let hindrance = match instance.cpu.interleaved {
        Some(_) if job.tile.range(0).len() < LANES => Hindrance::FewItems,
        Some(_) if instance.private_bytes > MOST_INTERLEAVED_BYTES => {
            Hindrance::Kernel(Obstacle::PrivateArrays(MOST_INTERLEAVED_BYTES))
        }
        Some(body) => return fast(body, LANES, None),
        None if instance.arrays.iter().any(|it| it.role == Role::Atomic) => {
            Hindrance::Kernel(Obstacle::Atomics)
        }
        None => match instance.loops {
            Loops::None => Hindrance::Vectorised,
            Loops::Separate => Hindrance::Kernel(Obstacle::SeparateLoops),
            Loops::Shared => Hindrance::ClosedHelper,
        },
    };
    instance.cpu.plain.map_or(checked(hindrance), |body| fast(body, 1, Some(hindrance)))
}

fn against_fast(job: &Job, shares_bins: bool) -> Option<Hindrance> {
    let (cpu, proof) = (&job.instance.cpu, job.proof);
    match (cpu.plain.or(cpu.interleaved), proof.needed_on_host, proof.shared_array) {
        _ if job.instance.is_grouped => Some(Hindrance::Kernel(Obstacle::Groups)),
        (None, ..) if can_run_fast_bodies() => Some(Hindrance::DebugBuild),
        (None, ..) => Some(Hindrance::OldProcessor),
        _ if job.forced_variant == Some(0) => Some(Hindrance::Forced),
        _ if proof.gave_up => Some(Hindrance::TooInvolved),
        (_, Some(site), _) => Some(Hindrance::Unproved(site)),
        (.., Some(array)) => Some(Hindrance::SharedArray(array)),
        _ => shares_bins.then_some(Hindrance::LargeBins),
    }
}
