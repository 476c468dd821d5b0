//! Lets generated code ask rustc for the type of an expression.
#![deny(unsafe_code)]

use super::ConstantOf;
use crate::value::{
    Element, Family, Held, Parts, Plain, Scalar, StoredMut, StoredOption, StoredSlice,
    StoredSliceMut, Value,
};
use std::marker::PhantomData;

/// A type, as a value that inference can fill in.
pub struct Slot<T: ?Sized>(PhantomData<fn(&T) -> &T>);

impl<T> Clone for Slot<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Slot<T> {}

impl<T: ?Sized> Default for Slot<T> {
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

impl<T: ?Sized> Slot<T> {
    #[inline(always)]
    pub fn new() -> Self {
        Self(PhantomData)
    }
}

impl<T> Slot<T> {
    #[inline(always)]
    pub fn of(_: &T) -> Self {
        Self::new()
    }

    /// The type of the plain values of some atomics.
    #[inline(always)]
    pub fn of_plain<A: super::Atomics<Values = T>>(_: impl FnOnce() -> A) -> Self {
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

    /// In a witness: a value of the type that a pattern matches.
    pub fn matched(_pattern: impl FnOnce(T) -> bool) -> T {
        super::stub()
    }

    /// In a witness: the same for a method, whose way to take its receiver goes into `passing`.
    pub fn called_method<R, M>(self, _passing: Slot<M>, bound: (R, T, M)) -> R {
        bound.0
    }

    /// The type of a field, which the closure reads from the user's own type.
    #[inline(always)]
    pub fn project<F: Held>(self, _: impl FnOnce(T::UserType) -> F) -> Slot<F::Stored>
    where
        T: Value,
    {
        Slot::new()
    }

    /// The callee that gives a constant of this type.
    #[inline(always)]
    pub fn constant<F: Fn() -> T::UserType>(self, _: F) -> Slot<ConstantOf<F>>
    where
        T: Value,
    {
        Slot::new()
    }

    #[inline(always)]
    pub fn element(self) -> Slot<T::ArrayElement>
    where
        T: Value,
    {
        Slot::new()
    }

    #[inline(always)]
    pub fn pointee(self) -> Slot<T::Pointee>
    where
        T: Value,
    {
        Slot::new()
    }

    /// The type of a `&mut` to it, and those of references to a slice of it.
    #[inline(always)]
    pub fn mutable(self) -> Slot<StoredMut<T>>
    where
        T: Value,
    {
        Slot::new()
    }

    #[inline(always)]
    pub fn slice(self) -> Slot<StoredSlice<T>>
    where
        T: Value,
    {
        Slot::new()
    }

    #[inline(always)]
    pub fn mutable_slice(self) -> Slot<StoredSliceMut<T>>
    where
        T: Value,
    {
        Slot::new()
    }

    #[inline(always)]
    pub fn pair<U>(self, _: Slot<U>) -> Slot<(T, U)> {
        Slot::new()
    }

    #[inline(always)]
    pub fn optional(self) -> Slot<StoredOption<T>> {
        Slot::new()
    }

    /// The result of `compare_exchange`: whether it did, and the earlier value.
    #[inline(always)]
    pub fn exchange(self) -> Slot<(bool, T)> {
        Slot::new()
    }

    /// The type that the user wrote.
    #[inline(always)]
    pub fn user(self) -> Slot<T::UserType>
    where
        T: Value,
    {
        Slot::new()
    }

    /// The same type, in a slot that the macro takes for a primitive's.
    #[inline(always)]
    pub fn scalar(self) -> Self {
        self
    }

    related!(Family:  other_sign OtherSign, unsigned Unsigned, bytes Bytes, int_literal IntLiteral, float_literal FloatLiteral);
    /// The type of an array's elements, or of an `Option`'s payload.
    #[inline(always)]
    pub fn mapped(self) -> Slot<<T::Parts as Parts>::Mapped<T::ArrayElement>>
    where
        T: Value,
    {
        Slot::new()
    }

    related!(Parts: field0 Field0, field1 Field1, field2 Field2, field3 Field3, field4 Field4, field5 Field5);
    related!(Parts: field6 Field6, field7 Field7, field8 Field8, field9 Field9, field10 Field10, field11 Field11);
}

/// The slot of a call of a listed method: a closure that makes the same call, and its result.
impl<F, O> Slot<(F, O)> {
    /// In a witness: takes the receiver, a closure that calls the twin, and that closure.
    pub fn on<R, A, H, M>(
        self,
        _: (Slot<H>, Slot<M>),
        (first,): (R,),
        _: impl Fn(R, A) -> (O, H, M),
        _: F,
    ) -> R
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
pub fn checked<T: Held>(_: Slot<T>) -> Slot<T::Stored> {
    Slot::new()
}

#[inline(always)]
pub fn checked_plain<T: Plain>(_: Slot<T>) -> Slot<T::Stored> {
    Slot::new()
}

#[inline(always)]
pub fn checked_scalar<T: Scalar>(_: Slot<T>) -> Slot<T::CheckedScalar> {
    Slot::new()
}

#[inline(always)]
pub fn checked_element<T: Element>(_: Slot<T>) -> Slot<T::StoredElement> {
    Slot::new()
}

/// What `#[reduce(min)]` and `#[reduce(max)]` take.
#[inline(always)]
pub fn checked_extreme<T: Extreme>(_: Slot<T>) -> Slot<T::Checked> {
    Slot::new()
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a `#[reduce]` parameter",
    note = "`min` and `max` take a primitive, or a tuple of primitives that has a float only in its first field"
)]
pub trait Extreme {
    type Checked: Value<UserType = Self>;
}

#[diagnostic::do_not_recommend]
impl<T: Scalar> Extreme for T {
    type Checked = T;
}

macro_rules! extremes {
    (() $(($first:ident $at:tt $(, $field:ident $ats:tt)*))*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$first: Scalar, $($field: Scalar + Ord),*> Extreme for ($first, $($field,)*) {
            type Checked = Self;
        }
    )*};
}

crate::value::for_each_tuple!(extremes);
