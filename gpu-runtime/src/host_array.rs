//! A borrowed slice whose element type is known only at run time.

use crate::value::Type;
use std::marker::PhantomData;

/// Host memory that a launch has borrowed, mutably if the kernel's parameter is not read-only.
#[derive(Clone, Copy)]
pub struct HostArray<'a> {
    pub start: *mut u8,
    pub len: usize,
    /// Whether it is a small or constant capture, of which a queued launch takes a copy.
    pub is_copyable: bool,
    borrow: PhantomData<&'a mut [u8]>,
}

// SAFETY: it stands for a borrowed slice of elements, which any thread may use.
unsafe impl Send for HostArray<'_> {}
// SAFETY: as above; those who write through copies of it prove that their parts are separate.
unsafe impl Sync for HostArray<'_> {}

impl HostArray<'_> {
    /// # Safety
    /// `start` must point to `len` elements that stay valid while this and its copies are used, and
    /// that may be written if a kernel is to write them.
    pub unsafe fn new(start: *mut u8, len: usize) -> Self {
        Self { start, len, is_copyable: false, borrow: PhantomData }
    }

    /// # Safety
    /// The array must be borrowed mutably, have this element type, and not be in use meanwhile.
    pub unsafe fn bytes_mut<'b>(self, element: &Type) -> &'b mut [u8] {
        // SAFETY: the caller's promise.
        unsafe { std::slice::from_raw_parts_mut(self.start, self.len * element.size()) }
    }
}
