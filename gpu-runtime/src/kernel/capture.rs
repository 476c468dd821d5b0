//! The captures of `gpu!`. Arrays are captured by a method call, which finds a slice behind any
//! reference, `Vec` or box, and leaves the element type open for rustc to infer.

use super::{Slot, stub};
use crate::array::{Argument, Array, ArrayMut};
use crate::graph::GraphArray;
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

pub struct CapturedArray<'a, T, const WRITES: bool>(Argument<'a>, PhantomData<T>);

impl<'a, T, const WRITES: bool> Captured<'a> for CapturedArray<'a, T, WRITES> {
    type Type = T;

    fn argument(self) -> Argument<'a> {
        self.0
    }
}

impl<'a, T> CapturedArray<'a, T, false> {
    /// In a witness: the slice that the array acts as.
    pub fn stand_in(&self) -> &'a [T] {
        stub()
    }
}

impl<'a, T> CapturedArray<'a, T, true> {
    /// In a witness: the slice that the array acts as.
    pub fn stand_in(&mut self) -> &mut [T] {
        stub()
    }
}

pub trait CaptureArray<T: Scalar>: Array<T> {
    fn __capture(&self) -> CapturedArray<'_, T, false> {
        CapturedArray(Array::argument(self), PhantomData)
    }
}

pub trait CaptureArrayMut<T: Scalar>: ArrayMut<T> {
    fn __capture_mut(&mut self) -> CapturedArray<'_, T, true> {
        CapturedArray(ArrayMut::argument(self), PhantomData)
    }
}

impl<T: Scalar> CaptureArray<T> for [T] {}
impl<T: Scalar> CaptureArray<T> for Buffer<T> {}
impl<T: Scalar> CaptureArray<T> for BufferView<'_, T> {}
impl<T: Scalar> CaptureArray<T> for BufferViewMut<'_, T> {}
impl<T: Scalar> CaptureArray<T> for GraphArray<T> {}
impl<T: Scalar> CaptureArrayMut<T> for [T] {}
impl<T: Scalar> CaptureArrayMut<T> for Buffer<T> {}
impl<T: Scalar> CaptureArrayMut<T> for BufferViewMut<'_, T> {}
impl<T: Scalar> CaptureArrayMut<T> for GraphArray<T> {}
