//! `/`, `sqrt`, `%` and `mul_add` with Rust's bits, for drivers that do not promise them. Whatever is
//! tiny or in doubt is rounded in integers, so these keep denormal numbers on any device.

/// The driver's own, which are given only ordinary numbers. They may be a few of an `f32`'s ulp out.
fn rough_div(a: T, b: T) -> T;
fn rough_sqrt(a: T) -> T;
fn rough_inverse_sqrt(a: T) -> T;
/// Rounded once or twice.
fn rough_mul_add(a: T, b: T, c: T) -> T;

/// Within about one ulp if `b` is ordinary, and nearly always the nearest if `rough_mul_add` rounds once.
fn quotient(a: T, b: T) -> T {
    let inverse = rough_div(1, b);
    let mut estimate = a * inverse;
    for _ in 0..by_width(1, 2) { estimate = rough_mul_add(rough_mul_add(estimate, -b, a), inverse, estimate); }
    estimate
}

/// Of a finite magnitude that is not zero: its significand, shifted to have exactly `DIGITS` bits.
fn significand(bits: U) -> U {
    let first = 1 << FRACTION;
    if bits < first { bits << bits.leading_zeros() - (T::BITS - DIGITS) } else { bits & first - 1 | first }
}

/// The biased exponent that goes with that. A denormal's is below 1.
fn exponent(bits: U) -> i32 {
    if bits < 1 << FRACTION { T::BITS - FRACTION - bits.leading_zeros() as i32 } else { (bits >> FRACTION) as i32 }
}

/// The driver estimates the quotient's digits and one more. The remainder, which is small enough to be
/// exact in wrapping integers, corrects them.
fn div(a: T, b: T) -> T {
    let (top, bottom, sign) = (magnitude(a), magnitude(b), (a.to_bits() ^ b.to_bits()) & SIGN);
    let (is_huge, is_tiny) = (top == INFINITE || bottom == 0, top == 0 || bottom == INFINITE);
    if top > INFINITE || bottom > INFINITE || is_huge && is_tiny { return T::NAN; }
    if is_huge || is_tiny { return T::from_bits(if is_huge { sign | INFINITE } else { sign }); }

    let (mut x, y) = (significand(top), significand(bottom));
    let is_less = x < y;
    let power = exponent(top) - exponent(bottom) + BIAS - is_less as i32;
    x <<= is_less as u32;
    let estimate = if T::BITS == 32 { rough_div(x as T, y as T) } else { quotient(x as T, y as T) };
    let mut digits = (estimate * (1 << DIGITS)) as U;
    digits += rough_div(((x << DIGITS) - digits * y) as S as T, y as T).floor() as S as U;
    let rest = ((x << DIGITS) - digits * y) as S;
    digits += (rest >= y as S) as U - (rest < 0) as U;

    // One bit is rounded off, or more if the result is denormal. A tie goes to the even side.
    let dropped = (2 - power).clamp(1, DIGITS + 2) as u32;
    let breaks_tie = x << DIGITS != digits * y || digits >> dropped & 1 != 0;
    let kept = digits + ((1 as U) << dropped - 1) - 1 + breaks_tie as U >> dropped;
    T::from_bits(sign | ((((power - 1).max(0) as U) << FRACTION) + kept).min(INFINITE))
}

/// In the way of `div`. A root is never denormal, and never a tie.
fn sqrt(a: T) -> T {
    let bits = a.to_bits();
    if bits << 1 == 0 || bits == INFINITE { return a; }
    if bits > INFINITE { return T::NAN; }

    let power = exponent(bits);
    let shift = 2 - (power & 1);
    let x = significand(bits) << shift;
    let square = x as T * (1 << DIGITS);
    let mut estimate = rough_sqrt(square);
    for _ in 0..by_width(0, 2) { estimate += rough_div(square - estimate * estimate, estimate + estimate); }
    let mut root = estimate as U;
    root += rough_div(((x << DIGITS) - root * root) as S as T, (2 * root) as T).floor() as S as U;
    let rest = ((x << DIGITS) - root * root) as S;
    root += (rest > (2 * root) as S) as U - (rest < 0) as U;
    T::from_bits(((power + BIAS - 1 - shift) as U / 2 << FRACTION) + (root + 1) / 2)
}

/// The gap between a float and its neighbour toward zero, or 0 if it is not normal.
fn gap_below(a: T) -> T {
    T::from_bits((a * (1.0 - 1.0 / (1 << DIGITS))).to_bits() & INFINITE) * (1.0 / (1 << FRACTION))
}

/// Whether a remainder is surely less than its bound, even if denormal numbers have become zero.
fn is_within(rest: T, bound: T) -> bool { (rest.abs() < bound) & (bound > T::MIN_POSITIVE) }

/// `div` where `mul_add` is an instruction. Its remainder shows nearly every estimate to be the nearest.
fn div_by_fma(a: T, b: T) -> T {
    let estimate = quotient(a, b);
    if is_within(estimate.mul_add(-b, a), b.abs() * (gap_below(estimate) * 0.5)) { return estimate; }
    div(a, b)
}

/// The same for `sqrt`. The remainder is a multiple of the gap's square, so the bound can leave out a quarter of that.
fn sqrt_by_fma(a: T) -> T {
    let inverse = rough_inverse_sqrt(a);
    let mut root = a * inverse;
    for _ in 0..by_width(1, 2) { root = root.mul_add(-root, a).mul_add(inverse * 0.5, root); }
    if is_within(root.mul_add(-root, a), root * gap_below(root)) { return root; }
    sqrt(a)
}

/// The float that is nearest to `digits * 2^power`, with this sign bit.
fn packed(sign: U, digits: u64, power: i32) -> T {
    let zeros = digits.leading_zeros();
    let (normal, biased) = (digits << zeros, power + 63 + BIAS - zeros as i32);
    let dropped = (64 - DIGITS + (1 - biased).max(0)) as u32;
    if digits == 0 || dropped > 64 { return T::from_bits(sign); }
    if biased > 2 * BIAS { return T::from_bits(sign | INFINITE); }
    let kept = normal.unbounded_shr(dropped);
    let rounds_up = normal << 64 - dropped | kept & 1 > 1 << 63;
    T::from_bits(sign | (((biased - 1).max(0) as U) << FRACTION) + kept as U + rounds_up as U)
}

/// Divides the significands as integers, a few bits at a time.
fn rem(a: T, b: T) -> T {
    let (top, bottom) = (magnitude(a), magnitude(b));
    if top >= INFINITE || bottom > INFINITE || bottom == 0 { return T::NAN; }
    if top < bottom { return a; }
    let (divisor, power) = (significand(bottom) as u64, exponent(bottom));
    let (mut rest, mut left) = (significand(top) as u64 % divisor, exponent(top) - power);
    while left != 0 {
        let step = left.min(64 - DIGITS);
        rest = (rest << step) % divisor;
        left -= step;
    }
    packed(a.to_bits() & SIGN, rest, power - BIAS - FRACTION)
}

/// Shifts 128 bits to the right. The lowest bit of the result also says whether any were lost.
fn shifted_down(high: u64, low: u64, count: u32) -> (u64, u64) {
    if count >= 64 {
        let kept = high.unbounded_shr(count - 64);
        return (0 as u64, kept | (low != 0 || kept.unbounded_shl(count - 64) != high) as u64);
    }
    (high >> count, high.unbounded_shl(64 - count) | low >> count | (low.unbounded_shl(64 - count) != 0) as u64)
}

/// Adds in 128 bits, where the product and `c` both have their first digit at bit 124 or 125.
fn mul_add(a: T, b: T, c: T) -> T {
    let (x, y, z) = (magnitude(a), magnitude(b), magnitude(c));
    if x - 1 >= INFINITE - 1 || y - 1 >= INFINITE - 1 { return a * b + c; }
    if z - 1 >= INFINITE - 1 { return if z == 0 { a * b } else { c }; }

    let (left, right) = ((significand(x) as u64) << 64 - DIGITS, (significand(y) as u64) << 62 - DIGITS);
    let (of_product, of_c) = (exponent(x) + exponent(y) - BIAS, exponent(z));
    let power = of_product.max(of_c);
    let (mut high, mut low) = shifted_down(mul_high::<u64>(left, right), left * right, (power - of_product) as u32);
    let (c_high, c_low) = shifted_down((significand(z) as u64) << 61 - DIGITS, 0, (power - of_c) as u32);
    let mut sign = (a.to_bits() ^ b.to_bits()) & SIGN;
    if sign == c.to_bits() & SIGN {
        high += c_high + low.add_overflows(c_low) as u64;
        low += c_low;
    } else {
        high -= c_high + (low < c_low) as u64;
        low -= c_low;
    }
    if high >> 63 != 0 {
        high = !high + (low == 0) as u64;
        low = -low;
        sign ^= SIGN;
    }
    if high == 0 && low == 0 { return 0; }
    let count = 64 - high.leading_zeros();
    packed(sign, shifted_down(high, low, count).1, power - BIAS - 124 + count as i32)
}
