//! [`Value`] for arrays and tuples.

use super::{Parts, Scalar, Type, Value, Words, same};
use std::mem::offset_of;

/// Gives a type's [`Parts`], with `()` for the fields that are not listed.
macro_rules! parts {
    ($element:ty; $($field:ty),*) => {
        type Element = $element;
        parts!(@fields Field0 Field1 Field2 Field3 Field4 Field5 Field6 Field7 Field8 Field9 Field10 Field11; $($field),*);
    };
    (@fields $name:ident $($names:ident)*; $field:ty $(, $fields:ty)*) => {
        type $name = $field;
        parts!(@fields $($names)*; $($fields),*);
    };
    (@fields $($names:ident)*;) => { $(type $names = ();)* };
}

impl<T: Scalar, const N: usize> Parts for [T; N] {
    parts!(T;);
}

// SAFETY: an array is `N` elements in a row.
unsafe impl<T: Scalar, const N: usize> Value for [T; N] {
    const ZEROED: Self = [T::ZERO; N];
    const ELEMENTS: usize = N;
    type Checked = Self;
    type Family = ();
    type Parts = Self;

    fn describe() -> Type {
        Type::Array(T::TYPE, N)
    }

    fn to_words(value: &Self, words: &mut Words) {
        words.extend(value.iter().copied().map(T::word));
    }

    #[inline]
    fn from_words(words: &mut &[u64]) -> Self {
        std::array::from_fn(|_| T::from_words(words))
    }

    #[inline]
    fn has_same_bits(a: &Self, b: &Self) -> bool {
        a.iter().zip(b).all(|(a, b)| T::has_same_bits(a, b))
    }

    #[inline(always)]
    unsafe fn repeat<E: Value>(element: E) -> Self {
        // SAFETY: the caller passes the element type.
        [unsafe { same::<E, T>(element) }; N]
    }
}

macro_rules! tuples {
    ($(($($field:ident $at:tt),*))*) => {$(
        impl<$($field: Value),*> Parts for ($($field,)*) {
            parts!((); $($field),*);
        }

        #[allow(unused_variables, clippy::unused_unit)]
        // SAFETY: the offsets are the compiler's own.
        unsafe impl<$($field: Value),*> Value for ($($field,)*) {
            const ZEROED: Self = ($($field::ZEROED,)*);
            const FIELD_OFFSETS: &'static [usize] = &[$(offset_of!(Self, $at)),*];
            type Checked = Self;
            type Family = ();
            type Parts = Self;

            fn describe() -> Type {
                Type::Tuple(vec![$($field::describe()),*])
            }

            fn to_words(value: &Self, words: &mut Words) {
                $($field::to_words(&value.$at, words);)*
            }

            #[inline]
            fn from_words(words: &mut &[u64]) -> Self {
                ($($field::from_words(words),)*)
            }

            #[inline(always)]
            fn has_same_bits(a: &Self, b: &Self) -> bool {
                true $(&& $field::has_same_bits(&a.$at, &b.$at))*
            }
        }
    )*};
}

tuples! {
    ()
    (A 0)
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8, J 9)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8, J 9, K 10)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8, J 9, K 10, L 11)
}
