//! Makes vectors and masks of their lanes, and of each other.

use super::Own;
use super::lanes::Vector;
use crate::device;
use glam::*;

/// Takes each type's own lanes, and for each that it lacks a parameter's name and the first lane.
macro_rules! shapes {
    (literal $V:ident $array:tt [$($lane:ident $at:literal),*] $lacked:tt) => {
        shapes!($V $array [$($lane $at),*] $lacked { $V { $($lane),* } });
    };
    // A SIMD vector has no literal.
    (simd $V:ident $array:tt [$($lane:ident $at:literal),*] $lacked:tt) => {
        shapes!($V $array [$($lane $at),*] $lacked {
            let mut vector = <$V>::default();
            $(vector.$lane = $lane;)*
            vector
        });
    };
    (
        $V:ident [$T:ident; $len:literal] [$($lane:ident $at:literal),*]
        [$($lacked:ident $first:ident),*] { $($made:tt)* }
    ) => {
        #[device]
        impl Vector<$T> for $V {
            const LANES: usize = $len;

            fn lanes(self) -> ($T, $T, $T, $T) {
                ($(self.$lane,)* $(self.$first,)*)
            }

            fn of($($lane: $T,)* $($lacked: $T,)*) -> Self {
                $($made)*
            }
        }

        #[device]
        impl Own<$V> {
            pub fn new($($lane: $T),*) -> $V {
                $($made)*
            }

            pub fn from_array(array: [$T; $len]) -> $V {
                Self::new($(array[$at]),*)
            }

            pub fn to_array(vector: &$V) -> [$T; $len] {
                [$(vector.$lane),*]
            }
        }
    };
    ($($T:ident: $two:ident, $three:ident, $kind:ident $four:ident;)*) => {$(
        shapes!(literal $two [$T; 2] [x 0, y 1] [_z x, _w x]);
        shapes!(literal $three [$T; 3] [x 0, y 1, z 2] [_w x]);
        shapes!($kind $four [$T; 4] [x 0, y 1, z 2, w 3] []);
    )*};
}

shapes!(simd Vec3A [f32; 3] [x 0, y 1, z 2] [_w x]);
shapes! {
    f32: Vec2, Vec3, simd Vec4;
    i32: IVec2, IVec3, literal IVec4;
    u32: UVec2, UVec3, literal UVec4;
    bool: BVec2, BVec3, literal BVec4;
}

/// Each function makes a vector of some lanes of its first parameter, and of any other.
macro_rules! conversions {
    ($($V:ident { $(fn $name:ident($($lane:ident)* $(+ $more:ident)?) -> $output:ident of $T:ident;)* })*) => {$(
        #[device]
        #[allow(clippy::unnecessary_cast)]
        impl Own<$V> {$(
            pub fn $name(vector: $V $(, $more: $T)?) -> $output {
                $output::new($(vector.$lane as $T,)* $($more)?)
            }
        )*}
    )*};
}

conversions! {
    Vec2 {
        fn extend(x y + z) -> Vec3 of f32;
        fn as_ivec2(x y) -> IVec2 of i32;
        fn as_uvec2(x y) -> UVec2 of u32;
    }
    Vec3 {
        fn extend(x y z + w) -> Vec4 of f32;
        fn truncate(x y) -> Vec2 of f32;
        fn to_vec3a(x y z) -> Vec3A of f32;
        fn as_ivec3(x y z) -> IVec3 of i32;
        fn as_uvec3(x y z) -> UVec3 of u32;
    }
    Vec3A {
        fn extend(x y z + w) -> Vec4 of f32;
        fn truncate(x y) -> Vec2 of f32;
        fn to_vec3(x y z) -> Vec3 of f32;
        fn as_ivec3(x y z) -> IVec3 of i32;
        fn as_uvec3(x y z) -> UVec3 of u32;
    }
    Vec4 {
        fn truncate(x y z) -> Vec3 of f32;
        fn as_ivec4(x y z w) -> IVec4 of i32;
        fn as_uvec4(x y z w) -> UVec4 of u32;
    }
    IVec2 {
        fn extend(x y + z) -> IVec3 of i32;
        fn as_vec2(x y) -> Vec2 of f32;
        fn as_uvec2(x y) -> UVec2 of u32;
    }
    IVec3 {
        fn extend(x y z + w) -> IVec4 of i32;
        fn truncate(x y) -> IVec2 of i32;
        fn as_vec3(x y z) -> Vec3 of f32;
        fn as_vec3a(x y z) -> Vec3A of f32;
        fn as_uvec3(x y z) -> UVec3 of u32;
    }
    IVec4 {
        fn truncate(x y z) -> IVec3 of i32;
        fn as_vec4(x y z w) -> Vec4 of f32;
        fn as_uvec4(x y z w) -> UVec4 of u32;
    }
    UVec2 {
        fn extend(x y + z) -> UVec3 of u32;
        fn as_vec2(x y) -> Vec2 of f32;
        fn as_ivec2(x y) -> IVec2 of i32;
    }
    UVec3 {
        fn extend(x y z + w) -> UVec4 of u32;
        fn truncate(x y) -> UVec2 of u32;
        fn as_vec3(x y z) -> Vec3 of f32;
        fn as_vec3a(x y z) -> Vec3A of f32;
        fn as_ivec3(x y z) -> IVec3 of i32;
    }
    UVec4 {
        fn truncate(x y z) -> UVec3 of u32;
        fn as_vec4(x y z w) -> Vec4 of f32;
        fn as_ivec4(x y z w) -> IVec4 of i32;
    }
}
