//! The captures of `gpu!`. Arrays are captured by a method call, which finds a slice behind any
//! reference, `Vec` or box, and leaves the element type open for rustc to infer.
#![deny(unsafe_code)]
#![allow(missing_docs)]

mod indexing;

pub use indexing::{
    Elements, Indexed, IndexedMut, IndexesAnyhow, Iterated, IteratesAnyhow, Sliced, SlicedMut,
    Table,
};

use crate::array::{Argument, ArgumentKind, Array, ArrayMut};
use crate::graph::GraphArray;
use crate::kernel::{Slot, stub};
use crate::value::{Element, Plain, Value};
use crate::{Buffer, BufferView, BufferViewMut};
use std::any::Any;
use std::marker::PhantomData;
use std::ops::Deref;

/// An array of up to this many bytes is copied for a queued launch.
const SMALL_BYTES: usize = 4096;

/// Takes a value by a method call, which finds it behind any reference.
pub trait CaptureValue: Plain {
    fn __capture_value(&self) -> Self {
        *self
    }
}

impl<T: Plain> CaptureValue for T {}

#[diagnostic::on_unimplemented(
    message = "a closure takes this argument for a value, and kernels have no values of `{Self}`",
    label = "write `&` or `&mut` before a captured reference, slice or `Vec`",
    note = "put `#[device]` on your own struct or enum, above its `#[derive(Clone, Copy)]`"
)]
pub trait PassedValue {
    type Stored: Value<UserType = Self>;
}

#[diagnostic::do_not_recommend]
impl<T: Plain> PassedValue for T {
    type Stored = T::Stored;
}

/// The slot of a capture that is passed to a helper with no `&`.
#[inline(always)]
pub fn checked_argument<T: PassedValue>(_: Slot<T>) -> Slot<T::Stored> {
    Slot::new()
}

#[diagnostic::on_unimplemented(
    message = "a closure takes `len` and `is_empty` of a capture for an array's, and `{Self}` is none",
    label = "call a marked method by its path, as in `Type::len(&value)`"
)]
pub trait HasLength {}

impl<T> HasLength for [T] {}
impl<T, const N: usize> HasLength for [T; N] {}

pub fn has_length<T, S: Deref<Target: HasLength>>(_: &CapturedArray<'_, T, S>) {}

/// Compares what a capture's own `len` or `is_empty` gives, of whatever type, with its slice's.
pub trait Measure: Any + Sized {
    fn __is_measure<T: Any + PartialEq>(&self, of_slice: T) -> bool {
        (self as &dyn Any).downcast_ref() == Some(&of_slice)
    }
}

impl<T: Any> Measure for T {}

/// `S` is the reference that it acts as in a witness.
pub struct CapturedArray<'a, T: ?Sized, S>(Argument<'a>, PhantomData<(S, T)>);

impl<'a, T, S> CapturedArray<'a, T, S> {
    pub fn slot(&self) -> Slot<T> {
        Slot::new()
    }

    pub fn argument(self) -> Argument<'a> {
        self.0
    }

    pub fn elements(&self) -> Elements {
        let start = match self.0.0 {
            ArgumentKind::Host(array) => array.start.addr(),
            _ => 0,
        };
        Elements { start, size: size_of::<T>(), len: self.0.0.len() }
    }

    pub fn stand_in(&self) -> S {
        stub()
    }
}

pub trait CaptureArray<T: ?Sized> {
    /// A slice, unless it has a fixed length that a helper may ask for, or is no array.
    type ActsAs: ?Sized;

    fn __capture(&self) -> CapturedArray<'_, T, &Self::ActsAs>;
}

pub trait CaptureArrayMut<T>: CaptureArray<T> + ArrayMut<T> {
    fn __capture_mut(&mut self) -> CapturedArray<'_, T, &mut Self::ActsAs> {
        CapturedArray(ArrayMut::argument(self), PhantomData)
    }
}

macro_rules! as_slices {
    ($($ty:ty),*) => {$(
        impl<T> CaptureArray<T> for $ty {
            type ActsAs = [T];

            fn __capture(&self) -> CapturedArray<'_, T, &[T]> {
                CapturedArray(Array::argument(self), PhantomData)
            }
        }
    )*};
}

as_slices!([T], Buffer<T>, BufferView<'_, T>, BufferViewMut<'_, T>, GraphArray<T>);

impl<T, const N: usize> CaptureArray<T> for [T; N] {
    type ActsAs = Self;

    fn __capture(&self) -> CapturedArray<'_, T, &Self> {
        let argument = Array::argument(self);
        CapturedArray(
            if size_of::<Self>() <= SMALL_BYTES { argument.copyable() } else { argument },
            PhantomData,
        )
    }
}

/// A value that is lent to a helper, and so is an array of one. This is the last that a capture can be.
#[diagnostic::on_unimplemented(
    message = "a closure cannot use `{Self}` as an array",
    label = "capture its slice, as in `let x = x.as_slice().unwrap();` ahead of the closure",
    note = "an array is a slice, a `Vec`, a `[T; N]`, a buffer or a graph's array; a `#[device]` struct with `Index` can wrap one"
)]
pub trait Single {
    fn as_one(&self) -> Argument<'_>;
}

#[diagnostic::do_not_recommend]
impl<T: Element> Single for T {
    fn as_one(&self) -> Argument<'_> {
        Array::argument(std::slice::from_ref(self)).copyable()
    }
}

impl<T: Single + ?Sized> CaptureArray<T> for T {
    type ActsAs = T;

    fn __capture(&self) -> CapturedArray<'_, T, &T> {
        CapturedArray(self.as_one(), PhantomData)
    }
}

#[diagnostic::on_unimplemented(
    message = "a closure cannot write to `{Self}` as an array",
    label = "capture its slice, as in `let x = x.as_slice_mut().unwrap();` ahead of the closure",
    note = "an array is a slice, a `Vec`, a `[T; N]`, a buffer or a graph's array; a `#[device]` struct with `IndexMut` can wrap one"
)]
pub trait Written<T>: CaptureArray<T> + ArrayMut<T> {}

#[diagnostic::do_not_recommend]
impl<T, A: CaptureArray<T> + ArrayMut<T> + ?Sized> Written<T> for A {}

impl<T, A: Written<T> + ?Sized> CaptureArrayMut<T> for A {}
