//! The statics that describe a function, whatever its types are. A slot is the number of a type.

use super::Instances;
use super::table::Step;
use crate::body::Site;

/// A kernel, closure or helper.
pub struct Definition {
    pub name: &'static str,
    pub c_name: &'static str,
    /// The caller's arguments, then `#[local]` arrays and the values that the setup exports.
    pub params: &'static [Param],
    /// The slot of a helper's result.
    pub result: Option<usize>,
    /// The slot of each variable.
    pub variables: &'static [usize],
    /// For each slot, how many expressions have its type.
    pub mentions: &'static [usize],
    /// The slot of each variable that the interleaved form keeps once for each lane.
    pub carried: &'static [usize],
    pub constant_names: &'static [&'static str],
    /// For each callee, whether the fast variants call its fast form.
    pub provable_calls: &'static [bool],
    pub sites: &'static [Site],
    /// The body in OpenCL C, with holes.
    pub template: &'static str,
    /// The same for several work-items at once; empty if there is no such form.
    pub interleaved_template: &'static str,
    pub table: &'static [Step],
    /// Whether bad data could keep one of its loops going.
    pub has_open_loops: bool,
}

pub struct Param {
    pub name: &'static str,
    pub c_name: &'static str,
    /// The slot of the value, or of an array's elements.
    pub slot: usize,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// With its variable's number in the table.
    Value(usize),
    Read,
    Write,
    Atomic,
    /// A `#[reduce]` scalar, with its operation.
    Total(&'static str),
    /// A `#[reduce]` array, with its operation.
    Bins(&'static str),
    /// A `#[local]` array, with the slot of the whole.
    Local(usize),
}

impl Role {
    pub(crate) fn reduction(self) -> Option<&'static str> {
        match self {
            Self::Total(operation) | Self::Bins(operation) => Some(operation),
            _ => None,
        }
    }
}

/// What only a kernel or closure has.
pub struct KernelDefinition {
    pub shape: Shape,
    pub fast_math: bool,
    /// The dimensions of a `#[parallel]` nest or of a closure's ids.
    pub dimensions: Option<usize>,
    /// One more than the highest dimension whose global id the body reads.
    pub used_dimensions: usize,
    pub has_setup: bool,
    /// Whether each pass may have its own range and exported values.
    pub setup_reads_pass: bool,
    pub instances: Instances,
}

/// What decides which variants of a kernel are worth having.
#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    /// No loops.
    Streaming,
    /// A loop with the same rounds for all work-items.
    SharedLoop,
    /// The work-items go their own ways.
    Separate,
    /// A work-group kernel.
    Grouped,
}
