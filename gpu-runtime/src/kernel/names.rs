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
    message = "kernels cannot call the functions of `{Self}`",
    label = "not a primitive; write a free function marked `#[device]`"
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
    pub use core::{assert, assert_eq, assert_ne, debug_assert, debug_assert_eq, debug_assert_ne};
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
