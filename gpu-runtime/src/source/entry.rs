//! The entry points, which find a thread's work-items, run the body and finish its reductions.
//!
//! An entry takes the `Launch` struct and one pointer for each of the caller's arrays. With
//! reductions it then takes the partial totals, the scratch memory of a group, and the local bins
//! of each `#[reduce]` array. Last come the fault records and the buffer of constant tables, each
//! only if it is used, since a driver does work for each buffer at every launch.

use super::Variant;
use super::c_types::{literal, scalar_name};
use super::header::HEADER;
use super::holes::Scope;
use super::prelude::Use;
use super::program::Program;
use crate::kernel::{Instance, Param, Role};
use crate::range::per_dimension;
use crate::value::ScalarType;

pub fn entry_name(instance: &Instance, variant: Variant) -> String {
    format!("k_{}_{}", short_name(instance), variant.suffix())
}

pub fn fold_name(instance: &Instance) -> String {
    format!("k_{}_fold", short_name(instance))
}

/// The position of the fault records among an entry's arguments.
pub fn records_position(instance: &Instance) -> usize {
    let passed = instance.arrays.iter().filter(|array| array.local_len.is_none());
    let bins = passed.clone().filter(|array| matches!(array.role, Role::Bins(_)));
    1 + passed.count() + 2 * usize::from(instance.reduces()) + bins.count()
}

/// Drivers name files after kernels.
fn short_name(instance: &Instance) -> &'static str {
    let name = instance.main().definition.c_name;
    &name[..name.len().min(40)]
}

/// The lines of an entry point, in the order that they run.
#[derive(Default)]
struct Lines {
    before: Vec<String>,
    arguments: Vec<String>,
    after: Vec<String>,
}

impl Program<'_> {
    fn passed_arrays(&self) -> impl Iterator<Item = &'static Param> + use<> {
        self.instance.main().arrays().filter(|param| !matches!(param.role, Role::Local(_)))
    }

    fn totals(&self) -> Vec<(&'static Param, Use<'static>)> {
        let with_use = |param: &'static Param| match param.role {
            Role::Total(operation) => Some((
                param,
                Use { ty: self.instance.main().scalar(param.slot), space: "", operation },
            )),
            _ => None,
        };
        self.passed_arrays().filter_map(with_use).collect()
    }

    pub fn launch_types(&mut self) {
        let main = self.instance.main();
        let mut members = HEADER.to_owned();
        for Param { c_name, .. } in self.passed_arrays() {
            members += &format!("\n    ulong len_{c_name};\n    long offset_{c_name};");
        }
        for (param, _) in main.values() {
            members +=
                &format!("\n    {} {};", self.type_name(&main.types[param.slot]), param.c_name);
        }
        self.append(&format!("typedef struct {{\n    {members}\n}} Launch;"));
        let only_if = |is_needed, text| if is_needed { text } else { "" };
        let groups = only_if(
            self.instance.is_grouped(),
            ", group0, group1, group2, groups0, groups1, groups2",
        );
        let sizes = only_if(self.runs_whole_groups(), ", local_size0, local_size1, local_size2");
        let vote = only_if(self.has_barriers(), " __local uint* vote;");
        let tables = only_if(self.tables.buffer.is_some(), " __global const ulong* tables;");
        self.append(&format!(
            "typedef struct {{ ulong id0, id1, id2, size0, size1, size2, pass{groups}{sizes}; }} Item;"
        ));
        self.append(&format!(
            "typedef struct {{ __global uint* records; uint slot, task, site; ulong first, second;{vote}{tables} }} Fault;"
        ));
    }

    fn signature(&self, name: &str, uses_records: bool, uses_tables: bool) -> String {
        let mut parameters = vec!["const Launch launch".to_owned()];
        for param in self.passed_arrays() {
            let element = scalar_name(self.instance.main().scalar(param.slot));
            // `restrict` would let a compiler move accesses across a barrier.
            parameters.push(match param.role {
                Role::Read => format!("__global const {element}* restrict all_{}", param.c_name),
                Role::Write if !self.has_barriers() => {
                    format!("__global {element}* restrict all_{}", param.c_name)
                }
                _ => format!("__global {element}* all_{}", param.c_name),
            });
        }
        if self.instance.reduces() {
            parameters.push("__global ulong* partials, __local ulong* scratch".to_owned());
            let bins = self.passed_arrays().filter(|param| matches!(param.role, Role::Bins(_)));
            parameters.extend(bins.map(|param| format!("__local ulong* own_{}", param.c_name)));
        }
        parameters.extend(uses_records.then(|| "__global uint* records".to_owned()));
        parameters.extend(uses_tables.then(|| "__global const ulong* restrict tables".to_owned()));
        format!("__kernel void {name}(\n    {}\n)", parameters.join(",\n    "))
    }

    pub fn entry(&mut self, variant: Variant, only_group: Option<[usize; 3]>) {
        let instance = self.instance;
        let scope = Scope::of_entry(instance, variant);
        let can_fail = scope.can_fail;
        let mut lines = Lines::default();
        let uses_records = variant.uses_records(instance);
        let watch = if uses_records { "records, launch.slot, launch.task" } else { "0" };
        lines.before.push(format!("Fault fault = {{{watch}}};"));
        let uses_tables = self.tables.buffer.is_some();
        lines.before.extend(uses_tables.then(|| "fault.tables = tables;".to_owned()));
        self.arguments(variant, &mut lines);
        let condition = self.prepare(can_fail, &mut lines);
        let run = format!(
            "{}({}, &fault);",
            self.function(&scope),
            [&lines.arguments[..], &["item".to_owned()]].concat().join(", ")
        );
        let mut work = self.item(variant);
        work.push(if condition.is_empty() {
            run
        } else {
            format!("if ({}) {{\n    {run}\n}}", condition.join(" && "))
        });
        let work = if instance.reduces() { self.over_tiles(work) } else { work };
        let report = can_fail.then(|| format!("{}(&fault);", self.common("report")));
        let body: Vec<String> =
            lines.before.into_iter().chain(work).chain(report).chain(lines.after).collect();
        let required = only_group
            .map(|[x, y, z]| format!("__attribute__((reqd_work_group_size({x}, {y}, {z})))\n"));
        let signature = required.unwrap_or_default()
            + &self.signature(&entry_name(instance, variant), uses_records, uses_tables);
        self.append(&format!("{signature} {{\n{}}}", indented(&body)));
    }

    /// Sets up the group, and returns the conditions under which a thread runs the body.
    ///
    /// Data that an earlier fault has spoilt could keep a loop going, so then no body runs. In a
    /// group with barriers each item starts as if it had faulted, and leaves at the first vote.
    fn prepare(&mut self, can_fail: bool, lines: &mut Lines) -> Vec<String> {
        let instance = self.instance;
        let is_spoilt = instance
            .has_open_loops()
            .then(|| format!("{}(records, launch.upstream)", self.common("upstream_failed")));
        let votes = self.has_barriers() && can_fail;
        if votes {
            let rank = self.common("rank");
            lines.before.push(format!(
                "__local uint vote;\nfault.vote = &vote;\nif ({rank}() == 0) vote = 0;"
            ));
            lines
                .before
                .extend(is_spoilt.iter().map(|it| format!("if ({it}) fault.site = UINT_MAX;")));
        }
        if votes || instance.reduces() {
            lines.before.extend(self.local_barrier());
        }
        if self.has_barriers() {
            return Vec::new();
        }
        lines.before.extend(is_spoilt.iter().map(|it| format!("bool is_spoilt = {it};")));
        let in_range = (0..3).map(|it| format!("item.id{it} < launch.end{it}"));
        in_range.chain(is_spoilt.map(|_| "!is_spoilt".to_owned())).collect()
    }

    /// On a CPU driver a group that reduces has one thread, which waits for no other.
    fn local_barrier(&self) -> Option<String> {
        self.target.is_gpu.then(|| "barrier(CLK_LOCAL_MEM_FENCE);".to_owned())
    }

    fn arguments(&mut self, variant: Variant, lines: &mut Lines) {
        let (main, totals) = (self.instance.main(), self.totals().len());
        let (mut bins_seen, mut totals_seen) = (0, 0);
        let narrowed =
            |value: String| if variant.narrow { format!("(uint){value}") } else { value };
        for param in main.definition.params {
            let (name, ty) = (param.c_name, main.scalar(param.slot));
            let element = scalar_name(ty);
            let array = format!(
                "all_{name} + launch.offset_{name}, {}",
                narrowed(format!("launch.len_{name}"))
            );
            lines.arguments.push(match param.role {
                Role::Value(_) if ty == ScalarType::Usize => narrowed(format!("launch.{name}")),
                Role::Value(_) => format!("launch.{name}"),
                Role::Read | Role::Write | Role::Atomic => array,
                Role::Local(slot) => {
                    let len = main.types[slot].len();
                    lines.before.push(format!("__local {element} {name}[{}];", len.max(1)));
                    format!("{name}, {len}UL")
                }
                Role::Total(operation) => {
                    let wanted = Use { ty, space: "", operation };
                    let (total, bits, rank) = (self.prelude("group_total", wanted), self.prelude("to_bits", ty), self.common("rank"));
                    let partial = format!("partials[(launch.partials + get_group_id(0)) * {totals} + {totals_seen}]");
                    lines.before.push(format!("{element} {name} = {};", literal(ty, ty.neutral(operation))));
                    lines.after.push(format!("{name} = {total}(scratch, {name});\nif ({rank}() == 0) {partial} = {bits}({name});"));
                    totals_seen += 1;
                    format!("&{name}")
                }
                Role::Bins(operation) => {
                    let clear = self.prelude("clear_bins", Use { ty, space: "", operation });
                    let (merge, own) = (self.merge_bins(operation, ty), format!("(__local {element}*)own_{name}"));
                    let is_local = if bins_seen < 64 { format!("launch.local_bins >> {bins_seen} & 1") } else { "0".to_owned() };
                    lines.before.push(format!("ulong own_len_{name} = {is_local} ? launch.len_{name} : 0;\n{clear}({own}, own_len_{name});"));
                    lines.after.extend(self.local_barrier());
                    lines.after.push(format!("{merge}(all_{name} + launch.offset_{name}, {own}, own_len_{name});"));
                    bins_seen += 1;
                    format!("{array}, {own}, own_len_{name} != 0")
                }
            });
        }
    }

    /// Declares `item`, which describes the thread's first work-item.
    fn item(&self, variant: Variant) -> Vec<String> {
        let width = if variant.narrow { "uint" } else { "ulong" };
        let mut lines = Vec::new();
        let mut members = Vec::new();
        for it in 0..3 {
            let thread = match self.instance.reduces() {
                true => format!("tile{it} * get_local_size({it}) + get_local_id({it})"),
                false => format!("get_global_id({it})"),
            };
            lines.push(format!("{width} thread{it} = {thread};"));
            let (stride, lanes) =
                (if it == 0 { variant.stride } else { 1 }, *variant.lanes.get(it).unwrap_or(&1));
            let offset = match (stride, lanes) {
                _ if self.runs_whole_groups() => {
                    let groups = match self.instance.reduces() {
                        true => format!("launch.tiles{it}"),
                        false => format!("get_global_size({it})"),
                    };
                    lines.push(format!(
                        "{width} local_size{it} = (launch.end{it} - launch.start{it}) / {groups};"
                    ));
                    format!("thread{it} * local_size{it}")
                }
                (_, 1) => format!("thread{it}"),
                (1, _) => format!("thread{it} * {lanes}"),
                _ => format!("thread{it} / {stride} * {} + thread{it} % {stride}", stride * lanes),
            };
            members.push(format!("({width})launch.start{it} + {offset}"));
        }
        members.extend((0..3).map(|it| format!("({width})launch.size{it}")));
        members.push("launch.pass".to_owned());
        if self.instance.is_grouped() {
            let sizes = per_dimension(|it| match self.runs_whole_groups() {
                true => format!("local_size{it}"),
                false => format!("({width})get_local_size({it})"),
            });
            // The ids and the range's sizes, counted in groups.
            let in_groups = per_dimension(|it| format!("({}) / {}", members[it], sizes[it]));
            members.extend(in_groups);
            members.extend((0..3).map(|it| format!("({width})launch.size{it} / {}", sizes[it])));
            members.extend(sizes.into_iter().filter(|_| self.runs_whole_groups()));
        }
        lines.push(format!("Item item = {{\n    {}\n}};", members.join(",\n    ")));
        lines
    }

    /// With reductions there are few groups, and each does the work of a run of many.
    fn over_tiles(&self, mut work: Vec<String>) -> Vec<String> {
        if self.has_barriers() {
            work.extend(self.local_barrier());
        }
        work.push("if (++tile0 == launch.tiles0) {\n    tile0 = 0;\n    if (++tile1 == launch.tiles1) { tile1 = 0; tile2++; }\n}".to_owned());
        vec![
            "ulong first = get_group_id(0) * launch.share;".to_owned(),
            "ulong count = min(launch.share, launch.tiles0 * launch.tiles1 * launch.tiles2 - first);".to_owned(),
            "ulong tile0 = first % launch.tiles0, tile1 = first / launch.tiles0 % launch.tiles1;".to_owned(),
            "ulong tile2 = first / launch.tiles0 / launch.tiles1;".to_owned(),
            format!("for (; count != 0; count--) {{\n{}}}", indented(&work)),
        ]
    }

    /// The entry that one group runs after the others, to finish the `#[reduce]` scalars.
    pub fn fold_entry(&mut self) {
        let totals = self.totals();
        let folds = totals.iter().enumerate().map(|(at, (Param { c_name, .. }, wanted))| {
            let fold = self.prelude("fold", *wanted);
            format!("{fold}(all_{c_name} + launch.offset_{c_name}, partials + {at}, launch.partials, {}, scratch);", totals.len())
        });
        let folds: Vec<String> = folds.collect();
        if !folds.is_empty() {
            let text = format!(
                "{} {{\n{}}}",
                self.signature(&fold_name(self.instance), false, false),
                indented(&folds)
            );
            self.append(&text);
        }
    }
}

fn indented(statements: &[String]) -> String {
    statements.iter().flat_map(|it| it.lines()).map(|line| format!("    {line}\n")).collect()
}
