//! Writes out the multiply-adds of `fast_math`, so that all of a kernel's variants have the same
//! ones.

use crate::analysis::is_float;
use crate::ir::*;
use crate::operations::Primitive;

pub fn run(function: &mut Function) {
    rewrite_exprs(&mut function.body, &mut |expr| {
        if let Some(contracted) = contracted(expr) {
            *expr = contracted;
        }
    });
}

fn factors(expr: &Expr) -> Option<[Expr; 2]> {
    let (ExprKind::Op(Op { primitive: Primitive::mul, .. }), [a, b]) =
        (&expr.kind, expr.operands())
    else {
        return None;
    };
    Some([a.clone(), b.clone()])
}

fn contracted(expr: &Expr) -> Option<Expr> {
    let (ExprKind::Op(op), [left, right]) = (&expr.kind, expr.operands()) else { return None };
    let signed = |value: Expr| {
        if op.primitive == Primitive::sub { value.unary(Primitive::neg) } else { value }
    };
    if !is_float(op.on) || !matches!(op.primitive, Primitive::add | Primitive::sub) {
        return None;
    }
    let operands = match (factors(left), factors(right)) {
        (Some([a, b]), _) => vec![a, b, signed(right.clone())],
        // This evaluates the left side last, which must not change the first fault.
        (_, Some([a, b])) if !left.can_fault() => vec![signed(a), b, left.clone()],
        _ => return None,
    };
    Some(Expr::op(Primitive::mul_add, op.on, operands))
}
