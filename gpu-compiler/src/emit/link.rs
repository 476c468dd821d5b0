//! Makes one program of several forms of a kernel.

use super::entry_point::{EntryPoint, Lowered};
use super::tables::Tables;
use super::writer::Writer;
use crate::ir::{Program, SiteId};
use crate::passes::nest::Nest;
use crate::passes::{self, Passes, entry, mapped};
use crate::schedule::{Candidates, Facts, Schedule, Teamwork, Variant, reordering};
use crate::{Dialect, Kernel, ScalarType, Target};

/// What a program is to hold.
pub struct Request<'a> {
    /// One entry point for each.
    pub variants: &'a [Variant],
    /// The checks that the tuned forms keep, in order.
    pub kept: &'a [SiteId],
    /// What the mapped forms take for granted. With none, that is only that no check can fail.
    pub facts: Option<&'a Facts>,
    /// The device.
    pub target: Target,
    /// If given, the entry points take groups of no other size.
    pub only_group: Option<[usize; 3]>,
    /// Whether to show the Rust lines. A program that is built has none, so that moving a kernel in
    /// its file does not change it.
    pub has_comments: bool,
}

/// A program.
pub struct Linked {
    /// Its text, in the target's dialect.
    pub text: String,
    /// Whether the compiler may fuse products with sums.
    pub may_contract: bool,
    /// The registers that a thread should keep to, where NVIDIA's compiler would take too many.
    pub most_registers: Option<usize>,
    /// One for each form.
    pub entries: Vec<EntryPoint>,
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

impl Kernel {
    /// The IR of a request's forms, with their entry points.
    pub fn lowered(&self, request: &Request) -> Vec<Program> {
        request
            .variants
            .iter()
            .filter_map(|form| Some(self.lower(*form, request)?.program))
            .collect()
    }

    /// The forms of a first program that keeps these checks, and then those that reorder sums.
    pub fn unspecialised_forms(&self, kept: &[SiteId], target: Target) -> Vec<Variant> {
        let reordering = reordering(self, target).into_iter().map(|it| Schedule::mapped(it.0));
        let first = Candidates::of(self, kept, target).first_forms();
        first.into_iter().chain(reordering.map(Variant::Tuned)).collect()
    }

    /// Those forms as one program, with the Rust lines as comments.
    pub fn listing(&self, target: Target) -> String {
        let kept = &self.data_sites[..];
        let forms = &self.unspecialised_forms(kept, target);
        let request = Request {
            variants: forms,
            kept,
            facts: None,
            target,
            only_group: None,
            has_comments: true,
        };
        link(self, &request)
            .map_or_else(|lacking| format!("#error {lacking}\n"), |source| source.text)
    }

    /// `None` if the form's mapping does not suit the kernel.
    fn lower(&self, form: Variant, request: &Request) -> Option<Lowered> {
        let Request { kept, target, .. } = *request;
        if let Some(mapping) = form.schedule().mapping {
            let facts = request.facts.cloned().unwrap_or_else(|| Facts::of_any_launch(self));
            let (program, groups) = mapped::lower(self, Nest::new(self, &facts)?, mapping, target)?;
            return Some(Lowered {
                program,
                form: Some(form),
                can_fault: !facts.kept.is_empty(),
                groups: Some(groups),
            });
        }
        // The macro's C has barriers, which a CPU driver is not given.
        let form = match form {
            Variant::AsWritten if self.runs_groups_as_lanes(target) => Variant::Masked,
            Variant::AsWritten if self.options.contracts_explicitly() => Variant::Masked,
            form => form,
        };
        let kept = if form.is_masked() { &self.sites } else { kept };
        let (mut program, can_fault) = match form {
            Variant::AsWritten => {
                let functions = self.written.functions.iter().map(passes::as_written).collect();
                (
                    Program { functions, ..self.written.clone() },
                    self.is_grouped || !self.written.live_sites().is_empty(),
                )
            }
            _ => (passes::tuned(self, kept, form.schedule(), target), self.can_stop(kept)),
        };
        Passes::new(&mut program)
            .run("adding the entry", |it| entry::add(it, self, form.schedule(), target, can_fault));
        Some(Lowered { program, form: Some(form), can_fault, groups: None })
    }
}

/// Lowers and prints the forms.
///
/// # Errors
/// Names an operation that no device has for the type that the kernel uses it on, or a form that
/// the kernel cannot have.
pub fn link(kernel: &Kernel, request: &Request) -> Result<Linked, String> {
    let Request { variants: forms, target, has_comments, .. } = *request;
    let mut all = Vec::new();
    for form in forms {
        all.push(kernel.lower(*form, request).ok_or("a schedule that does not suit the kernel")?);
    }
    let is_staged = |form: &Variant| {
        form.schedule().mapping.is_some_and(|it| matches!(it.teamwork, Teamwork::Staged { .. }))
    };
    let takes_held = forms.iter().any(is_staged);
    if kernel.has_totals() {
        let mut program = kernel.program.clone();
        Passes::new(&mut program).run("adding the fold", |it| entry::add_fold(it, kernel, target));
        all.push(Lowered { program, form: None, can_fault: false, groups: None });
    }
    let write = |tables| {
        let mut writer = Writer::new(kernel, target, has_comments, tables);
        writer.structs(takes_held);
        let entries: Vec<_> = all.iter().map(|it| writer.entry(it, request.only_group)).collect();
        (writer, entries)
    };
    let (mut writer, mut entries) = write(Tables::default());
    if !writer.tables.fit(target.constant_memory) {
        (writer, entries) = write(Tables::in_a_buffer());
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
        most_registers: forms.iter().any(|it| it.schedule().uses_matrix_units()).then_some(128),
        finisher: entries.pop_if(|_| kernel.has_totals()),
        entries,
        takes_held,
        needs_wide_atomics: writer.needs_wide_atomics,
        needs_device_fences: writer.needs_device_fences,
        prefers_later_c: writer.prefers_later_c,
        tables: writer.tables.buffer,
    })
}
