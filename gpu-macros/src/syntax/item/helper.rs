//! Reads a `#[device]` function, or a method that has been made one.

use super::marked::without_lifetimes;
use crate::syntax::lower::call::{MOST_PARAMETERS, too_many_parameters};
use crate::syntax::lower::function::{Convention, Lowered, Precondition};
use crate::syntax::lower::signature::{Input, InputKind};
use crate::syntax::names::bounds::{Generics, for_kernels, types_of};
use crate::syntax::names::callbacks::{callbacks, with_pointers};
use crate::syntax::refusal::Errors;
use crate::syntax::tree::with_static_lifetimes;
use crate::syntax::{Checked, lower};
use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};

/// A helper whose signature could be read, whatever its body holds.
pub struct Helper {
    pub name: Ident,
    /// With the bounds that kernels need.
    pub generics: Generics,
    pub inputs: Vec<Input>,
    pub output: TokenStream,
    pub runtime: TokenStream,
    pub body: Result<Checked, Errors>,
    /// The ordinary function, where a path that finds the helper may name another.
    pub item: Option<TokenStream>,
    /// For a trait's method: whether an inherent one may hide it.
    pub is_hidden: Option<TokenStream>,
}

impl Helper {
    /// Whether it takes its first parameter, a reference, as a copy; and then whether it changes that.
    pub fn receiver(&self) -> Option<bool> {
        if let InputKind::Copied(_, is_mutable) = self.inputs.first()?.kind {
            Some(is_mutable)
        } else {
            None
        }
    }
}

/// A free function gets the bounds that its arithmetic needs.
pub fn helper(
    function: &mut syn::ItemFn,
    convention: Convention,
    runtime: &TokenStream,
    mut errors: Errors,
    precondition: Option<Precondition>,
) -> Helper {
    let mut hidden = without_lifetimes(function);
    let signature = &hidden.sig;
    if signature.inputs.len() > MOST_PARAMETERS {
        errors.add(&signature.ident, too_many_parameters());
    }
    let output = match &signature.output {
        syn::ReturnType::Default => syn::parse_quote!(()),
        syn::ReturnType::Type(_, ty) => {
            syn::parse2(with_static_lifetimes(ty.to_token_stream())).unwrap_or((**ty).clone())
        }
    };
    let Lowered { inputs, numbers, body } =
        lower::function::helper(&hidden, &output, convention, precondition, runtime, errors);
    for name in numbers.iter().filter(|_| convention == Convention::Free) {
        for it in [&mut *function, &mut hidden] {
            it.sig
                .generics
                .make_where_clause()
                .predicates
                .push(syn::parse_quote!(#name: #runtime::Number));
        }
    }
    let generics =
        Generics::read(&for_kernels(&hidden.sig.generics, &types_of(&hidden.sig), runtime));
    let output = output.to_token_stream();
    let (name, names) = (function.sig.ident.clone(), &generics.names);
    let item = (convention == Convention::Free)
        .then(|| with_pointers(quote!(#name::<#(#names),*>), &callbacks(&hidden.sig.generics)));
    Helper { name, item, is_hidden: None, generics, inputs, output, runtime: runtime.clone(), body }
}
