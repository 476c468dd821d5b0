//! The iterators whose items can be had by their position.

use super::Purpose;
use super::constant::Items;
use crate::builder::{Builder, Location, Operand, Slice};
use crate::ir::{ArrayRef, Expr, Fact, Indexing, Role};
use crate::operations::Primitive;
use crate::syntax::lower::Lower;
use crate::syntax::refusal::ITERATORS;
use crate::syntax::tree::{is_among, is_constant_name, without_references};
use crate::syntax::witness::confirm::{Access, Takes};
use gpu_compiler::ScalarType;
use proc_macro2::Span;
use syn::spanned::Spanned;

/// The methods of slices that give an iterator, with how many arguments each takes.
pub const SOURCES: [(&str, usize); 8] = [
    ("iter", 0),
    ("iter_mut", 0),
    ("into_iter", 0),
    ("chunks", 1),
    ("chunks_mut", 1),
    ("chunks_exact", 1),
    ("chunks_exact_mut", 1),
    ("windows", 1),
];

type Item<'a> = Box<dyn FnOnce(&mut Lower, Expr) -> Option<Operand> + 'a>;

pub struct Indexed<'a> {
    /// `None` if it has no end.
    pub count: Option<Expr>,
    /// The last position of an inclusive range. The count of a whole 64-bit type is one short.
    pub last: Option<Expr>,
    /// Lowers the item at a position.
    pub item: Item<'a>,
    /// Whether making an item runs a closure, so that passing over one is not the same as making it.
    pub runs_code: bool,
    /// Whether std's `zip` takes its items by their position too, and so makes only those that it pairs.
    pub is_direct: bool,
    /// Whether it comes from a `zip` whose sides may differ in length.
    pub is_uneven: bool,
}

impl<'a> Indexed<'a> {
    pub fn new(
        count: Option<Expr>,
        item: impl FnOnce(&mut Lower, Expr) -> Option<Operand> + 'a,
    ) -> Self {
        Self {
            count,
            last: None,
            item: Box::new(item),
            runs_code: false,
            is_direct: true,
            is_uneven: false,
        }
    }

    /// The same items at other positions.
    pub fn moved(
        self,
        count: Option<Expr>,
        position: impl FnOnce(&mut Builder, Expr) -> Expr + 'a,
    ) -> Self {
        let item = self.item;
        let moved = Self::new(count, move |lower, at| {
            let at = position(&mut lower.ir, at);
            let at = lower.ir.settle(at);
            item(lower, at)
        });
        Self { runs_code: self.runs_code, is_direct: false, is_uneven: self.is_uneven, ..moved }
    }

    /// Other items at the same positions.
    pub fn changed(
        self,
        change: impl FnOnce(&mut Lower, Expr, Operand) -> Option<Operand> + 'a,
    ) -> Self {
        let item = self.item;
        let item = Box::new(move |lower: &mut Lower, at: Expr| {
            let item = item(lower, at.clone())?;
            let item = lower.ir.settled(item);
            change(lower, at, item)
        });
        Self { item, ..self }
    }
}

impl Lower {
    fn range_items<'a>(&mut self, node: &syn::Expr, range: &syn::ExprRange) -> Option<Indexed<'a>> {
        let (start, count, last, span) = match (&range.start, &range.end) {
            (Some(start), None) => {
                let start = self.value(start);
                self.ir.note(start.ty, Fact::Scalar);
                (self.ir.settle(start), None, None, Some(range.span()))
            }
            _ => {
                let steps = self.steps(node)?;
                let (count, last) = self.ir.count_and_last(&steps);
                (steps.start, Some(count), last, None)
            }
        };
        let is_of_sizes = self.ir.types().named(start.ty) == Some(ScalarType::Usize);
        let items = Indexed::new(count, move |lower, at| {
            span.inspect(|span| lower.ir.check_open_range(&start, &at, *span));
            let value = lower.ir.compute(Primitive::offset, [start, at]);
            Some(Operand::Value(lower.ir.settle(value)))
        });
        Some(Indexed { is_direct: is_of_sizes && last.is_none() && span.is_none(), last, ..items })
    }

    /// `borrow` says whether the items are references, and then whether those are `&mut`.
    pub(super) fn slice_items<'a>(
        &mut self,
        slice: Slice,
        borrow: Option<bool>,
        span: Span,
    ) -> Indexed<'a> {
        let items = Indexed::new(Some(self.ir.length(&slice)), move |lower, at| {
            let element = lower.ir.element_in(&slice, at, span);
            match borrow {
                Some(is_mutable) => Some(Operand::to(lower.ir.pinned(element), is_mutable)),
                None => lower.read(element, span),
            }
        });
        Indexed { is_direct: borrow.is_some(), ..items }
    }

    /// Faults if a size is zero. Gives the size, and a copy that is at least 1 and so safe to divide by.
    pub fn nonzero(&mut self, node: &syn::Expr, message: &str) -> [Expr; 2] {
        let size = self.typed(node, ScalarType::Usize);
        let (size, zero, one) = (self.ir.settle(size), self.ir.size(0), self.ir.size(1));
        if size.as_int().is_some_and(|it| it > 0) {
            return [size.clone(), size];
        }
        self.ir.fail_if(Primitive::ge, [&zero, &size], message, node.span());
        [size.clone(), self.ir.compute(Primitive::max, [size, one])]
    }

    fn chunks<'a>(&mut self, slice: Slice, name: &str, size: &syn::Expr) -> Indexed<'a> {
        let (is_window, is_mutable) = (name == "windows", name.ends_with("_mut"));
        let message =
            format!("{} size must be non-zero", if is_window { "window" } else { "chunk" });
        let ([size, divisor], len, one) =
            (self.nonzero(size, &message), self.ir.length(&slice), self.ir.size(1));
        let is_exact = is_window || name.contains("exact");
        let count = if is_window {
            let overlap = self.ir.compute(Primitive::sub, [divisor, one]);
            self.ir.compute(Primitive::saturating_sub, [len.clone(), overlap])
        } else {
            self.ir.compute(
                if is_exact { Primitive::div } else { Primitive::div_ceil },
                [len.clone(), divisor],
            )
        };
        Indexed::new(Some(self.ir.settle(count)), move |lower, at| {
            let start =
                if is_window { at } else { lower.ir.compute(Primitive::mul, [at, size.clone()]) };
            let start = lower.ir.settle(start);
            let rest = lower.ir.compute(Primitive::sub, [len, start.clone()]);
            let len = if is_exact { size } else { lower.ir.compute(Primitive::min, [size, rest]) };
            Some(Operand::to(Location::Slice(lower.ir.part_of(&slice, start, len)), is_mutable))
        })
    }

    fn checked_for_iteration(
        &mut self,
        slice: Slice,
        is_mutable: bool,
        node: &syn::Expr,
        purpose: Purpose,
    ) -> Option<Slice> {
        if is_mutable {
            self.check_writable(&Location::Slice(slice.clone()), node.span())?;
        }
        // The setup only counts the items of a `#[parallel]` loop, so their array may be written.
        let is_only_counted = purpose == Purpose::Parallel
            && matches!(slice.array, ArrayRef::Param(id) if self.ir.array(id).role == Role::Write);
        if !is_only_counted {
            self.check_plain(&slice, node)?;
        }
        Some(slice)
    }

    /// The receiver of `iter` or one of its kin.
    fn iterated_slice(&mut self, it: &syn::ExprMethodCall, is_mutable: bool) -> Option<Slice> {
        let inner = without_references(&it.receiver);
        let is_element = matches!(inner, syn::Expr::Index(it) if self.as_range(&it.index).is_none() && self.is_captured_or_constant(&it.expr));
        if is_mutable {
            self.note_use(inner, Indexing::Written);
        }
        let location = match is_element || self.is_captured_or_constant(inner) {
            true => Location::Slice(self.slice(&it.receiver)?),
            false => self.location(&it.receiver)?,
        };
        let receiver = self.receiver(it, &location);
        self.confirm().standard_method(
            &receiver,
            if is_mutable { Takes::MutableSlice } else { Takes::Slice },
        );
        self.as_slice(location, it.receiver.span())
    }

    /// What a loop runs over through `IntoIterator`, which a capture or a table may have its own of.
    fn looped_slice(&mut self, node: &syn::Expr, named: &syn::Expr) -> Option<Slice> {
        let slice = self.slice(node)?;
        self.confirm().acts_as_slice(&slice, Access::Loop, named.span());
        Some(slice)
    }

    /// A range, one of [`SOURCES`], or an array or a reference to one.
    pub fn source<'a>(&mut self, node: &syn::Expr, purpose: Purpose) -> Option<Indexed<'a>> {
        let (node, span) = (self.unnamed(node), node.span());
        let (slice, borrow) = match node {
            syn::Expr::Range(range) => return self.range_items(node, range),
            syn::Expr::MethodCall(it) if it.method == "into_iter" && it.args.is_empty() => {
                self.confirm().iterator_method(it);
                return self.source(&it.receiver, purpose);
            }
            syn::Expr::MethodCall(it) if is_among(&SOURCES, it) => {
                let name = it.method.to_string();
                let is_mutable = name.ends_with("_mut");
                let slice = self.iterated_slice(it, is_mutable)?;
                let slice = self.checked_for_iteration(slice, is_mutable, &it.receiver, purpose)?;
                self.witness.require(node, "slice_iterator");
                return Some(match it.args.first() {
                    Some(size) => self.chunks(slice, &name, size),
                    None => self.slice_items(slice, Some(is_mutable), span),
                });
            }
            syn::Expr::Reference(it) => {
                it.mutability.inspect(|_| self.note_use(&it.expr, Indexing::Written));
                (self.looped_slice(node, &it.expr)?, Some(it.mutability.is_some()))
            }
            _ if self.names_constant(node) => return self.constant_items(node, Items::Values),
            _ if self.is_capture(node) && !is_constant_name(node) => {
                (self.looped_slice(node, node)?, Some(false))
            }
            _ => match self.operand(node)? {
                Operand::Reference(target, is_mutable) => {
                    (self.as_slice(*target, span)?, Some(is_mutable))
                }
                Operand::Value(value) => {
                    let (ty, value) = (value.ty, self.ir.settle(value));
                    let (is_direct, is_mutable) =
                        (self.ir.is_direct(ty), self.ir.has(ty, Fact::Mutable));
                    self.witness.require(
                        node,
                        if is_direct {
                            "gives_values"
                        } else if is_mutable {
                            "gives_mutable_references"
                        } else {
                            "gives_items"
                        },
                    );
                    let slice = self.as_slice(Location::Value(value), span)?;
                    // The items of a shared reference are taken for values too, which `*` leaves as they are.
                    self.witness
                        .loose_items
                        .extend((!is_direct && !is_mutable).then_some((slice.element, ty)));
                    (slice, (!is_direct && is_mutable).then_some(true))
                }
                _ => return self.errors.refuse(node, ITERATORS),
            },
        };
        let slice = self.checked_for_iteration(slice, borrow == Some(true), node, purpose)?;
        Some(self.slice_items(slice, borrow, span))
    }
}
