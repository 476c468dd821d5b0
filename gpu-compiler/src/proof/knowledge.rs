//! The symbols, and the facts that hold of them on the path being evaluated.
//!
//! A symbol's value never changes, so a fact stays true whatever happens to variables later.

use super::form::{LinearForm, Symbol, gcd};
use super::value::{Int, Known};
use crate::analysis::Interval;
use crate::{ScalarType, Type};

/// Only the latest facts are consulted, which bounds the cost of a proof.
const FACTS_CONSULTED: usize = 48;

#[derive(Default)]
pub struct Knowledge {
    symbols: Vec<Interval>,
    pub path: Path,
}

/// What holds only where control has reached.
#[derive(Default, Clone)]
pub struct Path {
    /// Forms of several symbols that are at most zero.
    facts: Vec<LinearForm>,
    /// The same of one symbol each, as the range that it is in.
    bounds: Vec<(Symbol, Interval)>,
    /// Quotients by constants, so that `i / n` and `i % n` share a symbol.
    pub quotients: Vec<(LinearForm, i128, Int)>,
}

impl Knowledge {
    fn new_symbol(&mut self, range: Interval) -> Symbol {
        self.symbols.push(range);
        self.symbols.len() - 1
    }

    pub fn somewhere_in(&mut self, range: Interval) -> Int {
        match range.exact() {
            Some(value) => Int::constant(value),
            None => Int { form: LinearForm::symbol(self.new_symbol(range)), range },
        }
    }

    /// Any value of a scalar type.
    pub fn any(&mut self, ty: Option<ScalarType>) -> Known {
        match ty {
            Some(ty) if ty.is_int() => Known::Int(self.somewhere_in(Interval::of_type(ty))),
            _ => Known::Nothing,
        }
    }

    /// The value that these words hold.
    pub fn exactly(ty: &Type, words: &mut &[u64]) -> Known {
        if let Type::Tuple(fields, _) = ty {
            return Known::Tuple(fields.iter().map(|field| Self::exactly(field, words)).collect());
        }
        match (ty.scalar(), words.split_off(..ty.word_count())) {
            (Some(ty), Some([word])) => Self::literal(ty, *word),
            _ => Known::Nothing,
        }
    }

    pub fn literal(ty: ScalarType, word: u64) -> Known {
        match ty {
            ScalarType::Bool => super::value::Truth::constant(ty.integer(word) != 0).into(),
            _ if ty.is_int() => Known::Int(Int::constant(ty.integer(word))),
            _ => Known::Nothing,
        }
    }

    /// Notes that `form <= 0`.
    pub fn assume(&mut self, form: Option<LinearForm>) {
        let Some(mut form) = form.filter(|form| !form.terms.is_empty()) else { return };
        let common = form.terms.iter().fold(0, |common, term| gcd(common, term.1));
        form.terms.iter_mut().for_each(|term| term.1 /= common);
        form.constant = -(-form.constant).div_euclid(common);
        match form.terms[..] {
            [(only, 1)] => self.path.bounds.push((only, Interval::new(i128::MIN, -form.constant))),
            [(only, _)] => self.path.bounds.push((only, Interval::new(form.constant, i128::MAX))),
            _ => self.path.facts.push(form),
        }
    }

    pub fn assume_all(&mut self, forms: &[LinearForm]) {
        forms.iter().for_each(|form| self.assume(Some(form.clone())));
    }

    pub fn assume_at_most(&mut self, small: &LinearForm, large: &LinearForm) {
        self.assume(small.plus(-1, large));
    }

    pub fn symbol_range(&self, symbol: Symbol) -> Interval {
        let latest = self.path.bounds.iter().rev().take(FACTS_CONSULTED);
        latest
            .filter(|it| it.0 == symbol)
            .fold(self.symbols[symbol], |range, it| range.narrowed(it.1))
    }

    fn highest_by_symbols(&self, form: &LinearForm) -> Option<i128> {
        form.terms.iter().try_fold(form.constant, |sum, &(symbol, factor)| {
            let range = self.symbol_range(symbol);
            sum.checked_add(factor.checked_mul(if factor > 0 { range.high } else { range.low })?)
        })
    }

    pub fn lowest_by_symbols(&self, form: &LinearForm) -> Option<i128> {
        self.highest_by_symbols(&form.times(-1)?)?.checked_neg()
    }

    /// An upper bound. Subtracting a multiple of a fact cannot lower a form, and may cancel symbols.
    pub fn highest(&self, form: &LinearForm) -> i128 {
        let mut best = self.highest_by_symbols(form).unwrap_or(i128::MAX);
        let mut current = form.clone();
        for fact in self.path.facts.iter().rev().take(FACTS_CONSULTED) {
            for &(symbol, factor) in fact.terms.iter().rev() {
                let times = current.factor(symbol) / factor;
                let rest = if times > 0 { current.plus(-times, fact) } else { None };
                // The newest symbol is worth cancelling even at no gain, since later facts may follow.
                let is_better = |bound: &i128| {
                    *bound < best
                        || (*bound == best && fact.terms.last() == Some(&(symbol, factor)))
                };
                if let Some(rest) = rest
                    && let Some(bound) = self.highest_by_symbols(&rest).filter(is_better)
                {
                    (best, current) = (bound, rest);
                    break;
                }
            }
        }
        best
    }

    pub fn form_range(&self, form: &LinearForm) -> Interval {
        if form.terms.is_empty() {
            return Interval::point(form.constant);
        }
        let negated_low = form.times(-1).map_or(i128::MAX, |negated| self.highest(&negated));
        Interval::new(negated_low.saturating_neg(), self.highest(form))
    }

    pub fn range(&self, int: &Int) -> Interval {
        int.range.narrowed(self.form_range(&int.form))
    }

    /// The value with all that the path says of it built in, so that it can leave the path.
    pub fn tightened(&self, value: &Known) -> Known {
        match value {
            Known::Int(int) => Known::Int(Int { form: int.form.clone(), range: self.range(int) }),
            Known::Tuple(fields) => {
                Known::Tuple(fields.iter().map(|it| self.tightened(it)).collect())
            }
            _ => value.clone(),
        }
    }

    /// A value that is either of two tightened ones.
    pub fn either(&mut self, a: &Known, b: &Known) -> Known {
        match (a, b) {
            (Known::Int(a), Known::Int(b)) if a.form == b.form => {
                Known::Int(Int { form: a.form.clone(), range: a.range.hull(b.range) })
            }
            (Known::Int(a), Known::Int(b)) => Known::Int(self.somewhere_in(a.range.hull(b.range))),
            (Known::Tuple(a), Known::Tuple(b)) => {
                Known::Tuple(a.iter().zip(b.iter()).map(|(a, b)| self.either(a, b)).collect())
            }
            _ if a == b => a.clone(),
            _ => Known::Nothing,
        }
    }
}
