//! The table of the quaternion and the matrices.

/// The table of glam's quaternion and matrices.
#[doc(hidden)]
#[macro_export]
macro_rules! __glam_transforms {
    ($then:ident) => {
        $then! { module quat {
            $crate::__glam_rows!($then equality Quat);
            $then! { methods own: Quat, by Own<Quat> {
                fn default() -> Quat;
                fn from_xyzw(x: f32, y: f32, z: f32, w: f32) -> Quat;
                fn from_vec4(a: Vec4) -> Quat;
                fn from_array(a: [f32; 4]) -> Quat;
                fn to_array(this: &Quat) -> [f32; 4];
                fn xyz(this: Quat) -> Vec3;
                fn conjugate(this: Quat) -> Quat;
                #[asserts] fn inverse(this: Quat) -> Quat;
                fn dot(this: Quat, b: Quat) -> f32;
                fn length(this: Quat) -> f32;
                fn length_squared(this: Quat) -> f32;
                #[asserts] fn normalize(this: Quat) -> Quat;
                fn is_normalized(this: Quat) -> bool;
                fn is_finite(this: Quat) -> bool;
                fn is_nan(this: Quat) -> bool;
                #[asserts] fn angle_between(this: Quat, b: Quat) -> f32;
                #[asserts] fn lerp(this: Quat, b: Quat, c: f32) -> Quat;
                fn mul_quat(this: Quat, b: Quat) -> Quat;
                #[asserts] fn mul_vec3(this: Quat, b: Vec3) -> Vec3;
                #[asserts] fn mul_vec3a(this: Quat, b: Vec3A) -> Vec3A;
                #[near] #[asserts] fn from_axis_angle(a: Vec3, b: f32) -> Quat;
                #[near] fn from_scaled_axis(a: Vec3) -> Quat;
                #[near] fn from_rotation_x(a: f32) -> Quat;
                #[near] fn from_rotation_y(a: f32) -> Quat;
                #[near] fn from_rotation_z(a: f32) -> Quat;
                #[near] fn to_axis_angle(this: Quat) -> (Vec3, f32);
            }}
            $then! { operators arithmetic: Quat, by Own<Quat> {
                sum [Quat] (+ +=) [Quat] -> Quat;
                difference [Quat] (- -=) [Quat] -> Quat;
                mul_quat [Quat] (* *=) [Quat] -> Quat;
                rotated [Quat] (*) [Vec3] -> Vec3;
                rotated_wide [Quat] (*) [Vec3A] -> Vec3A;
                times_scalar [Quat] (* *=) [f32] -> Quat;
                over_scalar [Quat] (/ /=) [f32] -> Quat;
                negative (-) [Quat] -> Quat;
            }}
        }}
        $then! { module mat2 {
            $crate::__glam_transforms!($then Mat2 of Vec2 [4] mul_vec2 mul_mat2: x y {
                fn from_mat3(a: Mat3) -> Mat2;
                #[near] fn from_angle(a: f32) -> Mat2;
            } {});
        }}
        $then! { module mat3 {
            $crate::__glam_transforms!($then Mat3 of Vec3 [9] mul_vec3 mul_mat3: x y z {
                fn from_mat4(a: Mat4) -> Mat3;
                fn from_translation(a: Vec2) -> Mat3;
                #[asserts] fn from_scale(a: Vec2) -> Mat3;
                #[asserts] fn from_quat(a: Quat) -> Mat3;
                #[asserts] fn transform_point2(this: &Mat3, b: Vec2) -> Vec2;
                #[asserts] fn transform_vector2(this: &Mat3, b: Vec2) -> Vec2;
                #[near] fn from_angle(a: f32) -> Mat3;
                #[near] #[asserts] fn from_axis_angle(a: Vec3, b: f32) -> Mat3;
                #[near] fn from_rotation_x(a: f32) -> Mat3;
                #[near] fn from_rotation_y(a: f32) -> Mat3;
                #[near] fn from_rotation_z(a: f32) -> Mat3;
            } {
                times_wide_vector [Mat3] (*) [Vec3A] -> Vec3A;
            });
        }}
        $then! { module mat4 {
            $crate::__glam_transforms!($then Mat4 of Vec4 [16] mul_vec4 mul_mat4: x y z w {
                fn from_mat3(a: Mat3) -> Mat4;
                fn from_mat3_translation(a: Mat3, b: Vec3) -> Mat4;
                fn from_translation(a: Vec3) -> Mat4;
                #[asserts] fn from_scale(a: Vec3) -> Mat4;
                #[asserts] fn from_quat(a: Quat) -> Mat4;
                #[asserts] fn from_rotation_translation(a: Quat, b: Vec3) -> Mat4;
                #[asserts] fn from_scale_rotation_translation(a: Vec3, b: Quat, c: Vec3) -> Mat4;
                #[asserts] fn transform_point3(this: &Mat4, b: Vec3) -> Vec3;
                #[asserts] fn transform_vector3(this: &Mat4, b: Vec3) -> Vec3;
                #[asserts] fn transform_point3a(this: &Mat4, b: Vec3A) -> Vec3A;
                #[asserts] fn transform_vector3a(this: &Mat4, b: Vec3A) -> Vec3A;
                fn project_point3(this: &Mat4, b: Vec3) -> Vec3;
                #[near] #[asserts] fn from_axis_angle(a: Vec3, b: f32) -> Mat4;
                #[near] fn from_rotation_x(a: f32) -> Mat4;
                #[near] fn from_rotation_y(a: f32) -> Mat4;
                #[near] fn from_rotation_z(a: f32) -> Mat4;
            } {});
        }}
    };
    (
        $then:ident $M:ident of $V:ident [$len:literal] $mul_vector:ident $mul_matrix:ident:
        $($column:ident)* { $($methods:tt)* } { $($operators:tt)* }
    ) => {
        $crate::__glam_rows!($then equality $M);
        $then! { methods own: $M, by Own<$M> {
            fn default() -> $M;
            fn from_cols($($column: $V),*) -> $M;
            fn from_cols_array(a: &[f32; $len]) -> $M;
            fn to_cols_array(this: &$M) -> [f32; $len];
            fn from_diagonal(a: $V) -> $M;
            fn diagonal(this: &$M) -> $V;
            fn col(this: &$M, b: usize) -> $V;
            fn row(this: &$M, b: usize) -> $V;
            fn is_finite(this: &$M) -> bool;
            fn is_nan(this: &$M) -> bool;
            fn transpose(this: &$M) -> $M;
            fn determinant(this: &$M) -> f32;
            #[asserts] fn inverse(this: &$M) -> $M;
            fn try_inverse(this: &$M) -> Option<$M>;
            fn inverse_or_zero(this: &$M) -> $M;
            fn mul_scalar(this: &$M, b: f32) -> $M;
            fn $mul_vector(this: &$M, b: $V) -> $V;
            fn $mul_matrix(this: &$M, b: &$M) -> $M;
            $($methods)*
        }}
        $then! { operators arithmetic: $M, by Own<$M> {
            sum [$M] (+ +=) [$M] -> $M;
            difference [$M] (- -=) [$M] -> $M;
            product [$M] (* *=) [$M] -> $M;
            times_vector [$M] (*) [$V] -> $V;
            times_scalar [$M] (* *=) [f32] -> $M;
            scalar_times [f32] (*) [$M] -> $M;
            over_scalar [$M] (/ /=) [f32] -> $M;
            negative (-) [$M] -> $M;
            $($operators)*
        }}
    };
}
