//! The captures of `gpu!`. Arrays are captured by a method call, which finds a slice behind any
//! reference, `Vec` or box, and leaves the element type open for rustc to infer.
#![deny(unsafe_code)]
#![allow(missing_docs)]

mod indexing;

pub use indexing::{Elements, Indexed, IndexedMut, IndexesAnyhow, Table};

use crate::array::{Argument, ArgumentKind, Array, ArrayMut};
use crate::graph::GraphArray;
use crate::kernel::{Slot, stub};
use crate::value::{Element, Plain};
use crate::{Buffer, BufferView, BufferViewMut};
use std::marker::PhantomData;

/// An array of up to this many bytes is copied for a queued launch.
const SMALL_BYTES: usize = 4096;

/// Takes a value by a method call, which finds it behind any reference.
pub trait CaptureValue: Plain {
    fn __capture_value(&self) -> Self {
        *self
    }
}

impl<T: Plain> CaptureValue for T {}

/// `S` is the reference that it acts as in a witness.
pub struct CapturedArray<'a, T, S>(Argument<'a>, PhantomData<(T, S)>);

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

pub trait CaptureArray<T> {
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

/// A value that is lent to a helper is an array of one.
impl<T: Element> CaptureArray<T> for T {
    type ActsAs = T;

    fn __capture(&self) -> CapturedArray<'_, T, &T> {
        CapturedArray(Array::argument(std::slice::from_ref(self)).copyable(), PhantomData)
    }
}

impl<T, A: CaptureArray<T> + ArrayMut<T> + ?Sized> CaptureArrayMut<T> for A {}
