//! The constants that CPU bodies take from their slots.
//!
//! A `const` block would inherit a generic parameter for each slot of its function, and rustc's
//! time would grow with the square of that function's size. These have only those that they need.
#![deny(unsafe_code)]

use super::Helper;
use crate::value::{Form, Value, member, variant};
use std::marker::PhantomData;

/// A variant, or a field of one, as the source spells it.
pub trait Name {
    const VARIANT: &'static str;
    const FIELD: &'static str;
}

/// Where `T` has what `N` names.
pub struct Position<T, N>(PhantomData<(T, N)>);

impl<T: Value, N: Name> Position<T, N> {
    pub const FIELD: usize = member::<T>(N::VARIANT, N::FIELD);
    /// Code that names no variant is refused, or stands beside the call of a helper with that name.
    pub const VARIANT: u32 = match variant::<T>(N::VARIANT) {
        Some(at) => at,
        None => u32::MAX,
    };
}

/// The flags of a helper's `Summary`.
pub struct Flags<H>(PhantomData<H>);

#[allow(non_upper_case_globals)]
impl<H: Helper> Flags<H> {
    pub const is_builtin: bool = H::SUMMARY.is_builtin;
    pub const takes_receiver: bool = H::SUMMARY.takes_receiver;
    pub const changes_receiver: bool = H::SUMMARY.changes_receiver;
}

/// What kind of value a `T` is.
pub struct Shape<T>(PhantomData<T>);

impl<T: Value> Shape<T> {
    pub const IS_LOAN: bool = matches!(T::FORM, Form::Loan);
    pub const IS_ENUM: bool = T::IS_ENUM;
}

/// Whether a `T` is passed to a helper as a loan. A `&T` that is the receiver is not.
pub struct Lending<T, const IS_RECEIVER: bool>(PhantomData<T>);

impl<T: Value, const IS_RECEIVER: bool> Lending<T, IS_RECEIVER> {
    pub const IS_LENT: bool =
        matches!((T::FORM, IS_RECEIVER), (Form::Loan, _) | (Form::Copied, false));
}
