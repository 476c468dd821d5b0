//! Makes a kernel's checks sticky, so that it can take the schedules of a kernel that has none.
//!
//! A check that fails sets a flag and gives zero, and the work-item goes on. That is plain arithmetic,
//! which later passes may move and share like any other. An item that ends with its flag set is then
//! run again by the [`diagnosis`], which only makes its checks, in order, and so finds Rust's fault.
//! For the checks that might then come out otherwise, the item keeps [`notes`] instead.

mod diagnosis;
mod explicit;
pub mod limits;
pub mod loops;
mod notes;

pub use explicit::write_out_checks;

use super::{Nest, axis};
use crate::Options;
use crate::ir::exprs::{header, is_index, size};
use crate::ir::*;
use crate::operations::Primitive;
use crate::passes::faults;

/// Leaves a nest as it is if it calls a helper.
pub fn defer_checks(nest: &mut Nest, options: Options) {
    let (mut body, mut all) = (nest.body().to_vec(), Block::new());
    if !nest.can_fault || any_stmt(&body, &|it| matches!(it, Stmt::Call(_))) {
        return;
    }
    explicit::write_out_checks(&mut nest.program, &mut body);
    let flag = nest.function().declare_mut(&mut all, "has_failed", Expr::bool(false));
    let report = notes::take_unsteady(&mut nest.program, options, flag, &mut body);
    nest.has_notes = report.is_some();
    diagnose(nest.function(), flag, diagnosis::of(&body), &mut body);
    body.splice(body.len() - 1..body.len() - 1, report);
    nest.function().body = [all, body].concat();
    (nest.can_fault, nest.has_failed) = (false, Some(flag));
}

/// Has each check only set the flag, and the body end with the diagnosis.
fn diagnose(function: &mut Function, flag: VarId, mut diagnosis: Block, body: &mut Block) {
    Fresh::rename(function, &mut diagnosis);
    rewrite_exprs(&mut diagnosis, &mut |expr| match expr.kind {
        ExprKind::Id(Id::Global, it) => *expr = Expr::device(DeviceValue::StartedId(it)),
        ExprKind::Id(Id::GlobalSize, it) => *expr = header(HeaderField::Size, it),
        ExprKind::Id(Id::Pass, it) => *expr = header(HeaderField::Pass, it),
        _ => {}
    });
    faults::stop_loops(&mut diagnosis);

    rewrite_stmts(body, &mut |stmt, block| {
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
    let [abandon, resume, report] =
        [FaultStep::Abandon, FaultStep::Resume, FaultStep::Report].map(Stmt::fault);
    body.push(Stmt::when(function.read(flag), vec![start_item(), abandon]));
    let again = [vec![resume], diagnosis, vec![report]].concat();
    body.push(Stmt::when(Expr::device(DeviceValue::Faulted), again));
}

/// Makes the thread's next fault one of this work-item.
fn start_item() -> Stmt {
    Stmt::Fault(FaultStep::Start, [[0, 1, 2].map(axis), [1, 1, 1].map(size)].concat())
}

/// Takes the diagnosis off the body's end. It belongs to the thread, and no schedule changes it.
pub fn set_diagnosis_aside(nest: &mut Nest) {
    nest.diagnosis = nest.has_failed.and_then(|_| nest.function().body.pop());
}

impl Nest {
    /// Whether the statement only ends a loop for a work-item that has failed.
    pub fn stops_after_failure(&self, stmt: &Stmt) -> bool {
        matches!(stmt, Stmt::If(condition, then, otherwise)
            if matches!((&then[..], &otherwise[..]), ([Stmt::Break], []))
                && self.has_failed.is_some_and(|flag| *condition == self.read(flag)))
    }

    /// Whether a work-item has failed unless the condition holds, once it has run these statements.
    pub fn has_failed_unless(&self, condition: &Expr, earlier: &[Stmt]) -> bool {
        fn implies_failure(nest: &Nest, flag: VarId, test: &Expr, earlier: &[Stmt]) -> bool {
            let is_either = matches!(&test.kind, ExprKind::Op(op) if op.primitive == Primitive::or);
            *test == nest.read(flag)
                || earlier.iter().any(|it| raised_by(it, flag) == Some(test))
                || is_either
                    && test.operands().iter().all(|it| implies_failure(nest, flag, it, earlier))
        }
        let (Some(flag), [test]) = (self.diagnosed_flag(), condition.operands()) else {
            return false;
        };
        let is_fixed = *test == self.read(flag) || is_index(self.program.main(), test);
        *condition == !test.clone() && is_fixed && implies_failure(self, flag, test, earlier)
    }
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

/// Has each check choose the flag's value. In C a `bool` is a byte, so a driver makes a number of each
/// comparison that is joined by `|`, and cannot merge them.
pub fn raise_by_choices(nest: &mut Nest, body: &mut Block) {
    let Some(flag) = nest.has_failed.map(|it| nest.read(it)) else { return };
    rewrite_exprs(body, &mut |expr| {
        if let ExprKind::Op(Op { primitive: Primitive::or, operands, .. }) = &expr.kind
            && operands[0] == flag
        {
            *expr = operands[1].clone().select(Expr::bool(true), flag.clone());
        }
    });
}

/// What makes such a statement set the flag.
pub fn raised_by(stmt: &Stmt, flag: VarId) -> Option<&Expr> {
    match stmt {
        Stmt::Assign(place, value) if place.root == Root::Var(flag) => value.operands().get(1),
        _ => None,
    }
}
