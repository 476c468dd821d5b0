//! How glam was built. Any crate in the build can change that, and the bits of some results with it.

use glam::{BVec4, BVec4A, Quat, Vec2, Vec4};
use once_cell::race::OnceBool;

/// Whether `Vec3A`, `Vec4`, `Quat` and the matrices of those use SSE2.
pub const USES_SSE2: bool = Vec4::USES_SSE2;
pub const USES_NEON: bool = Vec4::USES_NEON;
pub const USES_SIMD: bool = USES_SSE2 || USES_NEON;
/// Whether the SIMD code rounds some products and sums only once.
pub const FUSES: bool = USES_NEON || USES_SSE2 && cfg!(target_feature = "fma");

const _: () = assert!(
    USES_SIMD || Vec4::USES_SCALAR_MATH,
    "kernels cannot give the bits of glam's `core-simd` or WebAssembly code; turn on its feature `scalar-math`"
);

pub trait Masked {
    type Mask;
}

pub struct ScalarMath<const IS_ON: bool>;

impl Masked for ScalarMath<true> {
    type Mask = BVec4;
}

impl Masked for ScalarMath<false> {
    type Mask = BVec4A;
}

/// What the comparisons of `Vec4` give. The feature `scalar-math` changes it, and `Quat`'s alignment.
pub type MaskOfVec4 = <ScalarMath<{ align_of::<Quat>() < 16 }> as Masked>::Mask;

/// Whether glam panics where a precondition is broken. Only such a panic can tell, so under
/// `panic = "abort"` the answer is no.
pub fn asserts() -> bool {
    static ASSERTS: OnceBool = OnceBool::new();
    let panics = || std::panic::catch_unwind(|| Vec2::ZERO.normalize()).is_err();
    cfg!(panic = "unwind") && ASSERTS.get_or_init(panics)
}

macro_rules! refusal_of_assertion {
    ($ty:path, $name:ident) => {
        $crate::foreign::vectors::backend::asserts().then_some(concat!(
            "glam checks the arguments of `",
            stringify!($ty),
            "::",
            stringify!($name),
            "` in this build, and kernels cannot; turn off its features `glam-assert` and \
             `debug-glam-assert`, or write a `#[device]` function"
        ))
    };
}
