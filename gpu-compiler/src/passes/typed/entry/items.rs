//! Finds the work-items of a thread.

use super::Entry;
use crate::ir::exprs::{header, size, thread};
use crate::ir::*;
use crate::operations::Primitive;
use crate::schedule::Schedule;

/// A kernel with reductions runs on few groups. A tile is one group's worth of work-items, and each
/// group runs several in a row.
pub struct Tiles {
    pub first: Expr,
    pub position: [VarId; 3],
    count: Expr,
}

/// A thread's first work-item, in the type that its ids are computed in.
pub struct Item {
    global: [Expr; 3],
    local_size: [Expr; 3],
}

impl Item {
    pub(super) fn get(&self, id: Id, dimension: usize) -> Expr {
        let (global, local_size) =
            (self.global[dimension].clone(), self.local_size[dimension].clone());
        let range = header(HeaderField::Size, dimension).cast(global.ty);
        let value = match id {
            Id::Global => global,
            Id::GlobalSize => range,
            Id::Local => thread(Id::Local, dimension),
            Id::LocalSize => local_size,
            Id::Group => global / local_size,
            Id::Groups => range / local_size,
            Id::Pass => header(HeaderField::Pass, 0),
        };
        value.cast(Ty::USIZE)
    }
}

impl Entry<'_> {
    /// Declares which tiles the group runs, and where the first is.
    pub(super) fn first_tile(&mut self, block: &mut Block) -> Tiles {
        let (tiles, share) = (|it| header(HeaderField::Tiles, it), header(HeaderField::Share, 0));
        let first = self.function.declare(block, "first", thread(Id::Group, 0) * share.clone());
        let left = tiles(0) * tiles(1) * tiles(2) - first.clone();
        let count = self.function.declare(block, "count", share.binary(Primitive::min, left));
        Tiles { position: self.position(first.clone(), block), first, count }
    }

    /// Where the tile of this number is.
    pub(super) fn position(&mut self, number: Expr, block: &mut Block) -> [VarId; 3] {
        let [across, down] = [0, 1].map(|it| header(HeaderField::Tiles, it).cast(number.ty));
        let row = number.clone() / across.clone();
        [number % across, row.clone() % down.clone(), row / down]
            .map(|at| self.function.declare_mut(block, "tile", at.cast(Ty::USIZE)))
    }

    /// Tells the thread's fault which work-items its lanes are.
    pub(super) fn start(&self, item: &Item, schedule: Schedule) -> Stmt {
        let lanes = match self.kernel.is_grouped {
            true => [item.get(Id::LocalSize, 0), item.get(Id::LocalSize, 1), size(1)],
            false => [schedule.lanes[0], schedule.lanes[1], schedule.stride].map(size),
        };
        Stmt::Fault(
            FaultStep::Start,
            [[0, 1, 2].map(|it| item.get(Id::Global, it)), lanes].concat(),
        )
    }

    /// The loop over the group's tiles, which moves their position on after each.
    pub(super) fn over_tiles(
        &mut self,
        Tiles { position, count, .. }: Tiles,
        mut work: Block,
    ) -> Stmt {
        let function = &mut self.function;
        let advance = |at: usize| function.assign(position[at], function.read(position[at]) + 1);
        let next = [1, 0].into_iter().fold(vec![advance(2)], |carry, at| {
            let is_past = function.read(position[at]).equals(header(HeaderField::Tiles, at));
            vec![
                advance(at),
                Stmt::when(is_past, [vec![function.assign(position[at], size(0))], carry].concat()),
            ]
        });
        work.extend(next);
        // Unrolled, it takes a driver half as long again to build, and lanes already overlap its loads.
        let steps = Steps::counting(function.add_variable(None, Ty::USIZE, false), count);
        Stmt::For(steps.unrolled(Unroll::By(1)), work)
    }

    /// Declares the ids of the thread's first work-item, in a tile if the kernel runs in those.
    pub(super) fn item(
        &mut self,
        schedule: Schedule,
        tile: Option<[VarId; 3]>,
        block: &mut Block,
    ) -> Item {
        let width = if schedule.narrow { Ty::U32 } else { Ty::USIZE };
        let runs_whole_group = self.kernel.runs_groups_as_lanes(self.target);
        let [x, y, z] = [0, 1, 2].map(|it| {
            // Asking for a thread's place in the other dimensions slows a tiny launch by a tenth.
            if it >= self.kernel.most_dimensions() {
                return (Expr::int(width, 0), Expr::int(width, 1));
            }
            let (start, end) = (header(HeaderField::Start, it), header(HeaderField::End, it));
            let (number, threads) = match tile {
                None => (thread(Id::Global, it), thread(Id::GlobalSize, it)),
                Some(tile) => {
                    let first = self.function.read(tile[it]) * thread(Id::LocalSize, it);
                    (first + thread(Id::Local, it), header(HeaderField::Tiles, it))
                }
            };
            let number = self.function.declare(block, "thread", number.cast(width));
            let mut local_size = thread(Id::LocalSize, it).cast(width);
            let (stride, lanes) =
                (if it == 0 { schedule.stride } else { 1 }, *schedule.lanes.get(it).unwrap_or(&1));
            let offset = if runs_whole_group {
                local_size = self.function.declare(
                    block,
                    "items",
                    ((end - start.clone()) / threads).cast(width),
                );
                number * local_size.clone()
            } else if stride == 1 || lanes == 1 {
                number * lanes
            } else {
                number.clone() / stride * (stride * lanes) + number % stride
            };
            (self.function.declare(block, "id", start.cast(width) + offset), local_size)
        });
        Item { global: [x.0, y.0, z.0], local_size: [x.1, y.1, z.1] }
    }
}
