//! Emits what stands where the user wrote `device_fn!`.

use super::code::{CodeKind, code};
use super::lints::allowed_lints;
use crate::syntax::{Capture, Closure, DeviceFnBody, Generics, device_fn_variables};
use proc_macro2::TokenStream;
use quote::quote;

pub fn device_fn(Closure { runtime, body }: Closure<DeviceFnBody>) -> TokenStream {
    let DeviceFnBody { checked, captures, closure } = match body {
        Ok(body) => body,
        Err(errors) => {
            let errors = errors.to_tokens();
            return quote!({ #errors });
        }
    };
    let (locals, sources): (Vec<_>, Vec<_>) =
        captures.iter().map(|Capture { local, source, .. }| (local, source)).unzip();
    let (pattern, [all, make]) =
        (in_pairs(locals.iter().map(|it| quote!(#it)).collect()), device_fn_variables());
    let (code, lints) =
        (code(checked, &Generics::default(), &runtime, CodeKind::Helper(None)), allowed_lints());
    quote!({
        #(let #locals = #sources;)*
        let #all = #pattern;
        let #make = #runtime::closure_maker(&#all, |#pattern| #closure);
        #lints
        #[allow(unused)]
        let __code = #code;
        #runtime::device_closure(#all, #make, __code)
    })
}

/// Nests values as `Builder::bundle` does.
fn in_pairs(mut parts: Vec<TokenStream>) -> TokenStream {
    if parts.len() < 2 {
        return parts.pop().unwrap_or(quote!(()));
    }
    let second = in_pairs(parts.split_off(parts.len() / 2));
    let first = in_pairs(parts);
    quote!((#first, #second))
}
