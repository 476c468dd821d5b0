//! Makes one program of several forms of a kernel.

use super::print::ascii;
use super::tables::Tables;
use super::writer::{Functions, Scope, Writer};
use super::{Parameter, Space, Template};
use crate::abi::Header;
use crate::ir::{DeviceValue, Id, Param, Program, Role, SiteId};
use crate::passes::nest::Nest;
use crate::passes::{self, Passes, entry, mapped};
use crate::schedule::{Candidates, Facts, Form, GroupCount, Schedule, Teamwork};
use crate::{Dialect, Kernel, ScalarType, Target};

/// What a program is to hold.
pub struct Request<'a> {
    /// One entry point for each.
    pub forms: &'a [Form],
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
pub struct Source {
    /// Its text, in the target's dialect.
    pub text: String,
    /// Whether the compiler may fuse products with sums.
    pub may_fuse: bool,
    /// The registers that a thread should keep to, where NVIDIA's compiler would take too many.
    pub most_registers: Option<usize>,
    /// One for each form.
    pub entries: Vec<EntryPoint>,
    /// The one that finishes the `#[reduce]` scalars, if there are any.
    pub fold: Option<EntryPoint>,
    /// Whether the `Launch` struct ends with the part of each array that is on the device.
    pub takes_held: bool,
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
    /// The position of the buffer through which its groups meet, and its bytes, which start as zeros.
    pub meeting: Option<(usize, usize)>,
    /// The position of the first of the local arguments that end the list, if it has any.
    pub locals: Option<usize>,
    /// How many groups it needs, if it is mapped.
    pub groups: Option<GroupCount>,
}

/// A form's code, with its entry point as the last function.
struct Lowered {
    program: Program,
    /// `None` for the fold.
    form: Option<Form>,
    can_fault: bool,
    groups: Option<GroupCount>,
}

impl Kernel {
    /// The IR of a request's forms, with their entry points.
    pub fn lowered(&self, request: &Request) -> Vec<Program> {
        request.forms.iter().filter_map(|form| Some(self.lower(*form, request)?.program)).collect()
    }

    /// The first program of a device, with the Rust lines as comments.
    pub fn listing(&self, target: Target) -> String {
        let kept = &self.data_sites[..];
        let forms = &Candidates::of(self, kept, target).first_forms();
        let request =
            Request { forms, kept, facts: None, target, only_group: None, has_comments: true };
        link(self, &request)
            .map_or_else(|lacking| format!("#error {lacking}\n"), |source| source.text)
    }

    /// `None` if the form's mapping does not suit the kernel.
    fn lower(&self, form: Form, request: &Request) -> Option<Lowered> {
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
            Form::AsWritten if self.runs_groups_as_lanes(target) => Form::Masked,
            Form::AsWritten if self.options.fuses_explicitly() => Form::Masked,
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
        Some(Lowered { program, form: Some(form), can_fault, groups: None })
    }
}

/// Lowers and prints the forms.
///
/// # Errors
/// Names an operation that no device has for the type that the kernel uses it on, or a form that
/// the kernel cannot have.
pub fn link(kernel: &Kernel, request: &Request) -> Result<Source, String> {
    let Request { forms, target, has_comments, .. } = *request;
    let mut all = Vec::new();
    for form in forms {
        all.push(kernel.lower(*form, request).ok_or("a schedule that does not suit the kernel")?);
    }
    let is_staged = |form: &Form| {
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
    writer.lacking.map_or(Ok(()), Err)?;
    let may_fuse = kernel.options.fast_math && !kernel.options.fuses_explicitly();
    let extensions = [
        kernel.uses(ScalarType::F64).then_some("cl_khr_fp64"),
        writer.needs_wide_atomics.then_some("cl_khr_int64_base_atomics"),
    ];
    let extensions = extensions.into_iter().flatten().filter(|_| target.dialect == Dialect::OpenCl);
    let extensions: String =
        extensions.map(|it| format!("#pragma OPENCL EXTENSION {it} : enable\n")).collect();
    Ok(Source {
        text: [target.dialect.preamble(may_fuse), &extensions, &writer.text].concat(),
        may_fuse,
        most_registers: forms.iter().any(|it| it.schedule().uses_matrix_units()).then_some(128),
        fold: entries.pop_if(|_| kernel.has_totals()),
        entries,
        takes_held,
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
        Some(Form::Masked) => "masked",
        Some(Form::Tuned(_)) => "tuned",
    };
    let schedule = form.map_or(Schedule::PLAIN, Form::schedule);
    if let Some(mapping) = schedule.mapping {
        let threads = mapping.threads() * mapping.pieces();
        return format!("{name}_{}_by_{threads}", mapping.sides[0].items());
    }
    if schedule.is_interleaved() {
        name += &format!("_{}x{}", schedule.lanes[0], schedule.lanes[1]);
    }
    // Oclgrind gives a kernel the local arrays of each other one whose name begins with its own.
    match form {
        Some(Form::Tuned(_)) => name + if schedule.narrow { "_32" } else { "_64" },
        _ => name,
    }
}

impl Writer<'_> {
    fn has_collectives(&self) -> bool {
        self.kernel.exchange_bytes(1, self.target).is_some()
    }

    /// Declares the arguments of a launch, and the state that each thread passes to its functions.
    fn structs(&mut self, takes_held: bool) {
        let mut members = Header::C.to_owned();
        for (id, _) in
            self.kernel.arrays.iter().enumerate().filter(|(_, it)| it.local_len.is_none())
        {
            members += &format!("\n    ulong len{id};\n    long offset{id};");
        }
        for (position, (_, ty)) in self.kernel.values.iter().enumerate() {
            members += &format!("\n    {}", self.member(ty, &format!("value{position}")));
        }
        for id in (0..self.kernel.arrays.len()).filter(|_| takes_held) {
            members += &format!("\n    uint held_from{id}, held_count{id};");
        }
        self.append(&self.target.dialect.structure("Launch", &format!("\n    {members}\n")));
        let vote =
            if self.kernel.has_barriers(self.target) { "\n    __local uint* vote;" } else { "" };
        let group = if self.has_collectives() {
            "\n    __local ulong* exchange;\n    uint rank, items, width;"
        } else {
            ""
        };
        let tables =
            if self.tables.buffer.is_some() { "\n    __global const ulong* tables;" } else { "" };
        self.append(&format!(
            "typedef struct {{\n    ulong checks;\n    __global uint* records;\n    uint record, task, site, lane, across, down, stride;\n    \
             ulong first, second, x, y, z;{vote}{group}{tables}\n}} Fault;"
        ));
    }

    /// Prints an entry point. Its parameters become variables that are read from the arguments.
    fn entry(&mut self, lowered: &Lowered, only_group: Option<[usize; 3]>) -> EntryPoint {
        let Lowered { program, form, can_fault, groups } = lowered;
        let mapping = form.and_then(|it| it.schedule().mapping);
        self.only_group = only_group.filter(|_| form.is_some());
        let is_folded = mapping.is_some_and(|it| matches!(it.teamwork, Teamwork::Folded { .. }));
        let (function, template) = (program.main(), Template::of(program.main()));
        let (mut arguments, mut lines) = (vec!["const Launch launch".to_owned()], Vec::new());
        let (mut spaces, mut values) = (vec![Space::Global; function.arrays.len()], 0);
        let (mut meeting, mut local_arguments) = (None, Vec::new());
        let (written, dialect) = (self.kernel.written.main(), self.target.dialect);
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
            let element = self.type_name(&program.type_of(*element));
            let len = match function.arrays[id].role {
                Role::Local(_) if form.is_none() => continue,
                Role::Local(_) if written.sized_position(id).is_some() => {
                    spaces[id] = Space::Local;
                    let (argument, start) = dialect.local_argument(&format!("all_{name}"));
                    local_arguments.push(argument);
                    lines.push(format!("__local {element}* {name} = (__local {element}*){start};"));
                    // The export that is its length follows it.
                    format!("launch.value{values}")
                }
                Role::Local(whole) => {
                    spaces[id] = Space::Local;
                    lines.push(format!(
                        "{} {element} {name}[{}]{};",
                        dialect.local_variable(),
                        program.array_len(whole).max(1),
                        if mapping.is_some() { " __attribute__((aligned(16)))" } else { "" }
                    ));
                    format!("{}UL", program.array_len(whole))
                }
                // Words, so that the atomics on its small elements stay inside it.
                Role::Scratch => {
                    spaces[id] = Space::Local;
                    let (argument, start) = dialect.local_argument(&format!("all_{name}"));
                    arguments.push(argument);
                    lines.push(format!("__local {element}* {name} = (__local {element}*){start};"));
                    "ULONG_MAX".to_owned()
                }
                Role::Partials => {
                    arguments.push(format!("__global ulong* {name}"));
                    continue;
                }
                Role::Meeting(words) => {
                    meeting = Some((arguments.len(), 4 * words));
                    arguments.push(format!("__global uint* {name}"));
                    continue;
                }
                role => {
                    let pointer = format!(
                        "__global {}{element}*",
                        if role == Role::Read { "const " } else { "" }
                    );
                    // `restrict` would let a compiler move accesses across a barrier.
                    let is_restricted = role == Role::Read
                        || (role == Role::Write
                            && !self.kernel.has_barriers(self.target)
                            && !is_folded);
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
        if self.has_collectives() && form.is_some() {
            let (argument, start) = dialect.local_argument("exchange");
            local_arguments.push(argument);
            let [ids, sizes] = [Id::Local, Id::LocalSize].map(|id| {
                [0, 1, 2].map(|it| self.device_value(DeviceValue::Thread(id, it))).join(", ")
            });
            lines.push(format!("{}(fault, {start}, {ids}, {sizes});", self.common("join_group")));
        }
        let locals = (!local_arguments.is_empty()).then_some(arguments.len());
        arguments.extend(local_arguments);
        if self.kernel.has_barriers(self.target) && *can_fault {
            let is_first = "get_local_id(0) + get_local_id(1) + get_local_id(2) == 0";
            lines.extend([
                format!("{} uint vote;", dialect.local_variable()),
                "fault->vote = &vote;".to_owned(),
                format!("if ({is_first}) vote = 0;"),
            ]);
        }

        let functions = &mut Functions::new(program, *form == Some(Form::AsWritten));
        let body =
            self.fill(&mut Scope { functions, numbering: None, spaces: &spaces }, &template.body);
        let required = mapping.map(|it| [it.threads(), 1, 1]).or(self.only_group);
        let (name, lines) = (entry_name(self.kernel, *form), lines.join("\n    "));
        self.append(&format!(
            "{} {name}(\n    {}\n) {{\n    {lines}\n{body}}}",
            dialect.entry_point(required, form.is_some_and(|it| it.schedule().uses_matrix_units())),
            arguments.join(",\n    ")
        ));
        EntryPoint { name, records, tables, meeting, locals, groups: groups.clone() }
    }
}
