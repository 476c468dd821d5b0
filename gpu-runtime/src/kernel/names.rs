//! A macro knows functions only by their names. These have rustc confirm what the names mean.

use super::Slot;
use crate::value::{Builtin, ByValue, Int, Scalar, Value};

#[diagnostic::on_unimplemented(
    message = "in a kernel this name stands for the item of `gpu_runtime` or `std`",
    label = "this is another item; give it another name"
)]
pub trait IsBuiltIn<F> {}

impl<F> IsBuiltIn<F> for F {}

pub fn built_in<F, G: IsBuiltIn<F>>(_ours: F, _named: G) {}

#[diagnostic::on_unimplemented(
    message = "in a kernel this function is that of the primitives, and `{Self}` is none",
    label = "write a marked method with another name"
)]
pub trait Primitive {}

#[diagnostic::do_not_recommend]
impl<T: Scalar> Primitive for T {}

/// A bound that the macros add, to give `T: Scalar` the methods that all scalars have. As a
/// supertrait it would clash with `Ord`.
pub trait Ordered: Value {
    gpu_macros::operations!(declare choices);

    fn min(self, other: Self) -> Self {
        // SAFETY: the result has no related type.
        unsafe { Self::op_min(self, other) }
    }

    fn max(self, other: Self) -> Self {
        // SAFETY: the result has no related type.
        unsafe { Self::op_max(self, other) }
    }

    fn clamp(self, min: Self, max: Self) -> Self {
        assert!(min <= max, "min > max, or either was NaN");
        // SAFETY: the result has no related type.
        unsafe { Self::op_clamp(self, min, max) }
    }
}

impl<T: Scalar> Ordered for T {}

/// The same for the `checked_` methods of a `T: Int`, which would clash with those of users' traits.
pub trait CheckedInt: Int {
    gpu_macros::operations!(declare checked);
}

impl<T: Int> CheckedInt for T {}

/// The macros that a kernel's assertions must be.
pub mod assertions {
    pub use core::{
        assert, assert_eq, assert_ne, debug_assert, debug_assert_eq, debug_assert_ne, matches,
    };
    pub use std::{dbg, eprint, eprintln, print, println};
}

/// The derives that a marked type's must be, if kernels go by them.
pub mod derives {
    pub use core::prelude::v1::{Clone, Default, Eq, Ord, PartialEq, PartialOrd};
}

/// The result of code that ends in `panic!` or its kin. It has no values.
pub enum APanicNeverReturns {}

/// Stands in for one of a kernel's variables.
pub struct Variable;

#[diagnostic::on_unimplemented(
    message = "a `use` in this block hides the kernel's variable of this name",
    label = "rename the variable, or write the item's path"
)]
pub trait IsVariable {}

#[diagnostic::do_not_recommend]
impl IsVariable for Variable {}

pub fn variable<T: IsVariable + ?Sized>(_: &T) {}

/// In a witness: the only values that a kernel can ask `is_ok` of.
pub fn exchanged<T>((result,): (Result<T, T>,)) -> Result<T, T> {
    result
}

/// In a witness: a range that is no iterator could only have a trait's `rev` or `step_by`.
pub fn iterable<R: Iterator>((range,): (R,)) -> R {
    range
}

#[diagnostic::on_unimplemented(
    message = "in a kernel this method is that of `Option`, and not of `{Self}`",
    label = "call a marked method of this name by its path, as in `Type::name(value)`"
)]
pub trait IsOption {}

impl<T> IsOption for Option<T> {}

/// What has `map`, and the type of the values that it changes.
#[diagnostic::on_unimplemented(
    message = "in a kernel this method is that of an array or an `Option`, and not of `{Self}`",
    label = "call a marked method of this name by its path, as in `Type::map(value, ..)`"
)]
pub trait Mappable {}

impl<T> Mappable for Option<T> {}
impl<T, const N: usize> Mappable for [T; N] {}

pub fn mappable<M: Value<UserType: Mappable>>(_: Slot<M>) {}

#[diagnostic::on_unimplemented(
    message = "in a kernel this method is that of `{Wanted}`, and not of `{Self}`",
    label = "call a marked method of this name by its path, as in `Type::name(value, ..)`"
)]
pub trait Is<Wanted> {}

#[diagnostic::do_not_recommend]
impl<T> Is<T> for T {}

pub fn condition<T: Value<UserType: Is<bool>>>(_: Slot<T>) {}

pub fn ordering<T: Value<UserType: Is<std::cmp::Ordering>>>(_: Slot<T>) {}

#[diagnostic::on_unimplemented(
    message = "kernels can try to convert only an integer to another, or a slice to an array, and not with `{Self}` like this",
    label = "for a slice that a call or a field gives, write `[..]` after it"
)]
pub trait Tried<const IS_ARRAY: bool> {}

#[diagnostic::do_not_recommend]
impl<T: Int> Tried<false> for T {}
impl<T, const N: usize> Tried<true> for [T; N] {}
impl<T, const N: usize> Tried<true> for &[T; N] {}

/// In a witness: the result of `try_from` or `try_into`.
pub fn tried_for_an_integer<T: Tried<false>, E>((result,): (Result<T, E>,)) -> Result<T, E> {
    result
}

pub fn tried_for_an_array<T: Tried<true>, E>((result,): (Result<T, E>,)) -> Result<T, E> {
    result
}

pub fn integer_operand<T: Value<UserType: Tried<false>>>(_: Slot<T>) {}

pub fn optional<O: Value<UserType: IsOption>>(_: Slot<O>) {}

#[diagnostic::on_unimplemented(
    message = "kernels take a total of primitives for a primitive, and this is a `{Self}`",
    label = "write its type, as in `sum::<{Self}>()`"
)]
pub trait IsScalar {}

#[diagnostic::do_not_recommend]
impl<T: Scalar> IsScalar for T {}

/// In a witness: the result of `sum` or `product`.
pub fn scalar<T: IsScalar>((value,): (T,)) -> T {
    value
}

#[diagnostic::on_unimplemented(
    message = "in a kernel this method must be the slice's own, which gives no `{Self}`"
)]
pub trait IsSliceIterator {}

macro_rules! slice_iterators {
    ($($name:ident)*) => { $(impl<T> IsSliceIterator for std::slice::$name<'_, T> {})* };
}

slice_iterators!(Iter IterMut Chunks ChunksMut ChunksExact ChunksExactMut Windows);

/// In a witness: a trait's `iter` can come ahead of an array's own.
pub fn slice_iterator<I: IsSliceIterator>((iterator,): (I,)) -> I {
    iterator
}

#[diagnostic::on_unimplemented(
    message = "kernels cannot loop over this `{Self}` as it is written",
    label = "write `.iter()` after a slice, and a range or an iterator in place"
)]
pub trait GivesValues {
    /// `Self`. Going through it keeps rustc from adding errors about the items.
    type Checked;
}

#[diagnostic::do_not_recommend]
impl<T, const N: usize> GivesValues for [T; N] {
    type Checked = Self;
}

#[diagnostic::on_unimplemented(
    message = "this loop takes its items for references, and `{Self}` is no slice",
    label = "write `.iter()` after it"
)]
pub trait GivesReferences {
    type Checked;
}

#[diagnostic::do_not_recommend]
impl<T> GivesReferences for &[T] {
    type Checked = Self;
}

#[diagnostic::do_not_recommend]
impl<T, const N: usize> GivesReferences for &[T; N] {
    type Checked = Self;
}

#[diagnostic::on_unimplemented(
    message = "kernels cannot loop over this `{Self}` as it is written",
    label = "write a range or an iterator in place"
)]
pub trait GivesItems {}

impl<T, const N: usize> GivesItems for [T; N] {}
impl<T, const N: usize> GivesItems for &[T; N] {}
impl<T> GivesItems for &[T] {}

/// In a witness: what a loop runs over, if it takes its items for values.
pub fn gives_values<A: GivesValues>(_: (A,)) -> A::Checked {
    super::stub()
}

pub fn gives_references<A: GivesReferences>(_: (A,)) -> A::Checked {
    super::stub()
}

pub fn gives_mutable_references<T>((slice,): (&mut [T],)) -> &mut [T] {
    slice
}

pub fn gives_items<A: GivesItems>((array,): (A,)) -> A {
    array
}

/// A constant and an operator on one of its items, which lowering took for a value.
#[diagnostic::on_unimplemented(
    message = "kernels cannot tell that this operator takes a reference",
    label = "write `.iter()` after the constant that the loop runs over"
)]
pub trait ItemOperator {}

#[diagnostic::do_not_recommend]
impl<T, const N: usize, H> ItemOperator for (&[T; N], Slot<H>) {}

#[diagnostic::do_not_recommend]
impl<A: ?Sized> ItemOperator for (&&A, Slot<Builtin>) {}

pub fn item_operator(_: impl ItemOperator) {}

#[diagnostic::on_unimplemented(
    message = "in a kernel only an array or a slice can be used like this, and `{Self}` is neither",
    label = "call a marked method; if it has a slice method's name, call it as `Type::name(&value)`"
)]
pub trait IsIndexable {}

impl<T, const N: usize> IsIndexable for [T; N] {}
impl<T, const N: usize> IsIndexable for &[T; N] {}
impl<T, const N: usize> IsIndexable for &mut [T; N] {}
impl<T> IsIndexable for &[T] {}
impl<T> IsIndexable for &mut [T] {}

pub fn indexable<A: Value<UserType: IsIndexable>>(_: Slot<A>) {}

#[diagnostic::on_unimplemented(
    message = "a `#[reduce]` parameter cannot be updated with a `{Self}`",
    label = "use one of its fields"
)]
pub trait IsTerm {}

#[diagnostic::do_not_recommend]
impl<T: Scalar> IsTerm for T {}

pub fn primitive_term<T: Value<UserType: IsTerm>>(_: Slot<T>) {}

/// The receiver of a method that only floats have.
pub fn primitive_receiver<T: Value<UserType: Primitive>>(_: Slot<T>) {}

#[diagnostic::on_unimplemented(
    message = "kernels can convert only between primitives this way, and `{Self}` is none",
    label = "call a marked method; `f16` and `bf16` have `to_f32` and `from_f32`"
)]
pub trait Convertible {}

#[diagnostic::do_not_recommend]
impl<T: Scalar> Convertible for T {}

pub fn convertible_operand<T: Value<UserType: Convertible>>(_: Slot<T>) {}

/// In a witness: the result of `into`, `from` or `cast`.
pub fn converted<T: Convertible>((value,): (T,)) -> T {
    value
}
