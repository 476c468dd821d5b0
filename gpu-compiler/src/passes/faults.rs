//! Keeps a fault from hanging a device.
//!
//! A thread that has had a fault goes on with zeros, and its loops end. It may then disagree with
//! its group, so the group votes ahead of each branch or iteration that leads to a barrier.

use crate::ir::*;

/// `has_barriers` says that the items of a group are threads, which wait for each other.
pub fn contain(function: &mut Function, has_barriers: bool) {
    block(&mut function.body, has_barriers, false);
}

/// The same for code that a thread runs by itself.
pub fn stop_loops(stmts: &mut Block) {
    block(stmts, false, false);
}

/// `in_group_loop` says that the innermost loop holds a barrier.
fn block(stmts: &mut Block, has_barriers: bool, in_group_loop: bool) {
    for mut stmt in std::mem::take(stmts) {
        let waits = has_barriers && stmt.has_barrier();
        let is_loop = stmt.is_loop();
        for inner in stmt.blocks_mut() {
            block(inner, has_barriers, if is_loop { waits } else { in_group_loop });
        }
        let leaves_group_loop = in_group_loop && stmt.breaks();
        match &mut stmt {
            // Ahead of the barrier, before others can fault on what this fault has spoilt.
            Stmt::Barrier(_) | Stmt::Collective(_) if has_barriers => {
                stmts.push(Stmt::fault(FaultStep::Report))
            }
            Stmt::If(..) if waits || leaves_group_loop => stmts.push(Stmt::fault(FaultStep::Vote)),
            Stmt::While(_, body) | Stmt::For(_, body) if waits => {
                stmts.push(Stmt::fault(FaultStep::Vote));
                body.push(Stmt::fault(FaultStep::Vote));
            }
            Stmt::While(condition, _) => {
                *condition = condition.clone().and(!Expr::device(DeviceValue::Faulted))
            }
            Stmt::For(steps, _) => steps.stops_at_fault = true,
            _ => {}
        }
        stmts.push(stmt);
    }
}

/// For a work-group kernel as written. Its loops often have constant lengths, and a driver would
/// take long to unroll them with all their checks.
pub fn keep_loops_rolled(function: &mut Function) {
    if !function.is_grouped() {
        return;
    }
    rewrite_stmts(&mut function.body, &mut |mut stmt, block| {
        if let Stmt::For(steps, _) = &mut stmt {
            steps.unroll = Unroll::By(1);
        }
        block.push(stmt);
    });
}

/// Has a thread leave at once after an earlier launch's fault, whose spoilt data could keep a loop going.
pub fn skip_spoilt_data(body: &mut Block) {
    body.insert(
        0,
        Stmt::when(Expr::device(DeviceValue::UpstreamFaulted), vec![Stmt::Return(None)]),
    );
}
