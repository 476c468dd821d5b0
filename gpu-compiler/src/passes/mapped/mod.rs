//! Makes a whole entry point from a nest and a [`Mapping`].

mod ahead;
mod alone;
mod even;
mod fold;
mod grid;
mod jam;
mod mask;
mod matrix;
mod meet;
mod split;
mod stage;
mod terms;
mod walk;

use super::nest::{Nest, bytes_of, narrow};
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
    let is_alone = matches!(mapping.teamwork, Teamwork::None { .. });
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
            Teamwork::None { ahead } => alone::run(nest, &grid, ahead.into(), work),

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

/// `for counter in 0..count { body(counter) }`.
fn repeat(
    nest: &mut Nest,
    name: &str,
    count: Expr,
    unroll: Unroll,
    body: &mut dyn FnMut(&mut Nest, Expr) -> Block,
) -> Stmt {
    let counter = nest.function().add_named(name, count.ty);
    let steps = Steps::counting(counter, count).unrolled(unroll);
    let counter = nest.read(counter);
    Stmt::For(steps, body(nest, counter))
}

/// A shared loop's rounds, cut into stages.
struct Stages {
    /// How many rounds the loop has.
    rounds: Expr,
    /// How many stages.
    count: Expr,
    /// The most rounds of one.
    length: usize,
}

impl Stages {
    fn new(nest: &mut Nest, end: &Expr, length: usize, block: &mut Block) -> Self {
        let range = nest.ranges.of(end);
        let ty = if range.high <= i32::MAX.into() { Ty::U32 } else { Ty::U64 };
        if let Some(rounds) = range.exact().and_then(|it| usize::try_from(it.max(0)).ok()) {
            return Self {
                rounds: Expr::int(ty, rounds),
                count: Expr::int(ty, rounds.div_ceil(length)),
                length,
            };
        }
        let rounds = end.clone().binary(crate::operations::Primitive::max, Expr::int(end.ty, 0));
        let rounds = nest.function().declare(block, "rounds", rounds.cast(ty));
        Self { count: (rounds.clone() + (length - 1)) / length, rounds, length }
    }

    /// Whether the last stage is known to be as long as the others.
    fn are_whole(&self) -> bool {
        self.rounds.as_int().is_some_and(|rounds| rounds % self.length as i128 == 0)
    }

    /// Runs `work` with the count of the rounds of the stage that starts at `first`: a literal,
    /// unless it is the last and that is not known.
    fn each_length(&self, first: &Expr, work: &mut dyn FnMut(Expr) -> Block) -> Block {
        let (ty, known) = (self.rounds.ty, self.rounds.as_int().map(|it| it as usize));
        let (full, left) = (Expr::int(ty, self.length), self.rounds.clone() - first.clone());
        match known {
            _ if self.are_whole() => work(full),
            Some(rounds) if rounds < self.length => work(Expr::int(ty, rounds)),
            _ => {
                let last = known.map_or(left.clone(), |rounds| Expr::int(ty, rounds % self.length));
                vec![Stmt::If(left.below(full.clone()), work(last), work(full))]
            }
        }
    }
}
