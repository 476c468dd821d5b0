//! Integer expressions as sums of multiples.

use crate::analysis::Ranges;
use crate::analysis::Sum;
use crate::ir::{Expr, ExprKind, Ty};
use crate::operations::Primitive;

/// A linear form, whose atoms are expressions that are no sums. It equals the expression that it was
/// made from once it is wrapped to that expression's type.
pub type Linear = Sum<Expr>;

impl Linear {
    /// `None` if the expression is an atom. It looks through a widening cast only where the ranges
    /// show that nothing wraps below it.
    pub(crate) fn of_sum(expr: &Expr, ranges: &Ranges) -> Option<Self> {
        let ty = expr.ty.scalar().filter(|ty| ty.is_int())?;
        let of = |operand: &Expr| Self::of(operand, ranges);
        let op = match &expr.kind {
            ExprKind::Int(value) => return Some(Self::constant(*value as i64)),
            ExprKind::Cast(inner) => {
                let (from, form) = (inner.ty.scalar().filter(|it| it.is_int())?, of(inner));
                let is_exact = from.size() >= ty.size() || ranges.of_form(&form, from).is_some();
                return Some(if is_exact { form } else { Self::atom((**inner).clone()) });
            }
            ExprKind::Op(op) if op.sites.is_empty() => op,
            _ => return None,
        };
        match (op.primitive, &op.operands[..]) {
            (Primitive::add | Primitive::offset, [a, b]) => Some(of(a).plus(1, of(b))),
            (Primitive::sub, [a, b]) => Some(of(a).plus(-1, of(b))),
            (Primitive::neg, [a]) => Some(of(a).times(-1)),
            (Primitive::not, [a]) => Some(Self::constant(-1).plus(-1, of(a))),
            (Primitive::mul, [a, b] | [b, a]) if b.as_int().is_some() => {
                Some(of(a).times(b.as_int()? as i64))
            }
            (Primitive::shl, [a, b]) => Some(of(a).times(1 << (b.as_int()? as u32 % ty.bits()))),
            _ => None,
        }
    }

    pub(crate) fn of(expr: &Expr, ranges: &Ranges) -> Self {
        Self::of_sum(expr, ranges).unwrap_or_else(|| Self::atom(expr.clone()))
    }

    /// The constant comes last, where a driver can make it part of an address.
    pub(crate) fn into_expr(self, ty: Ty) -> Expr {
        let number = |value: i64| Expr::new(Ty::U64, ExprKind::Int((value as u64).into())).cast(ty);
        let mut sum: Option<Expr> = None;
        for (atom, factor) in self.terms {
            sum = Some(match sum {
                Some(sum) if factor < 0 => sum - atom.cast(ty) * number(factor.wrapping_neg()),
                Some(sum) => sum + atom.cast(ty) * number(factor),
                None => atom.cast(ty) * number(factor),
            });
        }
        match sum {
            Some(sum) if self.constant < 0 => sum - number(self.constant.wrapping_neg()),
            Some(sum) => sum + number(self.constant),
            None => number(self.constant),
        }
    }
}
