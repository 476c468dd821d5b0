//! Prints the entry points, whose arguments `abi` describes, and the structs that they share.

use super::c_types::scalar_name;
use super::writer::{Functions, Scope, Writer};
use crate::abi::Header;
use crate::emit::EntryPoint;
use crate::ir::{ArrayId, DeviceValue, Id, Param, Role};
use crate::library::MEMBERS;
use crate::schedule::{Lowered, Teamwork, Variant};
use crate::sorted::Map;
use crate::template::{Parameter, Space, Template};

/// Intel's CPU runtime would keep a group's lanes for 16 threads at once, on its caller's stack.
const UNVECTORISED: &str =
    "#ifdef cl_intel_vec_len_hint\n__attribute__((intel_vec_len_hint(1)))\n#endif\n";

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
    shared_bytes: usize,
}

impl Head {
    fn take(&mut self, argument: &str) {
        self.arguments.push(argument.to_owned());
    }
}

impl Writer<'_> {
    /// Declares the arguments of a launch, and the state that each thread passes to its functions.
    pub fn structs(&mut self, takes_held: bool) {
        let rows = Header::NAMES.chunks(11).map(|row| format!("ulong {};", row.join(", ")));
        let (mut members, mut end) = (Vec::from_iter(rows).join("\n    "), 0usize);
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
        let has_collectives = self.kernel.exchange_bytes(1, self.target).is_some();
        let group = if has_collectives { "\n    __local ulong* exchange;" } else { "" };
        let tables =
            if self.tables.buffer.is_some() { "\n    __global const ulong* tables;" } else { "" };
        let log = if self.kernel.prints { "\n    __global uint* log;" } else { "" };
        let more = match self.kernel.more_words {
            0 => String::new(),
            words => format!("\n    ulong more[{words}];"),
        };
        let scalars = MEMBERS.chunk_by(|a, b| a.1 == b.1).map(|run| {
            let names = Vec::from_iter(run.iter().map(|it| it.0)).join(", ");
            format!("\n    {} {names};", scalar_name(run[0].1))
        });
        self.append(&format!(
            "typedef struct {{\n    __global uint* records;{}{vote}{group}{tables}{log}{more}\n}} Fault;",
            String::from_iter(scalars)
        ));
        // Braces would put the struct in memory, under Mesa's and Intel's compilers.
        let zeros = String::from_iter(MEMBERS[3..].iter().map(|it| format!("fault->{} = ", it.0)));
        self.append(&format!(
            "void rs_begin(Fault* fault, ulong checks, __global uint* records, uint record, uint task) {{\n    \
             fault->checks = checks, fault->records = records, fault->record = record, fault->task = task;\n    \
             {zeros}0;\n}}"
        ));
    }

    /// Prints an entry point.
    pub fn entry_point(&mut self, lowered: &Lowered, only_group: Option<[usize; 3]>) -> EntryPoint {
        let Lowered { program, variant, .. } = lowered;
        let has_tables = self.tables.buffer.is_some();
        let point = EntryPoint::of(self.kernel, self.target, lowered, only_group, has_tables);
        let EntryPoint { name, records, log, tables, group, .. } = &point;
        self.only_group = only_group.filter(|_| variant.is_some());
        let (template, mut head) = (Template::of(program.main()), Head::default());
        head.take("const Launch launch");
        head.lines.extend(self.target.dialect.first_line().map(str::to_owned));
        let spaces = self.parameters(lowered, &template, &mut head);
        records.inspect(|_| head.take("__global uint* records"));
        log.inspect(|_| head.take("__global uint* all_lines"));
        tables.inspect(|_| head.take("__global const ulong* restrict tables"));
        let checks =
            if variant.is_some_and(Variant::is_masked) { "launch.checks" } else { "ULONG_MAX" };
        let route =
            if records.is_some() { "records, launch.record, launch.task" } else { "0, 0, 0" };
        head.lines.push("Fault state, *fault = &state;".to_owned());
        head.lines.push(format!("rs_begin(fault, {checks}, {route});"));
        head.lines.extend(log.map(|_| "fault->log = all_lines;".to_owned()));
        head.lines.extend(tables.map(|_| "fault->tables = tables;".to_owned()));
        self.join_group(&point, &mut head);

        let functions = &mut Functions::new(program, *variant == Some(Variant::AsWritten));
        let mut body = self.fill(
            &mut Scope { functions, numbering: None, spaces: &spaces, routine: None },
            &template.body,
        );
        if self.has_defined("rs_counted_iteration") {
            body += &format!("    {}(fault);\n", self.common("use_iterations"));
        }
        let leaves_room = variant.is_some_and(|it| it.schedule().uses_matrix_units());
        let hint = if self.kernel.runs_groups_as_lanes(self.target) { UNVECTORISED } else { "" };
        self.append(&format!(
            "{hint}{} {name}(\n    {}\n) {{\n    {}\n{body}}}",
            self.target.dialect.entry_point(*group, leaves_room),
            [head.arguments, head.locals].concat().join(",\n    "),
            head.lines.join("\n    ")
        ));
        EntryPoint { shared_bytes: head.shared_bytes, ..point }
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
                head.take(&format!("__global uint* {name}"));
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
    fn join_group(&mut self, point: &EntryPoint, head: &mut Head) {
        let dialect = self.target.dialect;
        let [ids, sizes] = [Id::Local, Id::LocalSize].map(|id| {
            [0, 1, 2].map(|it| self.device_value(DeviceValue::Thread(id, it))).join(", ")
        });
        if point.exchange.is_some() {
            let (argument, start) = dialect.local_argument("exchange");
            head.locals.push(argument);
            head.lines.push(format!("fault->exchange = {start};"));
            head.lines.push(format!("{}(fault, {ids}, {sizes});", self.common("join_group")));
        }
        if point.votes {
            head.lines.extend([
                format!("{} uint vote;", dialect.local_variable()),
                "fault->vote = &vote;".to_owned(),
                format!("{}(fault, {ids});", self.common("open_vote")),
            ]);
        }
    }
}
