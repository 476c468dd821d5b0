//! Where a plan keeps one array, and moving it to where it is needed.

use super::Array;
use crate::backend::Move;
use crate::device::Storage;
use crate::profile::{Phase, Probe};
use crate::{Device, Result};
use std::ops::Range;

/// An array's copies on devices. If none is current, the host's data is.
#[derive(Default)]
pub(super) struct Replicas {
    copies: Vec<Replica>,
    /// Whether a task has written it since it was uploaded.
    pub is_written: bool,
    /// Whether it is a temporary of tasks that are queued together, whose sequence keeps it.
    pub is_in_sequence: bool,
}

struct Replica {
    storage: Storage,
    is_current: bool,
    /// Whether it still holds the zeros that it was made with.
    is_zeros: bool,
}

impl Replicas {
    pub fn in_sequence() -> Self {
        Self { is_in_sequence: true, ..Self::default() }
    }

    fn position(&self, device: &Device) -> Option<usize> {
        self.copies.iter().position(|copy| copy.storage.device() == device)
    }

    pub fn on(&self, device: &Device) -> Option<&Storage> {
        self.position(device).map(|at| &self.copies[at].storage)
    }

    pub fn current(&self) -> Option<&Storage> {
        self.copies.iter().find(|copy| copy.is_current).map(|copy| &copy.storage)
    }

    /// The host's data is to be uploaded again.
    pub fn forget(&mut self) {
        self.copies.iter_mut().for_each(|copy| copy.is_current = false);
        self.is_written = false;
    }

    pub fn written_on(&mut self, device: &Device) {
        for copy in &mut self.copies {
            copy.is_current = copy.storage.device() == device;
            copy.is_zeros &= !copy.is_current;
        }
        self.is_written = true;
    }

    /// Frees the copies on devices that are not `wanted`, except the last current one.
    pub fn release(&mut self, wanted: impl Fn(&Device) -> bool) {
        let has_current =
            self.copies.iter().any(|copy| copy.is_current && wanted(copy.storage.device()));
        self.copies
            .retain(|copy| wanted(copy.storage.device()) || (copy.is_current && !has_current));
    }

    pub fn allocate(&mut self, array: &Array, device: &Device) -> Result<usize> {
        if let Some(at) = self.position(device) {
            return Ok(at);
        }
        let is_zeros = array.host.bytes().is_empty();
        let storage = Storage::allocate(device, array.len, array.element.size(), is_zeros)
            .map_err(|error| error.within(format_args!("array `{}`", array.name)))?;
        self.copies.push(Replica { storage, is_current: false, is_zeros });
        Ok(self.copies.len() - 1)
    }

    /// Makes the device's copy current, from `source` if there is one and else from the host.
    ///
    /// # Safety
    /// The host's data must not change or go until the device has finished.
    #[inline]
    pub unsafe fn bring(
        &mut self,
        array: &Array,
        device: &Device,
        source: Option<&Self>,
        probe: Probe,
    ) -> Result<()> {
        if self.position(device).is_some_and(|at| self.copies[at].is_current) {
            return Ok(());
        }
        let at = self.allocate(array, device)?;
        let (target, host) = (&self.copies[at], array.host.bytes());
        let (memory, source) = (&target.storage.memory, source.unwrap_or(self).current());
        let stays_zeros = source.is_none() && host.is_empty() && target.is_zeros;
        if !stays_zeros {
            probe.copy(device, Phase::Upload, memory.bytes, || match source {
                // SAFETY: both hold the same array, which only this plan uses.
                Some(source) => unsafe {
                    target
                        .storage
                        .first(array.len)
                        .copy_from(source.first(array.len), array.element.size())
                },
                // SAFETY: zeros are a value of every element.
                None if host.is_empty() => unsafe {
                    memory.queue(0, memory.bytes, Move::Fill(&[0]))
                },
                // SAFETY: the caller's promise; the host's data has the array's type.
                None => unsafe { memory.queue(0, host.len(), Move::Upload(host.cast())) },
            })?;
        }
        (self.copies[at].is_current, self.copies[at].is_zeros) = (true, stays_zeros);
        Ok(())
    }

    /// Queues a copy of some elements to the host, if a task has written the array.
    ///
    /// # Safety
    /// The host's data must not be used or go until the device has finished.
    pub unsafe fn download(
        &self,
        array: &mut Array,
        range: Range<usize>,
        probe: Probe,
    ) -> Result<()> {
        let Some(storage) = self.current().filter(|_| self.is_written) else { return Ok(()) };
        let (at, bytes) = (range.start * array.element.size(), range.len() * array.element.size());
        let into = array.host.start_mut(array.len)?.wrapping_add(at);
        // SAFETY: the caller's promise; the host's data is as long as the copy.
        probe.copy(storage.device(), Phase::Download, bytes, || unsafe {
            storage.memory.queue(at, bytes, Move::Download(into))
        })
    }
}
