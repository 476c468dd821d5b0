//! The twins that a call finds where no marked method has its name.

use super::advice::advice;
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use std::collections::BTreeSet;
use syn::ext::IdentExt;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fallback {
    /// It applies to no type, and is there for its error.
    Missing,
    Listed {
        operands: usize,
        has_receiver: bool,
    },
    /// `from`, `into` or `cast`.
    Conversion,
    /// `cmp` or `partial_cmp`.
    Comparison,
    Default,
}

impl Fallback {
    /// The bound of the types that have it, and what follows the name in its twin's signature.
    fn declaration(self, name: &str, runtime: &TokenStream) -> (Option<TokenStream>, TokenStream) {
        let (rest, ordering) =
            (quote!(#runtime::Builtin, #runtime::ByValue), quote!(::core::cmp::Ordering));
        let (bound, signature) = match self {
            Self::Missing => return (None, quote!(<__R>(self) -> (__R, #rest))),
            Self::Listed { operands, has_receiver } => {
                let types =
                    (usize::from(has_receiver)..operands).map(|at| format_ident!("__A{at}"));
                let (types, receiver) =
                    (Vec::from_iter(types), has_receiver.then(|| quote!(self,)));
                (
                    quote!(#runtime::HasBuiltins),
                    quote!(<#(#types,)* __R>(#receiver #(_: #types),*) -> (__R, #rest)),
                )
            }
            Self::Conversion if name == "from" => (
                quote!(#runtime::Scalar),
                quote!(<__A: #runtime::Convertible>(_: __A) -> (Self, #rest)),
            ),
            Self::Conversion => (
                quote!(#runtime::Scalar),
                quote!(<__R: #runtime::Convertible>(self) -> (__R, #rest)),
            ),
            Self::Comparison => {
                let (bound, result) = match name {
                    "cmp" => (quote!(Ord), ordering),
                    _ => (quote!(PartialOrd), quote!(::core::option::Option<#ordering>)),
                };
                (
                    quote!(::core::cmp::#bound),
                    quote!((&self, _: &Self) -> (#result, #runtime::Builtin, #runtime::ByOperators)),
                )
            }
            Self::Default => (quote!(#runtime::ZeroByDefault), quote!(() -> (Self, #rest))),
        };
        (Some(bound), signature)
    }
}

/// The fallbacks of one function, each with its method's name.
#[derive(Default)]
pub struct Fallbacks(BTreeSet<(Fallback, String)>);

impl Fallbacks {
    pub fn add(&mut self, fallback: Fallback, method: &Ident) {
        self.0.insert((fallback, method.unraw().to_string()));
    }

    pub fn items(&self, runtime: &TokenStream) -> TokenStream {
        let items = self.0.iter().enumerate().map(|(number, (fallback, name))| {
            let marker = format_ident!("MarkedDevice{number}");
            let holder = format_ident!("MethodForKernels{number}");
            let message = format!("`{{Self}}` has no method `{name}` that kernels can call");
            let (label, twin) = (advice(name), format_ident!("__device_{name}"));
            let (bound, signature) = fallback.declaration(name, runtime);
            let bound = bound.into_iter();
            let of_arrays =
                (name == "contains").then(|| quote!(#runtime::ArrayMethods)).into_iter();
            quote! {
                #[diagnostic::on_unimplemented(message = #message, label = #label)]
                #[allow(dead_code)]
                trait #marker {}
                #(#[diagnostic::do_not_recommend] impl<__T: #bound> #marker for __T {})*
                #[allow(dead_code)]
                trait #holder: ::core::marker::Sized {
                    fn #twin #signature { #runtime::stub() }
                }
                impl<__T: #marker> #holder for __T {}
                #(#[allow(unused_imports)] use #of_arrays as _;)*
            }
        });
        let half = cfg!(feature = "half")
            .then(|| quote!(#[allow(unused_imports)] use #runtime::HalfMethods as _;));
        items.chain(half).collect()
    }
}
