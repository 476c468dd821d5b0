//! The bounds that generic kernels and helpers are written with.

use super::{Builtin, ByValue, Element, ScalarType, Value};
use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::iter::{Product, Sum};
use std::ops::{
    Add, AddAssign, BitAnd, BitAndAssign, BitOr, BitOrAssign, BitXor, BitXorAssign, Div, DivAssign,
    Mul, MulAssign, Neg, Not, Rem, RemAssign, Shl, ShlAssign, Shr, ShrAssign, Sub, SubAssign,
};

/// `bool`, the integers up to 64 bits, `f32` and `f64`. This trait is sealed.
///
/// A kernel or helper may use `min`, `max` and `clamp` on a `T: Scalar`. It may use `+ - * / %` too, and
/// then does not compile for `bool`.
#[diagnostic::on_unimplemented(
    message = "kernels do not support `{Self}` as a scalar",
    label = "not `bool`, an integer of up to 64 bits, `f32` or `f64`",
    note = "a generic type needs the `Float`, `Int`, `Number` or `Scalar` of `gpu_runtime`, and not that of `num_traits`"
)]
pub trait Scalar:
    Value<UserType = Self, ArrayElement = Self, Pointee = Self>
    + Element<Stored = Self>
    + Debug
    + Display
    + Default
{
    /// Zero, or `false`.
    const ZERO: Self;
    /// One, or `true`.
    const ONE: Self;
    #[doc(hidden)]
    const TYPE: ScalarType;
    /// `Self`, unless that is `bool`.
    #[doc(hidden)]
    type AsNumber: Number;
    /// `Self`. Going through it makes rustc report an unsupported type only once.
    #[doc(hidden)]
    type CheckedScalar: Value<UserType = Self>;

    /// `self as U`, for generic code. A cast to `bool` compares with zero.
    #[inline]
    fn cast<U: Scalar>(self) -> U {
        Self::convert(self)
    }

    #[doc(hidden)]
    fn __device_cast<U: Scalar>(self) -> (U, Builtin, ByValue) {
        unreachable!("only witnesses name it")
    }
}

/// An integer or a float. This trait is sealed.
pub trait Number:
    Scalar
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Rem<Output = Self>
    + AddAssign
    + SubAssign
    + MulAssign
    + DivAssign
    + RemAssign
    + Sum
    + Product
{
    /// The least finite value.
    const MIN: Self;
    /// The greatest finite value.
    const MAX: Self;
}

/// An integer of up to 64 bits, with the methods that all of them have. This trait is sealed.
pub trait Int:
    Number
    + Ord
    + Hash
    + Not<Output = Self>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + Shl<Output = Self>
    + Shr<Output = Self>
    + Shl<u32, Output = Self>
    + Shr<u32, Output = Self>
    + BitAndAssign
    + BitOrAssign
    + BitXorAssign
    + ShlAssign
    + ShrAssign
    + ShlAssign<u32>
    + ShrAssign<u32>
{
    /// The width in bits.
    const BITS: u32;
    /// The unsigned integer of the same width.
    type Unsigned: Int;

    gpu_macros::operations!(declare int);
}

/// `f32` or `f64`, with their methods. This trait is sealed.
pub trait Float: Number + Neg<Output = Self> {
    /// The distance from 1 to the next value.
    const EPSILON: Self;
    /// The least positive normal value.
    const MIN_POSITIVE: Self;
    /// Positive infinity.
    const INFINITY: Self;
    /// Negative infinity.
    const NEG_INFINITY: Self;
    /// Not a number.
    const NAN: Self;
    /// The unsigned integer of the same width.
    type Bits: Int;

    gpu_macros::operations!(declare float);
}
