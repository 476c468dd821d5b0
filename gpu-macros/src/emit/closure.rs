//! Emits what stands where the user wrote `gpu!`.

use super::code::{CodeKind, code};
use super::lints::allowed_lints;
use super::plain;
use crate::ir::{Param, Role};
use crate::syntax::{
    Capture, Checked, Closure, ClosureBody, Generics, among_items, located, not_its_slice, shown_at,
};
use gpu_compiler::Options;
use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};

pub fn closure(Closure { runtime, body }: Closure<ClosureBody>) -> TokenStream {
    let body = match body {
        Ok(body) => body,
        Err(errors) => {
            let errors = errors.to_tokens();
            return quote!({ #errors #runtime::stub::<#runtime::Launch<'static, #runtime::Unranged>>() });
        }
    };
    let captures = body.captures.iter().map(|it| capture(it, &body.checked, &runtime));
    let captures: TokenStream = captures.collect();
    let arguments =
        body.captures.iter().map(|Capture { local, param, is_constant, .. }| match param {
            Param::Value(_) => quote!(#runtime::Argument::value(&#local)),
            Param::Array(_) if *is_constant => quote!(#local.argument().copyable()),
            Param::Array(_) => quote!(#local.argument()),
        });
    let arguments = quote!([#(#arguments),*]);
    let refusal = refusal_variable();
    let options = Options { dimensions: Some(body.ids.len()), ..Options::default() };
    let plain = plain::of_closure(&body, &runtime);
    let code = code(body.checked, &Generics::default(), &runtime, CodeKind::Kernel(options));
    let lints = allowed_lints();
    quote!({
        #[allow(unused_imports)]
        use #runtime::{CaptureArray as _, CaptureArrayMut as _, CaptureValue as _, Indexed as _, IndexedMut as _, IndexesAnyhow as _, Iterated as _, IteratesAnyhow as _, Measure as _, Sliced as _, SlicedMut as _};
        #[allow(unused_mut)]
        let mut #refusal = ::core::option::Option::None;
        #captures
        #lints
        #[allow(unused)]
        let __code = #code;
        #lints
        let __plain = #plain;
        unsafe { #runtime::launch::<#runtime::Unranged, _>(__code, #arguments).__refused_if(#refusal).__with_plain_body(__plain) }
    })
}

fn refusal_variable() -> proc_macro2::Ident {
    proc_macro2::Ident::new("__refusal", Span::mixed_site())
}

/// Takes a capture. An array is taken as the slice behind it, so first its own ways to be indexed,
/// iterated and measured are compared with the slice's.
fn capture(capture: &Capture, checked: &Checked, runtime: &TokenStream) -> TokenStream {
    let Capture { source, local, scope, .. } = capture;
    let span = shown_at(capture.span);
    let runtime = located(runtime, span);
    let own_type = among_items(scope, quote!(#runtime::Ahead::of(&(#source))));
    let probed =
        capture.probed.as_ref().map(|name| quote!(#[allow(unused_parens)] let #name = #own_type;));
    let Param::Array(id) = capture.param else {
        let value = match capture.is_receiver {
            true => quote_spanned!(span=> (#source).__capture_value()),
            false => quote_spanned!(span=> #runtime::identity(#source)),
        };
        let value = among_items(scope, value);
        return quote!(#probed let #local = #value;);
    };
    let array = &checked.function.arrays[id];
    let taken = match array.role {
        Role::Read => quote_spanned!(span=> (#source).__capture()),
        _ => quote_spanned!(span=> (#source).__capture_mut()),
    };
    let ways = capture.accesses.iter().map(|it| it.shared());
    let measures = capture.measures.iter().map(|method| match method == "len" {
        true => quote!(#method().__is_measure(__elements.len)),
        false => quote!(#method().__is_measure(__elements.len == 0)),
    });
    let shared = ways.map(|way| quote!(#way.is_slice(__elements))).chain(measures);
    let tests = quote!(true #(&& (*__source).#shared)*);
    let tests = match array.role {
        Role::Read => quote!({
            let __source = &(#source);
            let __elements = #taken.elements();
            #tests
        }),
        _ => {
            let ways = capture.accesses.iter().filter_map(|it| it.mutable());
            quote!({
                let __elements = #taken.elements();
                ({ let __source = &(#source); #tests }) #(&& (#source).#ways.is_slice(__elements))*
            })
        }
    };
    let (refusal, message) = (refusal_variable(), not_its_slice(&array.name, capture.span));
    let (tests, taken, lints) =
        (among_items(scope, tests), among_items(scope, taken), allowed_lints());
    quote! {
        #probed
        #lints
        #[allow(unused)]
        let __acts_as_slice = #tests;
        if !__acts_as_slice { #refusal = ::core::option::Option::Some(#message); }
        let #local = #taken;
    }
}
