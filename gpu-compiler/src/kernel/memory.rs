//! How much memory of each kind a kernel needs.

use super::{ArrayParam, Kernel, LocalLen};
use crate::ir::{ArrayId, Role};
use crate::{Target, abi};

impl ArrayParam {
    /// The words that it takes among the [partial totals](Kernel::partial_words).
    pub fn partial_words(&self) -> usize {
        match self.role {
            Role::Total(it) => {
                let words = self.element.word_count().max(self.element.size().div_ceil(8));
                words + usize::from(self.element.is_chosen_by(it))
            }
            _ => 0,
        }
    }
}

impl Kernel {
    /// CPU drivers keep the private memory of a whole group on one thread's stack, and crash past it.
    pub const CPU_GROUP_PRIVATE_BYTES: usize = 1 << 20;
    /// The limit of a group on a CPU driver, whatever the driver allows.
    pub const MOST_CPU_GROUP_ITEMS: usize = 8192;

    /// The words in which a group leaves its totals. A total that is chosen by comparing has a word
    /// more, for the work-item that gave it.
    pub fn partial_words(&self) -> usize {
        self.first_partial_word(self.arrays.len())
    }

    /// Where one total starts among those.
    pub fn first_partial_word(&self, array: ArrayId) -> usize {
        self.arrays[..array].iter().map(ArrayParam::partial_words).sum()
    }

    /// The bytes of its `#[local]` arrays of fixed lengths.
    pub fn local_bytes(&self) -> usize {
        let bytes = |array: &ArrayParam| match array.local_len {
            Some(LocalLen::Fixed(len)) => len.saturating_mul(array.element.size()),
            _ => 0,
        };
        self.arrays.iter().map(bytes).fold(0, usize::saturating_add)
    }

    /// The bytes of each `#[local]` array that a setup sizes, in a launch with these words.
    pub fn sized_bytes<'a>(&'a self, words: &'a [u64]) -> impl Iterator<Item = usize> + 'a {
        self.arrays.iter().filter_map(|array| match array.local_len? {
            LocalLen::Fixed(_) => None,
            len => Some(len.given(words).saturating_mul(array.element.size())),
        })
    }

    /// The bytes of all its `#[local]` arrays in such a launch.
    pub fn all_local_bytes(&self, words: &[u64]) -> usize {
        self.sized_bytes(words).fold(self.local_bytes(), usize::saturating_add)
    }

    /// The local memory through which a group of this many threads combines its collectives' values.
    pub fn exchange_bytes(&self, items: usize, target: Target) -> Option<usize> {
        let blocks = if target.has_warps { items.div_ceil(32) } else { items };
        (target.is_gpu && self.collective_bytes > 0)
            .then(|| (blocks + blocks.div_ceil(2)) * self.collective_bytes)
    }

    /// An upper bound on the bytes of an entry point's arguments.
    pub fn argument_bytes(&self) -> usize {
        let values: usize = self.values.iter().map(|(_, ty)| ty.size().next_multiple_of(8)).sum();
        8 * (abi::Header::WORDS
            + 3
            + usize::from(self.collective_bytes > 0)
            + 4 * self.arrays.len())
            + values
    }

    /// The most work-items that a group can have on a CPU driver.
    pub fn most_cpu_group_items(&self) -> usize {
        let alone = self.private_bytes.saturating_add(self.temporary_bytes);
        let each = if self.is_grouped { self.bytes_in_a_group } else { alone };
        (Self::CPU_GROUP_PRIVATE_BYTES / each.max(1)).clamp(1, Self::MOST_CPU_GROUP_ITEMS)
    }
}
