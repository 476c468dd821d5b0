//! Brings together the totals of the groups that share one work-item's loop. No group waits for
//! another: each leaves its totals in global memory, and the last to do so goes on with the item.

use super::grid::Grid;
use super::{add_local, bytes_of, repeat};
use crate::Reduction;
use crate::ir::*;
use crate::operations::Primitive;
use crate::passes::entry;
use crate::passes::nest::{Nest, small};
use crate::schedule::MOST_SPREAD_ITEMS;

/// The group's number among those of its item, a `u32`.
pub fn piece(grid: &Grid) -> Expr {
    group() % grid.mapping.pieces()
}

fn group() -> Expr {
    entry::thread(Id::Group, 0).cast(Ty::U32)
}

fn atomic(
    function: &mut Function,
    method: AtomicMethod,
    element: Element,
    operand: Expr,
    block: &mut Block,
) -> Expr {
    let access = Atomic::relaxed(function, method, element, operand);
    let earlier = function.read(access.result);
    block.push(Stmt::Atomic(access));
    earlier
}

/// In the group's first thread, each of `parts` has the group's share of its total. Adds all groups'
/// shares to the totals, in the groups' order, and returns from all but one group.
pub fn combine(nest: &mut Nest, grid: &Grid, parts: &[(VarId, VarId, Reduction)]) -> Block {
    let (pieces, barrier) = (grid.mapping.pieces(), Stmt::Barrier(Barrier::Local));
    // An item has a count of the groups that have come, and then two words for each share.
    let words = 1 + 2 * pieces * parts.len();
    let meeting = nest.function().add_array(
        "meeting".to_owned(),
        Ty::U32,
        Role::Meeting(MOST_SPREAD_ITEMS * words),
    );
    let (flags, first_word) = (add_local(nest, "is_last", Ty::U32, 1), group() / pieces * words);
    let word =
        |at: Expr| Element::unchecked(ArrayRef::Param(meeting), Ty::U32, first_word.clone() + at);
    let share =
        |part: usize, piece: Expr, half: usize| word(piece * 2 + (1 + 2 * pieces * part + half));
    let halves = |ty: Ty| 0..bytes_of(ty).div_ceil(4);

    // The words were zero. Adding them to the count makes it wait until the shares have arrived.
    let (function, mut arrive, mut one) = (nest.function(), Block::new(), small(1));
    for (at, (_, part, _)) in parts.iter().enumerate() {
        let value = function.read(*part);
        for half in halves(value.ty) {
            let bits =
                value.clone().unary(Primitive::to_word).binary(Primitive::shr, small(32 * half));
            one = one
                + atomic(
                    function,
                    AtomicMethod::Swap,
                    share(at, piece(grid), half),
                    bits.cast(Ty::U32),
                    &mut arrive,
                );
        }
    }
    let before =
        atomic(function, AtomicMethod::Fetch(Primitive::add), word(small(0)), one, &mut arrive);
    let flag = function.element(flags, small(0));
    arrive.push(Stmt::Store(flag.clone(), before));
    let is_first = grid.thread.clone().equals(small(0));
    let leave = Stmt::when(flag.load().below(small(pieces - 1)), vec![Stmt::Return(None)]);

    let (mut gather, mut finish) = (Block::new(), Block::new());
    atomic(function, AtomicMethod::Swap, word(small(0)), small(0), &mut finish);
    for (at, &(total, _, reduction)) in parts.iter().enumerate() {
        let ty = nest.read(total).ty;
        let (shares, function, mut bits) =
            (add_local(nest, "shares", ty, pieces), nest.function(), Expr::int(Ty::U64, 0));
        for half in halves(ty) {
            let taken = atomic(
                function,
                AtomicMethod::Swap,
                share(at, grid.thread.clone(), half),
                small(0),
                &mut gather,
            );
            bits = taken.cast(Ty::U64).binary(Primitive::shl, small(32 * half)) + bits;
        }
        gather.push(Stmt::Store(
            function.element(shares, grid.thread.clone()),
            Expr::op(Primitive::from_word, ty, vec![bits]),
        ));
        finish.push(repeat(nest, "piece", small(pieces), Unroll::Free, &mut |nest, piece| {
            let value = nest
                .read(total)
                .binary(reduction.primitive(), nest.function().element(shares, piece).load());
            vec![nest.function().assign(total, value)]
        }));
    }
    let gather = Stmt::when(grid.thread.clone().below(small(pieces)), gather);
    vec![
        Stmt::when(is_first.clone(), arrive),
        barrier.clone(),
        leave,
        gather,
        barrier,
        Stmt::when(is_first, finish),
    ]
}
