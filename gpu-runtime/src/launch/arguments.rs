//! Takes a launch's arguments in the form in which kernels hold them.

use super::Request;
use crate::array::{Argument, ArgumentKind};
use crate::host_array::HostArray;
use crate::kernel::ArgumentSink;
use crate::value::Value;

/// A launch's own copy of a host array whose elements hold an enum.
pub trait Converted: Send + Sync {
    /// # Safety
    /// The launch's borrow of the array must not have ended, and no device may be using the copy.
    unsafe fn give_back(&self);
}

struct StoredCopy<T> {
    stored: Vec<T>,
    /// The user's array, if the kernel may write it.
    written: Option<HostArray<'static>>,
}

impl<T: Value> Converted for StoredCopy<T> {
    unsafe fn give_back(&self) {
        let Some(array) = self.written else { return };
        for (at, element) in self.stored.iter().enumerate() {
            // SAFETY: the array is borrowed mutably, and has as many elements.
            unsafe { array.start.cast::<T::UserType>().add(at).write(T::to_user(element)) };
        }
    }
}

pub struct RequestSink<'a, 'b, I> {
    pub given: I,
    pub request: &'b mut Request<'a>,
    pub converted: &'b mut Vec<Box<dyn Converted>>,
}

impl<'a, I: Iterator<Item = Argument<'a>>> ArgumentSink for RequestSink<'a, '_, I> {
    #[inline]
    unsafe fn value<T: Value>(&mut self) {
        if let Some(Argument(ArgumentKind::Value(value))) = self.given.next() {
            // SAFETY: the value still lives, and the caller names its type.
            T::to_words(&T::from_user(unsafe { &*value.start.cast() }), &mut self.request.words);
        }
    }

    #[inline]
    unsafe fn array<T: Value>(&mut self, is_written: bool) {
        let Some(Argument(mut argument)) = self.given.next() else { return };
        // SAFETY: the caller names the array's type.
        let refusal = unsafe { in_stored_form::<T>(&mut argument, is_written, self.converted) };
        if refusal.is_some() {
            self.request.options.refusal = refusal;
        }
        self.request.arrays.push(argument);
    }
}

/// Puts a copy in the place of a host array that holds enums. Says why, if it cannot.
///
/// # Safety
/// `T` must be the form in which kernels hold the array's elements.
#[inline]
pub unsafe fn in_stored_form<T: Value>(
    argument: &mut ArgumentKind,
    is_written: bool,
    converted: &mut Vec<Box<dyn Converted>>,
) -> Option<&'static str> {
    const {
        assert!(
            !T::HOLDS_NOTHING,
            "the elements of a kernel's arrays cannot hold `()` or an empty array"
        )
    };
    let (ArgumentKind::Host(array), false) = (argument, T::HAS_USER_LAYOUT) else { return None };
    // SAFETY: the argument has borrowed the array, and the caller names its type.
    let user = unsafe { std::slice::from_raw_parts(array.start.cast(), array.len) };
    let mut stored = Vec::new();
    let refusal = match stored.try_reserve_exact(array.len) {
        Ok(()) => {
            stored.extend(user.iter().map(T::from_user));
            None
        }
        Err(_) => Some("the host has no room to convert an array that holds enums"),
    };
    // SAFETY: only `give_back` uses it, within the borrow.
    let written = is_written.then(|| unsafe { HostArray::new(array.start, array.len) });
    (array.start, array.len) = (stored.as_mut_ptr().cast(), stored.len());
    converted.push(Box::new(StoredCopy { stored, written }));
    refusal
}
