//! Keeps a shared loop in vectors when what follows it cannot be, as with `exp` after a product.
//!
//! LLVM vectorises straight code backwards from its stores. If the lanes' results go to calls
//! instead, the loop that made them stays scalar. So they are stored first, in a copy.

use super::lanes::is_region;
use super::{Width, Writer, summary, variable};
use crate::ir::{
    Expr, ExprKind, Op, Stmt, VarId, any_stmt, each_expr, variables_changed, variables_declared,
    variables_used,
};
use crate::operations::Primitive;
use proc_macro2::TokenStream;
use quote::quote;

/// Whether the standard library computes it in a function, one value at a time.
fn is_library_call(expr: &Expr) -> bool {
    use Primitive::*;
    let ExprKind::Op(Op { primitive, .. }) = &expr.kind else { return false };
    [cbrt, exp, exp2, exp_m1, ln, ln_1p, log, log2, log10, powf, hypot, atan2]
        .iter()
        .chain(&[sin, cos, tan, asin, acos, atan, sinh, cosh, tanh, asinh, acosh, atanh])
        .any(|it| it == primitive)
}

impl Writer<'_> {
    /// What to put after the statement at `position`: copies of its results, if they need them.
    pub fn copied_results(&self, block: &[Stmt], position: usize) -> Option<TokenStream> {
        if self.width != Width::Simd || self.is_in_lane {
            return None;
        }
        let (done, rest) = block.split_at(position + 1);
        let (results, has_shared_loop): (Vec<VarId>, _) = match &block[position] {
            Stmt::For(_, body) | Stmt::While(_, body) if any_stmt(body, &is_region) => {
                // A copy hides the variable only to the end of this block.
                let local = variables_declared(done);
                let changed = variables_changed(body);
                (changed.iter().copied().filter(|var| local.contains(var)).collect(), quote!(true))
            }
            Stmt::Lanes(region) => match region.last()? {
                Stmt::Call(call) if call.is_joined() => {
                    let summary = summary(call.callee);
                    (vec![call.result?], quote!(#summary.shares_a_loop))
                }
                _ => return None,
            },
            _ => return None,
        };
        let epilogue = &rest[..rest.iter().take_while(|stmt| !stmt.is_loop()).count()];
        // A helper may hide such a call. In an outer loop, a needless copy would cost too much.
        let mut calls = !self.is_in_loop && any_stmt(epilogue, &|it| matches!(it, Stmt::Call(_)));
        each_expr(epilogue, &mut |expr| calls |= is_library_call(expr));

        let used = variables_used(epilogue);
        let copied = results.into_iter().filter(|var| {
            calls
                && used.contains(var)
                && self.carried.contains(var)
                && !self.addressed.contains(var)
        });
        let names = copied.map(variable);
        Some(quote!(#(
            let mut #names = if const { #has_shared_loop } { ::core::hint::black_box(#names) } else { #names };
        )*))
    }
}
