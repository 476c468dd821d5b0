//! Lowers the declaration of a `#[local]` array, and checks that no item can change its start or length.

use crate::builder::{LocalArray, Start, dependencies};
use crate::ir::*;
use crate::syntax::lower::Lower;
use crate::syntax::lower::call::builtin::is_builtin;
use crate::syntax::names::scope::{Binding, among_items};
use crate::syntax::tree::{bare, called_name, find_ident};
use crate::syntax::witness::located;
use gpu_compiler::ScalarType;
use quote::{ToTokens, quote_spanned};
use syn::spanned::Spanned;

const USAGE: &str =
    "a `#[local]` array needs a constant value, as in `#[local] let mut tile = [0.0f32; 256];`";
const LENGTH: &str = "the length of a `#[local]` array can only come from constants, scalar \
                      parameters, `local_size` and the lengths of arrays; work it out on the \
                      host, and pass it";

fn holds_atomics(init: &syn::Expr) -> bool {
    find_ident(init.to_token_stream(), &|it| it.to_string().starts_with("Atomic")).is_some()
}

impl Lower {
    pub fn local_array(&mut self, local: &syn::Local, name: &syn::Ident) -> Option<()> {
        let Some(init) = local.init.as_ref().map(|it| bare(&it.expr)) else {
            return self.errors.refuse(local, USAGE);
        };
        let (is_atomic, mut len) = (holds_atomics(init), None);
        let (filling, (start, whole)) = match init {
            syn::Expr::Repeat(it) if self.varies_by_launch(&it.len) => {
                let (runtime, syn::ExprRepeat { expr, len: count, .. }) =
                    (located(&self.runtime, it.span()), it);
                let call: Box<syn::Expr> = Box::new(
                    syn::parse_quote_spanned!(it.span()=> #runtime::sized_at_launch(#expr, #count)),
                );
                let syn::Expr::Call(syn::ExprCall { args, .. }) = &*call else { return None };
                len = Some(self.length_at_launch(&args[1])?);
                let (filling, each) = self.constant_value(&args[0], is_atomic)?;
                self.confirm().without_a_check(called_name(&call)?);
                self.witness.replace(init, call);
                (filling, (Start::Each(each.clone()), each.ty))
            }
            syn::Expr::Repeat(it) if is_atomic => {
                self.witness.pass_over(&it.len);
                let (filling, each) = self.constant_value(&it.expr, true)?;
                let runtime = located(&self.runtime, it.span());
                let slot = quote_spanned!(it.span()=> #runtime::checked(#runtime::Slot::of_plain(|| #init)));
                let whole = self.ir.add_type(Origin::Given(among_items(self.scope.items(), slot)));
                (filling, (Start::Each(each), whole))
            }
            _ => match self.constant_value(init, is_atomic)? {
                (filling, Expr { ty, kind: ExprKind::Repeat(each) }) => {
                    (filling, (Start::Each(*each), ty))
                }
                (filling, whole @ Expr { ty, kind: ExprKind::Array(_) | ExprKind::Const(_) }) => {
                    (filling, (Start::Whole(whole), ty))
                }
                _ => return self.errors.refuse(init, USAGE),
            },
        };
        let array = self.ir.add_local_array(
            name.to_string(),
            LocalArray { whole, len, filling, start, is_atomic },
            local.span(),
        );
        self.scope.bind(name, Binding::Array(array));
        Some(())
    }

    fn varies_by_launch(&self, len: &syn::Expr) -> bool {
        let is_variable = |name: &syn::Ident| {
            self.scope.find_spelling(name).is_some_and(|it| !matches!(it.0, Binding::Item))
        };
        find_ident(len.to_token_stream(), &|it| is_builtin(it) || is_variable(it)).is_some()
    }

    /// What the setup runs for a length, and the variable that it leaves that in.
    fn length_at_launch(&mut self, node: &syn::Expr) -> Option<(Block, VarId)> {
        let before = self.errors.count();
        let (mut own, len) = self.nested(|this| this.typed(node, ScalarType::Usize));
        let var = self.ir.add_variable(len.ty);
        own.push(Stmt::Let(var, Some(len)));
        let mut computing =
            [dependencies(self.ir.since(0), &mut variables_used(&own)), own].concat();
        let is_local = |array: &ArrayRef| matches!(array, ArrayRef::Param(id) if matches!(self.ir.array(*id).role, Role::Local(_)));
        let needs_an_item = |part: &Expr| match &part.kind {
            ExprKind::Id(id, _) => *id != Id::LocalSize,
            ExprKind::Len(array) => is_local(array),
            ExprKind::Load(element) => matches!(element.array, ArrayRef::Param(_)),
            _ => false,
        };
        let is_for_the_host = !any_stmt(&computing, &|stmt| {
            matches!(stmt, Stmt::Atomic(_) | Stmt::Accumulate(..) | Stmt::Bin(..) | Stmt::Return(_))
                || stmt.has_barrier()
                || stmt.arrays().iter().any(|it| matches!(it.0, ArrayRef::Param(_)))
                || stmt.exprs().iter().any(|it| it.any(&needs_an_item))
        }) && variables_changed(&computing).is_empty();
        if self.errors.count() > before {
            return None;
        } else if !is_for_the_host {
            return self.errors.refuse(node, LENGTH);
        }
        let var = self.ir.rename(&mut computing).variable(var);
        Some((computing, var))
    }

    /// Lowers a value that comes only from constants and scalar parameters. Atomics give their plain values.
    fn constant_value(&mut self, node: &syn::Expr, is_atomic: bool) -> Option<(Block, Expr)> {
        if is_atomic {
            if self.varies_by_launch(node) {
                return self.errors.refuse(node, USAGE);
            }
            self.witness.pass_over(node);
            let runtime = located(&self.runtime, node.span());
            let id = self.constant(
                quote_spanned!(node.span()=> #runtime::Atomics::into_plain(#node)),
                node.span(),
            );
            return Some((Block::new(), self.ir.read_constant(id)));
        }
        let before = self.errors.count();
        let (computing, value) = self.nested(|this| this.expr(node));
        let (value, own) =
            (value.filter(|_| self.errors.count() == before)?, variables_declared(&computing));
        let is_constant = |part: &Expr| match part.kind {
            ExprKind::Var(var) => {
                own.contains(&var) || self.ir.function().value_params().any(|it| it == var)
            }
            ExprKind::Id(..) | ExprKind::Len(_) | ExprKind::Load(_) => false,
            _ => true,
        };
        let has_effects = !variables_changed(&computing).is_empty()
            || any_stmt(&computing, &|stmt| {
                !matches!(
                    stmt,
                    Stmt::Comment(_)
                        | Stmt::Let(..)
                        | Stmt::Call(_)
                        | Stmt::If(..)
                        | Stmt::Assign(..)
                ) || !stmt.arrays().is_empty()
                    || !stmt.exprs().iter().all(|it| it.all(&is_constant))
            });
        if has_effects || !value.all(&is_constant) {
            self.errors.refuse(node, USAGE)
        } else {
            Some((computing, value))
        }
    }
}
