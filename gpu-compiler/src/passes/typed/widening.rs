//! Widens a 16-bit float in one step where only arithmetic uses it, which keeps no bits of a NaN.

use crate::ir::*;
use crate::operations::Primitive::*;

fn is_arithmetic(expr: &Expr) -> bool {
    matches!(&expr.kind, ExprKind::Op(op) if op.primitive.is_comparison() || [add, sub, mul, div, mul_add, min, max].contains(&op.primitive))
}

fn loosen(expr: &mut Expr) {
    if let ExprKind::Op(op) = &mut expr.kind {
        op.primitive = match op.primitive {
            of_half => half_operand,
            of_brain => brain_operand,
            other => other,
        };
    }
}

pub fn loosen_operands(function: &mut Function) {
    // For each variable, the uses that are no operands of arithmetic.
    let mut other_uses = vec![0; function.variables.len()];
    each_expr(&function.body, &mut |expr| {
        expr.variable().inspect(|var| other_uses[*var] += 1);
        for operand in expr.operands().iter().filter(|_| is_arithmetic(expr)) {
            operand.variable().inspect(|var| other_uses[*var] -= 1);
        }
    });
    rewrite_stmts(&mut function.body, &mut |mut stmt, block| {
        if let Stmt::Let(var, Some(value)) = &mut stmt
            && other_uses[*var] == 0
        {
            loosen(value);
        }
        block.push(stmt);
    });
    rewrite_exprs(&mut function.body, &mut |expr| {
        if is_arithmetic(expr) {
            expr.operands_mut().iter_mut().for_each(loosen);
        }
    });
}
