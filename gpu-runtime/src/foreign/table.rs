//! Makes twins and operators of a table.
//!
//! A table is a macro that passes each of its parts to another macro:
//!
//! - `module name { .. }` holds further parts.
//! - `methods name: Type, by Holder { fn dot(this: Vec3, b: Vec3) -> f32; }` has a row for each method,
//!   whose helper is the marked function of that name in `Holder`. A receiver is called `this`.
//!   `#[near]` marks a method that rests on `sin` or its kin, and `#[asserts]` one with a
//!   precondition that its crate can check.
//! - `operators name: Type, by Holder { add [Vec3] (+ +=) [Vec3] -> Vec3; }` does the same for
//!   operators. With `by Builtin` they go field by field.
//! - `conversions name { Holder => helper(A) -> B; }` has a row for each `From`.
//! - `traits name: Type, by Holder { Sum, Product, Index<Lane> }` gives those traits, and with the last
//!   one `IndexMut`.

use crate::kernel::{Helper, HelperCode, IllTyped, Linker, Summary};
use std::marker::PhantomData;

/// Leads to a helper, whose own type has no name.
pub trait Row: 'static {
    /// It is never called.
    fn helper() -> impl Helper;

    /// Why kernels cannot call it in this build.
    fn refusal() -> Option<&'static str> {
        None
    }
}

/// The helper of a row.
pub struct HelperOf<R>(pub PhantomData<R>);

const fn summary<H: Helper>(_: fn() -> H) -> Summary {
    H::SUMMARY
}

fn describe<H: Helper>(_: fn() -> H, linker: &mut Linker) -> Option<usize> {
    H::describe(linker)
}

#[inline(always)]
fn code<H: Helper>(_: fn() -> H) -> impl HelperCode {
    H::code()
}

impl<R: Row> Helper for HelperOf<R> {
    const SUMMARY: Summary = summary(R::helper);

    fn describe(linker: &mut Linker) -> Option<usize> {
        match R::refusal() {
            Some(why) => linker.helper((IllTyped, move || Some(why))),
            None => describe(R::helper, linker),
        }
    }

    #[inline(always)]
    fn code() -> impl HelperCode {
        code(R::helper)
    }
}

/// An argument for a twin that is never called.
macro_rules! stub_for {
    ($parameter:tt) => {
        $crate::kernel::stub()
    };
}

/// The type that names a row's helper.
macro_rules! row {
    ($holder:ty, $name:ident($($parameter:tt)*) $($refusal:expr)?) => {
        pub struct ThisRow;

        impl $crate::foreign::table::Row for ThisRow {
            fn helper() -> impl $crate::kernel::Helper {
                gpu_macros::with_twin_names!(<$holder>::@$name($(stub_for!($parameter)),*).1)
            }

            $(fn refusal() -> Option<&'static str> { $refusal })?
        }
    };
}

macro_rules! twin_helper {
    ([near $($marks:ident)*] $($rest:tt)*) => { twin_helper!([$($marks)*] $($rest)*) };
    ([] $ty:path, $holder:ty, $name:ident($($parameter:tt)*)) => {
        gpu_macros::with_twin_names!(<$holder>::@$name($(stub_for!($parameter)),*).1)
    };
    ([asserts] $ty:path, $holder:ty, $name:ident($($parameter:tt)*)) => {{
        row!($holder, $name($($parameter)*) refusal_of_assertion!($ty, $name));
        $crate::foreign::table::HelperOf::<ThisRow>(std::marker::PhantomData)
    }};
}

macro_rules! twin {
    ($about:tt $name:ident(this: &$own:ty $(, $parameter:ident: $ty:ty)*) $($rest:tt)*) => {
        twin!(@ $about $name(&self, $(_: $ty),*) [this $($parameter)*] ByReference<$own>, $($rest)*);
    };
    ($about:tt $name:ident(this: $own:ty $(, $parameter:ident: $ty:ty)*) $($rest:tt)*) => {
        twin!(@ $about $name(self, $(_: $ty),*) [this $($parameter)*] ByValue, $($rest)*);
    };
    ($about:tt $name:ident($parameter:ident: &[$($array:tt)*]) $($rest:tt)*) => {
        twin!(@ $about $name(_: &[$($array)*]) [$parameter] ByValue, $($rest)*);
    };
    ($about:tt $name:ident($parameter:ident: &$lent:ty) $($rest:tt)*) => {
        twin!(@ $about $name(_: &$lent) [$parameter] ByReference<$lent>, $($rest)*);
    };
    ($about:tt $name:ident($($parameter:ident: $ty:ty),*) $($rest:tt)*) => {
        twin!(@ $about $name($(_: $ty),*) [$($parameter)*] ByValue, $($rest)*);
    };
    (
        @ [$marks:tt $ty:path, $holder:ty, [$($generic:ident)?]]
        $name:ident $inputs:tt [$($parameter:ident)*] $passing:ident $(<$lent:ty>)?, -> $output:ty
    ) => {
        gpu_macros::with_twin_names! {
            fn @$name $inputs -> (
                $output,
                impl $crate::kernel::Helper + use<Self, $($generic)?>,
                $crate::__private::$passing $(<$lent>)?,
            ) {
                let helper = twin_helper!($marks $ty, $holder, $name($($parameter)*));
                ($crate::kernel::stub(), helper, $crate::kernel::stub())
            }
        }
    };
}

#[rustfmt::skip]
macro_rules! operator_name {
    (+) => { op::add }; (+=) => { op::add_assign };
    (-) => { op::sub }; (-=) => { op::sub_assign };
    (*) => { op::mul }; (*=) => { op::mul_assign };
    (/) => { op::div }; (/=) => { op::div_assign };
    (%) => { op::rem }; (%=) => { op::rem_assign };
    (&) => { op::bitand }; (&=) => { op::bitand_assign };
    (|) => { op::bitor }; (|=) => { op::bitor_assign };
    (^) => { op::bitxor }; (^=) => { op::bitxor_assign };
    (<<) => { op::shl }; (<<=) => { op::shl_assign };
    (>>) => { op::shr }; (>>=) => { op::shr_assign };
    (==) => { op::eq };
    (<) => { op::lt }; (<=) => { op::le };
    (>) => { op::gt }; (>=) => { op::ge };
    (sum) => { op::sum }; (sum_start) => { op::sum_start };
    (product) => { op::product }; (product_start) => { op::product_start };
    (from) => { op::from };
    (unary -) => { op::neg }; (unary !) => { op::not };
}

/// References and values mean the same to these crates' operators, and so do `a += b` and `a = a + b`.
macro_rules! operator {
    (@ $helper:ty, $left:ty, $right:ty, $($sign:tt)*) => {
        #[diagnostic::do_not_recommend]
        impl<const REFERENCES: u8> Operator<operator_name!($($sign)*), $right, REFERENCES> for $left {
            type Helper = $helper;
        }
    };
    ([Builtin] $name:ident [$left:ty] ($sign:tt) [$right:ty]) => {
        operator!(@ $crate::value::Builtin, $left, $right, $sign);
    };
    ([$holder:ty] $name:ident [$left:ty] ($($sign:tt)*) [$right:ty]) => {
        row!($holder, $name(left right));
        $(operator!(@ $crate::foreign::table::HelperOf<ThisRow>, $left, $right, $sign);)*
    };
    ([$holder:ty] $name:ident ($sign:tt) [$operand:ty]) => {
        row!($holder, $name(operand));
        operator!(@ $crate::foreign::table::HelperOf<ThisRow>, $operand, $operand, unary $sign);
    };
}

#[cfg(feature = "glam")]
macro_rules! indexer {
    ($ty:path, $lane:ty, $holder:ty, $name:ident $parameters:tt) => {
        const _: () = {
    row!($holder, $name $parameters);

            #[diagnostic::do_not_recommend]
            impl $crate::kernel::Indexer<$crate::kernel::op::$name, usize> for $ty {
                type Output = $lane;
                type Helper = $crate::foreign::table::HelperOf<ThisRow>;
            }
        };
    };
}

/// Says that the default of each type is the zero of its stored form.
macro_rules! zero_by_default {
    ($($ty:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl $crate::kernel::Operator<$crate::kernel::op::default, Self, 0> for $ty {
            type Helper = $crate::value::Builtin;
        }
    )*};
}

/// Takes the parts of a table. All that it exports is traits without names.
macro_rules! twins {
    (module $name:ident { $($parts:tt)* }) => {
        mod $name {
            use super::*;
            $($parts)*
        }
        pub use $name::*;
    };
    (methods $name:ident $(<$generic:ident: $bound:ident>)?: $ty:path, by $holder:ty { $($rows:tt)* }) => {
        mod $name {
            use super::*;

            pub trait Twins $(<$generic: $bound>)?: Sized {
                twins!(@methods [$($generic)?] $ty, $holder, $($rows)*);
            }

            impl $(<$generic: $bound>)? Twins $(<$generic>)? for $ty {}
        }
        pub use $name::Twins as _;
    };
    (@methods $generic:tt $ty:path, $holder:ty, $($(#[$mark:ident])* fn $name:ident $inputs:tt -> $output:ty;)*) => {
        $(twin!([[$($mark)*] $ty, $holder, $generic] $name $inputs -> $output);)*
    };
    (operators $name:ident: $ty:path, by Builtin { $($rows:tt)* }) => {
        twins!(@operators [Builtin] $($rows)*);
    };
    (operators $name:ident: $ty:path, by $holder:ty { $($rows:tt)* }) => {
        twins!(@operators [$holder] $($rows)*);
    };
    (conversions $part:ident { $($holder:ty => $name:ident($from:ty) -> $to:ty;)* }) => {$(
        const _: () = {
            use $crate::kernel::{Operator, op};
            row!($holder, $name(value));
            operator!(@ $crate::foreign::table::HelperOf<ThisRow>, $to, $from, from);
        };
    )*};
    (traits $part:ident: $ty:path, by $holder:ty { Sum, Product $(, Index<$lane:ty>)? }) => {
        twins! {
            @operators [$holder]
            sum_start [$ty] (sum_start) [$ty] -> $ty;
            sum [$ty] (sum) [$ty] -> $ty;
            product_start [$ty] (product_start) [$ty] -> $ty;
            product [$ty] (product) [$ty] -> $ty;
        }
        $(
            indexer!($ty, $lane, $holder, index(this at));
            indexer!($ty, $lane, $holder, index_mut(this at));
            indexer!($ty, $lane, $holder, set(this at value));
        )?
    };
    (@operators $holder:tt $($name:ident $([$left:ty])? ($($sign:tt)*) [$right:ty] -> $output:ty;)*) => {$(
        const _: () = {
            use $crate::kernel::{Operator, op};
            operator!($holder $name $([$left])? ($($sign)*) [$right]);
        };
    )*};
}
