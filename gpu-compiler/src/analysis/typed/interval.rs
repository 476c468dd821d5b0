//! Ranges of exact integers.

use crate::ScalarType;

/// The integers from `low` to `high`, both included.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    pub low: i128,
    pub high: i128,
}

impl Interval {
    pub fn new(low: i128, high: i128) -> Self {
        Self { low, high }
    }

    pub fn point(value: i128) -> Self {
        Self::new(value, value)
    }

    pub fn of_type(ty: ScalarType) -> Self {
        let (low, high) = ty.limits();
        Self::new(low, high)
    }

    pub fn exact(self) -> Option<i128> {
        (self.low == self.high).then_some(self.low)
    }

    pub fn contains(self, value: i128) -> bool {
        self.low <= value && value <= self.high
    }

    pub fn covers(self, other: Self) -> bool {
        self.low <= other.low && other.high <= self.high
    }

    pub fn hull(self, other: Self) -> Self {
        Self::new(self.low.min(other.low), self.high.max(other.high))
    }

    /// The common part. If there is none the code cannot be reached, so any answer is right.
    pub fn narrowed(self, other: Self) -> Self {
        let common = Self::new(self.low.max(other.low), self.high.min(other.high));
        if common.low <= common.high { common } else { self }
    }

    /// The range of a function that has its extremes at the corners.
    pub fn corners(self, other: Self, of: impl Fn(i128, i128) -> Option<i128>) -> Option<Self> {
        let at = |a, b| of(a, b).map(Self::point);
        let low_side = at(self.low, other.low)?.hull(at(self.low, other.high)?);
        Some(low_side.hull(at(self.high, other.low)?).hull(at(self.high, other.high)?))
    }
}
