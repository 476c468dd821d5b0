//! Slices, each a window of an array, with their elements and parts.
//!
//! An index is checked against the window, and the element has a check of its own too, since a
//! device goes on after a fault. A CPU body stops there, so a fast one leaves that check out.

use super::Builder;
use super::location::{Location, Slice};
use crate::ir::{ArrayRef, Element, Expr, ExprKind, LENGTH, Ty};
use crate::operations::Primitive;
use gpu_compiler::ScalarType;
use proc_macro2::Span;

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

impl Builder {
    /// The position of the first element in its array, and the length.
    pub fn window(&mut self, slice: &Slice) -> [Expr; 2] {
        if let Some(window) = &slice.window {
            return window.clone();
        }
        let usize = self.known_type(ScalarType::Usize);
        let len = match &slice.array {
            ArrayRef::Place(place) if self.may_be_loan(&slice.array) => {
                self.tables.has_alternatives = true;
                self.place_value(place).field(LENGTH, usize)
            }
            array => Expr::new(usize, ExprKind::Len(array.clone())),
        };
        [self.size(0), len]
    }

    pub fn with_window(&mut self, slice: Slice) -> Slice {
        Slice { window: Some(self.window(&slice)), ..slice }
    }

    pub fn length(&mut self, slice: &Slice) -> Expr {
        let [_, len] = self.window(slice);
        if slice.window.is_none() { self.settle(len) } else { len }
    }

    /// A part that is known to lie inside.
    pub fn part_of(&mut self, slice: &Slice, start: Expr, len: Expr) -> Slice {
        let [first, _] = self.window(slice);
        let start = self.size_sum(first, start);
        Slice { window: Some([self.settle(start), self.settle(len)]), ..slice.clone() }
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
        let element = self.element_at(slice.array.clone(), slice.element, index, span);
        self.tables.implied_sites.extend(element.site.filter(|_| slice.window.is_some()));
        Location::Element(element, slice.home.clone())
    }

    pub fn element_of(&mut self, slice: &Slice, index: Expr, span: Span) -> Location {
        let index = match &slice.window {
            Some([_, len]) => self.checked_index(index, len.clone(), span),
            None => index,
        };
        self.element_in(slice, index, span)
    }

    /// The bounds of a range, from the values of those that are written.
    pub fn bounds(&mut self, values: Vec<Expr>, has_start: bool, is_inclusive: bool) -> Bounds {
        values.iter().for_each(|it| self.expect(it.ty, ScalarType::Usize));
        let len =
            if let [start, end] = &values[..] { self.simpler_difference(end, start) } else { None };
        let mut values =
            values.into_iter().chain(len).map(|it| self.settle(it)).collect::<Vec<_>>().into_iter();
        let start = if has_start { values.next() } else { None };
        Bounds { start, end: values.next().map(|end| (end, is_inclusive)), len: values.next() }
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

    pub fn checked_part(&mut self, slice: &Slice, bounds: Bounds, span: Span) -> Slice {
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
}
