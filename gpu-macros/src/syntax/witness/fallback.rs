//! The twins that a call finds where no marked method has its name.

use super::confirm::ListedCall;
use super::twin_name;
use crate::operations::{BYTE, Listed};
use crate::syntax::refusal::advice::advice;
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use std::collections::BTreeSet;
use syn::ext::IdentExt;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fallback {
    /// It applies to no type, and is there for its error.
    Missing,
    Listed,
    /// `len` or `is_empty`.
    Length,
    /// `from` or `into`.
    Conversion,
    /// A tuple variant with so many fields.
    Variant(usize),
    /// `cmp` or `partial_cmp`.
    Comparison,
    Default,
}

/// `count` parameters of any types: the generics, and the parameters.
fn any_parameters(count: usize) -> (TokenStream, TokenStream) {
    let types = Vec::from_iter((0..count).map(|at| format_ident!("__A{at}")));
    (quote!(#(#types,)*), quote!(#(_: #types),*))
}

impl Fallback {
    /// That of a listed method, or with `None` of a conversion. `Scalar` itself has the twin of `cast`.
    pub fn of(listed: Option<Listed>, call: &ListedCall) -> Self {
        match listed {
            Some(_) => Self::Listed,
            None if call.name == "cast" => Self::Missing,
            None => Self::Conversion,
        }
    }

    /// The bound of the types that have it, and what follows the name in its twin's signature.
    fn declaration(self, name: &str, runtime: &TokenStream) -> (Option<TokenStream>, TokenStream) {
        let (rest, ordering) =
            (quote!(#runtime::Builtin, #runtime::ByValue), quote!(::core::cmp::Ordering));
        let (bound, signature) = match self {
            Self::Missing => return (None, quote!(<__R>(self) -> (__R, #rest))),
            Self::Listed => {
                let Some(Listed { method, .. }) = Listed::named(name) else {
                    return Self::Missing.declaration(name, runtime);
                };
                let receiver = (!method.is_constructor()).then(|| quote!(self,));
                let (generics, parameters) =
                    any_parameters(method.params().len() - receiver.iter().len());
                let passing =
                    if method.family == BYTE { quote!(ByReference<Self>) } else { quote!(ByValue) };
                (
                    match (method.is_operator(), method.is_of_ord()) {
                        (true, _) => quote!(#runtime::Scalar),
                        (_, true) => quote!(#runtime::Chooses),
                        _ => quote!(#runtime::IsStandard),
                    },
                    quote!(<#generics __R>(#receiver #parameters) -> (__R, #runtime::Builtin, #runtime::#passing)),
                )
            }
            Self::Length => (
                quote!(#runtime::IsIndexable),
                quote!(<__R>(self) -> (__R, #runtime::Builtin, #runtime::OfSlice)),
            ),
            Self::Conversion if name == "from" => (
                quote!(#runtime::Direct),
                quote!(<__A, __H>(_: __A) -> (Self, __H, #runtime::ByValue) where Self: #runtime::Converts<__A, __H>),
            ),
            Self::Conversion => (
                quote!(#runtime::Direct),
                quote!(<__R: #runtime::Converts<Self, __H>, __H>(self) -> (__R, __H, #runtime::ByValue)),
            ),
            Self::Variant(fields) => {
                let (generics, parameters) = any_parameters(fields);
                (quote!(#runtime::HasVariants), quote!(<#generics>(#parameters) -> (Self, #rest)))
            }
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
            let provider = format_ident!("MethodForKernels{number}");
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
                trait #provider: ::core::marker::Sized {
                    fn #twin #signature { #runtime::stub() }
                }
                impl<__T: #marker> #provider for __T {}
                #(#[allow(unused_imports)] use #of_arrays as _;)*
            }
        });
        let foreign = (cfg!(feature = "foreign") && !self.0.is_empty())
            .then(|| quote!(#[allow(unused_imports)] use #runtime::foreign::twins::*;));
        items.chain(foreign).collect()
    }
}

/// The hidden type for a function of glam with this name, which a helper's own would hide.
pub fn foreign_function(name: &str, arity: usize) -> Option<TokenStream> {
    let wanted = match name {
        "vec2" | "ivec2" | "uvec2" | "mat2" => 2,
        "vec3" | "ivec3" | "uvec3" | "mat3" | "vec3a" => 3,
        "vec4" | "ivec4" | "uvec4" | "mat4" | "quat" => 4,
        _ => return None,
    };
    let name = format_ident!("{name}");
    (cfg!(feature = "glam") && arity == wanted).then(|| quote!(foreign::functions::#name))
}

/// What a tuple struct or variant with so many fields has, where a helper's hidden type has `__bind`.
pub fn constructor_binding(fields: usize, runtime: &TokenStream) -> TokenStream {
    let (generics, parameters) = any_parameters(fields);
    quote! {
        #[allow(dead_code)]
        trait Constructed: ::core::marker::Sized {
            fn __bind<#generics>(self, #parameters) -> (Self, #runtime::Builtin) { #runtime::stub() }
        }
        impl<__T> Constructed for __T {}
    }
}

/// A trait with the twin of a call, for the types with a bound.
fn twin_for(
    call: &ListedCall,
    bound: TokenStream,
    marker: TokenStream,
    runtime: &TokenStream,
) -> TokenStream {
    let (twin, receiver) =
        (twin_name(call.name), call.receiver.as_ref().map(|_| quote!(&mut self,)));
    let (generics, parameters) = any_parameters(call.operands.len() - receiver.iter().len());
    quote! {
        #[allow(dead_code, non_snake_case)]
        trait #marker {
            fn #twin<#generics __R>(#receiver #parameters) -> (__R, #runtime::#marker, #runtime::ByValue) { #runtime::stub() }
        }
        impl<__T: #runtime::#bound> #marker for __T {}
    }
}

/// The twin that a generic parameter or an open literal has if no trait gives it one. The method is
/// then that of a trait without `#[device]`. A method's takes `&mut self`, which lets all others come first.
pub fn last_resort(call: &ListedCall, runtime: &TokenStream) -> TokenStream {
    twin_for(call, quote!(Scalar), quote!(Unconfirmed), runtime)
}

/// The twins that the path of a listed method or of `cast` finds for a primitive.
pub fn of_primitives(
    call: &ListedCall,
    listed: Option<Listed>,
    runtime: &TokenStream,
) -> TokenStream {
    let family =
        listed.filter(|it| !it.method.is_of_ord()).map(Listed::only_inherent).filter(|it| *it != 0);
    let inherent =
        family.map(|family| twin_for(call, quote!(InFamily<#family>), quote!(Builtin), runtime));
    quote!(#[allow(unused_imports)] use #runtime::{Float as _, Int as _, Scalar as _}; #inherent)
}
