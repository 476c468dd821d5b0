//! Cuts a work-item's code down to what decides its checks.

use crate::Options;
use crate::ir::*;
use crate::operations::Primitive::{self, add, div, mul, sub};
use crate::sorted::Set;

/// The checks must be statements of their own. `None` if one need not come out the same when the item
/// is run again: it depends on an array that the kernel may write, or on how a driver contracts.
pub fn of(function: &Function, options: Options, body: &Block) -> Option<Block> {
    let mut needed = Set::new();
    let kept = loop {
        let kept = cut(body, &needed);
        let used = variables_used(&kept);
        if used.len() == needed.len() {
            break kept;
        }
        needed = used;
    };
    let mut is_repeatable = !any_stmt(&kept, &|it| matches!(it, Stmt::Atomic(_)));
    each_expr(&kept, &mut |expr| {
        if let ExprKind::Load(Element { array: array @ ArrayRef::Param(_), .. }) = &expr.kind {
            is_repeatable &= function.is_read_only(array);
        }
    });
    let driver_contracts = options.fast_math && !options.contracts_explicitly();
    (is_repeatable && !(driver_contracts && adds_a_product(&kept))).then_some(kept)
}

/// Whether a sum of floats has a term that may come from a product.
fn adds_a_product(block: &Block) -> bool {
    let is_one_of = |expr: &Expr, primitives: [Primitive; 2]| {
        matches!(&expr.kind, ExprKind::Op(op) if primitives.contains(&op.primitive))
            && expr.ty.scalar().is_some_and(|it| it.is_float())
    };
    let (mut products, mut adds) = (Set::new(), false);
    loop {
        let known = products.clone();
        let is_product = |it: &Expr| {
            is_one_of(it, [mul, div]) || it.variable().is_some_and(|var| known.contains(&var))
        };
        each_stmt(block, &mut |stmt| {
            stmt.each_expr(&mut |it| adds |= is_one_of(it, [add, sub]) && it.any(&is_product));
            if stmt.exprs().iter().any(|it| it.any(&is_product)) {
                products.extend(stmt.declares().into_iter().chain(stmt.assigns()));
            }
        });
        if adds || products.len() == known.len() {
            return adds;
        }
    }
}

/// The statements that fail or that give the needed variables their values, with the way to them.
fn cut(block: &Block, needed: &Set<VarId>) -> Block {
    let matters = |stmt: &Stmt| {
        matches!(stmt, Stmt::Fail(..))
            || stmt.declares().into_iter().chain(stmt.assigns()).any(|it| needed.contains(&it))
    };
    // A `break` or a loop's effect is reached only inside a loop that is kept.
    let steers = |stmt: &Stmt| stmt.breaks() || matches!(stmt, Stmt::Fault(..));
    let mut kept =
        Vec::from_iter(block.iter().filter(|it| it.holds(&matters) || steers(it)).cloned());
    for inner in kept.iter_mut().flat_map(Stmt::blocks_mut) {
        *inner = cut(inner, needed);
    }
    kept
}
