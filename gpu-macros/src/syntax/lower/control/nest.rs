//! Lowers a loop-style body: some `let`s, then a nest of `#[parallel]` loops.

use crate::builder::{Level, Operand};
use crate::ir::{Block, Steps};
use crate::syntax::lower::iterator::Purpose;
use crate::syntax::lower::{BodyKind, Lower};
use crate::syntax::tree::{attribute, bare};
use syn::spanned::Spanned;

const MOST_LOOPS: usize = 4;

pub fn misplaced(body_kind: BodyKind) -> &'static str {
    match body_kind {
        BodyKind::Closure | BodyKind::Helper => "`#[parallel]` belongs in a `#[kernel]`; remove it",
        _ => {
            "`#[parallel]` loops must form one nest at the top level of the kernel, each the last \
             statement of the one before, after only `let`s; move other statements into the \
             innermost loop, or remove this attribute"
        }
    }
}

pub fn parallel_loop(stmt: &syn::Stmt) -> Option<&syn::ExprForLoop> {
    let syn::Stmt::Expr(expr, _) = stmt else { return None };
    match bare(expr) {
        syn::Expr::ForLoop(it) if attribute(&it.attrs, "parallel").is_some() => Some(it),
        _ => None,
    }
}

fn statements(body: &syn::Block) -> impl Iterator<Item = &syn::Stmt> {
    body.stmts.iter().filter(|stmt| !matches!(stmt, syn::Stmt::Item(_)))
}

impl Lower {
    /// Leaves the nest's body in the block, and all that comes before it in the setup.
    pub fn loop_style(&mut self, mut body: &syn::Block) {
        if let Some(extra) = statements(body).skip_while(|it| parallel_loop(it).is_none()).nth(1) {
            let message = "nothing can follow a kernel's `#[parallel]` loop; move this to the \
                           host or to a second kernel";
            self.errors.add_at(extra.span(), message);
        }
        let (mut levels, mut start) = (Vec::new(), self.ir.split_off(0));
        loop {
            let is_last = |at: usize| levels.is_empty() || statements(body).count() == at + 1;
            let mut loops =
                statements(body).enumerate().filter_map(|(at, it)| Some((at, parallel_loop(it)?)));
            let Some((at, it)) = loops.next().filter(|(at, _)| is_last(*at)) else { break };
            if levels.len() == MOST_LOOPS {
                return self.errors.add(
                    attribute(&it.attrs, "parallel"),
                    "a kernel has at most four `#[parallel]` loops; remove this attribute",
                );
            }
            self.declare_items(body);
            statements(body).take(at).for_each(|stmt| self.leading_stmt(stmt));
            let lets = [std::mem::take(&mut start), self.ir.split_off(0)].concat();
            let Some(level) = self.level(it, lets) else { return };
            levels.push(level);
            body = &it.body;
        }
        self.block_effects(body);
        let body = self.ir.split_off(0);
        self.ir.lay_out(levels, body);
    }

    fn level(&mut self, it: &syn::ExprForLoop, lets: Block) -> Option<Level> {
        let (first_own, mut item, mut either_of) = (self.ir.next_variable(), None, None);
        let steps = if self.as_range(&it.expr).is_some_and(|it| it.end.is_some()) {
            self.steps(&it.expr)?
        } else {
            let (chain, constant) = self.loop_chain(it, Purpose::Parallel)?;
            let Some((Some(count), make)) = chain.into_indexed().map(|it| (it.count, it.item))
            else {
                return self.errors.refuse(
                    &it.expr,
                    "a `#[parallel]` loop must be able to count its items ahead; move `filter` \
                     into an `if` in its body, and give a range its end",
                );
            };
            (item, either_of) = (Some(make), constant);
            let zero = self.ir.size(0);
            Steps::range(self.ir.add_variable(zero.ty), zero, count)
        };
        let bounds = self.ir.split_off(0);
        self.body_kind = BodyKind::Nest(self.ir.next_variable());
        self.ir.comment(it.for_token.span());
        let counter = self.ir.read(steps.var);
        let item = match item {
            Some(make) => make(self, counter)?,
            None => Operand::Value(counter),
        };
        self.bind_item(&it.pat, item, first_own, either_of);
        Some(Level { lets, bounds, steps, bindings: self.ir.split_off(0) })
    }

    fn leading_stmt(&mut self, stmt: &syn::Stmt) {
        let before = self.errors.count();
        self.stmt(stmt);
        if matches!(stmt, syn::Stmt::Expr(expr, _) if !matches!(expr, syn::Expr::Macro(_)))
            && self.errors.count() == before
        {
            let message = "only `let`s and assertions can come before a `#[parallel]` loop; \
                           move this into the loop, into a `let`, or to the host";
            self.errors.add_at(stmt.span(), message);
        }
    }
}
