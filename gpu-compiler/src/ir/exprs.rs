//! Short ways to build, change and test expressions, for the passes that write code for a device.

use crate::ScalarType;
use crate::ir::*;

/// An id or size of the thread, which may run several work-items.
pub fn thread(id: Id, dimension: usize) -> Expr {
    Expr::device(DeviceValue::Thread(id, dimension))
}

/// A word of the command's header.
pub fn header(field: HeaderField, dimension: usize) -> Expr {
    Expr::device(DeviceValue::Header(field, dimension))
}

/// A `u64`: the place of some ids among all, such as an item's in the order of the plain loops.
pub fn number_among(id: Id, size: Id) -> Expr {
    let [id, size] = [id, size].map(|id| move |it| Expr::id(id, it).cast(Ty::U64));
    (id(2) * size(1) + id(1)) * size(0) + id(0)
}

/// A `usize` literal.
pub fn size(value: usize) -> Expr {
    Expr::int(Ty::USIZE, value)
}

/// A `u32` literal.
pub fn small(value: usize) -> Expr {
    Expr::int(Ty::U32, value)
}

/// The size of a scalar.
pub fn bytes_of(ty: Ty) -> usize {
    ty.scalar().expect("it is a scalar").size()
}

/// Replaces each `atom` inside the expression.
pub fn substitute(expr: &mut Expr, atom: &Expr, value: &Expr) {
    expr.rewrite(&mut |part| {
        if part == atom {
            *part = value.clone();
        }
    });
}

/// The same all through a block.
pub fn substitute_all(block: &mut [Stmt], atom: &Expr, value: &Expr) {
    rewrite_exprs(block, &mut |part| {
        if part == atom {
            *part = value.clone();
        }
    });
}

/// How many times a block has an expression.
pub fn count_in(block: &[Stmt], wanted: &Expr) -> usize {
    let mut count = 0;
    each_expr(block, &mut |part| count += usize::from(part == wanted));
    count
}

/// Whether the expression is arithmetic on integers that do not change.
pub fn is_index(function: &Function, expr: &Expr) -> bool {
    !expr.any(&|part| match &part.kind {
        _ if !part.ty.is_int_or_bool() => true,
        ExprKind::Var(var) => function.variables[*var].mutable,
        ExprKind::Load(_) => true,
        _ => !part.sites().is_empty(),
    })
}

/// Whether it may be evaluated where the source would not: it has no check, and no division that
/// could trap. Loads are not looked at.
pub fn is_speculatable(expr: &Expr) -> bool {
    use crate::operations::Primitive::*;
    !expr.any(&|part| match &part.kind {
        _ if !part.sites().is_empty() => true,
        ExprKind::Op(op) if op.on.scalar().is_some_and(ScalarType::is_int) => {
            let divides = matches!(
                op.primitive,
                div | rem
                    | div_euclid
                    | rem_euclid
                    | div_ceil
                    | saturating_div
                    | wrapping_div
                    | wrapping_rem
                    | wrapping_div_euclid
                    | wrapping_rem_euclid
                    | next_multiple_of
                    | ilog
            );
            let lowest = if matches!(op.primitive, div | rem) { 1 } else { 2 };
            divides && !is_at_least(&op.operands[1], lowest)
        }
        _ => false,
    })
}

/// Whether its form alone shows that it is no less than a number.
fn is_at_least(expr: &Expr, least: i128) -> bool {
    match &expr.kind {
        ExprKind::Op(op) if op.primitive == crate::operations::Primitive::max => {
            op.operands.iter().any(|it| is_at_least(it, least))
        }
        _ => expr.as_int().is_some_and(|it| it >= least),
    }
}
