//! Reads a marked struct or enum.

use super::Marked;
use super::hiding::Implementor;
use crate::syntax::names::bounds::{Generics, for_kernels};
use crate::syntax::refusal::{self, Errors};
use crate::syntax::tree::{attribute, has_lifetime, member_name, with_static_lifetimes};
use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::punctuated::Punctuated;

pub struct MarkedType {
    pub original: TokenStream,
    pub visibility: TokenStream,
    pub name: Ident,
    pub generics: Generics,
    /// How many lifetimes it has.
    pub lifetimes: usize,
    /// Whether the type of a field has a lifetime or a `&`, and so may hold references.
    pub is_view: bool,
    /// A struct's `#[repr]` attributes.
    pub representation: TokenStream,
    /// A struct has one, with no name.
    pub shapes: Vec<Shape>,
    /// Whether it is an enum whose variants are all bare names, and so can be cast.
    pub is_plain_enum: bool,
    /// The methods that it derives, and that its stored form has alike: comparisons and `default`.
    /// With `lt` and `exceeds` comes whether an inherent method hides `partial_cmp` or `cmp`, and its trait.
    pub derived: Vec<(&'static str, Option<(TokenStream, TokenStream)>)>,
    pub derives_clone: bool,
    /// A block that compiles only if the derives that kernels rely on are std's.
    pub derives_of_std: TokenStream,
    pub runtime: TokenStream,
}

/// A struct, or one variant.
pub struct Shape {
    pub name: Option<Ident>,
    pub fields: Vec<Field>,
    /// Whether its name is also a function that makes it.
    pub is_tuple: bool,
}

pub struct Field {
    /// As a pattern names it.
    pub member: TokenStream,
    pub text: String,
    pub ty: TokenStream,
    /// How far it can be seen, as a variant of the runtime's `Reach`.
    pub reach: TokenStream,
}

fn reach(visibility: &syn::Visibility) -> TokenStream {
    let path = match visibility {
        syn::Visibility::Public(_) => return quote!(Depth(0)),
        syn::Visibility::Restricted(it) => &it.path.segments,
        _ => return quote!(Up(0)),
    };
    let (depth, levels) = (path.len(), path.iter().filter(|it| it.ident == "super").count());
    if path[0].ident == "crate" { quote!(Depth(#depth)) } else { quote!(Up(#levels)) }
}

fn refuse_conditional(attrs: &[syn::Attribute], errors: &mut Errors) {
    for attr in attrs.iter().filter(|it| it.path().is_ident("cfg")) {
        errors
            .add(attr, "`#[cfg]` is not supported inside a marked type; put it on the whole type");
    }
}

fn shape(name: Option<&Ident>, fields: &syn::Fields, errors: &mut Errors) -> Shape {
    let is_tuple = matches!(fields, syn::Fields::Unnamed(_));
    let fields = fields.members().zip(fields).map(|(member, field)| {
        refuse_conditional(&field.attrs, errors);
        refusal::local_type(&field.ty, errors);
        Field {
            member: member.to_token_stream(),
            text: member_name(&member),
            ty: with_static_lifetimes(field.ty.to_token_stream()),
            reach: reach(&field.vis),
        }
    });
    Shape { name: name.cloned(), fields: fields.collect(), is_tuple }
}

/// What attributes such as `#[derive(..)]` list, but for other crates' paths.
fn entries(attrs: &[syn::Attribute], attribute: &str) -> Vec<syn::Path> {
    let lists = attrs.iter().filter(|it| it.path().is_ident(attribute));
    let all = lists.filter_map(|it| {
        it.parse_args_with(Punctuated::<syn::Meta, syn::Token![,]>::parse_terminated).ok()
    });
    let is_standard = |it: &syn::Meta| {
        let names = &it.path().segments;
        names.len() == 1 || ["std", "core"].iter().any(|it| names[0].ident == it)
    };
    all.flatten().filter(is_standard).map(|it| it.path().clone()).collect()
}

/// Rustc calls a derive's name ambiguous if a glob and an outer scope give it two meanings.
fn derives_of_std(attrs: &[syn::Attribute], runtime: &TokenStream) -> TokenStream {
    let written = entries(attrs, "derive");
    let derives = ["Clone", "Default", "PartialEq", "Eq", "PartialOrd", "Ord"].map(|name| {
        let own = format_ident!("{name}");
        written
            .iter()
            .find(|it| it.is_ident(name))
            .map_or(quote!(#runtime::derives::#own), |it| quote!(#it))
    });
    quote!({
        use #runtime::derives::*;
        #[derive(#(#derives),*)]
        struct KernelsNeedTheDerivesOfStd;
    })
}

/// Whether the variants can be seen to compare as their positions do.
fn discriminants_rise(data: &syn::DataEnum) -> bool {
    let mut last = None::<i128>;
    data.variants.iter().enumerate().all(|(at, variant)| {
        let Some((_, given)) = &variant.discriminant else {
            last = if at == 0 { Some(0) } else { last.map(|it| it + 1) };
            return true;
        };
        let value = given.to_token_stream().to_string().replace([' ', '_'], "").parse().ok();
        let before = std::mem::replace(&mut last, value);
        at == 0 || (before.is_some() && before < value)
    })
}

pub fn read(
    mut item: syn::DeriveInput,
    original: TokenStream,
    runtime: TokenStream,
    mut errors: Errors,
) -> Marked {
    let (mut representation, mut is_in_order) = (quote!(), true);
    let shapes = match &item.data {
        syn::Data::Enum(it) => {
            if it.variants.is_empty() {
                errors.add(&item.ident, "a marked enum needs a variant");
            }
            it.variants.iter().for_each(|variant| refuse_conditional(&variant.attrs, &mut errors));
            is_in_order = discriminants_rise(it);
            it.variants
                .iter()
                .map(|variant| shape(Some(&variant.ident), &variant.fields, &mut errors))
                .collect()
        }
        syn::Data::Struct(it) => {
            representation.extend(
                item.attrs
                    .iter()
                    .filter(|it| it.path().is_ident("repr"))
                    .map(ToTokens::to_token_stream),
            );
            vec![shape(None, &it.fields, &mut errors)]
        }
        syn::Data::Union(_) => Vec::new(),
    };
    if let Some(packed) = entries(&item.attrs, "repr").iter().find(|it| it.is_ident("packed")) {
        errors.add(packed, "devices cannot reach the fields of a packed type; remove `packed`");
    }
    if !errors.is_empty() {
        return Marked::Refused(original, errors);
    }
    let derives = entries(&item.attrs, "derive");
    let derives =
        |name: &str| derives.iter().any(|it| it.segments.last().is_some_and(|it| it.ident == name));
    let mut derived = Vec::from_iter(derives("PartialEq").then_some("eq"));
    derived.extend(
        ["lt", "le", "gt", "ge"].into_iter().filter(|_| derives("PartialOrd") && is_in_order),
    );
    derived.extend(["precedes", "exceeds"].into_iter().filter(|_| derives("Ord") && is_in_order));
    let derives_clone = derives("Clone");
    let derives_of_std = derives_of_std(&item.attrs, &runtime);
    let starts_at_zero = match &item.data {
        syn::Data::Enum(it) => attribute(&it.variants[0].attrs, "default").is_some(),
        _ => true,
    };
    derived.extend((derives("Default") && starts_at_zero).then_some("default"));
    super::rename::remove_defaults(&mut item.generics);
    let (lifetimes, is_view) = (
        item.generics.lifetimes().count(),
        shapes.iter().flat_map(|it| &it.fields).any(|it| has_lifetime(&it.ty)),
    );
    let statics = vec![quote!('static); lifetimes];
    let types = shapes.iter().flat_map(|it| &it.fields).map(|it| &it.ty);
    let mut generics = Generics::read(&for_kernels(&item.generics, &quote!(#(#types,)*), &runtime));
    for it in generics.declared.iter_mut().chain(&mut generics.predicates).filter(|_| lifetimes > 0)
    {
        *it = with_static_lifetimes(it.clone());
    }
    let is_plain_enum = matches!(&item.data, syn::Data::Enum(it) if it.variants.iter().all(|it| matches!(it.fields, syn::Fields::Unit)));
    let visibility = item.vis.to_token_stream();
    let (name, names) = (&item.ident, &generics.names);
    let implementor =
        Implementor::of(&syn::parse_quote!(#name<#(#statics,)* #(#names),*>), names, &runtime);
    let hiding = |method: &str| {
        let (path, name) = match method {
            "lt" => (quote!(::core::cmp::PartialOrd), "partial_cmp"),
            "exceeds" => (quote!(::core::cmp::Ord), "cmp"),
            _ => return None,
        };
        Some((implementor.hides(&path, &format_ident!("{name}"), &[], 2, &runtime), path))
    };
    let derived = derived.into_iter().map(|method| (method, hiding(method))).collect();
    Marked::Type(MarkedType {
        original,
        visibility,
        name: item.ident,
        generics,
        lifetimes,
        is_view,
        representation,
        shapes,
        is_plain_enum,
        derived,
        derives_clone,
        derives_of_std,
        runtime,
    })
}
