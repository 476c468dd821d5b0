//! Threads that share nothing. One whose work-items are all in the range interleaves them, and one at
//! an edge runs them in turn.

use super::ahead;
use super::grid::Grid;
use super::loops::repeat;

use crate::ir::exprs::{header, size, small};
use crate::ir::*;
use crate::passes::interleave;
use crate::passes::typed::nest::{Nest, axis};

/// `None` if there are no loads to issue ahead, or lanes that could fault.
pub fn run(
    nest: &mut Nest,
    grid: &Grid,
    iterations_ahead: usize,
    mut body: Block,
) -> Option<Block> {
    if iterations_ahead > 1 && !ahead::in_innermost_loops(nest, &mut body, iterations_ahead) {
        return None;
    }
    let lanes = grid.lane_count();
    if nest.can_fault {
        let id = |it| axis(it) + header(HeaderField::Start, it);
        body.insert(
            0,
            Stmt::Fault(FaultStep::Start, [[0, 1, 2].map(id), [1, 1, 1].map(size)].concat()),
        );
        body.push(Stmt::fault(FaultStep::Report));
    }
    let one_item = |lane: &Expr, body: Block| {
        let places = grid.places_of(lane);
        vec![Stmt::when(grid.in_range(&places), grid.at(body, &places))]
    };
    if lanes == 1 || nest.can_fault {
        return (lanes == 1).then(|| one_item(&small(0), body));
    }
    let mut apart = body.clone();
    Fresh::rename(nest.function(), &mut apart);
    let apart = repeat(nest, "lane", small(lanes), Unroll::By(1), &mut |_, lane| {
        one_item(&lane, apart.clone())
    });

    let function = nest.function();
    function.body = body;
    interleave::in_place(function);
    let mut together = std::mem::take(&mut function.body);
    grid.expand_lanes(nest, &mut together);
    let is_inside = grid.in_range(&grid.places_of(&small(lanes - 1)));
    Some(if is_inside.as_int().is_some() {
        together
    } else {
        vec![Stmt::If(is_inside, together, vec![apart])]
    })
}
