//! Keeps apart the uses of buffers that plans share, which the borrow checker cannot see.
//!
//! Each use claims its elements for as long as the host takes to do or to queue it; a device then
//! keeps the order of its queue. Claims are granted whole and in turn, so no two wait for each other.
#![deny(unsafe_code)]

use super::Part;
use super::spans::Spans;
use crate::sync::PerProcess;
use crate::{Error, Result, lock};
use std::cell::OnceCell;
use std::ops::Range;
use std::sync::{Condvar, Mutex, PoisonError};
use std::thread::{self, ThreadId};

static QUEUE: PerProcess<Mutex<Queue>> =
    PerProcess::new(Mutex::new(Queue { entries: Vec::new(), issued: 0 }));
static RELEASED: PerProcess<Condvar> = PerProcess::new(Condvar::new());

#[derive(Default)]
struct Queue {
    /// The oldest first.
    entries: Vec<Entry>,
    issued: u64,
}

struct Entry {
    ticket: u64,
    thread: ThreadId,
    /// Each with whether it is written.
    uses: Vec<(Range<Place>, bool)>,
    /// All that it touches, and what it writes. A claim that meets no other never needs them.
    spans: OnceCell<[Spans<Place>; 2]>,
    is_granted: bool,
}

/// A storage's identity, and an element's position there.
type Place = (usize, usize);

impl Entry {
    fn spans(&self) -> &[Spans<Place>; 2] {
        self.spans.get_or_init(|| {
            [false, true].map(|only_written| {
                let wanted = self.uses.iter().filter(|(_, writes)| *writes || !only_written);
                Spans::of(wanted.map(|(range, _)| range.clone()))
            })
        })
    }

    fn conflicts_with(&self, other: &Self) -> bool {
        let writes_into = |one: &Self, other: &Self| one.spans()[1].overlaps(&other.spans()[0]);
        self.ticket != other.ticket && (writes_into(self, other) || writes_into(other, self))
    }
}

impl Queue {
    fn grants(&mut self, ticket: u64) -> bool {
        let at = self.entries.partition_point(|it| it.ticket < ticket);
        let entry = &self.entries[at];
        let is_ahead = |other: &&Entry| other.is_granted || other.ticket < ticket;
        let is_free =
            !self.entries.iter().filter(is_ahead).any(|other| other.conflicts_with(entry));
        self.entries[at].is_granted = is_free;
        is_free
    }
}

/// The right to use some parts of buffers, until it is dropped.
#[must_use]
pub struct Claim(Option<u64>);

impl Claim {
    /// Takes each part with whether it is written. Those that no graph has been given cost nothing.
    /// No device's lock may be held.
    #[inline]
    pub fn of<'a>(parts: impl IntoIterator<Item = (Part<'a>, bool)>) -> Result<Self> {
        let mut uses = Vec::new();
        for (Part { storage, offset, len }, writes) in
            parts.into_iter().filter(|it| it.0.storage.is_shared())
        {
            uses.push(((storage.identity(), offset)..(storage.identity(), offset + len), writes));
        }
        if uses.is_empty() { Ok(Self(None)) } else { Self::in_turn(uses) }
    }

    fn in_turn(uses: Vec<(Range<Place>, bool)>) -> Result<Self> {
        let (mut queue, thread) = (lock(QUEUE.get()), thread::current().id());
        queue.issued += 1;
        let ticket = queue.issued;
        // The holder could be waiting for this very thread: as its callback, or for a job of the pool.
        let may_wait = rayon::current_thread_index().is_none()
            && queue.entries.iter().all(|it| it.thread != thread);
        let entry = Entry { ticket, thread, uses, spans: OnceCell::new(), is_granted: !may_wait };
        if !may_wait && queue.entries.iter().any(|it| it.is_granted && it.conflicts_with(&entry)) {
            return Err(Error::refused(
                "a buffer that a plan shares is in use, and neither a callback nor one of rayon's threads \
                 can wait for it; try again, or use it from another thread",
            ));
        }
        queue.entries.push(entry);
        if may_wait {
            drop(
                RELEASED
                    .get()
                    .wait_while(queue, |it| !it.grants(ticket))
                    .unwrap_or_else(PoisonError::into_inner),
            );
        }
        Ok(Self(Some(ticket)))
    }
}

impl Drop for Claim {
    #[inline]
    fn drop(&mut self) {
        if let Some(ticket) = self.0 {
            let mut queue = lock(QUEUE.get());
            queue.entries.retain(|it| it.ticket != ticket);
            if queue.entries.iter().any(|it| !it.is_granted) {
                RELEASED.get().notify_all();
            }
        }
    }
}
