//! Signed integers.

fn wide_div(a: T, b: T) -> T {
    let size = wide_div::<u64>(a.unsigned_abs() as u64, b.unsigned_abs() as u64) as T;
    if a ^ b < 0 { -size } else { size }
}

fn add_overflows(a: T, b: T) -> bool { (a + b < a) != (b < 0) }
fn sub_overflows(a: T, b: T) -> bool { (a - b > a) != (b < 0) }
fn neg_overflows(a: T) -> bool { a == T::MIN }
fn div_overflows(a: T, b: T) -> bool { a == T::MIN && b == -1 }
fn add_mixed_overflows(a: T, b: U) -> bool { b > (T::MAX - a) as U }
fn sub_mixed_overflows(a: T, b: U) -> bool { b > (a - T::MIN) as U }

/// From the magnitudes, since drivers have got the high half of a signed product wrong.
fn mul_overflows(a: T, b: T) -> bool {
    let (x, y) = (a.unsigned_abs(), b.unsigned_abs());
    x.mul_overflows(y) || x * y > if (a < 0) != (b < 0) { T::MIN as U } else { T::MAX as U }
}

fn abs(a: T) -> T { if a < 0 { -a } else { a } }
fn unsigned_abs(a: T) -> U { a.abs() as U }
fn cast_unsigned(a: T) -> U { a as U }
fn signum(a: T) -> T { (a > 0) as T - (a < 0) as T }
fn is_positive(a: T) -> bool { a > 0 }
fn is_negative(a: T) -> bool { a < 0 }
fn saturating_abs(a: T) -> T { if a == T::MIN { T::MAX } else { a.abs() } }
fn saturating_neg(a: T) -> T { if a == T::MIN { T::MAX } else { -a } }
fn wrapping_add_unsigned(a: T, b: U) -> T { a + b as T }
fn wrapping_sub_unsigned(a: T, b: U) -> T { a - b as T }
fn saturating_add_unsigned(a: T, b: U) -> T { if a.add_mixed_overflows(b) { T::MAX } else { a + b as T } }
fn saturating_sub_unsigned(a: T, b: U) -> T { if a.sub_mixed_overflows(b) { T::MIN } else { a - b as T } }
fn div_euclid(a: T, b: T) -> T { if a % b < 0 { a / b - b.signum() } else { a / b } }
fn rem_euclid(a: T, b: T) -> T { if a % b < 0 { a % b + b.abs() } else { a % b } }

fn midpoint(a: T, b: T) -> T {
    let below = (a ^ b).shr(1) + (a & b);
    below + ((below < 0) as T & (a ^ b))
}
