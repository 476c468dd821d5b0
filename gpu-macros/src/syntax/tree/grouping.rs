//! Groups the tree as rustc would, before anything else reads it.
//!
//! In `macro_rules!`, `$sum * 2` has invisible brackets round `$sum`, which rustc forgets once the tokens
//! have been through a procedural macro. And syn takes a last `matches! { .. }` for a statement, where it is its block's value.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::ToTokens;
use syn::punctuated::Punctuated;
use syn::visit_mut::{self, VisitMut};

/// A `$block` can be a statement with no `;`, which syn sees only without the invisible brackets.
pub fn with_bare_blocks(tokens: TokenStream) -> TokenStream {
    let bare = |token| {
        let TokenTree::Group(group) = token else { return token };
        let inner = with_bare_blocks(group.stream());
        match (group.delimiter(), &inner.clone().into_iter().take(2).collect::<Vec<_>>()[..]) {
            (Delimiter::None, [TokenTree::Group(block)])
                if block.delimiter() == Delimiter::Brace =>
            {
                block.clone().into()
            }
            _ if !has_invisible(group.stream()) => group.into(),
            (delimiter, _) => {
                let mut rebuilt = proc_macro2::Group::new(delimiter, inner);
                rebuilt.set_span(group.span());
                rebuilt.into()
            }
        }
    };
    tokens.into_iter().map(bare).collect()
}

pub struct Regroup;

impl VisitMut for Regroup {
    fn visit_expr_mut(&mut self, expr: &mut syn::Expr) {
        use syn::Expr as E;
        visit_mut::visit_expr_mut(self, expr);
        if let E::Group(group) = expr
            && !matches!(
                *group.expr,
                E::Lit(_) | E::Path(_) | E::Paren(_) | E::ForLoop(_) | E::Let(_)
            )
        {
            let inner = std::mem::replace(&mut *group.expr, E::PLACEHOLDER);
            *expr = E::Paren(syn::ExprParen {
                attrs: Vec::new(),
                paren_token: Default::default(),
                expr: Box::new(inner),
            });
        }
    }

    fn visit_block_mut(&mut self, block: &mut syn::Block) {
        if let Some(last) = block.stmts.last_mut()
            && let syn::Stmt::Macro(syn::StmtMacro { attrs, mac, semi_token: None }) = last
        {
            let call = syn::ExprMacro { attrs: std::mem::take(attrs), mac: mac.clone() };
            *last = syn::Stmt::Expr(syn::Expr::Macro(call), None);
        }
        visit_mut::visit_block_mut(self, block);
    }

    fn visit_macro_mut(&mut self, mac: &mut syn::Macro) {
        let parser = Punctuated::<syn::Expr, syn::Token![,]>::parse_terminated;
        if has_invisible(mac.tokens.clone())
            && let Ok(mut arguments) = mac.parse_body_with(parser)
        {
            arguments.iter_mut().for_each(|argument| self.visit_expr_mut(argument));
            mac.tokens = arguments.to_token_stream();
        }
    }
}

fn has_invisible(tokens: TokenStream) -> bool {
    tokens.into_iter().any(|token| {
        matches!(token, TokenTree::Group(it) if it.delimiter() == Delimiter::None || has_invisible(it.stream()))
    })
}
