//! Emits what stands where the user wrote a kernel, a helper or a closure.
//!
//! After an error it emits the same signature with a stub for a body, so that callers compile.

use super::code::code;
use super::definition::Launching;
use crate::ir::{Param, Role};
use crate::syntax::{
    Capture, Checked, Closure, Generics, Helper, Input, InputKind, Kernel, among_items, located,
    with_callee,
};
use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};

/// The subset leaves no other way to write what these lints ask for.
fn allowed_lints() -> TokenStream {
    quote!(#[allow(clippy::all, clippy::pedantic, clippy::nursery, unreachable_code, unused_unsafe)])
}

pub fn kernel(kernel: Kernel) -> TokenStream {
    let Kernel { head, name, generics, inputs, runtime, fast_math, loop_style, body } = kernel;
    let Generics { declared, names, predicates, numbers, .. } = &generics;
    let (parameters, arguments): (Vec<_>, Vec<_>) =
        inputs.iter().map(|it| input(it, &runtime)).unzip();
    let state = if loop_style { quote!(Ranged) } else { quote!(Unranged) };
    let (body, errors) = match body {
        Err(errors) => {
            (quote!(unsafe { #(let _ = #arguments;)* } #runtime::stub()), errors.to_tokens())
        }
        Ok(checked) => {
            let code = code(
                checked,
                &generics,
                &runtime,
                Some(&Launching { fast_math, dimensions: None }),
            );
            // `Scalar` includes `bool`, so its arithmetic is checked on a stand-in that has it.
            let passed = names.iter().map(|name| match numbers.contains(name) {
                true => quote!(<#name as #runtime::Scalar>::AsNumber),
                false => quote!(#name),
            });
            let body = quote! {
                fn __code<#(#declared),*>() -> impl #runtime::KernelCode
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
        InputKind::Value => (quote!(#name: #ty), quote!(#runtime::Argument::of_bits(&#name))),
        InputKind::Array(Role::Read, element) => borrowed(quote!(), quote!(Array), element),
        InputKind::Array(Role::Total(_), element) => borrowed(quote!(mut), quote!(Total), element),
        InputKind::Array(_, element) => borrowed(quote!(mut), quote!(ArrayMut), element),
        InputKind::Refused => (quote!(#name: impl ::core::marker::Sized), quote!(#name)),
    }
}

pub fn helper(helper: Helper) -> TokenStream {
    let Helper { original, visibility, name, generics, inputs, output, runtime, body } = helper;
    let Generics { declared, names, type_names, predicates, unbounded, .. } = &generics;
    let types = inputs.iter().map(|input| &input.ty);
    let (depth, code, errors) = match body {
        Ok(checked) => {
            (depth(&checked, &runtime), code(checked, &generics, &runtime, None), quote!())
        }
        Err(errors) => (quote!(0), quote!({ #runtime::IllTyped }), errors.to_tokens()),
    };
    let lints = allowed_lints();
    quote! {
        #errors
        #[allow(dead_code, clippy::needless_range_loop, clippy::manual_memcpy, clippy::manual_swap, clippy::explicit_counter_loop, clippy::multiple_bound_locations)]
        #original

        #[doc(hidden)]
        #[allow(non_camel_case_types, dead_code, missing_debug_implementations, missing_copy_implementations)]
        #lints
        #visibility struct #name {}

        #[allow(unused, non_snake_case, unreachable_pub, unnameable_types, missing_debug_implementations, deprecated)]
        #lints
        const _: () = {
            pub struct __Instance<#(#unbounded),*>(::core::marker::PhantomData<fn(#(#type_names),*)>);
            fn __code<#(#declared),*>() -> impl #runtime::HelperCode where #(#predicates,)* #code
            impl<#(#declared),*> #runtime::Helper for __Instance<#(#names),*> where #(#predicates,)* {
                fn describe() -> &'static #runtime::Function {
                    #runtime::describe(__code::<#(#names),*>())
                }
                #[cfg_attr(not(debug_assertions), inline(always))]
                unsafe fn call<const __PROVED: ::core::primitive::bool, __A, __R>(
                    __cx: &mut #runtime::Context<'_>,
                    __arguments: __A,
                ) -> #runtime::Flow<__R> {
                    unsafe { #runtime::call::<__PROVED, __A, __R>(__code::<#(#names),*>(), __cx, __arguments) }
                }
            }
            impl #name {
                #[doc(hidden)]
                pub const RECURSION_IS_NOT_SUPPORTED_USE_A_LOOP: ::core::primitive::usize = #depth;
                #[doc(hidden)]
                pub fn __bind<#(#declared),*>(#(_: #types),*) -> (#output, __Instance<#(#names),*>) where #(#predicates,)* {
                    #runtime::stub()
                }
            }
            let _ = #name::RECURSION_IS_NOT_SUPPORTED_USE_A_LOOP;
        };
    }
}

/// A constant that depends on those of the callees, so that rustc finds any cycle among them.
fn depth(checked: &Checked, runtime: &TokenStream) -> TokenStream {
    let callees = checked.function.callees.iter().map(|callee| {
        let span = Span::call_site().located_at(callee.span);
        let constant = quote_spanned!(span=> __Callee::RECURSION_IS_NOT_SUPPORTED_USE_A_LOOP);
        among_items(&callee.scope, with_callee(runtime, &callee.path, callee.arity, constant))
    });
    quote!(0 #(| #callees)*)
}

pub fn closure(Closure { runtime, body }: Closure) -> TokenStream {
    let body = match body {
        Ok(body) => body,
        Err(errors) => {
            let errors = errors.to_tokens();
            return quote!({ #errors #runtime::stub::<#runtime::Launch<'static, #runtime::Unranged>>() });
        }
    };
    let captures = body.captures.iter().map(|Capture { source, span, holder, param, .. }| {
        let span = Span::call_site().located_at(*span);
        let runtime = located(&runtime, span);
        match param {
            Param::Value(_) => quote_spanned!(span=> let #holder = #runtime::scalar(#source);),
            Param::Array(id) if body.checked.function.arrays[*id].role == Role::Read => {
                quote_spanned!(span=> let #holder = (#source).__capture();)
            }
            Param::Array(_) => quote_spanned!(span=> let #holder = (#source).__capture_mut();),
        }
    });
    let captures: TokenStream = captures.collect();
    let holders = body.captures.iter().map(|capture| &capture.holder);
    let arguments = quote!([#(#runtime::Captured::argument(#holders)),*]);
    let launching = Launching { fast_math: false, dimensions: Some(body.dimensions) };
    let code = code(body.checked, &Generics::default(), &runtime, Some(&launching));
    let lints = allowed_lints();
    quote!({
        #[allow(unused_imports)]
        use #runtime::{CaptureArray as _, CaptureArrayMut as _};
        #captures
        #lints
        let __code = #code;
        unsafe { #runtime::launch::<#runtime::Unranged, _>(__code, #arguments) }
    })
}
