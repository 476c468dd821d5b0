//! Writes each index as a sum of multiples of axes, counters and the launch's numbers, and works
//! out what the ranges of those decide.

use super::Nest;
use crate::ScalarType;
use crate::analysis::{Interval, Linear, Ranges};
use crate::ir::exprs::{is_index, size};
use crate::ir::*;
use crate::operations::Primitive;
use crate::passes::lower;
use crate::passes::typed::simplify;

/// A longer value keeps its variable, or a chain of them would grow exponentially.
const MOST_INLINED_NODES: usize = 48;

pub fn write_out(nest: &mut Nest, body: &mut Block) {
    block(nest, body, &mut Vec::new());
    simplify::block(nest.program.main(), body);
}

/// `known` has the values that take the place of variables.
fn block(nest: &mut Nest, stmts: &mut Block, known: &mut Vec<(VarId, Expr)>) {
    let mut rest = std::mem::take(stmts);
    rest.reverse();
    while let Some(mut stmt) = rest.pop() {
        for expr in stmt.exprs_mut() {
            expr.rewrite(
                &mut |part| match known.iter().find(|it| part.kind == ExprKind::Var(it.0)) {
                    Some((_, value)) => *part = value.clone(),
                    None => tidy(nest, part),
                },
            );
        }
        match stmt {
            Stmt::Let(var, Some(ref value))
                if !nest.program.main().variables[var].mutable && value.ty.is_int_or_bool() =>
            {
                if value.nodes() <= MOST_INLINED_NODES && is_index(nest.program.main(), value) {
                    known.push((var, value.clone()));
                    continue;
                }
                nest.note_value(var, value);
            }
            Stmt::For(ref steps, _)
                if nest.is_uniform(&steps.start) && nest.is_uniform(&steps.end) =>
            {
                if steps.start.as_int() != Some(0) {
                    let Stmt::For(steps, inner) = stmt else { unreachable!("it is a `for`") };
                    let mut counted = Block::new();
                    lower::count_iterations(nest.function(), steps, inner, &mut counted);
                    rest.extend(counted.into_iter().rev());
                    continue;
                }
                nest.share_counter(steps.var, &steps.end);
            }
            Stmt::For(ref steps, _) => {
                let (counter, low) = (nest.read(steps.var), nest.ranges.of(&steps.start).low);
                nest.ranges.set(
                    &counter,
                    Interval::new(low, low.max(nest.ranges.of(&steps.end).high - 1)),
                );
                nest.sample.set(&counter, Interval::point(nest.sample.of(&steps.start).low));
                if !nest.is_closed(&steps.start) {
                    nest.note_sources(steps.var, &steps.start);
                }
            }
            _ => {}
        }
        stmt.blocks_mut().into_iter().for_each(|inner| block(nest, inner, known));
        stmts.push(stmt);
    }
}

/// The expression with its indices written as [`write_out`] writes them.
pub fn tidied(nest: &Nest, mut expr: Expr) -> Expr {
    expr.rewrite(&mut |part| tidy(nest, part));
    expr
}

/// Simplifies an expression whose operands are simplified already.
fn tidy(nest: &Nest, expr: &mut Expr) {
    if let ExprKind::Len(ArrayRef::Place(place)) = &expr.kind {
        return *expr = size(nest.program.array_len(place.ty));
    }
    if let (ExprKind::Select(_), [condition, then, otherwise]) = (&expr.kind, expr.operands())
        && condition.as_int().is_some()
    {
        return *expr = condition.clone().select(then.clone(), otherwise.clone());
    }
    if let ExprKind::ShortCircuit(is_and, pair) = &expr.kind {
        let neutral = Some(i128::from(*is_and));
        if let Some(at) = pair.iter().position(|side| side.as_int() == neutral) {
            return *expr = pair[1 - at].clone();
        }
    }
    if is_index(nest.program.main(), expr)
        && let Some(simpler) = simplified(&nest.ranges, expr)
    {
        *expr = simpler;
    }
}

/// The same for an index, by what the ranges decide of it.
pub fn simplified(ranges: &Ranges, expr: &Expr) -> Option<Expr> {
    match ranges.of(expr).exact() {
        Some(value) => Some(Expr::literal(expr.ty.scalar()?, value as u64)),
        None => Linear::of_sum(expr, ranges)
            .map(|form| form.into_expr(expr.ty))
            .or_else(|| simpler(ranges, expr)),
    }
}

fn simpler(ranges: &Ranges, expr: &Expr) -> Option<Expr> {
    let (ExprKind::Op(op), [a, b, rest @ ..]) = (&expr.kind, expr.operands()) else { return None };
    let (left, right) = (ranges.of(a), ranges.of(b));
    match op.primitive {
        Primitive::iterations | Primitive::iterations_through
            if rest[0].as_int() == Some(1)
                && left.high <= right.low
                && right.high - left.low < 1 << 62 =>
        {
            let count = b.clone().cast(Ty::U64) - a.clone().cast(Ty::U64)
                + usize::from(op.primitive == Primitive::iterations_through);
            Some(Linear::of(&count, ranges).into_expr(Ty::U64))
        }
        Primitive::min if left.high <= right.low => Some(a.clone()),
        Primitive::max if left.low >= right.high => Some(a.clone()),
        _ => {
            let (form, divisor, is_quotient) = as_division(ranges, expr)?;
            let (mut quotient, mut remainder) = (
                Linear::constant(form.constant.div_euclid(divisor)),
                Linear::constant(form.constant.rem_euclid(divisor)),
            );
            for (atom, factor) in form.terms {
                match factor % divisor {
                    0 => quotient.terms.push((atom, factor / divisor)),
                    _ => remainder.terms.push((atom, factor)),
                }
            }
            let is_remainder = ranges.of_form(&remainder, ScalarType::U64)?.high < divisor.into();
            is_remainder.then(|| if is_quotient { quotient } else { remainder }.into_expr(expr.ty))
        }
    }
}

/// For a quotient or remainder of a sum that is never negative: that sum, the constant divisor, and
/// whether it is the quotient.
pub fn as_division(ranges: &Ranges, expr: &Expr) -> Option<(Linear, i64, bool)> {
    let (ExprKind::Op(op), [a, b]) = (&expr.kind, expr.operands()) else { return None };
    let (ty, number) = (op.on.scalar().filter(|ty| ty.is_int())?, i64::try_from(b.as_int()?).ok()?);
    let (divisor, is_quotient) = match op.primitive {
        Primitive::div | Primitive::div_euclid => (number, true),
        Primitive::rem | Primitive::rem_euclid => (number, false),
        Primitive::shr if (0..i64::from(ty.bits().min(32))).contains(&number) => {
            (1 << number, true)
        }
        Primitive::and if number & number.checked_add(1)? == 0 => (number + 1, false),
        _ => return None,
    };
    let form = Linear::of(a, ranges);
    (op.sites.is_empty() && divisor > 0 && ranges.of_form(&form, ty)?.low >= 0).then_some((
        form,
        divisor,
        is_quotient,
    ))
}
