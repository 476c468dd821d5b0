//! Splits local tuples into one variable for each field, so that later passes can follow each.
//!
//! Parameters and the results of calls and of `compare_exchange` stay whole.

use crate::ir::*;
use crate::sorted::Map;

/// Splits all the other tuples of a program.
#[cfg(feature = "link")]
pub fn split(program: &mut Program) {
    super::typed::each_body(program, &|program, function, body| {
        let field_types = &mut |_, ty| {
            let crate::Type::Tuple(fields, _) = program.type_of(ty) else { return None };
            Some(fields.iter().map(|field| program.intern(field)).collect())
        };
        rewrite_in_order(body, &mut Split { function, field_types, fields: Map::new() });
    });
}

/// A unit has no types, so there it splits only the tuples that are written out and then only read.
#[cfg(feature = "host")]
pub fn split_in_unit(function: &mut Function) {
    let (mut body, mut written_out) = (std::mem::take(&mut function.body), Map::new());
    let mut kept = crate::sorted::Set::new();
    rewrite_stmts(&mut body, &mut |mut stmt, block| {
        kept.extend(stmt.assigns());
        stmt.rewrite_arrays(&mut |array| kept.extend(array.variable()));
        block.push(stmt);
    });
    each_stmt(&body, &mut |stmt| {
        if let Stmt::Let(var, Some(Expr { kind: ExprKind::Tuple(fields), .. })) = stmt
            && !function.variables[*var].mutable
            && !kept.contains(var)
        {
            written_out.insert(*var, Vec::from_iter(fields.iter().map(|it| it.ty)));
        }
    });
    let field_types = &mut |var, _| written_out.get(&var).cloned();
    rewrite_in_order(&mut body, &mut Split { function, field_types, fields: Map::new() });
    function.body = body;
}

/// A variable is split at its declaration, which must be seen ahead of its uses.
fn rewrite_in_order(block: &mut Block, split: &mut Split) {
    for mut stmt in std::mem::take(block) {
        stmt.blocks_mut().into_iter().for_each(|inner| rewrite_in_order(inner, split));
        split.stmt(stmt, block);
    }
}

struct Split<'a> {
    /// Those of a variable of this type, if it is to be split.
    field_types: &'a mut dyn FnMut(VarId, Ty) -> Option<Vec<Ty>>,
    function: &'a mut Function,
    /// The variables that stand for the fields of each one that is split.
    fields: Map<VarId, Vec<VarId>>,
}

impl Split<'_> {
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
                    // In a unit, one type may have two slots.
                    if let ExprKind::Tuple(fields) = &whole.kind
                        && let Some(field) = fields.get(*position).filter(|it| it.ty == part.ty)
                        && !whole.can_fault()
                    {
                        *part = field.clone();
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
        let Some(types) = (self.field_types)(var, ty) else {
            return block.push(Stmt::Let(var, value));
        };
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
