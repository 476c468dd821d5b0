//! Copies and fills. A device reaches only its own buffers, so other memory of the host's is staged.

use super::memory::{HostMemory, Memory};
use super::stream::{Open, Stream};
use crate::Result;
use crate::backend::driven::driver::Queue;
use crate::backend::{Block, LARGE_COPY, Move};
use ash::vk;
use gpu_allocator::MemoryLocation;
use std::ops::Range;

/// What one batch can stage. Larger copies seldom come here.
const STAGING_BYTES: usize = LARGE_COPY;

/// A batch's part of the way between the device and the host.
#[derive(Default)]
pub struct Staging {
    memory: Option<Memory>,
    used: usize,
    /// Where each lies in the memory, and the addresses that it is for.
    downloads: Vec<(usize, Range<usize>)>,
}

impl Staging {
    pub fn fills_any_of(&self, bytes: &Range<usize>) -> bool {
        self.downloads.iter().any(|(_, into)| into.start < bytes.end && bytes.start < into.end)
    }

    /// # Safety
    /// The batch must have ended, and the memory of its downloads must still be theirs.
    pub unsafe fn end(&mut self) {
        self.used = 0;
        let start = self.memory.as_ref().map_or(std::ptr::null_mut(), Memory::start);
        for (at, into) in self.downloads.drain(..) {
            // SAFETY: the caller's promise.
            unsafe {
                start.add(at).copy_to_nonoverlapping(
                    std::ptr::with_exposed_provenance_mut(into.start),
                    into.len(),
                )
            };
        }
    }
}

/// A buffer, and a byte of it.
type End = (vk::Buffer, usize);

/// # Safety
/// Both ends must have the bytes, and the batch must be recording.
unsafe fn add_copy(open: &mut Open, from: End, into: End, bytes: usize) {
    let region =
        vk::BufferCopy { src_offset: from.1 as u64, dst_offset: into.1 as u64, size: bytes as u64 };
    // SAFETY: the caller's promise.
    unsafe {
        open.batch.barrier();
        open.batch.device().cmd_copy_buffer(open.batch.commands, from.0, into.0, &[region]);
    }
}

impl Stream {
    /// # Safety
    /// As for [`Queue::move_bytes`], which holds for the next two as well.
    pub unsafe fn copy(&self, block: &Block, range: Range<usize>, what: Move) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            let own = (Memory::buffer_of(block), range.start);
            let (from, into) = match what {
                _ if range.is_empty() => return Ok(()),
                Move::HandBack => return Ok(()),
                Move::Fill(pattern) => return self.fill(block, range, pattern),
                Move::CopyFrom(other, at) => (Some((Memory::buffer_of(other), at)), Some(own)),
                Move::Upload(from) => (HostMemory::find(self.gpu, from), Some(own)),
                Move::Download(into) => (Some(own), HostMemory::find(self.gpu, into)),
            };
            if let Some((from, into)) = from.zip(into) {
                let add = |open: &mut Open| {
                    add_copy(open, from, into, range.len());
                    Ok(())
                };
                return self.record(0.0, |_| true, add);
            }
            (0..range.len()).step_by(STAGING_BYTES).try_for_each(|done| {
                self.stage(
                    (own.0, own.1 + done),
                    STAGING_BYTES.min(range.len() - done),
                    what.skipping(done),
                )
            })
        }
    }

    /// An upload takes its bytes at once, and a download gives them when its batch is retired.
    unsafe fn stage(&self, own: End, bytes: usize, what: Move) -> Result<()> {
        if let Move::Upload(from) = what
            && self.awaits_any_of(&(from.addr()..from.addr() + bytes))
        {
            self.finish()?;
        }
        let add = |open: &mut Open| {
            let Staging { memory, used, downloads } = &mut open.staging;
            let new = || Memory::new(self.gpu, STAGING_BYTES, MemoryLocation::GpuToCpu);
            let memory = memory.take().map_or_else(new, Ok).map(|it| memory.insert(it))?;
            let staged = (memory.buffer.raw, *used);
            *used += bytes.next_multiple_of(16);
            // SAFETY: the caller's promise, and no other command has those bytes of the stage.
            unsafe {
                match what {
                    Move::Upload(from) => {
                        memory.start().add(staged.1).copy_from_nonoverlapping(from, bytes);
                        add_copy(open, staged, own, bytes);
                    }
                    Move::Download(into) => {
                        downloads.push((staged.1, into.expose_provenance()..into.addr() + bytes));
                        add_copy(open, own, staged, bytes);
                    }
                    _ => unreachable!("only the host's memory is staged"),
                }
            }
            Ok(())
        };
        self.record(0.0, |it| it.staging.used + bytes <= STAGING_BYTES, add)
    }

    /// Vulkan fills only whole words, with one word.
    unsafe fn fill(&self, block: &Block, range: Range<usize>, pattern: &[u8]) -> Result<()> {
        let long: [u8; 8] = std::array::from_fn(|at| pattern[at % pattern.len()]);
        let first = range.start.next_multiple_of(4).min(range.end);
        let words = first..first + (range.end - first) / 4 * 4;
        // SAFETY: the caller's promise. An upload has taken its bytes when it returns.
        unsafe {
            let upload = |part| self.copy(block, part, Move::Upload(long.as_ptr()));
            if long[..4] != long[4..] {
                upload(first..first + 8)?;
                return self.double_until_full(block, range);
            }
            upload(range.start..words.start).and(upload(words.end..range.end))?;
            let (buffer, word) = (Memory::buffer_of(block), u64::from_ne_bytes(long) as u32);
            let add = |Open { batch, .. }: &mut Open| {
                batch.barrier();
                batch.device().cmd_fill_buffer(
                    batch.commands,
                    buffer,
                    words.start as u64,
                    words.len() as u64,
                    word,
                );
                Ok(())
            };
            if words.is_empty() { Ok(()) } else { self.record(0.0, |_| true, add) }
        }
    }
}
