//! Runs kernels through a driver, which compiles programs and queues commands: OpenCL's, CUDA's or Vulkan's.

mod arguments;
mod bystander;
mod choice;
mod connection;
mod dispatch;
pub mod driver;
pub mod exit;
mod groups;
mod launch_cache;
mod log_buffer;
mod memory;
mod own_bins;
pub mod pieces;
mod programs;
mod raw;
pub mod replay;
mod self_test;
pub mod signature;
pub mod words;

use self::connection::Connection;
use self::driver::{Abilities, Driver, Queue};
use self::programs::background::Builds;
use self::programs::{Programs, has_all};
use super::raw::RawDevice;
use super::{
    Backend, Block, CachedLaunch, Call, FaultRoute, Job, LARGE_COPY, Log, Move, RecordedFault,
    Replay, Submitted,
};
use crate::Result;
use crate::kernel::{Instance, PerInstance, TermOrder};
use crate::sync::TryOnce;
use crate::value::bytes_of;
use gpu_compiler::emit::Code;
use gpu_compiler::ir::SiteId;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

pub struct Driven<D: Driver> {
    driver: Arc<D>,
    abilities: Abilities,
    is_cpu: bool,
    connection: TryOnce<Connection<D>>,
    self_test: TryOnce<()>,
    programs: PerInstance<OnceLock<Box<Programs<D>>>>,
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

    fn cache_key(&self, options: &str, code: &Code) -> String {
        format!("{}\n{options}\n{code}", self.abilities.identity)
    }

    fn compile(&self, code: &Code, options: &str) -> Result<D::Program> {
        match code {
            Code::C(text) => self.driver.build(text, options),
            // SAFETY: the compiler writes valid modules.
            Code::Spirv(words) => unsafe { self.driver.load_spirv(bytes_of(words), options) },
        }
    }

    fn programs(&'static self, instance: &'static Instance) -> &'static Programs<D> {
        self.programs.get(instance).get_or_init(|| Box::new(Programs::new(self, instance)))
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

    fn prepare(
        &'static self,
        instance: &'static Instance,
        group: Option<[usize; 3]>,
        unproved: &[SiteId],
    ) -> Result<()> {
        self.driver.check_alive()?;
        group.map_or(Ok(()), |group| self.check_group(group))?;
        let programs = self.programs(instance);
        let first = programs.awaited(group, unproved)?;
        group.map_or(Ok(()), |group| first.check_group(self, instance, group))?;
        if has_all(&first.checks, unproved) {
            Ok(())
        } else {
            programs.for_any_launch(group).map(drop)
        }
    }

    fn is_new(&self, instance: &Instance) -> bool {
        self.programs.get(instance).get().is_none()
    }

    fn start_builds(&'static self, instance: &'static Instance, unproved: &[SiteId]) {
        self.programs(instance).start_all(unproved);
    }

    fn prepare_job(&'static self, instance: &'static Instance, job: Option<&Job>) -> Result<()> {
        let programs = self.programs(instance);
        match job {
            Some(job) => programs.reordering(job).map(drop),
            None => {
                programs.reorderings.iter().try_for_each(|it| programs.reordered(it.0).map(drop))
            }
        }
    }

    fn argument_bytes(&self) -> usize {
        self.abilities.most_argument_bytes
    }

    fn expect_again(&'static self, job: &Job) {
        // The job itself will meet any error again.
        (0..2).for_each(|_| drop(self.programs(job.instance).choose(job)));
    }

    fn term_order(&'static self, job: &Job) -> Result<Option<TermOrder>> {
        self.programs(job.instance).term_order(job)
    }

    fn allocate(&self, bytes: usize, zeroed: bool) -> Result<Block> {
        let connection = self.connection()?;
        let block = connection.pool.take(bytes)?;
        let (all, zeros) = (0..block.capacity, Move::zeros(block.capacity));
        // SAFETY: the pool has just given the block.
        if zeroed && let Err(error) = unsafe { self.move_bytes(&block, all, zeros) } {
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

    unsafe fn free(&self, block: Block) {
        match self.connection() {
            // SAFETY: this back end made the block, so the pool did unless it is borrowed.
            Ok(connection) if !block.is_borrowed => unsafe { connection.pool.give(block) },
            // SAFETY: the driver made it.
            _ => unsafe { self.driver.release(block) },
        }
    }

    unsafe fn move_bytes(&self, block: &Block, range: Range<usize>, what: Move) -> Result<()> {
        let connection = self.connection()?;
        // Pinned memory is faster.
        if matches!(what, Move::Upload(_) | Move::Download(_))
            && !self.is_cpu
            && range.len() >= LARGE_COPY
            && let Some(channel) = connection.channels.take(&self.driver)
        {
            connection.finish_uses_of(block)?;
            // SAFETY: the caller's promises, and no queued command uses the block now.
            return unsafe { channel.copy(block, range, what) };
        }
        let source = if let Move::CopyFrom(source, _) = what { Some(source) } else { None };
        // SAFETY: the caller's promises.
        let queued = unsafe { connection.queue.move_bytes(block, range, what) };
        connection.note_use(source.into_iter().chain([block])).and(queued)
    }

    unsafe fn submit(&'static self, job: &Job, route: FaultRoute) -> Result<Submitted> {
        // SAFETY: the caller's promise, and the program is the job's.
        unsafe { dispatch::submit(self.programs(job.instance), job, route) }
    }

    unsafe fn repeat(
        &self,
        call: &Call,
        route: &mut dyn FnMut(&CachedLaunch) -> FaultRoute,
    ) -> Result<bool> {
        match (self.connection.if_made(), self.programs.get(call.instance).get()) {
            // SAFETY: the caller's promise, and the program is the call's.
            (Some(connection), Some(programs)) => unsafe {
                dispatch::repeat(connection, programs, call, route)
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

    fn take_log(&self) -> Result<Log> {
        self.connection()?.take_log()
    }

    fn clear_faults(&self) -> Result<()> {
        self.connection()?.clear_faults()
    }

    fn in_background(&'static self, work: Box<dyn FnOnce() + Send>) {
        self.builds.start(work).unwrap_or_else(|error| log::warn!("no build can start: {error}"));
    }

    fn is_building(&self) -> bool {
        self.builds.are_under_way()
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
