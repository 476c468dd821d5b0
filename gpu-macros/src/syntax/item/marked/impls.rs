//! Reads a marked `impl`. The methods of std's traits can have no twin beside them, so most become operators.

use super::Marked;
use super::hiding::Implementor;
use super::methods::{
    Membership, Methods, Reader, TwinKind, conditions, item_of, take_skip, twin_signature,
    without_braces,
};
use super::rename::SelfType;
use super::standard::{self, Derived};
use crate::operations::methods_of_trait;
use crate::syntax::item::helper::helper;
use crate::syntax::lower::function::Convention;
use crate::syntax::names::bounds::{Generics, for_kernels, name_impl_traits};
use crate::syntax::refusal::Errors;
use crate::syntax::tree::{bare_type, names_only, where_predicates};
use crate::syntax::witness::located;
use crate::syntax::witness::rewrite::StripKernelAttributes;
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::parse_quote;
use syn::spanned::Spanned;
use syn::visit_mut::VisitMut;

/// Std's traits cannot hold a twin.
const UNSUPPORTED_TRAITS: [&str; 13] = [
    "AsMut", "AsRef", "Clone", "Copy", "Debug", "Deref", "DerefMut", "Display", "Drop", "Hash",
    "Into", "Iterator", "TryFrom",
];

/// Compiles only if the trait, which has the name of one of std's, is that one.
fn is_of_std(
    path: &syn::Path,
    name: &str,
    method: &syn::Ident,
    runtime: &TokenStream,
) -> TokenStream {
    let int = quote!(::core::primitive::i8);
    let (span, own, path) = (path.span(), format_ident!("{name}"), names_only(path));
    let ours = match name {
        "Default" => quote!(<#int as ::core::default::#own>::#method),
        "Ord" | "PartialEq" | "PartialOrd" => quote!(<#int as ::core::cmp::#own>::#method),
        "From" => quote!(<#int as ::core::convert::#own<#int>>::#method),
        "Index" | "IndexMut" => {
            quote!(<[#int] as ::core::ops::#own<::core::primitive::usize>>::#method)
        }
        "Sum" | "Product" => {
            quote!(<#int as ::core::iter::#own>::#method::<::core::iter::Empty<#int>>)
        }
        _ => quote!(<#int as ::core::ops::#own>::#method),
    };
    let ours = located(&ours, span);
    let runtime = located(runtime, span);
    quote_spanned!(span=> const _: fn() = || #runtime::built_in(#ours, #path::#method);)
}

/// The type in `Trait<Type>`.
fn first_argument(path: &syn::Path) -> Option<TokenStream> {
    let syn::PathArguments::AngleBracketed(it) = &path.segments.last()?.arguments else {
        return None;
    };
    it.args.first().map(ToTokens::to_token_stream)
}

impl Reader {
    /// Whether an inherent method hides this one of the trait.
    fn is_hidden(&self, path: &syn::Path, signature: &syn::Signature) -> Option<TokenStream> {
        let (own, count) = (Generics::read(&signature.generics).names, signature.inputs.len());
        signature.receiver()?;
        Some(self.implementor().hides(path, &signature.ident, &own, count, &self.runtime))
    }

    fn implementor(&self) -> Implementor {
        Implementor::of(
            &self.self_type.ty,
            &Generics::read(&self.self_type.generics).names,
            &self.runtime,
        )
    }

    fn operator(
        &mut self,
        method: &syn::ImplItemFn,
        name: &str,
        body: &syn::Block,
        signature: &syn::Signature,
        is_hidden: Option<TokenStream>,
    ) {
        let membership = Membership { is_hidden, ..Membership::default() };
        let Some(helper) = self.helper(signature, body, Convention::Operator, membership) else {
            return;
        };
        let by_reference = name.ends_with("_assign")
            || ["eq", "lt", "le", "gt", "ge", "precedes", "exceeds"].contains(&name);
        let mut references = 0u8;
        let types = helper.inputs.iter().enumerate().filter_map(|(at, input)| {
            match syn::parse2(input.ty.clone()).ok()? {
                syn::Type::Reference(it) => {
                    references |=
                        u8::from(!by_reference || (at == 1 && name.ends_with("_assign"))) << at;
                    Some(*it.elem)
                }
                other => Some(other),
            }
        });
        let types: Vec<syn::Type> = types.collect();
        let own = syn::parse2(
            self.self_type.renamed(quote!(Self), &self.self_type.lifetimes(&signature.generics)),
        )
        .ok();
        let left = if name == "from" { own.as_ref() } else { types.first() };
        let (Some(left), Some(right), runtime, name) =
            (left, types.last(), &self.runtime, format_ident!("{name}"))
        else {
            return;
        };
        self.add(
            TwinKind::Operator(quote!(#runtime::op::#name, #right, #references), quote!(#left)),
            &method.attrs,
            Some(helper),
        );
    }

    fn indexer(&mut self, path: &syn::Path, method: &syn::ImplItemFn) -> Option<()> {
        let (syn::ReturnType::Type(_, result), runtime) =
            (&method.sig.output, self.runtime.clone())
        else {
            return None;
        };
        let (syn::Type::Reference(result), index) = (bare_type(result), first_argument(path)?)
        else {
            return None;
        };
        let lifetimes = self.self_type.lifetimes(&method.sig.generics);
        let [output, index, own] = [result.elem.to_token_stream(), index, quote!(Self)]
            .map(|it| self.self_type.renamed(it, &lifetimes));
        let is_slice = syn::parse2(output.clone())
            .is_ok_and(|it| matches!(bare_type(&it), syn::Type::Slice(_)));
        let held = match is_slice {
            true => quote!(&'static #output),
            false if output.to_string().ends_with(":: Output") => {
                quote!(<#own as ::core::ops::Index<#index>>::Output)
            }
            false => output,
        };
        let derived = standard::of_index(method, &held, is_slice, &runtime, &mut self.errors);
        for Derived { op, signature, body } in derived {
            let (op, helper) = (
                format_ident!("{op}"),
                self.helper(&signature, &body, Convention::Method, Membership::default()),
            );
            self.add(
                TwinKind::Indexer(quote!(#runtime::op::#op, #index), own.clone(), held.clone()),
                &method.attrs,
                helper,
            );
        }
        Some(())
    }

    /// `<` and its kin go by what `partial_cmp` gives, and those of `Ord` by `cmp`.
    fn orderings(&mut self, path: &syn::Path, method: &syn::ImplItemFn) {
        let (is_total, compare) =
            (method.sig.ident == "cmp", format_ident!("__{}", method.sig.ident));
        let signature = syn::Signature { ident: compare.clone(), ..method.sig.clone() };
        let Ok(mut function) = self.self_type.free_function(&signature, &method.block) else {
            return;
        };
        let helper =
            helper(&mut function, Convention::Free, &self.runtime, Errors::default(), None);
        StripKernelAttributes.visit_item_fn_mut(&mut function);
        self.add(TwinKind::Function(function.to_token_stream()), &method.attrs, Some(helper));
        let Some(syn::FnArg::Typed(syn::PatType { ty, .. })) = method.sig.inputs.last() else {
            return;
        };
        let names = Generics::read(&self.self_type.generics).names;
        let comparisons = match is_total {
            true => vec![("precedes", quote!(-1)), ("exceeds", quote!(1))],
            false => vec![
                ("lt", quote!(-1)),
                ("le", quote!(-1 | 0)),
                ("gt", quote!(1)),
                ("ge", quote!(0 | 1)),
            ],
        };
        for (name, wanted) in comparisons {
            let (ident, order) =
                (format_ident!("{name}"), quote!(#compare::<#(#names),*>(self, other)));
            let body = match is_total {
                true => parse_quote!({ ::core::matches!(#order as i8, #wanted) }),
                false => parse_quote!({
                    match #order {
                        ::core::option::Option::Some(order) => ::core::matches!(order as i8, #wanted),
                        ::core::option::Option::None => false,
                    }
                }),
            };
            let is_hidden =
                self.is_hidden(path, &method.sig).filter(|_| ["lt", "exceeds"].contains(&name));
            self.operator(
                method,
                name,
                &body,
                &parse_quote!(fn #ident(&self, other: #ty) -> bool),
                is_hidden,
            );
        }
    }
}

pub fn read(mut item: syn::ItemImpl, runtime: TokenStream, mut errors: Errors) -> Marked {
    let path = item.trait_.as_ref().map(|it| it.0.clone());
    let name = path
        .as_ref()
        .and_then(|it| Some(it.segments.last()?.ident.to_string()))
        .unwrap_or_default();
    if UNSUPPORTED_TRAITS.contains(&name.as_str()) {
        errors.add(
            &path,
            format!(
                "kernels cannot call the methods of `{name}`; remove `#[device]` here, and write \
                 a method in a marked `impl`"
            ),
        );
        return Marked::Refused(item.to_token_stream(), errors);
    }
    let mut skipped = Vec::new();
    for it in &mut item.items {
        if let syn::ImplItem::Fn(it) = it {
            skipped.push(take_skip(&mut it.attrs, &mut errors));
            if skipped.last() == Some(&false) || path.is_some() {
                name_impl_traits(&mut it.sig, &mut errors);
            }
        }
    }
    let types = item.items.iter().filter_map(|it| {
        if let syn::ImplItem::Type(it) = it {
            Some((it.ident.clone(), it.ty.to_token_stream()))
        } else {
            None
        }
    });
    let (ty, operators) = (&item.self_ty, methods_of_trait(&name));
    let generics = for_kernels(&item.generics, &quote!(#ty, #path), &runtime);
    let self_type =
        SelfType { ty: (**ty).clone(), generics: generics.clone(), types: types.collect() };
    let imports =
        path.as_ref().map(names_only).map(|path| quote!(#[allow(unused_imports)] use #path as _;));
    let mut reader = Reader {
        self_type,
        runtime: runtime.clone(),
        imports: imports.unwrap_or_default(),
        errors,
        twins: Vec::new(),
    };
    let (outer, more) = (Generics::read(&generics).names, where_predicates(&generics));
    let (outer, more) = (quote!(#(#outer,)*), quote!(#(#more,)*));
    let is_marked_trait = path.is_some()
        && operators.is_empty()
        && !["Default", "Eq", "From", "Index", "IndexMut"].contains(&name.as_str());
    let mut beside = quote!();
    let methods = item
        .items
        .iter()
        .filter_map(|it| if let syn::ImplItem::Fn(it) = it { Some(it) } else { None });
    for (method, is_skipped) in methods.zip(skipped) {
        if is_skipped {
            // Without a twin of its own, kernels would run the trait's provided method.
            let twin =
                TwinKind::Beside(twin_signature(&method.sig, outer.clone(), quote!(), &runtime));
            is_marked_trait.then(|| reader.add(twin, &method.attrs, None));
            continue;
        }
        let (signature, visibility, own_name) =
            (&method.sig, &method.vis, method.sig.ident.to_string());
        let is_ordering = ["PartialOrd", "Ord"].contains(&name.as_str());
        if let Some(path) = path.as_ref().filter(|_| !is_marked_trait) {
            let conditions = conditions(&method.attrs);
            let check = is_of_std(path, &name, &signature.ident, &runtime);
            beside.extend(quote!(#conditions #check));
        }
        if let Some(path) = path.as_ref().filter(|_| is_ordering && own_name.ends_with("cmp")) {
            reader.orderings(path, method);
        } else if let Some(path) =
            path.as_ref().filter(|_| name.starts_with("Index") && !is_marked_trait)
        {
            reader.indexer(path, method);
        } else if let Some(path) = path.as_ref().filter(|_| name == "Sum" || name == "Product") {
            let item = first_argument(path).unwrap_or(quote!(Self));
            for Derived { op, signature, body } in
                standard::of_total(method, &item, &mut reader.errors)
            {
                reader.operator(method, &op, &body, &signature, None);
            }
        } else if name == "From" || (!is_ordering && operators.contains(&own_name.as_str())) {
            reader.operator(method, &own_name, &method.block, signature, None);
        } else if !operators.is_empty() {
            reader.errors.add(
                &signature.ident,
                "kernels compare through `eq`, `partial_cmp` and `cmp` alone; remove this method, \
                 or `#[device]`",
            );
        } else {
            let membership = path.as_ref().map(|path| Membership {
                item: Some(item_of(path, signature)),
                is_hidden: reader.is_hidden(path, signature),
                precondition: None,
            });
            let helper = reader.helper(
                signature,
                &method.block,
                Convention::Method,
                membership.unwrap_or_default(),
            );
            let twin = twin_signature(
                signature,
                outer.clone(),
                if path.is_none() { more.clone() } else { quote!() },
                &runtime,
            );
            let kind = match name.as_str() {
                "Default" => {
                    TwinKind::Apart(quote!(impl #generics #ty where #more), quote!(pub #twin))
                }
                _ => TwinKind::Beside(quote!(#visibility #twin)),
            };
            reader.add(kind, &method.attrs, helper);
        }
    }
    if let Some(path) = path.as_ref().filter(|_| is_marked_trait) {
        item.items.push(reader.implementor().answer(path, &runtime));
        item.generics = generics.clone();
        item.items.push(parse_quote!(
            #[doc(hidden)]
            fn __is_marked() -> ::core::primitive::bool {
                true
            }
        ));
    }
    StripKernelAttributes.visit_item_impl_mut(&mut item);
    let items = std::mem::take(&mut item.items);
    Marked::Methods(Methods {
        head: without_braces(item),
        items: quote!(#(#items)*),
        beside,
        twins: reader.twins,
        errors: reader.errors,
    })
}
