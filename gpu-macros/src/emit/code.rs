//! Ties a function's parts together: a block that fills the slots and gives a value of a type
//! that carries them, whose trait items are the definition and the CPU bodies. With that value
//! comes a closure that tests the function's assumptions.

use super::cpu::{self, callee_parameter, constant_getter, slot_parameter, slot_type};
use crate::ir::{Callee, Constant, Indexing, NamedConstant, Origin, Renumber, Slots, Ty};
use crate::operations::ORDERINGS;
use crate::syntax::{
    Checked, Generics, WitnessCode, among_items, call_variable, callee_variable, confirmations,
    located, shown_at, type_slot,
};
use gpu_compiler::{Options, Unit};
use proc_macro2::{Literal, TokenStream};
use quote::{ToTokens, quote, quote_spanned};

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
        let (slot, captures) = (call_variable(it.call), type_slot(checked.slots.of(it.captures)));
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
        .filter_map(|slot| Some((type_slot(slot), slot_parameter(slots, slot)?)))
        .unzip();
    let callee_variables = (0..tables.callees.len()).map(callee_variable);
    let helpers: Vec<_> = (0..tables.callees.len()).map(callee_parameter).collect();
    let Generics { declared, names, type_names, predicates, numbers, .. } = generics;
    let parameters = quote!(<#(#declared,)* #(#types: __rt::Value,)* #(#helpers: __rt::Helper,)*>);
    let this = quote!(__Code<#(#names,)* #(#types,)* #(#helpers,)*> where #(#predicates,)* #(#numbers: __rt::Number,)*);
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
    let open = types.iter().map(|_| quote!(_)).chain(helpers.iter().map(|_| quote!(_)));
    let items = quote! {
        struct __Code<#(#unbounded,)* #(#types,)* #(#helpers,)*>(
            ::core::marker::PhantomData<fn(#(#type_names),*)>,
            #(__rt::Slot<#types>,)*
            #(__rt::Slot<#helpers>,)*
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
                        ::std::vec![#(<#helpers as __rt::Helper>::describe(__linker)),*],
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

/// Declares a variable for each slot, whose type rustc then infers.
fn fill_slots(checked: &Checked, runtime: &TokenStream) -> TokenStream {
    let Checked { tables, slots, witness, .. } = checked;
    let WitnessCode { items, methods, closure, .. } = witness;
    let methods = (0..*methods).map(call_variable);
    let (mut before, mut after) = (quote!(), quote!());
    for (slot, origin) in slots.origins.iter().enumerate() {
        let name = type_slot(slot);
        let value = match origin {
            Origin::Witness(_, span) => {
                before.extend(quote!(let #name = #runtime::Slot::new();));
                let span = shown_at(*span);
                let (runtime, name) = (located(runtime, span), located(&quote!(#name), span));
                // With the argument at the same span, rustc reports an unsupported type once.
                quote_spanned!(span=> #runtime::checked(#runtime::identity(#name)))
            }
            Origin::Given(slot) => slot.clone(),
            Origin::Derived(from, method, more) => {
                let mut from = from.iter().map(|ty| type_slot(slots.of(*ty)));
                let first = from.next();
                quote!(#first.#method(#(#from,)* #more))
            }
            Origin::Known(_) | Origin::Open => {
                let ty = slot_type(slots, slot);
                quote!(#runtime::Slot::<#ty>::new())
            }
        };
        after.extend(quote!(let #name = #value;));
    }
    let (mut found, checks) = (quote!(), slots.checks.iter().chain(&witness.checks));
    for (number, callee) in tables.callees.iter().enumerate() {
        let (name, slot) = (callee_variable(number), |ty: &Ty| type_slot(slots.of(*ty)));
        match callee {
            Callee::Function(_) | Callee::Twin => {
                before.extend(quote!(let #name = #runtime::Slot::new();))
            }
            // Where the type has no such operator, an assumption says so.
            Callee::Operator { method, operands, .. }
                if ORDERINGS.iter().any(|row| row.1 == *method) =>
            {
                let (slot, method) = (slot(&operands[0]), quote::format_ident!("{method}"));
                found.extend(quote!(let #name = #slot.user().pair(#runtime::Slot::<#runtime::op::#method>::new()).operator();));
            }
            Callee::Operator { method, references, operands, span } => {
                let span = shown_at(*span);
                let [left, right] =
                    operands.each_ref().map(|ty| located(&slot(ty).into_token_stream(), span));
                let (runtime, method) =
                    (located(runtime, span), proc_macro2::Ident::new(method, span));
                found.extend(quote_spanned!(span=> let #name = #runtime::operator::<#runtime::op::#method, #references, _, _>(#runtime::identity(#left.user().pair(#right.user())));));
            }
            Callee::Index { types, indexing, sets, span } => {
                let span = shown_at(*span);
                let [array, index] =
                    types.each_ref().map(|ty| located(&slot(ty).into_token_stream(), span));
                let (runtime, changing) = (
                    located(runtime, span),
                    quote::format_ident!("{}", if *sets { "set" } else { "index_mut" }),
                );
                let changing = quote!(#runtime::Slot::<#runtime::op::#changing>::new());
                let passing = if let Indexing::Receiver(it) = indexing {
                    it.get().map(call_variable)
                } else {
                    None
                };
                let op = match (indexing, passing) {
                    (Indexing::Written, _) => changing,
                    (_, Some(passing)) => quote!(#passing.indexing(#changing)),
                    _ => quote!(#runtime::Slot::<#runtime::op::index>::new()),
                };
                found.extend(quote_spanned!(span=> let #name = #runtime::indexer(#runtime::identity(#op.pair(#array.user().pair(#index.user()))));));
            }
            Callee::Given(slot) => found.extend(quote!(let #name = #slot;)),
            Callee::Loan => {
                found.extend(quote!(let #name = #runtime::Slot::<#runtime::Builtin>::new();))
            }
            Callee::ArePrimitives(types) => {
                let slots = types.iter().map(slot);
                found.extend(quote!(let #name = #runtime::Slot::<::core::primitive::bool>::new().constant(move || {
                    #(#slots.user().is_primitive())&&*
                });));
            }
            Callee::Formatter(types, closure) => {
                let slots = types.iter().map(slot);
                found.extend(quote!(let #name = #runtime::formatter(#runtime::Slot::<()>::new()#(.pair(#slots))*, #closure);));
            }
            Callee::Constant(ty, value) => {
                let slot = slot(ty);
                found.extend(quote!(let #name = #slot.constant(|| #value);));
            }
        }
    }
    quote! {
        #items
        #before
        #(let #methods = #runtime::Slot::new();)*
        let _ = #closure;
        #after
        #[allow(unused_imports)]
        use #runtime::Lacks as _;
        #found
        // They have the user's spans, so a debugger would stop in any code of theirs.
        if false { #(let _ = #checks;)* }
    }
}
