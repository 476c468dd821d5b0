//! The traits, for each primitive.

use super::{
    Direct, Element, Family, Float, Held, InFamily, Int, Number, Plain, Scalar, ScalarType, Type,
    Value, Words, same,
};
use super::{half_bits, with_atomic};
use std::mem::transmute_copy;
use std::sync::atomic::Ordering::Relaxed;

/// `$word` and `$from_word` go between a value and its word; `$widen` is the widest type that
/// casts go through; `$of` casts a value of such a type.
macro_rules! scalar {
    ($ty:ident $name:ident, $number:ty, $one:expr, $of:ident($widen:ty), $word:expr, $from_word:expr, |$wide:ident| $narrow:expr) => {
        #[allow(clippy::all, unused_unsafe)]
        // SAFETY: a scalar has no elements or fields, and is described as itself.
        unsafe impl Value for $ty {
            const ZEROED: Self = {
                let $wide = 0;
                $narrow
            };
            const SCALAR_TYPE: Option<ScalarType> = Some(ScalarType::$name);
            type UserType = Self;
            type ArrayElement = Self;
            type Pointee = Self;
            type Passed = Self;
            type Family = Self;
            type Parts = ();

            #[inline(always)]
            fn from_user(value: &Self) -> Self {
                *value
            }

            #[inline(always)]
            fn to_user(value: &Self) -> Self {
                *value
            }

            #[inline(always)]
            unsafe fn load_shared(from: *mut Self) -> Self {
                // SAFETY: the caller's pointer is valid, and the atomic has the scalar's size.
                unsafe { with_atomic!(Self, from, |cell| transmute_copy(&cell.load(Relaxed))) }
            }

            #[inline(always)]
            unsafe fn store_shared(into: *mut Self, value: Self) {
                // SAFETY: as above.
                unsafe { with_atomic!(Self, into, |cell| cell.store(transmute_copy(&value), Relaxed)) }
            }

            fn describe() -> Type {
                Type::Scalar(ScalarType::$name)
            }

            #[inline]
            fn to_words(value: &Self, words: &mut Words) {
                words.push(Self::word(*value));
            }

            #[inline]
            fn from_words(words: &mut &[u64]) -> Self {
                $from_word(words.split_off_first().copied().unwrap_or(0))
            }

            #[inline(always)]
            fn word(value: Self) -> u64 {
                $word(value)
            }

            #[inline(always)]
            fn convert<U: Value>(value: Self) -> U {
                U::$of(value as $widen)
            }

            scalar!(@of |$wide| $narrow, of_u64 u64, of_i64 i64, of_f32 f32, of_f64 f64);
            gpu_macros::operations!(define primitives $ty);
        }

        gpu_macros::operations!(define families $ty);

        impl Direct for $ty {}
        impl Plain for $ty {}

        impl Held for $ty {
            type Stored = Self;
        }

        impl Element for $ty {
            type StoredElement = Self;
        }

        impl Scalar for $ty {
            const ZERO: Self = Self::ZEROED;
            const ONE: Self = $one;
            const TYPE: ScalarType = ScalarType::$name;
            type AsNumber = $number;
            type CheckedScalar = Self;
        }
    };
    (@of |$wide:ident| $narrow:expr, $($name:ident $from:ty),*) => {$(
        #[inline(always)]
        fn $name($wide: $from) -> Self {
            $narrow
        }
    )*};
}

macro_rules! number {
    ($ty:ident, other_sign $other_sign:ty, unsigned $unsigned:ty, literals $int:ty, $float:ty) => {
        impl Family for $ty {
            type OtherSign = $other_sign;
            type Unsigned = $unsigned;
            type Bytes = [u8; size_of::<$ty>()];
            type IntLiteral = $int;
            type FloatLiteral = $float;
        }

        impl Number for $ty {
            const MIN: Self = Self::MIN;
            const MAX: Self = Self::MAX;
        }
    };
}

macro_rules! int {
    ($ty:ident $name:ident, $of:ident($widen:ty), other_sign $other_sign:ty, unsigned $unsigned:ty) => {
        scalar!($ty $name, Self, 1, $of($widen), |value| value as u64, |word| word as Self, |wide| wide as Self);
        number!($ty, other_sign $other_sign, unsigned $unsigned, literals Self, f64);

        impl Int for $ty {
            const BITS: u32 = Self::BITS;
            type Unsigned = $unsigned;

            gpu_macros::operations!(define int);
        }
    };
}

macro_rules! int_pairs {
    ($($signed:ident $signed_name:ident $unsigned:ident $unsigned_name:ident),*) => {$(
        int!($signed $signed_name, of_i64(i64), other_sign $unsigned, unsigned $unsigned);
        int!($unsigned $unsigned_name, of_u64(u64), other_sign $signed, unsigned $unsigned);
    )*};
}

macro_rules! float {
    ($ty:ident $name:ident, $of:ident, $bits:ty) => {
        scalar!(
            $ty $name, Self, 1.0, $of($ty),
            |value: Self| value.to_bits() as u64,
            |word| Self::from_bits(word as $bits),
            |wide| wide as Self
        );
        number!($ty, other_sign $bits, unsigned $bits, literals i32, Self);

        impl Float for $ty {
            const EPSILON: Self = Self::EPSILON;
            const MIN_POSITIVE: Self = Self::MIN_POSITIVE;
            const INFINITY: Self = Self::INFINITY;
            const NEG_INFINITY: Self = Self::NEG_INFINITY;
            const NAN: Self = Self::NAN;
            type Bits = $bits;

            gpu_macros::operations!(define float);
        }
    };
}

int_pairs!(i8 I8 u8 U8, i16 I16 u16 U16, i32 I32 u32 U32, i64 I64 u64 U64, isize Isize usize Usize);
float!(f32 F32, of_f32, u32);
float!(f64 F64, of_f64, u64);
scalar!(bool Bool, u8, true, of_u64(u64), u64::from, |word| word as u8 != 0, |wide| wide as f64 != 0.0);

impl Family for bool {
    type OtherSign = u8;
    type Unsigned = u8;
    type Bytes = ();
    type IntLiteral = i32;
    type FloatLiteral = f64;
}
