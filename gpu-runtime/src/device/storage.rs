//! The memory behind a buffer or a graph's array, and runs of its elements.

use super::{Device, Memory, PendingFaults};
use crate::backend::Bound;
use crate::range::checked_range;
use crate::{Error, ErrorKind, Result};
use std::ops::RangeBounds;
use std::sync::Arc;

/// The memory of a buffer, and the faults that have spoilt it.
pub struct Storage {
    pub memory: Memory,
    pub faults: Arc<PendingFaults>,
}

impl Storage {
    pub fn allocate(
        device: &Device,
        len: usize,
        element_bytes: usize,
        zeroed: bool,
    ) -> Result<Self> {
        let too_large = || {
            Error::new(
                ErrorKind::OutOfMemory,
                format_args!("{len} elements are too large for any memory"),
            )
        };
        let bytes = len.checked_mul(element_bytes).ok_or_else(too_large)?;
        Ok(Self { memory: Memory::allocate(device, bytes, zeroed)?, faults: Arc::default() })
    }

    /// # Safety
    /// `start` must point to `len` elements.
    pub unsafe fn holding(
        device: &Device,
        start: *const u8,
        len: usize,
        element_bytes: usize,
    ) -> Result<Self> {
        let storage = Self::allocate(device, len, element_bytes, false)?;
        // SAFETY: the caller's promise, and nothing else has the memory yet.
        unsafe { storage.memory.write(0, start, storage.memory.bytes) }.map(|()| storage)
    }

    pub fn device(&self) -> &Device {
        &self.memory.device
    }

    pub fn take_fault(&self) -> Result<()> {
        self.faults.take_fault(self.device())
    }
}

/// A run of a storage's elements.
#[derive(Clone, Copy)]
pub struct Part<'a> {
    pub storage: &'a Storage,
    pub offset: usize,
    pub len: usize,
}

impl<'a> Part<'a> {
    pub fn bound(self) -> Bound<'a> {
        Bound { block: self.storage.memory.block(), offset: self.offset as isize, len: self.len }
    }

    pub fn part(self, range: impl RangeBounds<usize>) -> Result<Self> {
        let range = checked_range(range, self.len)?;
        Ok(Self { offset: self.offset + range.start, len: range.len(), ..self })
    }

    /// # Safety
    /// `T` must be the storage's type, and `into` have room for the part.
    pub unsafe fn read<T>(self, into: *mut T) -> Result<()> {
        self.storage.take_fault()?;
        // SAFETY: the caller's promise.
        unsafe {
            self.storage.memory.read(
                self.offset * size_of::<T>(),
                into.cast(),
                self.len * size_of::<T>(),
            )
        }
    }
}
