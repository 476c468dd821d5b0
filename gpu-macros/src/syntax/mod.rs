//! Parses the three ways to write a function, checks the subset, and lowers it to the IR.
//!
//! Only this module sees syn's trees. What leaves it is the IR, and tokens to be pasted.

mod item;
mod lower;
mod names;
mod refusal;
mod tree;
mod witness;

pub use item::closure::{Closure, closure};
pub use item::helper::Helper;
pub use item::kernel::{Kernel, kernel};
pub use item::marked::{Field, Marked, MarkedType, Methods, Shape, Twin, TwinKind, marked};
pub use lower::expr::operator::ORDERINGS;
pub use lower::signature::{Input, InputKind};
pub use names::bounds::Generics;
pub use names::capture::Capture;
pub use names::scope::among_items;
pub use tree::find_ident;
pub use witness::confirm::{Assumption, confirmations, not_its_slice};
pub use witness::{callee_slot, located, method_slot, shown_at, type_slot, with_callee};

use crate::ir::{Function, Slots, Tables};
use proc_macro2::{Span, TokenStream};

/// A function that passed the checks.
pub struct Checked {
    /// Its types are renumbered by their slots, and so are those of the sites.
    pub function: Function,
    pub tables: Tables,
    pub slots: Slots,
    /// A closure that is never called, from which rustc fills the slots.
    pub witness: TokenStream,
    /// How many calls of methods the witness puts in slots.
    pub methods: usize,
    /// Items that the witness needs, and checks that follow it.
    pub items: TokenStream,
    pub assumptions: Vec<Assumption>,
}

/// All the mistakes in one function.
#[derive(Default)]
pub struct Errors(Vec<syn::Error>);

impl Errors {
    pub fn add(&mut self, tokens: impl quote::ToTokens, message: impl std::fmt::Display) {
        self.0.push(syn::Error::new_spanned(tokens, message));
    }

    pub fn add_at(&mut self, span: Span, message: impl std::fmt::Display) {
        self.0.push(syn::Error::new(span, message));
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn to_tokens(&self) -> TokenStream {
        self.0.iter().map(syn::Error::to_compile_error).collect()
    }
}

impl From<syn::Error> for Errors {
    fn from(error: syn::Error) -> Self {
        Self(vec![error])
    }
}
