//! Makes one OpenCL C program of several forms of a kernel.

use super::c_types::scalar_name;
use super::print::ascii;
use super::tables::Tables;
use super::writer::{Functions, Scope, Writer};
use super::{Parameter, Space, Template};
use crate::abi::Header;
use crate::ir::{Param, Program, Role, SiteId};
use crate::passes::{self, Passes, entry};
use crate::schedule::{Candidates, Form, Schedule};
use crate::{Kernel, ScalarType, Target};

/// What a program is to hold.
pub struct Request<'a> {
    /// One entry point for each.
    pub forms: &'a [Form],
    /// The checks that the tuned forms keep, in order.
    pub kept: &'a [SiteId],
    /// The device.
    pub target: Target,
    /// If given, the entry points take groups of no other size.
    pub only_group: Option<[usize; 3]>,
    /// Whether to show the Rust lines. A program that is built has none, so that moving a kernel in
    /// its file does not change it.
    pub has_comments: bool,
}

/// A program.
pub struct Source {
    /// Its OpenCL C.
    pub text: String,
    /// One for each form.
    pub entries: Vec<EntryPoint>,
    /// The one that finishes the `#[reduce]` scalars, if there are any.
    pub fold: Option<EntryPoint>,
    /// Whether the device must have 64-bit atomics.
    pub needs_wide_atomics: bool,
    /// The contents of the buffer of constant tables, if there is one.
    pub tables: Option<Vec<u8>>,
}

/// A `__kernel` function.
pub struct EntryPoint {
    /// Its name.
    pub name: String,
    /// The position of the fault records among its arguments, if it takes them.
    pub records: Option<usize>,
    /// The same for the buffer of constant tables.
    pub tables: Option<usize>,
}

/// A form's code, with its entry point as the last function.
struct Lowered {
    program: Program,
    /// `None` for the fold.
    form: Option<Form>,
    can_fault: bool,
}

impl Kernel {
    /// The IR of one form, with its entry point.
    pub fn lowered(&self, form: Form, kept: &[SiteId], target: Target) -> Program {
        self.lower(form, kept, target).program
    }

    /// The first program of a GPU that lacks nothing, with the Rust lines as comments.
    pub fn listing(&self) -> String {
        let (kept, target) = (&self.data_sites[..], Target::FULL_GPU);
        let forms: Vec<Form> = [Form::AsWritten]
            .into_iter()
            .chain(Candidates::of(self, kept, target).forms())
            .collect();
        let request = Request { forms: &forms, kept, target, only_group: None, has_comments: true };
        link(self, &request)
            .map_or_else(|lacking| format!("#error {lacking}\n"), |source| source.text)
    }

    fn lower(&self, form: Form, kept: &[SiteId], target: Target) -> Lowered {
        // The macro's C has barriers, which a CPU driver is not given.
        let form = match form {
            Form::AsWritten if self.is_grouped && !target.is_gpu => Form::Masked(Schedule::PLAIN),
            form => form,
        };
        let kept = if form.is_masked() { &self.sites } else { kept };
        let (mut program, can_fault) = match form {
            Form::AsWritten => {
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
        Lowered { program, form: Some(form), can_fault }
    }
}

/// Lowers and prints the forms.
///
/// # Errors
/// Names an operation that no device has for the type that the kernel uses it on.
pub fn link(kernel: &Kernel, request: &Request) -> Result<Source, String> {
    let Request { forms, kept, target, has_comments, .. } = *request;
    let mut all: Vec<Lowered> =
        forms.iter().map(|form| kernel.lower(*form, kept, target)).collect();
    if kernel.has_totals() {
        let mut program = kernel.program.clone();
        Passes::new(&mut program).run("adding the fold", |it| entry::add_fold(it, kernel, target));
        all.push(Lowered { program, form: None, can_fault: false });
    }
    let write = |tables| {
        let mut writer = Writer::new(kernel, target, has_comments, tables);
        writer.structs();
        let entries: Vec<_> = all.iter().map(|it| writer.entry(it, request.only_group)).collect();
        (writer, entries)
    };
    let (mut writer, mut entries) = write(Tables::default());
    if !writer.tables.fit(target.constant_memory) {
        (writer, entries) = write(Tables::in_a_buffer());
    }
    writer.lacking.map_or(Ok(()), Err)?;
    let pragmas = [
        Some(if kernel.options.fast_math { "FP_CONTRACT ON" } else { "FP_CONTRACT OFF" }),
        kernel.uses(ScalarType::F64).then_some("EXTENSION cl_khr_fp64 : enable"),
        writer.needs_wide_atomics.then_some("EXTENSION cl_khr_int64_base_atomics : enable"),
    ];
    let pragmas: String =
        pragmas.into_iter().flatten().map(|it| format!("#pragma OPENCL {it}\n")).collect();
    Ok(Source {
        text: pragmas + &writer.text,
        fold: entries.pop_if(|_| kernel.has_totals()),
        entries,
        needs_wide_atomics: writer.needs_wide_atomics,
        tables: writer.tables.buffer,
    })
}

fn entry_name(kernel: &Kernel, form: Option<Form>) -> String {
    // Drivers name files after kernels.
    let mut name = format!("k_{:.40}_", ascii(kernel.name()));
    name += match form {
        None => "fold",
        Some(Form::AsWritten) => "as_written",
        Some(Form::Masked(_)) => "masked",
        Some(Form::Tuned(_)) => "tuned",
    };
    let schedule = form.map_or(Schedule::PLAIN, Form::schedule);
    if schedule.is_interleaved() {
        name += &format!("_{}x{}", schedule.lanes[0], schedule.lanes[1]);
    }
    name + if schedule.narrow { "_32" } else { "" }
}

impl Writer<'_> {
    fn has_barriers(&self) -> bool {
        self.kernel.is_grouped && self.target.is_gpu
    }

    /// Declares the arguments of a launch, and the state that each thread passes to its functions.
    fn structs(&mut self) {
        let mut members = Header::C.to_owned();
        for (id, _) in
            self.kernel.arrays.iter().enumerate().filter(|(_, it)| it.local_len.is_none())
        {
            members += &format!("\n    ulong len{id};\n    long offset{id};");
        }
        for (position, (_, ty)) in self.kernel.values.iter().enumerate() {
            members += &format!("\n    {} value{position};", self.type_name(ty));
        }
        self.append(&format!("typedef struct {{\n    {members}\n}} Launch;"));
        let vote = if self.has_barriers() { "\n    __local uint* vote;" } else { "" };
        let tables =
            if self.tables.buffer.is_some() { "\n    __global const ulong* tables;" } else { "" };
        self.append(&format!(
            "typedef struct {{\n    ulong checks;\n    __global uint* records;\n    uint record, task, site, lane, across, down, stride;\n    \
             ulong first, second, x, y, z;{vote}{tables}\n}} Fault;"
        ));
    }

    /// Prints an entry point. Its parameters become variables that are read from the arguments.
    fn entry(&mut self, lowered: &Lowered, only_group: Option<[usize; 3]>) -> EntryPoint {
        let Lowered { program, form, can_fault } = lowered;
        let (function, template) = (program.main(), Template::of(program.main()));
        let (mut arguments, mut lines) = (vec!["const Launch launch".to_owned()], Vec::new());
        let (mut spaces, mut values) = (vec![Space::Global; function.arrays.len()], 0);
        for pair in function.params.iter().zip(&template.parameters) {
            let (id, name, element) = match pair {
                (Param::Array(id), Parameter::Array { name, element, .. }) => (*id, name, element),
                (_, Parameter::Value(name, ty)) => {
                    lines.push(format!(
                        "{} {name} = launch.value{values};",
                        self.type_name(&program.type_of(*ty))
                    ));
                    values += 1;
                    continue;
                }
                _ => unreachable!("a template has its function's parameters"),
            };
            let element = scalar_name(element.scalar().expect("elements are scalars"));
            let len = match function.arrays[id].role {
                Role::Local(whole) => {
                    spaces[id] = Space::Local;
                    lines.push(format!(
                        "__local {element} {name}[{}];",
                        program.array_len(whole).max(1)
                    ));
                    format!("{}UL", program.array_len(whole))
                }
                // Words, so that the atomics on its small elements stay inside it.
                Role::Scratch => {
                    spaces[id] = Space::Local;
                    arguments.push(format!("__local ulong* all_{name}"));
                    lines.push(format!(
                        "__local {element}* {name} = (__local {element}*)all_{name};"
                    ));
                    "ULONG_MAX".to_owned()
                }
                Role::Partials => {
                    arguments.push(format!("__global ulong* {name}"));
                    continue;
                }
                role => {
                    let pointer = format!(
                        "__global {}{element}*",
                        if role == Role::Read { "const " } else { "" }
                    );
                    // `restrict` would let a compiler move accesses across a barrier.
                    let is_restricted =
                        role == Role::Read || (role == Role::Write && !self.has_barriers());
                    arguments.push(format!(
                        "{pointer}{} all_{name}",
                        if is_restricted { " restrict" } else { "" }
                    ));
                    lines.push(format!("{pointer} {name} = all_{name} + launch.offset{id};"));
                    format!("launch.len{id}")
                }
            };
            lines.push(format!("ulong len_{name} = {len};"));
        }
        let mut take = |is_needed: bool, argument: &str| {
            arguments.extend(is_needed.then(|| argument.to_owned()));
            is_needed.then_some(arguments.len() - 1)
        };
        let records = take(
            form.is_some() && (*can_fault || self.kernel.has_open_loops),
            "__global uint* records",
        );
        let tables = take(
            form.is_some() && self.tables.buffer.is_some(),
            "__global const ulong* restrict tables",
        );
        let checks = if form.is_some_and(Form::is_masked) { "launch.checks" } else { "ULONG_MAX" };
        let route = if records.is_some() { ", records, launch.record, launch.task" } else { "" };
        lines.push(format!("Fault state = {{{checks}{route}}}, *fault = &state;"));
        lines.extend(tables.map(|_| "fault->tables = tables;".to_owned()));
        if self.has_barriers() && *can_fault {
            let is_first = "get_local_id(0) + get_local_id(1) + get_local_id(2) == 0";
            lines.extend([
                "__local uint vote;".to_owned(),
                "fault->vote = &vote;".to_owned(),
                format!("if ({is_first}) vote = 0;"),
            ]);
        }

        let functions = &mut Functions::new(program, *form == Some(Form::AsWritten));
        let body =
            self.fill(&mut Scope { functions, numbering: None, spaces: &spaces }, &template.body);
        let required = only_group.filter(|_| form.is_some());
        let required = required
            .map(|[x, y, z]| format!("__attribute__((reqd_work_group_size({x}, {y}, {z})))\n"));
        let (name, lines) = (entry_name(self.kernel, *form), lines.join("\n    "));
        self.append(&format!(
            "{}__kernel void {name}(\n    {}\n) {{\n    {lines}\n{body}}}",
            required.unwrap_or_default(),
            arguments.join(",\n    ")
        ));
        EntryPoint { name, records, tables }
    }
}
