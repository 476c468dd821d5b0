//! Which nodes code can have at each stage.

use super::Outcome;
use crate::ir::*;
use Stage::*;

/// How far code has come on its way from a macro to a printer.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Stage {
    /// One function as a macro lowers it, with slots for types.
    Unit,
    /// Such a function on its way to a CPU body, perhaps with lanes.
    Host,
    /// A whole program with its types, as it was written.
    Linked,
    /// The same without the setup: what proofs, guards and schedules start from.
    Normalised,
    /// On its way to a device, perhaps with guards, lanes and what only a device has.
    Device,
    /// What a printer takes.
    Lowered,
}

const UNTYPED: &[Stage] = &[Unit, Host];
const TYPED: &[Stage] = &[Linked, Normalised, Device, Lowered];
const WITH_SETUP: &[Stage] = &[Unit, Host, Linked];
const INTERLEAVED: &[Stage] = &[Host, Device];
const ON_A_DEVICE: &[Stage] = &[Device, Lowered];
const NOT_LOWERED: &[Stage] = &[Unit, Host, Linked, Normalised, Device];

/// A kind of node that only some stages have: what to call it, and those stages.
type Limit = Option<(&'static str, &'static [Stage])>;

fn of_type(ty: Ty) -> Limit {
    match ty {
        Ty::Scalar(_) => None,
        Ty::Slot(_) => Some(("a slot", UNTYPED)),
        Ty::Aggregate(_) => Some(("a program's type", TYPED)),
    }
}

fn of_array(array: &Array) -> Limit {
    match array.role {
        Role::Partials | Role::Meeting(_) | Role::Scratch | Role::OwnBins(_) => {
            Some(("an entry point's array", ON_A_DEVICE))
        }
        _ => of_type(array.element),
    }
}

fn of_expr(expr: &Expr) -> Limit {
    Some(match &expr.kind {
        ExprKind::Record(..) => ("a record", UNTYPED),
        ExprKind::Op(Op { overload: Some(_), .. }) => ("an operation that may be a call", UNTYPED),
        ExprKind::AllLanes(..) => ("a test of all lanes", INTERLEAVED),
        ExprKind::InLane(..) => ("a lane's copy", &[Host, Device, Lowered]),
        ExprKind::Select(_) => ("a selection", TYPED),
        ExprKind::Device(_) => ("a device's value", ON_A_DEVICE),
        _ => return None,
    })
}

fn of_stmt(stmt: &Stmt) -> Limit {
    Some(match stmt {
        Stmt::Collective(Collective { overflow: Some(_), .. }) => {
            ("a sum whose check is not written out", UNTYPED)
        }
        Stmt::Extent(..) => ("an extent", WITH_SETUP),
        Stmt::Call(call) if call.lanes != CallLanes::Each => ("a call for several lanes", &[Host]),
        Stmt::Lanes(_) => ("a region", INTERLEAVED),
        Stmt::Accumulate(..) | Stmt::Bin(..) => ("a reduction's update", NOT_LOWERED),
        Stmt::For(steps, _) if steps.inclusive || steps.order != Order::Up => {
            ("a loop that C has no form for", NOT_LOWERED)
        }
        Stmt::Fault(..) | Stmt::For(Steps { stops_at_fault: true, .. }, _) => {
            ("the handling of faults", ON_A_DEVICE)
        }
        Stmt::Copy(..) => ("a copy to local memory", ON_A_DEVICE),
        Stmt::Barrier(Barrier::Local) => ("a local barrier", ON_A_DEVICE),
        Stmt::Atomic(Atomic { method: AtomicMethod::AddTogether, .. }) => {
            ("a warp's addition", ON_A_DEVICE)
        }
        Stmt::Atomic(Atomic { method: AtomicMethod::Combine(_), .. }) => {
            ("a bin's atomic update", ON_A_DEVICE)
        }
        Stmt::Collective(Collective { operation: GroupOperation::MatrixProduct, .. }) => {
            ("a product on the matrix units", ON_A_DEVICE)
        }
        _ => return None,
    })
}

impl Stage {
    fn check(self, limit: Limit) -> Outcome {
        match limit {
            Some((what, stages)) if !stages.contains(&self) => {
                Err(format!("{what} cannot be at the stage {self:?}"))
            }
            _ => Ok(()),
        }
    }

    /// Checks all but the statements.
    pub(super) fn allows_function(self, function: &Function) -> Outcome {
        self.check(function.setup.as_ref().and(Some(("a setup", WITH_SETUP))))?;
        function.arrays.iter().try_for_each(|it| self.check(of_array(it)))?;
        function.variables.iter().try_for_each(|it| self.check(of_type(it.ty)))
    }

    /// Checks a statement and its expressions, without its blocks.
    pub(super) fn allows(self, stmt: &Stmt) -> Outcome {
        let mut outcome = self.check(of_stmt(stmt));
        stmt.each_expr(&mut |expr| {
            if outcome.is_ok() {
                outcome = self.check(of_expr(expr)).and(self.check(of_type(expr.ty)));
            }
        });
        outcome
    }
}
