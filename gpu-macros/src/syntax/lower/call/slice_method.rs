//! Lowers the methods of slices, other than those that start an iterator.

use crate::builder::{Location, Operand, Slice};
use crate::ir::{Expr, Stmt};
use crate::operations::Primitive;
use crate::syntax::lower::Lower;
use crate::syntax::witness::confirm::{Receiver, Takes};
use gpu_compiler::ScalarType;
use proc_macro2::Span;
use syn::spanned::Spanned;

const OTHER_LENGTH: &str =
    "copy_from_slice: source slice length (\u{1}) does not match destination slice length (\u{2})";

/// With how many arguments each takes.
pub const METHODS: [(&str, usize); 17] = [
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
    ("partition_point", 1),
    ("reverse", 0),
    ("sort_unstable", 0),
    ("sort_unstable_by", 1),
    ("sort_unstable_by_key", 1),
];

/// Whether a slice's method of this name takes `&mut self`.
pub fn is_mutable(name: &str) -> bool {
    name.ends_with("_mut")
        || name.starts_with("sort")
        || ["swap", "fill", "copy_from_slice", "reverse"].contains(&name)
}

impl Lower {
    /// One of [`METHODS`].
    pub fn slice_method(&mut self, slice: Slice, receiver: &Receiver) -> Option<Operand> {
        let it = receiver.call;
        let (name, span) = (it.method.to_string(), it.span());
        let is_mutable = is_mutable(&name);
        self.confirm()
            .standard_method(receiver, if is_mutable { Takes::MutableSlice } else { Takes::Slice });
        if is_mutable {
            self.check_writable(&Location::Slice(slice.clone()), it.receiver.span())?;
        }
        if !name.starts_with("split_at") {
            self.check_plain(&slice, &it.receiver)?;
        }
        let (len, zero) = (self.ir.length(&slice), self.ir.size(0));
        let lent = |location| Operand::to(location, is_mutable);
        match name.trim_end_matches("_mut") {
            "get" if self.as_range(&it.args[0]).is_some() => {
                let range = self.as_range(&it.args[0])?;
                let bounds = self.bounds(range);
                let mut is_some = self.ir.boolean(true);
                for (predicate, operands, _) in self.ir.faults(&slice, &bounds) {
                    let fails = self.ir.compute(predicate, operands);
                    let holds = self.ir.compute(Primitive::not, [fails]);
                    is_some = self.ir.short_circuit(true, is_some, (Vec::new(), holds));
                }
                let is_some = self.ir.settle(is_some);
                Some(Operand::maybe(
                    is_some,
                    lent(Location::Slice(self.ir.part_between(&slice, bounds))),
                ))
            }
            position @ ("get" | "first" | "last") => {
                let one = self.ir.size(1);
                let (index, lowest) = match position {
                    "get" => (self.typed(&it.args[0], ScalarType::Usize), None),
                    "first" => (zero, None),
                    _ => (self.ir.compute(Primitive::sub, [len.clone(), one]), Some(zero)),
                };
                let index = self.ir.settle(index);
                let is_some =
                    self.ir.compute(Primitive::lt, [lowest.unwrap_or(index.clone()), len]);
                let element = self.ir.element_in(&slice, index, span);
                Some(self.ir.settled(Operand::maybe(is_some, lent(element))))
            }
            "split_at" => {
                let middle = self.typed(&it.args[0], ScalarType::Usize);
                let middle = self.ir.settle(middle);
                self.ir.fail_if(Primitive::gt, [&middle, &len], "mid > len", span);
                let rest = self.ir.difference(len, middle.clone());
                let halves = [
                    self.ir.part_of(&slice, zero, middle.clone()),
                    self.ir.part_of(&slice, middle, rest),
                ];
                Some(Operand::Tuple(halves.map(|it| lent(Location::Slice(it))).into()))
            }
            "swap" => {
                let indices = self.values(&it.args).into_iter().map(|index| {
                    self.ir.expect(index.ty, ScalarType::Usize);
                    self.ir.settle(index)
                });
                let [a, b] = <[Expr; 2]>::try_from(indices.collect::<Vec<_>>())
                    .ok()?
                    .map(|it| self.ir.element_of(&slice, it, span));
                self.swap(a, b, span);
                None
            }
            "fill" => {
                self.confirm().cloned_by_copy(slice.element, &it.method);
                let value = self.value(&it.args[0]);
                let value = self.ir.settle(value);
                self.for_each_index(&slice, |this, index| {
                    let element = this.ir.element_in(&slice, index, span);
                    this.store(element, value, span);
                });
                None
            }
            "copy_from_slice" => {
                let from = self.slice(&it.args[0])?;
                self.check_plain(&from, &it.args[0])?;
                let from_len = self.ir.length(&from);
                self.ir.fail_if(Primitive::ne, [&from_len, &len], OTHER_LENGTH, span);
                self.copy_elements(&from, &slice, span);
                None
            }
            "partition_point" => {
                self.partition_point(&slice, &it.args[0], span).map(Operand::Value)
            }
            "reverse" => {
                self.reverse(&slice, span);
                None
            }
            name if name.starts_with("sort") => {
                self.sort(&slice, name, it.args.first(), span).and(None)
            }
            _ => self.slice_contains(&slice, &it.args[0], span).map(Operand::Value),
        }
    }

    fn slice_contains(&mut self, slice: &Slice, wanted: &syn::Expr, span: Span) -> Option<Expr> {
        let wanted = self.operand(wanted)?;
        let wanted = self.copied(wanted, span)?;
        self.ir.unify(slice.element, wanted.ty);
        let (wanted, no) = (self.ir.settle(wanted), self.ir.boolean(false));
        let found = self.ir.temporary_of(no);
        self.for_each_index(slice, |this, index| {
            let element = this.ir.element_in(slice, index, span);
            let Some(element) = this.load(element, span) else { return };
            let (is_equal, yes) =
                (this.compared("==", [element, wanted], span), this.ir.boolean(true));
            this.ir.push(Stmt::when(is_equal, vec![Stmt::Assign(found.clone(), yes), Stmt::Break]));
        });
        Some(self.ir.place_value(&found))
    }

    pub fn swap(&mut self, a: Location, b: Location, span: Span) -> Option<()> {
        let [first, second] =
            [&a, &b].map(|it| self.load(it.clone(), span).map(|value| self.ir.settle(value)));
        self.store(a, second?, span)?;
        self.store(b, first?, span)
    }
}
