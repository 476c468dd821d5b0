//! OpenCL's buffers, and pinned memory.

use super::OpenCl;
use super::api::{Mem, create};
use super::queue::CommandQueue;
use crate::Result;
use crate::backend::Block;
use crate::backend::driven::driver::Pinned;
use opencl3::memory::{
    CL_MAP_READ, CL_MAP_WRITE, CL_MEM_ALLOC_HOST_PTR, CL_MEM_READ_WRITE, CL_MEM_USE_HOST_PTR,
};
use std::ptr::{null, null_mut};

impl OpenCl {
    /// A block that owns a new buffer's reference.
    ///
    /// # Safety
    /// `host` must be what the flags ask for.
    pub(super) unsafe fn block(&self, flags: u64, host: *mut u8, bytes: usize) -> Result<Block> {
        let context = self.context()?.1;
        // SAFETY: the caller's promise, and the context is live.
        unsafe { create!(self.api, clCreateBuffer(context, flags, bytes, host.cast())) }
            .map(|handle| Block::new(handle, bytes, flags & CL_MEM_USE_HOST_PTR != 0))
    }
}

/// A buffer in the host's memory, which stays mapped until it is released.
pub struct Mapped {
    _memory: Mem,
    start: *mut u8,
}

// SAFETY: the mapping belongs to no thread.
unsafe impl Send for Mapped {}
// SAFETY: those who share it use separate parts of it.
unsafe impl Sync for Mapped {}

impl Mapped {
    pub fn new(device: &OpenCl, queue: &CommandQueue, bytes: usize) -> Result<Self> {
        let (api, queue, flags) = (device.api, queue.raw.1, CL_MAP_READ | CL_MAP_WRITE);
        // SAFETY: no host memory is asked for, and the block's reference passes to the buffer.
        let memory = unsafe {
            Mem::adopt(
                api,
                device.block(CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, null_mut(), bytes)?.handle,
            )
        };
        // SAFETY: the queue and the buffer are live, and the buffer has these bytes.
        let start = unsafe {
            create!(
                api,
                clEnqueueMapBuffer(queue, memory.1, 1, flags, 0, bytes, 0, null(), null_mut())
            )
        }?;
        Ok(Self { _memory: memory, start: start.cast() })
    }
}

// SAFETY: `new` has mapped that many bytes.
unsafe impl Pinned for Mapped {
    fn start(&self) -> *mut u8 {
        self.start
    }
}
