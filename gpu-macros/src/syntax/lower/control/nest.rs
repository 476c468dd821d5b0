//! Lowers a loop-style body: some `let`s, then a nest of `#[parallel]` loops.

use crate::ir::{
    Block, Expr, ExprKind, Param, Setup, Steps, Stmt, VarId, variables_declared, variables_used,
};
use crate::operations::Primitive;
use crate::syntax::lower::place::operand::Operand;
use crate::syntax::lower::{BodyKind, Lower};
use crate::syntax::tree::{attribute, bare};
use gpu_compiler::sorted::Set;
use syn::spanned::Spanned;

const MOST_LOOPS: usize = 4;

/// One `#[parallel]` loop.
pub struct Level {
    /// What stands between it and the loop around it.
    pub lets: Block,
    /// What its steps need.
    pub bounds: Block,
    pub steps: Steps,
    /// What gives its pattern's names their values, from its counter.
    pub bindings: Block,
}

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
        let (mut levels, mut start) = (Vec::new(), std::mem::take(&mut self.block));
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
            let lets = [std::mem::take(&mut start), std::mem::take(&mut self.block)].concat();
            let Some(level) = self.level(it, lets) else { return };
            levels.push(level);
            body = &it.body;
        }
        self.block_effects(body);
        let body = std::mem::take(&mut self.block);
        self.lay_out(levels, body);
    }

    fn level(&mut self, it: &syn::ExprForLoop, lets: Block) -> Option<Level> {
        let (first_own, mut item) = (self.function.variables.len(), None);
        let steps = if matches!(bare(&it.expr), syn::Expr::Range(_)) && !is_open(&it.expr) {
            self.steps(&it.expr)?
        } else {
            self.is_at_parallel_loop = true;
            let chain = self.loop_chain(it, true);
            self.is_at_parallel_loop = false;
            let Some((Some(count), make)) = chain?.into_indexed().map(|it| (it.count, it.item))
            else {
                return self.refuse(
                    &it.expr,
                    "a `#[parallel]` loop must be able to count its items ahead; move `filter` \
                     into an `if` in its body, and give a range its end",
                );
            };
            item = Some(make);
            let zero = self.size(0);
            Steps::range(self.function.add_variable(None, zero.ty, false), zero, count)
        };
        let bounds = std::mem::take(&mut self.block);
        self.body_kind = BodyKind::Nest(self.function.variables.len());
        self.comment(&it.for_token);
        let counter = self.function.read(steps.var);
        let item = match item {
            Some(make) => make(self, counter)?,
            None => Operand::Value(counter),
        };
        self.bind_item(&it.pat, item, first_own);
        Some(Level { lets, bounds, steps, bindings: std::mem::take(&mut self.block) })
    }

    fn leading_stmt(&mut self, stmt: &syn::Stmt) {
        if let syn::Stmt::Expr(expr, _) = stmt
            && !matches!(expr, syn::Expr::Macro(_))
        {
            let before = self.refusals();
            self.stmt(stmt);
            if self.refusals() == before {
                let message = "only `let`s and assertions can come before a `#[parallel]` loop; \
                               move this into the loop, into a `let`, or to the host";
                self.errors.add_at(syn::spanned::Spanned::span(stmt), message);
            }
        } else {
            self.stmt(stmt);
        }
    }

    /// Passes the nest the outer variables that it reads. Constant ones are declared again in it,
    /// where the device's compiler can fold them.
    pub fn export(&mut self, setup: Block, idle: Block, dimensions: usize) {
        let mut folded: Set<VarId> = Set::new();
        let mut again = Block::new();
        for stmt in &setup {
            let is_constant = |part: &Expr| match &part.kind {
                ExprKind::Var(var) => folded.contains(var),
                ExprKind::Op(op) => {
                    use Primitive::*;
                    matches!(op.primitive, add | sub | mul | div | neg | shl)
                }
                ExprKind::Cast(_) | ExprKind::Id(..) | ExprKind::Len(_) | ExprKind::Load(_) => {
                    false
                }
                _ => true,
            };
            if let Stmt::Let(var, Some(value)) = stmt
                && !self.function.variables[*var].mutable
                && value.all(&is_constant)
            {
                folded.insert(*var);
                again.push(stmt.clone());
            }
        }
        let outer = variables_declared(&setup);
        let params: Vec<VarId> = self.function.value_params().collect();
        let is_export =
            |var: &VarId| outer.contains(var) && !folded.contains(var) && !params.contains(var);
        let exports: Vec<VarId> =
            variables_used(&self.block).into_iter().filter(is_export).collect();
        self.function.params.extend(exports.iter().copied().map(Param::Value));
        self.block.splice(0..0, again);
        self.function.setup =
            Some(Setup { body: setup, idle, exports, dimensions, sized: Vec::new() });
    }
}

fn is_open(node: &syn::Expr) -> bool {
    matches!(bare(node), syn::Expr::Range(it) if it.end.is_none())
}
