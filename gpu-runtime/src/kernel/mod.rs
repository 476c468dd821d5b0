//! What the macros hand to the runtime: generated code names these items through `__private`.
#![allow(missing_docs)]

mod assumption;
mod bodies;
mod code;
mod constant;
mod definition;
mod function;
mod instance;
mod names;
mod per_instance;
mod slot;
pub mod table;

pub use crate::body::Site;
pub(crate) use assumption::passes;
pub use assumption::{Assumptions, is_same_function, of_any_exchange, of_any_slice, zeroed_array};
pub use code::{
    Atomic, Code, Helper, HelperCode, IllTyped, KernelCode, Linker, call, ill_typed, not_a_helper,
    require_number, stub,
};
pub use constant::{Constant, Holder, MayChange};
pub use definition::{Definition, KernelDefinition, Param, Role, Shape};
pub use function::Function;
pub use instance::{ArrayParam, Instance, Instances};
pub use names::{
    APanicNeverReturns, Ordered, Variable, assertions, built_in, exchanged, iterable,
    primitive_owner, variable,
};
pub(crate) use per_instance::PerInstance;
pub use slot::{Slot, checked, checked_element, checked_scalar};
