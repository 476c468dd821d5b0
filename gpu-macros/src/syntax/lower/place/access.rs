//! Reads and writes locations, and refuses the stores that a kernel cannot make.

use crate::builder::{Home, Location, Operand, Slice};
use crate::ir::{ArrayRef, Expr, Place, Role, Stmt, Ty, VarId};
use crate::syntax::lower::{BodyKind, Lower};
use crate::syntax::refusal;
use proc_macro2::Span;

impl Lower {
    pub fn read(&mut self, location: Location, span: Span) -> Option<Operand> {
        match location {
            Location::Operand(operand) => Some(self.ir.settled(operand)),
            other => self.load(other, span).map(Operand::Value),
        }
    }

    /// The value at a location, with a copy in place of any reference.
    pub fn load(&mut self, location: Location, span: Span) -> Option<Expr> {
        Some(match self.ir.narrowed(location) {
            Location::Value(value) => value,
            Location::Operand(operand) => self.copied(operand, span)?,
            Location::Place(place) => self.ir.place_value(&place),
            Location::Element(element, _) => element.load(),
            Location::Whole(from, ty) => {
                let copy = self.ir.temporary(ty, None);
                self.by_whether_slice(
                    ty,
                    |this| {
                        let loan = this.ir.loan(&from, false, ty);
                        this.ir.push(Stmt::Assign(copy.clone(), loan));
                    },
                    |this| this.copy_whole(&from, &copy, span),
                );
                self.ir.place_value(&copy)
            }
            Location::Slice(slice) => return self.misused_slice(&slice, span),
        })
    }

    /// What a reference leads to may be a slice, which then stands for itself as a loan.
    fn by_whether_slice(
        &mut self,
        ty: Ty,
        of_slice: impl FnOnce(&mut Self),
        of_value: impl FnOnce(&mut Self),
    ) {
        if self.ir.is_direct(ty) {
            return of_value(self);
        }
        let is_loan = self.ir.type_flag(ty, "IS_LOAN");
        let (then, otherwise) = (self.nested(of_slice).0, self.nested(of_value).0);
        self.ir.push(Stmt::If(is_loan, then, otherwise));
    }

    /// The value that the elements make up.
    pub fn load_whole(&mut self, from: &Slice, ty: Ty, span: Span) -> Place {
        let copy = self.ir.temporary(ty, None);
        self.copy_whole(from, &copy, span);
        copy
    }

    fn copy_whole(&mut self, from: &Slice, copy: &Place, span: Span) {
        let into = self.ir.place_as_array(copy.clone(), from.element);
        self.copy_elements(from, &into, span);
    }

    pub fn store_whole(&mut self, into: &Slice, ty: Ty, value: Expr, span: Span) {
        let copy = self.ir.temporary(ty, Some(value));
        let from = self.ir.place_as_array(copy, into.element);
        self.copy_elements(&from, into, span);
    }

    fn misused_slice<T>(&mut self, slice: &Slice, span: Span) -> Option<T> {
        match (&slice.array, &slice.window) {
            (ArrayRef::Param(id), None) => self.misused_array(syn::Ident::new("_", span), *id),
            _ => self.errors.refuse_at(
                span,
                "kernels cannot use a whole slice as a value; go through its elements, as in \
                 `a.iter().zip(b.iter()).all(|(a, b)| a == b)`",
            ),
        }
    }

    pub fn store(&mut self, location: Location, value: Expr, span: Span) -> Option<()> {
        self.check_writable(&location, span)?;
        location.ty().inspect(|ty| self.ir.unify(*ty, value.ty));
        match self.ir.narrowed(location) {
            Location::Value(_) => self.ir.discard(Some(value)),
            Location::Operand(holder) => self.hold(&holder, Operand::Value(value), span)?,
            Location::Place(place) => self.ir.push(Stmt::Assign(place, value)),
            Location::Element(mut element, home) => {
                let (value, ()) = self.keeping(value, |this| {
                    // Rust lets other fields of the same array change while this one is borrowed.
                    if !element.fields.is_empty() {
                        this.refresh_copy(&element.array, &home, span);
                    }
                    this.store_through_copy(&mut element.array)
                });
                let array = element.array.clone();
                self.ir.push(Stmt::Store(element, value));
                self.update_home(&array, &home, span)?;
            }
            Location::Whole(into, ty) => {
                if !self.ir.is_direct(ty) {
                    let message = "kernels cannot replace a reference through a `&mut` to it; return the new one";
                    self.confirm().at_launch(
                        &[ty],
                        quote::quote!(!__slot0.is_loan()),
                        span,
                        message,
                    );
                }
                self.store_whole(&into, ty, value, span);
            }
            Location::Slice(slice) => return self.misused_slice(&slice, span),
        }
        Some(())
    }

    /// Rust writes through a variable that is not `mut` only if that is a reference. The IR counts any
    /// store as a change of the variable.
    fn store_through_copy(&mut self, array: &mut ArrayRef) {
        if let ArrayRef::Place(place) = array
            && place.root.variable().is_some_and(|var| !self.ir.variable(var).mutable)
        {
            *place = self.ir.temporary(place.ty, Some(self.ir.place_value(place)));
        }
    }

    /// Reads an array inside an element again, if others can reach it while this copy is in use.
    pub fn refresh_copy(&mut self, array: &ArrayRef, home: &Home, span: Span) {
        if let (ArrayRef::Place(copy), Some(home)) = (array, home)
            && self.indexed_copies.contains(array)
        {
            if let Location::Element(outer, further) = &**home {
                self.refresh_copy(&outer.array, further, span);
            }
            let value = self.load((**home).clone(), span);
            self.ir.extend(value.map(|it| Stmt::Assign(copy.clone(), it)));
        }
    }

    pub fn update_home(&mut self, array: &ArrayRef, home: &Home, span: Span) -> Option<()> {
        match (array, home) {
            (ArrayRef::Place(copy), Some(home)) => match &**home {
                Location::Whole(into, ty) if !self.ir.is_direct(*ty) => {
                    self.check_writable(home, span)?;
                    self.by_whether_slice(
                        *ty,
                        |_| {},
                        |this| this.store_whole(into, *ty, this.ir.place_value(copy), span),
                    );
                    Some(())
                }
                home => self.store(home.clone(), self.ir.place_value(copy), span),
            },
            _ => Some(()),
        }
    }

    pub fn is_outside_nest(&self, var: VarId) -> bool {
        matches!(self.body_kind, BodyKind::Nest(first_inner) if var < first_inner)
    }

    /// Refuses the stores that rustc allows and a kernel cannot make, and notes that a capture is written.
    pub fn check_writable(&mut self, location: &Location, span: Span) -> Option<()> {
        let is_indexed = matches!(location, Location::Element(it, _) if it.overload.is_some());
        let message = match location.changed() {
            Some(ArrayRef::Param(id)) if self.body_kind == BodyKind::Closure => {
                self.ir.set_role(id, Role::Write);
                return Some(());
            }
            Some(ArrayRef::Place(place)) => match place.root.variable() {
                None => "kernels cannot change a constant or a static; copy it with `let mut`",
                Some(var) if self.captures.is_value(var) && is_indexed => refusal::FOREIGN_ARRAY,
                Some(var) if self.captures.is_value(var) => {
                    "a closure cannot assign to a captured variable; write to an array, or use a \
                     `#[kernel]` with a `#[reduce(..)]` parameter"
                }
                // Rust writes through a variable that is not `mut` only if that is a reference.
                // The store of a receiver is checked at its method's call.
                Some(var) if !self.ir.variable(var).mutable || self.is_receiver_stored => {
                    return Some(());
                }
                Some(var)
                    if self.is_outside_nest(var) && !self.ir.is_owned(self.ir.variable(var).ty) =>
                {
                    self.witness.require_of_type(self.ir.variable(var).ty, "borrows", span);
                    return Some(());
                }
                Some(var) if self.is_outside_nest(var) && is_indexed => refusal::FOREIGN_ARRAY,
                Some(var) if self.is_outside_nest(var) => {
                    "a `#[parallel]` loop cannot assign to a variable declared outside it; make it \
                     a parameter such as `#[reduce(add)] total: &mut f32`, or declare it inside \
                     the loop"
                }
                Some(_) => return Some(()),
            },
            _ => return Some(()),
        };
        self.errors.refuse_at(span, message)
    }
}
