//! Lowers `#[local]` arrays, which a group's items fill together ahead of the body.

use crate::ir::*;
use crate::syntax::lower::Lower;
use crate::syntax::lower::control::layout::dependencies;
use crate::syntax::names::scope::{Binding, among_items};
use crate::syntax::tree::{bare, called_name, find_ident};
use crate::syntax::witness::located;
use gpu_compiler::ScalarType;
use proc_macro2::Span;
use quote::{ToTokens, quote_spanned};
use syn::spanned::Spanned;

const USAGE: &str =
    "a `#[local]` array needs a constant value, as in `#[local] let mut tile = [0.0f32; 256];`";
const LENGTH: &str = "the length of a `#[local]` array can only come from constants, scalar \
                      parameters, `local_size` and the lengths of arrays; work it out on the \
                      host, and pass it";

/// What an array starts as.
enum Start {
    Each(Expr),
    Whole(Expr),
}

fn holds_atomics(init: &syn::Expr) -> bool {
    find_ident(init.to_token_stream(), &|it| it.to_string().starts_with("Atomic")).is_some()
}

impl Lower {
    pub fn local_array(&mut self, local: &syn::Local, name: &syn::Ident) -> Option<()> {
        let Some(init) = local.init.as_ref().map(|it| bare(&it.expr)) else {
            return self.refuse(local, USAGE);
        };
        let (is_atomic, mut len) = (holds_atomics(init), None);
        let (mut filling, (start, whole)) = match init {
            syn::Expr::Repeat(it) if self.varies_by_launch(&it.len) => {
                let (runtime, syn::ExprRepeat { expr, len: count, .. }) =
                    (located(&self.runtime, it.span()), it);
                let call: Box<syn::Expr> = Box::new(
                    syn::parse_quote_spanned!(it.span()=> #runtime::sized_at_launch(#expr, #count)),
                );
                let syn::Expr::Call(syn::ExprCall { args, .. }) = &*call else { return None };
                len = Some(self.length_at_launch(&args[1])?);
                let (filling, each) = self.constant_value(&args[0], is_atomic)?;
                self.confirm_otherwise(called_name(&call)?);
                self.edits.replace(init, call);
                (filling, (Start::Each(each.clone()), each.ty))
            }
            syn::Expr::Repeat(it) if is_atomic => {
                self.edits.pass_over(&it.len);
                let (filling, each) = self.constant_value(&it.expr, true)?;
                let runtime = located(&self.runtime, it.span());
                let slot = quote_spanned!(it.span()=> #runtime::checked(#runtime::Slot::of_plain(|| #init)));
                let whole =
                    self.tables.types.add(Origin::Given(among_items(self.scope.items(), slot)));
                (filling, (Start::Each(each), whole))
            }
            _ => match self.constant_value(init, is_atomic)? {
                (filling, Expr { ty, kind: ExprKind::Repeat(each) }) => {
                    (filling, (Start::Each(*each), ty))
                }
                (filling, whole @ Expr { ty, kind: ExprKind::Array(_) | ExprKind::Const(_) }) => {
                    (filling, (Start::Whole(whole), ty))
                }
                _ => return self.refuse(init, USAGE),
            },
        };
        let element = if len.is_some() { whole } else { self.derived(whole, "element") };
        let array = self.function.add_array(name.to_string(), element, Role::Local(whole));
        if let Some((computing, var)) = len {
            let setup = self.function.setup.get_or_insert_default();
            setup.body.extend(computing);
            setup.exports.push(var);
            setup.sized.push(array);
            self.function.params.push(Param::Value(var));
        }
        filling.extend(self.nested(|this| this.fill(array, start, local.span())).0);
        self.group_start.extend(filling);
        self.local_atomics.extend(is_atomic.then_some(array));
        self.scope.bind(name, Binding::Array(array));
        Some(())
    }

    fn varies_by_launch(&self, len: &syn::Expr) -> bool {
        let is_variable = |name: &syn::Ident| {
            self.scope.find_spelling(name).is_some_and(|it| !matches!(it.0, Binding::Item))
        };
        find_ident(len.to_token_stream(), &|it| {
            crate::syntax::lower::call::builtin::is_builtin(it) || is_variable(it)
        })
        .is_some()
    }

    /// What the setup runs for a length, and the variable that it leaves that in.
    fn length_at_launch(&mut self, node: &syn::Expr) -> Option<(Block, VarId)> {
        let before = self.refusals();
        let (mut own, len) = self.nested(|this| this.typed(node, ScalarType::Usize));
        let var = self.function.add_variable(None, len.ty, false);
        own.push(Stmt::Let(var, Some(len)));
        let mut computing = [dependencies(&self.block, &mut variables_used(&own)), own].concat();
        let is_local = |array: &ArrayRef| matches!(array, ArrayRef::Param(id) if matches!(self.function.arrays[*id].role, Role::Local(_)));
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
        if self.refusals() > before {
            return None;
        } else if !is_for_the_host {
            return self.refuse(node, LENGTH);
        }
        let var = Fresh::rename(&mut self.function, &mut computing).variable(var);
        Some((computing, var))
    }

    /// Lowers a value that no item or launch can change. Atomics give their plain values.
    fn constant_value(&mut self, node: &syn::Expr, is_atomic: bool) -> Option<(Block, Expr)> {
        if is_atomic {
            if self.varies_by_launch(node) {
                return self.refuse(node, USAGE);
            }
            self.edits.pass_over(node);
            let runtime = located(&self.runtime, node.span());
            let id = self.constant(
                quote_spanned!(node.span()=> #runtime::Atomics::into_plain(#node)),
                node.span(),
            );
            return Some((
                Block::new(),
                Expr::new(self.tables.constants[id].ty, ExprKind::Const(id)),
            ));
        }
        let before = self.refusals();
        let (computing, value) = self.nested(|this| this.expr(node));
        let (value, own) =
            (value.filter(|_| self.refusals() == before)?, variables_declared(&computing));
        let is_constant = |part: &Expr| match part.kind {
            ExprKind::Var(var) => own.contains(&var),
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
            self.refuse(node, USAGE)
        } else {
            Some((computing, value))
        }
    }

    fn fill(&mut self, array: ArrayId, start: Start, span: Span) {
        let (element, usize) =
            (self.function.arrays[array].element, self.known_type(ScalarType::Usize));
        let var = self.function.add_variable(None, usize, false);
        let index = self.function.read(var);
        let value = match start {
            Start::Each(each) => each,
            Start::Whole(whole) => {
                let whole = ArrayRef::Place(self.temporary(whole.ty, Some(whole)));
                self.element_at(whole, element, index.clone(), span).load()
            }
        };
        self.unify(element, value.ty);
        let [rank, items] = self.rank_and_items().map(|it| self.settle(it));
        let end = Expr::new(usize, ExprKind::Len(ArrayRef::Param(array)));
        let steps = Steps { step: Some(items), ..Steps::range(var, rank, end) };
        let target = self.element_at(ArrayRef::Param(array), element, index, span);
        self.block.push(Stmt::For(steps, vec![Stmt::Store(target, value)]));
    }

    /// What the kernel may do with an array.
    pub fn role(&self, array: ArrayId) -> Role {
        if self.local_atomics.contains(&array) {
            Role::Atomic
        } else {
            self.function.arrays[array].role
        }
    }
}
