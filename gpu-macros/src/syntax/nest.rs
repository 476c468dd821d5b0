//! Lowers a loop-style body: some `let`s, then a nest of `#[parallel]` loops.

use super::lower::{Form, Lower, bare};
use super::stmt::attribute;
use crate::ir::{Block, Expr, ExprKind, Id, Param, Setup, Steps, Stmt, VarId, variables_used};
use crate::operations::Primitive;
use gpu_compiler::sorted::Set;

pub fn misplaced(form: Form) -> &'static str {
    match form {
        Form::Closure | Form::Helper => "`#[parallel]` belongs in a `#[kernel]`; remove it",
        _ => {
            "`#[parallel]` loops must form one nest at the top level of the kernel, each the whole body of \
             the one before; move other statements into the innermost loop, or remove this attribute"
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

impl Lower {
    /// Leaves the nest's body in the block, and all that comes before it in the setup.
    pub fn loop_style(&mut self, body: &syn::Block) {
        self.declare_items(body);
        let mut stmts = body.stmts.iter().filter(|stmt| !matches!(stmt, syn::Stmt::Item(_)));
        let outermost = stmts.by_ref().find_map(|stmt| {
            parallel_loop(stmt).or_else(|| {
                self.leading_stmt(stmt);
                None
            })
        });
        if let Some(extra) = stmts.next() {
            let message = "nothing can follow a kernel's `#[parallel]` loop; move this to the host or to a second kernel";
            self.errors.add_at(syn::spanned::Spanned::span(extra), message);
        }
        let mut nest: Vec<&syn::ExprForLoop> = outermost.into_iter().collect();
        while let Some([only]) = nest.last().map(|outer| &outer.body.stmts[..])
            && let Some(inner) = parallel_loop(only)
        {
            if nest.len() == 3 {
                let message =
                    "a kernel has at most three `#[parallel]` loops; remove this attribute";
                return self.errors.add(attribute(&inner.attrs, "parallel"), message);
            }
            nest.push(inner);
        }
        self.nest(&nest);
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

    fn nest(&mut self, nest: &[&syn::ExprForLoop]) {
        let mut ranges = Vec::new();
        for (depth, it) in nest.iter().enumerate() {
            if let Some(name) = nest[..depth].iter().find_map(|outer| mention(&it.expr, &outer.pat))
            {
                let message = "the bounds of a `#[parallel]` loop cannot depend on an outer loop; \
                               loop over the whole rectangle with an `if`, or remove the inner `#[parallel]`";
                return self.errors.add(name, message);
            }
            let (bounds, steps) = self.nested(|this| this.steps(&it.expr, false));
            let Some(steps) = steps else { return };
            let start = match steps.start.kind {
                ExprKind::Int(_) => None,
                _ => Some(self.temporary(steps.start.ty, None)),
            };
            ranges.push((bounds, steps, start));
        }
        let first_inner = self.function.variables.len();
        let mut setup = std::mem::take(&mut self.block);
        self.form = Form::Nest(first_inner);

        let mut extents = Vec::new();
        for ((mut bounds, steps, start), (depth, it)) in
            ranges.into_iter().zip(nest.iter().enumerate())
        {
            let dimension = nest.len() - 1 - depth;
            let first =
                start.as_ref().map_or_else(|| steps.start.clone(), |it| self.place_value(it));
            bounds.extend(start.map(|place| Stmt::Assign(place, steps.start.clone())));
            let operands = vec![first, self.id(Id::Global, dimension)];
            let value = self.primitive(Primitive::offset, steps.start.ty, operands);
            self.comment(&it.for_token);
            self.bind_irrefutable(&it.pat, Some(value));
            extents.push((bounds, dimension, steps));
        }
        setup.extend(self.extents(extents));
        if let Some(innermost) = nest.last() {
            self.block_effects(&innermost.body);
        }
        self.export(setup, first_inner, nest.len());
    }

    /// As in the plain loops, inner bounds are evaluated only if the outer range has values.
    fn extents(&mut self, extents: Vec<(Block, usize, Steps)>) -> Block {
        extents.into_iter().rev().fold(Block::new(), |inner, (mut block, dimension, steps)| {
            let comparison = if steps.inclusive { Primitive::le } else { Primitive::lt };
            let bounds = vec![steps.start.clone(), steps.end.clone()];
            let has_values = self.primitive(comparison, steps.start.ty, bounds);
            block.push(Stmt::Extent(dimension, steps));
            block.push(Stmt::If(has_values, inner, Block::new()));
            block
        })
    }

    /// Passes the nest the outer variables that it reads. Constant ones are declared again in it,
    /// where the device's compiler can fold them.
    fn export(&mut self, setup: Block, first_inner: VarId, dimensions: usize) {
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
        let params: Vec<VarId> = self.function.value_params().collect();
        let is_export =
            |var: &VarId| *var < first_inner && !folded.contains(var) && !params.contains(var);
        let exports: Vec<VarId> =
            variables_used(&self.block).into_iter().filter(is_export).collect();
        self.function.params.extend(exports.iter().copied().map(Param::Value));
        self.block.splice(0..0, again);
        self.function.setup = Some(Setup { body: setup, exports, dimensions });
    }
}

/// The first place where `bounds` spells the name that `pattern` binds.
fn mention(bounds: &syn::Expr, pattern: &syn::Pat) -> Option<syn::Ident> {
    struct Find<'a>(super::scope::Name, &'a mut Option<syn::Ident>);
    impl syn::visit_mut::VisitMut for Find<'_> {
        fn visit_expr_path_mut(&mut self, it: &mut syn::ExprPath) {
            if let Some(ident) =
                it.path.get_ident().filter(|it| super::scope::Name::of(it) == self.0)
            {
                self.1.get_or_insert_with(|| ident.clone());
            }
        }
    }
    let syn::Pat::Ident(bound) = pattern else { return None };
    let mut found = None;
    let mut find = Find(super::scope::Name::of(&bound.ident), &mut found);
    syn::visit_mut::VisitMut::visit_expr_mut(&mut find, &mut bounds.clone());
    found
}
