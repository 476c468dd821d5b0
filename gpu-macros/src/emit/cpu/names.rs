//! How generated code names types, variables, helpers and constants.

use crate::ir::{ArrayId, Computed, Member, Origin, Slots, Ty, VarId};
use crate::operations::Primitive;
use gpu_compiler::ScalarType;
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

/// The generic parameter for a slot, unless its type is fixed.
pub fn slot_parameter(slots: &Slots, slot: usize) -> Option<Ident> {
    let is_fixed = matches!(slots.origins[slot], Origin::Known(_) | Origin::Open);
    (!is_fixed && !slots.for_checks[slot]).then(|| format_ident!("__T{slot}"))
}

pub fn slot_type(slots: &Slots, slot: usize) -> TokenStream {
    match (slot_parameter(slots, slot), &slots.origins[slot]) {
        (Some(parameter), _) => quote!(#parameter),
        (None, Origin::Known(scalar)) => scalar_type(*scalar),
        (None, _) => quote!(()),
    }
}

pub fn rust_type(slots: &Slots, ty: Ty) -> TokenStream {
    match ty {
        Ty::Scalar(scalar) => scalar_type(scalar),
        Ty::Slot(slot) => slot_type(slots, slot),
    }
}

pub fn scalar_type(scalar: ScalarType) -> TokenStream {
    let name = format_ident!("{}", scalar.name());
    quote!(::core::primitive::#name)
}

pub fn callee_parameter(callee: usize) -> Ident {
    format_ident!("__H{callee}")
}

/// A constant that comes from a slot.
pub fn computed(computed: &Computed, slots: &Slots, ty: &TokenStream) -> TokenStream {
    match computed {
        Computed::Variant(of, name, callee) => {
            let (of, is_helper) =
                (slot_type(slots, slots.of(*of)), callee.map(summary).into_iter());
            quote!(const { #(if !#is_helper.is_builtin { 0 } else)* { __rt::variant::<#of>(#name) } })
        }
        Computed::Greatest(_) => quote!(__rt::greatest::<#ty>()),
        Computed::Flag(callee, flag) => {
            let (summary, flag) = (summary(*callee), format_ident!("{flag}"));
            quote!(const { #summary.#flag })
        }
        Computed::Inferred(callee) => {
            let callee = callee_parameter(*callee);
            quote!(<#callee as __rt::Helper>::constant::<#ty>())
        }
    }
}

/// The position of a named field.
pub fn member(Member { of, variant, name }: &Member, slots: &Slots) -> TokenStream {
    let of = slot_type(slots, slots.of(*of));
    quote!(const { __rt::member::<#of>(#variant, #name) })
}

pub fn summary(callee: usize) -> TokenStream {
    let callee = callee_parameter(callee);
    quote!(<#callee as __rt::Helper>::SUMMARY)
}

pub fn constant_getter(constant: usize) -> Ident {
    format_ident!("__constant{constant}")
}

pub fn variable(var: VarId) -> Ident {
    format_ident!("__v{var}")
}

pub fn array(id: ArrayId) -> Ident {
    format_ident!("__a{id}")
}

pub fn total(id: ArrayId) -> Ident {
    format_ident!("__total{id}")
}

pub fn primitive(primitive: Primitive) -> Ident {
    format_ident!("op_{}", primitive.name())
}
