//! Lowers indexing and sub-slices.

use super::index::is_compound;
use crate::builder::{Bounds, Home, Location, Slice};
use crate::ir::{ArrayRef, Expr, Fact, Place, Role, Root, Steps, Stmt};
use crate::syntax::lower::expr::assignment::has_effects;
use crate::syntax::lower::expr::constant::Usage;
use crate::syntax::lower::{BodyKind, Lower};
use crate::syntax::refusal;
use crate::syntax::tree::{bare, is_inclusive, range_bounds};
use crate::syntax::witness::confirm::Access;
use gpu_compiler::ScalarType;
use proc_macro2::Span;
use quote::ToTokens;
use syn::spanned::Spanned;

impl Lower {
    /// The array or slice that the expression names, or a reference to which it gives.
    pub fn slice(&mut self, node: &syn::Expr) -> Option<Slice> {
        let (node, span) = (bare(node), node.span());
        match node {
            syn::Expr::Reference(it) => {
                let slice = self.slice(&it.expr)?;
                if it.mutability.is_some() {
                    self.check_writable(&Location::Slice(slice.clone()), span)?;
                }
                Some(slice)
            }
            _ if self.is_capture(node) => {
                let id = self.captured_array(node);
                self.captures.note_use(id);
                Some(self.ir.whole_array(id))
            }
            _ if self.is_constant(node) => {
                let table = self.constant_place(node, Usage::Table)?;
                if matches!(table.root, Root::Const(id) if self.ir.constant(id).is_borrowed) {
                    self.ir.note(table.ty, Fact::Array);
                }
                self.as_slice(Location::Place(table), span)
            }
            syn::Expr::Index(it)
                if self.as_range(&it.index).is_none() && self.is_captured_or_constant(&it.expr) =>
            {
                let (before, is_captured) = (self.errors.count(), self.is_capture(&it.expr));
                self.deeper(node, |this| this.slice(&it.expr))?;
                // The index may be a range whose `let` has been refused.
                self.operand(&it.index);
                let message =
                    if is_captured { refusal::NESTED_CAPTURE } else { refusal::NESTED_ARRAYS };
                (self.errors.count() == before).then(|| self.errors.refuse(node, message))?
            }
            _ => {
                let location = self.location(node)?;
                self.as_slice(location, span)
            }
        }
    }

    pub fn is_captured_or_constant(&mut self, node: &syn::Expr) -> bool {
        self.is_capture(node) || self.is_constant(node)
    }

    pub fn as_slice(&mut self, location: Location, span: Span) -> Option<Slice> {
        let slice = self.elements_at(location, span)?;
        Some(self.kept_slice(slice))
    }

    /// The same for an access that is made at once.
    fn elements_at(&mut self, location: Location, span: Span) -> Option<Slice> {
        let location = self.ir.pointee(location);
        if let Some(ty) = location.ty().filter(|ty| !self.ir.has(*ty, Fact::Array)) {
            self.witness.require_of_type(ty, "indexable", span);
            self.ir.note(ty, Fact::Array);
        }
        if let Location::Slice(slice) | Location::Whole(slice, _) = location {
            return Some(slice);
        }
        let (place, home) = self.in_a_variable(location, span)?;
        Some(Slice { home, ..self.ir.place_as_elements(place) })
    }

    /// Where a value can be indexed, and the original if that is a copy.
    pub fn in_a_variable(&mut self, location: Location, span: Span) -> Option<(Place, Home)> {
        Some(match location {
            Location::Place(place) => (place, None),
            Location::Value(value) => (self.ir.temporary_of(value), None),
            Location::Element(..) | Location::Whole(..) => {
                let home = self.ir.pinned(location);
                let value = self.load(home.clone(), span)?;
                (self.ir.temporary_of(value), Some(Box::new(home)))
            }
            Location::Operand(_) | Location::Slice(_) => {
                return self.errors.refuse_at(span, refusal::NO_ARRAY);
            }
        })
    }

    /// Refuses an array whose elements cannot be read and written plainly here.
    pub fn check_plain(&mut self, slice: &Slice, node: &impl ToTokens) -> Option<()> {
        let ArrayRef::Param(id) = slice.array else { return Some(()) };
        match self.ir.role(id) {
            Role::Total(_) | Role::Bins(_) | Role::Atomic => self.misused_array(node, id),
            Role::Write if self.body_kind == BodyKind::Setup => {
                self.errors.refuse(node, refusal::WRITTEN_IN_SETUP)
            }
            _ => Some(()),
        }
    }

    pub fn indexed(&mut self, it: &syn::ExprIndex) -> Option<Location> {
        let (base, span) = (bare(&it.expr), it.expr.span());
        let root = if let syn::Expr::Index(inner) = base { &inner.expr } else { base };
        let slice = if self.as_range(&it.index).is_some()
            || matches!(base, syn::Expr::Reference(_))
            || (self.is_captured_or_constant(root) && !is_compound(&it.index))
        {
            self.slice(base)?
        } else {
            let location = self.location(base)?;
            let location = self.behind_any(location, base)?;
            if location.ty().is_some_and(|ty| !self.ir.has(ty, Fact::Array)) {
                return self.overloaded_index(location, it);
            }
            let is_whole = location.ty().is_some();
            let slice = self.elements_at(location, span)?;
            self.indexed_copies
                .extend((is_whole && slice.home.is_some()).then(|| slice.array.clone()));
            slice
        };
        let access = self.as_range(&it.index).map_or(Access::Element, Access::by_range);
        self.confirm().acts_as_slice(&slice, access, it.expr.span());
        if let Some(range) = self.as_range(&it.index) {
            let bounds = self.bounds(range);
            return Some(Location::Slice(self.ir.checked_part(&slice, bounds, it.span())));
        }
        self.check_plain(&slice, &it.expr)?;
        let index = self.index_into(&slice.array, &slice.home, &it.index);
        self.ir.expect(index.ty, ScalarType::Usize);
        Some(self.ir.element_of(&slice, index, it.span()))
    }

    /// Lowers an index, which may change the array that it leads into.
    pub fn index_into(&mut self, array: &ArrayRef, home: &Home, node: &syn::Expr) -> Expr {
        let start = self.ir.position();
        let index = self.value(node);
        if !home.as_ref().is_some_and(|it| self.can_change(it) && has_effects(self.ir.since(start)))
        {
            return index;
        }
        self.keeping(index, |this| this.refresh_copy(array, home, node.span())).0
    }

    pub fn bounds(&mut self, range: &syn::ExprRange) -> Bounds {
        let values = self.values(range_bounds(range));
        self.ir.bounds(values, range.start.is_some(), is_inclusive(range.limits))
    }

    /// Runs a body for each index of a slice.
    pub fn for_each_index<T>(
        &mut self,
        slice: &Slice,
        body: impl FnOnce(&mut Self, Expr) -> T,
    ) -> T {
        let bounds = [self.ir.size(0), self.ir.length(slice)];
        self.for_range(bounds, body)
    }

    /// Runs a body for each of `start..end`.
    pub fn for_range<T>(
        &mut self,
        [start, end]: [Expr; 2],
        body: impl FnOnce(&mut Self, Expr) -> T,
    ) -> T {
        let var = self.ir.add_variable(start.ty);
        let (body, outcome) = self.nested(|this| body(this, this.ir.read(var)));
        self.ir.push(Stmt::For(Steps::range(var, start, end), body));
        outcome
    }

    /// Copies between slices of one length.
    pub fn copy_elements(&mut self, from: &Slice, into: &Slice, span: Span) {
        let is_fixed = |it: &Slice| matches!(it.array, ArrayRef::Place(_)) && it.window.is_none();
        let is_fixed = is_fixed(from) && !(is_fixed(into) && self.ir.may_be_loan(&from.array));
        self.for_each_index(if is_fixed { from } else { into }, |this, index| {
            let [from, into] =
                [from, into].map(|side| this.ir.element_in(side, index.clone(), span));
            this.load(from, span).and_then(|value| this.store(into, value, span));
        });
    }
}
