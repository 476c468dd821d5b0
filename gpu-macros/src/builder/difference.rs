//! Works out the length of `a[i * n..(i + 1) * n]` as `n`, so that loops over such rows are seen to
//! be alike in every work-item. Sizes wrap, so the laws of a ring hold whatever overflows.

use super::Builder;
use super::types::Guess;
use crate::ir::{Expr, ExprKind, Op, VarId};
use crate::operations::Primitive;
use gpu_compiler::ScalarType;
use std::collections::BTreeMap;

/// The most terms, and the deepest chain of definitions, that are followed.
const MOST: usize = 16;

/// A factor for each product of atoms, which are given by their positions.
type Polynomial = BTreeMap<Vec<usize>, u64>;

#[derive(Default)]
struct Expansion {
    atoms: Vec<Expr>,
    /// The callees of the operators that were taken for the primitives'.
    overloads: Vec<usize>,
}

fn arithmetic(expr: &Expr) -> Option<&Op> {
    let ExprKind::Op(op) = &expr.kind else { return None };
    matches!(op.primitive, Primitive::add | Primitive::sub | Primitive::mul).then_some(op)
}

fn add(into: &mut Polynomial, term: Vec<usize>, factor: u64) {
    let sum = into.remove(&term).unwrap_or(0).wrapping_add(factor);
    into.extend((sum != 0).then_some((term, sum)));
}

/// Equality that ignores types, since one value may be read under several slots.
fn is_same(a: &Expr, b: &Expr) -> bool {
    match (&a.kind, &b.kind) {
        (ExprKind::Field(a, first), ExprKind::Field(b, second)) => first == second && is_same(a, b),
        (ExprKind::Load(a), ExprKind::Load(b)) => {
            let positions =
                |it: &crate::ir::Element| Vec::from_iter(it.fields.iter().map(|it| it.0));
            a.array == b.array && positions(a) == positions(b) && is_same(&a.index, &b.index)
        }
        (a, b) => a == b,
    }
}

impl Builder {
    /// Notes the value of a variable that never changes, if it is arithmetic on others like it.
    pub(super) fn define(&mut self, var: VarId, value: &Expr) {
        if value.all(&|part| arithmetic(part).is_some() || self.is_stable(part)) {
            self.definitions.insert(var, value.clone());
        }
    }

    fn expand(&self, expr: &Expr, depth: usize, found: &mut Expansion) -> Option<Polynomial> {
        let mut all = Polynomial::new();
        let definition = expr.variable().and_then(|var| self.definitions.get(&var));
        match (&expr.kind, arithmetic(expr), definition) {
            (ExprKind::Int(value), ..) => add(&mut all, Vec::new(), *value as u64),
            (ExprKind::Var(_), _, Some(value)) if depth < MOST => {
                return self.expand(value, depth + 1, found);
            }
            (_, Some(op), _) if depth < MOST => {
                found.overloads.extend(op.overload);
                let [a, b] = [0, 1].map(|at| self.expand(&op.operands[at], depth + 1, found));
                let (a, b) = (a?, b?);
                if op.primitive == Primitive::mul {
                    for ((left, x), (right, y)) in
                        a.iter().flat_map(|a| b.iter().map(move |b| (a, b)))
                    {
                        let mut term = [&left[..], right].concat();
                        term.sort_unstable();
                        add(&mut all, term, x.wrapping_mul(*y));
                    }
                } else {
                    let sign = if op.primitive == Primitive::sub { u64::MAX } else { 1 };
                    all = a;
                    b.into_iter()
                        .for_each(|(term, factor)| add(&mut all, term, factor.wrapping_mul(sign)));
                }
            }
            _ => {
                let known = found.atoms.iter().position(|it| is_same(it, expr));
                found.atoms.extend(known.is_none().then(|| expr.clone()));
                add(&mut all, vec![known.unwrap_or(found.atoms.len() - 1)], 1);
            }
        }
        (all.len() <= MOST).then_some(all)
    }

    /// `end - start` of two sizes, if an atom cancels in it.
    pub(super) fn simpler_difference(&mut self, end: &Expr, start: &Expr) -> Option<Expr> {
        let (mut found, plain) =
            (Expansion::default(), self.compute(Primitive::sub, [end.clone(), start.clone()]));
        let terms = self.expand(&plain, 0, &mut found)?;
        let is_left = |at: usize| terms.keys().any(|term| term.contains(&at));
        let atoms = || found.atoms.iter().enumerate();
        if atoms().all(|(at, _)| is_left(at)) {
            return None;
        }
        found.overloads.into_iter().for_each(|callee| self.guess(Guess::IsBuiltin(callee)));
        let mut sum = self.size(0);
        for (term, factor) in terms {
            let is_negative = factor > u64::MAX / 2;
            let factor = if is_negative { factor.wrapping_neg() } else { factor };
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
