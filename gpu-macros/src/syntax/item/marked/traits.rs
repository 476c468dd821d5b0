//! Reads a marked trait.

use super::hiding::asking_macro;
use super::methods::{
    Membership, Methods, Reader, TwinKind, item_of, take_skip, twin_signature, without_braces,
};
use super::rename::{SelfType, remove_defaults};
use crate::syntax::lower::function::{Convention, Precondition};
use crate::syntax::names::bounds::{
    Generics, for_kernels, holds_values_of, name_impl_traits, operator_bounds, types_of,
};
use crate::syntax::refusal::Errors;
use crate::syntax::tree::where_predicates;
use crate::syntax::witness::rewrite::StripKernelAttributes;
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::parse_quote;
use syn::visit_mut::VisitMut;

pub fn read(mut item: syn::ItemTrait, runtime: TokenStream, mut errors: Errors) -> Methods {
    let mut skipped = Vec::new();
    for it in &mut item.items {
        if let syn::TraitItem::Fn(it) = it {
            skipped.extend(take_skip(&mut it.attrs, &mut errors).then(|| it.sig.ident.clone()));
            name_impl_traits(&mut it.sig, &mut errors);
        }
    }
    let operator_bounds: Vec<_> = item
        .supertraits
        .iter()
        .flat_map(|bound| operator_bounds(bound, &quote!(Self), &runtime))
        .collect();
    item.supertraits
        .extend(operator_bounds.into_iter().map(|it| -> syn::TypeParamBound { parse_quote!(#it) }));
    let (name, mut generics) = (&item.ident, item.generics.clone());
    remove_defaults(&mut generics);
    let arguments = generics.split_for_impl().1.to_token_stream();
    let lifetimes: Vec<_> = generics.lifetimes().map(|it| &it.lifetime).collect();
    let outer = Generics::read(&generics).names;
    let mut twins = Vec::new();

    for method in item
        .items
        .iter()
        .filter_map(|it| if let syn::TraitItem::Fn(it) = it { Some(it) } else { None })
    {
        let types = types_of(&method.sig);
        let element = holds_values_of(types.clone(), "Self").then(|| quote!(+ #runtime::Element));
        let mut own = for_kernels(&generics, &types, &runtime);
        let more: Vec<_> = where_predicates(&own).collect();
        let more = quote!(Self: ::core::marker::Sized + 'static #element, #(#more,)*);
        let twin =
            twin_signature(&method.sig, quote!(#(#lifetimes,)* Self, #(#outer,)*), more, &runtime);
        own.params.push(parse_quote!(__Self: #name #arguments + 'static #element));
        let self_type = SelfType { ty: parse_quote!(__Self), generics: own, types: Vec::new() };
        let mut reader =
            Reader { self_type, runtime: runtime.clone(), imports: quote!(), errors, twins };
        let message = format!(
            "this method belongs to an `impl {name}` without `#[device]`, which may replace it; \
             mark that `impl`"
        );
        let holds = quote!(<Self as #name #arguments>::__is_marked());
        let method_name = &method.sig.ident;
        let membership = Membership {
            item: Some(item_of(&quote!(#name #arguments), &method.sig)),
            is_hidden: Some(
                quote!(<Self as #name #arguments>::__hides(::core::stringify!(#method_name))),
            ),
            precondition: Some(Precondition { holds, span: method_name.span(), message }),
        };
        let helper = method
            .default
            .as_ref()
            .filter(|_| !skipped.contains(method_name))
            .and_then(|body| reader.helper(&method.sig, body, Convention::Method, membership));
        reader.add(TwinKind::Beside(twin), &method.attrs, helper);
        (errors, twins) = (reader.errors, reader.twins);
    }
    item.items.push(parse_quote!(
        #[doc(hidden)]
        fn __is_marked() -> ::core::primitive::bool
        where
            Self: ::core::marker::Sized,
        {
            false
        }
    ));
    item.items.push(parse_quote!(
        #[doc(hidden)]
        fn __hides(_method: &::core::primitive::str) -> ::core::primitive::bool
        where
            Self: ::core::marker::Sized,
        {
            true
        }
    ));
    let beside = asking_macro(&item);
    StripKernelAttributes.visit_item_trait_mut(&mut item);
    let items = std::mem::take(&mut item.items);
    Methods { head: without_braces(item), items: quote!(#(#items)*), beside, twins, errors }
}
