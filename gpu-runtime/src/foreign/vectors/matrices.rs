//! What all matrices have, and what only `Mat2` or `Mat3` has.

use super::Own;
use crate::device;
use glam::{Mat2, Mat3, Mat4, Quat, Vec2, Vec3, Vec3A, Vec4};

/// Takes the names that say the size, and each column with its lane, its number and its elements.
macro_rules! matrix {
    (
        $M:ident of $V:ident [$len:literal] $mul_vector:ident $mul_matrix:ident:
        $first_axis:ident $first_lane:ident + $($later_axis:ident $later_lane:ident)+;
        $($axis:ident $lane:ident $at:literal [$($element:literal $row:ident)*],)*
    ) => {
        #[device]
        impl Own<$M> {
            pub fn default() -> $M {
                $M::IDENTITY
            }

            pub fn from_cols($($axis: $V),*) -> $M {
                let mut it = $M::ZERO;
                $(it.$axis = $axis;)*
                it
            }

            pub fn from_cols_array(array: &[f32; $len]) -> $M {
                Self::from_cols($($V::new($(array[$element]),*)),*)
            }

            pub fn to_cols_array(it: &$M) -> [f32; $len] {
                [$($(it.$axis.$row,)*)*]
            }

            pub fn from_diagonal(diagonal: $V) -> $M {
                let mut it = $M::ZERO;
                $(it.$axis.$lane = diagonal.$lane;)*
                it
            }

            pub fn diagonal(it: &$M) -> $V {
                $V::new($(it.$axis.$lane),*)
            }

            pub fn col(it: &$M, index: usize) -> $V {
                match index {
                    $($at => it.$axis,)*
                    _ => panic!("index out of bounds"),
                }
            }

            pub fn row(it: &$M, index: usize) -> $V {
                it.transpose().col(index)
            }

            pub fn is_finite(it: &$M) -> bool {
                $(it.$axis.is_finite())&*
            }

            pub fn is_nan(it: &$M) -> bool {
                $(it.$axis.is_nan())|*
            }

            pub fn inverse(it: &$M) -> $M {
                Self::inverted(*it)
            }

            pub fn try_inverse(it: &$M) -> Option<$M> {
                let inverse = Self::inverted(*it);
                if inverse.is_finite() { Some(inverse) } else { None }
            }

            pub fn inverse_or_zero(it: &$M) -> $M {
                it.try_inverse().unwrap_or($M::ZERO)
            }

            pub fn $mul_vector(it: &$M, vector: $V) -> $V {
                *it * vector
            }

            pub fn $mul_matrix(a: &$M, b: &$M) -> $M {
                *a * *b
            }

            pub fn mul_scalar(it: &$M, scalar: f32) -> $M {
                *it * scalar
            }

            pub fn times_vector(it: $M, vector: $V) -> $V {
                it.$first_axis * vector.$first_lane $(+ it.$later_axis * vector.$later_lane)+
            }

            pub fn product(a: $M, b: $M) -> $M {
                Self::from_cols($(a * b.$axis),*)
            }

            pub fn sum(a: $M, b: $M) -> $M {
                Self::from_cols($(a.$axis + b.$axis),*)
            }

            pub fn difference(a: $M, b: $M) -> $M {
                Self::from_cols($(a.$axis - b.$axis),*)
            }

            pub fn negative(it: $M) -> $M {
                Self::from_cols($(-it.$axis),*)
            }

            pub fn times_scalar(a: $M, b: f32) -> $M {
                Self::from_cols($(a.$axis * b),*)
            }

            pub fn scalar_times(a: f32, b: $M) -> $M {
                b * a
            }

            pub fn over_scalar(a: $M, b: f32) -> $M {
                Self::from_cols($(a.$axis / b),*)
            }
        }
    };
}

matrix! {
    Mat2 of Vec2 [4] mul_vec2 mul_mat2: x_axis x + y_axis y;
    x_axis x 0 [0 x 1 y],
    y_axis y 1 [2 x 3 y],
}

matrix! {
    Mat3 of Vec3 [9] mul_vec3 mul_mat3: x_axis x + y_axis y z_axis z;
    x_axis x 0 [0 x 1 y 2 z],
    y_axis y 1 [3 x 4 y 5 z],
    z_axis z 2 [6 x 7 y 8 z],
}

matrix! {
    Mat4 of Vec4 [16] mul_vec4 mul_mat4: x_axis x + y_axis y z_axis z w_axis w;
    x_axis x 0 [0 x 1 y 2 z 3 w],
    y_axis y 1 [4 x 5 y 6 z 7 w],
    z_axis z 2 [8 x 9 y 10 z 11 w],
    w_axis w 3 [12 x 13 y 14 z 15 w],
}

#[device]
impl Own<Mat2> {
    pub fn transpose(it: &Mat2) -> Mat2 {
        let (a, b) = (it.x_axis, it.y_axis);
        Self::from_cols(Vec2 { x: a.x, y: b.x }, Vec2 { x: a.y, y: b.y })
    }

    pub fn determinant(it: &Mat2) -> f32 {
        it.x_axis.perp_dot(it.y_axis)
    }

    fn inverted(it: Mat2) -> Mat2 {
        let (a, b) = (it.x_axis, it.y_axis);
        let adjugate = Self::from_cols(Vec2 { x: b.y, y: -a.y }, Vec2 { x: -b.x, y: a.x });
        adjugate * (1.0 / it.determinant())
    }

    pub fn from_angle(angle: f32) -> Mat2 {
        let x_axis = Vec2::from_angle(angle);
        Self::from_cols(x_axis, x_axis.perp())
    }

    pub fn from_mat3(it: Mat3) -> Mat2 {
        Self::from_cols(it.x_axis.truncate(), it.y_axis.truncate())
    }
}

#[device]
impl Own<Mat3> {
    pub fn transpose(it: &Mat3) -> Mat3 {
        let (a, b, c) = (it.x_axis, it.y_axis, it.z_axis);
        Mat3 {
            x_axis: Vec3 { x: a.x, y: b.x, z: c.x },
            y_axis: Vec3 { x: a.y, y: b.y, z: c.y },
            z_axis: Vec3 { x: a.z, y: b.z, z: c.z },
        }
    }

    pub fn determinant(it: &Mat3) -> f32 {
        it.x_axis.dot(it.y_axis.cross(it.z_axis))
    }

    fn inverted(it: Mat3) -> Mat3 {
        let (a, b, c) = (it.x_axis, it.y_axis, it.z_axis);
        let cofactors = Mat3 { x_axis: b.cross(c), y_axis: c.cross(a), z_axis: a.cross(b) };
        cofactors.transpose() * (1.0 / a.dot(cofactors.x_axis))
    }

    pub fn times_wide_vector(it: Mat3, vector: Vec3A) -> Vec3A {
        (it * vector.to_vec3()).to_vec3a()
    }

    pub fn from_mat4(it: Mat4) -> Mat3 {
        Self::from_cols(it.x_axis.truncate(), it.y_axis.truncate(), it.z_axis.truncate())
    }

    pub fn from_quat(rotation: Quat) -> Mat3 {
        let twice = rotation.xyz() + rotation.xyz();
        let (x, y, z, w) =
            (twice * rotation.x, twice * rotation.y, twice * rotation.z, twice * rotation.w);
        Mat3 {
            x_axis: Vec3 { x: 1.0 - (y.y + z.z), y: x.y + w.z, z: x.z - w.y },
            y_axis: Vec3 { x: x.y - w.z, y: 1.0 - (x.x + z.z), z: y.z + w.x },
            z_axis: Vec3 { x: x.z + w.y, y: y.z - w.x, z: 1.0 - (x.x + y.y) },
        }
    }

    pub fn from_axis_angle(axis: Vec3, angle: f32) -> Mat3 {
        let (turn, cos) = (axis * angle.sin(), angle.cos());
        let rest = 1.0 - cos;
        let (x, y, z) = (axis * axis.x * rest, axis * axis.y * rest, axis * axis.z * rest);
        Mat3 {
            x_axis: Vec3 { x: x.x + cos, y: x.y + turn.z, z: x.z - turn.y },
            y_axis: Vec3 { x: x.y - turn.z, y: y.y + cos, z: y.z + turn.x },
            z_axis: Vec3 { x: x.z + turn.y, y: y.z - turn.x, z: z.z + cos },
        }
    }

    pub fn from_rotation_x(angle: f32) -> Mat3 {
        let (sin, cos) = angle.sin_cos();
        Self::from_cols(Vec3::X, Vec3::new(0.0, cos, sin), Vec3::new(0.0, -sin, cos))
    }

    pub fn from_rotation_y(angle: f32) -> Mat3 {
        let (sin, cos) = angle.sin_cos();
        Self::from_cols(Vec3::new(cos, 0.0, -sin), Vec3::Y, Vec3::new(sin, 0.0, cos))
    }

    pub fn from_rotation_z(angle: f32) -> Mat3 {
        let (sin, cos) = angle.sin_cos();
        Self::from_cols(Vec3::new(cos, sin, 0.0), Vec3::new(-sin, cos, 0.0), Vec3::Z)
    }

    pub fn from_angle(angle: f32) -> Mat3 {
        Self::from_rotation_z(angle)
    }

    pub fn from_scale(scale: Vec2) -> Mat3 {
        Self::from_diagonal(scale.extend(1.0))
    }

    pub fn from_translation(by: Vec2) -> Mat3 {
        Self::from_cols(Vec3::X, Vec3::Y, by.extend(1.0))
    }

    pub fn transform_vector2(it: &Mat3, vector: Vec2) -> Vec2 {
        it.x_axis.truncate() * vector.x + it.y_axis.truncate() * vector.y
    }

    pub fn transform_point2(it: &Mat3, point: Vec2) -> Vec2 {
        Self::transform_vector2(it, point) + it.z_axis.truncate()
    }
}
