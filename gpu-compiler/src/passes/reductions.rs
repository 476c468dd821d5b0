//! Turns the updates of `#[reduce]` parameters into stores and atomics.
//!
//! A scalar becomes the thread's own accumulator, which the entry point passes in its place. For
//! each array the kernel gets two more parameters: the group's own bins in local memory, and
//! whether there was room for those.

use crate::ir::*;
use crate::sorted::Map;

pub fn lower(function: &mut Function) {
    let mut own_bins = Map::new();
    for (id, array) in function.arrays.clone().into_iter().enumerate() {
        if let Role::Bins(_) = array.role {
            let own =
                function.add_array(format!("own_{}", array.name), array.element, Role::Atomic);
            let is_own =
                function.add_variable(Some(format!("has_own_{}", array.name)), Ty::BOOL, false);
            function.params.push(Param::Value(is_own));
            own_bins.insert(id, (own, is_own));
        }
    }
    let mut body = std::mem::take(&mut function.body);
    rewrite_stmts(&mut body, &mut |stmt, block| match stmt {
        Stmt::Accumulate(id, value) => {
            let (total, Role::Total(reduction)) =
                (function.element(id, Expr::int(Ty::USIZE, 0)), function.arrays[id].role)
            else {
                unreachable!("only a `#[reduce]` scalar is accumulated into")
            };
            block.push(Stmt::Store(
                total.clone(),
                total.load().binary(reduction.primitive(), value),
            ));
        }
        Stmt::Bin(Element { array: ArrayRef::Param(id), index, site, .. }, value) => {
            let (value, index) =
                (function.declare(block, "", value), function.declare(block, "", *index));
            let (own, is_own) = own_bins[&id];
            let [into_own, into_all] = [own, id].map(|it| {
                vec![combine(function, id, function.element(it, index.clone()), value.clone())]
            });
            let update = Stmt::If(function.read(is_own), into_own, into_all);
            block.push(match site {
                None => update,
                Some(site) => {
                    let fail = Stmt::Fail(site, vec![index.clone(), Expr::len_of(id)]);
                    Stmt::If(index.below(Expr::len_of(id)), vec![update], vec![fail])
                }
            });
        }
        stmt => block.push(stmt),
    });
    function.body = body;
}

/// Combines a value into an element, atomically, as the `#[reduce]` array `bins` does.
pub fn combine(function: &mut Function, bins: ArrayId, element: Element, value: Expr) -> Stmt {
    let reduction = function.arrays[bins].role.reduction().expect("bins have a reduction");
    let result = function.add_variable(None, element.ty, false);
    Stmt::Atomic(Atomic {
        result,
        method: AtomicMethod::Combine(reduction),
        element,
        operands: vec![value],
        relaxed: true,
    })
}
