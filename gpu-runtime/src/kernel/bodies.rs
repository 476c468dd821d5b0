//! Takes a kernel's CPU bodies from its generated code.

use super::KernelCode;
use crate::body::{Bodies, Body, Context, Flow, Frame};
use crate::range::Tile;

impl Bodies {
    pub fn of<K: KernelCode>() -> Self {
        let usable = |body: Body| can_run_fast_bodies().then_some(body);
        Self {
            setup: K::setup,
            checked: K::checked,
            plain: if const { K::HAS_PLAIN } { usable(plain::<K>) } else { None },
            interleaved: if const { K::HAS_INTERLEAVED } { usable(interleaved::<K>) } else { None },
        }
    }
}

/// On x86 the fast bodies are compiled only for AVX2, to keep builds short.
pub fn can_run_fast_bodies() -> bool {
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    return is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma");
    #[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
    true
}

#[cfg_attr(any(target_arch = "x86", target_arch = "x86_64"), target_feature(enable = "avx2,fma"))]
unsafe fn plain<K: KernelCode>(frame: &Frame, tile: &Tile, cx: &mut Context<'_>) -> Flow {
    // SAFETY: the caller makes the promises of `KernelCode`.
    unsafe { K::plain(frame, tile, cx) }
}

#[cfg_attr(any(target_arch = "x86", target_arch = "x86_64"), target_feature(enable = "avx2,fma"))]
unsafe fn interleaved<K: KernelCode>(frame: &Frame, tile: &Tile, cx: &mut Context<'_>) -> Flow {
    // SAFETY: the caller makes the promises of `KernelCode`.
    unsafe { K::interleaved(frame, tile, cx) }
}
