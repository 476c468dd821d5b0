//! Takes a kernel's CPU bodies from its generated code.

use super::KernelCode;
use crate::body::{BLOCK_ROWS, Bodies, Context, FEW_LANES, Fast, Flow, Frame, Input, LANES};
use crate::range::Tile;

impl Bodies {
    /// Each condition is a constant, so that rustc compiles only the bodies that are named.
    pub fn of<K: KernelCode>() -> Self {
        let usable = |body, lanes| can_run_fast_bodies().then_some(Fast { body, lanes });
        let mut bodies = Self {
            setup: K::setup,
            checked: K::checked,
            variants: K::VARIANTS,
            plain: None,
            shared: None,
            wide: None,
            few: None,
            block: None,
        };
        if const { K::VARIANTS.has_fast } {
            bodies.shared = usable(plain::<K, true>, [1, 1]);
        }
        if const { K::VARIANTS.has_lanes } {
            bodies.wide = usable(interleaved::<K, LANES, 1>, [LANES, 1]);
            bodies.few = usable(interleaved::<K, FEW_LANES, 1>, [FEW_LANES, 1]);
        } else if const { K::VARIANTS.has_fast } {
            bodies.plain = usable(plain::<K, false>, [1, 1]);
        }
        if const { K::VARIANTS.has_block && K::VARIANTS.has_long_elements } {
            bodies.block = usable(interleaved::<K, 8, BLOCK_ROWS>, [8, BLOCK_ROWS]);
        } else if const { K::VARIANTS.has_block } {
            bodies.block = usable(interleaved::<K, 16, BLOCK_ROWS>, [16, BLOCK_ROWS]);
        }
        bodies
    }
}

/// On x86 the fast bodies are compiled only for AVX2, to keep builds short.
pub fn can_run_fast_bodies() -> bool {
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    return is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma");
    #[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
    true
}

/// Defines the function that runs one of `KernelCode`'s fast bodies.
macro_rules! fast_body {
    ($name:ident<$($constant:ident: $ty:ty),*>) => {
        fast_body!($name<$($constant: $ty),*> a b c d e f g h);
    };
    ($name:ident<$($constant:ident: $ty:ty),*> $($input:ident)*) => {
        unsafe fn $name<K: KernelCode, $(const $constant: $ty),*>(
            frame: &Frame,
            tile: &Tile,
            cx: &mut Context<'_>,
        ) -> Flow {
            #[cfg_attr(
                any(target_arch = "x86", target_arch = "x86_64"),
                target_feature(enable = "avx2,fma")
            )]
            #[inline(never)]
            #[allow(clippy::too_many_arguments, reason = "LLVM trusts only parameters not to change")]
            unsafe fn with_inputs<K: KernelCode, $(const $constant: $ty),*>(
                frame: &Frame,
                tile: &Tile,
                cx: &mut Context<'_>,
                $($input: Input),*
            ) -> Flow {
                // SAFETY: the caller makes the promises of `KernelCode`.
                unsafe { K::$name::<$($constant),*>(frame, [$($input),*], tile, cx) }
            }
            let [$($input),*] = frame.inputs;
            // SAFETY: as above.
            unsafe { with_inputs::<K, $($constant),*>(frame, tile, cx, $($input),*) }
        }
    };
}

fast_body!(plain<IS_SHARED: bool>);
fast_body!(interleaved<COLUMNS: usize, ROWS: usize>);
