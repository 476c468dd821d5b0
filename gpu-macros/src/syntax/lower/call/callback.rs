//! Lowers the closures that iterators and `Option`s take, each in the place where it is called.

use crate::builder::Operand;
use crate::ir::{Expr, variables_changed};
use crate::syntax::lower::expr::assignment::has_effects;
use crate::syntax::lower::{Lower, Nesting};
use crate::syntax::refusal::ASYNC;
use crate::syntax::tree::bare;
use crate::syntax::witness::shown_at;
use proc_macro2::Span;
use quote::format_ident;
use syn::spanned::Spanned;

impl Lower {
    /// Calls a closure that is written in place, or the function that a path names.
    pub fn call_back(&mut self, function: &syn::Expr, arguments: Vec<Operand>) -> Option<Operand> {
        match bare(function) {
            syn::Expr::Closure(closure) => self.closure_call(closure, arguments),
            node @ syn::Expr::Path(path) if self.root_binding(node).is_none() => {
                let span = Span::mixed_site().located_at(path.span());
                let names: Vec<_> = (0..arguments.len())
                    .map(|at| format_ident!("__given{at}", span = span))
                    .collect();
                let span = shown_at(path.span());
                let closure: Box<syn::Expr> =
                    Box::new(syn::parse_quote_spanned!(span=> |#(#names),*| #path(#(#names),*)));
                let result = self.call_back(&closure, arguments);
                self.witness.replace(node, closure);
                result
            }
            node => {
                let before = self.errors.count();
                self.root_binding(node);
                let message = "write the closure in place, or name a `#[device]` function";
                (self.errors.count() == before).then(|| self.errors.refuse(node, message))?
            }
        }
    }

    fn closure_call(
        &mut self,
        closure: &syn::ExprClosure,
        arguments: Vec<Operand>,
    ) -> Option<Operand> {
        if let Some(token) = closure.asyncness {
            return self.errors.refuse(token, ASYNC);
        }
        let (mark, start, first_inner) =
            (self.scope.mark(), self.ir.position(), self.ir.next_variable());
        for (pattern, argument) in closure.inputs.iter().zip(arguments) {
            self.bind_irrefutable(pattern, Some(argument));
        }
        let mut result = self.within(Nesting { is_in_callback: true, ..self.nesting }, |this| {
            this.operand(&closure.body)
        });
        if let syn::ReturnType::Type(_, written) = &closure.output {
            result = result.map(|it| self.annotated(it, written, written.span()));
        }
        self.scope.leave(mark);
        let changed = variables_changed(self.ir.since(start));
        self.stateful_calls += usize::from(has_effects(self.ir.since(start)));
        if let Some(token) =
            closure.capture.filter(|_| changed.iter().any(|var| *var < first_inner))
        {
            return self.errors.refuse(
                token,
                "a kernel's `move` closure cannot change what it captures; remove `move`, and \
                 change a copy of your own",
            );
        }
        result
    }

    /// As [`Self::call_back`], for a function that gives a `bool`.
    pub fn call_predicate(&mut self, function: &syn::Expr, argument: Operand) -> Option<Expr> {
        let result = self.call_back(function, vec![argument])?;
        let holds = self.value_of(result, function)?;
        self.ir.expect(holds.ty, gpu_compiler::ScalarType::Bool);
        Some(holds)
    }
}
