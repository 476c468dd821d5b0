//! What the macros hand to the runtime: generated code names these items through `__private`.
#![allow(missing_docs)]

mod assumption;
mod capture;
mod code;
mod constant;
mod definition;
mod function;
mod indexing;
mod instance;
mod names;
mod slot;
pub mod table;

pub use assumption::{
    Assumptions, is_same_function, is_standard, of_any_exchange, of_any_slice, zeroed_array,
};
pub use capture::{CaptureArray, CaptureArrayMut, Captured, scalar};
pub use code::{
    Atomic, Code, Helper, HelperCode, IllTyped, KernelCode, Linker, call, ill_typed, not_a_helper,
    require_number, stub,
};
pub use constant::{Constant, Holder, MayChange};
pub use definition::{Definition, KernelDefinition, Param, Role, Shape, Site};
pub use function::Function;
pub use indexing::{Elements, Indexed, IndexedMut, IndexesAnyhow, Table};
pub use instance::{ArrayParam, Instance, Instances};
pub use names::{
    APanicNeverReturns, Ordered, Variable, assertions, built_in, exchanged, iterable,
    primitive_owner, variable,
};
pub use slot::{Slot, checked, checked_element, checked_scalar};
