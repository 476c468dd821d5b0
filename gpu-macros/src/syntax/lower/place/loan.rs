//! Goes between the references that the macro sees and those that are values: a struct's field, a
//! helper's result, a closure's argument.

use crate::builder::{Location, Maybe, Operand, Slice};
use crate::ir::{ArrayRef, Expr, ExprKind, Fact, Place, Stmt, Ty};
use crate::syntax::lower::Lower;
use crate::syntax::witness::callee_variable;
use proc_macro2::Span;
use quote::quote;

const PART_OF_ELEMENT: &str = "kernels cannot keep a `&mut` to a field of an element; keep one to the whole element, and name the field where it is used";

impl Lower {
    /// The operand as one value, which may hold references. `target` is its type, if that is known.
    pub fn held_value(&mut self, operand: Operand, target: Option<Ty>, span: Span) -> Option<Expr> {
        let mut copies = Vec::new();
        let value = self.held_for_a_call(operand, target, &mut copies, span)?;
        if copies.is_empty() { Some(value) } else { self.errors.refuse_at(span, PART_OF_ELEMENT) }
    }

    /// The same where the value ends with a call, after which the `copies` are to be stored back.
    pub fn held_for_a_call(
        &mut self,
        operand: Operand,
        target: Option<Ty>,
        copies: &mut Vec<Slice>,
        span: Span,
    ) -> Option<Expr> {
        let mut part = |this: &mut Self, at: usize, operand| {
            let target = target.map(|ty| this.ir.derived(ty, &format!("field{at}")));
            let value = this.held_for_a_call(operand, target, copies, span)?;
            Some(this.ir.settle(value))
        };
        let value = match operand {
            plain if !plain.has_reference() => {
                let value = self.copied(plain, span)?;
                target
                    .filter(|ty| self.ir.is_direct(*ty) || self.ir.is_direct(value.ty))
                    .inspect(|ty| self.ir.unify(*ty, value.ty));
                value
            }
            Operand::Tuple(parts) => {
                let parts = parts.into_iter().enumerate().map(|(at, it)| part(self, at, it));
                let parts: Vec<Expr> = parts.collect::<Option<_>>()?;
                let ty = target
                    .or_else(|| self.tuple_type(parts.iter().map(|it| it.ty).collect(), span))?;
                Expr::new(ty, ExprKind::Tuple(parts))
            }
            Operand::Maybe(Maybe { is_some, payload }) => {
                let (filling, some) = self
                    .nested(|this| part(this, 1, *payload.ok()?).map(|it| this.ir.some_value(it)));
                self.ir.some_if(is_some, filling, some?)
            }
            Operand::Reference(location, is_mutable) => {
                let location = self.ir.pointee(*location);
                self.reference_value(location, is_mutable, target, copies, span)?
            }
            Operand::Value(value) => value,
        };
        Some(match target.filter(|ty| !self.ir.types().are_same(*ty, value.ty)) {
            Some(target) => self.ir.retyped(value, target),
            None => value,
        })
    }

    /// Each use of a named `&mut value[index]` runs a marked `index_mut` again, which must find the same place.
    pub fn confirm_fixed_places(&mut self, operand: &Operand, span: Span) {
        match operand {
            Operand::Reference(target, true) => {
                let Location::Element(element, _) = &**target else { return };
                let Some(set) = element.overload.as_ref().and_then(|it| it.set) else { return };
                let message = "kernels cannot keep the `&mut` of an `index_mut` that reads data to find its place; \
                               copy the element, and assign it back";
                let callee = callee_variable(set);
                self.confirm().at_launch(&[], quote!(!#callee.reads_data()), span, message);
            }
            Operand::Tuple(parts) => {
                parts.iter().for_each(|it| self.confirm_fixed_places(it, span))
            }
            Operand::Maybe(it) => {
                it.payload.iter().for_each(|it| self.confirm_fixed_places(it, span))
            }
            _ => {}
        }
    }

    /// Stores back what a call was lent as copies, into which neither its result nor its other arguments may then lead.
    pub fn end_loans(&mut self, lent: &[(Slice, Span)], result: Ty) -> Option<()> {
        lent.iter().filter(|it| it.0.home.is_some()).try_for_each(|(slice, span)| {
            for ty in lent.iter().map(|it| it.0.element).chain([result]) {
                if !self.ir.is_owned(ty) {
                    self.confirm().without_mutable_loans(ty, *span, PART_OF_ELEMENT);
                }
            }
            self.update_home(&slice.array, &slice.home, *span)
        })
    }

    fn reference_value(
        &mut self,
        mut location: Location,
        is_mutable: bool,
        target: Option<Ty>,
        copies: &mut Vec<Slice>,
        span: Span,
    ) -> Option<Expr> {
        let whole = location.ty();
        let is_single = match (&location, whole) {
            (Location::Operand(_), _) => true,
            (_, Some(ty)) => {
                target.is_none()
                    || self.ir.is_scalar(ty)
                    || matches!(&location, Location::Element(it, _) if it.fields.is_empty() && it.overload.is_none())
            }
            (_, None) => false,
        };
        if is_single && !is_mutable {
            return self.load(location, span);
        }
        if let Location::Element(element, _) = &mut location
            && is_mutable
            && let Some(indexer) = element.overload.take()
        {
            *element.index =
                self.ir.cast_to_scalar((*element.index).clone(), gpu_compiler::ScalarType::Usize);
            let (callee, message) = (
                callee_variable(indexer.get),
                "kernels cannot keep the `&mut` that a marked `IndexMut` gives; index the slice behind it",
            );
            self.confirm().at_launch(&[], quote!(#callee.is_builtin()), span, message);
        }
        whole.inspect(|ty| self.confirm().lent_whole(*ty, span));
        if let Location::Value(value) = location {
            location = Location::Place(self.ir.temporary_of(value));
        }
        let lend = |this: &mut Self, copies: &mut Vec<Slice>| {
            let slice = this.lent_for_long(location.clone(), span)?;
            if is_mutable {
                this.check_writable(&Location::Slice(slice.clone()), span)?;
                copies.extend(slice.home.is_some().then(|| slice.clone()));
            }
            let ty = target.unwrap_or_else(|| match whole {
                Some(ty) => this.ir.derived(ty, "mutable"),
                None => this.ir.slice_type(slice.element, is_mutable),
            });
            Some(this.ir.loan(&slice, is_mutable, ty))
        };
        let (Some(target), Some(_)) = (target, whole) else { return lend(self, copies) };
        // Rust may make a slice of an array here, or a `&T` of a `&mut T`.
        let held = self.ir.temporary(target, None);
        let is_loan = self.ir.type_flag(target, "IS_LOAN");
        let (mut then, loan) = self.nested(|this| lend(this, copies));
        let (mut otherwise, copy) = self.nested(|this| this.load(location.clone(), span));
        if !copies.is_empty() {
            self.ir.extend(then);
            return loan;
        }
        then.push(Stmt::Assign(held.clone(), loan?));
        otherwise.push(Stmt::Assign(held.clone(), self.ir.retyped(copy?, target)));
        self.ir.push(Stmt::If(is_loan, then, otherwise));
        Some(self.ir.place_value(&held))
    }

    /// A loan of a constant is of the table itself, and not of a copy that would end with its block.
    fn lent_for_long(&mut self, location: Location, span: Span) -> Option<Slice> {
        match location {
            Location::Place(place) => Some(self.ir.place_as_elements(place)),
            other => self.lent(other, span),
        }
    }

    /// `*value`, where only rustc knows what kind of reference that is. Patterns bind copies where Rust
    /// binds references, so it may also be none.
    pub fn behind(&mut self, location: Location, span: Span) -> Option<Location> {
        let Some(ty) = location.ty() else {
            return self.errors.refuse_at(
                span,
                "kernels can apply `*` only to a reference; use the value's fields",
            );
        };
        self.confirm().plain_deref(ty, span);
        let value = self.load(location, span)?;
        if self.ir.is_direct(ty) {
            return Some(Location::Value(value));
        }
        let copy = Place::variable(self.ir.declare(None, ty, false, Some(value)), ty);
        let pointee = self.ir.derived(ty, "pointee");
        Some(Location::Whole(self.ir.place_as_elements(copy), pointee))
    }

    /// A slice that stays the same if its variable is a reference, and is given another.
    pub fn kept_slice(&mut self, slice: Slice) -> Slice {
        let may_change = |var| {
            self.ir.variable(var).mutable
                && self.ir.variable(var).name.is_some()
                && !self.is_outside_nest(var)
        };
        if !self.ir.may_be_loan(&slice.array) || !slice.array.variable().is_some_and(may_change) {
            return slice;
        }
        let ty = self.ir.slice_type(slice.element, true);
        let loan = self.ir.loan(&slice, true, ty);
        self.ir.note(ty, Fact::Array);
        let array =
            ArrayRef::Place(Place::variable(self.ir.declare(None, ty, false, Some(loan)), ty));
        Slice { array, window: None, ..slice }
    }
}
