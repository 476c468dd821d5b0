//! What a macro hands to the runtime for one function.

use crate::ir::{Constant, Format, Function, Site};
use crate::template::Template;

/// One function, before its types, constants and helpers are known.
#[derive(Clone)]
pub struct Unit {
    /// Its code.
    pub function: Function,
    /// Its checks.
    pub sites: Vec<Site>,
    /// Its constants, without their values.
    pub constants: Vec<Constant>,
    /// Its OpenCL C as written, with every check; none if its statements depend on its types.
    pub template: Option<Template>,
    /// What its syntax says, if it is a kernel or a closure.
    pub options: Options,
}

/// What a kernel or closure asks for, apart from its code.
#[derive(Clone, Copy, Default)]
pub struct Options {
    /// Whether it has `#[kernel(fast_math)]`.
    pub fast_math: bool,
    /// Whether it has `#[kernel(reorder)]`.
    pub reorder: bool,
    /// Whether it has `#[kernel(allow_races)]`.
    pub allow_races: bool,
    /// Whether its crate has debug assertions, which only its instance knows.
    pub is_debug: bool,
    /// The number of a nest's loops or of a closure's ids.
    pub dimensions: Option<usize>,
}

impl Options {
    /// Whether the compiler, and not a driver, decides what is contracted. `reorder` promises the same
    /// bits from every variant.
    pub(crate) fn contracts_explicitly(self) -> bool {
        self.fast_math && self.reorder
    }
}

/// A unit with all that rustc found for it.
pub struct Filled {
    /// The unit.
    pub unit: Unit,
    /// The type of each slot.
    pub types: Vec<crate::Type>,
    /// Whether each slot is a `&T`, which is held as a copy and so has the type of `T`.
    pub copied_references: Vec<bool>,
    /// The scalars of each constant.
    pub constants: Vec<Vec<u64>>,
    /// For each callee, its position among the kernel's units; none if it is a primitive.
    pub callees: Vec<Option<usize>>,
    /// What a callee's position refers to instead, if it is a site's formatter.
    pub formats: Vec<Format>,
    /// The position of each named field.
    pub members: Vec<usize>,
    /// Whether its crate has debug assertions.
    pub is_debug: bool,
}
