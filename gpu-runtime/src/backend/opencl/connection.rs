//! A device's context and its one in-order queue, with the fault records that kernels write.

use super::OpenCl;
use super::api::{Api, Context, Handle, Kernel, Mem, Queue, call, create};
use super::exit::{busy, guard_exit};
use super::pool::Pool;
use super::staging::{Lanes, Pinned};
use crate::backend::{Block, FAULT_SLOTS, FaultRecord};
use crate::{Result, lock};
use opencl3::command_queue::CL_QUEUE_PROFILING_ENABLE;
use opencl3::memory::CL_MEM_READ_WRITE;
use std::ptr::{null, null_mut};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

/// A driver keeps memory for each queued command, so the queue is drained at this depth.
const DEEPEST_QUEUE: u64 = 8192;
/// Two words for the site and task, and two values. The first record holds a bit for each slot.
type Record = [u64; 4];
const RECORD_BYTES: usize = size_of::<Record>() * (FAULT_SLOTS + 1);

pub struct Connection {
    pub records: Mem,
    /// Where the records are read to. Reading into pinned memory is faster.
    mirror: Mutex<Pinned>,
    /// Where groups leave their totals for the fold.
    pub partials: Mutex<Option<(Mem, usize)>>,
    pub pool: Pool,
    pub lanes: Lanes,
    pub queue: Queue,
    /// Takes the place of the queue for a launch that is timed. Profiling slows every launch.
    pub timed_queue: Queue,
    pub context: Context,
    /// How many commands have been queued, and how many of them are known to be done.
    queued: AtomicU64,
    finished: AtomicU64,
}

impl Queue {
    pub fn new(device: &OpenCl, context: &Context, properties: u64) -> Result<Self> {
        create!(device.api, clCreateCommandQueue(context.1, device.device.0, properties))
            .map(|it| Self(device.api, it))
    }

    /// Does not wait. `event` may be null.
    pub fn copy(
        &self,
        memory: Handle,
        at: usize,
        host: *mut u8,
        bytes: usize,
        is_upload: bool,
        event: *mut Handle,
    ) -> Result<()> {
        match is_upload {
            true => call!(
                self.0,
                clEnqueueWriteBuffer(self.1, memory, 0, at, bytes, host.cast(), 0, null(), event)
            ),
            false => call!(
                self.0,
                clEnqueueReadBuffer(self.1, memory, 0, at, bytes, host.cast(), 0, null(), event)
            ),
        }
    }

    /// Does not wait. `event` may be null.
    pub fn run(
        &self,
        kernel: &Kernel,
        threads: [usize; 3],
        group: [usize; 3],
        event: *mut Handle,
    ) -> Result<()> {
        let dimensions = threads.iter().rposition(|size| *size > 1).unwrap_or(0) as u32 + 1;
        call!(
            self.0,
            clEnqueueNDRangeKernel(
                self.1,
                kernel.1,
                dimensions,
                null(),
                threads.as_ptr(),
                group.as_ptr(),
                0,
                null(),
                event
            )
        )
    }

    fn zero(&self, memory: Handle, bytes: usize) -> Result<()> {
        let (pattern, width) = (0u64, 1 << bytes.trailing_zeros().min(3));
        call!(
            self.0,
            clEnqueueFillBuffer(
                self.1,
                memory,
                (&raw const pattern).cast(),
                width,
                0,
                bytes,
                0,
                null(),
                null_mut()
            )
        )
    }

    /// Host memory that a command uses is freed after this, so a failed wait is tried once more.
    pub fn finish(&self) -> Result<()> {
        let finish = || call!(self.0, clFinish(self.1));
        busy(|| finish().inspect_err(|_| drop(finish())))
    }
}

impl Mem {
    pub fn new(api: Api, context: Handle, flags: u64, bytes: usize) -> Result<Self> {
        create!(api, clCreateBuffer(context, CL_MEM_READ_WRITE | flags, bytes, null_mut()))
            .map(|it| Self(api, it))
    }
}

impl Connection {
    pub fn open(device: &OpenCl) -> Result<Self> {
        let api = device.api;
        let context = Context(
            api,
            create!(api, clCreateContext(null(), 1, &raw const device.device.0, None, null_mut()))?,
        );
        guard_exit();
        let queue = Queue::new(device, &context, 0)?;
        let records = Mem::new(api, context.1, 0, RECORD_BYTES)?;
        queue.zero(records.1, RECORD_BYTES)?;
        Ok(Self {
            records,
            mirror: Mutex::new(Pinned::new(&context, &queue, RECORD_BYTES)?),
            partials: Mutex::new(None),
            pool: Pool::new(device, &context),
            lanes: Lanes::default(),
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

    pub fn zero(&self, block: &Block, bytes: usize) -> Result<()> {
        self.queue.zero(block.handle, bytes)?;
        self.note_use([block])
    }

    pub fn take_faults(&self, slots: usize) -> Result<Vec<FaultRecord>> {
        let faults = self.read_faults(slots)?;
        if !faults.is_empty() {
            self.queue.zero(self.records.1, RECORD_BYTES)?;
        }
        Ok(faults)
    }

    /// Finishes, and reads the records of the first `slots` slots.
    pub fn read_faults(&self, slots: usize) -> Result<Vec<FaultRecord>> {
        let mirror = lock(&self.mirror);
        let read = self.queue.copy(
            self.records.1,
            0,
            mirror.start,
            size_of::<Record>() * (slots + 1),
            false,
            null_mut(),
        );
        self.finish().and(read)?;
        let faults = (0..slots).filter_map(|slot| {
            // SAFETY: the mirror holds a record for each slot, and the copy into it has finished.
            let [head, first, second, _] =
                unsafe { mirror.start.cast::<Record>().add(slot + 1).read_unaligned() };
            let site = (head as u32).checked_sub(1)? as usize;
            Some(FaultRecord { slot, task: (head >> 32) as usize, site, values: [first, second] })
        });
        Ok(faults.collect())
    }
}
