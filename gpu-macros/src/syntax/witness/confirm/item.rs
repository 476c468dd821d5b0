//! Confirms what a path or the name of a macro means.

use super::message_at;
use crate::ir::{FunctionPath, Ty};
use crate::syntax::lower::Lower;
use crate::syntax::names::scope::among_items;
use crate::syntax::tree::{called_name, names_only};
use crate::syntax::witness::{Callable, callee_slot, located, method_slot, with_callee};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;

/// What the spelling of `Owner::name` shows of the owner.
pub enum Owner {
    /// A primitive that has the method.
    Primitive,
    /// `Ord`, `From` or `Into`.
    Trait,
    /// `Scalar`, `Int` or `Float`, or a generic parameter with only such bounds.
    Generic,
    Unknown,
}

/// The `Owner` of `Owner::name`, as a type.
fn owner_type(path: &syn::ExprPath) -> TokenStream {
    let mut owner = path.path.clone();
    owner.segments.pop();
    owner.segments.pop_punct();
    match &path.qself {
        Some(qself) if qself.position == 0 => qself.ty.to_token_stream(),
        _ => owner.to_token_stream(),
    }
}

fn hidden_by_another(name: &Ident) -> String {
    let message = format!(
        "`{name}` is a function without `#[device]` here, which hides the one that kernels know; \
         mark it, or rename one of them"
    );
    message_at(name.span(), message)
}

impl Lower {
    /// A path that must name the same function or variant as `ours`, whatever its generics are.
    pub fn confirm_same_item(&mut self, ours: TokenStream, path: &syn::Path) {
        self.confirm_item(ours, &names_only(path), path);
    }

    fn confirm_item(&mut self, ours: TokenStream, named: &impl ToTokens, path: &syn::Path) {
        let span = path.span();
        let (runtime, ours) = (located(&self.runtime, span), located(&ours, span));
        self.assume(quote_spanned!(span=> #runtime::built_in(#ours, #named)));
        path.segments.last().into_iter().for_each(|it| self.sign_off(&it.ident));
    }

    /// `Owner::name` was taken for the method of a primitive or of one of std's traits.
    pub fn confirm_standard_path(&mut self, path: &syn::ExprPath) {
        let Some(name) = path.path.segments.last().map(|it| &it.ident) else { return };
        let (runtime, text) = (&self.runtime, name.to_string());
        let is_trait = matches!(self.owner(path), Owner::Trait);
        let owner = if is_trait { quote!(::core::primitive::u8) } else { owner_type(path) };
        let ours = match text.as_str() {
            "from" => quote!(<#owner as ::core::convert::From<#owner>>::from),
            "into" => quote!(<#owner as ::core::convert::Into<#owner>>::into),
            "cast" => quote!(<#owner as #runtime::Scalar>::cast::<#owner>),
            "partial_cmp" => quote!(<#owner as ::core::cmp::PartialOrd>::partial_cmp),
            _ if is_trait || text == "cmp" => quote!(<#owner as ::core::cmp::Ord>::#name),
            _ => quote!(<#owner>::#name),
        };
        let named = match path.qself {
            Some(_) if !is_trait => quote!(<#owner>::#name),
            _ => names_only(&path.path).to_token_stream(),
        };
        self.confirm_item(ours, &named, &path.path);
    }

    /// The hidden type of a helper can be in scope where another function has taken its name.
    pub fn confirm_helper(&mut self, callee: usize, it: &FunctionPath, name: &syn::PathSegment) {
        let (slot, generics) = (callee_slot(callee), &name.arguments);
        let holds = quote!(__Callee::__is_named(#slot, __Callee #generics));
        let holds = with_callee(&self.runtime, &it.path, it.arity, holds);
        self.assume_at_launch(&[], holds, hidden_by_another(&name.ident));
        self.sign_off(&name.ident);
    }

    /// Has the witness find what a path calls. Gives the slot that has the type of its function.
    fn named_function(&mut self, node: &syn::Expr, callable: Option<Callable>) -> Option<Ident> {
        let (name, slot) = (called_name(node)?, self.edits.new_slot());
        self.edits.path(node, slot, callable);
        if let Some(callable) = callable {
            let (callee, named) = (callee_slot(callable.callee()), method_slot(slot));
            self.assume_at_launch(&[], quote!(#callee.is_named(#named)), hidden_by_another(name));
        }
        self.sign_off(name);
        Some(method_slot(slot))
    }

    /// A path was taken for the function that its twin belongs to.
    pub fn confirm_path(&mut self, node: &syn::Expr, callable: Callable) {
        self.named_function(node, Some(callable));
    }

    /// A path was taken for the constructor of a struct or variant, unless its callee is a helper.
    pub fn confirm_constructor(&mut self, node: &syn::Expr, ty: Ty, callable: Option<Callable>) {
        let (Some(name), Some(named)) = (called_name(node), self.named_function(node, callable))
        else {
            return;
        };
        let (text, callee) =
            (name.unraw().to_string(), callable.map(|it| callee_slot(it.callee())).into_iter());
        let message = format!(
            "`{name}` is a function without `#[device]` here, or a variant under another name; \
             mark the function, or use the variant's own name"
        );
        let holds = quote!(#(!#callee.is_builtin() ||)* __slot0.is_made_by(#named, #text));
        self.assume_at_launch(&[ty], holds, message_at(name.span(), message));
    }

    /// A path was taken for `Default::default`, unless its callee is a helper.
    pub fn confirm_default(&mut self, node: &syn::Expr, ty: Ty, callable: Option<Callable>) {
        let Some(named) = self.named_function(node, callable) else { return };
        let callee = callable.map(|it| callee_slot(it.callee())).into_iter();
        let message = "this `default` is not the derived one; put `#[device]` on its `impl`, and \
                       call it by its type's name";
        let holds = quote!(#(!#callee.is_builtin() ||)* __slot0.user().is_default(#named));
        self.assume_at_launch(&[ty], holds, message_at(node.span(), message));
    }

    /// A `use` can give one variant the name of another.
    pub fn assume_variant(&mut self, of: Ty, path: &syn::Path) {
        let Some(name) = path.segments.last().map(|it| &it.ident) else { return };

        let text = name.unraw().to_string();
        let holds =
            quote!(__slot0.is_variant(#text, |__value| ::core::matches!(__value, #path { .. })));
        let message =
            "kernels know a variant only by its own name; remove the `as` that renames it";
        self.assume_at_launch(&[of], holds, message_at(name.span(), message));
    }

    /// A `use` in an inner block hides a variable of the same name, even through a glob.
    pub fn assume_not_imported(&mut self, ident: &Ident, items_before: usize) {
        let (outer, inner) = self.scope.items().split_at(items_before);
        let runtime = located(&self.runtime, ident.span());
        let read = among_items(inner, quote_spanned!(ident.span()=> #runtime::variable(&#ident)));
        let check = quote!({ #[allow(non_snake_case)] let #ident = #runtime::Variable; #read });
        self.assume_anywhere(among_items(outer, check));
    }

    /// Rustc calls a macro's name ambiguous if a glob and an outer scope give it two meanings.
    pub fn assume_standard_assertion(&mut self, path: &syn::Path, operands: usize) {
        let Some(name) = path.segments.last().map(|last| &last.ident) else { return };
        let import =
            path.get_ident().is_none().then(|| quote!(#[allow(unused_imports)] use #path;));
        let (runtime, operands) = (&self.runtime, vec![quote!(true); operands]);
        self.assume(quote!({
            #import
            {
                #[allow(unused_imports)]
                use #runtime::assertions::*;
                let _ = || { #name!(#(#operands),*); };
            }
        }));
    }

    /// `std` and `core` each have a `panic!`, so these are known by what they do: they never end.
    pub fn assume_never_returns(&mut self, path: &syn::Path, arguments: &TokenStream) {
        let runtime = &self.runtime;
        self.assume(quote_spanned!(path.span()=> || -> #runtime::APanicNeverReturns { #path!(#arguments); }));
    }

    /// An ordering that is named `Relaxed` gets no fences.
    pub fn assume_relaxed(&mut self, ordering: &syn::Expr) {
        let message = "this ordering is named `Relaxed` and is another; use its own name";
        let holds = quote!(#ordering == ::core::sync::atomic::Ordering::Relaxed);
        self.assume_at_launch(&[], holds, message_at(ordering.span(), message));
    }

    /// Has a function of the runtime check how a marked method takes its receiver.
    pub fn require_of_passing(&mut self, passing: usize, function: &str, span: Span) {
        let span = crate::syntax::witness::shown_at(span);
        let (runtime, function) = (located(&self.runtime, span), Ident::new(function, span));
        let slot = located(&method_slot(passing).to_token_stream(), span);
        self.assume_anywhere(quote_spanned!(span=> #runtime::#function(#slot)));
    }
}
