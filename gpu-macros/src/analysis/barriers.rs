//! Refuses barriers that some items of a group might not reach.

use super::uniform::Uniformity;
use crate::ir::{Block, Function, Stmt};
use proc_macro2::Span;

const UNDER_CONDITION: &str = "this `barrier()` is under a condition or in a loop that may differ between the items \
     of a group; move it out, or make the condition depend only on scalar parameters, constants, lengths, sizes, \
     `group_id` and `pass_id`";
const AFTER_RETURN: &str = "this `barrier()` can follow a `return` that only some items of a group take; \
     put the work that they skip in an `if` instead, and keep the barrier outside it";

/// Each mistake is reported at the first barrier that it affects.
pub fn diverging_barriers(function: &Function) -> Vec<(Span, &'static str)> {
    let uniformity = Uniformity::of(function, &function.body, false);
    let mut search = Search { uniformity, some_returned: false, found: Vec::new() };
    search.block(&function.body);
    search.found
}

struct Search<'a> {
    uniformity: Uniformity<'a>,
    some_returned: bool,
    found: Vec<(Span, &'static str)>,
}

impl Search<'_> {
    fn block(&mut self, block: &Block) {
        for stmt in block {
            if let Stmt::Barrier(span) = stmt
                && std::mem::take(&mut self.some_returned)
            {
                self.found.push((*span, AFTER_RETURN));
            }
            if self.uniformity.is_uniform_stmt(stmt) {
                self.uniform(stmt);
            } else if let Some(span) = first_barrier(stmt) {
                self.found.push((span, UNDER_CONDITION));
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
        // The loop's next round comes after the `return` too.
        if let Some(span) = first_barrier(stmt).filter(|_| stmt.is_loop() && on_exit)
            && self.found.len() == errors
        {
            self.found.push((span, AFTER_RETURN));
            self.some_returned = false;
        }
    }
}

fn first_barrier(stmt: &Stmt) -> Option<Span> {
    match stmt {
        Stmt::Barrier(span) => Some(*span),
        _ => stmt.blocks().into_iter().flatten().find_map(first_barrier),
    }
}
