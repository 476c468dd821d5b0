//! Sets only the arguments of an entry point that differ from the last launch's.

use super::driver::{Handle, Kernel};
use crate::Result;
use crate::backend::BoundArray;

/// The arguments that the entry point which ran last still has.
#[derive(Default)]
pub struct BoundArguments {
    /// The address of its kernel; 0 while they are being changed.
    kernel: usize,
    launch: Vec<u8>,
    /// The serial number of each array's block.
    blocks: Vec<u64>,
}

/// The local arguments that a launch sizes.
#[derive(Clone, Default)]
pub struct LocalArguments {
    /// The position of the first.
    pub first: usize,
    pub bytes: smallvec::SmallVec<[usize; 2]>,
}

impl LocalArguments {
    pub fn total(&self) -> usize {
        self.bytes.iter().copied().fold(0, usize::saturating_add)
    }

    /// # Safety
    /// No other thread may use the kernel meanwhile.
    #[inline]
    pub unsafe fn set(&self, kernel: &impl Kernel) -> Result<()> {
        // SAFETY: the caller's promise.
        (self.first..)
            .zip(&self.bytes)
            .try_for_each(|(at, bytes)| unsafe { kernel.set_local(at, *bytes) })
    }
}

impl BoundArguments {
    /// # Safety
    /// The kernel must be an entry point that takes this `Launch` struct and these arrays, whose
    /// blocks must be its device's, as must `zeros`. No other thread may use it meanwhile.
    pub unsafe fn set(
        &mut self,
        kernel: &'static impl Kernel,
        launch: &[u8],
        arrays: &[BoundArray],
        zeros: Handle,
    ) -> Result<()> {
        let address = std::ptr::from_ref(kernel).addr();
        let is_same_entry = std::mem::take(&mut self.kernel) == address;
        if !is_same_entry || self.launch != launch {
            // SAFETY: the caller's promise.
            unsafe { kernel.set_bytes(0, launch) }?;
            launch.clone_into(&mut self.launch);
        }
        self.blocks.resize(arrays.len(), 0);
        for (position, (array, known)) in arrays.iter().zip(&mut self.blocks).enumerate() {
            let block = array.block.filter(|_| !array.is_absent());
            let (handle, serial) = block.map_or((zeros, 0), |block| (block.handle, block.serial));
            if std::mem::replace(known, serial) != serial || !is_same_entry {
                // SAFETY: the caller's promise.
                unsafe { kernel.set_memory(1 + position, handle) }?;
            }
        }
        self.kernel = address;
        Ok(())
    }
}
