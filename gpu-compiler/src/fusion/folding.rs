//! Works out all of a work-item's integers that the ranges of its ids decide. Short loops are written out,
//! and branches taken. So away from the edges, a stencil's indices become its own plus constants.

use super::joined::Joined;
use crate::analysis::{Interval, Ranges};
use crate::ir::exprs::is_index;
use crate::ir::*;
use crate::operations::Primitive;
use crate::passes::typed::nest::indices::simplified;
use crate::sorted::Map;

/// The longest loop that is written out, and the most code that all of them become.
const MOST_ITERATIONS: i128 = 17;
const MOST_UNROLLED_NODES: usize = 6000;
/// A larger value keeps its variable, or a chain of them would grow exponentially.
const MOST_KNOWN_DEPTH: usize = 8;

/// Takes code without checks, and the ranges of its first two ids.
pub fn fold(joined: &mut Joined, block: Block, ids: [Interval; 2]) -> Block {
    let (mut ranges, mut folded) = (Ranges::default(), Block::new());
    for (at, range) in ids.into_iter().enumerate() {
        ranges.set(&Expr::id(Id::Global, at), range);
    }
    let (program, function) = (&joined.program, &mut joined.main);
    let mut folder =
        Folder { program, function, ranges, known: Map::new(), budget: MOST_UNROLLED_NODES };
    folder.block(block, &mut folded);
    folded
}

struct Folder<'a> {
    program: &'a Program,
    function: &'a mut Function,
    ranges: Ranges,
    /// What each variable has now, in terms of those that never change.
    known: Map<VarId, Option<Expr>>,
    budget: usize,
}

impl Folder<'_> {
    fn block(&mut self, block: Block, into: &mut Block) {
        block.into_iter().for_each(|stmt| self.stmt(stmt, into));
    }

    fn stmt(&mut self, mut stmt: Stmt, into: &mut Block) {
        if matches!(stmt, Stmt::While(..)) {
            self.forget_changes(&stmt);
        }
        stmt.exprs_mut().into_iter().for_each(|expr| self.expr(expr));
        match stmt {
            Stmt::If(Expr { kind: ExprKind::Int(holds), .. }, then, otherwise) => {
                return self.block(if holds == 0 { otherwise } else { then }, into);
            }
            Stmt::For(ref steps, ref body) if self.iterations(steps, body).is_some() => {
                for iteration in 0..self.iterations(steps, body).unwrap_or(0) {
                    let counter = Stmt::Let(steps.var, Some(steps.start.clone() + iteration));
                    let mut copy = [&[counter], &body[..]].concat();
                    self.budget = self.budget.saturating_sub(node_count(&copy));
                    Fresh::rename(self.function, &mut copy);
                    self.block(copy, into);
                }
                return;
            }
            Stmt::Let(var, Some(ref value)) => self.note(var, value),
            Stmt::Assign(Place { root: Root::Var(var), ref fields, .. }, ref value)
                if fields.is_empty() =>
            {
                self.note(var, value)
            }
            _ => {
                let whole = stmt.clone();
                for inner in stmt.blocks_mut() {
                    self.forget_changes(&whole);
                    self.block(std::mem::take(inner), inner);
                }
                self.forget_changes(&whole);
            }
        }
        into.push(stmt);
    }

    /// How many a loop has, if it is to be written out.
    fn iterations(&self, steps: &Steps, body: &Block) -> Option<usize> {
        let are_bounds_known =
            [&steps.start, &steps.end].iter().all(|it| is_index(self.function, it));
        let is_simple =
            steps.order == Order::Up && steps.step.is_none() && !body.iter().any(Stmt::breaks);
        (are_bounds_known && is_simple).then_some(())?;
        // The difference of two bounds that may be in either order would wrap.
        let distance = self.ranges.of(&(steps.end.clone() - steps.start.clone())).exact()?;
        let (start, end) = (self.ranges.of(&steps.start), self.ranges.of(&steps.end));
        let count = (start.high + distance == end.high)
            .then_some(distance + i128::from(steps.inclusive))?;
        let count = usize::try_from(count).ok().filter(|_| count <= MOST_ITERATIONS)?;
        (count * node_count(body) <= self.budget).then_some(count)
    }

    fn note(&mut self, var: VarId, value: &Expr) {
        let is_literal = value.all(&|it| matches!(it.kind, ExprKind::Int(_) | ExprKind::Tuple(_)));
        let is_known =
            is_literal || (is_index(self.function, value) && value.depth() <= MOST_KNOWN_DEPTH);
        self.known.insert(var, is_known.then(|| value.clone()));
    }

    fn forget_changes(&mut self, stmt: &Stmt) {
        for var in variables_changed(std::slice::from_ref(stmt)) {
            self.known.insert(var, None);
        }
    }

    fn expr(&self, expr: &mut Expr) {
        expr.rewrite(&mut |part| {
            // A limit that is taken away may leave another, and that a sum.
            for _ in 0..3 {
                let Some(simpler) = self.simpler(part) else { break };
                *part = simpler;
            }
        });
    }

    fn simpler(&self, expr: &Expr) -> Option<Expr> {
        match (&expr.kind, expr.operands()) {
            (ExprKind::Var(var), _) => self.known.get(var)?.clone(),
            (ExprKind::Len(ArrayRef::Place(place)), _) => {
                Some(exprs::size(self.program.array_len(place.ty)))
            }
            (ExprKind::Field(_, at), [Expr { kind: ExprKind::Tuple(fields), .. }]) => {
                fields.get(*at).cloned()
            }
            (ExprKind::Load(element), [index]) => self.in_table(element, index.as_int()?),
            (ExprKind::ShortCircuit(is_and, _), [first, second]) if first.as_int().is_some() => {
                Some(
                    if first.as_int() == Some(i128::from(*is_and)) { second } else { first }
                        .clone(),
                )
            }
            _ if is_index(self.function, expr) => {
                self.without_limits(expr).or_else(|| simplified(&self.ranges, expr))
            }
            _ => None,
        }
    }

    /// An element of a constant table of integers.
    fn in_table(&self, element: &Element, index: i128) -> Option<Expr> {
        let ArrayRef::Place(Place { root: Root::Const(table), fields, .. }) = &element.array else {
            return None;
        };
        let ty = element.whole().scalar().filter(|it| it.is_int() && fields.is_empty())?;
        Some(Expr::literal(
            ty,
            *self.program.constants[*table].words.get(usize::try_from(index).ok()?)?,
        ))
    }

    /// Takes away a limit or a remainder, where the ranges decide on which side of it a value is.
    fn without_limits(&self, expr: &Expr) -> Option<Expr> {
        let (ExprKind::Op(op), [a, b, rest @ ..]) = (&expr.kind, expr.operands()) else {
            return None;
        };
        let (left, right) = (self.ranges.of(a), self.ranges.of(b));
        let is_unsigned = op.on.scalar().is_some_and(|it| it.is_int() && !it.is_signed());
        match op.primitive {
            Primitive::min if right.high <= left.low => Some(b.clone()),
            Primitive::max if right.low >= left.high => Some(b.clone()),
            Primitive::clamp if right.high <= left.low => {
                Some(a.clone().binary(Primitive::min, rest[0].clone()))
            }
            Primitive::saturating_sub if is_unsigned && left.low >= right.high => {
                Some(a.clone() - b.clone())
            }
            Primitive::saturating_sub if is_unsigned && left.high <= right.low => {
                Some(Expr::int(a.ty, 0))
            }
            Primitive::rem | Primitive::rem_euclid if left.low >= 0 => {
                let divisor =
                    right.exact().filter(|it| *it > 0 && left.low / it == left.high / it)?;
                Some(a.clone() - Expr::new(a.ty, ExprKind::Int(left.low - left.low % divisor)))
            }
            _ => None,
        }
    }
}
