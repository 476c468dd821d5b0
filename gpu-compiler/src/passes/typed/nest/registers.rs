//! Chooses the elements of a nest that are kept in variables, and where each is loaded and stored.

use crate::ir::exprs::is_index;
use crate::ir::*;
use crate::passes::registers::{only_element, redirect, touches};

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

/// Promotes the one element of the array that some statements use, and says whether it could.
fn promote_in(
    function: &mut Function,
    block: &mut Block,
    range: std::ops::Range<usize>,
    array: ArrayId,
    is_independent: bool,
) -> bool {
    let stmts = &block[range.clone()];
    let movable =
        |it: &Element| (it.site.is_none() && is_index(function, &it.index)).then(|| it.clone());
    let Some(element) = only_element(stmts, array, &movable) else { return false };
    let inner = variables_declared(stmts);
    let is_fixed = |expr: &Expr| is_index(function, expr) && !expr.reads_any(&inner);
    let stores = |stmt: &Stmt| stmt.target() == Some(&element);
    if !any_stmt(stmts, &|it| it.is_loop() && it.holds(&stores))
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
    redirect(function, &mut stmts, array, kept);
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
            let has_iterations = match steps.start.as_int().zip(steps.end.as_int()) {
                Some((start, end)) => Expr::bool(start < end),
                None => steps.start.clone().below(steps.end.clone()),
            };
            Some(has_iterations.and(reaches(body, array, is_sure, is_fixed)?))
        }
        _ => None,
    }
}
