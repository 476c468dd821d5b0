//! What the macros hand to the runtime: generated code names these items through `__private`.
#![allow(missing_docs)]

mod capture;
mod code;
mod definition;
mod function;
mod instance;
mod names;
mod slot;
pub mod table;

pub use capture::{CaptureArray, CaptureArrayMut, Captured, scalar};
pub use code::{
    Atomic, Code, Helper, HelperCode, IllTyped, KernelCode, call, describe, ill_typed,
    not_a_helper, require_number, stub,
};
pub use definition::{Definition, KernelDefinition, Param, Role, Shape, Site};
pub use function::{Constant, Function};
pub use instance::{ArrayParam, Instance, Instances};
pub use names::{Ordered, built_in, primitive_owner};
pub use slot::{Slot, checked, checked_element, checked_scalar};
