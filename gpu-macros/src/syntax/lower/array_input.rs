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
        let (element, mut role) = match (bare_type(&reference.elem), operation) {
            (Type::Slice(it), None) => (&*it.elem, plain),
            (Type::Slice(it), Some(operation)) => (&*it.elem, Role::Bins(operation)),
            (Type::Array(_), _) | (_, None) => {
                return self.errors.refuse(
                    reference,
                    "a kernel's arrays are slices; write `&[T]` or `&mut [T]`, and pass the array \
                     as it is",
                );
            }
            (total, Some(operation)) => (total, Role::Total(operation)),
        };
        let is_extreme = matches!(operation, Some(Reduction::Min | Reduction::Max))
            && matches!(bare_type(element), Type::Tuple(_));
        let is_plain =
            operation.is_some() && self.is_plain_reduction(name, element, role, is_extreme);
        let check = match operation {
            _ if is_extreme => "checked_extreme",
            Some(_) if !is_plain => "checked_scalar",
            _ => "checked_element",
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
        let id =
            self.ir.add_array(Name::of(name).text, element, if is_plain { plain } else { role });
        if is_plain {
            self.ir.declare_reduction(id, role);
        }
        match &*it.pat {
            syn::Pat::Ident(_) if is_plain && matches!(role, Role::Total(_)) => {
                let (whole, zero) = (self.ir.whole_array(id), self.ir.size(0));
                let total = self.ir.element_in(&whole, zero, name.span());
                self.scope.bind(name, Binding::Operand(Operand::to(total, true).into()));
            }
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

    /// Whether a `#[reduce]` parameter is lowered as any `&mut` is, and left for linking to confirm.
    /// Lowering can see the updates only of primitives and of one tuple that is compared, and only
    /// where the kernel makes them itself.
    fn is_plain_reduction(
        &self,
        name: &Ident,
        element: &Type,
        role: Role,
        is_extreme: bool,
    ) -> bool {
        let written = bare_type(element).to_token_stream().to_string();
        let is_known = self.type_names.is_primitive(&written)
            || self.type_names.is_scalar_parameter(&written)
            || (is_extreme && matches!(role, Role::Total(_)));
        !is_known || self.lent_parameters.contains(name)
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
        // Users cannot name the last two, which `min` and `max` become.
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
