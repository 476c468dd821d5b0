//! The type parameters that stand for closures, as `F` in `F: Fn(f32) -> f32`.

use crate::syntax::tree::{bare_type, bounds_of, type_name, with_static_lifetimes};
use proc_macro2::{Group, Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::punctuated::Punctuated;
use syn::{Type, TypeParamBound};

#[derive(Clone)]
pub struct Callback {
    pub name: Ident,
    /// Such as `Fn(f32) -> f32`.
    pub bound: TokenStream,
    pub inputs: Vec<Type>,
    pub output: Type,
}

fn signature(bound: &TypeParamBound) -> Option<&syn::ParenthesizedGenericArguments> {
    let TypeParamBound::Trait(bound) = bound else { return None };
    match &bound.path.segments.last()?.arguments {
        syn::PathArguments::Parenthesized(it) => Some(it),
        _ => None,
    }
}

pub fn is_function_bound(bound: &TypeParamBound) -> bool {
    signature(bound).is_some()
}

pub fn callbacks(generics: &syn::Generics) -> Vec<Callback> {
    let of_parameter = |parameter: &syn::TypeParam| {
        let bounds = bounds_of(generics, &parameter.ident.to_string());
        let bound = bounds.into_iter().find(|it| is_function_bound(it))?;
        let held = |ty: TokenStream| syn::parse2(with_static_lifetimes(ty)).ok();
        let it = signature(bound)?;
        Some(Callback {
            name: parameter.ident.clone(),
            bound: bound.to_token_stream(),
            inputs: it
                .inputs
                .iter()
                .map(|it| held(it.ty.to_token_stream()))
                .collect::<Option<_>>()?,
            output: match &it.output {
                syn::ReturnType::Default => syn::parse_quote!(()),
                syn::ReturnType::Type(_, ty) => held(ty.to_token_stream())?,
            },
        })
    };
    generics.type_params().filter_map(of_parameter).collect()
}

/// The callback that a parameter of this type is, or is a reference to.
pub fn callback_of<'a>(callbacks: &'a [Callback], ty: &Type) -> Option<&'a Callback> {
    match bare_type(ty) {
        Type::Reference(it) => callback_of(callbacks, &it.elem),
        Type::Path(it) => callbacks.iter().find(|callback| it.path.is_ident(&callback.name)),
        _ => None,
    }
}

/// Takes all bounds from these parameters, which then stand for no Rust closure.
pub fn remove_bounds(generics: &mut syn::Generics, callbacks: &[Callback]) {
    let is_callback = |name: &str| callbacks.iter().any(|it| it.name == name);
    for parameter in generics.type_params_mut().filter(|it| is_callback(&it.ident.to_string())) {
        parameter.bounds = Punctuated::new();
    }
    let is_kept = |it: &syn::WherePredicate| !matches!(it, syn::WherePredicate::Type(it) if type_name(&it.bounded_ty).is_some_and(|it| is_callback(&it)));
    if let Some(clause) = &mut generics.where_clause {
        clause.predicates =
            std::mem::take(&mut clause.predicates).into_iter().filter(is_kept).collect();
    }
}

impl Callback {
    /// A type that meets the bound, and that a witness can call.
    pub fn pointer(&self) -> TokenStream {
        let mut tokens = Vec::from_iter(self.bound.clone());
        let is_inputs = |it: &TokenTree| matches!(it, TokenTree::Group(_));
        let signature = tokens.split_off(tokens.iter().position(is_inputs).unwrap_or(0));
        let binder = tokens
            .iter()
            .rposition(|it| it.to_string() == ">")
            .map_or(&[][..], |end| &tokens[..=end]);
        quote!(#(#binder)* fn #(#signature)*)
    }

    /// What a hidden signature takes for it: the closure, which then gets its types from the bound,
    /// and the slot of its code.
    pub fn hidden_type(&self, runtime: &TokenStream) -> TokenStream {
        let Self { name, bound, .. } = self;
        quote!((impl #bound, #runtime::Slot<#name>))
    }
}

/// Puts a pointer in the place of each callback's name, so that the tokens name the ordinary function.
pub fn with_pointers(tokens: TokenStream, callbacks: &[Callback]) -> TokenStream {
    let replaced = |token| match token {
        TokenTree::Ident(word) => {
            callbacks.iter().find(|it| it.name == word).map_or(quote!(#word), Callback::pointer)
        }
        TokenTree::Group(it) => {
            let mut group = Group::new(it.delimiter(), with_pointers(it.stream(), callbacks));
            group.set_span(it.span());
            quote!(#group)
        }
        other => quote!(#other),
    };
    tokens.into_iter().map(replaced).collect()
}
