//! Writes values out in terms of what they are computed from, so that two can be compared.

use crate::ir::*;
use crate::sorted::Map;

/// The most nodes in a value that is written out.
const MOST_NODES: usize = 64;

/// The values of the variables that are computed only from what never changes.
pub struct Definitions(Map<VarId, Expr>);

impl Definitions {
    /// Counts the elements of read-only arrays among what never changes.
    pub fn of(function: &Function) -> Self {
        Self::of_parts(function, &function.body, &|part| match &part.kind {
            ExprKind::Load(element) => function.is_read_only(&element.array),
            _ => part.variable().is_none_or(|var| !function.variables[var].mutable),
        })
    }

    /// Takes only the values of which every part `is_fixed`.
    pub fn of_parts(function: &Function, body: &Block, is_fixed: &dyn Fn(&Expr) -> bool) -> Self {
        let mut found = Self(Map::new());
        each_stmt(body, &mut |stmt| {
            if let Stmt::Let(var, Some(value)) = stmt
                && !function.variables[*var].mutable
                && value.all(is_fixed)
                && let Some(value) = found.written_out_if_small(value)
            {
                found.0.insert(*var, value);
            }
        });
        found
    }

    pub fn written_out_if_small(&self, value: &Expr) -> Option<Expr> {
        Some(self.written_out(value)).filter(|it| it.nodes() <= MOST_NODES)
    }

    /// The value with each such variable replaced, and without its checks.
    pub fn written_out(&self, value: &Expr) -> Expr {
        let mut value = value.clone();
        value.rewrite(&mut |part| match &mut part.kind {
            ExprKind::Var(var) if self.0.contains_key(var) => *part = self.0[var].clone(),
            ExprKind::Op(op) => op.sites.clear(),
            ExprKind::Load(element) => element.site = None,
            _ => {}
        });
        value
    }

    /// Whether two expressions have one value, if nothing changes between them.
    pub fn are_same(&self, one: &Expr, other: &Expr) -> bool {
        self.written_out(one) == self.written_out(other)
    }
}
