//! Which of a kernel's CPU bodies run a job.
#![deny(unsafe_code)]

use crate::backend::Job;
use crate::body::{Bodies, Body, Fast, LANES};
use crate::kernel::{Role, can_run_fast_bodies};
use crate::variant::{Reason, Variant, VariantUsed};
use gpu_compiler::Loops;
use gpu_compiler::model::Obstacle;
use gpu_compiler::proof::{Sharing, Strides};
use gpu_compiler::schedule::Schedule;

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
    /// Whether the last lanes may take work-items that have run already.
    pub may_repeat: bool,
    pub used: VariantUsed,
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

pub fn choose(cpu: Bodies, job: &Job, threading: Threading) -> ChosenBodies {
    #[cfg(feature = "testing")]
    if let Some(force) = job.force {
        return forced(cpu, job, force, threading);
    }
    choose_among(cpu, job.proof.strides, job, threading)
}

/// Hides the bodies that the test does not ask for, or the strides that speak against the one it does.
#[cfg(feature = "testing")]
fn forced(
    mut cpu: Bodies,
    job: &Job,
    force: crate::variant::Force,
    threading: Threading,
) -> ChosenBodies {
    use crate::variant::Force;
    let mut strides = job.proof.strides;
    match force {
        Force::Checked => cpu.shared = None,
        Force::Plain => (cpu.wide, cpu.plain) = (None, None),
        Force::Interleaved(at) => {
            (strides.are_scattered, strides.rows_share_loads) = (at == 1, at == 2)
        }
        Force::ExactChecks | Force::Mapped { .. } => {}
    }
    let mut chosen = choose_among(cpu, strides, job, threading);
    chosen.used.reason = chosen.used.reason.and(Some(Reason::Forced));
    chosen
}

fn choose_among(cpu: Bodies, strides: Strides, job: &Job, threading: Threading) -> ChosenBodies {
    let instance = job.instance;
    if let Some(reason) = threading.watch.or_else(|| against_fast(&cpu, job, threading)) {
        let used = VariantUsed::all_checked(instance, reason);
        return ChosenBodies {
            interleaved: Vec::new(),
            last: cpu.checked,
            unit: [1, 1],
            may_repeat: false,
            used,
        };
    }
    let (against, [width, height, _]) = (against_lanes(&cpu, job, threading), job.tile.size());
    let suited = [
        cpu.block.filter(|_| strides.rows_share_loads),
        cpu.wide.filter(|_| !strides.are_scattered),
        cpu.few,
    ];
    let fits = |it: &Fast| against.is_none() && it.lanes[0] <= width && it.lanes[1] <= height;
    let interleaved = Vec::from_iter(suited.into_iter().flatten().filter(fits));
    let reason = interleaved.is_empty().then(|| against.unwrap_or(Reason::FewItems));
    let lanes = interleaved.first().map_or([1, 1], |it| it.lanes);
    // Each thread has its own copy of an array that is reduced.
    let is_direct = threading.is_alone || !job.proof.sharing.contains(&Sharing::Unchecked);
    let variant = Variant { is_fast: true, schedule: Schedule { lanes, ..Schedule::PLAIN } };
    ChosenBodies {
        interleaved,
        last: cpu.plain.filter(|_| is_direct).or(cpu.shared).map_or(cpu.checked, |it| it.body),
        // Every interleaved body gives a total `LANES` parts, so that its order is the same in all.
        unit: if lanes[0] > 1 && instance.reduces() { [LANES, 1] } else { lanes },
        may_repeat: cpu.variants.is_repeatable,
        used: VariantUsed { variant, checks: Some(&instance.data_sites), reason },
    }
}

fn against_fast(cpu: &Bodies, job: &Job, threading: Threading) -> Option<Reason> {
    match (cpu.shared, job.proof.needed_on_host) {
        _ if job.instance.is_grouped => Some(Reason::Kernel(Obstacle::Groups)),
        (None, _) if can_run_fast_bodies() => Some(Reason::DebugBuild),
        (None, _) => Some(Reason::OldProcessor),
        _ if job.proof.gave_up => Some(Reason::TooInvolved),
        (_, Some(site)) => Some(Reason::Unproved(site)),
        _ => threading.shares_bins.then_some(Reason::LargeBins),
    }
}

fn against_lanes(cpu: &Bodies, job: &Job, threading: Threading) -> Option<Reason> {
    let instance = job.instance;
    let may_share = cpu.variants.lanes_may_share && threading.is_unordered;
    Some(match (cpu.wide, job.proof.shared_array()) {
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
