//! Reads what `#[device]` is put on: a function, a struct, an enum, an `impl` or a trait.

mod hiding;
mod impls;
mod methods;
mod rename;
mod standard;
mod traits;
mod types;

pub use methods::{Methods, Twin, TwinKind};
pub use rename::without_lifetimes;
pub use types::{Field, MarkedType, Shape};

use super::arguments::MacroArguments;
use super::helper::{Helper, helper};
use super::kernel;
use crate::syntax::lower::function::Convention;
use crate::syntax::names::bounds::{add_method_bounds, name_impl_traits};
use crate::syntax::refusal::Errors;
use crate::syntax::tree::find_ident;
use crate::syntax::witness::rewrite::StripKernelAttributes;
use proc_macro2::{Span, TokenStream};
use quote::ToTokens;
use syn::visit_mut::VisitMut;

#[allow(clippy::large_enum_variant)]
pub enum Marked {
    /// The ordinary function, its visibility, and its helper.
    Function(TokenStream, TokenStream, Box<Helper>),
    Type(MarkedType),
    Methods(Methods),
    /// The item as it is, which keeps its users from adding errors.
    Refused(TokenStream, Errors),
}

pub fn marked(options: TokenStream, tokens: TokenStream) -> Result<Marked, Errors> {
    let (item, mut errors) = (kernel::parse_item(tokens.clone())?, Errors::default());
    let MacroArguments { runtime, .. } = MacroArguments::parse(options, false, &mut errors);
    let message = match item {
        syn::Item::Fn(it)
            if it.sig.receiver().is_some()
                || find_ident(it.to_token_stream(), &|word| word == "Self").is_some() =>
        {
            "`#[device]` goes on the whole `impl`, and on its type; move it there"
        }
        syn::Item::Fn(mut function) => {
            name_impl_traits(&mut function.sig, &mut errors);
            add_method_bounds(&mut function.sig.generics, &runtime);
            let helper = helper(&mut function, Convention::Free, &runtime, errors, None);
            StripKernelAttributes.visit_item_fn_mut(&mut function);
            let (original, visibility) =
                (function.to_token_stream(), function.vis.to_token_stream());
            return Ok(Marked::Function(original, visibility, Box::new(helper)));
        }
        syn::Item::Struct(_) | syn::Item::Enum(_) => {
            return Ok(types::read(syn::parse2(tokens.clone())?, tokens, runtime, errors));
        }
        syn::Item::Impl(mut it) => {
            add_method_bounds(&mut it.generics, &runtime);
            return Ok(impls::read(it, runtime, errors));
        }
        syn::Item::Trait(it) => return Ok(Marked::Methods(traits::read(it, runtime, errors))),
        _ => "`#[device]` goes on a function with a body, a struct, an enum, an `impl` or a trait",
    };
    errors.add_at(Span::call_site(), message);
    Ok(Marked::Refused(tokens, errors))
}
