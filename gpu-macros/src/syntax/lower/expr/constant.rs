//! Lowers the constants and statics that a body names.

use crate::ir::{Callee, Computed, Expr, ExprKind, NamedConstant, Origin, Place, Root, Ty};
use crate::syntax::lower::Lower;
use crate::syntax::lower::place::Location;
use crate::syntax::names::scope::among_items;
use crate::syntax::refusal;
use crate::syntax::tree::{bare, chain_root, find_ident, is_variant_name};
use crate::syntax::witness::located;
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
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
        self.tables.callees.push(Callee::Constant(ty, value));
        self.computed(Computed::Inferred(self.tables.callees.len() - 1), ty)
    }

    pub fn computed(&mut self, computed: Computed, ty: Ty) -> Expr {
        let constants = &mut self.tables.constants;
        let known = constants.iter().position(|it| it.computed.as_ref() == Some(&computed));
        let id = known.unwrap_or_else(|| {
            constants.push(NamedConstant {
                computed: Some(computed),
                ..NamedConstant::new(ty, TokenStream::new(), Vec::new())
            });
            constants.len() - 1
        });
        Expr::new(ty, ExprKind::Const(id))
    }

    pub fn constant_place(&mut self, node: &syn::Expr, usage: Usage) -> Option<Place> {
        let first = chain_root(node).and_then(|root| root.path.segments.first());
        if let Some(message) = first.and_then(|first| refusal::name(&first.ident.to_string())) {
            return self.refuse(node, message);
        }
        let (path, span) = (bare(node).to_token_stream(), node.span());
        let is_generic = find_ident(path.clone(), &|it| self.generic_names.contains(it)).is_some();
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
        let constant = &mut self.tables.constants[id];
        (constant.name, constant.is_borrowed, constant.holders) =
            (last_word(path), is_borrowed, holders);
        Some(Place { root: Root::Const(id), fields: Vec::new(), ty: self.tables.constants[id].ty })
    }

    pub fn constant(&mut self, path: TokenStream, span: Span) -> usize {
        let scope = self.scope.items().to_vec();
        let text = |scope: &[TokenStream], path: &TokenStream| quote!(#(#scope)* #path).to_string();
        let (constants, wanted) = (&self.tables.constants, text(&scope, &path));
        if let Some(id) =
            constants.iter().position(|known| text(&known.scope, &known.path) == wanted)
        {
            return id;
        }
        let runtime = located(&self.runtime, span);
        let slot = among_items(
            &scope,
            quote_spanned!(span=> #runtime::checked(#runtime::Slot::of(&#path))),
        );
        let (ty, name) = (self.tables.types.add(Origin::Given(slot)), last_word(path.clone()));
        self.tables.constants.push(NamedConstant { name, ..NamedConstant::new(ty, path, scope) });
        self.tables.constants.len() - 1
    }
}

fn last_word(path: TokenStream) -> String {
    path.into_iter().last().map(|last| last.to_string()).unwrap_or_default()
}
