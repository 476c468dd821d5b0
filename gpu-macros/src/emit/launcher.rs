//! Emits what stands where the user wrote a kernel or a closure.
//!
//! After an error it emits the same signature with a stub for a body, so that callers compile.

use super::code::{Kind, code};
use crate::ir::{Param, Role};
use crate::syntax::{
    Capture, Checked, Closure, Generics, Input, InputKind, Kernel, among_items, located,
    not_its_slice,
};
use gpu_compiler::Options;
use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};

/// The subset leaves no other way to write what these lints ask for.
pub fn allowed_lints() -> TokenStream {
    quote!(#[allow(clippy::all, clippy::pedantic, clippy::nursery, unreachable_code, unused_unsafe)])
}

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
            let code = code(checked, &generics, &runtime, Kind::Kernel(options));
            // `Scalar` includes `bool`, so its arithmetic is checked on a stand-in that has it.
            let passed = names.iter().map(|name| match numbers.contains(name) {
                true => quote!(<#name as #runtime::Scalar>::AsNumber),
                false => quote!(#name),
            });
            let body = quote! {
                fn __code<#(#declared),*>() -> (impl #runtime::KernelCode, impl #runtime::Assumptions)
                where #(#predicates,)* #(#numbers: #runtime::Number,)*
                #code
                #(#runtime::require_number::<#numbers>();)*
                unsafe { #runtime::launch(__code::<#(#passed),*>(), [#(#arguments),*]) }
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
        InputKind::Copied(..) => (quote!(#name: #ty), quote!(#runtime::Argument::value(#name))),
        InputKind::Array(Role::Read, element) => borrowed(quote!(), quote!(Array), element),
        InputKind::Array(Role::Total(_), element) => borrowed(quote!(mut), quote!(Total), element),
        InputKind::Array(_, element) => borrowed(quote!(mut), quote!(ArrayMut), element),
        InputKind::Refused => (quote!(#name: impl ::core::marker::Sized), quote!(#name)),
    }
}

pub fn closure(Closure { runtime, body }: Closure) -> TokenStream {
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
        body.captures.iter().map(|Capture { holder, param, is_constant, .. }| match param {
            Param::Value(_) => quote!(#runtime::Argument::value(&#holder)),
            Param::Array(_) if *is_constant => quote!(#holder.argument().copyable()),
            Param::Array(_) => quote!(#holder.argument()),
        });
    let arguments = quote!([#(#arguments),*]);
    let refusal = refusal_variable();
    let options = Options { dimensions: Some(body.dimensions), ..Options::default() };
    let code = code(body.checked, &Generics::default(), &runtime, Kind::Kernel(options));
    let lints = allowed_lints();
    quote!({
        #[allow(unused_imports)]
        use #runtime::{CaptureArray as _, CaptureArrayMut as _, CaptureValue as _, Indexed as _, IndexedMut as _, IndexesAnyhow as _, Measure as _};
        #[allow(unused_mut)]
        let mut #refusal = ::core::option::Option::None;
        #captures
        #lints
        #[allow(unused_imports)]
        let __code = #code;
        unsafe { #runtime::launch::<#runtime::Unranged, _>(__code, #arguments).__refused_if(#refusal) }
    })
}

fn refusal_variable() -> proc_macro2::Ident {
    proc_macro2::Ident::new("__refusal", Span::mixed_site())
}

/// Takes a capture. An array is taken as the slice behind it, so first its own ways to be indexed
/// and measured are compared with the slice's.
fn capture(capture: &Capture, checked: &Checked, runtime: &TokenStream) -> TokenStream {
    let Capture { source, holder, scope, .. } = capture;
    let span = Span::call_site().located_at(capture.span);
    let runtime = located(runtime, span);
    let Param::Array(id) = capture.param else {
        let value = match capture.is_receiver {
            true => quote_spanned!(span=> (#source).__capture_value()),
            false => quote_spanned!(span=> #runtime::identity(#source)),
        };
        let value = among_items(scope, value);
        return quote!(let #holder = #value;);
    };
    let array = &checked.function.arrays[id];
    let taken = match array.role {
        Role::Read => quote_spanned!(span=> (#source).__capture()),
        _ => quote_spanned!(span=> (#source).__capture_mut()),
    };
    let shared = (capture.is_indexed.then(|| quote!(__indexed().is_slice(__elements))).into_iter())
        .chain(capture.measures.iter().map(|method| match method == "len" {
            true => quote!(#method().__is_measure(__elements.len)),
            false => quote!(#method().__is_measure(__elements.len == 0)),
        }));
    let shared: Vec<_> = shared.collect();
    let mut tests = quote!(true #(&& (*__source).#shared)*);
    tests = match array.role {
        Role::Read => quote!({
            let __source = &(#source);
            let __elements = (*__source).__capture().elements();
            #tests
        }),
        _ => {
            let stored = capture
                .is_indexed
                .then(|| quote!(&& (#source).__indexed_mut().is_slice(__elements)));
            quote!({
                let __elements = #taken.elements();
                ({ let __source = &(#source); #tests }) #stored
            })
        }
    };
    let (refusal, message) = (refusal_variable(), not_its_slice(&array.name, capture.span));
    let (tests, taken, lints) =
        (among_items(scope, tests), among_items(scope, taken), allowed_lints());
    quote! {
        #lints
        #[allow(unused)]
        let __acts_as_slice = #tests;
        if !__acts_as_slice { #refusal = ::core::option::Option::Some(#message); }
        let #holder = #taken;
    }
}
