//! The arguments of a CPU body.

use super::{AccessMode, View};
use crate::range::{Tile, per_dimension};
use smallvec::SmallVec;
use std::mem::MaybeUninit;

/// The footprint of a read-only array, or only its start if the job is a part of its launch.
pub type Input<'a> = &'a [MaybeUninit<u8>];
/// Those of a kernel's first read-only arrays. They are parameters of a fast body, which tells LLVM
/// that no store changes them.
pub type Inputs<'a> = [Input<'a>; 8];

pub struct Frame<'a> {
    pub(crate) words: &'a [u64],
    pub(crate) arrays: SmallVec<[View<u8>; 8]>,
    pub(crate) inputs: Inputs<'a>,
    pub size: [usize; 3],
    pub pass: usize,
    pub group: [usize; 3],
    /// Holds the `#[local]` arrays and the private copies of `#[reduce]` arrays.
    pub(crate) owned: Vec<Vec<u64>>,
}

impl<'a> Frame<'a> {
    /// Zeroed memory that lives as long as the frame.
    pub(crate) fn own(&mut self, bytes: usize) -> &mut [u8] {
        let mut words = vec![0u64; bytes.div_ceil(8)];
        let start = words.as_mut_ptr().cast();
        self.owned.push(words);
        // SAFETY: the words are at least this long, and moving a `Vec` does not move them.
        unsafe { std::slice::from_raw_parts_mut(start, bytes) }
    }

    #[inline(always)]
    pub fn words(&self) -> &'a [u64] {
        self.words
    }

    /// A body that knows the access to be direct says so, and its compiler drops the other ways.
    #[inline(always)]
    pub fn view<T>(&self, id: usize, is_direct: bool) -> View<T> {
        let view = self.arrays[id].cast();
        View {
            id: id as u32,
            access: if is_direct { AccessMode::Direct } else { view.access },
            ..view
        }
    }

    /// A view for a fast body, which knows how it must reach each array.
    #[inline(always)]
    pub fn fast_view<T>(&self, id: usize, is_shared: bool) -> View<T> {
        let access = if is_shared { AccessMode::Shared } else { AccessMode::Direct };
        View { access, ..self.view(id, true) }
    }

    /// A view of the read-only array that has this position among such arrays.
    #[inline(always)]
    pub fn input_view<T>(&self, id: usize, inputs: &Inputs, position: usize) -> View<T> {
        let view = self.view(id, true);
        let Some(input) = inputs.get(position) else { return view };
        // LLVM would stop trusting the parameter if its own address were taken.
        let offset = view.start.addr().wrapping_sub(self.inputs[position].as_ptr().addr());
        View { start: input.as_ptr().wrapping_add(offset).cast_mut().cast(), ..view }
    }

    #[inline(always)]
    pub fn group(&self, tile: &Tile) -> Group {
        let size = self.group;
        let per_group = |of: [usize; 3]| per_dimension(|it| of[it] / size[it]);
        Group { start: tile.start, size, id: per_group(tile.start), count: per_group(self.size) }
    }
}

pub struct Group {
    pub start: [usize; 3],
    pub size: [usize; 3],
    pub id: [usize; 3],
    pub count: [usize; 3],
}

impl Group {
    #[inline(always)]
    pub fn items(&self) -> usize {
        self.size[0] * self.size[1] * self.size[2]
    }

    /// The global ids of a work-item.
    #[inline(always)]
    pub fn item(&self, local: [usize; 3]) -> [usize; 3] {
        per_dimension(|it| self.start[it] + local[it])
    }

    /// Each work-item's number and local ids.
    #[inline(always)]
    pub fn lanes(&self) -> impl Iterator<Item = (usize, [usize; 3])> + use<> {
        let (size, mut next) = (self.size, [0; 3]);
        (0..self.items()).map(move |lane| {
            let ids = next;
            next = match ids {
                [x, y, z] if x + 1 < size[0] => [x + 1, y, z],
                [_, y, z] if y + 1 < size[1] => [0, y + 1, z],
                [.., z] => [0, 0, z + 1],
            };
            (lane, ids)
        })
    }
}
