//! What is known of an integer operation's result, and whether it can fault.

use super::form::LinearForm;
use super::knowledge::Knowledge;
use super::value::{Int, Truth};
use crate::ScalarType;
use crate::analysis::Interval;
use crate::operations::Primitive;

impl Knowledge {
    /// Whether a predicate could be true of these operands, which must be tightened.
    pub fn may_hold(&mut self, predicate: Primitive, ty: ScalarType, operands: &[Int]) -> bool {
        let limits = Interval::of_type(ty);
        let mut overflows = |operation| {
            !self.unwrapped(operation, ty, operands).is_some_and(|it| limits.covers(it.range))
        };
        match (predicate, operands) {
            (Primitive::add_overflows, _) => overflows(Primitive::add),
            (Primitive::sub_overflows, _) => overflows(Primitive::sub),
            (Primitive::mul_overflows, _) => overflows(Primitive::mul),
            (Primitive::neg_overflows, _) => overflows(Primitive::neg),
            (Primitive::shift_overflows, [_, count]) => !shift_counts(ty).covers(count.range),
            (Primitive::divides_by_zero, [_, divisor]) => divisor.range.contains(0),
            (Primitive::div_overflows, [a, b]) => {
                a.range.contains(limits.low) && b.range.contains(-1)
            }
            (Primitive::bounds_cross, [_, low, high]) => self.difference(low, high).high > 0,
            (_, [a, b]) => self.compare(predicate, a, b).is_none_or(|it| it.when(true).is_some()),
            _ => true,
        }
    }

    /// The result of an operation that cannot fault.
    pub fn apply(
        &mut self,
        primitive: Primitive,
        ty: ScalarType,
        result: ScalarType,
        operands: &[Int],
    ) -> Int {
        let exact = self.unwrapped(primitive, ty, operands);
        self.wrapped(exact, result)
    }

    /// What a mathematical result becomes in a type.
    pub fn wrapped(&mut self, exact: Option<Int>, ty: ScalarType) -> Int {
        match exact {
            Some(int) if Interval::of_type(ty).covers(int.range) => int,
            Some(int) if int.range.exact().is_some() => {
                Int::constant(ty.integer(int.range.low as u64))
            }
            _ => self.somewhere_in(Interval::of_type(ty)),
        }
    }

    /// `a + times * b`.
    pub fn sum(&mut self, a: &Int, times: i128, b: &Int) -> Option<Int> {
        let range = a.range.corners(b.range, |a, b| a.checked_add(b.checked_mul(times)?))?;
        let form = a.form.plus(times, &b.form)?;
        Some(Int { range: range.narrowed(self.form_range(&form)), form })
    }

    pub fn difference(&mut self, a: &Int, b: &Int) -> Interval {
        let by_ranges = Interval::new(a.range.low - b.range.high, a.range.high - b.range.low);
        self.sum(a, -1, b).map_or(by_ranges, |difference| difference.range)
    }

    /// The result as if the type had no limits.
    fn unwrapped(&mut self, primitive: Primitive, ty: ScalarType, operands: &[Int]) -> Option<Int> {
        let (zero, limits) = (Int::constant(0), Interval::of_type(ty));
        match (primitive, operands) {
            (Primitive::add | Primitive::offset, [a, b]) => self.sum(a, 1, b),
            (Primitive::sub, [a, b]) => self.sum(a, -1, b),
            (Primitive::guard, [a, _]) => Some(a.clone()),
            (Primitive::neg, [a]) => self.sum(&zero, -1, a),
            (Primitive::not, [a]) => self.sum(&Int::constant(limits.low + limits.high), -1, a),
            (Primitive::mul, [a, b]) => self.product(a, b),
            (
                Primitive::div | Primitive::div_euclid | Primitive::rem | Primitive::rem_euclid,
                [a, b],
            ) => self.division(primitive, a, b),
            (Primitive::div_ceil, [a, b]) => {
                let raised =
                    self.sum(a, 1, b).and_then(|it| self.sum(&it, -1, &Int::constant(1)))?;
                self.division(Primitive::div, &raised, b)
            }
            (
                Primitive::shl | Primitive::shr | Primitive::wrapping_shl | Primitive::wrapping_shr,
                [a, count],
            ) if shift_counts(ty).covers(count.range) => {
                let power =
                    self.somewhere_in(Interval::new(1 << count.range.low, 1 << count.range.high));
                if matches!(primitive, Primitive::shl | Primitive::wrapping_shl) {
                    self.product(a, &power)
                } else {
                    self.division(Primitive::div_euclid, a, &power)
                }
            }
            (Primitive::and | Primitive::or | Primitive::xor, [a, b]) => {
                self.bitwise(primitive, a, b)
            }
            (Primitive::min, [a, b]) => Some(self.extreme(true, a, b)),
            (Primitive::max, [a, b]) => Some(self.extreme(false, a, b)),
            (Primitive::clamp, [a, low, high]) => {
                let raised = self.extreme(false, a, low);
                Some(self.extreme(true, &raised, high))
            }
            (Primitive::abs | Primitive::unsigned_abs, [a]) => self.magnitude(a),
            (Primitive::abs_diff, [a, b]) => self.sum(a, -1, b).and_then(|it| self.magnitude(&it)),
            (Primitive::saturating_add | Primitive::saturating_sub, [a, b]) => {
                let exact =
                    self.sum(a, if primitive == Primitive::saturating_add { 1 } else { -1 }, b)?;
                let raised = self.extreme(false, &exact, &Int::constant(limits.low));
                Some(self.extreme(true, &raised, &Int::constant(limits.high)))
            }
            _ => None,
        }
    }

    fn product(&mut self, a: &Int, b: &Int) -> Option<Int> {
        match (a.range.exact(), b.range.exact()) {
            // A symbol that has one value on this path is kept, since it may tell work-items apart.
            (_, Some(factor)) if b.form.terms.is_empty() => self.sum(&Int::constant(0), factor, a),
            (Some(factor), _) => self.sum(&Int::constant(0), factor, b),
            (_, Some(factor)) => self.sum(&Int::constant(0), factor, a),
            _ => Some(self.somewhere_in(a.range.corners(b.range, i128::checked_mul)?)),
        }
    }

    fn division(&mut self, primitive: Primitive, a: &Int, b: &Int) -> Option<Int> {
        if b.range.contains(0) {
            return None;
        }
        let is_euclidean = matches!(primitive, Primitive::div_euclid | Primitive::rem_euclid);
        let is_floor = b.range.low > 0 && (is_euclidean || a.range.low >= 0);
        if let Some(divisor) = b.range.exact().filter(|_| is_floor) {
            let quotient = self.floor_quotient(a, divisor);
            if matches!(primitive, Primitive::div | Primitive::div_euclid) {
                return Some(quotient);
            }
            let remainder = self.sum(a, -divisor, &quotient)?;
            return Some(Int {
                range: Interval::new(0, divisor - 1).narrowed(remainder.range),
                ..remainder
            });
        }
        let largest = b.range.low.abs().max(b.range.high.abs()) - 1;
        let range = match (primitive, a.range.exact().zip(b.range.exact())) {
            (Primitive::div, _) => a.range.corners(b.range, i128::checked_div)?,
            (Primitive::div_euclid, _) => a.range.corners(b.range, i128::checked_div_euclid)?,
            (Primitive::rem, Some((a, b))) => Interval::point(a % b),
            (Primitive::rem, None) => {
                Interval::new(a.range.low.clamp(-largest, 0), a.range.high.clamp(0, largest))
            }
            _ => Interval::new(0, largest),
        };
        Some(self.somewhere_in(range))
    }

    /// `a / divisor`, rounded down, for a positive divisor.
    fn floor_quotient(&mut self, a: &Int, divisor: i128) -> Int {
        let range =
            Interval::new(a.range.low.div_euclid(divisor), a.range.high.div_euclid(divisor));
        if a.form.terms.iter().all(|term| term.1 % divisor == 0) {
            let terms =
                a.form.terms.iter().map(|&(symbol, factor)| (symbol, factor / divisor)).collect();
            return Int {
                form: LinearForm { constant: a.form.constant.div_euclid(divisor), terms },
                range,
            };
        }
        let mut quotients = self.path.quotients.iter();
        if let Some((.., known)) = quotients.find(|(form, by, _)| *form == a.form && *by == divisor)
        {
            return Int { form: known.form.clone(), range: range.narrowed(known.range) };
        }
        let quotient = self.somewhere_in(range);
        if let Some(remainder) = a.form.plus(-divisor, &quotient.form) {
            self.assume(remainder.times(-1));
            self.assume(remainder.shifted(1 - divisor));
        }
        self.path.quotients.push((a.form.clone(), divisor, quotient.clone()));
        quotient
    }

    fn bitwise(&mut self, primitive: Primitive, a: &Int, b: &Int) -> Option<Int> {
        if let Some((a, b)) = a.range.exact().zip(b.range.exact()) {
            return Some(Int::constant(match primitive {
                Primitive::and => a & b,
                Primitive::or => a | b,
                _ => a ^ b,
            }));
        }
        let natural_highs = [a, b].map(|it| (it.range.low >= 0).then_some(it.range.high));
        if primitive == Primitive::and {
            for (value, mask) in [(a, b), (b, a)] {
                if let Some(mask) =
                    mask.range.exact().filter(|mask| *mask > 0 && (mask + 1) & mask == 0)
                {
                    return self.division(Primitive::rem_euclid, value, &Int::constant(mask + 1));
                }
            }
            return Some(
                self.somewhere_in(Interval::new(0, natural_highs.into_iter().flatten().min()?)),
            );
        }
        // Bits that fill the zeros of a multiple are added to it.
        for (multiple, bits) in [(a, b), (b, a)].into_iter().filter(|(_, bits)| bits.range.low >= 0)
        {
            let unit = ((bits.range.high + 1) as u128).next_power_of_two() as i128;
            let LinearForm { constant, terms } = &multiple.form;
            if constant % unit == 0 && terms.iter().all(|term| term.1 % unit == 0) {
                return self.sum(multiple, 1, bits);
            }
        }
        let (a, b) = (natural_highs[0]?, natural_highs[1]?);
        let all_ones = ((a.max(b) + 1) as u128).next_power_of_two() as i128 - 1;
        Some(self.somewhere_in(Interval::new(0, all_ones.min(a + b))))
    }

    fn extreme(&mut self, is_min: bool, a: &Int, b: &Int) -> Int {
        let difference = self.difference(a, b);
        if difference.high <= 0 || difference.low >= 0 {
            return if (difference.high <= 0) == is_min { a.clone() } else { b.clone() };
        }
        let pick = if is_min { i128::min } else { i128::max };
        let range = Interval::new(pick(a.range.low, b.range.low), pick(a.range.high, b.range.high));
        let result = self.somewhere_in(range);
        for operand in [a, b] {
            let (small, large) = if is_min { (&result, operand) } else { (operand, &result) };
            self.assume_at_most(&small.form, &large.form);
        }
        result
    }

    fn magnitude(&mut self, a: &Int) -> Option<Int> {
        let Interval { low, high } = a.range;
        match (low >= 0, high <= 0) {
            (true, _) => Some(a.clone()),
            (_, true) => self.sum(&Int::constant(0), -1, a),
            _ => Some(self.somewhere_in(Interval::new(0, high.max(-low)))),
        }
    }

    /// `None` if `primitive` is no comparison.
    pub fn compare(&mut self, primitive: Primitive, a: &Int, b: &Int) -> Option<Truth> {
        Some(match primitive {
            Primitive::le => self.at_most(a, b),
            Primitive::ge => self.at_most(b, a),
            Primitive::gt => self.at_most(a, b).not(),
            Primitive::lt => self.at_most(b, a).not(),
            Primitive::eq => self.at_most(a, b).and(&self.at_most(b, a)),
            Primitive::ne => self.compare(Primitive::eq, a, b)?.not(),
            _ => return None,
        })
    }

    fn at_most(&mut self, a: &Int, b: &Int) -> Truth {
        let (range, difference) = (self.difference(a, b), a.form.plus(-1, &b.form));
        let opposite = difference.as_ref().and_then(|it| it.times(-1)?.shifted(1));
        Truth([
            (range.high > 0).then(|| opposite.into_iter().collect()),
            (range.low <= 0).then(|| difference.into_iter().collect()),
        ])
    }
}

fn shift_counts(ty: ScalarType) -> Interval {
    Interval::new(0, i128::from(ty.bits()) - 1)
}
