//! Brings all the threads of a group to each long loop, so that they can meet at barriers there.

use super::add_local;
use super::mask::Mask;
use crate::Reduction;
use crate::ir::exprs::{is_speculatable, size, small, thread};
use crate::ir::*;
use crate::passes::typed::nest::Nest;

/// A loop that is known to have fewer iterations is not worth sharing for its own sake.
const LEAST_ITERATIONS: i128 = 8;

/// How a group runs the parts of a kernel.
pub trait Team {
    /// Whether a statement is a loop that it may share.
    fn wants(&self, nest: &Nest, stmt: &Stmt) -> bool {
        is_long(nest, stmt)
    }

    /// Runs statements for each work-item that the mask lets through.
    fn each_item(&mut self, nest: &mut Nest, block: Block, mask: &Mask) -> Block {
        mask.in_lanes(nest, block, &|_| false)
    }

    /// Runs a long loop with all the threads. `None` declines it, and the loops inside it are tried.
    fn share_loop(
        &mut self,
        nest: &mut Nest,
        steps: &Steps,
        body: &Block,
        mask: &Mask,
    ) -> Option<Block>;

    /// Has a thread run a statement, once or more, if the mask lets one of its items through.
    fn for_any_item(&mut self, nest: &mut Nest, stmt: Stmt, mask: &Mask) -> Block {
        self.each_item(nest, vec![stmt], mask)
    }
}

/// Skips a block if the mask lets no item of the group through. Its loops' bounds may then be anything.
fn unless_idle(team: &mut dyn Team, nest: &mut Nest, block: Block, mask: &Mask) -> Block {
    let (flags, barrier) = (add_local(nest, "is_busy", Ty::U32, 1), Stmt::Barrier(Barrier::Local));
    let (flag, function) = (nest.function().element(flags, small(0)), nest.function());
    let is_first = thread(Id::Local, 0).equals(size(0));
    let mut done =
        vec![Stmt::when(is_first, vec![Stmt::Store(flag.clone(), small(0))]), barrier.clone()];
    let has_work = function.declare_mut(&mut done, "has_work", Expr::bool(false));
    let raise =
        Atomic::relaxed(function, AtomicMethod::Combine(Reduction::Or), flag.clone(), small(1));
    let note = function.assign(has_work, Expr::bool(true));
    done.extend(team.for_any_item(nest, note, mask));
    done.extend([Stmt::when(nest.read(has_work), vec![Stmt::Atomic(raise)]), barrier.clone()]);
    let is_busy = nest.function().declare(&mut done, "is_busy", small(0).below(flag.load()));
    done.extend([barrier, Stmt::when(is_busy, block)]);
    done
}

fn is_long(nest: &Nest, stmt: &Stmt) -> bool {
    nest.shared_iterations(stmt)
        .is_some_and(|end| end.as_int().is_none_or(|iterations| iterations >= LEAST_ITERATIONS))
}

/// Whether the statement is a long loop that all items share, or the way to one.
pub fn leads_to_a_loop(nest: &Nest, stmt: &Stmt) -> bool {
    leads_to(nest, stmt, &|it| is_long(nest, it))
}

/// Whether the statement is a loop that is `wanted`, or all threads can go through it to one.
fn leads_to(nest: &Nest, stmt: &Stmt, wanted: &dyn Fn(&Stmt) -> bool) -> bool {
    wanted(stmt) || leads_on(nest, stmt, wanted)
}

fn leads_on(nest: &Nest, stmt: &Stmt, wanted: &dyn Fn(&Stmt) -> bool) -> bool {
    let is_passable = matches!(stmt, Stmt::If(..)) || nest.shared_iterations(stmt).is_some();
    is_passable && stmt.blocks().into_iter().flatten().any(|it| leads_to(nest, it, wanted))
}

/// Has the team share each long loop that it can, and run the code between them item by item.
pub fn run(team: &mut dyn Team, nest: &mut Nest, stmts: Block, mask: &Mask) -> Block {
    let (mut done, mut pending) = (Block::new(), Block::new());
    for stmt in stmts {
        let (is_wanted, goes_on) =
            (team.wants(nest, &stmt), leads_on(nest, &stmt, &|it| team.wants(nest, it)));
        if !is_wanted && !goes_on {
            pending.push(stmt);
            continue;
        }
        let skips_failures =
            matches!(&stmt, Stmt::If(condition, ..) if nest.has_failed_unless(condition, &pending));
        done.extend(team.each_item(nest, std::mem::take(&mut pending), mask));
        match stmt {
            Stmt::For(steps, body) => {
                match is_wanted.then(|| team.share_loop(nest, &steps, &body, mask)).flatten() {
                    Some(shared) => done.extend(shared),
                    None if goes_on => done.push(Stmt::For(steps, run(team, nest, body, mask))),
                    None => pending.push(Stmt::For(steps, body)),
                }
            }
            Stmt::If(condition, then, otherwise)
                if nest.is_uniform(&condition) && is_speculatable(&condition) =>
            {
                done.push(Stmt::If(
                    condition,
                    run(team, nest, then, mask),
                    run(team, nest, otherwise, mask),
                ));
            }
            Stmt::If(mut condition, then, otherwise) => {
                if !nest.is_closed(&condition) || condition.has_load() {
                    let mut test = Block::new();
                    condition = nest.function().declare(&mut test, "taken", condition);
                    done.extend(team.each_item(nest, test, mask));
                }
                let sides =
                    [(condition.clone(), then, skips_failures), (!condition, otherwise, false)];
                for (holds, side, skips_failures) in sides {
                    // What a work-item computes once it has failed does not matter.
                    let own = || Some(variables_declared(&side).into_iter().collect());
                    let dead = if skips_failures { mask.dead.clone() } else { own() };
                    let mask =
                        Mask { holds: mask.holds.clone().and(holds), dead, is_of_branch: true };
                    let waits =
                        side.iter().any(|it| leads_to(nest, it, &|it| team.wants(nest, it)));
                    let side = run(team, nest, side, &mask);
                    done.extend(if waits { unless_idle(team, nest, side, &mask) } else { side });
                }
            }
            _ => unreachable!("nothing else leads to a loop"),
        }
    }
    done.extend(team.each_item(nest, pending, mask));
    done
}
