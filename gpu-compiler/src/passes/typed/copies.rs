//! Removes the variables that only repeat another, as a view's fields do when a method takes the view
//! and gives it back, and those that nothing needs. Proofs then see the indices as they were written.

use crate::ir::*;
use crate::sorted::Set;
use std::collections::BTreeMap;
use std::ops::Range;

/// The longest array that may be a compound index, as in `image[[y, x]]`.
const MOST_AXES: usize = 4;

pub fn run(program: &mut Program) {
    super::each_body(program, &|_, function, body| {
        declare_late(body);
        forward_elements(function, body);
        forward_originals(function, body);
        remove_unneeded(body);
    });
}

/// Moves a declaration that has no value to the first statement that names it, if that gives it one.
/// A choice by type leaves such pairs.
fn declare_late(block: &mut Block) {
    let mut waiting = Set::new();
    for mut stmt in std::mem::take(block) {
        stmt.blocks_mut().into_iter().for_each(declare_late);
        if let Stmt::Let(var, None) = stmt {
            waiting.insert(var);
            continue;
        }
        if let Stmt::Assign(Place { root: Root::Var(var), fields, .. }, value) = &stmt
            && fields.is_empty()
            && waiting.contains(var)
            && !value.reads_any(&[*var])
        {
            waiting.retain(|it| it != var);
            stmt = Stmt::Let(*var, Some(value.clone()));
        }
        let stmts = vec![stmt];
        if !waiting.is_empty() {
            let used = variables_used(&stmts);
            block.extend(
                waiting.iter().filter(|it| used.contains(it)).map(|it| Stmt::Let(*it, None)),
            );
            waiting.retain(|it| !used.contains(it));
        }
        block.extend(stmts);
    }
}

/// Reads the element itself where a short array is written out, never changes and has a literal index.
fn forward_elements(function: &mut Function, body: &mut Block) {
    fn forward(
        function: &mut Function,
        block: &mut Block,
        assigned: &Set<VarId>,
        known: &mut BTreeMap<VarId, Vec<Expr>>,
    ) {
        for mut stmt in std::mem::take(block) {
            for expr in stmt.exprs_mut() {
                expr.rewrite(&mut |part| {
                    if let ExprKind::Load(element) = &part.kind
                        && let (Some(var), Some(at)) =
                            (element.array.variable(), element.index.as_int())
                        && let Some(value) = known.get(&var).and_then(|all| all.get(at as usize))
                    {
                        *part = value.clone();
                    }
                });
            }
            stmt.blocks_mut()
                .into_iter()
                .for_each(|inner| forward(function, inner, assigned, known));
            if let Stmt::Let(var, Some(value)) = &mut stmt
                && !assigned.contains(var)
            {
                let elements = match &mut value.kind {
                    ExprKind::Array(all)
                        if all.len() <= MOST_AXES
                            && all.iter().all(|it| it.ty.is_int_or_bool()) =>
                    {
                        all.iter_mut().for_each(|it| *it = function.declare(block, "", it.clone()));
                        Some(all.clone())
                    }
                    ExprKind::Var(original) => known.get(original).cloned(),
                    _ => None,
                };
                known.extend(elements.map(|it| (*var, it)));
            }
            block.push(stmt);
        }
    }
    let mut assigned = Set::new();
    each_stmt(body, &mut |stmt| assigned.extend(stmt.assigns()));
    forward(function, body, &assigned, &mut BTreeMap::new());
}

/// The statements, counted in order, that each variable is in scope for.
fn note_scopes(block: &Block, next: &mut usize, scopes: &mut BTreeMap<VarId, Range<usize>>) {
    let mut declared = Vec::new();
    for stmt in block {
        *next += 1;
        let start = *next;
        stmt.blocks().into_iter().for_each(|inner| note_scopes(inner, next, scopes));
        if let Stmt::For(steps, _) = stmt {
            scopes.insert(steps.var, start..*next + 1);
        }
        declared.extend(stmt.declares().map(|var| (var, start)));
    }
    scopes.extend(declared.into_iter().map(|(var, start)| (var, start..*next + 1)));
}

/// A variable repeats another if all that it is given are copies of that one, which cannot change
/// while it lives.
fn forward_originals(function: &mut Function, body: &mut Block) {
    let (mut copied, mut computed, mut assigned) =
        (BTreeMap::<VarId, Vec<VarId>>::new(), Set::new(), Set::new());
    each_stmt(body, &mut |stmt| {
        assigned.extend(stmt.assigns());
        let given = stmt.declares().into_iter().chain(stmt.assigns());
        match stmt {
            Stmt::Let(_, None) => {}
            Stmt::Let(_, Some(Expr { kind: ExprKind::Var(from), ty }))
            | Stmt::Assign(_, Expr { kind: ExprKind::Var(from), ty })
                if ty.scalar().is_some()
                    && given.clone().all(|it| function.variables[it].ty == *ty) =>
            {
                copied.entry(*from).or_default().extend(given);
            }
            _ => computed.extend(given),
        }
    });
    let mut scopes = BTreeMap::new();
    note_scopes(body, &mut 0, &mut scopes);
    let given: Set<VarId> = copied.values().flatten().copied().collect();
    let is_own =
        |var: &VarId| computed.contains(var) || !given.contains(var) || !scopes.contains_key(var);
    let mut originals: BTreeMap<VarId, VarId> =
        copied.keys().chain(given.iter()).filter(|it| is_own(it)).map(|it| (*it, *it)).collect();
    let mut pending = Vec::from_iter(originals.keys().copied());
    while let Some(from) = pending.pop() {
        for &var in copied.get(&from).into_iter().flatten() {
            let (original, known) = (originals[&from], originals.get(&var).copied());
            let outlives =
                || scopes.get(&original).is_none_or(|it| it.contains(&scopes[&var].start));
            if known != Some(var) && known != Some(original) {
                let repeats = known.is_none() && !assigned.contains(&original) && outlives();
                originals.insert(var, if repeats { original } else { var });
                pending.push(var);
            }
        }
    }
    rewrite_stmts(body, &mut |mut stmt, block| {
        for expr in stmt.exprs_mut() {
            expr.rewrite(&mut |part| {
                if let ExprKind::Var(var) = &mut part.kind {
                    *var = originals.get(var).copied().unwrap_or(*var);
                }
            });
        }
        if let Stmt::Let(var, Some(value)) = &stmt
            && value.ty.scalar().is_some()
        {
            function.variables[*var].mutable &= assigned.contains(var);
        }
        block.push(stmt);
    });
}

/// The variable of a statement that does nothing but give it a value.
fn only_sets(stmt: &Stmt) -> Option<VarId> {
    let var = match stmt {
        Stmt::Let(var, _) => Some(*var),
        Stmt::Assign(place, _) => place.root.variable(),
        _ => None,
    };
    var.filter(|_| !stmt.exprs().iter().any(|it| it.can_fault()))
}

fn remove_unneeded(body: &mut Block) {
    let (mut needed, mut inputs) = (Set::new(), BTreeMap::<VarId, Set<VarId>>::new());
    each_stmt(body, &mut |stmt| match only_sets(stmt) {
        Some(var) => stmt.note_used(inputs.entry(var).or_default()),
        None => stmt.note_used(&mut needed),
    });
    let mut pending = Vec::from_iter(needed);
    while let Some(var) = pending.pop() {
        pending.extend(inputs.remove(&var).into_iter().flatten());
    }
    rewrite_stmts(body, &mut |stmt, block| {
        block.extend(
            (!only_sets(&stmt).is_some_and(|var| inputs.contains_key(&var))).then_some(stmt),
        );
    });
}
