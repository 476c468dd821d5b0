//! Keeps a driver from removing a loop that may never end, as C lets it if the loop has no effect.

use crate::ir::*;
use crate::operations::Primitive::{add, gt, lt, ne, sub};

/// Gives an effect to each iteration of every `while` that no counter is known to end.
pub fn keep(function: &mut Function) {
    rewrite_stmts(&mut function.body, &mut |mut stmt, block| {
        if let Stmt::While(condition, iteration) = &mut stmt {
            let exits = iteration.iter().filter_map(|it| match it {
                Stmt::If(goes_on, _, other) if matches!(other[..], [Stmt::Break]) => Some(goes_on),
                _ => None,
            });
            if !exits.chain([&*condition]).any(|it| runs_out(it, iteration)) {
                iteration.insert(0, Stmt::fault(FaultStep::Iteration));
            }
        }
        block.push(stmt);
    });
}

/// Whether the condition must fail in the end, since a counter steps by one toward a fixed bound.
fn runs_out(condition: &Expr, iteration: &Block) -> bool {
    let (comparison, sides) = match &condition.kind {
        ExprKind::ShortCircuit(true, both) => return both.iter().any(|it| runs_out(it, iteration)),
        ExprKind::Op(op) if [lt, gt, ne].contains(&op.primitive) => (op.primitive, &op.operands),
        _ => return false,
    };
    let (changed, declared) = (variables_changed(iteration), variables_declared(iteration));
    let is_fixed = |part: &Expr| match &part.kind {
        ExprKind::Var(var) => !changed.contains(var) && !declared.contains(var),
        ExprKind::Load(_) | ExprKind::InLane(..) | ExprKind::AllLanes(..) => false,
        _ => true,
    };
    (0..2).any(|side| {
        let Some(counter) = sides[side].variable().filter(|it| changed.contains(it)) else {
            return false;
        };
        let toward = if (comparison == lt) == (side == 0) { add } else { sub };
        let steps = |stmt: &Stmt| match stmt {
            Stmt::Assign(place, Expr { kind: ExprKind::Op(op), .. }) => {
                place.root.variable() == Some(counter)
                    && (op.primitive == toward
                        || (comparison == ne && [add, sub].contains(&op.primitive)))
                    && (op.operands[0].variable(), op.operands[1].as_int())
                        == (Some(counter), Some(1))
            }
            _ => false,
        };
        let mut changes = 0;
        each_stmt(iteration, &mut |it| changes += usize::from(it.assigns().contains(&counter)));
        changes == 1 && iteration.iter().any(steps) && sides[1 - side].all(&is_fixed)
    })
}
