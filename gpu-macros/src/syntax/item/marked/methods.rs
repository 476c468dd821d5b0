//! Makes a twin and a helper for each method of a marked `impl` or trait.

use super::rename::SelfType;
use crate::syntax::item::helper::{Helper, helper};
use crate::syntax::lower::function::{Convention, Precondition};
use crate::syntax::names::bounds::{Generics, for_kernels, types_of};
use crate::syntax::names::callbacks::{callback_of, callbacks, with_pointers};
use crate::syntax::refusal::Errors;
use crate::syntax::tree::{bare_type, where_predicates};
use crate::syntax::witness::twin_name;
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::parse_quote;

/// An `impl` or a trait.
pub struct Methods {
    /// All that stands ahead of its braces.
    pub head: TokenStream,
    pub items: TokenStream,
    /// The items that come with it.
    pub beside: TokenStream,
    pub twins: Vec<Twin>,
    pub errors: Errors,
}

pub struct Twin {
    pub kind: TwinKind,
    /// Its `#[cfg]` attributes.
    pub conditions: TokenStream,
    /// Items that its helper's code needs in scope.
    pub imports: TokenStream,
    /// `None` for a trait's method that has no body.
    pub helper: Option<Helper>,
    pub runtime: TokenStream,
}

pub enum TwinKind {
    /// It stands beside its method, with this signature.
    Beside(TokenStream),
    /// The same in an `impl` of its own, with this head.
    Apart(TokenStream, TokenStream),
    /// It implements the runtime's `Operator`, with these arguments, for this type.
    Operator(TokenStream, TokenStream),
    /// It implements the runtime's `Indexer`, with these arguments, for this type, and has this output.
    Indexer(TokenStream, TokenStream, TokenStream),
    /// A free helper, for the twins that follow.
    Function(TokenStream),
}

pub fn conditions(attrs: &[syn::Attribute]) -> TokenStream {
    attrs.iter().filter(|it| it.path().is_ident("cfg")).map(ToTokens::to_token_stream).collect()
}

/// `more` are the predicates beyond those of the method's own generics, and `outer` the generics in scope.
pub fn twin_signature(
    signature: &syn::Signature,
    outer: TokenStream,
    more: TokenStream,
    runtime: &TokenStream,
) -> TokenStream {
    let generics = for_kernels(&signature.generics, &types_of(signature), runtime);
    let (name, own, predicates) =
        (twin_name(&signature.ident), Generics::read(&generics).names, where_predicates(&generics));
    let callbacks = callbacks(&signature.generics);
    let inputs = signature.inputs.iter().map(|input| match input {
        syn::FnArg::Receiver(it) => {
            syn::Receiver { attrs: Vec::new(), mutability: None, ..it.clone() }.to_token_stream()
        }
        syn::FnArg::Typed(syn::PatType { ty, .. }) => {
            let ty = callback_of(&callbacks, ty).map_or(quote!(#ty), |it| it.hidden_type(runtime));
            quote!(_: #ty)
        }
    });
    let first = signature.inputs.first().map(|input| match input {
        syn::FnArg::Typed(syn::PatType { ty, .. })
        | syn::FnArg::Receiver(syn::Receiver { kind: syn::ReceiverKind::Typed(_, ty), .. }) => {
            (**ty).clone()
        }
        syn::FnArg::Receiver(syn::Receiver {
            kind: syn::ReceiverKind::Reference(_, _, mutability),
            ..
        }) => parse_quote!(&#mutability Self),
        syn::FnArg::Receiver(_) => parse_quote!(Self),
    });
    let passing = match first.as_ref().map(bare_type) {
        Some(syn::Type::Reference(syn::TypeReference { mutability, elem, .. }))
            if !matches!(bare_type(elem), syn::Type::Slice(_) | syn::Type::Array(_))
                && callback_of(&callbacks, elem).is_none() =>
        {
            if mutability.is_some() {
                quote!(ByMutable<#elem>)
            } else {
                quote!(ByReference<#elem>)
            }
        }
        _ => quote!(ByValue),
    };
    let output = match &signature.output {
        syn::ReturnType::Default => quote!(()),
        syn::ReturnType::Type(_, ty) => ty.to_token_stream(),
    };
    // That list cannot name the type of a closure.
    let captured = callbacks.is_empty().then(|| quote!(+ use<#outer #(#own),*>));
    quote!(fn #name #generics(#(#inputs),*) -> (#output, impl #runtime::Helper #captured, #runtime::#passing) where #(#predicates,)* #more)
}

/// What a method's helper has from belonging to a trait. Each may name `Self`.
#[derive(Default)]
pub struct Membership {
    /// As in [`Helper`].
    pub item: Option<TokenStream>,
    pub is_hidden: Option<TokenStream>,
    pub precondition: Option<Precondition>,
}

/// The method of a trait, as a function.
pub fn item_of(path: &impl ToTokens, signature: &syn::Signature) -> TokenStream {
    let (name, own) = (&signature.ident, Generics::read(&signature.generics).names);
    quote!(<Self as #path>::#name::<#(#own),*>)
}

/// Takes `#[device(skip)]` off a method, and says whether it was there.
pub fn take_skip(attrs: &mut Vec<syn::Attribute>, errors: &mut Errors) -> bool {
    let Some(at) = attrs.iter().position(|it| it.path().is_ident("device")) else { return false };
    let attr = attrs.remove(at);
    let is_skip = attr.parse_args::<syn::Ident>().is_ok_and(|it| it == "skip");
    if !is_skip {
        errors.add(attr, "the whole `impl` or trait is marked; remove this, or write `#[device(skip)]` to leave the method to the host");
    }
    is_skip
}

/// Collects the twins of one `impl` or trait.
pub struct Reader {
    pub self_type: SelfType,
    pub runtime: TokenStream,
    pub imports: TokenStream,
    pub errors: Errors,
    pub twins: Vec<Twin>,
}

impl Reader {
    pub fn add(&mut self, kind: TwinKind, attrs: &[syn::Attribute], helper: Option<Helper>) {
        self.twins.push(Twin {
            kind,
            conditions: conditions(attrs),
            imports: self.imports.clone(),
            helper,
            runtime: self.runtime.clone(),
        });
    }

    pub fn helper(
        &mut self,
        signature: &syn::Signature,
        body: &syn::Block,
        convention: Convention,
        membership: Membership,
    ) -> Option<Helper> {
        let mut function = self
            .self_type
            .free_function(signature, body)
            .map_err(|error| self.errors.push(error))
            .ok()?;
        let lifetimes = self.self_type.lifetimes(&signature.generics);
        let callbacks = callbacks(&signature.generics);
        let renamed =
            |tokens| self.self_type.renamed(with_pointers(tokens, &callbacks), &lifetimes);
        let precondition =
            membership.precondition.map(|it| Precondition { holds: renamed(it.holds), ..it });
        Some(Helper {
            item: membership.item.map(renamed),
            is_hidden: membership.is_hidden.map(renamed),
            ..helper(&mut function, convention, &self.runtime, Errors::default(), precondition)
        })
    }
}

pub fn without_braces(item: impl ToTokens) -> TokenStream {
    let mut tokens = Vec::from_iter(item.to_token_stream());
    tokens.pop();
    tokens.into_iter().collect()
}
