//! The memory behind a buffer or a graph's array, and runs of its elements.

use super::spoilage::{QueuedFault, Spoilage};
use super::{Device, Memory};
use crate::backend::BoundArray;
use crate::range::checked_range;
use crate::{Error, Result};
use std::ops::RangeBounds;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Data goes from one device to another through this much host memory.
const HOP_BYTES: usize = 32 << 20;

/// The memory of a buffer, and the faults that have spoilt it. Clones are the same storage.
#[derive(Clone)]
pub struct Storage(Arc<Contents>);

pub struct Contents {
    pub memory: Memory,
    pub spoilage: Arc<Spoilage>,
    /// Whether a graph has been given it, so that each use needs a [`Claim`](super::Claim).
    is_shared: AtomicBool,
}

impl std::ops::Deref for Storage {
    type Target = Contents;

    #[inline]
    fn deref(&self) -> &Contents {
        &self.0
    }
}

impl Storage {
    pub fn allocate(
        device: &Device,
        len: usize,
        element_bytes: usize,
        zeroed: bool,
    ) -> Result<Self> {
        let too_large =
            || Error::out_of_memory(format_args!("{len} elements are too large for any memory"));
        let bytes = len.checked_mul(element_bytes).ok_or_else(too_large)?;
        Memory::allocate(device, bytes, zeroed).map(|memory| Self::new(memory, len))
    }

    fn new(memory: Memory, len: usize) -> Self {
        Self(Arc::new(Contents {
            memory,
            spoilage: Arc::new(Spoilage::of(len)),
            is_shared: AtomicBool::new(false),
        }))
    }

    /// # Safety
    /// The elements must be on the device, and stay valid while the storage lasts.
    #[cfg(feature = "cuda")]
    pub unsafe fn borrow(
        device: &Device,
        start: *mut u8,
        len: usize,
        element_bytes: usize,
    ) -> Result<Self> {
        // SAFETY: the caller's promise, and CUDA's back end waits before it gives memory back.
        unsafe { Memory::borrow(device, start, len * element_bytes, true) }
            .map(|it| Self::new(it, len))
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

    /// A clone for a graph. A use that could conflict with the graph's comes after the borrow that
    /// this call has, and so sees the flag.
    pub fn shared(&self) -> Self {
        self.is_shared.store(true, Relaxed);
        self.clone()
    }

    #[inline]
    pub fn is_shared(&self) -> bool {
        self.is_shared.load(Relaxed)
    }

    /// Tells it from every other storage that exists.
    pub fn identity(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    /// Its first `len` elements.
    pub fn first(&self, len: usize) -> Part<'_> {
        Part { storage: self, offset: 0, len }
    }

    /// Its fault, after a wait if one could still come.
    pub fn settled_fault(&self) -> Result<Option<Arc<QueuedFault>>> {
        if self.spoilage.is_pending() {
            self.device().ledger().settle(self.device(), None)?;
        }
        Ok(self.spoilage.fault())
    }

    /// Fails with that fault, which then counts as given to the user.
    pub fn check(&self) -> Result<()> {
        self.settled_fault()?.map_or(Ok(()), |fault| Err(fault.give()))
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
    pub fn bound(self) -> BoundArray<'a> {
        BoundArray {
            block: self.storage.memory.block(),
            offset: self.offset as isize,
            len: self.len,
        }
    }

    pub fn part(self, range: impl RangeBounds<usize>) -> Result<Self> {
        let range = checked_range(range, self.len)?;
        Ok(Self { offset: self.offset + range.start, len: range.len(), ..self })
    }

    /// The address of its first element, if its device is one of the host's own.
    pub fn on_host(self, element_bytes: usize) -> Option<*mut u8> {
        let start = self
            .storage
            .memory
            .block()
            .map_or(std::ptr::dangling_mut::<u64>().cast(), |it| it.handle.cast::<u8>());
        (!self.storage.device().backend().has_own_memory())
            .then(|| start.wrapping_add(self.offset * element_bytes))
    }

    /// Replaces its elements by those of a part as long. On one device that is queued. Between two
    /// it goes through the host, and is waited for.
    ///
    /// # Safety
    /// Both must hold one type of this size, and not overlap. Nothing else may use this part
    /// meanwhile, nor write the other.
    pub unsafe fn copy_from(self, other: Part, element_bytes: usize) -> Result<()> {
        let (from, into, bytes) =
            (&other.storage.memory, &self.storage.memory, self.len * element_bytes);
        let (first, at) = (other.offset * element_bytes, self.offset * element_bytes);
        // SAFETY: the caller's promise, and each copy that uses the host's memory is waited for.
        unsafe {
            match (other.on_host(element_bytes), self.on_host(element_bytes)) {
                _ if from.device == into.device => into.copy_from(at, from, first, bytes),
                (Some(start), _) => into.write(at, start, bytes),
                (_, Some(start)) => from.read(first, start, bytes),
                (None, None) => {
                    let mut passing = vec![0u8; bytes.min(HOP_BYTES)];
                    (0..bytes).step_by(HOP_BYTES).try_for_each(|done| {
                        let len = HOP_BYTES.min(bytes - done);
                        from.read(first + done, passing.as_mut_ptr(), len)?;
                        into.write(at + done, passing.as_ptr(), len)
                    })
                }
            }
        }
    }

    /// # Safety
    /// `T` must be the storage's type, and `into` have room for the part.
    pub unsafe fn read<T>(self, into: *mut T) -> Result<()> {
        self.storage.check()?;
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
