//! Runs kernels on an OpenCL device. No other module names OpenCL's crates.

mod api;
mod arguments;
mod build;
mod channel;
mod compile;
mod connection;
mod decide;
mod discovery;
mod dispatch;
mod programs;
mod queue;
mod quirks;
mod raw;
mod self_test;

pub use discovery::discover;
pub use raw::{RawArgument, RawKernel, RawProgram};

use self::api::{Api, Handle, create};
use self::channel::CopyChannel;
use self::connection::Connection;
use self::programs::Programs;
use self::queue::Loss;
use self::quirks::Quirks;
use super::common::background::Builds;
use super::common::command::CopyCommand;
use super::{Backend, Block, CachedLaunch, Call, FaultRoute, Job, LARGE_COPY, Ran, RecordedFault};
use crate::description::Limits;
use crate::kernel::{Instance, PerInstance};
use crate::sync::{Registry, TryOnce};
use crate::{Error, Result};
use gpu_compiler::ConstantMemory;
use opencl3::memory::{CL_MEM_READ_ONLY, CL_MEM_READ_WRITE, CL_MEM_USE_HOST_PTR};

/// The programs of one instance, by the one size of group that they take, if they have one.
type ByGroup = Registry<Option<[usize; 3]>, TryOnce<Programs>>;

pub struct OpenCl {
    api: Api,
    device: DeviceId,
    quirks: Quirks,
    limits: Limits,
    is_cpu: bool,
    /// Tells this device and driver from all others, in cache keys.
    identity: String,
    most_argument_bytes: usize,
    constant_memory: ConstantMemory,
    /// The embedded profile need not have them.
    has_64_bit_integers: bool,
    has_warps: bool,
    loss: Loss,
    connection: TryOnce<Connection>,
    self_test: TryOnce<()>,
    programs: PerInstance<ByGroup>,
    builds: Builds,
}

struct DeviceId(Handle);

// SAFETY: a device's id is a constant that any thread may pass to the driver.
unsafe impl Send for DeviceId {}
// SAFETY: as above.
unsafe impl Sync for DeviceId {}

impl OpenCl {
    fn connection(&self) -> Result<&Connection> {
        self.connection.get(|| Connection::open(self))
    }

    /// A GPU's driver may give a kernel so many registers that a large group does not fit, or
    /// promise less than would fit. Such a group gets a program that is built for its size.
    fn built(&self, instance: &'static Instance, group: Option<[usize; 3]>) -> Result<&Programs> {
        let built =
            |group| self.program(instance, group).get(|| Programs::new(self, instance, group));
        let general = built(None)?;
        let fits = |group: [usize; 3]| {
            group.iter().product::<usize>() <= general.first.entries[0].most_items
        };
        if self.is_cpu || !instance.is_grouped || group.is_none_or(fits) {
            Ok(general)
        } else {
            built(group)
        }
    }

    fn program(
        &self,
        instance: &'static Instance,
        group: Option<[usize; 3]>,
    ) -> &TryOnce<Programs> {
        self.programs.get(instance).get(group, TryOnce::default)
    }

    /// The device, its context and its queue.
    pub fn handles(&self) -> Result<[Handle; 3]> {
        self.connection()
            .map(|connection| [self.device.0, connection.context.1, connection.queue.raw.1])
    }

    /// Copies between a block and the host, through pinned memory if that is faster.
    ///
    /// # Safety
    /// As for [`Backend::upload`] and [`Backend::download`].
    unsafe fn copy(
        &self,
        block: &Block,
        at: usize,
        host: *mut u8,
        bytes: usize,
        is_upload: bool,
    ) -> Result<()> {
        let connection = self.connection()?;
        if !self.is_cpu
            && bytes >= LARGE_COPY
            && let Some(channel) =
                connection.channels.take(|| CopyChannel::open(self, &connection.context))
        {
            connection.finish_uses_of(block)?;
            // SAFETY: the caller's promises, and no queued command uses the block now.
            return unsafe { channel.copy(block, at, host, bytes, is_upload) };
        }
        let copy = CopyCommand { memory: block.handle, at, host, bytes, is_upload };
        // SAFETY: the caller's promises.
        let queued = unsafe { connection.queue.copy(copy) };
        connection.note_use([block]).and(queued)
    }
}

impl Backend for OpenCl {
    fn queues_work(&self) -> bool {
        true
    }

    fn has_own_memory(&self) -> bool {
        true
    }

    fn check_usable(&self) -> Result<()> {
        self.loss.check()?;
        if !self.has_64_bit_integers {
            return Err(Error::refused(
                "the device has OpenCL's embedded profile without 64-bit integers, which kernels need",
            ));
        }
        self.self_test.get(|| self_test::run(self)).copied()
    }

    fn prepare(&self, instance: &'static Instance, group: Option<[usize; 3]>) -> Result<()> {
        self.loss.check()?;
        group.map_or(Ok(()), |group| self.check_group(group))?;
        let built = self.built(instance, group)?;
        group.map_or(Ok(()), |group| built.first.check_group(self, instance, group))
    }

    fn allocate(&self, bytes: usize, zeroed: bool) -> Result<Block> {
        let connection = self.connection()?;
        let block = connection.pool.take(bytes)?;
        // SAFETY: the pool has just given the block.
        if zeroed && let Err(error) = unsafe { connection.zero(&block, block.capacity) } {
            // SAFETY: the pool has just given it.
            unsafe { connection.pool.give(block) };
            return Err(error);
        }
        Ok(block)
    }

    fn borrows(&self) -> bool {
        self.is_cpu
    }

    unsafe fn borrow(&self, start: *mut u8, bytes: usize, writes: bool) -> Result<Block> {
        let flags = CL_MEM_USE_HOST_PTR | if writes { CL_MEM_READ_WRITE } else { CL_MEM_READ_ONLY };
        let context = self.connection()?.context.1;
        // SAFETY: the caller keeps the host memory valid.
        unsafe { create!(self.api, clCreateBuffer(context, flags, bytes, start.cast())) }
            .map(|handle| Block::new(handle, bytes, true))
    }

    unsafe fn hand_back(&self, block: &Block) -> Result<()> {
        let connection = self.connection()?;
        // SAFETY: the caller gives a block of this back end.
        let queued = unsafe { connection.queue.map_and_unmap(block.handle, block.capacity) };
        connection.note_use([block]).and(queued)
    }

    unsafe fn free(&self, block: Block) {
        match self.connection() {
            // SAFETY: this back end made the block, so the pool did unless it is borrowed.
            Ok(connection) if !block.is_borrowed => unsafe { connection.pool.give(block) },
            // SAFETY: the block owns its buffer's reference.
            _ => drop(unsafe { api::Mem::adopt(self.api, block.handle) }),
        }
    }

    unsafe fn upload(&self, block: &Block, at: usize, from: *const u8, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promises; an upload only reads the host's side.
        unsafe { self.copy(block, at, from.cast_mut(), bytes, true) }
    }

    unsafe fn download(&self, block: &Block, at: usize, into: *mut u8, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promises.
        unsafe { self.copy(block, at, into, bytes, false) }
    }

    unsafe fn copy_within(
        &self,
        from: (&Block, usize),
        into: (&Block, usize),
        bytes: usize,
    ) -> Result<()> {
        let connection = self.connection()?;
        // SAFETY: the caller's promises.
        let queued = unsafe {
            connection.queue.copy_within((from.0.handle, from.1), (into.0.handle, into.1), bytes)
        };
        connection.note_use([from.0, into.0]).and(queued)
    }

    unsafe fn fill(
        &self,
        block: &Block,
        range: std::ops::Range<usize>,
        pattern: &[u8],
    ) -> Result<()> {
        let connection = self.connection()?;
        if range.start == 0 {
            // SAFETY: the caller's promises.
            let queued = unsafe { connection.queue.fill(block.handle, range.end, pattern) };
            return connection.note_use([block]).and(queued);
        }
        // A queue fills only from the start of a buffer.
        let filled = connection.pool.take(range.len())?;
        // SAFETY: the caller's promises; the pool has just given the other block, and takes it back.
        unsafe {
            let queued = self
                .fill(&filled, 0..range.len(), pattern)
                .and_then(|()| self.copy_within((&filled, 0), (block, range.start), range.len()));
            connection.pool.give(filled);
            queued
        }
    }

    unsafe fn submit(&'static self, job: &Job, route: FaultRoute) -> Result<Ran> {
        // SAFETY: the caller's promise, and the program is the job's.
        unsafe { dispatch::submit(self, self.built(job.instance, job.group)?, job, route) }
    }

    unsafe fn repeat(
        &self,
        call: &Call,
        route: &mut dyn FnMut(&CachedLaunch) -> FaultRoute,
    ) -> Result<bool> {
        match (self.connection.if_made(), self.program(call.instance, None).if_made()) {
            // SAFETY: the caller's promise, and the program is the call's.
            (Some(connection), Some(built)) => unsafe {
                dispatch::repeat(connection, built, call, route)
            },
            _ => Ok(false),
        }
    }

    fn flush(&self) -> Result<()> {
        self.connection.if_made().map_or(Ok(()), |connection| connection.queue.flush())
    }

    fn finish(&self) -> Result<()> {
        self.connection.if_made().map_or(Ok(()), Connection::finish)
    }

    fn sleep_until_done(&self) -> Result<()> {
        self.connection.if_made().map_or(Ok(()), |connection| connection.queue.sleep_until_done())
    }

    fn read_faults(&self, count: usize) -> Result<Vec<RecordedFault>> {
        self.connection()?.read_faults(count)
    }

    fn clear_faults(&self) -> Result<()> {
        self.connection()?.clear_faults()
    }

    fn finish_builds(&self) {
        self.builds.wait();
    }

    fn as_opencl(&self) -> Option<&OpenCl> {
        Some(self)
    }
}
