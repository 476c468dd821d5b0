//! Reads the methods of `Index`, `IndexMut`, `Sum` and `Product` as functions that kernels can call:
//! ones that give no reference into their receiver, and take no iterator.

use crate::syntax::refusal::Errors;
use crate::syntax::tree::{Part, Parts, bare, find_ident, ident_of};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::parse_quote;
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};

/// A function that stands for a part of what the method does.
pub struct Derived {
    /// The name of its marker in the runtime's `op`.
    pub op: String,
    pub signature: syn::Signature,
    pub body: syn::Block,
}

/// Changes each expression that can be a function's result.
struct Results<'a>(&'a dyn Fn(&syn::Expr) -> syn::Expr);

impl Results<'_> {
    fn block(&self, block: &mut syn::Block) {
        if let Some(syn::Stmt::Expr(last, None)) = block.stmts.last_mut() {
            self.expr(last);
        }
    }

    fn expr(&self, expr: &mut syn::Expr) {
        match expr {
            syn::Expr::Block(it) => self.block(&mut it.block),
            syn::Expr::Paren(it) => self.expr(&mut it.expr),
            syn::Expr::Match(it) => it.arms.iter_mut().for_each(|arm| self.expr(&mut arm.body)),
            syn::Expr::If(it) => {
                self.block(&mut it.then_branch);
                it.else_branch.iter_mut().for_each(|it| self.expr(&mut it.1));
            }
            syn::Expr::Return(_) | syn::Expr::Macro(_) | syn::Expr::Loop(_) => {}
            other => *other = self.0(other),
        }
    }

    fn applied(mut self, body: &syn::Block) -> syn::Block {
        let mut body = body.clone();
        self.visit_block_mut(&mut body);
        self.block(&mut body);
        body
    }
}

impl VisitMut for Results<'_> {
    fn visit_expr_mut(&mut self, it: &mut syn::Expr) {
        match it {
            syn::Expr::Closure(_) => {}
            syn::Expr::Return(syn::ExprReturn { expr: Some(result), .. }) => self.expr(result),
            _ => visit_mut::visit_expr_mut(self, it),
        }
    }
}

/// The place that a reference leads to.
fn place(reference: &syn::Expr) -> syn::Expr {
    match reference {
        syn::Expr::Reference(it) => (*it.expr).clone(),
        other => syn::parse_quote_spanned!(other.span()=> *(#other)),
    }
}

fn refuse_effects(body: &syn::Block, errors: &mut Errors) {
    let message = "kernels may run `index_mut` once to read and once to write, so it cannot assign; move this to a method";
    Parts(&mut |part| {
        if let Part::Expr(
            it @ (syn::Expr::Assign(syn::ExprAssign { left, .. })
            | syn::Expr::Binary(syn::ExprBinary { left, .. })),
        ) = part
        {
            let symbol = if let syn::Expr::Binary(it) = it {
                it.op.to_token_stream().to_string()
            } else {
                "=".to_owned()
            };
            let assigns =
                symbol.ends_with('=') && !["==", "!=", "<=", ">="].contains(&symbol.as_str());
            if assigns && ident_of(left).is_none() {
                errors.add(it, message);
            }
        }
    })
    .visit_block_mut(&mut body.clone());
}

/// `index` gives a copy of the element. `index_mut` gives one too, and has a second form that stores
/// a value there. An output that is a slice stays a reference, and that form does nothing.
pub fn of_index(
    method: &syn::ImplItemFn,
    output: &TokenStream,
    is_slice: bool,
    runtime: &TokenStream,
    errors: &mut Errors,
) -> Vec<Derived> {
    let (name, inputs) = (&method.sig.ident, &method.sig.inputs);
    let (signature, body) = match is_slice {
        true => (method.sig.clone(), method.block.clone()),
        false => {
            (parse_quote!(fn #name(#inputs) -> #output), Results(&place).applied(&method.block))
        }
    };
    let mut all = vec![Derived { op: name.to_string(), signature, body }];
    if name == "index_mut" {
        refuse_effects(&method.block, errors);
        let (inputs, value) =
            (inputs.iter(), syn::Ident::new("__value", proc_macro2::Span::call_site()));
        let store = |it: &syn::Expr| {
            let place = place(it);
            syn::parse_quote_spanned!(it.span()=> #place = #value)
        };
        let (ty, body) = match is_slice {
            true => (quote!(#runtime::AsValue<#output>), parse_quote!({})),
            false => (output.clone(), Results(&store).applied(&method.block)),
        };
        all.push(Derived {
            op: "set".to_owned(),
            signature: parse_quote!(fn #name(#(#inputs,)* #value: #ty)),
            body,
        });
    }
    all
}

/// `sum` or `product`, as the value that it starts from and the step that takes one item.
pub fn of_total(method: &syn::ImplItemFn, item: &TokenStream, errors: &mut Errors) -> Vec<Derived> {
    let name = &method.sig.ident;
    let Some((start, step)) = start_and_step(method) else {
        let message = format!(
            "kernels can follow `{name}` only if it is `iter.fold(start, |total, item| ..)`, or `let mut total = start; for item in iter {{ .. }} total`; write it so"
        );
        errors.add(name, message);
        return Vec::new();
    };
    let signature: syn::Signature = parse_quote!(fn #name(__total: Self, __item: #item) -> Self);
    vec![
        Derived {
            op: format!("{name}_start"),
            signature: signature.clone(),
            body: parse_quote!({ #start }),
        },
        Derived { op: name.to_string(), signature, body: parse_quote!({ #step }) },
    ]
}

fn start_and_step(method: &syn::ImplItemFn) -> Option<(TokenStream, TokenStream)> {
    let syn::FnArg::Typed(syn::PatType { pat, .. }) = method.sig.inputs.first()? else {
        return None;
    };
    let syn::Pat::Ident(syn::PatIdent { ident: iterator, .. }) = &**pat else { return None };
    // The item, with its type, once it has been through what the iterator is written with.
    let given = |source: &syn::Expr| match bare(source) {
        syn::Expr::MethodCall(it)
            if (it.method == "copied" || it.method == "cloned")
                && ident_of(&it.receiver) == Some(iterator) =>
        {
            Some(quote!(*__item))
        }
        other => (ident_of(other) == Some(iterator)).then(|| quote!(__item)),
    };
    let (start, step) = match &method.block.stmts[..] {
        [syn::Stmt::Expr(syn::Expr::MethodCall(fold), None)]
            if fold.method == "fold" && fold.args.len() == 2 =>
        {
            let (item, start) = (given(&fold.receiver)?, fold.args[0].to_token_stream());
            match bare(&fold.args[1]) {
                syn::Expr::Closure(syn::ExprClosure { inputs, body, .. }) if inputs.len() == 2 => {
                    let (total, own) = (&inputs[0], &inputs[1]);
                    (start, quote!(let #total = __total; let #own = #item; #body))
                }
                function => (start, quote!(#function(__total, #item))),
            }
        }
        [
            syn::Stmt::Local(total),
            syn::Stmt::Expr(syn::Expr::ForLoop(each), _),
            syn::Stmt::Expr(result, None),
        ] => {
            let (item, start, pattern) =
                (given(&each.expr)?, &total.init.as_ref()?.expr, &total.pat);
            let (own, body) = (&each.pat, &each.body);
            let is_total = ident_of(result)
                .is_some_and(|name| find_ident(quote!(#pattern), &|it| it == name).is_some());
            let returns = find_ident(quote!(#body), &|it| it == "return").is_some();
            (is_total && !returns).then(|| {
                (
                    quote!(#start),
                    quote!(let #pattern = __total; { let #own = #item; #body } #result),
                )
            })?
        }
        _ => return None,
    };
    find_ident(quote!(#start #step), &|it| it == iterator).is_none().then_some((start, step))
}
