//! The fields of glam's types, also of those that have them behind a `Deref`.

use crate::device;
use crate::foreign::stored::Foreign;

macro_rules! stand_ins {
    ($($name:ident { $($visibility:vis $field:ident),*: $ty:ty })*) => {$(
        #[device]
        #[derive(Clone, Copy)]
        #[repr(C)]
        pub struct $name {
            $($visibility $field: $ty,)*
        }

        // SAFETY: in each of its builds glam lays out these fields in this order, with no padding.
        same_bytes!(unsafe glam::$name as $name);
    )*};
}

stand_ins! {
    Vec2 { pub x, pub y: f32 }
    Vec3 { pub x, pub y, pub z: f32 }
    Vec3A { pub x, pub y, pub z, unused: f32 }
    Vec4 { pub x, pub y, pub z, pub w: f32 }
    IVec2 { pub x, pub y: i32 }
    IVec3 { pub x, pub y, pub z: i32 }
    IVec4 { pub x, pub y, pub z, pub w: i32 }
    UVec2 { pub x, pub y: u32 }
    UVec3 { pub x, pub y, pub z: u32 }
    UVec4 { pub x, pub y, pub z, pub w: u32 }
    BVec2 { pub x, pub y: bool }
    BVec3 { pub x, pub y, pub z: bool }
    BVec4 { pub x, pub y, pub z, pub w: bool }
    Quat { pub x, pub y, pub z, pub w: f32 }
    Mat2 { pub x_axis, pub y_axis: glam::Vec2 }
    Mat3 { pub x_axis, pub y_axis, pub z_axis: glam::Vec3 }
    Mat4 { pub x_axis, pub y_axis, pub z_axis, pub w_axis: glam::Vec4 }
}

/// The bytes of a SIMD mask differ between builds, so kernels hold it as a plain one.
macro_rules! simd_masks {
    ($($name:ident as $plain:ident,)*) => {$(
        // SAFETY: it does not claim the same bytes.
        unsafe impl Foreign for glam::$name {
            type StandIn = glam::$plain;
            type Alignment = ();
            const HAS_SAME_BYTES: bool = false;

            #[inline]
            fn to_stand_in(value: &Self) -> glam::$plain {
                glam::$plain::from_array((*value).into())
            }

            #[inline]
            fn from_stand_in(value: &glam::$plain) -> Self {
                Self::from_array((*value).into())
            }
        }

        element!(glam::$name);
    )*};
}

simd_masks! {
    BVec3A as BVec3,
    BVec4A as BVec4,
}

zero_by_default!(glam::Vec2, glam::Vec3, glam::Vec3A, glam::Vec4);
zero_by_default!(glam::IVec2, glam::IVec3, glam::IVec4, glam::UVec2, glam::UVec3, glam::UVec4);
zero_by_default!(glam::BVec2, glam::BVec3, glam::BVec3A, glam::BVec4, glam::BVec4A);
