//! Chooses the few schedules that are worth timing for a launch on a GPU, from its strides, from what
//! each load does not depend on, from the counts of items and iterations, and from the device.
//!
//! Each family of mappings has a file that offers them, shapes in the [profile](crate::profile), and a
//! place in [`specialise`]. The model decides only what is fast: a pass refuses what would be wrong.
#![cfg(feature = "link")]

mod alone;
mod candidates;
mod folded;
mod ragged;
mod rows;
mod staged;
mod workload;

pub use crate::kernel::{KeptTotal, Unscheduled};
pub use candidates::{Candidates, Obstacle};
pub use workload::Workload;

use crate::analysis::total_weight;
use crate::ir::exprs::bytes_of;
use crate::ir::*;
use crate::passes::runner::quietly;
use crate::passes::typed::nest::{Access, Nest, axis};
use crate::schedule::{Facts, GroupCount, Mapping, Schedule, Side, Variant};
use crate::sorted::ranked;
use crate::{Kernel, Loops, Target, pipeline};
use candidates::interleaved;

/// Whether mapped variants can run the kernel on the device.
pub fn can_specialise(kernel: &Kernel, target: Target) -> bool {
    target.is_gpu && kernel.unscheduled.is_none_or(Unscheduled::allows_mappings)
}

/// The code as written, the general variants that keep these checks, and those that reorder sums.
pub fn unspecialised(kernel: &Kernel, kept: &[SiteId], target: Target) -> Vec<Variant> {
    let reordering = reordering(kernel, target).into_iter().map(|it| Schedule::mapped(it.0));
    let first = Candidates::of(kernel, kept, target);
    [Variant::AsWritten]
        .into_iter()
        .chain(first.variants())
        .chain(reordering.map(Variant::Tuned))
        .collect()
}

/// Which schedules are wanted.
#[derive(Clone, Copy, PartialEq)]
pub enum Search {
    /// At most this many, the most promising first.
    Best(usize),
    /// All that apply, whatever the sizes.
    All,
}

/// The schedules for the launches that some facts describe.
pub fn specialise(kernel: &Kernel, facts: &Facts, target: Target, search: Search) -> Vec<Schedule> {
    let (is_exhaustive, mut unmapped) = (search == Search::All, Vec::new());
    let nest = facts.is_narrow.then(|| nest(kernel, facts, target)).flatten();
    // A mapping has lanes only if sizes are small and all checks are sticky.
    if kernel.loops == Loops::Shared
        && !kernel.reduces()
        && (is_exhaustive || nest.as_ref().is_none_or(|it| it.can_fault))
    {
        unmapped = interleaved(kernel, &facts.kept, target).unwrap_or_default();
        unmapped.retain(|it| facts.is_narrow || !it.narrow);
    }
    let Some(nest) = nest else { return unmapped };
    let model = Model::new(kernel, &nest, target, is_exhaustive);
    let mut folded = model.folded();
    // Staging saves little of a row that each item reads once.
    let is_of_rows = model.is_ragged || !folded.is_empty() && !model.own.is_empty();
    let staged = if is_of_rows && !is_exhaustive { Vec::new() } else { model.staged() };
    if is_exhaustive {
        folded.extend(reordering(kernel, target).iter().map(|it| it.0));
    }

    let room = if let Search::Best(most) = search {
        most.saturating_sub(unmapped.len())
    } else {
        usize::MAX
    };
    let has_bytes = model.accesses.iter().any(|it| bytes(it) == 1);
    let matrices = if has_bytes { model.matrices(false) } else { Vec::new() };
    let mut families =
        [matrices, model.rows(), staged, folded, model.ragged(), model.records(), model.alone()]
            .map(Vec::into_iter);
    let (teams, mut mapped) = (families.len() - 1, Vec::new());
    // The families with teamwork take turns, and leave a place for the one without, which is last.
    for (turns, room) in [(0..teams, room - usize::from(room > 1)), (teams..teams + 1, room)] {
        for family in turns.clone().cycle() {
            if mapped.len() == room || families[turns.clone()].iter().all(|it| it.len() == 0) {
                break;
            }
            let is_new = |it: &Mapping| {
                !mapped.contains(&Schedule::mapped(*it))
                    && model.outweighs_bins(*it)
                    && model.groups(*it).is_some()
            };
            mapped.extend(families[family].find(is_new).map(Schedule::mapped));
        }
    }
    [mapped, unmapped].concat()
}

/// The mappings that take the sums of a `reorder` kernel in another order: trees for fewer and
/// fewer items, and then the matrix units. They suit any launch, and no other variant reorders, so a
/// launch's bits never change.
pub fn reordering(kernel: &Kernel, target: Target) -> Vec<(Mapping, GroupCount)> {
    let is_wanted = kernel.options.reorder
        && kernel.loops == Loops::Shared
        && can_specialise(kernel, target)
        && !kernel.reduces();
    let Some(nest) =
        is_wanted.then(|| nest(kernel, &Facts::of_any_launch(kernel, &[]), target)).flatten()
    else {
        return Vec::new();
    };
    let model = Model::new(kernel, &nest, target, false);
    let counted = |mapping| Some((mapping, model.groups(mapping)?));
    let mut trees = model.trees();
    trees.dedup();
    let matrices = model.matrices(true).into_iter().find_map(counted);
    trees.into_iter().filter_map(counted).chain(matrices).collect()
}

/// A mapping for any launch that keeps these checks, which is about as quick to build as the plain loop.
fn first_mapping(kernel: &Kernel, kept: &[SiteId], target: Target) -> Option<Mapping> {
    let profile = &target.profile.alone;
    (total_weight(&kernel.program) <= profile.most_first_weight).then_some(())?;
    let nest = nest(kernel, &Facts::of_any_launch(kernel, kept), target)?;
    let model = Model::new(kernel, &nest, target, false);
    model
        .alone_in(profile.threads, &[profile.first])
        .into_iter()
        .find(|it| model.groups(*it).is_some())
}

fn nest(kernel: &Kernel, facts: &Facts, target: Target) -> Option<Nest> {
    quietly(|| pipeline::nest(kernel, facts, target))
}

struct Model<'a> {
    kernel: &'a Kernel,
    nest: &'a Nest,
    target: Target,
    accesses: Vec<Access<'a>>,
    /// Those that the long loops make.
    repeated: Vec<Access<'a>>,
    /// The repeated ones whose element differs in each item and each iteration.
    own: Vec<Access<'a>>,
    /// The axes that have more than one place in the launch, as in [`Nest::order`].
    axes: Vec<usize>,
    items: usize,
    /// The registers that one item keeps across its loops.
    registers: usize,
    /// How much code one item has.
    weight: usize,
    /// Whether the length of a loop comes from data.
    is_ragged: bool,
    /// Whether to offer schedules that the launch is too small or too large for.
    is_exhaustive: bool,
}

fn bytes(access: &Access) -> usize {
    bytes_of(access.element.ty)
}

fn side(axes: &[usize], threads: usize, lanes: usize, run: usize) -> Side {
    let axes = axes.iter().fold(0, |all, axis| all | 1 << axis);
    Side { axes, threads: threads as u16, lanes: lanes as u8, run: run.min(lanes) as u8 }
}

impl<'a> Model<'a> {
    fn new(kernel: &'a Kernel, nest: &'a Nest, target: Target, is_exhaustive: bool) -> Self {
        let (function, mut kept, mut registers) = (nest.program.main(), Vec::new(), 0);
        each_stmt(nest.body(), &mut |stmt| {
            if let Stmt::For(_, body) = stmt {
                kept.extend(variables_changed(body));
            }
        });
        for var in variables_declared(nest.body()) {
            let ty = function.variables[var].ty;
            if kept.contains(&var) || ty.scalar().is_none() {
                registers += nest.program.type_of(ty).size().div_ceil(4);
            }
        }
        let (accesses, mut axes) = (nest.accesses(), nest.order.clone());
        axes.retain(|it| nest.sampled(&nest.extents[*it]) > 1);
        let most = accesses.iter().fold(0.0, |most, it| it.frequency.max(most));
        let mut repeated = accesses.clone();
        let least = most / target.profile.most_rarity;
        // The fields of one element count together.
        let of_element = |it: &Access| {
            let is_alike = |other: &&Access| {
                other.element.array == it.element.array && other.counters == it.counters
            };
            let is_whole = |array| nest.element_bytes[array] == bytes(it);
            match it.element.array {
                ArrayRef::Param(array) if !is_whole(array) => {
                    accesses.iter().filter(is_alike).count()
                }
                _ => 1,
            }
        };
        repeated.retain(|it| {
            it.frequency >= target.profile.least_repeats
                && it.frequency * of_element(it) as f64 >= least
        });
        let mut own = repeated.clone();
        own.retain(|it| {
            axes.iter().all(|number| nest.varies(&it.element.index, &axis(*number)))
                && it.counters.iter().all(|counter| nest.varies(&it.element.index, counter))
        });
        let weight = total_weight(&nest.program);
        let mut model = Self {
            kernel,
            nest,
            target,
            accesses,
            repeated,
            own,
            axes,
            items: 1,
            registers,
            weight,
            is_ragged: any_stmt(nest.body(), &|it| nest.is_ragged(it)),
            is_exhaustive,
        };
        model.items = model.length(&model.axes);
        model
    }

    /// `None` if the mapping does not suit the kernel.
    fn groups(&self, mapping: Mapping) -> Option<GroupCount> {
        quietly(|| pipeline::mapped(self.kernel, self.nest.clone(), mapping, self.target))?.groups
    }

    /// Whether a group has enough to do, beside clearing and combining its own bins.
    fn outweighs_bins(&self, mapping: Mapping) -> bool {
        let bins: usize = self.nest.small_bins.iter().map(|it| it.len).sum();
        let accesses: f64 = self.accesses.iter().map(|it| it.frequency).sum();
        self.is_exhaustive
            || accesses * mapping.items() as f64
                >= self.target.profile.accesses_per_bin * bins as f64
    }

    /// How many work-items lie along some axes.
    fn length(&self, axes: &[usize]) -> usize {
        axes.iter().map(|it| self.nest.sampled(&self.nest.extents[*it])).product()
    }

    /// How many bytes apart an access is in work-items that are neighbours along an axis.
    fn distance(&self, access: &Access, along: usize) -> usize {
        self.nest.stride(&access.element.index, &axis(along)) * bytes(access)
    }

    /// The axes, first that along which neighbouring threads touch the least memory.
    fn by_nearness(&self) -> Vec<usize> {
        let mut costs = Vec::new();
        for &along in &self.axes {
            let cost = |it: &Access| {
                let moved =
                    self.distance(it, along).clamp(bytes(it), self.target.profile.sector_bytes);
                it.frequency * (moved << usize::from(it.is_store)) as f64
            };
            costs.push((self.accesses.iter().map(cost).sum(), along));
        }
        ranked(costs)
    }

    /// Whether a thread has the registers for this many items, and a driver the time to build them.
    fn has_room(&self, lanes: usize) -> bool {
        lanes == 1
            || (lanes * self.registers <= self.target.profile.most_registers
                && lanes * self.weight <= self.target.profile.most_weight)
    }
}
