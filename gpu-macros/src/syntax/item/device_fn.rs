//! Reads `device_fn!(|x| ..)`.

use crate::syntax::names::capture::Capture;
use crate::syntax::refusal::Errors;
use crate::syntax::tree::grouping::{ShowBrackets, with_bare_blocks};
use crate::syntax::tree::{bare, limits};
use crate::syntax::{Checked, lower};
use proc_macro2::{TokenStream, TokenTree};
use quote::quote;
use syn::visit_mut::VisitMut;

pub struct DeviceFn {
    /// The path of the runtime's hidden module.
    pub runtime: TokenStream,
    pub body: Result<DeviceFnBody, Errors>,
}

pub struct DeviceFnBody {
    pub checked: Checked,
    pub captures: Vec<Capture>,
    /// The closure, with a variable in the place of each capture.
    pub closure: TokenStream,
}

/// The input is the runtime's `$crate`, then the user's closure.
pub fn device_fn(input: TokenStream) -> DeviceFn {
    let mut tokens = input.into_iter();
    let root: Option<TokenTree> = tokens.next();
    let runtime = quote!(#root::__private);
    DeviceFn { body: body(tokens.collect(), &runtime), runtime }
}

fn body(tokens: TokenStream, runtime: &TokenStream) -> Result<DeviceFnBody, Errors> {
    limits::check(tokens.clone())?;
    let mut expr = super::closure::parse_argument(with_bare_blocks(tokens))?;
    ShowBrackets.visit_expr_mut(&mut expr);
    let syn::Expr::Closure(closure) = bare(&expr) else {
        let usage = "`device_fn!` takes a closure, as in `device_fn!(|x: f32| helper(x))`";
        return Err(syn::Error::new_spanned(expr, usage).into());
    };
    let (checked, captures, closure) = lower::function::device_fn(closure.clone(), runtime)?;
    Ok(DeviceFnBody { checked, captures, closure })
}
