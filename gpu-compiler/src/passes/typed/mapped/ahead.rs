//! Issues the loads of several iterations of a loop before any is used, so that they are in flight
//! together.

use crate::ir::exprs::{is_speculatable, substitute_all};
use crate::ir::*;
use crate::passes::typed::nest::Nest;

/// An iteration with more code than this has enough to do while it waits for its loads.
const MOST_NODES: usize = 120;

/// Several iterations of a loop.
pub struct Overlapped {
    /// Their loads, and the arithmetic that those need. None of it can fault.
    pub loads: Block,
    /// The rest of each, in order.
    pub rest: Block,
    /// How many loads were moved.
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
    let mut all = Overlapped { loads: Block::new(), rest: Block::new(), count: 0 };
    for value in values {
        let mut copy = iteration.clone();
        Fresh::rename(function, &mut copy);
        substitute_all(&mut copy, counter, value);
        let late = variables_declared(&copy).into_iter().chain(variables_changed(&copy)).collect();
        let mut hoist = Hoist { function, all: &mut all, late, written: Vec::new() };
        if !are_apart {
            hoist.note_writes(&copy);
        }
        hoist.block(&mut copy, &Expr::bool(true));
        all.rest.extend(copy);
    }
    all
}

struct Hoist<'a> {
    function: &'a mut Function,
    all: &'a mut Overlapped,
    /// The variables whose values are not known ahead.
    late: Vec<VarId>,
    written: Vec<ArrayRef>,
}

impl Hoist<'_> {
    fn is_early(&self, expr: &Expr) -> bool {
        is_speculatable(expr)
            && !expr.has_load()
            && !expr.any(&|part| part.variable().is_some_and(|var| self.late.contains(&var)))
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
            match &mut stmt {
                Stmt::Let(var, Some(value))
                    if !self.function.variables[*var].mutable
                        && value.ty.scalar().is_some_and(|it| !it.is_float())
                        && self.is_early(value) =>
                {
                    self.late.retain(|it| it != var);
                    self.all.loads.push(stmt);
                    continue;
                }
                Stmt::If(condition, then, otherwise) if self.is_early(condition) => {
                    self.block(then, &guard.clone().and(condition.clone()));
                    self.block(otherwise, &guard.clone().and(!condition.clone()));
                }
                _ => self.note_writes(std::slice::from_ref(&stmt)),
            }
            block.push(stmt);
        }
    }

    fn expr(&mut self, expr: &mut Expr, guard: &Expr) {
        let sure = expr.strict_operands();
        expr.operands_mut()[..sure].iter_mut().for_each(|operand| self.expr(operand, guard));
        if let (ExprKind::Select(_), [condition, ..]) = (&expr.kind, expr.operands())
            && self.is_early(condition)
        {
            let taken = [condition.clone(), !condition.clone()];
            for (side, taken) in expr.operands_mut()[1..].iter_mut().zip(taken) {
                self.expr(side, &guard.clone().and(taken));
            }
        }
        let ExprKind::Load(element @ Element { array: ArrayRef::Param(_), site: None, .. }) =
            &expr.kind
        else {
            return;
        };
        if self.written.contains(&element.array) || !self.is_early(&element.index) {
            return;
        }
        let value = expr.clone().only_if(guard.clone());
        *expr = self.function.declare(&mut self.all.loads, "", value);
        self.all.count += 1;
    }
}

/// Runs each innermost loop `iterations` at a time, and says whether there was one.
pub fn in_innermost_loops(nest: &mut Nest, body: &mut Block, iterations: usize) -> bool {
    let mut has_changed = false;
    rewrite_stmts(body, &mut |stmt, block| {
        let Stmt::For(steps, iteration) = &stmt else { return block.push(stmt) };
        if steps.end.as_int().is_some_and(|end| end <= 32)
            || node_count(iteration) > MOST_NODES
            || any_stmt(iteration, &|it| it.is_loop() || matches!(it, Stmt::Break))
        {
            return block.push(stmt);
        }
        let (function, mut start) = (nest.function(), Block::new());
        let next = function.declare_mut(&mut start, "next", steps.start.clone());
        let (at, counter) = (function.read(next), function.read(steps.var));
        let values: Vec<Expr> = (0..iterations).map(|it| at.clone() + it).collect();
        let Overlapped { mut loads, rest, count } =
            overlap(function, iteration, &counter, &values, false);
        if count == 0 {
            return block.push(stmt);
        }
        // A difference that wraps in a signed type is negative, which only ends the overlap early.
        let has_enough = Expr::int(at.ty, iterations - 1).below(steps.end.clone() - at.clone());
        let goes_on = at.clone().below(steps.end.clone()).and(has_enough);
        loads.extend(rest.into_iter().chain([function.assign(next, at.clone() + iterations)]));
        let last = Steps { start: at, ..steps.clone() }.unrolled(Unroll::By(1));
        block.extend(start);
        block.extend([Stmt::While(goes_on, loads), Stmt::For(last, iteration.clone())]);
        has_changed = true;
    });
    has_changed
}
