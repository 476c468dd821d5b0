//! Functions that `std` lacks, for kernels and for ordinary Rust.

use crate::{Float, Scalar, device};
use std::marker::PhantomData;

/// `1 / sqrt(x)`. Under `fast_math` a GPU computes it in one instruction.
#[device]
#[must_use]
pub fn rsqrt<T: Float>(x: T) -> T {
    T::ONE / x.sqrt()
}

/// The error function, with a relative error below `2e-7` in `f32` and `1e-15` in `f64`. A device's
/// own `exp` may add its error to that.
#[device]
#[must_use]
pub fn erf<T: Float>(x: T) -> T {
    let magnitude = x.abs();
    if magnitude < T::ONE {
        erf_below_one(x)
    } else if Width::<T>::IS_SINGLE {
        // From 4 up the result rounds to 1. Unlike `min`, this keeps a NaN.
        let past_one =
            if magnitude > 4u8.cast::<T>() { 3u8.cast::<T>() } else { magnitude - T::ONE };
        (T::ONE - log2_erfc_single(past_one.cast::<f32>()).exp2().cast::<T>()).copysign(x)
    } else {
        (T::ONE - erfc_from_half(magnitude)).copysign(x)
    }
}

/// `1 - erf(x)`, which keeps its accuracy where that is tiny: a normal result has a relative error
/// below `6e-7` in `f32` and `2e-15` in `f64`, and that of a device's `exp`.
#[device]
#[must_use]
pub fn erfc<T: Float>(x: T) -> T {
    let magnitude = x.abs();
    if magnitude < 0.5f32.cast::<T>() {
        T::ONE - erf_below_one(x)
    } else {
        let tail = erfc_from_half(magnitude);
        if x < T::ZERO { 2u8.cast::<T>() - tail } else { tail }
    }
}

/// Gives a constant condition, so that a kernel keeps only the polynomials of its own type.
struct Width<T>(PhantomData<T>);

impl<T> Width<T> {
    const IS_SINGLE: bool = size_of::<T>() == size_of::<f32>();
}

#[device]
fn erf_below_one<T: Float>(x: T) -> T {
    let excess = if Width::<T>::IS_SINGLE {
        excess_single((x * x).cast::<f32>()).cast::<T>()
    } else {
        excess_double(x * x)
    };
    x + x * excess
}

#[device]
fn erfc_from_half<T: Float>(x: T) -> T {
    // The result is 0 from here up, and a NaN stays.
    let end = if Width::<T>::IS_SINGLE { 10.5f32 } else { 28.0f32 }.cast::<T>();
    let (x, three) = (if x > end { end } else { x }, 3u8.cast::<T>());
    let (square, mapped) = (x * x, (x - three) / (x + three));
    let scaled = if Width::<T>::IS_SINGLE {
        scaled_erfc_single(mapped.cast::<f32>()).cast::<T>()
    } else {
        scaled_erfc_double(mapped)
    };
    // `exp` would magnify what rounding took from the square.
    let lost = x.mul_add(x, -square);
    (scaled - scaled * lost) / (x + three) * (-square).exp()
}

/// Declares a polynomial by its coefficients, the highest power's first. Those of an `f64` are kept
/// as bits, since an `f32` kernel names that function too and must need no `f64`.
macro_rules! polynomial {
    ($(#[$doc:meta])* $name:ident: f32 = [$($coefficient:literal),*; $last:literal]) => {
        $(#[$doc])*
        #[device]
        fn $name(x: f32) -> f32 {
            let sum = -0.0;
            $(let sum = (sum + $coefficient) * x;)*
            sum + $last
        }
    };
    ($(#[$doc:meta])* $name:ident: f64 = [$($coefficient:literal),*; $last:literal]) => {
        $(#[$doc])*
        #[device]
        fn $name<T: Float>(x: T) -> T {
            let sum = -T::ZERO;
            $(let sum = (sum + T::from_bits(Bits::<{ f64::to_bits($coefficient) }>::ALL.cast::<T::Bits>())) * x;)*
            sum + T::from_bits(Bits::<{ f64::to_bits($last) }>::ALL.cast::<T::Bits>())
        }
    };
}

/// Names a number that rustc computes.
struct Bits<const ALL: u64>;

impl<const ALL: u64> Bits<ALL> {
    const ALL: u64 = ALL;
}

// Each polynomial is a least-squares fit at 160 Chebyshev nodes of its interval, made with mpmath
// at 70 digits and then rounded. The weights make the residual the result's relative error, or for
// the logarithm its absolute error. The greatest residual is given after the interval.

polynomial! {
    /// `erf(x) / x - 1` by `x^2`, for `x` in `0..1`; 1e-9.
    excess_single: f32 = [
        7.847259e-5, -0.0008008189, 0.005188099, -0.026853691, 0.112835824, -0.37612626; 0.12837917
    ]
}

polynomial! {
    /// The same; 7e-18.
    excess_double: f64 = [
        -7.77682913736281e-10, 1.3709519207384055e-8, -1.6205964194101388e-7, 1.6447084274239356e-6,
        -1.4924708324571507e-5, 0.00012055293361789941, -0.0008548325921832884,
        0.005223977605955977, -0.026866170643090832, 0.1128379167094405, -0.37612638903183515;
        0.12837916709551256
    ]
}

polynomial! {
    /// `log2(erfc(x))` by `x - 1`, for `x` in `1..4`; 2e-8.
    log2_erfc_single: f32 = [
        -0.0016661343, 0.013036743, -0.059199042, -1.2165163, -3.8072126; -2.6684168
    ]
}

polynomial! {
    /// `erfc(x) * exp(x^2) * (x + 3)` by `(x - 3) / (x + 3)`, for `x` in `0.5..10.5`; 2e-8.
    scaled_erfc_single: f32 = [
        -0.00030721156, 0.0028296393, -0.0013375363, -0.026771699, 0.11955044, -0.3104733,
        0.59022705, -0.88339427; 1.0740069
    ]
}

polynomial! {
    /// The same, for `x` in `0.5..28`; 9e-17.
    scaled_erfc_double: f64 = [
        2.142739593049392e-8, 4.37640204853073e-8, -1.8841054517577482e-7, -4.082965413529582e-7,
        9.609735418609987e-7, 2.767812547994784e-6, -4.73019279022061e-6, -1.747238526159769e-5,
        3.0392247120305172e-5, 0.00010756213421695498, -0.0002767767091115224,
        -0.0005483098169132874, 0.0030340618709887974, -0.001212416614175925,
        -0.026827234616331967, 0.1195277612866288, -0.3104672619008004, 0.5902283571041145,
        -0.8833944531698816; 1.0740069070883396
    ]
}
