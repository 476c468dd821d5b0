//! Pinned memory, and the channels that large copies go through.

use super::OpenCl;
use super::api::{Context, Event, Mem, create};
use super::queue::Queue;
use crate::Result;
use crate::backend::common::command::CopyCommand;
use crate::backend::common::staging::{Channel, STAGE_BYTES, STAGES};
use opencl3::memory::{CL_MAP_READ, CL_MAP_WRITE, CL_MEM_ALLOC_HOST_PTR};
use std::ptr::{null, null_mut};

/// Host memory that the device can reach directly. It stays mapped until it is released.
pub struct Pinned {
    _memory: Mem,
    pub start: *mut u8,
}

// SAFETY: the mapping belongs to no thread.
unsafe impl Send for Pinned {}
// SAFETY: those who share it use separate parts of it.
unsafe impl Sync for Pinned {}

impl Pinned {
    pub fn new(context: &Context, queue: &Queue, bytes: usize) -> Result<Self> {
        let memory = Mem::new(context, CL_MEM_ALLOC_HOST_PTR, bytes)?;
        let flags = CL_MAP_READ | CL_MAP_WRITE;
        // SAFETY: the queue and the buffer are live, and the buffer has these bytes.
        let start = unsafe {
            create!(
                queue.raw.0,
                clEnqueueMapBuffer(
                    queue.raw.1,
                    memory.1,
                    1,
                    flags,
                    0,
                    bytes,
                    0,
                    null(),
                    null_mut()
                )
            )
        }?;
        Ok(Self { _memory: memory, start: start.cast() })
    }
}

pub struct CopyChannel {
    stages: Pinned,
    queue: Queue,
}

impl CopyChannel {
    pub fn open(device: &OpenCl, context: &Context) -> Result<Self> {
        let queue = Queue::new(device, context, 0)?;
        Ok(Self { stages: Pinned::new(context, &queue, STAGES * STAGE_BYTES)?, queue })
    }
}

// SAFETY: `open` pins that many bytes, and the waits are the driver's.
unsafe impl Channel for CopyChannel {
    type Event = Event;

    fn stages(&self) -> *mut u8 {
        self.stages.start
    }

    unsafe fn start_copy(&self, copy: CopyCommand) -> Result<Event> {
        // SAFETY: the caller's promise.
        unsafe { self.queue.start_copy(copy) }
    }

    fn wait(&self, event: &Event) -> Result<()> {
        event.wait()
    }

    fn finish(&self) -> Result<()> {
        self.queue.finish()
    }
}
