//! The primitives on unbounded integers, written apart from the prover's rules.

use crate::ScalarType;
use crate::operations::Primitive::{self, *};

/// The result before it wraps, as far as its low bits go.
pub fn unwrapped(primitive: Primitive, ty: ScalarType, operands: &[i128]) -> i128 {
    let ((low, high), bits) = (ty.limits(), i128::from(ty.bits()));
    match (primitive, operands) {
        (not, [a]) if ty == ScalarType::Bool => 1 - a,
        (not, [a]) => !a,
        (neg, [a]) => -a,
        (abs | unsigned_abs, [a]) => a.abs(),
        (swap_bytes, &[a]) => ((a as u64).swap_bytes() >> (64 - bits)).into(),
        (clamp, &[a, low, high]) => a.clamp(low, high),
        (_, &[a, b]) => match primitive {
            add | offset => a + b,
            sub => a - b,
            mul => a.wrapping_mul(b),
            div => a / b,
            rem => a % b,
            div_euclid => a.div_euclid(b),
            rem_euclid => a.rem_euclid(b),
            div_ceil => (a + b - 1) / b,
            and => a & b,
            or => a | b,
            xor => a ^ b,
            shl | wrapping_shl => a << b.rem_euclid(bits),
            shr | wrapping_shr => a >> b.rem_euclid(bits),
            guard => a,
            min => a.min(b),
            max => a.max(b),
            abs_diff => (a - b).abs(),
            saturating_add => (a + b).clamp(low, high),
            saturating_sub => (a - b).clamp(low, high),
            lt => (a < b).into(),
            le => (a <= b).into(),
            gt => (a > b).into(),
            ge => (a >= b).into(),
            eq => (a == b).into(),
            ne => (a != b).into(),
            _ => unreachable!("{primitive:?}"),
        },
        _ => unreachable!("{primitive:?}"),
    }
}

/// The predicates that guard a primitive, each with whether only a debug build has it.
pub fn guards(primitive: Primitive) -> &'static [(Primitive, bool)] {
    match primitive {
        add => &[(add_overflows, true)],
        sub => &[(sub_overflows, true)],
        mul => &[(mul_overflows, true)],
        neg | abs => &[(neg_overflows, true)],
        shl | shr => &[(shift_overflows, true)],
        div | rem | div_euclid | rem_euclid | div_ceil => {
            &[(divides_by_zero, false), (div_overflows, false)]
        }
        clamp => &[(bounds_cross, false)],
        guard => &[(ge, false)],
        _ => &[],
    }
}

pub fn holds(predicate: Primitive, ty: ScalarType, operands: &[i128]) -> bool {
    let (low, high) = ty.limits();
    let overflows = |primitive| !(low..=high).contains(&unwrapped(primitive, ty, operands));
    match predicate {
        add_overflows => overflows(add),
        sub_overflows => overflows(sub),
        mul_overflows => operands[0].checked_mul(operands[1]).is_none() || overflows(mul),
        neg_overflows => overflows(neg),
        shift_overflows => !(0..ty.bits().into()).contains(&operands[1]),
        divides_by_zero => operands[1] == 0,
        div_overflows => operands == [low, -1],
        bounds_cross => operands[1] > operands[2],
        ge => operands[0] >= operands[1],
        _ => unreachable!("{predicate:?}"),
    }
}
