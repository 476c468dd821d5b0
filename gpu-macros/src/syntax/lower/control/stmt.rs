//! Lowers blocks and the statements in them.

use super::pattern::Mode;
use crate::builder::Operand;
use crate::ir::Stmt;
use crate::syntax::lower::call::closure::Callable;
use crate::syntax::lower::expr::Wanted;
use crate::syntax::lower::{BodyKind, Lower};
use crate::syntax::names::scope::Binding;
use crate::syntax::refusal;
use crate::syntax::tree::{attribute, bare};
use quote::quote;
use std::rc::Rc;
use syn::spanned::Spanned;

impl Lower {
    pub fn block_operand(&mut self, block: &syn::Block) -> Option<Operand> {
        self.block_ending(block, Self::operand)
    }

    /// Lowers a block, with `last` for the expression that gives its value.
    pub fn block_ending(
        &mut self,
        block: &syn::Block,
        last: impl FnOnce(&mut Self, &syn::Expr) -> Option<Operand>,
    ) -> Option<Operand> {
        let mark = self.scope.mark();
        self.declare_items(block);
        let (leading, tail) = match block.stmts.split_last() {
            Some((syn::Stmt::Expr(tail, None), leading)) => (leading, Some(tail)),
            _ => (&block.stmts[..], None),
        };
        for stmt in leading {
            self.stmt(stmt);
        }
        let value = tail.and_then(|tail| {
            self.ir.comment(tail.span());
            refusal::conditional(tail, &mut self.errors);
            last(self, tail)
        });
        self.scope.leave(mark);
        value
    }

    /// Lowers a block whose value is not used.
    pub fn block_effects(&mut self, block: &syn::Block) {
        if let Some(unused) = self.block_operand(block) {
            self.ir.settled(unused);
        }
    }

    /// Items are in scope in the whole of their block.
    pub fn declare_items(&mut self, block: &syn::Block) {
        let mut items = quote!();
        for stmt in &block.stmts {
            let syn::Stmt::Item(item) = stmt else { continue };
            match item {
                syn::Item::Const(it) => self.scope.bind(&it.ident, Binding::Item),
                syn::Item::Use(_) | syn::Item::Type(_) => {}
                syn::Item::Fn(it) => {
                    let message = "functions cannot be declared inside kernels; move it out and \
                                   mark it `#[device]`";
                    self.errors.add(&it.sig.ident, message);
                    self.scope.bind(&it.sig.ident, Binding::Refused);
                }
                _ => self.errors.add_at(
                    item.span(),
                    "only `const`, `type` and `use` items can be declared inside kernels; move \
                     this out",
                ),
            }
            items.extend(quote!(#[allow(dead_code, unused_imports)] #item));
        }
        if !items.is_empty() {
            self.scope.add_items(items);
        }
    }

    pub fn stmt(&mut self, stmt: &syn::Stmt) {
        if let syn::Stmt::Item(_) = stmt {
            return;
        }
        self.ir.comment(stmt.span());
        refusal::conditional(stmt, &mut self.errors);
        let value = match stmt {
            syn::Stmt::Local(local) => return self.local(local),
            syn::Stmt::Expr(expr, _) => self.operand_for(expr, Wanted::Effect),
            syn::Stmt::Macro(it) => self.macro_call(&it.mac),
            syn::Stmt::Item(_) => None,
        };
        if let Some(unused) = value {
            self.ir.settled(unused);
        }
    }

    fn local(&mut self, local: &syn::Local) {
        if let Some(attr) = attribute(&local.attrs, "local") {
            return self.group_local(local, attr);
        }
        let Some(init) = &local.init else { return self.bind_irrefutable(&local.pat, None) };
        if let (syn::Expr::Closure(closure), syn::Pat::Ident(name)) = (bare(&init.expr), &local.pat)
        {
            let code = self.closure_code(closure).map(|it| Rc::new(Callable::Written(it)));
            return self.scope.bind(&name.ident, code.map_or(Binding::Refused, Binding::Callable));
        }
        if let syn::Pat::Ident(name) = &local.pat
            && self.is_iterator(&init.expr)
        {
            return self.bind_iterator(name, &init.expr);
        }
        let before = self.errors.count();
        let subject = self.subject(&init.expr, [&local.pat]);
        let otherwise = init
            .diverge
            .as_ref()
            .map(|(_, otherwise)| self.nested(|this| this.operand(otherwise)).0);
        match (subject.filter(|_| self.errors.count() == before), otherwise) {
            (None, _) => self.refuse_names(&local.pat),
            (Some(subject), None) => self.bind_to(&local.pat, subject),
            (Some(subject), Some(otherwise)) => {
                let matches = self.pattern(&local.pat, subject, Mode::REFUTABLE);
                self.ir.extend(matches.map(|it| Stmt::If(it, Vec::new(), otherwise)));
            }
        }
    }

    fn group_local(&mut self, local: &syn::Local, attr: &syn::Attribute) {
        let pattern = match &local.pat {
            syn::Pat::Type(it) => &*it.pat,
            other => other,
        };
        let declared = match pattern {
            _ if self.body_kind != BodyKind::WorkItem || self.nesting.expressions > 0 => {
                self.errors.refuse(
                    attr,
                    "a `#[local]` array must be declared at the top level of a work-item kernel's \
                 body; move it there",
                )
            }
            syn::Pat::Ident(it) => self.local_array(local, &it.ident),
            _ => self
                .errors
                .refuse(pattern, "give a `#[local]` array one name, as in `let mut tile`"),
        };
        if declared.is_none() {
            self.refuse_names(pattern);
        }
    }
}
