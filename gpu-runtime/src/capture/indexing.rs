//! Confirms that indexing a captured array or a table reaches the elements of the slice behind it.
//!
//! `array.__indexed()` stops at the first type behind `array` that has an `Index`, as `array[i]`
//! does. Std's and our own types need no test, and their inherent `is_slice` says so. For any other
//! a trait's method compares the address of each element.

use crate::graph::GraphArray;
use crate::kernel::EndsSearch;
use crate::{Buffer, BufferView, BufferViewMut};
use std::ops::{Bound, Index, IndexMut, RangeBounds};
use std::panic::{AssertUnwindSafe, catch_unwind};

/// Finds the slice behind a constant.
pub trait Table {
    #[inline(always)]
    fn __slice(&self) -> &Self {
        self
    }
}

impl<T> Table for [T] {}

/// Where a slice's elements are.
#[derive(Clone, Copy)]
pub struct Elements {
    pub(super) start: usize,
    pub(super) size: usize,
    pub len: usize,
}

impl Elements {
    pub fn of<T>(slice: &[T]) -> Self {
        Self { start: slice.as_ptr().addr(), size: size_of::<T>(), len: slice.len() }
    }

    /// `place` gives an element's address and size. The middle is tried first, since an `Index`
    /// with an offset may panic at either end.
    fn are(self, mut place: impl FnMut(usize) -> (usize, usize)) -> bool {
        let mut order = (self.len / 2..self.len).chain(0..self.len / 2);
        let agree = || order.all(|at| place(at) == (self.start + at * self.size, self.size));
        catch_unwind(AssertUnwindSafe(agree)).unwrap_or(false)
    }

    /// The same for the parts that `range` names, of which it tries each head and each tail.
    fn have_parts<I: RangeBounds<usize>>(
        self,
        range: MakeRange<I>,
        mut place: impl FnMut(I) -> (usize, usize),
    ) -> bool {
        let agrees = |range: I| {
            let start = if let Bound::Included(start) = range.start_bound() { *start } else { 0 };
            let end = match range.end_bound() {
                Bound::Included(last) => last + 1,
                Bound::Excluded(end) => *end,
                Bound::Unbounded => self.len,
            };
            end > self.len
                || place(range) == (self.start + start * self.size, (end - start) * self.size)
        };
        let (middle, last) = (self.len / 2, self.len.saturating_sub(1));
        let order = (middle..self.len).chain(0..middle);
        let mut ranges = order.flat_map(|at| [range(0, at), range(at, last), range(at, self.len)]);
        catch_unwind(AssertUnwindSafe(|| ranges.all(agrees))).unwrap_or(false)
    }
}

fn place_of<T: ?Sized>(element: &T) -> (usize, usize) {
    (std::ptr::from_ref(element).addr(), size_of_val(element))
}

pub struct Indexing<R>(R);

pub trait Indexed {
    fn __indexed(&self) -> Indexing<&Self> {
        Indexing(self)
    }
}

pub trait IndexedMut {
    fn __indexed_mut(&mut self) -> Indexing<&mut Self> {
        Indexing(self)
    }
}

impl<C: Index<usize> + ?Sized> Indexed for C {}
impl<C: IndexMut<usize> + ?Sized> IndexedMut for C {}

pub trait IndexesAnyhow: Sized {
    #[allow(clippy::wrong_self_convention)]
    fn is_slice(self, elements: Elements) -> bool;
}

impl<C: Index<usize> + ?Sized> IndexesAnyhow for Indexing<&C> {
    fn is_slice(self, elements: Elements) -> bool {
        elements.are(|at| place_of(&self.0[at]))
    }
}

impl<C: IndexMut<usize> + ?Sized> IndexesAnyhow for Indexing<&mut C> {
    fn is_slice(self, elements: Elements) -> bool {
        elements.are(|at| place_of(&*self.0.index_mut(at)))
    }
}

type MakeRange<I> = fn(usize, usize) -> I;

pub struct Slicing<R, I>(R, MakeRange<I>);

/// As [`Indexed`], for `array[range]`.
pub trait Sliced<I> {
    fn __sliced(&self, range: MakeRange<I>) -> Slicing<&Self, I> {
        Slicing(self, range)
    }
}

pub trait SlicedMut<I> {
    fn __sliced_mut(&mut self, range: MakeRange<I>) -> Slicing<&mut Self, I> {
        Slicing(self, range)
    }
}

impl<I, C: Index<I> + ?Sized> Sliced<I> for C {}
impl<I, C: IndexMut<I> + ?Sized> SlicedMut<I> for C {}

impl<I: RangeBounds<usize>, C: Index<I> + ?Sized> IndexesAnyhow for Slicing<&C, I> {
    fn is_slice(self, elements: Elements) -> bool {
        elements.have_parts(self.1, |range| place_of(&self.0[range]))
    }
}

impl<I: RangeBounds<usize>, C: IndexMut<I> + ?Sized> IndexesAnyhow for Slicing<&mut C, I> {
    fn is_slice(self, elements: Elements) -> bool {
        elements.have_parts(self.1, |range| place_of(&*self.0.index_mut(range)))
    }
}

pub struct Iterating<R>(R);

/// As [`Indexed`], for `for item in &array`.
pub trait Iterated {
    fn __iterated(&self) -> Iterating<&Self> {
        Iterating(self)
    }
}

impl<C: ?Sized> Iterated for C where for<'a> &'a C: IntoIterator {}

pub trait IteratesAnyhow: Sized {
    #[allow(clippy::wrong_self_convention)]
    fn is_slice(self, elements: Elements) -> bool;
}

impl<'a, C: ?Sized, T: 'a> IteratesAnyhow for Iterating<&'a C>
where
    &'a C: IntoIterator<Item = &'a T>,
{
    fn is_slice(self, Elements { start, size, len }: Elements) -> bool {
        self.0.into_iter().map(place_of).eq((0..len).map(|at| (start + at * size, size)))
    }
}

macro_rules! are_slices {
    ($access:ident: $([$($generics:tt)*] $ty:ty $(= $range:ty)?),*) => {$(
        impl<$($generics)*> $access<$ty $(, $range)?> {
            #[inline(always)]
            #[allow(clippy::wrong_self_convention)]
            pub fn is_slice(self, _: Elements) -> bool {
                true
            }
        }
    )*};
}

are_slices!(Iterating: [T] &[T], [T] &Vec<T>, [T] &Box<[T]>, [T, const N: usize] &[T; N], [] ());
are_slices!(
    Indexing: [T] &[T], [T] &mut [T], [T] &Vec<T>, [T] &mut Vec<T>,
    [T, const N: usize] &[T; N], [T, const N: usize] &mut [T; N], [] ()
);
are_slices!(
    Slicing: [T, I] &[T] = I, [T, I] &mut [T] = I, [T, I] &Vec<T> = I, [T, I] &mut Vec<T> = I,
    [T, I, const N: usize] &[T; N] = I, [T, I, const N: usize] &mut [T; N] = I
);

/// Arrays on a device have no `Index`, so that only kernels can index them.
macro_rules! on_a_device {
    ($($ty:ty),*) => {$(
        #[doc(hidden)]
        impl<T> $ty {
            pub fn __indexed(&self) -> Indexing<()> {
                Indexing(())
            }

            pub fn __indexed_mut(&mut self) -> Indexing<()> {
                Indexing(())
            }

            pub fn __sliced<I>(&self, _: MakeRange<I>) -> Indexing<()> {
                Indexing(())
            }

            pub fn __sliced_mut<I>(&mut self, _: MakeRange<I>) -> Indexing<()> {
                Indexing(())
            }

            pub fn __iterated(&self) -> Iterating<()> {
                Iterating(())
            }
        }

        impl<T, const MUTABLE: bool> EndsSearch<MUTABLE> for $ty {}
        impl<T, const MUTABLE: bool> EndsSearch<MUTABLE> for &$ty {}
        impl<T, const MUTABLE: bool> EndsSearch<MUTABLE> for &mut $ty {}
    )*};
}

on_a_device!(Buffer<T>, BufferView<'_, T>, BufferViewMut<'_, T>, GraphArray<T>);
