//! The operations of floats that need no rounding of their own.

const DIGITS: _ = by_width(24, 53);
const FRACTION: _ = DIGITS - 1;
const BIAS: _ = by_width(127, 1023);
const SIGN: _ = 1 << T::BITS - 1;
const INFINITE: _ = 2 * BIAS + 1 << FRACTION;

fn magnitude(a: T) -> U { a.to_bits() & SIGN - 1 }
fn neg(a: T) -> T { T::from_bits(a.to_bits() ^ SIGN) }
fn abs(a: T) -> T { T::from_bits(magnitude(a)) }
fn copysign(a: T, b: T) -> T { T::from_bits(magnitude(a) | b.to_bits() & SIGN) }
fn min(a: T, b: T) -> T { if b < a || a != a { b } else { a } }
fn max(a: T, b: T) -> T { if b > a || a != a { b } else { a } }
fn clamp(a: T, low: T, high: T) -> T { if a < low { low } else if a > high { high } else { a } }
fn bounds_unordered(a: T, low: T, high: T) -> bool { !(low <= high) }
fn signum(a: T) -> T { if a != a { a } else { (1 as T).copysign(a) } }

fn round_ties_even(a: T) -> T {
    let (size, whole) = (a.abs(), 1 << FRACTION);
    if size < whole { (size + whole - whole).copysign(a) } else { a }
}

/// It compares bits, since a device may take a denormal number for zero.
fn floor(a: T) -> T {
    let nearest = a.round_ties_even();
    if nearest.to_ordered_bits() > a.to_ordered_bits() { nearest - 1 } else { nearest }
}

fn ceil(a: T) -> T { -(-a).floor() }
fn trunc(a: T) -> T { a.abs().floor().copysign(a) }
fn fract(a: T) -> T { a - a.trunc() }

fn round(a: T) -> T {
    let whole = a.abs().floor();
    (if a.abs() - whole >= 0.5 { whole + 1 } else { whole }).copysign(a)
}

/// `a as To`. Drivers' saturating conversions get NaN wrong. In SPIR-V it is undefined to convert a number that is
/// out of range, even if the result is not used.
fn saturated<To>(a: T) -> To {
    let within = if a > To::START && a < To::END { a } else { 0 };
    if a >= To::END {
        To::MAX
    } else if a <= To::START {
        To::MIN
    } else {
        within as To
    }
}

fn recip(a: T) -> T { 1 / a }
fn div_sqrt(a: T, b: T) -> T { a / b.sqrt() }
fn log(a: T, base: T) -> T { a.ln() / base.ln() }
fn to_degrees(a: T) -> T { a * T::DEGREES }
fn to_radians(a: T) -> T { a * T::RADIANS }

/// Whether a device's atomic addition of it could be wrong for taking denormal numbers for zero. Beside any
/// other term a denormal bin is lost in rounding, and no sum is denormal.
fn is_tiny_term(a: T) -> bool { a.abs() < T::MIN_POSITIVE * (4 << DIGITS) }

fn is_nan(a: T) -> bool { a != a }
fn is_infinite(a: T) -> bool { a.abs() > T::MAX }
fn is_finite(a: T) -> bool { a.abs() <= T::MAX }
fn is_normal(a: T) -> bool { a.is_finite() && a.abs() >= T::MIN_POSITIVE }
fn is_subnormal(a: T) -> bool { (a.to_bits() << 1) - 1 < (2 << FRACTION) - 1 }
fn is_sign_negative(a: T) -> bool { a.to_bits() >= SIGN }
fn is_sign_positive(a: T) -> bool { !a.is_sign_negative() }
fn to_ordered_bits(a: T) -> U { a.to_bits() ^ if a.is_sign_negative() { U::MAX } else { SIGN } }
fn next_down(a: T) -> T { -(-a).next_up() }

fn next_up(a: T) -> T {
    if a != a || a > T::MAX { return a; }
    let bits = a.to_bits();
    T::from_bits(if bits << 1 == 0 { 1 } else if bits >= SIGN { bits - 1 } else { bits + 1 })
}

fn midpoint(a: T, b: T) -> T {
    let safe = T::MAX * 0.5;
    if a.abs() <= safe && b.abs() <= safe { (a + b) * 0.5 } else { a * 0.5 + b * 0.5 }
}

fn div_euclid(a: T, b: T) -> T {
    let quotient = (a / b).trunc();
    if a % b < 0 { if b > 0 { quotient - 1 } else { quotient + 1 } } else { quotient }
}

fn rem_euclid(a: T, b: T) -> T {
    let remainder = a % b;
    if remainder < 0 { remainder + b.abs() } else { remainder }
}

/// Squares and multiplies in Rust's order, with the reciprocal last.
fn powi(mut base: T, exponent: i32) -> T {
    let mut result: T = 1;
    let mut rest = exponent.unsigned_abs();
    while rest != 0 {
        if rest & 1 != 0 { result *= base; }
        base *= base;
        rest >>= 1;
    }
    if exponent < 0 { result.recip() } else { result }
}

/// The bits of the nearest half-precision number, or any bits for NaN.
fn nearest_half(a: T) -> u16 {
    let bits = (a as f32).to_bits();
    let size = bits & 0x7fff_ffff;
    let normal = size - (112 << 23) + 0xfff + (size >> 13 & 1) >> 13;
    // The last digit of this sum has the weight of the least denormal.
    let denormal = (f32::from_bits(size) + 0.5).to_bits() - (126 << 23);
    let rounded = if size < 113 << 23 { denormal } else { normal.min(0x7c00) };
    (bits >> 16 & 0x8000 | rounded) as u16
}

fn to_half(a: T) -> u16 {
    let (bits, nearest) = ((a as f32).to_bits(), nearest_half(a));
    if bits & 0x7fff_ffff <= 0x7f80_0000 { nearest } else { (bits >> 16 & 0x8000 | 0x7e00 | bits >> 13 & 0x3ff) as u16 }
}
