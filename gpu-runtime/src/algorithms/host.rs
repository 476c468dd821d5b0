//! What an algorithm's implementation for the host is given: its arrays as slices, and scratch memory.

use super::outline::{Outline, Usage};
use crate::error::try_with_capacity;
use crate::value::Value;
use crate::{Error, ErrorKind, Result, Scalar};
use rayon::iter::IndexedParallelIterator;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// The elements that a thread takes at a time. It is fixed, and so is the order of a float sum.
pub const CHUNK: usize = 1 << 14;

/// An element in its stored form. A buffer's memory is not aligned for a `#[repr(align)]`.
#[derive(Clone, Copy)]
#[repr(C, packed)]
pub struct Moved<T>(T);

impl<T: Value> Moved<T> {
    #[inline(always)]
    pub fn of(value: T::UserType) -> Self {
        Self(T::from_user(&value))
    }

    #[inline(always)]
    pub fn get(self) -> T::UserType {
        T::to_user(&{ self.0 })
    }
}

/// A type that an argument's elements are taken as.
pub trait Item: Copy + Send + Sync {}

impl<T: Scalar> Item for T {}
impl<T: Value> Item for Moved<T> {}

pub struct Host<'a> {
    pub outline: &'a Outline,
    /// The first elements of the arguments that have not been taken, the next one last.
    starts: Vec<*mut u8>,
    pub is_parallel: bool,
}

// SAFETY: the starts stand for slices of `Item`s, which any thread may use.
unsafe impl Send for Host<'_> {}

impl<'a> Host<'a> {
    /// # Safety
    /// Each start must be that of the outline's argument, for `'a`. Nothing else may use one that
    /// is written, nor write another.
    pub unsafe fn new(
        outline: &'a Outline,
        starts: impl DoubleEndedIterator<Item = *mut u8>,
        is_parallel: bool,
    ) -> Self {
        Self { outline, starts: starts.rev().collect(), is_parallel }
    }

    fn next<T: Item>(&mut self, writes: bool) -> *mut [T] {
        let param = self.outline.params[self.outline.params.len() - self.starts.len()];
        let suits = (param.element_bytes, param.usage != Usage::Read) == (size_of::<T>(), writes);
        let start =
            self.starts.pop().filter(|_| suits).expect("an algorithm mistakes its own argument");
        std::ptr::slice_from_raw_parts_mut(start.cast(), param.len)
    }

    /// The next argument.
    pub fn input<T: Item>(&mut self) -> &'a [T] {
        // SAFETY: the promise of `new`, and an outline's implementations name its types.
        unsafe { &*self.next(false) }
    }

    /// The next argument.
    pub fn output<T: Item>(&mut self) -> &'a mut [T] {
        // SAFETY: as above, and each is taken once.
        unsafe { &mut *self.next(true) }
    }

    /// Does work that calls a function of the user's. A panic there is a fault, as it is on a device.
    pub fn catching(&self, work: impl FnOnce(&Self)) -> Result<()> {
        catch_unwind(AssertUnwindSafe(|| work(self))).map_err(|payload| {
            let text = payload.downcast_ref::<String>().map(String::as_str);
            let text = text.or_else(|| payload.downcast_ref::<&str>().copied());
            Error::new(ErrorKind::Fault, text.unwrap_or("the function has panicked"))
        })
    }

    /// Keeps the work on the calling thread unless the device is parallel.
    pub fn spread<I: IndexedParallelIterator>(&self, work: I) -> rayon::iter::MinLen<I> {
        work.with_min_len(if self.is_parallel { 1 } else { usize::MAX })
    }

    /// Cuts an output into a piece for each chunk, given how many elements those have.
    pub fn pieces<'b, T>(
        &self,
        mut output: &'b mut [T],
        counts: &[usize],
    ) -> Result<Vec<&'b mut [T]>> {
        self.outline.check_room(counts.iter().sum())?;
        Ok(counts.iter().filter_map(|count| output.split_off_mut(..*count)).collect())
    }
}

/// An empty vector with room for `len` elements.
pub fn scratch<T>(len: usize) -> Result<Vec<T>> {
    let bytes = len.saturating_mul(size_of::<T>());
    try_with_capacity(len).map_err(|_| {
        Error::out_of_memory(format_args!(
            "the host cannot allocate {bytes} bytes of scratch memory"
        ))
    })
}
