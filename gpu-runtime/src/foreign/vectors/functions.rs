//! The hidden types of `vec3` and its kin, which `#[device]` would have put beside them.
//!
//! The macros take one of these where a function of that name has none of its own.
#![allow(non_camel_case_types)]

use crate::kernel::{Helper, Slot, item_of, stub};
use glam::{IVec2, IVec3, IVec4, Mat2, Mat3, Mat4, Quat, UVec2, UVec3, UVec4};
use glam::{Vec2, Vec3, Vec3A, Vec4};

macro_rules! functions {
    ($($name:ident($($part:ident)*: $ty:ident) = $output:ident::$method:ident;)*) => {
        mod helpers {
            use glam::{IVec2, IVec3, IVec4, Mat2, Mat3, Mat4, Quat, UVec2, UVec3, UVec4};
            use glam::{Vec2, Vec3, Vec3A, Vec4};

            $(#[crate::device]
            pub fn $name($($part: $ty),*) -> $output {
                $output::$method($($part),*)
            })*
        }

        $(pub struct $name {}

        impl $name {
            pub const RECURSION_IS_NOT_SUPPORTED_USE_A_LOOP: () = ();

            pub fn __bind(self, $($part: $ty),*) -> ($output, impl Helper) {
                (stub(), helpers::$name {}.__bind($($part),*).1)
            }

            pub fn __is_named<H, F: 'static>(_: Slot<H>, named: F) -> bool {
                item_of(named) == item_of(glam::$name)
            }
        })*
    };
}

functions! {
    vec2(x y: f32) = Vec2::new;
    vec3(x y z: f32) = Vec3::new;
    vec3a(x y z: f32) = Vec3A::new;
    vec4(x y z w: f32) = Vec4::new;
    ivec2(x y: i32) = IVec2::new;
    ivec3(x y z: i32) = IVec3::new;
    ivec4(x y z w: i32) = IVec4::new;
    uvec2(x y: u32) = UVec2::new;
    uvec3(x y z: u32) = UVec3::new;
    uvec4(x y z w: u32) = UVec4::new;
    quat(x y z w: f32) = Quat::from_xyzw;
    mat2(x y: Vec2) = Mat2::from_cols;
    mat3(x y z: Vec3) = Mat3::from_cols;
    mat4(x y z w: Vec4) = Mat4::from_cols;
}
