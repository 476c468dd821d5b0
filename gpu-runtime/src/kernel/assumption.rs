//! The tests of what a macro assumed and rustc cannot confirm. Each runs once, ahead of any work.

use super::Slot;
use crate::value::Value;
use std::any::TypeId;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// Gives the error for the first assumption of a function that does not hold.
pub trait Assumptions: Fn() -> Option<&'static str> {}

impl<F: Fn() -> Option<&'static str>> Assumptions for F {}

pub fn is_same_function<A: 'static, B: 'static>(_: A, _: B) -> bool {
    TypeId::of::<A>() == TypeId::of::<B>()
}

/// Runs the user's code where the standard code would not panic.
pub(crate) fn passes(test: impl FnOnce() -> bool) -> bool {
    catch_unwind(AssertUnwindSafe(test)).unwrap_or(false)
}

/// An array of zeros, and its length.
pub fn zeroed_array<A: Value>(_: Slot<A>) -> (Box<A>, usize) {
    let mut array = Box::<A>::new_uninit();
    // SAFETY: zero bytes are a value of every scalar, and so of arrays and tuples of them.
    let array = unsafe {
        array.as_mut_ptr().write_bytes(0, 1);
        array.assume_init()
    };
    (array, A::ELEMENTS)
}

/// Whether a test holds of slices of several lengths.
pub fn of_any_slice<T: Value>(_: Slot<T>, holds: fn(&mut [T], usize) -> bool) -> bool {
    let mut zeros = vec![T::ZEROED; 1001].into_boxed_slice();
    [0, 1, 2, 3, 64, 1001].into_iter().all(|len| passes(|| holds(&mut zeros[..len], len)))
}

/// Whether a test holds of an exchange that succeeded and of one that did not.
pub fn of_any_exchange<T: Value>(
    _: Slot<(bool, T)>,
    holds: fn(Result<T, T>, bool) -> bool,
) -> bool {
    passes(|| holds(Ok(T::ZEROED), true) && holds(Err(T::ZEROED), false))
}
