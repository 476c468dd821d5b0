//! Generic parameters, and the bounds that kernels need of them beyond those that are written.

use super::callbacks::{Callback, callbacks, is_function_bound, remove_bounds};
use crate::operations::methods_of_trait;
use crate::syntax::refusal::Errors;
use crate::syntax::tree::{bounds_of, type_name, where_predicates};
use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::{GenericParam, Type};

/// A function's type and const parameters. Its lifetimes are of no use to a kernel.
#[derive(Default)]
pub struct Generics {
    /// Each parameter with its bounds.
    pub declared: Vec<TokenStream>,
    /// Each parameter as a struct would declare it.
    pub unbounded: Vec<TokenStream>,
    pub names: Vec<Ident>,
    pub type_names: Vec<Ident>,
    pub predicates: Vec<TokenStream>,
    /// Parameters that are bound only by `Scalar` and that the body computes with.
    pub numbers: Vec<Ident>,
}

impl Generics {
    pub fn read(generics: &syn::Generics) -> Self {
        let mut read = Self::default();
        for param in &generics.params {
            match param {
                GenericParam::Lifetime(_) => continue,
                GenericParam::Const(it) => {
                    read.unbounded.push(it.to_token_stream());
                    read.names.push(it.ident.clone());
                }
                GenericParam::Type(it) => {
                    read.unbounded.push(it.ident.to_token_stream());
                    read.names.push(it.ident.clone());
                    read.type_names.push(it.ident.clone());
                }
            }
            read.declared.push(param.to_token_stream());
        }
        let predicates = where_predicates(generics);
        let of_types = predicates.filter(|it| matches!(it, syn::WherePredicate::Type(_)));
        read.predicates = of_types.map(ToTokens::to_token_stream).collect();
        read
    }
}

/// Makes a type parameter of each `impl Trait` among the inputs, since the hidden items must name it.
pub fn name_impl_traits(signature: &mut syn::Signature, errors: &mut Errors) {
    fn name(ty: &mut Type, found: &mut Vec<(Ident, syn::TypeImplTrait)>) {
        match ty {
            Type::ImplTrait(it) => {
                let name = format_ident!("__Impl{}", found.len(), span = it.impl_token.span);
                found.push((name.clone(), it.clone()));
                *ty = syn::parse_quote!(#name);
            }
            Type::Reference(syn::TypeReference { elem, .. })
            | Type::Slice(syn::TypeSlice { elem, .. })
            | Type::Array(syn::TypeArray { elem, .. })
            | Type::Paren(syn::TypeParen { elem, .. })
            | Type::Group(syn::TypeGroup { elem, .. }) => name(elem, found),
            Type::Tuple(it) => it.elems.iter_mut().for_each(|part| name(part, found)),
            _ => {}
        }
    }
    let mut found = Vec::new();
    for input in &mut signature.inputs {
        if let syn::FnArg::Typed(it) = input {
            name(&mut it.ty, &mut found);
        }
    }
    // A caller's `::<..>` would then be too short.
    if !Generics::read(&signature.generics).names.is_empty()
        && let Some((_, first)) = found.iter().find(|it| !it.1.bounds.iter().any(is_function_bound))
    {
        errors.add(
            first,
            "kernels cannot have `impl Trait` beside named generic parameters; name this one too, \
             as in `T: Float`",
        );
    }
    for (name, syn::TypeImplTrait { bounds, .. }) in found {
        signature.generics.params.push(syn::parse_quote!(#name: #bounds));
    }
}

/// Gives type parameters the methods that their bounds lack: `min`, `max` and `clamp`, or `checked_*`.
/// It leaves alone one with any other bound, which might have methods of those names.
pub fn add_method_bounds(generics: &mut syn::Generics, runtime: &TokenStream) {
    let lacking = |name: &Ident| {
        let bounds = bounds(generics, &name.to_string());
        let others = Vec::from_iter(bounds.iter().filter(|it| *it != "Scalar" && *it != "Number"));
        let added = match others[..] {
            [] if !bounds.is_empty() => quote!(Ordered),
            [only] if only == "Int" => quote!(CheckedInt),
            _ => return None,
        };
        Some(syn::parse_quote!(#name: #runtime::#added))
    };
    let added: Vec<syn::WherePredicate> =
        generics.type_params().filter_map(|it| lacking(&it.ident)).collect();
    added.into_iter().for_each(|it| generics.make_where_clause().predicates.push(it));
}

/// The last names of the bounds of a type parameter.
pub fn bounds(generics: &syn::Generics, name: &str) -> Vec<String> {
    bounds_of(generics, name)
        .into_iter()
        .filter_map(|bound| match bound {
            syn::TypeParamBound::Trait(it) => Some(it.path.segments.last()?.ident.to_string()),
            _ => None,
        })
        .filter(|name| name != "Ordered" && name != "CheckedInt")
        .collect()
}

/// Whether the type parameter can only be a primitive.
pub fn is_scalar_parameter(generics: &syn::Generics, name: &str) -> bool {
    bounds(generics, name)
        .iter()
        .any(|it| ["Scalar", "Number", "Int", "Float"].contains(&it.as_str()))
}

/// Whether the type parameter has a bound that may give it methods beyond a primitive's.
pub fn has_own_bounds(generics: &syn::Generics, name: &str) -> bool {
    let known =
        ["Scalar", "Number", "Int", "Float", "Copy", "Default", "Debug", "Ord", "From", "Into"];
    bounds(generics, name)
        .iter()
        .any(|it| !known.contains(&it.as_str()) && methods_of_trait(it).is_empty())
}

/// Whether the tokens have the name as a type, and not only as the start of a path.
pub fn holds_values_of(tokens: TokenStream, name: &str) -> bool {
    let mut tokens = tokens.into_iter().peekable();
    while let Some(token) = tokens.next() {
        let starts_path =
            matches!(tokens.peek(), Some(next) if [":", "as"].contains(&next.to_string().as_str()));
        match token {
            TokenTree::Ident(word) if word == name && !starts_path => return true,
            TokenTree::Group(group) if holds_values_of(group.stream(), name) => return true,
            _ => {}
        }
    }
    false
}

/// The types of a function's parameters and result.
pub fn types_of(signature: &syn::Signature) -> TokenStream {
    let inputs = signature.inputs.iter().map(|input| match input {
        syn::FnArg::Typed(it) => it.ty.to_token_stream(),
        syn::FnArg::Receiver(_) => quote!(Self),
    });
    let (output, bounds) =
        (&signature.output, callbacks(&signature.generics).into_iter().map(|it| it.bound));
    quote!(#(#inputs,)* #(#bounds,)* #output)
}

/// For the bound `Add<Rhs>` and its kin, the bounds through which kernels find the operator.
pub fn operator_bounds(
    bound: &syn::TypeParamBound,
    bounded: &TokenStream,
    runtime: &TokenStream,
) -> Vec<TokenStream> {
    let syn::TypeParamBound::Trait(bound) = bound else { return Vec::new() };
    let Some(last) = bound.path.segments.last() else { return Vec::new() };
    let right = match &last.arguments {
        syn::PathArguments::AngleBracketed(it) => {
            it.args.first().filter(|it| matches!(it, syn::GenericArgument::Type(_)))
        }
        _ => None,
    };
    let right = right.map_or(bounded.clone(), ToTokens::to_token_stream);
    let name = last.ident.to_string();
    let traits = match name.as_str() {
        "Ord" => vec!["Ord", "PartialOrd", "PartialEq"],
        "PartialOrd" => vec!["PartialOrd", "PartialEq"],
        "Eq" => vec!["PartialEq"],
        other => vec![other],
    };
    let methods = traits.into_iter().flat_map(methods_of_trait).map(|it| format_ident!("{it}"));
    methods.map(|method| quote!(#runtime::Operator<#runtime::op::#method, #right, 0>)).collect()
}

/// Adds what kernels need: every type parameter is `'static`, one whose values occur in `types`
/// is an `Element` with marked operators, and one for a closure is a `Callback`.
pub fn for_kernels(
    generics: &syn::Generics,
    types: &TokenStream,
    runtime: &TokenStream,
) -> syn::Generics {
    let (mut more, callbacks) = (generics.clone(), callbacks(generics));
    remove_bounds(&mut more, &callbacks);
    let mut added = Vec::from_iter(
        callbacks.iter().map(|Callback { name, .. }| quote!(#name: #runtime::Callback)),
    );
    let predicates = where_predicates(generics);
    for parameter in
        generics.type_params().filter(|it| !is_scalar_parameter(generics, &it.ident.to_string()))
    {
        let (ident, name) = (&parameter.ident, parameter.ident.to_string());
        added.push(quote!(#ident: 'static));
        if callbacks.iter().any(|it| it.name == name) || !holds_values_of(types.clone(), &name) {
            continue;
        }
        let later = predicates.clone().filter_map(|predicate| match predicate {
            syn::WherePredicate::Type(it)
                if it.lifetimes.is_none() && type_name(&it.bounded_ty) == Some(name.clone()) =>
            {
                Some(&it.bounds)
            }
            _ => None,
        });
        let operator_bounds = parameter
            .bounds
            .iter()
            .chain(later.flatten())
            .flat_map(|bound| operator_bounds(bound, &quote!(#ident), runtime));
        added.push(quote!(#ident: #runtime::Element #(+ #operator_bounds)*));
    }
    if !added.is_empty() {
        more.make_where_clause()
            .predicates
            .extend(added.into_iter().filter_map(|it| syn::parse2::<syn::WherePredicate>(it).ok()));
    }
    more
}
