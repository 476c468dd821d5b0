//! Random arguments for the rows of a table.

use crate::random::Random;
use glam::*;
use half::{bf16, f16};
use num_complex::Complex;

/// Which numbers a sample may hold. Each kind includes those above it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Numbers {
    Ordinary,
    /// Zeros, ties, infinities and NaN.
    Special,
    /// The very small and the very large.
    Extreme,
}

pub trait Sample {
    fn sample(random: &mut Random, numbers: Numbers) -> Self;
}

macro_rules! samples {
    (|$random:ident, $numbers:ident| $($($ty:ty),* => $value:expr;)*) => {$($(
        impl Sample for $ty {
            #[allow(unused_variables)]
            fn sample($random: &mut Random, $numbers: Numbers) -> Self {
                $value
            }
        }
    )*)*};
}

const SPECIAL: [f64; 9] = [0.0, 0.0, 0.0, 0.5, 1.0, 1.5, 2.5, f64::INFINITY, f64::NAN];
const EXTREME: [f64; 8] = [1e-40, 1e-20, 1e-5, 0.499_999_97, 8_388_607.5, 8_388_608.0, 3e9, 1e30];

samples! {
    |random, numbers|
    f64 => random.pick(&[1.0, -1.0]) * match random.below(4) {
        0 | 1 if numbers >= Numbers::Special => random.pick(&SPECIAL),
        2 if numbers == Numbers::Extreme => random.pick(&EXTREME),
        _ => random.next() as f64 / u64::MAX as f64 * random.pick(&[1.0, 4.0]),
    };
    f32 => f64::sample(random, numbers) as f32;
    f16, bf16 => Self::from_f32(f32::sample(random, numbers));
    i32 => match numbers == Numbers::Extreme && random.one_in(4) {
        true => random.edgy() as i32,
        false => random.below(41) as i32 - 12,
    };
    u32 => i32::sample(random, numbers).unsigned_abs();
    u8, u16 => random.next() as Self;
    usize => random.below(5);
    bool => random.one_in(2);
    Vec2, Vec3, Vec3A, Vec4, IVec2, IVec3, IVec4, UVec2, UVec3, UVec4, Quat,
    BVec2, BVec3, BVec3A, BVec4, BVec4A => Self::from_array(Sample::sample(random, numbers));
    Mat2, Mat3, Mat4 => Self::from_cols_array(&Sample::sample(random, numbers));
    Complex<f32>, Complex<f64> => Self::new(Sample::sample(random, numbers), Sample::sample(random, numbers));
}

impl<T: Sample, const N: usize> Sample for [T; N] {
    fn sample(random: &mut Random, numbers: Numbers) -> Self {
        std::array::from_fn(|_| T::sample(random, numbers))
    }
}

macro_rules! tuples {
    ($(($($field:ident)*))*) => {$(
        impl<$($field: Sample),*> Sample for ($($field,)*) {
            fn sample(random: &mut Random, numbers: Numbers) -> Self {
                ($($field::sample(random, numbers),)*)
            }
        }
    )*};
}

tuples!((A) (A B) (A B C) (A B C D) (A B C D E));
