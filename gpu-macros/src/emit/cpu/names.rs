//! How generated code names types, variables, helpers and constants.

use crate::ir::{ArrayId, Computed, Member, Origin, Slots, Tables, Ty, VarId};
use crate::operations::Primitive;
use gpu_compiler::ScalarType;
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use std::collections::BTreeSet;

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
        Ty::Aggregate(_) => unreachable!("only a linked program has those"),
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
        Computed::Variant(of, name) => {
            let (of, name) = (slot_type(slots, slots.of(*of)), name_type(name, ""));

            quote!(__rt::Position::<#of, #name>::VARIANT)
        }
        Computed::Greatest(_) => quote!(__rt::greatest::<#ty>()),
        Computed::Shape(of, name) => {
            let (of, name) = (slot_type(slots, slots.of(*of)), format_ident!("{name}"));
            quote!(__rt::Shape::<#of>::#name)
        }
        Computed::Flag(callee, name) => flag(*callee, name),
        Computed::Inferred(callee) => {
            let callee = callee_parameter(*callee);
            quote!(<#callee as __rt::Helper>::constant::<#ty>())
        }
    }
}

/// The position of a named field.
pub fn member(Member { of, variant, name }: &Member, slots: &Slots) -> TokenStream {
    let (of, name) = (slot_type(slots, slots.of(*of)), name_type(variant, name));
    quote!(__rt::Position::<#of, #name>::FIELD)
}

fn name_type(variant: &str, field: &str) -> Ident {
    format_ident!("__Name{}{variant}{field}", variant.len())
}

/// Declares the types that stand for the names of variants and fields.
pub fn name_types(tables: &Tables) -> TokenStream {
    let variants = tables.constants.iter().filter_map(|it| match &it.computed {
        Some(Computed::Variant(_, name)) => Some((name.as_str(), "")),
        _ => None,
    });
    let fields = tables.members.iter().map(|it| (it.variant.as_str(), it.name.as_str()));
    let declarations =
        BTreeSet::from_iter(variants.chain(fields)).into_iter().map(|(variant, field)| {
            let name = name_type(variant, field);
            quote! {
                #[allow(non_camel_case_types)]
                struct #name {}
                impl __rt::Name for #name {
                    const VARIANT: &'static ::core::primitive::str = #variant;
                    const FIELD: &'static ::core::primitive::str = #field;
                }
            }
        });
    declarations.collect()
}

/// One of the runtime's `Flags`.
pub fn flag(callee: usize, name: &str) -> TokenStream {
    let (callee, name) = (callee_parameter(callee), format_ident!("{name}"));
    quote!(__rt::Flags::<#callee>::#name)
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
