//! What all vectors of numbers do lane by lane.

use crate::device;
use crate::value::{Element, Number};
use std::marker::PhantomData;
use std::ops::Neg;

/// A vector or a mask, seen as four lanes. What is computed for a lane that it lacks is dropped.
#[device]
pub trait Vector<T>: Element {
    const LANES: usize;
    // Linking drops a branch on a constant, but not one on a comparison of constants.
    const HAS_Z: bool = Self::LANES > 2;
    const HAS_W: bool = Self::LANES > 3;

    /// A lane that it lacks repeats the first, and so can add no fault.
    fn lanes(self) -> (T, T, T, T);
    fn of(x: T, y: T, z: T, w: T) -> Self;
}

/// A marked `impl` of functions that take vectors. Each gives an expression for one lane, in which
/// its parameters are that lane of theirs. Those after `;` are the same for all lanes.
macro_rules! lanewise {
    (
        impl[$($generics:tt)*] $holder:ty {
            $(fn $name:ident($($vector:ident: $ty:ty),* $(; $scalar:ident: $of:ty)?) -> $output:ident = $lane:expr;)*
        }
    ) => {
        #[device]
        impl<$($generics)*> $holder {$(
            pub fn $name($($vector: $ty,)* $($scalar: $of)?) -> $output {
                $(let $vector = $vector.lanes();)*
                $output::of(
                    { $(let $vector = $vector.0;)* $lane },
                    { $(let $vector = $vector.1;)* $lane },
                    { $(let $vector = $vector.2;)* $lane },
                    { $(let $vector = $vector.3;)* $lane },
                )
            }
        )*}
    };
}

pub struct Numbers<V, T>(PhantomData<(V, T)>);

macro_rules! arithmetic {
    ($($sign:tt $of_vectors:ident $with_scalar:ident $of_scalar:ident,)*) => {
        #[device]
        impl<V: Vector<T>, T: Number> Numbers<V, T> {$(
            pub fn $of_vectors(a: V, b: V) -> V {
                let (a, b) = (a.lanes(), b.lanes());
                V::of(a.0 $sign b.0, a.1 $sign b.1, a.2 $sign b.2, a.3 $sign b.3)
            }

            pub fn $with_scalar(a: V, b: T) -> V {
                let a = a.lanes();
                V::of(a.0 $sign b, a.1 $sign b, a.2 $sign b, a.3 $sign b)
            }

            pub fn $of_scalar(a: T, b: V) -> V {
                let b = b.lanes();
                V::of(a $sign b.0, a $sign b.1, a $sign b.2, a $sign b.3)
            }
        )*}
    };
}

arithmetic! {
    + sum plus_scalar scalar_plus,
    - difference minus_scalar scalar_minus,
    * product times_scalar scalar_times,
    / quotient over_scalar scalar_over,
    % remainder modulo_scalar scalar_modulo,
}

// Unlike those of `f32`, these give `b` if either is NaN.
lanewise! {
    impl[V: Vector<T>, T: Number] Numbers<V, T> {
        fn min(a: V, b: V) -> V = if a < b { a } else { b };
        fn max(a: V, b: V) -> V = if a > b { a } else { b };
    }
}

#[device]
impl<V: Vector<T>, T: Number> Numbers<V, T> {
    pub fn splat(value: T) -> V {
        V::of(value, value, value, value)
    }

    pub fn with_x(vector: V, x: T) -> V {
        let (_, y, z, w) = vector.lanes();
        V::of(x, y, z, w)
    }

    pub fn with_y(vector: V, y: T) -> V {
        let (x, _, z, w) = vector.lanes();
        V::of(x, y, z, w)
    }

    pub fn with_z(vector: V, z: T) -> V {
        let (x, y, _, w) = vector.lanes();
        V::of(x, y, z, w)
    }

    pub fn with_w(vector: V, w: T) -> V {
        let (x, y, z, _) = vector.lanes();
        V::of(x, y, z, w)
    }

    pub fn min_element(vector: V) -> T {
        let (x, y, z, w) = vector.lanes();
        let front = if x < y { x } else { y };
        let back = if V::HAS_W { if z < w { z } else { w } } else { z };
        if V::HAS_Z { if front < back { front } else { back } } else { front }
    }

    pub fn max_element(vector: V) -> T {
        let (x, y, z, w) = vector.lanes();
        let front = if x > y { x } else { y };
        let back = if V::HAS_W { if z > w { z } else { w } } else { z };
        if V::HAS_Z { if front > back { front } else { back } } else { front }
    }

    /// The sum of the lanes, from the left.
    pub fn total(vector: V) -> T {
        let (x, y, z, w) = vector.lanes();
        let total = if V::HAS_Z { x + y + z } else { x + y };
        if V::HAS_W { total + w } else { total }
    }

    /// Their product, likewise.
    pub fn volume(vector: V) -> T {
        let (x, y, z, w) = vector.lanes();
        let volume = if V::HAS_Z { x * y * z } else { x * y };
        if V::HAS_W { volume * w } else { volume }
    }
}

pub struct Signed<V, T>(PhantomData<(V, T)>);

lanewise! {
    impl[V: Vector<T>, T: Number + Neg<Output = T>] Signed<V, T> {
        fn negative(a: V) -> V = -a;
    }
}

/// `M` is the vector's mask.
pub struct Comparisons<V, T, M>(PhantomData<(V, T, M)>);

lanewise! {
    impl[V: Vector<T>, T: Number, M: Vector<bool>] Comparisons<V, T, M> {
        fn cmpeq(a: V, b: V) -> M = a == b;
        fn cmpne(a: V, b: V) -> M = a != b;
        fn cmplt(a: V, b: V) -> M = a < b;
        fn cmple(a: V, b: V) -> M = a <= b;
        fn cmpgt(a: V, b: V) -> M = a > b;
        fn cmpge(a: V, b: V) -> M = a >= b;
        fn select(mask: M, a: V, b: V) -> V = if mask { a } else { b };
    }
}

#[device]
impl<V: Vector<T>, T: Number, M: Vector<bool>> Comparisons<V, T, M> {
    pub fn clamp(vector: V, least: V, most: V) -> V {
        Numbers::<V, T>::min(Numbers::<V, T>::max(vector, least), most)
    }
}
