//! The interface that launches, batches and graphs use a device through, and its implementations.

pub mod cpu;
#[cfg(feature = "cuda")]
pub mod cuda;
mod driven;
pub mod inherited;
pub mod opencl;
pub mod raw;
#[cfg(feature = "vulkan")]
pub mod vulkan;

pub use driven::exit::is_windows;
pub use gpu_compiler::abi::FAULT_RECORDS;

use crate::Result;
use crate::body::Printout;
use crate::kernel::{Instance, TermOrder};
use crate::range::{Extent, Tile};
use crate::variant::VariantUsed;
use gpu_compiler::ir::SiteId;
use gpu_compiler::proof::Proof;
use std::ffi::c_void;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

/// From this size a copy may wait for the device and use the thread pool.
pub const LARGE_COPY: usize = 2 << 20;

/// Memory of a back end, which alone knows what the handle is.
pub struct Block {
    pub handle: *mut c_void,
    /// Tells it from every other block, since a driver may use a handle again. It is never 0.
    pub serial: u64,
    pub capacity: usize,
    /// Whether it is the host's memory, or another library's, that the back end uses in place.
    pub is_borrowed: bool,
    /// The number of the last queued command that uses it.
    pub last_use: AtomicU64,
}

// SAFETY: a handle is a host pointer or a driver's, and neither is tied to a thread.
unsafe impl Send for Block {}
// SAFETY: as above.
unsafe impl Sync for Block {}

impl Block {
    pub fn new(handle: *mut c_void, capacity: usize, is_borrowed: bool) -> Self {
        static MADE: AtomicU64 = AtomicU64::new(1);
        Self {
            handle,
            serial: MADE.fetch_add(1, Ordering::Relaxed),
            capacity,
            is_borrowed,
            last_use: AtomicU64::new(0),
        }
    }
}

/// What is done to a range of a block's bytes.
#[derive(Clone, Copy)]
pub enum Move<'a> {
    Upload(*const u8),
    Download(*mut u8),
    /// Copies from this byte on of another block, or of a separate part of the same one.
    CopyFrom(&'a Block, usize),
    /// Repeats a scalar's bytes. The range starts and ends at multiples of their number.
    Fill(&'a [u8]),
    /// Lets the host see what kernels wrote to a borrowed block.
    HandBack,
}

impl Move<'_> {
    /// The widest fill that zeroes this many bytes from a block's start.
    pub fn zeros(bytes: usize) -> Self {
        Self::Fill(&[0; 8][..1 << bytes.trailing_zeros().min(3)])
    }

    /// The same for a range that starts this much later.
    pub fn skipping(self, bytes: usize) -> Self {
        match self {
            Self::Upload(from) => Self::Upload(from.wrapping_add(bytes)),
            Self::Download(into) => Self::Download(into.wrapping_add(bytes)),
            Self::CopyFrom(block, at) => Self::CopyFrom(block, at + bytes),
            Self::Fill(_) | Self::HandBack => self,
        }
    }
}

/// Where a kernel finds one of its arrays.
#[derive(Clone, Copy)]
pub struct BoundArray<'a> {
    /// `None` if the launch touches none of it.
    pub block: Option<&'a Block>,
    /// Where element 0 would be in the block, in elements. It is negative if the block holds only
    /// a later part of the array.
    pub offset: isize,
    pub len: usize,
}

impl BoundArray<'_> {
    /// Whether the device has none of its elements. A kernel is then given a word of zeros, which a
    /// variant may load in place of an element that does not exist.
    pub fn is_absent(&self) -> bool {
        self.len == 0 || self.block.is_none()
    }

    /// The elements that are in the block, if each has this many bytes.
    pub fn held(&self, bytes: usize) -> Range<usize> {
        let room = self.block.map_or(0, |block| block.capacity / bytes);
        let place = |in_block: usize| in_block.saturating_sub_signed(self.offset).min(self.len);
        if self.is_absent() { 0..0 } else { place(0)..place(room) }
    }
}

/// One pass of a kernel over some of its work-items.
pub struct Job<'a> {
    pub instance: &'static Instance,
    pub words: &'a [u64],
    pub arrays: &'a [BoundArray<'a>],
    /// The size of the launch's whole range, and the part of it that this job runs.
    pub size: [usize; 3],
    pub tile: Tile,
    pub group: Option<[usize; 3]>,
    pub pass: usize,
    /// A proof for these work-items, or for more.
    pub proof: &'a Arc<Proof>,
    /// The range, if the job is a whole launch that the same [`Call`] would always lead to.
    pub repeatable: Option<Extent>,
    /// Whether a back end that queues work is to start the totals anew in the first pass.
    pub is_afresh: bool,
    /// Whether to wait and measure the kernel.
    pub is_timed: bool,
    /// Takes its lines, if its kernel prints.
    pub printout: Option<&'a Arc<Printout>>,
    #[cfg(feature = "testing")]
    pub force: Option<crate::variant::Force>,
}

impl Job<'_> {
    /// Whether every size, and so every index that is in bounds, is below 2^31, as is the number of items.
    pub fn is_narrow(&self) -> bool {
        self.instance.is_narrow(self.tile.items(), self.size, &|id| self.arrays[id].len, self.words)
    }

    /// Its group, if its kernel is a work-group kernel. For any other a group is only a hint.
    pub fn required_group(&self) -> Option<[usize; 3]> {
        self.group.filter(|_| self.instance.is_grouped)
    }

    /// Whether a reduction gets the number of groups that suits a kernel with checks.
    pub fn has_checked_groups(&self) -> bool {
        let order = self.instance.ancestry.term_order;
        order.map_or(!self.instance.data_sites.is_empty(), |it| it.has_checks)
    }

    /// Whether a long reduction is cut, in order to stop after a fault.
    pub fn is_cut_for_faults(&self) -> bool {
        self.instance.ancestry.term_order.map_or(self.proof.may_fault(), |it| it.is_cut)
    }
}

/// A launch on buffers, before its setup has run.
pub struct Call<'a> {
    pub instance: &'static Instance,
    pub words: &'a [u64],
    pub arrays: &'a [BoundArray<'a>],
    /// `None` in loop style.
    pub range: Option<Extent>,
    pub group: Option<[usize; 3]>,
}

/// The proof, range and variant that a call had the last time, and so would have again.
pub struct CachedLaunch {
    pub proof: Arc<Proof>,
    pub range: Extent,
    pub used: VariantUsed,
}

/// Where a queued job leaves its fault, and which earlier faults make it skip its work.
#[derive(Clone, Copy, Default)]
pub struct FaultRoute {
    /// The number of one of the device's fault records.
    pub record: usize,
    /// The position of the job's kernel in the device's ledger, by which the record names it.
    pub position: usize,
    /// One bit for the record of each launch that it depends on.
    pub upstream: u64,
}

/// What a back end tells of a job that it has queued or run.
pub struct Submitted {
    pub used: VariantUsed,
    /// Zero unless the job was timed.
    pub time: Duration,
    /// Whether a queued job is known to have faulted, which makes later passes pointless.
    pub has_faulted: bool,
    /// Whether one command did the whole launch, and the same [`Call`] would always lead to it.
    pub is_repeatable: bool,
    /// If a check for races has seen every access: whether no item touched what another stored to.
    pub are_apart: Option<bool>,
}

impl Submitted {
    /// For a job that the host has run to its end. It was timed if it has a `start`.
    pub fn finished(used: VariantUsed, start: Option<Instant>) -> Self {
        let time = start.map_or(Duration::ZERO, |start| start.elapsed());
        Self { used, time, has_faulted: false, is_repeatable: false, are_apart: None }
    }

    /// Keeps the first job's variant, and the time of all.
    pub fn add(total: &mut Option<Self>, next: Self) -> &Self {
        let total = total.get_or_insert(Self { time: Duration::ZERO, ..next });
        total.time += next.time;
        total.has_faulted |= next.has_faulted;
        total
    }
}

/// What a device left in one of its fault records.
pub struct RecordedFault {
    pub record: usize,
    /// As in its job's [`FaultRoute`].
    pub position: usize,
    pub site: usize,
    /// The values for its site's message, and then any words.
    pub words: Vec<u64>,
    pub item: [usize; 3],
}

/// What work-items have printed.
#[derive(Default)]
pub struct Log {
    /// The lines, as [`gpu_compiler::abi::log`] describes them.
    pub words: Vec<u64>,
    /// How many more found no room.
    pub dropped: u64,
}

/// Commands take effect in the order that they were given, and all have by the end of `finish`.
///
/// The `unsafe` methods take blocks of this back end and ranges inside them. Host memory must stay
/// valid, and unused by others, until the next `finish`.
#[allow(clippy::missing_safety_doc)]
pub trait Backend: Send + Sync {
    /// Whether commands run after they are given, so that faults show only at a wait.
    fn queues_work(&self) -> bool;

    /// Whether its blocks are a driver's objects, even those that borrow host memory.
    fn has_own_memory(&self) -> bool;

    /// Refuses a device that can run no kernel, or cannot be trusted to.
    fn check_usable(&self) -> Result<()> {
        Ok(())
    }

    /// Makes sure that the device can run the kernel with these checks, and builds it if that has not
    /// been done. A job with other checks may wait for another build.
    fn prepare(
        &'static self,
        instance: &'static Instance,
        group: Option<[usize; 3]>,
        unproved: &[SiteId],
    ) -> Result<()>;

    /// Whether the device builds kernels, and has never been asked for this one.
    fn is_new(&self, _: &Instance) -> bool {
        false
    }

    /// Has other threads begin the builds that preparing the kernel and its jobs would wait for.
    fn start_builds(&'static self, _: &'static Instance, _unproved: &[SiteId]) {}

    /// Builds what a job of a prepared kernel would still wait for, or with none what any job would.
    /// Its arrays need no blocks.
    fn prepare_job(&'static self, _: &'static Instance, _: Option<&Job>) -> Result<()> {
        Ok(())
    }

    /// The most bytes that a kernel's arguments may take.
    fn argument_bytes(&self) -> usize {
        usize::MAX
    }

    /// Starts on the variants that a job would be given once it had come again. Its arrays need no blocks.
    fn expect_again(&'static self, _: &Job) {}

    /// The order of such a job's float totals, if a fused kernel can be given it.
    fn term_order(&'static self, _: &Job) -> Result<Option<TermOrder>> {
        Ok(None)
    }

    /// The contents are unspecified unless `zeroed`. `bytes` is not 0.
    fn allocate(&self, bytes: usize, zeroed: bool) -> Result<Block>;

    /// Whether kernels can use host memory in place.
    fn borrows(&self) -> bool;

    unsafe fn borrow(&self, start: *mut u8, bytes: usize, writes: bool) -> Result<Block>;

    unsafe fn free(&self, block: Block);

    unsafe fn move_bytes(&self, block: &Block, range: Range<usize>, what: Move) -> Result<()>;

    /// The blocks must hold the job's footprints. A back end that does not queue returns the fault.
    unsafe fn submit(&'static self, job: &Job, route: FaultRoute) -> Result<Submitted>;

    /// Queues a recent job again if the call is like that job's, and says whether it did.
    unsafe fn repeat(
        &self,
        _: &Call,
        _route: &mut dyn FnMut(&CachedLaunch) -> FaultRoute,
    ) -> Result<bool> {
        Ok(false)
    }

    /// Makes sure that the commands start, without waiting for them.
    fn flush(&self) -> Result<()> {
        Ok(())
    }

    /// Fails if any command has.
    fn finish(&self) -> Result<()>;

    /// Sleeps until the commands have ended. A driver's own wait may keep a core busy.
    fn sleep_until_done(&self) -> Result<()> {
        Ok(())
    }

    /// Finishes, then reads the first `count` fault records.
    fn read_faults(&self, _count: usize) -> Result<Vec<RecordedFault>> {
        Ok(Vec::new())
    }

    /// Finishes, then reads the log and empties it.
    fn take_log(&self) -> Result<Log> {
        Ok(Log::default())
    }

    /// Clears all the fault records.
    fn clear_faults(&self) -> Result<()> {
        Ok(())
    }

    /// Runs some work on the threads of the background builds, or at once if it has none.
    fn in_background(&'static self, work: Box<dyn FnOnce() + Send>) {
        work()
    }

    /// Whether any such work is left.
    fn is_building(&self) -> bool {
        false
    }

    /// Waits for the programs that are being built in the background.
    fn finish_builds(&self) {}

    /// A new replay, if the driver can launch many kernels as one.
    fn replay(&self) -> Option<Box<dyn Replay>> {
        None
    }

    /// What hand-written kernels use, if it has a driver.
    fn raw(&'static self) -> Option<&'static dyn raw::RawDevice> {
        None
    }
}

/// Launches as one the kernels that a thread queues, if it queues their like again and again.
pub trait Replay: Send + Sync {
    /// Holds back this thread's kernels from now on. Any other command lets them go one by one.
    fn begin(&mut self) -> Result<()>;

    /// Remembers the latest kernel under a number, and says whether that was still held back.
    fn keep(&mut self, number: usize) -> bool;

    /// Queues the kernels that have these numbers again.
    ///
    /// # Safety
    /// Their memory must still be valid, and be as safe to use as it was.
    unsafe fn repeat(&mut self, numbers: Range<usize>);

    /// Launches what is held back.
    fn end(&mut self) -> Result<()>;
}
