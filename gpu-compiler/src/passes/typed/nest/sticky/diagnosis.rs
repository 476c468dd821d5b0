//! Cuts a work-item's code down to what decides its checks.

use crate::ir::*;
use crate::sorted::Set;

/// The checks must be statements of their own, and come out the same when the item is run again.
pub fn of(body: &Block) -> Block {
    let mut needed = Set::new();
    loop {
        let kept = cut(body, &needed);
        let used = variables_used(&kept);
        if used.len() == needed.len() {
            return kept;
        }
        needed = used;
    }
}

/// The statements that fail or that give the needed variables their values, with the way to them.
fn cut(block: &Block, needed: &Set<VarId>) -> Block {
    let matters = |stmt: &Stmt| {
        matches!(stmt, Stmt::Fail(..))
            || stmt.declares().into_iter().chain(stmt.assigns()).any(|it| needed.contains(&it))
    };
    // A `break` or a loop's effect is reached only inside a loop that is kept.
    let steers = |stmt: &Stmt| stmt.breaks() || matches!(stmt, Stmt::Fault(..));
    let mut kept =
        Vec::from_iter(block.iter().filter(|it| it.holds(&matters) || steers(it)).cloned());
    for inner in kept.iter_mut().flat_map(Stmt::blocks_mut) {
        *inner = cut(inner, needed);
    }
    kept
}
