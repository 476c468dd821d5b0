//! Gives what one iteration of a loop does to the variables that it carries, as one expression each.

use crate::ir::exprs::substitute;
use crate::ir::*;
use crate::operations::Primitive;
use crate::passes::typed::nest::{Nest, indices};
use crate::sorted::{Map, Set};

/// Values that build on each other could otherwise grow exponentially.
const MOST_NODES: usize = 400;

pub struct Effect {
    /// The statements that need nothing of earlier iterations, but the flag of sticky checks.
    pub free: Block,
    /// Each carried variable, and its value after them and the rest of the iteration.
    pub carried: Vec<(Expr, Expr)>,
    /// The same for that flag, if the rest may set it.
    pub flag: Option<(VarId, Expr)>,
}

type Values = Map<VarId, Expr>;

impl Effect {
    /// `None` if the iteration changes memory, or uses a carried variable in anything but branches
    /// and assignments of scalars.
    pub fn of(nest: &Nest, iteration: &Block) -> Option<Self> {
        let (own, flag) = (variables_declared(iteration), nest.diagnosed_flag());
        let writes = |stmt: &Stmt| {
            matches!(stmt, Stmt::Call(_) | Stmt::Fault(..))
                || stmt.target().is_some_and(|it| it.array.variable().is_none())
        };
        (!any_stmt(iteration, &writes)).then_some(())?;
        let is_carried = |var: &VarId| !own.contains(var) && Some(*var) != flag;
        let carried = Vec::from_iter(variables_changed(iteration).into_iter().filter(is_carried));
        let (mut ordered, mut free) = (Set::from_iter(carried.clone()), Block::new());
        let mut values = Values::new();
        for stmt in iteration.chunks(1) {
            let (used, changed) = (variables_used(stmt), variables_changed(stmt));
            if used.iter().any(|var| ordered.contains(var)) {
                run(nest, stmt, &mut values)?;
                let given = changed.into_iter().chain(variables_declared(stmt));
                ordered.extend(given.filter(|var| Some(*var) != flag));
                continue;
            }
            let is_outdated = |var: &VarId| {
                Some(*var) != flag && values.pairs().iter().any(|it| it.1.reads_any(&[*var]))
            };
            (!changed.iter().any(is_outdated)).then_some(())?;
            free.extend_from_slice(stmt);
        }
        let carried = carried.iter().map(|var| Some((nest.read(*var), values.get(var)?.clone())));
        let carried: Vec<_> = carried.collect::<Option<_>>()?;
        let reads_flag = |var: VarId| carried.iter().any(|it| it.1.contains(&nest.read(var)));
        (!flag.is_some_and(reads_flag)).then_some(())?;
        let flag = flag.and_then(|var| Some((var, values.get(&var)?.clone())));
        Some(Self { free, carried, flag })
    }

    /// Whether the expression reads a carried variable.
    pub fn is_carried(&self, expr: &Expr) -> bool {
        self.carried.iter().any(|it| expr.contains(&it.0))
    }

    /// The expression with the values of the free statements in place of their variables, as far as
    /// no later statement changes a variable or what it was computed from.
    pub fn spelt_out(&self, expr: &Expr) -> Expr {
        let (mut whole, mut changed) = (expr.clone(), Set::new());
        for stmt in self.free.iter().rev() {
            changed.extend(variables_changed(std::slice::from_ref(stmt)));
            if let Stmt::Let(var, Some(value)) = stmt
                && !changed.contains(var)
                && !value.reads_any(&changed)
                && whole.nodes() <= MOST_NODES
            {
                substitute(&mut whole, &Expr::new(value.ty, ExprKind::Var(*var)), value);
            }
        }
        whole
    }
}

/// Has `values` hold what the block leaves in each variable that it sets.
fn run(nest: &Nest, block: &[Stmt], values: &mut Values) -> Option<()> {
    for stmt in block {
        let evaluate = |expr: &Expr| {
            let mut value = expr.clone();
            value.rewrite(&mut |part| {
                if let ExprKind::Var(var) = part.kind {
                    values.get(&var).inspect(|known| *part = (*known).clone());
                }
            });
            let is_lent = |part: &Expr| {
                matches!(part.kind, ExprKind::Load(_))
                    && part.variable().is_some_and(|var| nest.read(var).ty.scalar().is_some())
            };
            let is_plain = value.ty.scalar().is_some() && !value.any(&is_lent);
            (is_plain && value.nodes() <= MOST_NODES).then_some(value)
        };
        match stmt {
            Stmt::Comment(_) => {}
            Stmt::Let(var, value) => {
                let zero = Expr::new(nest.read(*var).ty, ExprKind::Zero);
                values.insert(*var, evaluate(value.as_ref().unwrap_or(&zero))?);
            }
            Stmt::Assign(Place { root: Root::Var(var), fields, .. }, value)
                if fields.is_empty() =>
            {
                values.insert(*var, evaluate(value)?);
            }
            Stmt::If(condition, then, otherwise) => {
                let (condition, mut sides) =
                    (evaluate(condition)?, [values.clone(), values.clone()]);
                run(nest, then, &mut sides[0]).and(run(nest, otherwise, &mut sides[1]))?;
                for var in variables_changed(std::slice::from_ref(stmt)) {
                    let [a, b] = sides.each_ref().map(|it| it.get(&var).cloned());
                    let [a, b] = [a, b].map(|it| it.unwrap_or_else(|| nest.read(var)));
                    values.insert(var, if a == b { a } else { condition.clone().select(a, b) });
                }
            }
            _ => return None,
        }
    }
    Some(())
}

/// Works out what the literals in an expression decide.
pub fn folded(nest: &Nest, mut expr: Expr) -> Expr {
    let is_literal = |it: &Expr| it.as_int().is_some();
    expr.rewrite(&mut |part| {
        let is_and = match &part.kind {
            ExprKind::ShortCircuit(is_and, _) => Some(*is_and),
            ExprKind::Op(op) if op.on == Ty::BOOL && op.primitive == Primitive::and => Some(true),
            ExprKind::Op(op) if op.on == Ty::BOOL && op.primitive == Primitive::or => Some(false),
            _ => None,
        };
        let operands = part.operands();
        let known = operands.iter().position(is_literal);
        *part = match (&part.kind, is_and.zip(known)) {
            (_, Some((is_and, at))) if operands[at] == Expr::bool(is_and) => {
                operands[1 - at].clone()
            }
            (_, Some((_, at))) => operands[at].clone(),
            (ExprKind::Select(_), _) if operands[1] == operands[2] => operands[1].clone(),
            (ExprKind::Select(_), _) => {
                operands[0].clone().select(operands[1].clone(), operands[2].clone())
            }
            (ExprKind::Op(_) | ExprKind::Cast(_), _) if operands.iter().all(is_literal) => {
                indices::tidied(nest, part.clone())
            }
            _ => return,
        };
    });
    expr
}
