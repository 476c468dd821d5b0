//! The layout of the marks through which a device's work-items see that they collide.
//!
//! Each part of an element in doubt has a state: its *owner*, who touched it first, and the flags of
//! [`crate::abi::touch`]. After the state comes the first stored value, 16 bits to a word, which later
//! stores must agree with. Where there are barriers the owner is a group. A second state then tells the
//! group's items apart; its words carry a tag that rises at each barrier, and count as empty once it has.

use crate::Kernel;
use crate::abi::touch::FLAG_BITS;
use crate::ir::*;
use crate::kernel::Part;
use crate::proof::Doubt;
use std::ops::Range;

/// With more owners than this, a state is followed by the high bits of its owner's number.
pub const MOST_SHORT_OWNERS: usize = 1 << (32 - FLAG_BITS);
/// The lowest bit of a tag. Below it a state has room for the largest group.
pub(super) const TAG: usize = Kernel::MOST_CPU_GROUP_ITEMS << FLAG_BITS;
/// Groups run in turns whose local arrays take at most this many words of marks.
const MOST_LOCAL_WORDS: usize = 16 << 20;

/// The arrays that a kernel watches. Word 0 of its marks is set if items share an element that is stored to.
pub struct Marks {
    pub(super) watched: Vec<Watched>,
    pub(super) has_many_owners: bool,
}

pub(super) struct Watched {
    /// Its position in the kernel as written.
    pub array: ArrayId,
    pub is_local: bool,
    /// The states of one element, in order.
    pub states: Vec<State>,
    /// How many words they take together.
    pub words: usize,
}

pub(super) struct State {
    /// Its position among the array's [parts](crate::Usage::parts).
    pub part: usize,
    pub is_tagged: bool,
    /// Where it and its stored value lie among the element's words.
    pub words: Range<usize>,
}

/// What one launch gives a kernel for its marks.
pub struct MarkArguments {
    /// The values that come ahead of its own.
    pub words: Vec<u64>,
    /// How many `u32`s the marks take. They start as zeros.
    pub len: usize,
    /// How many groups may run in one turn, which must be neighbours.
    pub groups_in_turn: usize,
    /// The marks that must be zeros again for each turn.
    pub of_turn: Range<usize>,
}

impl Watched {
    /// The types of the values that find its marks: its first word, and then the count, first index,
    /// inverse and shift of each progression in doubt. A local array has one, with only a count.
    pub fn value_types(&self) -> Vec<Ty> {
        let progression = [Ty::USIZE, Ty::USIZE, Ty::U64, Ty::U32];
        match self.is_local {
            true => vec![Ty::USIZE; 2],
            false => [&[Ty::USIZE][..], &progression, &progression].concat(),
        }
    }
}

impl Marks {
    pub(super) fn new(kernel: &Kernel, arrays: &[ArrayId], has_many_owners: bool) -> Self {
        let has_barriers = kernel.program.main().body.iter().any(Stmt::has_barrier);
        let watched = arrays.iter().map(|&array| {
            let is_local = kernel.arrays[array].local_len.is_some();
            let (mut states, mut words) = (Vec::new(), 0);
            for (part, Part { ty, .. }) in kernel.usage(array).parts.iter().enumerate() {
                let values: usize = ty.scalars().iter().map(|it| it.size().div_ceil(2)).sum();
                for is_tagged in
                    (!is_local).then_some(false).into_iter().chain(has_barriers.then_some(true))
                {
                    let first = words;
                    words += 1 + usize::from(has_many_owners && !is_tagged) + values;
                    states.push(State { part, is_tagged, words: first..words });
                }
            }
            Watched { array, is_local, states, words }
        });
        Self { watched: watched.collect(), has_many_owners }
    }

    /// For a job of this many groups that starts at `first_id` in dimension 0, with a doubt for each
    /// watched array. Sizes saturate.
    pub fn arguments(&self, doubts: &[Doubt], groups: usize, first_id: usize) -> MarkArguments {
        // The local arrays come last, and have their words once for each group of a turn.
        let (mut words, mut len, mut group_words) = (vec![first_id as u64, 0, 0], 1usize, 0);
        for (watched, doubt) in self.watched.iter().zip(doubts) {
            let own = doubt.count().saturating_mul(watched.words);
            words.push(len.saturating_add(group_words) as u64);
            if watched.is_local {
                words.push(doubt.count() as u64);
                group_words += own;
                continue;
            }
            len = len.saturating_add(own);
            words.extend(doubt.elements.iter().flat_map(|it| {
                [it.count as u64, it.first as u64, it.inverse, it.stride.trailing_zeros().into()]
            }));
        }
        let groups_in_turn =
            MOST_LOCAL_WORDS.checked_div(group_words).unwrap_or(groups).clamp(1, groups);
        (words[1], words[2]) = (groups_in_turn as u64, group_words as u64);
        let of_turn = len..len.saturating_add(groups_in_turn * group_words);
        MarkArguments { words, len: of_turn.end, groups_in_turn, of_turn }
    }
}
