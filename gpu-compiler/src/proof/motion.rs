//! The numbers of a family of launches, as linear forms in the steps taken since its first.
//!
//! Each number is given as a pair: its value in the first launch, and its value one step earlier.

use super::form::LinearForm;
use super::knowledge::Knowledge;
use super::value::{Int, Known};
use crate::Type;
use crate::analysis::Interval;
use std::ops::Range;

pub struct Motion {
    /// It is the same for all the items of a launch.
    pub taken: Int,
}

impl Motion {
    pub fn new(knowledge: &mut Knowledge, steps: u64) -> Self {
        Self { taken: knowledge.somewhere_in(Interval::new(0, steps.into())) }
    }

    /// It may leave its type.
    pub fn number(&self, [first, before]: [i128; 2]) -> Int {
        let form = LinearForm::constant(first).plus(first - before, &self.taken.form);
        let last = first + (first - before) * self.taken.range.high;
        Int {
            form: form.expect("its numbers have 64 bits"),
            range: Interval::point(first).hull(Interval::point(last)),
        }
    }

    /// Any number in a range, with a symbol of its own unless it is constant.
    pub fn within(&self, knowledge: &mut Knowledge, ranges: [Range<usize>; 2]) -> Int {
        let low = self.number(ranges.each_ref().map(|it| it.start as i128));
        let high = self.number(ranges.each_ref().map(|it| it.end as i128 - 1));
        let any = knowledge.somewhere_in(Interval::new(low.range.low.max(0), high.range.high));
        if ranges[0].start != ranges[1].start {
            knowledge.assume_at_most(&low.form, &any.form);
        }
        if ranges[0].end != ranges[1].end {
            knowledge.assume_at_most(&any.form, &high.form);
        }
        any
    }

    /// Takes a value off the front of each list of words.
    pub fn value(&self, knowledge: &mut Knowledge, ty: &Type, words: &mut [&[u64]; 2]) -> Known {
        if let Type::Tuple(fields, _) = ty {
            return Known::Tuple(
                fields.iter().map(|it| self.value(knowledge, it, words)).collect(),
            );
        }
        match (words.each_mut().map(|words| Knowledge::exactly(ty, words)), ty.scalar()) {
            ([first, before], _) if first == before => first,
            ([Known::Int(first), Known::Int(before)], Some(ty)) => {
                let exact = self.number([first.range.low, before.range.low]);
                Known::Int(knowledge.wrapped(Some(exact), ty))
            }
            _ => Known::Nothing,
        }
    }
}
