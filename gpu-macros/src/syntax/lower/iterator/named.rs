//! Lowers a range or an iterator that a `let` gives a name, and the uses of that name.

use super::{ADAPTORS, Chain, Purpose};
use crate::ir::Expr;
use crate::syntax::lower::{BodyKind, Lower};
use crate::syntax::names::scope::{Binding, Scope};
use crate::syntax::tree::{bare, is_among, range_bounds};
use crate::syntax::witness::address;
use std::cell::Cell;
use std::collections::HashMap;
use std::rc::Rc;

pub enum Named {
    /// Each use lowers it again, with the bounds that it had.
    Range(&'static syn::Expr),
    /// Its only use takes it. It says whether a setup has made it.
    Chain(Cell<Option<Box<Chain<'static>>>>, bool),
}

/// What the `let`s of ranges and iterators have left for later, by the addresses of nodes.
#[derive(Default)]
pub struct Deferred {
    bounds: HashMap<usize, Expr>,
    /// The names that each adaptor's function was written among.
    scopes: HashMap<usize, Rc<Scope>>,
}

impl Deferred {
    pub fn bound(&self, node: &syn::Expr) -> Option<Expr> {
        self.bounds.get(&address(node)).cloned()
    }
}

impl Lower {
    pub fn bind_iterator(&mut self, name: &syn::PatIdent, node: &syn::Expr) {
        // SAFETY: a body outlives its lowering and does not move meanwhile, as the witness's edits need
        // too. Only a binding keeps this, which ends with its block.
        let node: &'static syn::Expr = unsafe { &*std::ptr::from_ref(bare(node)) };
        let named = match node {
            _ if name.mutability.is_some() => self.errors.refuse(name, "a kernel's iterator is used up at once, and cannot be `mut`; write it where it is used"),
            syn::Expr::Range(range) => {
                for (bound, value) in range_bounds(range).zip(self.values(range_bounds(range))) {
                    let value = self.ir.settle(value);
                    self.deferred.bounds.insert(address(bound), value);
                }
                Some(Named::Range(node))
            }
            _ => {
                let (scope, mut link, is_setup) = (Rc::new(self.scope.clone()), node, self.body_kind == BodyKind::Setup);
                while let syn::Expr::MethodCall(call) = bare(link) {
                    self.note_scopes(call, &scope);
                    link = &call.receiver;
                }
                let chain = self.chain(node, if is_setup { Purpose::Parallel } else { Purpose::Positions });
                chain.map(|it| Named::Chain(Cell::new(Some(Box::new(it))), is_setup))
            }
        };
        self.scope
            .bind(&name.ident, named.map_or(Binding::Refused, |it| Binding::Iterator(Rc::new(it))));
    }

    fn note_scopes(&mut self, call: &syn::ExprMethodCall, scope: &Rc<Scope>) {
        for argument in call.args.iter().filter(|_| is_among(&ADAPTORS, call)) {
            self.deferred.scopes.insert(address(argument), scope.clone());
            let mut link = argument;
            while let syn::Expr::MethodCall(inner) = bare(link) {
                self.note_scopes(inner, scope);
                link = &inner.receiver;
            }
        }
    }

    /// A closure takes its copies when its adaptor is made, ahead of the loop.
    pub(super) fn note_captures(&mut self, call: &syn::ExprMethodCall) {
        if let Some(function) = call.args.first()
            && let syn::Expr::Closure(closure) = bare(function)
        {
            let scope = self.captured_scope(closure).map(Rc::new);
            self.deferred.scopes.extend(scope.map(|it| (address(function), it)));
            let borrowed = self.variables_borrowed_by(closure);
            self.scope.read_by_iterators.extend(borrowed);
        }
    }

    /// Lowers a call of an adaptor's function among the names that it was written among.
    pub fn where_written<T>(
        &mut self,
        function: &syn::Expr,
        lower: impl FnOnce(&mut Self) -> Option<T>,
    ) -> Option<T> {
        let Some(scope) = self.deferred.scopes.remove(&address(function)) else {
            return lower(self);
        };
        let here = std::mem::replace(&mut self.scope, (*scope).clone());
        let result = lower(self);
        self.scope = here;
        result
    }

    /// What a name stands for, if that is a range or an iterator.
    pub fn named_iterator(&mut self, node: &syn::Expr) -> Option<Rc<Named>> {
        match bare(node) {
            syn::Expr::MethodCall(it) if is_among(&[("clone", 0)], it) => {
                let range = self
                    .named_iterator(&it.receiver)
                    .filter(|it| matches!(**it, Named::Range(_)))?;
                self.confirm().borrowing_method(it);
                Some(range)
            }
            syn::Expr::Path(_) => match self.root_binding(node)? {
                Binding::Iterator(it) => Some(it),
                _ => None,
            },
            _ => None,
        }
    }

    /// The range that a name stands for, or else the expression itself.
    pub fn unnamed<'a>(&mut self, node: &'a syn::Expr) -> &'a syn::Expr {
        match self.named_iterator(node).as_deref() {
            Some(Named::Range(range)) => range,
            _ => bare(node),
        }
    }

    pub fn as_range<'a>(&mut self, node: &'a syn::Expr) -> Option<&'a syn::ExprRange> {
        if let syn::Expr::Range(range) = self.unnamed(node) { Some(range) } else { None }
    }

    /// `None` unless the name is that of an iterator. `Some(None)` if its use is refused.
    pub(super) fn take_chain<'a>(
        &mut self,
        node: &syn::Expr,
        purpose: Purpose,
    ) -> Option<Option<Chain<'a>>> {
        let named = self.named_iterator(node)?;
        let Named::Chain(chain, is_of_setup) = &*named else { return None };
        Some(match chain.take() {
            Some(_) if *is_of_setup && purpose != Purpose::Parallel => {
                self.errors.refuse(node, "an iterator that has a name ahead of the `#[parallel]` loops can only be one of theirs; write it where it is used")
            }
            Some(chain) => Some(*chain),
            None => self.errors.refuse(node, "a kernel's iterator can be used in one place only; write it again here"),
        })
    }
}
