//! Takes the elements of arrays of tuples apart, so that schedules see only scalars at strides.

use crate::Type;
use crate::analysis::{fields_of, joined};
use crate::ir::exprs::size;
use crate::ir::*;

/// An element with more scalars than this stays whole.
const MOST_SCALARS: usize = 64;

/// `None` if an element must stay whole: it has a check, its array is lent, or it holds an array and is an
/// item's own.
pub fn split_elements(program: &mut Program) -> Option<()> {
    let mut body = std::mem::take(&mut program.main_mut().body);
    let is_of_aggregates =
        |it: &Argument| matches!(it, Argument::Array { element: Ty::Aggregate(_), .. });
    let mut is_possible = !any_stmt(
        &body,
        &|stmt| matches!(stmt, Stmt::Call(call) if call.arguments.iter().any(is_of_aggregates)),
    );
    rewrite_exprs(&mut body, &mut |expr| {
        // An index is copied into each part, so the unused parts must go before it is copied again.
        if let ExprKind::Field(whole, position) = &expr.kind
            && let ExprKind::Tuple(fields) = &whole.kind
            && !whole.can_fault()
        {
            return *expr = fields[*position].clone();
        }
        let ExprKind::Load(element) = &expr.kind else { return };
        match parts(program, element) {
            _ if element.whole().scalar().is_some() => {}
            Some(parts) => {
                *expr = joined(program, expr.ty, parts.into_iter().map(Element::load).collect());
            }
            None => is_possible = false,
        }
    });
    rewrite_stmts(&mut body, &mut |stmt, block| match stmt {
        Stmt::Store(mut element, value) if element.whole().scalar().is_none() => {
            let value = program.main_mut().declare(block, "", value);
            *element.index = program.main_mut().declare(block, "", *element.index);
            let (parts, mut values) = (parts(program, &element), Vec::new());
            is_possible &= parts.is_some();
            scalars(program, value, block, &mut values);
            let stores = parts.into_iter().flatten().zip(values);
            block.extend(stores.map(|(part, value)| Stmt::Store(part, value)));
        }
        stmt => block.push(stmt),
    });
    program.main_mut().body = body;
    is_possible.then_some(())
}

/// The scalars of an element or of its field, each as an element of an array of such scalars. Those in
/// an item's own array or in a table, which no schedule moves, are reached as fields.
fn parts(program: &mut Program, element: &Element) -> Option<Vec<Element>> {
    let (whole, reached) = (program.type_of(element.whole()), program.type_of(element.ty));
    if element.site.is_some() || reached.word_count() > MOST_SCALARS {
        return None;
    }
    if let ArrayRef::Place(_) = element.array {
        let fields = fields_of(program, element);
        let keeps_checks = !fields.is_empty() || !element.index.can_fault();
        return (keeps_checks && fields.iter().all(|it| it.ty.scalar().is_some()))
            .then_some(fields);
    }
    let offset = |&(position, of): &(usize, Ty)| match program.type_of(of) {
        Type::Tuple(_, layout) => layout.offsets[position],
        _ => unreachable!("only a tuple has fields"),
    };
    let mut parts = Vec::new();
    reached.each_scalar(element.fields.iter().map(offset).sum(), &mut |scalar, at| {
        let index = *element.index.clone() * (whole.size() / scalar.size()) + at / scalar.size();
        parts.push(Element::unchecked(element.array.clone(), Ty::Scalar(scalar), index));
    });
    Some(parts)
}

fn scalars(program: &mut Program, value: Expr, block: &mut Block, all: &mut Vec<Expr>) {
    for leaf in program.leaves(value) {
        let Type::Array(element, len) = program.type_of(leaf.ty) else {
            all.push(leaf);
            continue;
        };
        let copy = program.main_mut().declare_mut(block, "field", leaf);
        let (array, ty) = (ArrayRef::Place(program.main().place(copy)), program.intern(&element));
        for at in 0..len.min(MOST_SCALARS) {
            scalars(program, Element::unchecked(array.clone(), ty, size(at)).load(), block, all);
        }
    }
}
