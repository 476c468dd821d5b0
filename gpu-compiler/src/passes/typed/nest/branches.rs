//! Gives integers that change only ahead of their use one value each, so that they can be part of
//! an index: `let mut x = a; if c { x = b; }` becomes `let x = select(c, b, a)`.

use super::Nest;
use crate::ir::exprs::{is_index, is_speculatable, substitute_all};
use crate::ir::*;

pub fn flatten(nest: &mut Nest, body: &mut Block) {
    let flag = nest.has_failed;
    block(nest.function(), body, flag);
}

/// Later passes read the `flag` of sticky checks by its name.
fn block(function: &mut Function, stmts: &mut Block, flag: Option<VarId>) {
    for at in 0..stmts.len() {
        if let Stmt::Let(var, _) = stmts[at]
            && function.variables[var].mutable
            && Some(var) != flag
        {
            settle(function, var, &mut stmts[at..]);
        }
        stmts[at].blocks_mut().into_iter().for_each(|inner| block(function, inner, flag));
    }
}

/// `stmts` starts with the variable's declaration, and is all of its scope.
fn settle(function: &mut Function, var: VarId, stmts: &mut [Stmt]) {
    let Some(ty) = function.variables[var].ty.scalar().filter(|ty| !ty.is_float()) else { return };
    let changes = |stmt: &Stmt| stmt.holds(&|it| it.assigns().contains(&var));
    // Without this the variable itself would not count as an index.
    function.variables[var].mutable = false;
    if stmts
        .iter()
        .any(|it| changes(it) && value_after(function, var, std::slice::from_ref(it)).is_none())
    {
        return function.variables[var].mutable = true;
    }
    if let Stmt::Let(_, value @ None) = &mut stmts[0] {
        *value = Some(Expr::literal(ty, 0));
    }
    let (original, mut current) = (function.read(var), function.read(var));
    for stmt in &mut stmts[1..] {
        let next =
            changes(stmt).then(|| value_after(function, var, std::slice::from_ref(stmt))).flatten();
        if let Some(value) = &next {
            function.variables.push(function.variables[var].clone());
            *stmt = Stmt::Let(function.variables.len() - 1, Some(value.clone()));
        }
        substitute_all(std::slice::from_mut(stmt), &original, &current);
        if next.is_some() {
            current = function.read(function.variables.len() - 1);
        }
    }
}

/// The variable's value after a block that does nothing but give it an index.
fn value_after(function: &Function, var: VarId, block: &[Stmt]) -> Option<Expr> {
    let mut stmts = block.iter().filter(|it| !matches!(it, Stmt::Comment(_)));
    let value = match (stmts.next(), stmts.next()) {
        (None, _) => function.read(var),
        (Some(Stmt::Assign(place, value)), None) if place.root == Root::Var(var) => value.clone(),
        (Some(Stmt::If(condition, then, otherwise)), None) => condition
            .clone()
            .select(value_after(function, var, then)?, value_after(function, var, otherwise)?),
        _ => return None,
    };
    (is_index(function, &value) && is_speculatable(&value)).then_some(value)
}
