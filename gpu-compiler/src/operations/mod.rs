//! The primitives: the operations that every back end implements.
//!
//! This table feeds the macros' checker and the CPU's operations. The library says what each
//! primitive is on a device.

mod reduction;
mod table;

pub use reduction::Reduction;
pub use table::Primitive;

use crate::{ScalarType, Type};

/// A set of primitive types, made of the constants in [`family`].
pub type Family = u8;

#[allow(missing_docs)]
/// The sets of types that primitives are defined for.
pub mod family {
    use super::Family;

    pub const SIGNED: Family = 1;
    pub const BYTE: Family = 2;
    pub const UNSIGNED: Family = 4 | BYTE;
    pub const FLOAT: Family = 8;
    pub const BOOL: Family = 16;
    pub const INT: Family = SIGNED | UNSIGNED;
    pub const NUMBER: Family = INT | FLOAT;
    pub const SCALAR: Family = NUMBER | BOOL;
}

impl ScalarType {
    /// The smallest family that has it.
    pub fn family(self) -> Family {
        match self {
            Self::Bool => family::BOOL,
            Self::U8 => family::BYTE,
            _ if self.is_float() => family::FLOAT,
            _ if self.is_signed() => family::SIGNED,
            _ => family::UNSIGNED & !family::BYTE,
        }
    }
}

/// The type of an operand or result, given the type `T` whose operation it is.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// `T`.
    Same,
    /// This type, whatever `T` is.
    Fixed(ScalarType),
    /// The integer of `T`'s width with the other sign, or a float's bits.
    OtherSign,
    /// The unsigned integer of `T`'s width.
    Unsigned,
    /// `[u8; size_of::<T>()]`.
    Bytes,
    /// Any integer type.
    Count,
}

impl Kind {
    /// The type that it stands for. Any count is passed as a `u64`.
    pub fn of(self, on: ScalarType) -> Type {
        Type::Scalar(match self {
            Self::Bytes => return Type::array(ScalarType::U8, on.size()),
            Self::Fixed(fixed) => fixed,
            Self::Count => ScalarType::U64,
            Self::OtherSign => on.other_sign(),
            Self::Unsigned if on.is_signed() => on.other_sign(),
            Self::Same | Self::Unsigned => on,
        })
    }
}

/// What a primitive is in Rust, for one family.
#[derive(Clone, Copy, PartialEq)]
pub enum Meaning {
    /// Std's method of the same name, which kernels can call.
    Std,
    /// An expression over `a`, `b`, `c` and `d`. Integers wrap.
    Rust(&'static str),
    /// Only code for a device has it.
    Device,
}

/// What the table says of one primitive.
pub struct Definition {
    /// The operands' types.
    pub params: &'static [Kind],
    /// The result's type.
    pub result: Kind,
    /// Its meaning for each family that has it.
    pub meanings: &'static [(Family, Meaning)],
}

impl Primitive {
    /// The positions of the operands that the message of its check shows.
    pub fn shown_operands(self) -> std::ops::Range<usize> {
        match self {
            Self::clamp => 1..3,
            Self::guard => 0..2,
            _ => 0..0,
        }
    }

    /// The types that have it.
    pub fn family(self) -> Family {
        self.definition().meanings.iter().fold(0, |all, (family, _)| all | family)
    }

    /// Whether it also compares tuples and arrays.
    pub fn is_comparison(self) -> bool {
        matches!(self, Self::eq | Self::ne | Self::lt | Self::le | Self::gt | Self::ge)
    }

    /// Whether it also picks one of two tuples or arrays.
    pub fn is_choice(self) -> bool {
        matches!(self, Self::min | Self::max | Self::least | Self::greatest)
    }

    /// For such a choice: the comparison of the second operand with the first that picks the second.
    pub fn picks_second_if(self) -> Self {
        match self {
            Self::max => Self::ge,
            Self::greatest => Self::gt,
            _ => Self::lt,
        }
    }

    /// For a predicate: whether it is ever true of this type.
    pub fn can_hold(self, ty: ScalarType) -> bool {
        self.family() & ty.family() != 0 && (self != Self::div_overflows || ty.is_signed())
    }
}
