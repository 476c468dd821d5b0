//! Turns the updates of `#[reduce]` parameters into stores and atomics.
//!
//! A scalar becomes the thread's own accumulator, which the entry point passes in its place. For
//! each array the kernel gets two more parameters: the group's own bins in local memory, and
//! whether there was room for those. For a scalar that is updated by a comparison it gets one more:
//! the number of the work-item that gave the accumulator, since the first of two zeros wins.
//! Arrays of tuples that are compared need locks, which are the last parameter.

use super::locked_bins::{self, LOCKS_ROLE};
use crate::Reduction;
use crate::ir::exprs::{number_among, size};
use crate::ir::*;
use crate::sorted::Map;

pub fn lower(function: &mut Function) {
    let (mut own_bins, mut givers) = (Map::new(), Map::new());
    for (id, array) in function.arrays.clone().into_iter().enumerate() {
        if let Role::Bins(_) = array.role {
            let own =
                function.add_array(format!("own_{}", array.name), array.element, Role::Atomic);
            let is_own =
                function.add_value_param(Some(format!("has_own_{}", array.name)), Ty::BOOL);
            own_bins.insert(id, (own, is_own));
        } else if let Role::Total(Reduction::Least | Reduction::Greatest) = array.role {
            givers.insert(
                id,
                function.add_array(format!("giver_{}", array.name), Ty::U64, Role::Write),
            );
        }
    }
    let is_whole =
        |it: &Stmt| matches!(it, Stmt::Bin(bin, ..) if matches!(bin.ty, Ty::Aggregate(_)));
    let locks = any_stmt(&function.body, &is_whole)
        .then(|| function.add_array("locks".to_owned(), Ty::U32, LOCKS_ROLE));
    let mut body = std::mem::take(&mut function.body);
    rewrite_stmts(&mut body, &mut |stmt, block| match stmt {
        Stmt::Accumulate(id, value, _) => {
            let (total, Role::Total(reduction)) =
                (function.element(id, size(0)), function.arrays[id].role)
            else {
                unreachable!("only a `#[reduce]` scalar is accumulated into")
            };
            let Some(giver) = givers.get(&id).map(|it| function.element(*it, size(0))) else {
                return block.push(Stmt::Store(
                    total.clone(),
                    total.load().binary(reduction.primitive(), value),
                ));
            };
            let (value, item) =
                (function.declare(block, "", value), number_among(Id::Global, Id::GlobalSize));
            let wins =
                wins(reduction, [&value, &item], [total.clone().load(), giver.clone().load()]);
            block.push(Stmt::when(wins, vec![Stmt::Store(total, value), Stmt::Store(giver, item)]));
        }
        Stmt::Bin(bin @ Element { array: ArrayRef::Param(id), site, .. }, value, _) => {
            let role = function.arrays[id].role;
            let reduction = role.reduction().expect("bins have a reduction");
            if let Role::Total(_) = role {
                let both = bin.clone().load().binary(reduction.primitive(), value);
                return block.push(Stmt::Store(bin, both));
            }
            let mut values = match value.kind {
                ExprKind::Tuple(fields) => fields,
                _ => vec![value],
            };
            values.iter_mut().for_each(|it| *it = function.declare(block, "", it.clone()));
            let index = function.declare(block, "", *bin.index.clone());
            let within = |id| Element {
                array: ArrayRef::Param(id),
                index: Box::new(index.clone()),
                site: None,
                ..bin.clone()
            };
            let update = match (locks, bin.ty) {
                (Some(locks), Ty::Aggregate(_)) => {
                    locked_bins::choose(function, reduction, (within(id), values), locks)
                }
                _ => {
                    let (own, is_own) = own_bins[&id];
                    let [into_own, into_all] = [own, id]
                        .map(|it| vec![combine(function, id, within(it), values[0].clone())]);
                    vec![Stmt::If(function.read(is_own), into_own, into_all)]
                }
            };
            block.extend(match site {
                None => update,
                Some(site) => {
                    let fail = Stmt::Fail(site, vec![index.clone(), Expr::len_of(id)]);
                    vec![Stmt::If(index.below(Expr::len_of(id)), update, vec![fail])]
                }
            });
        }
        stmt => block.push(stmt),
    });
    function.body = body;
}

/// Whether a value from one work-item replaces that from another.
pub fn wins(reduction: Reduction, [value, item]: [&Expr; 2], [other, giver]: [Expr; 2]) -> Expr {
    let is_earlier = value.clone().equals(other.clone()).and(item.clone().below(giver));
    let sides = [value.clone().binary(reduction.beats(), other), is_earlier];
    Expr::new(Ty::BOOL, ExprKind::ShortCircuit(false, Box::new(sides)))
}

/// Combines a value into an element, atomically, as the `#[reduce]` array `bins` does.
pub fn combine(function: &mut Function, bins: ArrayId, element: Element, value: Expr) -> Stmt {
    let reduction = function.arrays[bins].role.reduction().expect("bins have a reduction");
    Stmt::Atomic(Atomic::relaxed(function, AtomicMethod::Combine(reduction), element, value))
}

/// Combines a partial total into its bin, unless it still has the bits of the neutral value.
pub fn flush(function: &mut Function, bins: ArrayId, bin: Element, total: Expr) -> Stmt {
    use crate::operations::Primitive::{ne, to_word};
    let reduction = function.arrays[bins].role.reduction().expect("bins have a reduction");
    let neutral = Expr::neutral(total.ty.scalar().expect("bins are scalars"), reduction);
    let has_terms = total.clone().unary(to_word).binary(ne, neutral.unary(to_word));
    Stmt::when(has_terms, vec![combine(function, bins, bin, total)])
}
