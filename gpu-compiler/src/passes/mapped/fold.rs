//! Folds long loops: helper threads compute the terms of a few work-items' rounds, with neighbouring
//! loads, while each item's own thread combines the last stage's in order.
//!
//! Where the order is free, each helper keeps a total of its own, and the item's thread combines
//! those at the end.

use super::ahead::overlap;
use super::grid::Grid;
use super::mask::Mask;
use super::split::{Parts, reduction_of, split};
use super::walk::{self, Team, leads_to_a_loop};
use super::{Stages, add_local, bytes_of, meet, repeat};
use crate::ir::*;
use crate::passes::nest::{Nest, axis, size, small, substitute_all};
use crate::schedule::OWNERS;
use crate::{Reduction, Target};

/// An item's thread reads this many terms ahead of combining them.
const UNROLLED_TERMS: usize = 32;
/// A loop with fewer rounds leaves the helpers to the long loops inside it.
const LEAST_OUTER_ROUNDS: usize = 16;
/// The most code that the copies of a round may come to.
const MOST_NODES: usize = 6000;

struct Folder<'a> {
    grid: &'a Grid,
    /// The work-items of a group, and the helpers of each.
    rows: usize,
    width: usize,
    /// The rounds that a helper does in one stage.
    rounds: usize,
    local_bytes: usize,
    /// The arrays in local memory with their lengths. Each loop uses them afresh.
    arrays: Vec<(ArrayId, usize)>,
    in_use: Vec<ArrayId>,
    has_folded: bool,
}

/// `None` if no loop has loads or stores for the helpers.
pub fn run(
    nest: &mut Nest,
    grid: &Grid,
    helpers: usize,
    rounds: usize,
    target: Target,
    body: Block,
) -> Option<Block> {
    if grid.mapping.pieces() > 1 && !can_spread(nest, &body) {
        return None;
    }
    let rows = grid.mapping.sides[0].items();
    let mut folder = Folder {
        grid,
        rows,
        width: helpers / rows,
        rounds,
        local_bytes: target.local_bytes,
        arrays: Vec::new(),
        in_use: Vec::new(),
        has_folded: false,
    };
    let mask = Mask::in_range(grid);
    let body = walk::block(&mut folder, nest, body, &mask);
    folder.has_folded.then_some(body)
}

/// Whether the kernel has one long loop, at its top level, and changes no memory until that is over.
/// Several groups can then each run it up to there.
fn can_spread(nest: &Nest, body: &Block) -> bool {
    let mut loops = (0..body.len()).filter(|at| leads_to_a_loop(nest, &body[*at]));
    let writes = |stmt: &Stmt| {
        matches!(stmt, Stmt::Atomic(_))
            || stmt.arrays().iter().any(|it| it.1 && it.0.variable().is_none())
    };
    let (Some(at), None) = (loops.next(), loops.next()) else { return false };
    matches!(&body[at], Stmt::For(_, round) if !round.iter().any(|it| leads_to_a_loop(nest, it)))
        && !any_stmt(&body[..=at], &writes)
}

impl Folder<'_> {
    /// The row of a thread that runs an item.
    fn own_row(&self) -> Expr {
        self.grid.thread.clone().cast(Ty::USIZE)
    }

    /// Makes code for any item that of the one in this row of the group.
    fn in_row(&self, block: Block, row: &Expr) -> Block {
        self.grid.at(block, &[row.clone(), size(0)])
    }

    fn local(&mut self, nest: &mut Nest, element: Ty, len: usize) -> ArrayId {
        let is_free = |(id, has): &&(ArrayId, usize)| {
            *has == len
                && nest.program.main().arrays[*id].element == element
                && !self.in_use.contains(id)
        };
        let id = self.arrays.iter().find(is_free).map(|it| it.0).unwrap_or_else(|| {
            self.arrays.push((add_local(nest, "shared", element, len), len));
            self.arrays[self.arrays.len() - 1].0
        });
        self.in_use.push(id);
        id
    }

    /// A helper's row, and its number among that row's helpers. Neighbouring helpers lie along the
    /// loop or across the rows, whichever brings their elements nearer.
    fn helper(&self, nest: &mut Nest, counter: &Expr, block: &mut Block) -> [Expr; 2] {
        let across = self.grid.axes(0).first().map(|it| axis(*it));
        let mut gain = 0.0;
        for access in nest.accesses().iter().filter(|it| it.counters.contains(counter)) {
            let bytes = |along: &Expr| {
                (nest.stride(&access.element.index, along) * bytes_of(access.element.ty)).min(32)
                    as f64
            };
            gain += access.weight * (bytes(counter) - across.as_ref().map_or(32.0, bytes));
        }
        let number = self.grid.thread.clone() - OWNERS;
        let [row, own] = match gain > 0.0 {
            true => [number.clone() % self.rows, number / self.rows],
            false => [number.clone() / self.width, number % self.width],
        };
        [("row", row), ("own", own)]
            .map(|(name, value)| nest.function().declare(block, name, value.cast(Ty::USIZE)))
    }

    /// Has each item's thread leave in local memory the variables that `round` needs of it, and
    /// gives the code that fetches them for `round`, which then names the copies.
    fn hand_over(
        &mut self,
        nest: &mut Nest,
        round: &mut Block,
        known: &[VarId],
        row: &Expr,
        block: &mut Block,
    ) -> Block {
        let (inner, mut leave, mut fetch) = (variables_declared(round), Block::new(), Block::new());
        for var in variables_used(round) {
            let value = nest.read(var);
            if inner.contains(&var) || known.contains(&var) || nest.is_uniform(&value) {
                continue;
            }
            let (array, is_helper) = (self.local(nest, value.ty, self.rows), self.is_helper());
            let function = nest.function();
            leave.push(Stmt::Store(function.element(array, self.own_row()), value.clone()));
            let copy = function.declare(
                &mut fetch,
                "copy",
                function.element(array, row.clone()).load().only_if(is_helper),
            );
            substitute_all(round, &value, &copy);
        }
        block.extend(Mask::new(self.is_owner()).around(nest.function(), leave));
        fetch
    }

    fn is_owner(&self) -> Expr {
        self.grid.thread.clone().below(small(self.rows))
    }

    fn is_helper(&self) -> Expr {
        small(OWNERS - 1).below(self.grid.thread.clone())
    }
}

/// Runs `work` for each number below `count`, in runs that a driver can read ahead in.
fn in_order(nest: &mut Nest, count: Expr, work: &mut dyn FnMut(&mut Nest, Expr) -> Block) -> Block {
    let (runs, rest) = match count.as_int().map(|it| it as usize) {
        Some(known) => (
            Expr::int(count.ty, known / UNROLLED_TERMS),
            Expr::int(count.ty, known % UNROLLED_TERMS),
        ),
        None => (count.clone() / UNROLLED_TERMS, count % UNROLLED_TERMS),
    };
    let mut from = |nest: &mut Nest, run: Expr, count: Expr| {
        let unroll = if count.as_int().is_some() { Unroll::Fully } else { Unroll::By(4) };
        let first = run.cast(Ty::USIZE) * UNROLLED_TERMS;
        repeat(nest, "term", count, unroll, &mut |nest, term| {
            work(nest, first.clone() + term.cast(Ty::USIZE))
        })
    };
    let whole = repeat(nest, "run", runs.clone(), Unroll::By(1), &mut |nest, run| {
        vec![from(nest, run, small(UNROLLED_TERMS))]
    });
    vec![whole, from(nest, runs, rest)]
}

/// Gives each variable that the loop only combines terms into a partner that starts as the neutral
/// value, and that `body` then uses. If one variable cannot have that, none gets it.
fn own_totals(
    nest: &mut Nest,
    body: &mut Block,
    reorders: bool,
    start: &mut Block,
) -> Option<Vec<(VarId, VarId, Reduction)>> {
    let mut totals = Vec::new();
    for var in variables_changed(body) {
        // A kernel with bins may reorder only their sums.
        let reorders = reorders && (nest.bin_totals.is_empty() || nest.bin_totals.contains(&var));
        let function = nest.function();
        let (reduction, ty) =
            (reduction_of(function, body, var, reorders)?, function.variables[var].ty.scalar()?);
        totals.push((
            var,
            function.declare_mut(start, "part", Expr::neutral(ty, reduction)),
            reduction,
        ));
    }
    Fresh::of(totals.iter().map(|it| (it.0, it.1)).collect()).block(body);
    Some(totals)
}

impl Team for Folder<'_> {
    fn each_item(&mut self, nest: &mut Nest, block: Block, mask: &Mask) -> Block {
        let block =
            Mask::new(self.is_owner().and(mask.holds.clone())).around(nest.function(), block);
        self.in_row(block, &self.own_row())
    }

    fn together(
        &mut self,
        nest: &mut Nest,
        steps: &Steps,
        body: &Block,
        mask: &Mask,
    ) -> Option<Block> {
        let (mut done, mut unordered) = (Block::new(), body.clone());
        let totals = own_totals(nest, &mut unordered, self.grid.mapping.reorders(), &mut done);
        let parts = totals.as_ref().and_then(|_| split(nest, steps, &unordered, Vec::new()));
        let (Parts { mut free, mut ordered, terms }, totals) =
            match parts.zip(totals).filter(|it| it.0.ordered.is_empty()) {
                Some(unordered) => unordered,
                None => (
                    split(nest, steps, body, variables_changed(body).into_iter().collect())?,
                    Vec::new(),
                ),
            };
        let has_inner = |block: &Block| block.iter().any(|it| leads_to_a_loop(nest, it));
        let touches_memory =
            |stmt: &Stmt| stmt.target().is_some() || stmt.exprs().iter().any(|it| it.has_load());
        if (has_inner(body) && (has_inner(&ordered) || nest.usual(&steps.end) < LEAST_OUTER_ROUNDS))
            || !(any_stmt(&free, &touches_memory) || crate::analysis::weight(&free) > 16)
        {
            return None;
        }

        let pieces = self.grid.mapping.pieces();
        if pieces > 1 && totals.is_empty() {
            return None;
        }

        self.in_use.clear();
        let round_bytes = 2
            * self.rows
            * self.width
            * terms.iter().map(|it| bytes_of(nest.read(*it).ty)).sum::<usize>();
        let most = self.rounds.min(self.local_bytes * 7 / 8 / round_bytes.max(1)).max(1);
        let copies = most.min(MOST_NODES / node_count(&free).max(1)).max(1);
        let copies = steps.end.as_int().map_or(copies, |end| {
            let each = (end.max(1) as usize).div_ceil(self.width);
            each.div_ceil(each.div_ceil(copies))
        });
        let stages = Stages::new(nest, &steps.end, self.width * copies, &mut done);
        let ([row, own], ty) =
            (self.helper(nest, &nest.read(steps.var), &mut done), stages.rounds.ty);
        let pitch = (self.width * most).next_multiple_of(32) + 4;
        let mut variable = |name: &str, ty| nest.function().add_named(name, ty);
        let [stage, step, slot] =
            [variable("stage", ty), variable("step", Ty::USIZE), variable("slot", Ty::USIZE)];
        // The counter and the place of the terms, for a round of a stage.
        let enter = |stage: Expr, row: &Expr, step: Expr| {
            let first = (stage.clone() * stages.length).cast(steps.end.ty);
            let place =
                ((stage % 2).cast(Ty::USIZE) * self.rows + row.clone()) * pitch + step.clone();
            vec![
                Stmt::Let(steps.var, Some(first + step.cast(steps.end.ty))),
                Stmt::Let(slot, Some(place)),
            ]
        };
        let for_helper = enter(nest.read(stage), &row, nest.read(step));
        let for_owner = enter(nest.read(stage) - 1, &self.own_row(), nest.read(step));
        for term in terms {
            let tile = self.local(nest, nest.read(term).ty, 2 * self.rows * pitch);
            let (element, value) =
                (nest.program.main().element(tile, nest.read(slot)), nest.read(term));
            rewrite_stmts(&mut free, &mut |stmt, block| match stmt {
                Stmt::Let(var, Some(value)) if var == term => {
                    block.push(Stmt::Store(element.clone(), value))
                }
                stmt => block.push(stmt),
            });
            substitute_all(&mut ordered, &value, &element.load());
        }

        let number = (nest.read(stage) * stages.length).cast(Ty::USIZE) + nest.read(step);
        let exists = if stages.are_whole() {
            Expr::bool(true)
        } else {
            number.cast(ty).below(stages.rounds.clone())
        };
        let mut round = vec![Stmt::when(mask.holds.clone().and(exists), free)];
        let known: Vec<VarId> = totals
            .iter()
            .map(|it| it.1)
            .chain([stage, step, slot])
            .chain(stages.rounds.variable())
            .collect();
        let fetch = self.hand_over(nest, &mut round, &known, &row, &mut done);
        let barrier = Stmt::Barrier(Barrier::Written(0));
        done.push(barrier.clone());
        done.extend(fetch);
        let (round, counter) = (self.in_row([for_helper, round].concat(), &row), nest.read(step));
        let values: Vec<Expr> = (0..copies).map(|it| own.clone() + it * self.width).collect();
        let all = overlap(nest.function(), &round, &counter, &values, true);
        let produce = [all.loads, all.rest].concat();
        let each_stage = |count: Expr, work| {
            Stmt::For(Steps::range(stage, Expr::int(ty, 0), count).unrolled(Unroll::By(1)), work)
        };

        if !ordered.is_empty() {
            let (first, round) =
                ((nest.read(stage) - 1) * stages.length, [for_owner, ordered].concat());
            let combine = stages.each_length(&first, &mut |count| {
                in_order(nest, count, &mut |_, number| {
                    [vec![Stmt::Let(step, Some(number))], round.clone()].concat()
                })
            });
            let has_last =
                Mask::new(Expr::int(ty, 0).below(nest.read(stage)).and(mask.holds.clone()));
            let combine = self.each_item(nest, combine, &has_last);
            let produce = vec![Stmt::when(nest.read(stage).below(stages.count.clone()), produce)];
            done.push(each_stage(
                stages.count.clone() + 1,
                vec![Stmt::If(self.is_helper(), produce, combine), barrier],
            ));
        } else {
            // Groups that share the loop take its stages in turn.
            let piece = meet::piece(self.grid).cast(ty);
            let help = match pieces {
                1 => each_stage(stages.count.clone(), produce),
                _ => repeat(
                    nest,
                    "turn",
                    (stages.count.clone() + (pieces - 1) - piece.clone()) / pieces,
                    Unroll::By(1),
                    &mut |_, turn| {
                        [
                            vec![Stmt::Let(stage, Some(turn * pieces + piece.clone()))],
                            produce.clone(),
                        ]
                        .concat()
                    },
                ),
            };
            let (mut help, mut combine) = (vec![help], Block::new());
            let pitch = self.width + 4;
            for &(total, part, reduction) in &totals {
                let var = if pieces == 1 { total } else { part };
                let parts = self.local(nest, nest.read(var).ty, self.rows * pitch);
                help.push(Stmt::Store(
                    nest.program.main().element(parts, row.clone() * pitch + own.clone()),
                    nest.read(part),
                ));
                combine.extend(in_order(nest, small(self.width), &mut |nest, number| {
                    let part =
                        nest.function().element(parts, self.own_row() * pitch + number).load();
                    vec![
                        nest.program
                            .main()
                            .assign(var, nest.read(var).binary(reduction.primitive(), part)),
                    ]
                }));
            }
            done.extend([Stmt::when(self.is_helper(), help), barrier.clone()]);
            if !combine.is_empty() {
                done.extend(self.each_item(nest, combine, mask).into_iter().chain([barrier]));
            }
            if pieces > 1 {
                done.extend(meet::combine(nest, self.grid, &totals));
            }
        }
        self.has_folded = true;
        Some(done)
    }
}
