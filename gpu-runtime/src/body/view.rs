//! How a CPU body reaches an array.
//!
//! Threads cannot share a `&mut [T]`. So an array is accessed directly only if no other thread
//! can write what this one touches; otherwise through relaxed atomics, which is sound whatever
//! the indices are. Every method needs an index that is below `len` and inside the footprint.
#![allow(clippy::missing_safety_doc)]

use super::context::Context;
use super::{Access, Site};
use crate::value::{AccessMode, Value, View, with_atomic};
use std::mem::transmute_copy;
use std::ptr::from_ref;
use std::sync::atomic::Ordering::{self, Relaxed, SeqCst};

/// Our own memory is aligned for scalars, but not for a `#[repr(align)]`.
#[inline(always)]
unsafe fn read<F: Value>(from: *mut F) -> F {
    // SAFETY: the caller's pointer is valid.
    unsafe { if const { align_of::<F>() <= 8 } { *from } else { from.read_unaligned() } }
}

#[inline(always)]
unsafe fn write<F: Value>(into: *mut F, value: F) {
    // SAFETY: the caller's pointer is valid.
    unsafe {
        if const { align_of::<F>() <= 8 } { *into = value } else { into.write_unaligned(value) }
    }
}

/// Hints that an address will be used. Any will do.
#[inline(always)]
pub(super) fn prefetch<T>(_address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has the instruction, and it never faults.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(_address.cast());
    }
}

fn ordering(relaxed: bool) -> Ordering {
    if relaxed { Relaxed } else { SeqCst }
}

/// The methods that are one instruction, which is the same for signed and unsigned integers.
macro_rules! instructions {
    ($($method:ident $of_cell:ident;)*) => {$(
        #[inline(always)]
        pub unsafe fn $method(self, index: usize, value: T, relaxed: bool) -> T {
            // SAFETY: as in `update`.
            unsafe {
                with_atomic!(T, self.element(index), |cell| transmute_copy(
                    &cell.$of_cell(transmute_copy(&value), ordering(relaxed))
                ))
            }
        }
    )*};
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
    #[inline(always)]
    fn element(self, index: usize) -> *mut T {
        self.start.wrapping_add(index)
    }

    #[inline(always)]
    fn access<F>(self, array: u32, index: usize, field: usize, site: Site) -> Access {
        let (array, element) = (array as usize, self.element(index).cast());
        Access { array, index, element, field: field..field + size_of::<F>(), site }
    }

    /// Loads the element, or its field at the offset `field`.
    #[inline(always)]
    pub unsafe fn load<F: Value>(
        self,
        index: usize,
        field: usize,
        cx: &mut Context<'_>,
        site: Site,
    ) -> F {
        // SAFETY: the index is in bounds, and the access is the one that the array allows.
        unsafe {
            match (self.access, &mut cx.observer) {
                (AccessMode::Observed(array), Some(observer)) => {
                    let element = observer.load(&self.access::<F>(array, index, field, site));
                    return F::load_shared(element.wrapping_byte_add(field).cast());
                }
                (AccessMode::Sifted(array), _) => {
                    cx.sieve.note(array, index, field..field + size_of::<F>(), false)
                }
                _ => {}
            }
            self.fast_load(index, field)
        }
    }

    #[inline(always)]
    pub unsafe fn store<F: Value>(
        self,
        index: usize,
        field: usize,
        value: F,
        cx: &mut Context<'_>,
        site: Site,
    ) {
        if let AccessMode::Sifted(array) = self.access {
            // Stores leave a core in order, so the notes would wait for this one's cache line.
            prefetch(self.element(index).wrapping_byte_add(field));
            cx.sieve.note(array, index, field..field + size_of::<F>(), true);
        }
        // SAFETY: as in `load`.
        unsafe {
            if let (AccessMode::Observed(array), Some(observer)) = (self.access, &mut cx.observer)
                && observer.store(
                    &self.access::<F>(array, index, field, site),
                    from_ref(&{ value }).cast(),
                )
            {
                return;
            }
            self.fast_store(index, field, value)
        }
    }

    /// As [`Self::load`], for a view that is not observed.
    #[inline(always)]
    pub unsafe fn fast_load<F: Value>(self, index: usize, field: usize) -> F {
        let from = self.element(index).wrapping_byte_add(field).cast();
        // SAFETY: as in `load`.
        unsafe { if self.access == AccessMode::Direct { read(from) } else { F::load_shared(from) } }
    }

    /// As [`Self::store`], for a view that is not observed.
    #[inline(always)]
    pub unsafe fn fast_store<F: Value>(self, index: usize, field: usize, value: F) {
        let into = self.element(index).wrapping_byte_add(field).cast();
        // SAFETY: as in `load`.
        unsafe {
            if self.access == AccessMode::Direct {
                write(into, value)
            } else {
                F::store_shared(into, value)
            }
        }
    }

    /// Hints that some elements, which take at most two cache lines, will be read. Any index will do.
    #[inline(always)]
    pub fn prefetch(self, first: usize, count: usize) {
        prefetch(self.element(first));
        prefetch(self.element(first.wrapping_add(count - 1)));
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

    /// Returns the earlier value. A relaxed update that changes nothing is only a load, which takes
    /// the cache line from no other core.
    #[inline(always)]
    unsafe fn update(self, index: usize, order: Ordering, change: impl Fn(T) -> T) -> T {
        // SAFETY: the index is in bounds, and the atomic has the element's size and alignment.
        unsafe {
            with_atomic!(T, self.element(index), |cell| {
                let changed = |old| {
                    let new = transmute_copy(&change(transmute_copy(&old)));
                    Some(new).filter(|new| *new != old || order != Relaxed)
                };
                let (Ok(old) | Err(old)) = cell.fetch_update(order, Relaxed, changed);
                transmute_copy(&old)
            })
        }
    }

    #[inline(always)]
    pub unsafe fn atomic_load(self, index: usize, relaxed: bool) -> T {
        // SAFETY: as in `update`.
        unsafe {
            with_atomic!(T, self.element(index), |cell| transmute_copy(
                &cell.load(ordering(relaxed))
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

    instructions! {
        atomic_swap swap;
        atomic_fetch_add fetch_add;
        atomic_fetch_sub fetch_sub;
    }

    updates! {
        atomic_fetch_and |old, value| T::op_and(old, value);
        atomic_fetch_nand |old, value| T::op_not(T::op_and(old, value));
        atomic_fetch_or |old, value| T::op_or(old, value);
        atomic_fetch_xor |old, value| T::op_xor(old, value);
        atomic_fetch_min |old, value| T::op_min(old, value);
        atomic_fetch_max |old, value| T::op_max(old, value);
    }
}
