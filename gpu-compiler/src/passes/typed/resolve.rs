//! Settles what a macro had to leave open about marked types: which operations are calls, where
//! fields are, and what an enum's cast gives.

use super::hoist::{self, Hoist};
use super::instantiate::PRIMITIVE;
use crate::Type;
use crate::ir::*;

/// Resolves the last function. `has_alternatives` says that constant branches choose between code for
/// different types. Returns whether the statements have changed.
pub fn run(program: &mut Program, has_alternatives: bool) -> bool {
    let mut function = std::mem::take(program.main_mut());
    let mut is_changed = has_alternatives;
    super::each_block(&mut function, &mut |function, block| {
        let mut resolver = Resolver { program, function, is_changed };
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
            stmt.target_mut().into_iter().for_each(forget_builtin_index);
            resolver.is_changed |= hoist::ahead_of(&mut resolver, &mut stmt, block);
            match stmt {
                Stmt::Store(element, value) if element.overload.is_some() => {
                    resolver.store(element, value, block)
                }
                stmt => block.push(stmt),
            }
        });
        is_changed = resolver.is_changed;
    });
    *program.main_mut() = function;
    is_changed
}

fn forget_builtin_index(element: &mut Element) {
    element.overload.take_if(|it| it.get == PRIMITIVE);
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
            ExprKind::Load(element) => forget_builtin_index(element),
            ExprKind::Field(whole, position @ LENGTH) => {
                self.is_changed = true;
                match self.program.is_loan(whole.ty) {
                    true => *position = super::loans::LEN,
                    false => *expr = Expr::int(expr.ty, self.program.array_len(whole.ty)),
                }
            }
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
        *expr = match &expr.kind {
            ExprKind::Op(Op { overload: Some(callee), line, operands, .. }) => {
                self.call(*callee, operands.clone(), Depends::DATA, *line, block).field(0, expr.ty)
            }
            ExprKind::Load(element) => {
                let whole = self.get(element, block);
                element.steps().into_iter().fold(whole, |whole, (at, ty)| whole.field(at, ty))
            }
            _ => return,
        };
    }
}

impl Resolver<'_> {
    /// Calls the helper for an operator, which gives a pair: its result, and after a store the array. The
    /// first two operands depend on `depends`, and any other on data.
    fn call(
        &mut self,
        callee: usize,
        operands: Vec<Expr>,
        depends: Depends,
        line: CallLine,
        block: &mut Block,
    ) -> Expr {
        let pair = self.program.functions[callee].result.expect("a helper has a result");
        let result = self.function.add_variable(None, pair, false);
        block.push(Stmt::Call(Call {
            result: Some(result),
            callee,
            depends: (0..operands.len())
                .map(|at| if at < 2 { depends } else { Depends::DATA })
                .collect(),
            arguments: operands.into_iter().map(Argument::Value).collect(),
            lanes: CallLanes::Each,
            line,
            kind: CallKind::Method,
        }));
        self.function.read(result)
    }

    /// The place that a marked `Index` is applied to, its value, and the helpers.
    fn indexed(&self, element: &Element) -> (Place, Expr, Indexer) {
        let (ArrayRef::Place(place), Some(indexer)) = (&element.array, &element.overload) else {
            unreachable!("only a value can have an `Index` of its own")
        };
        let root = match place.root {
            Root::Const(id) => Expr::new(self.program.constants[id].ty, ExprKind::Const(id)),
            Root::Var(var) | Root::Lane(var, _) => self.function.read(var),
        };
        (place.clone(), place.within(root), (**indexer).clone())
    }

    /// What the array and the index depend on.
    fn depends(&self, element: &Element) -> Depends {
        element.site.map_or(Depends::DATA, |it| self.program.sites[it].depends)
    }

    /// The whole element.
    fn get(&mut self, element: &Element, block: &mut Block) -> Expr {
        let (_, array, Indexer { get, line, .. }) = self.indexed(element);
        self.call(get, vec![array, (*element.index).clone()], self.depends(element), line, block)
            .field(0, element.whole())
    }

    fn store(&mut self, mut element: Element, value: Expr, block: &mut Block) {
        let (place, array, Indexer { set, line, .. }) = self.indexed(&element);
        let mut value = self.function.declare(block, "", value);
        *element.index = self.function.declare(block, "", (*element.index).clone());
        if !element.fields.is_empty() {
            let old = self.get(&element, block);
            let whole = self.function.declare_mut(block, "", old);
            block.push(Stmt::Assign(element.held_in(whole), value));
            value = self.function.read(whole);
        }
        let set = set.expect("an element that is written has a helper for that");
        let depends = self.depends(&element);
        let pair = self.call(set, vec![array, *element.index, value], depends, line, block);
        block.push(Stmt::Assign(place.clone(), pair.field(1, place.ty)));
        self.is_changed = true;
    }
}
