//! Multiplies out the arithmetic of sizes. Sizes wrap, so the laws of a ring hold whatever overflows.

use crate::analysis::Sum;
use crate::ir::{Element, Expr, ExprKind, VarId};
use crate::operations::Primitive;

/// The most terms, and the deepest chain of definitions, that are followed.
const MOST_FOLLOWED: usize = 16;

/// Each term is a product of atoms, which are given by their positions in order.
type Terms = Sum<Vec<usize>>;

/// A size as a sum of products.
#[derive(Default)]
pub struct Polynomial {
    /// Its terms. Each lists the atoms that it multiplies.
    pub sum: Terms,
    /// The parts that are no arithmetic, including those that have cancelled.
    pub atoms: Vec<Expr>,
    /// The callees of the operators that were taken for the primitives'.
    pub overloads: Vec<usize>,
}

/// Whether it is a sum, a difference or a product.
pub fn is_arithmetic(expr: &Expr) -> bool {
    use Primitive::*;
    matches!(&expr.kind, ExprKind::Op(op) if matches!(op.primitive, add | sub | mul))
}

/// Equality that ignores types, since one value may be read under several slots.
fn is_same(a: &Expr, b: &Expr) -> bool {
    match (&a.kind, &b.kind) {
        (ExprKind::Field(a, first), ExprKind::Field(b, second)) => first == second && is_same(a, b),
        (ExprKind::Load(a), ExprKind::Load(b)) => {
            let positions = |it: &Element| Vec::from_iter(it.fields.iter().map(|it| it.0));
            a.array == b.array && positions(a) == positions(b) && is_same(&a.index, &b.index)
        }
        (a, b) => a == b,
    }
}

fn product(a: Terms, b: Terms) -> Terms {
    let mut all = b.clone().times(a.constant);
    for (left, factor) in a.terms {
        all = all.plus(factor.wrapping_mul(b.constant), Sum::atom(left.clone()));
        for (right, other) in &b.terms {
            let mut term = [&left[..], right].concat();
            term.sort_unstable();
            all = all.plus(factor.wrapping_mul(*other), Sum::atom(term));
        }
    }
    all
}

impl Polynomial {
    /// `definition` gives the value of a variable that is to be looked through. `None` if there
    /// are too many terms.
    pub fn of<'a>(size: &Expr, definition: &dyn Fn(VarId) -> Option<&'a Expr>) -> Option<Self> {
        let mut found = Self::default();
        found.sum = found.expand(size, definition, 0)?;
        Some(found)
    }

    /// Whether an atom is in no term.
    pub fn has_cancelled(&self) -> bool {
        (0..self.atoms.len()).any(|at| self.sum.terms.iter().all(|term| !term.0.contains(&at)))
    }

    fn expand<'a>(
        &mut self,
        expr: &Expr,
        definition: &dyn Fn(VarId) -> Option<&'a Expr>,
        depth: usize,
    ) -> Option<Terms> {
        let all = match &expr.kind {
            ExprKind::Int(value) => Sum::constant(*value as i64),
            ExprKind::Var(var) if depth < MOST_FOLLOWED && definition(*var).is_some() => {
                self.expand(definition(*var)?, definition, depth + 1)?
            }
            ExprKind::Op(op) if depth < MOST_FOLLOWED && is_arithmetic(expr) => {
                self.overloads.extend(op.overload);
                let [a, b] = [0, 1].map(|at| self.expand(&op.operands[at], definition, depth + 1));
                match op.primitive {
                    Primitive::mul => product(a?, b?),
                    Primitive::sub => a?.plus(-1, b?),
                    _ => a?.plus(1, b?),
                }
            }
            _ => {
                let known = self.atoms.iter().position(|it| is_same(it, expr));
                self.atoms.extend(known.is_none().then(|| expr.clone()));
                Sum::atom(vec![known.unwrap_or(self.atoms.len() - 1)])
            }
        };
        (all.terms.len() + usize::from(all.constant != 0) <= MOST_FOLLOWED).then_some(all)
    }
}
