//! How an atomic access is made on a device that has only the usual instructions.

use crate::ir::AtomicMethod;
use crate::operations::Primitive;
use crate::{Reduction, ScalarType, Target};

/// How an access is made.
#[derive(Clone, Copy, PartialEq)]
pub enum AtomicForm {
    Swap,
    CompareExchange,
    /// By the instruction for this operation. A load adds zero, since every access must also write.
    Instruction(Primitive),
    /// By the library's `update_word`.
    Retried(Primitive),
    /// By its `update_halves`.
    InHalves(Primitive),
    /// By its `add_to_word`, whose time does not grow with the threads that meet at a bin.
    AddedToWord,
}

impl AtomicForm {
    /// `is_bare` says that the access has no check, and is of a whole element.
    pub fn of(method: AtomicMethod, ty: ScalarType, is_bare: bool, target: Target) -> Self {
        use Reduction::{Add, And, Or, Xor};
        let is_int_of = |sizes: &[usize]| ty.is_int() && sizes.contains(&ty.size());
        let primitive = match method {
            AtomicMethod::Swap => return Self::Swap,
            AtomicMethod::CompareExchange => return Self::CompareExchange,
            AtomicMethod::Combine(Add) if is_bare && is_int_of(&[1, 2]) => {
                return Self::AddedToWord;
            }
            AtomicMethod::Combine(reduction @ (Add | And | Or | Xor))
                if is_int_of(&[8]) && !target.has_64_bit_atomics =>
            {
                return Self::InHalves(reduction.primitive());
            }
            AtomicMethod::Combine(reduction) => reduction.on_values_of(ty),
            AtomicMethod::Fetch(primitive) => primitive,
            AtomicMethod::Load | AtomicMethod::AddTogether => Primitive::add,
        };
        let has_instruction = match primitive {
            Primitive::add | Primitive::sub => is_int_of(&[4, 8]),
            Primitive::mul | Primitive::nand => false,
            _ => is_int_of(&[4]),
        };
        if has_instruction { Self::Instruction(primitive) } else { Self::Retried(primitive) }
    }
}
