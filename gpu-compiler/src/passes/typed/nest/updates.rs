//! Writes each update of a variable as one expression, so that it can be seen to be a total. `fold`
//! and helpers leave `let old = sum; let new = old + x; sum = new`, which becomes `sum = sum + x`.

use super::Nest;
use crate::ir::exprs::{count_in, substitute_all};
use crate::ir::*;

/// How many statements ahead of an assignment are looked at.
const MOST_STEPS: usize = 24;
/// Drivers limit how deeply an expression is nested.
const MOST_DEPTH: usize = 24;

pub fn join(nest: &mut Nest, body: &mut Block) {
    block(nest.program.main(), body);
}

fn block(function: &Function, stmts: &mut Block) {
    let mut at = 0;
    while at < stmts.len() {
        if let Some(position) = movable_step(function, stmts, at) {
            let Stmt::Let(var, Some(value)) = stmts.remove(position) else {
                unreachable!("a step is a `let`")
            };
            at -= 1;
            substitute_all(&mut stmts[at..=at], &function.read(var), &value);
        } else {
            stmts[at].blocks_mut().into_iter().for_each(|inner| block(function, inner));
            at += 1;
        }
    }
}

/// If the statement at `at` assigns a scalar: the position of a `let` whose value comes from that
/// scalar, and that only this statement reads.
fn movable_step(function: &Function, stmts: &[Stmt], at: usize) -> Option<usize> {
    let Stmt::Assign(place, update) = &stmts[at] else { return None };
    let is_scalar = |var: &VarId| function.variables[*var].ty.scalar().is_some();
    let mut sources = vec![function.read(place.root.variable().filter(is_scalar)?)];
    let changes_only_scalars = |stmt: &&Stmt| match stmt {
        Stmt::Assign(place, _) => place.root.variable().as_ref().is_some_and(is_scalar),
        _ => matches!(stmt, Stmt::Let(..) | Stmt::Comment(_)),
    };
    let steps = stmts[..at].iter().rev().take(MOST_STEPS).take_while(changes_only_scalars).count();
    for position in at - steps..at {
        let Stmt::Let(var, Some(value)) = &stmts[position] else { continue };
        if function.variables[*var].mutable || !sources.iter().any(|it| value.contains(it)) {
            continue;
        }
        let step = function.read(*var);
        let is_outdated_by =
            |stmt: &Stmt| stmt.assigns().iter().any(|it| value.contains(&function.read(*it)));
        if is_scalar(var)
            && update.contains(&step)
            && update.depth() + value.depth() <= MOST_DEPTH
            && !value.can_fault()
            && !stmts[position..at].iter().any(is_outdated_by)
            && count_in(&stmts[position..], &step) == 1
        {
            return Some(position);
        }
        sources.push(step);
    }
    None
}
