//! Which entry points could run a job, and with what groups.
#![deny(unsafe_code)]

use crate::backend::Job;
use crate::description::Limits;
use crate::kernel::{Role, Shape};
use crate::range::Tile;
use crate::source::Variant;
use crate::value::ScalarType;
use smallvec::SmallVec;

/// Below this much work, in the proof's units, the launch takes longer than the kernel.
const LEAST_TUNED_WORK: f64 = 2e7;
/// Threads that a GPU's compute unit needs in order to be kept busy.
const BUSY_THREADS: f64 = 128.0;

/// What a choice needs to know of a device.
#[derive(Clone, Copy)]
pub struct Processor<'a> {
    pub limits: &'a Limits,
    pub is_cpu: bool,
}

/// An entry point of a program, whose driver knows it as a `K`. A program lists its checked entry
/// first, then the plain fast one, then the others.
pub struct Entry<K> {
    pub variant: Variant,
    pub kernel: K,
    pub most_items: usize,
    /// The local memory that it takes apart from its arguments.
    pub local_bytes: usize,
}

/// An entry, by its position, and the most threads in a group.
#[derive(Clone, Copy, PartialEq)]
pub struct Choice {
    pub entry: usize,
    pub group_items: usize,
}

/// The best guess first. There is only one where measuring could not pay or could change a bit.
pub fn candidates<K>(device: Processor, entries: &[Entry<K>], job: &Job) -> SmallVec<[Choice; 6]> {
    let group_items = match job.instance.kernel.shape {
        _ if !device.is_cpu => 256,
        // A CPU driver's programs have no barriers, so a group that reduces has one thread.
        _ if job.instance.reduces() => 1,
        Shape::Streaming => 256,
        _ => 16,
    };
    let choice = |entry| Choice { entry, group_items };
    let suits = |entry: &usize| entries.get(*entry).is_some_and(|entry| suits(entry, job));
    let plain = choice(usize::from(suits(&1)));
    if let Some(forced) = job.forced_variant {
        return smallvec::smallvec![if suits(&forced) { choice(forced) } else { plain }];
    }
    if job.tile.items() * job.proof.cost < LEAST_TUNED_WORK {
        return smallvec::smallvec![plain];
    }
    let units = device.limits.compute_units as f64;
    let threads = |entry: usize| job.tile.items() / entries[entry].variant.lane_count() as f64;
    let fills_device =
        |entry: &usize| threads(*entry) >= units * if device.is_cpu { 16.0 } else { BUSY_THREADS };
    let mut all: SmallVec<_> =
        (2..entries.len()).filter(suits).filter(fills_device).map(choice).collect();
    all.push(plain);
    let has_float_total = job
        .instance
        .arrays
        .iter()
        .any(|it| matches!(it.role, Role::Total(_)) && it.element.is_float());
    if has_float_total {
        all.truncate(1);
    } else if !device.is_cpu && job.group.is_none() && job.instance.kernel.shape != Shape::Streaming
    {
        // A CPU driver would compile again for each size of group.
        all.extend([Choice { group_items: 128, ..all[0] }]);
        if job.tile.items() < units * 8192.0 {
            all.push(Choice { group_items: 64, ..plain });
        }
    }
    all
}

fn suits<K>(entry: &Entry<K>, job: &Job) -> bool {
    let (variant, size) = (entry.variant, job.tile.size());
    let binding_group = job.group.filter(|_| job.instance.is_grouped());
    (job.proof.allows_fast || !variant.fast)
        && (0..2).all(|it| size[it] >= variant.unit()[it])
        && binding_group.is_none_or(|group| group.iter().product::<usize>() <= entry.most_items)
        && (!variant.narrow || is_narrow(job))
}

/// Whether every size, and so every index that is in bounds, is below 2^31.
fn is_narrow(job: &Job) -> bool {
    let (main, mut words) = (job.instance.main(), job.words);
    let mut values = main.values().map(|(param, _)| {
        let ty = &main.types[param.slot];
        (ty.scalar(), words.split_off(..ty.word_count()).unwrap_or_default())
    });
    let lens = job.arrays.iter().map(|array| array.len);
    lens.chain(job.size).all(|size| size < 1 << 31)
        && values.all(|(ty, words)| ty != Some(ScalarType::Usize) || words[0] < 1 << 31)
}

/// The parts of a tile, each with its entry: an interleaved one takes what it fills exactly, and
/// the plain one takes the edges.
pub fn parts<K>(
    entries: &[Entry<K>],
    entry: usize,
    tile: Tile,
) -> impl Iterator<Item = (&Entry<K>, Tile)> {
    let [width, height] = entries[entry].variant.unit();
    let (upper, lower) = tile.split_multiple(1, height);
    let (whole, right) = upper.split_multiple(0, width);
    let parts = [(entry, whole), (1, right), (1, lower)].into_iter();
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
