//! What a checked CPU body tells of the arrays that are observed.

use super::Site;
use std::ops::Range;

/// A load or a store.
pub struct Access {
    /// The number under which the array is observed.
    pub array: usize,
    pub index: usize,
    /// Where the array has the element, if it is in the host's memory.
    pub element: *mut u8,
    /// The bytes of the element that it reaches.
    pub field: Range<usize>,
    pub site: Site,
}

/// Sees every access to the arrays whose mode is `Observed`.
pub trait Observer {
    /// Gives the address of the element that a load is to read.
    fn load(&mut self, access: &Access) -> *mut u8;

    /// Says whether it has made the store itself.
    ///
    /// # Safety
    /// The element must be in the host's memory, and `value` must be of the field's type.
    unsafe fn store(&mut self, _: &Access, _value: *const u8) -> bool {
        false
    }

    /// Says whether the work-item, or the group, that starts at these ids is to run.
    fn start(&mut self, _ids: [usize; 3]) -> bool {
        true
    }

    /// The accesses that follow are those of this work-item of the group.
    fn enter(&mut self, _lane: usize) {}

    fn barrier(&mut self) {}
}
