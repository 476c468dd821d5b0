//! Finds the variables that a loop only combines terms into, so that the terms' order is free.

use crate::Reduction;
use crate::ir::exprs::count_in;
use crate::ir::*;
use crate::operations::Primitive;
use crate::passes::typed::nest::Nest;

/// Such a variable, and the one in which each thread keeps its own part of it.
#[derive(Clone, Copy)]
pub struct Total {
    pub whole: VarId,
    pub part: VarId,
    pub reduction: Reduction,
}

/// Has `body` update a part in place of each variable that it changes, and declares the parts in
/// `start`. `None` if the order matters for any of them.
pub fn privatise(
    nest: &mut Nest,
    body: &mut Block,
    reorders: bool,
    start: &mut Block,
) -> Option<Vec<Total>> {
    let mut totals = Vec::new();
    for whole in variables_changed(body) {
        // A kernel with bins may reorder only their sums.
        let reorders = reorders && (nest.bin_totals.is_empty() || nest.bin_totals.contains(&whole));
        let function = nest.function();
        let reduction = reduction_of(function, body, whole, reorders)?;
        let neutral = Expr::neutral(function.variables[whole].ty.scalar()?, reduction);
        totals.push(Total { whole, part: function.declare_mut(start, "part", neutral), reduction });
    }
    Fresh::of(totals.iter().map(|it| (it.whole, it.part)).collect()).block(body);
    Some(totals)
}

/// The operation by which the loop combines terms into a variable, if it does nothing else with it
/// and their order is free.
pub fn reduction_of(
    function: &Function,
    body: &Block,
    var: VarId,
    reorders: bool,
) -> Option<Reduction> {
    let is_exact = !function.variables[var].ty.scalar()?.is_float();
    let (total, mut updates) = (function.read(var), Vec::new());
    let reads = count_in(body, &total);
    each_stmt(body, &mut |stmt| match stmt {
        Stmt::Assign(place, value) if place.root == Root::Var(var) => updates.push(value),
        _ => {}
    });
    let is_its = |it: &Reduction| updates.iter().all(|value| combines(value, &total, *it));
    let is_free =
        |it: &Reduction| is_exact || reorders || matches!(it, Reduction::Min | Reduction::Max);
    Reduction::ALL.into_iter().find(|it| reads == updates.len() && is_its(it)).filter(is_free)
}

fn combines(value: &Expr, total: &Expr, reduction: Reduction) -> bool {
    let ExprKind::Op(op) = &value.kind else { return value == total };
    let through = match (op.primitive, reduction) {
        (Primitive::sub, Reduction::Add) => &op.operands[..1],
        (Primitive::mul_add, Reduction::Add) => &op.operands[2..],
        (primitive, _) if primitive == reduction.primitive() => &op.operands,
        _ => return false,
    };
    through.iter().any(|operand| combines(operand, total, reduction))
}
