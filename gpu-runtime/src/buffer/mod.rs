//! Arrays that stay on a device between launches.

mod copies;

use crate::array::{ArgumentKind, device_array};
use crate::device::{Claim, Part, Storage, Use};
use crate::error::try_with_capacity;
use crate::value::Value;
use crate::{Array, Device, Element, Result};
use std::fmt;
use std::marker::PhantomData;
use std::ops::RangeBounds;

/// An array that stays on a device between launches. Dropping it frees the memory, once no graph
/// or plan shares it.
///
/// ```
/// use gpu_runtime::prelude::*;
///
/// let device = Device::preferred()?;
/// let mut numbers = Buffer::from_slice(&device, &[1, 2, 3, 4])?;
/// gpu!(|i| numbers[i] *= 10).over(4).enqueue()?;
/// assert_eq!(numbers.to_vec()?, [10, 20, 30, 40]);
/// assert_eq!(numbers.view(1..3)?.to_vec()?, [20, 30]);
/// # Ok::<(), gpu_runtime::Error>(())
/// ```
pub struct Buffer<T> {
    storage: Storage,
    len: usize,
    element: PhantomData<T>,
}

/// A range of a [`Buffer`], for a kernel's `&[T]`.
#[derive(Clone, Copy)]
pub struct BufferView<'a, T>(Part<'a>, PhantomData<&'a [T]>);

/// A range of a [`Buffer`], for a kernel's `&mut [T]`.
pub struct BufferViewMut<'a, T>(Part<'a>, PhantomData<&'a mut [T]>);

impl<T: Element> Buffer<T> {
    /// Copies host data to a device.
    ///
    /// # Errors
    /// If the device has too little memory, or its driver fails.
    pub fn from_slice(device: &Device, data: &[T]) -> Result<Self> {
        let mut buffer = Self::allocate(device, data.len(), false)?;
        buffer.write(0, data)?;
        Ok(buffer)
    }

    /// Makes `len` zeros on a device. An enum's zero is its first variant.
    ///
    /// # Errors
    /// If the device has too little memory, or its driver fails.
    pub fn zeroed(device: &Device, len: usize) -> Result<Self> {
        Self::allocate(device, len, true)
    }

    /// Waits for queued work that could spoil the buffer, and lets it be used in spite of any fault.
    /// The elements that a faulted launch could write hold valid but unspecified values.
    ///
    /// # Errors
    /// If the driver fails.
    pub fn clear_fault(&self) -> Result<()> {
        self.storage.settled_fault().map(|_| self.storage.spoilage.mend(0..self.len))
    }

    fn allocate(device: &Device, len: usize, zeroed: bool) -> Result<Self> {
        Storage::allocate(device, len, size_of::<T::Stored>(), zeroed).map(|it| Self::over(it, len))
    }

    /// The storage must hold that many elements.
    pub(crate) fn over(storage: Storage, len: usize) -> Self {
        Self { storage, len, element: PhantomData }
    }
}

impl<T> Buffer<T> {
    pub(crate) fn storage(&self) -> &Storage {
        &self.storage
    }

    fn whole(&self) -> Part<'_> {
        self.storage.first(self.len)
    }
}

impl<T> BufferView<'_, T> {
    fn whole(&self) -> Part<'_> {
        self.0
    }
}

impl<T> BufferViewMut<'_, T> {
    fn whole(&self) -> Part<'_> {
        self.0
    }
}

/// Elements that hold an enum are converted this many bytes at a time.
const CONVERTED_BYTES: usize = 32 << 20;

/// # Safety
/// The part must hold `T`s, and `into` must have room for them.
unsafe fn read<T: Element>(part: Part, into: *mut T) -> Result<()> {
    let _claim = Claim::of([(part, false)])?;
    if T::Stored::HAS_USER_LAYOUT {
        // SAFETY: the caller's promise.
        return unsafe { part.read(into) };
    }
    let step = (CONVERTED_BYTES / size_of::<T::Stored>()).max(1);
    let mut stored = vec![T::Stored::ZEROED; step.min(part.len)];
    (0..part.len.max(1)).step_by(step).try_for_each(|first| {
        let piece = part.part(first..part.len.min(first + step))?;
        // SAFETY: both have room for the piece.
        unsafe {
            piece.read(stored.as_mut_ptr())?;
            (0..piece.len).for_each(|at| into.add(first + at).write(Value::to_user(&stored[at])));
        }
        Ok(())
    })
}

/// # Safety
/// The part must hold as many `T`s as `data`, and be borrowed mutably.
unsafe fn write<T: Element>(part: Part, data: &[T]) -> Result<()> {
    let _claim = Claim::of([(part, true)])?;
    let size = size_of::<T::Stored>();
    // SAFETY: the caller's promise, and each call below passes stored elements.
    let copy = |first: usize, start, len: usize| unsafe {
        part.storage.memory.write((part.offset + first) * size, start, len * size)
    };
    Use::rewriting(part).check()?;
    if T::Stored::HAS_USER_LAYOUT {
        copy(0, data.as_ptr().cast(), data.len())?;
    } else {
        let step = (CONVERTED_BYTES / size).max(1);
        for (number, piece) in data.chunks(step).enumerate() {
            let stored: Vec<T::Stored> = piece.iter().map(Value::from_user).collect();
            copy(number * step, stored.as_ptr().cast(), stored.len())?;
        }
    }
    Use::rewriting(part).complete();
    Ok(())
}

macro_rules! readable {
    ($($ty:ty),*) => {$(
        impl<T: Element> $ty {
            /// The number of elements.
            #[must_use]
            pub fn len(&self) -> usize {
                self.whole().len
            }

            /// Whether there are no elements.
            #[must_use]
            pub fn is_empty(&self) -> bool {
                self.len() == 0
            }

            /// The device that holds it.
            #[must_use]
            pub fn device(&self) -> &Device {
                self.whole().storage.device()
            }

            /// Waits for queued work, and copies all elements to the host.
            ///
            /// # Errors
            /// The fault of a queued launch that spoilt the buffer; or a lack of memory.
            pub fn to_vec(&self) -> Result<Vec<T>> {
                let mut all = try_with_capacity(self.len())?;
                // SAFETY: there is room, and a read that succeeds has filled it with `T`s.
                unsafe {
                    read(self.whole(), all.as_mut_ptr())?;
                    all.set_len(self.len());
                }
                Ok(all)
            }

            /// As [`to_vec`](Self::to_vec), for any executor. It gives the elements as the work that is
            /// queued now leaves them, and until then a device with a driver holds a copy of them.
            /// Dropping the future frees that.
            pub fn to_vec_async(&self) -> impl Future<Output = Result<Vec<T>>> + Send + Unpin + use<T> {
                copies::to_vec_later(BufferView(self.whole(), PhantomData))
            }

            /// A new buffer on the same device, into which a copy of the elements is queued.
            ///
            /// # Errors
            /// If the device has too little memory, or its driver fails.
            pub fn try_clone(&self) -> Result<Buffer<T>> {
                let mut copy = Buffer::allocate(self.device(), self.len(), false)?;
                copy.copy_from(self).map(|()| copy)
            }

            /// Waits for queued work, and fills `into` with the elements from `start` on.
            ///
            /// # Errors
            /// If there are too few; or the fault of a queued launch that spoilt the buffer.
            pub fn read(&self, start: usize, into: &mut [T]) -> Result<()> {
                let part = self.whole().part(start..start.saturating_add(into.len()))?;
                // SAFETY: the part is as long as `into`.
                unsafe { read(part, into.as_mut_ptr()) }
            }

            /// Borrows a range, to read or to pass to a kernel, where its first element is 0.
            ///
            /// # Errors
            /// If the range is out of bounds.
            pub fn view(&self, range: impl RangeBounds<usize>) -> Result<BufferView<'_, T>> {
                self.whole().part(range).map(|part| BufferView(part, PhantomData))
            }
        }

        impl<T: Element> fmt::Debug for $ty {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "[{}; {}] on {}", std::any::type_name::<T>(), self.len(), self.device().name())
            }
        }
    )*};
}

macro_rules! writable {
    ($($ty:ty),*) => {$(
        impl<T: Element> $ty {
            /// Replaces the elements from `start` on with `data`, after any queued work.
            ///
            /// # Errors
            /// If there are too few elements, or the driver fails.
            pub fn write(&mut self, start: usize, data: &[T]) -> Result<()> {
                let part = self.whole().part(start..start.saturating_add(data.len()))?;
                // SAFETY: the buffer has the data's type, and is borrowed mutably.
                unsafe { write(part, data) }
            }

            /// Queues a launch that sets every element.
            ///
            /// # Errors
            /// If the device cannot run it.
            pub fn fill(&mut self, value: T) -> Result<()> {
                copies::fill(value, self).enqueue()
            }

            /// Replaces the elements with those of a buffer, a view or a host array of the same length.
            ///
            /// On one device the copy is queued, and a fault spreads through it as through a launch.
            /// From another device it is a read, which waits.
            ///
            /// # Errors
            /// If the lengths differ, or a driver fails; or the fault of a buffer on another device.
            pub fn copy_from(&mut self, other: &(impl Array<T> + ?Sized)) -> Result<()> {
                copies::copy(Array::argument(other).0, &mut BufferViewMut::<T>(self.whole(), PhantomData))
            }

            /// Borrows the elements before `middle` and the rest, so that one launch can take both.
            ///
            /// # Errors
            /// If `middle` is past the end.
            pub fn split_at_mut(&mut self, middle: usize) -> Result<(BufferViewMut<'_, T>, BufferViewMut<'_, T>)> {
                let (first, rest) = (self.whole().part(..middle)?, self.whole().part(middle..)?);
                Ok((BufferViewMut(first, PhantomData), BufferViewMut(rest, PhantomData)))
            }

            /// Borrows a range, to write or to pass to a kernel, where its first element is 0.
            ///
            /// # Errors
            /// If the range is out of bounds.
            pub fn view_mut(&mut self, range: impl RangeBounds<usize>) -> Result<BufferViewMut<'_, T>> {
                self.whole().part(range).map(|part| BufferViewMut(part, PhantomData))
            }
        }
    )*};
}

readable!(Buffer<T>, BufferView<'_, T>, BufferViewMut<'_, T>);
writable!(Buffer<T>, BufferViewMut<'_, T>);
device_array!(write Buffer<T>, |buffer| ArgumentKind::Buffer(buffer.whole()));
device_array!(read &Buffer<T>, |buffer| ArgumentKind::Buffer(buffer.whole()));
device_array!(write &mut Buffer<T>, |buffer| ArgumentKind::Buffer(buffer.whole()));
device_array!(read BufferView<'_, T>, |view| ArgumentKind::Buffer(view.0));
device_array!(write BufferViewMut<'_, T>, |view| ArgumentKind::Buffer(view.0));
