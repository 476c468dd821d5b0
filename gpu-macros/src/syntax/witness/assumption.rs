//! Questions about types, which the first launch asks ahead of any work.

use super::{callee_variable, slot_variable};
use crate::builder::Guess;
use crate::ir::{Slots, Ty, Types};
use crate::syntax::names::scope::among_items;
use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote};

pub const CONVERTED: &str = "Rust reaches another type here through a `Deref` or an `impl` such as \
                         `Index`, which kernels cannot call; name the field that it leads to";

/// One such question.
pub struct Assumption {
    /// The items that it needs in scope, outermost first.
    pub(super) scope: Vec<TokenStream>,
    /// The types that it names as `__slot0`, `__slot1` and so on.
    pub(super) types: Vec<Ty>,
    /// Of those with the same key, types and scope, one is enough.
    pub(super) key: Option<String>,
    /// A `bool` expression.
    pub(super) holds: TokenStream,
    /// The error if it does not hold, with its place.
    pub(super) message: String,
}

impl Assumption {
    /// That a guess of the builder's holds.
    pub(super) fn of_guess(guess: Guess, span: Span) -> Self {
        let (types, holds, message) = match guess {
            Guess::AreSame(types) => (types.into(), quote!(__slot0.is_same(__slot1)), CONVERTED),
            Guess::IsBuiltin(callee) => {
                let callee = callee_variable(callee);
                let message =
                    "this operator must be a primitive's here; give its result a `let` first";
                (Vec::new(), quote!(#callee.is_builtin()), message)
            }
        };
        let key = types.is_empty().then(|| holds.to_string());
        Self { scope: Vec::new(), types, key, holds, message: message_at(span, message) }
    }

    /// Whether it asks what another does.
    pub(super) fn repeats(&self, other: &Self, types: &Types) -> bool {
        let text = |Self { scope, .. }: &Self| quote!(#(#scope)*).to_string();
        self.key.is_some()
            && self.key == other.key
            && self.types.iter().zip(&other.types).all(|(a, b)| types.are_same(*a, *b))
            && text(self) == text(other)
    }
}

/// Statements that return the message of an assumption that does not hold.
pub fn confirmations(assumptions: &[Assumption], slots: &Slots) -> TokenStream {
    let mut groups: Vec<(String, &[TokenStream], TokenStream)> = Vec::new();
    for Assumption { scope, types, holds, message, .. } in assumptions {
        let names = (0..types.len()).map(slot_name);
        let slots = types.iter().map(|ty| slot_variable(slots.of(*ty)));
        let test = quote!(if !{ #(let #names = #slots;)* #holds } { return ::core::option::Option::Some(#message); });
        let text = quote!(#(#scope)*).to_string();
        match groups.iter_mut().find(|it| it.0 == text) {
            Some(group) => group.2.extend(test),
            None => groups.push((text, scope, test)),
        }
    }
    groups.into_iter().map(|(_, scope, tests)| among_items(scope, tests)).collect()
}

pub fn slot_name(position: usize) -> Ident {
    format_ident!("__slot{position}")
}

/// The text of an error that a launch gives about the code at `span`.
pub(super) fn message_at(span: Span, message: impl std::fmt::Display) -> String {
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
