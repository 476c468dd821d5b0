//! Emits the runtime's side of the method table: the CPU's primitives, the methods of the `Int`
//! and `Float` traits, and the list for the documentation.

use crate::operations::{
    BOOL, BYTE, FLOAT, Family, INT, Kind, METHODS, Meaning, Method, Primitive, SIGNED, UNSIGNED,
};
use gpu_compiler::ScalarType;
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use std::collections::BTreeSet;

/// The request is `declare`, `define` or `forward` with what to do it for, or `list`.
pub fn operations(request: TokenStream) -> TokenStream {
    let request = request.to_string();
    let family_of = |name: &str| ScalarType::named(name).map_or(0, ScalarType::family);
    let on_host = Primitive::ALL
        .iter()
        .copied()
        .filter(|it| it.definition().meanings[0].1 != Meaning::Device);
    match request.split_whitespace().collect::<Vec<_>>()[..] {
        ["declare", "primitives"] => on_host.map(default_primitive).collect(),
        ["define", "primitives", ty] => {
            on_host.filter_map(|it| primitive(it, family_of(ty))).collect()
        }
        ["forward", "primitives"] => on_host.map(forwarded_primitive).collect(),
        ["declare", "int"] => trait_methods(INT, Part::Declarations),
        ["declare", "float"] => trait_methods(FLOAT, Part::Declarations),
        ["define", "int"] => trait_methods(INT, Part::Definitions),
        ["define", "float"] => trait_methods(FLOAT, Part::Definitions),
        ["declare", "checked"] => trait_methods(INT, Part::CheckedForms),
        ["declare", "choices"] => {
            METHODS.values().filter(|it| it.is_of_ord()).map(|it| twin(it.name, it)).collect()
        }
        ["define", "families", ty] => {
            let all = METHODS.values().flat_map(|it| [it.family, it.only_inherent()]);
            let families =
                BTreeSet::from_iter(all.filter(|it| it & family_of(ty) != 0)).into_iter();
            let ty = format_ident!("{ty}");
            quote!(#(impl InFamily<#families> for #ty {})*)
        }
        ["list"] => {
            let list = list();
            quote!(#list)
        }
        _ => quote!(::core::compile_error!("unknown request for the method table");),
    }
}

fn operand_names(count: usize) -> Vec<Ident> {
    ["a", "b", "c", "d"][..count].iter().map(|name| format_ident!("{name}")).collect()
}

fn is_related(kind: Kind) -> bool {
    !matches!(kind, Kind::Same | Kind::Fixed(_))
}

/// A type related to `Self` is the generic parameter `R`, which callers make the right one.
fn signature(primitive: Primitive) -> TokenStream {
    let ty = |kind: &Kind| match kind {
        Kind::Same => quote!(Self),
        Kind::Fixed(scalar) => scalar.name().parse().unwrap_or_default(),
        _ => quote!(R),
    };
    let (params, result) = (primitive.definition().params, primitive.definition().result);
    let generics =
        params.iter().chain([&result]).any(|it| is_related(*it)).then(|| quote!(<R: Value>));
    let (name, names) = (format_ident!("op_{}", primitive.name()), operand_names(params.len()));
    let (types, result) = (params.iter().map(ty), ty(&result));
    quote!(#[inline(always)] #[allow(unused_variables)] unsafe fn #name #generics(#(#names: #types),*) -> #result)
}

fn default_primitive(primitive: Primitive) -> TokenStream {
    let mut checks = METHODS.values().flat_map(|method| method.checks);
    let signature = signature(primitive);
    let body = if checks.any(|check| check.predicate == primitive) {
        quote!(false)
    } else if let Meaning::Rust(text) = primitive.definition().meanings[0].1
        && primitive.is_comparison()
    {
        text.parse().unwrap_or_default()
    } else if primitive.is_choice() {
        let replaces = format_ident!("{}", primitive.picks_second_if().name());
        quote!(if PartialOrd::#replaces(&b, &a) { b } else { a })
    } else {
        quote!(missing())
    };
    quote!(#signature { #body })
}

/// That of a wrapper `Self(T)`.
fn forwarded_primitive(primitive: Primitive) -> TokenStream {
    let (params, result) = (primitive.definition().params, primitive.definition().result);
    let (signature, name) = (signature(primitive), format_ident!("op_{}", primitive.name()));
    let operands = params
        .iter()
        .zip(operand_names(params.len()))
        .map(|(kind, name)| if *kind == Kind::Same { quote!(#name.0) } else { quote!(#name) });
    let (value, wrap) =
        (quote!(unsafe { T::#name(#(#operands),*) }), (result == Kind::Same).then(|| quote!(Self)));
    let value = wrap.map_or(value.clone(), |wrap| quote!(#wrap(#value)));
    quote!(#signature { #value })
}

fn primitive(primitive: Primitive, family: Family) -> Option<TokenStream> {
    let (_, meaning) = primitive.definition().meanings.iter().find(|(of, _)| of & family != 0)?;
    let params = primitive.definition().params;
    let (method, names) = (format_ident!("{}", primitive.name()), operand_names(params.len()));
    let conversions = params.iter().zip(&names).map(|(kind, name)| match kind {
        Kind::Count => quote!(let #name = Value::convert::<u64>(#name);),
        _ if is_related(*kind) => quote!(let #name = unsafe { same(#name) };),
        _ => quote!(),
    });
    let rest = &names[1..];
    let mut value = match *meaning {
        Meaning::Std if primitive.name().starts_with("from_") => quote!(Self::#method(a)),
        Meaning::Std => quote!(a.#method(#(#rest),*)),
        Meaning::Rust(text) => text.parse().ok()?,
        Meaning::Device => return None,
    };
    if is_related(primitive.definition().result) {
        value = quote!(unsafe { same(#value) });
    }
    let signature = signature(primitive);
    Some(quote!(#signature { #(#conversions)* #value }))
}

/// The twin through which a bound shows that it gives a generic parameter the standard method.
fn twin(name: &str, method: &Method) -> TokenStream {
    let (name, receiver) =
        (format_ident!("__device_{name}"), (!method.is_constructor()).then(|| quote!(self,)));
    let types = Vec::from_iter(
        (receiver.iter().len()..method.params().len()).map(|at| format_ident!("A{at}")),
    );
    quote! {
        #[doc(hidden)]
        fn #name<#(#types,)* R>(#receiver #(_: #types),*) -> (R, Builtin, ByValue) {
            unreachable!("only witnesses name it")
        }
    }
}

enum Part {
    Declarations,
    Definitions,
    /// The trait has each `checked_` method under a hidden name. These give them their own.
    CheckedForms,
}

fn trait_methods(family: Family, part: Part) -> TokenStream {
    let related = if family == INT { quote!(Self::Unsigned) } else { quote!(Self::Bits) };
    let ty = |kind: &Kind| match kind {
        Kind::Same => Some(quote!(Self)),
        Kind::Fixed(scalar) => scalar.name().parse().ok(),
        Kind::OtherSign | Kind::Unsigned => Some(related.clone()),
        Kind::Bytes | Kind::Count => None,
    };
    let methods = METHODS.values().filter(|it| it.is_in_trait(family));
    // Every integer has a `checked_` form of these.
    let checked = methods.clone().filter_map(|method| {
        let plain = method
            .name
            .strip_prefix("strict_")
            .or(method.name.starts_with("ilog").then_some(method.name))?;
        Some((format_ident!("checked_{plain}"), method))
    });
    let methods = methods.map(|method| (format_ident!("{}", method.name), method)).chain(checked);
    let methods = methods.filter_map(|(name, method)| {
        let names = operand_names(method.params().len());
        let types: Vec<_> = method.params().iter().map(ty).collect::<Option<_>>()?;
        let results: Vec<_> =
            method.parts.iter().map(|it| ty(&it.definition().result)).collect::<Option<_>>()?;
        let result = if let [only] = &results[..] { only.clone() } else { quote!((#(#results),*)) };
        let result = if name == method.name { result } else { quote!(Option<#result>) };
        let (first, rest, rest_types) = (&types[0], &names[1..], &types[1..]);
        let (receiver, passed) = if method.is_constructor() {
            (quote!(a: #first), quote!(a))
        } else {
            (quote!(self), quote!(self))
        };
        let signature = quote!((#receiver, #(#rest: #rest_types),*) -> #result);
        let (is_checked, arguments) = (name != method.name, quote!((#passed, #(#rest),*)));
        let own = if is_checked { format_ident!("__{name}") } else { name.clone() };
        let (doc, twin) =
            (format!("The primitive's own `{name}`."), twin(&name.to_string(), method));
        Some(match part {
            Part::Declarations if is_checked => quote!(#[doc(hidden)] fn #own #signature;),
            Part::Declarations => quote!(#[doc = #doc] #[must_use] fn #own #signature; #twin),
            Part::Definitions => {
                quote!(#[inline] #[track_caller] fn #own #signature { Self::#name #arguments })
            }
            Part::CheckedForms if is_checked => {
                quote!(#[inline] fn #name #signature { Self::#own #arguments } #twin)
            }
            Part::CheckedForms => return None,
        })
    });
    methods.collect()
}

fn list() -> String {
    let groups = [
        ("All integers", INT),
        ("Signed integers", SIGNED),
        ("Unsigned integers", UNSIGNED),
        ("`u8`", BYTE),
        ("`f32`, `f64`", FLOAT),
        ("`bool`", BOOL),
    ];
    let mut text = "| Types | Methods |\n|---|---|\n".to_owned();
    for (at, (title, family)) in groups.iter().enumerate() {
        let has = |method: &Method, family: Family| method.family & family == family;
        let is_listed = |method: &Method| {
            groups[..at].iter().any(|(_, wider)| wider & family == *family && has(method, *wider))
        };
        let methods =
            METHODS.values().filter(|it| !it.is_operator() && has(it, *family) && !is_listed(it));
        let names: Vec<String> = methods.map(|method| format!("`{}`", method.name)).collect();
        text += &format!("| {title} | {} |\n", names.join(", "));
    }
    text
}
