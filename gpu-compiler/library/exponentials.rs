//! Powers, logarithms and what is made of them, for a target whose own are too loose. They use only
//! `+`, `-`, `*` and the rough operations, and the coefficients of Taylor's series.

/// A constant's head has so few digits that its product with an exponent is exact.
const LN_2_HEAD: _ = by_width(0.693145751953125, 0.6931471805598903);
const LN_2_TAIL: _ = by_width(1.4286068203094173e-6, 5.497923018708371e-14);
const LOG10_2_HEAD: _ = by_width(0.30103302001953125, 0.30102999566395283);
const LOG10_2_TAIL: _ = by_width(-3.0243555500547862e-6, 2.8363394551044964e-14);
const LN_2: _ = 0.6931471805599453;
const LOG2_E: _ = 1.4426950408889634;
/// Beyond this, a power of e is zero or infinite.
const EXP_LIMIT: _ = by_width(110.0, 750.0);
/// Beyond this, 1 is lost beside a number's square.
const LARGE: _ = 1 << DIGITS / 2 + 2;

/// The nearest whole number to a small one, as an integer and as a float.
fn nearest(a: T) -> (i32, T) {
    let rounder: T = 3 << FRACTION - 1;
    let shifted = a + rounder;
    ((shifted.to_bits() - rounder.to_bits()) as i32, shifted - rounder)
}

fn two_to(power: i32) -> T { T::from_bits(((power + BIAS) as U) << FRACTION) }

/// `a * 2^power`, in two steps so that each factor is normal.
fn scaled(a: T, power: i32) -> T { a * two_to(power >> 1) * two_to(power - (power >> 1)) }

/// A sum and what rounding has taken from it, if `large` is the larger or zero.
fn exact_sum(large: T, small: T) -> (T, T) {
    let sum = large + small;
    (sum, small - (sum - large))
}

/// The same for a product.
fn exact_product(a: T, b: T) -> (T, T) {
    let mask = (1 << T::BITS) - (1 << (DIGITS + 1) / 2);
    let (a_head, b_head) = (T::from_bits(a.to_bits() & mask), T::from_bits(b.to_bits() & mask));
    let (a_tail, b_tail, product) = (a - a_head, b - b_head, a * b);
    (product, a_head * b_head - product + a_head * b_tail + a_tail * b_head + a_tail * b_tail)
}

/// `e^(head + tail) - 1`, for a sum within ln 2 / 2 of zero.
fn small_exp_m1(head: T, tail: T) -> T {
    let sum = head + tail;
    head + (sum * sum * series(sum, by_width(6, 12), |k| 1.0 / factorial(k + 2)) + tail)
}

/// The `k` and `p` for which `e^(a + tail)` is `2^k * (1 + p)`.
fn exp_parts(a: T, tail: T) -> (i32, T) {
    let held = a.clamp(-EXP_LIMIT, EXP_LIMIT);
    let (power, whole) = nearest(held * LOG2_E);
    (power, small_exp_m1(held - whole * LN_2_HEAD, (if held == a { tail } else { 0 }) - whole * LN_2_TAIL))
}

/// `2^more * e^(a + tail)`.
fn scaled_exp(a: T, tail: T, more: i32) -> T {
    let (power, excess) = exp_parts(a, tail);
    scaled(1 + excess, power + more)
}

fn exp(a: T) -> T { scaled_exp(a, 0, 0) }

fn exp2(a: T) -> T {
    let held = a.clamp(-EXP_LIMIT * LOG2_E, EXP_LIMIT * LOG2_E);
    let (power, whole) = nearest(held);
    scaled(1 + small_exp_m1((held - whole) * LN_2, 0), power)
}

fn exp_m1(a: T) -> T {
    let (power, excess) = exp_parts(a, 0);
    if power.abs() > DIGITS { return scaled(1 + excess, power) - 1; }
    let unit = two_to(power);
    if a == 0 { a } else { unit - 1 + unit * excess }
}

fn sinh(a: T) -> T {
    if a.abs() > DIGITS / 2 { return scaled_exp(a.abs(), 0, -1).copysign(a); }
    let excess = a.abs().exp_m1();
    (0.5 * (excess + quotient(excess, excess + 1))).copysign(a)
}

fn cosh(a: T) -> T {
    let half = scaled_exp(a.abs(), 0, -1);
    if half > LARGE { half } else { half + quotient(0.25, half) }
}

fn tanh(a: T) -> T {
    let excess = (2 * a.abs().least(DIGITS / 2)).exp_m1();
    quotient(excess, excess + 2).min(if a != a { a } else { 1 }).copysign(a)
}

/// The `e` and `f` for which a positive, finite number is `2^e * (1 + f)`, with `1 + f` within a factor
/// of the root of 2 from 1.
fn ln_parts(a: T) -> (T, T) {
    let bits = a.to_bits();
    let digits = T::from_bits(significand(bits) + (BIAS - 1 << FRACTION));
    let is_high = digits > 1.4142135623730951;
    ((exponent(bits) - BIAS + is_high as i32) as T, (if is_high { digits * 0.5 } else { digits }) - 1)
}

/// `f - ln(1 + f)` for such an `f`, from the series of atanh.
fn ln_shortfall(f: T) -> T {
    let ratio = quotient(f, 2 + f);
    let square = ratio * ratio;
    ratio * (f - square * series(square, by_width(4, 10), |k| 2.0 / (2 * k + 3)))
}

/// A logarithm of `a`, given what it is if `a` is positive and finite.
fn logarithm(a: T, usual: T) -> T {
    let bits = a.to_bits();
    if bits << 1 == 0 { -T::INFINITY } else if bits < INFINITE { usual } else if bits == INFINITE { a } else { T::NAN }
}

/// `ln(a) + more`, where `more` is tiny.
fn ln_and(a: T, more: T) -> T {
    let (power, f) = ln_parts(a);
    logarithm(a, power * LN_2_HEAD + (f - (ln_shortfall(f) - (power * LN_2_TAIL + more))))
}

fn ln(a: T) -> T { ln_and(a, 0) }

fn ln_1p(a: T) -> T {
    let sum = 1 + a;
    if sum == 1 { return a; }
    ln_and(sum, if sum > 1 << DIGITS { 0 } else { rough_div(a - (sum - 1), sum) })
}

fn log2(a: T) -> T {
    let (power, f) = ln_parts(a);
    let natural = f - ln_shortfall(f);
    logarithm(a, power + natural + natural * 0.4426950408889634)
}

fn log10(a: T) -> T {
    let (power, f) = ln_parts(a);
    let natural = f - ln_shortfall(f);
    logarithm(a, power * LOG10_2_HEAD + (natural * 0.5 - (natural * 0.06570551809674817 - power * LOG10_2_TAIL)))
}

/// The logarithm of a positive, finite number, as a sum that has about ten more bits than one float.
fn ln_in_two(a: T) -> (T, T) {
    let (power, f) = ln_parts(a);
    let (divisor, divisor_tail) = exact_sum(2, f);
    let ratio = quotient(f, divisor);
    let (back, back_tail) = exact_product(ratio, divisor);
    let ratio_tail = rough_div(f - back - back_tail - ratio * divisor_tail, divisor);

    // The series is 2 * ratio + 2/3 * ratio^3 + .., of which two terms need their tails.
    let (square, square_tail) = exact_product(ratio, ratio);
    let (cube, cube_tail) = exact_product(square, ratio);
    let second = cube * (2.0 / 3.0);
    let second_tail = (2 * (cube - second) - second + 2 * (cube_tail + square_tail * ratio)) * (1.0 / 3.0);
    let later = cube * square * series(square, by_width(4, 11), |k| 2.0 / (2 * k + 5));

    let (terms, terms_tail) = exact_sum(2 * ratio, second);
    let (all, all_tail) = exact_sum(power * LN_2_HEAD, terms);
    exact_sum(all, all_tail + terms_tail + second_tail + 2 * ratio_tail * (1 + square) + power * LN_2_TAIL + later)
}

fn powf(a: T, b: T) -> T {
    let (size, is_whole) = (magnitude(a), b.trunc() == b);
    if magnitude(b) == 0 || a == 1 { return 1; }
    if a != a || b != b || a < 0 && size != INFINITE && !is_whole { return T::NAN; }
    let mut result: T = if (size == 0) == b.is_sign_negative() { T::INFINITY } else { 0 };
    if size != 0 && size != INFINITE {
        // Any larger power of a number that is not 1 is out of range too.
        let held = b.clamp(-(1 << DIGITS + 11), 1 << DIGITS + 11);
        let (head, tail) = ln_in_two(a.abs());
        let (product, product_tail) = exact_product(head, held);
        result = scaled_exp(product, product_tail + tail * held, 0);
    }
    if is_whole && (b * 0.5).trunc() * 2 != b { result.copysign(a) } else { result }
}

fn asinh(a: T) -> T {
    let size = a.abs();
    if size > LARGE { return (size.ln() + LN_2).copysign(a); }
    (size + quotient(size * size, 1 + (1 + size * size).sqrt())).ln_1p().copysign(a)
}

fn acosh(a: T) -> T {
    if a > LARGE { return a.ln() + LN_2; }
    let excess = a - 1;
    if a < 1 { T::NAN } else { (excess + (2 * excess + excess * excess).sqrt()).ln_1p() }
}

fn atanh(a: T) -> T { (0.5 * (2 * a.abs() / (1 - a.abs())).ln_1p()).copysign(a) }

/// Newton's method, on a significand that has been scaled to lie between 1 and 8.
fn cbrt(a: T) -> T {
    let bits = magnitude(a);
    if bits - 1 >= INFINITE - 1 { return a; }
    let power = (exponent(bits) + 2 * BIAS) as u32;
    let cube = T::from_bits(significand(bits) + (((power % 3 + BIAS - 1) as U) << FRACTION));
    let mut root = 0.94 + 0.145 * cube;
    for _ in 0..by_width(3, 4) { root -= (root - rough_div(cube, root * root)) * (1.0 / 3.0); }
    root -= (root - quotient(cube, root * root)) * (1.0 / 3.0);
    (root * two_to((power / 3) as i32 - BIAS)).copysign(a)
}

fn hypot(a: T, b: T) -> T {
    if a.is_infinite() || b.is_infinite() { return T::INFINITY; }
    let power = exponent(magnitude(a).max(magnitude(b))) - BIAS;
    let (x, y) = (scaled(a, -power), scaled(b, -power));
    scaled((x * x + y * y).sqrt(), power)
}
