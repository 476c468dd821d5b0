//! Lowers indexing, sub-slices, and the methods of slices.
//!
//! A sub-slice is a window of its array. Its index is checked against the window, and the element
//! has a check of its own too, since a device goes on after a fault.

use super::location::{Location, Slice};
use super::lower::{Form, Lower, bare};
use super::operand::Operand;
use super::refusal;
use crate::ir::{ArrayRef, Element, Expr, ExprKind, Fact, Place, Role, Root, Steps, Stmt, Ty};
use crate::operations::Primitive;
use gpu_compiler::ScalarType;
use proc_macro2::Span;
use quote::ToTokens;
use syn::spanned::Spanned;

const OUT_OF_BOUNDS: &str = "index out of bounds: the len is \u{2} but the index is \u{1}";
const LATE_START: &str = "range start index \u{1} out of range for slice of length \u{2}";
const LATE_END: &str = "range end index \u{1} out of range for slice of length \u{2}";
const CROSSED: &str = "slice index starts at \u{1} but ends at \u{2}";
const OTHER_LENGTH: &str =
    "copy_from_slice: source slice length (\u{1}) does not match destination slice length (\u{2})";

/// The methods that are no iterator's start, with how many arguments each takes.
pub const METHODS: [(&str, usize); 12] = [
    ("get", 1),
    ("get_mut", 1),
    ("first", 0),
    ("first_mut", 0),
    ("last", 0),
    ("last_mut", 0),
    ("swap", 2),
    ("fill", 1),
    ("copy_from_slice", 1),
    ("split_at", 1),
    ("split_at_mut", 1),
    ("contains", 1),
];

/// The bounds of a range of indices.
struct Bounds {
    start: Option<Expr>,
    /// With whether it is in the range.
    end: Option<(Expr, bool)>,
    /// The length, where it is simpler than the difference of the bounds.
    len: Option<Expr>,
}

fn as_range(node: &syn::Expr) -> Option<&syn::ExprRange> {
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
                let table = self.table(node, false)?;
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
            self.required_of_slots.push((ty, syn::Ident::new("indexable", span)));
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
            Role::Write if self.form == Form::Setup => self.refuse(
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
            Expr::new(self.known(ScalarType::Usize), ExprKind::Len(slice.array.clone())),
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

    pub fn sum(&mut self, a: Expr, b: Expr) -> Expr {
        match (a.as_int(), b.as_int()) {
            (Some(0), _) => b,
            (_, Some(0)) => a,
            _ => self.compute(Primitive::add, [a, b]),
        }
    }

    /// A part that is known to lie inside.
    pub fn part_of(&mut self, slice: &Slice, start: Expr, len: Expr) -> Slice {
        let [first, _] = self.window(slice);
        let start = self.sum(first, start);
        Slice { window: Some([self.settle(start), self.settle(len)]), ..slice.clone() }
    }

    /// `a`, with a check that faults if the predicate holds of `a` and `b`.
    fn unless(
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
        let checked = self.unless(predicate, operands.map(Expr::clone), message, span);
        self.settle(checked);
    }

    pub fn checked_index(&mut self, index: Expr, len: Expr, span: Span) -> Expr {
        self.unless(Primitive::ge, [index, len], OUT_OF_BOUNDS, span)
    }

    pub fn element_at(&mut self, array: ArrayRef, ty: Ty, index: Expr, span: Span) -> Element {
        let site = self.site(span, index.ty, OUT_OF_BOUNDS.to_owned());
        Element { site: Some(site), ..Element::unchecked(array, ty, index) }
    }

    /// An element that is known to lie in the window.
    pub fn element_in(&mut self, slice: &Slice, index: Expr, span: Span) -> Location {
        let [start, _] = self.window(slice);
        let index = self.sum(start, index);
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
        if let Some(range) = as_range(&it.index) {
            let bounds = self.bounds(range);
            return Some(Location::Slice(self.checked_part(&slice, bounds, it.span())));
        }
        self.check_plain(&slice, &it.expr)?;
        match &slice.array {
            ArrayRef::Param(id) if self.is_capture(&it.expr) => self.capture_indexed(*id),
            ArrayRef::Place(Place { root: Root::Const(id), .. })
                if self.tables.constants[*id].is_borrowed && self.is_constant(&it.expr) =>
            {
                self.assume_indexed_as_slice(&bare(&it.expr).to_token_stream(), it.expr.span());
            }
            _ => {}
        }
        let index = self.typed(&it.index, ScalarType::Usize);
        Some(self.element_of(&slice, index, it.span()))
    }

    fn bounds(&mut self, range: &syn::ExprRange) -> Bounds {
        let values = self.values([&range.start, &range.end].into_iter().flatten().map(|it| &**it));
        values.iter().for_each(|it| self.expect(it.ty, ScalarType::Usize));
        let len =
            if let [start, end] = &values[..] { self.simpler_difference(end, start) } else { None };
        let mut values =
            values.into_iter().chain(len).map(|it| self.settle(it)).collect::<Vec<_>>().into_iter();
        let start = range.start.as_ref().and_then(|_| values.next());
        let is_inclusive = matches!(range.limits, syn::RangeLimits::Closed(_));
        Bounds { start, end: values.next().map(|end| (end, is_inclusive)), len: values.next() }
    }

    /// Each way in which the bounds can be wrong, in Rust's order: a predicate, its operands and its message.
    fn faults(
        &mut self,
        slice: &Slice,
        bounds: &Bounds,
    ) -> Vec<(Primitive, [Expr; 2], &'static str)> {
        let len = self.length(slice);
        let mut faults = Vec::from_iter(
            bounds.start.clone().map(|it| (Primitive::gt, [it, len.clone()], LATE_START)),
        );
        if let Some((end, is_inclusive)) = bounds.end.clone() {
            faults.push((
                if is_inclusive { Primitive::ge } else { Primitive::gt },
                [end.clone(), len],
                LATE_END,
            ));
            let more = self.size(is_inclusive.into());
            let end = self.sum(end, more);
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

    fn part_between(&mut self, slice: &Slice, Bounds { start, end, len }: Bounds) -> Slice {
        if start.is_none() && end.is_none() {
            return slice.clone();
        }
        let (end, is_inclusive) = end.unwrap_or_else(|| (self.length(slice), false));
        let len = match (len, &start) {
            (Some(len), _) => len,
            (_, Some(start)) => self.difference(end, start.clone()),
            _ => end,
        };
        let (more, zero) = (self.size(is_inclusive.into()), self.size(0));
        let len = self.sum(len, more);
        self.part_of(slice, start.unwrap_or(zero), len)
    }

    /// Runs a body for each index of a slice.
    fn for_each_index(&mut self, slice: &Slice, body: impl FnOnce(&mut Self, Expr)) {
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

    /// One of [`METHODS`].
    pub fn slice_method(&mut self, slice: Slice, it: &syn::ExprMethodCall) -> Option<Operand> {
        let (name, span) = (it.method.to_string(), it.span());
        let is_mutable =
            name.ends_with("_mut") || ["swap", "fill", "copy_from_slice"].contains(&name.as_str());
        if is_mutable {
            self.check_writable(&Location::Slice(slice.clone()), it.receiver.span())?;
        }
        if !name.starts_with("split_at") {
            self.check_plain(&slice, &it.receiver)?;
        }
        let (len, zero) = (self.length(&slice), self.size(0));
        let lent = |location| Operand::to(location, is_mutable);
        match name.trim_end_matches("_mut") {
            "get" if as_range(&it.args[0]).is_some() => {
                let bounds = self.bounds(as_range(&it.args[0])?);
                let mut is_some = self.truth(true);
                for (predicate, operands, _) in self.faults(&slice, &bounds) {
                    let fails = self.compute(predicate, operands);
                    let holds = self.compute(Primitive::not, [fails]);
                    is_some = self.short_circuit(true, is_some, (Vec::new(), holds));
                }
                let is_some = self.settle(is_some);
                Some(Operand::maybe(
                    is_some,
                    lent(Location::Slice(self.part_between(&slice, bounds))),
                ))
            }
            position @ ("get" | "first" | "last") => {
                let one = self.size(1);
                let (index, lowest) = match position {
                    "get" => (self.typed(&it.args[0], ScalarType::Usize), None),
                    "first" => (zero, None),
                    _ => (self.compute(Primitive::sub, [len.clone(), one]), Some(zero)),
                };
                let index = self.settle(index);
                let is_some = self.compute(Primitive::lt, [lowest.unwrap_or(index.clone()), len]);
                let element = self.element_in(&slice, index, span);
                Some(self.settled(Operand::maybe(is_some, lent(element))))
            }
            "split_at" => {
                let middle = self.typed(&it.args[0], ScalarType::Usize);
                let middle = self.settle(middle);
                self.fail_if(Primitive::gt, [&middle, &len], "mid > len", span);
                let rest = self.difference(len, middle.clone());
                let halves = [
                    self.part_of(&slice, zero, middle.clone()),
                    self.part_of(&slice, middle, rest),
                ];
                Some(Operand::Tuple(halves.map(|it| lent(Location::Slice(it))).into()))
            }
            "swap" => {
                let indices = self.values(&it.args).into_iter().map(|index| {
                    self.expect(index.ty, ScalarType::Usize);
                    self.settle(index)
                });
                let [a, b] = <[Expr; 2]>::try_from(indices.collect::<Vec<_>>())
                    .ok()?
                    .map(|it| self.element_of(&slice, it, span));
                self.swap(a, b, span);
                None
            }
            "fill" => {
                let value = self.value(&it.args[0]);
                let value = self.settle(value);
                self.for_each_index(&slice, |this, index| {
                    let element = this.element_in(&slice, index, span);
                    this.store(element, value, span);
                });
                None
            }
            "copy_from_slice" => {
                let from = self.slice(&it.args[0])?;
                self.check_plain(&from, &it.args[0])?;
                let from_len = self.length(&from);
                self.fail_if(Primitive::ne, [&from_len, &len], OTHER_LENGTH, span);
                self.copy_elements(&from, &slice, span);
                None
            }
            _ => self.slice_contains(&slice, &it.args[0], span).map(Operand::Value),
        }
    }

    fn slice_contains(&mut self, slice: &Slice, wanted: &syn::Expr, span: Span) -> Option<Expr> {
        let wanted = self.operand(wanted)?;
        let wanted = self.copied(wanted, span)?;
        let (wanted, no) = (self.settle(wanted), self.truth(false));
        let found = self.temporary(no.ty, Some(no));
        self.for_each_index(slice, |this, index| {
            let element = this.element_in(slice, index, span);
            let Some(element) = this.load(element, span) else { return };
            let (is_equal, yes) = (this.compared("==", [element, wanted], span), this.truth(true));
            this.block
                .push(Stmt::when(is_equal, vec![Stmt::Assign(found.clone(), yes), Stmt::Break]));
        });
        Some(self.place_value(&found))
    }

    pub fn swap(&mut self, a: Location, b: Location, span: Span) -> Option<()> {
        let [first, second] =
            [&a, &b].map(|it| self.load(it.clone(), span).map(|value| self.settle(value)));
        self.store(a, second?, span)?;
        self.store(b, first?, span)
    }
}
