//! How generated code has rustc find what `value[index]` means, where the value is no known array.
#![deny(unsafe_code)]

use super::{Helper, Passing, Slot, op};
use crate::value::{Builtin, Held, Value};

/// Mirrors `Index`. `Op` is `op::index`; or for `IndexMut`, `op::index_mut` to read and `op::set` to write.
#[diagnostic::on_unimplemented(
    message = "kernels cannot index `{Self}` by `{I}` like this",
    label = "it is no array or slice with a `usize` index, and has no such `impl` with `#[device]`",
    note = "put `#[device]` on your own `impl Index` and `impl IndexMut`; for another crate's array, pass its slice and index that through a marked struct"
)]
pub trait Indexer<Op, I> {
    /// An element, or a reference to a slice.
    type Output: Held;
    type Helper: Helper;
}

macro_rules! builtin {
    ($([$($generics:tt)*] $ty:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<Op, T: Held, $($generics)*> Indexer<Op, usize> for $ty {
            type Output = T;
            type Helper = Builtin;
        }
    )*};
}

builtin! {
    [const N: usize] [T; N];
    [const N: usize] &mut [T; N];
    [] &[T];
    [] &mut [T];
}

#[diagnostic::do_not_recommend]
impl<Op, I, T: Indexer<Op, I>> Indexer<Op, I> for &T {
    type Output = T::Output;
    type Helper = T::Helper;
}

/// Hides from the macro that a parameter is a reference, so that it is taken as a value.
pub type AsValue<T> = T;

#[inline(always)]
pub fn indexer<Op, A: Indexer<Op, I>, I>(_: Slot<(Op, (A, I))>) -> Slot<A::Helper> {
    Slot::new()
}

impl<M: Passing> Slot<M> {
    /// `Op` if the method changes its receiver, and otherwise `op::index`.
    #[inline(always)]
    pub fn indexing<Op>(self, _: Slot<Op>) -> Slot<M::Indexing<Op>> {
        Slot::new()
    }
}

impl<A: Value> Slot<A> {
    /// What a marked `Index` or an array gives.
    #[inline(always)]
    #[allow(clippy::type_complexity)]
    pub fn output<I: Value>(
        self,
        _: Slot<I>,
    ) -> Slot<<<A::UserType as Indexer<op::index, I::UserType>>::Output as Held>::Stored>
    where
        A::UserType: Indexer<op::index, I::UserType>,
    {
        Slot::new()
    }
}
