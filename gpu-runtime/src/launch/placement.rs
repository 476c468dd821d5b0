//! Puts the parts of host arrays that a launch touches where a device can reach them.

use super::ProvedLaunch;
use crate::array::ArgumentKind;
use crate::backend::{BoundArray, Move};
use crate::device::Memory;
use crate::host_array::HostArray;
use crate::kernel::Role;
use crate::profile::{Phase, Probe};
use crate::{Device, Result};
use gpu_compiler::proof::Footprint;
use smallvec::SmallVec;
use std::ops::Range;

/// Part of one host array, on a device.
struct Placed {
    /// Its position among the kernel's arrays.
    array: usize,
    /// The footprint's window. The placement's lifetime covers the borrow.
    host: HostArray<'static>,
    /// The length of the whole array.
    len: usize,
    footprint: Footprint,
    memory: Memory,
}

impl Placed {
    fn host_bytes(&self) -> Range<usize> {
        self.host.start.addr()..self.host.start.addr() + self.memory.bytes
    }
}

pub struct Placement<'a> {
    device: &'a Device,
    probe: Probe<'a>,
    placed: SmallVec<[Placed; 6]>,
    /// Whether the device may still be using the host's memory.
    is_busy: bool,
}

impl<'a> Placement<'a> {
    pub fn new(device: &'a Device, probe: Probe<'a>) -> Self {
        Self { device, probe, placed: SmallVec::new(), is_busy: false }
    }

    /// # Safety
    /// The array's elements must be of the parameter's type, and the window must lie inside it.
    pub unsafe fn add(
        &mut self,
        array: usize,
        launch: &ProvedLaunch,
        host: HostArray<'a>,
        footprint: Footprint,
    ) -> Result<()> {
        let param = &launch.request.instance.arrays[array];
        let (device, element_bytes) = (self.device, param.element.size());
        let (start, bytes) = (
            host.start.wrapping_add(footprint.window.start * element_bytes),
            footprint.window.len() * element_bytes,
        );
        let overlaps = |other: &Placed| {
            other.host_bytes().start < start.addr() + bytes && start.addr() < other.host_bytes().end
        };
        // A driver may not borrow memory twice, and its atomics touch whole words.
        let needs_copy = device.backend().has_own_memory()
            && ((param.element.align() < 4 && launch.has_bins(array))
                || self.placed.iter().any(overlaps));
        let memory = if device.backend().borrows() && !needs_copy {
            // SAFETY: the launch has borrowed the array, and `drop` waits for the device.
            unsafe { Memory::borrow(device, start, bytes, param.role != Role::Read) }
        } else {
            Memory::allocate(device, bytes, false)
        }?;
        let needs_upload = !memory.is_borrowed() && !footprint.is_overwritten && bytes > 0;
        self.is_busy = true;
        // SAFETY: the window lies in an array that is borrowed for as long as the placement lives.
        let window = unsafe { HostArray::new(start, footprint.window.len()) };
        self.placed.push(Placed { array, host: window, len: host.len, footprint, memory });
        match self.placed.last().filter(|_| needs_upload) {
            // SAFETY: the launch has borrowed the array, and `drop` waits for the device.
            Some(placed) => self.probe.copy(device, Phase::Upload, bytes, || unsafe {
                placed.memory.queue(0, bytes, Move::Upload(start))
            }),
            None => Ok(()),
        }
    }

    pub fn bytes(&self) -> usize {
        self.placed.iter().map(|placed| placed.memory.bytes).sum()
    }

    /// Where the kernel finds an array that is placed here, or that is a buffer.
    pub fn bound<'b>(&'b self, array: usize, argument: ArgumentKind<'b>) -> Option<BoundArray<'b>> {
        if let ArgumentKind::Buffer(part) = argument {
            return Some(part.bound());
        }
        let placed = self.placed.iter().find(|placed| placed.array == array)?;
        let offset = -(placed.footprint.window.start as isize);
        Some(BoundArray { block: placed.memory.block(), offset, len: placed.len })
    }

    /// Whether `bring_back` will wait for the device.
    pub fn has_results(&self) -> bool {
        self.placed.iter().any(|placed| placed.footprint.is_written)
    }

    /// Gives the host what the kernel has written, once it is known whether that has faulted. If it
    /// `is_spoilt`, copies are not downloaded: they may hold anything where the upload was skipped.
    pub fn bring_back(&mut self, is_spoilt: bool) -> Result<()> {
        let mut queued = false;
        for placed in self.placed.iter().filter(|placed| placed.footprint.is_written) {
            let (memory, bytes) = (&placed.memory, placed.memory.bytes);
            match memory.block() {
                Some(block) if block.is_borrowed => {
                    // SAFETY: it writes only the memory that the launch has borrowed.
                    unsafe { memory.queue(0, bytes, Move::HandBack) }?;
                }
                Some(_) if !is_spoilt => {
                    // SAFETY: the array is borrowed mutably, and the device is waited for below.
                    self.probe.copy(self.device, Phase::Download, bytes, || unsafe {
                        memory.queue(0, bytes, Move::Download(placed.host.start))
                    })?;
                }
                _ => continue,
            }
            queued = true;
        }
        if queued {
            self.device.backend().finish()?;
        }
        self.is_busy &= is_spoilt && !queued;
        Ok(())
    }
}

impl Drop for Placement<'_> {
    fn drop(&mut self) {
        if self.is_busy
            && let Err(error) = self.device.backend().finish()
        {
            log::warn!("{}: {error}", self.device.name());
        }
    }
}
