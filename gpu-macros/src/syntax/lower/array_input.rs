//! Reads a kernel's arrays, and its `#[reduce]` parameters.

use super::Lower;
use super::signature::{InputKind, MISPLACED_ATOMICS, REDUCED_IS_MUTABLE, is_atomic};
use crate::builder::{Location, Operand};
use crate::ir::Role;
use crate::syntax::names::scope::{Binding, Name};
use crate::syntax::refusal;
use crate::syntax::tree::bare_type;
use crate::syntax::witness::located;
use gpu_compiler::Reduction;
use proc_macro2::Ident;
use quote::{ToTokens, quote_spanned};
use syn::Type;
use syn::spanned::Spanned;

impl Lower {
    pub fn array_input(
        &mut self,
        it: &syn::PatType,
        reference: &syn::TypeReference,
        reduction: Option<&syn::Attribute>,
        name: &Ident,
        generics: &syn::Generics,
    ) -> Option<InputKind> {
        let plain = if reference.mutability.is_some() { Role::Write } else { Role::Read };
        let operation = match reduction {
            Some(attr) => Some(self.reduction(attr, reference)?),
            None => None,
        };
        let (element, mut role, check) = match (bare_type(&reference.elem), operation) {
            (Type::Slice(it), None) => (&*it.elem, plain, "checked_element"),
            (Type::Slice(it), Some(operation)) => {
                (&*it.elem, Role::Bins(operation), "checked_scalar")
            }
            (Type::Array(_), _) | (_, None) => {
                return self.errors.refuse(
                    reference,
                    "a kernel's arrays are slices; write `&[T]` or `&mut [T]`, and pass the array \
                     as it is",
                );
            }
            (total, Some(operation @ (Reduction::Min | Reduction::Max))) => {
                (total, Role::Total(operation), "checked_extreme")
            }
            (total, Some(operation)) => (total, Role::Total(operation), "checked_scalar"),
        };
        let mut passed = element.clone();
        if is_atomic(element) {
            if role != Role::Read {
                return self.errors.refuse(element, MISPLACED_ATOMICS);
            }
            let runtime = located(&self.runtime, element.span());
            (passed, role) = (
                Type::Verbatim(
                    quote_spanned!(element.span()=> <#element as #runtime::Atomic>::Plain),
                ),
                Role::Atomic,
            );
        } else {
            refusal::element_type(element, &mut self.errors);
        }
        let element = self.declared(
            &passed,
            if role == Role::Atomic { "checked_scalar" } else { check },
            generics,
        );
        let id = self.ir.add_array(Name::of(name).text, element, role);
        match &*it.pat {
            syn::Pat::Ident(syn::PatIdent { mutability: Some(_), .. }) if role == Role::Read => {
                self.bind_irrefutable(
                    &it.pat,
                    Some(Operand::to(Location::Slice(self.ir.whole_array(id)), false)),
                );
            }
            syn::Pat::Ident(_) | syn::Pat::Wild(_) => self.scope.bind(name, Binding::Array(id)),
            pattern => self.errors.add(pattern, "give an array parameter one name"),
        }
        Some(InputKind::Array(role, passed.to_token_stream()))
    }

    fn reduction(
        &mut self,
        attr: &syn::Attribute,
        reference: &syn::TypeReference,
    ) -> Option<Reduction> {
        if reference.mutability.is_none() {
            return self.errors.refuse(reference, REDUCED_IS_MUTABLE);
        }
        let name = attr.parse_args::<Ident>().ok();
        let known = name.and_then(|name| {
            Reduction::ALL.into_iter().take(7).find(|it| name == it.primitive().name())
        });
        known.or_else(|| {
            self.errors.refuse(
                attr,
                "write `#[reduce(op)]`, where `op` is one of add, mul, min, max, and, or, xor; \
                 for the position of the greatest, use `max` on a tuple `(value, index)`",
            )
        })
    }
}
