//! Sets of places that are quick to test for overlap, however many uses they were made of.
#![deny(unsafe_code)]

use std::ops::Range;

/// Ranges in rising order, of which none is empty and no two touch.
pub struct Spans<P>(Vec<Range<P>>);

impl<P: Copy + Ord> Spans<P> {
    pub fn of(ranges: impl Iterator<Item = Range<P>>) -> Self {
        let mut all = Vec::from_iter(ranges.filter(|it| !it.is_empty()));
        all.sort_unstable_by_key(|it| it.start);
        all.dedup_by(|next, kept| {
            let joins = next.start <= kept.end;
            if joins {
                kept.end = kept.end.max(next.end);
            }
            joins
        });
        Self(all)
    }

    /// Looks each span of the smaller set up in the larger.
    pub fn overlaps(&self, other: &Self) -> bool {
        let (few, many) = if self.0.len() <= other.0.len() { (self, other) } else { (other, self) };
        few.0.iter().any(|span| {
            let next = many.0.get(many.0.partition_point(|it| it.end <= span.start));
            next.is_some_and(|it| it.start < span.end)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Spans;
    use std::cell::Cell;
    use std::cmp::Ordering;
    use std::ops::Range;

    #[test]
    fn sets_overlap_just_if_two_of_their_ranges_share_a_place() {
        let ranges = || (0..5).flat_map(|start| (start..5).map(move |end| start..end));
        let pairs = || ranges().flat_map(|one| ranges().map(move |other| [one.clone(), other]));
        let holds = |set: &[Range<u8>], place| set.iter().any(|it| it.contains(&place));
        for (one, other) in pairs().flat_map(|one| pairs().map(move |it| (one.clone(), it))) {
            let [a, b] = [&one, &other].map(|it| Spans::of(it.iter().cloned()));
            let share = (0..5).any(|place| holds(&one, place) && holds(&other, place));
            assert_eq!(a.overlaps(&b), share, "{one:?}, {other:?}");
        }
    }

    thread_local!(static COMPARISONS: Cell<usize> = const { Cell::new(0) });

    #[derive(Clone, Copy, PartialEq, Eq)]
    struct Counted(usize);

    impl Ord for Counted {
        fn cmp(&self, other: &Self) -> Ordering {
            COMPARISONS.set(COMPARISONS.get() + 1);
            self.0.cmp(&other.0)
        }
    }

    impl PartialOrd for Counted {
        fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
            Some(self.cmp(other))
        }
    }

    #[test]
    fn two_long_plans_take_few_comparisons_for_each_use() {
        const USES: usize = 6000;
        let [even, odd] = [0, 1].map(|first| {
            let starts = (0..USES).map(|at| at * 7919 % USES * 2 + first);
            Spans::of(starts.map(|start| Counted(start)..Counted(start + 1)))
        });
        assert!(!even.overlaps(&odd));
        assert!(COMPARISONS.get() < 30 * 2 * USES, "{}", COMPARISONS.get());
    }
}
