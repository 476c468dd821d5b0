//! Spares a loop that may end at any time the check of each element against its whole array.
//!
//! Such a loop's checks cannot be made ahead of it. But an index into a slice stays within a window of the
//! array, so the loop gets a copy without them, which runs if its windows lie in their arrays.

use crate::ir::exprs::{is_speculatable, size};
use crate::ir::*;
use crate::operations::Primitive::{add, ge, guard};
use crate::sorted::{Map, Set};

/// A longer loop gains little, and a driver would have to build it twice.
const MOST_NODES: usize = 300;

/// It must run while the checks that are not `kept` are still there, since they say what an index is below.
pub fn copy_loops(program: &mut Program, kept: &[SiteId]) {
    // Only a sticky check is known to give zero when it fails.
    if any_stmt(&program.main().body, &|it| matches!(it, Stmt::Call(_))) {
        return;
    }
    let mut body = std::mem::take(&mut program.main_mut().body);
    rewrite_stmts(&mut body, &mut |stmt, block| {
        let mut checked = vec![stmt];
        let Some((is_inside, mut unchecked)) = unchecked_copy(program, kept, &checked) else {
            return block.append(&mut checked);
        };
        Fresh::rename(program.main_mut(), &mut unchecked);
        block.push(Stmt::If(is_inside, unchecked, checked));
    });
    program.main_mut().body = body;
}

/// The condition under which the copy may run, and the copy.
fn unchecked_copy(program: &Program, kept: &[SiteId], whole: &Block) -> Option<(Expr, Block)> {
    let (steps, iteration) = match &whole[0] {
        Stmt::While(_, body) => (None, body),
        Stmt::For(steps, body) if body.iter().any(|it| it.breaks() || it.has_return()) => {
            (Some(steps).filter(|it| it.is_plain()), body)
        }
        _ => return None,
    };
    if any_stmt(iteration, &Stmt::is_loop) || node_count(whole) > MOST_NODES {
        return None;
    }
    let mut moving = variables_changed(whole);
    moving.extend(variables_declared(whole));
    let mut named = Map::new();
    each_stmt(iteration, &mut |stmt| {
        if let Stmt::Let(var, Some(value)) = stmt
            && !program.main().variables[*var].mutable
        {
            named.insert(*var, value);
        }
    });
    let windows = Windows { program, steps, moving, named };
    let (mut copy, mut tests) = (whole.clone(), Vec::new());
    let mut spare = |element: &mut Element| {
        let is_kept = element.site.is_some_and(|it| kept.binary_search(&it).is_ok());
        if let Some(test) = windows.is_inside(element).filter(|_| is_kept) {
            element.site = None;
            tests.extend((!tests.contains(&test)).then_some(test));
        }
    };
    rewrite_exprs(&mut copy, &mut |expr| {
        if let ExprKind::Load(element) = &mut expr.kind {
            spare(element);
        }
    });
    rewrite_stmts(&mut copy, &mut |mut stmt, block| {
        stmt.target_mut().into_iter().for_each(&mut spare);
        block.push(stmt);
    });
    Some((tests.into_iter().reduce(Expr::and)?, copy))
}

/// Finds the windows of one loop.
struct Windows<'a> {
    program: &'a Program,
    /// The loop's range, if it counts up by one.
    steps: Option<&'a Steps>,
    /// The variables that differ between its iterations.
    moving: Set<VarId>,
    /// The values of an iteration's `let`s that never change.
    named: Map<VarId, &'a Expr>,
}

impl Windows<'_> {
    /// Whether all that the access can reach is in its array. Even an empty window must start there,
    /// since an index that fails is zero.
    fn is_inside(&self, element: &Element) -> Option<Expr> {
        let index = match &element.index.kind {
            ExprKind::Var(var) => *self.named.get(var)?,
            _ => &element.index,
        };
        let ExprKind::Op(Op { primitive: add, operands, .. }) = &index.kind else { return None };
        let (start, count) = (&operands[0], self.limit_of(&operands[1])?);
        let len = Expr::new(Ty::USIZE, ExprKind::Len(element.array.clone()));
        let is_known = matches!(element.array, ArrayRef::Param(_))
            && start.ty == Ty::USIZE
            && self.is_fixed(start)
            && self.is_fixed(count);
        let fits = count.clone().below(len.clone() - start.clone() + size(1));
        is_known.then(|| start.clone().below(len).and(fits))
    }

    /// What an offset is below.
    fn limit_of<'a>(&'a self, offset: &'a Expr) -> Option<&'a Expr> {
        match &offset.kind {
            ExprKind::Op(Op { primitive: guard, operands, sites, .. }) => {
                let is_of_index = |site: &SiteId| self.program.sites[*site].predicate == Some(ge);
                sites.iter().any(is_of_index).then(|| &operands[1])
            }
            ExprKind::Var(var) => self.steps.filter(|it| it.var == *var).map(|it| &it.end),
            _ => None,
        }
    }

    fn is_fixed(&self, expr: &Expr) -> bool {
        is_speculatable(expr)
            && !expr.has_load()
            && expr.all(&|part| part.variable().is_none_or(|var| !self.moving.contains(&var)))
    }
}
