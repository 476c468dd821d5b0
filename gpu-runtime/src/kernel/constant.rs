//! The values of the constants and statics that a function names.
//!
//! A field behind a `Deref` may differ from one read to the next, so a body never reads it. Each
//! launch does, and finds the instance whose proofs, programs and CPU bodies have that value.

use crate::value::{Element, Value, Words};
use std::any::Any;
use std::marker::PhantomData;
use std::ops::Deref;

pub struct Constant {
    pub(crate) words: Words,
    /// The value itself, for CPU bodies that cannot read it where it is.
    pub(crate) kept: Option<Box<dyn Any + Send + Sync>>,
    /// Reads it again, if it may change.
    pub(crate) reader: Option<fn() -> Self>,
}

/// Zeros that never pass through the stack.
fn zeroed<T: Value>() -> Box<T> {
    let mut value = Box::<T>::new_uninit();
    // SAFETY: zero bytes are a value of every `Value`.
    unsafe {
        value.as_mut_ptr().write_bytes(0, 1);
        value.assume_init()
    }
}

impl Constant {
    pub fn of<T: Value>(value: &T) -> Self {
        let mut words = Words::new();
        T::to_words(value, &mut words);
        Self { words, kept: None, reader: None }
    }

    /// # Safety
    /// `C` must be the user's type for `T`.
    pub unsafe fn kept<C, T: Value>(value: &C) -> Self {
        let (mut copy, len) = (zeroed::<T>(), T::ELEMENTS);
        let (from, into) =
            (std::ptr::from_ref(value).cast(), (&raw mut *copy).cast::<T::ArrayElement>());
        // SAFETY: both are whole values. One assignment could go through the stack.
        (0..len).for_each(|at| unsafe {
            *into.add(at) = Value::from_user(&*<*const _>::add(from, at))
        });
        let constant = Self::of(&*copy);
        Self { kept: Some(copy), ..constant }
    }

    /// A CPU body reads the kept value if the constant may change, or if `is_converted`.
    pub fn read(may_change: bool, is_converted: bool, reader: fn() -> Self) -> Self {
        match (may_change, is_converted) {
            (true, _) => Self { reader: Some(reader), ..reader() },
            (_, true) => reader(),
            _ => Self { kept: None, ..reader() },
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

#[diagnostic::on_unimplemented(
    message = "kernels cannot read a table that is filled at run time",
    label = "pass it to the kernel as a slice, as in `&TABLE[..]`, or make it a `const` array"
)]
pub trait IsKnownAtCompileTime {}

impl<T, F> Holder<std::sync::LazyLock<T, F>> {
    pub fn table(self)
    where
        Self: IsKnownAtCompileTime,
    {
    }
}

/// What other holders have in place of that method.
pub trait AnyTable: Sized {
    fn table(self) {}
}

impl<T: ?Sized> AnyTable for Holder<T> {}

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

/// A constant that is lent to a helper: an array, a slice, or any other value.
pub struct Lent<T>(pub T);

macro_rules! lent {
    ($([$($generics:tt)*] $ty:ty, |$it:ident| $slice:expr;)*) => {$(
        #[allow(clippy::len_without_is_empty)]
        impl<'a, $($generics)*> Lent<&'a $ty> {
            pub const fn len(self) -> usize {
                self.slice().len()
            }

            pub const fn slice(self) -> &'a [T] {
                let $it = self.0;
                $slice
            }
        }
    )*};
}

lent! {
    [T: Element] T, |it| std::slice::from_ref(it);
    [T, const N: usize] [T; N], |it| it;
    [T, const N: usize] &[T; N], |it| *it;
    [T] [T], |it| it;
    [T] &[T], |it| it;
    [T] &&[T], |it| it;
    // A loop over a constant range has its own error, and these keep rustc from adding more.
    [T] std::ops::Range<T>, |_it| &[];
    [T] std::ops::RangeInclusive<T>, |_it| &[];
}
