//! Which of a kernel's CPU bodies run a job.
#![deny(unsafe_code)]

use crate::backend::Job;
use crate::body::{Body, Fast, LANES};
use crate::kernel::{Role, can_run_fast_bodies};
use crate::variant::{FormUsed, Reason, Variant};
use gpu_compiler::proof::Sharing;
use gpu_compiler::schedule::{Loops, Obstacle, Schedule};

/// An interleaved body keeps each work-item's arrays on the stack once for each lane.
const MOST_INTERLEAVED_BYTES: usize = 1024;

/// The bodies that the proof allows for a job.
pub struct ChosenBodies {
    /// The interleaved ones. Each takes what the lanes of those before it leave over.
    pub interleaved: Vec<Fast>,
    /// The one that takes the rest, item by item or group by group.
    pub last: Body,
    /// The work-items that a chunk is a multiple of, in dimensions 0 and 1.
    pub unit: [usize; 2],
    pub form_used: FormUsed,
}

/// How the job's threads use its arrays.
#[derive(Clone, Copy)]
pub struct Threading {
    /// Whether the device promises nothing about the order of work-items.
    pub is_unordered: bool,
    pub is_alone: bool,
    pub shares_bins: bool,
    /// Why every access to some array is observed, if it is.
    pub watch: Option<Reason>,
}

pub fn choose(job: &Job, threading: Threading) -> ChosenBodies {
    let (instance, cpu, strides) = (job.instance, &job.instance.cpu, job.proof.strides);
    if let Some(reason) = threading.watch.or_else(|| against_fast(job, threading.shares_bins)) {
        let form_used = FormUsed::all_checked(instance, reason);
        return ChosenBodies {
            interleaved: Vec::new(),
            last: cpu.checked,
            unit: [1, 1],
            form_used,
        };
    }
    let mut bodies = Vec::new();
    let mut reason = against_lanes(job, threading);
    if reason.is_none() {
        let (wants_block, wants_wide) = match job.forced_variant {
            Some(2) => (false, true),
            Some(3) => (false, false),
            Some(4) => (true, true),
            _ => (strides.rows_share_loads, !strides.are_scattered),
        };
        let [width, height, _] = job.tile.size();
        for (body, is_wanted) in [(cpu.block, wants_block), (cpu.wide, wants_wide), (cpu.few, true)]
        {
            bodies.extend(
                body.filter(|it| is_wanted && it.lanes[0] <= width && it.lanes[1] <= height),
            );
        }
        reason = bodies.is_empty().then_some(Reason::FewItems);
    }
    let lanes = bodies.first().map_or([1, 1], |it| it.lanes);
    // Each thread has its own copy of an array that is reduced.
    let is_direct = (threading.is_alone || !job.proof.sharing.contains(&Sharing::Unchecked))
        && job.forced_variant != Some(1);
    let last = cpu.plain.filter(|_| is_direct).or(cpu.shared).map_or(cpu.checked, |it| it.body);
    let variant = Variant { is_fast: true, schedule: Schedule { lanes, ..Schedule::PLAIN } };
    ChosenBodies {
        interleaved: bodies,
        last,
        // Every interleaved body gives a total `LANES` parts, so that its order is the same in all.
        unit: if lanes[0] > 1 && instance.reduces() { [LANES, 1] } else { lanes },
        form_used: FormUsed { variant, checks: Some(&instance.data_sites), reason },
    }
}

fn against_fast(job: &Job, shares_bins: bool) -> Option<Reason> {
    match (job.instance.cpu.shared, job.proof.needed_on_host) {
        _ if job.instance.is_grouped => Some(Reason::Kernel(Obstacle::Groups)),
        (None, _) if can_run_fast_bodies() => Some(Reason::DebugBuild),
        (None, _) => Some(Reason::OldProcessor),
        _ if job.forced_variant == Some(0) => Some(Reason::Forced),
        _ if job.proof.gave_up => Some(Reason::TooInvolved),
        (_, Some(site)) => Some(Reason::Unproved(site)),
        _ => shares_bins.then_some(Reason::LargeBins),
    }
}

fn against_lanes(job: &Job, threading: Threading) -> Option<Reason> {
    let (instance, cpu) = (job.instance, &job.instance.cpu);
    let may_share = cpu.forms.lanes_may_share && threading.is_unordered;
    Some(match (cpu.wide, job.proof.shared_array()) {
        _ if job.forced_variant == Some(1) => Reason::Forced,
        (_, Some(array)) if !may_share => Reason::SharedArray(array),
        (Some(_), _) if instance.reduces() && job.tile.range(0).len() < LANES => Reason::FewItems,
        (Some(_), _) if instance.private_bytes > MOST_INTERLEAVED_BYTES => {
            Reason::Kernel(Obstacle::PrivateArrays(MOST_INTERLEAVED_BYTES))
        }
        (Some(_), _) => return None,
        _ if instance.arrays.iter().any(|it| it.role == Role::Atomic) => {
            Reason::Kernel(Obstacle::Atomics)
        }
        _ => match instance.loops {
            Loops::None => Reason::Vectorised,
            Loops::Separate => Reason::Kernel(Obstacle::SeparateLoops),
            Loops::Shared => Reason::ClosedHelper,
        },
    })
}
