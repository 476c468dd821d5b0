//! Statements.

use super::{ArrayId, ArrayRef, CallLine, Depends, Element, Expr, Place, SiteId, Ty, VarId};
use crate::Reduction;
use crate::operations::Primitive;

/// Statements that run in order, and the scope of the variables that they declare.
pub type Block = Vec<Stmt>;

/// Something that has an effect.
#[derive(Clone, Debug)]
pub enum Stmt {
    /// The source line of the statements that follow.
    Comment(String),
    /// Declares a variable. With no value it is assigned before it is read, unless a fault comes between.
    Let(VarId, Option<Expr>),
    /// Changes a variable, or a field of one.
    Assign(Place, Expr),
    /// Evaluates the value, then the index.
    Store(Element, Expr),
    /// Combines a value into a `#[reduce]` scalar. The site, which is not among the statement's own,
    /// faults if the launch's result does not fit. If its predicate subtracts, the value is negated.
    Accumulate(ArrayId, Expr, Option<SiteId>),
    /// The same for an element of a `#[reduce]` array, or for a field of that or of a scalar.
    Bin(Element, Expr, Option<SiteId>),
    /// Evaluates the index, then the operands.
    Atomic(Atomic),
    /// Calls a helper.
    Call(Call),
    /// `if`, with the block for `true` first.
    If(Expr, Block, Block),
    /// `while`.
    While(Expr, Block),
    /// `for`.
    For(Steps, Block),
    /// Leaves the innermost loop. Users cannot write it.
    Break,
    /// Ends the call or the work-item.
    Return(Option<Expr>),
    /// Faults, with no value or two for the message. A site with a [`text`](super::Site::text) has any
    /// values, which in a program are words, and may print them instead.
    Fail(SiteId, Vec<Expr>),
    /// Waits for the group.
    Barrier(Barrier),
    /// Combines a value of each item of the group, and acts as a barrier.
    Collective(Collective),
    /// In a setup: the size of the range in one dimension is the count of these steps.
    Extent(usize, Steps),
    /// In interleaved code: runs the block once for each lane.
    Lanes(Block),
    /// In code for a device: looks after the thread's fault.
    Fault(FaultStep, Vec<Expr>),
    /// In code for a GPU: copies bytes to local memory, perhaps while the thread goes on.
    Copy(CopyStep, Vec<Expr>),
}

/// A thread starts copies in batches, and waits for those later.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CopyStep {
    /// Names a word of a tile and an array's element 0, which are not loaded. Then it gives the index
    /// of the first element to copy, the first that is on the device and how many are, the bytes, and
    /// whether those are known to be aligned and on the device.
    Start,
    /// Makes a batch of the copies since the last.
    EndBatch,
    /// Waits for the thread's batches, but for this many of the latest, at most 2.
    Await,
}

/// Whose barrier it is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Barrier {
    /// The kernel's, numbered for its errors. It orders all memory.
    Written(usize),
    /// The compiler's own, which orders only local memory.
    Local,
}

/// One of the functions of `work_group`.
#[derive(Clone, Debug)]
pub struct Collective {
    /// Declared with the result. In interleaved code there is none: the first operand names a
    /// variable, and each lane's copy is replaced.
    pub result: Option<VarId>,
    /// What it gives.
    pub operation: GroupOperation,
    /// The item's value. Then a broadcast has its source, and interleaved code the number of lanes.
    pub operands: Vec<Expr>,
    /// Its number among the kernel's barriers.
    pub barrier: usize,
    /// In a unit: the check that a sum's result fits. Linking writes it out.
    pub overflow: Option<SiteId>,
}

/// What a collective gives.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum GroupOperation {
    /// All the values, combined by this primitive: neighbours in pairs, then those pairs, and so on.
    Total(Primitive),
    /// The sum of the values of the items before.
    ExclusiveSum,
    /// One item's value.
    Broadcast,
    /// Adds a product to a variable in all lanes, on a GPU's matrix units. Only a schedule makes it,
    /// and its operands are those of `prelude/matrices.cl`.
    MatrixProduct,
}

/// A thread keeps its first fault until it reports it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FaultStep {
    /// Gives the three ids of the thread's first work-item, its lanes in dimensions 0 and 1, and
    /// their distance in dimension 0.
    Start,
    /// Gives the lane whose code follows, as a `u32` below 2^13.
    Enter,
    /// Acts as if there had been a fault, which is never reported.
    Abandon,
    /// Undoes that, so that the next fault is kept.
    Resume,
    /// Leaves the fault, if there is one, in the launch's record.
    Report,
    /// Waits for the group, and returns if any of its threads has had a fault.
    Vote,
    /// Has an effect, so that a driver keeps the loop whose iteration this begins.
    Iteration,
}

/// The values of a `for` loop. The bounds and the step cannot change or fault.
#[derive(Clone, Debug)]
pub struct Steps {
    /// The counter, which the loop declares.
    pub var: VarId,
    /// The range's first value.
    pub start: Expr,
    /// The range's other bound.
    pub end: Expr,
    /// Whether `end` is in the range.
    pub inclusive: bool,
    /// A `usize` that is not zero unless the item has already faulted.
    pub step: Option<Expr>,
    /// In which order the values come.
    pub order: Order,
    /// Whether the loop also ends once the thread has had a fault.
    pub stops_at_fault: bool,
    /// What a driver is asked to do with the loop.
    pub unroll: Unroll,
}

/// The order of a loop's values.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Order {
    /// From the start.
    Up,
    /// `.rev()` or `.rev().step_by(..)`: from the last value of the range.
    Down,
    /// `.step_by(..).rev()`: from the last value that the steps reach.
    DownToStart,
}

/// How a loop is to be unrolled.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Unroll {
    /// As the driver sees fit.
    Free,
    /// Completely.
    Fully,
    /// This many iterations at a time.
    By(usize),
}

/// An atomic access.
#[derive(Clone, Debug)]
pub struct Atomic {
    /// Declared with the element's earlier value, or with `(succeeded, earlier value)`.
    pub result: VarId,
    /// What it does.
    pub method: AtomicMethod,
    /// To what.
    pub element: Element,
    /// The values that the method takes.
    pub operands: Vec<Expr>,
    /// Whether it needs no fences.
    pub relaxed: bool,
}

/// What an atomic access does.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum AtomicMethod {
    /// `load`.
    Load,
    /// `swap` or `store`.
    Swap,
    /// `compare_exchange`, strong or weak.
    CompareExchange,
    /// `fetch_add` and its kin.
    Fetch(Primitive),
    /// In code for a GPU: `fetch_add`, where the threads of a warp are likely to have the same element.
    AddTogether,
    /// Updates a bin. Nothing reads one meanwhile, so that may take two steps, and has no result.
    Combine(Reduction),
}

/// A call of a helper.
#[derive(Clone, Debug)]
pub struct Call {
    /// Declared with the helper's value. An entry point's call of its kernel has none.
    pub result: Option<VarId>,
    /// The helper's number.
    pub callee: usize,
    /// One for each parameter. A kernel then takes the ids that its body asks for.
    pub arguments: Vec<Argument>,
    /// What each argument depends on.
    pub depends: Vec<Depends>,
    /// How an interleaved CPU body makes the call.
    pub lanes: CallLanes,
    /// Where it stands.
    pub line: CallLine,
    /// In a unit: how it passes a reference that is a value.
    pub kind: CallKind,
}

impl Call {
    /// Whether one call may serve all lanes.
    pub fn is_joined(&self) -> bool {
        matches!(self.lanes, CallLanes::Together | CallLanes::TogetherUnlessLight)
    }
}

/// A reference that a macro can see is passed as an array, its first element and its length. Only
/// rustc knows whether a value is one too.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum CallKind {
    /// Such a value is passed in the same way.
    Function,
    /// As `Function`, but a first `&T` is the receiver, which is taken as a copy.
    Method,
    /// A closure takes all references as values.
    Closure,
    /// It calls nothing, and makes a value of its one argument, a reference.
    Loan,
}

/// The macro cannot see into a helper, so a CPU body lets rustc choose by what the helper says of
/// itself. A light one is cheap to call again.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum CallLanes {
    /// In each lane, like any statement.
    Each,
    /// Once for all lanes, so that they can share the helper's loops. It is the last statement of
    /// its region, whose others only compute its arguments.
    Together,
    /// As `Together`, unless the helper is light.
    TogetherUnlessLight,
    /// In each lane if the helper is light. Otherwise this variable has the result already.
    AgainIfLight(VarId),
}

/// What a call passes for one parameter.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum Argument {
    Value(Expr),
    Array { array: ArrayRef, element: Ty, mutable: bool },
}
