//! Prints the entry points, whose arguments `abi` describes, and the structs that they share.

use super::writer::{Functions, Scope, Writer};
use crate::Kernel;
use crate::abi::Header;
use crate::ir::{ArrayId, DeviceValue, Id, Param, Role};
use crate::schedule::{GroupCount, Lowered, Schedule, Teamwork, Variant};
use crate::sorted::Map;
use crate::template::print::ascii;
use crate::template::{Parameter, Space, Template};

/// The members of a thread's `Fault` that start as zero: those of 32 bits, and those of 64.
const ZEROED_MEMBERS: [&str; 2] =
    ["site, call, failed_call, iterations, lane, across, down, stride", "first, second, x, y, z"];

/// Intel's CPU runtime would keep a group's lanes for 16 threads at once, on its caller's stack.
const UNVECTORISED: &str =
    "#ifdef cl_intel_vec_len_hint\n__attribute__((intel_vec_len_hint(1)))\n#endif\n";

/// A `__kernel` function.
pub struct EntryPoint {
    /// Its name.
    pub name: String,
    /// The position of the fault records among its arguments, if it takes them.
    pub records: Option<usize>,
    /// The same for the log.
    pub log: Option<usize>,
    /// The same for the buffer of constant tables.
    pub tables: Option<usize>,
    /// The position of the buffer through which its groups meet, and its bytes, which start as zeros.
    pub meeting: Option<(usize, usize)>,
    /// The position of the first of the local arguments that end the list, if it has any.
    pub locals: Option<usize>,
    /// The bytes of local memory that a launch through CUDA must ask for, if it has no local argument.
    pub shared_bytes: usize,
    /// How many groups it needs, if it is mapped.
    pub groups: Option<GroupCount>,
}

/// An entry point's arguments, and the lines that turn them into its function's parameters.
#[derive(Default)]
struct Head {
    arguments: Vec<String>,
    /// The arguments in local memory that end the list.
    locals: Vec<String>,
    lines: Vec<String>,
    /// Of the arrays that those have declared.
    array_names: Map<ArrayId, String>,
    /// How many of the launch's values have been read.
    values: usize,
    meeting: Option<(usize, usize)>,
    shared_bytes: usize,
}

impl Head {
    /// Adds an argument, and gives its position.
    fn take(&mut self, argument: &str) -> usize {
        self.arguments.push(argument.to_owned());
        self.arguments.len() - 1
    }
}

fn entry_name(kernel: &Kernel, variant: Option<Variant>) -> String {
    // Drivers name files after kernels.
    let mut name = format!("k_{:.40}_", ascii(kernel.name()));
    name += match variant {
        None => "fold",
        Some(Variant::AsWritten) => "as_written",
        Some(Variant::Masked) => "masked",
        Some(Variant::Tuned(_)) => "tuned",
    };
    let schedule = variant.map_or(Schedule::PLAIN, Variant::schedule);
    if let Some(mapping) = schedule.mapping {
        let threads = mapping.threads() * mapping.pieces();
        return format!("{name}_{}_by_{threads}", mapping.sides[0].items());
    }
    if schedule.is_interleaved() {
        name += &format!("_{}x{}", schedule.lanes[0], schedule.lanes[1]);
    }
    // Oclgrind gives a kernel the local arrays of each other one whose name begins with its own.
    match variant {
        Some(Variant::Tuned(_)) => name + if schedule.narrow { "_32" } else { "_64" },
        _ => name,
    }
}

impl Writer<'_> {
    fn has_collectives(&self) -> bool {
        self.kernel.exchange_bytes(1, self.target).is_some()
    }

    /// Declares the arguments of a launch, and the state that each thread passes to its functions.
    pub fn structs(&mut self, takes_held: bool) {
        let (mut members, mut end) = (Header::C.to_owned(), 0usize);
        for (id, _) in
            self.kernel.arrays.iter().enumerate().filter(|(_, it)| it.local_len.is_none())
        {
            members += &format!("\n    ulong len{id};\n    long offset{id};");
        }
        for (position, (_, ty)) in self.kernel.values.iter().enumerate() {
            members += &format!("\n    {}", self.member(ty, &format!("value{position}")));
            end = end.next_multiple_of(ty.align()) + ty.size();
        }
        for id in (0..self.kernel.arrays.len()).filter(|_| takes_held) {
            members += &format!("\n    uint held_from{id}, held_count{id};");
            end = end.next_multiple_of(4) + 8;
        }
        // Mesa 22 leaves the padding at its end out of a struct's size.
        if !end.is_multiple_of(8) {
            members += &format!("\n    uchar unused[{}];", 8 - end % 8);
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
        let log = if self.kernel.prints { "\n    __global uint* log;" } else { "" };
        let more = match self.kernel.more_words {
            0 => String::new(),
            words => format!("\n    ulong more[{words}];"),
        };
        let [words, longs] = ZEROED_MEMBERS;
        self.append(&format!(
            "typedef struct {{\n    ulong checks;\n    __global uint* records;\n    uint record, task, {words};\n    \
             ulong {longs};{vote}{group}{tables}{log}{more}\n}} Fault;"
        ));
        // Braces would put the struct in memory, under Mesa's and Intel's compilers.
        let [words, longs] = ZEROED_MEMBERS.map(|it| it.replace(", ", " = fault->"));
        self.append(&format!(
            "void rs_begin(Fault* fault, ulong checks, __global uint* records, uint record, uint task) {{\n    \
             fault->checks = checks, fault->records = records, fault->record = record, fault->task = task;\n    \
             fault->{words} = 0;\n    fault->{longs} = 0;\n}}"
        ));
    }

    /// Prints an entry point.
    pub fn entry_point(&mut self, lowered: &Lowered, only_group: Option<[usize; 3]>) -> EntryPoint {
        let Lowered { program, variant, can_fault, groups } = lowered;
        self.only_group = only_group.filter(|_| variant.is_some());
        let (template, mut head) = (Template::of(program.main()), Head::default());
        head.take("const Launch launch");
        head.lines.extend(self.target.dialect.first_line().map(str::to_owned));
        let spaces = self.parameters(lowered, &template, &mut head);
        let records = (variant.is_some() && (*can_fault || self.kernel.has_open_loops))
            .then(|| head.take("__global uint* records"));
        let log =
            records.filter(|_| self.kernel.prints).map(|_| head.take("__global uint* all_lines"));
        let tables = (variant.is_some() && self.tables.buffer.is_some())
            .then(|| head.take("__global const ulong* restrict tables"));
        let checks =
            if variant.is_some_and(Variant::is_masked) { "launch.checks" } else { "ULONG_MAX" };
        let route =
            if records.is_some() { "records, launch.record, launch.task" } else { "0, 0, 0" };
        head.lines.push("Fault state, *fault = &state;".to_owned());
        head.lines.push(format!("rs_begin(fault, {checks}, {route});"));
        head.lines.extend(log.map(|_| "fault->log = all_lines;".to_owned()));
        head.lines.extend(tables.map(|_| "fault->tables = tables;".to_owned()));
        self.join_group(lowered, &mut head);
        let locals = (!head.locals.is_empty()).then_some(head.arguments.len());

        let functions = &mut Functions::new(program, *variant == Some(Variant::AsWritten));
        let mut body =
            self.fill(&mut Scope { functions, numbering: None, spaces: &spaces }, &template.body);
        if self.has_defined("rs_counted_iteration") {
            body += &format!("    {}(fault);\n", self.common("use_iterations"));
        }
        let group = lowered.mapping().map(|it| [it.threads(), 1, 1]).or(self.only_group);
        let leaves_room = variant.is_some_and(|it| it.schedule().uses_matrix_units());
        let name = entry_name(self.kernel, *variant);
        let hint = if self.kernel.runs_groups_as_lanes(self.target) { UNVECTORISED } else { "" };
        self.append(&format!(
            "{hint}{} {name}(\n    {}\n) {{\n    {}\n{body}}}",
            self.target.dialect.entry_point(group, leaves_room),
            [head.arguments, head.locals].concat().join(",\n    "),
            head.lines.join("\n    ")
        ));
        let Head { meeting, shared_bytes, .. } = head;
        EntryPoint {
            name,
            records,
            log,
            tables,
            meeting,
            locals,
            shared_bytes,
            groups: groups.clone(),
        }
    }

    /// Declares the function's parameters as variables, and gives the address space of each array.
    fn parameters(
        &mut self,
        lowered: &Lowered,
        template: &Template,
        head: &mut Head,
    ) -> Vec<Space> {
        let (program, function) = (&lowered.program, lowered.program.main());
        let mut spaces = vec![Space::Global; function.arrays.len()];
        for pair in function.params.iter().zip(&template.parameters) {
            match pair {
                (_, Parameter::Value(name, ty)) => {
                    let ty = self.type_name(&program.type_of(*ty));
                    head.lines.push(format!("{ty} {name} = launch.value{};", head.values));
                    head.values += 1;
                }
                (Param::Array(id), Parameter::Array { name, .. }) => {
                    match function.arrays[*id].role {
                        Role::Local(_) | Role::Scratch => spaces[*id] = Space::Local,
                        Role::OwnBins(_) => spaces[*id] = Space::Own,
                        _ => {}
                    }
                    head.array_names.insert(*id, name.clone());
                    let len = self.array_parameter(lowered, *id, name, head);
                    head.lines.extend(len.map(|len| format!("ulong len_{name} = {len};")));
                }
                _ => unreachable!("a template has its function's parameters"),
            }
        }
        spaces
    }

    /// Declares an array's pointer, and gives its length if the body may ask for that.
    fn array_parameter(
        &mut self,
        lowered: &Lowered,
        id: ArrayId,
        name: &str,
        head: &mut Head,
    ) -> Option<String> {
        let (program, mapping, dialect) =
            (&lowered.program, lowered.mapping(), self.target.dialect);
        let array = &program.main().arrays[id];
        let element = self.type_name(&program.type_of(array.element));
        let mut local_argument = || {
            let (argument, start) = dialect.local_argument(&format!("all_{name}"));
            head.lines.push(format!("__local {element}* {name} = (__local {element}*){start};"));
            argument
        };
        match array.role {
            Role::Local(_) if lowered.variant.is_none() => None,
            Role::Local(_) if self.kernel.written.main().sized_position(id).is_some() => {
                head.locals.push(local_argument());
                // The export that is its length follows it.
                Some(format!("launch.value{}", head.values))
            }
            Role::Scratch => {
                head.arguments.push(local_argument());
                Some("ULONG_MAX".to_owned())
            }
            Role::OwnBins(of) => {
                head.take(&format!("__global {element}* all_{name}"));
                let (bins, gap) = (&head.array_names[&of], crate::abi::OWN_BINS_GAP);
                let first =
                    format!("(launch.share ? get_group_id(0) : 0) * (launch.len{of} + {gap})");
                let start = format!("get_num_groups(0) == 1 ? {bins} : all_{name} + {first}");
                head.lines.push(format!("__global {element}* {name} = {start};"));
                Some("ULONG_MAX".to_owned())
            }
            Role::Local(whole)
                if mapping.is_some() && program.type_of(whole).size() > self.target.local_bytes =>
            {
                head.shared_bytes = program.type_of(whole).size();
                head.lines.push(format!("{element}* {name} = ({element}*)local_arguments;"));
                None
            }
            Role::Local(whole) => {
                let (class, len) = (dialect.local_variable(), program.array_len(whole));
                let aligned = if mapping.is_some() { " __attribute__((aligned(16)))" } else { "" };
                head.lines.push(format!("{class} {element} {name}[{}]{aligned};", len.max(1)));
                Some(format!("{len}UL"))
            }
            Role::Partials => {
                head.take(&format!("__global ulong* {name}"));
                None
            }
            Role::Meeting(words) => {
                head.meeting = Some((head.take(&format!("__global uint* {name}")), 4 * words));
                mapping.is_none().then(|| format!("{words}UL"))
            }
            role => {
                // `restrict` would let a compiler move accesses across a barrier.
                let waits = self.kernel.has_barriers(self.target)
                    || mapping.is_some_and(|it| {
                        matches!(it.teamwork, Teamwork::Folded { .. } | Teamwork::Ragged { .. })
                    });
                let is_restricted = role == Role::Read || (role == Role::Write && !waits);
                let restrict = if is_restricted { " restrict" } else { "" };
                let constness = if role == Role::Read { "const " } else { "" };
                let pointer = format!("__global {constness}{element}*");
                head.take(&format!("{pointer}{restrict} all_{name}"));
                // An offset in elements would be added to each index anew.
                let start = format!("(__global {constness}uchar*)all_{name} + launch.offset{id}");
                head.lines.push(format!("{pointer} {name} = ({pointer})({start});"));
                Some(format!("launch.len{id}"))
            }
        }
    }

    /// Gives the thread's state the local memory that its group's collectives and votes need.
    fn join_group(&mut self, lowered: &Lowered, head: &mut Head) {
        let dialect = self.target.dialect;
        if self.has_collectives() && lowered.variant.is_some() {
            let (argument, start) = dialect.local_argument("exchange");
            head.locals.push(argument);
            let [ids, sizes] = [Id::Local, Id::LocalSize].map(|id| {
                [0, 1, 2].map(|it| self.device_value(DeviceValue::Thread(id, it))).join(", ")
            });
            let join = self.common("join_group");
            head.lines.push(format!("{join}(fault, {start}, {ids}, {sizes});"));
        }
        if self.kernel.has_barriers(self.target) && lowered.can_fault {
            let is_first = "get_local_id(0) + get_local_id(1) + get_local_id(2) == 0";
            head.lines.extend([
                format!("{} uint vote;", dialect.local_variable()),
                "fault->vote = &vote;".to_owned(),
                format!("if ({is_first}) vote = 0;"),
            ]);
        }
    }
}
