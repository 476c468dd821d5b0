//! Confirms the listed methods, conversions and comparisons that lowering has taken for std's.

use super::Confirm;
use super::method::{ListedCall, Receiver, Takes};
use crate::builder::{Location, Operand};
use crate::ir::{Expr, Ty};
use crate::operations::{BYTE, Listed};
use crate::syntax::names::types::Owner;
use crate::syntax::tree::{called_path, owner_name};
use crate::syntax::witness::fallback::{Fallback, last_resort, of_primitives};
use crate::syntax::witness::{PathCallee, TwinCall, callee_variable, located, shown_at};
use proc_macro2::{Ident, Span};
use quote::{ToTokens, quote, quote_spanned};

fn not_standard(name: &Ident) -> String {
    format!(
        "`{name}` is not the primitives' own here; put `#[device]` on the trait that it comes from \
         and on its `impl`s, or write a `#[device]` function"
    )
}

/// The types of the values that an operand holds or points to.
fn types_in(operand: &Operand) -> Vec<Ty> {
    match operand {
        Operand::Value(value) => vec![value.ty],
        Operand::Tuple(parts) => parts.iter().flat_map(types_in).collect(),
        Operand::Maybe(it) => it.payload.iter().flat_map(|it| types_in(it)).collect(),
        Operand::Reference(target, _) => match &**target {
            Location::Operand(inner) => types_in(inner),
            other => Vec::from_iter(other.ty()),
        },
    }
}

impl Confirm<'_> {
    /// Has rustc find the twin of a call: a marked method's, or else the fallback.
    pub fn twin_or_fallback(&mut self, call: &ListedCall, fallback: Fallback) -> TwinCall {
        let twin = self.twin_call(call.name, fallback);
        self.offer_more_twins(call, twin);
        let Some(receiver) = &call.receiver else {
            self.path(call.node, PathCallee::Twin(twin));
            return twin;
        };
        self.witness.method(call, twin);
        self.passing(twin.passing, "keeps_receiver", call.name.span());
        let ways: &[Takes] = match fallback {
            // Every type has one by value, so a marked one that borrows is never found.
            _ if call.name == "into" => &[],
            Fallback::Length => &[Takes::Value, Takes::Shared, Takes::Slice],
            _ => &[Takes::Value, Takes::Shared],
        };
        self.twin(receiver, twin, ways);
        twin
    }

    /// Adds the twins of a listed method or of `cast` that only this call may find.
    fn offer_more_twins(&mut self, call: &ListedCall, twin: TwinCall) {
        let (runtime, listed) = (self.runtime, Listed::named(&call.name.to_string()));
        if listed.is_none() && call.name != "cast" {
            return;
        }
        let (ty, owner) =
            (call.operands[0].ty, called_path(call.node).and_then(|it| owner_name(&it.path)));
        let may_have_none = match (&call.receiver, listed) {
            (Some(_), None) => true,
            (Some(_), _) => {
                self.type_names.has_generics()
                    || (self.ir.is_scalar(ty) && self.ir.types().named(ty).is_none())
            }
            // By a path, that of `Ord` would be at the same step.
            (None, _) => {
                owner.is_some_and(|it| self.type_names.is_generic(it))
                    && listed.is_some_and(|it| !it.method.is_of_ord())
            }
        };
        let mut twins =
            if call.receiver.is_none() { of_primitives(call, listed, runtime) } else { quote!() };
        twins.extend(may_have_none.then(|| last_resort(call, runtime)));
        self.witness.more_twins(call.node, twins);
        if may_have_none {
            let callee = callee_variable(twin.callee);
            let holds = quote!(!#callee.is_same(#runtime::Slot::<#runtime::Unconfirmed>::new()));
            self.at_launch(&[], holds, call.name.span(), &not_standard(call.name));
        }
    }

    /// A call was taken for a listed method of a primitive, or with `None` for a conversion.
    pub fn listed(&mut self, call: &ListedCall, listed: Option<Listed>) {
        let family = self.ir.types().named(call.operands[0].ty).map(|it| it.family());
        let is_inherent =
            family.is_some_and(|it| listed.is_some_and(|listed| listed.method.family & it != 0));
        match (&call.receiver, called_path(call.node)) {
            // The runtime's own, which no user can name.
            _ if listed.is_some_and(|it| it.method.is_operator()) => self.sign_off(call.name),
            (Some(receiver), _) if is_inherent => {
                let is_borrowed = listed.is_some_and(|it| it.method.family == BYTE);
                self.standard_method(
                    receiver,
                    if is_borrowed { Takes::Shared } else { Takes::Value },
                );
            }
            // Rustc calls any other `into` of a primitive ambiguous.
            (Some(_), _) if family.is_some() && call.name == "into" => self.sign_off(call.name),
            (None, Some(path))
                if matches!(self.type_names.owner(path), Owner::Primitive | Owner::Trait) =>
            {
                self.standard_path(path)
            }
            _ => {
                let callee =
                    callee_variable(self.twin_or_fallback(call, Fallback::of(listed, call)).callee);
                self.at_launch(
                    &[],
                    quote!(#callee.is_builtin()),
                    call.name.span(),
                    &not_standard(call.name),
                );
            }
        }
    }

    /// A call was taken for `Ord`'s or `PartialOrd`'s on this operand, or for `total_cmp`.
    pub fn comparison(&mut self, receiver: &Receiver, operand: &Operand) {
        let name = &receiver.call.method;
        let exists = match name.to_string().as_str() {
            "total_cmp" => Some(quote!(__slot0.user().is_float())),
            "partial_cmp" => None,
            _ => Some(quote!(__slot0.user().is_ord())),
        };
        for ty in types_in(operand) {
            exists
                .iter()
                .for_each(|it| self.at_launch(&[ty], it.clone(), name.span(), &not_standard(name)));
        }
        match name.to_string().as_str() {
            "total_cmp" => self.standard_method(receiver, Takes::Shared),
            "min" | "max" => self.sign_off(name),
            _ => self.comparison_of_trait(receiver),
        }
    }

    /// A reference has `cmp` and `partial_cmp` itself, and they mean the same. A shared one is found
    /// at the first step.
    pub fn comparison_of_trait(&mut self, receiver: &Receiver) {
        match receiver.layers.first() {
            None => self.standard_method(receiver, Takes::Shared),
            Some(true) => self.standard_method(receiver, Takes::Whole),
            Some(false) => self.sign_off(&receiver.call.method),
        }
    }

    /// Kernels can call an `Ord` that is derived or marked.
    pub fn ord_is_known(&mut self, ty: Ty, span: Span) {
        let runtime = self.runtime;
        let holds = quote!(__slot0.user().pair(#runtime::Slot::<#runtime::op::exceeds>::new()).has_operator());
        let message = "this calls an `Ord` that kernels do not know; put `#[device]` on its `impl`, or \
                       derive it below `#[device]`, as for each field's type";
        if !self.ir.is_scalar(ty) {
            self.at_launch(&[ty], holds, span, message);
        }
    }

    /// The standard `cmp` or `partial_cmp` of a marked type can be hidden by an inherent one.
    pub fn comparison_is_not_hidden(&mut self, name: &Ident, ty: Ty, twin: TwinCall) {
        let (runtime, callee) = (self.runtime, callee_variable(twin.callee));
        let op = if name == "cmp" { quote!(exceeds) } else { quote!(lt) };
        let holds = quote!(!(#callee.is_builtin()
            && __slot0.user().is_concrete()
            && __slot0.user().pair(#runtime::Slot::<#runtime::op::#op>::new()).hides_comparison()));
        let message = format!(
            "this type has a method `{name}` without `#[device]`, which hides the trait's; mark \
             its `impl`, or rename it"
        );
        self.at_launch(&[ty], holds, name.span(), &message);
    }

    /// A marked type may have one operator for values and another for references.
    pub fn operand_is_value(&mut self, operand: &Expr, callee: usize, span: Span) {
        let types = self.ir.types();
        let is_its = |it: &&(Ty, Ty)| types.are_same(it.0, operand.ty);
        if let Some(&(_, whole)) = self.witness.loose_items.iter().find(is_its) {
            let (found, message) = (
                callee_variable(callee),
                "kernels cannot tell that this operator takes a reference; write `.iter()` after the slice that its operand comes from",
            );
            self.at_launch(
                &[whole],
                quote!(#found.is_builtin() || __slot0.is_direct()),
                span,
                message,
            );
        }
        let Some(constant) = self.scope.constant_of_item(operand.variable()) else { return };
        let span = shown_at(span);
        let [runtime, slot] =
            [self.runtime, &callee_variable(callee).to_token_stream()].map(|it| located(it, span));
        self.witness.compile(quote_spanned!(span=> #runtime::item_operator((#constant, #slot))));
    }
}
