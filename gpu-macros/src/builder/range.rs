//! Counts the values of ranges and iterators.

use super::Builder;
use crate::ir::{Computed, Expr, ExprKind, Place, Steps, Stmt};
use crate::operations::Primitive;
use gpu_compiler::ScalarType;
use proc_macro2::Span;

impl Builder {
    /// How many values a plain range has, as a `usize`.
    pub(super) fn count_of(&mut self, steps: &Steps) -> Expr {
        self.count_and_last(steps).0
    }

    /// How many values a plain range has, and if it is inclusive the position of its last.
    pub fn count_and_last(
        &mut self,
        Steps { start, end, inclusive, .. }: &Steps,
    ) -> (Expr, Option<Expr>) {
        let usize = self.known_type(ScalarType::Usize);
        let is_size = self.tables.types.are_same(start.ty, usize);
        let distance = if is_size && start.as_int() == Some(0) {
            end.clone()
        } else {
            let last = self.compute(Primitive::max, [start.clone(), end.clone()]);
            let distance = self.compute(Primitive::abs_diff, [last, start.clone()]);
            self.cast_to_scalar(distance, ScalarType::Usize)
        };
        if !inclusive {
            return (self.settle(distance), None);
        }
        let distance = self.settle(distance);
        let has_values = self.compute(Primitive::le, [start.clone(), end.clone()]);
        let count = self.count_up_to(distance.clone(), has_values);
        (self.settle(count), Some(distance))
    }

    /// How many positions there are up to the last, which is 0 if there are none.
    pub fn count_up_to(&mut self, last: Expr, has_items: Expr) -> Expr {
        let more = self.cast_to_scalar(has_items, ScalarType::Usize);
        self.compute(Primitive::saturating_add, [last, more])
    }

    /// `add` or `mul` on the way through an open range, which overflows as `+` does.
    pub fn stepped_on(&mut self, step: Primitive, operands: [Expr; 2], span: Span) -> Expr {
        let overflows = if step == Primitive::mul {
            Primitive::mul_overflows
        } else {
            Primitive::add_overflows
        };
        let mut value = self.operator("+", operands.into(), span);
        if let ExprKind::Op(op) = &mut value.kind {
            op.primitive = step;
            op.sites.iter().for_each(|site| self.tables.sites[*site].predicate = Some(overflows));
        }
        value
    }

    /// An open range steps on before it gives the value at a position. This faults if that overflows.
    pub fn check_open_range(&mut self, start: &Expr, at: &Expr, span: Span) {
        let (usize, one) = (self.known_type(ScalarType::Usize), self.size(1));
        // The `usize` that has as many values above it as the start has.
        let first = if self.tables.types.are_same(start.ty, usize) {
            start.clone()
        } else {
            let greatest = self.computed(Computed::Greatest(start.ty), start.ty);
            let room = self.compute(Primitive::abs_diff, [greatest, start.clone()]);
            let room = self.cast_to_scalar(room, ScalarType::Usize);
            self.compute(Primitive::not, [room])
        };
        let taken = self.stepped_on(Primitive::add, [first, at.clone()], span);
        let next = self.stepped_on(Primitive::add, [taken, one], span);
        self.settle(next);
    }

    /// The lesser of two counts, where `None` has no end.
    pub fn shorter(&mut self, a: Option<Expr>, b: Option<Expr>) -> Option<Expr> {
        let count = match (a, b) {
            (Some(a), Some(b)) if a != b => self.compute(Primitive::min, [a, b]),
            (a, b) => a.or(b)?,
        };
        Some(self.settle(count))
    }

    /// The counter's value, which then goes up.
    pub fn counted(&mut self, counter: &Place) -> Expr {
        let (now, one) = (self.settle(self.place_value(counter)), self.size(1));
        let next = self.compute(Primitive::add, [now.clone(), one]);
        self.block.push(Stmt::Assign(counter.clone(), next));
        now
    }
}
