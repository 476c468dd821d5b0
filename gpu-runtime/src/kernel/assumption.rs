//! The tests of what a macro assumed and rustc cannot confirm. Each runs once, ahead of any work.

use super::{Constant, Slot};
use crate::value::{Plain, Value};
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
    // SAFETY: zero bytes are a value of every `Value`.
    let array = unsafe {
        array.as_mut_ptr().write_bytes(0, 1);
        array.assume_init()
    };
    (array, A::ELEMENTS)
}

/// Whether a test holds of slices of several lengths.
pub fn of_any_slice<T: Value>(_: Slot<T>, holds: fn(&mut [T::UserType], usize) -> bool) -> bool {
    let mut zeros: Vec<_> = (0..1001).map(|_| T::to_user(&T::ZEROED)).collect();
    [0, 1, 2, 3, 64, 1001].into_iter().all(|len| passes(|| holds(&mut zeros[..len], len)))
}

/// Whether the call in a slot gives the length of its array, or says that it is empty.
pub fn is_length<F: Copy + Fn(R, ()) -> O, R: Plain, O: Plain>(
    _: Slot<(F, O)>,
    is_test: bool,
) -> bool {
    const { assert!(size_of::<F>() == 0) };
    // SAFETY: it is a closure that the macro wrote, which captures nothing.
    let call: F = unsafe { std::mem::zeroed() };
    let (len, array) = (R::Stored::ELEMENTS, Value::to_user(&R::Stored::ZEROED));
    let right = if is_test { u64::from(len == 0) } else { len as u64 };
    passes(|| Value::word(O::Stored::from_user(&call(array, ()))) == right)
}

/// Whether a test holds of an exchange that succeeded and of one that did not.
pub fn of_any_exchange<T: Value>(
    _: Slot<(bool, T)>,
    holds: fn(Result<T, T>, bool) -> bool,
) -> bool {
    passes(|| holds(Ok(T::ZEROED), true) && holds(Err(T::ZEROED), false))
}

/// Whether a `default` gives the value whose stored form is zero.
pub fn gives_zero<T: Value>(_: Slot<T>, default: impl FnOnce() -> T::UserType) -> bool {
    passes(|| Constant::of(&T::from_user(&default())).words == Constant::of(&T::ZEROED).words)
}
