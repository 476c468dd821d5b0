//! What only `Mat4` has.

use super::Own;
use super::backend::USES_SSE2;
use crate::device;
use glam::{Mat3, Mat4, Quat, Vec3, Vec3A, Vec4};

/// The cofactors of a first column, whose other three these are.
#[device]
fn cofactors(a: Vec4, b: Vec4, c: Vec4) -> Vec4 {
    let (xy, xz, xw) = (b.x * c.y - b.y * c.x, b.x * c.z - b.z * c.x, b.x * c.w - b.w * c.x);
    let (yz, yw, zw) = (b.y * c.z - b.z * c.y, b.y * c.w - b.w * c.y, b.z * c.w - b.w * c.z);
    Vec4::new(
        a.y * zw - a.z * yw + a.w * yz,
        -(a.x * zw - a.z * xw + a.w * xz),
        a.x * yw - a.y * xw + a.w * xy,
        -(a.x * yz - a.y * xz + a.z * xy),
    )
}

#[device]
impl Own<Mat4> {
    pub fn transpose(it: &Mat4) -> Mat4 {
        let (a, b, c, d) = (it.x_axis, it.y_axis, it.z_axis, it.w_axis);
        Mat4 {
            x_axis: Vec4::new(a.x, b.x, c.x, d.x),
            y_axis: Vec4::new(a.y, b.y, c.y, d.y),
            z_axis: Vec4::new(a.z, b.z, c.z, d.z),
            w_axis: Vec4::new(a.w, b.w, c.w, d.w),
        }
    }

    pub fn determinant(it: &Mat4) -> f32 {
        let t = it.x_axis * cofactors(it.y_axis, it.z_axis, it.w_axis);
        if USES_SSE2 { (t.x + t.z) + (t.y + t.w) } else { t.x + t.y + t.z + t.w }
    }

    pub fn inverted(it: Mat4) -> Mat4 {
        let (a, b, c, d) = (it.x_axis, it.y_axis, it.z_axis, it.w_axis);
        let all = Mat4 {
            x_axis: cofactors(b, c, d),
            y_axis: -cofactors(a, c, d),
            z_axis: cofactors(a, b, d),
            w_axis: -cofactors(a, b, c),
        };
        all.transpose() * (1.0 / a.dot(all.x_axis))
    }

    pub fn from_mat3_translation(linear: Mat3, by: Vec3) -> Mat4 {
        Mat4 {
            x_axis: linear.x_axis.extend(0.0),
            y_axis: linear.y_axis.extend(0.0),
            z_axis: linear.z_axis.extend(0.0),
            w_axis: by.extend(1.0),
        }
    }

    pub fn from_mat3(linear: Mat3) -> Mat4 {
        Self::from_mat3_translation(linear, Vec3::ZERO)
    }

    pub fn from_translation(by: Vec3) -> Mat4 {
        Self::from_mat3_translation(Mat3::IDENTITY, by)
    }

    pub fn from_scale(scale: Vec3) -> Mat4 {
        Self::from_diagonal(scale.extend(1.0))
    }

    pub fn from_quat(rotation: Quat) -> Mat4 {
        Self::from_mat3(Mat3::from_quat(rotation))
    }

    pub fn from_rotation_translation(rotation: Quat, by: Vec3) -> Mat4 {
        Self::from_mat3_translation(Mat3::from_quat(rotation), by)
    }

    pub fn from_scale_rotation_translation(scale: Vec3, rotation: Quat, by: Vec3) -> Mat4 {
        let it = Self::from_rotation_translation(rotation, by);
        Self::from_cols(it.x_axis * scale.x, it.y_axis * scale.y, it.z_axis * scale.z, it.w_axis)
    }

    pub fn from_axis_angle(axis: Vec3, angle: f32) -> Mat4 {
        Self::from_mat3(Mat3::from_axis_angle(axis, angle))
    }

    pub fn from_rotation_x(angle: f32) -> Mat4 {
        Self::from_mat3(Mat3::from_rotation_x(angle))
    }

    pub fn from_rotation_y(angle: f32) -> Mat4 {
        Self::from_mat3(Mat3::from_rotation_y(angle))
    }

    pub fn from_rotation_z(angle: f32) -> Mat4 {
        Self::from_mat3(Mat3::from_rotation_z(angle))
    }

    pub fn transform_vector3(it: &Mat4, vector: Vec3) -> Vec3 {
        Mat3::from_mat4(*it) * vector
    }

    pub fn transform_point3(it: &Mat4, point: Vec3) -> Vec3 {
        Mat3::from_mat4(*it) * point + it.w_axis.truncate()
    }

    pub fn transform_vector3a(it: &Mat4, vector: Vec3A) -> Vec3A {
        Self::transform_vector3(it, vector.to_vec3()).to_vec3a()
    }

    pub fn transform_point3a(it: &Mat4, point: Vec3A) -> Vec3A {
        Self::transform_point3(it, point.to_vec3()).to_vec3a()
    }

    pub fn project_point3(it: &Mat4, point: Vec3) -> Vec3 {
        let image = it.x_axis * point.x + it.y_axis * point.y + it.z_axis * point.z + it.w_axis;
        image.truncate() / image.w
    }
}
