//! Sums of multiples, in arithmetic that wraps.

/// A constant plus multiples of atoms.
#[derive(Clone)]
pub struct Sum<Atom> {
    /// What it is where every atom is zero.
    pub constant: i64,
    /// Each atom once, with a factor that is not zero.
    pub terms: Vec<(Atom, i64)>,
}

impl<Atom: PartialEq> Sum<Atom> {
    pub(crate) fn constant(constant: i64) -> Self {
        Self { constant, terms: Vec::new() }
    }

    pub(crate) fn atom(atom: Atom) -> Self {
        Self { constant: 0, terms: vec![(atom, 1)] }
    }

    /// `self + times * other`.
    pub(crate) fn plus(mut self, times: i64, other: Self) -> Self {
        self.constant = self.constant.wrapping_add(times.wrapping_mul(other.constant));
        for (atom, factor) in other.terms {
            let added = times.wrapping_mul(factor);
            match self.terms.iter_mut().find(|term| term.0 == atom) {
                Some(term) => term.1 = term.1.wrapping_add(added),
                None => self.terms.push((atom, added)),
            }
        }
        self.terms.retain(|term| term.1 != 0);
        self
    }

    pub(crate) fn factor(&self, atom: &Atom) -> i64 {
        self.terms.iter().find(|term| term.0 == *atom).map_or(0, |term| term.1)
    }

    pub(crate) fn times(self, factor: i64) -> Self {
        Self::constant(0).plus(factor, self)
    }
}

impl<Atom: PartialEq> Default for Sum<Atom> {
    fn default() -> Self {
        Self::constant(0)
    }
}
