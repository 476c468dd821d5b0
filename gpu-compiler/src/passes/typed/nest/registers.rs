//! Keeps an element that a loop updates again and again in a variable.

use crate::ir::exprs::{is_index, substitute_all};
use crate::ir::*;

/// `is_independent` allows an element to be stored that the kernel might only have read.
pub fn promote(function: &mut Function, block: &mut Block, is_independent: bool) {
    for array in 0..function.arrays.len() {
        if function.arrays[array].role != Role::Write {
            continue;
        }
        let touches = |stmt: &Stmt| touches(std::slice::from_ref(stmt), array);
        let (Some(first), Some(last)) =
            (block.iter().position(touches), block.iter().rposition(touches))
        else {
            continue;
        };
        if !promote_in(function, block, first..last + 1, array, is_independent) {
            (first..=last)
                .rev()
                .for_each(|at| _ = promote_in(function, block, at..at + 1, array, is_independent));
        }
    }
    for stmt in block {
        stmt.blocks_mut().into_iter().for_each(|inner| promote(function, inner, is_independent));
    }
}

/// The elements of an array that a block reads or writes, unless it passes the array to a helper.
pub fn uses(block: &[Stmt], array: ArrayId) -> Option<Vec<&Element>> {
    let (wanted, mut all, mut is_passed) = (ArrayRef::Param(array), Vec::new(), false);
    each_stmt(block, &mut |stmt| {
        is_passed |=
            matches!(stmt, Stmt::Call(_)) && stmt.arrays().iter().any(|(it, _)| **it == wanted);
        all.extend(stmt.target());
        stmt.each_expr(&mut |expr| {
            if let ExprKind::Load(element) = &expr.kind {
                all.push(element);
            }
        });
    });
    all.retain(|element| element.array == wanted);
    (!is_passed).then_some(all)
}

/// Whether a block reads or writes the array, or passes it to a helper.
pub fn touches(block: &[Stmt], array: ArrayId) -> bool {
    uses(block, array).is_none_or(|all| !all.is_empty())
}

/// Promotes the one element of the array that some statements use, and says whether it could.
fn promote_in(
    function: &mut Function,
    block: &mut Block,
    range: std::ops::Range<usize>,
    array: ArrayId,
    is_independent: bool,
) -> bool {
    let stmts = &block[range.clone()];
    let all = uses(stmts, array).unwrap_or_default();
    let Some(element) = all.first().map(|it| (*it).clone()) else { return false };
    let inner = variables_declared(stmts);
    let is_fixed = |expr: &Expr| {
        is_index(function, expr)
            && !expr.any(&|part| part.variable().is_some_and(|var| inner.contains(&var)))
    };
    let stores = |stmt: &Stmt| stmt.target() == Some(&element);
    if all.iter().any(|it| **it != element)
        || element.site.is_some()
        || !is_fixed(&element.index)
        || !any_stmt(stmts, &|it| it.is_loop() && it.holds(&stores))
        || any_stmt(stmts, &|it| matches!(it, Stmt::Break | Stmt::Return(_)))
    {
        return false;
    }
    let value = element.clone().load();
    let is_sure = |stmt: &Stmt| {
        stores(stmt)
            || (is_independent && stmt.exprs().iter().any(|it| surely_evaluates(it, &value)))
    };
    let Some(is_used) = reaches(stmts, array, &is_sure, &is_fixed) else { return false };

    let (name, mut changed) = (function.arrays[array].name.clone(), Block::new());
    let kept = function.declare_mut(&mut changed, &name, value.clone().only_if(is_used.clone()));
    let mut stmts = stmts.to_vec();
    substitute_all(&mut stmts, &value, &function.read(kept));
    rewrite_stmts(&mut stmts, &mut |stmt, block| match stmt {
        Stmt::Store(target, value) if target == element => block.push(function.assign(kept, value)),
        stmt => block.push(stmt),
    });
    changed.extend(stmts);
    changed.push(Stmt::when(is_used, vec![Stmt::Store(element, function.read(kept))]));
    block.splice(range, changed);
    true
}

fn surely_evaluates(expr: &Expr, part: &Expr) -> bool {
    expr == part
        || expr.operands()[..expr.strict_operands()].iter().any(|it| surely_evaluates(it, part))
}

/// A condition that can be tested ahead of the block. If it holds, the block runs a statement that
/// `is_sure` accepts; if not, it never touches the array.
fn reaches(
    block: &[Stmt],
    array: ArrayId,
    is_sure: &dyn Fn(&Stmt) -> bool,
    is_fixed: &dyn Fn(&Expr) -> bool,
) -> Option<Expr> {
    if block.iter().any(is_sure) {
        return Some(Expr::bool(true));
    }
    let mut users = block.iter().filter(|it| touches(std::slice::from_ref(it), array));
    match (users.next()?, users.next()) {
        (Stmt::For(steps, body), None) if is_fixed(&steps.start) && is_fixed(&steps.end) => {
            let has_rounds = match steps.start.as_int().zip(steps.end.as_int()) {
                Some((start, end)) => Expr::bool(start < end),
                None => steps.start.clone().below(steps.end.clone()),
            };
            Some(has_rounds.and(reaches(body, array, is_sure, is_fixed)?))
        }
        _ => None,
    }
}
