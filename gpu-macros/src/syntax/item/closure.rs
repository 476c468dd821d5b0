//! Reads `gpu!(|i| ..)`.

use crate::syntax::names::capture::Capture;
use crate::syntax::refusal::{ASYNC, Errors};
use crate::syntax::tree::grouping::{ShowBrackets, with_bare_blocks};
use crate::syntax::tree::{bare, limits};
use crate::syntax::{Checked, lower};
use proc_macro2::{TokenStream, TokenTree};
use quote::quote;
use syn::visit_mut::VisitMut;

pub struct Closure {
    /// The path of the runtime's hidden module.
    pub runtime: TokenStream,
    pub body: Result<ClosureBody, Errors>,
}

pub struct ClosureBody {
    pub checked: Checked,
    pub captures: Vec<Capture>,
    /// The pattern of each id, without its type.
    pub ids: Vec<TokenStream>,
}

/// The input is the runtime's `$crate`, then the user's closure.
pub fn closure(input: TokenStream) -> Closure {
    let mut tokens = input.into_iter();
    let root: Option<TokenTree> = tokens.next();
    let runtime = quote!(#root::__private);
    Closure { body: body(tokens.collect(), &runtime), runtime }
}

fn body(tokens: TokenStream, runtime: &TokenStream) -> Result<ClosureBody, Errors> {
    let usage =
        "`gpu!` takes a closure over one to three ids, as in `gpu!(|i| ..)` or `gpu!(|x, y| ..)`";
    limits::check(tokens.clone())?;
    let mut expr = parse_argument(with_bare_blocks(tokens))?;
    ShowBrackets.visit_expr_mut(&mut expr);
    let closure = match bare(&expr) {
        syn::Expr::Closure(it) if (1..=3).contains(&it.inputs.len()) => it,
        _ => return Err(syn::Error::new_spanned(expr, usage).into()),
    };
    if let Some(token) = closure.asyncness {
        return Err(syn::Error::new_spanned(token, ASYNC).into());
    }
    let mut block = match (*closure.body).clone() {
        syn::Expr::Block(it) if it.label.is_none() && it.attrs.is_empty() => it.block,
        body => {
            syn::Block { brace_token: Default::default(), stmts: vec![syn::Stmt::Expr(body, None)] }
        }
    };

    let ids = Vec::from_iter(&closure.inputs);
    let (checked, captures) = lower::function::closure(&ids, &mut block, runtime)?;
    Ok(ClosureBody { checked, captures, ids: ids.into_iter().map(untyped).collect() })
}

fn untyped(pattern: &syn::Pat) -> TokenStream {
    match pattern {
        syn::Pat::Type(it) => untyped(&it.pat),
        _ => quote!(#pattern),
    }
}

/// A macro's only argument.
pub fn parse_argument(tokens: TokenStream) -> syn::Result<syn::Expr> {
    let parser = |input: syn::parse::ParseStream| {
        let expr: syn::Expr = input.parse()?;
        input.parse::<Option<syn::Token![,]>>().map(|_| expr)
    };
    syn::parse::Parser::parse2(parser, tokens)
}
