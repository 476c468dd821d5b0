//! Makes room for statements at places inside expressions.

use crate::ir::*;

/// What a pass wants done at some expressions.
pub trait Hoist {
    /// The function that the code is in.
    fn function(&mut self) -> &mut Function;

    /// Whether this node itself needs statements.
    fn is_wanted(&self, expr: &Expr) -> bool;

    /// Adds them to a block that runs whenever the node would, just before it.
    fn lift(&mut self, expr: &mut Expr, block: &mut Block);
}

fn holds_wanted(pass: &dyn Hoist, expr: &Expr) -> bool {
    expr.any(&|part| pass.is_wanted(part))
}

/// Adds to `block` what must come ahead of a statement, and says whether it needed anything.
pub fn ahead_of(pass: &mut dyn Hoist, stmt: &mut Stmt, block: &mut Block) -> bool {
    if !stmt.exprs().into_iter().any(|it| holds_wanted(pass, it)) {
        return false;
    }
    if let Stmt::While(condition, body) = stmt {
        let (mut test, mut condition) =
            (Block::new(), std::mem::replace(condition, Expr::bool(true)));
        one(pass, &mut condition, &mut test);
        test.push(Stmt::If(condition, Block::new(), vec![Stmt::Break]));
        body.splice(0..0, test);
    } else {
        all(pass, stmt.exprs_mut(), block);
    }
    true
}

/// What may fault ahead of a wanted node is evaluated ahead of it.
fn all(pass: &mut dyn Hoist, exprs: Vec<&mut Expr>, block: &mut Block) {
    let count = exprs.iter().rposition(|it| holds_wanted(pass, it)).map_or(0, |last| last + 1);
    for expr in exprs.into_iter().take(count) {
        one(pass, expr, block);
        if expr.can_fault() {
            *expr = pass.function().declare(block, "", expr.clone());
        }
    }
}

fn one(pass: &mut dyn Hoist, expr: &mut Expr, block: &mut Block) {
    if let ExprKind::ShortCircuit(is_and, sides) = &mut expr.kind
        && holds_wanted(pass, &sides[1])
    {
        let (mut second, [left, right]) = (Block::new(), &mut **sides);
        one(pass, left, block);
        let holds = pass.function().declare_mut(block, "holds", left.clone());
        one(pass, right, &mut second);
        second.push(pass.function().assign(holds, right.clone()));
        let so_far = pass.function().read(holds);
        block.push(Stmt::when(if *is_and { so_far.clone() } else { !so_far.clone() }, second));
        return *expr = so_far;
    }
    all(pass, expr.operands_mut().iter_mut().collect(), block);
    if pass.is_wanted(expr) {
        pass.lift(expr, block);
    }
}
