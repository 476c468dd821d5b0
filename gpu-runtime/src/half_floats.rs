//! `half::f16` and `half::bf16` in kernels.
//!
//! Their own methods cannot be marked, so each has a marked stand-in with the same bits, whose
//! helpers its operators and methods name.
#![allow(missing_docs)]

use crate::device;
use crate::kernel::{Helper, Operator, stub};
use crate::value::{ByValue, Element, Held, Plain, TypeName, Value, half_bits};
use half::{bf16, f16};
use std::cmp::Ordering;
use std::ops::{
    Add, AddAssign, Div, DivAssign, Mul, MulAssign, Neg, Rem, RemAssign, Sub, SubAssign,
};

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
#[derive(Clone, Copy, Default)]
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
#[derive(Clone, Copy, Default)]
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

/// Passes a macro the methods that kernels can call: each one's twin, and its signature.
macro_rules! with_methods {
    ($then:ident $($more:tt)*) => {
        $then! {
            [$($more)*]
            __device_from_f32(_value: f32) -> Self;
            __device_from_bits(_bits: u16) -> Self;
            __device_to_f32(self) -> f32;
            __device_to_f64(self) -> f64;
            __device_to_bits(self) -> u16;
            __device_is_nan(self) -> bool;
            __device_is_infinite(self) -> bool;
            __device_is_finite(self) -> bool;
            __device_min(self, _other: Self) -> Self;
            __device_max(self, _other: Self) -> Self;
        }
    };
}

macro_rules! declare {
    ([] $($twin:ident($($inputs:tt)*) -> $output:ty;)*) => {
        /// The twins that `#[device]` would have given their methods.
        pub trait HalfMethods: Sized {
            $(fn $twin($($inputs)*) -> ($output, impl Helper, ByValue);)*
        }
    };
}

with_methods!(declare);

macro_rules! define {
    ([$half:ident $stand_in:ident] $($twin:ident($($input:ident $(: $ty:ty)?),*) -> $output:ty;)*) => {
        impl HalfMethods for $half {
            $(fn $twin($($input $(: $ty)?),*) -> ($output, impl Helper, ByValue) {
                (stub(), $stand_in::$twin($({ let _ = $input; stub() }),*).1, ByValue)
            })*
        }
    };
}

macro_rules! arithmetic {
    ($stand_in:ident: $($name:ident $method:ident $assign:ident $assigning:ident $sign:tt,)*) => {$(
        #[device]
        impl $name for $stand_in {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                Self::from_f32(self.to_f32() $sign other.to_f32())
            }
        }

        #[device]
        impl $assign for $stand_in {
            fn $assigning(&mut self, other: Self) {
                *self = *self $sign other;
            }
        }
    )*};
}

macro_rules! half {
    ($half:ident, $stand_in:ident, $stored:ident) => {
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
                if self.is_nan() || other < self { other } else { self }
            }

            fn max(self, other: Self) -> Self {
                if self.is_nan() || other > self { other } else { self }
            }
        }

        arithmetic! {
            $stand_in:
            Add add AddAssign add_assign +,
            Sub sub SubAssign sub_assign -,
            Mul mul MulAssign mul_assign *,
            Div div DivAssign div_assign /,
            Rem rem RemAssign rem_assign %,
        }

        #[device]
        impl Neg for $stand_in {
            type Output = Self;

            fn neg(self) -> Self {
                Self(self.0 ^ 0x8000)
            }
        }

        #[device]
        impl PartialEq for $stand_in {
            fn eq(&self, other: &Self) -> bool {
                self.to_f32() == other.to_f32()
            }
        }

        #[device]
        impl PartialOrd for $stand_in {
            fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
                self.to_f32().partial_cmp(&other.to_f32())
            }
        }

        #[derive(Clone, Copy, PartialEq, PartialOrd)]
        #[repr(transparent)]
        pub struct $stored(u16);

        // SAFETY: it, the user's type and the stand-in's stored form are each just a `u16`.
        unsafe impl Value for $stored {
            type UserType = $half;
            type Parts = ();
            crate::__by_fields!([0: u16]; &[]; Self);

            /// That of the stand-in, whose helpers take it.
            fn name() -> Option<TypeName> {
                <$stand_in as Held>::Stored::name()
            }

            #[inline(always)]
            fn from_user(value: &$half) -> Self {
                Self(value.to_bits())
            }

            #[inline(always)]
            fn to_user(value: &Self) -> $half {
                $half::from_bits(value.0)
            }
        }

        impl crate::value::Direct for $half {}
        impl Plain for $half {}

        impl Held for $half {
            type Stored = $stored;
        }

        impl Element for $half {
            type StoredElement = $stored;
        }

        #[diagnostic::do_not_recommend]
        impl<Op, const REFERENCES: u8> Operator<Op, Self, REFERENCES> for $half
        where
            $stand_in: Operator<Op, $stand_in, 0>,
        {
            type Helper = <$stand_in as Operator<Op, $stand_in, 0>>::Helper;
        }

        with_methods!(define $half $stand_in);
    };
}

half!(f16, Ieee, StoredF16);
half!(bf16, Brain, StoredBf16);
