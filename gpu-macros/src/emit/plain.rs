//! Emits the plain body: the user's own code, which rustc checks in every profile.
//!
//! Each function here gives an expression for an `Option<PlainBody>`, through which a debug build can
//! run that code. It adds no bound to the user's types, since the slots report what is wrong with those.

use crate::ir::Param;
use crate::syntax::{Checked, ClosureBody, Input, InputKind};
use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;

/// A kernel's signature, as the plain function has it.
pub struct Signature<'a> {
    pub name: &'a Ident,
    /// The generic parameters, with their brackets.
    pub header: &'a TokenStream,
    pub inputs: &'a [Input],
    /// The `where` clause.
    pub bounds: &'a TokenStream,
}

/// The function has the kernel's name, which a backtrace shows. `passed` are its generic arguments.
pub fn of_kernel(
    Signature { name, header, inputs, bounds }: Signature,
    checked: &Checked,
    passed: &TokenStream,
    runtime: &TokenStream,
) -> TokenStream {
    let parameters = inputs.iter().map(|Input { pattern, ty, kind, .. }| match kind {
        InputKind::Callback(it) => {
            let name = &it.name;
            quote!(#pattern: <#name as #runtime::DeviceFn>::Closure)
        }
        _ => quote!(#pattern: #ty),
    });
    let (given, body) = (given(), &checked.witness.plain);
    let arguments = inputs.iter().map(|input| match &input.kind {
        InputKind::Value => quote!(#given.value()),
        InputKind::Callback(it) => {
            let name = &it.name;
            quote!(<#name as #runtime::DeviceFn>::closure(#given.value()))
        }
        _ => quote!(#given.reference()),
    });
    let code = quote!(&__code #passed().0);
    let kept = kept(code, quote!(#name #passed(#(#arguments),*)), runtime);
    unless_ill_typed(
        checked,
        quote!({
            #[inline]
            #[allow(non_snake_case)]
            fn #name #header(#(#parameters),*) #bounds #body
            #kept
        }),
    )
}

/// The closure takes its captures as a parameter, whose type those in the expansion give.
pub fn of_closure(
    ClosureBody { checked, captures, ids }: &ClosureBody,
    runtime: &TokenStream,
) -> TokenStream {
    let (given, body) = (given(), &checked.witness.plain);
    let locals = captures.iter().map(|it| &it.local);
    let (stand_ins, arguments): (Vec<_>, Vec<_>) = captures
        .iter()
        .map(|capture| match (capture.param, &capture.local) {
            (Param::Value(_), local) => (quote!(#runtime::like(&#local)), quote!(#given.value())),
            (Param::Array(_), local) => (quote!(#local.stand_in()), quote!(#given.reference())),
        })
        .unzip();
    let (closure, dimensions) = (Ident::new("__closure", Span::mixed_site()), 0..ids.len());
    let call = quote!(#closure((#(#arguments,)*), [#(#runtime::ids::global_id(#dimensions)),*]));
    let (kept, count) = (kept(quote!(&__code.0), call, runtime), ids.len());
    unless_ill_typed(
        checked,
        quote!({
            let #closure = #runtime::taking::<_, _, #count>(
                || (#(#stand_ins,)*),
                |#[allow(unused)] (#(mut #locals,)*), [#(#ids),*]| -> () #body,
            );
            #kept
        }),
    )
}

fn given() -> Ident {
    Ident::new("__given", Span::mixed_site())
}

fn kept(code: TokenStream, call: TokenStream, runtime: &TokenStream) -> TokenStream {
    let given = given();
    quote! {
        if ::core::cfg!(debug_assertions) {
            #runtime::PlainBody::of(#code, move |#given| unsafe { #call })
        } else {
            ::core::option::Option::None
        }
    }
}

/// The witness shows a type error that even the macro has seen, so a second copy would only repeat it.
fn unless_ill_typed(checked: &Checked, plain: TokenStream) -> TokenStream {
    if checked.slots.consistent { plain } else { quote!(::core::option::Option::None) }
}
