//! A macro knows functions only by their names. These have rustc confirm what the names mean.

use crate::value::{Scalar, Value};

#[diagnostic::on_unimplemented(
    message = "in a kernel this name stands for the function of `gpu_runtime`",
    label = "this is another function; give it another name"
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
