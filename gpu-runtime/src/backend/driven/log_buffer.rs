//! The memory in which a device's kernels leave what they print. Only such a kernel has it made.

use super::connection::Connection;
use super::driver::{Driver, Queue};
use super::memory::Owned;
use crate::Result;
use crate::backend::{Log, Move};
use gpu_compiler::abi::log::{Head, WORDS};
use std::sync::Arc;

const HEAD_BYTES: usize = size_of::<Head>();

impl<D: Driver> Connection<D> {
    pub fn log(&self, driver: &Arc<D>) -> Result<&Owned<D>> {
        self.log.get(|| Owned::holding(driver, &vec![0; HEAD_BYTES + 8 * WORDS]))
    }

    /// Finishes, then reads the log and empties it.
    pub fn take_log(&self) -> Result<Log> {
        let Some(log) = self.log.if_made() else { return Ok(Log::default()) };
        let mut head = Head::default();
        // SAFETY: the log starts with a head, of which any bits are a value.
        unsafe { self.download(log, 0..HEAD_BYTES, (&raw mut head).cast()) }?;
        let mut words = vec![0u64; WORDS.min(head.taken as usize)];
        if !words.is_empty() {
            // SAFETY: the log has room for `WORDS` words after its head.
            unsafe {
                let range = HEAD_BYTES..HEAD_BYTES + 8 * words.len();
                self.download(log, range, words.as_mut_ptr().cast())?;
                self.queue.move_bytes(log, 0..HEAD_BYTES, Move::zeros(HEAD_BYTES))?;
            }
        }
        let [low, high] = head.dropped.map(u64::from);
        Ok(Log { words, dropped: high << 32 | low })
    }
}
