//! Which elements of an array two work-items may both touch, while one of them writes.

use super::equation::{Term, may_be_zero};
use super::form::{Symbol, gcd};
use super::progression::Progression;
use crate::analysis::Interval;
use smallvec::SmallVec;
use std::ops::Range;

/// With more pairs of accesses than this, all the elements that they touch are in doubt.
const MOST_PAIRS: usize = 20_000;

/// The index of one access, as a sum, and the part of the element that it reaches.
#[derive(Clone, PartialEq)]
pub struct Shape {
    pub constant: i128,
    /// The ids of the group and then those within it, each with the values that reach the access.
    /// A kernel without groups has each item in a group of its own.
    pub ids: SmallVec<[Term; 6]>,
    /// The pass and the like, which are the same for all items that run together.
    pub common: SmallVec<[Term; 2]>,
    pub others: SmallVec<[(Symbol, Term); 3]>,
    pub quotients: Vec<Quotient>,
    /// It lies within the array.
    pub range: Interval,
    pub fields: SmallVec<[usize; 2]>,
    pub writes: bool,
}

/// A symbol that stands for an id divided by a constant.
#[derive(Clone, Copy, PartialEq)]
pub struct Quotient {
    /// A position in [`Shape::ids`].
    pub id: usize,
    pub divisor: i128,
    pub symbol: Symbol,
    pub span: Interval,
    pub remainder: Interval,
}

/// The elements of one array on which work-items may collide.
#[derive(Clone)]
pub struct Doubt {
    /// The array's position among the kernel's.
    pub array: usize,
    /// Each such element is in one of these.
    pub elements: [Progression; 2],
    /// The stores that may collide, if they are known.
    writers: Option<Vec<Shape>>,
}

fn negated((factor, span): Term) -> Term {
    (-factor, span)
}

impl Shape {
    fn terms(&self) -> impl Iterator<Item = Term> {
        self.ids.iter().chain(&self.common).copied().chain(self.others.iter().map(|it| it.1))
    }

    /// Whether two different items may reach the same part of one element through the two.
    fn may_meet(&self, other: &Self) -> bool {
        let is_same_part = self.fields.iter().zip(&other.fields).all(|(a, b)| a == b);
        let halves = |it: &Quotient| Some((self.divided(it)?, other.divided(it)?));
        is_same_part
            && self.range.low.max(other.range.low) <= self.range.high.min(other.range.high)
            && self.may_equal(other)
            && (self.quotients.iter().chain(&other.quotients).filter_map(halves))
                .all(|(one, other)| one.may_equal(&other))
    }

    fn may_equal(&self, other: &Self) -> bool {
        let common = self.common.iter().zip(&other.common).map(|(a, b)| (a.0 - b.0, a.1));
        let others = self.others.iter().map(|it| it.1);
        let rest = common.chain(others).chain(other.others.iter().map(|it| negated(it.1)));
        let pairs = self.ids.iter().copied().zip(other.ids.iter().copied());
        // The id at `differs` is the other's plus a number within `distance`.
        let is_solved = |differs: usize, distance: Interval| {
            let ids =
                pairs.clone().enumerate().flat_map(|(at, (own, other))| match at == differs {
                    true => [(own.0 - other.0, other.1), (own.0, distance)],
                    false => [own, negated(other)],
                });
            may_be_zero(self.constant - other.constant, ids.chain(rest.clone()))
        };
        is_solved(usize::MAX, Interval::point(0))
            && pairs.clone().enumerate().any(|(at, ((_, own), (_, other)))| {
                let (least, most) = (own.low - other.high, own.high - other.low);
                (most > 0 && is_solved(at, Interval::new(least.max(1), most)))
                    || (least < 0 && is_solved(at, Interval::new(least, most.min(-1))))
            })
    }

    /// The same with two ids in place of one: its remainder and its quotient.
    fn divided(&self, &Quotient { id, divisor, .. }: &Quotient) -> Option<Self> {
        let (mut shape, (factor, span)) = (self.clone(), self.ids[id]);
        let mut remainder = Interval::new(0, divisor - 1);
        let mut quotient =
            (factor.checked_mul(divisor)?, Interval::new(span.low / divisor, span.high / divisor));
        for own in self.quotients.iter().filter(|it| (it.id, it.divisor) == (id, divisor)) {
            (remainder, quotient.1) =
                (remainder.narrowed(own.remainder), quotient.1.narrowed(own.span));
            if let Some(at) = shape.others.iter().position(|it| it.0 == own.symbol) {
                quotient.0 = quotient.0.checked_add(shape.others.remove(at).1.0)?;
            }
        }
        shape.ids[id].1 = remainder;
        shape.ids.push(quotient);
        (quotient.0.unsigned_abs() < 1 << 120).then_some(shape)
    }

    /// The indices that it can have within a range, if there are any.
    fn indices(&self, Interval { low, high }: Interval) -> Option<Progression> {
        let steps = self.terms().filter(|it| it.1.exact().is_none());
        let stride = steps.fold(0, |common, it| gcd(common, it.0));
        let add = |sum: i128, (factor, span): Term| sum.checked_add(factor.checked_mul(span.low)?);
        let (stride, first) = match self.terms().try_fold(self.constant, add) {
            Some(one) if stride > 0 => (stride, low + (one % stride - low).rem_euclid(stride)),
            _ => (1, low),
        };
        let stride = usize::try_from(stride).unwrap_or(0);
        (first <= high).then(|| Progression::new(first as usize, stride, high as usize))
    }

    /// A box that holds the groups which may reach one of the elements, if any may.
    fn groups_at(&self, elements: Progression) -> Option<[Range<usize>; 3]> {
        let places = (-(elements.stride as i128), Interval::new(0, elements.count as i128 - 1));
        let is_reached = |shape: &Self| {
            may_be_zero(self.constant - elements.first as i128, shape.terms().chain([places]))
        };
        let mut shape = is_reached(self).then(|| self.clone())?;
        for (at, is_low) in (0..3).flat_map(|at| [(at, true), (at, false)]) {
            // Cuts off as much of one end as reaches nothing.
            let mut kept = shape.ids[at].1;
            let mut cut = (kept.high - kept.low + 1) / 2;
            while cut > 0 {
                let (end, rest) = match is_low {
                    true => (kept.low..kept.low + cut, kept.low + cut..kept.high + 1),
                    false => (kept.high + 1 - cut..kept.high + 1, kept.low..kept.high + 1 - cut),
                };
                shape.ids[at].1 = Interval::new(end.start, end.end - 1);
                match rest.is_empty() || is_reached(&shape) {
                    true => cut /= 2,
                    false => kept = Interval::new(rest.start, rest.end - 1),
                }
            }
            shape.ids[at].1 = kept;
        }
        Some([0, 1, 2].map(|at| shape.ids[at].1).map(|it| it.low as usize..it.high as usize + 1))
    }
}

impl Doubt {
    /// Every element of a range.
    pub fn whole(array: usize, window: Range<usize>) -> Self {
        Self { array, elements: [Progression::of(window), Progression::EMPTY], writers: None }
    }

    /// Compares each store with each access. `None` if no two can collide.
    pub(super) fn among(array: usize, shapes: &[Shape], window: Range<usize>) -> Option<Self> {
        let stores = || shapes.iter().filter(|it| it.writes);
        if stores().count() * shapes.len() > MOST_PAIRS {
            return Some(Self::whole(array, window));
        }
        let (mut elements, mut writers) = ([Progression::EMPTY; 2], Vec::new());
        for store in stores() {
            let mut collides = false;
            for other in shapes.iter().filter(|other| store.may_meet(other)) {
                let range = store.range.narrowed(other.range);
                if let Some((own, others)) = store.indices(range).zip(other.indices(range)) {
                    elements =
                        if own.count < others.count { own } else { others }.added_to(elements);
                    collides = true;
                }
            }
            writers.extend(collides.then(|| store.clone()));
        }
        (!writers.is_empty()).then_some(Self { array, elements, writers: Some(writers) })
    }

    /// How many elements are in doubt, counting twice those that are in both progressions.
    pub fn count(&self) -> usize {
        self.elements[0].count + self.elements[1].count
    }

    /// The place of an element among those.
    #[inline]
    pub fn place(&self, index: usize) -> Option<usize> {
        let [first, second] = self.elements;
        first.place(index).or_else(|| Some(first.count + second.place(index)?))
    }

    /// In a kernel without groups: boxes that hold each work-item whose stores may collide. `None`
    /// if they are not known.
    pub fn suspects(&self) -> Option<Vec<[Range<usize>; 3]>> {
        let boxes = self.writers.as_ref()?.iter().flat_map(|writer| {
            let elements = self.elements.into_iter().filter(|it| it.count > 0);
            elements.filter_map(|it| writer.groups_at(it))
        });
        Some(boxes.collect())
    }
}
