//! Finds the loops that bad data could keep going.

use super::provable::DataDependent;
use super::uniform::Uniformity;
use crate::ir::{Expr, ExprKind, Function, Stmt, any_stmt};

pub fn has_open_loops(function: &Function) -> bool {
    let data = DataDependent::of(function, &function.body);
    let uniformity = Uniformity::of(function, &function.body, false);
    // Any parameter of a helper may be data.
    let is_kernel = function.result.is_none();
    let is_closed = |bound: &&Expr| {
        matches!(bound.kind, ExprKind::Int(_) | ExprKind::Const(_) | ExprKind::Len(_))
            || (is_kernel && data.is_bounded(function, bound))
    };
    any_stmt(&function.body, &|stmt| match stmt {
        Stmt::While(..) => !(is_kernel && uniformity.is_uniform_stmt(stmt)) || stmt.has_return(),
        Stmt::For(..) => !stmt.exprs().iter().all(is_closed),
        _ => false,
    })
}
