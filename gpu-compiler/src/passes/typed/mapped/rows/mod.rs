//! Stages the rows that a loop reads as plain bytes. The group copies them to local memory in wide
//! runs, some stages ahead, and each thread reads its own in wide loads and takes those apart.

mod row;

use self::row::{Loop, Row, WORD_BYTES, scalar_at};
use super::add_local;
use super::grid::Grid;
use super::loops::{Stages, runs_and_rest};
use super::mask::Mask;
use super::team::{self, Team};
use crate::Type;
use crate::ir::exprs::small;
use crate::ir::*;
use crate::passes::typed::nest::Nest;

/// The most code that the iterations which are unrolled together may come to.
const MOST_NODES: usize = 24_000;
/// They are at least this much, so that their loads are in flight together.
const LEAST_NODES: usize = 1600;

struct Copier<'a> {
    grid: &'a Grid,
    /// The most words of a stage, and how many stages local memory holds.
    words: usize,
    depth: usize,
    /// The one array that each loop uses in its turn, and the words that they need of it.
    tile: ArrayId,
    needed: usize,
}

/// `None` if no loop has a row for each work-item along the first side.
pub fn run(nest: &mut Nest, grid: &Grid, bytes: usize, depth: usize, body: Block) -> Option<Block> {
    let tile = add_local(nest, "rows", Ty::U32, 1);
    let mut copier = Copier { grid, words: bytes / WORD_BYTES, depth, tile, needed: 0 };
    let mut body = team::run(&mut copier, nest, body, &Mask::in_range(grid));
    grid.expand_lanes(nest, &mut body);
    let whole = nest.program.intern(&Type::array(crate::ScalarType::U32, copier.needed));
    nest.function().arrays[tile].role = Role::Local(whole);
    (copier.needed > 0).then_some(body)
}

/// How much code a block has once its shared loops are unrolled, if all their lengths are known.
fn unrolled_nodes(nest: &Nest, block: &Block) -> Option<usize> {
    let mut all = node_count(block);
    for stmt in block {
        let copies = nest.shared_iterations(stmt).map_or(Some(1), Expr::as_int)?;
        for inner in stmt.blocks() {
            let unrolled = unrolled_nodes(nest, inner)?.checked_mul(copies.try_into().ok()?)?;
            all = (all - node_count(inner)).checked_add(unrolled)?;
        }
    }
    Some(all)
}

/// Unrolls the short loops inside an iteration, and gives their counters.
fn unroll_inner(nest: &Nest, body: &mut Block) -> Vec<Expr> {
    let mut counters = Vec::new();
    rewrite_stmts(body, &mut |mut stmt, block| {
        let is_counted = nest.shared_iterations(&stmt).is_some_and(|it| it.as_int().is_some());
        if let (Stmt::For(steps, _), true) = (&mut stmt, is_counted) {
            steps.unroll = Unroll::Fully;
            counters.push(nest.read(steps.var));
        }
        block.push(stmt);
    });
    counters
}

impl Copier<'_> {
    fn words(&self, rows: &[Row], iterations: usize) -> usize {
        rows.iter().map(|it| it.words(self.grid, iterations)).sum()
    }

    /// The iterations of a stage: one period or as many as there is room for, evened out over the loop.
    fn stage_length(&self, rows: &[Row], period: usize, end: &Expr) -> usize {
        let most =
            (2..).take_while(|it| self.words(rows, it * period) <= self.words).last().unwrap_or(1);
        // Stages of a power of two keep the copies of a warp in whole lines.
        let all = end.as_int().map_or(usize::MAX, |it| (it.max(1) as usize).div_ceil(period));
        period * if all <= most { all } else { 1 << most.ilog2() }
    }
}

impl Team for Copier<'_> {
    fn share_loop(
        &mut self,
        nest: &mut Nest,
        steps: &Steps,
        body: &Block,
        mask: &Mask,
    ) -> Option<Block> {
        let (grid, tile, mut body, mut done) = (self.grid, self.tile, body.clone(), Block::new());
        let nodes = unrolled_nodes(nest, &body)?.max(1).checked_mul(grid.lane_count())?;
        let (own, inner) = (variables_declared(&body), unroll_inner(nest, &mut body));
        let the_loop = Loop { counter: nest.read(steps.var), own: &own, inner: &inner };
        let mut rows = the_loop.rows(nest, grid, &body);
        rows.retain(|it| it.period() <= MOST_NODES / nodes);
        let period = rows.iter().map(Row::period).max()?;
        rows.iter().any(Row::is_strided).then_some(())?;
        let length = self.stage_length(&rows, period, &steps.end);
        let longer = (0..)
            .map(|it| period << it)
            .take_while(|it| length.is_multiple_of(*it) && it * nodes < 2 * LEAST_NODES);
        let together = longer.last().unwrap_or(period);

        let stages = Stages::new(nest, &steps.end, length, &mut done);
        let (ty, words) = (stages.count.ty, self.words(&rows, length));
        let depth =
            stages.count.as_int().map_or(self.depth, |it| self.depth.min(it.max(1) as usize));
        self.needed = self.needed.max(depth * words);
        let start_of = |stage: &Expr, row: usize| {
            (stage.clone() % depth).cast(Ty::U32) * words + self.words(&rows[..row], length)
        };

        let [turn, run, step] = [("turn", ty), ("run", Ty::U32), ("step", Ty::U32)]
            .map(|(name, ty)| nest.function().add_named(name, ty));
        let (next, current) = (nest.read(turn), nest.read(turn) - (self.depth - 1));
        rewrite_exprs(&mut body, &mut |expr| {
            let Some((at, offset)) = the_loop.find(nest, grid, &rows, expr) else { return };
            let (row, offset) = (&rows[at], nest.read(step) * rows[at].step() + offset);
            let word = start_of(&current, at)
                + row.own_word(grid, length)
                + nest.read(run) * (together * row.step() / WORD_BYTES);
            *expr = scalar_at(nest.program.main(), tile, &word, offset, expr.ty);
        });
        let mut body = mask.in_lanes(nest, body, &|it| it.array == ArrayRef::Param(tile));
        let number = (nest.read(run) * together + nest.read(step)).cast(steps.end.ty);
        body.insert(
            0,
            Stmt::Let(steps.var, Some((current.clone() * length).cast(steps.end.ty) + number)),
        );
        let compute = stages.each_length(&(current.clone() * length), &mut |count| {
            in_runs(count.cast(Ty::U32), together, [run, step], &body)
        });

        // A thread that is alone on its scheduler would wait for each test of each copy.
        let is_plain = nest.function().declare_mut(&mut done, "is_plain", Expr::bool(true));
        done.extend(rows.iter().map(|row| row.test_copies(nest, grid, &stages, is_plain)));
        let [plain, tested] = [true, false].map(|is_plain| {
            let fetch = |(at, row): (usize, &Row)| {
                row.fetch(nest, grid, length, &next, (tile, start_of(&next, at)), is_plain)
            };
            rows.iter().enumerate().map(fetch).collect()
        });
        let is_plain = nest.read(is_plain).and((next.clone() + 1).below(stages.count.clone()));
        let fetch = vec![Stmt::If(is_plain, plain, tested)];
        let barrier = Stmt::Barrier(Barrier::Local);
        let work = vec![
            Stmt::Copy(CopyStep::Await, vec![small(self.depth - 2)]),
            barrier.clone(),
            Stmt::when(next.clone().below(stages.count.clone()), fetch),
            Stmt::Copy(CopyStep::EndBatch, Vec::new()),
            Stmt::when(Expr::int(ty, self.depth - 2).below(next), compute),
        ];
        let turns = Steps::counting(turn, stages.count + (self.depth - 1));
        done.extend([Stmt::For(turns.unrolled(Unroll::By(1)), work), barrier]);
        Some(done)
    }
}

/// Runs `count` iterations, `together` at a time and then the rest. The counters say which.
fn in_runs(count: Expr, together: usize, [run, step]: [VarId; 2], body: &Block) -> Block {
    let [runs, rest] = runs_and_rest(count, together);
    let steps = |count: Expr| {
        let unroll = if count.as_int().is_some() { Unroll::Fully } else { Unroll::By(1) };
        Stmt::For(Steps::counting(step, count).unrolled(unroll), body.clone())
    };
    let mut all = vec![Stmt::For(
        Steps::counting(run, runs.clone()).unrolled(Unroll::By(1)),
        vec![steps(small(together))],
    )];
    if rest.as_int() != Some(0) {
        all.push(Stmt::when(Expr::bool(true), vec![Stmt::Let(run, Some(runs)), steps(rest)]));
    }
    all
}
