//! Finds barriers that some items of a group might not reach.

use super::uniform::Uniformity;
use crate::ir::{Barrier, Block, Collective, Function, GroupOperation, Stmt, each_stmt};

/// Why a barrier may be missed.
#[derive(Clone, Copy)]
pub enum Divergence {
    /// It is under a condition, or in a loop, that may differ between the items.
    UnderCondition,
    /// It can follow a `return` that only some items take.
    AfterReturn,
    /// It is a broadcast whose source may differ between the items.
    OfSource,
}

/// Each mistake is given with the number of the first barrier that it affects.
pub fn diverging_barriers(function: &Function) -> Vec<(usize, Divergence)> {
    let uniformity = Uniformity::of(function, &function.body, false, &[]);
    let mut checker = Checker { uniformity, some_returned: false, found: Vec::new() };
    checker.block(&function.body);
    let mut sources = None;
    each_stmt(&function.body, &mut |stmt| {
        if let Stmt::Collective(Collective {
            operation: GroupOperation::Broadcast,
            operands,
            barrier,
            ..
        }) = stmt
            && checker.found.is_empty()
            && !sources
                .get_or_insert_with(|| Uniformity::of(function, &function.body, true, &[]))
                .is_uniform(&operands[1])
        {
            checker.found.push((*barrier, Divergence::OfSource));
        }
    });
    checker.found
}

struct Checker<'a> {
    uniformity: Uniformity<'a>,
    some_returned: bool,
    found: Vec<(usize, Divergence)>,
}

impl Checker<'_> {
    fn block(&mut self, block: &Block) {
        for stmt in block {
            if let Some(number) = own_barrier(stmt) {
                self.found.extend(
                    std::mem::take(&mut self.some_returned)
                        .then_some((number, Divergence::AfterReturn)),
                );
            } else if self.uniformity.is_uniform_stmt(stmt) {
                self.uniform(stmt);
            } else if let Some(number) = first_barrier(stmt) {
                self.found.push((number, Divergence::UnderCondition));
            } else {
                self.some_returned |= stmt.has_return();
            }
        }
    }

    fn uniform(&mut self, stmt: &Stmt) {
        let (on_entry, errors) = (self.some_returned, self.found.len());
        let mut on_exit = stmt.blocks().is_empty() && on_entry;
        for nested in stmt.blocks() {
            self.some_returned = on_entry;
            self.block(nested);
            on_exit |= self.some_returned;
        }
        self.some_returned = on_exit;
        // The loop's next iteration comes after the `return` too.
        if let Some(number) = first_barrier(stmt).filter(|_| stmt.is_loop() && on_exit)
            && self.found.len() == errors
        {
            self.found.push((number, Divergence::AfterReturn));
            self.some_returned = false;
        }
    }
}

fn own_barrier(stmt: &Stmt) -> Option<usize> {
    match stmt {
        Stmt::Barrier(Barrier::Written(barrier)) | Stmt::Collective(Collective { barrier, .. }) => {
            Some(*barrier)
        }
        _ => None,
    }
}

fn first_barrier(stmt: &Stmt) -> Option<usize> {
    own_barrier(stmt).or_else(|| stmt.blocks().into_iter().flatten().find_map(first_barrier))
}
