//! The operations that every back end implements.

use super::{BOOL, BYTE, FLOAT, Family, INT, NUMBER, SCALAR, SIGNED, UNSIGNED};

/// Primitives that are std's methods of the same name: names, types and signature.
pub const STD: &[(&str, Family, &str)] = &[
    ("min max", SCALAR, "T T -> T"),
    ("clamp", SCALAR, "T T T -> T"),
    ("midpoint div_euclid rem_euclid", NUMBER, "T T -> T"),
    ("to_be_bytes to_le_bytes to_ne_bytes", NUMBER, "T -> bytes"),
    ("from_be_bytes from_le_bytes from_ne_bytes", NUMBER, "bytes -> T"),
    (
        "count_ones count_zeros leading_zeros leading_ones trailing_zeros trailing_ones
         ilog2 ilog10",
        INT,
        "T -> u32",
    ),
    ("swap_bytes reverse_bits to_be to_le from_be from_le isqrt", INT, "T -> T"),
    ("rotate_left rotate_right unbounded_shl unbounded_shr saturating_pow", INT, "T u32 -> T"),
    ("wrapping_shl wrapping_shr", INT, "T u32 -> T"),
    (
        "saturating_add saturating_sub saturating_mul saturating_div
         wrapping_div wrapping_rem wrapping_div_euclid wrapping_rem_euclid",
        INT,
        "T T -> T",
    ),
    ("ilog", INT, "T T -> u32"),
    ("abs_diff", INT, "T T -> unsigned"),
    ("signum", SIGNED | FLOAT, "T -> T"),
    ("saturating_abs saturating_neg", SIGNED, "T -> T"),
    ("is_positive is_negative", SIGNED, "T -> bool"),
    ("unsigned_abs cast_unsigned", SIGNED, "T -> twin"),
    (
        "wrapping_add_unsigned wrapping_sub_unsigned
         saturating_add_unsigned saturating_sub_unsigned",
        SIGNED,
        "T twin -> T",
    ),
    ("cast_signed", UNSIGNED, "T -> twin"),
    (
        "wrapping_add_signed wrapping_sub_signed saturating_add_signed saturating_sub_signed",
        UNSIGNED,
        "T twin -> T",
    ),
    ("div_ceil", UNSIGNED, "T T -> T"),
    ("is_multiple_of", UNSIGNED, "T T -> bool"),
    ("is_power_of_two", UNSIGNED, "T -> bool"),
    (
        "is_ascii is_ascii_alphabetic is_ascii_uppercase is_ascii_lowercase is_ascii_alphanumeric
         is_ascii_digit is_ascii_hexdigit is_ascii_punctuation is_ascii_graphic
         is_ascii_whitespace is_ascii_control",
        BYTE,
        "T -> bool",
    ),
    ("to_ascii_uppercase to_ascii_lowercase", BYTE, "T -> T"),
    (
        "floor ceil round round_ties_even trunc fract sqrt cbrt recip exp exp2 exp_m1 ln ln_1p
         log2 log10 sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh
         to_degrees to_radians next_up next_down",
        FLOAT,
        "T -> T",
    ),
    ("copysign powf log hypot atan2", FLOAT, "T T -> T"),
    ("mul_add", FLOAT, "T T T -> T"),
    ("powi", FLOAT, "T i32 -> T"),
    (
        "is_nan is_infinite is_finite is_normal is_subnormal is_sign_positive is_sign_negative",
        FLOAT,
        "T -> bool",
    ),
    ("to_bits", FLOAT, "T -> twin"),
    ("from_bits", FLOAT, "twin -> T"),
];

/// The other primitives: name, types, signature and meaning. Integers wrap.
pub const OWN: &[(&str, Family, &str, &str)] = &[
    ("add", INT, "T T -> T", "a.wrapping_add(b)"),
    ("add", FLOAT, "T T -> T", "a + b"),
    ("sub", INT, "T T -> T", "a.wrapping_sub(b)"),
    ("sub", FLOAT, "T T -> T", "a - b"),
    ("mul", INT, "T T -> T", "a.wrapping_mul(b)"),
    ("mul", FLOAT, "T T -> T", "a * b"),
    ("div", NUMBER, "T T -> T", "a / b"),
    ("rem", NUMBER, "T T -> T", "a % b"),
    ("neg", INT, "T -> T", "a.wrapping_neg()"),
    ("neg", FLOAT, "T -> T", "-a"),
    ("abs", SIGNED, "T -> T", "a.wrapping_abs()"),
    ("abs", FLOAT, "T -> T", "a.abs()"),
    ("pow", INT, "T u32 -> T", "a.wrapping_pow(b)"),
    ("not", INT | BOOL, "T -> T", "!a"),
    ("and", INT | BOOL, "T T -> T", "a & b"),
    ("or", INT | BOOL, "T T -> T", "a | b"),
    ("xor", INT | BOOL, "T T -> T", "a ^ b"),
    ("shl", INT, "T count -> T", "a.wrapping_shl(b as u32)"),
    ("shr", INT, "T count -> T", "a.wrapping_shr(b as u32)"),
    ("eq", SCALAR, "T T -> bool", "a == b"),
    ("ne", SCALAR, "T T -> bool", "a != b"),
    ("lt", SCALAR, "T T -> bool", "a < b"),
    ("le", SCALAR, "T T -> bool", "a <= b"),
    ("gt", SCALAR, "T T -> bool", "a > b"),
    ("ge", SCALAR, "T T -> bool", "a >= b"),
    // The value of a `#[parallel]` loop that starts at `a`, in round `b`.
    ("offset", INT, "T usize -> T", "a.wrapping_add(b as Self)"),
    ("next_power_of_two", UNSIGNED, "T -> T", "a.checked_next_power_of_two().unwrap_or(0)"),
    ("next_multiple_of", UNSIGNED, "T T -> T", "a.div_ceil(b).wrapping_mul(b)"),
    ("carrying_add_low", UNSIGNED, "T T bool -> T", "a.carrying_add(b, c).0"),
    ("carrying_add_carry", UNSIGNED, "T T bool -> bool", "a.carrying_add(b, c).1"),
    ("borrowing_sub_low", UNSIGNED, "T T bool -> T", "a.borrowing_sub(b, c).0"),
    ("borrowing_sub_borrow", UNSIGNED, "T T bool -> bool", "a.borrowing_sub(b, c).1"),
    ("carrying_mul_low", UNSIGNED, "T T T -> T", "a.carrying_mul(b, c).0"),
    ("carrying_mul_high", UNSIGNED, "T T T -> T", "a.carrying_mul(b, c).1"),
    ("carrying_mul_add_low", UNSIGNED, "T T T T -> T", "a.carrying_mul_add(b, c, d).0"),
    ("carrying_mul_add_high", UNSIGNED, "T T T T -> T", "a.carrying_mul_add(b, c, d).1"),
    // Predicates, which take the operands of the operation that they guard.
    ("add_overflows", INT, "T T -> bool", "a.overflowing_add(b).1"),
    ("sub_overflows", INT, "T T -> bool", "a.overflowing_sub(b).1"),
    ("mul_overflows", INT, "T T -> bool", "a.overflowing_mul(b).1"),
    ("neg_overflows", INT, "T -> bool", "a.overflowing_neg().1"),
    ("pow_overflows", INT, "T u32 -> bool", "a.overflowing_pow(b).1"),
    ("shift_overflows", INT, "T count -> bool", "b >= u64::from(Self::BITS)"),
    ("divides_by_zero", INT, "T T -> bool", "b == 0"),
    ("div_overflows", SIGNED, "T T -> bool", "a == Self::MIN && b == -1"),
    ("div_overflows", UNSIGNED, "T T -> bool", "false"),
    ("add_twin_overflows", SIGNED, "T twin -> bool", "a.overflowing_add_unsigned(b).1"),
    ("add_twin_overflows", UNSIGNED, "T twin -> bool", "a.overflowing_add_signed(b).1"),
    ("sub_twin_overflows", SIGNED, "T twin -> bool", "a.overflowing_sub_unsigned(b).1"),
    ("sub_twin_overflows", UNSIGNED, "T twin -> bool", "a.overflowing_sub_signed(b).1"),
    ("power_overflows", UNSIGNED, "T -> bool", "a.checked_next_power_of_two().is_none()"),
    ("multiple_overflows", UNSIGNED, "T T -> bool", "a.checked_next_multiple_of(b).is_none()"),
    ("bounds_cross", INT | BOOL, "T T T -> bool", "b > c"),
    ("bounds_unordered", FLOAT, "T T T -> bool", "!(b <= c)"),
    ("log_undefined", INT, "T -> bool", "a < 1"),
    ("log_argument_undefined", INT, "T T -> bool", "a < 1"),
    ("log_base_undefined", INT, "T T -> bool", "b < 2"),
];
