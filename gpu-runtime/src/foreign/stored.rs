//! The stored form of a foreign type: that of its stand-in, with its own alignment.

use crate::value::{Held, Plain, Reach, Type, TypeName, Value, Words};
use std::cmp::Ordering;

/// A type of another crate that kernels can hold.
///
/// # Safety
/// With `HAS_SAME_BYTES`, it and the stored form of its stand-in must have the same scalars at the
/// same offsets, and the same padding, and `Alignment` must be `Self`. A field that both have
/// must then have the same type in both.
pub unsafe trait Foreign: Copy + Send + Sync + 'static {
    type StandIn: Plain;
    type Alignment: Copy + Send + Sync + 'static;
    /// If not, arrays of it are converted, and kernels cannot name its fields.
    const HAS_SAME_BYTES: bool;

    fn to_stand_in(value: &Self) -> Self::StandIn;
    fn from_stand_in(value: &Self::StandIn) -> Self;
}

/// One of a foreign type and its stand-in, as the other.
///
/// # Safety
/// Their bytes must be the same.
#[inline(always)]
pub unsafe fn reread<A, B>(value: &A) -> B {
    const { assert!(size_of::<A>() == size_of::<B>()) };
    // SAFETY: the caller's promise.
    unsafe { std::mem::transmute_copy(value) }
}

type Fields<F> = <<F as Foreign>::StandIn as Held>::Stored;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Stored<F: Foreign>(Fields<F>, [F::Alignment; 0]);

impl<F: Foreign> PartialEq for Stored<F> {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<F: Foreign> PartialOrd for Stored<F> {
    #[inline(always)]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        self.0.partial_cmp(&other.0)
    }
}

// SAFETY: it starts with the stand-in's stored form, and `describe` asserts that it has no more bytes.
unsafe impl<F: Foreign> Value for Stored<F> {
    const ZEROED: Self = Self(Fields::<F>::ZEROED, []);
    const FIELD_OFFSETS: &'static [usize] = Fields::<F>::FIELD_OFFSETS;
    const NAMES: &'static [(&'static str, &'static str, usize)] =
        if F::HAS_SAME_BYTES { Fields::<F>::NAMES } else { &[] };
    const HOME: (&'static str, &'static [Reach]) = Fields::<F>::HOME;
    const HAS_USER_LAYOUT: bool = F::HAS_SAME_BYTES;
    const HAS_PADDING: bool = Fields::<F>::HAS_PADDING;

    type UserType = F;
    type ArrayElement = Self;
    type Pointee = Self;
    type Passed = Self;
    type Family = u8;
    type Parts = ();

    #[inline(always)]
    fn from_user(value: &F) -> Self {
        Self(Value::from_user(&F::to_stand_in(value)), [])
    }

    #[inline(always)]
    fn to_user(value: &Self) -> F {
        F::from_stand_in(&Value::to_user(&value.0))
    }

    #[inline(always)]
    unsafe fn load_shared(from: *mut Self) -> Self {
        // SAFETY: the caller's pointer is valid, and so is that of its field.
        Self(unsafe { Value::load_shared(&raw mut (*from).0) }, [])
    }

    #[inline(always)]
    unsafe fn store_shared(into: *mut Self, value: Self) {
        // SAFETY: as above.
        unsafe { Value::store_shared(&raw mut (*into).0, value.0) }
    }

    #[inline(always)]
    unsafe fn read_spread(all: *const u8, count: usize, at: usize) -> Self {
        // SAFETY: the caller's room for these is room for as many stand-ins.
        Self(unsafe { Value::read_spread(all, count, at) }, [])
    }

    #[inline(always)]
    unsafe fn write_spread(all: *mut u8, count: usize, at: usize, value: Self) {
        // SAFETY: as above.
        unsafe { Value::write_spread(all, count, at, value.0) }
    }

    fn describe() -> Type {
        const { assert!(size_of::<Self>() == size_of::<Fields<F>>()) };
        Fields::<F>::describe()
    }

    /// That of the stand-in, whose helpers can therefore take it.
    fn name() -> Option<TypeName> {
        Fields::<F>::name()
    }

    #[inline]
    fn to_words(value: &Self, words: &mut Words) {
        Value::to_words(&value.0, words);
    }

    #[inline]
    fn from_words(words: &mut &[u64]) -> Self {
        Self(Value::from_words(words), [])
    }

    #[inline(always)]
    fn has_same_bits(a: &Self, b: &Self) -> bool {
        Value::has_same_bits(&a.0, &b.0)
    }
}

/// Makes a [`Foreign`] type a value and an element.
macro_rules! element {
    ($([$($generics:tt)*])? $ty:path) => {
        #[diagnostic::do_not_recommend]
        impl<$($($generics)*)?> $crate::value::Held for $ty {
            type Stored = $crate::foreign::stored::Stored<Self>;
        }

        #[diagnostic::do_not_recommend]
        impl<$($($generics)*)?> $crate::value::Element for $ty {
            type StoredElement = $crate::foreign::stored::Stored<Self>;
        }

        #[diagnostic::do_not_recommend]
        impl<$($($generics)*)?> $crate::value::Plain for $ty {}
        impl<$($($generics)*)?> $crate::value::Direct for $ty {}
        impl<$($($generics)*)?> $crate::kernel::Concrete for $ty {}
    };
}

/// The same for a type that has the bytes of its stand-in, as [`Foreign`] requires.
macro_rules! same_bytes {
    (unsafe $([$($generics:tt)*])? $ty:path as $stand_in:ty) => {
        // SAFETY: the promise of the macro's caller.
        unsafe impl<$($($generics)*)?> $crate::foreign::stored::Foreign for $ty {
            type StandIn = $stand_in;
            type Alignment = Self;
            const HAS_SAME_BYTES: bool = true;

            #[inline(always)]
            fn to_stand_in(value: &Self) -> $stand_in {
                // SAFETY: as above.
                unsafe { $crate::foreign::stored::reread(value) }
            }

            #[inline(always)]
            fn from_stand_in(value: &$stand_in) -> Self {
                // SAFETY: as above.
                unsafe { $crate::foreign::stored::reread(value) }
            }
        }

        element!($([$($generics)*])? $ty);
    };
}
