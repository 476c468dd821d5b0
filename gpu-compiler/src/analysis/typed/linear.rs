//! Integer expressions as sums of multiples.

use crate::analysis::Ranges;
use crate::ir::{Expr, ExprKind, Ty};
use crate::operations::Primitive;

/// A constant plus multiples of atoms: expressions that are no sums. It equals the expression that
/// it was made from once it is wrapped to that expression's type.
#[derive(Clone, Default)]
pub struct Linear {
    pub constant: i64,
    /// No factor is zero.
    pub terms: Vec<(Expr, i64)>,
}

impl Linear {
    /// `None` if the expression is an atom. It looks through a widening cast only where the ranges
    /// show that nothing wraps below it.
    pub fn of_sum(expr: &Expr, ranges: &Ranges) -> Option<Self> {
        let ty = expr.ty.scalar().filter(|ty| ty.is_int())?;
        let of = |operand: &Expr| Self::of(operand, ranges);
        let op = match &expr.kind {
            ExprKind::Int(value) => return Some(Self::constant(*value as i64)),
            ExprKind::Cast(inner) => {
                let (from, form) = (inner.ty.scalar().filter(|it| it.is_int())?, of(inner));
                let is_exact = from.size() >= ty.size() || ranges.of_form(&form, from).is_some();
                return Some(if is_exact { form } else { Self::atom(inner) });
            }
            ExprKind::Op(op) if op.sites.is_empty() => op,
            _ => return None,
        };
        let zero = Self::default();
        match (op.primitive, &op.operands[..]) {
            (Primitive::add | Primitive::offset, [a, b]) => Some(of(a).plus(1, of(b))),
            (Primitive::sub, [a, b]) => Some(of(a).plus(-1, of(b))),
            (Primitive::neg, [a]) => Some(zero.plus(-1, of(a))),
            (Primitive::not, [a]) => Some(Self::constant(-1).plus(-1, of(a))),
            (Primitive::mul, [a, b] | [b, a]) if b.as_int().is_some() => {
                Some(zero.plus(b.as_int()? as i64, of(a)))
            }
            (Primitive::shl, [a, b]) => {
                Some(zero.plus(1 << (b.as_int()? as u32 % ty.bits()), of(a)))
            }
            _ => None,
        }
    }

    pub fn of(expr: &Expr, ranges: &Ranges) -> Self {
        Self::of_sum(expr, ranges).unwrap_or_else(|| Self::atom(expr))
    }

    pub fn constant(constant: i64) -> Self {
        Self { constant, terms: Vec::new() }
    }

    fn atom(expr: &Expr) -> Self {
        Self { constant: 0, terms: vec![(expr.clone(), 1)] }
    }

    /// `self + times * other`.
    pub fn plus(mut self, times: i64, other: Self) -> Self {
        self.constant = self.constant.wrapping_add(times.wrapping_mul(other.constant));
        for (atom, factor) in other.terms {
            let added = times.wrapping_mul(factor);
            match self.terms.iter_mut().find(|term| term.0 == atom) {
                Some(term) => term.1 = term.1.wrapping_add(added),
                None => self.terms.push((atom, added)),
            }
        }
        self.terms.retain(|term| term.1 != 0);
        self
    }

    pub fn factor(&self, atom: &Expr) -> i64 {
        self.terms.iter().find(|term| term.0 == *atom).map_or(0, |term| term.1)
    }

    /// The constant comes last, where a driver can make it part of an address.
    pub fn into_expr(self, ty: Ty) -> Expr {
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
