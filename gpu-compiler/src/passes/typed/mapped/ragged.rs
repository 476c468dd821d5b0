//! Folds loops whose lengths come from data. The group lays all its work-items' iterations end to end
//! and computes their terms together, a stage at a time. Each item's owner then combines its own in order.

use super::ahead::{Liberties, overlap};
use super::grid::Grid;
use super::mask::Mask;
use super::owners::{BARRIER, Owners};
use super::split::split;
use super::team::{self, Team};
use crate::ir::exprs::{size, small};
use crate::ir::*;
use crate::operations::Primitive::{le, min, saturating_sub};
use crate::passes::typed::nest::Nest;

/// Each step of the scan adds up this many values.
const SCAN_RADIX: usize = 4;

struct Flattener<'a> {
    owners: Owners<'a>,
    /// The iterations that a thread computes in one stage, and the room for their terms.
    iterations: usize,
    bytes: usize,
    has_folded: bool,
}

/// `None` if no such loop has loads or stores that any thread could make.
pub fn run(
    nest: &mut Nest,
    grid: &Grid,
    iterations: usize,
    bytes: usize,
    body: Block,
) -> Option<Block> {
    let mut team = Flattener { owners: Owners::new(grid), iterations, bytes, has_folded: false };
    let body = team::run(&mut team, nest, body, &Mask::in_range(grid));
    team.has_folded.then_some(body)
}

impl Flattener<'_> {
    /// Declares the sum of the counts of the owners before this thread, and that of them all.
    fn scan(&mut self, nest: &mut Nest, count: &Expr, block: &mut Block) -> [Expr; 2] {
        let (rows, row) = (self.owners.rows, self.owners.own_row());
        let (halves, function) = (self.owners.local(nest, Ty::U64, 2 * rows), nest.function());
        let (sum, mut half) = (function.declare_mut(block, "sum", count.clone()), 0);
        for distance in (0..).map(|it| SCAN_RADIX.pow(it)) {
            half = rows - half;
            let own = function.element(halves, row.clone() + half);
            block.extend([
                Stmt::when(self.owners.is_owner(), vec![Stmt::Store(own, function.read(sum))]),
                BARRIER,
            ]);
            if distance >= rows {
                break;
            }
            for back in (1..SCAN_RADIX).map(|it| it * distance).take_while(|it| *it < rows) {
                let exists = self.owners.is_owner().and(size(back - 1).below(row.clone()));
                let earlier = function.element(halves, row.clone() + half - back).load();
                block.push(function.assign(sum, function.read(sum) + earlier.only_if(exists)));
            }
        }
        let total = function.element(halves, size(half + rows - 1)).load();
        [("before", function.read(sum) - count.clone()), ("total", total)]
            .map(|(name, value)| function.declare(block, name, value))
    }

    /// Declares the row that has a place in the stage: the last that starts at or ahead of it.
    fn row_of(
        &self,
        function: &mut Function,
        starts: ArrayId,
        place: &Expr,
        block: &mut Block,
    ) -> Expr {
        (0..self.owners.rows.ilog2()).rev().fold(small(0), |row, bit| {
            let later = row.clone() + (1 << bit);
            let start = function.declare(block, "", function.element(starts, later.clone()).load());
            function.declare(block, "row", start.binary(le, place.clone()).select(later, row))
        })
    }
}

impl Team for Flattener<'_> {
    fn wants(&self, nest: &Nest, stmt: &Stmt) -> bool {
        nest.is_ragged(stmt)
    }

    fn each_item(&mut self, nest: &mut Nest, block: Block, mask: &Mask) -> Block {
        self.owners.each_item(nest, block, mask)
    }

    fn share_loop(
        &mut self,
        nest: &mut Nest,
        steps: &Steps,
        body: &Block,
        mask: &Mask,
    ) -> Option<Block> {
        let mut parts = split(nest, steps, body, variables_changed(body).to_vec())?;
        let (threads, rows) = (self.owners.grid.mapping.threads(), self.owners.rows);
        let copies = self.iterations.min(self.bytes / (threads * parts.term_bytes(nest)).max(1));
        let copies = copies.min(parts.most_copies());
        (copies > 0 && parts.has_free_access()).then_some(())?;
        let (length, ty, mut done) = (threads * copies, steps.start.ty, Block::new());
        self.owners.start_loop();

        // Each owner counts its iterations, and finds their place among all.
        let function = nest.function();
        let first = function.declare_mut(&mut done, "first", Expr::int(ty, 0));
        let count = function.declare_mut(&mut done, "count", Expr::int(Ty::U64, 0));
        let distance = steps.end.clone().cast(Ty::U64) - steps.start.clone().cast(Ty::U64);
        let measure = vec![
            function.assign(first, steps.start.clone()),
            function.assign(count, distance.only_if(steps.start.clone().below(steps.end.clone()))),
        ];
        let (first, count) = (function.read(first), function.read(count));
        done.extend(self.owners.each_item(nest, measure, mask));
        let [before, total] = self.scan(nest, &count, &mut done);

        // A place in the stage, plus its row's shift, is the loop's counter there.
        let [starts, shifts] = [Ty::U32, ty].map(|it| self.owners.local(nest, it, rows));
        let (function, mut work) = (nest.function(), Block::new());
        let [stage, place] =
            [("stage", Ty::U64), ("place", Ty::U32)].map(|(name, ty)| function.add_named(name, ty));
        let (passed, at) = (function.read(stage) * length, function.read(place));
        let [from, to, end] = [before.clone(), before.clone() + count, total.clone()].map(|it| {
            let in_stage =
                it.binary(saturating_sub, passed.clone()).binary(min, Expr::int(Ty::U64, length));
            function.declare(&mut work, "", in_stage.cast(Ty::U32))
        });
        let shift = function.declare(&mut work, "shift", first + (passed - before).cast(ty));
        let tell = [(starts, &from), (shifts, &shift)].map(|(array, it)| {
            Stmt::Store(function.element(array, self.owners.own_row()), it.clone())
        });
        work.extend([Stmt::when(self.owners.is_owner(), tell.to_vec()), BARRIER]);

        self.owners.pass_through_tiles(nest, &mut parts, length, &at);
        let mut produce = Block::new();
        let row = self.row_of(nest.function(), starts, &at, &mut produce);
        let counter = nest.function().element(shifts, row.clone()).load() + at.clone().cast(ty);
        produce.push(Stmt::Let(steps.var, Some(counter)));
        let known = [steps.var, place];
        produce.extend(self.owners.hand_over(
            nest,
            &mut parts.free,
            &known,
            (&row, &Expr::bool(true)),
            &mut done,
        ));
        produce.push(Stmt::when(
            at.clone().below(end),
            self.owners.in_row(parts.free, &row.cast(Ty::USIZE)),
        ));
        let places =
            Vec::from_iter((0..copies).map(|it| self.owners.grid.thread.clone() + it * threads));
        let all =
            overlap(nest, &produce, &at, &places, Liberties { are_apart: true, always_load: true });
        work.extend(all.loads.into_iter().chain(all.rest).chain([BARRIER]));

        if !parts.ordered.is_empty() {
            parts.ordered.insert(0, Stmt::Let(steps.var, Some(shift + at.cast(ty))));
            let combine =
                Stmt::For(Steps::range(place, from, to).unrolled(Unroll::By(8)), parts.ordered);
            work.extend(self.owners.each_item(nest, vec![combine], mask));
        }
        let stages = Steps::counting(stage, (total + (length - 1)) / length);
        done.extend([Stmt::For(stages.unrolled(Unroll::By(1)), work), BARRIER]);
        self.has_folded = true;
        Some(done)
    }
}
