//! Makes a whole entry point from a nest and a [`Mapping`].

mod ahead;
mod alone;
mod even;
mod fold;
mod grid;
mod jam;
mod loops;
mod mask;
mod matrix;
mod meet;
mod round;
mod split;
mod stage;
mod team;
mod terms;
mod totals;

use super::nest::{Nest, narrow};
use super::{Passes, faults};
use crate::ir::*;
use crate::schedule::{GroupCount, Mapping, Teamwork};
use crate::{Kernel, Target, Type};
use grid::Grid;

/// Local memory that a driver may want for itself.
const RESERVED_LOCAL_BYTES: usize = 1024;

/// `None` if the kernel gives the mapping's threads nothing to do together, or it does not fit.
pub fn lower(
    kernel: &Kernel,
    mut nest: Nest,
    mapping: Mapping,
    target: Target,
) -> Option<(Program, GroupCount)> {
    let is_alone = matches!(mapping.teamwork, Teamwork::Alone { .. });
    if nest.can_fault && !is_alone {
        return None;
    }
    let (mut start, mut is_served) = (Block::new(), false);
    let grid = Grid::new(&mut nest, mapping, &mut start);
    nest.begin_with(start);
    if !is_alone {
        nest.pass("even out loops", &mut |nest, body| {
            even::loops(nest, &grid, body);
            narrow(nest, body);
        });
    }
    if matches!(mapping.teamwork, Teamwork::Staged { .. }) && mapping.sides[1].axes == 0 {
        nest.pass("jam loops", &mut jam::loops);
    }
    nest.pass("map", &mut |nest, body| {
        // Data that an earlier fault has spoilt could keep a loop going.
        let leave = kernel.has_open_loops.then(|| {
            Stmt::when(Expr::device(DeviceValue::UpstreamFaulted), vec![Stmt::Return(None)])
        });
        let work = std::mem::take(body);
        let work = match mapping.teamwork {
            Teamwork::Alone { ahead } => alone::run(nest, &grid, ahead.into(), work),
            Teamwork::Staged { kilobytes } => {
                stage::run(nest, &grid, usize::from(kilobytes) << 10, work)
            }
            Teamwork::Matrix => matrix::run(nest, &grid, work),
            Teamwork::Folded { helpers, rounds, .. } => {
                fold::run(nest, &grid, helpers.into(), rounds.into(), target, work)
            }
        };
        is_served = work.is_some();
        *body = leave.into_iter().chain(work.unwrap_or_default()).collect();
    });
    if nest.can_fault {
        Passes::new(&mut nest.program)
            .each_function("contain faults", |it| faults::contain(it, false));
    }
    let bytes = |array: &Array| match array.role {
        Role::Local(whole) => nest.program.type_of(whole).size().next_multiple_of(16),
        _ => 0,
    };
    let local_bytes: usize = nest.program.main().arrays.iter().map(bytes).sum();
    let fits = local_bytes + RESERVED_LOCAL_BYTES <= target.local_bytes
        && mapping.threads() <= target.most_threads;
    (is_served && fits).then_some((nest.program, grid.groups))
}

/// Gives the group an array in local memory.
fn add_local(nest: &mut Nest, name: &str, element: Ty, len: usize) -> ArrayId {
    let whole = nest.program.intern(&Type::array(element.scalar().expect("it holds scalars"), len));
    nest.function().add_array(name.to_owned(), element, Role::Local(whole))
}
