//! Finds a group's box of work-items, and a thread's places in it.

use crate::ir::exprs::{size, small, thread};
use crate::ir::*;
use crate::operations::Primitive::{max, min};
use crate::passes::typed::lanes;
use crate::passes::typed::nest::Nest;
use crate::schedule::{Factor, GroupCount, Mapping, Side, Teamwork, Units};

/// A mapping's box, as one thread of one group sees it.
pub struct Grid {
    pub mapping: Mapping,
    pub groups: GroupCount,
    /// The thread's number in its group, a `u32`.
    pub thread: Expr,
    sides: Vec<Span>,
    /// Each other axis, with the group's place along it.
    others: Vec<(usize, Expr)>,
}

/// A side of the box, in the range.
struct Span {
    /// Each axis with its length, the fastest first.
    axes: Vec<(usize, Expr)>,
    /// Where the box starts, and where the range ends.
    origin: Expr,
    end: Expr,
    /// The place in the box of the thread's first work-item.
    first: Expr,
    /// How many threads have a run each, before their next runs follow.
    interleaved: usize,
}

/// In code for one lane: its work-item's place in the box, along a side.
pub fn position(side: usize) -> Expr {
    Expr::id(Id::Local, side)
}

impl Grid {
    /// Has the nest begin by finding its group's box and its thread's place.
    pub fn place(nest: &mut Nest, mapping: Mapping) -> Self {
        let mut start = Block::new();
        let grid = Self::new(nest, mapping, &mut start);
        nest.begin_with(start);
        grid
    }

    fn new(nest: &mut Nest, mapping: Mapping, block: &mut Block) -> Self {
        let of_device = |id| thread(id, 0).cast(Ty::U32);
        let thread = match mapping.teamwork {
            Teamwork::Matrix { units: Units::OfWarps | Units::OfSubGroups, .. } => {
                super::matrix::in_box_order(&of_device(Id::Local))
            }
            _ => of_device(Id::Local),
        };
        let thread = nest.function().declare(block, "thread", thread);
        let mut grid = Self {
            mapping,
            groups: GroupCount::default(),
            thread,
            sides: Vec::new(),
            others: Vec::new(),
        };
        let others =
            nest.order.iter().filter(|axis| !mapping.sides.iter().any(|side| side.has(**axis)));
        let others: Vec<Side> = others.map(|axis| Side { axes: 1 << axis, ..Side::NONE }).collect();
        // The groups that share the items' longest loop come one after another.
        let (mut group, mut threads_before) = (of_device(Id::Group) / mapping.pieces(), 1);
        grid.groups.0.push(Factor {
            known: mapping.pieces(),
            dimensions: Vec::new(),
            per_group: 1,
        });
        let last = others.len() + usize::from(!others.is_empty() || mapping.sides[1].axes != 0);
        for (number, side) in [&mapping.sides[..], &others].concat().into_iter().enumerate() {
            let mut factor = Factor { known: 1, dimensions: Vec::new(), per_group: side.items() };
            let (mut axes, mut unknown) = (Vec::new(), small(1));
            for &axis in nest.order.iter().filter(|axis| side.has(**axis)) {
                let extent = nest.extents[axis].clone().cast(Ty::U32);
                match extent.as_int() {
                    Some(known) => factor.known *= known as usize,
                    None => {
                        unknown = extent.clone() * unknown;
                        factor.dimensions.push(axis);
                    }
                }
                // No axis is empty. Saying so lets a load whose index divides by it be issued ahead.
                let is_known = extent.as_int().is_some();
                axes.push((axis, if is_known { extent } else { extent.binary(max, small(1)) }));
            }
            let (end, count) = match factor.dimensions[..] {
                [] => (small(factor.known), small(factor.known.div_ceil(side.items()))),
                _ => (
                    unknown.clone() * factor.known,
                    (unknown * factor.known + (side.items() - 1)) / side.items(),
                ),
            };

            let place = if number == last { group.clone() } else { group.clone() % count.clone() };
            let origin = nest.declare_origin((place * side.items()).cast(Ty::USIZE), &end, block);
            group = group / count;
            grid.groups.0.push(factor);
            if number >= mapping.sides.len() {
                grid.others.push((axes[0].0, origin));
                continue;
            }
            let along = grid.thread.clone() / threads_before % usize::from(side.threads);
            threads_before *= usize::from(side.threads);
            let (threads, run) = (usize::from(side.threads), usize::from(side.run));
            let (interleaved, first) = match mapping.teamwork {
                // Each warp has its own 16 rows.
                Teamwork::Matrix { units: Units::OfWarpGroups, .. } if number == 1 => {
                    (8, along.clone() / 8 * 16 + along % 8)
                }
                _ => (threads, along * run),
            };
            let first = nest.function().declare(block, "place", first.cast(Ty::USIZE));
            grid.sides.push(Span { axes, origin, end, first, interleaved });
        }
        grid
    }

    /// The axes of a side, the fastest first.
    pub fn axes(&self, side: usize) -> Vec<usize> {
        self.sides[side].axes.iter().map(|(axis, _)| *axis).collect()
    }

    /// Whether the work-item at these places in the box is in the range.
    pub fn in_range(&self, places: &[Expr; 2]) -> Expr {
        let mut all = Expr::bool(true);
        for (at, span) in self.sides.iter().enumerate() {
            let items = self.mapping.sides[at].items() as i128;
            if span.end.as_int().is_none_or(|end| end % items != 0) {
                all = all.and(
                    (span.origin.clone() + places[at].clone())
                        .cast(Ty::U32)
                        .below(span.end.clone()),
                );
            }
        }
        all
    }

    /// These places in the box, which are `u32`s, or the last along a side that is in the range.
    pub fn nearest_in_range(&self, places: [Expr; 2]) -> [Expr; 2] {
        [0, 1].map(|at| {
            let Span { origin, end, .. } = &self.sides[at];
            let last = end.clone() - 1 - origin.clone().cast(Ty::U32);
            places[at].clone().binary(min, last).cast(Ty::USIZE)
        })
    }

    /// Specialises a block to the work-item at these places in the box.
    pub fn at(&self, mut block: Block, places: &[Expr; 2]) -> Block {
        rewrite_exprs(&mut block, &mut |expr| self.locate(expr, places));
        block
    }

    /// The same for one node.
    pub fn locate(&self, expr: &mut Expr, places: &[Expr; 2]) {
        if let ExprKind::Id(Id::Local, side) = expr.kind {
            return *expr = places[side].clone();
        }
        let ExprKind::Id(Id::Global, wanted) = expr.kind else { return };
        *expr = self.others.iter().find(|it| it.0 == wanted).map_or(size(0), |it| it.1.clone());
        for (span, place) in self.sides.iter().zip(places) {
            let Some(at) = span.axes.iter().position(|it| it.0 == wanted) else { continue };
            *expr = span.origin.clone() + place.clone();
            if span.axes.len() > 1 {
                let faster = span.axes[..at].iter();
                let rest = faster
                    .fold(expr.clone().cast(Ty::U32), |rest, (_, length)| rest / length.clone());
                let is_last = at + 1 == span.axes.len();
                *expr = if is_last { rest } else { rest % span.axes[at].1.clone() }.cast(Ty::USIZE);
            }
        }
    }

    /// Whether all of the box is in the range.
    pub fn is_inside(&self) -> Expr {
        self.in_range(&self.mapping.sides.map(|side| size(side.items() - 1)))
    }

    /// An upper or a lower bound on the places of the group's work-items along an axis.
    pub fn extreme(&self, nest: &Nest, axis: usize, is_upper: bool) -> Expr {
        let (mut place, last) = (Expr::id(Id::Global, axis), nest.extents[axis].clone() - 1);
        if self
            .sides
            .iter()
            .any(|span| span.axes.len() > 1 && span.axes.iter().any(|it| it.0 == axis))
        {
            return if is_upper { last } else { size(0) };
        }
        self.locate(
            &mut place,
            &self.mapping.sides.map(|side| size(if is_upper { side.items() - 1 } else { 0 })),
        );
        place.binary(min, last)
    }

    pub fn lane_count(&self) -> usize {
        self.mapping.lanes().iter().product()
    }

    /// The places in the box of one of the thread's work-items, by its number as a `u32`.
    pub fn places_of(&self, lane: &Expr) -> [Expr; 2] {
        let [across, _] = self.mapping.lanes();
        [0, 1].map(|at| {
            let Side { lanes, run, .. } = self.mapping.sides[at];
            let (run, number) = (
                usize::from(run),
                if at == 0 { lane.clone() % across } else { lane.clone() / across },
            );
            let offset = number.clone() / run * (run * self.sides[at].interleaved) + number % run;
            self.sides[at].first.clone() + if lanes == 1 { size(0) } else { offset.cast(Ty::USIZE) }
        })
    }

    /// Turns the regions of some code into loops over the thread's work-items.
    pub fn expand_lanes(&self, nest: &mut Nest, body: &mut Block) {
        *body = self.at(std::mem::take(body), &[0, 1].map(position));
        let places = |lane: &Expr| {
            let [across, down] = self.places_of(lane);
            [across, down, size(0)]
        };
        lanes::expand(
            nest.function(),
            body,
            lanes::Placement::Computed(self.lane_count(), &places),
            false,
        );
    }
}
