//! Confirms which method a call finds.
//!
//! Rust tries a receiver by value, by `&` and by `&mut`, and then does the same behind each `Deref`.
//! A *probe* is a trait with a method of the same name, at the last of those steps ahead of the
//! method that lowering has taken. A call on a stand-in for the receiver finds the probe unless
//! another method comes earlier still.
#![deny(unsafe_code)]

use super::{ComparesFields, Slot, op, stub};
use crate::value::{InFamily, Scalar, Value, for_each_tuple};
use std::any::type_name;
use std::marker::PhantomData;
use std::ops::Deref;

/// What a probe's method gives.
pub struct Probed;

/// Whether a call, which is never made, has found the probe.
pub fn finds_probe<R>(_call: impl FnOnce() -> R) -> bool {
    type_name::<R>() == type_name::<Probed>()
}

/// In a witness: lets a closure put a probe to the receiver's type.
pub fn probed<R>((receiver,): (R,), _: impl FnOnce(R)) -> R {
    receiver
}

/// The receiver for a probe that does not bear on a call. Every probe finds it at once.
pub struct Unconcerned;

/// Stands ahead of a capture or a constant, so that even its first step has one before it.
pub struct Ahead<T: ?Sized>(PhantomData<fn(&T) -> &T>);

impl<T: ?Sized> Ahead<T> {
    #[inline(always)]
    pub fn of(_: &T) -> Slot<Self> {
        Slot::new()
    }
}

impl<T: ?Sized> Deref for Ahead<T> {
    type Target = T;

    fn deref(&self) -> &T {
        stub()
    }
}

impl<T: ?Sized> Slot<Ahead<&mut T>> {
    /// What a capture points to, if it is a `&mut`.
    pub fn behind_mutable(self) -> Ahead<T> {
        stub()
    }
}

impl<T> Slot<T> {
    pub fn stand_in(self) -> T {
        stub()
    }

    pub fn slice_stand_in<'a>(self) -> &'a mut [T::UserType]
    where
        T: Value,
    {
        stub()
    }
}

/// A type at which the search for a slice's method finds the standard one, or is no concern of ours.
/// `MUTABLE` says whether that method takes `&mut self`.
pub trait EndsSearch<const MUTABLE: bool> {}

impl<T> EndsSearch<false> for [T] {}
impl<T> EndsSearch<false> for &[T] {}
impl<T> EndsSearch<true> for &mut [T] {}

/// A type that is no generic parameter, and so can have inherent methods. No bound implies it.
pub trait Concrete {}

macro_rules! concrete {
    ($($ty:ty)*) => { $(impl Concrete for $ty {})* };
}

concrete!(bool i8 i16 i32 i64 isize u8 u16 u32 u64 usize f32 f64 std::cmp::Ordering);

impl<T> Concrete for Option<T> {}
impl<T, const N: usize> Concrete for [T; N] {}

/// An enum, whose `Owner::Name(..)` may be a variant.
pub trait HasVariants {}

impl<T> HasVariants for Option<T> {}

/// Picks the receiver on which a listed method's twin is sought: [`Standard`] for a primitive that has
/// the method, since no trait can hide that, and otherwise the value. `B` is what its `to_ne_bytes` gives.
pub struct Listed<T, B, const FAMILIES: u8>(pub T, pub B);

impl<T: InFamily<FAMILIES>, const N: usize, const FAMILIES: u8> Listed<T, [u8; N], FAMILIES> {
    pub fn receiver(self) -> Standard {
        Standard
    }
}

pub trait NotInherent<T> {
    fn receiver(self) -> T;
}

impl<T, B, const FAMILIES: u8> NotInherent<T> for Listed<T, B, FAMILIES> {
    fn receiver(self) -> T {
        self.0
    }
}

/// A literal whose type is still open has no inherent methods, and finds this one, as other types do.
pub trait NoKnownNumber: Sized {
    fn to_ne_bytes(self) {}
}

impl<T> NoKnownNumber for T {}

/// It has the fallback twin of every listed method, and no other.
pub struct Standard;

pub trait IsStandard {}

impl IsStandard for Standard {}

/// A type whose `min`, `max` and `clamp` are those of `Ord`, and go field by field.
#[diagnostic::on_unimplemented(
    message = "kernels cannot choose between values of `{Self}` this way",
    label = "call `cmp::min` or `cmp::max`"
)]
pub trait Chooses {}

pub fn chooses<T: Value<UserType: Chooses>>(_: Slot<T>) {}

impl Chooses for Standard {}
#[diagnostic::do_not_recommend]
impl<T: Scalar + Ord> Chooses for T {}

macro_rules! choose {
    ($([$($generics:tt)*] $ty:ty;)*) => {$(
        impl<$($generics)*> Chooses for $ty
        where
            Self: Ord + ComparesFields<op::lt> + ComparesFields<op::exceeds>,
        {
        }
    )*};
}

macro_rules! tuples {
    ($(($($field:ident $at:tt),*))*) => { $(choose!([$($field),*] ($($field,)*););)* };
}

for_each_tuple!(tuples);

choose! {
    [T, const N: usize] [T; N];
    [T] Option<T>;
}
