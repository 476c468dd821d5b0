//! Lowers the constants and statics that a body names.

use crate::builder::Location;
use crate::ir::{Callee, Computed, Expr, Place, Ty};
use crate::syntax::lower::Lower;
use crate::syntax::names::scope::among_items;
use crate::syntax::refusal;
use crate::syntax::tree::{bare, chain_root, find_ident, is_variant_name};
use crate::syntax::witness::located;
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote_spanned};
use syn::spanned::Spanned;

#[derive(Clone, Copy, PartialEq)]
pub enum Usage {
    Value,
    /// An array, which is used in place and may be behind a reference.
    Table,
    /// The same, or any other value, which counts as an array of one.
    Lent,
}

impl Lower {
    /// The constant that a path or a chain of fields names.
    pub fn named_constant(&mut self, node: &syn::Expr) -> Option<Location> {
        if !is_variant_name(node) {
            return self.constant_place(node, Usage::Value).map(Location::Place);
        }
        let ty = self.witnessed(node);
        Some(Location::Value(self.inferred_constant(node, ty)))
    }

    pub fn inferred_constant(&mut self, path: &syn::Expr, ty: Ty) -> Expr {
        let value = among_items(self.scope.items(), path.to_token_stream());
        let callee = self.ir.add_callee(Callee::Constant(ty, value));
        self.ir.computed(Computed::Inferred(callee), ty)
    }

    pub fn constant_place(&mut self, node: &syn::Expr, usage: Usage) -> Option<Place> {
        let first = chain_root(node).and_then(|root| root.path.segments.first());
        if let Some(message) = first.and_then(|first| refusal::name(&first.ident.to_string())) {
            return self.errors.refuse(node, message);
        }
        let (path, span) = (bare(node).to_token_stream(), node.span());
        let is_generic = find_ident(path.clone(), &|it| self.type_names.is_generic(it)).is_some();
        let runtime = located(&self.runtime, span);
        let is_borrowed = usage != Usage::Value && !is_generic;
        let value = match usage {
            _ if !is_borrowed => path.clone(),
            Usage::Lent => {
                quote_spanned!(span=> (*#runtime::Lent(&#path).slice().first_chunk::<{ #runtime::Lent(&#path).len() }>().unwrap()))
            }
            _ => quote_spanned!(span=> (*{
                use #runtime::Table as _;
                // A `LazyLock` fails here with advice, which hides the error that its `len` is not `const`.
                #path.__slice().first_chunk::<{
                    use #runtime::AnyTable as _;
                    let _ = || #runtime::Holder::of(&#path).table();
                    #path.len()
                }>().unwrap()
            })),
        };
        let mut holders: Vec<_> = is_borrowed.then(|| path.clone()).into_iter().collect();
        let mut part = bare(node);
        while let syn::Expr::Field(field) = part {
            part = bare(&field.base);
            holders.insert(0, part.to_token_stream());
        }
        let id = self.constant(value, span);
        Some(self.ir.constant_place(id, last_word(path), is_borrowed, holders))
    }

    pub fn constant(&mut self, path: TokenStream, span: Span) -> usize {
        let (scope, runtime) = (self.scope.items(), located(&self.runtime, span));
        let slot = among_items(
            scope,
            quote_spanned!(span=> #runtime::checked_plain(#runtime::Slot::of(&#path))),
        );
        self.ir.add_constant(last_word(path.clone()), path, scope, slot)
    }
}

fn last_word(path: TokenStream) -> String {
    path.into_iter().last().map(|last| last.to_string()).unwrap_or_default()
}
