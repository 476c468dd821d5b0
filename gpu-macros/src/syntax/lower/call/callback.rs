//! Lowers the closures that iterators and `Option`s take, each in the place where it is called.

use crate::builder::Operand;
use crate::ir::{Expr, variables_changed};
use crate::syntax::lower::expr::assignment::has_effects;
use crate::syntax::lower::{Lower, Nesting};
use crate::syntax::refusal::{self, ASYNC};
use crate::syntax::tree::{bare, find_ident};
use crate::syntax::witness::shown_at;
use proc_macro2::Span;
use quote::{ToTokens, format_ident};
use syn::spanned::Spanned;

impl Lower {
    /// Calls a closure that is written in place, or the function that a path names.
    pub fn call_back(&mut self, function: &syn::Expr, arguments: Vec<Operand>) -> Option<Operand> {
        self.call_back_with(function, arguments, Self::operand)
    }

    /// `lower` takes the body of a closure that is written in place.
    pub fn call_back_with(
        &mut self,
        function: &syn::Expr,
        arguments: Vec<Operand>,
        lower: impl FnOnce(&mut Self, &syn::Expr) -> Option<Operand>,
    ) -> Option<Operand> {
        self.where_written(function, |this| match (this.callable(function), bare(function)) {
            (Some(callable), _) => this.call_closure(&callable, arguments, function.span()),
            (_, syn::Expr::Closure(closure)) => this.closure_call(closure, arguments, lower),
            (_, node) => this.as_closure(node, arguments.len(), |this, closure| {
                this.closure_call(closure, arguments, lower)
            }),
        })
    }

    /// Lowers the path of a function as a closure that passes it so many values.
    pub fn as_closure<T>(
        &mut self,
        node: &syn::Expr,
        count: usize,
        lower: impl FnOnce(&mut Self, &syn::ExprClosure) -> Option<T>,
    ) -> Option<T> {
        let before = self.errors.count();
        let (syn::Expr::Path(path), None) = (node, self.root_binding(node)) else {
            let message = "write the closure in place, or name a closure or a `#[device]` function";
            return (self.errors.count() == before).then(|| self.errors.refuse(node, message))?;
        };
        let span = Span::mixed_site().located_at(path.span());
        let (names, span) = (
            Vec::from_iter((0..count).map(|at| format_ident!("__given{at}", span = span))),
            shown_at(path.span()),
        );
        let closure: Box<syn::Expr> =
            Box::new(syn::parse_quote_spanned!(span=> |#(#names),*| #path(#(#names),*)));
        let result = if let syn::Expr::Closure(it) = &*closure { lower(self, it) } else { None };
        self.witness.replace(node, closure);
        result
    }

    /// `lower` takes the closure's body.
    pub fn closure_call(
        &mut self,
        closure: &syn::ExprClosure,
        arguments: Vec<Operand>,
        lower: impl FnOnce(&mut Self, &syn::Expr) -> Option<Operand>,
    ) -> Option<Operand> {
        if let Some(token) = closure.asyncness {
            return self.errors.refuse(token, ASYNC);
        }
        let (mark, start, first_inner) =
            (self.scope.mark(), self.ir.position(), self.ir.next_variable());
        for (pattern, argument) in closure.inputs.iter().zip(arguments) {
            refusal::conditional(pattern, &mut self.errors);
            self.bind_irrefutable(pattern, Some(argument));
        }
        let mut result = self.within(Nesting { is_in_callback: true, ..self.nesting }, |this| {
            lower(this, &closure.body)
        });
        if let syn::ReturnType::Type(_, written) = &closure.output {
            result = result.map(|it| self.annotated(it, written, written.span()));
        }
        self.scope.leave(mark);
        let changed = variables_changed(self.ir.since(start));
        self.stateful_calls +=
            usize::from(has_effects(self.ir.since(start)) || self.ir.prints_since(start));
        // It may also change what a reference leads to, and in `flat_map` run the later stages.
        let is_written =
            |name: &String| find_ident(closure.body.to_token_stream(), &|it| it == name).is_some();
        let is_captured =
            |var: &usize| *var < first_inner && self.ir.variable(*var).name.iter().any(is_written);
        if let Some(token) = closure.capture.filter(|_| changed.iter().any(is_captured)) {
            return self.errors.refuse(
                token,
                "a kernel's `move` closure cannot change what it captures; remove `move`, and \
                 change a copy of your own",
            );
        }
        result
    }

    /// As [`Self::call_back`], where the caller's own result is needed even if the function gives `()` or panics.
    pub fn call_back_or_zero(&mut self, function: &syn::Expr, arguments: Vec<Operand>) -> Operand {
        self.call_back(function, arguments).unwrap_or_else(|| Operand::Value(self.ir.no_value()))
    }

    /// The same for a function that gives a `bool`.
    pub fn call_predicate(&mut self, function: &syn::Expr, argument: Operand) -> Option<Expr> {
        let result = self.call_back_or_zero(function, vec![argument]);
        let holds = self.value_of(result, function)?;
        self.ir.expect(holds.ty, gpu_compiler::ScalarType::Bool);
        Some(holds)
    }

    /// The number of the `Ordering` that a function gives, from 0 for `Less`.
    pub fn call_comparison(&mut self, function: &syn::Expr, sides: Vec<Operand>) -> Option<Expr> {
        let less = self.ir.literal(gpu_compiler::ScalarType::U32, 0);
        let Some(order) = self.call_back(function, sides) else { return Some(less) };
        Some(self.value_of(order, function)?.field(0, less.ty))
    }
}
