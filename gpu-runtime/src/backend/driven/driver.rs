//! What OpenCL, CUDA and Vulkan each provide.

use super::signature::Signature;
use crate::Result;
use crate::backend::{Block, Move, Replay};
use crate::description::Limits;
use gpu_compiler::Target;
use std::ffi::c_void;
use std::ops::Range;
use std::time::Duration;

/// The group that an entry point is first built for, if it has none of its own.
pub const TRIAL_GROUP: [usize; 3] = [64, 1, 1];

/// A driver's own name for an object, or the address of a device's memory.
pub type Handle = *mut c_void;

/// What is known of a device before it is opened.
pub struct Abilities {
    pub limits: Limits,
    pub target: Target,
    /// Tells this device, driver and compiler from all others, in cache keys.
    pub identity: String,
    pub most_argument_bytes: usize,
    /// Whether a kernel runs in any group that it was built for, whatever limit it reports.
    pub understates_kernel_limits: bool,
}

/// What a generated program asks of the driver's compiler.
#[derive(Clone, Copy, Default)]
pub struct BuildOptions {
    /// Whether `/` and `sqrt` may be approximate.
    pub approximates: bool,
    /// Whether products and sums may be fused. OpenCL is told so in the text.
    #[cfg_attr(not(feature = "cuda"), allow(dead_code))]
    pub contracts: bool,
    /// Set only for NVIDIA's GPUs.
    pub most_registers: Option<usize>,
    /// Whether OpenCL C 2.0 or 3.0 would serve the program better than 1.2.
    pub prefers_later_c: bool,
}

/// What a compiled kernel takes.
pub struct Resources {
    pub most_items: usize,
    /// The local memory that it takes apart from its arguments.
    pub local_bytes: usize,
    pub private_bytes: usize,
}

/// The threads of a kernel's command.
#[derive(Clone, Copy)]
pub struct Grid {
    pub dimensions: usize,
    pub threads: [usize; 3],
    pub group: [usize; 3],
    /// A guess at the operations of all of them, or 0.
    #[cfg_attr(not(feature = "vulkan"), allow(dead_code))]
    pub work: f64,
}

impl Grid {
    /// With no more dimensions than the threads need.
    pub fn new(threads: [usize; 3], group: [usize; 3]) -> Self {
        let dimensions = threads.iter().rposition(|size| *size > 1).unwrap_or(0) + 1;
        Self { dimensions, threads, group, work: 0.0 }
    }
}

/// One device. It is opened by the first call that needs it.
#[allow(clippy::missing_safety_doc)]
pub trait Driver: Send + Sync + 'static {
    type Program: Send + Sync;
    type Kernel: Kernel;
    type Queue: Queue<Kernel = Self::Kernel>;
    type Pinned: Pinned;

    /// Fails once the device is lost.
    fn check_alive(&self) -> Result<()> {
        Ok(())
    }

    /// Refuses a device that can run only hand-written kernels.
    fn check_able(&self) -> Result<()> {
        Ok(())
    }

    /// The device, its context, and this queue.
    fn handles(&self, queue: &Self::Queue) -> Result<[Handle; 3]>;

    fn queue(&self, purpose: Purpose) -> Result<Self::Queue>;

    fn pin(&self, queue: &Self::Queue, bytes: usize) -> Result<Self::Pinned>;

    /// `bytes` is not 0.
    fn allocate(&self, bytes: usize) -> Result<Block>;

    /// Frees one of its blocks, once the commands that use it have run.
    unsafe fn release(&self, block: Block);

    /// A block that holds a copy of some bytes. It waits for no queue.
    fn holding(&self, contents: &[u8]) -> Result<Block>;

    /// Implements [`Self::holding`] through a queue that has no other work.
    #[cfg(any(feature = "cuda", feature = "vulkan"))]
    unsafe fn holding_through(&self, aside: &Self::Queue, contents: &[u8]) -> Result<Block> {
        let block = self.allocate(contents.len())?;
        // SAFETY: both have the bytes, the copy is waited for, and the block is this driver's.
        unsafe {
            let queued =
                aside.move_bytes(&block, 0..contents.len(), Move::Upload(contents.as_ptr()));
            if let Err(error) = aside.finish().and(queued) {
                self.release(block);
                return Err(error);
            }
        }
        Ok(block)
    }

    /// A block over memory that is not the driver's own, and stays valid. `release` leaves that.
    unsafe fn borrow(&self, start: *mut u8, bytes: usize, writes: bool) -> Result<Block>;

    /// The compiler's options for a generated program.
    fn options(&self, wanted: BuildOptions) -> String;

    fn build(&self, source: &str, options: &str) -> Result<Self::Program>;

    /// The binary must be intact, and suit the device and the driver.
    unsafe fn load(&self, binary: &[u8], options: &str) -> Result<Self::Program>;

    /// The module must be valid.
    unsafe fn load_spirv(&self, module: &[u8], options: &str) -> Result<Self::Program>;

    fn binary(&self, program: &Self::Program) -> Result<Vec<u8>>;

    /// One of our own entry points, which must start with its dialect's first line.
    fn kernel(&self, program: &Self::Program, name: &str) -> Result<Self::Kernel>;

    fn resources(&self, kernel: &Self::Kernel) -> Result<Resources>;

    /// The options with which a program can tell its signatures.
    const RAW_OPTIONS: &str;

    /// A kernel that the user has written and named.
    fn raw_kernel(&self, program: &Self::Program, name: &str) -> Result<(Self::Kernel, Signature)>;
}

/// An entry point, which keeps its arguments until they are set again.
///
/// No other thread may use it during a call. Each parameter must take what it is given, and memory
/// must be a live block's or null.
#[allow(clippy::missing_safety_doc)]
pub trait Kernel: Send + Sync + 'static {
    unsafe fn set_bytes(&self, position: usize, bytes: &[u8]) -> Result<()>;

    unsafe fn set_memory(&self, position: usize, memory: Handle) -> Result<()>;

    unsafe fn set_local(&self, position: usize, bytes: usize) -> Result<()>;

    /// Gives it local memory that is no argument.
    unsafe fn set_shared(&self, bytes: usize) -> Result<()>;

    /// Prepares it for this group and the local memory that is set, so that its first command need not.
    unsafe fn expect(&self, _group: [usize; 3]) -> Result<()> {
        Ok(())
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// The device's one queue for launches, which other libraries may share.
    Main,
    Timing,
    Copies,
}

/// Runs commands in order, and waits only where a method says so.
///
/// Memory must be a live block's, with the bytes that are named. Host memory must stay valid, and
/// unused by others, until its command is over. A kernel's arguments must be set and not change
/// during the call, and over its grid it must keep to their memory.
#[allow(clippy::missing_safety_doc)]
pub trait Queue: Send + Sync {
    type Kernel;
    type Event: Send;

    unsafe fn move_bytes(&self, block: &Block, range: Range<usize>, what: Move) -> Result<()>;

    /// Fills a range with its first 8 bytes, where the driver has no fill that wide.
    #[cfg(any(feature = "cuda", feature = "vulkan"))]
    unsafe fn double_until_full(&self, block: &Block, range: Range<usize>) -> Result<()> {
        let mut doubled = (3..).map(|power| 1 << power).take_while(|done| *done < range.len());
        doubled.try_for_each(|done| {
            let next = range.start + done..range.end.min(range.start + 2 * done);
            // SAFETY: the caller's promise covers each part.
            unsafe { self.move_bytes(block, next, Move::CopyFrom(block, range.start)) }
        })
    }

    /// Makes sure that an upload or a download of at most one stage starts.
    unsafe fn start_copy(
        &self,
        block: &Block,
        range: Range<usize>,
        what: Move,
    ) -> Result<Self::Event> {
        // SAFETY: the caller's promise.
        unsafe { self.move_bytes(block, range, what) }.and_then(|()| self.mark())
    }

    unsafe fn run(&self, kernel: &Self::Kernel, grid: Grid) -> Result<()>;

    /// As `run`, and adds what `elapsed` needs.
    unsafe fn run_timed(
        &self,
        kernel: &Self::Kernel,
        grid: Grid,
        events: &mut Vec<Self::Event>,
    ) -> Result<()>;

    /// The time of all those runs, which are over, if the driver tells it.
    fn elapsed(&self, events: &[Self::Event]) -> Option<Duration>;

    /// An event that follows the commands so far.
    fn mark(&self) -> Result<Self::Event>;

    fn has_ended(&self, event: &Self::Event) -> Result<bool>;

    fn wait(&self, event: &Self::Event) -> Result<()>;

    /// Makes sure that the commands start.
    fn flush(&self) -> Result<()>;

    /// Waits for the commands, and fails if any has.
    fn finish(&self) -> Result<()>;

    fn replay(&self) -> Option<Box<dyn Replay>> {
        None
    }
}

/// Host memory that the device can reach directly.
///
/// # Safety
/// `start` must always give the bytes that were asked for, which it owns.
pub unsafe trait Pinned: Send + Sync {
    fn start(&self) -> *mut u8;
}
