//! Keeps an element that a loop updates again and again in a variable.
//!
//! Here is what makes that sound, and the change itself. Where the load and the store may then go
//! depends on which checks are left, so `host::registers` and `nest::registers` each decide that.

use crate::ir::*;

/// The elements of an array that a block reads or writes, unless it passes the array to a helper.
pub fn uses(block: &[Stmt], array: ArrayId) -> Option<Vec<&Element>> {
    let (wanted, mut all, mut is_passed) = (ArrayRef::Param(array), Vec::new(), false);
    each_stmt(block, &mut |stmt| {
        is_passed |=
            matches!(stmt, Stmt::Call(_)) && stmt.arrays().iter().any(|(it, _)| **it == wanted);
        stmt.each_element(&mut |element, _| all.push(element));
    });
    all.retain(|element| element.array == wanted);
    (!is_passed).then_some(all)
}

/// Whether a block reads or writes the array, or passes it to a helper.
pub fn touches(block: &[Stmt], array: ArrayId) -> bool {
    uses(block, array).is_none_or(|all| !all.is_empty())
}

/// The one element of the array that the statements use, if they declare nothing that its index reads.
/// `movable` spells an element so that it can be compared and evaluated elsewhere, if it can be.
pub fn only_element(
    stmts: &[Stmt],
    array: ArrayId,
    movable: &dyn Fn(&Element) -> Option<Element>,
) -> Option<Element> {
    let mut all = uses(stmts, array)?.into_iter().map(movable);
    let (first, inner) = (all.next()??, variables_declared(stmts));
    (!first.index.reads_any(&inner) && all.all(|it| it.as_ref() == Some(&first))).then_some(first)
}

/// Has the statements read and write a variable in place of that element.
pub fn redirect(function: &Function, stmts: &mut Block, array: ArrayId, var: VarId) {
    let array = ArrayRef::Param(array);
    rewrite_exprs(stmts, &mut |expr| {
        if matches!(&expr.kind, ExprKind::Load(it) if it.array == array) {
            *expr = function.read(var);
        }
    });
    rewrite_stmts(stmts, &mut |stmt, block| match stmt {
        Stmt::Store(it, value) if it.array == array => block.push(function.assign(var, value)),
        stmt => block.push(stmt),
    });
}
