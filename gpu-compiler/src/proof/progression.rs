//! Evenly spaced elements of an array, such as a row or a column of a matrix.

use super::equation::inverse;
use super::form::gcd;
use std::ops::Range;

/// The indices `first + stride * place`, for each place below `count`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Progression {
    pub(crate) first: usize,
    pub(crate) stride: usize,
    pub(crate) count: usize,
    /// Times the odd part of the stride, this wraps to 1.
    pub(crate) inverse: u64,
}

impl Progression {
    pub(crate) const EMPTY: Self = Self { first: 0, stride: 1, count: 0, inverse: 1 };

    /// The indices from `first` up to `last` at most. A stride of 0 gives only the first.
    pub(crate) fn new(first: usize, stride: usize, last: usize) -> Self {
        let count = (last - first).checked_div(stride).unwrap_or(0) + 1;
        let stride = if count == 1 { 1 } else { stride };
        let inverse = inverse((stride >> stride.trailing_zeros()) as i128, 1 << 64) as u64;
        Self { first, stride, count, inverse }
    }

    /// All the indices of a range.
    pub fn of(range: Range<usize>) -> Self {
        if range.is_empty() { Self::EMPTY } else { Self::new(range.start, 1, range.end - 1) }
    }

    /// How many indices it has.
    pub fn count(self) -> usize {
        self.count
    }

    /// The place of an index in it. Multiplying and rotating divide exactly the multiples of the
    /// stride, and send all else past the end.
    #[inline]
    pub fn place(self, index: usize) -> Option<usize> {
        let distance = (index as u64).wrapping_sub(self.first as u64);
        let place = distance.wrapping_mul(self.inverse).rotate_right(self.stride.trailing_zeros());
        (place < self.count as u64).then_some(place as usize)
    }

    /// The least one that holds both, neither of which is empty.
    fn hull(self, other: Self) -> Self {
        let step = |it: Self| if it.count > 1 { it.stride as i128 } else { 0 };
        let last = |it: Self| it.first + it.stride * (it.count - 1);
        let stride = gcd(gcd(step(self), step(other)), self.first.abs_diff(other.first) as i128);
        Self::new(self.first.min(other.first), stride as usize, last(self).max(last(other)))
    }

    /// Two that hold a pair and this one too, with as few indices as any joining of two gives.
    pub(crate) fn added_to(self, [a, b]: [Self; 2]) -> [Self; 2] {
        let joined = |one: Self, other: Self| if one.count == 0 { other } else { one.hull(other) };
        let choices = match a.count {
            0 => return [self, b],
            _ => [
                [joined(b, a).hull(self), Self::EMPTY],
                [a.hull(self), b],
                [a, joined(b, self)],
                [joined(b, a), self],
            ],
        };
        choices.into_iter().min_by_key(|[a, b]| a.count.saturating_add(b.count)).unwrap_or([a, b])
    }
}

#[cfg(test)]
mod tests {
    use super::Progression;

    #[test]
    fn only_its_own_indices_have_a_place() {
        for (first, stride) in [(0, 1), (5, 7), (3, 24), (9, 64), (4, 0)] {
            let it = Progression::new(first, stride, 200);
            let own = Vec::from_iter((first..=200).step_by(if stride == 0 { 999 } else { stride }));
            for index in (0..400).chain([usize::MAX]) {
                assert_eq!(it.place(index), own.iter().position(|it| *it == index));
            }
        }
    }

    #[test]
    fn a_row_and_a_column_stay_two() {
        let (row, column) = (Progression::of(30..40), Progression::new(3, 10, 99));
        let both = [row, column, row, Progression::of(32..35), column]
            .into_iter()
            .fold([Progression::EMPTY; 2], |all, it| it.added_to(all));
        assert_eq!(both, [row, column]);
    }
}
