//! Makes each load and store of a whole struct one of each of its scalars.

use super::Finder;
use crate::ir::exprs::substitute;
use crate::ir::*;
use crate::operations::Primitive;
use crate::{Reduction, Type};

/// The scalars of an element, or of a field of one. An array stays whole.
pub fn fields_of(program: &mut Program, element: &Element) -> Vec<Element> {
    let Type::Tuple(fields, _) = program.type_of(element.ty) else { return vec![element.clone()] };
    let mut all = Vec::new();
    for (position, ty) in fields.iter().enumerate() {
        let field = field_of(element, position, program.intern(ty));
        all.extend(fields_of(program, &field));
    }
    all
}

/// Those that a reduction's operation applies to. No update can name another.
pub fn reduced_fields(
    program: &mut Program,
    element: &Element,
    reduction: Reduction,
) -> Vec<Element> {
    let mut fields = fields_of(program, element);
    fields.retain(|it| it.ty.scalar().is_some_and(|ty| reduction.applies_to(ty)));
    fields
}

fn field_of(element: &Element, position: usize, ty: Ty) -> Element {
    let fields = [&element.fields[..], &[(position, element.ty)]].concat();
    Element { ty, fields, ..element.clone() }
}

/// The scalars of a value that can be read again and again.
pub fn scalars_of(program: &mut Program, value: Expr) -> Vec<Expr> {
    match value.kind {
        ExprKind::Tuple(fields) => {
            fields.into_iter().flat_map(|it| scalars_of(program, it)).collect()
        }
        _ => program.leaves(value),
    }
}

/// The value of a type that has these scalars.
pub fn joined(program: &mut Program, ty: Ty, scalars: Vec<Expr>) -> Expr {
    let mut scalars = scalars.into_iter();
    program.value_of(&program.type_of(ty), &mut |_| scalars.next().expect("there is one for each"))
}

impl Finder {
    /// The elements hold no arrays.
    pub(super) fn take_apart(&self, program: &mut Program, body: &mut Block) {
        let mut wholes = Vec::new();
        rewrite_stmts(body, &mut |mut stmt, block| {
            stmt.target_mut().into_iter().for_each(|it| self.drop_zero_offset(it));
            for expr in stmt.exprs_mut() {
                expr.rewrite(&mut |part| self.narrow_load(part));
            }
            match stmt {
                Stmt::Let(var, Some(Expr { ty, kind: ExprKind::Load(whole) }))
                    if whole.array == self.array
                        && ty.scalar().is_none()
                        && !program.main().variables[var].mutable =>
                {
                    let fields = fields_of(program, &whole).into_iter();
                    let copies = fields.map(|it| program.main_mut().declare(block, "", it.load()));
                    let copies = copies.collect();
                    wholes.push((program.main().read(var), joined(program, ty, copies)));
                }
                Stmt::Store(whole, mut value)
                    if whole.array == self.array && whole.ty.scalar().is_none() =>
                {
                    self.spread_loads(program, &mut value);
                    let values = settled_scalars(program, value, block);
                    let stores = fields_of(program, &whole).into_iter().zip(values);
                    block.extend(stores.map(|(field, value)| Stmt::Store(field, value)));
                }
                stmt => block.push(stmt),
            }
        });
        rewrite_exprs(body, &mut |part| match &part.kind {
            ExprKind::Var(_) => {
                wholes.iter().for_each(|(var, copies)| substitute(part, var, copies))
            }
            ExprKind::Field(whole, position) => {
                if let (ExprKind::Tuple(fields), false) = (&whole.kind, whole.can_fault()) {
                    *part = fields[*position].clone();
                }
            }
            _ => {}
        });
    }

    /// Loads only the field that is taken of an element.
    fn narrow_load(&self, expr: &mut Expr) {
        match &mut expr.kind {
            ExprKind::Load(element) => self.drop_zero_offset(element),
            ExprKind::Field(whole, position) => {
                if let ExprKind::Load(element) = &whole.kind
                    && element.array == self.array
                {
                    *expr = field_of(element, *position, expr.ty).load();
                }
            }
            _ => {}
        }
    }

    fn spread_loads(&self, program: &mut Program, value: &mut Expr) {
        value.rewrite(&mut |part| {
            if let ExprKind::Load(element) = &part.kind
                && element.array == self.array
            {
                let loads = fields_of(program, element).into_iter().map(Element::load).collect();
                *part = joined(program, part.ty, loads);
            }
        });
    }

    /// A helper reaches a value that it is lent as `start` or as `start + 0`.
    fn drop_zero_offset(&self, element: &mut Element) {
        if let ExprKind::Op(Op { primitive: Primitive::add, operands, .. }) = &element.index.kind
            && element.array == self.array
            && operands[1].as_int() == Some(0)
        {
            *element.index = operands[0].clone();
        }
    }
}

/// Gives each scalar of a value a variable, in the order of their evaluation.
fn settled_scalars(program: &mut Program, value: Expr, block: &mut Block) -> Vec<Expr> {
    if let ExprKind::Tuple(fields) = value.kind {
        return fields.into_iter().flat_map(|it| settled_scalars(program, it, block)).collect();
    }
    let value = program.main_mut().declare(block, "", value);
    program.leaves(value)
}
