//! Finds the shared loops that what follows them would keep scalar, as `exp` does after a product.
//!
//! LLVM vectorises straight code backwards from its stores. If the lanes' results go to calls
//! instead, the loop that made them stays scalar. So a CPU body stores them first, in a copy.

use crate::ir::*;
use crate::operations::Primitive;

/// The variables to copy after a statement.
pub struct Results {
    /// Each has a value for each lane.
    pub variables: Vec<VarId>,
    /// If the statement is a call: its helper. The copy is needed only if that has a loop to share.
    pub callee: Option<usize>,
}

/// Whether the standard library computes it in a function, one value at a time.
fn is_library_call(expr: &Expr) -> bool {
    use Primitive::*;
    let ExprKind::Op(Op { primitive, .. }) = &expr.kind else { return false };
    [cbrt, exp, exp2, exp_m1, ln, ln_1p, log, log2, log10, powf, hypot, atan2]
        .iter()
        .chain(&[sin, cos, tan, asin, acos, atan, sinh, cosh, tanh, asinh, acosh, atanh])
        .any(|it| it == primitive)
}

/// For the statement at `position`. `is_in_loop` says whether the lanes share a loop around the block.
pub fn results_to_copy(
    lanes: &Interleaved,
    block: &[Stmt],
    position: usize,
    is_in_loop: bool,
) -> Option<Results> {
    let (done, rest) = block.split_at(position + 1);
    let (mut variables, callee): (Vec<VarId>, _) = match &block[position] {
        Stmt::For(_, body) | Stmt::While(_, body) if any_stmt(body, &Stmt::is_region) => {
            // A copy hides the variable only to the end of this block.
            let local = variables_declared(done);
            let changed = variables_changed(body);
            (changed.iter().copied().filter(|var| local.contains(var)).collect(), None)
        }
        Stmt::Lanes(region) => match region.last()? {
            Stmt::Call(call) if call.is_joined() => (vec![call.result?], Some(call.callee)),
            _ => return None,
        },
        _ => return None,
    };
    let epilogue = &rest[..rest.iter().take_while(|stmt| !stmt.is_loop()).count()];
    // A helper may hide such a call. In an outer loop, a needless copy would cost too much.
    let mut calls = !is_in_loop && any_stmt(epilogue, &|it| matches!(it, Stmt::Call(_)));
    each_expr(epilogue, &mut |expr| calls |= is_library_call(expr));

    let used = variables_used(epilogue);
    variables.retain(|var| {
        used.contains(var) && lanes.carried.contains(var) && !lanes.addressed.contains(var)
    });
    calls.then_some(Results { variables, callee })
}
