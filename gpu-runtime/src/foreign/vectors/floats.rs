//! The vectors of `f32`.

use super::backend::{FUSES, USES_NEON, USES_SIMD, USES_SSE2};
use super::lanes::{Numbers, Vector};
use crate::device;
use glam::{Vec2, Vec3, Vec3A, Vec4};
use std::marker::PhantomData;
use std::ops::{Add, Div, Mul, Sub};

#[device]
pub trait FloatVector:
    Vector<f32>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Mul<f32, Output = Self>
    + Div<f32, Output = Self>
{
    /// Whether glam has SIMD code for it.
    const IS_WIDE: bool;
    const IS_SIMD: bool = Self::IS_WIDE && USES_SIMD;
    const IS_SSE2: bool = Self::IS_WIDE && USES_SSE2;
    const IS_FULL_SSE2: bool = Self::HAS_W && USES_SSE2;
    const FUSES: bool = Self::IS_WIDE && FUSES;
    /// SSE2 rounds by way of an integer, whose zero has no sign. Adding -0.0 changes nothing.
    const ROUNDED_ZERO: f32 = if Self::IS_SSE2 { 0.0 } else { -0.0 };
}

macro_rules! float_vectors {
    ($($V:ident $is_wide:literal)*) => {$(
        #[device]
        impl FloatVector for $V {
            const IS_WIDE: bool = $is_wide;
        }
    )*};
}

float_vectors!(Vec2 false Vec3 false Vec3A true Vec4 true);

pub struct Floats<V>(PhantomData<V>);

lanewise! {
    impl[V: FloatVector] Floats<V> {
        fn abs(a: V) -> V = a.abs();
        fn signum(a: V) -> V = a.signum();
        fn copysign(a: V, b: V) -> V = a.copysign(b);
        fn recip(a: V) -> V = 1.0 / a;
        fn sqrt(a: V) -> V = a.sqrt();
        fn mul_add(a: V, b: V, c: V) -> V = a.mul_add(b, c);
        fn div_euclid(a: V, b: V) -> V = a.div_euclid(b);
        fn rem_euclid(a: V, b: V) -> V = a.rem_euclid(b);
        fn floor(a: V) -> V = a.floor() + V::ROUNDED_ZERO;
        fn ceil(a: V) -> V = a.ceil() + V::ROUNDED_ZERO;
        fn round(a: V) -> V = a.round() + V::ROUNDED_ZERO;
        fn trunc(a: V) -> V = a.trunc() + V::ROUNDED_ZERO;
        fn step(edge: V, a: V) -> V = if a < edge { 0.0 } else { 1.0 };
        fn saturate(a: V) -> V = if a > 0.0 { a.min(1.0) } else { 0.0 };
        fn exp(a: V) -> V = a.exp();
        fn exp2(a: V) -> V = a.exp2();
        fn ln(a: V) -> V = a.ln();
        fn log2(a: V) -> V = a.log2();
        fn sin(a: V) -> V = a.sin();
        fn cos(a: V) -> V = a.cos();
        fn powf(a: V; exponent: f32) -> V = a.powf(exponent);
    }
}

/// What is computed from each lane alone.
#[device]
impl<V: FloatVector> Floats<V> {
    /// SIMD code rounds the quotient down, and not towards zero.
    pub fn remainder(a: V, b: V) -> V {
        if V::IS_SIMD { a - Self::floor(a / b) * b } else { Numbers::<V, f32>::remainder(a, b) }
    }

    pub fn modulo_scalar(a: V, b: f32) -> V {
        Self::remainder(a, V::of(b, b, b, b))
    }

    pub fn scalar_modulo(a: f32, b: V) -> V {
        Self::remainder(V::of(a, a, a, a), b)
    }

    pub fn fract(vector: V) -> V {
        vector - Self::trunc(vector)
    }

    pub fn fract_gl(vector: V) -> V {
        vector - Self::floor(vector)
    }

    pub fn lerp(from: V, to: V, share: f32) -> V {
        from * (1.0 - share) + to * share
    }

    pub fn midpoint(a: V, b: V) -> V {
        (a + b) * 0.5
    }

    pub fn smoothstep(vector: V, low: V, high: V) -> V {
        let share = Self::saturate((vector - low) / (high - low));
        share * share * (V::of(3.0, 3.0, 3.0, 3.0) - share * 2.0)
    }

    pub fn is_finite(vector: V) -> bool {
        let (x, y, z, w) = vector.lanes();
        x.is_finite() & y.is_finite() & z.is_finite() & w.is_finite()
    }

    pub fn is_nan(vector: V) -> bool {
        let (x, y, z, w) = vector.lanes();
        x.is_nan() | y.is_nan() | z.is_nan() | w.is_nan()
    }

    pub fn abs_diff_eq(a: V, b: V, most: f32) -> bool {
        let (x, y, z, w) = V::lanes(Self::abs(a - b));
        (x <= most) & (y <= most) & (z <= most) & (w <= most)
    }

    pub fn equals(a: V, b: V) -> bool {
        let (a, b) = (a.lanes(), b.lanes());
        (a.0 == b.0) & (a.1 == b.1) & (a.2 == b.2) & (a.3 == b.3)
    }
}

/// What combines the lanes, in the order of each instruction set.
#[device]
impl<V: FloatVector> Floats<V> {
    pub fn element_sum(vector: V) -> f32 {
        let (x, y, z, w) = vector.lanes();
        if V::IS_SIMD {
            (x + y) + (z + if V::HAS_W { w } else { 0.0 })
        } else {
            Numbers::<V, f32>::total(vector)
        }
    }

    pub fn element_product(vector: V) -> f32 {
        let (x, y, z, w) = vector.lanes();
        if V::IS_FULL_SSE2 { (x * y) * (z * w) } else { Numbers::<V, f32>::volume(vector) }
    }

    pub fn dot(a: V, b: V) -> f32 {
        let (a, b) = (a.lanes(), b.lanes());
        let (x, y, z, w) = (a.0 * b.0, a.1 * b.1, a.2 * b.2, a.3 * b.3);
        if V::IS_FULL_SSE2 {
            (x + z) + (y + w)
        } else if V::HAS_W {
            if USES_NEON { (x + y) + (z + w) } else { x + y + z + w }
        } else if V::HAS_Z {
            x + y + z
        } else {
            x + y
        }
    }
}

/// Lengths and directions.
#[device]
impl<V: FloatVector> Floats<V> {
    pub fn length_squared(vector: V) -> f32 {
        Self::dot(vector, vector)
    }

    pub fn length(vector: V) -> f32 {
        Self::dot(vector, vector).sqrt()
    }

    pub fn length_recip(vector: V) -> f32 {
        1.0 / Self::length(vector)
    }

    pub fn distance_squared(a: V, b: V) -> f32 {
        Self::length_squared(a - b)
    }

    pub fn distance(a: V, b: V) -> f32 {
        Self::length(a - b)
    }

    pub fn is_normalized(vector: V) -> bool {
        (Self::length_squared(vector) - 1.0).abs() <= 2e-4
    }

    pub fn normalize(vector: V) -> V {
        let length = Self::length(vector);
        if V::IS_SSE2 { vector / length } else { vector * (1.0 / length) }
    }

    pub fn try_normalize(vector: V) -> Option<V> {
        let scale = Self::length_recip(vector);
        if 0.0 < scale && scale < f32::INFINITY { Some(vector * scale) } else { None }
    }

    pub fn normalize_or(vector: V, otherwise: V) -> V {
        let scale = Self::length_recip(vector);
        if 0.0 < scale && scale < f32::INFINITY { vector * scale } else { otherwise }
    }

    pub fn normalize_or_zero(vector: V) -> V {
        Self::normalize_or(vector, V::of(0.0, 0.0, 0.0, 0.0))
    }

    pub fn clamp_length(vector: V, least: f32, most: f32) -> V {
        let square = Self::length_squared(vector);
        let is_short = square < least * least;
        match is_short || square > most * most {
            true => vector / square.sqrt() * if is_short { least } else { most },
            false => vector,
        }
    }

    pub fn clamp_length_min(vector: V, least: f32) -> V {
        Self::clamp_length(vector, least, f32::INFINITY)
    }

    pub fn clamp_length_max(vector: V, most: f32) -> V {
        Self::clamp_length(vector, 0.0, most)
    }

    pub fn move_towards(from: V, to: V, step: f32) -> V {
        let way = to - from;
        let left = Self::length(way);
        if left <= step || left <= 1e-4 { to } else { from + way / left * step }
    }

    pub fn project_onto(vector: V, line: V) -> V {
        line * (Self::dot(vector, line) / Self::dot(line, line))
    }

    pub fn project_onto_normalized(vector: V, line: V) -> V {
        line * Self::dot(vector, line)
    }

    pub fn reject_from(vector: V, line: V) -> V {
        vector - Self::project_onto(vector, line)
    }

    pub fn reject_from_normalized(vector: V, line: V) -> V {
        vector - Self::project_onto_normalized(vector, line)
    }

    pub fn reflect(ray: V, normal: V) -> V {
        ray - normal * (2.0 * Self::dot(ray, normal))
    }

    pub fn refract(ray: V, normal: V, ratio: f32) -> V {
        let cosine = Self::dot(normal, ray);
        let square = 1.0 - ratio * ratio * (1.0 - cosine * cosine);
        match square >= 0.0 {
            true => ray * ratio - normal * (ratio * cosine + square.sqrt()),
            false => V::of(0.0, 0.0, 0.0, 0.0),
        }
    }
}
