//! References that are values: a struct's field, a helper's result, or what a closure borrows.
//!
//! A `&T` is held as a copy, since nothing can change what it leads to. Any other is a [`Loan`].
#![allow(missing_docs)]

use super::{Element, Held, Type, TypeName, Value, Words};
use std::cmp::Ordering;
use std::mem::offset_of;

/// How a value stands for the user's.
#[derive(Clone, Copy)]
pub enum Form {
    /// It is no reference.
    Direct,
    Copied,
    Loan,
}

/// How a CPU body may reach an array. Zero bytes are `Direct`.
#[derive(Clone, Copy, PartialEq)]
#[repr(u32)]
pub enum AccessMode {
    Direct,
    Shared,
    /// As `Shared`, and the context's observer sees it under this number.
    Observed(u32),
    /// As `Shared`, and the context's sieve gets a note of it under this number.
    Sifted(u8),
}

/// A whole array, as a CPU body has it.
#[derive(Clone, Copy)]
pub struct View<T> {
    /// Element 0, which may lie outside the memory that holds the footprint.
    pub(crate) start: *mut T,
    pub len: usize,
    pub(crate) access: AccessMode,
    /// Its position among the kernel's arrays, if it is one.
    pub(crate) id: u32,
}

impl<T> View<T> {
    pub(crate) const fn new(start: *mut T, len: usize, access: AccessMode) -> Self {
        Self { start, len, access, id: 0 }
    }

    #[inline(always)]
    pub fn is_same(self, other: Self) -> bool {
        (self.start, self.len, self.id) == (other.start, other.len, other.id)
    }

    #[inline(always)]
    pub(crate) fn cast<U>(self) -> View<U> {
        View { start: self.start.cast(), len: self.len, access: self.access, id: self.id }
    }
}

/// Some neighbouring elements of an array. Every reference is passed to a helper as one.
#[derive(Clone, Copy)]
pub struct Loan<T> {
    pub view: View<T>,
    pub first: usize,
    pub len: usize,
}

// SAFETY: a loan stays within one work-item's code. Only its numbers pass between threads.
unsafe impl<T> Send for Loan<T> {}
// SAFETY: as above.
unsafe impl<T> Sync for Loan<T> {}

impl<T> Loan<T> {
    const NONE: Self = Self::whole(View::new(std::ptr::null_mut(), 0, AccessMode::Direct));

    #[inline(always)]
    pub const fn whole(view: View<T>) -> Self {
        Self { first: 0, len: view.len, view }
    }

    #[inline(always)]
    pub fn part(self, first: usize, len: usize) -> Self {
        Self { view: self.view, first: self.first.wrapping_add(first), len }
    }

    /// The elements of an array, or of the one that a reference leads to.
    ///
    /// # Safety
    /// The pointer must be valid, and `T` the type of those elements.
    #[inline(always)]
    pub unsafe fn of<A: Value>(array: *mut A) -> Self {
        // SAFETY: the caller's promise.
        let Loan { view, first, len } = unsafe { A::lend(array) };
        Self { view: view.cast(), first, len }
    }
}

/// The body of what only the host's own values can do.
fn never_on_the_host() -> ! {
    unreachable!("a reference is no argument or element")
}

macro_rules! loan {
    ($(#[$doc:meta])* $name:ident: $user:ty, of $element:ty, to $pointee:ty, mutable $is_mutable:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy)]
        #[repr(transparent)]
        pub struct $name<T: Value>(Loan<$element>);

        // Kernels compare what references lead to, and never these.
        impl<T: Value> PartialEq for $name<T> {
            fn eq(&self, other: &Self) -> bool {
                Self::has_same_bits(self, other)
            }
        }

        impl<T: Value> PartialOrd for $name<T> {
            fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
                (self == other).then_some(Ordering::Equal)
            }
        }

        // SAFETY: the offsets are the compiler's own, and it is never shared with a device.
        unsafe impl<T: Value> Value for $name<T> {
            const ZEROED: Self = Self(Loan::NONE);
            const HAS_USER_LAYOUT: bool = false;
            const FORM: Form = Form::Loan;
            const HAS_LOANS: bool = true;
            const HAS_MUTABLE_LOANS: bool = $is_mutable;
            type UserType = $user;
            type ArrayElement = $element;
            type Pointee = $pointee;
            type Passed = Loan<$element>;
            type Family = u8;
            type Parts = ();

            fn from_user(_: &Self::UserType) -> Self {
                never_on_the_host()
            }

            fn to_user(_: &Self) -> Self::UserType {
                never_on_the_host()
            }

            #[inline(always)]
            unsafe fn load_shared(from: *mut Self) -> Self {
                // SAFETY: the caller's pointer is valid, and only a work-item's own variable holds a loan.
                unsafe { *from }
            }

            #[inline(always)]
            unsafe fn store_shared(into: *mut Self, value: Self) {
                // SAFETY: as above.
                unsafe { *into = value }
            }

            fn describe() -> Type {
                type Any = Loan<u8>;
                let offsets = [offset_of!(Any, view.id), offset_of!(Any, first), offset_of!(Any, len)];
                Type::loan(offsets, size_of::<Any>())
            }

            fn to_words(Self(loan): &Self, words: &mut Words) {
                words.extend([loan.view.id.into(), loan.first as u64, loan.len as u64]);
            }

            /// It leads nowhere until it is attached.
            #[inline(always)]
            fn from_words(words: &mut &[u64]) -> Self {
                let (id, first, len) = Value::from_words(words);
                Self(Loan { view: View { id, ..Loan::NONE.view }, first, len })
            }

            #[inline(always)]
            fn attach<E: Value>(Self(loan): &mut Self, view: View<E>) {
                // The other tests are constants, which spare most loans the choice among arrays.
                let is_alike = std::any::TypeId::of::<E>() == std::any::TypeId::of::<$element>();
                if is_alike && (loan.view.start.is_null() || loan.view.id == view.id) {
                    loan.view = View { id: loan.view.id, ..view.cast() };
                }
            }

            #[inline(always)]
            fn has_same_bits(Self(a): &Self, Self(b): &Self) -> bool {
                a.view.is_same(b.view) && (a.first, a.len) == (b.first, b.len)
            }

            #[inline(always)]
            unsafe fn lend(this: *mut Self) -> Loan<$element> {
                // SAFETY: the caller's pointer is valid.
                unsafe { (*this).0 }
            }
        }
    };
}

loan!(
    /// A `&[T]`.
    StoredSlice: &'static [T::UserType], of T, to Self, mutable false
);
loan!(
    /// A `&mut [T]`.
    StoredSliceMut: &'static mut [T::UserType], of T, to Self, mutable true
);
loan!(
    /// A `&mut T`, of which an array lends all its elements.
    StoredMut: &'static mut T::UserType, of T::ArrayElement, to T, mutable true
);

impl<T: Element> Held for &'static [T] {
    type Stored = StoredSlice<T::Stored>;
}

impl<T: Element> Held for &'static mut [T] {
    type Stored = StoredSliceMut<T::Stored>;
}

impl<T: Held> Held for &'static mut T {
    type Stored = StoredMut<T::Stored>;
}

impl<T: Held> Held for &'static T {
    type Stored = StoredRef<T::Stored>;
}

/// A `&T`. To the compiler it is a `T`.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
#[repr(transparent)]
pub struct StoredRef<T>(T);

// SAFETY: it has the layout of `T`.
unsafe impl<T: Value> Value for StoredRef<T> {
    const ZEROED: Self = Self(T::ZEROED);
    const ELEMENTS: usize = T::ELEMENTS;
    const FIELD_OFFSETS: &'static [usize] = T::FIELD_OFFSETS;
    const NAMES: &'static [(&'static str, &'static str, usize)] = T::NAMES;
    const IS_ENUM: bool = T::IS_ENUM;
    const HOME: (&'static str, &'static [super::Reach]) = T::HOME;
    const HAS_USER_LAYOUT: bool = false;
    const FORM: Form = Form::Copied;
    const HAS_LOANS: bool = T::HAS_LOANS;
    const HAS_MUTABLE_LOANS: bool = T::HAS_MUTABLE_LOANS;
    type UserType = &'static T::UserType;
    type ArrayElement = T::ArrayElement;
    type Pointee = T;
    type Passed = Loan<T::ArrayElement>;
    type Family = T::Family;
    type Parts = T::Parts;

    #[inline(always)]
    fn from_user(value: &Self::UserType) -> Self {
        Self(T::from_user(value))
    }

    fn to_user(_: &Self) -> Self::UserType {
        never_on_the_host()
    }

    #[inline(always)]
    unsafe fn load_shared(from: *mut Self) -> Self {
        // SAFETY: the caller's pointer is valid.
        Self(unsafe { T::load_shared(from.cast()) })
    }

    #[inline(always)]
    unsafe fn store_shared(into: *mut Self, value: Self) {
        // SAFETY: as above.
        unsafe { T::store_shared(into.cast(), value.0) }
    }

    fn describe() -> Type {
        T::describe()
    }

    fn name() -> Option<TypeName> {
        T::name()
    }

    fn to_words(value: &Self, words: &mut Words) {
        T::to_words(&value.0, words);
    }

    #[inline(always)]
    fn from_words(words: &mut &[u64]) -> Self {
        Self(T::from_words(words))
    }

    #[inline(always)]
    fn attach<E: Value>(value: &mut Self, view: View<E>) {
        T::attach(&mut value.0, view);
    }

    #[inline(always)]
    fn has_same_bits(a: &Self, b: &Self) -> bool {
        T::has_same_bits(&a.0, &b.0)
    }

    #[inline(always)]
    fn word(value: Self) -> u64 {
        T::word(value.0)
    }

    #[inline(always)]
    fn convert<U: Value>(value: Self) -> U {
        T::convert(value.0)
    }

    #[inline(always)]
    unsafe fn lend(this: *mut Self) -> Loan<T::ArrayElement> {
        // SAFETY: as above.
        unsafe { T::lend(this.cast()) }
    }

    fn of_u64(value: u64) -> Self {
        Self(T::of_u64(value))
    }

    fn of_i64(value: i64) -> Self {
        Self(T::of_i64(value))
    }

    fn of_f32(value: f32) -> Self {
        Self(T::of_f32(value))
    }

    fn of_f64(value: f64) -> Self {
        Self(T::of_f64(value))
    }

    gpu_macros::operations!(forward primitives);
}
