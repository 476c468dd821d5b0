//! Reads and writes locations, and refuses the stores that a kernel cannot make.

use super::operand::Operand;
use super::{Home, Location, Slice};
use crate::ir::{ArrayRef, Element, Expr, ExprKind, Place, Root, Stmt, Ty, VarId};
use crate::syntax::lower::{BodyKind, Lower};
use proc_macro2::Span;

impl Lower {
    pub fn place_value(&self, place: &Place) -> Expr {
        place.within(match place.root {
            Root::Var(var) | Root::Lane(var, _) => self.function.read(var),
            Root::Const(id) => Expr::new(self.tables.constants[id].ty, ExprKind::Const(id)),
        })
    }

    pub fn read(&mut self, location: Location, span: Span) -> Option<Operand> {
        match location {
            Location::Operand(operand) => Some(self.settled(operand)),
            other => self.load(other, span).map(Operand::Value),
        }
    }

    /// The value at a location, with a copy in place of any reference.
    pub fn load(&mut self, location: Location, span: Span) -> Option<Expr> {
        Some(match self.narrowed(location) {
            Location::Value(value) => value,
            Location::Operand(operand) => self.copied(operand, span)?,
            Location::Place(place) => self.place_value(&place),
            Location::Element(element, _) => element.load(),
            Location::Whole(from, ty) => {
                let copy = self.temporary(ty, None);
                let into = self.place_as_array(copy.clone(), from.element);
                self.copy_elements(&from, &into, span);
                self.place_value(&copy)
            }
            Location::Slice(slice) => return self.misused_slice(&slice, span),
        })
    }

    fn misused_slice<T>(&mut self, slice: &Slice, span: Span) -> Option<T> {
        match (&slice.array, &slice.window) {
            (ArrayRef::Param(id), None) => self.misused_array(syn::Ident::new("_", span), *id),
            _ => self.refuse_at(
                span,
                "kernels cannot use a whole slice as a value; go through its elements, as in \
                 `a.iter().zip(b).all(|(a, b)| a == b)`",
            ),
        }
    }

    /// Makes a `Whole` its only element, if its type is known to be no array.
    fn narrowed(&mut self, location: Location) -> Location {
        match location {
            Location::Whole(slice, ty)
                if self.is_scalar(ty) || self.tables.types.are_same(slice.element, ty) =>
            {
                self.only_element(&slice, ty)
            }
            other => other,
        }
    }

    pub fn only_element(&mut self, slice: &Slice, ty: Ty) -> Location {
        self.unify(slice.element, ty);
        let zero = self.size(0);
        self.element_in(slice, zero, self.last_span)
    }

    pub fn store(&mut self, location: Location, value: Expr, span: Span) -> Option<()> {
        self.check_writable(&location, span)?;
        location.ty().inspect(|ty| self.unify(*ty, value.ty));
        match self.narrowed(location) {
            Location::Value(_) => self.discard(Some(value)),
            Location::Operand(holder) => self.hold(&holder, Operand::Value(value), span)?,
            Location::Place(place) => self.block.push(Stmt::Assign(place, value)),
            Location::Element(element, home) => {
                let array = element.array.clone();
                self.block.push(Stmt::Store(element, value));
                self.update_home(&array, &home, span)?;
            }
            Location::Whole(into, ty) => {
                let copy = self.temporary(ty, Some(value));
                let from = self.place_as_array(copy, into.element);
                self.copy_elements(&from, &into, span);
            }
            Location::Slice(slice) => return self.misused_slice(&slice, span),
        }
        Some(())
    }

    pub fn update_home(&mut self, array: &ArrayRef, home: &Home, span: Span) -> Option<()> {
        match (array, home) {
            (ArrayRef::Place(copy), Some(home)) => {
                self.store((**home).clone(), self.place_value(copy), span)
            }
            _ => Some(()),
        }
    }

    /// The variable or the array that a store to the location changes.
    pub fn changed_by(location: &Location) -> Option<ArrayRef> {
        match location {
            Location::Value(_) => None,
            Location::Operand(holder) => {
                let first = holder.clone().leaves().first().map(|it| (it.variable(), it.ty))?;
                Some(ArrayRef::Place(Place::variable(first.0?, first.1)))
            }
            Location::Place(place) => Some(ArrayRef::Place(place.clone())),
            Location::Element(_, Some(home)) | Location::Slice(Slice { home: Some(home), .. }) => {
                Self::changed_by(home)
            }
            Location::Element(Element { array, .. }, _)
            | Location::Slice(Slice { array, .. })
            | Location::Whole(Slice { array, .. }, _) => Some(array.clone()),
        }
    }

    pub fn is_outside_nest(&self, var: VarId) -> bool {
        matches!(self.body_kind, BodyKind::Nest(first_inner) if var < first_inner)
    }

    /// Refuses the stores that rustc allows and a kernel cannot make, and notes that a capture is written.
    pub fn check_writable(&mut self, location: &Location, span: Span) -> Option<()> {
        let message = match Self::changed_by(location) {
            Some(ArrayRef::Param(id)) if self.body_kind == BodyKind::Closure => {
                self.capture_written(id);
                return Some(());
            }
            Some(ArrayRef::Place(place)) => match place.root.variable() {
                None => "kernels cannot change a constant or a static; copy it with `let mut`",
                Some(var) if self.is_captured_value(var) => {
                    "a closure cannot assign to a captured variable; write to an array, or use a \
                     `#[kernel]` with a `#[reduce(..)]` parameter"
                }
                Some(var) if self.is_outside_nest(var) => {
                    "a `#[parallel]` loop cannot assign to a variable declared outside it; make it \
                     a parameter such as `#[reduce(add)] total: &mut f32`, or declare it inside \
                     the loop"
                }
                Some(_) => return Some(()),
            },
            _ => return Some(()),
        };
        self.refuse_at(span, message)
    }
}
