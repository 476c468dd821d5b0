//! `num_complex::Complex` of `f32` and `f64`.

use crate::device;
use crate::value::Float;
use num_complex::{Complex, Complex32, Complex64};
use std::marker::PhantomData;

mod stand_in {
    #[crate::device]
    #[derive(Clone, Copy)]
    #[repr(C)]
    pub struct Complex<T> {
        pub re: T,
        pub im: T,
    }
}

// SAFETY: both are `repr(C)`, with the same fields.
same_bytes!(unsafe [T: Float] Complex<T> as stand_in::Complex<T>);
zero_by_default!(Complex32, Complex64);

pub struct Helpers<T>(PhantomData<T>);

/// The operators.
#[device]
impl<T: Float> Helpers<T> {
    fn sum(a: Complex<T>, b: Complex<T>) -> Complex<T> {
        Complex { re: a.re + b.re, im: a.im + b.im }
    }

    fn difference(a: Complex<T>, b: Complex<T>) -> Complex<T> {
        Complex { re: a.re - b.re, im: a.im - b.im }
    }

    fn product(a: Complex<T>, b: Complex<T>) -> Complex<T> {
        Complex { re: a.re * b.re - a.im * b.im, im: a.re * b.im + a.im * b.re }
    }

    fn quotient(a: Complex<T>, b: Complex<T>) -> Complex<T> {
        let square = b.re * b.re + b.im * b.im;
        let (re, im) = (a.re * b.re + a.im * b.im, a.im * b.re - a.re * b.im);
        Complex { re: re / square, im: im / square }
    }

    fn negative(a: Complex<T>) -> Complex<T> {
        Complex { re: -a.re, im: -a.im }
    }

    fn plus_real(a: Complex<T>, b: T) -> Complex<T> {
        Complex { re: a.re + b, im: a.im }
    }

    fn minus_real(a: Complex<T>, b: T) -> Complex<T> {
        Complex { re: a.re - b, im: a.im }
    }

    fn times_real(a: Complex<T>, b: T) -> Complex<T> {
        Complex { re: a.re * b, im: a.im * b }
    }

    fn over_real(a: Complex<T>, b: T) -> Complex<T> {
        Complex { re: a.re / b, im: a.im / b }
    }

    fn real_plus(a: T, b: Complex<T>) -> Complex<T> {
        Complex { re: a + b.re, im: b.im }
    }

    fn real_minus(a: T, b: Complex<T>) -> Complex<T> {
        Complex { re: a - b.re, im: T::ZERO - b.im }
    }

    fn real_times(a: T, b: Complex<T>) -> Complex<T> {
        Complex { re: a * b.re, im: a * b.im }
    }

    fn real_over(a: T, b: Complex<T>) -> Complex<T> {
        let square = b.re * b.re + b.im * b.im;
        Complex { re: a * b.re / square, im: T::ZERO - a * b.im / square }
    }
}

/// `From`, `Sum` and `Product`.
#[device]
impl<T: Float> Helpers<T> {
    fn from_real(re: T) -> Complex<T> {
        Complex { re, im: T::ZERO }
    }

    fn sum_start(_total: Complex<T>, _term: Complex<T>) -> Complex<T> {
        Self::from_real(T::ZERO)
    }

    fn product_start(_total: Complex<T>, _factor: Complex<T>) -> Complex<T> {
        Self::from_real(T::ONE)
    }
}

/// The methods that are exact.
#[device]
impl<T: Float> Helpers<T> {
    #[allow(clippy::new_ret_no_self)]
    fn new(re: T, im: T) -> Complex<T> {
        Complex { re, im }
    }

    fn i() -> Complex<T> {
        Complex { re: T::ZERO, im: T::ONE }
    }

    fn norm_sqr(z: &Complex<T>) -> T {
        z.re * z.re + z.im * z.im
    }

    fn l1_norm(z: &Complex<T>) -> T {
        z.re.abs() + z.im.abs()
    }

    fn scale(z: &Complex<T>, by: T) -> Complex<T> {
        Self::times_real(*z, by)
    }

    fn unscale(z: &Complex<T>, by: T) -> Complex<T> {
        Self::over_real(*z, by)
    }

    fn conj(z: &Complex<T>) -> Complex<T> {
        Complex { re: z.re, im: -z.im }
    }

    fn inv(z: &Complex<T>) -> Complex<T> {
        Self::over_real(Self::conj(z), Self::norm_sqr(z))
    }

    /// The first factor is taken as it is, since a product with one could change its zeros.
    fn powu(z: &Complex<T>, exponent: u32) -> Complex<T> {
        let (mut power, mut square) = (Complex { re: T::ONE, im: T::ZERO }, *z);
        for bit in 0..u32::BITS - exponent.leading_zeros() {
            if bit == exponent.trailing_zeros() {
                power = square;
            } else if exponent >> bit & 1 == 1 {
                power = Self::product(power, square);
            }
            square = Self::product(square, square);
        }
        power
    }

    fn powi(z: &Complex<T>, exponent: i32) -> Complex<T> {
        let base = if exponent < 0 { Self::inv(z) } else { *z };
        Self::powu(&base, exponent.unsigned_abs())
    }

    fn is_nan(z: Complex<T>) -> bool {
        z.re.is_nan() | z.im.is_nan()
    }

    fn is_infinite(z: Complex<T>) -> bool {
        !Self::is_nan(z) & !Self::is_finite(z)
    }

    fn is_finite(z: Complex<T>) -> bool {
        z.re.is_finite() & z.im.is_finite()
    }
}

/// The methods that rest on `sin`, `exp` and their kin.
#[device]
impl<T: Float> Helpers<T> {
    fn cis(angle: T) -> Complex<T> {
        Complex { re: angle.cos(), im: angle.sin() }
    }

    fn from_polar(radius: T, angle: T) -> Complex<T> {
        Self::real_times(radius, Self::cis(angle))
    }

    fn norm(z: Complex<T>) -> T {
        z.re.hypot(z.im)
    }

    fn arg(z: Complex<T>) -> T {
        z.im.atan2(z.re)
    }

    fn to_polar(z: Complex<T>) -> (T, T) {
        (Self::norm(z), Self::arg(z))
    }

    fn exp(z: Complex<T>) -> Complex<T> {
        let has_no_angle = !z.im.is_finite();
        if z.re == T::NEG_INFINITY && has_no_angle {
            Complex { re: T::ZERO, im: T::ZERO }
        } else if z.re == T::INFINITY && has_no_angle {
            Complex { re: z.re, im: T::NAN }
        } else if (z.re == T::INFINITY || z.re.is_nan()) && z.im == T::ZERO {
            z
        } else {
            Self::from_polar(z.re.exp(), z.im)
        }
    }

    fn ln(z: Complex<T>) -> Complex<T> {
        Complex { re: Self::norm(z).ln(), im: Self::arg(z) }
    }

    fn sqrt(z: Complex<T>) -> Complex<T> {
        let two = T::ONE + T::ONE;
        if z.im == T::ZERO && z.re.is_sign_positive() {
            Complex { re: z.re.sqrt(), im: z.im }
        } else if z.im == T::ZERO {
            Complex { re: T::ZERO, im: (-z.re).sqrt().copysign(z.im) }
        } else if z.re == T::ZERO {
            let side = (z.im.abs() / two).sqrt();
            Complex { re: side, im: side.copysign(z.im) }
        } else {
            Self::from_polar(Self::norm(z).sqrt(), Self::arg(z) / two)
        }
    }

    fn powf(z: Complex<T>, exponent: T) -> Complex<T> {
        match exponent == T::ZERO {
            true => Complex { re: T::ONE, im: T::ZERO },
            false => Self::from_polar(Self::norm(z).powf(exponent), Self::arg(z) * exponent),
        }
    }

    fn powc(z: Complex<T>, exponent: Complex<T>) -> Complex<T> {
        match exponent.re == T::ZERO && exponent.im == T::ZERO {
            true => Complex { re: T::ONE, im: T::ZERO },
            false => Self::exp(Self::product(exponent, Self::ln(z))),
        }
    }

    fn sin(z: Complex<T>) -> Complex<T> {
        Complex { re: z.re.sin() * z.im.cosh(), im: z.re.cos() * z.im.sinh() }
    }

    fn cos(z: Complex<T>) -> Complex<T> {
        Complex { re: z.re.cos() * z.im.cosh(), im: -z.re.sin() * z.im.sinh() }
    }

    fn sinh(z: Complex<T>) -> Complex<T> {
        Complex { re: z.re.sinh() * z.im.cos(), im: z.re.cosh() * z.im.sin() }
    }

    fn cosh(z: Complex<T>) -> Complex<T> {
        Complex { re: z.re.cosh() * z.im.cos(), im: z.re.sinh() * z.im.sin() }
    }
}

/// The table of `num-complex`. Its methods are for one real type, or are generic.
#[doc(hidden)]
#[macro_export]
macro_rules! __complex_table {
    ($then:ident) => {
        $then! { module single {
            $crate::__complex_table!($then methods [] f32, Complex32);
            $crate::__complex_table!($then operators f32, Complex32);
        }}
        $then! { module double {
            $crate::__complex_table!($then methods [] f64, Complex64);
            $crate::__complex_table!($then operators f64, Complex64);
        }}
    };
    ($then:ident methods [$($generics:tt)*] $T:ident, $C:path) => {
        $then! { methods methods $($generics)*: $C, by Helpers<$T> {
            fn new(a: $T, b: $T) -> $C;
            fn i() -> $C;
            fn norm_sqr(this: &$C) -> $T;
            fn l1_norm(this: &$C) -> $T;
            fn scale(this: &$C, b: $T) -> $C;
            fn unscale(this: &$C, b: $T) -> $C;
            fn conj(this: &$C) -> $C;
            fn inv(this: &$C) -> $C;
            fn powu(this: &$C, b: u32) -> $C;
            fn powi(this: &$C, b: i32) -> $C;
            fn is_nan(this: $C) -> bool;
            fn is_infinite(this: $C) -> bool;
            fn is_finite(this: $C) -> bool;
            #[near] fn cis(a: $T) -> $C;
            #[near] fn from_polar(a: $T, b: $T) -> $C;
            #[near] fn norm(this: $C) -> $T;
            #[near] fn arg(this: $C) -> $T;
            #[near] fn to_polar(this: $C) -> ($T, $T);
            #[near] fn exp(this: $C) -> $C;
            #[near] fn ln(this: $C) -> $C;
            #[near] fn sqrt(this: $C) -> $C;
            #[near] fn powf(this: $C, b: $T) -> $C;
            #[near] fn powc(this: $C, b: $C) -> $C;
            #[near] fn sin(this: $C) -> $C;
            #[near] fn cos(this: $C) -> $C;
            #[near] fn sinh(this: $C) -> $C;
            #[near] fn cosh(this: $C) -> $C;
        }}
    };
    ($then:ident operators $T:ident, $C:path) => {
        $then! { operators arithmetic: $C, by Helpers<$T> {
            sum [$C] (+ +=) [$C] -> $C;
            difference [$C] (- -=) [$C] -> $C;
            product [$C] (* *=) [$C] -> $C;
            quotient [$C] (/ /=) [$C] -> $C;
            negative (-) [$C] -> $C;
            plus_real [$C] (+ +=) [$T] -> $C;
            minus_real [$C] (- -=) [$T] -> $C;
            times_real [$C] (* *=) [$T] -> $C;
            over_real [$C] (/ /=) [$T] -> $C;
            real_plus [$T] (+) [$C] -> $C;
            real_minus [$T] (-) [$C] -> $C;
            real_times [$T] (*) [$C] -> $C;
            real_over [$T] (/) [$C] -> $C;
        }}
        $then! { conversions conversions { Helpers<$T> => from_real($T) -> $C; } }
        $then! { traits traits: $C, by Helpers<$T> { Sum, Product } }
        $then! { operators equality: $C, by Builtin { equals [$C] (==) [$C] -> bool; } }
    };
}

pub mod twins {
    use super::*;

    // With a trait for each real type, `Complex::new` would be ambiguous.
    __complex_table!(twins methods [<T: Float>] T, Complex<T>);
    __complex_table!(twins operators f32, Complex32);
    __complex_table!(twins operators f64, Complex64);
}
