//! Functions that `std` lacks, for kernels and for ordinary Rust.

use crate::{Float, Scalar, device};

/// `1 / sqrt(x)`. Under `fast_math` a GPU computes it in one instruction.
#[device]
#[must_use]
pub fn rsqrt<T: Float>(x: T) -> T {
    T::ONE / x.sqrt()
}

/// The error function, with a relative error below `1e-6` in `f32` and `1e-14` in `f64`.
#[device]
#[must_use]
pub fn erf<T: Float>(x: T) -> T {
    let magnitude = x.abs();
    if magnitude < 1.5f32.cast::<T>() {
        erf_by_series(x)
    } else {
        (T::ONE - erfc_by_fraction(magnitude)).copysign(x)
    }
}

/// `1 - erf(x)`, which keeps its accuracy where that is tiny.
#[device]
#[must_use]
pub fn erfc<T: Float>(x: T) -> T {
    if x < 1.5f32.cast::<T>() { T::ONE - erf(x) } else { erfc_by_fraction(x) }
}

/// `2 / sqrt(pi)`, as a sum of `f32`s, so that an `f32` kernel needs no `f64`.
#[device]
fn two_over_root_pi<T: Float>() -> T {
    std::f32::consts::FRAC_2_SQRT_PI.cast::<T>() + (REST_HIGH.cast::<T>() + REST_LOW.cast::<T>())
}

const REST: f64 = std::f64::consts::FRAC_2_SQRT_PI - std::f32::consts::FRAC_2_SQRT_PI as f64;
const REST_HIGH: f32 = REST as f32;
const REST_LOW: f32 = (REST - REST_HIGH as f64) as f32;

/// How many terms a type needs: `single` for `f32`, and `double` for `f64`.
#[device]
fn terms<T: Float>(single: u32, double: u32) -> u32 {
    if T::EPSILON > 1e-10f32.cast::<T>() { single } else { double }
}

/// `2 / sqrt(pi) * exp(-x^2) * (x + 2 x^3 / 3 + 4 x^5 / 15 + ..)`, whose terms never cancel.
#[device]
fn erf_by_series<T: Float>(x: T) -> T {
    let (square, mut sum) = (x * x, T::ONE);
    for term in (1..terms::<T>(16, 26)).rev() {
        sum = T::ONE + sum * square / (term.cast::<T>() + 0.5f32.cast::<T>());
    }
    two_over_root_pi::<T>() * (-square).exp() * x * sum
}

/// Laplace's continued fraction, for `x` from 1.5 up.
#[device]
fn erfc_by_fraction<T: Float>(x: T) -> T {
    let (half, mut below) = (0.5f32.cast::<T>(), x);
    for term in (1..terms::<T>(24, 100)).rev() {
        below = x + term.cast::<T>() * half / below;
    }
    half * two_over_root_pi::<T>() * (-x * x).exp() / below
}
