//! Folds long loops: producers compute the terms of a few work-items' iterations, with neighbouring
//! loads, while each item's owner combines the last stage's in order.
//!
//! Where the order is free, each producer keeps a total of its own, and the item's owner combines
//! those at the end.

use super::ahead::{Liberties, overlap};
use super::grid::Grid;
use super::loops::{Stages, in_order, repeat};
use super::mask::Mask;
use super::meet;
use super::owners::{BARRIER, Owners};
use super::split::{Parts, split};
use super::team::{self, Team, leads_to_a_loop};
use super::totals::{Total, privatise};
use crate::Target;
use crate::analysis::weight;
use crate::ir::exprs::{bytes_of, small};
use crate::ir::*;
use crate::passes::typed::nest::{Nest, axis};
use crate::schedule::OWNER_THREADS;

/// A loop with fewer iterations leaves the producers to the long loops inside it.
const LEAST_OUTER_ITERATIONS: usize = 16;
/// Work of at most this weight that touches no memory is not worth a producer.
const MOST_OWN_WEIGHT: usize = 16;

struct Folder<'a> {
    owners: Owners<'a>,
    /// The counter of the one loop to fold, if several groups share it.
    spread: Option<VarId>,
    /// The producers of each work-item.
    width: usize,
    /// The iterations that a producer does in one stage.
    iterations: usize,
    local_bytes: usize,
    has_folded: bool,
}

/// The layout and the variables of one loop that is being folded.
struct Fold<'a> {
    steps: &'a Steps,
    stages: Stages,
    /// The iterations that a producer does in one stage of this loop.
    copies: usize,
    /// The distance between the rows of a tile of terms.
    pitch: usize,
    /// A producer's row, and its number among that row's producers.
    row: Expr,
    column: Expr,
    /// The stage, an iteration's number in it, and the place of that iteration's terms in their tiles.
    stage: VarId,
    step: VarId,
    cell: VarId,
}

impl Fold<'_> {
    fn each_stage(&self, count: Expr, work: Block) -> Stmt {
        Stmt::For(Steps::counting(self.stage, count).unrolled(Unroll::By(1)), work)
    }
}

/// `None` if no loop has loads or stores for the producers.
pub fn run(
    nest: &mut Nest,
    grid: &Grid,
    producers: usize,
    iterations: usize,
    target: Target,
    body: Block,
) -> Option<Block> {
    let spread = if grid.mapping.pieces() > 1 { Some(loop_to_spread(nest, &body)?) } else { None };
    let (owners, local_bytes) = (Owners::new(grid), target.local_bytes);
    let width = producers / owners.rows;
    let mut folder = Folder { owners, spread, width, iterations, local_bytes, has_folded: false };
    let mask = Mask::in_range(grid);
    let body = team::run(&mut folder, nest, body, &mask);
    folder.has_folded.then_some(body)
}

/// The counter of the kernel's one long loop at its top level, if it changes no memory until that is
/// over. Several groups can then each run it up to there.
fn loop_to_spread(nest: &Nest, body: &Block) -> Option<VarId> {
    let mut loops = (0..body.len()).filter(|at| leads_to_a_loop(nest, &body[*at]));
    let writes = |stmt: &Stmt| {
        matches!(stmt, Stmt::Atomic(_))
            || stmt.arrays().iter().any(|it| it.1 && it.0.variable().is_none())
    };
    let (Some(at), None) = (loops.next(), loops.next()) else { return None };
    let Stmt::For(steps, _) = &body[at] else { return None };
    (!any_stmt(&body[..=at], &writes)).then_some(steps.var)
}

/// Splits an iteration, with private totals if that leaves nothing to do in order, and else with none.
fn split_iteration(
    nest: &mut Nest,
    steps: &Steps,
    body: &Block,
    reorders: bool,
    start: &mut Block,
) -> Option<(Parts, Vec<Total>)> {
    let mut unordered = body.clone();
    if let Some(totals) = privatise(nest, &mut unordered, reorders, start)
        && let Some(parts) = split(nest, steps, &unordered, Vec::new())
        && parts.ordered.is_empty()
    {
        return Some((parts, totals));
    }
    Some((split(nest, steps, body, variables_changed(body).to_vec())?, Vec::new()))
}

/// Whether the producers would have real work, and would not do better in a loop inside this one.
fn is_worth_folding(nest: &Nest, steps: &Steps, body: &Block, parts: &Parts) -> bool {
    let has_inner = |block: &Block| block.iter().any(|it| leads_to_a_loop(nest, it));
    let prefers_inner = has_inner(body)
        && (has_inner(&parts.ordered) || nest.sampled(&steps.end) < LEAST_OUTER_ITERATIONS);
    !prefers_inner && (parts.has_free_access() || weight(&parts.free) > MOST_OWN_WEIGHT)
}

impl Folder<'_> {
    /// A producer's row, and its number among that row's producers. Neighbouring producers lie
    /// along the loop or across the rows, whichever brings their elements nearer.
    fn producer(&self, nest: &mut Nest, counter: &Expr, block: &mut Block) -> [Expr; 2] {
        let across = self.owners.grid.axes(0).first().map(|it| axis(*it));
        let mut gain = 0.0;
        for access in nest.accesses().iter().filter(|it| it.counters.contains(counter)) {
            let bytes = |along: &Expr| {
                (nest.stride(&access.element.index, along) * bytes_of(access.element.ty)).min(32)
                    as f64
            };
            gain += access.frequency * (bytes(counter) - across.as_ref().map_or(32.0, bytes));
        }
        let number = self.owners.grid.thread.clone() - OWNER_THREADS;
        let [row, column] = match gain > 0.0 {
            true => [number.clone() % self.owners.rows, number / self.owners.rows],
            false => [number.clone() / self.width, number % self.width],
        };
        [("row", row), ("own", column)]
            .map(|(name, value)| nest.function().declare(block, name, value.cast(Ty::USIZE)))
    }

    fn is_producer(&self) -> Expr {
        small(OWNER_THREADS - 1).below(self.owners.grid.thread.clone())
    }

    /// Makes the stages as long as local memory and the size of the code allow, and evens them out.
    fn plan<'a>(
        &self,
        nest: &mut Nest,
        steps: &'a Steps,
        parts: &Parts,
        block: &mut Block,
    ) -> Fold<'a> {
        let iteration_bytes = 2 * self.owners.rows * self.width * parts.term_bytes(nest);
        let most = self.iterations.min(self.local_bytes * 7 / 8 / iteration_bytes.max(1)).max(1);
        let mut copies = most.min(parts.most_copies()).max(1);
        if let Some(end) = steps.end.as_int() {
            let each = (end.max(1) as usize).div_ceil(self.width);
            copies = each.div_ceil(each.div_ceil(copies));
        }
        let stages = Stages::new(nest, &steps.end, self.width * copies, block);
        let [row, column] = self.producer(nest, &nest.read(steps.var), block);
        let function = nest.function();
        let stage = function.add_named("stage", stages.iterations.ty);
        let step = function.add_named("step", Ty::USIZE);
        let cell = function.add_named("cell", Ty::USIZE);
        let pitch = (self.width * most).next_multiple_of(32) + 4;
        Fold { steps, stages, copies, pitch, row, column, stage, step, cell }
    }

    /// Declares the loop's counter and the cell, for a row in a stage.
    fn begin_iteration(&self, nest: &Nest, fold: &Fold, stage: Expr, row: Expr) -> Block {
        let (step, ty) = (nest.read(fold.step), fold.steps.end.ty);
        let counter = (stage.clone() * fold.stages.length).cast(ty) + step.clone().cast(ty);
        let cell = ((stage % 2).cast(Ty::USIZE) * self.owners.rows + row) * fold.pitch + step;
        vec![Stmt::Let(fold.steps.var, Some(counter)), Stmt::Let(fold.cell, Some(cell))]
    }

    /// What a producer does in one stage. Adds to `block` the code that gives it its item's variables.
    fn produce(
        &mut self,
        nest: &mut Nest,
        fold: &Fold,
        free: Block,
        totals: &[Total],
        mask: &Mask,
        block: &mut Block,
    ) -> Block {
        let (stages, stage, step) = (&fold.stages, nest.read(fold.stage), nest.read(fold.step));
        let number = (stage.clone() * stages.length).cast(Ty::USIZE) + step.clone();
        let mut iteration =
            vec![Stmt::when(mask.holds.clone().and(stages.has_iteration(number)), free)];
        let mut known = vec![fold.stage, fold.step, fold.cell];
        known.extend(totals.iter().map(|it| it.part).chain(stages.iterations.variable()));
        let fetch = self.owners.hand_over(
            nest,
            &mut iteration,
            &known,
            (&fold.row, &self.is_producer()),
            block,
        );
        block.push(BARRIER);
        block.extend(fetch);

        let iteration =
            [self.begin_iteration(nest, fold, stage, fold.row.clone()), iteration].concat();
        let steps: Vec<Expr> =
            (0..fold.copies).map(|it| fold.column.clone() + it * self.width).collect();
        let liberties = Liberties { are_apart: true, always_load: false };
        let all =
            overlap(nest, &self.owners.in_row(iteration, &fold.row), &step, &steps, liberties);
        [all.loads, all.rest].concat()
    }

    /// While the producers produce a stage, each item's owner does the ordered part of the one before.
    fn combine_in_order(
        &mut self,
        nest: &mut Nest,
        fold: &Fold,
        produce: Block,
        ordered: Block,
        mask: &Mask,
    ) -> Block {
        let (stages, stage) = (&fold.stages, nest.read(fold.stage));
        let iteration =
            [self.begin_iteration(nest, fold, stage.clone() - 1, self.owners.own_row()), ordered]
                .concat();
        let combine = stages.each_length(&((stage.clone() - 1) * stages.length), &mut |count| {
            in_order(nest, count, &mut |_, number| {
                [vec![Stmt::Let(fold.step, Some(number))], iteration.clone()].concat()
            })
        });
        let has_earlier = Expr::int(stage.ty, 0).below(stage.clone());
        let combine =
            self.each_item(nest, combine, &Mask::new(has_earlier.and(mask.holds.clone())));
        let produce = vec![Stmt::when(stage.below(stages.count.clone()), produce)];
        let work = vec![Stmt::If(self.is_producer(), produce, combine), BARRIER];
        vec![fold.each_stage(stages.count.clone() + 1, work)]
    }

    /// The loop over this group's stages. Groups that share an item take the stages in turn.
    fn each_own_stage(&self, nest: &mut Nest, fold: &Fold, work: Block) -> Stmt {
        let (pieces, count) = (self.owners.grid.mapping.pieces(), fold.stages.count.clone());
        if pieces == 1 {
            return fold.each_stage(count, work);
        }
        let piece = meet::piece(self.owners.grid).cast(count.ty);
        let turns = (count + (pieces - 1) - piece.clone()) / pieces;
        repeat(nest, "turn", turns, Unroll::By(1), &mut |_, turn| {
            [vec![Stmt::Let(fold.stage, Some(turn * pieces + piece.clone()))], work.clone()]
                .concat()
        })
    }

    /// The producers run all the stages, and then each item's owner combines their parts.
    fn combine_at_end(
        &mut self,
        nest: &mut Nest,
        fold: &Fold,
        produce: Block,
        totals: &[Total],
        mask: &Mask,
    ) -> Block {
        let (is_spread, pitch) = (self.owners.grid.mapping.pieces() > 1, self.width + 4);
        let (mut produce, mut combine) =
            (vec![self.each_own_stage(nest, fold, produce)], Block::new());
        for &Total { whole, part, reduction } in totals {
            let sum = if is_spread { part } else { whole };
            let parts = self.owners.local(nest, nest.read(sum).ty, self.owners.rows * pitch);
            let own =
                nest.function().element(parts, fold.row.clone() * pitch + fold.column.clone());
            produce.push(Stmt::Store(own, nest.read(part)));
            // Parts are joined in fours first, which shortens the chain that the group waits for.
            let joined = if self.width.is_multiple_of(4) { 4 } else { 1 };
            let (runs, unroll) = (small(self.width / joined), Unroll::By(8));
            combine.push(repeat(nest, "run", runs, unroll, &mut |nest, run| {
                let run = run.cast(Ty::USIZE);
                let (function, first) =
                    (nest.function(), self.owners.own_row() * pitch + run * joined);
                let part = |at: usize| function.element(parts, first.clone() + at).load();
                let join = |a: Expr, b: Expr| a.binary(reduction.primitive(), b);
                let parts = (1..joined).map(part).fold(part(0), join);
                vec![function.assign(sum, join(function.read(sum), parts))]
            }));
        }
        let mut done = vec![Stmt::when(self.is_producer(), produce), BARRIER];
        if !combine.is_empty() {
            done.extend(self.each_item(nest, combine, mask));
            done.push(BARRIER);
        }
        if is_spread {
            done.extend(meet::combine(nest, self.owners.grid, totals));
        }
        done
    }
}

impl Team for Folder<'_> {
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
        let (mapping, mut done) = (self.owners.grid.mapping, Block::new());
        let (mut parts, totals) =
            split_iteration(nest, steps, body, mapping.reorders(), &mut done)?;
        if !is_worth_folding(nest, steps, body, &parts)
            || self.spread.is_some_and(|it| it != steps.var || totals.is_empty())
        {
            return None;
        }
        self.owners.start_loop();
        let fold = self.plan(nest, steps, &parts, &mut done);
        let (cells, cell) = (2 * self.owners.rows * fold.pitch, nest.read(fold.cell));
        self.owners.pass_through_tiles(nest, &mut parts, cells, &cell);
        let produce = self.produce(nest, &fold, parts.free, &totals, mask, &mut done);
        done.extend(if parts.ordered.is_empty() {
            self.combine_at_end(nest, &fold, produce, &totals, mask)
        } else {
            self.combine_in_order(nest, &fold, produce, parts.ordered, mask)
        });
        self.has_folded = true;
        Some(done)
    }
}
