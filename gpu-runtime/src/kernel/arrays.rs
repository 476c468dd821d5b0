//! The twin of `contains`, for a receiver that the macro cannot see to be an array.

use super::{Helper, OfSlice, Operator, op, stub};
use crate::value::Element;
use gpu_macros::device;

struct StandIn;

#[device]
impl StandIn {
    fn contains<T: PartialEq, const N: usize>(array: [T; N], wanted: &T) -> bool {
        array.contains(wanted)
    }
}

pub trait ArrayMethods<T>: Sized {
    fn __device_contains(self, _: &T) -> (bool, impl Helper + use<Self, T>, OfSlice)
    where
        T: Element + PartialEq + Operator<op::eq, T, 0>;
}

impl<T, const N: usize> ArrayMethods<T> for [T; N] {
    fn __device_contains(self, _: &T) -> (bool, impl Helper + use<T, N>, OfSlice)
    where
        T: Element + PartialEq + Operator<op::eq, T, 0>,
    {
        (stub(), StandIn::__device_contains::<T, N>(self, stub()).1, OfSlice)
    }
}
