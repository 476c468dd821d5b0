//! Finds out whether a launch's numbers alone decide which elements its work-items touch.
//!
//! A launch that relies on the answer has no check for races, so every doubt counts as data.

use crate::analysis::is_float;
use crate::ir::*;
use crate::sorted::Set;

/// Whether no data decides where or whether the kernel touches an array that it may write.
pub fn is_oblivious(kernel: &Function) -> bool {
    let floats = kernel.value_params().filter(|var| is_float(kernel.variables[*var].ty));
    let mut found = Data { kernel, variables: floats.collect(), steers_accesses: false };
    loop {
        let before = found.variables.len();
        found.block(&kernel.body, false);
        if found.variables.len() == before {
            return !found.steers_accesses;
        }
    }
}

struct Data<'a> {
    kernel: &'a Function,
    /// Those that may hold data. Floats do, since a proof does not tell their values apart.
    variables: Set<VarId>,
    steers_accesses: bool,
}

impl Data<'_> {
    fn is_in(&self, expr: &Expr) -> bool {
        expr.any(&|part| {
            is_float(part.ty)
                || matches!(&part.kind, ExprKind::Load(it) if matches!(it.array, ArrayRef::Param(_)))
                || part.variable().is_some_and(|var| self.variables.contains(&var))
        })
    }

    fn is_written(&self, array: &ArrayRef) -> bool {
        let role = |id: &ArrayId| self.kernel.arrays[*id].role;
        matches!(array, ArrayRef::Param(id) if matches!(role(id), Role::Write | Role::Local(_)))
    }

    fn steers(&self, element: &Element, is_steered: bool) -> bool {
        self.is_written(&element.array) && (is_steered || self.is_in(&element.index))
    }

    fn steers_loads(&self, expr: &Expr, is_steered: bool) -> bool {
        let (strict, lazy) = expr.operands().split_at(expr.strict_operands());
        matches!(&expr.kind, ExprKind::Load(it) if self.steers(it, is_steered))
            || strict.iter().any(|it| self.steers_loads(it, is_steered))
            || lazy.iter().any(|it| self.steers_loads(it, is_steered || self.is_in(&strict[0])))
    }

    /// `is_steered` says that data decides whether the block runs.
    fn block(&mut self, block: &Block, is_steered: bool) {
        for stmt in block {
            let is_opaque = matches!(stmt, Stmt::Call(_) | Stmt::Atomic(_) | Stmt::Collective(_));
            let has_data = is_steered || is_opaque || stmt.exprs().iter().any(|it| self.is_in(it));
            let is_repeated_by_data = has_data && matches!(stmt, Stmt::While(..));
            self.steers_accesses |= match stmt {
                Stmt::Call(_) => stmt.arrays().iter().any(|it| self.is_written(it.0)),
                Stmt::Break | Stmt::Return(_) | Stmt::Barrier(_) | Stmt::Collective(_) => {
                    is_steered
                }
                Stmt::Store(element, _) => self.steers(element, is_steered),
                _ => false,
            };
            self.steers_accesses |= (stmt.exprs().iter())
                .any(|it| self.steers_loads(it, is_steered || is_repeated_by_data));
            if has_data {
                self.variables.extend(stmt.declares().into_iter().chain(stmt.assigns()));
            }
            stmt.blocks().into_iter().for_each(|inner| self.block(inner, has_data));
        }
    }
}
