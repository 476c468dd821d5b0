//! Sorts the checks into those that a launch may be able to prove and those that depend on data.
//!
//! The fast variants leave out the first kind, and run only when the launch has proved them all.
//! So a wrong guess here costs speed and never safety.

use crate::ir::{
    Argument, Block, Element, Expr, ExprKind, Function, Root, Stmt, VarId, each_stmt,
    variables_used,
};
use crate::operations::Needs;
use std::collections::BTreeSet;

/// The primitives whose results the runtime's evaluator can bound.
const BOUNDED: [&str; 29] = [
    "add",
    "sub",
    "mul",
    "div",
    "rem",
    "neg",
    "abs",
    "not",
    "and",
    "or",
    "xor",
    "shl",
    "shr",
    "eq",
    "ne",
    "lt",
    "le",
    "gt",
    "ge",
    "min",
    "max",
    "clamp",
    "offset",
    "div_euclid",
    "rem_euclid",
    "div_ceil",
    "saturating_add",
    "saturating_sub",
    "abs_diff",
];

/// The variables whose values depend on what is in arrays, or on floats.
pub struct DataDependent(BTreeSet<VarId>);

impl DataDependent {
    pub fn of(function: &Function, body: &Block) -> Self {
        let mut found = Self(BTreeSet::new());
        found.add_accumulators(body, &BTreeSet::new(), None);
        loop {
            let before = found.0.len();
            each_stmt(body, &mut |stmt| found.spread(function, stmt));
            if found.0.len() == before {
                return found;
            }
        }
    }

    pub fn is_bounded(&self, function: &Function, expr: &Expr) -> bool {
        expr.all(&|part| {
            !function.types.looks_float(part.ty)
                && match &part.kind {
                    ExprKind::Var(var) => !self.0.contains(var),
                    ExprKind::Op(op) => BOUNDED.contains(&op.name),
                    ExprKind::Load(_) | ExprKind::Array(_) | ExprKind::Repeat(_) => false,
                    _ => true,
                }
        })
    }

    /// A variable that grows from round to round has no bound, unless a loop's condition gives it
    /// one. `inner` holds the variables declared in the innermost loop, if there is one.
    fn add_accumulators(
        &mut self,
        block: &Block,
        tested: &BTreeSet<VarId>,
        inner: Option<&BTreeSet<VarId>>,
    ) {
        for stmt in block {
            if let (Stmt::Assign(place, value), Some(inner)) = (stmt, inner)
                && let Root::Var(var) = place.root
                && !inner.contains(&var)
                && !tested.contains(&var)
                && !value.all(&|part| part.variable() != Some(var))
            {
                self.0.insert(var);
            }
            let (mut tested, mut declared) = (tested.clone(), BTreeSet::new());
            if let Stmt::While(condition, _) = stmt {
                tested.extend(variables_used(&[Stmt::While(condition.clone(), Block::new())]));
            }
            for nested in stmt.blocks() {
                each_stmt(nested, &mut |stmt| declared.extend(stmt.declares()));
                self.add_accumulators(
                    nested,
                    &tested,
                    if stmt.is_loop() { Some(&declared) } else { inner },
                );
            }
        }
    }

    fn spread(&mut self, function: &Function, stmt: &Stmt) {
        let passes_arrays = matches!(stmt, Stmt::Call(_)) && !stmt.arrays().is_empty();
        if passes_arrays
            || matches!(stmt, Stmt::Atomic(_))
            || !stmt.exprs().iter().all(|expr| self.is_bounded(function, expr))
        {
            self.0.extend(stmt.declares().into_iter().chain(stmt.assigns()));
            if let Stmt::For(steps, _) = stmt {
                self.0.insert(steps.var);
            }
        }
    }
}

pub fn mark_provable(function: &mut Function) {
    let mut body = std::mem::take(&mut function.body);
    let data = DataDependent::of(function, &body);
    let is_bounded = |expr: &Expr| data.is_bounded(function, expr);
    let mut provable = Vec::new();
    let index = |element: &Element| is_bounded(&element.index).then_some(element.site);
    each_stmt(&body, &mut |stmt| {
        match stmt {
            Stmt::Store(element, _) | Stmt::Bin(element, _) => provable.extend(index(element)),
            Stmt::Atomic(atomic) => provable.extend(index(&atomic.element)),
            _ => {}
        }
        stmt.each_expr(&mut |expr| match &expr.kind {
            ExprKind::Load(element) => provable.extend(index(element)),
            ExprKind::Op(op) => {
                provable.extend(op.sites.clone().filter(
                    |site| match function.sites[*site].needs {
                        Needs::All => op.operands.iter().all(is_bounded),
                        Needs::AllButFirst => op.operands[1..].iter().all(is_bounded),
                        Needs::Unprovable => false,
                    },
                ));
            }
            _ => {}
        });
    });
    mark_calls(&mut body, &is_bounded);
    for site in provable {
        function.sites[site].provable = true;
    }
    function.body = body;
}

/// A helper takes its parameters as bounded, so its fast form serves only where they are.
fn mark_calls(block: &mut Block, is_bounded: &impl Fn(&Expr) -> bool) {
    for stmt in block {
        if let Stmt::Call(call) = stmt {
            call.provable = call.arguments.iter().all(|argument| match argument {
                Argument::Value(value) => is_bounded(value),
                Argument::Array { .. } => true,
            });
        }
        for nested in stmt.blocks_mut() {
            mark_calls(nested, is_bounded);
        }
    }
}
