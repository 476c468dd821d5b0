//! Reads a `#[kernel]` function.

use super::arguments::MacroArguments;
use crate::syntax::lower::control::nest;
use crate::syntax::lower::function::Lowered;
use crate::syntax::lower::signature::Input;
use crate::syntax::names::bounds::{
    Generics, add_method_bounds, for_kernels, name_impl_traits, types_of,
};
use crate::syntax::names::callbacks::{Callback, callbacks};
use crate::syntax::refusal::Errors;
use crate::syntax::tree::grouping::{Regroup, with_bare_blocks};
use crate::syntax::tree::limits;
use crate::syntax::{Checked, lower};
use proc_macro2::{Ident, TokenStream};
use quote::quote;
use syn::visit_mut::VisitMut;

/// A kernel whose signature could be read, whatever its body holds.
pub struct Kernel {
    /// The attributes and visibility.
    pub head: TokenStream,
    pub name: Ident,
    pub generics: Generics,
    pub inputs: Vec<Input>,
    pub runtime: TokenStream,
    pub options: gpu_compiler::Options,
    pub loop_style: bool,
    pub body: Result<Checked, Errors>,
}

pub fn parse_item(item: TokenStream) -> Result<syn::Item, Errors> {
    limits::check(item.clone())?;
    let mut item = syn::parse2(with_bare_blocks(item))?;
    Regroup.visit_item_mut(&mut item);
    Ok(item)
}

pub fn kernel(options: TokenStream, item: TokenStream) -> Result<Kernel, Errors> {
    let syn::Item::Fn(mut function) = parse_item(item)? else {
        let message = "`#[kernel]` goes on a free function with a body";
        return Err(syn::Error::new(proc_macro2::Span::call_site(), message).into());
    };
    let mut errors = Errors::default();
    let MacroArguments { runtime, of_kernel: options } =
        MacroArguments::parse(options, true, &mut errors);
    name_impl_traits(&mut function.sig, &mut errors);
    add_method_bounds(&mut function.sig.generics, &runtime);
    let signature = &function.sig;
    if let syn::ReturnType::Type(_, ty) = &signature.output
        && !matches!(&**ty, syn::Type::Tuple(unit) if unit.elems.is_empty())
    {
        let message = "a `#[kernel]` has no result; write to a `&mut [T]` parameter, or to a \
                       `#[reduce(..)]` one";
        errors.add(ty, message);
    }
    let loop_style = function.block.stmts.iter().any(|stmt| nest::parallel_loop(stmt).is_some());
    let Lowered { inputs, numbers, body } =
        lower::function::kernel(&mut function, loop_style, &runtime, errors);
    let signature = &function.sig;
    let mut generics = for_kernels(&signature.generics, &types_of(signature), &runtime);
    for Callback { name, bound, .. } in callbacks(&signature.generics) {
        generics
            .make_where_clause()
            .predicates
            .push(syn::parse_quote!(#name: #runtime::DeviceFn<Closure: #bound>));
    }
    let generics = Generics { numbers, ..Generics::read(&generics) };
    let syn::ItemFn { attrs, vis, sig, .. } = function;
    let attrs =
        attrs.into_iter().map(|attr| syn::Attribute { style: syn::AttrStyle::Outer, ..attr });
    let head = quote!(#(#attrs)* #vis);
    Ok(Kernel { head, name: sig.ident, generics, inputs, runtime, options, loop_style, body })
}
