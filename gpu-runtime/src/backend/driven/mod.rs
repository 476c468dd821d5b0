//! Runs kernels through a driver, which compiles programs and queues commands: OpenCL's or CUDA's.

mod arguments;
mod build;
mod channel;
mod connection;
mod decide;
mod dispatch;
pub mod driver;
mod groups;
mod owned;
mod programs;
mod raw;
mod reordering;
mod self_test;
pub mod signature;
mod specialisation;

use self::channel::CopyChannel;
use self::connection::Connection;
use self::driver::{Abilities, Driver, Queue};
use self::programs::Programs;
use super::common::background::Builds;
use super::common::choice::Processor;
use super::common::command::CopyCommand;
use super::raw::RawDevice;
use super::{
    Backend, Block, CachedLaunch, Call, FaultRoute, Job, LARGE_COPY, RecordedFault, Replay,
    Submitted,
};
use crate::Result;
use crate::kernel::{Instance, PerInstance};
use crate::sync::{Registry, TryOnce};
use std::ops::Range;
use std::sync::Arc;

/// The programs of one instance, by the one size of group that they take, if they have one.
type ByGroup<D> = Registry<Option<[usize; 3]>, TryOnce<Programs<D>>>;

pub struct Driven<D: Driver> {
    driver: Arc<D>,
    abilities: Abilities,
    is_cpu: bool,
    connection: TryOnce<Connection<D>>,
    self_test: TryOnce<()>,
    programs: PerInstance<ByGroup<D>>,
    builds: Builds,
}

impl<D: Driver> Driven<D> {
    pub fn new(driver: D, abilities: Abilities) -> Self {
        Self {
            driver: Arc::new(driver),
            is_cpu: !abilities.target.is_gpu,
            abilities,
            connection: TryOnce::default(),
            self_test: TryOnce::default(),
            programs: PerInstance::new(),
            builds: Builds::new(),
        }
    }

    fn connection(&self) -> Result<&Connection<D>> {
        self.connection.get(|| Connection::open(self))
    }

    fn processor(&self) -> Processor<'_> {
        Processor { limits: &self.abilities.limits, is_cpu: self.is_cpu }
    }

    fn cache_key(&self, options: &str, source: &str) -> String {
        format!("{}\n{options}\n{source}", self.abilities.identity)
    }

    /// A GPU's driver may give a kernel so many registers that a large group does not fit, or
    /// promise less than would fit. Such a group gets a program that is built for its size.
    fn built(
        &self,
        instance: &'static Instance,
        group: Option<[usize; 3]>,
    ) -> Result<&Programs<D>> {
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
    ) -> &TryOnce<Programs<D>> {
        self.programs.get(instance).get(group, TryOnce::default)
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
            && let Some(channel) = connection.channels.take(|| CopyChannel::open(&*self.driver))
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

impl<D: Driver> Backend for Driven<D> {
    fn queues_work(&self) -> bool {
        true
    }

    fn has_own_memory(&self) -> bool {
        true
    }

    fn check_usable(&self) -> Result<()> {
        self.driver.check_alive().and(self.driver.check_able())?;
        self.self_test.get(|| self_test::run(self)).copied()
    }

    fn prepare(&self, instance: &'static Instance, group: Option<[usize; 3]>) -> Result<()> {
        self.driver.check_alive()?;
        group.map_or(Ok(()), |group| self.check_group(group))?;
        let built = self.built(instance, group)?;
        group.map_or(Ok(()), |group| built.first.check_group(self, instance, group))
    }

    fn prepare_job(&self, job: &Job) -> Result<()> {
        self.built(job.instance, None)?.reordering.for_job(self, job).map(drop)
    }

    fn prepare_every_job(&self, instance: &'static Instance) -> Result<()> {
        self.built(instance, None)?.reordering.build_all(self, instance)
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
        self.connection()?;
        // SAFETY: the caller keeps the memory valid.
        unsafe { self.driver.borrow(start, bytes, writes) }
    }

    unsafe fn hand_back(&self, block: &Block) -> Result<()> {
        let connection = self.connection()?;
        // SAFETY: the caller gives a block of this back end.
        let queued = unsafe { connection.queue.hand_back(block.handle, block.capacity) };
        connection.note_use([block]).and(queued)
    }

    unsafe fn free(&self, block: Block) {
        match self.connection() {
            // SAFETY: this back end made the block, so the pool did unless it is borrowed.
            Ok(connection) if !block.is_borrowed => unsafe { connection.pool.give(block) },
            // SAFETY: the driver made it.
            _ => unsafe { self.driver.release(block) },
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

    unsafe fn fill(&self, block: &Block, range: Range<usize>, pattern: &[u8]) -> Result<()> {
        let connection = self.connection()?;
        // SAFETY: the caller's promises.
        let queued = unsafe { connection.queue.fill(block.handle, range, pattern) };
        connection.note_use([block]).and(queued)
    }

    unsafe fn submit(&'static self, job: &Job, route: FaultRoute) -> Result<Submitted> {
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
        self.connection.if_made().map_or(Ok(()), Connection::sleep_until_done)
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

    fn replay(&self) -> Option<Box<dyn Replay>> {
        self.connection.if_made()?.queue.replay()
    }

    fn raw(&'static self) -> Option<&'static dyn RawDevice> {
        Some(self)
    }
}
