//! Does in 32 bits what is slow in 64, where the ranges allow.

use super::Nest;
use crate::ScalarType;
use crate::analysis::{Interval, Ranges};
use crate::ir::*;
use crate::operations::Primitive::*;

pub fn run(nest: &mut Nest, body: &mut Block) {
    rewrite_exprs(body, &mut |expr| {
        if let Some(narrowed) = narrowed(&nest.ranges, expr) {
            *expr = narrowed.cast(expr.ty);
        }
    });
}

/// The same operation on 32-bit operands, or the 32-bit integer that a float is cast from.
fn narrowed(ranges: &Ranges, expr: &Expr) -> Option<Expr> {
    match &expr.kind {
        ExprKind::Op(op) if op.sites.is_empty() => {
            let divides = matches!(op.primitive, div | rem | rem_euclid);
            if !(divides
                || op.primitive.is_comparison()
                || matches!(op.primitive, min | max | clamp))
            {
                return None;
            }
            let ty = narrow_type(ranges, &op.operands)?;
            // The least `i32` over -1 does not fit.
            if divides && ty != Ty::U32 && ranges.of(&op.operands[1]).low < 0 {
                return None;
            }
            let operands = op.operands.iter().map(|it| it.clone().cast(ty));
            Some(Expr::op(op.primitive, ty, operands.collect()))
        }
        ExprKind::Cast(from) if expr.ty.scalar().is_some_and(ScalarType::is_float) => {
            Some(from.clone().cast(narrow_type(ranges, expr.operands())?))
        }
        _ => None,
    }
}

/// A 32-bit type that holds all the values of some 64-bit integers.
fn narrow_type(ranges: &Ranges, operands: &[Expr]) -> Option<Ty> {
    operands[0].ty.scalar().filter(|ty| ty.is_int() && ty.size() == 8)?;
    let fits =
        |ty: &ScalarType| operands.iter().all(|it| Interval::of_type(*ty).covers(ranges.of(it)));
    [ScalarType::U32, ScalarType::I32].into_iter().find(fits).map(Ty::Scalar)
}
