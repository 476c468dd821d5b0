//! Stages a loop's terms in local memory, some rounds at a time, for threads that each run a block of
//! work-items. The next stage is fetched into registers while this one is used.

use super::grid::Grid;
use super::mask::{Mask, flatten_branches};
use super::split::reduction_of;
use super::terms::{Counter, Term, guard_load};
use super::walk::{self, Team, leads_to_a_loop};
use super::{Stages, add_local, bytes_of, repeat};
use crate::ir::*;
use crate::passes::nest::{self, Nest, small};
use crate::{Reduction, Type};

/// The most rounds that the loops inside a staged one may have together. They are unrolled.
const MOST_INNER_ROUNDS: usize = 128;
/// The most values that a thread holds for the next stage, and that it fetches for an only one.
const MOST_FETCHED: [usize; 2] = [24, 64];
/// The most bytes of a term that never changes that a thread keeps for all its items.
const MOST_KEPT_BYTES: usize = 384;
/// How much code a loop is unrolled to.
const UNROLLED_NODES: usize = 16_000;
/// The most code that one round may have.
const MOST_ROUND_NODES: usize = 40_000;

struct Stager<'a> {
    grid: &'a Grid,
    /// The most bytes of one stage, of which there are two.
    bytes: usize,
    has_staged: bool,
}

/// `None` if nothing is worth staging.
pub fn run(nest: &mut Nest, grid: &Grid, bytes: usize, body: Block) -> Option<Block> {
    let mut stager = Stager { grid, bytes, has_staged: false };
    let mask = Mask::in_range(grid);
    let mut body = if body.iter().any(|it| leads_to_a_loop(nest, it)) {
        walk::block(&mut stager, nest, body, &mask)
    } else {
        let once = nest.function().add_variable(None, Ty::U32, false);
        stager.together(nest, &Steps::range(once, small(0), small(1)), &body, &mask)?
    };
    grid.expand_lanes(nest, &mut body);
    stager.has_staged.then_some(body)
}

/// How often the innermost code of a block runs, if all its shared loops are of known length.
fn inner_rounds(nest: &Nest, block: &Block) -> Option<usize> {
    let mut most = 1;
    for stmt in block {
        let rounds = match nest.shared_rounds(stmt) {
            Some(end) => usize::try_from(end.as_int()?).ok()?,
            None => 1,
        };
        for inner in stmt.blocks() {
            most = most.max(inner_rounds(nest, inner)?.checked_mul(rounds)?);
        }
    }
    Some(most)
}

/// One round of a staged loop, with variables in place of its terms.
struct Round<'a> {
    grid: &'a Grid,
    is_only: bool,
    terms: Vec<Term>,
    /// The variable of each use of a term, and the term's position.
    uses: Vec<(VarId, usize)>,
    /// The variables that the round declares.
    own: Vec<VarId>,
}

impl Round<'_> {
    /// Each use is declared at the top level of its loop, so that no branch has to hold the read.
    fn take_from_loop(
        &mut self,
        nest: &mut Nest,
        body: &mut Block,
        counters: &[Counter],
        is_sure: bool,
    ) {
        for mut stmt in std::mem::take(body) {
            self.take_from(nest, &mut stmt, counters, is_sure, body);
            body.push(stmt);
        }
    }

    fn take_from(
        &mut self,
        nest: &mut Nest,
        stmt: &mut Stmt,
        counters: &[Counter],
        is_sure: bool,
        ahead: &mut Block,
    ) {
        let count = nest.shared_rounds(stmt).and_then(Expr::as_int).filter(|it| *it > 0);
        if let (Stmt::For(steps, body), Some(count)) = (&mut *stmt, count) {
            steps.unroll = Unroll::Fully;
            let counter = Counter { value: nest.read(steps.var), count: count as usize };
            return self.take_from_loop(nest, body, &[counters, &[counter]].concat(), is_sure);
        }
        stmt.exprs_mut()
            .into_iter()
            .for_each(|expr| self.take(nest, expr, counters, is_sure, ahead));
        stmt.blocks_mut()
            .into_iter()
            .flatten()
            .for_each(|inner| self.take_from(nest, inner, counters, false, ahead));
    }

    fn take(
        &mut self,
        nest: &mut Nest,
        expr: &mut Expr,
        counters: &[Counter],
        is_sure: bool,
        ahead: &mut Block,
    ) {
        let is_uncounted = |part: &Expr| {
            part.variable().is_some_and(|var| self.own.contains(&var))
                && counters.iter().all(|it| it.value != *part)
        };
        if expr.ty.scalar().is_some()
            && expr.has_load()
            && nest.is_closed(expr)
            && !expr.any(&is_uncounted)
        {
            let term = Term::new(nest, self.grid, expr, counters);
            let is_load = matches!(expr.kind, ExprKind::Load(_));
            let is_early = !self.is_only && (term.sides() < 2 || !term.changes_by_round());
            if term.is_shared(self.grid) || (is_load && (is_early || term.is_transposed())) {
                let number =
                    self.terms.iter().position(|it| it.value == *expr).unwrap_or_else(|| {
                        self.terms.push(term);
                        self.terms.len() - 1
                    });
                self.terms[number].is_sure |=
                    is_sure && !expr.any(&|it| it.sure_operands() < it.operands().len());
                *expr = nest.function().declare(ahead, "", Expr::new(expr.ty, ExprKind::Zero));
                return self.uses.extend(expr.variable().map(|var| (var, number)));
            }
        }
        let sure = if is_sure { expr.sure_operands() } else { 0 };
        for (at, operand) in expr.operands_mut().iter_mut().enumerate() {
            self.take(nest, operand, counters, at < sure, ahead);
        }
    }
}

/// Keeps the loops of a round outside its regions, so that each is run once for all lanes.
fn interleave(
    nest: &mut Nest,
    block: Block,
    mask: &Mask,
    is_safe: &dyn Fn(&Element) -> bool,
) -> Block {
    let (mut done, mut region) = (Block::new(), Block::new());
    let end_region = |nest: &mut Nest, region: Block, done: &mut Block| {
        if !region.is_empty() {
            done.push(Stmt::Lanes(mask.within(nest.function(), region, is_safe)));
        }
    };
    for stmt in block {
        let is_shared = nest.shared_rounds(&stmt).is_some();
        match stmt {
            Stmt::For(steps, body) if is_shared => {
                end_region(nest, std::mem::take(&mut region), &mut done);
                done.push(Stmt::For(steps, interleave(nest, body, mask, is_safe)));
            }
            stmt => region.push(stmt),
        }
    }
    end_region(nest, region, &mut done);
    done
}

impl Stager<'_> {
    /// Loads a term that is the same in every round into an array of each item's own, and gives its
    /// element. `None` if the term is too large for that.
    fn keep(&self, nest: &mut Nest, term: &Term, block: &mut Block) -> Option<Element> {
        let counters: Vec<&Counter> =
            term.counters.iter().filter(|it| term.value.contains(&it.value)).collect();
        let (len, ty) = (counters.iter().map(|it| it.count).product::<usize>(), term.value.ty);
        if len * bytes_of(ty) * self.grid.lane_count() > MOST_KEPT_BYTES {
            return None;
        }
        let whole = nest.program.intern(&Type::array(ty.scalar()?, len));
        let own = nest.function().add_variable(Some("kept".to_owned()), whole, true);
        let index = counters
            .iter()
            .fold(nest::size(0), |index, it| it.value.clone().cast(Ty::USIZE) + index * it.count);
        let element = Element::unchecked(ArrayRef::Place(nest.function().place(own)), ty, index);
        let mut value = term.value.clone();
        value.rewrite(&mut |part| guard_load(&nest.element_bytes, part));
        let mut fill = vec![Stmt::Store(element.clone(), value)];
        for Counter { value, count } in counters.into_iter().rev() {
            let steps = Steps::range(
                value.variable()?,
                Expr::int(value.ty, 0),
                Expr::int(value.ty, *count),
            );
            fill = vec![Stmt::For(steps.unrolled(Unroll::Fully), fill)];
        }
        Fresh::rename(nest.function(), &mut fill);
        block.push(Stmt::Lanes([vec![Stmt::Let(own, None)], fill].concat()));
        Some(element)
    }

    /// Sets the most rounds that a stage has room for, and gives that number.
    fn fit(&self, terms: &mut [&mut Term], end: &Expr) -> Option<usize> {
        let all = end
            .as_int()
            .and_then(|it| usize::try_from(it).ok())
            .filter(|it| (1..=256).contains(it));
        let lengths =
            [64, 32, 16, 8, 4, 2, 1].into_iter().filter(|it| all.is_none_or(|all| *it < all));
        all.into_iter().chain(lengths).find(|&length| {
            let (mut bytes, mut fetched, is_only) = (0, 0, usize::from(Some(length) == all));
            for term in terms.iter_mut() {
                term.counters[0].count = length;
                bytes += term.tile_len(self.grid) * bytes_of(term.value.ty);
                fetched += term.count(self.grid).div_ceil(self.grid.mapping.threads());
            }
            bytes <= self.bytes << is_only && fetched <= MOST_FETCHED[is_only]
        })
    }

    /// The code that loads a stage into the thread's variables, and the code that then writes it to
    /// one half of the tiles. `is_whole` says that the stage has all its rounds.
    fn fetch(
        &self,
        nest: &mut Nest,
        staged: &[(&Term, ArrayId)],
        [first, half, is_whole]: [Expr; 3],
        start: &mut Block,
    ) -> [Block; 2] {
        let (mut fetch, mut write, function) =
            (Block::new(), Block::new(), nest.program.main_mut());
        let (mut inside, mut at_edge) = (Block::new(), Block::new());
        for (term, tile) in staged {
            let len = term.tile_len(self.grid);
            for number in 0..term.count(self.grid).div_ceil(self.grid.mapping.threads()) {
                let (exists, index, mut value) = term.fetched(self.grid, number, &first);
                value.rewrite(&mut |part| {
                    if let ExprKind::Load(_) = part.kind {
                        let var = function.add_variable(None, part.ty, true);
                        start.push(Stmt::Let(var, None));
                        inside.extend(
                            term.fetches_only_real().then(|| function.assign(var, part.clone())),
                        );
                        guard_load(&nest.element_bytes, part);
                        if term.fetches_only_real() { &mut at_edge } else { &mut fetch }
                            .push(function.assign(var, part.clone()));
                        *part = function.read(var);
                    }
                });
                let store = Stmt::Store(
                    function.element(*tile, half.clone().cast(Ty::USIZE) * len + index),
                    value,
                );
                write.extend(Mask::new(exists).around(function, vec![store]));
            }
        }
        match self.grid.is_inside().and(is_whole) {
            always if always.as_int() == Some(1) => fetch.extend(inside),
            is_real => {
                fetch.extend((!inside.is_empty()).then_some(Stmt::If(is_real, inside, at_edge)))
            }
        }
        [fetch, write]
    }
}

impl Team for Stager<'_> {
    fn each_item(&mut self, nest: &mut Nest, block: Block, mask: &Mask) -> Block {
        interleave(nest, block, mask, &|_| false)
    }

    fn together(
        &mut self,
        nest: &mut Nest,
        steps: &Steps,
        body: &Block,
        mask: &Mask,
    ) -> Option<Block> {
        let grid = self.grid;
        let inner = inner_rounds(nest, body).filter(|it| *it <= MOST_INNER_ROUNDS)?;
        let own = variables_declared(body).into_iter().collect();
        let mut round = Round {
            grid,
            is_only: steps.end.as_int() == Some(1),
            terms: Vec::new(),
            uses: Vec::new(),
            own,
        };
        let mut body = body.clone();
        round.take_from_loop(
            nest,
            &mut body,
            &[Counter { value: nest.read(steps.var), count: 1 }],
            !mask.is_of_branch(),
        );
        flatten_branches(nest.function(), &mut body);
        let nodes = node_count(&body).max(1) * inner * grid.lane_count();
        if nodes > MOST_ROUND_NODES
            || !round.terms.iter().any(|it| it.is_shared(grid) || it.is_transposed())
        {
            return None;
        }

        let (mut done, mut elements, mut staged) = (Block::new(), Vec::new(), Vec::new());
        for term in &mut round.terms {
            let is_steady = !round.is_only && !term.changes_by_round();
            elements.push(is_steady.then(|| self.keep(nest, term, &mut done)).flatten());
            staged.extend(elements.last().is_some_and(Option::is_none).then_some(term));
        }
        let length = self.fit(&mut staged, &steps.end)?;
        let stages = Stages::new(nest, &steps.end, length, &mut done);
        let (ty, is_only) = (stages.rounds.ty, stages.count.as_int() == Some(1));
        let mut variable = |name: &str, ty| nest.function().add_named(name, ty);
        let [stage, step] = [variable("stage", ty), variable("round", ty)];
        let (next, this) = match is_only {
            true => (Expr::int(ty, 0), Expr::int(ty, 0)),
            false => (nest.read(stage), nest.read(stage) - 1),
        };

        let mut tiles = Vec::new();
        for (term, element) in round.terms.iter().zip(&mut elements).filter(|it| it.1.is_none()) {
            let len = term.tile_len(grid);
            let tile = add_local(nest, "tile", term.value.ty, if is_only { len } else { 2 * len });
            let index =
                (this.clone() % 2).cast(Ty::USIZE) * len + term.index(grid, &nest.read(step));
            *element = Some(nest.function().element(tile, index));
            tiles.push((term, tile));
        }
        let elements: Vec<Element> = elements.into_iter().flatten().collect();
        rewrite_stmts(&mut body, &mut |stmt, block| {
            block.push(match round.uses.iter().find(|it| Some(it.0) == stmt.declares()) {
                Some(&(var, number)) => Stmt::Let(var, Some(elements[number].clone().load())),
                None => stmt,
            });
        });
        // NVIDIA's compiler can crash on a long sum of integers that is written out in full.
        let is_sum = |var: VarId| {
            reduction_of(nest.program.main(), &body, var, false) == Some(Reduction::Add)
        };
        let most_at_once = if length > 16 && variables_changed(&body).into_iter().any(is_sum) {
            8
        } else {
            usize::MAX
        };
        let counter = steps.end.ty;
        let first = this * length;
        let mut body = interleave(nest, body, mask, &|element| elements.contains(element));
        body.insert(
            0,
            Stmt::Let(steps.var, Some(first.clone().cast(counter) + nest.read(step).cast(counter))),
        );
        let at_once = most_at_once.min(1 << (UNROLLED_NODES / nodes).max(1).ilog2());
        let compute = stages.each_length(&first, &mut |count| {
            let unroll = match count.as_int() {
                Some(count)
                    if count as usize <= at_once && (is_only || count as usize == length) =>
                {
                    Unroll::Fully
                }
                Some(_) if at_once <= length => Unroll::By(at_once.min(4)),
                _ => Unroll::By(1),
            };
            vec![Stmt::For(
                Steps::range(step, Expr::int(ty, 0), count).unrolled(unroll),
                body.clone(),
            )]
        });

        let is_whole = if stages.are_whole() {
            Expr::bool(true)
        } else {
            (next.clone() * length + (length - 1)).below(stages.rounds.clone())
        };
        let [fetch, write] = self.fetch(
            nest,
            &tiles,
            [next.clone() * length, next.clone() % 2, is_whole],
            &mut done,
        );
        let barrier = Stmt::Barrier(Barrier::Local);
        if is_only {
            done.extend([fetch, write, vec![barrier.clone()], compute].concat());
            done.extend((!round.is_only).then_some(barrier));
        } else {
            let has_next = next.clone().below(stages.count.clone());
            let work = vec![
                Stmt::when(has_next.clone(), fetch),
                Stmt::when(Expr::int(ty, 0).below(next), compute),
                Stmt::when(has_next, write),
                barrier,
            ];
            done.push(Stmt::For(
                Steps::range(stage, Expr::int(ty, 0), stages.count + 1).unrolled(Unroll::By(1)),
                work,
            ));
        }
        self.has_staged = true;
        Some(done)
    }

    fn for_any_item(&mut self, nest: &mut Nest, stmt: Stmt, mask: &Mask) -> Block {
        let (grid, note) = (self.grid, vec![Stmt::when(mask.holds.clone(), vec![stmt])]);
        if !nest.is_closed(&mask.holds) {
            return vec![Stmt::Lanes(note)];
        }
        // In a loop that stays rolled, a driver does not keep each lane's answer for later.
        vec![repeat(nest, "lane", small(grid.lane_count()), Unroll::By(1), &mut |_, lane| {
            grid.at(note.clone(), &grid.places_of(&lane))
        })]
    }
}
