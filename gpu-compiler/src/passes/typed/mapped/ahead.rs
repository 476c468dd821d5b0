//! Issues the loads and atomics of several iterations of a loop before any is used, so that they are
//! in flight together.

use super::loops::repeat;
use crate::ir::exprs::{is_speculatable, substitute_all};
use crate::ir::*;
use crate::passes::registers::uses;
use crate::passes::typed::nest::Nest;
use crate::sorted::Map;

/// An iteration with more code than this has enough to do while it waits for its loads.
const MOST_NODES: usize = 200;
/// The iterations that do not fill a batch are run this many at a time.
const LAST_BATCH: usize = 4;

/// Several iterations of a loop.
pub struct Overlapped {
    /// Their loads and atomics, and the arithmetic that those need. None of it can fault.
    pub loads: Block,
    /// The rest of each, in order.
    pub rest: Block,
    /// How many loads and atomics were moved.
    count: usize,
}

/// Copies `iteration` for each of `values`, which take the place of `counter`. With `are_apart`, no
/// iteration touches an element that another writes.
pub fn overlap(
    function: &mut Function,
    iteration: &Block,
    counter: &Expr,
    values: &[Expr],
    are_apart: bool,
) -> Overlapped {
    let (mut waves, mut rest, mut count) = (Vec::<Block>::new(), Block::new(), 0);
    for value in values {
        let mut copy = iteration.clone();
        Fresh::rename(function, &mut copy);
        substitute_all(&mut copy, counter, value);
        let mut hoist = Hoist::new(function, &copy);
        if !are_apart {
            hoist.note_writes(&copy);
        }
        hoist.block(&mut copy, &Expr::bool(true));
        waves.resize(waves.len().max(hoist.waves.len()), Block::new());
        waves.iter_mut().zip(hoist.waves).for_each(|(all, own)| all.extend(own));
        count += hoist.count;
        rest.extend(copy);
    }
    Overlapped { loads: waves.concat(), rest, count }
}

struct Hoist<'a> {
    function: &'a mut Function,
    /// What is moved ahead. Each atomic is a wave of its own, which all iterations issue before any
    /// starts on the next.
    waves: Vec<Block>,
    count: usize,
    /// The variables whose values are not known ahead.
    late: Vec<VarId>,
    /// What those of the iteration's own that change hold at present, if that is known ahead.
    values: Map<VarId, Expr>,
    written: Vec<ArrayRef>,
    /// The results of the atomics that are waited for, and that have their arrays to themselves.
    /// Relaxed atomics need keep their order only within an array.
    movable: Vec<VarId>,
}

impl<'a> Hoist<'a> {
    fn new(function: &'a mut Function, iteration: &Block) -> Self {
        let (used, mut movable) = (variables_used(iteration), Vec::new());
        each_stmt(iteration, &mut |stmt| {
            if let Stmt::Atomic(Atomic { result, element, relaxed: true, .. }) = stmt
                && let ArrayRef::Param(array) = element.array
                && used.contains(result)
                && uses(iteration, array).is_some_and(|all| all.len() == 1)
            {
                movable.push(*result);
            }
        });
        let late =
            variables_declared(iteration).into_iter().chain(variables_changed(iteration)).collect();
        let (waves, values, written) = (vec![Block::new()], Map::new(), Vec::new());
        Self { function, waves, count: 0, late, values, written, movable }
    }

    fn is_early(&self, expr: &Expr) -> bool {
        is_speculatable(expr)
            && !expr.has_load()
            && !expr.any(&|part| part.variable().is_some_and(|var| self.late.contains(&var)))
    }

    fn declare(&mut self, value: Expr) -> Expr {
        self.function.declare(self.waves.last_mut().expect("there is a wave"), "", value)
    }

    fn note_writes(&mut self, block: &[Stmt]) {
        each_stmt(block, &mut |stmt| {
            self.written.extend(stmt.arrays().into_iter().filter(|it| it.1).map(|it| it.0.clone()));
        });
    }

    /// The block runs if `guard` holds.
    fn block(&mut self, block: &mut Block, guard: &Expr) {
        for mut stmt in std::mem::take(block) {
            if !stmt.is_loop() {
                stmt.exprs_mut().into_iter().for_each(|expr| self.expr(expr, guard));
            }
            // A float is left until it is used, so that it takes no second register meanwhile.
            let is_early = |value: &Expr| {
                value.ty.scalar().is_some_and(|it| !it.is_float()) && self.is_early(value)
            };
            match &mut stmt {
                Stmt::Let(var, Some(value))
                    if !self.function.variables[*var].mutable && is_early(value) =>
                {
                    self.late.retain(|it| it != var);
                    self.waves.last_mut().expect("there is a wave").push(stmt);
                    continue;
                }
                Stmt::Let(var, value) => {
                    let zero = Expr::new(self.function.variables[*var].ty, ExprKind::Zero);
                    if let Some(first) = Some(value.clone().unwrap_or(zero)).filter(is_early) {
                        self.values.insert(*var, first);
                    }
                }
                Stmt::Assign(Place { root: Root::Var(var), fields, .. }, value)
                    if fields.is_empty() && self.values.contains_key(var) && is_early(value) =>
                {
                    let now = guard.clone().select(value.clone(), self.values[var].clone());
                    let now = self.declare(now);
                    self.values.insert(*var, now);
                }
                Stmt::Atomic(atomic)
                    if self.movable.contains(&atomic.result)
                        && atomic.element.site.is_none()
                        && self.is_early(&atomic.element.index)
                        && atomic.operands.iter().all(|it| self.is_early(it)) =>
                {
                    self.atomic(stmt, guard);
                    continue;
                }
                Stmt::If(condition, then, otherwise) if self.is_early(condition) => {
                    self.block(then, &guard.clone().and(condition.clone()));
                    self.block(otherwise, &guard.clone().and(!condition.clone()));
                }
                _ => {
                    let stmt = std::slice::from_ref(&stmt);
                    self.note_writes(stmt);
                    variables_changed(stmt).iter().for_each(|var| self.values.remove(var));
                }
            }
            block.push(stmt);
        }
    }

    fn atomic(&mut self, atomic: Stmt, guard: &Expr) {
        let (result, mut guarded) = (atomic.declares().expect("it has a result"), Block::new());
        self.function.variables[result].mutable = true;
        atomic.into_assignment(self.function, &mut guarded);
        let wave = vec![Stmt::Let(result, None), Stmt::when(guard.clone(), guarded)];
        self.waves.extend([wave, Block::new()]);
        self.late.retain(|it| *it != result);
        self.count += 1;
    }

    fn expr(&mut self, expr: &mut Expr, guard: &Expr) {
        if let ExprKind::Var(var) = expr.kind
            && let Some(value) = self.values.get(&var)
        {
            return *expr = value.clone();
        }
        let sure = expr.strict_operands();
        expr.operands_mut()[..sure].iter_mut().for_each(|operand| self.expr(operand, guard));
        if let (ExprKind::Select(_), [condition, then, otherwise]) = (&expr.kind, expr.operands())
            && self.is_early(condition)
        {
            // A load that is moved gives zero where it is not made.
            let is_zero =
                matches!(otherwise.kind, ExprKind::Zero | ExprKind::Int(0) | ExprKind::Float(0, 0));
            let is_only_a_load = is_zero && matches!(then.kind, ExprKind::Load(_));
            let taken = [condition.clone(), !condition.clone()];
            for (side, taken) in expr.operands_mut()[1..].iter_mut().zip(taken) {
                self.expr(side, &guard.clone().and(taken));
            }
            if is_only_a_load && !expr.operands()[1].has_load() {
                *expr = expr.operands()[1].clone();
            }
        }
        let ExprKind::Load(element @ Element { array: ArrayRef::Param(_), site: None, .. }) =
            &expr.kind
        else {
            return;
        };
        if !self.written.contains(&element.array) && self.is_early(&element.index) {
            *expr = self.declare(expr.clone().only_if(guard.clone()));
            self.count += 1;
        }
    }
}

/// Runs each innermost loop `iterations` at a time, and says whether there was one.
pub fn in_innermost_loops(nest: &mut Nest, body: &mut Block, iterations: usize) -> bool {
    let mut has_changed = false;
    rewrite_stmts(body, &mut |stmt, block| {
        let batches = in_batches(nest, &stmt, iterations);
        has_changed |= batches.is_some();
        block.extend(batches.unwrap_or_else(|| vec![stmt]));
    });
    has_changed
}

fn in_batches(nest: &mut Nest, stmt: &Stmt, batch: usize) -> Option<Block> {
    let Stmt::For(steps, iteration) = stmt else { return None };
    // A work-item that has failed may as well finish its batch.
    let stops = iteration.last().is_some_and(|it| nest.stops_after_failure(it));
    let (iteration, stop) = iteration.split_at(iteration.len() - usize::from(stops));
    if steps.end.as_int().is_some_and(|end| end <= 32)
        || node_count(iteration) > MOST_NODES
        || any_stmt(iteration, &|it| it.is_loop() || matches!(it, Stmt::Break))
    {
        return None;
    }
    let most = nest.ranges.of(&steps.end).high - nest.ranges.of(&steps.start).low;
    let ty = if most < 1 << 32 || nest.is_bounded(steps) { Ty::U32 } else { Ty::U64 };
    let (start, end, mut done) = (steps.start.clone(), steps.end.clone(), Block::new());
    let count = (end.clone().cast(ty) - start.clone().cast(ty)).only_if(start.clone().below(end));
    let count = nest.function().declare(&mut done, "count", count);
    let (whole, last) = (count.clone() / batch, LAST_BATCH.min(batch));
    let left = count.clone() % batch;
    let number = nest.function().add_named("number", ty);
    let (number, counter, mut moved) = (nest.read(number), nest.read(steps.var), 0);

    let mut batches = |nest: &mut Nest, first: Expr, count: Expr, size: usize, exists: Expr| {
        repeat(nest, "batch", count, Unroll::By(1), &mut |nest, at| {
            let (function, mut work) = (nest.function(), Block::new());
            let first = function.declare(&mut work, "first", at * size + first.clone());
            let origin = start.clone() + first.clone().cast(start.ty);
            let place = function.add_named("place", ty);
            let place = function.read(place);
            let mut one = vec![Stmt::when(exists.clone(), iteration.to_vec())];
            if exists.as_int() == Some(1) {
                one = iteration.to_vec();
            }
            substitute_all(&mut one, &number, &(first + place.clone()));
            substitute_all(&mut one, &counter, &(origin + place.clone().cast(start.ty)));
            let places = Vec::from_iter((0..size).map(|it| Expr::int(ty, it)));
            let all = overlap(function, &one, &place, &places, false);
            moved += all.count;
            [work, all.loads, all.rest, stop.to_vec()].concat()
        })
    };
    done.push(batches(nest, Expr::int(ty, 0), whole.clone(), batch, Expr::bool(true)));
    let exists = number.clone().below(count);
    done.push(batches(nest, whole * batch, (left + (last - 1)) / last, last, exists));
    (moved > 0).then_some(done)
}
