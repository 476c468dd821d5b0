//! Brings together the totals of the groups that share one work-item's loop. No group waits for
//! another: each leaves its totals in global memory, and the last to do so goes on with the item.

use super::add_local;
use super::grid::Grid;
use super::loops::repeat;
use super::totals::Total;
use crate::ir::AtomicMethod::{Fetch, Swap};
use crate::ir::exprs::{bytes_of, small, thread};
use crate::ir::*;
use crate::operations::Primitive;
use crate::passes::typed::nest::Nest;
use crate::schedule::MOST_SPREAD_ITEMS;

/// The group's number among those of its item, a `u32`.
pub fn piece(grid: &Grid) -> Expr {
    group() % grid.mapping.pieces()
}

fn group() -> Expr {
    thread(Id::Group, 0).cast(Ty::U32)
}

/// One item's words in global memory: a count of the groups that have arrived, and then two words
/// for each group's part of each total.
struct Meeting {
    array: ArrayId,
    first: Expr,
    pieces: usize,
}

impl Meeting {
    fn word(&self, at: Expr) -> Element {
        Element::unchecked(ArrayRef::Param(self.array), Ty::U32, self.first.clone() + at)
    }

    fn count(&self) -> Element {
        self.word(small(0))
    }

    fn part(&self, total: usize, piece: Expr, half: usize) -> Element {
        self.word(piece * 2 + (1 + 2 * self.pieces * total + half))
    }

    /// Leaves the group's parts, counts it, and stores in `earlier` how many groups came before it.
    fn arrive(
        &self,
        function: &mut Function,
        grid: &Grid,
        totals: &[Total],
        earlier: Element,
    ) -> Block {
        let mut block = Block::new();
        for (at, total) in totals.iter().enumerate() {
            let value = function.read(total.part);
            for half in halves(value.ty) {
                let bits = value
                    .clone()
                    .unary(Primitive::to_word)
                    .binary(Primitive::shr, small(32 * half));
                let word = self.part(at, piece(grid), half);
                Atomic::relaxed(function, Swap, word, bits.cast(Ty::U32)).add_to(&mut block);
            }
        }
        // Its fences release this group's parts, and acquire those of the groups before it.
        let count = Atomic::relaxed(function, Fetch(Primitive::add), self.count(), small(1));
        let count = Atomic { relaxed: false, ..count }.add_to(&mut block);
        block.push(Stmt::Store(earlier, count));
        block
    }

    /// The code in which each thread takes one group's parts, and the code in which
    /// the first thread then combines them all.
    fn collect(&self, nest: &mut Nest, grid: &Grid, totals: &[Total]) -> [Block; 2] {
        let (mut gather, mut finish) = (Block::new(), Block::new());
        Atomic::relaxed(nest.function(), Swap, self.count(), small(0)).add_to(&mut finish);
        for (at, &Total { whole, reduction, .. }) in totals.iter().enumerate() {
            let ty = nest.read(whole).ty;
            let parts = add_local(nest, "shares", ty, self.pieces);
            let (function, mut bits) = (nest.function(), Expr::int(Ty::U64, 0));
            for half in halves(ty) {
                let word = self.part(at, grid.thread.clone(), half);
                let taken = Atomic::relaxed(function, Swap, word, small(0)).add_to(&mut gather);
                bits = taken.cast(Ty::U64).binary(Primitive::shl, small(32 * half)) + bits;
            }
            let value = Expr::op(Primitive::from_word, ty, vec![bits]);
            gather.push(Stmt::Store(function.element(parts, grid.thread.clone()), value));
            let pieces = small(self.pieces);
            finish.push(repeat(nest, "piece", pieces, Unroll::Free, &mut |nest, at| {
                let part = nest.function().element(parts, at).load();
                let value = nest.read(whole).binary(reduction.primitive(), part);
                vec![nest.function().assign(whole, value)]
            }));
        }
        [gather, finish]
    }
}

/// The 32-bit words of a scalar.
fn halves(ty: Ty) -> std::ops::Range<usize> {
    0..bytes_of(ty).div_ceil(4)
}

/// Combines all groups' parts into the totals, in the groups' order, and returns from all but one
/// group. A group's parts are those of its first thread.
pub fn combine(nest: &mut Nest, grid: &Grid, totals: &[Total]) -> Block {
    let pieces = grid.mapping.pieces();
    let words = 1 + 2 * pieces * totals.len();
    let role = Role::Meeting(MOST_SPREAD_ITEMS * words);
    let array = nest.function().add_array("meeting".to_owned(), Ty::U32, role);
    let meeting = Meeting { array, first: group() / pieces * words, pieces };
    let earlier = add_local(nest, "is_last", Ty::U32, 1);
    let earlier = nest.function().element(earlier, small(0));
    let arrive = meeting.arrive(nest.function(), grid, totals, earlier.clone());
    let [gather, finish] = meeting.collect(nest, grid, totals);
    let is_first = grid.thread.clone().equals(small(0));
    vec![
        Stmt::when(is_first.clone(), arrive),
        // This passes on to the other threads what the first has acquired.
        Stmt::Barrier(Barrier::Written(0)),
        Stmt::when(earlier.load().below(small(pieces - 1)), vec![Stmt::Return(None)]),
        Stmt::when(grid.thread.clone().below(small(pieces)), gather),
        Stmt::Barrier(Barrier::Local),
        Stmt::when(is_first, finish),
    ]
}
