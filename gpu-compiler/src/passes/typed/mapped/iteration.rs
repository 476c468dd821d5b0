//! Finds the terms that are worth staging in one iteration of a loop.

use super::grid::Grid;
use super::mask::Mask;
use super::terms::{Counter, Term};
use crate::analysis::weight;
use crate::ir::exprs::is_speculatable;
use crate::ir::*;
use crate::passes::typed::nest::Nest;

/// The most iterations that the loops inside a staged one may have together. They are unrolled.
const MOST_INNER_ITERATIONS: usize = 128;
/// The most code that one iteration may have.
const MOST_ITERATION_NODES: usize = 40_000;
/// A branch with more code than this is worth skipping.
const MOST_FLATTENED: usize = 24;

/// One iteration of a staged loop, with variables in place of its terms.
pub struct Iteration<'a> {
    grid: &'a Grid,
    body: Block,
    /// Whether the loop has no other iteration.
    pub is_single: bool,
    /// Its size for all lanes, with its inner loops unrolled.
    pub nodes: usize,
    pub terms: Vec<Term>,
    /// The variable of each use of a term, and the term's position.
    uses: Vec<(VarId, usize)>,
    /// The variables that the iteration declares.
    own: Vec<VarId>,
}

impl<'a> Iteration<'a> {
    /// `None` if the iteration is too large, or no term gains from a tile.
    pub fn new(
        nest: &mut Nest,
        grid: &'a Grid,
        steps: &Steps,
        body: &Block,
        mask: &Mask,
    ) -> Option<Self> {
        let inner = inner_iterations(nest, body).filter(|it| *it <= MOST_INNER_ITERATIONS)?;
        let mut iteration = Self {
            grid,
            body: Block::new(),
            is_single: steps.end.as_int() == Some(1),
            nodes: 0,
            terms: Vec::new(),
            uses: Vec::new(),
            own: variables_declared(body).to_vec(),
        };
        let (mut body, counter) = (body.clone(), Counter { value: nest.read(steps.var), count: 1 });
        iteration.take_from_loop(nest, &mut body, &[counter], !mask.is_of_branch);
        flatten_branches(nest.function(), &mut body);
        let nodes = node_count(&body).max(1) * inner * grid.lane_count();
        let gains = iteration.terms.iter().any(|it| it.is_shared(grid) || it.is_transposed());
        (gains && nodes <= MOST_ITERATION_NODES).then_some(Self { body, nodes, ..iteration })
    }

    /// Its code, in which each term is loaded from the element at its position.
    pub fn loading(&self, elements: &[Element]) -> Block {
        let mut body = self.body.clone();
        rewrite_stmts(&mut body, &mut |stmt, block| {
            block.push(match self.uses.iter().find(|it| Some(it.0) == stmt.declares()) {
                Some(&(var, number)) => Stmt::Let(var, Some(elements[number].clone().load())),
                None => stmt,
            });
        });
        body
    }

    /// Each use is declared at the top level of its loop, so that no branch has to hold the read.
    fn take_from_loop(
        &mut self,
        nest: &mut Nest,
        body: &mut Block,
        counters: &[Counter],
        is_sure: bool,
    ) {
        for mut stmt in std::mem::take(body) {
            self.take_from(nest, &mut stmt, counters, is_sure, body);
            body.push(stmt);
        }
    }

    fn take_from(
        &mut self,
        nest: &mut Nest,
        stmt: &mut Stmt,
        counters: &[Counter],
        is_sure: bool,
        ahead: &mut Block,
    ) {
        let count = nest.shared_iterations(stmt).and_then(Expr::as_int).filter(|it| *it > 0);
        if let (Stmt::For(steps, body), Some(count)) = (&mut *stmt, count) {
            steps.unroll = Unroll::Fully;
            let counter = Counter { value: nest.read(steps.var), count: count as usize };
            return self.take_from_loop(nest, body, &[counters, &[counter]].concat(), is_sure);
        }
        stmt.exprs_mut()
            .into_iter()
            .for_each(|expr| self.take(nest, expr, counters, is_sure, ahead));
        stmt.blocks_mut()
            .into_iter()
            .flatten()
            .for_each(|inner| self.take_from(nest, inner, counters, false, ahead));
    }

    /// Makes terms of the largest parts of the expression that can be staged.
    fn take(
        &mut self,
        nest: &mut Nest,
        expr: &mut Expr,
        counters: &[Counter],
        is_sure: bool,
        ahead: &mut Block,
    ) {
        let is_uncounted = |part: &Expr| {
            part.variable().is_some_and(|var| self.own.contains(&var))
                && counters.iter().all(|it| it.value != *part)
        };
        let closed = (expr.ty.scalar().is_some() && expr.has_load()).then(|| nest.in_ids(expr));
        if let Some(value) = closed.flatten().filter(|it| !it.any(&is_uncounted)) {
            let term = Term::new(nest, self.grid, &value, counters);
            let is_load = matches!(value.kind, ExprKind::Load(_));
            let is_early = !self.is_single && (term.sides() < 2 || !term.changes_by_iteration());
            if term.is_shared(self.grid) || (is_load && (is_early || term.is_transposed())) {
                let number =
                    self.terms.iter().position(|it| it.value == value).unwrap_or_else(|| {
                        self.terms.push(term);
                        self.terms.len() - 1
                    });
                self.terms[number].is_sure |=
                    is_sure && !value.any(&|it| it.strict_operands() < it.operands().len());
                *expr = nest.function().declare(ahead, "", Expr::new(expr.ty, ExprKind::Zero));
                return self.uses.extend(expr.variable().map(|var| (var, number)));
            }
        }
        let sure = if is_sure { expr.strict_operands() } else { 0 };
        for (at, operand) in expr.operands_mut().iter_mut().enumerate() {
            self.take(nest, operand, counters, at < sure, ahead);
        }
    }
}

/// How often the innermost code of a block runs, if all its shared loops are of known length.
fn inner_iterations(nest: &Nest, block: &Block) -> Option<usize> {
    let mut most = 1;
    for stmt in block {
        let iterations = match nest.shared_iterations(stmt) {
            Some(end) => usize::try_from(end.as_int()?).ok()?,
            None => 1,
        };
        for inner in stmt.blocks() {
            most = most.max(inner_iterations(nest, inner)?.checked_mul(iterations)?);
        }
    }
    Some(most)
}

/// Turns short branches that only change variables into choices between values. A driver would move
/// the reads of a tile into each lane's branch, where the lanes could not share them.
fn flatten_branches(function: &mut Function, block: &mut Block) {
    let is_plain = |stmt: &Stmt| {
        let is_scalar = |value: &Expr| {
            value.ty.scalar().is_some() && is_speculatable(value) && !value.has_load()
        };
        match stmt {
            Stmt::Assign(place, value) => place.fields.is_empty() && is_scalar(value),
            Stmt::Let(_, value) => value.iter().all(is_scalar),
            _ => matches!(stmt, Stmt::Comment(_)),
        }
    };
    rewrite_stmts(block, &mut |stmt, block| match stmt {
        Stmt::If(condition, then, otherwise)
            if then.iter().chain(&otherwise).all(is_plain)
                && weight(&then) + weight(&otherwise) <= MOST_FLATTENED =>
        {
            let holds = function.declare(block, "", condition);
            for (holds, side) in [(holds.clone(), then), (!holds, otherwise)] {
                for stmt in side {
                    let Stmt::Assign(place @ Place { root: Root::Var(var), .. }, value) = stmt
                    else {
                        block.push(stmt);
                        continue;
                    };
                    let value = function.declare(block, "", value);
                    block
                        .push(Stmt::Assign(place, holds.clone().select(value, function.read(var))));
                }
            }
        }
        stmt => block.push(stmt),
    });
}
