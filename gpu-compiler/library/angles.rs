//! The trigonometric functions and their inverses, in the way of `exponentials.rs`.

/// Below this, the product of a number's quarter turns with each of the first three parts is exact.
const NEAR: _ = by_width(6400.0, 1.6e6);
/// Their sum is pi / 2.
const QUARTER_TURN_1: _ = by_width(1.57080078125, 1.5707963267341256);
const QUARTER_TURN_2: _ = by_width(-4.410743713378906e-6, 6.077105485502443e-11);
const QUARTER_TURN_3: _ = by_width(-4.371395334601402e-8, -4.9789962508669555e-17);
const QUARTER_TURN_4: _ = by_width(2.563344151594519e-12, 3.5215598651832e-27);

/// The binary digits of 2 / pi, of which one word comes ahead of the point.
const TWO_OVER_PI: _ = [
    0 as u64, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561,
    0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484, 0xe99c7026b45f7e41,
    0x3991d639835339f4, 0x9c845f8bbdf9283b, 0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7,
    0x4f463f669e5fea2d, 0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab,
];

/// The 64 bits from this one on, of two words.
fn window(high: u64, low: u64, first: u32) -> u64 { high << first | low.unbounded_shr(64 - first) }

/// As `reduced`, by the method of Payne and Hanek. Only 192 digits of 2 / pi matter for one exponent:
/// those before them add whole turns.
fn reduced_from_afar(size: T) -> (i32, T, T) {
    let bits = size.to_bits();
    if bits >= INFINITE { return (0 as i32, T::NAN, T::NAN); }
    let (digits, first) = (significand(bits) as u64, (exponent(bits) - BIAS - FRACTION + 62) as u32);
    let (table, at, skew) = (TWO_OVER_PI, first / 64, first % 64);
    let middle = window(table[at + 1], table[at + 2], skew);
    let carry = mul_high::<u64>(digits, window(table[at + 2], table[at + 3], skew));
    let low = digits * middle + carry;
    let high = digits * window(table[at], table[at + 1], skew) + digits.carrying_mul_high(middle, carry);

    // Two bits of those count quarter turns, and the rest are a signed fraction of one.
    let flip = -(high >> 61 & 1);
    let (top, bottom) = (window(high, low, 2) ^ flip, low << 2 ^ flip);
    let zeros = top.leading_zeros();
    // The factor is 2^64 * pi / 4.
    let angle = mul_high::<u64>(window(top, bottom, zeros), 0xc90fdaa22168c235);
    let head = angle >> 64 - DIGITS << 64 - DIGITS;
    let unit = two_to(-63 - zeros as i32) * if flip == 0 { 1 as T } else { -1 };
    let (sum, tail) = exact_sum(head as T, (angle - head) as T);
    ((high + (1 << 61) >> 62) as i32, sum * unit, tail * unit)
}

/// The quarter turns that are nearest to a positive angle, and the rest as a sum of two.
fn reduced(size: T) -> (i32, T, T) {
    if !(size < NEAR) { return reduced_from_afar(size); }
    let (turns, whole) = nearest(size * 0.6366197723675814);
    let (head, tail) = exact_sum(size - whole * QUARTER_TURN_1 - whole * QUARTER_TURN_2, whole * -QUARTER_TURN_3);
    let (sum, rest) = exact_sum(head, tail - whole * QUARTER_TURN_4);
    (turns, sum, rest)
}

/// The sine of such an angle.
fn sine(turns: i32, head: T, tail: T) -> T {
    let square = head * head;
    let odd = series(square, by_width(4, 8), |k| (1 - k % 2 * 2) / factorial(2 * k + 3));
    let even = series(square, by_width(5, 8), |k| (1 - k % 2 * 2) / factorial(2 * k + 2));
    let value = if turns & 1 == 0 { head + (tail - head * square * odd) } else { 1 - (square * even + head * tail) };
    if turns & 2 == 0 { value } else { -value }
}

/// An odd function's value for `a`, given that for its magnitude.
fn odd_in(a: T, value: T) -> T { T::from_bits(value.to_bits() ^ a.to_bits() & SIGN) }

fn sin(a: T) -> T {
    let (turns, head, tail) = reduced(a.abs());
    odd_in(a, sine(turns, head, tail))
}

fn cos(a: T) -> T {
    let (turns, head, tail) = reduced(a.abs());
    sine(turns + 1, head, tail)
}

fn tan(a: T) -> T {
    let (turns, head, tail) = reduced(a.abs());
    odd_in(a, sine(turns, head, tail) / sine(turns + 1, head, tail))
}

/// The series gives the angle from the nearest axis or diagonal.
fn atan2(y: T, x: T) -> T {
    if x != x || y != y { return T::NAN; }
    let (across, up) = (magnitude(x), magnitude(y));
    let (small, large) = (T::from_bits(across.min(up)), T::from_bits(across.max(up)));
    let slope = if across == up { (up != 0) as u32 as T } else { small / large };
    let is_diagonal = slope > 0.41421356237309503;
    let tangent = if is_diagonal { quotient(slope - 1, slope + 1) } else { slope };
    let square = tangent * tangent;
    let mut angle = tangent - tangent * square * series(square, by_width(8, 20), |k| (1.0 - k % 2 * 2) / (2 * k + 3));
    let mut turns: T = if is_diagonal { 0.5 } else { 0 };
    if up > across {
        turns = 1 - turns;
        angle = -angle;
    }
    if x.is_sign_negative() {
        turns = 2 - turns;
        angle = -angle;
    }
    (turns * QUARTER_TURN_1 + (turns * (QUARTER_TURN_2 + QUARTER_TURN_3 + QUARTER_TURN_4) + angle)).copysign(y)
}

fn atan(a: T) -> T { a.atan2(1) }

/// The root of `1 - a^2`.
fn other_side(a: T) -> T { (if a.abs() < 0.7 { 1 - a * a } else { (1 - a) * (1 + a) }).sqrt() }

fn asin(a: T) -> T { a.atan2(other_side(a)) }
fn acos(a: T) -> T { other_side(a).atan2(a) }
