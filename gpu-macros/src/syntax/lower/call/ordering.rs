//! Lowers the methods of slices that search or rearrange them by an order.

use crate::builder::{Location, Operand, Slice};
use crate::ir::{Expr, ExprKind, Steps, Stmt};
use crate::operations::Primitive;
use crate::syntax::lower::Lower;
use gpu_compiler::ScalarType;
use proc_macro2::Span;

impl Lower {
    fn lent_element(&mut self, slice: &Slice, index: Expr, span: Span) -> Operand {
        let element = self.ir.element_in(slice, index, span);
        Operand::to(self.ir.pinned(element), false)
    }

    /// It asks about the same elements as std does, and so agrees with that on any slice.
    pub fn partition_point(
        &mut self,
        slice: &Slice,
        function: &syn::Expr,
        span: Span,
    ) -> Option<Expr> {
        let (len, [zero, one, two]) = (self.ir.length(slice), [0, 1, 2].map(|it| self.ir.size(it)));
        let [base, size] = [zero.clone(), len].map(|it| self.ir.temporary_of(it));
        let (body, outcome) = self.nested(|this| {
            let half = this.ir.compute(Primitive::div, [this.ir.place_value(&size), two]);
            let half = this.ir.settle(half);
            let middle =
                this.ir.compute(Primitive::add, [this.ir.place_value(&base), half.clone()]);
            let (middle, step) =
                (this.ir.settle(middle), this.ir.compute(Primitive::max, [half, one]));
            let (step, element) = (this.ir.settle(step), this.lent_element(slice, middle, span));
            let holds = this.call_predicate(function, element)?;
            let [further, fewer] =
                [(Primitive::add, &base), (Primitive::sub, &size)].map(|(primitive, it)| {
                    Stmt::Assign(
                        it.clone(),
                        this.ir.compute(primitive, [this.ir.place_value(it), step.clone()]),
                    )
                });
            this.ir.extend([Stmt::when(holds, vec![further]), fewer]);
            Some(())
        });
        let goes_on = self.ir.compute(Primitive::gt, [self.ir.place_value(&size), zero]);
        self.ir.push(Stmt::While(goes_on, body));
        outcome.map(|()| self.ir.place_value(&base))
    }

    pub fn reverse(&mut self, slice: &Slice, span: Span) {
        let (len, [zero, one, two]) = (self.ir.length(slice), [0, 1, 2].map(|it| self.ir.size(it)));
        let half = self.ir.compute(Primitive::div, [len.clone(), two]);
        let half = self.ir.settle(half);
        self.for_range([zero, half], |this, index| {
            let last = this.ir.compute(Primitive::sub, [len, one]);
            let mirror = this.ir.compute(Primitive::sub, [last, index.clone()]);
            let [a, b] =
                [index, this.ir.settle(mirror)].map(|it| this.ir.element_in(slice, it, span));
            this.swap(a, b, span)
        });
    }

    /// An insertion sort, which is std's own for up to 20 elements.
    pub fn sort(
        &mut self,
        slice: &Slice,
        name: &str,
        function: Option<&syn::Expr>,
        span: Span,
    ) -> Option<()> {
        let (len, [zero, one]) = (self.ir.length(slice), [0, 1].map(|it| self.ir.size(it)));
        self.for_range([one.clone(), len], |this, index| {
            let hole = this.ir.temporary_of(index);
            let at_hole =
                |this: &mut Self| this.ir.element_in(slice, this.ir.place_value(&hole), span);
            let moving = at_hole(this);
            let moving = this.load(moving, span).map(|it| this.ir.settle(it))?;
            let (shift, outcome) = this.nested(|this| {
                let before =
                    this.ir.compute(Primitive::sub, [this.ir.place_value(&hole), one.clone()]);
                let before = this.ir.settle(before);
                let other = this.ir.element_in(slice, before.clone(), span);
                let other = this.load(other, span).map(|it| this.ir.settle(it))?;
                let is_less =
                    this.sorts_before([moving.clone(), other.clone()], name, function, span)?;
                this.ir.push(Stmt::If(is_less, Vec::new(), vec![Stmt::Break]));
                let target = at_hole(this);
                this.store(target, other, span)?;
                this.ir.push(Stmt::Assign(hole.clone(), before));
                Some(())
            });
            let goes_on =
                this.ir.compute(Primitive::gt, [this.ir.place_value(&hole), zero.clone()]);
            this.ir.push(Stmt::While(goes_on, shift));
            let target = at_hole(this);
            outcome.and(this.store(target, moving, span))
        })
    }

    fn sorts_before(
        &mut self,
        sides: [Expr; 2],
        name: &str,
        function: Option<&syn::Expr>,
        span: Span,
    ) -> Option<Expr> {
        let lent = |it: &Expr| Operand::to(Location::Value(it.clone()), false);
        let keys = match function {
            None => sides,
            Some(function) if name.ends_with("_by") => {
                let order = self.call_comparison(function, sides.iter().map(lent).collect())?;
                let less = self.ir.literal(ScalarType::U32, 0);
                return Some(self.ir.compute(Primitive::eq, [order, less]));
            }
            // The function is lowered once, so a loop takes both keys.
            Some(function) => self.both_keys(sides, function, span)?,
        };
        Some(self.compared("<", keys, span))
    }

    fn both_keys(
        &mut self,
        [first, second]: [Expr; 2],
        function: &syn::Expr,
        span: Span,
    ) -> Option<[Expr; 2]> {
        let (item, [zero, two]) = (self.ir.temporary_of(first), [0, 2].map(|it| self.ir.size(it)));
        let (mut body, key) = self.nested(|this| {
            let given =
                Operand::to(Location::Value(this.ir.settle(this.ir.place_value(&item))), false);
            let key = this.call_back_or_zero(function, vec![given]);
            this.copied(key, span).map(|it| this.ir.settle(it))
        });
        let key = key?;
        let [earlier, later] =
            [0, 1].map(|_| self.ir.temporary_of(Expr::new(key.ty, ExprKind::Zero)));
        body.extend([
            Stmt::Assign(earlier.clone(), self.ir.place_value(&later)),
            Stmt::Assign(later.clone(), key),
            Stmt::Assign(item, second),
        ]);
        let var = self.ir.add_variable(zero.ty);
        self.ir.push(Stmt::For(Steps::range(var, zero, two), body));
        Some([earlier, later].map(|it| self.ir.place_value(&it)))
    }
}
