//! Walks a function's syntax, refuses what lies outside the subset, and lowers the rest.
//!
//! [`Lower`] has a method for each construct. What it finds goes to its parts, which keep their own
//! state: the IR to a `Builder`, the names to a `Scope`, and each guess to the `Witness`.

mod array_input;
pub mod call;
pub mod control;
mod expr;
pub mod function;
pub mod iterator;
mod lending;
mod place;
pub mod signature;

use super::names::capture::Captures;
use super::names::scope::Scope;
use super::names::types::TypeNames;
use super::refusal::Errors;
use super::witness::confirm::Confirm;
use super::witness::{Witness, wrapping};
use crate::builder::Builder;
use crate::ir::{ArrayId, ArrayRef, Block, Expr, Indexing, Origin, Stmt, Ty, VarId};
use function::Output;
use proc_macro2::TokenStream;
use quote::quote;
use std::collections::HashMap;

#[derive(Clone, Copy, PartialEq)]
pub enum BodyKind {
    WorkItem,
    /// The part of a loop-style kernel that runs on the host.
    Setup,
    /// Inside the `#[parallel]` loops. Variables below this number were declared outside them.
    Nest(VarId),
    Closure,
    Helper,
}

/// What encloses the code that is being lowered. Only [`Lower::within`] changes it.
#[derive(Clone, Copy, Default)]
struct Nesting {
    expressions: usize,
    /// Whether a closure does, which an iterator or an `Option` takes.
    is_in_callback: bool,
}

pub struct Lower {
    ir: Builder,
    witness: Witness,
    errors: Errors,
    scope: Scope,
    type_names: TypeNames,
    captures: Captures,
    /// The path of the runtime's hidden module.
    runtime: TokenStream,
    body_kind: BodyKind,
    output: Option<Output>,
    nesting: Nesting,
    /// The reductions that have been updated, and whether by an operator, as later updates must be too.
    updated_reductions: Vec<(ArrayId, bool)>,
    /// The kernel's parameters that a helper may be lent.
    lent_parameters: Vec<proc_macro2::Ident>,
    /// How many calls of closures have changed something outside them.
    stateful_calls: usize,
    /// The statements and expressions that calls of closures have made.
    inlined_nodes: usize,
    deferred: iterator::Deferred,
    /// Whether the store in hand is that of a receiver, which a method may have changed.
    is_receiver_stored: bool,
    /// What is done with each `value[index]` that is not only read, by its address.
    indexings: HashMap<usize, Indexing>,
    /// The copies of arrays inside elements that are made for one index. Unlike a slice, an index
    /// does not borrow the whole array.
    indexed_copies: Vec<ArrayRef>,
}

impl Lower {
    fn new(name: String, body_kind: BodyKind, runtime: &TokenStream, errors: Errors) -> Self {
        Self {
            ir: Builder::new(name),
            witness: Witness::default(),
            errors,
            scope: Scope::default(),
            type_names: TypeNames::default(),
            captures: Captures::default(),
            runtime: runtime.clone(),
            body_kind,
            output: None,
            nesting: Nesting::default(),
            updated_reductions: Vec::new(),
            lent_parameters: Vec::new(),
            stateful_calls: 0,
            inlined_nodes: 0,
            deferred: Default::default(),
            is_receiver_stored: false,
            indexings: HashMap::new(),
            indexed_copies: Vec::new(),
        }
    }

    /// Has rustc confirm what a name or an operation was taken for.
    fn confirm(&mut self) -> Confirm<'_> {
        let Self { witness, ir, captures, scope, type_names, runtime, .. } = self;
        Confirm { witness, ir, captures, scope, type_names, runtime }
    }

    fn within<T>(&mut self, nesting: Nesting, lower: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.nesting, nesting);
        let result = lower(self);
        self.nesting = outer;
        result
    }

    /// Lowers into a block of its own, with a scope of its own.
    fn nested<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> (Block, T) {
        let (outer, mark) = (self.ir.open_block(), self.scope.mark());
        let result = lower(self);
        self.scope.leave(mark);
        (self.ir.close_block(outer), result)
    }

    /// A new type, which the witness can tell by wrapping `node`.
    fn witnessed(&mut self, node: &syn::Expr) -> Ty {
        self.ir.add_type(wrapping(node))
    }

    /// The slot of a type that the macro can name.
    fn given_type(&mut self, ty: TokenStream) -> Ty {
        let runtime = &self.runtime;
        self.ir.add_type(Origin::Given(quote!(#runtime::checked(#runtime::Slot::<#ty>::new()))))
    }

    /// Lowers into the block that runs if the condition holds.
    fn when<T>(&mut self, condition: Expr, lower: impl FnOnce(&mut Self) -> T) -> T {
        let (then, result) = self.nested(lower);
        self.ir.push(Stmt::when(condition, then));
        result
    }
}
