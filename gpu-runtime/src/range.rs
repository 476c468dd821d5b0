//! Ranges, groups, and the boxes that they are cut into.
#![deny(unsafe_code)]

use crate::{Error, Result};
use std::fmt;
use std::ops::{Bound, Range, RangeBounds};

/// The most work-items in one pass of a launch.
const MOST_ITEMS: u128 = 1 << 40;
/// The most work-items in a group. Drivers allow fewer.
pub const LARGEST_GROUP: usize = 1 << 16;

/// As `[0, 1, 2].map(of)`, which the compiler does not inline.
#[inline(always)]
pub fn per_dimension<T>(mut of: impl FnMut(usize) -> T) -> [T; 3] {
    [of(0), of(1), of(2)]
}

/// The position of the point with this number in a box, counted with dimension 0 fastest.
#[inline]
pub fn ids_of(number: usize, [across, down, _]: [usize; 3]) -> [usize; 3] {
    [number % across, number / across % down, number / across / down]
}

/// As `whole.div_ceil(part)`. A launch asks often, and mostly where no division is needed.
#[inline(always)]
fn how_many(whole: usize, part: usize) -> usize {
    match part {
        1 => whole,
        _ if whole <= part => whole.min(1),
        _ => whole.div_ceil(part),
    }
}

/// The range as numbers, or an error if it does not lie in `0..len`.
pub fn checked_range(range: impl RangeBounds<usize>, len: usize) -> Result<Range<usize>> {
    let start = match range.start_bound() {
        Bound::Included(start) => *start,
        Bound::Excluded(start) => start.saturating_add(1),
        Bound::Unbounded => 0,
    };
    let end = match range.end_bound() {
        Bound::Included(end) => end.saturating_add(1),
        Bound::Excluded(end) => *end,
        Bound::Unbounded => len,
    };
    if start <= end && end <= len {
        return Ok(start..end);
    }
    Err(Error::refused(format_args!(
        "the range {start}..{end} is out of bounds for an array of length {len}"
    )))
}

/// The size of a range or of a group: `n`, `[width, height]` or `[width, height, depth]`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Extent {
    pub(crate) size: [usize; 3],
    pub(crate) dimensions: usize,
}

impl From<usize> for Extent {
    fn from(size: usize) -> Self {
        Self { size: [size, 1, 1], dimensions: 1 }
    }
}

impl<const N: usize> From<[usize; N]> for Extent {
    fn from(sizes: [usize; N]) -> Self {
        const { assert!(N >= 1 && N <= 3, "a range or group has one to three dimensions") };
        Self { size: std::array::from_fn(|at| sizes.get(at).copied().unwrap_or(1)), dimensions: N }
    }
}

impl fmt::Debug for Extent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.dimensions {
            1 => self.size[0].fmt(f),
            dimensions => self.size[..dimensions].fmt(f),
        }
    }
}

impl Extent {
    pub(crate) fn items(&self) -> u128 {
        self.size.iter().fold(1, |items: u128, size| items.saturating_mul(*size as u128))
    }

    /// The ids of the outermost dimension.
    pub(crate) fn outermost(&self) -> Range<usize> {
        0..self.size[self.dimensions - 1]
    }

    pub(crate) fn tile(&self) -> Tile {
        Tile { start: [0; 3], end: self.size }
    }

    /// Refuses a group that no device could run, whatever the range.
    pub(crate) fn check_group(&self) -> Result<()> {
        if (1..=LARGEST_GROUP as u128).contains(&self.items()) {
            return Ok(());
        }
        Err(Error::refused(format_args!(
            "a group of {self:?} is impossible: it must have 1 to {LARGEST_GROUP} work-items"
        )))
    }

    /// Refuses a range or group that no device could run.
    pub(crate) fn check(&self, group: Option<Extent>, is_grouped: bool) -> Result<()> {
        let refuse = |message: fmt::Arguments<'_>| Err(Error::refused(message));
        if self.items() > MOST_ITEMS {
            return refuse(format_args!(
                "the range {self:?} is too large: a launch has at most 2^40 work-items"
            ));
        }
        let Some(group) = group else {
            return match is_grouped {
                true => refuse(format_args!(
                    "a work-group kernel needs the size of its groups; add `.group(..)`"
                )),
                false => Ok(()),
            };
        };
        group.check_group()?;
        if group.size[self.dimensions..].iter().any(|size| *size > 1) {
            return refuse(format_args!(
                "the group {group:?} has more dimensions than the range {self:?}"
            ));
        }
        if is_grouped && self.size.iter().zip(group.size).any(|(size, group)| size % group != 0) {
            return refuse(format_args!(
                "a work-group kernel's range must be a multiple of its group, and {self:?} is not one of {group:?}"
            ));
        }
        Ok(())
    }
}

/// A box of work-items.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Tile {
    pub(crate) start: [usize; 3],
    pub(crate) end: [usize; 3],
}

impl Tile {
    /// The ids in one dimension.
    #[inline(always)]
    pub fn range(&self, dimension: usize) -> Range<usize> {
        self.start[dimension]..self.end[dimension]
    }

    /// The boxes that hold those work-items of a range which have these numbers, in their order.
    pub(crate) fn covering(numbers: Range<usize>, size: [usize; 3]) -> impl Iterator<Item = Self> {
        let (mut next, end) = (numbers.start, numbers.end.min(size.iter().product()));
        let units = [1, size[0], size[0] * size[1]];
        std::iter::from_fn(move || {
            let left = end.checked_sub(next)?;
            let along = (0..3).rfind(|it| next.is_multiple_of(units[*it]) && left >= units[*it])?;
            let start = per_dimension(|it| next / units[it] % size[it]);
            let count = (left / units[along]).min(size[along] - start[along]);
            next += count * units[along];
            let end = per_dimension(|it| if it < along { size[it] } else { start[it] + 1 });
            Some(Self { start, end }.with(along, start[along]..start[along] + count))
        })
    }

    pub(crate) fn ranges(&self) -> [Range<usize>; 3] {
        per_dimension(|dimension| self.range(dimension))
    }

    pub(crate) fn size(&self) -> [usize; 3] {
        per_dimension(|dimension| self.range(dimension).len())
    }

    pub(crate) fn is_empty(&self) -> bool {
        (0..3).any(|dimension| self.start[dimension] >= self.end[dimension])
    }

    pub(crate) fn items(&self) -> f64 {
        self.size().iter().map(|size| *size as f64).product()
    }

    pub(crate) fn with(mut self, dimension: usize, range: Range<usize>) -> Self {
        (self.start[dimension], self.end[dimension]) = (range.start, range.end);
        self
    }

    /// The part whose size in one dimension is a multiple of `unit`, and the rest.
    pub(crate) fn split_multiple(self, dimension: usize, unit: usize) -> (Self, Self) {
        let Range { start, end } = self.range(dimension);
        let middle = if unit == 1 { end } else { end - (end - start) % unit };
        (self.with(dimension, start..middle), self.with(dimension, middle..end))
    }

    /// How many pieces of at most this size it has in each dimension.
    pub(crate) fn counts(&self, piece: [usize; 3]) -> [usize; 3] {
        per_dimension(|dimension| how_many(self.range(dimension).len(), piece[dimension]))
    }

    /// One of its pieces of at most this size, counted with dimension 0 fastest.
    pub(crate) fn piece(&self, size: [usize; 3], number: usize) -> Self {
        let at = if number == 0 { [0; 3] } else { ids_of(number, self.counts(size)) };
        let start = per_dimension(|it| self.start[it] + at[it] * size[it]);
        Self {
            start,
            end: per_dimension(|it| self.end[it].min(start[it].saturating_add(size[it]))),
        }
    }

    pub(crate) fn pieces(self, size: [usize; 3]) -> impl Iterator<Item = Self> {
        (0..self.counts(size).iter().product()).map(move |number| self.piece(size, number))
    }
}
