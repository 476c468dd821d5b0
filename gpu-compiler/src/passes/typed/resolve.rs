//! Settles what a macro had to leave open about marked types: which operations are calls, where
//! fields are, and what an enum's cast gives.

use super::hoist::{self, Hoist};
use super::instantiate::PRIMITIVE;
use crate::Type;
use crate::ir::*;

/// For the last function. `has_alternatives` says that constant branches choose between code for
/// different types. Returns whether the statements have changed.
pub fn run(program: &mut Program, has_alternatives: bool) -> bool {
    let mut function = std::mem::take(program.main_mut());
    let (mut setup, mut body) = (function.setup.take(), std::mem::take(&mut function.body));
    let mut resolver = Resolver { program, function: &mut function, is_changed: has_alternatives };
    for block in setup.iter_mut().map(|it| &mut it.body).chain([&mut body]) {
        if has_alternatives {
            rewrite_stmts(block, &mut |stmt, block| match stmt {
                Stmt::If(Expr { kind: ExprKind::Int(value), .. }, then, otherwise) => {
                    block.extend(if value == 0 { otherwise } else { then })
                }
                stmt => block.push(stmt),
            });
        }
        rewrite_exprs(block, &mut |expr| resolver.expr(expr));
        rewrite_stmts(block, &mut |mut stmt, block| {
            resolver.is_changed |= hoist::ahead_of(&mut resolver, &mut stmt, block);
            block.push(stmt);
        });
    }
    let is_changed = resolver.is_changed;
    *program.main_mut() = Function { setup, body, ..function };
    is_changed
}

struct Resolver<'a> {
    program: &'a mut Program,
    function: &'a mut Function,
    is_changed: bool,
}

impl Resolver<'_> {
    fn expr(&mut self, expr: &mut Expr) {
        match &mut expr.kind {
            ExprKind::Op(op) => op.overload = op.overload.filter(|it| *it != PRIMITIVE),
            ExprKind::Field(_, ONLY_VARIANT) => *expr = Expr::int(expr.ty, 0),
            // What does not fit its type stays as it is, for the validator to refuse.
            ExprKind::Record(positions, _) if positions.contains(&UNKNOWN_FIELD) => {}
            ExprKind::Record(positions, values) => {
                let (mut fields, base) = (Vec::new(), &values[0]);
                for (at, ty) in self.program.type_of(expr.ty).fields().iter().enumerate() {
                    let ty = self.program.intern(ty);
                    fields.push(match positions.iter().position(|it| *it == at) {
                        Some(given) => values[given + 1].clone(),
                        None if base.kind == ExprKind::Zero => Expr::new(ty, ExprKind::Zero),
                        None => base.clone().field(at, ty),
                    });
                }
                expr.kind = ExprKind::Tuple(fields);
            }
            ExprKind::Cast(from) if from.ty == expr.ty && from.ty.scalar().is_none() => {
                *expr = *from.clone()
            }
            ExprKind::Cast(from) => {
                let Type::Tuple(fields, layout) = self.program.type_of(from.ty) else { return };
                // `()` stands for a value that never comes.
                if fields.is_empty() {
                    self.is_changed = true;
                    return expr.kind = ExprKind::Zero;
                }
                let Some(to) = expr.ty.scalar().filter(|_| !layout.discriminants.is_empty()) else {
                    return;
                };
                let (variant, all) = (from.clone().field(0, Ty::U32), layout.discriminants);
                self.is_changed = true;
                *expr = if all.iter().zip(all[0]..).all(|(it, next)| *it == next) {
                    variant.cast(expr.ty) + Expr::literal(to, all[0] as u64)
                } else {
                    let ty = self.program.intern(&Type::array(to, all.len()));
                    let words = all.iter().map(|it| *it as u64).collect();
                    let root = Root::Const(self.program.constants.len());
                    self.program.constants.push(Constant { name: "casts".to_owned(), ty, words });
                    let last = Expr::int(Ty::U32, all.len() - 1);
                    let index = variant.binary(crate::operations::Primitive::min, last);
                    let table = ArrayRef::Place(Place { root, fields: Vec::new(), ty });
                    Element::unchecked(table, expr.ty, index.cast(Ty::USIZE)).load()
                };
            }
            _ => {}
        }
    }
}

/// Makes a statement of each call in an expression.
impl Hoist for Resolver<'_> {
    fn function(&mut self) -> &mut Function {
        self.function
    }

    fn is_wanted(&self, expr: &Expr) -> bool {
        expr.overload().is_some()
    }

    fn lift(&mut self, expr: &mut Expr, block: &mut Block) {
        let ExprKind::Op(Op { overload: Some(callee), line, .. }) = expr.kind else { return };
        let pair = self.program.functions[callee].result.expect("a helper has a result");
        let result = self.function.add_variable(None, pair, false);
        block.push(Stmt::Call(Call {
            result: Some(result),
            callee,
            arguments: expr.operands().iter().cloned().map(Argument::Value).collect(),
            depends: vec![Depends::DATA; expr.operands().len()],
            lanes: CallLanes::Each,
            line,
        }));
        *expr = self.function.read(result).field(0, expr.ty);
    }
}
