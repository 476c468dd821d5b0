//! Issues the loads and atomics of several iterations of a loop before any is used, so that they are
//! in flight together.

use super::held::held;
use super::loops::repeat;
use super::wave::Wave;
use crate::ir::exprs::{bytes_of, is_speculatable, substitute_all};
use crate::ir::*;
use crate::passes::registers::uses;
use crate::passes::typed::nest::Nest;
use crate::passes::typed::nest::sticky::raised_by;
use crate::sorted::Map;

/// An iteration with more code than this has enough to do while it waits for its loads.
const MOST_NODES: usize = 200;
/// A driver unrolls a loop that is known to end by this count. That overlaps its loads, unless they are checked.
const MOST_UNBATCHED: i128 = 32;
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

/// What may be assumed of the iterations that are overlapped.
#[derive(Clone, Copy)]
pub struct Liberties {
    /// No iteration touches an element that another writes.
    pub are_apart: bool,
    /// A load that is not to be made reads the array's first element on the device. A driver would
    /// otherwise branch, and wait for each load that the next depends on.
    pub always_load: bool,
}

/// Copies `iteration` for each of `values`, which take the place of `counter`.
pub fn overlap(
    nest: &mut Nest,
    iteration: &Block,
    counter: &Expr,
    values: &[Expr],
    Liberties { are_apart, always_load }: Liberties,
) -> Overlapped {
    let (mut waves, mut rest, mut count) = (Vec::<Wave>::new(), Block::new(), 0);
    for value in values {
        let mut copy = iteration.clone();
        Fresh::rename(nest.function(), &mut copy);
        substitute_all(&mut copy, counter, value);
        let mut mover = Mover::new(nest, &copy, always_load);
        if !are_apart {
            mover.note_writes(&copy);
        }
        mover.block(&mut copy, &Expr::bool(true));
        waves.resize_with(waves.len().max(mover.waves.len()), Wave::default);
        for (all, own) in waves.iter_mut().zip(mover.waves) {
            all.code.extend(own.code);
            all.atomics.extend(own.atomics);
        }
        count += mover.count;
        rest.extend(copy);
    }
    let loads = waves.into_iter().flat_map(|it| it.issue(nest.function())).collect();
    Overlapped { loads, rest, count }
}

/// Moves the loads and atomics of one iteration ahead of the rest.
struct Mover<'a> {
    nest: &'a mut Nest,
    always_load: bool,
    /// The conditions under which the iteration has failed.
    failures: Vec<Expr>,
    /// What is moved ahead. Each atomic ends a wave.
    waves: Vec<Wave>,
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

impl<'a> Mover<'a> {
    fn new(nest: &'a mut Nest, iteration: &Block, always_load: bool) -> Self {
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
        let (waves, values, written) = (vec![Wave::default()], Map::new(), Vec::new());
        Self {
            nest,
            always_load,
            failures: Vec::new(),
            waves,
            count: 0,
            late,
            values,
            written,
            movable,
        }
    }

    fn is_early(&self, expr: &Expr) -> bool {
        is_speculatable(expr) && !expr.has_load() && !expr.reads_any(&self.late)
    }

    fn declare(&mut self, value: Expr) -> Expr {
        self.nest.function().declare(
            &mut self.waves.last_mut().expect("there is a wave").code,
            "",
            value,
        )
    }

    fn note_writes(&mut self, block: &[Stmt]) {
        each_stmt(block, &mut |stmt| {
            self.written.extend(stmt.arrays().into_iter().filter(|it| it.1).map(|it| it.0.clone()));
        });
    }

    /// The block runs if `is_reached` holds.
    fn block(&mut self, block: &mut Block, is_reached: &Expr) {
        for mut stmt in std::mem::take(block) {
            if !stmt.is_loop() {
                stmt.exprs_mut().into_iter().for_each(|expr| self.expr(expr, is_reached));
            }
            let raised = self.nest.has_failed.and_then(|flag| raised_by(&stmt, flag));
            self.failures.extend(raised.cloned());
            // A float is left until it is used, so that it takes no second register meanwhile.
            let is_early = |value: &Expr| value.ty.is_int_or_bool() && self.is_early(value);
            match &mut stmt {
                Stmt::Let(var, Some(value))
                    if !self.nest.program.main().variables[*var].mutable && is_early(value) =>
                {
                    self.late.retain(|it| it != var);
                    self.waves.last_mut().expect("there is a wave").code.push(stmt);
                    continue;
                }
                Stmt::Let(var, value) => {
                    let zero =
                        Expr::new(self.nest.program.main().variables[*var].ty, ExprKind::Zero);
                    if let Some(first) = Some(value.clone().unwrap_or(zero)).filter(is_early) {
                        self.values.insert(*var, first);
                    }
                }
                Stmt::Assign(Place { root: Root::Var(var), fields, .. }, value)
                    if fields.is_empty() && self.values.contains_key(var) && is_early(value) =>
                {
                    let now = is_reached.clone().select(value.clone(), self.values[var].clone());
                    let now = self.declare(now);
                    self.values.insert(*var, now);
                }
                Stmt::Atomic(atomic)
                    if self.movable.contains(&atomic.result)
                        && atomic.element.site.is_none()
                        && self.is_early(&atomic.element.index)
                        && atomic.operands.iter().all(|it| self.is_early(it)) =>
                {
                    self.atomic(atomic.clone(), is_reached);
                    continue;
                }
                Stmt::If(condition, then, otherwise) if self.is_early(condition) => {
                    let known = self.failures.len();
                    for (side, taken) in
                        [(then, condition.clone()), (otherwise, !condition.clone())]
                    {
                        self.block(side, &is_reached.clone().and(taken));
                        self.failures.truncate(known);
                    }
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

    fn atomic(&mut self, atomic: Atomic, is_reached: &Expr) {
        self.late.retain(|it| *it != atomic.result);
        self.waves.last_mut().expect("there is a wave").atomics.push((is_reached.clone(), atomic));
        self.waves.push(Wave::default());
        self.count += 1;
    }

    fn expr(&mut self, expr: &mut Expr, is_reached: &Expr) {
        if let ExprKind::Var(var) = expr.kind
            && let Some(value) = self.values.get(&var)
        {
            return *expr = value.clone();
        }
        let sure = expr.strict_operands();
        expr.operands_mut()[..sure].iter_mut().for_each(|operand| self.expr(operand, is_reached));
        if let (ExprKind::Select(_), [condition, then, otherwise]) = (&expr.kind, expr.operands())
            && self.is_early(condition)
        {
            // A work-item that has failed may have any value in place of its zero.
            let is_checked = self.failures.iter().any(|fails| *condition == !fails.clone());
            let is_only_a_load = is_checked
                && otherwise.operands().is_empty()
                && matches!(then.kind, ExprKind::Load(_));
            let taken = [condition.clone(), !condition.clone()];
            for (side, taken) in expr.operands_mut()[1..].iter_mut().zip(taken) {
                self.expr(side, &is_reached.clone().and(taken));
            }
            if is_only_a_load && !expr.operands()[1].has_load() {
                *expr = expr.operands()[1].clone();
            }
        }
        let ExprKind::Load(element @ Element { array: ArrayRef::Param(array), site: None, .. }) =
            &expr.kind
        else {
            return;
        };
        if self.written.contains(&element.array) || !self.is_early(&element.index) {
            return;
        }
        let is_harmless = self.nest.program.main().is_read_only(&element.array)
            && expr.ty.scalar().is_some_and(|it| it != crate::ScalarType::Bool);
        let value = if self.always_load && is_harmless && is_reached.as_int().is_none() {
            let [first, _] = held(*array, self.nest.element_bytes[*array] / bytes_of(expr.ty));
            let index = is_reached.clone().select(element.index.clone().cast(Ty::U32), first);
            Element { index: Box::new(index), ..element.clone() }.load()
        } else {
            expr.clone().only_if(is_reached.clone())
        };
        *expr = self.declare(value);
        self.count += 1;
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
    let short = steps.end.as_int().filter(|end| *end <= MOST_UNBATCHED);
    let is_checked = nest.has_failed.is_some_and(|it| variables_changed(iteration).contains(&it));
    let batch = short.map_or(batch, |end| batch.min(end.max(0) as usize));
    if short.is_some() && (!is_checked || batch < LAST_BATCH)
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
            let mut one = match exists.as_int() {
                Some(1) => iteration.to_vec(),
                _ => vec![Stmt::when(exists.clone(), iteration.to_vec())],
            };
            substitute_all(&mut one, &number, &(first + place.clone()));
            substitute_all(&mut one, &counter, &(origin + place.clone().cast(start.ty)));
            let places = Vec::from_iter((0..size).map(|it| Expr::int(ty, it)));
            let liberties = Liberties { are_apart: false, always_load: true };
            let all = overlap(nest, &one, &place, &places, liberties);
            moved += all.count;
            [work, all.loads, all.rest, stop.to_vec()].concat()
        })
    };
    done.push(batches(nest, Expr::int(ty, 0), whole.clone(), batch, Expr::bool(true)));
    let exists = number.clone().below(count);
    done.push(batches(nest, whole * batch, (left + (last - 1)) / last, last, exists));
    (moved > 0).then_some(done)
}
