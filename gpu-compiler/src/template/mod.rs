//! OpenCL C whose types are not known yet, which is the first step of printing.
//!
//! It has a typed piece wherever the text depends on a type, so the macros can make it for the code
//! as written. `emit` fills the pieces in.

pub(crate) mod print;

use crate::ir::{
    ArrayId, AtomicMethod, CopyStep, DeviceValue, FaultStep, GroupOperation, SiteId, Ty,
};
use crate::operations::Primitive;

/// One function in OpenCL C, with typed pieces where the text depends on a type.
#[derive(Clone)]
pub struct Template {
    pub(crate) parameters: Vec<Parameter>,
    pub(crate) result: Option<Ty>,
    pub(crate) body: Text,
}

/// A parameter, with its name in C. An array's length has that name after `len_`.
#[derive(Clone)]
pub(crate) enum Parameter {
    Value(String, Ty),
    Array { name: String, element: Ty, is_read_only: bool },
}

/// Statements, or one operand, so that precedence never matters.
#[derive(Clone, Default)]
pub(crate) struct Text(pub Vec<Piece>);

#[derive(Clone)]
pub(crate) enum Piece {
    /// Text that stands as it is.
    C(String),
    /// A line that only a reader needs.
    Comment(String),
    /// An operand in a place where it needs no brackets.
    Bare(Text),
    /// The same for a condition that decides whether a loop goes on, in a way that NVIDIA's compiler may misjudge.
    ExitTest(Text),
    Type(Ty),
    Zero(Ty),
    /// The length of an array type.
    Length(Ty),
    /// The address of the first element of a place of this type.
    Start(Ty, Text),
    Tuple(Ty, Vec<Text>),
    Int(Ty, i128),
    Float(Ty, u32, u64),
    Const(usize),
    Repeat(Ty, Text),
    /// From the first type to the second.
    Cast(Ty, Ty, Text),
    Op {
        primitive: Primitive,
        on: Ty,
        sites: Vec<SiteId>,
        operands: Vec<Text>,
    },
    Access {
        kind: AccessKind,
        element: Ty,
        /// The positions on the way to a field of the element.
        fields: Vec<usize>,
        /// The type of what is loaded or stored, or that an atomic access gives.
        result: Ty,
        array: ArrayPiece,
        site: Option<SiteId>,
        index: Text,
        values: Vec<Text>,
    },
    Call {
        callee: usize,
        values: Vec<Text>,
        arrays: Vec<ArrayPiece>,
    },
    Fail(SiteId, Vec<Text>),
    Device(DeviceValue),
    /// The name of the step's function.
    Fault(FaultStep),
    /// The function that takes this step, for a copy from an array of this type.
    Copy(CopyStep, Ty),
    /// The call that orders an atomic access in this space with all others.
    Fence(Space),
    /// The name of a collective's function.
    Collective {
        operation: GroupOperation,
        on: Ty,
        is_in_lanes: bool,
    },
}

#[derive(Clone, Copy)]
pub(crate) enum AccessKind {
    Load,
    Store,
    Atomic(AtomicMethod),
}

#[derive(Clone)]
pub(crate) struct ArrayPiece {
    pub space: Space,
    pub pointer: Text,
    pub len: Text,
}

/// An address space.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Space {
    Global,
    /// Global memory that only one thread reaches.
    Own,
    Local,
    Private,
    Constant,
    /// That of the array which a caller passes for this parameter.
    OfParam(ArrayId),
}

impl From<Piece> for Text {
    fn from(piece: Piece) -> Self {
        Self(vec![piece])
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Piece::C(text.to_owned()).into()
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        Piece::C(text).into()
    }
}

impl Text {
    pub fn push(&mut self, more: impl Into<Self>) {
        self.append(more.into());
    }

    #[inline(never)]
    fn append(&mut self, more: Self) {
        for piece in more.0 {
            match (self.0.last_mut(), piece) {
                (Some(Piece::C(last)), Piece::C(next)) => *last += &next,
                (_, piece) => self.0.push(piece),
            }
        }
    }
}

/// Joins strings, pieces and texts.
macro_rules! text {
    ($($part:expr),* $(,)?) => {{
        let mut text = $crate::template::Text::default();
        $(text.push($part);)*
        text
    }};
}

pub(crate) use text;
