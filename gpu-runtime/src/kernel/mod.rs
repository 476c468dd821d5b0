//! What the macros hand to the runtime: generated code names these items through `__private`.
#![allow(missing_docs)]

mod arrays;
mod assumption;
mod bodies;
mod code;
mod constant;
mod fault;
mod helper;
mod instance;
mod linker;
mod marked;
mod names;
mod per_instance;
mod slot;

pub use arrays::ArrayMethods;
pub(crate) use assumption::passes;
pub use assumption::{
    Assumptions, gives_zero, is_length, is_same_function, of_any_exchange, of_any_slice,
    zeroed_array,
};
pub(crate) use bodies::can_run_fast_bodies;
pub use code::{
    ArgumentSink, Atomic, Atomics, Code, IllTyped, KernelCode, ill_typed, not_a_helper,
    require_number, sized_at_launch, stub,
};
pub use constant::{AnyTable, Constant, Holder, Lent, MayChange};
pub(crate) use gpu_compiler::ArrayParam;
pub(crate) use gpu_compiler::ir::Role;
pub use helper::{Helper, HelperCode, LaneValues, Summary, call, summary_of};
pub(crate) use instance::SetupOnDevice;
pub use instance::{Instance, Instances};
pub use linker::{Function, Linker};
pub use marked::*;
pub use names::{
    APanicNeverReturns, CheckedInt, Convertible, Ordered, Variable, assertions, built_in,
    converted, convertible_operand, exchanged, gives_items, gives_references, gives_values,
    indexable, item_operator, iterable, optional, primitive_owner, primitive_receiver,
    primitive_term, scalar, slice_iterator, variable,
};
pub(crate) use per_instance::PerInstance;
pub use slot::{Extreme, Slot, checked, checked_element, checked_extreme, checked_scalar};
