//! Unsigned integers, and the narrow floats whose bits they hold.

/// The high half of a product.
fn mul_high(a: T, b: T) -> T {
    if T::BITS == 64 {
        let (a_low, a_high, b_low, b_high) = (a & 0xffff_ffff, a >> 32, b & 0xffff_ffff, b >> 32);
        let middle = a_high * b_low + (a_low * b_low >> 32);
        a_high * b_high + (middle >> 32) + (a_low * b_high + (middle & 0xffff_ffff) >> 32)
    } else {
        (a as u64 * b as u64 >> T::BITS) as T
    }
}

fn add_overflows(a: T, b: T) -> bool { b > !a }
fn sub_overflows(a: T, b: T) -> bool { a < b }
fn mul_overflows(a: T, b: T) -> bool { mul_high(a, b) != 0 }
fn neg_overflows(a: T) -> bool { a != 0 }
fn div_overflows(a: T, b: T) -> bool { false }
fn add_mixed_overflows(a: T, b: S) -> bool { a.add_overflows(b as T) != (b < 0) }
fn sub_mixed_overflows(a: T, b: S) -> bool { a.sub_overflows(b as T) != (b < 0) }
fn power_overflows(a: T) -> bool { a > 1 << T::BITS - 1 }
fn multiple_overflows(a: T, b: T) -> bool { a.div_ceil(b).mul_overflows(b) }

/// Division in 64 bits by a target that lacks it. Newton's method takes `2^64 / b` from below to within 2,
/// so the quotient is at most 2 short.
fn wide_div(a: u64, b: u64) -> u64 {
    if b.count_ones() == 1 { return a >> b.ilog2(); }
    if ((a | b) >> 32) as u32 == 0 { return (a as u32 / b as u32) as u64; }
    let mut inverse = (rough_div::<f32>(1, b as f32) * ((1 << 64) - (1 << 44))) as u64;
    for _ in 0..2 { inverse += mul_high::<u64>(inverse, -b * inverse); }
    let mut quotient = mul_high::<u64>(a, inverse);
    for _ in 0..2 { quotient += (a - quotient * b >= b) as u64; }
    quotient
}

fn cast_signed(a: T) -> S { a as S }
fn div_euclid(a: T, b: T) -> T { a / b }
fn rem_euclid(a: T, b: T) -> T { a % b }
fn div_ceil(a: T, b: T) -> T { a / b + (a % b != 0) as T }
fn midpoint(a: T, b: T) -> T { ((a ^ b) >> 1) + (a & b) }
fn next_multiple_of(a: T, b: T) -> T { a.div_ceil(b) * b }
fn next_power_of_two(a: T) -> T { if a <= 1 { 1 } else { (1 as T).unbounded_shl((a - 1).ilog2() + 1) } }
fn is_power_of_two(a: T) -> bool { a.count_ones() == 1 }
fn is_multiple_of(a: T, b: T) -> bool { if b == 0 { a == 0 } else { a % b == 0 } }
fn wrapping_add_signed(a: T, b: S) -> T { a + b as T }
fn wrapping_sub_signed(a: T, b: S) -> T { a - b as T }

fn saturating_add_signed(a: T, b: S) -> T {
    if !a.add_mixed_overflows(b) { a + b as T } else if b < 0 { 0 } else { T::MAX }
}

fn saturating_sub_signed(a: T, b: S) -> T {
    if !a.sub_mixed_overflows(b) { a - b as T } else if b < 0 { T::MAX } else { 0 }
}

fn carrying_add_low(a: T, b: T, c: bool) -> T { a + b + c as T }
fn carrying_add_carry(a: T, b: T, c: bool) -> bool { a.add_overflows(b) | (a + b).add_overflows(c as T) }
fn borrowing_sub_low(a: T, b: T, c: bool) -> T { a - b - c as T }
fn borrowing_sub_borrow(a: T, b: T, c: bool) -> bool { a < b || a - b < c as T }
fn carrying_mul_low(a: T, b: T, c: T) -> T { a * b + c }
fn carrying_mul_high(a: T, b: T, c: T) -> T { mul_high(a, b) + (a * b).add_overflows(c) as T }
fn carrying_mul_add_low(a: T, b: T, c: T, d: T) -> T { a * b + c + d }

fn carrying_mul_add_high(a: T, b: T, c: T, d: T) -> T {
    a.carrying_mul_high(b, c) + (a * b + c).add_overflows(d) as T
}

fn is_ascii(a: T) -> bool { a < 128 }
fn is_ascii_uppercase(a: T) -> bool { a >= b'A' && a <= b'Z' }
fn is_ascii_lowercase(a: T) -> bool { a >= b'a' && a <= b'z' }
fn is_ascii_digit(a: T) -> bool { a >= b'0' && a <= b'9' }
fn is_ascii_alphabetic(a: T) -> bool { (a | 32).is_ascii_lowercase() }
fn is_ascii_alphanumeric(a: T) -> bool { a.is_ascii_alphabetic() || a.is_ascii_digit() }
fn is_ascii_hexdigit(a: T) -> bool { a.is_ascii_digit() || a | 32 >= b'a' && a | 32 <= b'f' }
fn is_ascii_graphic(a: T) -> bool { a > 32 && a < 127 }
fn is_ascii_punctuation(a: T) -> bool { a.is_ascii_graphic() && !a.is_ascii_alphanumeric() }
fn is_ascii_whitespace(a: T) -> bool { a == 32 || a == 9 || a == 10 || a == 12 || a == 13 }
fn is_ascii_control(a: T) -> bool { a < 32 || a == 127 }
fn to_ascii_uppercase(a: T) -> T { if a.is_ascii_lowercase() { a ^ 32 } else { a } }
fn to_ascii_lowercase(a: T) -> T { if a.is_ascii_uppercase() { a ^ 32 } else { a } }

/// It may give any NaN for a NaN, as may `brain_operand`.
fn half_operand(a: T) -> f32 {
    let size = a as u32 & 0x7fff;
    let bias: u32 = if size < 0x7c00 { 112 << 23 } else { 224 << 23 };
    let bits = if size < 0x400 { (size as f32 * (1.0 / (1 << 24))).to_bits() } else { (size << 13) + bias };
    f32::from_bits(bits | (a as u32 & 0x8000) << 16)
}

fn brain_operand(a: T) -> f32 { f32::from_bits((a as u32) << 16) }

fn of_half(a: T) -> f32 {
    let value = a.half_operand();
    if a as u32 & 0x7fff <= 0x7c00 { value } else { f32::from_bits((a as i16 as u32) << 13 | 0x7fc0_0000) }
}

fn of_brain(a: T) -> f32 {
    let quiet: u32 = if a as u32 & 0x7fff > 0x7f80 { 0x40_0000 } else { 0 };
    f32::from_bits((a as u32) << 16 | quiet)
}
