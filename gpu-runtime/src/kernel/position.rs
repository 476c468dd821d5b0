//! The constants that CPU bodies take from their slots.
//!
//! A `const` block would inherit a generic parameter for each slot of its function, and rustc's
//! time would grow with the square of that function's size. These have only those that they need.
#![deny(unsafe_code)]

use super::Helper;
use crate::value::{Builtin, Value, member, variant};
use std::marker::PhantomData;

/// A variant, or a field of one, as the source spells it.
pub trait Name {
    const VARIANT: &'static str;
    const FIELD: &'static str;
}

/// Where `T` has what `N` names. If `H` is a helper, the name is that one's, and no variant's.
pub struct Position<T, N, H = Builtin>(PhantomData<(T, N, H)>);

impl<T: Value, N: Name, H: Helper> Position<T, N, H> {
    pub const FIELD: usize = member::<T>(N::VARIANT, N::FIELD);
    pub const VARIANT: u32 = if H::SUMMARY.is_builtin { variant::<T>(N::VARIANT) } else { 0 };
}

/// The flags of a helper's `Summary`.
pub struct Flags<H>(PhantomData<H>);

#[allow(non_upper_case_globals)]
impl<H: Helper> Flags<H> {
    pub const is_builtin: bool = H::SUMMARY.is_builtin;
    pub const takes_receiver: bool = H::SUMMARY.takes_receiver;
    pub const changes_receiver: bool = H::SUMMARY.changes_receiver;
}
