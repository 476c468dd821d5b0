//! Refuses what a Vulkan driver would not finish building, or would build wrongly.

use super::memory::LONGEST_UNROLLED;
use crate::Shaders;
use crate::analysis::{weight, with_callees};
use crate::ir::*;

/// These drivers inline every call, and take minutes for more than this.
const MOST_WEIGHT: usize = 150_000;
/// They also move an array that is a value an element at a time, and take minutes for more than this.
const MOST_MOVED: usize = 8192;
/// Lavapipe ignores the conditions of branches that are 80 deep. The rest are for the library and checks.
const LAVAPIPE_LEVELS: usize = 68;

pub fn check(program: &Program, shaders: Shaders) -> Result<(), String> {
    if with_callees(program, weight).last().is_some_and(|it| *it > MOST_WEIGHT) {
        return Err(format!(
            "a Vulkan driver writes out each helper at each of its calls, which here makes more than \
             {MOST_WEIGHT} operations; call the helpers from fewer places, or use another device"
        ));
    }
    let moved: usize = program.live_functions().map(|it| moved_scalars(program, it)).sum();
    if moved > MOST_MOVED {
        return Err(format!(
            "the kernel passes long arrays by value, with {moved} elements in all, and Vulkan allows \
             {MOST_MOVED}: too much private memory would be copied; pass references, or use another device"
        ));
    }
    if !shaders.quirks.of_lavapipe {
        return Ok(());
    }
    let mut of_functions = Vec::new();
    for (function, is_live) in program.functions.iter().zip(program.reached()) {
        of_functions.push(if is_live { nesting(&function.body, &of_functions) } else { 0 });
    }
    match of_functions.last() {
        Some(&levels) if levels > LAVAPIPE_LEVELS => Err(format!(
            "the kernel nests {levels} branches, and this driver follows only {LAVAPIPE_LEVELS}; each `else if`, arm of \
             a `match` and early `return` is one, so use a table, or another device"
        )),
        _ => Ok(()),
    }
}

/// Those of its long arrays that are not just put in a variable.
fn moved_scalars(program: &Program, function: &Function) -> usize {
    let size = |it: &Expr| {
        Some(program.type_of(it.ty).word_count()).filter(|it| *it > LONGEST_UNROLLED).unwrap_or(0)
    };
    let mut count = 0;
    each_stmt(&function.body, &mut |stmt| {
        if !matches!(stmt, Stmt::Let(..) | Stmt::Assign(..)) {
            count += stmt.exprs().into_iter().map(size).sum::<usize>();
        }
        stmt.each_expr(&mut |expr| {
            if !matches!(expr.kind, ExprKind::Field(..)) {
                count += expr.operands().iter().map(size).sum::<usize>();
            }
        });
    });
    count
}

/// What follows a statement that may return is in a branch too.
fn nesting(block: &[Stmt], of_functions: &[usize]) -> usize {
    let (mut returns, mut most) = (0, 0);
    for stmt in block {
        let blocks = stmt.blocks().into_iter().map(|it| 1 + nesting(it, of_functions));
        let callee = if let Stmt::Call(call) = stmt { of_functions[call.callee] } else { 0 };
        let inner = blocks.chain(stmt.exprs().into_iter().map(selections)).fold(callee, usize::max);
        most = most.max(returns + inner);
        returns += usize::from(stmt.has_return());
    }
    most
}

fn selections(expr: &Expr) -> usize {
    let is_branch = matches!(expr.kind, ExprKind::Select(_) | ExprKind::ShortCircuit(..));
    let levels = expr
        .operands()
        .iter()
        .enumerate()
        .map(|(at, it)| selections(it) + usize::from(is_branch && at > 0));
    levels.max().unwrap_or(0)
}
