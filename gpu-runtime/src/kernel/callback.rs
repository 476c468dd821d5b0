//! Closures that are passed to a helper or to a kernel.
//!
//! The macro makes a helper of the closure's body, which takes what it captures first. A function
//! that takes the closure is generic over a [`Callback`], which names both.

use super::{Assumptions, Helper, HelperCode, Linker, Slot, Summary};
use crate::value::{Plain, Value};
use std::marker::PhantomData;
use std::ops::Deref;

/// What a function's parameter `F: Fn(..)` stands for in its hidden items.
pub trait Callback: 'static {
    type Captures: Value;
    type Helper: Helper;
}

/// The helper for a closure's body: its code, and what that assumes.
pub struct ClosureBody<C, A>(PhantomData<(C, A)>);

/// A value that only carries types, or a closure that captures only such values.
#[inline(always)]
fn conjured<T>() -> T {
    const { assert!(size_of::<T>() == 0) };
    // SAFETY: it has no bytes, and generated code has made one.
    unsafe { std::mem::zeroed() }
}

impl<C: HelperCode, A: Assumptions + Copy + 'static> Helper for ClosureBody<C, A> {
    const SUMMARY: Summary = C::RECURSION_IS_NOT_SUPPORTED_USE_A_LOOP;

    fn describe(linker: &mut Linker) -> Option<usize> {
        linker.helper(conjured::<(C, A)>())
    }

    #[inline(always)]
    fn code() -> impl HelperCode {
        conjured::<C>()
    }
}

/// A closure that is written in a kernel or a helper.
pub struct Lifted<E, H>(PhantomData<(E, H)>);

impl<E: Value, H: Helper> Callback for Lifted<E, H> {
    type Captures = E;
    type Helper = H;
}

impl<H> Slot<H> {
    /// In a witness: passes a helper where a closure is taken.
    pub fn passed<F>(self, (function, _): (F, H)) -> (F, Slot<Lifted<(), H>>) {
        (function, Slot::new())
    }
}

/// Makes the slot that of a closure with these captures and this code. What it assumes is confirmed
/// with the function that it is written in.
#[inline(always)]
pub fn lift<E, C, A>(_: Slot<Lifted<E, ClosureBody<C, A>>>, _: Slot<E>, _: (C, A)) {}

/// A closure from [`device_fn!`](crate::device_fn), which a kernel takes for its parameter `impl Fn`.
///
/// Write it as a bound where host code passes one on, with the signature as in
/// `F: DeviceFn<Closure: Fn(f32) -> f32>`. It dereferences to that closure, so the host can call it too.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot take this function as it is",
    label = "write the closure inside `device_fn!(..)`, which compiles it for devices"
)]
pub trait DeviceFn: Callback + Copy + Send + Sync + Deref<Target = Self::Closure> {
    /// The closure as it was written.
    type Closure: Copy;

    /// The closure that has these captures.
    #[doc(hidden)]
    fn closure(captures: <Self::Captures as Value>::UserType) -> Self::Closure;
}

/// What `device_fn!` gives. A launch reads the captures at its start. `M` makes the closure
/// `F` of them, and `H` is its helper.
#[repr(C)]
pub struct DeviceClosure<E, F, M, H> {
    captures: E,
    closure: F,
    makers: PhantomData<fn() -> (M, H)>,
}

impl<E: Copy, F: Copy, M, H> Clone for DeviceClosure<E, F, M, H> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<E: Copy, F: Copy, M, H> Copy for DeviceClosure<E, F, M, H> {}

impl<E, F, M, H> Deref for DeviceClosure<E, F, M, H> {
    type Target = F;

    fn deref(&self) -> &F {
        &self.closure
    }
}

impl<E: Plain, F: 'static, M: 'static, H: Helper> Callback for DeviceClosure<E, F, M, H> {
    type Captures = E::Stored;
    type Helper = H;
}

impl<E: Plain, F, M, H: Helper> DeviceFn for DeviceClosure<E, F, M, H>
where
    F: Copy + Send + Sync + 'static,
    M: Fn(E) -> F + Copy + 'static,
{
    type Closure = F;

    fn closure(captures: E) -> F {
        conjured::<M>()(captures)
    }
}

/// `make` gives the closure that has these captures.
pub fn closure_maker<E, F, M: Fn(E) -> F>(_captures: &E, make: M) -> M {
    make
}

pub fn device_closure<E: Copy, F, M: Fn(E) -> F, C, A>(
    captures: E,
    make: M,
    _: (C, A),
) -> DeviceClosure<E, F, M, ClosureBody<C, A>> {
    DeviceClosure { captures, closure: make(captures), makers: PhantomData }
}
