//! Sifts one thread's accesses for an element that one work-item stores to and another touches.
//!
//! A body only notes its accesses, so that its loads and stores still overlap. They are sifted in
//! batches, with two bits for each part of an element in doubt.
#![deny(unsafe_code)]

use super::view::prefetch;
use gpu_compiler::proof::Doubt;
use std::ops::Range;

/// The notes that are sifted at a time. They fit the first cache.
const BATCH: usize = 256;
/// The most notes that wait for the end of their work-item.
const MOST_NOTES: usize = 1 << 20;

/// The bits of one part, of which a word holds [`PARTS_IN_WORD`].
const TOUCHED: u64 = 1;
const STORED: u64 = 2;
pub const PARTS_IN_WORD: usize = 32;

/// A load or a store. It has two words, since a core has room for only so many stores under way.
#[derive(Clone, Copy)]
struct Note {
    index: usize,
    /// From the highest bits down: the work-item, the array, whether it writes, and its field's
    /// first byte and size.
    rest: u64,
}

const FIELD_BITS: u32 = 15;
const WRITES_AT: u32 = 2 * FIELD_BITS;
const ARRAY_AT: u32 = WRITES_AT + 1;
const ITEM_AT: u32 = ARRAY_AT + u8::BITS;

/// The largest element that a note can describe.
pub const MOST_SIFTED_BYTES: usize = (1 << FIELD_BITS) - 1;

/// What a note does to one word.
#[derive(Clone, Copy)]
struct Touch {
    item: u64,
    word: usize,
    bits: u64,
}

/// The elements in doubt of one array.
pub struct Sifted<'a> {
    pub doubt: &'a Doubt,
    /// The first byte of each part of an element that is stored to.
    pub parts: Vec<usize>,
    /// The number of its first element's first part, among those of all arrays.
    pub first: usize,
}

#[derive(Default)]
pub struct Sieve<'a> {
    arrays: &'a [Sifted<'a>],
    words: Vec<u64>,
    notes: Vec<Note>,
    touches: Vec<Touch>,
    /// Tells the present work-item from the one before, in the place that it has in a note.
    item: u64,
    may_share: bool,
}

/// Whether one of two words shows a store to a part that the other shows a touch of.
#[inline]
pub fn share_a_store(one: u64, other: u64) -> bool {
    const ALL_TOUCHED: u64 = u64::MAX / (TOUCHED | STORED);
    (one >> 1 & other | other >> 1 & one) & ALL_TOUCHED != 0
}

impl<'a> Sieve<'a> {
    /// `words` has zeros for all the parts.
    pub fn new(arrays: &'a [Sifted<'a>], words: Vec<u64>) -> Self {
        Self { arrays, words, ..Self::default() }
    }

    #[inline(always)]
    pub(super) fn note(&mut self, array: u8, index: usize, field: Range<usize>, writes: bool) {
        if self.notes.len() == self.notes.capacity() {
            self.make_room();
        }
        let field = (field.start << FIELD_BITS | (field.end - field.start)) as u64;
        let rest =
            self.item | u64::from(array) << ARRAY_AT | u64::from(writes) << WRITES_AT | field;
        self.notes.push(Note { index, rest });
    }

    #[cold]
    fn make_room(&mut self) {
        if self.notes.len() >= MOST_NOTES {
            self.may_share = true;
            self.notes.clear();
        }
        self.notes.reserve(2 * BATCH);
    }

    /// Starts a work-item, and says whether it is still worth running.
    #[inline(always)]
    pub(super) fn start(&mut self) -> bool {
        self.item = (self.notes.len() as u64) << ITEM_AT;
        self.notes.len() < BATCH || self.sift()
    }

    /// Empties the notes, and says whether the work-items have kept apart so far.
    #[inline(never)]
    fn sift(&mut self) -> bool {
        let Self { arrays, words, notes, touches, may_share, item } = self;
        for Note { index, rest } in notes.drain(..) {
            let Sifted { doubt, parts, first } = &arrays[usize::from((rest >> ARRAY_AT) as u8)];
            let Some(place) = doubt.place(index) else { continue };
            let [start, len] = [FIELD_BITS, 0].map(|at| (rest >> at) as usize & MOST_SIFTED_BYTES);
            let flags = TOUCHED | ((rest >> WRITES_AT & 1) * STORED);
            for (part, offset) in (first + place * parts.len()..).zip(parts) {
                if offset.wrapping_sub(start) < len {
                    let (word, bits) = (part / PARTS_IN_WORD, flags << (part % PARTS_IN_WORD * 2));
                    prefetch(words.as_ptr().wrapping_add(word));
                    touches.push(Touch { item: rest >> ITEM_AT, word, bits });
                }
            }
        }
        // An item's own bits are set last, since it may touch a part as often as it likes.
        for own in touches.chunk_by(|one, next| one.item == next.item) {
            *may_share |= own.iter().any(|it| share_a_store(words[it.word], it.bits));
            own.iter().for_each(|it| words[it.word] |= it.bits);
        }
        touches.clear();
        *item = 0;
        !*may_share
    }

    /// The bits of all the thread's work-items, if they have kept apart.
    pub fn finish(mut self) -> Option<Vec<u64>> {
        self.sift().then_some(self.words)
    }
}
