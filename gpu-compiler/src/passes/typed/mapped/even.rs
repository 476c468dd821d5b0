//! Makes a loop whose bounds differ between work-items one that the group shares: it runs from the
//! group's least start to its greatest end, and each item skips the iterations that are not its own.

use super::grid::Grid;
use crate::analysis::Linear;
use crate::ir::exprs::{is_index, substitute_all};
use crate::ir::*;
use crate::operations::Primitive;
use crate::passes::typed::nest::{Nest, axis};

/// A loop that is known to have no more iterations stays each item's own.
const MOST_OWN_ITERATIONS: i128 = 16;
/// If a bound moves further than this from item to item, they have few iterations in common.
const MOST_STEP: u64 = 2;

pub fn loops(nest: &mut Nest, grid: &Grid, block: &mut Block) {
    for mut stmt in std::mem::take(block) {
        if let Stmt::For(steps, body) = &mut stmt
            && !nest.is_uniform(&nest.read(steps.var))
            && !body.iter().any(Stmt::breaks)
            && nest.ranges.of(&(steps.end.clone() - steps.start.clone())).high > MOST_OWN_ITERATIONS
            && !names_a_joined_axis_twice(grid, steps)
            && let Some((first, greatest)) =
                bound(nest, grid, &steps.start, false).zip(bound(nest, grid, &steps.end, true))
        {
            let ty = first.ty;
            let count = match first.as_int() {
                Some(0) => greatest,
                _ => greatest.binary(Primitive::max, first.clone()) - first.clone(),
            };
            let iteration = nest.function().add_named("iteration", ty);
            nest.share_counter(iteration, &steps.end);
            let (counter, value) = (nest.read(steps.var), first + nest.read(iteration));
            substitute_all(body, &counter, &value);
            let has_begun = match nest.is_uniform(&steps.start) {
                true => Expr::bool(true),
                false => steps.start.clone().binary(Primitive::le, value.clone()),
            };
            let is_own = has_begun.and(if nest.is_uniform(&steps.end) {
                Expr::bool(true)
            } else {
                value.below(steps.end.clone())
            });
            stmt = Stmt::For(
                Steps::counting(iteration, count),
                vec![Stmt::when(is_own, std::mem::take(body))],
            );
        }
        if matches!(stmt, Stmt::If(..)) || nest.shared_iterations(&stmt).is_some() {
            stmt.blocks_mut().into_iter().for_each(|inner| loops(nest, grid, inner));
        }
        block.push(stmt);
    }
}

/// Along a side of several axes the group's bounds are those of the whole range. That is far more
/// than an item's share if its start and its end move together.
fn names_a_joined_axis_twice(grid: &Grid, steps: &Steps) -> bool {
    let joined = [0, 1].map(|side| grid.axes(side)).into_iter().filter(|axes| axes.len() > 1);
    joined.flatten().any(|number| {
        let mut uses = 0;
        for bound in [&steps.start, &steps.end] {
            bound.each(&mut |part| uses += usize::from(*part == axis(number)));
        }
        uses > 1
    })
}

/// A uniform upper or lower bound on an integer over the group. `None` if it may be negative.
fn bound(nest: &Nest, grid: &Grid, expr: &Expr, is_upper: bool) -> Option<Expr> {
    let ty = expr.ty.scalar().filter(|ty| {
        ty.size() >= 4 && is_index(nest.program.main(), expr) && nest.is_closed(expr)
    })?;
    if let Some(mut form) = Linear::of_sum(expr, &nest.ranges) {
        nest.ranges.of_form(&form, ty).filter(|it| it.low >= 0)?;
        for (atom, factor) in &mut form.terms {
            if factor.unsigned_abs() > MOST_STEP && !nest.is_uniform(atom) {
                return None;
            }
            *atom = bound(nest, grid, atom, is_upper == (*factor > 0))?;
        }
        return Some(form.into_expr(expr.ty));
    }
    match &expr.kind {
        _ if nest.ranges.of(expr).low < 0 => None,
        _ if nest.is_uniform(expr) => Some(expr.clone()),
        ExprKind::Id(Id::Global, axis) => Some(grid.extreme(nest, *axis, is_upper)),
        ExprKind::Op(op) if matches!(op.primitive, Primitive::min | Primitive::max) => {
            let [a, b] = [0, 1].map(|at| bound(nest, grid, &op.operands[at], is_upper));
            Some(a?.binary(op.primitive, b?))
        }
        // How many of the values from `a` to `b` there are.
        ExprKind::Op(op)
            if matches!(op.primitive, Primitive::iterations | Primitive::iterations_through)
                && nest.is_uniform(&op.operands[2]) =>
        {
            let [a, b] =
                [0, 1].map(|at| bound(nest, grid, &op.operands[at], is_upper == (at == 1)));
            Some(Expr::op(op.primitive, op.on, vec![a?, b?, op.operands[2].clone()]))
        }
        _ => None,
    }
}
