//! A macro knows functions only by their names. These have rustc confirm what the names mean.

use crate::value::{Scalar, Value};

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

pub fn primitive_owner<T: Primitive + ?Sized>() {}

/// A bound that the macros add, to give `T: Scalar` the methods that all scalars have. As a
/// supertrait it would clash with `Ord`.
pub trait Ordered: Value {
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

/// The macros that a kernel's assertions must be.
pub mod assertions {
    pub use core::{
        assert, assert_eq, assert_ne, debug_assert, debug_assert_eq, debug_assert_ne, matches,
    };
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

pub fn optional<O: Value<UserType: IsOption>>(_: super::Slot<O>) {}

#[diagnostic::on_unimplemented(
    message = "kernels cannot add up or multiply values of `{Self}` this way",
    label = "use `fold`"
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
    message = "kernels cannot loop over a `{Self}` that is not made here",
    label = "write the range or the iterator in place, as in `slice.iter()`"
)]
pub trait IsArray {}

impl<T, const N: usize> IsArray for [T; N] {}

/// In a witness: a value whose elements are looped over.
pub fn array<A: IsArray>((array,): (A,)) -> A {
    array
}

#[diagnostic::on_unimplemented(
    message = "in a kernel only an array or a slice can be used like this, and `{Self}` is neither",
    label = "call a marked method; if it has a slice method's name, call it as `Type::name(&value)`"
)]
pub trait IsIndexable {}

impl<T, const N: usize> IsIndexable for [T; N] {}

pub fn indexable<A: Value<UserType: IsIndexable>>(_: super::Slot<A>) {}

#[diagnostic::on_unimplemented(
    message = "a `#[reduce]` parameter cannot be updated with a `{Self}`",
    label = "use one of its fields"
)]
pub trait IsTerm {}

#[diagnostic::do_not_recommend]
impl<T: Scalar> IsTerm for T {}

pub fn primitive_term<T: Value<UserType: IsTerm>>(_: super::Slot<T>) {}

/// The receiver of a method that only floats have.
pub fn primitive_receiver<T: Value<UserType: Primitive>>(_: super::Slot<T>) {}

/// In a witness: the result of `into`, `from` or `cast`.
pub fn converted<T: Primitive>((value,): (T,)) -> T {
    value
}
