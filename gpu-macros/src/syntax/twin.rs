//! Lowers calls of marked methods.
//!
//! Each has a hidden twin, which the witness calls in its place, so that rustc's own lookup finds
//! the helper. That helper takes its receiver by value, and gives a pair: its result, and the
//! receiver if it has changed it.

use super::location::Location;
use super::lower::{Form, Lower};
use super::method::{ListedCall, advice};
use super::operand::{Branch, Operand};
use super::primitive::Listed;
use super::witness::{located, method_slot};
use crate::ir::{Argument, ArrayRef, Callee, Computed, Expr, ExprKind, Fact, Op, Origin, Role, Ty};
use crate::operations::FLOAT;
use gpu_compiler::ScalarType;
use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use std::collections::BTreeSet;
use syn::ext::IdentExt;
use syn::spanned::Spanned;

pub fn twin_name(method: &Ident) -> Ident {
    format_ident!("__device_{}", method.unraw(), span = method.span())
}

/// The slots that the call of a twin fills: its helper's, and that of how it takes its receiver.
#[derive(Clone, Copy)]
pub struct TwinSlots {
    pub callee: usize,
    pub passing: usize,
}

/// The twins that a call finds where no marked method has its name.
#[derive(Default)]
pub struct Fallbacks {
    /// Those that apply to no type, and are there for their error.
    missing: BTreeSet<String>,
    /// Those that stand for a listed method: its name, its operands, and whether it has a receiver.
    builtin: BTreeSet<(String, usize, bool)>,
}

impl Fallbacks {
    pub fn items(&self, runtime: &TokenStream) -> TokenStream {
        let missing = self.missing.iter().map(|name| (name, None));
        let builtin = self
            .builtin
            .iter()
            .map(|(name, operands, has_receiver)| (name, Some((*operands, *has_receiver))));
        let items = missing.chain(builtin).enumerate().map(|(number, (name, builtin))| {
            let (marker, fallback) = (format_ident!("MarkedDevice{number}"), format_ident!("MethodForKernels{number}"));
            let (message, label) = (format!("`{{Self}}` has no method `{name}` that kernels can call"), advice(name));
            let (operands, has_receiver) = builtin.unwrap_or((1, true));
            let types: Vec<_> = (usize::from(has_receiver)..operands).map(|at| format_ident!("__A{at}")).collect();
            let (twin, receiver) = (format_ident!("__device_{name}"), has_receiver.then(|| quote!(self,)));
            let of_builtins = builtin.map(|_| quote!(#[diagnostic::do_not_recommend] impl<__T: #runtime::HasBuiltins> #marker for __T {}));
            quote! {
                #[diagnostic::on_unimplemented(message = #message, label = #label)]
                #[allow(dead_code)]
                trait #marker {}
                #of_builtins
                #[allow(dead_code)]
                trait #fallback: ::core::marker::Sized {
                    fn #twin<#(#types,)* __R>(#receiver #(_: #types),*) -> (__R, #runtime::Builtin, #runtime::ByValue) {
                        #runtime::stub()
                    }
                }
                impl<__T: #marker> #fallback for __T {}
            }
        });
        let half = cfg!(feature = "half")
            .then(|| quote!(#[allow(unused_imports)] use #runtime::HalfMethods as _;));
        items.chain(half).collect()
    }
}

impl Lower {
    fn twin_slots(&mut self) -> TwinSlots {
        self.tables.callees.push(Callee::Twin);
        TwinSlots { callee: self.tables.callees.len() - 1, passing: self.edits.new_slot() }
    }

    fn flag(&mut self, slots: TwinSlots, name: &'static str) -> Expr {
        self.tables.has_alternatives = true;
        let ty = self.known(ScalarType::Bool);
        self.computed(Computed::Flag(slots.callee, name), ty)
    }

    /// Whether a store to the location could be allowed, and would outlast the expression.
    pub fn can_change(&self, location: &Location) -> bool {
        match Self::changed_by(location) {
            _ if matches!(location, Location::Operand(_)) => false,
            Some(ArrayRef::Param(id)) => self.function.arrays[id].role != Role::Read,
            Some(ArrayRef::Place(place)) => place.root.variable().is_some_and(|var| {
                self.function.variables[var].mutable && !self.is_outside_nest(var)
            }),
            None => false,
        }
    }

    /// Rustc would let the method change these receivers, which no work-item can.
    fn require_unchanged(&mut self, slots: TwinSlots, receiver: &Location, span: Span) {
        let function = match Self::changed_by(receiver) {
            Some(ArrayRef::Place(place))
                if place.root.variable().is_some_and(|var| self.is_outside_nest(var)) =>
            {
                "leaves_outer"
            }
            Some(ArrayRef::Param(_)) if self.form == Form::Closure => "leaves_receiver",
            _ => return,
        };
        let span = Span::call_site().located_at(span);
        let (runtime, function, slot) =
            (located(&self.runtime, span), Ident::new(function, span), method_slot(slots.passing));
        let slot = located(&quote!(#slot), span);
        self.compiled_assumptions.push(quote_spanned!(span=> #runtime::#function(#slot)));
    }

    /// A trait's method that takes `self` comes ahead of a marked one that takes `&self`, though it
    /// has no twin. Then a probe of that kind is ambiguous.
    fn require_not_outranked(&mut self, slots: TwinSlots, name: &Ident) {
        let (runtime, slot) = (&self.runtime, method_slot(slots.passing));
        self.assume(quote!({
            trait MarkedMethodIsHiddenByAnother: ::core::marker::Sized {
                fn #name(self) -> #runtime::NoOtherMethodOfThisName { #runtime::NoOtherMethodOfThisName }
            }
            impl<__T> MarkedMethodIsHiddenByAnother for __T {}
            || -> #runtime::NoOtherMethodOfThisName { #slot.outrankable().#name() }
        }));
    }

    /// `receiver` is the first argument, with where it came from.
    fn call_twin<'a>(
        &mut self,
        slots: TwinSlots,
        receiver: Option<(Expr, &Location)>,
        rest: impl Iterator<Item = (Operand, &'a syn::Expr)>,
        ty: Ty,
        span: Span,
    ) -> Option<Expr> {
        let passing = method_slot(slots.passing);
        let changed = self.tables.types.add(Origin::Given(quote!(#passing.changed())));
        let pair = self.pair_type(ty, changed);
        let first = receiver.iter().map(|(value, _)| Argument::Value(value.clone())).collect();
        let result = self.call_with(slots.callee, first, rest, pair)?;
        match receiver {
            Some((value, location)) if self.can_change(location) => {
                let changes = self.flag(slots, "changes_receiver");
                self.when(changes, |this| {
                    this.store(location.clone(), result.clone().field(1, value.ty), span)
                })?;
            }
            Some((_, location)) => self.require_unchanged(slots, location, span),
            None => {}
        }
        Some(result.field(0, ty))
    }

    fn replace_by_twin(&mut self, node: &syn::Expr, name: &Ident) -> TwinSlots {
        let slots = self.twin_slots();
        self.fallbacks.missing.insert(name.unraw().to_string());
        self.edits.twin(node, slots);
        slots
    }

    /// `receiver.name(..)`, which can only be a marked method.
    pub fn marked_method<'a>(
        &mut self,
        mut call: ListedCall,
        receiver: Location,
        rest: impl Iterator<Item = (Operand, &'a syn::Expr)>,
    ) -> Option<Expr> {
        let (slots, ty) = (self.replace_by_twin(call.node, call.name), self.witnessed(call.node));
        if call.references == 0 {
            self.require_not_outranked(slots, call.name);
        }
        self.call_twin(slots, Some((call.operands.pop()?, &receiver)), rest, ty, call.name.span())
    }

    /// `Owner::name(..)`. Only rustc knows whether a first `&value` is a receiver or an array.
    pub fn marked_function<'a>(
        &mut self,
        node: &syn::Expr,
        name: &Ident,
        operands: Vec<Operand>,
        nodes: impl IntoIterator<Item = &'a syn::Expr> + Copy,
    ) -> Option<Expr> {
        let (slots, ty, span) =
            (self.replace_by_twin(node, name), self.witnessed(node), name.span());
        let receiver = match operands.first() {
            Some(Operand::Reference(target, is_mutable)) => {
                Some((self.pointee((**target).clone()), *is_mutable))
            }
            _ => None,
        };
        let Some((receiver, is_mutable)) =
            receiver.filter(|it| !matches!(it.0, Location::Slice(_)))
        else {
            return self.call_twin(slots, None, operands.into_iter().zip(nodes), ty, span);
        };
        let operands: Vec<Operand> = operands.into_iter().map(|it| self.settled(it)).collect();
        let as_receiver = self.nested(|this| {
            let value = this.load(receiver.clone(), span)?;
            let home = if is_mutable { receiver } else { Location::Value(value.clone()) };
            this.call_twin(
                slots,
                Some((value, &home)),
                operands.iter().cloned().zip(nodes).skip(1),
                ty,
                span,
            )
            .map(Operand::Value)
        });
        let as_array = self.nested(|this| {
            this.call_twin(slots, None, operands.into_iter().zip(nodes), ty, span)
                .map(Operand::Value)
        });
        let takes_receiver = self.flag(slots, "takes_receiver");
        let result = self.choose(takes_receiver, [as_receiver, as_array], span)?;
        self.copied(result, span)
    }

    /// Has the witness make the call as it is written, and that of the twin beside it.
    fn beside_twin(&mut self, call: &ListedCall, has_receiver: bool) -> (TwinSlots, usize) {
        let slots = self.twin_slots();
        self.fallbacks.builtin.insert((call.name.to_string(), call.operands.len(), has_receiver));
        if call.references == 0
            && matches!(call.node, syn::Expr::MethodCall(_))
            && ["min", "max", "clamp"].iter().any(|it| call.name == it)
        {
            self.require_not_outranked(slots, call.name);
        }
        (slots, self.edits.method(call, Some(slots)))
    }

    /// Chooses between a listed method's code, whose value has another slot, and the marked call.
    fn builtin_or_marked(
        &mut self,
        slots: TwinSlots,
        builtin: Branch,
        marked: impl FnOnce(&mut Self) -> Option<Vec<Expr>>,
        ty: Ty,
        span: Span,
    ) -> Option<Operand> {
        let (mut block, result) = builtin;
        let (more, result) = self.nested(|this| {
            this.copied(result?, span).map(|it| Operand::Value(this.retyped(it, ty)))
        });
        block.extend(more);
        let marked = self.nested(|this| {
            let (arguments, unit) =
                (marked(this)?.into_iter().map(Argument::Value).collect(), this.open());
            let pair = this.pair_type(ty, unit);
            Some(Operand::Value(
                this.call_with(slots.callee, arguments, [].into_iter(), pair)?.field(0, ty),
            ))
        });
        let is_builtin = self.flag(slots, "is_builtin");
        self.choose(is_builtin, [(block, result), marked], span)
    }

    /// A listed method's name on a value that may be of a marked type.
    pub fn listed_or_marked(&mut self, listed: Listed, mut call: ListedCall) -> Option<Operand> {
        let (method, span, ty) = (listed.method, call.node.span(), self.witnessed(call.node));
        let (slots, slot) = self.beside_twin(&call, !method.is_constructor());
        if !listed.is_checked {
            self.assume_standard_method(&call, slot, Some(method), Some(slots.callee), ty);
        }
        if listed.is_single() {
            let on = call.operands[0].ty;
            if method.family == FLOAT || self.has(on, Fact::Float) {
                self.note(on, Fact::Float);
                if method.parts[0].definition().result == crate::operations::Kind::Same {
                    self.note(ty, Fact::Float);
                }
            }
            let (primitive, sites) = (method.parts[0], self.sites_of(method, on, span));
            let op =
                Op { primitive, on, operands: call.operands, sites, overload: Some(slots.callee) };
            return Some(Operand::Value(Expr::new(ty, ExprKind::Op(op))));
        }
        call.operands = call.operands.into_iter().map(|it| self.settle(it)).collect();
        let on = self.related(
            if method.is_constructor() { ty } else { call.operands[0].ty },
            "scalar",
            Fact::Scalar,
        );
        let builtin = self.nested(|this| {
            let operands = method.params().iter().zip(&call.operands).map(|(kind, operand)| {
                let ty = if *kind == crate::operations::Kind::Count {
                    this.known(ScalarType::U32)
                } else {
                    this.type_of_kind(*kind, on)
                };
                this.retyped(operand.clone(), ty)
            });
            let operands = operands.collect();
            this.listed(listed, on, operands, span)
        });
        self.builtin_or_marked(slots, builtin, |_| Some(call.operands), ty, span)
    }

    /// `len` or `is_empty` of a value that may be an array or of a marked type.
    pub fn measure_or_marked(
        &mut self,
        node: &syn::Expr,
        target: Location,
        references: usize,
        it: &syn::ExprMethodCall,
    ) -> Option<Operand> {
        let (span, ty, target) = (it.span(), self.witnessed(node), self.pinned(target));
        let call = ListedCall {
            node,
            name: &it.method,
            references,
            operands: vec![Expr::new(target.ty()?, ExprKind::Zero)],
        };
        let (slots, slot) = self.beside_twin(&call, true);
        self.assume_length_of_array(slot, slots.callee, &it.method);
        let builtin = self.nested(|this| {
            let len = match target.clone() {
                Location::Whole(slice, _) => this.length(&slice),
                other => {
                    let place = match other {
                        Location::Place(place) => place,
                        other => this
                            .load(other, span)
                            .map(|value| this.temporary(value.ty, Some(value)))?,
                    };
                    Expr::new(this.known(ScalarType::Usize), ExprKind::Len(ArrayRef::Place(place)))
                }
            };
            Some(Operand::Value(this.length_or_emptiness(len, &it.method)))
        });
        self.builtin_or_marked(
            slots,
            builtin,
            |this| Some(vec![this.load(target, span)?]),
            ty,
            span,
        )
    }
}
