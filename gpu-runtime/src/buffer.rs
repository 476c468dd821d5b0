//! Arrays that stay on a device between launches.

use crate::array::{ArgumentKind, device_array};
use crate::device::{Part, Storage};
use crate::value::bytes_of;
use crate::{Device, Error, ErrorKind, Result, Scalar};
use std::fmt;
use std::marker::PhantomData;
use std::ops::RangeBounds;

/// An array that stays on a device between launches. Dropping it frees the memory.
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

impl<T: Scalar> Buffer<T> {
    /// Copies host data to a device.
    ///
    /// # Errors
    /// If the device has too little memory, or its driver fails.
    pub fn from_slice(device: &Device, data: &[T]) -> Result<Self> {
        let mut buffer = Self::allocate(device, data.len(), false)?;
        buffer.write(0, data)?;
        Ok(buffer)
    }

    /// Makes `len` zeros on a device.
    ///
    /// # Errors
    /// If the device has too little memory, or its driver fails.
    pub fn zeroed(device: &Device, len: usize) -> Result<Self> {
        Self::allocate(device, len, true)
    }

    fn allocate(device: &Device, len: usize, zeroed: bool) -> Result<Self> {
        Ok(Self {
            storage: Storage::allocate(device, len, size_of::<T>(), zeroed)?,
            len,
            element: PhantomData,
        })
    }
}

impl<T> Buffer<T> {
    pub(crate) fn storage(&self) -> &Storage {
        &self.storage
    }

    fn whole(&self) -> Part<'_> {
        Part { storage: &self.storage, offset: 0, len: self.len }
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

macro_rules! readable {
    ($($ty:ty),*) => {$(
        impl<T: Scalar> $ty {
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
            /// The fault of a queued launch that spoilt the buffer, once; or a lack of memory.
            pub fn to_vec(&self) -> Result<Vec<T>> {
                let mut all = Vec::new();
                all.try_reserve_exact(self.len()).map_err(|error| Error::new(ErrorKind::OutOfMemory, error))?;
                // SAFETY: there is room, and a read that succeeds has filled it with `T`s.
                unsafe {
                    self.whole().read(all.as_mut_ptr())?;
                    all.set_len(self.len());
                }
                Ok(all)
            }

            /// Waits for queued work, and fills `into` with the elements from `start` on.
            ///
            /// # Errors
            /// If there are too few; or the fault of a queued launch that spoilt the buffer, once.
            pub fn read(&self, start: usize, into: &mut [T]) -> Result<()> {
                let part = self.whole().part(start..start.saturating_add(into.len()))?;
                // SAFETY: the part is as long as `into`.
                unsafe { part.read(into.as_mut_ptr()) }
            }

            /// Borrows a range, to read or to pass to a kernel, where its first element is 0.
            ///
            /// # Errors
            /// If the range is out of bounds.
            pub fn view(&self, range: impl RangeBounds<usize>) -> Result<BufferView<'_, T>> {
                self.whole().part(range).map(|part| BufferView(part, PhantomData))
            }
        }

        impl<T: Scalar> fmt::Debug for $ty {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "[{}; {}] on {}", T::TYPE.name(), self.len(), self.device().name())
            }
        }
    )*};
}

macro_rules! writable {
    ($($ty:ty),*) => {$(
        impl<T: Scalar> $ty {
            /// Replaces the elements from `start` on with `data`, after any queued work.
            ///
            /// # Errors
            /// If there are too few elements, or the driver fails.
            pub fn write(&mut self, start: usize, data: &[T]) -> Result<()> {
                let part = self.whole().part(start..start.saturating_add(data.len()))?;
                // SAFETY: the data has the buffer's type, and the buffer is borrowed mutably.
                unsafe { part.storage.memory.write(part.offset * size_of::<T>(), bytes_of(data)) }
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
