//! Removes what is left of references once the helpers that took them are inlined.

use super::each_body;
use crate::Type;
use crate::ir::*;

/// A variable that was lent as an array of one is a plain variable again.
pub fn dissolve(program: &mut Program) {
    let types = program.types.clone();
    let is_single =
        |ty: Ty| !matches!(ty, Ty::Aggregate(at) if matches!(types[at], Type::Array(..)));
    let place_of = |element: &Element| match &element.array {
        ArrayRef::Place(whole) if is_single(whole.ty) => {
            let fields = [whole.fields.clone(), element.steps()].concat();
            Some(Place { root: whole.root, fields, ty: element.ty })
        }
        _ => None,
    };
    for function in &mut program.functions {
        let mut body = std::mem::take(&mut function.body);
        rewrite_exprs(&mut body, &mut |expr| match &expr.kind {
            ExprKind::Len(ArrayRef::Place(place)) if is_single(place.ty) => {
                *expr = Expr::int(Ty::USIZE, 1)
            }
            ExprKind::Load(element) => {
                let Some(place) = place_of(element) else { return };
                *expr = place.within(match place.root {
                    Root::Const(id) => Expr::new(program.constants[id].ty, ExprKind::Const(id)),
                    Root::Var(var) | Root::Lane(var, _) => function.read(var),
                });
            }
            _ => {}
        });
        rewrite_stmts(&mut body, &mut |stmt, block| match stmt {
            Stmt::Store(element, value) => block.push(match place_of(&element) {
                Some(place) => Stmt::Assign(place, value),
                None => Stmt::Store(element, value),
            }),
            Stmt::For(steps, iteration)
                if steps.is_plain()
                    && (steps.start.as_int(), steps.end.as_int()) == (Some(0), Some(1))
                    && !iteration.iter().any(Stmt::breaks) =>
            {
                block.push(Stmt::Let(steps.var, Some(steps.start)));
                block.extend(iteration);
            }
            stmt => block.push(stmt),
        });
        make_immutable(function, &mut body);
        function.body = body;
    }
}

/// A value that is still lent, to a helper that was not inlined, goes there in a true array of one
/// and is copied back. Later passes can then replace or split any variable that is no array.
pub fn lend_copies(program: &mut Program) {
    each_body(program, &|program, function, body| {
        rewrite_stmts(body, &mut |mut stmt, block| {
            let mut back = Block::new();
            if let Stmt::Call(call) = &mut stmt {
                for argument in &mut call.arguments {
                    back.extend(lend_copy(program, function, argument, block));
                }
            }
            block.extend([stmt].into_iter().chain(back));
        });
    });
}

/// Adds the copy to `block` if the argument needs one, and gives what must follow the call.
fn lend_copy(
    program: &mut Program,
    function: &mut Function,
    argument: &mut Argument,
    block: &mut Block,
) -> Option<Stmt> {
    let Argument::Array { array, mutable, .. } = argument else { return None };
    let ArrayRef::Place(place) = array.clone() else { return None };
    let (var, single) = (place.root.variable()?, program.type_of(place.ty));
    if matches!(single, Type::Array(..)) {
        return None;
    }
    let ty = program.intern(&Type::Array(Box::new(single), 1));
    let value = Expr::new(ty, ExprKind::Array(vec![place.within(function.read(var))]));
    let copy = function.declare_mut(block, "lent", value);
    *array = ArrayRef::Place(function.place(copy));
    let changed = Element::unchecked(array.clone(), place.ty, Expr::int(Ty::USIZE, 0)).load();
    mutable.then_some(Stmt::Assign(place, changed))
}

/// A variable whose only assignment follows its declaration in the same block never changes.
fn make_immutable(function: &mut Function, block: &mut Block) {
    let mut at = 0;
    while at < block.len() {
        block[at].blocks_mut().into_iter().for_each(|inner| make_immutable(function, inner));
        if let Stmt::Let(var, None) = block[at] {
            let rest = &block[at + 1..];
            let first =
                rest.iter().position(|it| variables_used(std::slice::from_ref(it)).contains(&var));
            if let Some(first) = first
                && let Stmt::Assign(place, value) = &rest[first]
                && *place == function.place(var)
                && !value.reads_any(&[var])
                && !any_stmt(&rest[first + 1..], &|it| it.assigns().contains(&var))
            {
                block[at + 1 + first] = Stmt::Let(var, Some(value.clone()));
                function.variables[var].mutable = false;
                block.remove(at);
                continue;
            }
        }
        at += 1;
    }
}
