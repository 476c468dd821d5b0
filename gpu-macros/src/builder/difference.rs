//! Works out the length of `a[i * n..(i + 1) * n]` as `n`, so that loops over such rows are seen to
//! be alike in every work-item.

use super::{Builder, Guess};
use crate::ir::{Expr, VarId};
use crate::operations::Primitive;
use gpu_compiler::ScalarType;
use gpu_compiler::analysis::host::{Polynomial, is_arithmetic};

impl Builder {
    /// Notes the value of a variable that never changes, if it is arithmetic on others like it.
    pub(super) fn define(&mut self, var: VarId, value: &Expr) {
        if value.all(&|part| is_arithmetic(part) || self.is_stable(part)) {
            self.definitions.insert(var, value.clone());
        }
    }

    /// `end - start` of two sizes, if an atom cancels in it.
    pub(super) fn simpler_difference(&mut self, end: &Expr, start: &Expr) -> Option<Expr> {
        let plain = self.compute(Primitive::sub, [end.clone(), start.clone()]);
        let found = Polynomial::of(&plain, &|var| self.definitions.get(&var))
            .filter(Polynomial::has_cancelled)?;
        found.overloads.into_iter().for_each(|callee| self.guess(Guess::IsBuiltin(callee)));
        let (mut sum, mut terms) = (self.size(0), found.sum.terms);
        terms.extend((found.sum.constant != 0).then_some((Vec::new(), found.sum.constant)));
        terms.sort();
        for (term, factor) in terms {
            let (is_negative, factor) = (factor < 0, factor.unsigned_abs());
            let mut parts: Vec<Expr> = term
                .iter()
                .map(|at| self.cast_to_scalar(found.atoms[*at].clone(), ScalarType::Usize))
                .collect();
            parts.extend(
                (factor != 1 || parts.is_empty())
                    .then(|| self.literal(ScalarType::Usize, factor.into())),
            );
            let product = parts.into_iter().reduce(|a, b| self.compute(Primitive::mul, [a, b]))?;
            sum = if is_negative {
                self.compute(Primitive::sub, [sum, product])
            } else {
                self.size_sum(sum, product)
            };
        }
        Some(sum)
    }

    /// `end - start`, of sizes that can be read again.
    pub fn difference(&mut self, end: Expr, start: Expr) -> Expr {
        if start.as_int() == Some(0) {
            return end;
        }
        self.simpler_difference(&end, &start)
            .unwrap_or_else(|| self.compute(Primitive::sub, [end, start]))
    }
}
