//! Tells whose method a call names: an iterator's, a slice's, an `Option`'s, a primitive's, or a
//! marked type's. Where the source does not show which, the call is lowered both ways.

use super::standard::COMPARISONS;
use super::{fallible, slice_method};
use crate::builder::{Location, Operand};
use crate::ir::{ArrayRef, Expr, Fact, Indexing, Role, Ty};
use crate::operations::{Listed, Primitive};
use crate::syntax::lower::Lower;
use crate::syntax::lower::expr::{Wanted, operator, option};
use crate::syntax::lower::iterator::{CONSUMERS, SOURCES};
use crate::syntax::names::capture::Key;
use crate::syntax::names::scope::Binding;
use crate::syntax::names::types::Owner;
use crate::syntax::refusal;
use crate::syntax::refusal::advice::COMBINATORS;
use crate::syntax::tree::{bare, called_path, is_among, is_constant_name, without_references};
use crate::syntax::witness::confirm::{ListedCall, Receiver, Takes};
use gpu_compiler::ScalarType;
use quote::quote;
use syn::spanned::Spanned;

/// Whether the way that an expression is written shows it to be an `Ordering`.
fn gives_ordering(node: &syn::Expr) -> bool {
    let syn::Expr::MethodCall(it) = bare(node) else { return false };
    match it.method.to_string().as_str() {
        "cmp" | "total_cmp" | "partial_cmp" => true,
        "then" | "then_with" | "unwrap" | "expect" | "unwrap_or" => gives_ordering(&it.receiver),
        _ => false,
    }
}

impl Lower {
    pub fn method_call(
        &mut self,
        node: &syn::Expr,
        it: &syn::ExprMethodCall,
        wanted: Wanted,
    ) -> Option<Operand> {
        let name = it.method.to_string();
        if self.is_atomic_element(&it.receiver) {
            return self.atomic(it).map(Operand::Value);
        }
        if fallible::is_conversion(it) {
            return self.fallible_conversion(node, it);
        }
        if name == "try_into" {
            return self.errors.refuse(node, fallible::UNFOLLOWED);
        }
        if let (syn::Expr::Range(range), "contains", 1) =
            (self.unnamed(&it.receiver), name.as_str(), it.args.len())
        {
            self.confirm().borrowing_method(it);
            return self.range_contains(range, &it.args[0]).map(Operand::Value);
        }
        if self.is_iterator(&it.receiver) {
            let (mark, result) = (self.scope.mark(), self.iterator_method(node, it));
            self.scope.leave(mark);
            return result;
        }
        if is_among(&SOURCES, it) {
            return self.errors.refuse(node, refusal::UNUSED_ITERATOR);
        }
        let is_measure = is_among(&[("len", 0), ("is_empty", 0)], it);
        let takes_reference = matches!(it.args.first().map(bare), Some(syn::Expr::Reference(_)));
        let may_be_slices = is_measure
            || (is_among(&slice_method::METHODS, it) && (name != "contains" || takes_reference));
        match slice_method::is_mutable(&name) && may_be_slices {
            true => self.note_use(&it.receiver, Indexing::Written),
            false => self.note_receiver(node, &it.receiver),
        }
        let is_capture = self.is_capture(&it.receiver);
        let location = if (is_capture
            && self.is_captured_array(&it.receiver)
            && !self.is_only_lent(&it.receiver))
            || (may_be_slices && (is_capture || self.is_constant(&it.receiver)))
        {
            Location::Slice(self.slice(&it.receiver)?)
        } else if is_capture {
            self.captured_receiver(&it.receiver)
        } else {
            let location = self.deeper(node, |this| this.location(&it.receiver))?;
            match location.ty().is_some_and(|ty| self.ir.has(ty, Fact::Mutable)) && !may_be_slices {
                true => {
                    Location::Operand(Operand::to(self.behind_any(location, &it.receiver)?, true))
                }
                false => location,
            }
        };
        let (receiver, target) = (self.receiver(it, &location), self.ir.pointee(location));
        let is_array = matches!(target, Location::Slice(_))
            || target.ty().is_some_and(|ty| self.ir.has(ty, Fact::Array));
        let is_variable = matches!(
            bare(&it.receiver),
            syn::Expr::Path(_) | syn::Expr::Index(_) | syn::Expr::Unary(_)
        );
        let is_field = matches!(bare(&it.receiver), syn::Expr::Field(_));
        let is_only_slices = name.starts_with("split_at")
            || name.ends_with("_mut")
            || name == "copy_from_slice"
            || name.starts_with("sort_unstable")
            || name == "partition_point";
        let takes_function = it.args.last().is_some_and(|it| self.is_function(it));
        let is_map = is_among(&[("map", 1)], it) && takes_function;
        if is_measure && is_array {
            self.measure(target, &receiver).map(Operand::Value)
        } else if is_measure && target.ty().is_some() {
            self.measure_or_marked(node, target, receiver)
        } else if is_among(&slice_method::METHODS, it)
            && (is_array
                || target.ty().is_some_and(|ty| self.ir.has(ty, Fact::Indexed))
                || is_only_slices
                || (may_be_slices && !is_variable && (is_field || name != "contains")))
        {
            let slice = self.as_slice(target, it.receiver.span())?;
            self.slice_method(slice, &receiver)
        } else if is_map && is_array {
            self.array_map(node, target, &receiver).map(Operand::Value)
        } else if is_map && target.ty().is_some() {
            self.array_or_option_map(node, target, &receiver)
        } else if is_among(&option::OF_CONDITIONS, it)
            && (takes_function || name == "then_some" || gives_ordering(&it.receiver))
        {
            self.conditional_method(target, &receiver)
        } else if is_among(&option::METHODS, it)
            && !is_array
            && (takes_function
                || matches!(target, Location::Operand(_))
                || !option::takes_a_function(&name))
        {
            self.option_method(node, target, &receiver)
        } else if matches!(target, Location::Slice(_)) || (is_array && !is_among(&COMPARISONS, it))
        {
            let advice = match is_among(&CONSUMERS, it) {
                true => "loop over `.iter()`",
                false => "use `a[i]`, `a.len()` and `a.iter()`",
            };
            self.errors.refuse(
                &it.method,
                format!("`{name}` is not supported on a kernel's arrays; {advice}"),
            )
        } else if COMBINATORS.contains(&name.as_str())
            && matches!(&target, Location::Operand(it) if it.has_reference())
        {
            self.errors.refuse(
                &it.method,
                format!("this `{name}` is not supported in kernels; write a `match` or an `if`"),
            )
        } else {
            self.method_of_value(node, target, receiver, wanted)
        }
    }

    /// Whether an argument is written like a function.
    pub fn is_function(&mut self, node: &syn::Expr) -> bool {
        match bare(node) {
            syn::Expr::Closure(_) => true,
            syn::Expr::Path(_) => match self.root_binding(node) {
                Some(binding) => matches!(binding, Binding::Callable(_)),
                None => !is_constant_name(node),
            },
            _ => false,
        }
    }

    pub fn length_or_emptiness(&mut self, len: Expr, name: &syn::Ident) -> Expr {
        let zero = self.ir.size(0);
        if name == "len" { len } else { self.ir.compute(Primitive::eq, [len, zero]) }
    }

    fn measure(&mut self, target: Location, receiver: &Receiver) -> Option<Expr> {
        let (it, is_whole) =
            (receiver.call, !matches!(bare(&receiver.call.receiver), syn::Expr::Index(_)));
        let slice = self.as_slice(target, it.receiver.span())?;
        match slice.array {
            ArrayRef::Param(id)
                if is_whole
                    && slice.window.is_none()
                    && self.confirm().measure_of_capture(id, &it.method) => {}
            // The table was cut to what its own `len` gives.
            _ if it.method == "len"
                && !self.type_names.has_generics()
                && self.is_constant(&it.receiver) =>
            {
                self.confirm().without_a_check(&it.method)
            }
            _ => self.confirm().standard_method(receiver, Takes::Slice),
        }
        let len = self.ir.length(&slice);
        Some(self.length_or_emptiness(len, &it.method))
    }

    /// Whether a primitive may have a marked trait's method of this name, and not the listed one.
    fn may_lack(&self, ty: Ty, listed: Listed) -> bool {
        match self.ir.types().named(ty) {
            Some(primitive) => listed.method.family & primitive.family() == 0,
            None => self.type_names.has_own_bounds() && !listed.method.is_operator(),
        }
    }

    fn method_of_value(
        &mut self,
        node: &syn::Expr,
        target: Location,
        receiver: Receiver,
        wanted: Wanted,
    ) -> Option<Operand> {
        let (it, references) = (receiver.call, receiver.layers.len());
        let (name, span, before) = (it.method.to_string(), it.receiver.span(), self.errors.count());
        let is_scalar = target.ty().is_some_and(|ty| self.ir.is_scalar(ty));
        let takes_closure = it.args.iter().any(|it| self.is_callback(it));
        let listed =
            Listed::named(&name).filter(|it| !it.method.is_constructor() && !takes_closure);
        let is_standard = listed.is_some()
            || is_among(&COMPARISONS, it)
            || ["cast", "into", "is_ok", "is_err"].contains(&name.as_str());
        let is_for_effect = wanted == Wanted::Effect
            && !is_scalar
            && self.can_change(&target)
            && listed
                .is_some_and(|it| it.method.checks.is_empty() || name == "clamp" || name == "abs");
        let target = if is_standard && !is_for_effect { target } else { self.ir.pinned(target) };
        let is_opaque = matches!(target, Location::Operand(_));
        let first = if is_opaque {
            self.read(target.clone(), span)?
        } else {
            Operand::Value(self.load(target.clone(), span)?)
        };
        let at = self.ir.position();
        let rest = if is_standard {
            self.operands_in_order(&it.args)
        } else {
            self.call_operands(&it.args, 0)
        };
        let first = self.ir.in_order(vec![(first, at)]).pop()?;
        if self.errors.count() > before {
            return None;
        }
        let has_references = rest.iter().any(Operand::has_reference);
        match (name.as_str(), &rest[..]) {
            ("min" | "max", [other]) if has_references && (is_scalar || is_opaque) => {
                self.confirm().comparison(&receiver, &first);
                let first = (0..references).fold(first, |it, _| it.borrowed());
                return self.lesser_or_greater(name == "min", [first, other.clone()], it.span());
            }
            ("cmp" | "partial_cmp", [other @ Operand::Reference(pointee, _)])
                if !is_scalar
                    && !is_opaque
                    && self.ir.pointee((**pointee).clone()).ty().is_some() =>
            {
                let operands = vec![self.value_of(first, &it.receiver)?];
                let call =
                    ListedCall { node, name: &it.method, receiver: Some(receiver), operands };
                return self.comparison_or_marked(call, other.clone(), &it.args[0]);
            }
            (_, [other]) if has_references && is_among(&COMPARISONS, it) => {
                self.confirm().comparison(&receiver, &first);
                return self.three_way(&it.method, vec![first, other.clone()]);
            }
            _ => {}
        }
        let first = self.value_of(first, &it.receiver)?;
        let mut call =
            ListedCall { node, name: &it.method, receiver: Some(receiver), operands: vec![first] };
        match (name.as_str(), listed, rest.len()) {
            ("cast", _, 0) if !is_scalar => self.conversion_or_marked(call),
            ("into", _, 0) if !is_scalar && references == 0 => self.conversion_or_marked(call),
            ("cast" | "into", _, 0) => Some(self.conversion(call)),
            ("is_ok" | "is_err", _, 0) => {
                self.witness.require(&it.receiver, "exchanged");
                self.confirm().borrowing_method(it);
                let ok = call.operands.pop()?.field(0, self.ir.known_type(ScalarType::Bool));
                Some(Operand::Value(if name == "is_ok" {
                    ok
                } else {
                    self.ir.compute(Primitive::not, [ok])
                }))
            }
            (_, Some(listed), count)
                if is_scalar
                    || !(has_references || is_for_effect)
                        && listed.method.params().len() == count + 1 =>
            {
                for (operand, node) in rest.into_iter().zip(&it.args) {
                    call.operands.push(self.value_of(operand, node)?);
                }
                let is_open = listed.method.params().len() == count + 1
                    && self.may_lack(call.operands[0].ty, listed);
                if is_scalar && !is_open {
                    self.method_of_primitive(listed, call)
                } else {
                    self.listed_or_marked(listed, call)
                }
            }
            _ => {
                self.marked_method(call, target, rest.into_iter().zip(&it.args)).map(Operand::Value)
            }
        }
    }

    /// `Owner::name(..)`, where `Owner` looks like a type.
    pub fn associated_call(
        &mut self,
        node: &syn::Expr,
        path: &syn::ExprPath,
        it: &syn::ExprCall,
    ) -> Option<Operand> {
        let (name, before) = (&path.path.segments.last()?.ident, self.errors.count());
        let (text, is_primitive) =
            (name.to_string(), !matches!(self.type_names.owner(path), Owner::Unknown));
        let listed = Listed::named(&text)
            .filter(|listed| is_primitive || listed.method.params().len() == it.args.len());
        if text == "default" && it.args.is_empty() {
            return self.default_value(node, path, name);
        } else if let Some(symbol) = operator::symbol_of(&path.path, it.args.len()) {
            return self.operator_by_path(symbol, node, &path.path, it).map(Operand::Value);
        }
        let is_conversion = ["from", "into", "cast"].contains(&text.as_str()) && it.args.len() == 1;
        let operands = self.call_operands(&it.args, 1);
        let has_references = operands.iter().any(Operand::has_reference);
        if self.errors.count() > before {
            return None;
        }
        if is_primitive && COMPARISONS.iter().any(|row| row.0 == text) {
            self.confirm().standard_path(path);
            return self.three_way(name, operands);
        }
        if (!is_conversion && listed.is_none()) || (has_references && !is_primitive) {
            return self.marked_function(node, name, operands, &it.args).map(Operand::Value);
        }
        let operands =
            operands.into_iter().zip(&it.args).map(|(operand, node)| self.value_of(operand, node));
        let call =
            ListedCall { node, name, receiver: None, operands: operands.collect::<Option<_>>()? };
        match listed {
            Some(listed) if !is_primitive => self.listed_or_marked(listed, call),
            None if !is_primitive
                || (text == "from" && !self.ir.is_scalar(call.operands[0].ty)) =>
            {
                self.conversion_or_marked(call)
            }
            Some(listed) => self.method_of_primitive(listed, call),
            None => Some(self.conversion(call)),
        }
    }

    fn conversion(&mut self, mut call: ListedCall) -> Operand {
        let ty = self.witnessed(call.node);
        self.ir.note(ty, Fact::Scalar);
        self.witness.require(call.node, "converted");
        self.confirm().listed(&call, None);
        let operand = call.operands.remove(0);
        if !self.ir.is_scalar(operand.ty) {
            self.witness.require_of_type(operand.ty, "convertible_operand", call.name.span());
        }
        Operand::Value(self.ir.cast_to(operand, ty))
    }

    fn method_of_primitive(&mut self, listed: Listed, call: ListedCall) -> Option<Operand> {
        let (method, name) = (listed.method, call.name);
        let (wanted, given) = (method.params().len(), call.operands.len());
        if wanted != given {
            return self.errors.refuse(
                name,
                format!("`{name}` takes {wanted} values, counting its receiver, not {given}"),
            );
        }
        let on =
            if method.is_constructor() { self.witnessed(call.node) } else { call.operands[0].ty };
        let is_of_ord = called_path(call.node)
            .is_some_and(|it| matches!(self.type_names.owner(it), Owner::Trait));
        if !(is_of_ord && method.parts[0].is_choice()) {
            self.ir.note(on, Fact::Scalar);
        } else if !self.ir.is_scalar(on) {
            self.witness.require_of_type(on, "chooses", name.span());
        }
        self.confirm().listed(&call, Some(listed));
        self.listed(listed, on, call.operands, call.node.span())
    }

    /// The receiver of a call, which is at this location.
    pub fn receiver<'a>(
        &mut self,
        call: &'a syn::ExprMethodCall,
        mut location: &Location,
    ) -> Receiver<'a> {
        let mut layers = Vec::new();
        while let Location::Operand(Operand::Reference(target, is_mutable)) = location {
            layers.push(*is_mutable);
            location = target;
        }
        let named = without_references(&call.receiver);
        let runtime = self.runtime.clone();
        let (mut target, mut source) = (location.clone(), None);
        match location {
            _ if matches!(named, syn::Expr::Index(_)) => {}
            Location::Slice(_) if self.is_constant(named) => {
                source = Some(quote!(#runtime::Ahead::of(&#named)))
            }
            Location::Slice(slice) if slice.window.is_none() => {
                if let ArrayRef::Param(id) = slice.array {
                    source = self.captures.source_of_array(id);
                    if let (Role::Local(whole), None) =
                        (self.ir.array(id).role, self.ir.function().sized_position(id))
                    {
                        target = Location::Whole(slice.clone(), whole);
                    }
                }
            }
            _ if self.is_capture(&call.receiver) => {
                source = self.captures.source_of_value(&Key::of(&call.receiver, &self.scope))
            }
            _ => {}
        }
        let is_item = layers.is_empty()
            && matches!(&target, Location::Place(it) if it.fields.is_empty() && self.scope.constant_of_item(it.root.variable()).is_some());
        Receiver { call, layers, is_item, target, source }
    }
}
