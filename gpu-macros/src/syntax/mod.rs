//! Parses the three ways to write a function, checks the subset, and lowers it to the IR.
//!
//! Only this module sees syn's trees. What leaves it is the IR, and tokens to be pasted.

mod access;
mod advice;
mod arguments;
mod assertion;
mod assignment;

mod atomic;
mod bounds;
mod builtin;
mod call;
mod callback;
mod capture;
mod closure;
mod collective;
mod confirm;
mod constant;
mod control;
mod difference;
mod expr;
mod fallback;
mod grouping;
mod helper;
mod holder;
mod iterator;
mod kernel;
mod layout;
mod limits;
mod literal;
mod local_array;
mod location;
mod lower;
mod marked;
mod method;
mod nest;
mod operand;
mod operator;
mod option;
mod pattern;
mod primitive;
mod record;
mod reduce;
mod refusal;
mod scope;
mod signature;
mod slice;
mod slice_method;
mod source_text;
mod standard;
mod stmt;
mod tree;
mod twin;
mod undecided;
mod witness;

pub use bounds::Generics;
pub use capture::Capture;
pub use closure::{Closure, closure};
pub use confirm::{Assumption, confirmations, not_its_slice};
pub use helper::Helper;
pub use kernel::{Kernel, kernel};
pub use marked::{Field, Marked, MarkedType, Methods, Shape, Twin, TwinKind, marked};
pub use operator::ORDERINGS;
pub use scope::among_items;
pub use signature::{Input, InputKind};
pub use tree::find_ident;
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
