//! Chooses the few schedules that are worth timing for a launch on a GPU, from its strides, from what
//! each load does not depend on, from the counts of items and rounds, and from the device.

use super::{Facts, Loops, Mapping, Schedule, Side, Teamwork};
use crate::analysis::{aggregate_bytes, weight, with_callees};
use crate::ir::*;
use crate::passes::mapped;
use crate::passes::nest::{Access, Nest, axis};
use crate::{Kernel, Target, ranked};

/// A loop's access is made at least this often by each item, or it does not count as the loop's.
const LEAST_REPEATS: f64 = 8.0;
/// Threads that a compute unit needs in order to hide the time that a load takes.
const BUSY_THREADS: usize = 512;
/// The most registers that a thread's items may keep their running values in.
const MOST_WORDS: usize = 128;

/// Whether mapped forms can run the kernel on the device.
pub fn is_tailorable(kernel: &Kernel, target: Target) -> bool {
    let suits = |role: Role| matches!(role, Role::Read | Role::Write | Role::Bins(_));
    target.is_gpu && !kernel.is_grouped && kernel.arrays.iter().all(|it| suits(it.role))
}

/// The schedules for the launches, the most promising first. With no limit it gives all that apply,
/// whatever the sizes, and those with no mapping first.
pub fn tailor(
    kernel: &Kernel,
    facts: &Facts,
    target: Target,
    most: Option<usize>,
) -> Vec<Schedule> {
    let mut schedules = Vec::new();
    if kernel.loops == Loops::Shared
        && !kernel.reduces()
        && !(facts.is_narrow && facts.kept.is_empty() && most.is_some())
    {
        schedules = super::interleaved(kernel, &facts.kept, target).unwrap_or_default();
        schedules.retain(|it| facts.is_narrow || !it.narrow);
    }

    let Some(nest) = facts.is_narrow.then(|| Nest::new(kernel, facts)).flatten() else {
        return schedules;
    };
    let (model, unmapped) = (Model::new(kernel, &nest, target, most.is_none()), schedules.len());
    let folded = model.folded(nest.has_gathered_bins);
    // Staging saves little of a row that each item reads once.
    let is_of_rows = !folded.is_empty() && model.own().next().is_some() && most.is_some();
    let staged = if is_of_rows { Vec::new() } else { model.staged() };
    let mut families = [staged, folded, model.alone()].map(Vec::into_iter);
    let suits = |it: &Mapping| mapped::lower(kernel, nest.clone(), *it, target).is_some();
    // The families take turns, and those with teamwork take more.
    for family in [0, 1, 0, 1, 0, 1, 0, 1, 2].into_iter().cycle() {
        if Some(schedules.len()) >= most.or(Some(usize::MAX))
            || families.iter().all(|it| it.len() == 0)
        {
            break;
        }
        schedules.extend(families[family].find(suits).map(Schedule::mapped));
    }
    match most {
        Some(_) => schedules.rotate_left(unmapped),
        None => schedules.extend(
            trees(kernel, target).into_iter().filter(|it| it.mapping.as_ref().is_some_and(suits)),
        ),
    }
    schedules
}

/// The forms of a `reorder` kernel that take its sums in another order, for fewer and fewer items.
/// They suit any launch, and are all that reorders, so a launch's bits never change.
pub fn trees(kernel: &Kernel, target: Target) -> Vec<Schedule> {
    let is_wanted = kernel.options.reorder
        && kernel.loops == Loops::Shared
        && is_tailorable(kernel, target)
        && !kernel.reduces();
    let Some(nest) = is_wanted.then(|| Nest::new(kernel, &Facts::of_any_launch(kernel))).flatten()
    else {
        return Vec::new();
    };
    let model = Model::new(kernel, &nest, target, false);
    let widest = (target.most_threads.max(64) - 32).min(992) as u16;
    let trees =
        [model.fold(4, widest.min(256), 12, true), model.fold(1, widest, 8, true), model.spread()];
    let suits = |it: &Mapping| mapped::lower(kernel, nest.clone(), *it, target).is_some();
    trees.into_iter().filter(suits).map(Schedule::mapped).collect()
}

struct Model<'a> {
    nest: &'a Nest,
    target: Target,
    accesses: Vec<Access<'a>>,
    /// The axes that have more than one place in the launch, as in [`Nest::order`].
    axes: Vec<usize>,
    items: usize,
    /// The registers that one item keeps across its loops.
    words: usize,
    /// How much code one item has.
    weight: usize,
    has_loops: bool,
    /// Whether to offer schedules that the launch is too small or too large for.
    takes_all: bool,
}

fn bytes(access: &Access) -> usize {
    access.element.ty.scalar().map_or(4, |ty| ty.size())
}

fn side(axes: &[usize], threads: usize, lanes: usize, run: usize) -> Side {
    let axes = axes.iter().fold(0, |all, axis| all | 1 << axis);
    Side { axes, threads: threads as u16, lanes: lanes as u8, run: run.min(lanes) as u8 }
}

impl<'a> Model<'a> {
    fn new(kernel: &Kernel, nest: &'a Nest, target: Target, takes_all: bool) -> Self {
        let function = nest.program.main();
        let mut changed = Vec::new();
        each_stmt(nest.body(), &mut |stmt| {
            if let (Stmt::For(_, body), Some(_)) = (stmt, nest.shared_rounds(stmt)) {
                changed.extend(
                    variables_changed(body)
                        .into_iter()
                        .filter(|var| !changed.contains(var))
                        .collect::<Vec<_>>(),
                );
            }
        });
        let scalars = changed.iter().filter_map(|var| function.variables[*var].ty.scalar());
        let own = aggregate_bytes(
            &nest.program,
            variables_declared(nest.body()).into_iter().map(|var| function.variables[var].ty),
        );
        let mut model = Self {
            nest,
            target,
            accesses: nest.accesses(),
            axes: nest
                .order
                .iter()
                .copied()
                .filter(|it| nest.usual(&nest.extents[*it]) > 1)
                .collect(),
            items: 1,
            words: (scalars.map(|ty| ty.size().div_ceil(4)).sum::<usize>() + own / 4).max(1),
            weight: with_callees(&nest.program, weight).pop().unwrap_or(0).max(1),
            has_loops: kernel.loops != Loops::None,
            takes_all,
        };
        model.items = model.length(&model.axes);
        model
    }

    fn length(&self, axes: &[usize]) -> usize {
        axes.iter().map(|it| self.nest.usual(&self.nest.extents[*it])).product()
    }

    /// The accesses that the long loops make.
    fn repeated(&self) -> impl Iterator<Item = &Access<'a>> {
        let most = self.accesses.iter().fold(0.0, |most, it| it.weight.max(most));
        self.accesses.iter().filter(move |it| it.weight >= LEAST_REPEATS.max(most / 16.0))
    }

    /// The axes, first that along which neighbouring threads touch the least memory.
    fn by_nearness(&self) -> Vec<usize> {
        let cost = |along: usize| -> f64 {
            let of = |it: &Access| {
                let distance = self.nest.stride(&it.element.index, &axis(along)) * bytes(it);
                it.weight
                    * distance.clamp(bytes(it), 32) as f64
                    * if it.is_store { 2.0 } else { 1.0 }
            };
            self.accesses.iter().map(of).sum()
        };
        ranked(self.axes.iter().map(|it| (cost(*it), *it)).collect())
    }

    fn has_room(&self, lanes: usize) -> bool {
        lanes == 1
            || (lanes * self.words <= MOST_WORDS
                && lanes * self.weight <= super::MOST_INTERLEAVED_WEIGHT)
    }

    fn alone(&self) -> Vec<Mapping> {
        let axes = self.by_nearness();
        // A row that would leave many threads of a warp idle is joined to the next.
        let is_wasteful = |count: &usize| {
            self.length(&axes[..*count]).next_multiple_of(32) * 14
                > self.length(&axes[..*count]) * 15
        };
        let joined = (1..axes.len()).find(|it| !is_wasteful(it)).unwrap_or(axes.len());
        let (first, second) = (&axes[..joined], &axes[joined..axes.len().min(joined + 1)]);
        let is_few = self.items < self.target.compute_units * BUSY_THREADS * 2;
        let group = if is_few { 64 } else { 256 }.min(1 << self.target.most_threads.ilog2());
        let shape = |width: usize, lanes: [usize; 2], run: usize, ahead: u8| {
            let width = if second.is_empty() {
                group
            } else {
                width.min(group).min(self.length(first).div_ceil(lanes[0]).next_power_of_two())
            };
            let lanes = if second.is_empty() { [lanes[0] * lanes[1], 1] } else { lanes };
            let sides = [
                side(first, width, lanes[0], run),
                side(second, group / width, lanes[1], lanes[1]),
            ];
            Mapping { sides, teamwork: Teamwork::None { ahead } }
        };
        let is_long = self.repeated().any(|it| it.weight > 32.0)
            || (self.has_loops && self.accesses.iter().all(|it| it.counters.is_empty()));
        let is_narrow = self.accesses.iter().all(|it| bytes(it) <= 2);
        let shapes = match () {
            _ if is_long || self.nest.can_fault => vec![
                shape(32, [1, 1], 1, 16),
                shape(8, [1, 1], 1, 1),
                shape(32, [1, 4], 1, 1),
                shape(32, [1, 1], 1, 4),
                shape(32, [1, 1], 1, 1),
            ],
            _ if is_narrow => vec![
                shape(128, [1, 4], 1, 1),
                shape(32, [4, 4], 1, 1),
                shape(32, [4, 4], 4, 1),
                shape(64, [1, 8], 1, 1),
                shape(256, [1, 1], 1, 1),
            ],
            _ => vec![
                shape(128, [1, 4], 1, 1),
                shape(256, [1, 2], 1, 1),
                shape(64, [1, 8], 1, 1),
                shape(256, [1, 1], 1, 1),
                shape(32, [4, 1], 1, 1),
            ],
        };
        let mut kept: Vec<Mapping> = Vec::new();
        for shape in shapes {
            let lanes = shape.lanes()[0] * shape.lanes()[1];
            if self.has_room(lanes)
                && (lanes == 1
                    || self.takes_all
                    || self.items >= lanes * self.target.compute_units * 128)
                && !kept.contains(&shape)
            {
                kept.push(shape);
            }
        }
        kept
    }

    fn fold(&self, rows: usize, helpers: u16, rounds: u8, reorders: bool) -> Mapping {
        Mapping {
            sides: [side(&self.nest.order, rows, 1, 1), Side::NONE],
            teamwork: Teamwork::Folded { helpers, rounds, reorders, is_spread: false },
        }
    }

    /// For a handful of items.
    fn spread(&self) -> Mapping {
        let helpers = (self.target.most_threads.clamp(64, 288) - 32) as u16;
        Mapping {
            teamwork: Teamwork::Folded { helpers, rounds: 16, reorders: true, is_spread: true },
            ..self.fold(1, helpers, 16, true)
        }
    }

    /// The long loops' accesses that no other item or round has in common.
    fn own(&self) -> impl Iterator<Item = &Access<'a>> {
        self.repeated().filter(|it| {
            let mut along =
                self.axes.iter().map(|number| axis(*number)).chain(it.counters.iter().cloned());
            along.all(|along| it.element.index.contains(&along))
        })
    }

    /// For items that are too few to fill the device, or that each read a row of their own.
    fn folded(&self, reorders: bool) -> Vec<Mapping> {
        let (first, units) =
            (axis(self.axes.first().copied().unwrap_or(0)), self.target.compute_units);
        let is_across = |it: &Access| {
            (1..=16).contains(&(self.nest.stride(&it.element.index, &first) * bytes(it)))
        };
        let has_own = self.own().next().is_some();
        let is_few = self.items < units * if has_own { BUSY_THREADS } else { BUSY_THREADS / 8 };
        let shapes: &[(usize, u16, u8)] = match self.own().all(is_across) {
            true if !is_few && !self.takes_all => &[],
            true if has_own => &[(32, 512, 10), (16, 256, 8), (8, 256, 8), (8, 512, 8)],
            _ if self.items < 16 * units && !self.takes_all => {
                &[(4, 128, 8), (8, 256, 8), (4, 256, 6), (4, 256, 16)]
            }
            _ => &[(8, 256, 8), (16, 512, 8), (8, 256, 16), (4, 256, 16), (2, 128, 4)],
        };
        // A group has few enough rows that each compute unit gets one.
        let most_rows = if self.takes_all {
            usize::MAX
        } else {
            1 << (self.items * 5 / 4 / units).max(1).ilog2()
        };
        let mut all = Vec::new();
        for &(rows, helpers, rounds) in shapes {
            let helpers =
                helpers.min((self.target.most_threads.clamp(64, 1024) as u16 - 32) / 32 * 32);
            let mapping = self.fold(rows.min(most_rows), helpers, rounds, reorders);
            all.extend((!all.contains(&mapping)).then_some(mapping));
        }
        all
    }

    /// For loads that several items make, or that neighbouring items make far apart.
    fn staged(&self) -> Vec<Mapping> {
        let Some(&first) = self.axes.first() else { return Vec::new() };
        let loads: Vec<&Access> = self.repeated().filter(|it| !it.is_store).collect();
        let needs = |number: usize| -> Vec<bool> {
            loads.iter().map(|it| it.element.index.contains(&axis(number))).collect()
        };
        let alike = |number: usize| -> Vec<usize> {
            self.axes.iter().copied().filter(|it| needs(*it) == needs(number)).collect()
        };
        let lacks_one = |one: usize, other: usize| {
            needs(one).iter().zip(needs(other)).any(|(one, other)| *one && !other)
        };
        let partners = self.axes.iter().copied().filter(|it| lacks_one(first, *it));
        let partner = partners.max_by_key(|it| (lacks_one(*it, first), self.length(&alike(*it))));
        let second = self.by_nearness().into_iter().find(|it| *it != first);
        let staged = |sides, kilobytes| Mapping { sides, teamwork: Teamwork::Staged { kilobytes } };
        match (partner, second) {
            (Some(partner), _) => self.blocks(&alike(first), &alike(partner)),
            (None, Some(second)) if loads.is_empty() => {
                let is_far = |it: &Access| {
                    !it.is_store
                        && self.nest.stride(&it.element.index, &axis(first)) * bytes(it) > 32
                };
                let shapes = [([64, 4], [1, 16]), ([32, 8], [1, 4]), ([32, 8], [2, 8])];
                let shapes = shapes.into_iter().filter(|_| self.accesses.iter().any(is_far));
                shapes
                    .map(|(threads, lanes)| {
                        staged(
                            [
                                side(&[first], threads[0], lanes[0], 1),
                                side(&[second], threads[1], lanes[1], 1),
                            ],
                            20,
                        )
                    })
                    .collect()
            }
            (None, Some(second)) => {
                let shapes = [
                    ([32, 8], [4, 4]),
                    ([16, 16], [8, 1]),
                    ([32, 8], [1, 8]),
                    ([32, 8], [4, 2]),
                    ([16, 16], [1, 1]),
                ];
                let shapes = shapes.into_iter().filter(|it| self.has_room(it.1[0] * it.1[1]));
                shapes
                    .map(|(threads, lanes)| {
                        staged(
                            [
                                side(&[first], threads[0], lanes[0], 8),
                                side(&[second], threads[1], lanes[1], 8),
                            ],
                            22,
                        )
                    })
                    .collect()
            }
            (None, None) if loads.is_empty() => Vec::new(),
            (None, None) => {
                let shapes = [(128, 2, 1), (128, 8, 8), (128, 1, 1), (128, 4, 4)];
                let shapes = shapes.into_iter().filter(|it| self.has_room(it.1));
                shapes
                    .map(|(threads, lanes, run)| {
                        staged([side(&[first], threads, lanes, run), Side::NONE], 17)
                    })
                    .collect()
            }
        }
    }

    /// Blocks of a contraction, by a guess at their time.
    fn blocks(&self, across: &[usize], down: &[usize]) -> Vec<Mapping> {
        const SHAPES: [([usize; 2], [usize; 2]); 10] = [
            ([16, 16], [8, 8]),
            ([16, 16], [4, 8]),
            ([8, 8], [8, 8]),
            ([16, 8], [4, 8]),
            ([16, 16], [4, 4]),
            ([8, 16], [4, 4]),
            ([16, 16], [2, 2]),
            ([16, 16], [1, 1]),
            ([64, 4], [2, 16]),
            ([4, 64], [4, 2]),
        ];
        let lengths = [self.length(across), self.length(down)];
        let widest = self.repeated().map(bytes).max().unwrap_or(4).max(4);
        let mut timed = Vec::new();
        for (threads, lanes) in SHAPES.into_iter().filter(|it| self.has_room(it.1[0] * it.1[1])) {
            let items = [0, 1].map(|it| threads[it] * lanes[it]);
            let groups = lengths[0].div_ceil(items[0])
                * lengths[1].div_ceil(items[1])
                * (self.items / lengths[0] / lengths[1]);
            let (group, in_turn) = (
                (threads[0] * threads[1]) as f64,
                groups.div_ceil(self.target.compute_units) as f64,
            );
            let round = (2 * lanes[0] * lanes[1] + 2 * (lanes[0] + lanes[1])) as f64
                + 10.0 * (items[0] + items[1]) as f64 / group;
            // A unit with few threads cannot hide their waits.
            let time = round * (in_turn * group + 150.0);
            let sides = [
                side(across, threads[0], lanes[0], 16 / widest),
                side(down, threads[1], lanes[1], 16 / widest),
            ];
            let kilobytes =
                ((items[0] + items[1] + 8) * 16 * widest).div_ceil(1024).clamp(9, 22) as u8;
            timed.push((time, Mapping { sides, teamwork: Teamwork::Staged { kilobytes } }));
        }
        ranked(timed)
    }
}
