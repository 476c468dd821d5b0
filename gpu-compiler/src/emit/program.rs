//! Prints the variants of a kernel as one program.

use super::entry_point::EntryPoint;
use super::tables::Tables;
use super::writer::Writer;
use crate::schedule::{Lowered, Request};
use crate::{Dialect, Kernel, ScalarType};

/// A program.
pub struct Linked {
    /// Its text, in the target's dialect.
    pub text: String,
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

/// Prints what `pipeline::lower` has made of a request.
///
/// # Errors
/// Names an operation that no device has for the type that the kernel uses it on.
pub fn print(kernel: &Kernel, request: &Request, all: &[Lowered]) -> Result<Linked, String> {
    let Request { variants, target, has_comments, .. } = *request;
    let takes_held =
        variants.iter().any(|it| it.schedule().mapping.is_some_and(|it| it.teamwork.reads_ahead()));
    let write = |tables| {
        let mut writer = Writer::new(kernel, target, has_comments, tables);
        writer.structs(takes_held);
        let entry_points: Vec<_> =
            all.iter().map(|it| writer.entry_point(it, request.only_group)).collect();
        (writer, entry_points)
    };
    let (mut writer, mut entry_points) = write(Tables::default());
    if !writer.tables.fit(target.constant_memory) {
        (writer, entry_points) = write(Tables::in_a_buffer());
    }
    let private = writer.private_qualifier();
    writer.lacking.map_or(Ok(()), Err)?;
    let may_contract = kernel.options.fast_math && !kernel.options.contracts_explicitly();
    let uses_f64 = kernel.uses(ScalarType::F64);
    // Such a device is given only kernels that move them.
    let stand_in = if uses_f64 && !target.has_f64 { "#define double ulong\n" } else { "" };
    let extensions = [
        (uses_f64 && target.has_f64).then_some("cl_khr_fp64"),
        writer.needs_wide_atomics.then_some("cl_khr_int64_base_atomics"),
    ];
    let extensions = extensions.into_iter().flatten().filter(|_| target.dialect == Dialect::OpenCl);
    let extensions: String =
        extensions.map(|it| format!("#pragma OPENCL EXTENSION {it} : enable\n")).collect();
    Ok(Linked {
        text: [target.dialect.preamble(may_contract), &extensions, stand_in, private, &writer.text]
            .concat(),
        may_contract,
        most_registers: variants.iter().any(|it| it.schedule().uses_matrix_units()).then_some(128),
        finisher: entry_points.pop_if(|_| kernel.has_totals()),
        entry_points,
        takes_held,
        needs_wide_atomics: writer.needs_wide_atomics,
        needs_device_fences: writer.needs_device_fences,
        prefers_later_c: writer.prefers_later_c,
        tables: writer.tables.buffer,
    })
}
