//! A device's context and its one in-order queue, with the fault records that kernels write.

use super::OpenCl;
use super::api::{Context, Mem, create};
use super::channel::{CopyChannel, Pinned};
use super::queue::Queue;
use crate::backend::common::command::CopyCommand;
use crate::backend::common::exit::guard_exit;
use crate::backend::common::pool::{Allocator, Pool};
use crate::backend::common::staging::Channels;
use crate::backend::{Block, FAULT_RECORDS, RecordedFault};
use crate::{Result, lock};
use gpu_compiler::abi::FaultRecord;
use opencl3::command_queue::CL_QUEUE_PROFILING_ENABLE;
use opencl3::memory::{CL_MEM_COPY_HOST_PTR, CL_MEM_READ_WRITE};
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

/// A driver keeps memory for each queued command, so the queue is drained at this depth.
const DEEPEST_QUEUE: u64 = 8192;
/// An extra record at the start has a bit for each of the others that holds a fault.
const RECORD_BYTES: usize = size_of::<FaultRecord>() * (FAULT_RECORDS + 1);

pub struct Connection {
    pub records: Mem,
    /// Where the records are read to. Reading into pinned memory is faster.
    mirror: Mutex<Pinned>,
    /// Where groups leave their totals for the fold.
    pub partials: Mutex<Option<(Mem, usize)>>,
    pub pool: Pool<Arc<Context>>,
    pub channels: Channels<CopyChannel>,
    pub queue: Queue,
    /// Takes the place of the queue for a launch that is timed. Profiling slows every launch.
    pub timed_queue: Queue,
    pub context: Arc<Context>,
    /// How many commands have been queued, and how many of them are known to be done.
    queued: AtomicU64,
    finished: AtomicU64,
}

impl Mem {
    pub fn new(context: &Context, flags: u64, bytes: usize) -> Result<Self> {
        let (api, flags) = (context.0, CL_MEM_READ_WRITE | flags);
        // SAFETY: the context is live, no host memory is given, and the new buffer has no owner.
        unsafe {
            create!(api, clCreateBuffer(context.1, flags, bytes, null_mut()))
                .map(|it| Self::adopt(api, it))
        }
    }

    /// A copy of `contents`.
    pub fn holding(context: &Context, contents: &[u8]) -> Result<Self> {
        let (flags, from) = (CL_MEM_COPY_HOST_PTR, contents.as_ptr().cast_mut());
        // SAFETY: the driver copies the contents during the call, and the new buffer has no owner.
        unsafe {
            create!(context.0, clCreateBuffer(context.1, flags, contents.len(), from.cast()))
                .map(|it| Self::adopt(context.0, it))
        }
    }
}

impl Allocator for Arc<Context> {
    fn allocate(&self, bytes: usize) -> Result<Block> {
        let memory = Mem::new(self, 0, bytes)?;
        Ok(Block::new(std::mem::ManuallyDrop::new(memory).1, bytes, false))
    }

    unsafe fn release(&self, block: Block) {
        // SAFETY: `allocate` left its reference with the block.
        drop(unsafe { Mem::adopt(self.0, block.handle) });
    }
}

impl Connection {
    pub fn open(device: &OpenCl) -> Result<Self> {
        let api = device.api;
        // SAFETY: the list is one live device, and the new context has no owner.
        let context = unsafe {
            Context::adopt(
                api,
                create!(
                    api,
                    clCreateContext(null(), 1, &raw const device.device.0, None, null_mut())
                )?,
            )
        };
        let context = Arc::new(context);
        guard_exit();
        let queue = Queue::new(device, &context, 0)?;
        let records = Mem::new(&context, 0, RECORD_BYTES)?;
        // SAFETY: the buffer was just made with this size.
        unsafe { queue.zero(records.1, RECORD_BYTES) }?;
        Ok(Self {
            records,
            mirror: Mutex::new(Pinned::new(&context, &queue, RECORD_BYTES)?),
            partials: Mutex::new(None),
            pool: Pool::new(device.processor(), Arc::clone(&context)),
            channels: Channels::default(),
            queue,
            timed_queue: Queue::new(device, &context, CL_QUEUE_PROFILING_ENABLE)?,
            context,
            queued: AtomicU64::new(0),
            finished: AtomicU64::new(0),
        })
    }

    /// To be called after a command has been queued, with the blocks that it uses.
    pub fn note_use<'a>(&self, blocks: impl IntoIterator<Item = &'a Block>) -> Result<()> {
        let number = self.queued.fetch_add(1, SeqCst) + 1;
        for block in blocks {
            block.last_use.fetch_max(number, SeqCst);
        }
        if number.saturating_sub(self.finished.load(SeqCst)) < DEEPEST_QUEUE {
            Ok(())
        } else {
            self.finish()
        }
    }

    pub fn finish(&self) -> Result<()> {
        let queued = self.queued.load(SeqCst);
        self.queue.finish()?;
        self.finished.fetch_max(queued, SeqCst);
        Ok(())
    }

    /// Waits only if the queue may still use the block.
    pub fn finish_uses_of(&self, block: &Block) -> Result<()> {
        if block.last_use.load(SeqCst) > self.finished.load(SeqCst) {
            self.finish()
        } else {
            Ok(())
        }
    }

    /// # Safety
    /// The block must be this device's, with these bytes.
    pub unsafe fn zero(&self, block: &Block, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        let queued = unsafe { self.queue.zero(block.handle, bytes) };
        self.note_use([block]).and(queued)
    }

    pub fn clear_faults(&self) -> Result<()> {
        // SAFETY: that is the size of the records.
        unsafe { self.queue.zero(self.records.1, RECORD_BYTES) }
    }

    /// Finishes, and reads the first `count` records.
    pub fn read_faults(&self, count: usize) -> Result<Vec<RecordedFault>> {
        assert!(count <= FAULT_RECORDS, "there are not that many fault records");
        let mirror = lock(&self.mirror);
        // SAFETY: both ends hold every record, and the mirror stays locked until the wait is over.
        let read = unsafe {
            self.queue.copy(CopyCommand {
                memory: self.records.1,
                at: 0,
                host: mirror.start,
                bytes: size_of::<FaultRecord>() * (count + 1),
                is_upload: false,
            })
        };
        self.finish().and(read)?;
        let faults = (0..count).filter_map(|record| {
            // SAFETY: the mirror holds every record, and the copy into it has finished.
            let FaultRecord { site, task, values, item } =
                unsafe { mirror.start.cast::<FaultRecord>().add(record + 1).read_unaligned() };
            let site = site.checked_sub(1)? as usize;
            Some(RecordedFault {
                record,
                task: task as usize,
                site,
                values,
                item: item.map(|id| id as usize),
            })
        });
        Ok(faults.collect())
    }
}
