//! Keeps the precedence of expressions that `macro_rules!` has substituted.
//!
//! `$sum * 2` has invisible brackets round `$sum`, which rustc forgets once the tokens have been
//! through a procedural macro. They are made visible before anything else reads the tree.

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

pub struct ShowBrackets;

impl VisitMut for ShowBrackets {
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
