//! The arguments of `#[kernel(..)]` and `#[device(..)]`.

use crate::syntax::refusal::Errors;
use proc_macro2::TokenStream;
use quote::quote;
use syn::parse::Parser;

pub struct MacroArguments {
    /// The path of the runtime's hidden module.
    pub runtime: TokenStream,
    pub of_kernel: gpu_compiler::Options,
}

impl MacroArguments {
    pub fn parse(tokens: TokenStream, is_kernel: bool, errors: &mut Errors) -> Self {
        let mut options =
            Self { runtime: quote!(::gpu_runtime::__private), of_kernel: Default::default() };
        let parser = syn::meta::parser(|meta| {
            if meta.path.is_ident("crate") {
                let path = meta.value()?.call(syn::Path::parse_mod_style)?;
                options.runtime = quote!(#path::__private);
            } else if is_kernel && meta.path.is_ident("fast_math") {
                options.of_kernel.fast_math = true;
            } else if is_kernel && meta.path.is_ident("reorder") {
                options.of_kernel.reorder = true;
            } else if is_kernel && meta.path.is_ident("allow_races") {
                options.of_kernel.allow_races = true;
            } else if is_kernel {
                return Err(meta.error(
                    "unknown option; write `fast_math`, `reorder`, `allow_races` or `crate = path`",
                ));
            } else {
                return Err(meta.error(
                    "unknown option; `#[device]` takes only `crate = path`, and a helper follows \
                     the options of the kernel that calls it",
                ));
            }
            Ok(())
        });
        if let Err(error) = parser.parse2(tokens) {
            errors.push(error);
        }
        options
    }
}
