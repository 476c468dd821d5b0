//! Lowers the closures that have a name or are passed to a helper, and the calls of them.

use crate::builder::{Captured, ClosureCode, Location, Operand, Slice};
use crate::ir::*;
use crate::syntax::lower::expr::assignment::has_effects;
use crate::syntax::lower::{BodyKind, Lower};
use crate::syntax::names::callbacks::Callback;
use crate::syntax::names::scope::{Binding, Name, Scope};
use crate::syntax::refusal::{self, ASYNC};
use crate::syntax::tree::{Part, Parts, bare, bare_type, ident_of, is_variant_name, referent};
use crate::syntax::witness::{call_variable, wrapping_pattern};
use proc_macro2::{Ident, Span};
use quote::{ToTokens, quote};
use std::rc::Rc;
use syn::spanned::Spanned;
use syn::visit_mut::VisitMut;

/// The most statements and expressions that the calls of one function's closures may make.
const MOST_NODES: usize = 50_000;

/// What a name that can be called stands for.
pub enum Callable {
    Written(ClosureCode),
    /// A parameter, with the type parameter that names its code.
    Given {
        name: Ident,
        captures: VarId,
        inputs: Vec<Ty>,
        output: Ty,
        callee: usize,
    },
}

/// Whether the closure assigns to a variable with this spelling, alone or in a tuple.
fn assigns(closure: &syn::ExprClosure, name: &Name) -> bool {
    fn is_among(target: &syn::Expr, name: &Name) -> bool {
        match bare(target) {
            syn::Expr::Tuple(it) => it.elems.iter().any(|part| is_among(part, name)),
            other => ident_of(other).is_some_and(|it| Name::of(it).text == name.text),
        }
    }
    let mut found = false;
    Parts(&mut |part| {
        found |= matches!(part, Part::Expr(syn::Expr::Assign(it)) if is_among(&it.left, name))
    })
    .visit_expr_mut(&mut closure.body.clone());
    found
}

impl Lower {
    /// Declares a parameter that is a closure. Its value is what that captures.
    pub fn callback_input(
        &mut self,
        callback: &Callback,
        pattern: &syn::Pat,
        generics: &syn::Generics,
    ) {
        let (name, runtime) = (callback.name.clone(), self.runtime.clone());
        let part = |part| quote!(#runtime::Slot::<<#name as #runtime::Callback>::#part>::new());
        let ty = self.ir.add_type(Origin::Given(part(quote!(Captures))));
        let captures = self.ir.add_parameter("captures".to_owned(), ty);
        let callee = self.ir.add_callee(Callee::Given(part(quote!(Helper))));
        let mut inputs = Vec::new();
        for written in callback.inputs.iter().chain([&callback.output]) {
            refusal::local_type(written, &mut self.errors);
            inputs.push(self.declared(written, "checked", generics));
        }
        let Some(output) = inputs.pop() else { return };
        let callable = Callable::Given { name, captures, inputs, output, callee };
        match pattern {
            syn::Pat::Ident(it) => self.scope.bind(&it.ident, Binding::Callable(Rc::new(callable))),
            syn::Pat::Wild(_) => {}
            _ => self.errors.add(pattern, "give a closure parameter one name"),
        }
    }

    /// Lowers a closure for any arguments. Those that are references come as values.
    pub fn closure_code(&mut self, closure: &syn::ExprClosure) -> Option<ClosureCode> {
        if let Some(token) = closure.asyncness {
            return self.errors.refuse(token, ASYNC);
        }
        let (kind, before) = (self.body_kind, self.errors.count());
        let outer = self.captured_scope(closure).map(|it| std::mem::replace(&mut self.scope, it));
        // Each call checks what a setup cannot do.
        self.body_kind = if matches!(kind, BodyKind::Setup | BodyKind::Nest(_)) {
            BodyKind::Nest(0)
        } else {
            kind
        };
        let mut params = Vec::new();
        let (body, result) = self.nested(|this| {
            let arguments = closure.inputs.iter().map(|pattern| {
                let ty = this.ir.add_type(wrapping_pattern(pattern));
                params.push(this.ir.add_variable(ty));
                this.parameter_operand(pattern, this.ir.place(params[params.len() - 1]))
            });
            let arguments = arguments.collect::<Option<_>>()?;
            let result = this.closure_call(closure, arguments, Self::operand);
            let target = result
                .as_ref()
                .filter(|it| it.has_reference())
                .map(|_| this.witnessed(&closure.body));
            match result {
                Some(result) => this.held_value(result, target, closure.body.span()),
                None => Some(Expr::new(this.given_type(quote!(())), ExprKind::Zero)),
            }
        });
        self.body_kind = kind;
        if let Some(outer) = outer {
            self.scope = outer;
        }
        Some(self.ir.closure_code(params, body, result.filter(|_| self.errors.count() == before)?))
    }

    /// The names among which a closure runs, if some stand for copies, which are made here. `move`
    /// copies each variable. Any closure borrows what a reference leads to, and not the reference.
    pub fn captured_scope(&mut self, closure: &syn::ExprClosure) -> Option<Scope> {
        let (mut scope, start) = (self.scope.clone(), self.ir.position());
        for (name, binding) in scope.named_in(closure) {
            let mut operand = match binding {
                Binding::Variable(var) if closure.capture.is_some() => {
                    Operand::Value(self.ir.read(*var))
                }
                Binding::Operand(it) if closure.capture.is_some() => (**it).clone(),
                Binding::Operand(it)
                    if matches!(**it, Operand::Reference(..)) && !assigns(closure, name) =>
                {
                    *it = self.ir.settled((**it).clone()).into();
                    continue;
                }
                _ => continue,
            };
            if operand.leaves().into_iter().all(|it| self.ir.is_stable(it)) {
                continue;
            }
            let mut copy = self.held(operand, closure.span())?;
            let variables =
                Vec::from_iter(copy.leaves().into_iter().filter_map(|it| it.variable()));
            variables.iter().for_each(|var| self.ir.name_variable(*var, name.text.clone()));
            *binding = match copy {
                Operand::Value(_) => Binding::Variable(variables[0]),
                holder => Binding::Operand(holder.into()),
            };
        }
        (self.ir.position() > start).then_some(scope)
    }

    /// The variables that a closure names, unless it copies them or assigns to them.
    pub fn variables_borrowed_by(&mut self, closure: &syn::ExprClosure) -> Vec<VarId> {
        let named = self.scope.named_in(closure).filter(|_| closure.capture.is_none());
        let variables = named.filter_map(|(name, binding)| match binding {
            Binding::Variable(var) if !assigns(closure, name) => Some(*var),
            _ => None,
        });
        variables.collect()
    }

    /// A parameter that is written as a reference is known to be one.
    fn parameter_operand(&mut self, pattern: &syn::Pat, place: Place) -> Option<Operand> {
        let written = if let syn::Pat::Type(it) = pattern { Some(bare_type(&it.ty)) } else { None };
        let Some(syn::Type::Reference(reference)) = written else {
            return Some(Operand::Value(self.ir.place_value(&place)));
        };
        let target = match bare_type(&reference.elem) {
            syn::Type::Slice(_) => {
                Location::Slice(self.as_slice(Location::Place(place), pattern.span())?)
            }
            _ if reference.mutability.is_some() => {
                self.behind(Location::Place(place), pattern.span())?
            }
            _ => {
                let pointee = self.ir.derived(place.ty, "pointee");
                Location::Value(
                    self.ir.settle(self.ir.cast_to(self.ir.place_value(&place), pointee)),
                )
            }
        };
        target.ty().inspect(|ty| self.note_written(*ty, &reference.elem));
        Some(Operand::to(target, reference.mutability.is_some()))
    }

    /// The closure that an expression names, through any `&`.
    pub fn callable(&mut self, node: &syn::Expr) -> Option<Rc<Callable>> {
        match bare(node) {
            syn::Expr::Reference(syn::ExprReference { expr, .. })
            | syn::Expr::Unary(syn::ExprUnary { op: syn::UnOp::Deref(_), expr, .. }) => {
                self.callable(expr)
            }
            syn::Expr::Path(_) => match self.root_binding(node)? {
                Binding::Callable(it) => Some(it),
                _ => None,
            },
            _ => None,
        }
    }

    /// Refuses what the closure does, if the code here cannot do it.
    fn check_use(&mut self, code: &ClosureCode, span: Span) -> Option<()> {
        for capture in self.ir.captures(code) {
            match capture {
                Captured::Array(ArrayRef::Param(_), true) if self.body_kind == BodyKind::Setup => {
                    return self.errors.refuse_at(span, refusal::WRITTEN_IN_SETUP);
                }
                Captured::Array(ArrayRef::Place(place), true) => {
                    self.check_writable(&Location::Place(place), span)?
                }
                Captured::Changed(var) => {
                    self.check_writable(&Location::Place(self.ir.place(var)), span)?
                }
                _ => {}
            }
        }
        let reduces = any_stmt(&code.body, &|it| matches!(it, Stmt::Accumulate(..)));
        (self.body_kind != BodyKind::Setup || !reduces)
            .then_some(())
            .or_else(|| self.errors.refuse_at(span, refusal::WRITTEN_IN_SETUP))
    }

    pub fn call_closure(
        &mut self,
        callable: &Callable,
        arguments: Vec<Operand>,
        span: Span,
    ) -> Option<Operand> {
        let types = match callable {
            Callable::Written(code) => {
                code.params.iter().map(|var| self.ir.variable(*var).ty).collect()
            }
            Callable::Given { inputs, .. } => inputs.clone(),
        };
        if types.len() != arguments.len() {
            return self.errors.refuse_at(
                span,
                format!("this closure takes {} values, not {}", types.len(), arguments.len()),
            );
        }
        let (mut values, mut lent) = (Vec::new(), Vec::new());
        for (argument, ty) in arguments.into_iter().zip(types) {
            let value = self.held_for_a_call(argument, Some(ty), &mut lent, span)?;
            values.push(self.ir.settle(value));
        }
        let start = self.ir.position();
        let result = match callable {
            Callable::Written(code) => {
                self.check_use(code, span)?;
                self.inlined_nodes += node_count(&code.body);
                if self.inlined_nodes > MOST_NODES {
                    let message = format!(
                        "each call copies its closure, and here they make over {MOST_NODES} operations; write a `#[device]` function"
                    );
                    return self.errors.is_empty().then(|| self.errors.refuse_at(span, message))?;
                }
                self.ir.inline(code, values)
            }
            &Callable::Given { captures, output, callee, .. } => {
                let arguments = values
                    .into_iter()
                    .chain([self.ir.read(captures)])
                    .map(Argument::Value)
                    .collect();
                let line = self.ir.call_line(span);
                self.ir.call(CallKind::Closure, callee, arguments, output, line)
            }
        };
        self.stateful_calls += usize::from(has_effects(self.ir.since(start)));
        self.end_loans(&Vec::from_iter(lent.into_iter().map(|it| (it, span))), result.ty)?;
        Some(Operand::Value(result))
    }

    /// Whether an argument is a closure, or the path of a function.
    pub fn is_callback(&mut self, node: &syn::Expr) -> bool {
        matches!(bare(referent(node)), syn::Expr::Closure(_))
            || self.callable(node).is_some()
            || (self.is_function(node) && !self.is_capture(node) && !is_variant_name(node))
    }

    /// What a helper is passed for such an argument: its captures. The witness passes its code.
    pub fn callback_argument(&mut self, node: &syn::Expr) -> Option<Expr> {
        let callable = match (bare(referent(node)), self.callable(node)) {
            (_, Some(callable)) => callable,
            (syn::Expr::Closure(it), _) => Rc::new(Callable::Written(self.closure_code(it)?)),
            (syn::Expr::Path(path), _) => return self.helper_as_callback(node, path),
            _ => return None,
        };
        match &*callable {
            Callable::Given { name, captures, .. } => {
                let runtime = &self.runtime;
                self.witness.pass_code(node, quote!(#runtime::Slot::<#name>::new()));
                Some(self.ir.read(*captures))
            }
            Callable::Written(code) => self.lifted(code, node),
        }
    }

    fn helper_as_callback(&mut self, node: &syn::Expr, it: &syn::ExprPath) -> Option<Expr> {
        if super::is_associated(it) {
            let path = it.to_token_stream().to_string().replace(' ', "");
            return self.errors.refuse(it, format!("a helper cannot take a method by its path; pass a closure, as in `|x| {path}(x)`"));
        }
        let (callee, _) = self.helper_callee(&it.path, 0)?;
        self.witness.pass_helper(node, callee);
        Some(Expr::new(self.given_type(quote!(())), ExprKind::Zero))
    }

    /// Makes a function of the closure, and gives its captures.
    fn lifted(&mut self, code: &ClosureCode, node: &syn::Expr) -> Option<Expr> {
        let span = node.span();
        self.check_use(code, span)?;
        if any_stmt(&code.body, &|it| {
            it.has_barrier() || matches!(it, Stmt::Accumulate(..) | Stmt::Bin(..))
        }) {
            let message = "a closure that is passed to a helper cannot wait for its group or update this `#[reduce]` parameter; have it change a variable, and use that afterwards";
            return self.errors.refuse(node, message);
        }
        let (captures, unit) = (self.ir.captures(code), self.given_type(quote!(())));
        let mut values = Vec::from_iter(captures.iter().map(|it| self.ir.captured(it)));
        // A reference on its own would be passed as an array.
        values.extend((values.len() == 1).then(|| Expr::new(unit, ExprKind::Zero)));
        let bundle = self.ir.bundle(values, unit);
        let param = self.ir.add_variable(bundle.ty);
        let (body, ()) = self.nested(|this| this.unpacked(code, &captures, param, span));
        let call = self.witness.new_call();
        self.ir.add_lifted(code, param, body, call);
        self.witness.pass_code(node, call_variable(call).into_token_stream());
        Some(bundle)
    }

    /// Writes the closure's code for a function that has its captures in a parameter.
    fn unpacked(&mut self, code: &ClosureCode, captures: &[Captured], param: VarId, span: Span) {
        let (mut body, mut copies) = (code.body.clone(), Vec::new());
        for (capture, value) in captures.iter().zip(
            self.ir
                .unbundle(self.ir.read(param), captures.len() + usize::from(captures.len() == 1)),
        ) {
            if let Captured::Value(Expr { kind: ExprKind::Var(var), .. }) = capture {
                self.ir.push(Stmt::Let(*var, Some(value)));
                continue;
            }
            let own = self.ir.declare(
                None,
                value.ty,
                !matches!(capture, Captured::Value(_) | Captured::Array(_, false)),
                Some(value),
            );
            match capture {
                Captured::Value(id) => rewrite_exprs(&mut body, &mut |it| {
                    if it.kind == id.kind {
                        it.kind = ExprKind::Var(own);
                    }
                }),
                Captured::Array(array, _) => self.ir.redirect_array(&mut body, array, own),
                &Captured::Changed(var) => {
                    let ty = self.ir.variable(var).ty;
                    if !self.ir.is_direct(ty) {
                        let message = "a closure that is passed to a helper cannot assign to or write through this captured reference; borrow it again first, as in `let row = &mut row[..];`";
                        self.confirm().at_launch(&[ty], quote!(!__slot0.is_loan()), span, message);
                    }
                    if !self.ir.redirect_variable(&mut body, var, own) {
                        let element = self.ir.derived(ty, "element");
                        copies.push((var, self.ir.place_as_array(self.ir.place(own), element)));
                    }
                }
            }
        }
        for (var, outer) in &copies {
            let value = self.load_whole(outer, self.ir.variable(*var).ty, span);
            self.ir.push(Stmt::Let(*var, Some(self.ir.place_value(&value))));
        }
        self.ir.extend(body);
        copies.into_iter().for_each(|(var, outer)| self.copy_back(code, var, &outer, span));
    }

    /// Stores only the fields that the closure changes, since it borrows no others.
    fn copy_back(&mut self, code: &ClosureCode, var: VarId, outer: &Slice, span: Span) {
        let mut changed: Vec<Place> = Vec::new();
        each_stmt(&code.body, &mut |stmt| {
            let arrays = stmt.arrays().into_iter().filter_map(|it| {
                if let (ArrayRef::Place(place), true) = it { Some(place) } else { None }
            });
            for place in
                arrays.chain(if let Stmt::Assign(place, _) = stmt { Some(place) } else { None })
            {
                changed.extend(
                    (place.root == Root::Var(var) && !changed.contains(place))
                        .then(|| place.clone()),
                );
            }
        });
        let now = self.load_whole(outer, self.ir.variable(var).ty, span);
        for place in changed {
            self.ir.push(Stmt::Assign(
                Place { root: now.root, ..place.clone() },
                self.ir.place_value(&place),
            ));
        }
        self.store_whole(outer, now.ty, self.ir.place_value(&now), span);
    }
}
