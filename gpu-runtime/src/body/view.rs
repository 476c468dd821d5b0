//! How a CPU body reaches an array.
//!
//! Threads cannot share a `&mut [T]`. So an array is accessed directly only if no other thread
//! can write what this one touches; otherwise through relaxed atomics, which is sound whatever
//! the indices are. Every method needs an index that is below `len` and inside the footprint.
#![allow(clippy::missing_safety_doc)]

use super::Site;
use super::context::Context;
use crate::value::Value;
use std::mem::transmute_copy;
use std::sync::atomic::Ordering::{self, Relaxed, SeqCst};
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64};

#[derive(Clone, Copy, PartialEq)]
pub enum AccessMode {
    Direct,
    Shared,
    /// The context's observer sees it, under this number.
    Observed(u32),
}

#[derive(Clone, Copy)]
pub struct View<T> {
    /// Element 0, which may lie outside the memory that holds the footprint.
    pub(crate) start: *mut T,
    pub len: usize,
    pub(crate) access: AccessMode,
}

/// Runs `$work` with `$cell` as the atomic of the element's size.
macro_rules! with_atomic {
    ($element:expr, |$cell:ident| $work:expr) => {
        match size_of::<T>() {
            1 => with_atomic!(@as AtomicU8, $element, $cell, $work),
            2 => with_atomic!(@as AtomicU16, $element, $cell, $work),
            4 => with_atomic!(@as AtomicU32, $element, $cell, $work),
            _ => with_atomic!(@as AtomicU64, $element, $cell, $work),
        }
    };
    (@as $atomic:ty, $element:expr, $cell:ident, $work:expr) => {{
        const { assert!(align_of::<T>() == size_of::<T>(), "this target does not align 64-bit scalars") };
        let $cell = <$atomic>::from_ptr($element.cast());
        $work
    }};
}

fn ordering(relaxed: bool) -> Ordering {
    if relaxed { Relaxed } else { SeqCst }
}

macro_rules! updates {
    ($($method:ident |$old:ident, $value:ident| $new:expr;)*) => {$(
        #[inline(always)]
        pub unsafe fn $method(self, index: usize, $value: T, relaxed: bool) -> T {
            // SAFETY: the caller's index is in bounds, and `T` is an integer.
            unsafe { self.update(index, ordering(relaxed), |$old| $new) }
        }
    )*};
}

impl<T: Value> View<T> {
    /// A view of a local array or a constant table.
    #[inline(always)]
    pub fn of<A: Value>(array: *mut A) -> Self {
        Self { start: array.cast(), len: A::ELEMENTS, access: AccessMode::Direct }
    }

    #[inline(always)]
    fn element(self, index: usize) -> *mut T {
        self.start.wrapping_add(index)
    }

    #[inline(always)]
    fn observed(self, index: usize, writes: bool, cx: &mut Context<'_>, site: Site) -> *mut T {
        match (self.access, &mut cx.observer) {
            (AccessMode::Observed(array), Some(observer)) => observer
                .touch(array as usize, index, self.element(index).cast(), writes, site)
                .cast(),
            _ => self.element(index),
        }
    }

    #[inline(always)]
    pub unsafe fn load(self, index: usize, cx: &mut Context<'_>, site: Site) -> T {
        // SAFETY: the index is in bounds, and the access is the one that the array allows.
        unsafe {
            match self.access {
                AccessMode::Direct => *self.element(index),
                AccessMode::Shared => self.atomic_load(index, true),
                AccessMode::Observed(_) => *self.observed(index, false, cx, site),
            }
        }
    }

    #[inline(always)]
    pub unsafe fn store(self, index: usize, value: T, cx: &mut Context<'_>, site: Site) {
        // SAFETY: as in `load`.
        unsafe {
            match self.access {
                AccessMode::Direct => *self.element(index) = value,
                AccessMode::Shared => with_atomic!(self.element(index), |cell| cell
                    .store(transmute_copy(&value), Relaxed)),
                AccessMode::Observed(_) => *self.observed(index, true, cx, site) = value,
            }
        }
    }

    /// As [`Self::load`], for a view that is not observed.
    #[inline(always)]
    pub unsafe fn fast_load(self, index: usize) -> T {
        // SAFETY: as in `load`.
        unsafe {
            match self.access {
                AccessMode::Direct => *self.element(index),
                _ => self.atomic_load(index, true),
            }
        }
    }

    /// As [`Self::store`], for a view that is not observed.
    #[inline(always)]
    pub unsafe fn fast_store(self, index: usize, value: T) {
        // SAFETY: as in `load`.
        unsafe {
            match self.access {
                AccessMode::Direct => *self.element(index) = value,
                _ => with_atomic!(self.element(index), |cell| cell
                    .store(transmute_copy(&value), Relaxed)),
            }
        }
    }

    /// Hints that some elements, which take at most two cache lines, will be read. Any index will do.
    #[inline(always)]
    pub fn prefetch(self, first: usize, count: usize) {
        for index in [first, first.wrapping_add(count - 1)] {
            let _address = self.element(index);
            #[cfg(target_arch = "x86_64")]
            // SAFETY: every x86-64 processor has the instruction, and it never faults.
            unsafe {
                use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
                _mm_prefetch::<_MM_HINT_T0>(_address.cast());
            }
        }
    }

    /// Combines a value into an element of a reduction.
    #[inline(always)]
    pub unsafe fn combine(self, index: usize, value: T, operation: unsafe fn(T, T) -> T) {
        // SAFETY: as in `load`.
        unsafe {
            if self.access == AccessMode::Shared {
                self.update(index, Relaxed, |old| operation(old, value));
            } else {
                *self.element(index) = operation(*self.element(index), value);
            }
        }
    }

    /// Returns the earlier value.
    #[inline(always)]
    unsafe fn update(self, index: usize, order: Ordering, change: impl Fn(T) -> T) -> T {
        // SAFETY: the index is in bounds, and the atomic has the element's size and alignment.
        unsafe {
            with_atomic!(self.element(index), |cell| {
                let changed = |old| Some(transmute_copy(&change(transmute_copy(&old))));
                let (Ok(old) | Err(old)) = cell.fetch_update(order, Relaxed, changed);
                transmute_copy(&old)
            })
        }
    }

    #[inline(always)]
    pub unsafe fn atomic_load(self, index: usize, relaxed: bool) -> T {
        // SAFETY: as in `update`.
        unsafe {
            with_atomic!(self.element(index), |cell| transmute_copy(&cell.load(ordering(relaxed))))
        }
    }

    #[inline(always)]
    pub unsafe fn atomic_fetch_add(self, index: usize, value: T, relaxed: bool) -> T {
        // SAFETY: as in `update`; signed and unsigned integers add alike.
        unsafe {
            with_atomic!(self.element(index), |cell| transmute_copy(
                &cell.fetch_add(transmute_copy(&value), ordering(relaxed))
            ))
        }
    }

    #[inline(always)]
    pub unsafe fn atomic_compare_exchange(
        self,
        index: usize,
        expected: T,
        value: T,
        relaxed: bool,
    ) -> (bool, T) {
        // SAFETY: the caller's index is in bounds.
        let old = unsafe {
            self.update(index, ordering(relaxed), |old| if old == expected { value } else { old })
        };
        (old == expected, old)
    }

    updates! {
        atomic_swap |_old, value| value;
        atomic_fetch_sub |old, value| T::op_sub(old, value);
        atomic_fetch_and |old, value| T::op_and(old, value);
        atomic_fetch_nand |old, value| T::op_not(T::op_and(old, value));
        atomic_fetch_or |old, value| T::op_or(old, value);
        atomic_fetch_xor |old, value| T::op_xor(old, value);
        atomic_fetch_min |old, value| T::op_min(old, value);
        atomic_fetch_max |old, value| T::op_max(old, value);
    }
}
