//! What only vectors in the plane or in space have.
#![allow(clippy::approx_constant, reason = "glam's polynomial starts one step below `FRAC_PI_2`")]

use super::Own;
use super::floats::{FloatVector, Floats};
use crate::device;
use glam::{IVec2, IVec3, Vec2};
use std::marker::PhantomData;

/// The polynomial that glam has in place of `acos`.
#[device]
pub fn rough_acos(cosine: f32) -> f32 {
    let x = if cosine.abs() > 1.0 { 1.0 } else { cosine.abs() };
    let upper = 0.030_891_88 + x * (-0.017_088_126 + x * (0.006_670_09 + x * -0.001_262_491_1));
    let lower = -0.214_598_8 + x * (0.088_978_99 + x * (-0.050_174_303 + x * upper));
    let angle = (1.570_796_3 + x * lower) * (1.0 - x).sqrt();
    if cosine >= 0.0 { angle } else { std::f32::consts::PI - angle }
}

pub struct Space<V>(PhantomData<V>);

#[device]
impl<V: FloatVector> Space<V> {
    /// `a * b - c * d`, as a cross product rounds it.
    fn crossed(a: f32, b: f32, c: f32, d: f32) -> f32 {
        if V::FUSES { (-c).mul_add(d, a * b) } else { a * b - c * d }
    }

    pub fn cross(a: V, b: V) -> V {
        let (a, b) = (a.lanes(), b.lanes());
        let x = Self::crossed(a.1, b.2, a.2, b.1);
        V::of(x, Self::crossed(a.2, b.0, a.0, b.2), Self::crossed(a.0, b.1, a.1, b.0), x)
    }

    pub fn angle_between(a: V, b: V) -> f32 {
        rough_acos(Floats::<V>::dot(a, b) / (Floats::<V>::length(a) * Floats::<V>::length(b)))
    }

    pub fn any_orthonormal_pair(normal: V) -> (V, V) {
        let (x, y, z, _) = normal.lanes();
        let side = z.signum();
        let scale = -1.0 / (side + z);
        let mixed = x * y * scale;
        (
            V::of(1.0 + side * x * x * scale, side * mixed, -side * x, 0.0),
            V::of(mixed, side + y * y * scale, -y, 0.0),
        )
    }

    pub fn any_orthonormal_vector(normal: V) -> V {
        Self::any_orthonormal_pair(normal).1
    }
}

macro_rules! plane {
    ($($V:ident $T:ident)*) => {$(
        #[device]
        impl Own<$V> {
            pub fn perp(vector: $V) -> $V {
                $V { x: -vector.y, y: vector.x }
            }

            pub fn perp_dot(a: $V, b: $V) -> $T {
                a.x * b.y - a.y * b.x
            }

            pub fn rotate(a: $V, b: $V) -> $V {
                $V { x: a.x * b.x - a.y * b.y, y: a.y * b.x + a.x * b.y }
            }
        }
    )*};
}

plane!(Vec2 f32 IVec2 i32);

#[device]
impl Own<Vec2> {
    pub fn from_angle(angle: f32) -> Vec2 {
        Vec2 { x: angle.cos(), y: angle.sin() }
    }

    pub fn to_angle(vector: Vec2) -> f32 {
        vector.y.atan2(vector.x)
    }

    pub fn angle_to(from: Vec2, to: Vec2) -> f32 {
        Space::<Vec2>::angle_between(from, to) * from.perp_dot(to).signum()
    }
}

#[device]
impl Own<IVec3> {
    pub fn cross(a: IVec3, b: IVec3) -> IVec3 {
        IVec3 { x: a.y * b.z - a.z * b.y, y: a.z * b.x - a.x * b.z, z: a.x * b.y - a.y * b.x }
    }
}
