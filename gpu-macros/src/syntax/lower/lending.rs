//! Finds the parameters that a kernel may lend to a helper, ahead of lowering its body.

use super::expr::option;
use super::iterator::{ADAPTORS, CONSUMERS};
use crate::syntax::tree::{Part, Parts, bare, dereferenced, find_ident, ident_of, is_among};
use proc_macro2::Ident;
use quote::ToTokens;
use syn::visit_mut::VisitMut;

/// The parameters that are an argument or a field, are borrowed mutably, or are named in a closure that a helper
/// may call. It goes by spelling, so a local of the same name counts too.
pub fn lent_parameters(function: &mut syn::ItemFn) -> Vec<Ident> {
    let names = function.sig.inputs.iter().filter_map(|input| match input {
        syn::FnArg::Typed(syn::PatType { pat, .. }) => match &**pat {
            syn::Pat::Ident(it) => Some(it.ident.clone()),
            _ => None,
        },
        syn::FnArg::Receiver(_) => None,
    });
    let (names, mut lent, mut inlined) = (Vec::from_iter(names), Vec::new(), Vec::new());
    let mut visit = |part: Part| {
        let Part::Expr(node) = part else { return };
        match node {
            syn::Expr::Call(it) => lent.extend(it.args.iter().filter_map(ident_of).cloned()),
            // Lowering writes out the closures of iterators and of `Option` where they stand.
            syn::Expr::MethodCall(it)
                if [&ADAPTORS[..], &CONSUMERS, &option::METHODS]
                    .iter()
                    .any(|all| is_among(all, it)) =>
            {
                inlined.extend(it.args.iter().map(|it| std::ptr::from_ref(bare(it))))
            }
            syn::Expr::MethodCall(it) => lent.extend(it.args.iter().filter_map(ident_of).cloned()),
            syn::Expr::Struct(it) => {
                lent.extend(it.fields.iter().filter_map(|it| ident_of(&it.expr)).cloned())
            }
            syn::Expr::Reference(it) if it.mutability.is_some() => {
                lent.extend(root(&it.expr).cloned())
            }
            syn::Expr::Closure(it) if !inlined.contains(&std::ptr::from_ref(node)) => {
                let named = |name| find_ident(it.body.to_token_stream(), &|word| word == name);
                lent.extend(names.iter().filter_map(named))
            }
            _ => {}
        }
    };
    Parts(&mut visit).visit_block_mut(&mut function.block);
    names.iter().filter(|it| lent.contains(it)).cloned().collect()
}

/// The name that a place starts from.
fn root(place: &syn::Expr) -> Option<&Ident> {
    match bare(place) {
        syn::Expr::Index(it) => root(&it.expr),
        syn::Expr::Field(it) => root(&it.base),
        other => ident_of(other).or_else(|| root(dereferenced(other)?)),
    }
}
