//! Makes a kernel's checks sticky, so that it can take the schedules of a kernel that has none.
//!
//! A check that fails sets a flag and gives zero, and the work-item goes on. That is plain arithmetic,
//! which later passes may move and share like any other. An item that ends with its flag set is then
//! run again by the [`diagnosis`], which only makes its checks, in order, and so finds Rust's fault.

mod diagnosis;
mod explicit;
pub mod loops;

use super::{Nest, axis};
use crate::Options;
use crate::ir::exprs::{header, size};
use crate::ir::*;
use crate::operations::Primitive;
use crate::passes::faults;

/// Leaves a nest as it is if it calls a helper, or if no diagnosis could find its faults.
pub fn defer_checks(nest: &mut Nest, options: Options) {
    let mut body = nest.body().to_vec();
    if !nest.can_fault || any_stmt(&body, &|it| matches!(it, Stmt::Call(_))) {
        return;
    }
    explicit::write_out_checks(&mut nest.program, &mut body);
    let function = nest.program.main_mut();
    let Some(mut diagnosis) = diagnosis::of(function, options, &body) else { return };
    Fresh::rename(function, &mut diagnosis);
    rewrite_exprs(&mut diagnosis, &mut |expr| match expr.kind {
        ExprKind::Id(Id::Global, it) => *expr = Expr::device(DeviceValue::StartedId(it)),
        ExprKind::Id(Id::GlobalSize, it) => *expr = header(HeaderField::Size, it),
        ExprKind::Id(Id::Pass, it) => *expr = header(HeaderField::Pass, it),
        _ => {}
    });
    faults::stop_loops(&mut diagnosis);

    let mut all = Block::new();
    let flag = function.declare_mut(&mut all, "has_failed", Expr::bool(false));
    rewrite_stmts(&mut body, &mut |stmt, block| {
        block.push(match stmt {
            Stmt::Fail(..) => function.assign(flag, Expr::bool(true)),
            Stmt::If(fails, then, otherwise)
                if is_only(function, &then, flag) && otherwise.is_empty() =>
            {
                raise(function, flag, fails)
            }
            stmt => stmt,
        })
    });
    let step = |step| Stmt::Fault(step, Vec::new());
    let item = Stmt::Fault(FaultStep::Start, [[0, 1, 2].map(axis), [1, 1, 1].map(size)].concat());
    all.extend(body);
    all.push(Stmt::when(function.read(flag), vec![item, step(FaultStep::Abandon)]));
    let again = [vec![step(FaultStep::Resume)], diagnosis, vec![step(FaultStep::Report)]].concat();
    all.push(Stmt::when(Expr::device(DeviceValue::Faulted), again));
    (function.body, nest.can_fault, nest.has_failed) = (all, false, Some(flag));
}

/// Takes the diagnosis off the body's end. It belongs to the thread, and no schedule changes it.
pub fn set_diagnosis_aside(nest: &mut Nest) {
    nest.diagnosis = nest.has_failed.and_then(|_| nest.function().body.pop());
}

/// Whether a block does nothing but set the flag.
fn is_only(function: &Function, block: &Block, flag: VarId) -> bool {
    let mut stmts = block.iter().filter(|it| !matches!(it, Stmt::Comment(_)));
    matches!((stmts.next(), stmts.next()), (Some(Stmt::Assign(place, value)), None)
        if *place == function.place(flag) && value.as_int() == Some(1))
}

/// Sets the flag if a check fails.
fn raise(function: &Function, flag: VarId, fails: Expr) -> Stmt {
    function.assign(flag, function.read(flag).binary(Primitive::or, fails))
}

/// What makes such a statement set the flag.
fn raised_by(stmt: &Stmt, flag: VarId) -> Option<&Expr> {
    match stmt {
        Stmt::Assign(place, value) if place.root == Root::Var(flag) => value.operands().get(1),
        _ => None,
    }
}
