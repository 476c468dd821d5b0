//! Every primitive, with its signature and its meaning.

use super::Definition;
use super::Kind::{self, Bytes, Count, OtherSign, Same as T, Unsigned};
use super::Meaning::{Device, Rust, Std};
use super::family::*;
use crate::ScalarType;

const U32: Kind = Kind::Fixed(ScalarType::U32);
const U16: Kind = Kind::Fixed(ScalarType::U16);
const F32: Kind = Kind::Fixed(ScalarType::F32);
const I32: Kind = Kind::Fixed(ScalarType::I32);
const U64: Kind = Kind::Fixed(ScalarType::U64);
const USIZE: Kind = Kind::Fixed(ScalarType::Usize);
const FLAG: Kind = Kind::Fixed(ScalarType::Bool);

macro_rules! primitives {
    ($([$($name:ident)*] ($($param:ident),*) -> $result:ident { $($family:expr => $meaning:expr),* })*) => {
        /// An operation on scalars, named as in Rust. It never panics once its checks have passed.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[allow(non_camel_case_types, missing_docs)]
        pub enum Primitive {
            $($($name,)*)*
        }

        impl Primitive {
            /// All of them, in order.
            pub const ALL: &[Self] = &[$($(Self::$name,)*)*];

            /// Its name here, in the CPU's operations and in the library.
            pub fn name(self) -> &'static str {
                match self {
                    $($(Self::$name => stringify!($name),)*)*
                }
            }

            /// Its row of the table.
            pub fn definition(self) -> &'static Definition {
                match self {
                    $($(Self::$name)|* => &Definition {
                        params: &[$($param),*],
                        result: $result,
                        meanings: &[$(($family, $meaning)),*],
                    },)*
                }
            }
        }
    };
}

primitives! {
    [min max] (T, T) -> T { SCALAR => Std }
    [clamp] (T, T, T) -> T { SCALAR => Std }
    [midpoint div_euclid rem_euclid] (T, T) -> T { NUMBER => Std }
    [to_be_bytes to_le_bytes to_ne_bytes] (T) -> Bytes { NUMBER => Std }
    [from_be_bytes from_le_bytes from_ne_bytes] (Bytes) -> T { NUMBER => Std }
    [count_ones count_zeros leading_zeros leading_ones trailing_zeros trailing_ones ilog2 ilog10]
        (T) -> U32 { INT => Std }
    [swap_bytes reverse_bits to_be to_le from_be from_le isqrt] (T) -> T { INT => Std }
    [rotate_left rotate_right unbounded_shl unbounded_shr saturating_pow] (T, U32) -> T { INT => Std }
    [wrapping_shl wrapping_shr] (T, U32) -> T { INT => Std }
    [saturating_add saturating_sub saturating_mul saturating_div wrapping_div wrapping_rem
        wrapping_div_euclid wrapping_rem_euclid] (T, T) -> T { INT => Std }
    [ilog] (T, T) -> U32 { INT => Std }
    [abs_diff] (T, T) -> Unsigned { INT => Std }
    [signum] (T) -> T { SIGNED | FLOAT => Std }
    [saturating_abs saturating_neg] (T) -> T { SIGNED => Std }
    [is_positive is_negative] (T) -> FLAG { SIGNED => Std }
    [unsigned_abs cast_unsigned] (T) -> OtherSign { SIGNED => Std }
    [wrapping_add_unsigned wrapping_sub_unsigned saturating_add_unsigned saturating_sub_unsigned]
        (T, OtherSign) -> T { SIGNED => Std }
    [cast_signed] (T) -> OtherSign { UNSIGNED => Std }
    [wrapping_add_signed wrapping_sub_signed saturating_add_signed saturating_sub_signed] (T, OtherSign)
        -> T { UNSIGNED => Std }
    [div_ceil] (T, T) -> T { UNSIGNED => Std }
    [is_multiple_of] (T, T) -> FLAG { UNSIGNED => Std }
    [is_power_of_two] (T) -> FLAG { UNSIGNED => Std }
    [is_ascii is_ascii_alphabetic is_ascii_uppercase is_ascii_lowercase is_ascii_alphanumeric
        is_ascii_digit is_ascii_hexdigit is_ascii_punctuation is_ascii_graphic is_ascii_whitespace
        is_ascii_control] (T) -> FLAG { BYTE => Std }
    [to_ascii_uppercase to_ascii_lowercase] (T) -> T { BYTE => Std }
    [floor ceil round round_ties_even trunc fract sqrt cbrt recip exp exp2 exp_m1 ln ln_1p log2
        log10 sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh to_degrees to_radians
        next_up next_down] (T) -> T { FLOAT => Std }
    [copysign powf log hypot atan2] (T, T) -> T { FLOAT => Std }
    [mul_add] (T, T, T) -> T { FLOAT => Std }
    [powi] (T, I32) -> T { FLOAT => Std }
    [is_nan is_infinite is_finite is_normal is_subnormal is_sign_positive is_sign_negative] (T) ->
        FLAG { FLOAT => Std }
    [to_bits] (T) -> OtherSign { FLOAT => Std }
    [to_ordered_bits] (T) -> OtherSign {
        FLOAT => Rust("if a.is_sign_negative() { !a.to_bits() } else { (-a).to_bits() }") }
    [from_bits] (OtherSign) -> T { FLOAT => Std }

    [add] (T, T) -> T { INT => Rust("a.wrapping_add(b)"), FLOAT => Rust("a + b") }
    [sub] (T, T) -> T { INT => Rust("a.wrapping_sub(b)"), FLOAT => Rust("a - b") }
    [mul] (T, T) -> T { INT => Rust("a.wrapping_mul(b)"), FLOAT => Rust("a * b") }
    [div] (T, T) -> T { NUMBER => Rust("a / b") }
    [rem] (T, T) -> T { NUMBER => Rust("a % b") }
    [neg] (T) -> T { INT => Rust("a.wrapping_neg()"), FLOAT => Rust("-a") }
    [abs] (T) -> T { SIGNED => Rust("a.wrapping_abs()"), FLOAT => Rust("a.abs()") }
    [pow] (T, U32) -> T { INT => Rust("a.wrapping_pow(b)") }
    [not] (T) -> T { INT | BOOL => Rust("!a") }
    [and] (T, T) -> T { INT | BOOL => Rust("a & b") }
    [or] (T, T) -> T { INT | BOOL => Rust("a | b") }
    [xor] (T, T) -> T { INT | BOOL => Rust("a ^ b") }
    [shl] (T, Count) -> T { INT => Rust("a.wrapping_shl(b as u32)") }
    [shr] (T, Count) -> T { INT => Rust("a.wrapping_shr(b as u32)") }
    [eq] (T, T) -> FLAG { SCALAR => Rust("a == b") }
    [ne] (T, T) -> FLAG { SCALAR => Rust("a != b") }
    [lt] (T, T) -> FLAG { SCALAR => Rust("a < b") }
    [le] (T, T) -> FLAG { SCALAR => Rust("a <= b") }
    [gt] (T, T) -> FLAG { SCALAR => Rust("a > b") }
    [ge] (T, T) -> FLAG { SCALAR => Rust("a >= b") }
    [least] (T, T) -> T { SCALAR => Rust("if b < a { b } else { a }") }
    [greatest] (T, T) -> T { SCALAR => Rust("if b > a { b } else { a }") }
    // Between `f32` and the bits of an IEEE half-precision number.
    [to_half] (T) -> U16 { FLOAT => Rust("half_bits::narrow(a as f32)") }
    [of_half] (T) -> F32 { UNSIGNED => Rust("half_bits::widen(a as u16)") }
    // From the bits of a `bf16`.
    [of_brain] (T) -> F32 { UNSIGNED => Rust("half_bits::widen_brain(a as u16)") }
    // Only carries a check, whose predicate compares the operands and whose message shows them.
    [guard] (T, T) -> T { UNSIGNED => Rust("a") }
    // The value of a `#[parallel]` loop that starts at `a`, in iteration `b`.
    [offset] (T, USIZE) -> T { INT => Rust("a.wrapping_add(b as Self)") }
    [next_power_of_two] (T) -> T { UNSIGNED => Rust("a.checked_next_power_of_two().unwrap_or(0)") }
    [next_multiple_of] (T, T) -> T { UNSIGNED => Rust("a.div_ceil(b).wrapping_mul(b)") }
    [carrying_add_low] (T, T, FLAG) -> T { UNSIGNED => Rust("a.carrying_add(b, c).0") }
    [carrying_add_carry] (T, T, FLAG) -> FLAG { UNSIGNED => Rust("a.carrying_add(b, c).1") }
    [borrowing_sub_low] (T, T, FLAG) -> T { UNSIGNED => Rust("a.borrowing_sub(b, c).0") }
    [borrowing_sub_borrow] (T, T, FLAG) -> FLAG { UNSIGNED => Rust("a.borrowing_sub(b, c).1") }
    [carrying_mul_low] (T, T, T) -> T { UNSIGNED => Rust("a.carrying_mul(b, c).0") }
    [carrying_mul_high] (T, T, T) -> T { UNSIGNED => Rust("a.carrying_mul(b, c).1") }
    [carrying_mul_add_low] (T, T, T, T) -> T { UNSIGNED => Rust("a.carrying_mul_add(b, c, d).0") }
    [carrying_mul_add_high] (T, T, T, T) -> T { UNSIGNED => Rust("a.carrying_mul_add(b, c, d).1") }

    // Predicates, which take the operands of the operation that they guard.
    [add_overflows] (T, T) -> FLAG { INT => Rust("a.overflowing_add(b).1") }
    [sub_overflows] (T, T) -> FLAG { INT => Rust("a.overflowing_sub(b).1") }
    [mul_overflows] (T, T) -> FLAG { INT => Rust("a.overflowing_mul(b).1") }
    [neg_overflows] (T) -> FLAG { INT => Rust("a.overflowing_neg().1") }
    [pow_overflows] (T, U32) -> FLAG { INT => Rust("a.overflowing_pow(b).1") }
    [shift_overflows] (T, Count) -> FLAG { INT => Rust("b >= u64::from(Self::BITS)") }
    [divides_by_zero] (T, T) -> FLAG { INT => Rust("b == 0") }
    [div_overflows] (T, T) -> FLAG {
        SIGNED => Rust("a == Self::MIN && b == -1"),
        UNSIGNED => Rust("false")
    }
    [add_mixed_overflows] (T, OtherSign) -> FLAG {
        SIGNED => Rust("a.overflowing_add_unsigned(b).1"),
        UNSIGNED => Rust("a.overflowing_add_signed(b).1")
    }
    [sub_mixed_overflows] (T, OtherSign) -> FLAG {
        SIGNED => Rust("a.overflowing_sub_unsigned(b).1"),
        UNSIGNED => Rust("a.overflowing_sub_signed(b).1")
    }
    [power_overflows] (T) -> FLAG { UNSIGNED => Rust("a.checked_next_power_of_two().is_none()") }
    [multiple_overflows] (T, T) -> FLAG {
        UNSIGNED => Rust("a.checked_next_multiple_of(b).is_none()")
    }
    [bounds_cross] (T, T, T) -> FLAG { INT | BOOL => Rust("b > c") }
    [bounds_unordered] (T, T, T) -> FLAG { FLOAT => Rust("!(b <= c)") }
    [log_undefined] (T) -> FLAG { INT => Rust("a < 1") }
    [log_argument_undefined] (T, T) -> FLAG { INT => Rust("a < 1") }
    [log_base_undefined] (T, T) -> FLAG { INT => Rust("b < 2") }

    // `a / b.sqrt()`, which `fast_math` has one instruction for.
    [div_sqrt] (T, T) -> T { FLOAT => Device }
    // `shr` as the library has it, which nothing hides from a driver.
    [plain_shr] (T, Count) -> T { INT => Device }
    [nand] (T, T) -> T { INT => Device }
    // How many values `(a..b).step_by(c)` has, and the same for `a..=b`.
    [iterations iterations_through] (T, T, USIZE) -> U64 { INT => Device }
    // A scalar's bits in the low part of a word.
    [to_word] (T) -> U64 { SCALAR => Device }
    // `of_half` and `of_brain` for an operand of arithmetic, which need not keep the bits of a NaN.
    [half_operand brain_operand] (T) -> F32 { UNSIGNED => Device }
    // The inverse of `to_word`.
    [from_word] (U64) -> T { SCALAR => Device }
}
