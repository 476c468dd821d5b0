//! The table of the vectors and masks.

/// The table of glam's vectors and masks.
#[doc(hidden)]
#[macro_export]
macro_rules! __glam_vectors {
    ($then:ident) => {
        $then! { module vec2 {
            $crate::__glam_rows!($then floats Vec2 BVec2, with_x with_y);
            $crate::__glam_rows!($then equality Vec2);
            $crate::__glam_rows!($then conversions Vec2 [f32; 2] from_pair to_pair (f32, f32));
            $crate::__glam_rows!($then own Vec2 [f32; 2] x y {
                fn extend(this: Vec2, b: f32) -> Vec3;
                fn as_ivec2(this: Vec2) -> IVec2;
                fn as_uvec2(this: Vec2) -> UVec2;
                fn perp(this: Vec2) -> Vec2;
                fn perp_dot(this: Vec2, b: Vec2) -> f32;
                fn rotate(this: Vec2, b: Vec2) -> Vec2;
                #[asserts] fn angle_to(this: Vec2, b: Vec2) -> f32;
                #[near] fn from_angle(a: f32) -> Vec2;
                #[near] fn to_angle(this: Vec2) -> f32;
            });
        }}
        $then! { module vec3 {
            $crate::__glam_rows!($then floats Vec3 BVec3, with_x with_y with_z);
            $crate::__glam_rows!($then space Vec3);
            $crate::__glam_rows!($then equality Vec3);
            $crate::__glam_rows!($then conversions Vec3 [f32; 3] from_triple to_triple (f32, f32, f32)
                Own<Vec3> => to_vec3a(Vec3) -> Vec3A;
            );
            $crate::__glam_rows!($then own Vec3 [f32; 3] x y z {
                fn extend(this: Vec3, b: f32) -> Vec4;
                fn truncate(this: Vec3) -> Vec2;
                fn to_vec3a(this: Vec3) -> Vec3A;
                fn as_ivec3(this: Vec3) -> IVec3;
                fn as_uvec3(this: Vec3) -> UVec3;
            });
        }}
        $then! { module vec3a {
            $crate::__glam_rows!($then floats Vec3A BVec3A, with_x with_y with_z);
            $crate::__glam_rows!($then space Vec3A);
            // Its fourth lane does not count.
            $then! { operators equality: Vec3A, by Floats<Vec3A> { equals [Vec3A] (==) [Vec3A] -> bool; } }
            $crate::__glam_rows!($then conversions Vec3A [f32; 3] from_triple to_triple (f32, f32, f32)
                Own<Vec3A> => to_vec3(Vec3A) -> Vec3;
            );
            $crate::__glam_rows!($then own Vec3A [f32; 3] x y z {
                fn extend(this: Vec3A, b: f32) -> Vec4;
                fn truncate(this: Vec3A) -> Vec2;
                fn to_vec3(this: Vec3A) -> Vec3;
                fn as_ivec3(this: Vec3A) -> IVec3;
                fn as_uvec3(this: Vec3A) -> UVec3;
            });
        }}
        $then! { module vec4 {
            $crate::__glam_rows!($then floats Vec4 $crate::__private::foreign::MaskOfVec4, with_x with_y with_z with_w);
            $crate::__glam_rows!($then equality Vec4);
            $crate::__glam_rows!($then conversions Vec4 [f32; 4] from_quadruple to_quadruple (f32, f32, f32, f32));
            $crate::__glam_rows!($then own Vec4 [f32; 4] x y z w {
                fn truncate(this: Vec4) -> Vec3;
                fn as_ivec4(this: Vec4) -> IVec4;
                fn as_uvec4(this: Vec4) -> UVec4;
            });
        }}
        $then! { module ivec2 {
            $crate::__glam_rows!($then signed IVec2 BVec2, with_x with_y);
            $crate::__glam_rows!($then conversions IVec2 [i32; 2] from_pair to_pair (i32, i32));
            $crate::__glam_rows!($then own IVec2 [i32; 2] x y {
                fn extend(this: IVec2, b: i32) -> IVec3;
                fn as_vec2(this: IVec2) -> Vec2;
                fn as_uvec2(this: IVec2) -> UVec2;
                fn perp(this: IVec2) -> IVec2;
                fn perp_dot(this: IVec2, b: IVec2) -> i32;
                fn rotate(this: IVec2, b: IVec2) -> IVec2;
            });
        }}
        $then! { module ivec3 {
            $crate::__glam_rows!($then signed IVec3 BVec3, with_x with_y with_z);
            $crate::__glam_rows!($then conversions IVec3 [i32; 3] from_triple to_triple (i32, i32, i32));
            $crate::__glam_rows!($then own IVec3 [i32; 3] x y z {
                fn extend(this: IVec3, b: i32) -> IVec4;
                fn truncate(this: IVec3) -> IVec2;
                fn as_vec3(this: IVec3) -> Vec3;
                fn as_vec3a(this: IVec3) -> Vec3A;
                fn as_uvec3(this: IVec3) -> UVec3;
                fn cross(this: IVec3, b: IVec3) -> IVec3;
            });
        }}
        $then! { module ivec4 {
            $crate::__glam_rows!($then signed IVec4 BVec4, with_x with_y with_z with_w);
            $crate::__glam_rows!($then conversions IVec4 [i32; 4] from_quadruple to_quadruple (i32, i32, i32, i32));
            $crate::__glam_rows!($then own IVec4 [i32; 4] x y z w {
                fn truncate(this: IVec4) -> IVec3;
                fn as_vec4(this: IVec4) -> Vec4;
                fn as_uvec4(this: IVec4) -> UVec4;
            });
        }}
        $then! { module uvec2 {
            $crate::__glam_rows!($then integers UVec2 u32 BVec2, with_x with_y {});
            $crate::__glam_rows!($then conversions UVec2 [u32; 2] from_pair to_pair (u32, u32));
            $crate::__glam_rows!($then own UVec2 [u32; 2] x y {
                fn extend(this: UVec2, b: u32) -> UVec3;
                fn as_vec2(this: UVec2) -> Vec2;
                fn as_ivec2(this: UVec2) -> IVec2;
            });
        }}
        $then! { module uvec3 {
            $crate::__glam_rows!($then integers UVec3 u32 BVec3, with_x with_y with_z {});
            $crate::__glam_rows!($then conversions UVec3 [u32; 3] from_triple to_triple (u32, u32, u32));
            $crate::__glam_rows!($then own UVec3 [u32; 3] x y z {
                fn extend(this: UVec3, b: u32) -> UVec4;
                fn truncate(this: UVec3) -> UVec2;
                fn as_vec3(this: UVec3) -> Vec3;
                fn as_vec3a(this: UVec3) -> Vec3A;
                fn as_ivec3(this: UVec3) -> IVec3;
            });
        }}
        $then! { module uvec4 {
            $crate::__glam_rows!($then integers UVec4 u32 BVec4, with_x with_y with_z with_w {});
            $crate::__glam_rows!($then conversions UVec4 [u32; 4] from_quadruple to_quadruple (u32, u32, u32, u32));
            $crate::__glam_rows!($then own UVec4 [u32; 4] x y z w {
                fn truncate(this: UVec4) -> UVec3;
                fn as_vec4(this: UVec4) -> Vec4;
                fn as_ivec4(this: UVec4) -> IVec4;
            });
        }}
        $then! { module bvec2 { $crate::__glam_rows!($then mask BVec2 as BVec2, x y); } }
        $then! { module bvec3 { $crate::__glam_rows!($then mask BVec3 as BVec3, x y z); } }
        $then! { module bvec3a { $crate::__glam_rows!($then mask BVec3A as BVec3, x y z); } }
        $then! { module bvec4 { $crate::__glam_rows!($then mask BVec4 as BVec4, x y z w); } }
        $then! { module bvec4a { $crate::__glam_rows!($then mask BVec4A as BVec4, x y z w); } }
    };
}
