//! Gives the fields of tuples variables of their own, so that later passes can follow indices.

use crate::ir::{Block, Expr, ExprKind, Function, Stmt, VarId};
use std::collections::BTreeMap;

pub fn split(function: &mut Function) {
    let body = std::mem::take(&mut function.body);
    function.body = split_block(function, body, &mut BTreeMap::new());
}

fn split_block(
    function: &mut Function,
    block: Block,
    fields: &mut BTreeMap<VarId, Vec<Expr>>,
) -> Block {
    let mut done = Block::new();
    for mut stmt in block {
        for expr in stmt.exprs_mut() {
            expr.rewrite(&mut |part| {
                if let ExprKind::Field(whole, position) = &part.kind
                    && let ExprKind::Var(var) = whole.kind
                    && let Some(field) = fields.get(&var).and_then(|it| it.get(*position))
                    && field.ty == part.ty
                {
                    *part = field.clone();
                }
            });
        }
        for inner in stmt.blocks_mut() {
            *inner = split_block(function, std::mem::take(inner), fields);
        }
        if let Stmt::Let(var, Some(Expr { kind: ExprKind::Tuple(parts), .. })) = &mut stmt
            && !function.variables[*var].mutable
        {
            for part in parts.iter_mut() {
                *part = function.declare(&mut done, "", part.clone());
            }
            fields.insert(*var, parts.clone());
        }
        done.push(stmt);
    }
    done
}
