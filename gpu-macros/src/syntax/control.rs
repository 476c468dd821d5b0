//! Lowers branches, loops and `return`.

use super::lower::{Form, Lower, bare};
use super::stmt::attribute;
use super::{limits, refusal};
use crate::ir::{Block, Expr, Order, Place, Steps, Stmt};
use gpu_compiler::ScalarType;
use syn::spanned::Spanned;

type Branch = (Block, Option<Expr>);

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
    pub fn if_else(&mut self, it: &syn::ExprIf) -> Option<Expr> {
        let otherwise = it.else_branch.as_ref().map(|(_, otherwise)| &**otherwise);
        if let syn::Expr::Let(test) = &*it.cond {
            let then =
                Arm { pattern: Some(&test.pat), guard: None, body: Body::Block(&it.then_branch) };
            let rest =
                otherwise.map(|rest| Arm { pattern: None, guard: None, body: Body::Expr(rest) });
            return self.arms(&test.expr, [then].into_iter().chain(rest).collect(), false);
        }
        let condition = self.typed(&it.cond, ScalarType::Bool);
        let then = self.nested(|this| this.block_value(&it.then_branch));
        let otherwise = self.nested(|this| this.expr(otherwise?));
        let (blocks, result) = self.merge(vec![then, otherwise]);
        let [then, otherwise] = <[Block; 2]>::try_from(blocks).ok()?;
        self.block.push(Stmt::If(condition, then, otherwise));
        result
    }

    /// Makes the branches that have a value assign it to one new variable.
    fn merge(&mut self, branches: Vec<Branch>) -> (Vec<Block>, Option<Expr>) {
        let mut result: Option<Place> = None;
        let blocks = branches.into_iter().map(|(mut block, value)| {
            if let Some(value) = value {
                let place = result.get_or_insert_with(|| self.temporary(value.ty, None)).clone();
                self.unify(place.ty, value.ty);
                block.push(Stmt::Assign(place, value));
            }
            block
        });
        (blocks.collect(), result.map(|place| self.place_value(&place)))
    }

    pub fn match_arms(&mut self, it: &syn::ExprMatch) -> Option<Expr> {
        if it.arms.len() > limits::EXPRESSIONS {
            let message = format!(
                "a kernel's `match` has at most {} arms; use a constant table",
                limits::EXPRESSIONS
            );
            return self.refuse(it.match_token, message);
        }
        let arms = it.arms.iter().map(|arm| {
            self.refuse_conditional(arm);
            let (pattern, guard) = match &arm.pat {
                syn::Pat::Guard(guarded) => (&*guarded.pat, Some(&*guarded.guard)),
                pattern => (pattern, None),
            };
            Arm { pattern: Some(pattern), guard, body: Body::Expr(&arm.body) }
        });
        let arms = arms.collect();
        self.arms(&it.expr, arms, true)
    }

    fn arms(&mut self, scrutinee: &syn::Expr, arms: Vec<Arm>, exhaustive: bool) -> Option<Expr> {
        let before = self.refusals();
        let value = self.value(scrutinee);
        let value = self.settle(value);
        let mut tests = Vec::new();
        let mut branches = Vec::new();
        for arm in &arms {
            let mark = self.scope.mark();
            // Bindings only copy the value, so all arms' can stand ahead of one flat chain.
            let matches = match arm.pattern {
                Some(pattern) if self.refusals() == before => self.pattern(pattern, &value, true),
                pattern => pattern.and_then(|pattern| {
                    self.refuse_names(pattern);
                    None
                }),
            };
            tests.push(self.nested(|this| this.guarded(matches, arm.guard)));
            branches.push(self.nested(|this| match arm.body {
                Body::Expr(body) => this.expr(body),
                Body::Block(body) => this.block_value(body),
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
        let (blocks, result) = self.merge(branches);
        let chain = tests.into_iter().zip(blocks).rev().fold(Block::new(), |rest, (test, body)| {
            let (mut block, test) = test;
            match test {
                Some(test) => block.push(Stmt::If(test, body, rest)),
                None => block.extend(body),
            }
            block
        });
        self.block.extend(chain);
        result
    }

    fn guarded(&mut self, matches: Option<Expr>, guard: Option<&syn::Expr>) -> Option<Expr> {
        match (matches, guard) {
            (Some(matches), Some(guard)) => {
                let guard = self.nested(|this| this.typed(guard, ScalarType::Bool));
                Some(self.short_circuit(true, matches, guard))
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
        let always = self.literal(ScalarType::Bool, 1);
        let (mut block, condition) =
            self.nested(|this| condition.map(|it| this.typed(it, ScalarType::Bool)));
        let condition = match condition {
            Some(condition) if block.is_empty() => condition,
            Some(condition) => {
                block.push(Stmt::If(condition, Vec::new(), vec![Stmt::Break]));
                always
            }
            None => always,
        };
        block.extend(self.nested(|this| this.block_effects(body)).0);
        self.block.push(Stmt::While(condition, block));
        None
    }

    pub fn for_loop(&mut self, it: &syn::ExprForLoop) -> Option<Expr> {
        if let Some(attr) = attribute(&it.attrs, "parallel") {
            self.errors.add(attr, super::nest::misplaced(self.form));
        }
        let steps = self.steps(&it.expr, true);
        let (body, ()) = self.nested(|this| {
            match &steps {
                Some(steps) => this.bind_counter(&it.pat, steps.var),
                None => this.refuse_names(&it.pat),
            }
            this.block_effects(&it.body);
        });
        self.block.push(Stmt::For(steps?, body));
        None
    }

    /// Gives the counter the pattern's name, unless the body may change its own copy.
    fn bind_counter(&mut self, pattern: &syn::Pat, counter: usize) {
        match pattern {
            syn::Pat::Ident(it)
                if it.mutability.is_none() && it.by_ref.is_none() && it.subpat.is_none() =>
            {
                self.function.variables[counter].name =
                    Some(super::scope::Name::of(&it.ident).text);
                self.scope.bind(&it.ident, super::scope::Binding::Variable(counter));
            }
            _ => self.bind_irrefutable(pattern, Some(self.function.read(counter))),
        }
    }

    /// Lowers `a..b` or `a..=b`, and if `adapted`, with a `.rev()` and a `.step_by(..)` too.
    pub fn steps(&mut self, node: &syn::Expr, adapted: bool) -> Option<Steps> {
        let (mut node, mut step, mut order) = (bare(node), None, Order::Up);
        while let syn::Expr::MethodCall(call) = node {
            match (call.method.to_string().as_str(), call.args.len()) {
                ("rev" | "step_by", _) if !adapted => {
                    let message = "a `#[parallel]` loop runs over a plain `a..b` or `a..=b`; compute the index inside it";
                    return self.refuse(&call.method, message);
                }
                ("rev", 0) if order == Order::Up => order = Order::Down,
                ("step_by", 1) if step.is_none() => {
                    step = call.args.first();
                    if order == Order::Down {
                        order = Order::DownToStart;
                    }
                }
                ("rev" | "step_by", _) => {
                    let message =
                        "a kernel's range takes one `.rev()` and one `.step_by(..)`; merge them";
                    return self.refuse(&call.method, message);
                }
                _ => return self.refuse(node, refusal::ITERATORS),
            }
            node = bare(&call.receiver);
        }
        let is_adapted = step.is_some() || order != Order::Up;
        let syn::Expr::Range(range) = node else {
            let before = self.refusals();
            self.root_binding(node);
            return (self.refusals() == before).then(|| self.refuse(node, refusal::ITERATORS))?;
        };
        let (Some(start), Some(end)) = (&range.start, &range.end) else {
            return self
                .refuse(range, "a kernel's range needs both ends; give them, or use `while`");
        };
        if is_adapted {
            self.edits.require(node, "iterable");
        }
        let values = self.values([&**start, &**end].into_iter().chain(step));
        let mut values =
            values.into_iter().map(|value| self.settle(value)).collect::<Vec<_>>().into_iter();
        let (start, end) = (values.next()?, values.next()?);
        self.unify(start.ty, end.ty);
        let step = step.zip(values.next()).map(|(node, step)| self.nonzero_step(step, node.span()));
        let inclusive = matches!(range.limits, syn::RangeLimits::Closed(_));
        let var = self.function.add_variable(None, start.ty, false);
        Some(Steps { inclusive, step, order, ..Steps::range(var, start, end) })
    }

    fn nonzero_step(&mut self, step: Expr, span: proc_macro2::Span) -> Expr {
        if matches!(step.kind, crate::ir::ExprKind::Int(1..)) {
            self.expect(step.ty, ScalarType::Usize);
            return step;
        }
        let zero = self.literal(ScalarType::Usize, 0);
        let site = self.site(span, zero.ty, "assertion failed: step != 0".to_owned());
        let is_zero = self.operator("==", vec![step.clone(), zero], span);
        self.block.push(Stmt::If(is_zero, vec![Stmt::Fail(site, Vec::new())], Vec::new()));
        step
    }

    pub fn early_return(&mut self, it: &syn::ExprReturn) -> Option<Expr> {
        if matches!(self.form, Form::Setup | Form::Nest(_)) {
            return self.refuse(
                it.return_token,
                "a kernel with a `#[parallel]` loop cannot `return`; put the rest in an `if`, \
                 or collect an answer with a `#[reduce(..)]` parameter",
            );
        }
        let value = it.expr.as_ref().and_then(|value| self.expr(value));
        self.leave_with(value);
        None
    }

    pub fn leave_with(&mut self, value: Option<Expr>) {
        let value = match (self.function.result, value) {
            (Some(result), Some(value)) => {
                self.unify(result, value.ty);
                Some(value)
            }
            (_, value) => {
                self.discard(value);
                None
            }
        };
        self.block.push(Stmt::Return(value));
    }
}
