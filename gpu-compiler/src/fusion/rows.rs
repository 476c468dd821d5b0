//! Cuts a group's launches into *rows*: like shares of each one's work-items, which need nothing of the
//! other rows. A GPU gives some rows to each of its groups, and the host to each of its threads.

use super::places::digits;
use super::{Group, Reason, Use};
use crate::analysis::Interval;
use crate::ir::ArrayId;
use crate::proof::gcd;
use std::ops::Range;

/// How launches fall into rows.
#[derive(Clone, PartialEq)]
pub struct Rows {
    /// How many there are.
    pub count: usize,
    /// The work-items that each member has in a row, but for the last rows. Their numbers follow each other.
    pub items: Vec<usize>,
    /// For each array, the elements of the first row, if each row has as many after those of the one before.
    pub regions: Vec<Option<Range<usize>>>,
}

impl Group<'_> {
    /// The most rows that the members can be cut into, which may be one.
    ///
    /// # Errors
    /// If a member's work-items depend on each other, or it has a reduction.
    pub fn rows(&self) -> Result<Rows, Reason> {
        self.check()?;
        if self.members.iter().any(|it| it.kernel.reduces()) {
            return Err(Reason::Reduction);
        }
        let (mut shared, mut count) = (Vec::new(), 0);
        for array in 0..self.arrays.len() {
            for Use { member, reach, .. } in self.conflicts(array)?.unwrap_or_default() {
                let last = |index| digits(index, member.size).last().map_or(1, |it| it.1);
                count = reach.indices.iter().map(last).fold(count, gcd);
                shared.push(array);
            }
        }
        let fewest = || self.members.iter().map(|it| it.items()).min().unwrap_or(1);
        let rows = self.in_rows(if count == 0 { fewest() } else { count as usize });
        let are_apart = shared.iter().all(|it| rows.regions[*it].is_some());
        Ok(if are_apart { rows } else { self.in_rows(1) })
    }

    fn in_rows(&self, count: usize) -> Rows {
        let items = self.members.iter().map(|it| it.items().div_ceil(count)).collect();
        let region = |array: ArrayId| match count {
            1 => Some(0..self.arrays[array].len),
            _ => region(&self.uses(array), count as i128),
        };
        Rows { count, items, regions: (0..self.arrays.len()).map(region).collect() }
    }
}

fn region(uses: &[Use], rows: i128) -> Option<Range<usize>> {
    let mut all: Option<(i128, Interval)> = None;
    for Use { member, reach, .. } in uses {
        for index in &reach.indices {
            let mut digits = digits(index, member.size);
            let last = digits.last_mut().filter(|it| it.1 % rows == 0)?;
            last.1 /= rows;
            let distance = last.0 * last.1;
            let within = digits.into_iter().fold(index.offsets, |sum, (stride, count)| {
                let far = stride * (count - 1);
                Interval::new(sum.low + far.min(0), sum.high + far.max(0))
            });
            let (common, hull) = all.get_or_insert((distance, within));
            *hull = (*common == distance).then(|| hull.hull(within))?;
        }
    }
    let (distance, Interval { low, high }) = all.filter(|it| it.1.high - it.1.low < it.0)?;
    // It starts as early as it can, so that a whole row is its own region.
    let start = (high + 1 - distance).max(0).min(low);
    Some(usize::try_from(start).ok()?..usize::try_from(start + distance).ok()?)
}
