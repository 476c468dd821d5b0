//! Statements and expressions.

use super::{ArrayId, SiteId, Ty, VarId};
use proc_macro2::Span;
use std::ops::Range;

pub type Block = Vec<Stmt>;

#[derive(Clone)]
pub enum Stmt {
    /// The source line of the statements that follow.
    Comment(String),
    Let(VarId, Option<Expr>),
    Assign(Place, Expr),
    /// Evaluates the value, then the index.
    Store(Element, Expr),
    /// Combines a value into a `#[reduce]` scalar.
    Accumulate(ArrayId, Expr),
    /// Combines a value into an element of a `#[reduce]` array.
    Bin(Element, Expr),
    Atomic(Atomic),
    Call(Call),
    If(Expr, Block, Block),
    While(Expr, Block),
    For(Steps, Block),
    /// Leaves the innermost loop. Users cannot write it.
    Break,
    Return(Option<Expr>),
    /// Faults, with up to two values for the message.
    Fail(SiteId, Vec<Expr>),
    Barrier(Span),
    /// In a setup: the size of the range in one dimension is the count of these steps.
    Extent(usize, Steps),
    /// In an interleaved body: runs the block once for each lane.
    Lanes(Block),
}

/// The values of a `for` loop. The bounds and the step cannot change or fault.
#[derive(Clone)]
pub struct Steps {
    pub var: VarId,
    pub start: Expr,
    pub end: Expr,
    pub inclusive: bool,
    /// A `usize` that is not zero unless the item has already faulted.
    pub step: Option<Expr>,
    pub order: Order,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    Up,
    /// `.rev()` or `.rev().step_by(..)`: from the last value of the range.
    Down,
    /// `.step_by(..).rev()`: from the last value that the steps reach.
    DownToStart,
}

/// Declares `result` with the element's earlier value.
#[derive(Clone)]
pub struct Atomic {
    pub result: VarId,
    pub method: &'static str,
    pub element: Element,
    pub operands: Vec<Expr>,
    pub relaxed: bool,
}

/// Declares `result` with the value of a helper.
#[derive(Clone)]
pub struct Call {
    pub result: VarId,
    pub callee: usize,
    pub arguments: Vec<Argument>,
    /// Whether the fast variants leave out the helper's provable checks at this call.
    pub provable: bool,
}

#[derive(Clone)]
pub enum Argument {
    Value(Expr),
    Array { array: ArrayRef, element: Ty, mutable: bool },
}

/// A variable or constant, or a field of one.
#[derive(Clone)]
pub struct Place {
    pub root: Root,
    /// Each field's position and type.
    pub fields: Vec<(usize, Ty)>,
    pub ty: Ty,
}

impl Place {
    pub fn variable(var: VarId, ty: Ty) -> Self {
        Self { root: Root::Var(var), fields: Vec::new(), ty }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Root {
    Var(VarId),
    Const(usize),
}

#[derive(Clone)]
pub enum ArrayRef {
    Param(ArrayId),
    Place(Place),
}

impl ArrayRef {
    /// The variable that holds the array, if one does.
    pub fn variable(&self) -> Option<VarId> {
        match self {
            Self::Place(Place { root: Root::Var(var), .. }) => Some(*var),
            _ => None,
        }
    }
}

#[derive(Clone)]
pub struct Element {
    pub array: ArrayRef,
    pub ty: Ty,
    pub index: Box<Expr>,
    pub site: SiteId,
}

#[derive(Clone)]
pub struct Expr {
    pub ty: Ty,
    pub kind: ExprKind,
}

impl Expr {
    pub fn new(ty: Ty, kind: ExprKind) -> Self {
        Self { ty, kind }
    }
}

#[derive(Clone)]
pub enum ExprKind {
    /// An integer or `bool` literal.
    Int(i128),
    /// A literal, rounded once to each type that it may turn out to have.
    Float(f32, f64),
    /// Stands for `()`, and for the value of code that never finishes.
    Zero,
    Const(usize),
    Var(VarId),
    Id(Id, usize),
    Len(ArrayRef),
    Load(Element),
    Op(Op),
    Cast(Box<Expr>),
    /// `&&` if the flag is set, else `||`.
    ShortCircuit(bool, Box<[Expr; 2]>),
    Tuple(Vec<Expr>),
    Field(Box<Expr>, usize),
    Array(Vec<Expr>),
    Repeat(Box<Expr>),
    /// In an interleaved body: whether a `bool` variable has this value in every lane.
    AllLanes(VarId, bool),
    /// In an interleaved body: a variable's value in the first lane.
    FirstLane(VarId),
}

/// A primitive operation. It is applied only if none of its sites faults.
#[derive(Clone)]
pub struct Op {
    pub name: &'static str,
    /// The type whose operation it is.
    pub on: Ty,
    pub operands: Vec<Expr>,
    pub sites: Range<SiteId>,
}

#[derive(Clone, Copy, PartialEq, Debug)]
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
    pub fn is_of_group(self) -> bool {
        matches!(self, Self::Local | Self::LocalSize | Self::Group | Self::Groups)
    }

    pub fn differs_between_items(self) -> bool {
        matches!(self, Self::Global | Self::Local)
    }
}
