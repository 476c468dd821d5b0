//! How the witness makes a call, so that variables learn what it resolves to.

use super::{MethodEdit, Rewrite};
use crate::operations::Listed;
use crate::syntax::tree::{bare, chain_root, names_only, without_generics};
use crate::syntax::witness::fallback::constructor_binding;
use crate::syntax::witness::{
    PathCallee, TwinCall, address, call_variable, callee_variable, located, shown_at,
    slot_variable, twin_name, with_callee,
};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;

impl Rewrite<'_> {
    pub(super) fn helper_call(&self, call: &syn::ExprCall, callee: usize) -> Option<TokenStream> {
        let mut path = chain_root(&call.func)?.path.clone();
        let generics = std::mem::take(&mut path.segments.last_mut()?.arguments);
        let (found, arguments) = (callee_variable(callee), &call.args);
        let span = shown_at(call.func.span());
        let bound = quote_spanned!(span=> #found.called(__Callee {}.__bind #generics(#arguments)));
        let call = with_callee(self.runtime, &path.to_token_stream(), arguments.len(), bound);
        let runtime = self.runtime;
        // A block would need brackets in some places and be warned of them in others.
        Some(quote_spanned!(span=> #runtime::identity(#call)))
    }

    /// A helper's function with the slot of its code, as a closure is passed.
    pub(super) fn passed_helper(&self, function: &syn::Expr, callee: usize) -> Option<TokenStream> {
        let path = without_generics(&chain_root(function)?.path).to_token_stream();
        let (found, span, runtime) =
            (callee_variable(callee), shown_at(function.span()), self.runtime);
        let passed = with_callee(
            runtime,
            &path,
            0,
            quote_spanned!(span=> #found.passed(__Callee::__passed(#function))),
        );
        Some(quote_spanned!(span=> #runtime::identity(#passed)))
    }

    /// Wraps the parameters whose types are wanted. Rustc would check the borrows of a closure even
    /// where that is never made, so its body cannot be reached either.
    pub(super) fn closure(&self, closure: &syn::ExprClosure) -> TokenStream {
        let (mut inputs, mut lets, runtime) = (Vec::new(), quote!(), self.runtime);
        for (position, input) in closure.inputs.iter().enumerate() {
            let Some(slots) = self.wraps.get(&address(input)) else {
                inputs.push(quote!(#input));
                continue;
            };
            let (name, span) = (operand_name(position, input.span()), shown_at(input.span()));
            let slots = slots.iter().map(|it| slot_variable(*it));
            let value =
                slots.fold(quote!(#name), |value, slot| quote_spanned!(span=> #slot.is(#value)));
            let (pattern, ty) = if let syn::Pat::Type(it) = input {
                (&*it.pat, Some(&it.ty))
            } else {
                (input, None)
            };
            let ty = ty.into_iter();
            inputs.push(quote!(#name #(: #ty)*));
            lets.extend(quote!(let #pattern = #value;));
        }
        let syn::ExprClosure { output, body, .. } = closure;
        quote_spanned!(shown_at(closure.span())=> |#(#inputs),*| #output { return #runtime::stub(); #lets #body })
    }

    /// Makes the call as it is written, once variables have learnt its function and that one's helper.
    pub(super) fn path_call(
        &self,
        call: &syn::ExprCall,
        named: usize,
        target: Option<PathCallee>,
        more_twins: TokenStream,
    ) -> Option<TokenStream> {
        let (runtime, span, named) =
            (self.runtime, shown_at(call.func.span()), call_variable(named));
        let (path, arguments) = (bare(&call.func), &call.args);
        let function = quote_spanned!(span=> #named.is(#path));
        let function = match target {
            None => function,
            Some(PathCallee::Twin(TwinCall { callee, passing })) => {
                let (callee, passing, mut twin) =
                    (callee_variable(callee), call_variable(passing), path.clone());
                let name = last_name(&mut twin)?;

                *name = twin_name(name);
                let runtime = located(runtime, span);
                quote_spanned!(span=> #runtime::identity({ #more_twins #runtime::twinned(#function, #twin, (#callee, #passing)) }))
            }
            Some(PathCallee::HelperOrConstructor(callee)) => {
                let names = Vec::from_iter((0..arguments.len()).map(|at| operand_name(at, span)));
                let (callee, kept) =
                    (callee_variable(callee), Ident::new("__function", Span::mixed_site()));
                let owner = quote!(#runtime::Slot::matched(|__value| ::core::matches!(__value, __Callee { .. })));
                let fallback = constructor_binding(names.len(), runtime);
                let bound =
                    quote_spanned!(span=> #fallback #callee.called(#owner.__bind(#(#names),*)));
                let path = names_only(&chain_root(path)?.path).to_token_stream();
                let bound = with_callee(runtime, &path, arguments.len(), bound);
                quote_spanned!(span=> #runtime::identity({
                    let #kept = #function;
                    let _ = |#(#names),*| if #runtime::stub() { #kept(#(#names),*) } else #bound;
                    #kept
                }))
            }
        };
        Some(quote_spanned!(span=> #function(#arguments)))
    }
}

pub(super) fn twin_path(
    mut call: syn::ExprCall,
    TwinCall { callee, passing }: TwinCall,
) -> Option<TokenStream> {
    let (span, name) = (shown_at(call.span()), last_name(&mut call.func)?);
    *name = twin_name(name);
    let (callee, passing) = (callee_variable(callee), call_variable(passing));
    Some(quote_spanned!(span=> #callee.called_method(#passing, #call)))
}

fn operand_name(position: usize, span: Span) -> Ident {
    format_ident!("__operand{position}", span = Span::mixed_site().located_at(span))
}

fn last_name(path: &mut syn::Expr) -> Option<&mut Ident> {
    match path {
        syn::Expr::Path(it) => Some(&mut it.path.segments.last_mut()?.ident),
        syn::Expr::Paren(syn::ExprParen { expr, .. })
        | syn::Expr::Group(syn::ExprGroup { expr, .. }) => last_name(expr),
        _ => None,
    }
}

/// Puts closures that make the same call, and that of its twin, beside the receiver. Rustc knows
/// just as much of that one's type there, and so picks the same functions.
pub(super) fn method_call(
    mut call: syn::ExprMethodCall,
    edit: MethodEdit,
    more_twins: TokenStream,
    runtime: &TokenStream,
) -> TokenStream {
    let (span, found) = (shown_at(call.span()), call_variable(edit.call));
    let (first, rest) = (
        operand_name(0, span),
        Vec::from_iter((1..edit.operands).map(|at| operand_name(at, span))),
    );
    let [stars, ands] = [quote!(*), quote!(&)].map(|sign| vec![sign; edit.references]);
    let syn::ExprMethodCall { method, turbofish, receiver, .. } = &call;
    let again = |items: TokenStream, receiver: TokenStream, method: &Ident| quote_spanned!(span=> |#first, (#(#rest,)*)| { #items (#receiver).#method #turbofish(#(#rest),*) });
    let real = again(quote!(), quote!(#(#ands)* #first), method);
    let listed = Listed::named(&method.to_string()).filter(|it| !it.method.is_operator());
    let mut items = quote!(#[allow(unused_imports)] use #runtime::{CaptureValue as _, NoKnownNumber as _, NotInherent as _};);
    items.extend(more_twins);
    let mut value = if edit.is_item {
        quote!(#first.__capture_value())
    } else {
        quote!(#runtime::identity(#first))
    };
    if let Some(family) = listed.map(|it| it.method.family) {
        value = quote!(#runtime::Listed::<_, _, #family>(#value, #value.to_ne_bytes()).receiver());
    }
    let twin = again(items, value, &twin_name(method));
    let (callee, passing) = (callee_variable(edit.twin.callee), call_variable(edit.twin.passing));
    let value = quote_spanned!(span=> (#(#stars)* (#receiver),));
    // The call itself may settle the type of a literal, so its twin is sought first.
    let wrapped = quote_spanned!(span=> #found.on((#callee, #passing), #value, #twin, #real));
    *call.receiver = syn::Expr::Verbatim(if edit.references == 0 {
        wrapped
    } else {
        quote_spanned!(span=> (#(#ands)* #wrapped))
    });
    quote_spanned!(span=> #found.gives(#call))
}
