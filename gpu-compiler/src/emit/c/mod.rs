//! The one printer of OpenCL C and of its CUDA dialect.
//!
//! It fills in each function's template, and adds the prelude and the entry points' signatures.

mod atomics;
mod c_types;
mod dialect;
mod entry_point;
mod fill;
mod operations;
mod prelude;
mod routines;
mod struct_copies;
mod tables;
mod texts;
mod writer;

pub use c_types::scalar_name;

use self::tables::Tables;
use self::writer::Writer;
use super::{Code, EntryPoint, Linked};
use crate::library::Use;
use crate::schedule::{Lowered, Request};
use crate::template::Space;
use crate::{Dialect, Kernel, ScalarType, Target};

/// Completes a program that has only its options yet.
pub fn print(
    kernel: &Kernel,
    request: &Request,
    all: &[Lowered],
    linked: Linked,
) -> Result<Linked, String> {
    let Request { target, has_comments, .. } = *request;
    let write = |tables| {
        let mut writer = Writer::new(kernel, target, has_comments, tables);
        writer.structs(linked.takes_held);
        let entry_points: Vec<_> =
            all.iter().map(|it| writer.entry_point(it, request.only_group)).collect();
        (writer, entry_points)
    };
    let (mut writer, mut entry_points) = write(Tables::for_kernel(kernel, target));
    if !writer.tables.fit(target.constant_memory) {
        (writer, entry_points) = write(Tables::in_a_buffer());
    }
    writer.lacking.take().map_or(Ok(()), Err)?;
    Ok(Linked {
        code: Code::C(writer.finished(linked.may_contract)),
        entry_points,
        needs_wide_atomics: writer.needs_wide_atomics,
        needs_device_fences: writer.needs_device_fences,
        prefers_later_c: writer.prefers_later_c,
        tables: writer.tables.buffer,
        ..linked
    })
}

/// The kernel only stands for one that asks for nothing.
pub fn self_test(kernel: &Kernel, target: Target, point: &EntryPoint) -> Code {
    let mut writer = Writer::new(kernel, target, false, Tables::default());
    let function = writer.prelude("self_test", Use { space: Some(Space::Global), ..Use::ANY });
    writer.append(&format!(
        "__kernel void {}(__global uint* given, __global uint* answers) {{\n    {}{function}(given, answers);\n}}",
        point.name,
        target.dialect.first_line().unwrap_or("")
    ));
    Code::C(writer.finished(false))
}

impl Writer<'_> {
    /// The whole text.
    fn finished(&self, may_contract: bool) -> String {
        let (target, uses_f64) =
            (self.target, crate::analysis::uses_type(&self.kernel.written, ScalarType::F64));
        // Such a device is given only kernels that move them.
        let stand_in = if uses_f64 && !target.has_f64 { "#define double ulong\n" } else { "" };
        let extensions = [
            (uses_f64 && target.has_f64).then_some("cl_khr_fp64"),
            self.needs_wide_atomics.then_some("cl_khr_int64_base_atomics"),
        ];
        let extensions =
            extensions.into_iter().flatten().filter(|_| target.dialect == Dialect::OpenCl);
        let extensions: String =
            extensions.map(|it| format!("#pragma OPENCL EXTENSION {it} : enable\n")).collect();
        let preamble = target.dialect.preamble(may_contract);
        [preamble, &extensions, stand_in, self.private_qualifier(), &self.text].concat()
    }
}
