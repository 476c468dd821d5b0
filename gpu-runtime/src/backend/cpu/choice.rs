//! Which of a kernel's CPU bodies run a job.
#![deny(unsafe_code)]

use super::interior;
use crate::backend::Job;
use crate::body::{Bodies, Body, Fast, LANES};
use crate::kernel::{Role, can_run_fast_bodies};
use crate::range::Tile;
use crate::variant::{Reason, Variant, VariantUsed};
use gpu_compiler::Loops;
use gpu_compiler::model::Obstacle;
use gpu_compiler::proof::{Sharing, Strides};
use gpu_compiler::schedule::Schedule;

/// An interleaved body keeps each work-item's arrays on the stack once for each lane.
const MOST_INTERLEAVED_BYTES: usize = 1024;
/// Lanes are taken to be at least this many times as fast, and so may leave some threads idle.
const LEAST_GAIN: f64 = 2.0;

/// The bodies that the proof allows for a job.
pub struct ChosenBodies {
    /// The interleaved ones. Each takes what the lanes of those before it leave over.
    pub interleaved: Vec<Fast>,
    /// The one that takes the rest, item by item or group by group.
    pub last: Body,
    /// If those are only for some work-items: which, and the checked body for the others.
    pub interior: Option<(Tile, Body)>,
    /// The work-items that a chunk is a multiple of, in dimensions 0 and 1.
    pub unit: [usize; 2],
    /// Whether the last lanes may take work-items that have run already.
    pub may_repeat: bool,
    /// Whether the autotuner may pass over interleaved bodies, which would change the order of a sum.
    pub may_be_timed: bool,
    used: VariantUsed,
}

impl ChosenBodies {
    /// How a job runs that passes over this many of the interleaved bodies.
    pub fn used(&self, candidate: usize) -> VariantUsed {
        let mut used = self.used;
        if candidate > 0 {
            let first = self.interleaved.get(candidate);
            used.variant.schedule.lanes = first.map_or([1, 1], |it| it.lanes);
            used.reason = first.is_none().then_some(Reason::Timed);
        }
        used
    }
}

/// How the job's threads use its arrays.
#[derive(Clone, Copy)]
pub struct Threading {
    /// Whether the device promises nothing about the order of work-items.
    pub is_unordered: bool,
    pub threads: usize,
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
        Force::Untuned | Force::ExactChecks | Force::Mapped { .. } => {}
    }
    let mut chosen = choose_among(cpu, strides, job, threading);
    chosen.used.reason = chosen.used.reason.and(Some(Reason::Forced));
    ChosenBodies { may_be_timed: false, ..chosen }
}

fn choose_among(cpu: Bodies, strides: Strides, job: &Job, threading: Threading) -> ChosenBodies {
    let instance = job.instance;
    let against = threading.watch.or_else(|| against_fast(&cpu, job));
    let may_be_cut = matches!(against, Some(Reason::Unproved(_))) && threading.is_unordered;
    let interior = may_be_cut.then(|| interior::of(job)).flatten();
    if let (Some(reason), None) = (against, interior) {
        let used = VariantUsed::all_checked(instance, reason);
        return ChosenBodies {
            interleaved: Vec::new(),
            last: cpu.checked,
            interior: None,
            unit: [1, 1],
            may_repeat: false,
            may_be_timed: false,
            used,
        };
    }
    let (against, [width, height, _]) = (against_lanes(&cpu, job, threading), job.tile.size());
    let suited = [
        cpu.block.filter(|_| strides.rows_share_loads),
        cpu.wide.filter(|_| !strides.are_scattered),
        cpu.few,
    ];
    // The order of a total must not depend on the number of threads.
    let has_totals = instance.partial_words() > 0;
    let keeps_threads_busy = |lanes: usize| {
        has_totals || job.tile.items() / lanes as f64 * LEAST_GAIN >= threading.threads as f64
    };
    let fits = |&Fast { lanes: [columns, rows], .. }: &Fast| {
        against.is_none()
            && columns <= width
            && rows <= height
            && keeps_threads_busy(columns * rows)
    };
    let interleaved = Vec::from_iter(suited.into_iter().flatten().filter(fits));
    let reason = interleaved.is_empty().then(|| against.unwrap_or(Reason::FewItems));
    let lanes = interleaved.first().map_or([1, 1], |it| it.lanes);
    let is_direct = threading.threads == 1
        || !(threading.shares_bins || job.proof.sharing.contains(&Sharing::Unchecked));
    let variant = Variant { is_fast: true, schedule: Schedule { lanes, ..Schedule::PLAIN } };
    ChosenBodies {
        interleaved,
        last: cpu.plain.filter(|_| is_direct).or(cpu.shared).map_or(cpu.checked, |it| it.body),
        interior: interior.map(|it| (it, cpu.checked)),
        // Every interleaved body gives a total `LANES` parts, so that its order is the same in all.
        unit: if lanes[0] > 1 && instance.reduces() { [LANES, 1] } else { lanes },
        may_repeat: cpu.variants.is_repeatable,
        may_be_timed: threading.is_unordered && !has_totals,
        used: VariantUsed {
            variant,
            checks: interior.is_none().then_some(&instance.data_sites),
            reason,
        },
    }
}

fn against_fast(cpu: &Bodies, job: &Job) -> Option<Reason> {
    match (cpu.shared, job.proof.needed_on_host) {
        _ if job.instance.is_grouped => Some(Reason::Kernel(Obstacle::Groups)),
        _ if job.instance.prints => Some(Reason::Kernel(Obstacle::Prints)),
        (None, _) if can_run_fast_bodies() => Some(Reason::DebugBuild),
        (None, _) => Some(Reason::OldProcessor),
        _ if job.proof.gave_up => Some(Reason::TooInvolved),
        (_, site) => site.map(Reason::Unproved),
    }
}

fn against_lanes(cpu: &Bodies, job: &Job, threading: Threading) -> Option<Reason> {
    let instance = job.instance;
    let may_share = cpu.variants.lanes_may_share && threading.is_unordered;
    // Each lane would load such a reduction before any stores to it.
    if let Some(array) = instance.arrays.iter().position(|it| it.is_plain_on_host) {
        return Some(Reason::SharedArray(array));
    }
    Some(match (cpu.wide, job.proof.shared_array()) {
        _ if threading.shares_bins => Reason::LargeBins,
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
