//! Emits what stands where the user wrote `#[device]`.
//!
//! After an error it emits the same signatures with stubs for bodies, so that callers compile.

use super::code::{CodeKind, code};
use super::lints::{allowed_lints, hidden_lints};
use crate::ir::Callee;
use crate::syntax::{
    Generics, Helper, InputKind, Marked, Methods, Twin, TwinKind, among_items, shown_at,
    with_callee,
};
use proc_macro2::{TokenStream, TokenTree};
use quote::{quote, quote_spanned};

pub fn marked(marked: Marked) -> TokenStream {
    match marked {
        Marked::Function(original, visibility, helper) => function(&original, &visibility, *helper),
        Marked::Type(it) => super::stored::marked_type(&it),
        Marked::Methods(it) => methods(it),
        Marked::Refused(original, errors) => {
            errors.to_tokens().into_iter().chain(original).collect()
        }
    }
}

/// The items that make `__Instance` the helper.
fn instance(helper: Helper) -> TokenStream {
    let receiver = helper.receiver();
    let Helper { generics, runtime, body, item, is_hidden, .. } = helper;
    let (item, is_hidden) = (item.into_iter(), is_hidden.into_iter());
    let Generics { declared, names, type_names, predicates, unbounded, .. } = &generics;
    let (code, errors) = match body {
        Ok(checked) => (code(checked, &generics, &runtime, CodeKind::Helper(receiver)), quote!()),
        Err(errors) => {
            (quote!({ (#runtime::IllTyped, || ::core::option::Option::None) }), errors.to_tokens())
        }
    };
    quote! {
        #errors
        pub struct __Instance<#(#unbounded),*>(::core::marker::PhantomData<fn(#(#type_names),*)>);
        // CPU bodies call it at each use of the helper, perhaps from another crate.
        #[inline]
        fn __code<#(#declared),*>() -> (impl #runtime::HelperCode, impl #runtime::Assumptions) where #(#predicates,)* #code
        impl<#(#declared),*> #runtime::Helper for __Instance<#(#names),*> where #(#predicates,)* {
            const SUMMARY: #runtime::Summary = #runtime::summary_of(__code::<#(#names),*>);
            fn describe(__linker: &mut #runtime::Linker) -> ::core::option::Option<::core::primitive::usize> {
                __linker.helper(__code::<#(#names),*>())
            }
            #[inline(always)]
            fn code() -> impl #runtime::HelperCode {
                __code::<#(#names),*>().0
            }

            #(fn item() -> ::core::option::Option<::core::any::TypeId> { ::core::option::Option::Some(#runtime::item_of(#item)) })*

            #(fn is_hidden() -> ::core::primitive::bool { #is_hidden })*
        }
    }
}

/// A constant that names those of the free helpers that this one calls, so that even `cargo check` finds a cycle.
fn callees_constant(Helper { body, runtime, .. }: &Helper) -> TokenStream {
    let callees = body.iter().flat_map(|checked| &checked.tables.callees).filter_map(|callee| {
        let Callee::Function(callee) = callee else { return None };
        let span = shown_at(callee.span);
        let constant = quote_spanned!(span=> __Callee::RECURSION_IS_NOT_SUPPORTED_USE_A_LOOP);
        Some(among_items(&callee.scope, with_callee(runtime, &callee.path, callee.arity, constant)))
    });
    quote!({ #(let () = #callees;)* })
}

fn function(original: &TokenStream, visibility: &TokenStream, helper: Helper) -> TokenStream {
    let Helper { name, generics, inputs, output, runtime, .. } = &helper;
    let Generics { declared, names, predicates, .. } = generics;
    let types: Vec<_> = inputs.iter().map(|input| &input.ty).collect();
    let hidden = inputs.iter().map(|input| match &input.kind {
        InputKind::Callback(it) => it.hidden_type(runtime),
        _ => input.ty.clone(),
    });
    let (with_lifetimes, callees) =
        (Vec::from_iter(types.iter().map(|ty| with_lifetime(ty))), callees_constant(&helper));
    let (lints, hidden_lints) = (allowed_lints(), hidden_lints());
    let outer = quote! {
        #[allow(dead_code, clippy::needless_range_loop, clippy::manual_memcpy, clippy::manual_swap, clippy::explicit_counter_loop, clippy::multiple_bound_locations)]
        #original

        #[doc(hidden)]
        #[allow(non_camel_case_types, dead_code, missing_debug_implementations, missing_copy_implementations)]
        #lints
        #visibility struct #name {}
    };
    let inner = quote! {
        impl #name {
            #[doc(hidden)]
            pub const RECURSION_IS_NOT_SUPPORTED_USE_A_LOOP: () = #callees;
            #[doc(hidden)]
            pub fn __bind<#(#declared),*>(self, #(_: #hidden),*) -> (#output, __Instance<#(#names),*>) where #(#predicates,)* {
                #runtime::stub()
            }
            #[doc(hidden)]
            pub fn __passed<#(#declared,)* __F>(_: __F) -> (__F, __Instance<#(#names),*>)
            where
                __F: ::core::ops::FnOnce(#(#with_lifetimes),*) -> #output,
                #(#predicates,)*
            { #runtime::stub() }

            #[doc(hidden)]
            pub fn __is_named<#(#declared,)* __F>(_: #runtime::Slot<__Instance<#(#names),*>>, __named: __F) -> ::core::primitive::bool
            where __F: 'static + ::core::ops::FnOnce(#(#with_lifetimes),*) -> #output, #(#predicates,)* {
                <__Instance<#(#names),*> as #runtime::Helper>::item() == ::core::option::Option::Some(#runtime::item_of(__named))
            }
        }
        let () = #name::RECURSION_IS_NOT_SUPPORTED_USE_A_LOOP;
    };
    let instance = instance(helper);
    quote!(#outer #hidden_lints const _: () = { #instance #inner };)
}

/// Makes a reference `'static`, which satisfies any lifetime that the helper's signature names.
fn with_lifetime(ty: &TokenStream) -> TokenStream {
    let mut tokens = ty.clone().into_iter();
    match tokens.next() {
        Some(TokenTree::Punct(and)) if and.as_char() == '&' => quote!(&'static #(#tokens)*),
        _ => ty.clone(),
    }
}

/// The body of a method's twin.
fn twin_body(helper: Option<Helper>, imports: &TokenStream, runtime: &TokenStream) -> TokenStream {
    let Some(helper) = helper else {
        return quote!({ (#runtime::stub(), #runtime::Unmarked::<Self>(::core::marker::PhantomData), #runtime::stub()) });
    };
    let names = helper
        .generics
        .names
        .iter()
        .map(|name| if name == "__Self" { quote!(Self) } else { quote!(#name) });
    let (names, instance) = (names.collect::<Vec<_>>(), instance(helper));
    quote!({
        #imports
        #instance
        (#runtime::stub(), __Instance::<#(#names),*>(::core::marker::PhantomData), #runtime::stub())
    })
}

fn methods(Methods { head, items, beside, twins, errors }: Methods) -> TokenStream {
    let (mut inside, mut apart, lints) = (quote!(), quote!(), hidden_lints());
    for Twin { kind, conditions, imports, helper, runtime } in twins {
        match (kind, helper) {
            (TwinKind::Beside(signature), helper) => {
                let body = twin_body(helper, &imports, &runtime);
                inside.extend(quote!(#conditions #[doc(hidden)] #lints #signature #body));
            }
            (TwinKind::Apart(head, signature), helper) => {
                let body = twin_body(helper, &imports, &runtime);
                apart.extend(quote!(#conditions #head { #[doc(hidden)] #signature #body }));
            }
            (TwinKind::Operator(arguments, left), Some(helper)) => {
                let Generics { declared, names, predicates, .. } = &helper.generics;
                let operator_impl = quote! {
                    #[diagnostic::do_not_recommend]
                    impl<#(#declared),*> #runtime::Operator<#arguments> for #left where #(#predicates,)* {
                        type Helper = __Instance<#(#names),*>;

                        fn is_hidden() -> ::core::primitive::bool { <__Instance<#(#names),*> as #runtime::Helper>::is_hidden() }
                    }
                };
                let instance = instance(helper);
                apart.extend(
                    quote!(#conditions const _: () = { #imports #instance #operator_impl };),
                );
            }
            (TwinKind::Indexer(arguments, own, output), Some(helper)) => {
                let Generics { declared, names, predicates, .. } = &helper.generics;
                let indexer_impl = quote! {
                    #[diagnostic::do_not_recommend]
                    impl<#(#declared),*> #runtime::Indexer<#arguments> for #own where #(#predicates,)* {
                        type Output = #output;
                        type Helper = __Instance<#(#names),*>;
                    }
                };
                let instance = instance(helper);
                apart.extend(
                    quote!(#conditions const _: () = { #imports #instance #indexer_impl };),
                );
            }
            (TwinKind::Function(original), Some(helper)) => {
                apart.extend(function(&original, &quote!(), helper))
            }
            (_, None) => {}
        }
    }
    let errors = errors.to_tokens();
    quote! {
        #errors
        #[allow(dead_code, clippy::needless_range_loop, clippy::multiple_bound_locations)]
        #head { #items #inside }
        #beside
        #lints
        const _: () = { #apart };
    }
}
