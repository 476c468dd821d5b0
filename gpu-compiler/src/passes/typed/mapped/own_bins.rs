//! Gives a group its own copies of the small `#[reduce]` arrays, in local memory, and has it combine
//! them into the arrays at its end. Neighbouring threads use different copies, and so seldom meet at a bin.

use super::add_local;
use super::grid::Grid;
use super::loops::repeat;
use crate::ir::exprs::{bytes_of, small};
use crate::ir::*;
use crate::passes::reductions::flush;
use crate::passes::typed::nest::Nest;
use crate::passes::typed::nest::bins::SmallBins;
use crate::profile::Profile;

pub fn add(nest: &mut Nest, grid: &Grid, profile: &Profile, body: &mut Block) {
    let items = grid.mapping.items() as f64;
    let (mut start, mut end) = (Block::new(), Block::new());
    for SmallBins { array, len, updates } in nest.small_bins.clone() {
        let Array { element: ty, role, .. } = nest.program.main().arrays[array];
        let reduction = role.reduction().expect("bins have a reduction");
        let room =
            (profile.copied_bin_bytes / (len * bytes_of(ty))).min((items * updates) as usize / len);
        let copies = 1 << room.clamp(1, profile.warp_threads).ilog2();
        // An update of a narrow bin takes its whole word.
        let cells = (len * copies).next_multiple_of(4);
        let own = add_local(nest, "own_bins", ty, cells);
        rewrite_stmts(body, &mut |mut stmt, block| {
            if let Stmt::Atomic(Atomic { element, .. }) = &mut stmt
                && element.array == ArrayRef::Param(array)
            {
                let index =
                    element.index.clone().cast(Ty::U32) * copies + grid.thread.clone() % copies;
                *element = nest.program.main().element(own, index);
            }
            block.push(stmt);
        });
        let neutral = Expr::neutral(ty.scalar().expect("bins are scalars"), reduction);
        start.push(each_in_turn(nest, grid, cells, &mut |nest, cell| {
            vec![Stmt::Store(nest.function().element(own, cell), neutral.clone())]
        }));
        end.push(each_in_turn(nest, grid, len, &mut |nest, bin| {
            let (function, mut block) = (nest.function(), Block::new());
            // Each thread starts at another copy, and so in another bank.
            let cell = |copy| bin.clone() * copies + (bin.clone() + copy) % copies;
            let parts = (0..copies).map(|copy| function.element(own, cell(copy)).load());
            let total = parts.reduce(|all, part| all.binary(reduction.primitive(), part));
            let total = function.declare(&mut block, "total", total.expect("there is a copy"));
            block.push(flush(function, array, function.element(array, bin), total));
            block
        }));
    }
    if !start.is_empty() {
        let barrier = vec![Stmt::Barrier(Barrier::Local)];
        *body = [start, barrier.clone(), std::mem::take(body), barrier, end].concat();
    }
}

/// Has the threads share the numbers below `count`.
fn each_in_turn(
    nest: &mut Nest,
    grid: &Grid,
    count: usize,
    work: &mut dyn FnMut(&mut Nest, Expr) -> Block,
) -> Stmt {
    let threads = grid.mapping.threads();
    repeat(nest, "turn", small(count.div_ceil(threads)), Unroll::By(1), &mut |nest, turn| {
        let number = turn * threads + grid.thread.clone();
        vec![Stmt::when(number.clone().below(small(count)), work(nest, number))]
    })
}
