//! Emits what stands where the user wrote `#[kernel]`.
//!
//! After an error it emits the same signature with a stub for a body, so that callers compile.

use super::code::{CodeKind, code};
use super::lints::allowed_lints;
use super::plain;
use crate::ir::Role;
use crate::syntax::{Generics, Input, InputKind, Kernel};
use proc_macro2::TokenStream;
use quote::quote;

pub fn kernel(kernel: Kernel) -> TokenStream {
    let Kernel { head, name, generics, inputs, runtime, options, loop_style, body } = kernel;
    let Generics { declared, names, predicates, numbers, .. } = &generics;
    let (parameters, arguments): (Vec<_>, Vec<_>) =
        inputs.iter().map(|it| input(it, &runtime)).unzip();
    let state = if loop_style { quote!(Ranged) } else { quote!(Unranged) };
    let (body, errors) = match body {
        Err(errors) => {
            (quote!(unsafe { #(let _ = #arguments;)* } #runtime::stub()), errors.to_tokens())
        }
        Ok(checked) => {
            // `Scalar` includes `bool`, so its arithmetic is checked on a stand-in that has it.
            let passed = names.iter().map(|name| match numbers.contains(name) {
                true => quote!(<#name as #runtime::Scalar>::AsNumber),
                false => quote!(#name),
            });
            let passed = quote!(::<#(#passed),*>);
            let header = quote!(<#(#declared),*>);
            let bounds = quote!(where #(#predicates,)* #(#numbers: #runtime::Number,)*);
            let signature =
                plain::Signature { name: &name, header: &header, inputs: &inputs, bounds: &bounds };
            let plain = plain::of_kernel(signature, &checked, &passed, &runtime);
            let code = code(checked, &generics, &runtime, CodeKind::Kernel(options));
            let body = quote! {
                #[allow(unused)]
                fn __code #header() -> (impl #runtime::KernelCode, impl #runtime::Assumptions)
                #bounds
                #code
                #(#runtime::require_number::<#numbers>();)*
                let __plain = #plain;
                unsafe { #runtime::launch(__code #passed(), [#(#arguments),*]).__with_plain_body(__plain) }
            };
            (body, quote!())
        }
    };
    let lints = allowed_lints();
    quote! {
        #errors
        #lints
        #head fn #name<'__launch, #(#declared),*>(#(#parameters),*) -> #runtime::Launch<'__launch, #runtime::#state>
        where #(#predicates,)*
        { #body }
    }
}

/// A parameter of the function that users call, and the argument that it becomes.
fn input(input: &Input, runtime: &TokenStream) -> (TokenStream, TokenStream) {
    let Input { name, kind, ty, .. } = input;
    let borrowed = |mutability: TokenStream, bound: TokenStream, element: &TokenStream| {
        let parameter = quote!(#name: &'__launch #mutability (impl #runtime::#bound<#element> + ?::core::marker::Sized));
        (parameter, quote!(#runtime::#bound::<#element>::argument(#name)))
    };
    match kind {
        InputKind::Value => (quote!(#name: #ty), quote!(#runtime::Argument::value(&#name))),
        InputKind::Callback(it) => {
            let ty = &it.name;
            (quote!(#name: #ty), quote!(#runtime::Argument::value(&#name)))
        }
        InputKind::Copied(..) => (quote!(#name: #ty), quote!(#runtime::Argument::value(#name))),
        InputKind::Array(Role::Read, element) => borrowed(quote!(), quote!(Array), element),
        InputKind::Array(Role::Total(_), element) => borrowed(quote!(mut), quote!(Total), element),
        InputKind::Array(_, element) => borrowed(quote!(mut), quote!(ArrayMut), element),
        InputKind::Refused => (quote!(#name: impl ::core::marker::Sized), quote!(#name)),
    }
}
