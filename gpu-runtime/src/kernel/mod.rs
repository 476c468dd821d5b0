//! What the macros hand to the runtime: generated code names these items through `__private`.
#![allow(missing_docs)]

mod assumption;
mod bodies;
mod code;
mod constant;
mod fault;
mod helper;
mod instance;
mod linker;
mod names;
mod per_instance;
mod slot;

pub(crate) use assumption::passes;
pub use assumption::{Assumptions, is_same_function, of_any_exchange, of_any_slice, zeroed_array};
pub(crate) use bodies::can_run_fast_bodies;
pub use code::{Atomic, Code, IllTyped, KernelCode, ill_typed, not_a_helper, require_number, stub};
pub use constant::{Constant, Holder, MayChange};
pub(crate) use gpu_compiler::ArrayParam;
pub(crate) use gpu_compiler::ir::Role;
pub use helper::{Helper, HelperCode, LaneValues, Summary, call};
pub(crate) use instance::SetupOnDevice;
pub use instance::{Instance, Instances};
pub use linker::{Function, Linker};
pub use names::{
    APanicNeverReturns, Ordered, Variable, assertions, built_in, exchanged, iterable,
    primitive_owner, variable,
};
pub(crate) use per_instance::PerInstance;
pub use slot::{Slot, checked, checked_element, checked_scalar};
