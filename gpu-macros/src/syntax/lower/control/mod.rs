//! Lowers statements and control flow. Here are branches, loops and `return`.

pub mod assertion;
pub mod condition;
mod format;
pub mod nest;
pub mod pattern;
mod printing;
pub mod stmt;

use super::expr::assignment::{changes_what_is_loaded, has_effects};
use super::iterator::{Purpose, ZERO_STEP};
use super::{BodyKind, Lower};
use crate::builder::{Location, Operand};
use crate::ir::{Block, Expr, ExprKind, Fact, Order, Steps, Stmt, VarId, Variable};
use crate::operations::Primitive;
use crate::syntax::names::scope::{Binding, Name};
use crate::syntax::refusal;
use crate::syntax::tree::{attribute, chain_root, dereferenced, is_inclusive, limits};
use gpu_compiler::ScalarType;
use pattern::Mode;
use proc_macro2::TokenStream;
use syn::spanned::Spanned;

/// One arm of a `match`, or one branch of an `if let`.
struct Arm<'a> {
    pattern: Option<&'a syn::Pat>,
    guard: Option<&'a syn::Expr>,
    body: Body<'a>,
}

enum Body<'a> {
    Expr(&'a syn::Expr),
    Block(&'a syn::Block),
}

impl Lower {
    pub fn if_else(&mut self, it: &syn::ExprIf) -> Option<Operand> {
        let otherwise = it.else_branch.as_ref().map(|(_, otherwise)| &**otherwise);
        if condition::is_let_chain(&it.cond) {
            return self.if_let_chain(it);
        }
        if let syn::Expr::Let(test) = &*it.cond {
            let then =
                Arm { pattern: Some(&test.pat), guard: None, body: Body::Block(&it.then_branch) };
            let rest =
                otherwise.map(|rest| Arm { pattern: None, guard: None, body: Body::Expr(rest) });
            return self.arms(&test.expr, [then].into_iter().chain(rest).collect(), false);
        }
        if self.reduce_by_comparison(it) {
            self.witness.pass_over(&it.cond);
            if let [syn::Stmt::Expr(update, _)] = &it.then_branch.stmts[..] {
                self.witness.pass_over(update);
            }
            return None;
        }
        let condition = self.typed(&it.cond, ScalarType::Bool);
        let then = self.nested(|this| this.block_operand(&it.then_branch));
        let otherwise = self.nested(|this| this.operand(otherwise?));
        self.choose(condition, [then, otherwise], it.if_token.span)
    }

    pub fn match_arms(&mut self, it: &syn::ExprMatch) -> Option<Operand> {
        if it.arms.len() > limits::EXPRESSIONS {
            let message = format!(
                "a kernel's `match` has at most {} arms; use a constant table",
                limits::EXPRESSIONS
            );
            return self.errors.refuse(it.match_token, message);
        }
        let arms = it.arms.iter().map(|arm| {
            refusal::conditional(arm, &mut self.errors);
            let (pattern, guard) = match &arm.pat {
                syn::Pat::Guard(guarded) => (&*guarded.pat, Some(&*guarded.guard)),
                pattern => (pattern, None),
            };
            Arm { pattern: Some(pattern), guard, body: Body::Expr(&arm.body) }
        });
        let arms = arms.collect();
        self.arms(&it.expr, arms, true)
    }

    fn arms(&mut self, scrutinee: &syn::Expr, arms: Vec<Arm>, exhaustive: bool) -> Option<Operand> {
        let before = self.errors.count();
        let subject = self.subject(scrutinee, arms.iter().filter_map(|arm| arm.pattern));
        let place = subject.filter(|_| self.errors.count() == before);
        let mut subject = place.clone().map(|it| self.ir.pinned(it));
        let is_named = chain_root(dereferenced(scrutinee).unwrap_or(scrutinee)).is_some();
        let (mut tests, mut branches) = (Vec::<(Block, _)>::new(), Vec::new());
        for arm in &arms {
            let mark = self.scope.mark();
            // Binding a name has no effect, so the bindings of all arms go ahead of the tests,
            // unless a guard may have changed what they bind.
            let is_late = is_named && tests.iter().any(|it| has_effects(&it.0));
            if let (Some(Location::Value(value)), Some((guard, _))) = (&place, tests.last())
                && !is_named
                && changes_what_is_loaded(guard, value)
            {
                let message = "a guard changes the array that this is in; copy the element with `let`, and match that";
                self.errors.add(scrutinee, message);
            }
            let start = self.ir.position();
            if is_late {
                subject = place.clone().map(|it| self.ir.pinned(it));
            }
            let matches = arm.pattern.and_then(|pattern| match &subject {
                Some(subject) => self.pattern(pattern, subject.clone(), Mode::REFUTABLE),
                None => {
                    self.refuse_names(pattern);
                    None
                }
            });
            let late = if is_late { self.ir.split_off(start) } else { Block::new() };
            let (guard, test) = self.nested(|this| this.guarded(matches, arm.guard));
            tests.push(([late, guard].concat(), test));
            branches.push(self.nested(|this| match arm.body {
                Body::Expr(body) => this.operand(body),
                Body::Block(body) => this.block_operand(body),
            }));
            self.scope.leave(mark);
        }
        // Rustc has checked that the last arm matches whatever reaches it.
        if let Some(last) = tests.last_mut()
            && exhaustive
            && arms.last().is_some_and(|arm| arm.guard.is_none())
        {
            last.1 = None;
        }
        let (blocks, result) = self.merge(branches, scrutinee.span());
        let chain = tests.into_iter().zip(blocks).rev().fold(Block::new(), |rest, (test, body)| {
            let (mut block, test) = test;
            match test {
                Some(test) => block.push(Stmt::If(test, body, rest)),
                None => block.extend(body),
            }
            block
        });
        self.ir.extend(chain);
        result
    }

    fn guarded(&mut self, matches: Option<Expr>, guard: Option<&syn::Expr>) -> Option<Expr> {
        match (matches, guard) {
            (Some(matches), Some(guard)) => {
                let guard = self.nested(|this| this.typed(guard, ScalarType::Bool));
                Some(self.ir.short_circuit(true, matches, guard))
            }
            (None, Some(guard)) => Some(self.typed(guard, ScalarType::Bool)),
            (matches, None) => matches,
        }
    }

    pub fn while_loop(
        &mut self,
        condition: Option<&syn::Expr>,
        body: &syn::Block,
        attrs: &[syn::Attribute],
    ) -> Option<Expr> {
        if let Some(attr) = attribute(attrs, "parallel") {
            self.errors.add(attr, "`#[parallel]` needs a known range; write `for i in a..b`");
        }
        let always = self.ir.boolean(true);
        let (block, condition) = self.nested(|this| {
            let mut parts = match condition {
                Some(chain) if condition::is_let_chain(chain) => condition::conjuncts(chain),
                _ => Vec::from_iter(condition),
            };
            let last = parts.pop();
            for part in parts {
                let test = this.conjunct(part);
                this.ir.extend(test.map(|it| Stmt::If(it, Vec::new(), vec![Stmt::Break])));
            }
            let condition = last.and_then(|it| this.conjunct(it));
            let condition = match condition {
                Some(condition) if this.ir.position() > 0 => {
                    this.ir.push(Stmt::If(condition, Vec::new(), vec![Stmt::Break]));
                    always
                }
                other => other.unwrap_or(always),
            };
            this.block_effects(body);
            condition
        });
        self.ir.push(Stmt::While(condition, block));
        None
    }

    pub fn for_loop(&mut self, it: &syn::ExprForLoop) -> Option<()> {
        if let Some(attr) = attribute(&it.attrs, "parallel") {
            self.errors.add(attr, nest::misplaced(self.body_kind));
        }
        let (mark, first_inner, mut has_body) = (self.scope.mark(), self.ir.next_variable(), false);
        let outcome = self.loop_chain(it, Purpose::Loop).and_then(|(chain, either_of)| {
            self.consume(chain, &mut |this, item| {
                has_body = true;
                this.bind_item(&it.pat, item, first_inner, either_of.clone());
                this.block_effects(&it.body);
                Some(())
            })
        });
        if !has_body {
            self.nested(|this| {
                this.refuse_names(&it.pat);
                this.block_effects(&it.body);
            });
        }
        self.scope.leave(mark);
        outcome
    }

    /// Gives a loop's own counter the pattern's name, unless the body may change its copy.
    /// `either_of` is as [`Self::loop_chain`] gives it.
    pub fn bind_item(
        &mut self,
        pattern: &syn::Pat,
        item: Operand,
        first_inner: VarId,
        either_of: Option<TokenStream>,
    ) {
        if let (syn::Pat::Ident(it), Operand::Value(Expr { kind: ExprKind::Var(var), .. })) =
            (pattern, &item)
            && it.mutability.is_none()
            && it.by_ref.is_none()
            && it.subpat.is_none()
            && let Variable { name: None, mutable: false, .. } = self.ir.variable(*var)
            && *var >= first_inner
        {
            self.ir.name_variable(*var, Name::of(&it.ident).text);
            return self.scope.bind(&it.ident, Binding::Variable(*var));
        }
        let first = self.ir.next_variable();
        self.bind_irrefutable(pattern, Some(item));
        if let Some(constant) = either_of {
            self.scope.note_either_items(first..self.ir.next_variable(), constant);
        }
    }

    /// Lowers `a..b` or `a..=b`, with at most one `.rev()` and one `.step_by(..)`.
    pub fn steps(&mut self, node: &syn::Expr) -> Option<Steps> {
        let (mut node, mut step, mut order) = (self.unnamed(node), None, Order::Up);
        while let syn::Expr::MethodCall(call) = node {
            order = match (call.args.first(), order) {
                (None, _) => Order::Down,
                (Some(_), Order::Down) => Order::DownToStart,
                _ => order,
            };
            step = step.or(call.args.first());
            node = self.unnamed(&call.receiver);
        }

        let syn::Expr::Range(range @ syn::ExprRange { start: Some(start), end: Some(end), .. }) =
            node
        else {
            return self.errors.refuse(node, "a range that is looped over needs a start");
        };

        let values = self.values([&**start, &**end].into_iter().chain(step));
        let mut values =
            values.into_iter().map(|value| self.ir.settle(value)).collect::<Vec<_>>().into_iter();
        let (start, end) = (values.next()?, values.next()?);
        self.ir.unify(start.ty, end.ty);
        self.ir.note(start.ty, Fact::Scalar);
        let step = step.zip(values.next()).map(|(node, step)| self.nonzero_step(step, node.span()));
        let inclusive = is_inclusive(range.limits);
        let var = self.ir.add_variable(start.ty);
        Some(Steps { inclusive, step, order, ..Steps::range(var, start, end) })
    }

    fn nonzero_step(&mut self, step: Expr, span: proc_macro2::Span) -> Expr {
        if matches!(step.kind, ExprKind::Int(1..)) {
            self.ir.expect(step.ty, ScalarType::Usize);
            return step;
        }
        let zero = self.ir.size(0);
        self.ir.fail_if(Primitive::ge, [&zero, &step], ZERO_STEP, span);
        step
    }

    pub fn early_return(&mut self, it: &syn::ExprReturn) -> Option<Expr> {
        if self.nesting.is_in_callback {
            return self.errors.refuse(
                it.return_token,
                "a closure in a kernel cannot `return`; give its value with `if` and `else`",
            );
        }
        if matches!(self.body_kind, BodyKind::Setup | BodyKind::Nest(_)) {
            return self.errors.refuse(
                it.return_token,
                "a kernel with a `#[parallel]` loop cannot `return`; put the rest in an `if`, or \
                 collect an answer with a `#[reduce(..)]` parameter",
            );
        }
        let value = it.expr.as_ref().and_then(|value| self.result(value));
        self.leave_with(value);
        None
    }
}
