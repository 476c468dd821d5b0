//! Lowers the constants and statics that a body names.

use super::lower::{Lower, bare};
use super::place::chain_root;
use super::refusal;
use super::scope::among_items;
use super::witness::located;
use crate::ir::{NamedConstant, Origin, Place, Root};
use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;

/// The first identifier among the tokens that is `wanted`.
pub fn find_ident(
    tokens: TokenStream,
    wanted: &impl Fn(&syn::Ident) -> bool,
) -> Option<syn::Ident> {
    tokens.into_iter().find_map(|token| match token {
        TokenTree::Ident(ident) => wanted(&ident).then_some(ident),
        TokenTree::Group(group) => find_ident(group.stream(), wanted),
        _ => None,
    })
}

impl Lower {
    /// An array `is_table` if it is used in place. It may then be behind a reference.
    pub fn constant_place(&mut self, node: &syn::Expr, is_table: bool) -> Option<Place> {
        let first = chain_root(node).and_then(|root| root.path.segments.first());
        if let Some(message) = first.and_then(|first| refusal::name(&first.ident.to_string())) {
            return self.refuse(node, message);
        }
        let (path, span) = (bare(node).to_token_stream(), node.span());
        let is_generic = find_ident(path.clone(), &|it| self.generic_names.contains(it)).is_some();
        let runtime = located(&self.runtime, span);
        let is_borrowed = is_table && !is_generic;
        let value = match is_borrowed {
            true => quote_spanned!(span=> (*{
                use #runtime::Table as _;
                #path.__slice().first_chunk::<{ #path.len() }>().unwrap()
            })),
            false => path.clone(),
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
        self.tables.constants.push(NamedConstant {
            name,
            ty,
            path,
            scope,
            is_table: false,
            is_borrowed: false,
            holders: Vec::new(),
        });
        self.tables.constants.len() - 1
    }
}

fn last_word(path: TokenStream) -> String {
    path.into_iter().last().map(|last| last.to_string()).unwrap_or_default()
}
