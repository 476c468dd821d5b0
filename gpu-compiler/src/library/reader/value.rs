//! What an expression of the library is while it is read, and the arithmetic that is done at once.

use crate::ScalarType;
use crate::ir::*;
use crate::operations::Primitive;

/// The type of a literal, or of a selection between literals, until one is needed.
pub const OPEN: Ty = Ty::Slot(0);

#[derive(Clone)]
pub enum Value {
    Expr(Expr),
    /// The parts of `(a, b)`, which a `let` may take apart before they have types.
    Tuple(Vec<Value>),
    Array(ArrayId),
    Fault,
    Nothing,
}

pub fn whole(value: i128) -> Expr {
    Expr::new(OPEN, ExprKind::Int(value))
}

pub fn real(value: f64) -> Expr {
    Expr::new(OPEN, ExprKind::Float((value as f32).to_bits(), value.to_bits()))
}

/// The value of a literal that has no type yet.
pub fn number(expr: &Expr) -> Option<f64> {
    match expr.kind {
        ExprKind::Int(value) if expr.ty == OPEN => Some(value as f64),
        ExprKind::Float(_, bits) if expr.ty == OPEN => Some(f64::from_bits(bits)),
        _ => None,
    }
}

/// The expression with this type, unless it has another.
pub fn settled(expr: Expr, ty: Ty) -> Option<Expr> {
    if expr.ty != OPEN || ty == OPEN {
        return (expr.ty == ty).then_some(expr);
    }
    match (number(&expr), expr.kind, ty.scalar()?) {
        (_, ExprKind::Select(parts), _) => {
            let [condition, then, otherwise] = *parts;
            Some(condition.select(settled(then, ty)?, settled(otherwise, ty)?))
        }
        (Some(value), _, scalar) if scalar.is_float() => Some(Expr { ty, ..real(value) }),
        (_, ExprKind::Int(value), scalar) => Some(Expr::literal(scalar, value as u64)),
        _ => None,
    }
}

/// An operator's result, if neither operand has a type.
pub fn folded(primitive: Primitive, left: &Expr, right: &Expr) -> Option<Expr> {
    use Primitive::*;
    let (a, b) = (number(left)?, number(right)?);
    Some(match (primitive, left.as_int().zip(right.as_int())) {
        (add, Some((a, b))) => whole(a + b),
        (sub, Some((a, b))) => whole(a - b),
        (mul, Some((a, b))) => whole(a * b),
        (div, Some((a, b))) => whole(a / b),
        (rem, Some((a, b))) => whole(a % b),
        (shl, Some((a, b))) => whole(a << b),
        (add, _) => real(a + b),
        (sub, _) => real(a - b),
        (mul, _) => real(a * b),
        (div, _) => real(a / b),
        (eq, _) => Expr::bool(a == b),
        (gt, _) => Expr::bool(a > b),
        _ => return None,
    })
}

/// `T::MAX` and its kin. An integer's values lie from its `START` to just below its `END`.
pub fn associated(ty: ScalarType, name: &str) -> Option<Expr> {
    let float = |single: f32, double: f64| {
        Expr::new(Ty::Scalar(ty), ExprKind::Float(single.to_bits(), double.to_bits()))
    };
    Some(match name {
        "BITS" => whole(ty.bits().into()),
        "MAX" if ty.is_float() => float(f32::MAX, f64::MAX),
        "MIN" => Expr::literal(ty, ty.limits().0 as u64),
        "MAX" => Expr::literal(ty, ty.limits().1 as u64),
        "START" => whole(ty.limits().0),
        "END" => whole(ty.limits().1 + 1),
        "MIN_POSITIVE" => float(f32::MIN_POSITIVE, f64::MIN_POSITIVE),
        "INFINITY" => float(f32::INFINITY, f64::INFINITY),
        "NAN" => float(f32::NAN, f64::NAN),
        "DEGREES" => float(1f32.to_degrees(), 1f64.to_degrees()),
        "RADIANS" => float(1f32.to_radians(), 1f64.to_radians()),
        _ => return None,
    })
}
