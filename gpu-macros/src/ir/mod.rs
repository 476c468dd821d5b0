//! The compiler's IR, and what only the macros know of the things that it refers to by number.

mod types;

pub use gpu_compiler::ir::*;
pub use types::{Fact, Origin, Slots, Types};

use proc_macro2::{Span, TokenStream};

/// What a function's numbers stand for.
#[derive(Default)]
pub struct Tables {
    pub types: Types,
    pub constants: Vec<NamedConstant>,
    pub callees: Vec<Callee>,
    pub members: Vec<Member>,
    /// Whether the function has records, named fields, or branches that choose by a type. Its C is then
    /// printed once the types are known.
    pub has_alternatives: bool,
    pub sites: Vec<Site>,
    /// The checks of elements that lie in a slice, which cannot fail unless an earlier check has.
    pub implied_sites: gpu_compiler::sorted::Set<SiteId>,
    /// Where each barrier is written.
    pub barriers: Vec<Span>,
    pub closures: Vec<Lifted>,
}

/// The function for a closure that is passed to a helper. It shares the tables, of whose callees and
/// constants it has only so many.
pub struct Lifted {
    pub function: Function,
    pub captures: Ty,
    /// The call variable that stands for its code in the witness.
    pub call: usize,
    pub callees: usize,
    pub constants: usize,
}

impl Tables {
    /// What the emitters need for a closure.
    pub fn of_closure(&self, closure: &Lifted) -> Self {
        Self {
            constants: self.constants[..closure.constants].to_vec(),
            callees: (0..closure.callees).map(|_| Callee::Twin).collect(),
            members: self.members.clone(),
            has_alternatives: true,
            sites: self.sites.clone(),
            implied_sites: self.implied_sites.clone(),
            ..Self::default()
        }
    }
}

/// A constant or static, as the source names it.
#[derive(Clone)]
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
    pub computed: Option<Computed>,
}

impl NamedConstant {
    pub fn new(ty: Ty, path: TokenStream, scope: Vec<TokenStream>) -> Self {
        Self {
            name: String::new(),
            ty,
            path,
            scope,
            is_table: false,
            is_borrowed: false,
            holders: Vec::new(),
            computed: None,
        }
    }
}

/// A constant that comes from a slot, and has no path.
#[derive(Clone, PartialEq)]
pub enum Computed {
    /// The position of a type's variant.
    Variant(Ty, String),
    /// The greatest value of an integer type.
    Greatest(Ty),
    /// A flag of a callee's `Summary`.
    Flag(usize, &'static str),
    /// A constant of a type's `Shape`.
    Shape(Ty, &'static str),
    /// The value of a [`Callee::Constant`].
    Inferred(usize),
}

/// A field, by its name. An enum's variant number is the field with an empty name.
#[derive(Clone, PartialEq)]
pub struct Member {
    pub of: Ty,
    pub variant: String,
    pub name: String,
}

/// What a call, or an operation that may be one, refers to. Only rustc knows which helper that is.
pub enum Callee {
    Function(FunctionPath),
    /// What the witness finds: a method by its hidden twin, or a helper that may be a constructor.
    Twin,
    /// `references` has a bit for each operand that is one.
    Operator {
        method: &'static str,
        references: u8,
        operands: [Ty; 2],
        span: Span,
    },
    /// Reads `value[index]`, or if it `sets`, writes it.
    Index {
        types: [Ty; 2],
        indexing: Indexing,
        sets: bool,
        span: Span,
    },
    /// That of a closure parameter: an expression for its slot.
    Given(TokenStream),
    /// No function, but the making of a reference that is a value.
    Loan,
    /// No function, but a constant whose type only its use decides, such as a generic enum's variant.
    Constant(Ty, TokenStream),
    /// No function, but a closure that makes a site's text. It takes its values as nested pairs.
    Formatter(Vec<Ty>, TokenStream),
    /// No function, but a constant: whether the source has both types as primitives, and not as generics.
    ArePrimitives([Ty; 2]),
}

/// What is done with `value[index]`, which decides between `Index` and `IndexMut`.
#[derive(Clone)]
pub enum Indexing {
    Read,
    Written,
    /// A method is called on it. If that is a marked one, this gets the call that knows its receiver.
    Receiver(std::rc::Rc<std::cell::Cell<Option<usize>>>),
}

pub struct FunctionPath {
    pub path: TokenStream,
    /// The items of the blocks around the call, outermost first.
    pub scope: Vec<TokenStream>,
    pub arity: usize,
    pub span: Span,
}
