//! Keeps the precedence of expressions that `macro_rules!` has substituted.
//!
//! `$sum * 2` has invisible brackets round `$sum`, which rustc forgets once the tokens have been
//! through a procedural macro. They are made visible before anything else reads the tree.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::ToTokens;
use syn::punctuated::Punctuated;
use syn::visit_mut::{self, VisitMut};

pub struct ShowBrackets;

impl VisitMut for ShowBrackets {
    fn visit_expr_mut(&mut self, expr: &mut syn::Expr) {
        use syn::Expr as E;
        visit_mut::visit_expr_mut(self, expr);
        if let E::Group(group) = expr
            && !matches!(*group.expr, E::Lit(_) | E::Path(_) | E::Paren(_) | E::ForLoop(_) | E::Let(_))
        {
            let inner = std::mem::replace(&mut *group.expr, E::PLACEHOLDER);
            *expr = E::Paren(syn::ExprParen { attrs: Vec::new(), paren_token: Default::default(), expr: Box::new(inner) });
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
