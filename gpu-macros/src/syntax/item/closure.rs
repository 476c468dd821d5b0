//! Reads `gpu!(|i| ..)` and `device_fn!(|x| ..)`.

use crate::syntax::names::capture::Capture;
use crate::syntax::refusal::{ASYNC, Errors};
use crate::syntax::tree::grouping::{Regroup, with_bare_blocks};
use crate::syntax::tree::{bare, limits};
use crate::syntax::{Checked, lower};
use proc_macro2::{TokenStream, TokenTree};
use quote::quote;
use syn::visit_mut::VisitMut;

/// A closure macro whose input could be read, whatever its closure holds.
pub struct Closure<Body> {
    /// The path of the runtime's hidden module.
    pub runtime: TokenStream,
    pub body: Result<Body, Errors>,
}

pub struct ClosureBody {
    pub checked: Checked,
    pub captures: Vec<Capture>,
    /// The pattern of each id, without its type.
    pub ids: Vec<TokenStream>,
}

pub struct DeviceFnBody {
    pub checked: Checked,
    pub captures: Vec<Capture>,
    /// The closure, with a variable in the place of each capture.
    pub closure: TokenStream,
}

pub fn closure(input: TokenStream) -> Closure<ClosureBody> {
    read(input, closure_body)
}

pub fn device_fn(input: TokenStream) -> Closure<DeviceFnBody> {
    read(input, device_fn_body)
}

/// The input is the runtime's `$crate`, then the user's closure.
fn read<Body>(
    input: TokenStream,
    lower: fn(syn::Expr, &TokenStream) -> Result<Body, Errors>,
) -> Closure<Body> {
    let mut tokens = input.into_iter();
    let root: Option<TokenTree> = tokens.next();
    let runtime = quote!(#root::__private);
    Closure { body: parse_argument(tokens.collect()).and_then(|it| lower(it, &runtime)), runtime }
}

fn device_fn_body(expr: syn::Expr, runtime: &TokenStream) -> Result<DeviceFnBody, Errors> {
    let syn::Expr::Closure(closure) = bare(&expr) else {
        let usage = "`device_fn!` takes a closure, as in `device_fn!(|x: f32| helper(x))`";
        return Err(syn::Error::new_spanned(expr, usage).into());
    };
    let (checked, captures, closure) = lower::function::device_fn(closure.clone(), runtime)?;
    Ok(DeviceFnBody { checked, captures, closure })
}

fn closure_body(expr: syn::Expr, runtime: &TokenStream) -> Result<ClosureBody, Errors> {
    let usage =
        "`gpu!` takes a closure over one to three ids, as in `gpu!(|i| ..)` or `gpu!(|x, y| ..)`";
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
fn parse_argument(tokens: TokenStream) -> Result<syn::Expr, Errors> {
    limits::check(tokens.clone())?;
    let parser = |input: syn::parse::ParseStream| {
        let expr: syn::Expr = input.parse()?;
        input.parse::<Option<syn::Token![,]>>().map(|_| expr)
    };
    let mut expr = syn::parse::Parser::parse2(parser, with_bare_blocks(tokens))?;
    Regroup.visit_expr_mut(&mut expr);
    Ok(expr)
}
