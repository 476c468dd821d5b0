//! Linear forms over unknown integers. Arithmetic that would not fit in an `i128` gives `None`.

use smallvec::SmallVec;

/// An unknown integer. Later ones have higher numbers.
pub type Symbol = usize;

/// A constant plus multiples of symbols.
#[derive(Clone, Debug, PartialEq, Default)]
pub struct LinearForm {
    pub constant: i128,
    /// In the order of the symbols, with no zero factor.
    pub terms: SmallVec<[(Symbol, i128); 3]>,
}

impl LinearForm {
    pub fn constant(constant: i128) -> Self {
        Self { constant, terms: SmallVec::new() }
    }

    pub fn symbol(symbol: Symbol) -> Self {
        Self { constant: 0, terms: smallvec::smallvec![(symbol, 1)] }
    }

    pub fn factor(&self, symbol: Symbol) -> i128 {
        self.terms.iter().find(|term| term.0 == symbol).map_or(0, |term| term.1)
    }

    /// `self + times * other`.
    pub fn plus(&self, times: i128, other: &Self) -> Option<Self> {
        let mut sum = self.clone();
        sum.constant = sum.constant.checked_add(times.checked_mul(other.constant)?)?;
        for &(symbol, factor) in &other.terms {
            let added = times.checked_mul(factor)?;
            match sum.terms.binary_search_by_key(&symbol, |term| term.0) {
                Ok(at) => sum.terms[at].1 = sum.terms[at].1.checked_add(added)?,
                Err(at) => sum.terms.insert(at, (symbol, added)),
            }
        }
        sum.terms.retain(|term| term.1 != 0);
        // Far from the ends of `i128`, so that negating and rounding cannot overflow.
        let is_modest = |value: i128| value.unsigned_abs() < 1 << 120;
        (is_modest(sum.constant) && sum.terms.iter().all(|term| is_modest(term.1))).then_some(sum)
    }

    pub fn times(&self, factor: i128) -> Option<Self> {
        Self::default().plus(factor, self)
    }

    pub fn shifted(&self, by: i128) -> Option<Self> {
        self.plus(by, &Self::constant(1))
    }
}

/// The greatest common divisor, which is never negative.
pub fn gcd(mut a: i128, mut b: i128) -> i128 {
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a.abs()
}
