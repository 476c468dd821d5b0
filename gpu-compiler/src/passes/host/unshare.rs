//! Gives each lane its own copy of a shared loop that only stores.
//!
//! The variant with few lanes runs when each item's own elements are adjacent. LLVM then vectorises
//! such a loop along its iterations, which sharing it would prevent.

use crate::ir::*;

/// The region that can take the place of a `for` loop, if that is such a loop.
pub fn unshared(steps: &Steps, body: &Block) -> Option<Block> {
    let is_simple = |stmt: &Stmt| matches!(stmt, Stmt::Lanes(_) | Stmt::Let(..) | Stmt::Comment(_));
    let only_stores = body.iter().any(Stmt::is_region)
        && body.iter().all(is_simple)
        && any_stmt(body, &|it| matches!(it, Stmt::Store(..)))
        && !any_stmt(body, &|it| matches!(it, Stmt::Accumulate(..) | Stmt::Bin(..)))
        && variables_changed(body).is_empty();
    let flat = body.iter().flat_map(|stmt| match stmt {
        Stmt::Lanes(region) => region.clone(),
        other => vec![other.clone()],
    });
    only_stores.then(|| vec![Stmt::For(steps.clone(), flat.collect())])
}
