//! Writes a program for a driver, as C or as SPIR-V. It takes lowered variants, and runs no pass.
#![cfg(feature = "link")]

mod c;
mod signature;
#[cfg(feature = "spirv")]
mod spirv;

pub use c::scalar_name;
pub use signature::EntryPoint;
#[cfg(feature = "spirv")]
pub use spirv::has_matrices;

use crate::schedule::{Lowered, Request};
use crate::{Dialect, Kernel, Target};

/// A program in the target's dialect.
pub enum Code {
    /// OpenCL C or CUDA C++.
    C(String),
    /// The words of a module.
    Spirv(Vec<u32>),
}

/// The text, or the words in hexadecimal.
impl std::fmt::Display for Code {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::C(text) => f.write_str(text),
            Self::Spirv(words) => words.iter().try_for_each(|word| write!(f, "{word:x} ")),
        }
    }
}

/// A program.
pub struct Linked {
    /// What the driver is given.
    pub code: Code,
    /// Whether the compiler may contract products with sums.
    pub may_contract: bool,
    /// The registers that a thread should keep to, where NVIDIA's compiler would take too many.
    pub most_registers: Option<usize>,
    /// One for each variant.
    pub entry_points: Vec<EntryPoint>,
    /// The one that finishes the `#[reduce]` scalars, if there are any.
    pub finisher: Option<EntryPoint>,
    /// Whether the `Launch` struct ends with the part of each array that is on the device.
    pub takes_held: bool,
    /// Whether the device must have 64-bit atomics.
    pub needs_wide_atomics: bool,
    /// Whether its fences must order the accesses of different groups.
    pub needs_device_fences: bool,
    /// Whether to build it as OpenCL C 2.0 or 3.0, if the driver has one of those.
    pub prefers_later_c: bool,
    /// The contents of the buffer of constant tables, if there is one.
    pub tables: Option<Vec<u8>>,
}

#[cfg(not(feature = "spirv"))]
const NO_SPIRV: &str = "gpu-compiler was built without its feature `spirv`";

/// Writes what `pipeline::lower` has made of a request.
///
/// # Errors
/// Names an operation that no device has for the type that the kernel uses it on.
pub fn write(kernel: &Kernel, request: &Request, all: &[Lowered]) -> Result<Linked, String> {
    let mut schedules = request.variants.iter().map(|it| it.schedule());
    let options = Linked {
        code: Code::C(String::new()),
        may_contract: kernel.options.fast_math && !kernel.options.contracts_explicitly(),
        most_registers: schedules.clone().any(|it| it.uses_matrix_units()).then_some(128),
        entry_points: Vec::new(),
        finisher: None,
        takes_held: schedules.any(|it| it.mapping.is_some_and(|it| it.teamwork.reads_ahead())),
        needs_wide_atomics: false,
        needs_device_fences: false,
        prefers_later_c: false,
        tables: None,
    };
    let mut linked = match request.target.dialect {
        Dialect::OpenCl | Dialect::Cuda => c::print(kernel, request, all, options),
        #[cfg(feature = "spirv")]
        Dialect::Spirv(shaders) => spirv::write(kernel, request, shaders, all, options),
        #[cfg(not(feature = "spirv"))]
        Dialect::Spirv(_) => Err(NO_SPIRV.to_owned()),
    }?;
    linked.finisher = linked.entry_points.pop_if(|_| kernel.has_totals());
    Ok(linked)
}

/// The library's self-test as a program, with its entry point. The kernel must be an empty one.
pub(crate) fn self_test(kernel: &Kernel, target: Target) -> Result<(Code, EntryPoint), String> {
    let point = EntryPoint::of_self_test();
    match target.dialect {
        Dialect::OpenCl | Dialect::Cuda => Ok((c::self_test(kernel, target, &point), point)),
        #[cfg(feature = "spirv")]
        Dialect::Spirv(shaders) => Ok((spirv::self_test(kernel, target, shaders, &point), point)),
        #[cfg(not(feature = "spirv"))]
        Dialect::Spirv(_) => Err(NO_SPIRV.to_owned()),
    }
}
