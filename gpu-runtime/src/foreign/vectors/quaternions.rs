//! `Quat`. Its sums and products are those of `Vec4` and `Vec3A`.

use super::Own;
use super::backend::{USES_NEON, USES_SIMD};
use super::space::rough_acos;
use crate::device;
use glam::{Quat, Vec3, Vec3A, Vec4};

#[device]
fn as_vec4(it: Quat) -> Vec4 {
    Vec4::new(it.x, it.y, it.z, it.w)
}

#[device]
impl Own<Quat> {
    pub fn default() -> Quat {
        Quat::IDENTITY
    }

    pub fn from_xyzw(x: f32, y: f32, z: f32, w: f32) -> Quat {
        let mut it = Quat::IDENTITY;
        (it.x, it.y, it.z, it.w) = (x, y, z, w);
        it
    }

    pub fn from_vec4(vector: Vec4) -> Quat {
        Self::from_xyzw(vector.x, vector.y, vector.z, vector.w)
    }

    pub fn from_array(array: [f32; 4]) -> Quat {
        Self::from_xyzw(array[0], array[1], array[2], array[3])
    }

    pub fn to_array(it: &Quat) -> [f32; 4] {
        [it.x, it.y, it.z, it.w]
    }

    pub fn xyz(it: Quat) -> Vec3 {
        Vec3 { x: it.x, y: it.y, z: it.z }
    }

    pub fn from_axis_angle(axis: Vec3, angle: f32) -> Quat {
        let (sin, cos) = (angle * 0.5).sin_cos();
        Self::from_vec4((axis * sin).extend(cos))
    }

    pub fn from_scaled_axis(axis: Vec3) -> Quat {
        let angle = axis.length();
        if angle == 0.0 { Quat::IDENTITY } else { Quat::from_axis_angle(axis / angle, angle) }
    }

    pub fn from_rotation_x(angle: f32) -> Quat {
        Self::from_xyzw((angle * 0.5).sin(), 0.0, 0.0, (angle * 0.5).cos())
    }

    pub fn from_rotation_y(angle: f32) -> Quat {
        Self::from_xyzw(0.0, (angle * 0.5).sin(), 0.0, (angle * 0.5).cos())
    }

    pub fn from_rotation_z(angle: f32) -> Quat {
        Self::from_xyzw(0.0, 0.0, (angle * 0.5).sin(), (angle * 0.5).cos())
    }

    pub fn to_axis_angle(it: Quat) -> (Vec3, f32) {
        let sin = it.xyz().length();
        if sin >= 1e-8 { (it.xyz() / sin, 2.0 * sin.atan2(it.w)) } else { (Vec3::X, 0.0) }
    }

    pub fn conjugate(it: Quat) -> Quat {
        Self::from_xyzw(-it.x, -it.y, -it.z, it.w)
    }

    pub fn inverse(it: Quat) -> Quat {
        Self::conjugate(it)
    }

    pub fn dot(a: Quat, b: Quat) -> f32 {
        as_vec4(a).dot(as_vec4(b))
    }

    pub fn length(it: Quat) -> f32 {
        as_vec4(it).length()
    }

    pub fn length_squared(it: Quat) -> f32 {
        as_vec4(it).length_squared()
    }

    pub fn normalize(it: Quat) -> Quat {
        Self::from_vec4(as_vec4(it).normalize())
    }

    pub fn is_normalized(it: Quat) -> bool {
        as_vec4(it).is_normalized()
    }

    pub fn is_finite(it: Quat) -> bool {
        as_vec4(it).is_finite()
    }

    pub fn is_nan(it: Quat) -> bool {
        as_vec4(it).is_nan()
    }

    pub fn angle_between(a: Quat, b: Quat) -> f32 {
        rough_acos(a.dot(b).abs()) * 2.0
    }

    pub fn lerp(from: Quat, to: Quat, share: f32) -> Quat {
        let cosine = from.dot(to);
        let is_negative = if USES_SIMD { cosine.is_sign_negative() } else { cosine < 0.0 };
        // SIMD code reads the sign of a NaN too, which x86 sets and ARM does not.
        let is_far = if cosine.is_nan() { !USES_NEON } else { is_negative };
        Self::from_vec4(
            as_vec4(from).lerp(as_vec4(if is_far { -to } else { to }), share).normalize(),
        )
    }

    pub fn mul_quat(a: Quat, b: Quat) -> Quat {
        let front = as_vec4(b) * a.w + Vec4::new(b.w, -b.z, b.y, -b.x) * a.x;
        let by_y = Vec4::new(b.z, b.w, -b.x, -b.y) * a.y;
        let by_z = Vec4::new(-b.y, b.x, b.w, -b.z) * a.z;
        Self::from_vec4(if USES_SIMD { front + (by_y + by_z) } else { front + by_y + by_z })
    }

    pub fn mul_vec3a(it: Quat, vector: Vec3A) -> Vec3A {
        let axis = Vec3A::new(it.x, it.y, it.z);
        let kept = vector * (it.w * it.w - axis.length_squared());
        kept + axis * (vector.dot(axis) * 2.0) + axis.cross(vector) * (it.w * 2.0)
    }

    pub fn mul_vec3(it: Quat, vector: Vec3) -> Vec3 {
        Self::mul_vec3a(it, vector.to_vec3a()).to_vec3()
    }

    pub fn rotated(it: Quat, vector: Vec3) -> Vec3 {
        it.mul_vec3(vector)
    }

    pub fn rotated_wide(it: Quat, vector: Vec3A) -> Vec3A {
        it.mul_vec3a(vector)
    }

    pub fn sum(a: Quat, b: Quat) -> Quat {
        Self::from_vec4(as_vec4(a) + as_vec4(b))
    }

    pub fn difference(a: Quat, b: Quat) -> Quat {
        Self::from_vec4(as_vec4(a) - as_vec4(b))
    }

    pub fn times_scalar(a: Quat, b: f32) -> Quat {
        Self::from_vec4(as_vec4(a) * b)
    }

    pub fn over_scalar(a: Quat, b: f32) -> Quat {
        Self::from_vec4(as_vec4(a) / b)
    }

    pub fn negative(it: Quat) -> Quat {
        Self::from_vec4(-as_vec4(it))
    }
}
