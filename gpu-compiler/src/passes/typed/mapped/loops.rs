//! The loops that mapped variants are built from.

use crate::ir::exprs::small;
use crate::ir::*;
use crate::passes::typed::nest::Nest;

/// A thread reads this many terms ahead of combining them.
const UNROLLED_TERMS: usize = 32;

/// `for counter in 0..count { body(counter) }`.
pub fn repeat(
    nest: &mut Nest,
    name: &str,
    count: Expr,
    unroll: Unroll,
    body: &mut dyn FnMut(&mut Nest, Expr) -> Block,
) -> Stmt {
    let counter = nest.function().add_named(name, count.ty);
    let steps = Steps::counting(counter, count).unrolled(unroll);
    let counter = nest.read(counter);
    Stmt::For(steps, body(nest, counter))
}

/// `count / length` and `count % length`, as literals if the count is one.
pub fn runs_and_rest(count: Expr, length: usize) -> [Expr; 2] {
    match count.as_int().map(|it| it as usize) {
        Some(known) => [known / length, known % length].map(|it| Expr::int(count.ty, it)),
        None => [count.clone() / length, count % length],
    }
}

/// Runs `work` for each number below `count`, in runs that a driver can read ahead in.
pub fn in_order(
    nest: &mut Nest,
    count: Expr,
    work: &mut dyn FnMut(&mut Nest, Expr) -> Block,
) -> Block {
    let [runs, rest] = runs_and_rest(count, UNROLLED_TERMS);
    let mut from = |nest: &mut Nest, run: Expr, count: Expr| {
        let unroll = if count.as_int().is_some() { Unroll::Fully } else { Unroll::By(4) };
        let first = run.cast(Ty::USIZE) * UNROLLED_TERMS;
        repeat(nest, "term", count, unroll, &mut |nest, term| {
            work(nest, first.clone() + term.cast(Ty::USIZE))
        })
    };
    let whole = repeat(nest, "run", runs.clone(), Unroll::By(1), &mut |nest, run| {
        vec![from(nest, run, small(UNROLLED_TERMS))]
    });
    vec![whole, from(nest, runs, rest)]
}

/// A shared loop's iterations, cut into stages.
pub struct Stages {
    /// How many iterations the loop has.
    pub iterations: Expr,
    /// How many stages.
    pub count: Expr,
    /// The most iterations of one.
    pub length: usize,
}

impl Stages {
    pub fn new(nest: &mut Nest, end: &Expr, length: usize, block: &mut Block) -> Self {
        let range = nest.ranges.of(end);
        let ty = if range.high <= i32::MAX.into() { Ty::U32 } else { Ty::U64 };
        if let Some(iterations) = range.exact().and_then(|it| usize::try_from(it.max(0)).ok()) {
            return Self {
                iterations: Expr::int(ty, iterations),
                count: Expr::int(ty, iterations.div_ceil(length)),
                length,
            };
        }
        let iterations =
            end.clone().binary(crate::operations::Primitive::max, Expr::int(end.ty, 0));
        let iterations = nest.function().declare(block, "iterations", iterations.cast(ty));
        Self { count: (iterations.clone() + (length - 1)) / length, iterations, length }
    }

    /// Whether the last stage is known to be as long as the others.
    fn are_whole(&self) -> bool {
        self.iterations.as_int().is_some_and(|iterations| iterations % self.length as i128 == 0)
    }

    /// Whether the loop has this iteration of one of its stages.
    pub fn has_iteration(&self, number: Expr) -> Expr {
        match self.are_whole() {
            true => Expr::bool(true),
            false => number.cast(self.iterations.ty).below(self.iterations.clone()),
        }
    }

    /// The code that `work` gives for the length of the stage that starts at iteration `first`. A short
    /// last stage gets its own copy, so that the length is a literal wherever it can be.
    pub fn each_length(&self, first: &Expr, work: &mut dyn FnMut(Expr) -> Block) -> Block {
        let (ty, known) = (self.iterations.ty, self.iterations.as_int().map(|it| it as usize));
        let (full, left) = (Expr::int(ty, self.length), self.iterations.clone() - first.clone());
        match known {
            _ if self.are_whole() => work(full),
            Some(iterations) if iterations < self.length => work(Expr::int(ty, iterations)),
            _ => {
                let last = known
                    .map_or(left.clone(), |iterations| Expr::int(ty, iterations % self.length));
                vec![Stmt::If(left.below(full.clone()), work(last), work(full))]
            }
        }
    }
}
