//! Std's enums, stored as a marked one is: the variant's position, and then the fields.

use super::{Direct, Element, Held, Plain, Value};
use std::any::{Any, TypeId};
use std::cmp::Ordering;

/// An `Option`. The field of `None` is zero.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct StoredOption<T>(u32, T);

impl<T: Held> Direct for Option<T> {}
impl<T: Plain> Plain for Option<T> {}

impl<T: Held> Held for Option<T> {
    type Stored = StoredOption<T::Stored>;
}

impl<T: Plain> Element for Option<T> {
    type StoredElement = Self::Stored;
}

// SAFETY: the offsets are the compiler's own.
unsafe impl<T: Value> Value for StoredOption<T> {
    const NAMES: &'static [(&'static str, &'static str, usize)] =
        &[("None", "", 0), ("Some", "", 1), ("Some", "0", 1)];
    const IS_ENUM: bool = true;
    const HAS_USER_LAYOUT: bool = false;
    type UserType = Option<T::UserType>;
    type Parts = (u32, T);
    crate::__by_fields!([0: u32, 1: T]; &[]; Self);

    fn constructed_by(item: TypeId) -> Option<u32> {
        (item == Some::<T::UserType>.type_id()).then_some(1)
    }

    #[inline(always)]
    fn from_user(value: &Self::UserType) -> Self {
        value.as_ref().map_or(Self::ZEROED, |it| Self(1, T::from_user(it)))
    }

    #[inline(always)]
    fn to_user(value: &Self) -> Self::UserType {
        (value.0 == 1).then(|| T::to_user(&value.1))
    }
}

/// A `cmp::Ordering`.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct StoredOrdering(u32);

impl Direct for Ordering {}
impl Plain for Ordering {}

impl Held for Ordering {
    type Stored = StoredOrdering;
}

impl Element for Ordering {
    type StoredElement = StoredOrdering;
}

// SAFETY: the offsets are the compiler's own.
unsafe impl Value for StoredOrdering {
    const NAMES: &'static [(&'static str, &'static str, usize)] =
        &[("Equal", "", 1), ("Greater", "", 2), ("Less", "", 0)];
    const IS_ENUM: bool = true;
    const HAS_USER_LAYOUT: bool = false;
    type UserType = Ordering;
    type Parts = ();
    crate::__by_fields!([0: u32]; &[-1, 0, 1]; Self);

    #[inline(always)]
    fn from_user(value: &Ordering) -> Self {
        Self((*value as i32 + 1) as u32)
    }

    #[inline(always)]
    fn to_user(value: &Self) -> Ordering {
        value.0.cmp(&1)
    }

    #[inline(always)]
    fn convert<U: Value>(value: Self) -> U {
        if const { U::SCALAR_TYPE.is_none() } {
            // SAFETY: it is cast only to a scalar or to its own type.
            return unsafe { super::retyped(value) };
        }
        U::of_i64(i64::from(value.0) - 1)
    }
}
