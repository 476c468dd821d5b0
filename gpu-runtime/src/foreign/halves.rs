//! `half::f16` and `half::bf16`. Their bits are private, so the helpers take their stand-ins.

use crate::device;
use crate::value::half_bits;
use half::{bf16, f16};

/// The plain Rust of the three primitives.
trait HalfBits {
    fn __to_half(self) -> u16
    where
        Self: Into<f32> + Sized,
    {
        half_bits::narrow(self.into())
    }

    fn __of_half(self) -> f32
    where
        Self: Into<u16> + Sized,
    {
        half_bits::widen(self.into())
    }

    fn __of_brain(self) -> f32
    where
        Self: Into<u16> + Sized,
    {
        half_bits::widen_brain(self.into())
    }
}

impl HalfBits for f32 {}
impl HalfBits for u16 {}

#[device]
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Ieee(u16);

#[device]
impl Ieee {
    const INFINITY: u16 = 0x7c00;

    fn from_f32(value: f32) -> Self {
        Self(value.__to_half())
    }

    fn to_f32(self) -> f32 {
        let bits: u16 = self.0;
        bits.__of_half()
    }
}

#[device]
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Brain(u16);

#[device]
impl Brain {
    const INFINITY: u16 = 0x7f80;
    /// The bit that makes a NaN quiet.
    const QUIET: u32 = 1 << 22;

    fn from_f32(value: f32) -> Self {
        let bits = value.to_bits();
        let is_nan = bits << 1 > f32::INFINITY.to_bits() << 1;
        let rounded = bits.wrapping_add(0x7fff).wrapping_add(bits >> 16 & 1);
        Self((if is_nan { bits | Self::QUIET } else { rounded } >> 16) as u16)
    }

    fn to_f32(self) -> f32 {
        let bits: u16 = self.0;
        bits.__of_brain()
    }
}

macro_rules! helpers {
    ($stand_in:ident: $($name:ident $sign:tt)*; $($comparison:ident $order:tt)*) => {
        #[device]
        impl $stand_in {
            fn from_bits(bits: u16) -> Self {
                Self(bits)
            }

            fn to_bits(self) -> u16 {
                self.0
            }

            fn to_f64(self) -> f64 {
                self.to_f32() as f64
            }

            fn is_nan(self) -> bool {
                self.0 & 0x7fff > Self::INFINITY
            }

            fn is_infinite(self) -> bool {
                self.0 & 0x7fff == Self::INFINITY
            }

            fn is_finite(self) -> bool {
                self.0 & 0x7fff < Self::INFINITY
            }

            fn min(self, other: Self) -> Self {
                if self.is_nan() || other.to_f32() < self.to_f32() { other } else { self }
            }

            fn max(self, other: Self) -> Self {
                if self.is_nan() || other.to_f32() > self.to_f32() { other } else { self }
            }

            fn negative(self) -> Self {
                Self(self.0 ^ 0x8000)
            }

            $(fn $name(self, other: Self) -> Self {
                Self::from_f32(self.to_f32() $sign other.to_f32())
            })*

            $(fn $comparison(self, other: Self) -> bool {
                self.to_f32() $order other.to_f32()
            })*
        }
    };
    ($($stand_in:ident)*) => {$(
        helpers! {
            $stand_in: sum + difference - product * quotient / remainder %;
            equals == below < at_most <= above > at_least >=
        }
    )*};
}

helpers!(Ieee Brain);

// SAFETY: each is a transparent `u16`, in a private field.
same_bytes!(unsafe f16 as Ieee);
same_bytes!(unsafe bf16 as Brain);
zero_by_default!(f16, bf16);

/// The table of `half`.
#[doc(hidden)]
#[macro_export]
macro_rules! __half_table {
    ($then:ident) => {
        $then! { module ieee { $crate::__half_table!($then f16 Ieee); } }
        $then! { module brain { $crate::__half_table!($then bf16 Brain); } }
    };
    ($then:ident $H:ident $stand_in:ident) => {
        $then! { methods methods: $H, by $stand_in {
            fn from_f32(a: f32) -> $H;
            fn from_bits(a: u16) -> $H;
            fn to_f32(this: $H) -> f32;
            fn to_f64(this: $H) -> f64;
            fn to_bits(this: $H) -> u16;
            fn is_nan(this: $H) -> bool;
            fn is_infinite(this: $H) -> bool;
            fn is_finite(this: $H) -> bool;
            fn min(this: $H, b: $H) -> $H;
            fn max(this: $H, b: $H) -> $H;
        }}
        $then! { conversions conversions {
            $stand_in => to_f32($H) -> f32;
            $stand_in => to_f64($H) -> f64;
        }}
        $then! { operators arithmetic: $H, by $stand_in {
            sum [$H] (+ +=) [$H] -> $H;
            difference [$H] (- -=) [$H] -> $H;
            product [$H] (* *=) [$H] -> $H;
            quotient [$H] (/ /=) [$H] -> $H;
            remainder [$H] (% %=) [$H] -> $H;
            negative (-) [$H] -> $H;
            equals [$H] (==) [$H] -> bool;
            below [$H] (<) [$H] -> bool;
            at_most [$H] (<=) [$H] -> bool;
            above [$H] (>) [$H] -> bool;
            at_least [$H] (>=) [$H] -> bool;
        }}
    };
}

pub mod twins {
    use super::*;

    __half_table!(twins);
}
