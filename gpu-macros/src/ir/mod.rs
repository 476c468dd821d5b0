//! The compiler's IR, and what only the macros know of the things that it refers to by number.

mod types;

pub use gpu_compiler::ir::*;
pub use types::{Origin, Slots, Types};

use proc_macro2::{Span, TokenStream};

/// What a function's numbers stand for.
#[derive(Default)]
pub struct Tables {
    pub types: Types,
    pub constants: Vec<NamedConstant>,
    pub callees: Vec<Callee>,
    pub sites: Vec<Site>,
    /// Where each barrier is written.
    pub barriers: Vec<Span>,
}

/// A constant or static, as the source names it.
pub struct NamedConstant {
    pub name: String,
    pub ty: Ty,
    pub path: TokenStream,
    /// The items of the blocks around its use, outermost first.
    pub scope: Vec<TokenStream>,
    /// Whether it is indexed or borrowed, and so needs an address.
    pub is_table: bool,
    /// Whether it is an array that is taken from a slice.
    pub is_borrowed: bool,
    /// The values that it is reached through. If one has a `Deref`, each read may give another value.
    pub holders: Vec<TokenStream>,
}

/// One call of a helper. Its generic arguments are known only to rustc.
pub struct Callee {
    pub path: TokenStream,
    /// The items of the blocks around the call, outermost first.
    pub scope: Vec<TokenStream>,
    pub arity: usize,
    pub span: Span,
}
