//! Expressions, and the places and elements that they read.

use super::{ArrayId, SiteId, Ty, VarId};
use crate::operations::Primitive;

/// A value with its type.
#[derive(Debug)]
#[allow(missing_docs)]
pub struct Expr {
    pub ty: Ty,
    pub kind: ExprKind,
}

// Derived, these two would be compiled again for each module that uses them.
impl Clone for Expr {
    #[inline(never)]
    fn clone(&self) -> Self {
        Self { ty: self.ty, kind: self.kind.clone() }
    }
}

impl PartialEq for Expr {
    #[inline(never)]
    fn eq(&self, other: &Self) -> bool {
        self.ty == other.ty && self.kind == other.kind
    }
}

/// The kinds of expression.
#[derive(Clone, PartialEq, Debug)]
pub enum ExprKind {
    /// An integer or `bool` literal.
    Int(i128),
    /// A literal's bits, rounded once to each type that it may turn out to have.
    Float(u32, u64),
    /// Stands for `()`, and for the value of code that never finishes.
    Zero,
    /// A constant, by its number.
    Const(usize),
    /// A variable.
    Var(VarId),
    /// An id or size of the work-item, in one dimension.
    Id(Id, usize),
    /// The length of an array.
    Len(ArrayRef),
    /// An element of an array.
    Load(Element),
    /// A primitive's result.
    Op(Op),
    /// `as`.
    Cast(Box<Expr>),
    /// `&&` if the flag is set, else `||`.
    ShortCircuit(bool, Box<[Expr; 2]>),
    /// In a program: the second if the first holds, else the third. Only one is evaluated.
    Select(Box<[Expr; 3]>),
    /// `(a, b)`.
    Tuple(Vec<Expr>),
    /// A tuple's field, by its position.
    Field(Box<Expr>, usize),
    /// In a unit: the first value, with the fields at these positions replaced by the others.
    Record(Vec<usize>, Vec<Expr>),
    /// `[a, b]`.
    Array(Vec<Expr>),
    /// `[a; N]`.
    Repeat(Box<Expr>),
    /// In interleaved code: whether a `bool` variable has this value in every lane.
    AllLanes(VarId, bool),
    /// In interleaved code: one lane's copy of a variable.
    InLane(VarId, Box<Expr>),
    /// What only a device knows.
    Device(DeviceValue),
}

/// A primitive operation. It is applied only if none of its sites faults.
#[derive(Clone, PartialEq, Debug)]
pub struct Op {
    /// Which one.
    pub primitive: Primitive,
    /// The type whose operation it is.
    pub on: Ty,
    /// Its operands.
    pub operands: Vec<Expr>,
    /// Its checks, in Rust's order.
    pub sites: Vec<SiteId>,
    /// In a unit, where the operands may be of marked types: the callee that rustc found for it. If
    /// that is a helper, the helper takes the primitive's place.
    pub overload: Option<usize>,
    /// Where that call would stand.
    pub line: super::CallLine,
}

/// In a unit, positions from this one on stand for named fields, which only rustc can place.
pub const FIRST_MEMBER: usize = 1 << 16;
/// The position of the field that says which variant a value is, if its type is a struct. That has
/// one variant, whose number is 0 and is not stored.
pub const ONLY_VARIANT: usize = usize::MAX;

/// The position of a field that a type lacks. A program that uses one does not pass the validator.
pub const UNKNOWN_FIELD: usize = usize::MAX - 1;

/// In a unit: stands for a field that holds the length of an array, or of a reference to one.
pub const LENGTH: usize = usize::MAX - 2;

/// Where a work-item is.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
#[allow(missing_docs)]
pub enum Id {
    Global,
    GlobalSize,
    Local,
    LocalSize,
    Group,
    Groups,
    Pass,
}

impl Id {
    /// The function that a kernel calls for it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Global => "global_id",
            Self::GlobalSize => "global_size",
            Self::Local => "local_id",
            Self::LocalSize => "local_size",
            Self::Group => "group_id",
            Self::Groups => "num_groups",
            Self::Pass => "pass_id",
        }
    }

    /// Whether it makes a kernel a work-group kernel.
    pub fn is_of_group(self) -> bool {
        matches!(self, Self::Local | Self::LocalSize | Self::Group | Self::Groups)
    }

    /// Whether two items of one group can have different values for it.
    pub fn differs_between_items(self) -> bool {
        matches!(self, Self::Global | Self::Local)
    }
}

/// What code for a device can ask.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum DeviceValue {
    /// An id or size of the thread, which may run several work-items.
    Thread(Id, usize),
    /// A word of the command's header, with its dimension if it has one.
    Header(HeaderField, usize),
    /// The index of an array's first element that is on the device.
    HeldFrom(ArrayId),
    /// How many of its elements are on the device.
    HeldCount(ArrayId),
    /// The low bits of the address of its element 0.
    Address(ArrayId),
    /// An id of the work-item that the thread last [started](super::FaultStep::Start).
    StartedId(usize),
    /// Whether this thread has had a fault.
    Faulted,
    /// Whether a launch whose results this one reads has had one.
    UpstreamFaulted,
}

/// The members of a command's header, which `abi::Header` describes.
#[derive(Clone, Copy, PartialEq, Debug)]
#[allow(missing_docs)]
pub enum HeaderField {
    Start,
    End,
    Size,
    Tiles,
    Share,
    Partials,
    Pass,
    IsAfresh,
    LocalBins,
}

/// A variable or constant, or a field of one.
#[derive(Clone, PartialEq, Debug)]
pub struct Place {
    /// The whole.
    pub root: Root,
    /// Each field's position and type.
    pub fields: Vec<(usize, Ty)>,
    /// The type at the end of the fields.
    pub ty: Ty,
}

/// What a place is part of.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Root {
    /// A variable.
    Var(VarId),
    /// The first variable's copy for the lane that the second counts.
    Lane(VarId, VarId),
    /// A constant, by its number.
    Const(usize),
}

impl Root {
    /// The variable, unless it is a constant.
    pub fn variable(self) -> Option<VarId> {
        match self {
            Self::Var(var) | Self::Lane(var, _) => Some(var),
            Self::Const(_) => None,
        }
    }
}

/// An array that can be indexed.
#[derive(Clone, PartialEq, Debug)]
pub enum ArrayRef {
    /// One that the function was given.
    Param(ArrayId),
    /// One of its own, or a constant table. A value that is no array counts as an array of one.
    Place(Place),
}

impl ArrayRef {
    /// The type of the whole, if it is a variable or a constant.
    pub fn place_type(&self) -> Option<Ty> {
        if let Self::Place(place) = self { Some(place.ty) } else { None }
    }

    /// The variable that holds the array, if one does.
    pub fn variable(&self) -> Option<VarId> {
        match self {
            Self::Place(place) => place.root.variable(),
            Self::Param(_) => None,
        }
    }
}

/// `array[index]`, or a field of that.
#[derive(Clone, PartialEq, Debug)]
pub struct Element {
    /// The array.
    pub array: ArrayRef,
    /// The type of what is reached. In a mapped variant that may be a scalar of an array of tuples,
    /// and the index then counts such scalars.
    pub ty: Ty,
    /// The way from the element to a field of it: at each step the position, and the type that has it.
    pub fields: Vec<(usize, Ty)>,
    /// A `usize`, or a `u32` where there is no check.
    pub index: Box<Expr>,
    /// The check of the index, unless it is known to be in bounds.
    pub site: Option<SiteId>,
    /// In a unit, where the array may be of a marked type that has an `Index`.
    pub overload: Option<Box<Indexer>>,
}

/// The callees that rustc found for an index. If they are helpers, they take the access's place, and
/// the index may have any type.
#[derive(Clone, PartialEq, Debug)]
pub struct Indexer {
    /// Takes the array and the index.
    pub get: usize,
    /// Takes a value too, and gives the array back. Only an element that may be written has one.
    pub set: Option<usize>,
    /// Where their calls would stand.
    pub line: super::CallLine,
}
