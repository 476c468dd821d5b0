//! [`Value`] for arrays, tuples, and the structs that stand for users' types.

use super::{Direct, Element, Held, Parts, Plain, Type, Value, Words, retyped};
use std::array::from_fn;

/// Gives a type's [`Parts`], with `()` for the fields that are not listed.
macro_rules! parts {
    (@mapped $variant:ty, $payload:ty) => { $payload };
    (@mapped $($field:ty),*) => { Otherwise };
    ($($field:ty),*) => {
        type Mapped<Otherwise: Value> = parts!(@mapped $($field),*);
        parts!(@fields Field0 Field1 Field2 Field3 Field4 Field5 Field6 Field7 Field8 Field9 Field10 Field11; $($field),*);
    };
    (@fields $name:ident $($names:ident)*; $field:ty $(, $fields:ty)*) => {
        type $name = $field;
        parts!(@fields $($names)*; $($fields),*);
    };
    (@fields $($names:ident)*;) => { $(type $names = ();)* };
}

/// The items of [`Value`] that go field by field. It takes the position and the type of each field,
/// what a cast gives for each variant, and the tokens that make a value of its fields.
#[doc(hidden)]
#[macro_export]
macro_rules! __by_fields {
    ([$($at:tt: $field:ty),*]; $casts:expr; $($maker:ident)?) => {
        const ZEROED: Self = $($maker)?($(<$field as $crate::__private::Value>::ZEROED,)*);
        const FIELD_OFFSETS: &'static [::core::primitive::usize] = &[$(::core::mem::offset_of!(Self, $at)),*];
        const HOLDS_NOTHING: ::core::primitive::bool =
            ::core::mem::size_of::<Self>() == 0 $(|| <$field as $crate::__private::Value>::HOLDS_NOTHING)*;
        const HAS_PADDING: ::core::primitive::bool =
            ::core::mem::size_of::<Self>() != 0 $(+ ::core::mem::size_of::<$field>())*
            $(|| <$field as $crate::__private::Value>::HAS_PADDING)*;
        const HAS_LOANS: ::core::primitive::bool = false $(|| <$field as $crate::__private::Value>::HAS_LOANS)*;
        const HAS_MUTABLE_LOANS: ::core::primitive::bool = false $(|| <$field as $crate::__private::Value>::HAS_MUTABLE_LOANS)*;
        type ArrayElement = Self;
        type Pointee = Self;
        type Passed = Self;
        type Family = ::core::primitive::u8;

        #[inline(always)]
        unsafe fn read_spread(_all: *const ::core::primitive::u8, _count: ::core::primitive::usize, _at: ::core::primitive::usize) -> Self {
            // SAFETY: each field's values have their own part of the caller's room.
            $($maker)?($(unsafe { $crate::__private::Value::read_spread(_all.add(Self::FIELD_OFFSETS[$at] * _count), _count, _at) },)*)
        }
        #[inline(always)]
        unsafe fn write_spread(_all: *mut ::core::primitive::u8, _count: ::core::primitive::usize, _at: ::core::primitive::usize, _value: Self) {
            // SAFETY: as above.
            $(unsafe { $crate::__private::Value::write_spread(_all.add(Self::FIELD_OFFSETS[$at] * _count), _count, _at, _value.$at) };)*
        }
        fn describe() -> $crate::__private::Type {
            $crate::__private::laid_out::<Self>(::std::vec![$(<$field as $crate::__private::Value>::describe()),*], $casts)
        }

        #[inline]
        fn to_words(_value: &Self, _words: &mut $crate::__private::Words) {
            $($crate::__private::Value::to_words(&_value.$at, _words);)*
        }

        #[inline]
        fn from_words(_words: &mut &[::core::primitive::u64]) -> Self {
            $($maker)?($(<$field as $crate::__private::Value>::from_words(_words),)*)
        }

        #[inline(always)]
        fn attach<__E: $crate::__private::Value>(_value: &mut Self, _view: $crate::__private::View<__E>) {
            if const { Self::HAS_LOANS } {
                $($crate::__private::Value::attach(&mut _value.$at, _view);)*
            }
        }

        #[inline(always)]
        fn has_same_bits(_a: &Self, _b: &Self) -> ::core::primitive::bool {
            true $(&& $crate::__private::Value::has_same_bits(&_a.$at, &_b.$at))*
        }

        #[inline(always)]
        unsafe fn load_shared(_from: *mut Self) -> Self {
            // SAFETY: the caller's pointer is valid, and so are those of its fields.
            $($maker)?($(unsafe { $crate::__private::Value::load_shared(&raw mut (*_from).$at) },)*)
        }

        #[inline(always)]
        unsafe fn store_shared(_into: *mut Self, _value: Self) {
            // SAFETY: as above.
            $(unsafe { $crate::__private::Value::store_shared(&raw mut (*_into).$at, _value.$at) };)*
        }
    };
}

/// The type of a struct with these fields.
pub fn laid_out<T: Value>(fields: Vec<Type>, discriminants: &'static [i128]) -> Type {
    let (offsets, size) = (T::FIELD_OFFSETS.to_vec(), size_of::<T>());
    Type::laid_out(fields, super::Layout { offsets, size, discriminants, name: T::name() })
}

impl<T: Element, const N: usize> Held for [T; N] {
    type Stored = [T::Stored; N];
}

impl<T: Element, const N: usize> Direct for [T; N] {}
impl<T: Element, const N: usize> Plain for [T; N] {}

// SAFETY: an array is `N` elements in a row.
unsafe impl<T: Value, const N: usize> Value for [T; N] {
    const ZEROED: Self = [T::ZEROED; N];
    const ELEMENTS: usize = N;
    const HAS_USER_LAYOUT: bool = T::HAS_USER_LAYOUT;
    const HAS_PADDING: bool = T::HAS_PADDING;
    const HOLDS_NOTHING: bool = N == 0 || T::HOLDS_NOTHING;
    type UserType = [T::UserType; N];
    type ArrayElement = T;
    type Pointee = Self;
    type Passed = Self;
    type Family = u8;
    type Parts = ();

    #[inline(always)]
    fn from_user(value: &Self::UserType) -> Self {
        match const { Self::HAS_USER_LAYOUT } {
            // SAFETY: both have the same bytes.
            true => unsafe { std::ptr::from_ref(value).cast::<Self>().read() },
            false => from_fn(|at| T::from_user(&value[at])),
        }
    }

    #[inline]
    fn to_user(value: &Self) -> Self::UserType {
        from_fn(|at| T::to_user(&value[at]))
    }

    #[inline(always)]
    unsafe fn load_shared(from: *mut Self) -> Self {
        // SAFETY: the caller's pointer is valid, and so are those of its elements.
        from_fn(|at| unsafe { T::load_shared(from.cast::<T>().add(at)) })
    }

    #[inline(always)]
    unsafe fn store_shared(into: *mut Self, value: Self) {
        // SAFETY: as above.
        (0..N).for_each(|at| unsafe { T::store_shared(into.cast::<T>().add(at), value[at]) });
    }

    fn describe() -> Type {
        Type::Array(Box::new(T::describe()), N)
    }

    fn to_words(value: &Self, words: &mut Words) {
        value.iter().for_each(|element| T::to_words(element, words));
    }

    #[inline]
    fn from_words(words: &mut &[u64]) -> Self {
        from_fn(|_| T::from_words(words))
    }

    #[inline]
    fn has_same_bits(a: &Self, b: &Self) -> bool {
        a.iter().zip(b).all(|(a, b)| T::has_same_bits(a, b))
    }

    #[inline(always)]
    unsafe fn repeat<E: Value>(element: E) -> Self {
        // SAFETY: the caller passes the element type.
        [unsafe { retyped::<E, T>(element) }; N]
    }
}

macro_rules! tuples {
    ($(($($field:ident $at:tt),*))*) => {$(
        impl<$($field: Held),*> Held for ($($field,)*) {
            type Stored = ($($field::Stored,)*);
        }

        impl<$($field: Held),*> Direct for ($($field,)*) {}
        impl<$($field: Plain),*> Plain for ($($field,)*) {}

        impl<$($field: Plain),*> Element for ($($field,)*) {
            type StoredElement = Self::Stored;
        }

        impl<$($field: Value),*> Parts for ($($field,)*) {
            parts!($($field),*);
        }

        #[allow(clippy::unused_unit)]
        // SAFETY: the offsets are the compiler's own.
        unsafe impl<$($field: Value),*> Value for ($($field,)*) {
            const HAS_USER_LAYOUT: bool = size_of::<Self>() == size_of::<Self::UserType>()
                $(&& $field::HAS_USER_LAYOUT && Self::FIELD_OFFSETS[$at] == std::mem::offset_of!(Self::UserType, $at))*;
            type UserType = ($($field::UserType,)*);
            type Parts = Self;
            __by_fields!([$($at: $field),*]; &[];);

            #[inline(always)]
            fn from_user(_value: &Self::UserType) -> Self {
                ($($field::from_user(&_value.$at),)*)
            }

            #[inline(always)]
            fn to_user(_value: &Self) -> Self::UserType {
                ($($field::to_user(&_value.$at),)*)
            }
        }
    )*};
}

/// Passes a macro the fields of each tuple that kernels can hold.
macro_rules! for_each_tuple {
    ($then:ident) => {
        $then! {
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
    };
}
pub(crate) use for_each_tuple;

for_each_tuple!(tuples);
