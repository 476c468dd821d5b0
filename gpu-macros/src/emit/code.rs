//! Ties a function's parts together: a block that fills the slots and gives a value of a type
//! that carries them, whose trait items are the definition and the CPU bodies. With that value
//! comes a closure that tests the function's assumptions.

use super::cpu::{self, callee_parameter, constant_getter, slot_parameter, slot_type};
use super::slots::fill_slots;
use crate::ir::{Constant, NamedConstant, Renumber, Slots};
use crate::syntax::{
    Checked, Generics, among_items, call_variable, callee_variable, confirmations, slot_variable,
};
use gpu_compiler::{Options, Unit};
use proc_macro2::{Literal, TokenStream};
use quote::quote;

#[derive(Clone, Copy)]
pub enum CodeKind {
    Kernel(Options),
    /// With whether it takes a receiver as a copy, and then whether it changes that.
    Helper(Option<bool>),
}

pub fn code(
    checked: Checked,
    generics: &Generics,
    runtime: &TokenStream,
    kind: CodeKind,
) -> TokenStream {
    let filled = fill_slots(&checked, runtime);
    if !checked.slots.consistent {
        return quote!({ #filled (#runtime::ill_typed::<()>(), || ::core::option::Option::None) });
    }
    let closures = checked.closures.iter().map(|it| {
        let (slot, captures) = (call_variable(it.call), slot_variable(checked.slots.of(it.captures)));
        let (items, value) = carrier(&it.checked, generics, CodeKind::Helper(None));
        quote!(__rt::lift(#slot, #captures, ({ #items #value }, || ::core::option::Option::<&'static ::core::primitive::str>::None));)
    });
    let (items, value) = carrier(&checked, generics, kind);
    let confirmations = confirmations(&checked.witness.assumptions, &checked.slots);
    quote!({
        use #runtime as __rt;

        #items
        #filled
        #(#closures)*
        #[allow(unused, unused_braces, unused_parens, deprecated)]
        let __broken_assumption = move || {  #confirmations ::core::option::Option::None };
        (#value, __broken_assumption)
    })
}

/// The items of the type that carries a function's slots, and its value.
fn carrier(checked: &Checked, generics: &Generics, kind: CodeKind) -> (TokenStream, TokenStream) {
    let (options, receiver) = match kind {
        CodeKind::Kernel(options) => (Some(options), None),
        CodeKind::Helper(receiver) => (None, receiver),
    };
    let Checked { tables, slots, .. } = checked;
    let (type_slots, types): (Vec<_>, Vec<_>) = (0..slots.origins.len())
        .filter_map(|slot| Some((slot_variable(slot), slot_parameter(slots, slot)?)))
        .unzip();
    let callee_variables = (0..tables.callees.len()).map(callee_variable);
    let callees: Vec<_> = (0..tables.callees.len()).map(callee_parameter).collect();
    let Generics { declared, names, type_names, predicates, numbers, .. } = generics;
    let parameters = quote!(<#(#declared,)* #(#types: __rt::Value,)* #(#callees: __rt::Helper,)*>);
    let this = quote!(__Code<#(#names,)* #(#types,)* #(#callees,)*> where #(#predicates,)* #(#numbers: __rt::Number,)*);
    let unbounded = &generics.unbounded;

    let named = tables.constants.iter().enumerate().filter(|(_, it)| it.computed.is_none());
    let getters = named.map(|(id, constant)| getter(id, constant, slots));
    let constants = tables.constants.iter().map(|constant| description(constant, slots));
    let members = tables.members.iter().map(|member| cpu::member(member, slots));
    let name_types = cpu::name_types(tables);
    let all_types = (0..slots.origins.len()).map(|slot| slot_type(slots, slot));
    let unit = Literal::byte_string(&unit(checked, options.unwrap_or_default()).to_bytes());
    let role = if let Some(options) = options {
        let bodies = cpu::kernel(checked);
        let place = options.dimensions.map(|_| quote! {
            const CLOSURE_AT: ::core::option::Option<(&'static ::core::primitive::str, ::core::primitive::u32)> =
                ::core::option::Option::Some((::core::file!(), ::core::line!()));
        });
        quote! {
            unsafe impl #parameters __rt::KernelCode for #this {
                #place
                fn instances() -> &'static __rt::Instances {
                    static __INSTANCES: __rt::Instances = __rt::Instances::new();
                    &__INSTANCES
                }
                #bodies
            }
        }
    } else {
        let bodies = cpu::helper(checked, receiver);
        quote!(unsafe impl #parameters __rt::HelperCode for #this { #bodies })
    };
    let open = types.iter().map(|_| quote!(_)).chain(callees.iter().map(|_| quote!(_)));
    let items = quote! {
        struct __Code<#(#unbounded,)* #(#types,)* #(#callees,)*>(
            ::core::marker::PhantomData<fn(#(#type_names),*)>,
            #(__rt::Slot<#types>,)*
            #(__rt::Slot<#callees>,)*
        );
        #[allow(unused, unused_braces, unused_parens, unreachable_code, unused_labels, non_snake_case)]
        const _: () = {
            static __DEFINITION: __rt::Definition = __rt::Definition::new(#unit, ::core::cfg!(debug_assertions));
            #name_types

            impl #parameters #this {
                #(#getters)*
            }
            impl #parameters __rt::Code for #this {
                fn definition() -> &'static __rt::Definition { &__DEFINITION }

                fn describe(__linker: &mut __rt::Linker) -> __rt::Function {
                    __rt::Function::new::<Self>(
                        ::std::vec![#(__rt::described::<#all_types>()),*],
                        ::std::vec![#(#constants),*],
                        ::std::vec![#(<#callees as __rt::Helper>::describe(__linker)),*],
                        ::std::vec![#(#members),*],
                    )
                }
            }
            #role
        };
    };
    (
        items,
        quote!(__Code::<#(#names,)* #(#open,)*>(::core::marker::PhantomData, #(#type_slots,)* #(#callee_variables,)*)),
    )
}

/// Whether the constant is behind a `Deref` that runs code.
fn may_change(NamedConstant { holders, .. }: &NamedConstant) -> TokenStream {
    quote!({
        use __rt::MayChange as _;
        false #(|| (&&&&__rt::Holder::of(&#holders)).may_change())*
    })
}

/// The function through which CPU bodies read a constant. That of a table gives its address.
fn getter(id: usize, constant: &NamedConstant, slots: &Slots) -> TokenStream {
    let (name, path, ty) =
        (constant_getter(id), &constant.path, slot_type(slots, slots.of(constant.ty)));
    let (kept, may_change) = (quote!(__cx.constant::<Self, #ty>(#id)), may_change(constant));
    let (result, value) = match (constant.is_table, constant.holders.is_empty()) {
        (true, _) => {
            let is_kept = quote!(#may_change || !<#ty as __rt::Value>::HAS_USER_LAYOUT);
            (quote!(*mut #ty), quote!(if #is_kept { #kept } else { __rt::address(&#path) }))
        }
        (false, true) => (ty, quote!(__rt::stored(&#path))),
        (false, false) => (ty, quote!(if #may_change { *#kept } else { __rt::stored(&#path) })),
    };
    let value = among_items(&constant.scope, value);
    quote!(#[inline(always)] fn #name(__cx: &__rt::Context<'_>) -> #result { unsafe { #value } })
}

/// The runtime's `Constant`.
fn description(constant: &NamedConstant, slots: &Slots) -> TokenStream {
    let (NamedConstant { path, is_table, scope, .. }, ty) =
        (constant, slot_type(slots, slots.of(constant.ty)));
    if let Some(computed) = &constant.computed {
        let value = cpu::computed(computed, slots, &ty);
        return quote!(unsafe { __rt::Constant::of(&#value) });
    }
    let may_change = may_change(constant);
    let read = quote!(__rt::Constant::read(
        #may_change,
        #is_table && !<#ty as __rt::Value>::HAS_USER_LAYOUT,
        || unsafe { __rt::Constant::kept::<_, #ty>(&#path) }
    ));
    among_items(scope, read)
}

/// The function's IR and its OpenCL C.
fn unit(Checked { function, tables, slots, .. }: &Checked, options: Options) -> Unit {
    let constants = tables.constants.iter().map(|it| Constant {
        name: it.name.clone(),
        ty: (&**slots).ty(it.ty),
        words: Vec::new(),
    });
    let dimensions = options.dimensions.or(function
        .setup
        .as_ref()
        .map(|setup| setup.dimensions)
        .filter(|it| *it > 0));
    Unit::new(
        function.clone(),
        tables.sites.clone(),
        constants.collect(),
        Options { dimensions, ..options },
        !tables.has_alternatives,
    )
}
