//! Confirms the listed methods, conversions and comparisons that lowering has taken for std's.

use super::{Owner, Receiver, Takes, message_at};
use crate::ir::{Expr, ExprKind, Ty};
use crate::operations::BYTE;
use crate::syntax::lower::Lower;
use crate::syntax::lower::call::method::ListedCall;
use crate::syntax::lower::call::standard;
use crate::syntax::lower::call::twin::TwinSlots;
use crate::syntax::lower::expr::primitive::Listed;
use crate::syntax::lower::place::Location;
use crate::syntax::lower::place::operand::Operand;
use crate::syntax::tree::{bare, called_name, called_path, ident_of, owner_name};
use crate::syntax::witness::fallback::{Fallback, last_resort, of_primitives};
use crate::syntax::witness::{Callable, callee_slot};
use proc_macro2::{Ident, Span};
use quote::quote;

fn not_standard(name: &Ident) -> String {
    let message = format!(
        "`{name}` is not the primitives' own here; put `#[device]` on the trait that it comes from \
         and on its `impl`s, or write a `#[device]` function"
    );
    message_at(name.span(), message)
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

impl Lower {
    /// Has rustc find the twin of a call: a marked method's, or else the fallback.
    pub fn confirm_either(&mut self, call: &ListedCall, fallback: Fallback) -> TwinSlots {
        let slots = self.twin_slots(call.name, fallback);
        self.offer_more_twins(call, slots);
        let Some(receiver) = &call.receiver else {
            self.confirm_path(call.node, Callable::Twin(slots));
            return slots;
        };
        self.edits.method(call, slots);
        self.require_of_passing(slots.passing, "keeps_receiver", call.name.span());
        let ways: &[Takes] = match fallback {
            // Every type has one by value, so a marked one that borrows is never found.
            _ if call.name == "into" => &[],
            Fallback::Length => &[Takes::Value, Takes::Shared, Takes::Slice],
            _ => &[Takes::Value, Takes::Shared],
        };
        self.confirm_twin(receiver, slots, ways);
        slots
    }

    /// Adds the twins of a listed method or of `cast` that only this call may find.
    fn offer_more_twins(&mut self, call: &ListedCall, slots: TwinSlots) {
        let (runtime, listed) = (&self.runtime, Listed::named(&call.name.to_string()));
        if listed.is_none() && call.name != "cast" {
            return;
        }
        let (ty, owner) =
            (call.operands[0].ty, called_path(call.node).and_then(|it| owner_name(&it.path)));
        let may_have_none = match (&call.receiver, listed) {
            (Some(_), None) => true,
            (Some(_), _) => {
                !self.generic_names.is_empty()
                    || (self.is_scalar(ty) && self.tables.types.named(ty).is_none())
            }
            // By a path, that of `Ord` would be at the same step.
            (None, _) => {
                owner.is_some_and(|it| self.generic_names.contains(it))
                    && listed.is_some_and(|it| !it.method.is_of_ord())
            }
        };
        let mut twins =
            if call.receiver.is_none() { of_primitives(call, listed, runtime) } else { quote!() };
        twins.extend(may_have_none.then(|| last_resort(call, runtime)));
        self.edits.more_twins(call.node, twins);
        if may_have_none {
            let callee = callee_slot(slots.callee);
            let holds = quote!(!#callee.is_same(#runtime::Slot::<#runtime::Unconfirmed>::new()));
            self.assume_at_launch(&[], holds, not_standard(call.name));
        }
    }

    /// A call was taken for a listed method of a primitive, or with `None` for a conversion.
    pub fn confirm_listed(&mut self, call: &ListedCall, listed: Option<Listed>) {
        let family = self.tables.types.named(call.operands[0].ty).map(|it| it.family());
        let is_inherent =
            family.is_some_and(|it| listed.is_some_and(|listed| listed.method.family & it != 0));
        match (&call.receiver, called_path(call.node)) {
            // The runtime's own, which no user can name.
            _ if listed.is_some_and(|it| it.method.is_operator()) => self.sign_off(call.name),
            (Some(receiver), _) if is_inherent => {
                let is_borrowed = listed.is_some_and(|it| it.method.family == BYTE);
                self.confirm_standard_method(
                    receiver,
                    if is_borrowed { Takes::Shared } else { Takes::Value },
                );
            }
            // Rustc calls any other `into` of a primitive ambiguous.
            (Some(_), _) if family.is_some() && call.name == "into" => self.sign_off(call.name),
            (None, Some(path)) if matches!(self.owner(path), Owner::Primitive | Owner::Trait) => {
                self.confirm_standard_path(path)
            }
            _ => {
                let callee =
                    callee_slot(self.confirm_either(call, Fallback::of(listed, call)).callee);
                self.assume_at_launch(&[], quote!(#callee.is_builtin()), not_standard(call.name));
            }
        }
    }

    /// A call was taken for `Ord`'s or `PartialOrd`'s on this operand, or for `total_cmp`.
    pub fn confirm_comparison(&mut self, receiver: &Receiver, operand: &Operand) {
        let name = &receiver.call.method;
        let exists = match name.to_string().as_str() {
            "total_cmp" => Some(quote!(__slot0.user().is_float())),
            "partial_cmp" => None,
            _ => Some(quote!(__slot0.user().is_ord())),
        };
        for ty in types_in(operand) {
            exists
                .iter()
                .for_each(|it| self.assume_at_launch(&[ty], it.clone(), not_standard(name)));
        }
        match name.to_string().as_str() {
            "total_cmp" => self.confirm_standard_method(receiver, Takes::Shared),
            "min" | "max" => self.sign_off(name),
            _ => self.confirm_comparison_of_trait(receiver),
        }
    }

    /// A reference has `cmp` and `partial_cmp` itself, and they mean the same. A shared one is found
    /// at the first step.
    pub fn confirm_comparison_of_trait(&mut self, receiver: &Receiver) {
        match receiver.layers.first() {
            None => self.confirm_standard_method(receiver, Takes::Shared),
            Some(true) => self.confirm_standard_method(receiver, Takes::Whole),
            Some(false) => self.sign_off(&receiver.call.method),
        }
    }

    /// Kernels can call an `Ord` that is derived or marked.
    pub fn assume_ord_is_known(&mut self, ty: Ty, span: Span) {
        let runtime = &self.runtime;
        let holds = quote!(__slot0.user().pair(#runtime::Slot::<#runtime::op::exceeds>::new()).has_operator());
        let message = "this calls an `Ord` that kernels do not know; put `#[device]` on its `impl`, or \
                       derive it below `#[device]`, as for each field's type";
        if !self.is_scalar(ty) {
            self.assume_at_launch(&[ty], holds, message_at(span, message));
        }
    }

    /// The standard `cmp` or `partial_cmp` of a marked type can be hidden by an inherent one.
    pub fn assume_comparison_is_not_hidden(&mut self, name: &Ident, ty: Ty, slots: TwinSlots) {
        let (runtime, callee) = (&self.runtime, callee_slot(slots.callee));
        let op = if name == "cmp" { quote!(exceeds) } else { quote!(lt) };
        let holds = quote!(!(#callee.is_builtin()
            && __slot0.user().is_concrete()
            && __slot0.user().pair(#runtime::Slot::<#runtime::op::#op>::new()).hides_comparison()));
        let message = format!(
            "this type has a method `{name}` without `#[device]`, which hides the trait's; mark \
             its `impl`, or rename it"
        );
        self.assume_at_launch(&[ty], holds, message_at(name.span(), message));
    }

    /// `update` was taken for a listed method, or `cmp::min` or `cmp::max`, on a reduction of this
    /// type. One of its operands only repeats the assignment's target.
    pub fn confirm_update(&mut self, update: &syn::Expr, ty: Ty) -> Option<()> {
        let (node, zero) = (bare(update), Expr::new(ty, ExprKind::Zero));
        let (name, receiver) = match node {
            syn::Expr::MethodCall(it) => {
                let mut location = Location::Value(zero.clone());
                if ident_of(&it.receiver).is_some() && self.array_param(&it.receiver).is_some() {
                    location = Location::Operand(Operand::to(location, true));
                }
                [&*it.receiver].into_iter().chain(&it.args).for_each(|it| self.edits.pass_over(it));
                (&it.method, Some(self.receiver(it, &location)))
            }
            syn::Expr::Call(it) => {
                it.args.iter().for_each(|it| self.edits.pass_over(it));
                if let syn::Expr::Path(path) = bare(&it.func)
                    && standard::function_name(&path.path).is_some()
                {
                    return self.confirm_standard_function(&path.path);
                }
                (called_name(node)?, None)
            }
            _ => return None,
        };
        let listed = Listed::named(&name.to_string())?;
        self.confirm_listed(
            &ListedCall { node, name, receiver, operands: vec![zero; 2] },
            Some(listed),
        );
        Some(())
    }
}
