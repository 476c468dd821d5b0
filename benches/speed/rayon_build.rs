//! Parallel loops in rayon whose bodies are built twice: with the default flags, and with AVX2 as
//! `-C target-cpu=native` would. Both give the same bits.

use rayon::prelude::*;
use std::sync::atomic::AtomicU32;

/// The instructions that a baseline may use.
#[derive(Clone, Copy)]
pub struct Build {
    /// Set only on a processor that has AVX2.
    has_avx2: bool,
}

impl Build {
    pub const DEFAULT_COLUMN: &str = "rayon";
    pub const AVX2_COLUMN: &str = "rayon with AVX2";

    /// Those that this processor can run, the default first.
    pub fn all() -> Vec<Self> {
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") {
            return vec![Self { has_avx2: false }, Self { has_avx2: true }];
        }
        vec![Self { has_avx2: false }]
    }

    pub fn widest() -> Self {
        Self { has_avx2: Self::all().iter().any(|build| build.has_avx2) }
    }

    pub fn column(self) -> &'static str {
        if self.has_avx2 { Self::AVX2_COLUMN } else { Self::DEFAULT_COLUMN }
    }

    /// Only code that is inlined here gets AVX2, so the macros below force that.
    #[inline(always)]
    fn run<T>(self, number: usize, row: &mut [T], body: &impl Fn(usize, &mut [T])) {
        #[cfg(target_arch = "x86_64")]
        if self.has_avx2 {
            #[target_feature(enable = "avx2")]
            fn with_avx2<T>(number: usize, row: &mut [T], body: &impl Fn(usize, &mut [T])) {
                body(number, row);
            }
            // SAFETY: `has_avx2` is set only where the processor has it.
            return unsafe { with_avx2(number, row, body) };
        }
        body(number, row);
    }

    pub fn rows<T: Send>(self, out: &mut [T], width: usize, body: impl Fn(usize, &mut [T]) + Sync) {
        out.par_chunks_mut(width)
            .enumerate()
            .for_each(|(number, row)| self.run(number, row, &body));
    }

    pub fn each<T: Send>(self, out: &mut [T], body: impl Fn(usize, &mut T) + Sync) {
        if !self.has_avx2 {
            return out.par_iter_mut().enumerate().for_each(|(at, element)| body(at, element));
        }
        // The loop over elements must be inside the AVX2 code too, so it cannot be rayon's.
        let width = out.len().div_ceil(32 * rayon::current_num_threads());
        rows!(self, out, width, |number, part| {
            for (at, element) in part.iter_mut().enumerate() {
                body(number * width + at, element);
            }
        });
    }

    /// Sets `sums` to what `body` adds for each of `0..len`. Each thread has a copy of its own.
    pub fn bins(self, sums: &mut [f32], len: usize, body: impl Fn(usize, &mut [f32]) + Sync) {
        let (threads, bins) = (rayon::current_num_threads(), sums.len());
        let (mut copies, share) = (vec![Vec::new(); threads], len.div_ceil(threads));
        rows!(self, &mut copies, 1, |number, copy| {
            let mut own = vec![0.0; bins];
            for i in number * share..len.min((number + 1) * share) {
                body(i, &mut own);
            }
            copy[0] = own;
        });
        rows!(self, sums, 4096, |number, sums| {
            sums.fill(0.0);
            for copy in &copies {
                sums.iter_mut().zip(&copy[4096 * number..]).for_each(|(sum, term)| *sum += term);
            }
        });
    }
}

pub fn as_atomics(array: &mut [u32]) -> &[AtomicU32] {
    // SAFETY: the types have one layout, and the array stays borrowed exclusively.
    unsafe { &*(std::ptr::from_mut(array) as *const [AtomicU32]) }
}

/// `rows!(build, out, width, |number, row| ..)` is a parallel loop over the rows of `out`.
macro_rules! rows {
    ($build:expr, $out:expr, $width:expr, |$number:pat_param, $row:pat_param| $body:expr) => {
        $build.rows(
            $out,
            $width,
            #[inline(always)]
            |$number, $row| $body,
        )
    };
}

/// `each!(build, out, |at, element| ..)` is a parallel loop over the elements of `out`.
macro_rules! each {
    ($build:expr, $out:expr, |$at:pat_param, $element:pat_param| $body:expr) => {
        $build.each(
            $out,
            #[inline(always)]
            |$at, $element| $body,
        )
    };
}

/// `bins!(build, sums, len, |i, sums| ..)` is a parallel loop that adds to `sums`.
macro_rules! bins {
    ($build:expr, $sums:expr, $len:expr, |$i:pat_param, $own:pat_param| $body:expr) => {
        $build.bins(
            $sums,
            $len,
            #[inline(always)]
            |$i, $own| $body,
        )
    };
}

pub(crate) use {bins, each, rows};
