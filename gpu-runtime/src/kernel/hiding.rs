//! Tells whether a type has an inherent method that hides one of a trait.
//!
//! Only a path can tell, and only where the type has a name. So a marked `impl` or a derive asks,
//! and a call that may be hidden looks at the answer.
#![deny(unsafe_code)]

use crate::value::for_each_tuple;

/// Whether the method `$wanted` is hidden: the type has an inherent one, and that has no twin.
#[doc(hidden)]
#[macro_export]
macro_rules! __hides {
    // No trait is in scope in a module of its own, so a path finds an inherent item or ours.
    (concrete $wanted:expr, $ty:ty; $($name:ident $twin:ident)*) => {{
        #[no_implicit_prelude]
        #[allow(non_upper_case_globals, unstable_name_collisions, deprecated, unused)]
        mod __inherent {
            pub(super) trait Named { type Type: ?::core::marker::Sized; }
            type Type = <() as Named>::Type;
            trait Absent { $(const $name: () = (); const $twin: () = ();)* }
            impl<T: ?::core::marker::Sized> Absent for T {}

            pub(super) struct Question;

            // The trait of an `impl` around this module is in scope too, except in another `impl`.
            impl Question {
                pub(super) fn hides(wanted: &::core::primitive::str) -> ::core::primitive::bool {
                    let absent = $crate::__private::item_of(());
                    false $(|| (wanted == ::core::stringify!($name)
                        && $crate::__private::item_of(Type::$name) != absent
                        && $crate::__private::item_of(Type::$twin) == absent))*
                }
            }
        }
        impl __inherent::Named for () { type Type = $ty; }
        __inherent::Question::hides($wanted)
    }};
    // `$found` has `_` for the type's arguments, so it finds the inherent item of any instance.
    (generic $ty:ty, $found:expr, $of_trait:expr; $($argument:ident)*) => {{
        #[allow(unused_imports)]
        use $crate::__private::{Differ as _, Unpinned as _, stub};
        let (found, of_trait) = ($found, $of_trait);
        #[allow(unreachable_code, clippy::all)]
        let _ = |$($argument),*| {
            return;
            of_trait(stub(), $($argument),*);
            $crate::__private::Pinned(found, (stub::<$ty>(), $($argument,)*)).pin();
            $crate::__private::Pinned(found, (stub::<&$ty>(), $($argument,)*)).pin();
            $crate::__private::Pinned(found, (stub::<&mut $ty>(), $($argument,)*)).pin();
        };
        $crate::__private::Items(found, of_trait).differ()
    }};
}

/// Two functions, which are the same if rustc can make them so.
pub struct Items<A, B>(pub A, pub B);

impl<F> Items<F, F> {
    pub fn differ(self) -> bool {
        false
    }
}

pub trait Differ: Sized {
    fn differ(self) -> bool {
        true
    }
}

impl<A, B> Differ for Items<A, B> {}

/// A function, whose generics these arguments decide if it can take them.
pub struct Pinned<F, A>(pub F, pub A);

macro_rules! tuples {
    ($(($($field:ident $at:tt),*))*) => {$(
        impl<Function: FnOnce($($field),*) -> R, R, $($field),*> Pinned<Function, ($($field,)*)> {
            pub fn pin(self) {}
        }
    )*};
}

for_each_tuple!(tuples);

pub trait Unpinned: Sized {
    fn pin(self) {}
}

impl<F, A> Unpinned for Pinned<F, A> {}
