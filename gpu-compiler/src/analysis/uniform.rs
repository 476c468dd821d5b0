//! Finds the values that are the same for all work-items that reach them together.

use crate::ir::*;
use crate::sorted::{Map, Set};

/// Which variables of one function are uniform.
pub struct Uniformity<'a> {
    function: &'a Function,
    /// Whether an element of a read-only parameter counts as uniform when its index does.
    trusts_loads: bool,
    varying: Set<VarId>,
    /// How many conditions that may differ between items enclose each declaration.
    declared_under: Map<VarId, usize>,
}

impl<'a> Uniformity<'a> {
    /// The parameters are uniform, but for `varying_params`.
    pub fn of(
        function: &'a Function,
        body: &Block,
        trusts_loads: bool,
        varying_params: &[VarId],
    ) -> Self {
        let mut found = Self {
            function,
            trusts_loads,
            varying: varying_params.iter().copied().collect(),
            declared_under: Map::new(),
        };
        loop {
            let before = found.varying.len();
            found.spread(body, 0);
            if found.varying.len() == before {
                return found;
            }
        }
    }

    /// Whether the variable may differ between items.
    pub fn varies(&self, var: VarId) -> bool {
        self.varying.contains(&var)
    }

    fn is_uniform_array(&self, array: &ArrayRef) -> bool {
        match array {
            ArrayRef::Param(_) => self.trusts_loads && self.function.is_read_only(array),
            ArrayRef::Place(_) => array.variable().is_none_or(|var| !self.varies(var)),
        }
    }

    /// Whether the value is the same for all items.
    pub fn is_uniform(&self, expr: &Expr) -> bool {
        expr.all(&|part| match &part.kind {
            ExprKind::Var(var) => !self.varies(*var),
            ExprKind::Id(id, _) => !id.differs_between_items(),
            ExprKind::Load(element) => self.is_uniform_array(&element.array),
            _ => true,
        })
    }

    /// Whether all items take the same branch, run the same iterations, or compute the same values.
    pub fn is_uniform_stmt(&self, stmt: &Stmt) -> bool {
        if let Stmt::Collective(collective) = stmt {
            return collective.operation != GroupOperation::ExclusiveSum;
        }
        let leaves_together = || stmt.blocks().into_iter().all(|body| self.breaks_together(body));
        !matches!(stmt, Stmt::Atomic(_))
            && stmt.exprs().iter().all(|expr| self.is_uniform(expr))
            && stmt.arrays().iter().all(|(array, _)| self.is_uniform_array(array))
            && (!stmt.is_loop() || leaves_together())
    }

    fn breaks_together(&self, block: &Block) -> bool {
        block.iter().filter(|stmt| stmt.breaks()).all(|stmt| {
            self.is_uniform_stmt(stmt)
                && stmt.blocks().into_iter().all(|it| self.breaks_together(it))
        })
    }

    fn spread(&mut self, block: &Block, conditions: usize) {
        for stmt in block {
            let assigned = stmt.assigns();
            let mut is_uniform = self.is_uniform_stmt(stmt);
            if let Some(var) = stmt.declares() {
                self.declared_under.insert(var, conditions);
                // A call runs in one place, so its result and the arrays that it fills go together.
                is_uniform &= !self.varies(var);
            }
            let is_conditional =
                |var: &VarId| self.declared_under.get(var).is_none_or(|at| *at < conditions);
            // What is lent for writing may be changed by code that does not name it.
            let is_lent = matches!(stmt, Stmt::Call(Call { kind: CallKind::Loan, .. }))
                && !assigned.is_empty();
            if !is_uniform || is_lent || assigned.iter().any(is_conditional) {
                self.varying.extend(stmt.declares().into_iter().chain(assigned));
                if let Stmt::For(steps, _) = stmt {
                    self.varying.insert(steps.var);
                }
            }
            for nested in stmt.blocks() {
                self.spread(nested, conditions + usize::from(!is_uniform));
            }
        }
    }
}
