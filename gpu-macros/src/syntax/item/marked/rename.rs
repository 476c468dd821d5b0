//! Makes a free function of a method, since the items that stand for it cannot name `Self`.

use crate::syntax::tree::{bare_type, where_predicates};
use crate::syntax::witness::located;
use proc_macro2::{Group, Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote};

/// What `Self` stands for.
#[derive(Clone)]
pub struct SelfType {
    pub ty: syn::Type,
    pub generics: syn::Generics,
    /// The associated types that the `impl` gives.
    pub types: Vec<(Ident, TokenStream)>,
}

pub fn remove_defaults(generics: &mut syn::Generics) {
    generics.type_params_mut().for_each(|it| it.default = None);
    generics.const_params_mut().for_each(|it| it.default = None);
}

/// A function with `'static` for each lifetime, since its hidden items declare none.
pub fn without_lifetimes(function: &syn::ItemFn) -> syn::ItemFn {
    let self_type =
        SelfType { ty: syn::parse_quote!(()), generics: Default::default(), types: Vec::new() };
    let has_any = function.sig.to_token_stream().to_string().contains('\'');
    has_any
        .then(|| self_type.free_function(&function.sig, &function.block).ok())
        .flatten()
        .unwrap_or_else(|| function.clone())
}

impl SelfType {
    /// The type, in a form that expressions and patterns take too.
    fn path(&self, starts_path: bool) -> TokenStream {
        match bare_type(&self.ty).clone() {
            syn::Type::Path(mut it) if it.qself.is_none() => {
                for segment in &mut it.path.segments {
                    if let syn::PathArguments::AngleBracketed(arguments) = &mut segment.arguments {
                        arguments.colon2_token.get_or_insert_default();
                    }
                }
                it.to_token_stream()
            }
            other if starts_path => quote!(<#other>),
            other => other.to_token_stream(),
        }
    }

    /// Renames `Self` and `self`, and makes these lifetimes `'static`.
    pub fn renamed(&self, tokens: TokenStream, lifetimes: &[Ident]) -> TokenStream {
        let (tokens, mut done, mut at) = (Vec::from_iter(tokens), TokenStream::new(), 0);
        let is = |at: usize, sign: char| matches!(tokens.get(at), Some(TokenTree::Punct(it)) if it.as_char() == sign);
        while let Some(token) = tokens.get(at) {
            let starts_path = is(at + 1, ':') && is(at + 2, ':');
            let next = tokens
                .get(at + 3)
                .filter(|_| starts_path)
                .map(ToString::to_string)
                .unwrap_or_default();
            done.extend(match (token, self.types.iter().find(|it| it.0 == next)) {
                (TokenTree::Ident(word), Some((_, ty))) if word == "Self" => {
                    at += 3;
                    // A type that names itself is left for rustc to refuse.
                    let mut within = self.clone();
                    within.types.retain(|it| it.0 != next);
                    let Ok(ty) = syn::parse2(within.renamed(ty.clone(), lifetimes)) else {
                        continue;
                    };
                    Self { ty, generics: Default::default(), types: Vec::new() }
                        .path(is(at + 1, ':') && is(at + 2, ':'))
                }
                (TokenTree::Ident(word), _) if word == "Self" => {
                    located(&self.renamed(self.path(starts_path), lifetimes), word.span())
                }
                (TokenTree::Ident(word), _) if word == "self" && !starts_path => {
                    Ident::new("__self", word.span()).to_token_stream()
                }
                (TokenTree::Ident(word), _)
                    if at > 0 && is(at - 1, '\'') && (lifetimes.contains(word) || word == "_") =>
                {
                    Ident::new("static", word.span()).to_token_stream()
                }
                (TokenTree::Group(group), _) => {
                    let mut renamed =
                        Group::new(group.delimiter(), self.renamed(group.stream(), lifetimes));
                    renamed.set_span(group.span());
                    renamed.to_token_stream()
                }
                (other, _) => other.to_token_stream(),
            });
            at += 1;
        }
        done
    }

    pub fn lifetimes(&self, method: &syn::Generics) -> Vec<Ident> {
        self.generics
            .lifetimes()
            .chain(method.lifetimes())
            .map(|it| it.lifetime.ident.clone())
            .collect()
    }

    /// The function has the `impl`'s generics and then the method's.
    pub fn free_function(
        &self,
        signature: &syn::Signature,
        body: &syn::Block,
    ) -> syn::Result<syn::ItemFn> {
        let all = [&self.generics, &signature.generics];
        let parameters = all
            .iter()
            .flat_map(|it| &it.params)
            .filter(|it| !matches!(it, syn::GenericParam::Lifetime(_)));
        let predicates = all.into_iter().flat_map(where_predicates);
        let inputs = signature.inputs.iter().map(|input| match input {
            syn::FnArg::Receiver(it) => {
                let (name, mutability) = (it.self_token, it.mutability);
                match &it.kind {
                    syn::ReceiverKind::Reference(_, _, mutability) => {
                        quote!(#name: &#mutability Self)
                    }
                    syn::ReceiverKind::Typed(_, ty) => quote!(#mutability #name: #ty),
                    _ => quote!(#mutability #name: Self),
                }
            }
            syn::FnArg::Typed(it) => it.to_token_stream(),
        });
        let syn::Signature { asyncness, safety, ident, output, .. } = signature;
        let function = quote!(#asyncness #safety fn #ident<#(#parameters),*>(#(#inputs),*) #output where #(#predicates,)* #body);
        syn::parse2(self.renamed(function, &self.lifetimes(&signature.generics)))
    }
}
