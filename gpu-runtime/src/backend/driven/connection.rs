//! A device's one in-order queue, with its memory and the fault records that kernels write.

use super::Driven;
use super::driver::{Driver, Pinned, Purpose, Queue};
use super::exit::{busy, guard_exit};
use super::memory::{Channels, Owned, Pool};
use super::own_bins::OwnBins;
use crate::backend::{Block, FAULT_RECORDS, Move, RecordedFault};
use crate::sync::TryOnce;
use crate::{Result, lock};
use gpu_compiler::abi::{FaultRecord, MOST_MESSAGE_WORDS, RECORD_BYTES};
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::{Duration, Instant};

const SHORTEST_SLEEP: Duration = Duration::from_micros(50);
const LONGEST_SLEEP: Duration = Duration::from_millis(20);
/// A driver keeps memory for each queued command, so the queue is drained at this depth.
const DEEPEST_QUEUE: u64 = 8192;
/// The room for the values of one record's message, which lies behind all the records.
const MESSAGE_BYTES: usize = 8 * MOST_MESSAGE_WORDS;

pub struct Connection<D: Driver> {
    pub records: Owned<D>,
    pub(super) log: TryOnce<Owned<D>>,
    /// Stands for each array that is absent.
    pub zeros: Owned<D>,
    /// Where the records are read to. Reading into pinned memory is faster.
    mirror: Mutex<D::Pinned>,
    /// Where groups leave their totals for the entry point that finishes them.
    pub partials: Mutex<Option<Owned<D>>>,
    pub own_bins: Mutex<OwnBins<D>>,
    pub pool: Pool<D>,
    pub channels: Channels<D>,
    pub queue: D::Queue,
    /// Takes the place of the queue for a launch that is timed. Profiling slows every launch.
    pub timed_queue: D::Queue,
    /// How many commands have been queued, and how many of them are known to be done.
    queued: AtomicU64,
    finished: AtomicU64,
}

impl<D: Driver> Connection<D> {
    pub fn open(device: &Driven<D>) -> Result<Self> {
        let driver = &device.driver;
        let queue = driver.queue(Purpose::Main)?;
        guard_exit();
        let bytes = RECORD_BYTES + FAULT_RECORDS * MESSAGE_BYTES;
        let records = Owned::new(driver, bytes)?;
        // SAFETY: the memory was just made with this size.
        unsafe { queue.move_bytes(&records, 0..bytes, Move::zeros(bytes)) }?;
        Ok(Self {
            records,
            log: TryOnce::default(),
            zeros: Owned::holding(driver, &[0; 8])?,
            mirror: Mutex::new(driver.pin(&queue, RECORD_BYTES)?),
            partials: Mutex::new(None),
            own_bins: Mutex::default(),
            pool: Pool::new(device),
            channels: Channels::new(),
            queue,
            timed_queue: driver.queue(Purpose::Timing)?,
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

    /// Sleeps until the commands that have been queued have ended, for longer as the wait grows.
    pub fn sleep_until_done(&self) -> Result<()> {
        let (started, mark) = (Instant::now(), self.queue.mark()?);
        busy(|| self.queue.flush())?;
        while !busy(|| self.queue.has_ended(&mark))? {
            std::thread::sleep((started.elapsed() / 16).clamp(SHORTEST_SLEEP, LONGEST_SLEEP));
        }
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

    pub fn clear_faults(&self) -> Result<()> {
        // SAFETY: that is the size of the records.
        unsafe { self.queue.move_bytes(&self.records, 0..RECORD_BYTES, Move::zeros(RECORD_BYTES)) }
    }

    /// Finishes, and reads the first `count` records.
    pub fn read_faults(&self, count: usize) -> Result<Vec<RecordedFault>> {
        assert!(count <= FAULT_RECORDS, "there are not that many fault records");
        let mirror = lock(&self.mirror);
        let range = 0..size_of::<FaultRecord>() * (count + 1);
        // SAFETY: both ends hold every record, and the mirror is locked.
        unsafe { self.download(&self.records, range, mirror.start()) }?;
        let mut faults = Vec::new();
        for record in 0..count {
            // SAFETY: the mirror holds every record, and the copy into it has finished.
            let FaultRecord { site, task, values, item } =
                unsafe { mirror.start().cast::<FaultRecord>().add(record + 1).read_unaligned() };
            let Some(site) = site.checked_sub(1) else { continue };
            let mut words = [&values[..], &[0; MOST_MESSAGE_WORDS]].concat();
            let start = RECORD_BYTES + record * MESSAGE_BYTES;
            // SAFETY: the records' memory has that many bytes for each, and so has the vector.
            unsafe {
                self.download(
                    &self.records,
                    start..start + MESSAGE_BYTES,
                    words[2..].as_mut_ptr().cast(),
                )
            }?;
            let (position, site, item) = (task as usize, site as usize, item.map(|id| id as usize));
            faults.push(RecordedFault { record, position, site, words, item });
        }
        Ok(faults)
    }

    /// Finishes, with a copy of some of a block's bytes.
    ///
    /// # Safety
    /// The block must be this device's and have those, and `into` must have room for them.
    pub(super) unsafe fn download(
        &self,
        block: &Block,
        range: Range<usize>,
        into: *mut u8,
    ) -> Result<()> {
        // SAFETY: the caller's promise, and the copy is waited for.
        let read = unsafe { self.queue.move_bytes(block, range, Move::Download(into)) };
        self.finish().and(read)
    }
}
