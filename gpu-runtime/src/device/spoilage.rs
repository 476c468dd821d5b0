//! What a buffer knows of the faults of queued launches, and how each use of it meets them.
#![deny(unsafe_code)]

use super::Part;
use crate::{Error, Result, lock};
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex};

/// The fault of one queued launch. Its device shares it with every buffer that it spoilt.
pub struct QueuedFault {
    error: Error,
    is_given: AtomicBool,
}

impl QueuedFault {
    pub(super) fn new(error: Error) -> Arc<Self> {
        Arc::new(Self { error, is_given: AtomicBool::new(false) })
    }

    /// The error, for a caller that does not hand it to the user.
    pub(super) fn error(&self) -> &Error {
        &self.error
    }

    pub(super) fn is_given(&self) -> bool {
        self.is_given.load(Relaxed)
    }

    /// The error, to hand to the user.
    pub fn give(&self) -> Error {
        self.is_given.store(true, Relaxed);
        self.error.clone()
    }

    /// Hands over the first of some faults that nobody has been given.
    pub(super) fn give_first_new(all: Vec<Arc<Self>>) -> Result<()> {
        let new = all.iter().find(|it| !it.is_given.swap(true, Relaxed));
        new.map_or(Ok(()), |it| Err(it.error.clone()))
    }
}

/// The fault that one buffer has, and those that it may yet get.
pub struct Spoilage {
    /// The buffer's length.
    len: usize,
    /// A bit for each record that it depends on. It changes only under the ledger's lock.
    pub(super) records: AtomicU64,
    spoilt: Mutex<Option<Spoilt>>,
    /// Saves taking that lock for a sound buffer.
    is_spoilt: AtomicBool,
}

struct Spoilt {
    fault: Arc<QueuedFault>,
    /// The end of each run of elements that has been rewritten since, by its start. No two touch.
    rewritten: BTreeMap<usize, usize>,
}

impl Spoilage {
    pub(super) fn of(len: usize) -> Self {
        let (records, spoilt, is_spoilt) = Default::default();
        Self { len, records, spoilt, is_spoilt }
    }

    /// Spoils all of the buffer.
    pub(super) fn spoil(&self, fault: &Arc<QueuedFault>) {
        let mut spoilt = lock(&self.spoilt);
        *spoilt = Some(Spoilt { fault: Arc::clone(fault), rewritten: BTreeMap::new() });
        self.is_spoilt.store(true, Release);
    }

    /// The fault that it is known to have.
    #[inline]
    pub fn fault(&self) -> Option<Arc<QueuedFault>> {
        let fault = || lock(&self.spoilt).as_ref().map(|it| Arc::clone(&it.fault));
        self.is_spoilt.load(Acquire).then(fault)?
    }

    /// Whether a launch that is still queued could spoil it.
    #[inline]
    pub(super) fn is_pending(&self) -> bool {
        self.records.load(Acquire) != 0
    }

    /// Whether it has no fault, and none to come.
    #[inline]
    pub fn is_sound(&self) -> bool {
        !self.is_pending() && !self.is_spoilt.load(Acquire)
    }

    /// Notes that some elements are sound again. Once all are, the known fault is gone.
    #[inline]
    pub fn mend(&self, Range { mut start, mut end }: Range<usize>) {
        if !self.is_spoilt.load(Acquire) {
            return;
        }
        let mut spoilt = lock(&self.spoilt);
        let Some(Spoilt { rewritten, .. }) = &mut *spoilt else { return };
        while let Some((&first, &last)) = rewritten.range(..=end).next_back()
            && last >= start
        {
            rewritten.remove(&first);
            (start, end) = (start.min(first), end.max(last));
        }
        rewritten.insert(start, end);
        if (start, end) == (0, self.len) {
            *spoilt = None;
            self.is_spoilt.store(false, Release);
        }
    }
}

impl Drop for Spoilage {
    fn drop(&mut self) {
        if let Some(fault) = self.fault().filter(|it| !it.is_given()) {
            log::warn!("a buffer was dropped with a fault that was never read: {}", fault.error);
        }
    }
}

/// What some work does with a part of a buffer.
pub enum Access {
    Read,
    /// It may write any element, and may need what any held.
    Change,
    /// It sets every element in this range of the part, and touches no other.
    Rewrite(Range<usize>),
}

/// A part of a buffer, with what some work does with it.
pub struct Use<'a>(pub Part<'a>, pub Access);

impl<'a> Use<'a> {
    /// A use that sets all of a part.
    pub fn rewriting(part: Part<'a>) -> Self {
        Self(part, Access::Rewrite(0..part.len))
    }

    /// The elements of the buffer that it rewrites. With none, it needs the buffer to be sound.
    #[inline]
    pub fn rewritten(&self) -> Option<Range<usize>> {
        let (part, range) = match self {
            Self(part, Access::Rewrite(range)) => (part, range),
            Self(part, Access::Change) if part.len == 0 => (part, &(0..0)),
            _ => return None,
        };
        Some(part.offset + range.start..part.offset + range.end)
    }

    /// Whether nothing that the buffer held is left afterwards.
    #[inline]
    pub fn replaces_all(&self) -> bool {
        self.rewritten() == Some(0..self.0.storage.spoilage.len)
    }

    /// To be called ahead of work that is waited for. Gives a fault in the elements that it needs.
    pub fn check(self) -> Result<()> {
        let storage = self.0.storage;
        self.rewritten().map_or_else(|| storage.check(), |_| storage.settled_fault().map(drop))
    }

    /// To be called once that work has succeeded.
    pub fn complete(self) {
        self.rewritten().into_iter().for_each(|range| self.0.storage.spoilage.mend(range));
    }
}
