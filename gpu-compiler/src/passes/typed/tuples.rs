//! Splits each local tuple into one variable for each of its fields.
//!
//! Parameters and the results of calls and of `compare_exchange` stay whole.

use super::each_body;
use crate::Type;
use crate::ir::*;
use crate::sorted::Map;

pub fn split(program: &mut Program) {
    each_body(program, &|program, function, body| {
        rewrite_in_order(body, &mut Split { program, function, fields: Map::new() });
    });
}

/// A variable is split at its declaration, which must be seen ahead of its uses.
fn rewrite_in_order(block: &mut Block, split: &mut Split) {
    for mut stmt in std::mem::take(block) {
        stmt.blocks_mut().into_iter().for_each(|inner| rewrite_in_order(inner, split));
        split.stmt(stmt, block);
    }
}

struct Split<'a> {
    program: &'a mut Program,
    function: &'a mut Function,
    /// The variables that stand for the fields of each one that is split.
    fields: Map<VarId, Vec<VarId>>,
}

impl Split<'_> {
    fn field_types(&mut self, ty: Ty) -> Option<Vec<Ty>> {
        let Type::Tuple(fields, _) = self.program.type_of(ty) else { return None };
        Some(fields.iter().map(|field| self.program.intern(field)).collect())
    }

    fn whole(&self, var: VarId) -> Expr {
        match self.fields.get(&var) {
            None => self.function.read(var),
            Some(fields) => {
                let fields = fields.iter().map(|field| self.whole(*field)).collect();
                Expr::new(self.function.variables[var].ty, ExprKind::Tuple(fields))
            }
        }
    }

    fn place(&self, place: &mut Place) {
        while let (Root::Var(var), Some(&(position, _))) = (place.root, place.fields.first())
            && let Some(fields) = self.fields.get(&var)
        {
            place.root = Root::Var(fields[position]);
            place.fields.remove(0);
        }
    }

    fn stmt(&mut self, mut stmt: Stmt, block: &mut Block) {
        for expr in stmt.exprs_mut() {
            expr.rewrite(&mut |part| match &mut part.kind {
                ExprKind::Var(var) => *part = self.whole(*var),
                ExprKind::Field(whole, position) => {
                    if let ExprKind::Tuple(fields) = &whole.kind
                        && !whole.can_fault()
                    {
                        *part = fields[*position].clone();
                    }
                }
                _ => {}
            });
        }
        stmt.rewrite_arrays(&mut |array| {
            if let ArrayRef::Place(place) = array {
                self.place(place);
            }
        });
        match stmt {
            Stmt::Let(var, value) => self.declare(var, value, block),
            Stmt::Assign(mut place, value) => {
                self.place(&mut place);
                match place.root {
                    // The value may read the fields that are being assigned.
                    Root::Var(var) if self.fields.contains_key(&var) => {
                        let copy = self.function.add_variable(None, value.ty, false);
                        self.declare(copy, Some(value), block);
                        self.assign(var, copy, block);
                    }
                    _ => block.push(Stmt::Assign(place, value)),
                }
            }
            stmt => block.push(stmt),
        }
    }

    fn declare(&mut self, var: VarId, value: Option<Expr>, block: &mut Block) {
        let Variable { name, ty, mutable, .. } = self.function.variables[var].clone();
        let Some(types) = self.field_types(ty) else { return block.push(Stmt::Let(var, value)) };
        let values: Vec<Option<Expr>> = match value {
            None => vec![None; types.len()],
            Some(Expr { kind: ExprKind::Tuple(fields), .. }) => {
                fields.into_iter().map(Some).collect()
            }
            Some(Expr { kind: ExprKind::Zero, .. }) => {
                types.iter().map(|ty| Some(Expr::new(*ty, ExprKind::Zero))).collect()
            }
            Some(value) => {
                let whole =
                    if value.can_fault() { self.function.declare(block, "", value) } else { value };
                types
                    .iter()
                    .enumerate()
                    .map(|(at, ty)| Some(whole.clone().field(at, *ty)))
                    .collect()
            }
        };
        let mut fields = Vec::new();
        for (position, (ty, value)) in types.into_iter().zip(values).enumerate() {
            let name = name.as_ref().map(|name| format!("{name}_{position}"));
            let field = self.function.add_variable(name, ty, mutable);
            self.declare(field, value, block);
            fields.push(field);
        }
        self.fields.insert(var, fields);
    }

    fn assign(&self, into: VarId, from: VarId, block: &mut Block) {
        match self.fields.get(&into) {
            None => block.push(self.function.assign(into, self.function.read(from))),
            Some(fields) => {
                fields.iter().zip(&self.fields[&from]).for_each(|(a, b)| self.assign(*a, *b, block))
            }
        }
    }
}
