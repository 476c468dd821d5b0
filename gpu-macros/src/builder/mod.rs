//! Builds one function's IR. It knows nothing of syntax or of names, and refuses nothing.
//!
//! What it takes for granted about types it lists as [`Guess`]es, for the witness to confirm.

mod checks;
mod closure;
mod constant;
mod difference;
mod expr;
mod loan;
mod local_array;
mod location;
mod nest;
mod operand;
mod range;
mod record;
mod slice;
mod source_lines;
mod text;
mod types;
mod variable;

pub use closure::{Captured, ClosureCode};
pub use local_array::{LocalArray, Start};
pub use location::{Home, Location, Slice};
pub use nest::{Level, dependencies};
pub use operand::{Maybe, Operand};
pub use slice::Bounds;
pub use types::Guess;

use crate::ir::{
    ArrayId, Barrier, Block, Collective, Expr, Function, GroupOperation, SiteId, Stmt, Tables, Ty,
    VarId,
};
use proc_macro2::Span;
use source_lines::SourceLines;
use std::collections::HashMap;

pub struct Builder {
    function: Function,
    tables: Tables,
    /// The block that statements are added to.
    block: Block,
    /// Fills the `#[local]` arrays, ahead of the body.
    group_start: Block,
    /// The `#[local]` arrays that hold atomics.
    local_atomics: Vec<ArrayId>,
    /// The arithmetic that gave each variable that never changes.
    definitions: HashMap<VarId, Expr>,
    /// The operators whose operands may be marked types: each one's callee, and its result.
    overloads: Vec<(usize, Ty)>,
    guesses: Vec<(Guess, Span)>,
    source_lines: SourceLines,
    span: Span,
}

/// The block that was being built when another was opened.
#[must_use]
pub struct Outer(Block);

impl Builder {
    pub fn new(name: String) -> Self {
        Self {
            function: Function { name, ..Function::default() },
            tables: Tables::default(),
            block: Block::new(),
            group_start: Block::new(),
            local_atomics: Vec::new(),
            definitions: HashMap::new(),
            overloads: Vec::new(),
            guesses: Vec::new(),
            source_lines: SourceLines::default(),
            span: Span::call_site(),
        }
    }

    pub fn finish(mut self) -> (Function, Tables) {
        if !self.group_start.is_empty() {
            let barrier = self.barrier(Span::call_site());
            self.group_start.push(barrier);
        }
        self.function.body = self.group_start.into_iter().chain(self.block).collect();
        (self.function, self.tables)
    }

    /// The function so far, without its body.
    pub fn function(&self) -> &Function {
        &self.function
    }

    /// Makes the function a helper.
    pub fn set_result(&mut self, ty: Ty) {
        self.function.result = Some(ty);
    }

    /// Where the source last named a place. A check that has no token of its own is reported there.
    pub fn span(&self) -> Span {
        self.span
    }

    pub fn set_span(&mut self, span: Span) {
        self.span = span;
    }

    pub fn push(&mut self, stmt: Stmt) {
        self.block.push(stmt);
    }

    pub fn extend(&mut self, stmts: impl IntoIterator<Item = Stmt>) {
        self.block.extend(stmts);
    }

    /// How many statements the block has.
    pub fn position(&self) -> usize {
        self.block.len()
    }

    pub fn since(&self, position: usize) -> &[Stmt] {
        &self.block[position..]
    }

    /// Takes the statements from a position on out of the block.
    pub fn split_off(&mut self, position: usize) -> Block {
        self.block.split_off(position)
    }

    /// Starts an empty block, which [`Self::close_block`] gives.
    pub fn open_block(&mut self) -> Outer {
        Outer(std::mem::take(&mut self.block))
    }

    pub fn close_block(&mut self, Outer(outer): Outer) -> Block {
        std::mem::replace(&mut self.block, outer)
    }

    /// Builds into a block of its own.
    fn nested<T>(&mut self, build: impl FnOnce(&mut Self) -> T) -> (Block, T) {
        let outer = self.open_block();
        let result = build(self);
        (self.close_block(outer), result)
    }

    /// Quotes the source line of what follows.
    pub fn comment(&mut self, span: Span) {
        self.block.extend(self.source_lines.comment(span).map(Stmt::Comment));
    }

    pub fn barrier(&mut self, span: Span) -> Stmt {
        self.tables.barriers.push(span);
        Stmt::Barrier(Barrier::Written(self.tables.barriers.len() - 1))
    }

    /// Calls one of the functions of `work_group`, and gives its result.
    pub fn collective(
        &mut self,
        operation: GroupOperation,
        operands: Vec<Expr>,
        overflow: Option<SiteId>,
        span: Span,
    ) -> Expr {
        let (result, barrier) =
            (self.function.add_variable(None, operands[0].ty, false), self.tables.barriers.len());
        self.tables.barriers.push(span);
        self.push(Stmt::Collective(Collective {
            result: Some(result),
            operation,
            operands,
            barrier,
            overflow,
        }));
        self.read(result)
    }
}
