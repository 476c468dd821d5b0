//! Interleaves work-items: rewrites one item's code as code for several, called lanes.
//!
//! Branches and loops that all lanes take together are kept outside, once. The code between them
//! becomes [`Stmt::Lanes`] regions, each of which runs for one lane after another. That shares
//! loops and their loads, lets a compiler turn lanes into SIMD, and gives barriers their meaning
//! on a CPU. Each lane does its own operations in its own order, so no bit changes.

use super::provable::DataDependent;
use super::uniform::Uniformity;
use crate::ir::{
    ArrayRef, Block, Expr, ExprKind, Function, Stmt, Ty, VarId, any_stmt, each_stmt, variables_used,
};
use std::collections::{BTreeMap, BTreeSet};

pub struct Interleaved {
    pub body: Block,
    /// The variables that outlive a region, and so need one copy for each lane.
    pub carried: BTreeSet<VarId>,
}

impl Interleaved {
    /// `body` has no `return`.
    pub fn of(function: &mut Function, body: Block) -> Self {
        let mut rewrite = Rewrite {
            function,
            uniformity: Uniformity::of(function, &body, true),
            data: DataDependent::of(function, &body),
            recomputed: BTreeMap::new(),
            new_variables: Vec::new(),
        };
        let body = rewrite.share(body, true);
        for ty in rewrite.new_variables {
            function.add_variable(None, ty, false);
        }
        Self { carried: carried(&body), body }
    }

    pub fn shares_a_loop(&self) -> bool {
        let is_region = |stmt: &Stmt| matches!(stmt, Stmt::Lanes(_));
        any_stmt(&self.body, &|stmt| stmt.is_loop() && stmt.holds(&is_region))
    }
}

struct Rewrite<'a> {
    function: &'a Function,
    uniformity: Uniformity<'a>,
    data: DataDependent,
    /// Index arithmetic is repeated in each region that needs it. If it were carried, the compiler
    /// would not see that the lanes' elements are neighbours. Each has its place in the order.
    recomputed: BTreeMap<VarId, (usize, Stmt)>,
    new_variables: Vec<Ty>,
}

/// A block that is being rewritten, and the region that its next per-lane statement joins.
#[derive(Default)]
struct Output {
    shared: Block,
    region: Block,
}

impl Rewrite<'_> {
    /// `is_last` says that nothing follows the block in the kernel.
    fn share(&mut self, block: Block, is_last: bool) -> Block {
        let mut out = Output::default();
        let count = block.len();
        for (at, stmt) in block.into_iter().enumerate() {
            self.stmt(stmt, is_last && at + 1 == count, &mut out);
        }
        self.end_region(&mut out);
        out.shared
    }

    fn stmt(&mut self, stmt: Stmt, is_last: bool, out: &mut Output) {
        let is_uniform = self.uniformity.is_uniform_stmt(&stmt);
        match stmt {
            Stmt::Barrier(_) | Stmt::Break => self.run_once(stmt, out),
            Stmt::If(..) | Stmt::While(..) | Stmt::For(..) if is_uniform => {
                self.control(stmt, is_last, out)
            }
            // The barrier check has shown that all lanes agree here.
            Stmt::If(..) | Stmt::While(..) | Stmt::For(..)
                if stmt.has_barrier() || stmt.breaks() =>
            {
                let stmt = self.follow_first_lane(stmt, out);
                self.control(stmt, is_last, out);
            }
            Stmt::If(condition, then, otherwise) => {
                self.guard(condition, then, otherwise, is_last, out)
            }
            // All lanes load before any stores, since a compiler may not move a load past a store.
            // A whole group would need too much memory for that.
            Stmt::Store(element, value)
                if matches!(element.array, ArrayRef::Param(_)) && !self.function.is_grouped() =>
            {
                let value = self.per_lane(value, out);
                self.end_region(out);
                out.region.push(Stmt::Store(element, Expr::new(value.1, ExprKind::Var(value.0))));
            }
            _ => {
                let changed: Vec<VarId> =
                    stmt.declares().into_iter().chain(stmt.assigns()).collect();
                if !changed.is_empty() && !changed.iter().any(|var| self.uniformity.varies(*var)) {
                    return self.run_once(stmt, out);
                }
                if let Stmt::Let(var, Some(value)) = &stmt
                    && self.is_cheap(*var, value)
                {
                    self.recomputed.insert(*var, (self.recomputed.len(), stmt.clone()));
                }
                out.region.push(stmt);
            }
        }
    }

    fn is_cheap(&self, var: VarId, value: &Expr) -> bool {
        let is_fixed = |var: VarId| {
            self.recomputed.contains_key(&var)
                || !(self.uniformity.varies(var) || self.function.variables[var].mutable)
        };
        !self.function.variables[var].mutable
            && self.data.is_bounded(self.function, value)
            && value.all(&|part| part.variable().is_none_or(is_fixed))
    }

    fn run_once(&mut self, stmt: Stmt, out: &mut Output) {
        self.end_region(out);
        out.shared.push(stmt);
    }

    fn control(&mut self, mut stmt: Stmt, is_last: bool, out: &mut Output) {
        self.end_region(out);
        let is_last = is_last && !stmt.is_loop();
        for nested in stmt.blocks_mut() {
            *nested = self.share(std::mem::take(nested), is_last);
        }
        out.shared.push(stmt);
    }

    /// Computes a value in every lane.
    fn per_lane(&mut self, value: Expr, out: &mut Output) -> (VarId, Ty) {
        let (var, ty) = (self.function.variables.len() + self.new_variables.len(), value.ty);
        self.new_variables.push(ty);
        out.region.push(Stmt::Let(var, Some(value)));
        (var, ty)
    }

    fn first_lane(&mut self, value: &mut Expr, out: &mut Output) {
        let (var, ty) = self.per_lane(value.clone(), out);
        *value = Expr::new(ty, ExprKind::FirstLane(var));
    }

    fn follow_first_lane(&mut self, mut stmt: Stmt, out: &mut Output) -> Stmt {
        match &mut stmt {
            Stmt::If(condition, ..) => self.first_lane(condition, out),
            Stmt::While(condition, body) => {
                let test = std::mem::replace(condition, Expr::new(condition.ty, ExprKind::Int(1)));
                body.insert(0, Stmt::If(test, Block::new(), vec![Stmt::Break]));
            }
            Stmt::For(steps, _) => {
                for bound in [&mut steps.start, &mut steps.end].into_iter().chain(&mut steps.step) {
                    self.first_lane(bound, out);
                }
            }
            _ => {}
        }
        stmt
    }

    /// A branch that lanes may disagree on. Most such branches guard the edge of a range, so the
    /// main side is interleaved for when all lanes take it.
    fn guard(
        &mut self,
        condition: Expr,
        then: Block,
        otherwise: Block,
        is_last: bool,
        out: &mut Output,
    ) {
        let has_loop = |block: &Block| {
            any_stmt(block, &|it| it.is_loop() && self.uniformity.is_uniform_stmt(it))
        };
        let is_empty = |block: &Block| block.iter().all(|it| matches!(it, Stmt::Comment(_)));
        let is_main = |side: &Block, other: &Block| has_loop(side) || (is_last && is_empty(other));
        let taken = match (is_main(&then, &otherwise), is_main(&otherwise, &then)) {
            _ if self.function.is_grouped() => None,
            (true, _) => Some(true),
            (_, true) => Some(false),
            _ => None,
        };
        let Some(taken) = taken else {
            return out.region.push(Stmt::If(condition, then, otherwise));
        };
        let (var, ty) = self.per_lane(condition, out);
        self.end_region(out);
        let together = self.share(if taken { then.clone() } else { otherwise.clone() }, false);
        let mut apart = Output::default();
        apart.region.push(Stmt::If(Expr::new(ty, ExprKind::Var(var)), then, otherwise));
        self.end_region(&mut apart);
        out.shared.push(Stmt::If(
            Expr::new(ty, ExprKind::AllLanes(var, taken)),
            together,
            apart.shared,
        ));
    }

    fn end_region(&mut self, out: &mut Output) {
        let region = std::mem::take(&mut out.region);
        if region.iter().all(|stmt| matches!(stmt, Stmt::Comment(_))) {
            return out.shared.extend(region);
        }
        let own = declared(&region);
        let mut needed = BTreeSet::new();
        let mut wanted: Vec<VarId> = variables_used(&region).into_iter().collect();
        while let Some(var) = wanted.pop() {
            if let Some((_, definition)) = self.recomputed.get(&var)
                && !own.contains(&var)
                && needed.insert(var)
            {
                wanted.extend(variables_used(std::slice::from_ref(definition)));
            }
        }
        let mut again: Vec<&(usize, Stmt)> =
            needed.iter().map(|var| &self.recomputed[var]).collect();
        again.sort_by_key(|(order, _)| order);
        let again = again.into_iter().map(|(_, definition)| definition.clone());
        out.shared.push(Stmt::Lanes(again.chain(region).collect()));
    }
}

fn declared(block: &[Stmt]) -> BTreeSet<VarId> {
    let mut declared = BTreeSet::new();
    each_stmt(block, &mut |stmt| declared.extend(stmt.declares()));
    declared
}

/// The variables that one region declares and that code outside it reads.
fn carried(body: &Block) -> BTreeSet<VarId> {
    let (mut in_regions, mut from_elsewhere) = (BTreeSet::new(), BTreeSet::new());
    each_stmt(body, &mut |stmt| {
        if let Stmt::Lanes(region) = stmt {
            in_regions.extend(region.iter().filter_map(Stmt::declares));
            from_elsewhere.extend(variables_used(region).difference(&declared(region)));
        }
        stmt.each_expr(&mut |expr| {
            if let ExprKind::AllLanes(var, _) | ExprKind::FirstLane(var) = expr.kind {
                from_elsewhere.insert(var);
            }
        });
    });
    &in_regions & &from_elsewhere
}
