//! Reads a `#[device]` function.

use super::call::MOST_PARAMETERS;
use super::lower::{Form, Lower};
use super::options::Options;
use super::signature::{Generics, Input, add_orderings, witness_inputs};
use super::{Checked, Errors, kernel, refusal};
use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;

/// A helper whose signature could be read, whatever its body holds.
pub struct Helper {
    /// The ordinary Rust function.
    pub original: TokenStream,
    pub visibility: TokenStream,
    pub name: Ident,
    pub generics: Generics,
    pub inputs: Vec<Input>,
    pub output: TokenStream,
    pub runtime: TokenStream,
    pub body: Result<Checked, Errors>,
}

pub fn helper(options: TokenStream, item: TokenStream) -> Result<Helper, Errors> {
    let mut function = kernel::parse_function(item, "device")?;
    let mut errors = Errors::default();
    let Options { runtime, .. } = Options::parse(options, false, &mut errors);
    add_orderings(&mut function.sig.generics, &runtime);
    let signature = &function.sig;
    if signature.inputs.len() > MOST_PARAMETERS {
        let message =
            format!("a `#[device]` function has at most {MOST_PARAMETERS} parameters; pass tuples");
        errors.add(&signature.ident, message);
    }
    let mut lower =
        Lower::new(signature.ident.unraw().to_string(), Form::Helper, runtime.clone(), errors);
    let inputs = lower.signature(signature);
    let output = match &signature.output {
        syn::ReturnType::Default => quote!(()),
        syn::ReturnType::Type(_, ty) => {
            refusal::value_type(ty, &mut lower.errors);
            ty.to_token_stream()
        }
    };
    lower.function.result = Some(lower.declared(&output, "checked", &signature.generics));
    let value = lower.block_value(&function.block);
    lower.leave_with(value);

    let mut generics = Generics::read(&signature.generics);
    let mut original = function.clone();
    for name in lower.numbers(&signature.generics) {
        let predicate: syn::WherePredicate = syn::parse_quote!(#name: #runtime::Number);
        generics.predicates.push(predicate.to_token_stream());
        original.sig.generics.make_where_clause().predicates.push(predicate);
    }
    super::witness::strip_kernel_attributes(&mut original);
    let head = witness_inputs(&inputs);
    let body = lower.finish(|body| quote!(#head -> #output #body), &mut function.block);
    Ok(Helper {
        original: original.to_token_stream(),
        visibility: function.vis.to_token_stream(),
        name: function.sig.ident,
        generics,
        inputs,
        output,
        runtime,
        body,
    })
}
