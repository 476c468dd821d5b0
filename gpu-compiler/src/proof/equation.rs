//! Whether a sum of multiples of bounded integers can be zero.

use super::form::gcd;
use crate::analysis::Interval;
use crate::sorted::sort_by_key;
use smallvec::SmallVec;

/// The most values that are tried for one equation.
const MOST_TRIALS: usize = 256;

/// A factor, and the values of the integer that it multiplies.
pub type Term = (i128, Interval);

/// `stride` times a number from 0 to `steps`.
#[derive(Clone, Copy)]
struct Digit {
    stride: i128,
    steps: i128,
}

/// `false` only if no values make the sum zero.
pub fn may_be_zero(constant: i128, terms: impl IntoIterator<Item = Term>) -> bool {
    let solve = || {
        let (mut target, mut digits) = (constant.checked_neg()?, SmallVec::<[Digit; 8]>::new());
        for (factor, span) in terms {
            if span.low > span.high {
                return Some(false);
            }
            let least = if factor > 0 { span.low } else { span.high };
            target = target.checked_sub(factor.checked_mul(least)?)?;
            let digit = Digit { stride: factor.abs(), steps: span.high.checked_sub(span.low)? };
            digits.extend((digit.stride > 0 && digit.steps > 0).then_some(digit));
        }
        reaches(&joined(digits)?, target, &mut { MOST_TRIALS })
    };
    solve().unwrap_or(true)
}

/// In rising order. A digit joins a lesser one that fills the gaps between its values.
fn joined(mut digits: SmallVec<[Digit; 8]>) -> Option<SmallVec<[Digit; 8]>> {
    sort_by_key(&mut digits, |it| it.stride);
    let mut all = SmallVec::<[Digit; 8]>::new();
    for Digit { stride, steps } in digits {
        let fills = |it: &&mut Digit| stride % it.stride == 0 && it.steps >= stride / it.stride - 1;
        match all.iter_mut().find(fills) {
            Some(it) => it.steps = it.steps.checked_add(steps.checked_mul(stride / it.stride)?)?,
            None => all.push(Digit { stride, steps }),
        }
    }
    Some(all)
}

/// Tries each value of the greatest digit that leaves the others a multiple of their common divisor
/// within their reach. `None` if the trials or the numbers run out.
fn reaches(digits: &[Digit], target: i128, trials: &mut usize) -> Option<bool> {
    let [rest @ .., Digit { stride, steps }] = digits else { return Some(target == 0) };
    let reach = |sum: i128, it: &Digit| sum.checked_add(it.stride.checked_mul(it.steps)?);
    let least = -rest.iter().try_fold(0, reach)?.checked_sub(target)?.div_euclid(*stride);
    let (least, most) = (least.max(0), target.div_euclid(*stride).min(*steps));
    let unit = rest.iter().fold(0, |common, it| gcd(common, it.stride));
    let common = gcd(unit, *stride);
    if least > most || target % common != 0 || rest.is_empty() {
        return Some(least <= most && rest.is_empty());
    }
    let period = unit / common;
    let wanted = (target / common % period).checked_mul(inverse(stride / common, period))?;
    let mut value = least + (wanted - least).rem_euclid(period);
    while value <= most {
        *trials = trials.checked_sub(1)?;
        if reaches(rest, target - value * stride, trials)? {
            return Some(true);
        }
        value += period;
    }
    Some(false)
}

/// What a number must be multiplied by to leave 1, modulo one with which it has no common divisor.
pub fn inverse(number: i128, modulus: i128) -> i128 {
    let (mut remainders, mut factors) = ((number, modulus), (1, 0));
    while remainders.1 != 0 {
        let times = remainders.0 / remainders.1;
        remainders = (remainders.1, remainders.0 - times * remainders.1);
        factors = (factors.1, factors.0 - times * factors.1);
    }
    factors.0
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::proof::tests::Random;

    fn has_zero(sum: i128, terms: &[Term]) -> bool {
        let [(factor, span), rest @ ..] = terms else { return sum == 0 };
        (span.low..=span.high).any(|value| has_zero(sum + factor * value, rest))
    }

    #[test]
    fn small_equations_are_answered_exactly() {
        let (random, mut solved) = (&mut Random(1), 0);
        for _ in 0..5000 {
            let mut between = |low: i128, count| low + random.below(count) as i128;
            let terms = Vec::from_iter((0..between(0, 5)).map(|_| {
                let low = between(-3, 6);
                (between(-30, 61), Interval::new(low, between(low, 5)))
            }));
            let constant = between(-40, 81);
            let answer = may_be_zero(constant, terms.iter().copied());
            assert_eq!(answer, has_zero(constant, &terms), "{constant} + {terms:?}");
            solved += usize::from(answer);
        }
        assert!(solved > 250, "{solved}");
    }
}
