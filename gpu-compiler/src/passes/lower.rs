//! Rewrites what C has no form for, or a better one.

use crate::ir::*;
use crate::operations::Primitive;

pub fn to_c_forms(function: &mut Function) {
    let mut body = std::mem::take(&mut function.body);
    rewrite_exprs(&mut body, &mut combine);
    rewrite_stmts(&mut body, &mut |stmt, block| match stmt {
        Stmt::For(steps, inner) if !steps.is_plain() => {
            count_iterations(function, steps, inner, block)
        }
        stmt => block.push(stmt),
    });
    function.body = body;
}

fn combine(expr: &mut Expr) {
    let ExprKind::Op(op) = &expr.kind else { return };
    match (op.primitive, &op.operands[..]) {
        (
            Primitive::div,
            [a, root @ Expr { kind: ExprKind::Op(Op { primitive: Primitive::sqrt, .. }), .. }],
        ) => {
            *expr = a.clone().binary(Primitive::div_sqrt, root.operands()[0].clone());
        }
        (Primitive::offset, [start, id]) if start.as_int() == Some(0) => {
            *expr = id.clone().cast(expr.ty)
        }
        _ => {}
    }
}

/// Counting the iterations keeps the counter from passing the end of its type.
pub fn count_iterations(function: &mut Function, steps: Steps, body: Block, block: &mut Block) {
    let Steps { var, start, end, inclusive, step, order, unroll, .. } = steps;
    let step = step.unwrap_or(Expr::int(Ty::USIZE, 1));
    let count = if inclusive { Primitive::iterations_through } else { Primitive::iterations };
    let count = Expr::op(count, start.ty, vec![start.clone(), end.clone(), step.clone()]);
    let iterations = function.declare(block, "iterations", count);
    let iteration = function.add_named("iteration", Ty::U64);
    let (done, step) = (function.read(iteration), step.cast(Ty::U64));
    let (from, distance) = match (order, inclusive) {
        (Order::Up, _) => (start, done * step),
        (Order::DownToStart, _) => (start, (iterations.clone() - 1 - done) * step),
        (Order::Down, true) => (end, (done * step).unary(Primitive::neg)),
        (Order::Down, false) => (end, !(done * step)),
    };
    let value = Stmt::Let(var, Some(from.clone() + distance.cast(from.ty)));
    let steps = Steps::counting(iteration, iterations).unrolled(unroll);
    block.push(Stmt::For(steps, [value].into_iter().chain(body).collect()));
}
