//! The values that an integer or `bool` can have anywhere in a kernel. Unlike a proof, this follows
//! no conditions, so it holds wherever a pass moves the expression.

use crate::ScalarType;
use crate::analysis::{Interval, Linear};
use crate::ir::{Expr, ExprKind, Id};
use crate::operations::Primitive;

/// What is known of the axes and of the variables that never change. Where each is one number,
/// this evaluates expressions.
#[derive(Clone, Default)]
pub struct Ranges {
    axes: Vec<Option<Interval>>,
    variables: Vec<Option<Interval>>,
}

impl Ranges {
    /// Notes the range of an axis or a variable.
    pub fn set(&mut self, atom: &Expr, range: Interval) {
        let (table, at) = match atom.kind {
            ExprKind::Id(Id::Global, axis) => (&mut self.axes, axis),
            ExprKind::Var(var) => (&mut self.variables, var),
            _ => unreachable!("nothing else has a range of its own"),
        };
        table.resize(table.len().max(at + 1), None);
        table[at] = Some(range);
    }

    /// The range of a form, if that is inside the type's, so that nothing wraps.
    pub fn of_form(&self, form: &Linear, ty: ScalarType) -> Option<Interval> {
        let mut sum = Interval::point(form.constant.into());
        for (atom, factor) in &form.terms {
            let add = |sum: i128, atom: i128| sum.checked_add(atom.checked_mul((*factor).into())?);
            sum = sum.corners(self.of(atom), add)?;
        }
        Interval::of_type(ty).covers(sum).then_some(sum)
    }

    pub fn of(&self, expr: &Expr) -> Interval {
        let ty = expr.ty.scalar().expect("only integers and `bool`s have ranges");
        let range = match &expr.kind {
            ExprKind::Int(value) => Some(Interval::point(*value)),
            _ => match Linear::of_sum(expr, self) {
                Some(form) if form.terms.is_empty() => {
                    Some(Interval::point(ty.integer(form.constant as u64)))
                }
                Some(form) => self.of_form(&form, ty),
                None => self.of_atom(expr),
            },
        };
        let limits = Interval::of_type(ty);
        range.filter(|range| limits.covers(*range)).unwrap_or(limits)
    }

    fn of_atom(&self, expr: &Expr) -> Option<Interval> {
        let mut operands = Vec::new();
        for operand in expr.operands() {
            operand.ty.is_int_or_bool().then_some(())?;
            operands.push(self.of(operand));
        }
        match (&expr.kind, &operands[..]) {
            (ExprKind::Id(Id::Global, axis), _) => *self.axes.get(*axis)?,
            (ExprKind::Var(var), _) => *self.variables.get(*var)?,
            (ExprKind::Cast(_), [flag]) => Some(*flag),
            (ExprKind::ShortCircuit(true, _), [a, b]) => a.corners(*b, |a, b| Some(a & b)),
            (ExprKind::ShortCircuit(false, _), [a, b]) => a.corners(*b, |a, b| Some(a | b)),
            (ExprKind::Select(_), [condition, then, otherwise]) => Some(match condition.exact() {
                Some(0) => *otherwise,
                Some(_) => *then,
                None => then.hull(*otherwise),
            }),
            (ExprKind::Op(op), _) if op.sites.is_empty() => of_operation(op.primitive, &operands),
            _ => None,
        }
    }
}

fn of_operation(primitive: Primitive, operands: &[Interval]) -> Option<Interval> {
    use Primitive::*;
    let by_corners = |of: fn(i128, i128) -> Option<i128>| operands[0].corners(operands[1], of);
    match (primitive, operands) {
        (mul, _) => by_corners(i128::checked_mul),
        (min, _) => by_corners(|a, b| Some(a.min(b))),
        (max, _) => by_corners(|a, b| Some(a.max(b))),
        (clamp, [a, low, high]) => of_operation(min, &[of_operation(max, &[*a, *low])?, *high]),
        (lt, _) => by_corners(|a, b| Some((a < b).into())),
        (le, _) => by_corners(|a, b| Some((a <= b).into())),
        (gt, _) => by_corners(|a, b| Some((a > b).into())),
        (ge, _) => by_corners(|a, b| Some((a >= b).into())),
        (eq | ne, [a, b]) if a.high < b.low || b.high < a.low => {
            Some(Interval::point((primitive == ne).into()))
        }
        (eq | ne, [a, b]) => {
            Some(Interval::point(((a.exact()? == b.exact()?) == (primitive == eq)).into()))
        }
        // Only a `bool` gets here: an integer's `!` is a linear form.
        (not, [flag]) => Some(Interval::new(1 - flag.high, 1 - flag.low)),
        // A divisor that has no check is not zero where it is used.
        (div, [a, b]) if b.low >= 0 => a.corners(positive(*b), i128::checked_div),
        (rem | rem_euclid, [a, b]) if b.low >= 0 && (a.low >= 0 || primitive == rem_euclid) => {
            Some(match a.exact().zip(positive(*b).exact()) {
                Some((a, b)) => Interval::point(a.rem_euclid(b)),
                None => Interval::new(0, positive(*b).high - 1),
            })
        }
        (and, [a, b]) if a.low >= 0 && b.low >= 0 => Some(Interval::new(0, a.high.min(b.high))),
        (saturating_sub, [a, b]) if a.low >= 0 && b.low >= 0 && a.low >= b.high => {
            by_corners(i128::checked_sub)
        }
        (iterations | iterations_through, [start, end, step]) if step.low > 0 => {
            let distance = start.corners(*end, |start, end| Some(end - start))?;
            let extra = i128::from(primitive == iterations_through);
            let count = |distance: i128, step: i128| ((distance + extra).max(0) + step - 1) / step;
            Some(Interval::new(count(distance.low, step.high), count(distance.high, step.low)))
        }
        _ => None,
    }
}

fn positive(range: Interval) -> Interval {
    Interval::new(range.low.max(1), range.high.max(1))
}
