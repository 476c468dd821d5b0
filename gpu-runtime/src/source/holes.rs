//! Fills the holes of a template. A hole is `«kind words¦operand¦operand»`.

use super::Variant;
use super::c_types::literal;
use super::prelude::Use;
use super::program::Program;
use super::tables::Tables;
use crate::kernel::{ArrayParam, Function, Instance, Role};
use crate::value::ScalarType;

/// One form of one function.
pub struct Scope {
    pub function: &'static Function,
    pub variant: Variant,
    /// Whether this form leaves out the provable checks.
    pub fast: bool,
    /// Whether the variant has any check at all.
    pub can_fail: bool,
    /// The address space of each array parameter.
    pub spaces: Vec<&'static str>,
}

impl Scope {
    /// The kernel's own body, as an entry point calls it.
    pub fn of_entry(instance: &Instance, variant: Variant) -> Self {
        let can_fail = instance.kept_sites(variant.fast).next().is_some()
            || (instance.is_grouped() && instance.has_open_loops());
        let space = |array: &ArrayParam| if array.local_len.is_some() { "local" } else { "global" };
        let spaces = instance.arrays.iter().map(space).collect();
        Self { function: instance.main(), variant, fast: variant.fast, can_fail, spaces }
    }

    pub fn keeps(&self, site: usize) -> bool {
        let site = &self.function.definition.sites[site];
        self.function.can_fault(site) && !(self.fast && site.provable)
    }

    /// A word that is an address space, or the number of the array parameter that has one.
    fn space(&self, word: &str, tables: &Tables) -> &'static str {
        match word {
            "private" => "private",
            "constant" => tables.space(),
            _ => self.spaces[number::<usize>(word)],
        }
    }
}

/// The macro wrote these words, so they are numbers.
fn number<T: std::str::FromStr + Default>(word: &str) -> T {
    word.parse().unwrap_or_default()
}

/// An element that is read or written.
pub struct Access<'a> {
    pub wanted: Use<'static>,
    pub array: &'a str,
    pub len: &'a str,
    pub index: &'a str,
    /// The arguments that pass its site to a check, if this form has the check.
    pub check: Option<String>,
}

impl Program<'_> {
    pub fn expand(&mut self, scope: &Scope, template: &str) -> String {
        // The parts of each hole that is open, innermost last.
        let mut open: Vec<Vec<String>> = vec![vec![String::new()]];
        for character in template.chars() {
            let text = match character {
                '«' => {
                    open.push(vec![String::new()]);
                    continue;
                }
                '¦' => {
                    open.last_mut().into_iter().for_each(|parts| parts.push(String::new()));
                    continue;
                }
                '»' => {
                    let parts = open.pop().unwrap_or_default();
                    self.hole(scope, &parts[0].split(' ').collect::<Vec<_>>(), &parts[1..])
                }
                _ => character.to_string(),
            };
            open.last_mut()
                .and_then(|parts| parts.last_mut())
                .into_iter()
                .for_each(|it| *it += &text);
        }
        open.concat()
            .concat()
            .lines()
            .filter(|line| !line.trim().is_empty())
            .flat_map(|line| [line, "\n"])
            .collect()
    }

    fn hole(&mut self, scope: &Scope, words: &[&str], operands: &[String]) -> String {
        if let Some(text) = self.group_hole(scope, words) {
            return text;
        }
        let (function, variant) = (scope.function, scope.variant);
        let ty = |word: &str| &function.types[number::<usize>(word)];
        let scalar = |word: &str| function.scalar(number(word));
        match (words, operands) {
            (["type", slot], _) => self.type_name(ty(slot)),
            (["zero", slot], _) => self.zero(ty(slot)),
            (["length", slot], _) => format!("{}UL", ty(slot).len()),
            (["int", slot, value], _) => literal(scalar(slot), number::<i128>(value) as u64),
            (["float", slot, single, double], _) => literal(
                scalar(slot),
                number(if scalar(slot) == ScalarType::F32 { single } else { double }),
            ),
            (["const", id], _) => self.constant(function, number(id)),
            (["bare"], [value]) => without_outer_brackets(value).to_owned(),
            (["repeat", slot], [element]) => format!("{}({element})", self.repeat(ty(slot))),
            (["cast", from, to], [value]) => self.cast(scalar(from), scalar(to), value),
            (["op", name, slot, first, end], _) => {
                self.operation(scope, name, ty(slot), number(first)..number(end), operands)
            }
            (["element", slot, space, site, kind @ ..], [array, len, index, values @ ..]) => {
                let wanted = Use {
                    ty: scalar(slot),
                    space: scope.space(space, &self.tables),
                    operation: "",
                };
                let check = scope
                    .keeps(number(site))
                    .then(|| format!("fault, {}u", self.site(scope, number(site))));
                let access = Access { wanted, array, len, index, check };
                match kind {
                    ["atomic", method] => self.atomic(method, &access, values),
                    ["bin"] => self.bin(reduction(function, number(space)), &access, &values[0]),
                    _ => self.load_or_store(&access, values.first(), variant.narrow),
                }
            }
            (["accumulate", array], [value]) => {
                let Some(param) = function.arrays().nth(number(array)) else {
                    return String::new();
                };
                let combine =
                    self.prelude(reduction(function, number(array)), function.scalar(param.slot));
                format!("*{0} = {combine}(*{0}, {1})", param.c_name, without_outer_brackets(value))
            }
            (["call", callee, spaces @ ..], _) => {
                let callee = Scope {
                    function: function.callees[number::<usize>(callee)],
                    fast: scope.fast && function.definition.provable_calls[number::<usize>(callee)],
                    spaces: spaces.iter().map(|space| scope.space(space, &self.tables)).collect(),
                    ..*scope
                };
                call(&self.function(&callee), &[operands, &["fault".to_owned()]].concat())
            }
            (["fail", site], _) => self.fail(scope, number(site), operands),
            (["unroll"], _) if variant.narrow && !variant.is_interleaved() && !scope.can_fail => {
                "_Pragma(\"unroll 16\")".to_owned()
            }
            (["lanes"], _) => variant.lane_count().to_string(),
            (["each_lane"], _) => format!(
                "_Pragma(\"unroll\") for (int lane = 0; lane < {}; lane++)",
                variant.lane_count()
            ),
            (["lane_id", "0"], _) if variant.lanes[0] > 1 => {
                format!("(item.id0 + lane % {} * {})", variant.lanes[0], variant.stride)
            }
            (["lane_id", "1"], _) if variant.lanes[1] > 1 => {
                format!("(item.id1 + lane / {})", variant.lanes[0])
            }
            (["lane_id", dimension], _) => format!("item.id{dimension}"),
            (["all_lanes", wanted], [flags]) => {
                let not = if *wanted == "0" { "!" } else { "" };
                let lanes = (0..variant.lane_count()).map(|lane| format!("{not}{flags}[{lane}]"));
                format!("({})", lanes.collect::<Vec<_>>().join(" & "))
            }
            (["and_alive"], _) if scope.can_fail => " && !fault->site".to_owned(),
            _ => String::new(),
        }
    }

    pub fn site(&self, scope: &Scope, site: usize) -> usize {
        self.instance.first_site(scope.function) + site
    }

    fn load_or_store(&mut self, access: &Access, value: Option<&String>, narrow: bool) -> String {
        let Access { wanted, array, len, .. } = *access;
        let (index, value) =
            (without_outer_brackets(access.index), value.map(|it| without_outer_brackets(it)));
        let element =
            if narrow { format!("{array}[(uint)({index})]") } else { format!("{array}[{index}]") };
        match (&access.check, value) {
            (None, None) => element,
            (None, Some(value)) => format!("{element} = {value}"),
            (Some(check), None) => {
                format!("{}({array}, {len}, {index}, {check})", self.prelude("load", wanted))
            }
            (Some(check), Some(value)) => {
                format!(
                    "{}({value}, {array}, {len}, {index}, {check})",
                    self.prelude("store", wanted)
                )
            }
        }
    }
}

fn reduction(function: &Function, array: usize) -> &'static str {
    function
        .arrays()
        .nth(array)
        .map(|param| param.role)
        .and_then(Role::reduction)
        .unwrap_or_default()
}

pub fn call(name: &str, operands: &[String]) -> String {
    let operands: Vec<&str> = operands.iter().map(|it| without_outer_brackets(it)).collect();
    format!("{name}({})", operands.join(", "))
}

fn without_outer_brackets(text: &str) -> &str {
    let Some(inside) = text.strip_prefix('(').and_then(|it| it.strip_suffix(')')) else {
        return text;
    };
    let depth = |depth: usize, c: char| {
        if c == ')' { depth.checked_sub(1) } else { Some(depth + usize::from(c == '(')) }
    };
    if inside.chars().try_fold(0, depth).is_some() { inside } else { text }
}
