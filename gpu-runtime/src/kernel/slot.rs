//! Lets generated code ask rustc for the type of an expression.
#![deny(unsafe_code)]

use crate::value::{Family, Parts, Scalar, Value};
use std::marker::PhantomData;

/// A type, as a value that inference can fill in.
pub struct Slot<T>(PhantomData<fn(T) -> T>);

impl<T> Clone for Slot<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Slot<T> {}

impl<T> Default for Slot<T> {
    fn default() -> Self {
        Self::new()
    }
}

macro_rules! related {
    ($via:ident: $($method:ident $name:ident),*) => {$(
        #[inline(always)]
        pub fn $method(self) -> Slot<<T::$via as $via>::$name> where T: Value {
            Slot::new()
        }
    )*};
}

impl<T> Slot<T> {
    #[inline(always)]
    pub fn new() -> Self {
        Self(PhantomData)
    }

    #[inline(always)]
    pub fn of(_: &T) -> Self {
        Self::new()
    }

    /// In a witness: makes `T` the type of `value`.
    pub fn is(self, value: T) -> T {
        value
    }

    /// In a witness: makes `T` the helper that a call binds to.
    pub fn called<R>(self, bound: (R, T)) -> R {
        bound.0
    }

    /// The result of `compare_exchange`: whether it did, and the earlier value.
    #[inline(always)]
    pub fn exchange(self) -> Slot<(bool, T)> {
        Slot::new()
    }

    related!(Family: twin Twin, unsigned Unsigned, bytes Bytes, int_literal IntLiteral, float_literal FloatLiteral);
    related!(Parts: element Element, field0 Field0, field1 Field1, field2 Field2, field3 Field3, field4 Field4, field5 Field5);
    related!(Parts: field6 Field6, field7 Field7, field8 Field8, field9 Field9, field10 Field10, field11 Field11);
}

/// The slot of a call of a listed method: a closure that makes the same call, and its result.
impl<F, O> Slot<(F, O)> {
    /// In a witness: takes the call's first operand, and the closure.
    pub fn on<R, A>(self, (first,): (R,), _: F) -> R
    where
        F: Fn(R, A) -> O,
    {
        first
    }

    /// In a witness: takes the call's result.
    pub fn gives(self, result: O) -> O {
        result
    }
}

// As methods, these would not show their traits' messages.

#[inline(always)]
pub fn checked<T: Value>(_: Slot<T>) -> Slot<T::Checked> {
    Slot::new()
}

#[inline(always)]
pub fn checked_scalar<T: Scalar>(_: Slot<T>) -> Slot<T::CheckedScalar> {
    Slot::new()
}

/// The elements of a type that must be an array.
#[inline(always)]
pub fn checked_element<T: FixedArray>(_: Slot<T>) -> Slot<T::Element> {
    Slot::new()
}

#[diagnostic::on_unimplemented(
    message = "a `#[device]` function cannot take a reference to `{Self}`",
    note = "it can borrow only slices and arrays; take other values as they are, and return new ones"
)]
pub trait FixedArray {
    type Element: Value;
}

impl<T: Scalar, const N: usize> FixedArray for [T; N] {
    type Element = T;
}
