//! Has rustc or the first launch confirm what lowering took a name to mean.
//!
//! A macro sees only spelling. Each call in a body must go through one of the `confirm_` functions
//! of this module, which adds its check and signs it off; the witness refuses any that is left.
//! Fields, operators and types that must agree get their checks where they are made. A check is an
//! expression that compiles only if it holds, or an [`Assumption`].

mod coercion;
mod item;
mod listed;
mod method;

pub use coercion::Access;
pub use item::Owner;
pub use method::{Receiver, Takes};

use super::{Edits, type_slot};
use crate::ir::{ArrayRef, Slots, Ty};
use crate::syntax::lower::Lower;
use crate::syntax::names::scope::among_items;
use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote};
use std::collections::HashSet;

/// A question about types, which the first launch asks ahead of any work.
pub struct Assumption {
    /// The items that it needs in scope, outermost first.
    scope: Vec<TokenStream>,
    /// The types that it names as `__slot0`, `__slot1` and so on.
    types: Vec<Ty>,
    /// Of those with the same key, types and scope, one is enough.
    key: String,
    /// A `bool` expression.
    holds: TokenStream,
    /// The error if it does not hold, with its place.
    message: String,
}

/// The checks of one function.
#[derive(Default)]
pub struct Confirmations {
    /// Expressions that compile only if the names in them mean what they were taken for.
    pub compiled: Vec<TokenStream>,
    /// Each type with the runtime's function that its slot must pass through.
    pub required: Vec<(Ty, Ident)>,
    pub assumptions: Vec<Assumption>,
    pub calls: SignedCalls,
    /// Whether a standard function has been given `::<..>`, which can ask for a coercion.
    has_written_types: bool,
    /// The arrays that a variable points to as if they were slices, with their types.
    held_arrays: Vec<(ArrayRef, Ty)>,
}

/// The calls that have their checks, each by the address of its name.
#[derive(Default)]
pub struct SignedCalls(HashSet<usize>);

impl SignedCalls {
    pub fn has(&self, name: &Ident) -> bool {
        self.0.contains(&Edits::address(name))
    }
}

/// Statements that return the message of an assumption that does not hold.
pub fn confirmations(assumptions: &[Assumption], slots: &Slots) -> TokenStream {
    let mut groups: Vec<(String, &[TokenStream], TokenStream)> = Vec::new();
    for Assumption { scope, types, holds, message, .. } in assumptions {
        let names = (0..types.len()).map(slot_name);
        let slots = types.iter().map(|ty| type_slot(slots.of(*ty)));
        let test = quote!(if !{ #(let #names = #slots;)* #holds } { return ::core::option::Option::Some(#message); });
        let text = quote!(#(#scope)*).to_string();
        match groups.iter_mut().find(|it| it.0 == text) {
            Some(group) => group.2.extend(test),
            None => groups.push((text, scope, test)),
        }
    }
    groups.into_iter().map(|(_, scope, tests)| among_items(scope, tests)).collect()
}

fn slot_name(position: usize) -> Ident {
    format_ident!("__slot{position}")
}

/// The text of an error that a launch gives about the code at `span`.
pub fn message_at(span: Span, message: impl std::fmt::Display) -> String {
    format!("{}:{}: {message}", span.file(), span.start().line)
}

/// The error for an array that is not indexed, measured or iterated as the slice behind it is.
pub fn not_its_slice(name: &str, span: Span) -> String {
    let message = format!(
        "`{name}` has an `Index`, `IntoIterator`, `len` or `is_empty` of its own, which kernels \
         cannot call; use the slice behind it, and compute the index in the kernel"
    );
    message_at(span, message)
}

impl Lower {
    fn sign_off(&mut self, name: &Ident) {
        self.confirmations.calls.0.insert(Edits::address(name));
    }

    /// Takes an expression that compiles only if the names in it mean what they were taken for.
    pub fn assume(&mut self, check: TokenStream) {
        self.assume_anywhere(among_items(self.scope.items(), check));
    }

    /// The same for one that names no item.
    pub fn assume_anywhere(&mut self, check: TokenStream) {
        let (compiled, text) = (&mut self.confirmations.compiled, check.to_string());
        if compiled.iter().all(|known| known.to_string() != text) {
            compiled.push(check);
        }
    }

    /// Has rustc pass the type's slot to a function of the runtime, whose bound is the check.
    pub fn require_of_type(&mut self, ty: Ty, function: &str, span: Span) {
        self.confirmations.required.push((ty, Ident::new(function, span)));
    }

    /// Takes a `bool` expression, which names the types' slots as `__slot0` and so on.
    pub fn assume_at_launch(&mut self, types: &[Ty], holds: TokenStream, message: String) {
        let (scope, key) = (self.scope.items().to_vec(), holds.to_string());
        self.add_assumption(Assumption { scope, types: types.to_vec(), key, holds, message });
    }

    fn add_assumption(&mut self, new: Assumption) {
        let text = |Assumption { scope, .. }: &Assumption| quote!(#(#scope)*).to_string();
        let is_alike = |known: &Assumption| {
            known.key == new.key
                && known
                    .types
                    .iter()
                    .zip(&new.types)
                    .all(|(a, b)| self.tables.types.are_same(*a, *b))
                && text(known) == text(&new)
        };
        if !self.confirmations.assumptions.iter().any(is_alike) {
            self.confirmations.assumptions.push(new);
        }
    }
}
