//! Solves a loop's checks for the number that it loads: `id * width + column >= len` becomes
//! `id >= limit`, in 32 bits, with the limit worked out ahead of the loop.

use super::raised_by;
use crate::ScalarType::{I64, U32};
use crate::analysis::{Interval, Linear};
use crate::ir::exprs::{is_index, is_speculatable, substitute_all};
use crate::ir::*;
use crate::operations::Primitive::{ge, gt, max};
use crate::passes::typed::nest::Nest;

pub fn solve_checks(nest: &mut Nest, body: &mut Block) {
    let Some(flag) = nest.has_failed else { return };
    rewrite_stmts(body, &mut |mut stmt, block| {
        if let Stmt::For(steps, iteration) = &mut stmt
            && !nest.has_given_bounds(steps)
        {
            let mut own = Vec::from_iter(variables_declared(iteration));
            own.push(steps.var);
            let mut raised = Vec::new();
            for at in 0..iteration.len() {
                let Some(fails) = raised_by(&iteration[at], flag).cloned() else { continue };
                let Some(excess) = excess(nest, &fails, &raised) else { continue };
                if let Some(solved) = solved(nest, excess.clone(), &own, block) {
                    substitute_all(&mut iteration[at..], &fails, &solved);
                }
                raised.push(excess);
            }
        }
        block.push(stmt);
    });
}

/// A form that is not negative just if a check fails. That may also hold where one of those has
/// failed that are `raised` before it.
fn excess(nest: &Nest, fails: &Expr, raised: &[Linear]) -> Option<Linear> {
    let (ExprKind::Op(op), [a, b]) = (&fails.kind, fails.operands()) else { return None };
    let is_wide = op.on == Ty::USIZE && [ge, gt].contains(&op.primitive);
    (is_wide && is_index(nest.program.main(), fails) && is_speculatable(fails)).then_some(())?;
    // A negative limit makes the form fail, but a negative index would make it pass.
    let exact = |side: &Expr, raised: &[Linear]| {
        let form = Linear::of(side, &nest.ranges);
        let range = nest.ranges.of_form(&form, I64)?;
        let is_negative = Linear::constant(-1).plus(-1, form.clone());
        let is_checked = |it: &Linear| {
            let difference = it.clone().plus(-1, is_negative.clone());
            difference.terms.is_empty() && difference.constant >= 0
        };
        let is_small = Interval::new(-(1 << 61), 1 << 61).covers(range);
        (is_small && (range.low >= 0 || raised.iter().any(is_checked))).then_some(form)
    };
    let least = Linear::constant((op.primitive == gt).into());
    Some(exact(a, &[])?.plus(-1, exact(b, raised)?).plus(-1, least))
}

/// Declares the limit, if the form has one term that changes in the loop, and gives the test against it.
fn solved(nest: &mut Nest, excess: Linear, own: &[VarId], block: &mut Block) -> Option<Expr> {
    let (changing, terms): (Vec<_>, _) =
        excess.terms.into_iter().partition(|it| it.0.reads_any(own));
    let [(number, factor @ 2..=0x7fff_ffff)] = &changing[..] else { return None };
    let room = Linear { terms, ..excess }.times(-1);
    let is_narrow = Interval::of_type(U32).covers(nest.ranges.of(number))
        && nest.ranges.of_form(&room, I64)?.high <= 1 << 31;
    is_narrow.then_some(())?;
    let (ty, factor) = (Ty::Scalar(I64), *factor as usize);
    let room = room.into_expr(ty).binary(max, Expr::int(ty, 0)).cast(Ty::U32);
    let limit = nest.declare_from_data(block, "limit", (room + (factor - 1)) / factor);
    Some(number.clone().cast(Ty::U32).binary(ge, limit))
}
