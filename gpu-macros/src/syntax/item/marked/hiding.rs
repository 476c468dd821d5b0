//! Asks whether an inherent method hides a trait's. The runtime's `kernel/hiding.rs` says how.
//!
//! A marked `impl` does not see the methods that its trait provides. So a marked trait comes with a
//! macro of its own name, which `use` imports with it, and which asks about each.

use crate::syntax::names::bounds::Generics;
use crate::syntax::tree::{bare_type, find_ident, names_only, with_static_lifetimes};
use crate::syntax::witness::twin_name;
use proc_macro2::{Group, Ident, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// The type of an `impl`, by how a path can name it.
pub enum Implementor {
    Concrete(TokenStream),
    /// With `_` for each generic parameter.
    Generic(TokenStream),
    /// No path reaches all its inherent methods. This says whether it may have any of the user's.
    Unnamed(TokenStream),
}

fn with_holes(tokens: TokenStream, names: &[Ident]) -> TokenStream {
    let replaced = tokens.into_iter().map(|token| match token {
        TokenTree::Ident(word) if names.contains(&word) => Ident::new("_", word.span()).into(),
        TokenTree::Group(it) => Group::new(it.delimiter(), with_holes(it.stream(), names)).into(),
        other => other,
    });
    replaced.collect()
}

/// Names for a method's arguments but its receiver.
fn arguments(parameters: usize) -> Vec<Ident> {
    (1..parameters).map(|at| format_ident!("__argument{at}")).collect()
}

impl Implementor {
    pub fn of(ty: &syn::Type, generics: &[Ident], runtime: &TokenStream) -> Self {
        let tokens = with_static_lifetimes(ty.to_token_stream());
        match bare_type(ty) {
            syn::Type::Reference(_) => Self::Unnamed(quote!(true)),
            _ if find_ident(tokens.clone(), &|word| generics.contains(word)).is_none() => {
                Self::Concrete(tokens)
            }
            syn::Type::Path(it)
                if it.qself.is_some() || generics.contains(&it.path.segments[0].ident) =>
            {
                Self::Unnamed(
                    quote!(<<Self as #runtime::Held>::Stored as #runtime::Value>::name().is_some()),
                )
            }
            _ => Self::Generic(with_holes(tokens, generics)),
        }
    }

    /// Whether the trait's method of this name, with these generics and so many parameters, is hidden.
    pub fn hides(
        &self,
        path: &impl ToTokens,
        name: &Ident,
        own: &[Ident],
        parameters: usize,
        runtime: &TokenStream,
    ) -> TokenStream {
        let (twin, arguments) = (twin_name(name), arguments(parameters));
        match self {
            Self::Unnamed(may_hide) => may_hide.clone(),
            Self::Concrete(ty) if own.is_empty() => {
                quote!(#runtime::hides!(concrete ::core::stringify!(#name), #ty; #name #twin))
            }
            Self::Concrete(ty) | Self::Generic(ty) => quote! {
                #runtime::hides!(generic Self, <#ty>::#name::<#(#own),*>, <Self as #path>::#name::<#(#own),*>; #(#arguments)*)
            },
        }
    }

    /// The item through which an `impl` of a marked trait answers for the methods that it leaves out.
    pub fn answer(&self, path: &syn::Path, runtime: &TokenStream) -> syn::ImplItem {
        let asking = names_only(path);
        let answer = match self {
            Self::Unnamed(may_hide) => may_hide.clone(),
            Self::Concrete(ty) => quote!(#asking!(concrete __method, [#runtime], #ty)),
            Self::Generic(ty) => quote!(#asking!(generic __method, [#runtime], #ty, #path)),
        };
        syn::parse_quote! {
            #[doc(hidden)]
            fn __hides(__method: &::core::primitive::str) -> ::core::primitive::bool { #answer }
        }
    }
}

/// The macro that asks about a trait's provided methods.
pub fn asking_macro(item: &syn::ItemTrait) -> TokenStream {
    let provided = item.items.iter().filter_map(|it| match it {
        syn::TraitItem::Fn(it) if it.default.is_some() && it.sig.receiver().is_some() => Some(it),
        _ => None,
    });
    let provided = Vec::from_iter(provided);
    let mut names = Vec::from_iter(provided.iter().map(|it| &it.sig.ident));
    // Each `#[cfg]` may have its own.
    names.sort();
    names.dedup();
    let twins = names.iter().map(|it| twin_name(it));
    let is_always_there = |it: &&&syn::TraitItemFn| {
        let Generics { names, predicates, .. } = Generics::read(&it.sig.generics);
        names.is_empty()
            && predicates.iter().all(|it| it.to_string() == quote!(Self: Sized).to_string())
            && it.attrs.iter().all(|it| !it.path().is_ident("cfg"))
    };
    let arms = provided.iter().filter(is_always_there).map(|it| {
        let (name, arguments) = (&it.sig.ident, arguments(it.sig.inputs.len()));
        quote!(::core::stringify!(#name) => $($runtime)*::hides!(generic Self, <$ty>::#name, <Self as $path>::#name; #(#arguments)*),)
    });
    // An exported macro's name must be the only such one in its crate.
    static MADE: AtomicUsize = AtomicUsize::new(0);
    let mut hasher = DefaultHasher::new();
    (item.ident.span().file(), MADE.fetch_add(1, Relaxed)).hash(&mut hasher);
    let (name, visibility) = (&item.ident, &item.vis);
    let unique = format_ident!("__device_trait_{:x}", hasher.finish());
    let export = matches!(visibility, syn::Visibility::Public(_)).then(|| quote!(#[macro_export]));
    quote! {
        #[doc(hidden)]
        #[allow(unused_macros, non_local_definitions)]
        #export
        macro_rules! #unique {
            (concrete $wanted:ident, [$($runtime:tt)*], $ty:ty) => { $($runtime)*::hides!(concrete $wanted, $ty; #(#names #twins)*) };
            (generic $wanted:ident, [$($runtime:tt)*], $ty:ty, $path:path) => { match $wanted { #(#arms)* _ => true } };
        }
        #[doc(hidden)]
        #[allow(unused_imports, unreachable_pub)]
        #visibility use #unique as #name;
    }
}
