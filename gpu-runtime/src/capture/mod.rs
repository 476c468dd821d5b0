//! The captures of `gpu!`. Arrays are captured by a method call, which finds a slice behind any
//! reference, `Vec` or box, and leaves the element type open for rustc to infer.
#![deny(unsafe_code)]
#![allow(missing_docs)]

mod indexing;

pub use indexing::{Elements, Indexed, IndexedMut, IndexesAnyhow, Table};

use crate::array::{Argument, ArgumentKind, Array, ArrayMut};
use crate::graph::GraphArray;
use crate::kernel::{Slot, stub};
use crate::value::Scalar;
use crate::{Buffer, BufferView, BufferViewMut};
use std::marker::PhantomData;

pub trait Captured<'a> {
    type Type;

    fn slot(&self) -> Slot<Self::Type> {
        Slot::new()
    }

    fn argument(self) -> Argument<'a>;
}

pub fn scalar<T: Scalar>(value: T) -> T {
    value
}

impl<T: Scalar> Captured<'_> for T {
    type Type = T;

    fn argument(self) -> Argument<'static> {
        Argument::value(self)
    }
}

/// `S` is the reference that it acts as in a witness.
pub struct CapturedArray<'a, T, S>(Argument<'a>, PhantomData<(T, S)>);

impl<'a, T, S> Captured<'a> for CapturedArray<'a, T, S> {
    type Type = T;

    fn argument(self) -> Argument<'a> {
        self.0
    }
}

impl<T, S> CapturedArray<'_, T, S> {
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

pub trait CaptureArray<T: Scalar>: Array<T> {
    /// A slice, unless the array has a fixed length that a helper may ask for.
    type ActsAs: ?Sized;

    fn __capture(&self) -> CapturedArray<'_, T, &Self::ActsAs> {
        CapturedArray(Array::argument(self), PhantomData)
    }
}

pub trait CaptureArrayMut<T: Scalar>: CaptureArray<T> + ArrayMut<T> {
    fn __capture_mut(&mut self) -> CapturedArray<'_, T, &mut Self::ActsAs> {
        CapturedArray(ArrayMut::argument(self), PhantomData)
    }
}

macro_rules! as_slices {
    ($($ty:ty),*) => {$(
        impl<T: Scalar> CaptureArray<T> for $ty {
            type ActsAs = [T];
        }
    )*};
}

as_slices!([T], Buffer<T>, BufferView<'_, T>, BufferViewMut<'_, T>, GraphArray<T>);

impl<T: Scalar, const N: usize> CaptureArray<T> for [T; N] {
    type ActsAs = Self;
}

impl<T: Scalar, A: CaptureArray<T> + ArrayMut<T> + ?Sized> CaptureArrayMut<T> for A {}
