//! Which types a sum may be written as.
//!
//! An output whose type is left open, as `vec![0; n]` is, must get that of the terms. Impls alone
//! would leave it ambiguous. But where the bound of a trait object could prove a projection, rustc
//! takes that ahead of any impl, so [`SumsInto`] proves the equal types in that way.
#![deny(unsafe_code)]

use crate::ArrayMut;

/// An array of `S` that can take the sums of `T`s: `S` is `T`, or a wider type that holds every
/// `T`, as `u32` does for `u8` and `f64` for `f32`. It is implemented for each such [`ArrayMut`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot take the sums of `{T}`",
    label = "pass an array of `{T}`, or of a wider type that holds every `{T}`"
)]
pub trait Sums<T, S>: ArrayMut<S> {}

#[diagnostic::do_not_recommend]
impl<A: ArrayMut<S> + After<T, S, Delay> + ?Sized, T, S> Sums<T, S> for A {}

/// Rustc proves bounds breadth first. This many steps let it find `S` through an `AsMut` first.
type Delay = ((((((),),),),),);

pub trait After<T, S, Steps> {}

impl<A: After<T, S, Rest> + ?Sized, T, S, Rest> After<T, S, (Rest,)> for A {}

impl<A: ?Sized, T, S> After<T, S, ()> for A where
    dyn SumsInto<T, Proof = ()>: SumsInto<S, Proof = ()>
{
}

/// The object for `T` implements this for `T` itself, and through the impl for each wider type.
pub trait SumsInto<S> {
    type Proof;
}

impl<Object: Terms + ?Sized, S: WiderThan<Object::Term>> SumsInto<S> for Object {
    type Proof = ();
}

pub trait Terms {
    type Term;
}

impl<T> Terms for dyn SumsInto<T, Proof = ()> {
    type Term = T;
}

pub trait WiderThan<T> {}

macro_rules! wider {
    ($($narrow:ty: $($wide:ty)*;)*) => {$($(
        impl WiderThan<$narrow> for $wide {}
    )*)*};
}

wider! {
    u8: u16 u32 u64 usize i16 i32 i64 isize f32 f64;
    u16: u32 u64 usize i32 i64 isize f32 f64;
    u32: u64 usize i64 isize f64;
    i8: i16 i32 i64 isize f32 f64;
    i16: i32 i64 isize f32 f64;
    i32: i64 isize f64;
    f32: f64;
}
