//! Removes what inlining and dropped checks leave behind. A driver would too, but the choice of a
//! schedule goes by what is left.

use crate::ir::*;
use crate::operations::Primitive;
use crate::sorted::{Map, Set};

/// Drops every check that is not in `kept`, which is in order.
pub fn keep_only(program: &mut Program, kept: &[SiteId]) {
    program.functions.iter_mut().for_each(|function| keep_only_in(&mut function.body, kept));
}

/// The same for one block.
pub fn keep_only_in(block: &mut Block, kept: &[SiteId]) {
    struct Keep<'a>(&'a [SiteId]);

    impl Renumber for Keep<'_> {
        fn site(&mut self, site: SiteId) -> Option<SiteId> {
            self.0.binary_search(&site).is_ok().then_some(site)
        }
    }

    Keep(kept).block(block);
}

pub fn run(program: &mut Program) {
    for function in &mut program.functions {
        let mut body = std::mem::take(&mut function.body);
        program.merged_sites.extend(block(function, &mut body));
        function.body = body;
    }
}

/// The same for a function's whole body, which has been taken out of it. Gives the
/// [merged sites](Program::merged_sites).
pub fn block(function: &Function, body: &mut Block) -> Vec<[SiteId; 2]> {
    let mut merged = Vec::new();
    forward(function, body, &mut Map::new(), &mut merged);
    remove_unused(body, &mut Set::new());
    merged
}

/// Uses a literal or a fixed scalar in place of each copy of it, and takes constant branches.
fn forward(
    function: &Function,
    block: &mut Block,
    copies: &mut Map<VarId, Expr>,
    merged: &mut Vec<[SiteId; 2]>,
) {
    let is_fixed = |var: &VarId| {
        let variable = &function.variables[*var];
        !variable.mutable && variable.ty.scalar().is_some()
    };
    for mut stmt in std::mem::take(block) {
        for expr in stmt.exprs_mut() {
            expr.rewrite(&mut |part| match (&mut part.kind, part.ty.scalar()) {
                (ExprKind::Var(var), _) if copies.contains_key(var) => *part = copies[var].clone(),
                (ExprKind::Zero, Some(ty)) => *part = Expr::literal(ty, 0),
                (ExprKind::Op(op), _) => match (op.primitive, &op.operands[..]) {
                    (Primitive::guard, [value, limit])
                        if op.sites.is_empty() && !limit.can_fault() =>
                    {
                        *part = value.clone()
                    }
                    (Primitive::add, [zero, value])
                        if zero.as_int() == Some(0) && op.sites.is_empty() =>
                    {
                        *part = value.clone()
                    }
                    _ => {}
                },
                (ExprKind::Load(element), _) => check_once(element, merged),
                _ => {}
            });
        }
        stmt.target_mut().into_iter().for_each(|it| check_once(it, merged));
        stmt.blocks_mut().into_iter().for_each(|inner| forward(function, inner, copies, merged));
        match stmt {
            Stmt::Let(var, Some(value))
                if is_fixed(&var)
                    && match &value.kind {
                        ExprKind::Var(original) => is_fixed(original),
                        other => matches!(
                            other,
                            ExprKind::Int(_) | ExprKind::Float(..) | ExprKind::Len(_)
                        ),
                    } =>
            {
                copies.insert(var, value);
            }
            Stmt::If(Expr { kind: ExprKind::Int(value), .. }, then, otherwise) => {
                block.extend(if value == 0 { otherwise } else { then });
            }
            stmt => block.push(stmt),
        }
    }
}

/// An index into a slice that is all of its array needs only the element's own check.
fn check_once(element: &mut Element, merged: &mut Vec<[SiteId; 2]>) {
    if let ExprKind::Op(Op { primitive: Primitive::guard, operands, sites, .. }) =
        &element.index.kind
        && matches!(&operands[1].kind, ExprKind::Len(array) if *array == element.array)
        && let Some(own) = element.site
    {
        merged.extend(sites.iter().map(|it| [own, *it]));
        *element.index = operands[0].clone();
    }
}

/// Goes backwards, with the variables that later code names.
fn remove_unused(block: &mut Block, used: &mut Set<VarId>) {
    let mut kept = Block::new();
    for mut stmt in std::mem::take(block).into_iter().rev() {
        stmt.blocks_mut().into_iter().for_each(|inner| remove_unused(inner, used));
        let is_idle = match &stmt {
            Stmt::Let(var, _) => !used.contains(var),
            Stmt::If(_, then, otherwise) => {
                then.iter().chain(otherwise).all(|it| matches!(it, Stmt::Comment(_)))
            }
            _ => false,
        };
        if !is_idle || stmt.exprs().iter().any(|expr| expr.can_fault()) {
            stmt.note_used(used);
            kept.push(stmt);
        }
    }
    block.extend(kept.into_iter().rev());
}
