//! Issues the loads of several iterations of a loop before any is used, so that they are in flight
//! together.

use crate::ir::exprs::{is_speculatable, substitute_all};
use crate::ir::*;
use crate::operations::Primitive;

/// An iteration with more code than this has enough to do while it waits for its loads.
const MOST_NODES: usize = 120;

/// Several iterations of a loop.
pub struct Overlapped {
    /// Their loads, and the arithmetic that those need. None of it can fault.
    pub loads: Block,
    /// Whether the loads that had checks were all in bounds.
    pub in_bounds: Expr,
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
    let mut all = Overlapped {
        loads: Block::new(),
        in_bounds: Expr::bool(true),
        rest: Block::new(),
        count: 0,
    };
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
        let ExprKind::Load(element @ Element { array: ArrayRef::Param(array), .. }) = &expr.kind
        else {
            return;
        };
        if self.written.contains(&element.array) || !self.is_early(&element.index) {
            return;
        }
        let mut is_made = guard.clone();
        if element.site.is_some() {
            let is_inside = element.index.clone().below(Expr::len_of(*array));
            let is_fine = guard.clone().select(is_inside.clone(), Expr::bool(true));
            self.all.in_bounds = self.all.in_bounds.clone().binary(Primitive::and, is_fine);
            is_made = is_made.and(is_inside);
        }
        let value = Element { site: None, ..element.clone() }.load().only_if(is_made);
        *expr = self.function.declare(&mut self.all.loads, "", value);
        self.all.count += 1;
    }
}

/// Runs each innermost loop `iterations` at a time while it can, and says whether there was one.
/// Iterations with an index out of bounds are left to the loop as it was.
pub fn in_innermost_loops(function: &mut Function, body: &mut Block, iterations: usize) -> bool {
    let mut has_changed = false;
    rewrite_stmts(body, &mut |stmt, block| {
        let Stmt::For(steps, iteration) = &stmt else { return block.push(stmt) };
        if steps.end.as_int().is_some_and(|end| end <= 32)
            || node_count(iteration) > MOST_NODES
            || any_stmt(iteration, &|it| it.is_loop() || matches!(it, Stmt::Break))
        {
            return block.push(stmt);
        }
        let mut start = Block::new();
        let next = function.declare_mut(&mut start, "next", steps.start.clone());
        let values: Vec<Expr> = (0..iterations).map(|it| function.read(next) + it).collect();
        let Overlapped { mut loads, in_bounds, rest, count } =
            overlap(function, iteration, &function.read(steps.var), &values, false);
        if count == 0 {
            return block.push(stmt);
        }
        loads.extend(
            in_bounds.as_int().is_none().then(|| Stmt::when(!in_bounds, vec![Stmt::Break])),
        );
        loads.extend(
            rest.into_iter().chain([function.assign(next, function.read(next) + iterations)]),
        );
        // A difference that wraps in a signed type is negative, which only ends this loop early.
        let (at, end) = (function.read(next), steps.end.clone());
        let has_enough = at
            .clone()
            .below(end.clone())
            .and(Expr::int(at.ty, iterations - 1).below(end - at.clone()));
        let last_iterations = Steps { start: at, ..steps.clone() }.unrolled(Unroll::By(1));
        block.extend(start.into_iter().chain([
            Stmt::While(has_enough, loads),
            Stmt::For(last_iterations, iteration.clone()),
        ]));
        has_changed = true;
    });
    has_changed
}
