//! Takes a kernel's CPU bodies from its generated code.

use super::KernelCode;
use crate::body::{Bodies, Body};

impl Bodies {
    pub fn of<K: KernelCode>() -> Self {
        let fast = fast_body::<K>().filter(|_| K::FAST_LANES > 0);
        Self { setup: K::setup, checked: K::checked, fast: fast.map(|body| (body, K::FAST_LANES)) }
    }
}

/// The fast body is compiled only for AVX2, to keep builds short. Older processors use the other.
#[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
fn fast_body<K: KernelCode>() -> Option<Body> {
    use crate::body::{Context, Flow, Frame};
    use crate::range::Tile;

    #[target_feature(enable = "avx2,fma")]
    unsafe fn with_avx2<K: KernelCode>(frame: &Frame, tile: &Tile, cx: &mut Context<'_>) -> Flow {
        // SAFETY: the caller makes the promises of `KernelCode::fast`.
        unsafe { K::fast(frame, tile, cx) }
    }
    let has_avx2 = is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma");
    has_avx2.then_some(with_avx2::<K>)
}

#[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
fn fast_body<K: KernelCode>() -> Option<Body> {
    Some(K::fast)
}
