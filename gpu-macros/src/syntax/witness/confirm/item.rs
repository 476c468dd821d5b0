//! Confirms what a path or the name of a macro means.

use super::Confirm;
use crate::ir::{FunctionPath, Ty};
use crate::syntax::names::scope::among_items;
use crate::syntax::names::types::Owner;
use crate::syntax::tree::{called_name, called_path, has_generics, names_only, owner_name};
use crate::syntax::witness::{
    PathCallee, TwinCall, call_variable, callee_variable, located, shown_at, with_callee,
};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;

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
    format!(
        "`{name}` is a function without `#[device]` here, which hides the one that kernels know; \
         mark it, or rename one of them"
    )
}

impl Confirm<'_> {
    /// A path that must name the same function or variant as `ours`, whatever its generics are.
    pub fn same_item(&mut self, ours: TokenStream, path: &syn::Path) {
        self.item(ours, &names_only(path), path);
    }

    /// The same, where `ours` is a path in the runtime's hidden module.
    pub fn runtime_item(&mut self, ours: TokenStream, path: &syn::Path) {
        let runtime = self.runtime;
        self.same_item(quote!(#runtime::#ours), path);
    }

    fn item(&mut self, ours: TokenStream, named: &impl ToTokens, path: &syn::Path) {
        let span = path.span();
        let (runtime, ours) = (located(self.runtime, span), located(&ours, span));
        self.compiles(quote_spanned!(span=> #runtime::built_in(#ours, #named)));
        path.segments.last().into_iter().for_each(|it| self.sign_off(&it.ident));
    }

    /// `Owner::name` was taken for the method of a primitive or of one of std's traits.
    pub fn standard_path(&mut self, path: &syn::ExprPath) {
        let Some(name) = path.path.segments.last().map(|it| &it.ident) else { return };
        let (runtime, text) = (self.runtime, name.to_string());
        let is_trait = matches!(self.type_names.owner(path), Owner::Trait);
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
        self.item(ours, &named, &path.path);
    }

    /// The hidden type of a helper can be in scope where another function has taken its name.
    pub fn helper(&mut self, callee: usize, it: &FunctionPath, name: &syn::PathSegment) {
        let (found, generics) = (callee_variable(callee), &name.arguments);
        let holds = quote!(__Callee::__is_named(#found, __Callee #generics));
        let holds = with_callee(self.runtime, &it.path, it.arity, holds);
        self.at_launch(&[], holds, name.ident.span(), &hidden_by_another(&name.ident));
        self.sign_off(&name.ident);
    }

    /// Has the witness find what a path calls. Gives the variable that learns the type of its function.
    fn named_function(&mut self, node: &syn::Expr, target: Option<PathCallee>) -> Option<Ident> {
        let (name, found) = (called_name(node)?, self.witness.new_call());
        self.witness.path(node, found, target);
        if let Some(target) = target {
            let (callee, named) = (callee_variable(target.callee()), call_variable(found));
            self.at_launch(
                &[],
                quote!(#callee.is_named(#named)),
                name.span(),
                &hidden_by_another(name),
            );
        }
        self.sign_off(name);
        Some(call_variable(found))
    }

    /// A path was taken for the function that its twin belongs to.
    pub fn path(&mut self, node: &syn::Expr, target: PathCallee) {
        self.named_function(node, Some(target));
    }

    /// The same for a call that takes a closure, which only its twin can be given.
    pub fn inherent_path(&mut self, node: &syn::Expr, twin: TwinCall) {
        let Some(name) = called_name(node) else { return };
        let (callee, message) = (
            callee_variable(twin.callee),
            "kernels can pass a closure to a trait's function only as a method; write `value.name(..)`",
        );
        self.witness.twin_path(node, twin);
        self.at_launch(&[], quote!(#callee.is_inherent()), name.span(), message);
        self.sign_off(name);
    }

    /// A call was taken for `try_from` or `try_into`, and a method for one of its `Result`. Rustc calls
    /// another trait's function of those names ambiguous, and the types that they may have rule out the rest.
    pub fn fallible_conversion(&mut self, call: &syn::Expr, method: &Ident) {
        if let Some(path) = called_path(call) {
            let owner = owner_type(path);
            let holds = quote!(<#owner as ::core::convert::TryFrom<#owner>>::try_from);
            self.item(holds, &quote!(<#owner>::try_from), &path.path);
        }
        called_name(call).into_iter().chain([method]).for_each(|name| self.sign_off(name));
    }

    /// A path was taken for the constructor of a struct or variant, unless its callee is a helper.
    pub fn constructor(&mut self, node: &syn::Expr, ty: Ty, target: Option<PathCallee>) {
        let (Some(name), Some(named)) = (called_name(node), self.named_function(node, target))
        else {
            return;
        };
        let (text, callee) =
            (name.unraw().to_string(), target.map(|it| callee_variable(it.callee())).into_iter());
        let message = format!(
            "`{name}` is a function without `#[device]` here, or a variant under another name; \
             mark the function, or use the variant's own name"
        );
        let holds = quote!(#(!#callee.is_builtin() ||)* __slot0.is_made_by(#named, #text));
        self.at_launch(&[ty], holds, name.span(), &message);
    }

    /// A path was taken for `Default::default`, unless its callee is a helper.
    pub fn default(&mut self, node: &syn::Expr, ty: Ty, target: Option<PathCallee>) {
        let Some(named) = self.named_function(node, target) else { return };
        let callee = target.map(|it| callee_variable(it.callee())).into_iter();
        let message = "this `default` is not the derived one; put `#[device]` on its `impl`, and \
                       call it by its type's name";
        let holds = quote!(#(!#callee.is_builtin() ||)* __slot0.user().is_default(#named));
        self.at_launch(&[ty], holds, node.span(), message);
    }

    /// A `use` can give one variant the name of another.
    pub fn variant(&mut self, of: Ty, path: &syn::Path) {
        let Some(name) = path.segments.last().map(|it| &it.ident) else { return };

        let text = name.unraw().to_string();
        let holds =
            quote!(__slot0.is_variant(#text, |__value| ::core::matches!(__value, #path { .. })));
        let message =
            "kernels know a variant only by its own name; remove the `as` that renames it";
        self.at_launch(&[of], holds, name.span(), message);
    }

    /// A `use` in an inner block hides a variable of the same name, even through a glob.
    pub fn not_imported(&mut self, ident: &Ident, items_before: usize) {
        let (outer, inner) = self.scope.items().split_at(items_before);
        let runtime = located(self.runtime, ident.span());
        let read = among_items(inner, quote_spanned!(ident.span()=> #runtime::variable(&#ident)));
        let check = quote!({ #[allow(non_snake_case)] let #ident = #runtime::Variable; #read });
        self.witness.compile(among_items(outer, check));
    }

    /// A macro was taken for std's. Rustc calls its name ambiguous if a glob and an outer scope give it
    /// two meanings.
    pub fn standard_macro(&mut self, path: &syn::Path, operands: usize) {
        let Some(name) = path.segments.last().map(|last| &last.ident) else { return };
        let import =
            path.get_ident().is_none().then(|| quote!(#[allow(unused_imports)] use #path;));
        let (runtime, operands) = (
            self.runtime,
            vec![
                if name.to_string().contains("print") { quote!("") } else { quote!(true) };
                operands
            ],
        );
        self.compiles(quote!({
            #import
            {
                #[allow(unused_imports)]
                use #runtime::assertions::*;
                let _ = || { #name!(#(#operands),*); };
            }
        }));
    }

    /// `std` and `core` each have a `panic!`, so these are known by what they do: they never end.
    pub fn never_returns(&mut self, path: &syn::Path, arguments: &TokenStream) {
        let runtime = self.runtime;
        self.compiles(quote_spanned!(path.span()=> || -> #runtime::APanicNeverReturns { #path!(#arguments); }));
    }

    /// An ordering that is named `Relaxed` gets no fences.
    pub fn relaxed(&mut self, ordering: &syn::Expr) {
        let message = "this ordering is named `Relaxed` and is another; use its own name";
        let holds = quote!(#ordering == ::core::sync::atomic::Ordering::Relaxed);
        self.at_launch(&[], holds, ordering.span(), message);
    }

    /// Has a function of the runtime check how a marked method takes its receiver.
    pub fn passing(&mut self, passing: usize, function: &str, span: Span) {
        let span = shown_at(span);
        let (runtime, function) = (located(self.runtime, span), Ident::new(function, span));
        let found = located(&call_variable(passing).to_token_stream(), span);
        self.witness.compile(quote_spanned!(span=> #runtime::#function(#found)));
    }

    /// A path was taken for one of the few functions of std that kernels know.
    pub fn standard_function(&mut self, path: &syn::Path) -> Option<()> {
        let (module, function) = (owner_name(path)?, &path.segments.last()?.ident);
        self.same_item(quote!(::core::#module::#function::<::core::primitive::u8>), path);
        self.witness.note_written_types(has_generics(path));
        Some(())
    }
}
