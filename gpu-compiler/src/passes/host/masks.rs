//! Lets lanes share a loop that each leaves in its own iteration, if it only does cheap arithmetic.
//!
//! The loop goes on until all have left. Every lane computes every value, and a mask decides which
//! are assigned. So the loop may hold nothing that faults, touches memory or takes long.

use crate::analysis::Uniformity;
use crate::analysis::host::UnitInfo;
use crate::ir::*;
use crate::operations::Primitive;

/// Rewrites such loops in a function that has no `return`s. Returns whether there were any.
pub fn apply(function: &mut Function, unit: UnitInfo) -> bool {
    let (original, mut found) = (function.clone(), false);
    let params: Vec<VarId> =
        original.value_params().filter(|_| original.result.is_some()).collect();
    let uniformity = Uniformity::of(&original, &original.body, true, &params);
    let mut body = std::mem::take(&mut function.body);
    rewrite_stmts(&mut body, &mut |stmt, block| {
        let has_own_exit = match &stmt {
            Stmt::While(..) => true,
            Stmt::For(_, body) => body.iter().any(Stmt::breaks),
            _ => false,
        };
        if !has_own_exit || uniformity.is_uniform_stmt(&stmt) || !is_arithmetic(&stmt, unit) {
            return block.push(stmt);
        }
        found = true;
        let active = function.declare_mut(block, "active", Expr::bool(true));
        let (mut masked, all_left) = (
            Masked { function, active, body: Block::new() },
            Expr::new(Ty::BOOL, ExprKind::AllLanes(active, false)),
        );
        block.push(match stmt {
            Stmt::While(condition, body) => {
                masked.block(vec![Stmt::when(!condition, vec![Stmt::Break])], &Expr::bool(true));
                masked.block(body, &Expr::bool(true));
                Stmt::While(!all_left, masked.body)
            }
            Stmt::For(steps, body) => {
                masked.block(body, &Expr::bool(true));
                masked.body.push(Stmt::when(all_left, vec![Stmt::Break]));
                Stmt::For(steps, masked.body)
            }
            other => other,
        });
    });
    function.body = body;
    found
}

fn is_arithmetic(the_loop: &Stmt, UnitInfo { sites, looks_float, .. }: UnitInfo) -> bool {
    use Primitive::*;
    let is_cheap = |expr: &Expr| match &expr.kind {
        ExprKind::Op(op) => match op.primitive {
            div if looks_float(op.on) => true,
            div | rem => op.operands[1].as_int().is_some_and(|divisor| divisor > 0),
            add | sub | mul | neg | abs | not | and | or | xor | shl | shr | min | max | eq
            | ne | lt | le | gt | ge | sqrt | floor | mul_add | wrapping_shl | wrapping_shr => {
                op.sites.iter().all(|site| sites[*site].debug_only)
            }
            _ => false,
        },
        ExprKind::ShortCircuit(_, sides) => sides[1].all(&|it| !has_unknown_divisor(it)),
        ExprKind::Load(_) | ExprKind::Array(_) | ExprKind::Repeat(_) => false,
        _ => true,
    };
    let is_other = |stmt: &Stmt| match stmt {
        Stmt::Comment(_) | Stmt::Let(..) | Stmt::If(..) | Stmt::Break => false,
        Stmt::Assign(place, _) => !place.fields.is_empty(),
        _ => true,
    };
    let mut is_all_cheap = true;
    each_expr(std::slice::from_ref(the_loop), &mut |expr| is_all_cheap &= is_cheap(expr));
    is_all_cheap && !the_loop.blocks().into_iter().any(|body| any_stmt(body, &is_other))
}

/// The body of a loop, as it is written without branches.
struct Masked<'a> {
    function: &'a mut Function,
    /// Whether the lane is still in the loop.
    active: VarId,
    body: Block,
}

impl Masked<'_> {
    /// `path` says whether the branches around the block lead into it.
    fn block(&mut self, block: Block, path: &Expr) {
        let both = |a: &Expr, b: Expr| a.clone().binary(Primitive::and, b);
        for mut stmt in block {
            let active = self.function.read(self.active);
            for expr in stmt.exprs_mut() {
                expr.rewrite(&mut |part| self.straighten(part, both(path, active.clone())));
            }
            match stmt {
                Stmt::Break => {
                    self.body.push(self.function.assign(self.active, both(&active, !path.clone())))
                }
                Stmt::If(condition, then, otherwise) => {
                    let condition = self.function.declare(&mut self.body, "", condition);
                    self.block(then, &both(path, condition.clone()));
                    self.block(otherwise, &both(path, !condition));
                }
                Stmt::Assign(place, value) => {
                    let value = self.function.declare(&mut self.body, "", value);
                    self.body
                        .push(Stmt::when(both(path, active), vec![Stmt::Assign(place, value)]));
                }
                other => self.body.push(other),
            }
        }
    }

    /// Evaluates both sides of `&&` and `||`. A lane that is masked off divides by one, in case a
    /// type only looks like a float.
    fn straighten(&mut self, expr: &mut Expr, mask: Expr) {
        let has_divisor = has_unknown_divisor(expr);
        match &mut expr.kind {
            ExprKind::ShortCircuit(is_and, sides) => {
                let primitive = if *is_and { Primitive::and } else { Primitive::or };
                *expr = Expr::op(primitive, Ty::BOOL, sides.to_vec());
            }
            ExprKind::Op(op) if has_divisor => {
                let given = self.function.declare(&mut self.body, "", op.operands[1].clone());
                let divisor =
                    self.function.declare_mut(&mut self.body, "divisor", Expr::int(given.ty, 1));
                self.body.push(Stmt::when(mask, vec![self.function.assign(divisor, given)]));
                op.operands[1] = self.function.read(divisor);
            }
            _ => {}
        }
    }
}

fn has_unknown_divisor(expr: &Expr) -> bool {
    matches!(&expr.kind, ExprKind::Op(op) if op.primitive == Primitive::div
        && !matches!(op.operands[1].kind, ExprKind::Int(1..) | ExprKind::Float(..)))
}
