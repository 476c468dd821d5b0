//! Traversals that the analyses share.

use super::{Argument, ArrayRef, Block, Expr, ExprKind, Root, Stmt, VarId};
use std::collections::BTreeSet;

impl Expr {
    pub fn operands(&self) -> &[Expr] {
        match &self.kind {
            ExprKind::Load(element) => std::slice::from_ref(&element.index),
            ExprKind::Op(op) => &op.operands,
            ExprKind::Cast(inner) | ExprKind::Field(inner, _) | ExprKind::Repeat(inner) => {
                std::slice::from_ref(inner)
            }
            ExprKind::ShortCircuit(_, pair) => &pair[..],
            ExprKind::Tuple(parts) | ExprKind::Array(parts) => parts,
            _ => &[],
        }
    }

    /// Visits this expression and all inside it.
    pub fn each(&self, visit: &mut impl FnMut(&Expr)) {
        visit(self);
        for operand in self.operands() {
            operand.each(visit);
        }
    }

    pub fn all(&self, test: &impl Fn(&Expr) -> bool) -> bool {
        test(self) && self.operands().iter().all(|operand| operand.all(test))
    }

    pub fn depth(&self) -> usize {
        1 + self.operands().iter().map(Expr::depth).max().unwrap_or(0)
    }

    /// The variable that this node itself reads.
    pub fn variable(&self) -> Option<VarId> {
        match &self.kind {
            ExprKind::Var(var) | ExprKind::AllLanes(var, _) | ExprKind::FirstLane(var) => {
                Some(*var)
            }
            ExprKind::Load(element) => element.array.variable(),
            _ => None,
        }
    }
}

impl Stmt {
    /// The statement's own expressions, without those of its blocks.
    pub fn exprs(&self) -> Vec<&Expr> {
        match self {
            Self::Let(_, value) | Self::Return(value) => value.iter().collect(),
            Self::Assign(_, value)
            | Self::Accumulate(_, value)
            | Self::If(value, ..)
            | Self::While(value, _) => vec![value],
            Self::Store(element, value) | Self::Bin(element, value) => vec![value, &element.index],
            Self::Atomic(atomic) => {
                [&*atomic.element.index].into_iter().chain(&atomic.operands).collect()
            }
            Self::Call(call) => (call.arguments.iter())
                .filter_map(|argument| match argument {
                    Argument::Value(value) => Some(value),
                    Argument::Array { .. } => None,
                })
                .collect(),
            Self::For(steps, _) | Self::Extent(_, steps) => {
                [&steps.start, &steps.end].into_iter().chain(&steps.step).collect()
            }
            Self::Fail(_, values) => values.iter().collect(),
            Self::Comment(_) | Self::Break | Self::Barrier(_) | Self::Lanes(_) => Vec::new(),
        }
    }

    pub fn each_expr(&self, visit: &mut impl FnMut(&Expr)) {
        for expr in self.exprs() {
            expr.each(visit);
        }
    }

    pub fn blocks(&self) -> Vec<&Block> {
        match self {
            Self::If(_, then, otherwise) => vec![then, otherwise],
            Self::While(_, body) | Self::For(_, body) | Self::Lanes(body) => vec![body],
            _ => Vec::new(),
        }
    }

    pub fn blocks_mut(&mut self) -> Vec<&mut Block> {
        match self {
            Self::If(_, then, otherwise) => vec![then, otherwise],
            Self::While(_, body) | Self::For(_, body) | Self::Lanes(body) => vec![body],
            _ => Vec::new(),
        }
    }

    /// The variable that the statement declares for those that follow it.
    pub fn declares(&self) -> Option<VarId> {
        match self {
            Self::Let(var, _) => Some(*var),
            Self::Atomic(atomic) => Some(atomic.result),
            Self::Call(call) => Some(call.result),
            _ => None,
        }
    }

    /// The arrays that the statement itself stores to or passes on, and whether it may write each.
    pub fn arrays(&self) -> Vec<(&ArrayRef, bool)> {
        match self {
            Self::Store(element, _) => vec![(&element.array, true)],
            Self::Call(call) => (call.arguments.iter())
                .filter_map(|argument| match argument {
                    Argument::Array { array, mutable, .. } => Some((array, *mutable)),
                    Argument::Value(_) => None,
                })
                .collect(),
            _ => Vec::new(),
        }
    }

    /// The variables that the statement itself changes.
    pub fn assigns(&self) -> Vec<VarId> {
        if let Self::Assign(place, _) = self
            && let Root::Var(var) = place.root
        {
            return vec![var];
        }
        let written = self.arrays().into_iter().filter(|(_, mutable)| *mutable);
        written.filter_map(|(array, _)| array.variable()).collect()
    }

    pub fn is_loop(&self) -> bool {
        matches!(self, Self::While(..) | Self::For(..))
    }

    /// Whether this statement, or one inside it, passes the test.
    pub fn holds(&self, test: &impl Fn(&Stmt) -> bool) -> bool {
        test(self) || self.blocks().into_iter().any(|block| any_stmt(block, test))
    }

    pub fn has_barrier(&self) -> bool {
        self.holds(&|stmt| matches!(stmt, Self::Barrier(_)))
    }

    pub fn has_return(&self) -> bool {
        self.holds(&|stmt| matches!(stmt, Self::Return(..)))
    }

    /// Whether the statement can leave the loop that it stands in.
    pub fn breaks(&self) -> bool {
        match self {
            Self::Break => true,
            Self::If(_, then, otherwise) => then.iter().chain(otherwise).any(Stmt::breaks),
            _ => false,
        }
    }
}

pub fn any_stmt(block: &[Stmt], test: &impl Fn(&Stmt) -> bool) -> bool {
    block.iter().any(|stmt| stmt.holds(test))
}

/// Visits every statement, each ahead of those inside it.
pub fn each_stmt<'a>(block: &'a [Stmt], visit: &mut impl FnMut(&'a Stmt)) {
    for stmt in block {
        visit(stmt);
        for inner in stmt.blocks() {
            each_stmt(inner, visit);
        }
    }
}

/// The variables that a block reads or changes.
pub fn variables_used(block: &[Stmt]) -> BTreeSet<VarId> {
    let mut used = BTreeSet::new();
    each_stmt(block, &mut |stmt| {
        stmt.each_expr(&mut |expr| used.extend(expr.variable()));
        used.extend(stmt.assigns());
        used.extend(stmt.arrays().into_iter().filter_map(|(array, _)| array.variable()));
    });
    used
}
