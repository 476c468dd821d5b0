//! Lowers the closures that iterators and `Option`s take, each in the place where it is called.

use crate::syntax::lower::Lower;
use crate::syntax::lower::expr::assignment::has_effects;
use crate::syntax::lower::place::operand::Operand;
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
                self.edits.replace(node, closure);
                result
            }
            node => {
                let before = self.refusals();
                self.root_binding(node);
                let message = "write the closure in place, or name a `#[device]` function";
                (self.refusals() == before).then(|| self.refuse(node, message))?
            }
        }
    }

    fn closure_call(
        &mut self,
        closure: &syn::ExprClosure,
        arguments: Vec<Operand>,
    ) -> Option<Operand> {
        if let Some(token) = closure.asyncness {
            return self.refuse(token, crate::syntax::refusal::ASYNC);
        }
        let (mark, start, first_inner) =
            (self.scope.mark(), self.block.len(), self.function.variables.len());
        for (pattern, argument) in closure.inputs.iter().zip(arguments) {
            self.bind_irrefutable(pattern, Some(argument));
        }
        self.closure_depth += 1;
        let mut result = self.operand(&closure.body);
        if let syn::ReturnType::Type(_, written) = &closure.output {
            result = result.map(|it| self.annotated(it, written, written.span()));
        }
        self.closure_depth -= 1;
        self.scope.leave(mark);
        let changed = crate::ir::variables_changed(&self.block[start..]);
        self.stateful_calls += usize::from(has_effects(&self.block[start..]));
        if let Some(token) =
            closure.capture.filter(|_| changed.iter().any(|var| *var < first_inner))
        {
            return self.refuse(
                token,
                "a kernel's `move` closure cannot change what it captures; remove `move`, and \
                 change a copy of your own",
            );
        }
        result
    }

    /// As [`Self::call_back`], for a function that gives a `bool`.
    pub fn call_predicate(
        &mut self,
        function: &syn::Expr,
        argument: Operand,
    ) -> Option<crate::ir::Expr> {
        let result = self.call_back(function, vec![argument])?;
        let holds = self.value_of(result, function)?;
        self.expect(holds.ty, gpu_compiler::ScalarType::Bool);
        Some(holds)
    }
}
