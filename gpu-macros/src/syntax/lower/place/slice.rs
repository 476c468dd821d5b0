//! Lowers indexing and sub-slices.
//!
//! A sub-slice is a window of its array. Its index is checked against the window, and the element
//! has a check of its own too, since a device goes on after a fault.

use super::{Location, Slice};
use crate::ir::{ArrayRef, Element, Expr, ExprKind, Fact, Place, Role, Root, Steps, Stmt, Ty};
use crate::operations::Primitive;
use crate::syntax::lower::expr::constant::Usage;
use crate::syntax::lower::{BodyKind, Lower};
use crate::syntax::refusal;
use crate::syntax::tree::{bare, is_inclusive, range_bounds};
use crate::syntax::witness::confirm::Access;
use gpu_compiler::ScalarType;
use proc_macro2::Span;
use quote::ToTokens;
use syn::spanned::Spanned;

const OUT_OF_BOUNDS: &str = "index out of bounds: the len is \u{2} but the index is \u{1}";
const LATE_START: &str = "range start index \u{1} out of range for slice of length \u{2}";
const LATE_END: &str = "range end index \u{1} out of range for slice of length \u{2}";
const CROSSED: &str = "slice index starts at \u{1} but ends at \u{2}";
/// The bounds of a range of indices.
pub struct Bounds {
    start: Option<Expr>,
    /// With whether it is in the range.
    end: Option<(Expr, bool)>,
    /// The length, where it is simpler than the difference of the bounds.
    len: Option<Expr>,
}

pub fn as_range(node: &syn::Expr) -> Option<&syn::ExprRange> {
    if let syn::Expr::Range(range) = bare(node) { Some(range) } else { None }
}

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
                self.capture_used(id);
                Some(self.whole_array(id))
            }
            _ if self.is_constant(node) => {
                let table = self.constant_place(node, Usage::Table)?;
                if matches!(table.root, Root::Const(id) if self.tables.constants[id].is_borrowed) {
                    self.note(table.ty, Fact::Array);
                }
                self.as_slice(Location::Place(table), span)
            }
            syn::Expr::Index(it) if as_range(&it.index).is_none() => {
                let (before, is_captured) = (self.refusals(), self.is_capture(&it.expr));
                self.deeper(node, |this| this.slice(&it.expr))?;
                // The index may be a range whose `let` has been refused.
                self.operand(&it.index);
                let message =
                    if is_captured { refusal::NESTED_CAPTURE } else { refusal::NESTED_ARRAYS };
                (self.refusals() == before).then(|| self.refuse(node, message))?
            }
            _ => {
                let location = self.location(node)?;
                self.as_slice(location, span)
            }
        }
    }

    pub fn as_slice(&mut self, location: Location, span: Span) -> Option<Slice> {
        let location = self.pointee(location);
        if let Some(ty) = location.ty().filter(|ty| !self.has(*ty, Fact::Array)) {
            self.require_of_type(ty, "indexable", span);
            self.note(ty, Fact::Array);
        }
        let (place, home) = match location {
            Location::Slice(slice) | Location::Whole(slice, _) => return Some(slice),
            Location::Place(place) => (place, None),
            Location::Value(value) => (self.temporary(value.ty, Some(value)), None),
            Location::Element(..) => {
                let home = self.pinned(location);
                let value = self.load(home.clone(), span)?;
                (self.temporary(value.ty, Some(value)), Some(Box::new(home)))
            }
            Location::Operand(_) => return self.refuse_at(span, refusal::NO_ARRAY),
        };
        let element = self.derived(place.ty, "element");
        Some(Slice { home, ..self.place_as_array(place, element) })
    }

    pub fn place_as_array(&mut self, place: Place, element: Ty) -> Slice {
        if let Root::Const(id) = place.root {
            self.tables.constants[id].is_table = true;
        }
        Slice { array: ArrayRef::Place(place), element, window: None, home: None }
    }

    /// Refuses an array whose elements cannot be read and written plainly here.
    pub fn check_plain(&mut self, slice: &Slice, node: &impl ToTokens) -> Option<()> {
        let ArrayRef::Param(id) = slice.array else { return Some(()) };
        match self.role(id) {
            Role::Total(_) | Role::Bins(_) | Role::Atomic => self.misused_array(node, id),
            Role::Write if self.body_kind == BodyKind::Setup => self.refuse(
                node,
                "an array that the kernel writes cannot be indexed before the `#[parallel]` \
                 loops; do it inside them, or pass the value as a parameter",
            ),
            _ => Some(()),
        }
    }

    pub fn window(&mut self, slice: &Slice) -> [Expr; 2] {
        let whole = [
            self.size(0),
            Expr::new(self.known_type(ScalarType::Usize), ExprKind::Len(slice.array.clone())),
        ];
        slice.window.clone().unwrap_or(whole)
    }

    pub fn with_window(&mut self, slice: Slice) -> Slice {
        Slice { window: Some(self.window(&slice)), ..slice }
    }

    pub fn length(&mut self, slice: &Slice) -> Expr {
        let [_, len] = self.window(slice);
        len
    }

    pub fn size_sum(&mut self, a: Expr, b: Expr) -> Expr {
        match (a.as_int(), b.as_int()) {
            (Some(0), _) => b,
            (_, Some(0)) => a,
            _ => self.compute(Primitive::add, [a, b]),
        }
    }

    /// A part that is known to lie inside.
    pub fn part_of(&mut self, slice: &Slice, start: Expr, len: Expr) -> Slice {
        let [first, _] = self.window(slice);
        let start = self.size_sum(first, start);
        Slice { window: Some([self.settle(start), self.settle(len)]), ..slice.clone() }
    }

    /// `a`, with a check that faults if the predicate holds of `a` and `b`.
    fn faulting_if(
        &mut self,
        predicate: Primitive,
        operands: [Expr; 2],
        message: &str,
        span: Span,
    ) -> Expr {
        let site = self.site(span, operands[0].ty, message.to_owned());
        self.tables.sites[site].predicate = Some(predicate);
        let mut checked = self.compute(Primitive::guard, operands);
        if let ExprKind::Op(op) = &mut checked.kind {
            op.sites.push(site);
        }
        checked
    }

    /// Faults if the predicate holds of two sizes, which the message may show.
    pub fn fail_if(
        &mut self,
        predicate: Primitive,
        operands: [&Expr; 2],
        message: &str,
        span: Span,
    ) {
        let checked = self.faulting_if(predicate, operands.map(Expr::clone), message, span);
        self.settle(checked);
    }

    pub fn checked_index(&mut self, index: Expr, len: Expr, span: Span) -> Expr {
        self.faulting_if(Primitive::ge, [index, len], OUT_OF_BOUNDS, span)
    }

    pub fn element_at(&mut self, array: ArrayRef, ty: Ty, index: Expr, span: Span) -> Element {
        let site = self.site(span, index.ty, OUT_OF_BOUNDS.to_owned());
        Element { site: Some(site), ..Element::unchecked(array, ty, index) }
    }

    /// An element that is known to lie in the window.
    pub fn element_in(&mut self, slice: &Slice, index: Expr, span: Span) -> Location {
        let [start, _] = self.window(slice);
        let index = self.size_sum(start, index);
        Location::Element(
            self.element_at(slice.array.clone(), slice.element, index, span),
            slice.home.clone(),
        )
    }

    pub fn element_of(&mut self, slice: &Slice, index: Expr, span: Span) -> Location {
        let index = match &slice.window {
            Some([_, len]) => self.checked_index(index, len.clone(), span),
            None => index,
        };
        self.element_in(slice, index, span)
    }

    pub fn indexed(&mut self, it: &syn::ExprIndex) -> Option<Location> {
        let slice = self.slice(&it.expr)?;
        let access = as_range(&it.index).map_or(Access::Element, Access::by_range);
        self.assume_acts_as_slice(&slice, access, it.expr.span());
        if let Some(range) = as_range(&it.index) {
            let bounds = self.bounds(range);
            return Some(Location::Slice(self.checked_part(&slice, bounds, it.span())));
        }
        self.check_plain(&slice, &it.expr)?;
        let index = self.typed(&it.index, ScalarType::Usize);
        Some(self.element_of(&slice, index, it.span()))
    }

    pub fn bounds(&mut self, range: &syn::ExprRange) -> Bounds {
        let values = self.values(range_bounds(range));
        values.iter().for_each(|it| self.expect(it.ty, ScalarType::Usize));
        let len =
            if let [start, end] = &values[..] { self.simpler_difference(end, start) } else { None };
        let mut values =
            values.into_iter().chain(len).map(|it| self.settle(it)).collect::<Vec<_>>().into_iter();
        let start = range.start.as_ref().and_then(|_| values.next());
        let inclusive = is_inclusive(range.limits);
        Bounds { start, end: values.next().map(|end| (end, inclusive)), len: values.next() }
    }

    /// Each way in which the bounds can be wrong, in Rust's order: a predicate, its operands and its message.
    pub fn faults(
        &mut self,
        slice: &Slice,
        bounds: &Bounds,
    ) -> Vec<(Primitive, [Expr; 2], &'static str)> {
        let len = self.length(slice);
        let mut faults = Vec::from_iter(
            bounds.start.clone().map(|it| (Primitive::gt, [it, len.clone()], LATE_START)),
        );
        if let Some((end, inclusive)) = bounds.end.clone() {
            faults.push((
                if inclusive { Primitive::ge } else { Primitive::gt },
                [end.clone(), len],
                LATE_END,
            ));
            let more = self.size(inclusive.into());
            let end = self.size_sum(end, more);
            faults.extend(bounds.start.clone().map(|start| (Primitive::gt, [start, end], CROSSED)));
        }
        faults
    }

    fn checked_part(&mut self, slice: &Slice, bounds: Bounds, span: Span) -> Slice {
        for (predicate, operands, message) in self.faults(slice, &bounds) {
            self.fail_if(predicate, operands.each_ref(), message, span);
        }
        self.part_between(slice, bounds)
    }

    pub fn part_between(&mut self, slice: &Slice, Bounds { start, end, len }: Bounds) -> Slice {
        if start.is_none() && end.is_none() {
            return slice.clone();
        }
        let (end, inclusive) = end.unwrap_or_else(|| (self.length(slice), false));
        let len = match (len, &start) {
            (Some(len), _) => len,
            (_, Some(start)) => self.difference(end, start.clone()),
            _ => end,
        };
        let (more, zero) = (self.size(inclusive.into()), self.size(0));
        let len = self.size_sum(len, more);
        self.part_of(slice, start.unwrap_or(zero), len)
    }

    /// Runs a body for each index of a slice.
    pub fn for_each_index(&mut self, slice: &Slice, body: impl FnOnce(&mut Self, Expr)) {
        let (zero, len) = (self.size(0), self.length(slice));
        let var = self.function.add_variable(None, zero.ty, false);
        let (body, ()) = self.nested(|this| body(this, this.function.read(var)));
        self.block.push(Stmt::For(Steps::range(var, zero, len), body));
    }

    /// Copies between slices of one length.
    pub fn copy_elements(&mut self, from: &Slice, into: &Slice, span: Span) {
        let is_fixed = matches!(from.array, ArrayRef::Place(_)) && from.window.is_none();
        self.for_each_index(if is_fixed { from } else { into }, |this, index| {
            let [from, into] = [from, into].map(|side| this.element_in(side, index.clone(), span));
            this.load(from, span).and_then(|value| this.store(into, value, span));
        });
    }
}
