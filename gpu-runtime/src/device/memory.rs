//! Memory on a device, counted against its limits and freed on drop.

use super::Device;
use crate::backend::{Block, Move};
use crate::{Error, Result};
use std::sync::atomic::Ordering::Relaxed;

pub struct Memory {
    pub device: Device,
    pub bytes: usize,
    /// `None` if there are no bytes, since OpenCL has no empty buffers.
    block: Option<Block>,
}

impl Device {
    pub(crate) fn free_bytes(&self) -> usize {
        self.limits().memory_bytes.saturating_sub(self.bytes_in_use())
    }

    /// Some drivers accept any size and crash later, so the limits are checked here.
    pub(crate) fn check_room(&self, largest: usize, total: usize) -> Result<()> {
        let (most, free) = (self.limits().max_buffer_bytes, self.free_bytes());
        let problem = match (largest > most, total > free) {
            (false, false) => return Ok(()),
            (true, _) => format!(
                "an array of {largest} bytes is too large: {} allows at most {most} bytes in one buffer",
                self.name()
            ),
            (_, true) => format!(
                "{total} bytes are too large: {} has {free} bytes of memory free",
                self.name()
            ),
        };
        Err(Error::out_of_memory(problem))
    }
}

impl Memory {
    pub fn allocate(device: &Device, bytes: usize, zeroed: bool) -> Result<Self> {
        device.check_room(bytes, bytes)?;
        Self::new(device, bytes, || device.backend().allocate(bytes, zeroed))
    }

    /// # Safety
    /// The host memory must stay valid, and the device must have finished with it when this drops.
    pub unsafe fn borrow(
        device: &Device,
        start: *mut u8,
        bytes: usize,
        writes: bool,
    ) -> Result<Self> {
        // SAFETY: the caller's promise.
        Self::new(device, bytes, || unsafe { device.backend().borrow(start, bytes, writes) })
    }

    fn new(device: &Device, bytes: usize, block: impl FnOnce() -> Result<Block>) -> Result<Self> {
        let memory =
            Self { device: device.clone(), bytes, block: (bytes > 0).then(block).transpose()? };
        device.0.bytes_in_use.fetch_add(memory.counted_bytes(), Relaxed);
        Ok(memory)
    }

    fn counted_bytes(&self) -> usize {
        if self.is_borrowed() { 0 } else { self.bytes }
    }

    pub fn is_borrowed(&self) -> bool {
        self.block.as_ref().is_some_and(|block| block.is_borrowed)
    }

    pub fn block(&self) -> Option<&Block> {
        self.block.as_ref()
    }

    fn part(&self, at: usize, bytes: usize) -> Option<&Block> {
        assert!(
            at <= self.bytes && bytes <= self.bytes - at,
            "a copy was asked for outside its memory"
        );
        self.block().filter(|_| bytes > 0)
    }

    /// Queues a move into or out of this many bytes, from `at` on.
    ///
    /// # Safety
    /// What it writes must be values of the memory's type. Its other end must have the bytes, and
    /// stay valid and unused by others until the device finishes.
    pub unsafe fn queue(&self, at: usize, bytes: usize, what: Move) -> Result<()> {
        // SAFETY: `part` checks the range, and the caller promises the rest.
        self.part(at, bytes).map_or(Ok(()), |block| unsafe {
            self.device.backend().move_bytes(block, at..at + bytes, what)
        })
    }

    /// Queues a copy from memory of the same device.
    ///
    /// # Safety
    /// The bytes must be values of this memory's type, and the two ranges must not overlap.
    pub unsafe fn copy_from(
        &self,
        at: usize,
        other: &Self,
        first: usize,
        bytes: usize,
    ) -> Result<()> {
        assert!(self.device == other.device, "a copy was asked for between two devices");
        let what = other.part(first, bytes).map(|from| Move::CopyFrom(from, first));
        // SAFETY: `part` checks the range, and the caller promises the rest.
        what.map_or(Ok(()), |what| unsafe { self.queue(at, bytes, what) })
    }

    /// Copies from the host, and waits.
    ///
    /// # Safety
    /// The bytes must be values of the memory's type, which nothing else uses meanwhile.
    pub unsafe fn write(&self, at: usize, from: *const u8, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promise; the wait comes before `from` is given back.
        let queued = unsafe { self.queue(at, bytes, Move::Upload(from)) };
        queued.and(self.device.backend().finish())
    }

    /// Copies to the host, and waits.
    ///
    /// # Safety
    /// `into` must have room for `bytes`.
    pub unsafe fn read(&self, at: usize, into: *mut u8, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promise; the wait comes before `into` is given back.
        let queued = unsafe { self.queue(at, bytes, Move::Download(into)) };
        queued.and(self.device.backend().finish())
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        self.device.0.bytes_in_use.fetch_sub(self.counted_bytes(), Relaxed);
        if let Some(block) = self.block.take() {
            // SAFETY: this device's back end made the block.
            unsafe { self.device.backend().free(block) };
        }
    }
}
