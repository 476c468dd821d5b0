//! The access table: a function's body as data, for the proofs of a launch.
//!
//! It keeps what decides indices and checks. Numbers are slots, variables, sites and callees of
//! the same function; arrays are counted among the array parameters.

pub enum Step {
    /// Declares or assigns a variable, or the field at the end of a path in it.
    Set(usize, &'static [usize], Term),
    Store(Element, Term),
    Evaluate(Term),
    Call {
        result: usize,
        callee: usize,
        values: &'static [Term],
        arrays: &'static [Source],
    },
    If(Term, &'static [Step], &'static [Step]),
    While {
        condition: Term,
        /// The variables from outside the loop that it assigns.
        changes: &'static [usize],
        body: &'static [Step],
    },
    For {
        var: usize,
        /// The start, the end, and perhaps a step.
        bounds: &'static [Term],
        inclusive: bool,
        /// Whether the steps are counted back from the range's last value.
        from_end: bool,
        changes: &'static [usize],
        body: &'static [Step],
    },
    Break,
    Return(Term),
    Fail(usize),
}

pub enum Term {
    Int(usize, i128),
    Const(usize),
    /// A slot and a variable.
    Var(usize, usize),
    Id(Id, usize),
    Len(Source),
    Load(&'static Element),
    /// A cast to the slot's type.
    As(usize, &'static Term),
    Op {
        name: &'static str,
        on: usize,
        result: usize,
        operands: &'static [Term],
        sites: (usize, usize),
    },
    /// `&&` if the flag is set, else `||`.
    ShortCircuit(bool, &'static [Term]),
    Tuple(&'static [Term]),
    /// The field's slot, the tuple, and the position.
    Field(usize, &'static Term, usize),
    /// A value that proofs know nothing of, with the terms that computing it evaluates.
    Unknown(&'static [Term]),
}

pub struct Element {
    pub array: Source,
    pub index: Term,
    pub site: usize,
}

pub enum Source {
    Param(usize),
    /// A local array or a constant table, with its slot.
    Value(usize),
}

#[derive(Clone, Copy)]
pub enum Id {
    Global,
    GlobalSize,
    Local,
    LocalSize,
    Group,
    Groups,
    Pass,
}
