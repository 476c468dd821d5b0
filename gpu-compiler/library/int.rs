//! What signed and unsigned integers have alike.

fn nand(a: T, b: T) -> T { !(a & b) }
fn wrapping_shl(a: T, count: u32) -> T { a << count }
fn wrapping_shr(a: T, count: u32) -> T { a.shr(count) }
fn unbounded_shl(a: T, count: u32) -> T { if count < T::BITS { a << count } else { 0 } }
fn offset(a: T, distance: usize) -> T { a + distance as T }
fn abs_diff(a: T, b: T) -> U { (if a < b { b - a } else { a - b }) as U }

fn unbounded_shr(a: T, count: u32) -> T {
    if count < T::BITS { a.shr(count) } else if a < 0 { -1 } else { 0 }
}

fn iterations(start: T, end: T, step: usize) -> u64 {
    if start < end && step != 0 { ((end - start) as U as u64 - 1) / step as u64 + 1 } else { 0 }
}

/// One short for a loop of 2^64 iterations, which cannot finish anyway.
fn iterations_through(start: T, end: T, step: usize) -> u64 {
    if start > end || step == 0 { return 0; }
    let later = (end - start) as U as u64 / step as u64;
    later + (later != u64::MAX) as u64
}

fn shift_overflows(a: T, count: u64) -> bool { count >= T::BITS }
fn divides_by_zero(a: T, b: T) -> bool { b == 0 }
fn log_undefined(a: T) -> bool { a < 1 }
fn log_argument_undefined(a: T, base: T) -> bool { a < 1 }
fn log_base_undefined(a: T, base: T) -> bool { base < 2 }

/// For Vulkan, whose own has no meaning for negative numbers and is avoided for those of 64 bits.
fn rem(a: T, b: T) -> T { a - a / b * b }

fn wrapping_div(a: T, b: T) -> T { if a.div_overflows(b) { a } else { a / b } }
fn wrapping_rem(a: T, b: T) -> T { if a.div_overflows(b) { 0 } else { a % b } }
fn wrapping_div_euclid(a: T, b: T) -> T { if a.div_overflows(b) { a } else { a.div_euclid(b) } }
fn wrapping_rem_euclid(a: T, b: T) -> T { if a.div_overflows(b) { 0 } else { a.rem_euclid(b) } }
fn saturating_div(a: T, b: T) -> T { if a.div_overflows(b) { T::MAX } else { a / b } }

fn saturating_add(a: T, b: T) -> T {
    if !a.add_overflows(b) { a + b } else if b < 0 { T::MIN } else { T::MAX }
}

fn saturating_sub(a: T, b: T) -> T {
    if !a.sub_overflows(b) { a - b } else if b < 0 { T::MAX } else { T::MIN }
}

fn saturating_mul(a: T, b: T) -> T {
    if !a.mul_overflows(b) { a * b } else if (a < 0) != (b < 0) { T::MIN } else { T::MAX }
}

fn pow(mut base: T, mut exponent: u32) -> T {
    let mut result: T = 1;
    while exponent != 0 {
        if exponent & 1 != 0 { result *= base; }
        base *= base;
        exponent >>= 1;
    }
    result
}

fn pow_overflows(mut base: T, mut exponent: u32) -> bool {
    let mut result: T = 1;
    let mut overflows = false;
    while exponent != 0 {
        if exponent & 1 != 0 {
            overflows |= result.mul_overflows(base);
            result *= base;
        }
        overflows |= exponent > 1 && base.mul_overflows(base);
        base *= base;
        exponent >>= 1;
    }
    overflows
}

fn saturating_pow(base: T, exponent: u32) -> T {
    if !base.pow_overflows(exponent) { return base.pow(exponent); }
    if base < 0 && exponent & 1 != 0 { T::MIN } else { T::MAX }
}

fn isqrt(a: T) -> T {
    let mut rest = a as U as W;
    let mut root: W = 0;
    let mut bit: W = 1 << T::BITS - 2;
    while bit != 0 {
        let fits = rest >= root + bit;
        if fits { rest -= root + bit; }
        root = (root >> 1) + if fits { bit } else { 0 };
        bit >>= 2;
    }
    root as T
}

fn ilog(mut a: T, base: T) -> u32 {
    let mut digits: u32 = 0;
    while a >= base {
        a /= base;
        digits += 1;
    }
    digits
}

fn ilog2(a: T) -> u32 { T::BITS - 1 - a.leading_zeros() }
fn ilog10(a: T) -> u32 { a.ilog(10) }
fn count_zeros(a: T) -> u32 { (!a).count_ones() }
fn leading_ones(a: T) -> u32 { (!a).leading_zeros() }
fn trailing_zeros(a: T) -> u32 { (!a & a - 1).count_ones() }
fn trailing_ones(a: T) -> u32 { (!a).trailing_zeros() }

/// Each target has this and `leading_zeros` for `u32`.
fn count_ones(a: T) -> u32 {
    let low = (a as U as u32).count_ones();
    if T::BITS == 64 { low + ((a >> 32) as u32).count_ones() } else { low }
}

fn leading_zeros(a: T) -> u32 {
    let low = (a as U as u32).leading_zeros();
    if T::BITS == 64 {
        let high = (a >> 32) as u32;
        if high == 0 { low + 32 } else { high.leading_zeros() }
    } else {
        low - (32 - T::BITS)
    }
}

fn rotate_left(a: T, count: u32) -> T { ((a as U) << count | a as U >> -count) as T }
fn rotate_right(a: T, count: u32) -> T { a.rotate_left(-count) }
fn swap_bytes(a: T) -> T { T::from_be_bytes(a.to_le_bytes()) }
fn to_be(a: T) -> T { a.swap_bytes() }
fn from_be(a: T) -> T { a.swap_bytes() }
fn to_le(a: T) -> T { a }
fn from_le(a: T) -> T { a }

fn reverse_bits(a: T) -> T {
    let all = (1 << W::BITS) - 1;
    let mut bits = a.swap_bytes() as U as W;
    bits = (bits & all / 17) << 4 | bits >> 4 & all / 17;
    bits = (bits & all / 5) << 2 | bits >> 2 & all / 5;
    ((bits & all / 3) << 1 | bits >> 1 & all / 3) as T
}
