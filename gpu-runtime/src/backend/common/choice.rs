//! Which entry points could run a job, and with what groups.
#![deny(unsafe_code)]

use crate::backend::{EXACT_VARIANT, Job};
use crate::description::Limits;

use super::pieces;
use crate::kernel::Role;
use crate::range::Tile;
use crate::value::ScalarType;
use crate::variant::{Reason, Variant};
use gpu_compiler::schedule::{GroupCount, Loops, Mapping};
use smallvec::SmallVec;

/// Below this much work, in the proof's units, the launch takes longer than the kernel.
const LEAST_TUNED_WORK: f64 = 2e7;
/// A work-item with this much work takes longer than a launch in a CUDA graph, even if it is alone.
const LEAST_LONG_ITEM: f64 = 500.0;
/// Threads that a GPU's compute unit needs in order to be kept busy.
const BUSY_THREADS: f64 = 128.0;

/// What a choice needs to know of a device.
#[derive(Clone, Copy)]
pub struct Processor<'a> {
    pub limits: &'a Limits,
    pub is_cpu: bool,
}

/// An entry point of a program, whose driver knows it as a `K`. The functions below take a list
/// whose first has the plain schedule.
pub struct Entry<K> {
    pub variant: Variant,
    pub kernel: K,
    pub most_items: usize,
    /// The local memory that it takes apart from its arguments.
    pub local_bytes: usize,
    /// The position of the first of its local arguments that a launch sizes.
    pub locals: Option<usize>,
    /// How many groups it needs, if it is mapped.
    pub groups: Option<GroupCount>,
}

/// An entry, by its position, and the most threads in a group.
#[derive(Clone, Copy, PartialEq)]
pub struct Choice {
    pub entry: usize,
    pub group_items: usize,
}

/// Whether the job is large enough to be worth a trial or a build.
pub fn is_worth_tuning(job: &Job) -> bool {
    job.tile.items() * job.proof.cost >= LEAST_TUNED_WORK
}

/// Whether it is worth forms of its own. A few long work-items are, since a group can share each.
pub fn is_worth_specialising(job: &Job) -> bool {
    // A batch of a kernel with no loop waits for its copies, which builds and trials would slow.
    let is_streamed = job.instance.loops == Loops::None && job.tile.size() != job.size;
    !is_streamed && (is_worth_tuning(job) || job.proof.cost >= LEAST_LONG_ITEM)
}

/// A guess at how long the plain form takes on a GPU: by its work, or by one item's chain of loads.
pub fn seconds(device: Processor, job: &Job) -> f64 {
    let has_bins = job.instance.arrays.iter().any(|it| matches!(it.role, Role::Bins(_)));
    let rate = device.limits.compute_units as f64 * if has_bins { 1e9 } else { 1e11 };
    job.proof.cost * (job.tile.items() / rate).max(4e-9)
}

/// The best guess first. There is only one where measuring could not pay or could change a bit.
pub fn candidates<K>(device: Processor, entries: &[Entry<K>], job: &Job) -> SmallVec<[Choice; 6]> {
    let is_streaming = job.instance.loops == Loops::None && !job.instance.is_grouped;
    let group_items = match device.is_cpu {
        // A CPU driver's programs have no barriers, so a group that reduces has one thread.
        true if job.instance.reduces() => 1,
        true if !is_streaming => 16,
        // A few items with loops are spread over the compute units.
        false if !is_streaming && !job.instance.reduces() => {
            let share = job.tile.items() as usize / device.limits.compute_units;
            1 << share.clamp(32, 256).ilog2()
        }
        _ => 256,
    };
    let choice = |entry| Choice { entry, group_items };
    let (plain, others) =
        (choice(0), (1..entries.len()).filter(|it| unsuitable(&entries[*it], job).is_none()));
    if let Some(forced) = job.forced_variant {
        let is_forced = |entry: &usize| forced == EXACT_VARIANT || entry + 1 == forced;
        return smallvec::smallvec![others.into_iter().find(is_forced).map_or(plain, choice)];
    }
    if !is_worth_tuning(job) {
        return smallvec::smallvec![plain];
    }
    let mut all: SmallVec<_> =
        others.filter(|it| fills(device, &entries[*it], job)).map(choice).collect();
    all.push(plain);
    if job.instance.has_float_total() {
        all.truncate(1);
    } else if !device.is_cpu && job.group.is_none() && !is_streaming {
        // A CPU driver would compile again for each size of group.
        all.extend([Choice { group_items: 128, ..all[0] }]);
        if job.tile.items() < device.limits.compute_units as f64 * 8192.0 {
            all.push(Choice { group_items: 64, ..plain });
        }
    }
    all
}

/// Why the job did not get one of the interleaved entries, if there are any.
pub fn reason<K>(device: Processor, entries: &[Entry<K>], job: &Job) -> Option<Reason> {
    let mut interleaved = entries.iter().filter(|it| it.variant.is_interleaved());
    let least = interleaved.next_back()?;
    Some(match unsuitable(least, job) {
        _ if job.forced_variant.is_some() => Reason::Forced,
        _ if !is_worth_tuning(job) => Reason::LittleWork,
        Some(reason) => reason,
        None if !fills(device, least, job) => Reason::FewItems,
        None => Reason::Timed,
    })
}

fn fills<K>(device: Processor, entry: &Entry<K>, job: &Job) -> bool {
    let threads = job.tile.items() / entry.variant.schedule.lane_count() as f64;
    threads >= device.limits.compute_units as f64 * if device.is_cpu { 16.0 } else { BUSY_THREADS }
}

/// Whether a mapped form has room for the job.
pub fn fits_mapping(mapping: Mapping, groups: &GroupCount, job: &Job) -> bool {
    is_narrow(job)
        && pieces::is_one(groups.of(job.tile.size()), mapping.threads())
        && mapping.has_room_for(job.tile.items())
        && (!mapping.reorders() || job.proof.unproved.is_empty())
}

/// Why the entry cannot run the job.
pub fn unsuitable<K>(entry: &Entry<K>, job: &Job) -> Option<Reason> {
    let (schedule, size) = (entry.variant.schedule, job.tile.size());
    let binding_group = job.group.filter(|_| job.instance.is_grouped);
    if let Some((mapping, groups)) = schedule.mapping.zip(entry.groups.as_ref()) {
        let fits = fits_mapping(mapping, groups, job) && mapping.threads() <= entry.most_items;
        (!fits).then_some(Reason::LargeSizes)
    } else if (0..2).any(|it| size[it] < schedule.unit()[it]) {
        Some(Reason::FewItems)
    } else if binding_group.is_some_and(|group| group.iter().product::<usize>() > entry.most_items)
    {
        Some(Reason::LargeGroup)
    } else {
        (schedule.narrow && !is_narrow(job)).then_some(Reason::LargeSizes)
    }
}

/// Whether every size, and so every index that is in bounds, is below 2^31, as is the number of items.
pub fn is_narrow(job: &Job) -> bool {
    let mut has_small_values = true;
    job.instance.each_value(job.words, &mut |ty, word| {
        has_small_values &= ty != Some(ScalarType::Usize) || word < 1 << 31
    });
    // A mapped form counts an array of tuples in scalars, which may be bytes.
    let lens = job.arrays.iter().zip(&job.instance.arrays).map(|(array, param)| {
        match param.element.scalar() {
            Some(_) => array.len,
            None => array.len.saturating_mul(param.element.size()),
        }
    });
    job.tile.items() < f64::from(i32::MAX)
        && lens.chain(job.size).all(|size| size < 1 << 31)
        && has_small_values
}

/// The parts of a tile, each with its entry: an interleaved one takes what it fills exactly, and
/// the plain one takes the edges.
pub fn parts<K>(
    entries: &[Entry<K>],
    entry: usize,
    tile: Tile,
) -> impl Iterator<Item = (&Entry<K>, Tile)> {
    let [width, height] = entries[entry].variant.schedule.unit();
    let (upper, lower) = tile.split_multiple(1, height);
    let (whole, right) = upper.split_multiple(0, width);
    let parts = [(entry, whole), (0, right), (0, lower)].into_iter();
    parts.filter(|(_, tile)| !tile.is_empty()).map(|(entry, tile)| (&entries[entry], tile))
}

/// A group of at most `most` threads for a box of threads.
pub fn group_for(device: Processor, threads: [usize; 3], most: usize) -> [usize; 3] {
    let (limits, mut group, mut left) = (device.limits.max_group_size, [1; 3], 1 << most.ilog2());
    if device.is_cpu {
        // Only two shapes, since each one costs a compilation.
        let along = usize::from(threads[0] < 8 && threads[1] > threads[0]);
        group[along] = limits[along].min(left);
        return group;
    }
    // A row of 32 keeps accesses together, and the other dimensions then share what they load.
    for (dimension, wanted) in [(0, 32), (1, left), (2, left), (0, left)] {
        let useful = threads[dimension].next_power_of_two().min(1 << limits[dimension].ilog2());
        let grown = (useful >> group[dimension].ilog2()).min(wanted).min(left);
        group[dimension] *= grown;
        left >>= grown.ilog2();
    }
    group
}
