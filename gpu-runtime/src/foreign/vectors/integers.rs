//! The vectors of `i32` and `u32`.

use super::lanes::{Numbers, Vector};
use crate::device;
use crate::value::Int;
use std::marker::PhantomData;

pub struct Integers<V, T>(PhantomData<(V, T)>);

lanewise! {
    impl[V: Vector<T>, T: Int] Integers<V, T> {
        fn wrapping_add(a: V, b: V) -> V = a.wrapping_add(b);
        fn wrapping_sub(a: V, b: V) -> V = a.wrapping_sub(b);
        fn wrapping_mul(a: V, b: V) -> V = a.wrapping_mul(b);
        fn saturating_add(a: V, b: V) -> V = a.saturating_add(b);
        fn saturating_sub(a: V, b: V) -> V = a.saturating_sub(b);
        fn saturating_mul(a: V, b: V) -> V = a.saturating_mul(b);
    }
}

lanewise! {
    impl[V: Vector<i32>] Integers<V, i32> {
        fn abs(a: V) -> V = a.abs();
        fn signum(a: V) -> V = a.signum();
        fn div_euclid(a: V, b: V) -> V = a.div_euclid(b);
        fn rem_euclid(a: V, b: V) -> V = a.rem_euclid(b);
    }
}

#[device]
impl<V: Vector<T>, T: Int> Integers<V, T> {
    pub fn element_sum(vector: V) -> T {
        Numbers::<V, T>::total(vector)
    }

    pub fn element_product(vector: V) -> T {
        Numbers::<V, T>::volume(vector)
    }

    pub fn dot(a: V, b: V) -> T {
        Numbers::<V, T>::total(Numbers::<V, T>::product(a, b))
    }

    pub fn length_squared(vector: V) -> T {
        Self::dot(vector, vector)
    }

    pub fn distance_squared(a: V, b: V) -> T {
        Self::length_squared(Numbers::<V, T>::difference(a, b))
    }
}

pub struct Bits<V, T>(PhantomData<(V, T)>);

// As a `u32`, a negative count overflows or wraps just as it does itself.
lanewise! {
    impl[V: Vector<T>, T: Int] Bits<V, T> {
        fn both(a: V, b: V) -> V = a & b;
        fn either(a: V, b: V) -> V = a | b;
        fn only_one(a: V, b: V) -> V = a ^ b;
        fn opposite(a: V) -> V = !a;
        fn both_with_scalar(a: V; b: T) -> V = a & b;
        fn either_with_scalar(a: V; b: T) -> V = a | b;
        fn only_one_with_scalar(a: V; b: T) -> V = a ^ b;
        fn left_by_lanes(a: V, b: V) -> V = a << b;
        fn right_by_lanes(a: V, b: V) -> V = a >> b;
        fn left(a: V; b: u32) -> V = a << b;
        fn right(a: V; b: u32) -> V = a >> b;
        fn left_by_signed(a: V; b: i32) -> V = a << b as u32;
        fn right_by_signed(a: V; b: i32) -> V = a >> b as u32;
    }
}
