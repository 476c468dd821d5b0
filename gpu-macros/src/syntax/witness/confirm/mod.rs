//! Has rustc or the first launch confirm what lowering took a name to mean.
//!
//! A macro sees only spelling. Each call in a body must go through a method of [`Confirm`], which
//! adds its check and signs it off; the witness refuses any that is left. Fields, operators and
//! types that must agree get their checks where they are made. A check is an expression that
//! compiles only if it holds, or an [`Assumption`].

mod coercion;
mod item;
mod listed;
mod method;

pub use coercion::Access;
pub use method::{ListedCall, Receiver, Takes};

use super::assumption::{Assumption, message_at};
use super::fallback::Fallback;
use super::{TwinCall, Witness, address};
use crate::builder::Builder;
use crate::ir::{Callee, Ty};
use crate::syntax::names::capture::Captures;
use crate::syntax::names::scope::{Scope, among_items};
use crate::syntax::names::types::TypeNames;
use proc_macro2::{Ident, Span, TokenStream};

/// Adds checks to the witness, at one place in a body. It lowers nothing and refuses nothing.
pub struct Confirm<'a> {
    pub witness: &'a mut Witness,
    pub ir: &'a mut Builder,
    pub captures: &'a mut Captures,
    pub scope: &'a Scope,
    pub type_names: &'a TypeNames,
    pub runtime: &'a TokenStream,
}

impl Confirm<'_> {
    fn sign_off(&mut self, name: &Ident) {
        self.witness.signed_calls.insert(address(name));
    }

    /// Takes an expression that compiles only if the names in it mean what they were taken for.
    fn compiles(&mut self, check: TokenStream) {
        self.witness.compile(among_items(self.scope.items(), check));
    }

    /// Has the first launch refuse the code at `span` unless `holds`, a `bool` expression that names
    /// the types' slots as `__slot0` and so on.
    pub fn at_launch(&mut self, types: &[Ty], holds: TokenStream, span: Span, message: &str) {
        let message = message_at(span, message);
        let (scope, key) = (self.scope.items().to_vec(), Some(holds.to_string()));
        self.add_assumption(Assumption { scope, types: types.to_vec(), key, holds, message });
    }

    /// The builder's guesses so far come first, so that a launch reports the earliest mistake.
    fn add_assumption(&mut self, new: Assumption) {
        self.witness.assume_guesses(self.ir);
        self.witness.assume(new, self.ir.types());
    }

    /// Has rustc find the twin of a call, or else the fallback.
    pub fn twin_call(&mut self, name: &Ident, fallback: Fallback) -> TwinCall {
        self.witness.fallbacks.add(fallback, name);
        TwinCall { callee: self.ir.add_callee(Callee::Twin), passing: self.witness.new_call() }
    }
}
