//! What the macros hand to the runtime: generated code names these items through `__private`.
#![allow(missing_docs)]

mod arrays;
mod assumption;
mod bodies;
mod callback;
mod code;
mod constant;
mod fault;
mod formatter;
mod fused;
mod helper;
mod hiding;
mod indexer;
mod instance;
mod linker;
mod marked;
mod names;
mod per_instance;
mod position;
mod race;
mod receiver;
mod slot;
mod twinned;

pub use arrays::ArrayMethods;
pub use assumption::{Assumptions, Lacks, item_of};
pub(crate) use bodies::can_run_fast_bodies;
pub use callback::{Callback, DeviceFn, closure_maker, device_closure, lift};
pub use code::{
    ArgumentSink, Atomic, Atomics, Code, IllTyped, KernelCode, ill_typed, not_a_helper,
    require_number, sized_at_launch, stub,
};
pub use constant::{AnyTable, Constant, Holder, Lent, MayChange};
pub use formatter::{formatter, show};
pub(crate) use fused::{Ancestry, Culprit, FusedMember, TermOrder};
pub(crate) use gpu_compiler::ArrayParam;
pub(crate) use gpu_compiler::ir::Role;
pub use helper::{Helper, HelperCode, LaneValues, Summary, call, summary_of, with_loans};
pub use hiding::{Differ, Items, Pinned, Unpinned};
pub use indexer::{AsValue, Indexer, indexer};
pub(crate) use instance::{GuardedInstance, SetupOnDevice};
pub use instance::{Instance, Instances};
use linker::linked_kernel;
pub use linker::{Function, Linker, described};
pub use marked::*;
pub use names::*;
pub(crate) use per_instance::PerInstance;
pub use position::{Flags, Lending, Name, Position, Shape};
pub(crate) use race::Toucher;
pub use receiver::*;
pub use slot::{
    Extreme, Slot, checked, checked_element, checked_extreme, checked_plain, checked_scalar,
};
pub use twinned::twinned;
