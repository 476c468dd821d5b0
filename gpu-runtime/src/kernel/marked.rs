//! How generated code has rustc find the helper behind an operator or a method.
//!
//! Std's traits cannot name a helper, so [`Operator`] mirrors them. A marked method has a hidden
//! twin, which gives its result, its helper, and how it takes its receiver.

use super::{Helper, HelperCode, IllTyped, Linker, Slot, Summary, Unconcerned, stub};
use crate::body::stored;
use crate::value::{Builtin, ByValue, Held, Scalar, Value, for_each_tuple};
use std::marker::PhantomData;

macro_rules! no_helper {
    ($summary:expr) => {
        const SUMMARY: Summary = $summary;

        fn describe(_: &mut Linker) -> Option<usize> {
            let _ = Self::SUMMARY;
            None
        }

        fn code() -> impl HelperCode {
            IllTyped
        }
    };
}

impl Helper for Builtin {
    no_helper!(Summary { is_builtin: true, ..Summary::EMPTY });
}

/// Stands for a method of a trait that lacks `#[device]`, which an assumption then refuses.
pub struct Unconfirmed;

impl Helper for Unconfirmed {
    no_helper!(Builtin::SUMMARY);
}

/// Stands for the method of an `impl` that lacks `#[device]`.
pub struct Unmarked<T: ?Sized>(pub PhantomData<fn(&T)>);

impl<T: ?Sized + 'static> Helper for Unmarked<T> {
    no_helper!(panic!(
        "a kernel calls a method of this type's `impl` of a marked trait; put `#[device]` on that `impl`"
    ));
}

/// Stands for a constant whose type only its use decides. `F` is a closure that gives it.
pub struct ConstantOf<F>(F);

impl<F: Fn() -> C + 'static, C> Helper for ConstantOf<F> {
    no_helper!(Summary::EMPTY);

    #[inline(always)]
    unsafe fn constant<T: Value>() -> T {
        const { assert!(size_of::<F>() == 0) };
        // SAFETY: the closure captures nothing, and the caller names its value's stored form.
        unsafe { stored(&std::mem::zeroed::<F>()()) }
    }
}

/// The methods of std's operator traits, and that of a derived `Default`. `precedes` and `exceeds` say
/// that `Ord::cmp` gives `Less` or `Greater`.
#[allow(non_camel_case_types)]
pub mod op {
    macro_rules! names {
        ($($name:ident)*) => { $(pub enum $name {})* };
    }

    names!(add sub mul div rem bitand bitor bitxor shl shr neg not eq lt le gt ge default);
    names!(precedes exceeds index index_mut set from sum product sum_start product_start);
    names!(add_assign sub_assign mul_assign div_assign rem_assign);
    names!(bitand_assign bitor_assign bitxor_assign shl_assign shr_assign);
}

/// `REFERENCES` has a bit for each operand that is a reference to its type. A unary operator has
/// `Self` for `Rhs`.
#[diagnostic::on_unimplemented(
    message = "kernels cannot use this operator, sum or conversion on `{Self}`",
    label = "it has no `impl` with `#[device]` for `{Self}` and `{Rhs}`",
    note = "a `#[derive(PartialEq)]`, `PartialOrd` or `Ord` must stand below `#[device]`, and so must those of the fields' types"
)]
pub trait Operator<Op, Rhs: ?Sized, const REFERENCES: u8> {
    type Helper: Helper;

    /// Of `lt` and `exceeds`: whether an inherent method hides `partial_cmp` or `cmp`.
    fn is_hidden() -> bool {
        false
    }
}

#[diagnostic::do_not_recommend]
impl<Op, A: Scalar, B: Scalar, const REFERENCES: u8> Operator<Op, B, REFERENCES> for A {
    type Helper = Builtin;
}

/// A type whose comparison is that of its stored form, field by field.
#[diagnostic::on_unimplemented(
    message = "kernels can compare `{Self}` only with an operator, and not here",
    note = "derive the comparison below `#[device]`, or compare the fields"
)]
pub trait ComparesFields<Op> {}

#[diagnostic::do_not_recommend]
impl<Op, T: Operator<Op, T, 0, Helper: IsBuiltin>> ComparesFields<Op> for T {}

/// A type whose default is the zero of its stored form.
#[diagnostic::on_unimplemented(
    message = "kernels cannot make the default of `{Self}` this way",
    label = "put `#[device]` on its `impl Default`, and write its name, as in `Type::default()`",
    note = "a `#[derive(Default)]` will do if it stands below `#[device]`, as must those of the fields' types; an enum's default must then be its first variant"
)]
pub trait ZeroByDefault {}

#[diagnostic::do_not_recommend]
impl<T: ComparesFields<op::default>> ZeroByDefault for T {}

pub fn zero_by_default<T: Value<UserType: ZeroByDefault>>(_: Slot<T>) {}

macro_rules! compared {
    ($([$($generics:tt)*] $ty:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<Op, $($generics)*> Operator<Op, Self, 0> for $ty {
            type Helper = Builtin;
        }
    )*};
}

macro_rules! tuples {
    ($(($($field:ident $at:tt),*))*) => {$(
        compared!([$($field: ComparesFields<Op>),*] ($($field,)*););

    )*};
}

for_each_tuple!(tuples);
compared! {
    [T: ComparesFields<Op>, const N: usize] [T; N];
    [T: ComparesFields<Op>] Option<T>;
    [] std::cmp::Ordering;
}

#[inline(always)]
pub fn operator<Op, const REFERENCES: u8, A: Operator<Op, B, REFERENCES>, B>(
    _: Slot<(A, B)>,
) -> Slot<A::Helper> {
    Slot::new()
}

/// Mirrors `From`. Its helper `H` is no associated type, for which rustc would repeat an error.
#[diagnostic::on_unimplemented(
    message = "kernels cannot make a `{Self}` of a `{A}` this way",
    label = "put `#[device]` on its `impl From`, or call a marked method"
)]
pub trait Converts<A, H> {}

#[diagnostic::do_not_recommend]
impl<A, H, T: From<A> + Operator<op::from, A, 0, Helper = H>> Converts<A, H> for T {}

pub trait IsBuiltin {}

impl IsBuiltin for Builtin {}

pub fn compares_fields<T: Value<UserType: ComparesFields<op::lt>>>(_: Slot<T>) {}

/// How a method takes its receiver.
pub trait Passing {
    /// What the method gives back beside its result.
    type Changed: Held;
    /// How a receiver `value[index]` is reached: by `Op` if it is changed, and otherwise by `Index`.
    type Indexing<Op>;
    /// Each is `R` if the method takes its receiver that way, and otherwise [`Unconcerned`].
    type IfValue<R>;
    type IfShared<R>;
    type IfMutable<R>;
    type IfSlice<R>;
    /// The type on which the standard `cmp` of a `V` is lowered. Beside a marked one any will do.
    type Compared<V: Value>: Value;
}

pub struct ByReference<T>(pub PhantomData<T>);
pub struct ByMutable<T>(pub PhantomData<T>);

/// That of the standard `cmp` or `partial_cmp`, which kernels compute with `<`.
pub struct ByOperators;

/// That of a slice's method, which kernels call on a copy of an array.
pub struct OfSlice;

macro_rules! passings {
    ($([$($generics:tt)*] $ty:ty: $changed:ty, $indexing:ty, $compared:ty, $way:ident, $($other:ident)*;)*) => {$(
        impl<$($generics)*> Passing for $ty {
            type Changed = $changed;
            type Indexing<Op> = $indexing;
            type Compared<V: Value> = $compared;
            type $way<R> = R;
            $(type $other<R> = Unconcerned;)*
        }
    )*};
}

passings! {
    [] ByValue: (), op::index, u8, IfValue, IfShared IfMutable IfSlice;
    [T] ByReference<T>: (), op::index, u8, IfShared, IfValue IfMutable IfSlice;
    [] ByOperators: (), op::index, V, IfShared, IfValue IfMutable IfSlice;
    [T: Held] ByMutable<T>: T, Op, u8, IfMutable, IfValue IfShared IfSlice;
    [] OfSlice: (), op::index, u8, IfSlice, IfValue IfShared IfMutable;
}

#[diagnostic::on_unimplemented(
    message = "a closure cannot tell that this method changes its capture",
    label = "borrow the element first, as in `(&mut bodies[i]).flatten()`"
)]
pub trait LeavesReceiver {}

impl LeavesReceiver for ByValue {}
impl LeavesReceiver for ByOperators {}
impl LeavesReceiver for OfSlice {}
impl<T> LeavesReceiver for ByReference<T> {}

pub fn leaves_receiver<M: LeavesReceiver>(_: Slot<M>) {}

#[diagnostic::on_unimplemented(
    message = "a `#[parallel]` loop cannot change a variable declared outside it",
    label = "this method takes `&mut self`; copy the value into a `let mut` inside the loop"
)]
pub trait LeavesOuter<V> {}

impl<V> LeavesOuter<V> for ByValue {}
impl<V> LeavesOuter<V> for ByOperators {}
impl<V> LeavesOuter<V> for OfSlice {}
impl<V, T> LeavesOuter<V> for ByReference<T> {}
#[diagnostic::do_not_recommend]
impl<V: Borrows, T> LeavesOuter<V> for ByMutable<T> {}

/// `V` is the type of the outer variable.
pub fn leaves_outer<M: LeavesOuter<V>, V>(_: Slot<(M, V)>) {}

/// A type with references, through which a `#[parallel]` loop may write. Linking sees whether that
/// is all that it does.
#[diagnostic::on_unimplemented(
    message = "a `#[parallel]` loop cannot assign to a variable declared outside it",
    label = "make it a parameter such as `#[reduce(add)] total: &mut f32`, or declare it inside the loop"
)]
pub trait Borrows {}

#[diagnostic::do_not_recommend]
impl<T: ?Sized> Borrows for &mut T {}

pub fn borrows<V: Value<UserType: Borrows>>(_: Slot<V>) {}

#[diagnostic::on_unimplemented(
    message = "an array that the kernel writes cannot be indexed before the `#[parallel]` loops",
    label = "do it inside them, or pass the value as a parameter"
)]
pub trait OnlyBorrows {}

#[diagnostic::do_not_recommend]
impl<T: Borrows> OnlyBorrows for T {}

/// The result of a setup's call that is lent such an array.
pub fn only_borrows<V: Value<UserType: OnlyBorrows>>(_: Slot<V>) {}

#[diagnostic::on_unimplemented(
    message = "in a kernel a method with a primitive's name cannot give a value and take `&mut self`",
    label = "call it by its path, as in `Type::name(&mut value)`"
)]
pub trait KeepsReceiver {}

#[diagnostic::do_not_recommend]
impl<M: LeavesReceiver> KeepsReceiver for M {}

pub fn keeps_receiver<M: KeepsReceiver>(_: Slot<M>) {}

#[diagnostic::on_unimplemented(
    message = "kernels cannot call this comparison by its path",
    label = "call it as a method, as in `a.cmp(&b)`"
)]
pub trait IsMarked {}

impl IsMarked for ByValue {}
impl<T> IsMarked for ByReference<T> {}
impl<T> IsMarked for ByMutable<T> {}

pub fn is_marked<M: IsMarked>(_: Slot<M>) {}

#[diagnostic::on_unimplemented(
    message = "Rust calls `Into::into` here, ahead of the marked method that borrows its receiver",
    label = "call that by its path, as in `Type::into(&value)`"
)]
pub trait ComesBeforeInto {}

#[diagnostic::do_not_recommend]
impl ComesBeforeInto for ByValue {}

pub fn comes_before_into<M: ComesBeforeInto>(_: Slot<M>) {}

impl<V: Value> Slot<V> {
    #[inline(always)]
    pub fn compared<M: Passing>(self, _: Slot<M>) -> Slot<M::Compared<V>> {
        Slot::new()
    }
}

impl<M: Passing> Slot<M> {
    #[inline(always)]
    pub fn changed(self) -> Slot<<M::Changed as Held>::Stored> {
        Slot::new()
    }

    pub fn if_value<R>(self, _: R) -> M::IfValue<R> {
        stub()
    }

    pub fn if_shared<R>(self, _: R) -> M::IfShared<R> {
        stub()
    }

    pub fn if_mutable<R>(self, _: R) -> M::IfMutable<R> {
        stub()
    }

    pub fn if_slice<R>(self, _: R) -> M::IfSlice<R> {
        stub()
    }
}
