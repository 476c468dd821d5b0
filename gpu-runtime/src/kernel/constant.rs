//! The values of the constants and statics that a function names.
//!
//! A field behind a `Deref` may differ from one read to the next, so a body never reads it. Each
//! launch does, and finds the instance whose proofs, programs and CPU bodies have that value.

use crate::value::{Type, Value, Words};
use std::any::Any;
use std::marker::PhantomData;
use std::ops::Deref;

pub struct Constant {
    pub(crate) ty: Type,
    pub(crate) words: Words,
    /// The value itself, for CPU bodies, if it may change.
    pub(crate) kept: Option<Box<dyn Any + Send + Sync>>,
    /// Reads it again, if it may change.
    pub(crate) reader: Option<fn() -> Self>,
}

impl Constant {
    pub fn of<T: Value>(value: &T) -> Self {
        let mut words = Words::new();
        T::to_words(value, &mut words);
        Self { ty: T::describe(), words, kept: None, reader: None }
    }

    pub fn kept<T: Value>(value: &T) -> Self {
        let (mut copy, _) = super::zeroed_array(super::Slot::<T>::new());
        // SAFETY: both are whole values of one type. An assignment could go through the stack.
        unsafe { std::ptr::from_ref(value).copy_to_nonoverlapping(&raw mut *copy, 1) };
        let constant = Self::of(&*copy);
        Self { kept: Some(copy), ..constant }
    }

    pub fn read(may_change: bool, reader: fn() -> Self) -> Self {
        match may_change {
            true => Self { reader: Some(reader), ..reader() },
            false => Self { kept: None, ..reader() },
        }
    }

    pub(crate) fn is_current(&self) -> bool {
        self.reader.is_none_or(|read| read().words == self.words)
    }
}

/// The type of a value that a constant is reached through.
pub struct Holder<T: ?Sized>(PhantomData<T>);

impl<T: ?Sized> Holder<T> {
    #[inline(always)]
    pub fn of(_: &T) -> Self {
        Self(PhantomData)
    }
}

/// Whether a holder has a `Deref` that runs code. Called on `&&&&holder`, it takes the first of
/// the implementations that applies.
pub trait MayChange {
    fn may_change(&self) -> bool;
}

macro_rules! ladder {
    ($($holder:ty $(where $bound:path)? => $may_change:literal;)*) => {$(
        impl<T: ?Sized $(+ $bound)?> MayChange for $holder {
            #[inline(always)]
            fn may_change(&self) -> bool {
                $may_change
            }
        }
    )*};
}

ladder! {
    &&&Holder<&T> where Deref => true;
    &&Holder<&T> => false;
    &Holder<T> where Deref => true;
    Holder<T> => false;
}
