//! Turns a search for the best iteration of a loop into a total, whose order is free.
//!
//! A search keeps some variables of the first or last iteration whose key is the greatest or least.
//! The total is the greatest of the keys, each with its place in its low bits. The loop as written
//! then runs just that iteration, or all of them if a NaN could have upset the order.

use super::effect::{Effect, folded};
use crate::ScalarType;
use crate::ir::exprs::{bytes_of, is_speculatable, small, substitute};
use crate::ir::*;
use crate::operations::Primitive::{self, *};
use crate::passes::typed::nest::{Nest, indices};

/// How an iteration's key stands to the one that is kept.
#[derive(Clone, Copy, PartialEq)]
enum Outcome {
    Less,
    Equal,
    Greater,
    Unordered,
}

struct Search {
    /// The part of an iteration that needs nothing of earlier ones.
    free: Block,
    key: Expr,
    /// Whether the iteration takes part.
    competes: Expr,
    wants_least: bool,
    wants_last: bool,
    /// Whether an iteration whose key is NaN changes nothing.
    skips_nan: bool,
}

pub fn make_totals(nest: &mut Nest, body: &mut Block) {
    rewrite_stmts(body, &mut |stmt, block| {
        let is_counted = |end: &Expr| nest.ranges.of(end).high <= i32::MAX.into();
        if nest.shared_iterations(&stmt).is_some_and(is_counted)
            && let Stmt::For(steps, iteration) = &stmt
            && let Some(search) = Search::of(nest, steps, iteration)
        {
            return search.write(nest, steps, iteration, block);
        }
        block.push(stmt);
    });
}

/// The variable's new value if an iteration changes it, and the condition for that.
fn change(value: &Expr, old: &Expr) -> Option<(Option<Expr>, Expr)> {
    match (&value.kind, value.operands()) {
        _ if value == old => Some((None, Expr::bool(false))),
        (ExprKind::Select(_), [condition, then, otherwise]) if value.contains(old) => {
            let (then, otherwise) = (change(then, old)?, change(otherwise, old)?);
            let new = match (then.0, otherwise.0) {
                (Some(one), Some(other)) => Some((one == other).then_some(one)?),
                (one, other) => one.or(other),
            };
            Some((new, condition.clone().select(then.1, otherwise.1)))
        }
        _ => Some((Some(value.clone()), Expr::bool(true))),
    }
}

impl Outcome {
    fn satisfies(self, comparison: Primitive) -> bool {
        match self {
            Self::Less => matches!(comparison, lt | le | ne),
            Self::Equal => matches!(comparison, le | eq | ge),
            Self::Greater => matches!(comparison, gt | ge | ne),
            Self::Unordered => comparison == ne,
        }
    }

    fn reversed(self) -> Self {
        match self {
            Self::Less => Self::Greater,
            Self::Greater => Self::Less,
            same => same,
        }
    }
}

/// The comparison that a search's decisions rest on.
struct Contest<'a> {
    nest: &'a Nest,
    effect: &'a Effect,
    /// The iteration's key, and the one that is kept.
    key: Expr,
    kept: Expr,
}

impl Contest<'_> {
    /// If the expression compares the two keys: how, and whether the kept one comes first.
    fn comparison(&self, expr: &Expr) -> Option<(Primitive, bool)> {
        let (ExprKind::Op(op), [a, b]) = (&expr.kind, expr.operands()) else { return None };
        let is_key = |it: &Expr| self.effect.spelt_out(it) == self.effect.spelt_out(&self.key);
        let is_reversed = *a == self.kept;
        let (key, kept) = if is_reversed { (b, a) } else { (a, b) };
        (op.primitive.is_comparison() && *kept == self.kept && is_key(key))
            .then_some((op.primitive, is_reversed))
    }

    /// Whether all that the expression evaluates for one outcome may be evaluated for the others.
    fn is_harmless(&self, expr: &Expr) -> bool {
        let compares = |it: &Expr| it.any(&|part| self.comparison(part).is_some());
        !expr.any(&|part| {
            let (strict, lazy) = part.operands().split_at(part.strict_operands());
            let is_risky = |it: &Expr| {
                let rest = self.given(it, Outcome::Equal, None, false);
                rest.has_load() || !is_speculatable(&rest)
            };
            strict.iter().any(compares) && lazy.iter().any(is_risky)
        })
    }

    /// What is left of an expression for one outcome, and one value of the variable that says whether
    /// a key is kept.
    fn given(
        &self,
        expr: &Expr,
        outcome: Outcome,
        has: Option<(&Expr, bool)>,
        folds: bool,
    ) -> Expr {
        let mut rest = expr.clone();
        rest.rewrite(&mut |part| {
            if let Some((comparison, is_reversed)) = self.comparison(part) {
                let outcome = if is_reversed { outcome.reversed() } else { outcome };
                *part = Expr::bool(outcome.satisfies(comparison));
            }
        });
        has.inspect(|(has, holds)| substitute(&mut rest, has, &Expr::bool(*holds)));
        if folds { folded(self.nest, rest) } else { rest }
    }
}

impl Search {
    fn of(nest: &Nest, steps: &Steps, iteration: &Block) -> Option<Self> {
        let effect = Effect::of(nest, iteration)?;
        // All the variables must change together, and forget their old values.
        let (mut takes, mut news) = (None, Vec::new());
        for (old, value) in &effect.carried {
            let (new, condition) = change(value, old)?;
            (*takes.get_or_insert_with(|| condition.clone()) == condition).then_some(())?;
            news.push((old, new.filter(|it| !effect.is_carried(it))?));
        }
        let (takes, mut moving) = (takes?, variables_declared(iteration));
        moving.insert(steps.var);
        // What a key is compared with must become that key.
        let is_kept = |key: &Expr, kept: &Expr| {
            let mut next = kept.clone();
            news.iter().for_each(|(old, new)| substitute(&mut next, old, new));
            let [next, own] = [&next, key].map(|it| indices::tidied(nest, effect.spelt_out(it)));
            effect.is_carried(kept) && !kept.reads_any(&moving) && next == own && key.ty != Ty::BOOL
        };
        let mut sides = None;
        takes.each(&mut |part| {
            if let (ExprKind::Op(op), [a, b]) = (&part.kind, part.operands())
                && op.primitive.is_comparison()
            {
                sides =
                    sides.or_else(|| [(a, b), (b, a)].into_iter().find(|it| is_kept(it.0, it.1)));
            }
        });
        let (key, kept) = sides.map(|(key, kept)| (key.clone(), kept.clone()))?;

        let contest = Contest { nest, effect: &effect, key, kept };
        // A variable may say whether a key is kept yet, as the tag of an `Option` does.
        let has = news.iter().find(|it| it.1 == Expr::bool(true) && takes.contains(it.0));
        let given = |expr: &Expr, outcome, holds| {
            contest.given(expr, outcome, has.map(|it| (it.0, holds)), true)
        };
        let ordered = [Outcome::Less, Outcome::Equal, Outcome::Greater];
        let ([less, equal, greater], never) =
            (ordered.map(|it| given(&takes, it, true)), Expr::bool(false));
        let (wants_least, wants_last) = (less != never, equal != never);
        let (competes, loses) = if wants_least { (less, greater) } else { (greater, less) };
        let unordered = given(&takes, Outcome::Unordered, true);
        let takes_first = |outcome| has.is_none() || given(&takes, outcome, false) == competes;
        let is_an_order = loses == never
            && [&equal, &unordered].iter().all(|it| **it == never || **it == competes)
            && ordered.into_iter().chain([Outcome::Unordered]).all(takes_first);
        let is_own = |expr: &Expr| !effect.is_carried(expr) && contest.is_harmless(expr);
        (is_an_order && is_own(&competes) && contest.is_harmless(&takes)).then_some(())?;

        // Whether a check fails may depend only on the iteration, or on a NaN.
        let mut free = effect.free.clone();
        let mut skips_nan = has.is_none() && unordered == never;
        if let Some((flag, value)) = &effect.flag {
            let raised = given(value, Outcome::Equal, true);
            let is_same = |outcome| [false, true].map(|it| given(value, outcome, it) == raised);
            (ordered.map(is_same) == [[true; 2]; 3] && is_own(&raised)).then_some(())?;
            if is_same(Outcome::Unordered) != [true; 2] {
                (competes == Expr::bool(true)).then_some(())?;
                skips_nan = false;
            }
            let is_raised = raised != nest.read(*flag);
            free.extend(is_raised.then(|| nest.program.main().assign(*flag, raised)));
        }
        Some(Self { free, key: contest.key, competes, wants_least, wants_last, skips_nan })
    }

    /// Declares an unsigned integer that is the greater for a better key, and the greatest for a NaN
    /// that counts. Also gives whether the key is a number.
    fn merit(&self, function: &mut Function, block: &mut Block) -> [Expr; 2] {
        let key = function.declare(block, "key", self.key.clone());
        let ty = if bytes_of(key.ty) == 8 { ScalarType::U64 } else { ScalarType::U32 };
        let (all_bits, of) =
            (Expr::literal(ty, u64::MAX), key.ty.scalar().expect("it is compared"));
        let top_bit = Expr::literal(ty, 1 << (ty.bits() - 1));
        let (rising, is_number) = match key.clone().cast(top_bit.ty) {
            bits if of.is_int() && of.is_signed() => (bits.binary(xor, top_bit), Expr::bool(true)),
            bits if of.is_int() => (bits, Expr::bool(true)),
            _ => {
                let is_zero = key.clone().equals(Expr::literal(of, 0));
                let number = vec![key.clone().only_if(!is_zero)];
                let rising = Op::unchecked(to_ordered_bits, key.ty, number);
                (Expr::new(top_bit.ty, ExprKind::Op(rising)), key.clone().equals(key))
            }
        };
        let merit = if self.wants_least { !rising } else { rising };
        match self.skips_nan {
            true => [merit, is_number],
            false => [is_number.select(merit, all_bits), Expr::bool(true)],
        }
    }

    /// Adds a loop that finds the greatest of what `term` makes of each merit, and gives that.
    fn greatest(
        &self,
        function: &mut Function,
        steps: &Steps,
        block: &mut Block,
        term: &dyn Fn(Expr) -> Expr,
    ) -> Expr {
        let (best, mut compete) =
            (function.declare_mut(block, "best", Expr::int(Ty::U64, 0)), Block::new());
        let [merit, counts] = self.merit(function, &mut compete);
        let term = term(merit.cast(Ty::U64)).only_if(counts);
        compete.push(function.assign(best, function.read(best).binary(max, term)));
        if self.competes.as_int() != Some(1) {
            compete = vec![Stmt::when(self.competes.clone(), compete)];
        }
        block.push(Stmt::For(steps.clone(), [self.free.clone(), compete].concat()));
        function.read(best)
    }

    fn write(&self, nest: &mut Nest, steps: &Steps, iteration: &Block, block: &mut Block) {
        let (function, ty) = (nest.function(), steps.end.ty);
        // No rank is zero, which stands for no iteration.
        let place = function.read(steps.var).cast(Ty::U32);
        let rank = if self.wants_last { place + 1 } else { !place }.cast(Ty::U64);
        let (merit, rank) = if bytes_of(self.key.ty) == 8 {
            let best = self.greatest(function, steps, block, &|merit| merit);
            let of_best = |merit: Expr| rank.clone().only_if(merit.equals(best.clone()));
            (best.clone(), self.greatest(function, steps, block, &of_best).cast(Ty::U32))
        } else {
            let both = |merit: Expr| merit.binary(shl, small(32)).binary(or, rank.clone());
            let best = self.greatest(function, steps, block, &both);
            (best.clone().binary(shr, small(32)).cast(Ty::U32), best.cast(Ty::U32))
        };
        let has_nan = match self.skips_nan || self.key.ty.scalar().is_some_and(ScalarType::is_int) {
            true => Expr::bool(false),
            false => (!merit.clone()).equals(Expr::int(merit.ty, 0)),
        };
        let is_found = small(0).below(rank.clone());
        let winner = if self.wants_last { rank - 1 } else { !rank };
        let [start, end] = [(0, steps.start.clone()), (1, steps.end.clone())].map(|(past, all)| {
            let own = (winner.clone() + past).cast(ty).only_if(is_found.clone());
            function.declare(block, "", has_nan.clone().select(all, own))
        });
        // If it is told not to unroll this, NVIDIA's compiler can crash on indices that are made of bytes.
        let mut again = vec![Stmt::For(Steps::range(steps.var, start, end), iteration.clone())];
        Fresh::rename(function, &mut again);
        block.extend(again);
    }
}
