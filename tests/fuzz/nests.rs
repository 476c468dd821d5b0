//! Generates loop nests with affine indices, which the schedules of a GPU rearrange: contractions,
//! windows, folds and sweeps, with guards, several accumulators and faults, at sizes around the tiles.

use crate::random::Random;

/// An id or a counter: a `usize` that stays below `extent`, whose value is `size`.
#[derive(Clone)]
struct Var {
    name: String,
    extent: String,
    size: usize,
}

fn var(name: &str, extent: &str, size: usize) -> Var {
    Var { name: name.to_owned(), extent: extent.to_owned(), size }
}

struct Generator {
    random: Random,
    /// The inputs' type, and that of the results.
    types: [&'static str; 2],
    /// The ids, the slowest first.
    ids: Vec<Var>,
    /// The long loops' count, and the short ones'.
    counts: [usize; 2],
    /// How many elements the inputs need.
    needed: usize,
    /// Whether every result is the same in any order.
    is_unordered: bool,
    has_gather: bool,
    has_written_rows: bool,
    helpers: String,
    names: usize,
}

const ITEM: &str = "(z * ny + y) * nx + x";

impl Generator {
    fn name(&mut self, start: &str) -> String {
        self.names += 1;
        format!("{start}{}", self.names)
    }

    fn is_float(&self) -> bool {
        self.types[1].starts_with('f')
    }

    fn operation(&self, a: &str, name: &str, b: &str) -> String {
        match (name, self.is_float()) {
            ("add", true) => format!("({a} + {b})"),
            ("sub", true) => format!("({a} - {b})"),
            ("mul", true) => format!("({a} * {b})"),
            ("min" | "max", _) => format!("{}::{name}({a}, {b})", self.types[1]),
            _ => format!("{}::wrapping_{name}({a}, {b})", self.types[1]),
        }
    }

    /// An id moved by a counter, in one of the ways that windows have.
    fn window(&mut self, id: &Var, by: &Var) -> Var {
        let ((x, n), (k, m)) = ((&id.name, &id.extent), (&by.name, &by.extent));
        let (name, extent, size) = match self.random.below(7) {
            0 => (format!("({x} + {m} - 1 - {k})"), format!("({n} + {m})"), id.size + by.size),
            1 => (format!("(2 * {x} + {k})"), format!("(2 * {n} + {m})"), 2 * id.size + by.size),
            2 => (
                format!("({x} as i32 + {k} as i32 - 2).clamp(0, {n} as i32 - 1) as usize"),
                n.clone(),
                id.size,
            ),
            3 => (format!("({x} + {k}) % {n}"), n.clone(), id.size),
            4 => (format!("if {x} + {k} < {n} {{ {x} + {k} }} else {{ 0 }}"), n.clone(), id.size),
            _ => (format!("({x} + {k})"), format!("({n} + {m})"), id.size + by.size),
        };
        Var { name: format!("({name})"), extent, size }
    }

    /// An element whose index has a digit for each of these ids and for most counters.
    fn load(&mut self, ids: &[Var], counters: &[Var], has_windows: bool) -> String {
        let mut digits = ids.to_vec();
        for counter in counters {
            match digits.iter().rposition(|it| it.name.len() == 1) {
                Some(at) if has_windows && !self.random.one_in(4) => {
                    digits[at] = self.window(&digits[at], counter)
                }
                _ if self.random.one_in(8) => {}
                _ => digits.insert(
                    self.random.pick(&[0, digits.len(), digits.len(), digits.len() / 2]),
                    counter.clone(),
                ),
            }
        }
        if self.random.one_in(4) {
            digits.reverse();
        }
        self.needed = self.needed.max(digits.iter().map(|it| it.size.max(1)).product());
        let index = digits
            .iter()
            .fold("0".to_owned(), |index, it| format!("({index}) * {} + {}", it.extent, it.name));
        let (array, [input, result]) = (self.random.pick(&["a", "b"]), self.types);
        if self.has_gather && self.random.one_in(2) {
            return format!("({array}[table[{index}] as usize] as {result})");
        }
        if self.random.one_in(6) {
            let name = self.name("helper");
            self.helpers += &format!(
                "#[device] fn {name}(all: &[{input}], at: usize) -> {result} {{ all[at] as {result} }}\n"
            );
            return format!("{name}({array}, {index})");
        }
        format!("({array}[{index}] as {result})")
    }

    fn term(&mut self, counters: &[Var]) -> String {
        let (ids, last) = (self.ids.clone(), self.ids.len() - 1);
        let without = |skipped: usize| [&ids[..skipped], &ids[skipped + 1..]].concat();
        let [first, second] = match self.random.below(6) {
            0 | 1 if last > 0 => [
                self.load(&without(last), counters, false),
                self.load(&without(last - 1), counters, false),
            ],
            2 if last > 1 => {
                [self.load(&ids[1..], counters, true), self.load(&ids[..1], counters, false)]
            }
            2 | 3 => [self.load(&ids, counters, true), self.load(&[], counters, false)],
            4 => [
                self.load(&ids, &counters[counters.len().min(1)..], false),
                self.load(&[], counters, false),
            ],
            _ => [self.load(&ids, counters, false), self.load(&ids[..last], counters, false)],
        };
        let name = self.random.pick(&["mul", "mul", "add", "sub", "min"]);
        let first = if self.random.one_in(4) {
            self.operation(&format!("(3 as {})", self.types[1]), "mul", &first)
        } else {
            first
        };
        self.operation(&first, name, &second)
    }

    fn condition(&mut self, counters: &[Var]) -> String {
        let all = [&self.ids[..], counters].concat();
        let (one, other) = (self.random.pick(&all), self.random.pick(&all));
        match self.random.below(6) {
            0 => format!("{} >= {}", one.name, other.name),
            1 => format!("{} + {} < {}", one.name, other.name, one.extent),
            2 => format!("{} % 3 != 1", one.name),
            3 => "few > 4".to_owned(),
            4 => format!("{} > 40", one.name),
            _ => format!("{} > 0 as {}", self.load(&[one], &[], false), self.types[1]),
        }
    }

    /// What an iteration does with a term. `row` is its own element of `wide`, if it has one.
    fn update(&mut self, counters: &[Var], row: Option<&str>) -> String {
        let (term, own) = (self.term(counters), format!("out[{ITEM}]"));
        let total = self.random.pick(&["first", "first", "second", &own]).to_owned();
        let name = self.random.pick(&["add", "add", "add", "sub", "max", "min"]);
        // A zero's sign is not specified for these two.
        let term = if name.starts_with('m') && self.is_float() {
            format!("({term} + 0.25)")
        } else {
            term
        };
        let update = match (self.random.below(11), row) {
            (0, _) if !self.is_unordered => {
                let halved = if self.is_float() {
                    format!("{total} * 0.5")
                } else {
                    format!("{total} >> 1")
                };
                format!("{total} = {};", self.operation(&format!("({halved})"), "add", &term))
            }
            (1, _) => format!(
                "let t = {term}; if t < {total} {{ {total} = t; best = {}; }}",
                counters.last().map_or("x", |it| &it.name)
            ),
            (2 | 3, Some(row)) => {
                format!("{row} = {term}; {total} = {};", self.operation(&total, "add", row))
            }
            (4, Some(row)) => {
                format!("{total} = {}; {row} = {total};", self.operation(&total, "add", &term))
            }
            (5 | 6, Some(row)) => format!(
                "{row} = {};",
                self.operation(row, "add", &self.operation(&term, "sub", "first"))
            ),
            _ => format!("{total} = {};", self.operation(&total, name, &term)),
        };
        self.has_written_rows |= update.contains("wide[");
        if self.random.one_in(4) {
            format!("if {} {{ {update} }}", self.condition(counters))
        } else {
            format!("{{ {update} }}")
        }
    }

    fn a_loop(&mut self, outer: &[Var], is_long: bool) -> String {
        let (name, [len, few]) = (self.name("k"), self.counts);
        let literal = self.random.pick(&[2, 3, 5, 9]);
        let counter = match is_long {
            true => var(&name, "len", len),
            false if self.random.one_in(2) => var(&name, "few", few),
            false => var(&name, &literal.to_string(), literal),
        };
        let (end, id) = (&counter.extent, self.random.pick(&self.ids).name);
        let head = match self.random.below(14) {
            0 => format!("for {name} in 1..{end} {{"),
            1 => format!("for {name} in (0..{end}).rev() {{"),
            2 => format!("for {name} in (0..{end}).step_by(2) {{"),
            3 => format!("for {name} in 0..({id} + 1).min({end}) {{"),
            4 => format!("for {name} in {id}..{end} {{"),
            5 => {
                format!("for signed in -1..{end} as i32 - 1 {{ let {name} = (signed + 1) as usize;")
            }
            6 => format!("for narrow in 0..{end} as u32 {{ let {name} = narrow as usize;"),
            _ => format!("for {name} in 0..{end} {{"),
        };
        let counters = [outer, &[counter]].concat();
        let has_long = counters.iter().any(|it| it.extent == "len");
        if counters.len() < 3 && self.random.one_in(if has_long { 4 } else { 2 }) {
            let is_long = !has_long && self.random.one_in(2);
            let inner = self.a_loop(&counters, is_long);
            let after =
                if self.random.one_in(3) { self.update(&counters, None) } else { String::new() };
            return format!("{head} {inner} {after} }}\n");
        }
        let row = self.random.pick(&[
            format!("wide[({ITEM}) * len + {name}]"),
            format!("wide[{name} * nz * ny * nx + {ITEM}]"),
        ]);
        // All loops must lay the rows out alike, or two items would share an element.
        let row = (is_long && row.starts_with("wide[(") == self.counts[0].is_multiple_of(2))
            .then_some(row);
        let updates: String = (0..1 + self.random.below(4) / 3)
            .map(|_| self.update(&counters, row.as_deref()))
            .collect();
        format!("{head} {updates} }}\n")
    }

    fn body(&mut self) -> String {
        let (ty, start) = (self.types[1], self.term(&[]));
        let mut body =
            format!("let (mut first, mut second, mut best) = ({start}, 1 as {ty}, 0usize);\n");
        for _ in 0..self.random.pick(&[0, 1, 1, 1, 1, 1, 2, 2, 3]) {
            let is_long = !self.random.one_in(4);
            let a_loop = self.a_loop(&[], is_long);
            body += &if self.random.one_in(5) {
                format!("if {} {{ {a_loop} }}", self.condition(&[]))
            } else {
                a_loop
            };
        }
        if self.random.one_in(8) {
            body += &format!("if {} {{ first = second; }}", self.condition(&[]));
        }
        let all = self.operation(
            &self.operation("first", "add", "second"),
            "add",
            &format!("(best as {ty})"),
        );
        body + &format!("out[{ITEM}] = {};", self.operation(&format!("out[{ITEM}]"), "add", &all))
    }

    /// The parallel loops around a body, and the range to launch it over, unless it has its own.
    fn nest(&mut self, body: &str) -> (String, String) {
        let used = self.ids.clone();
        let rest: String = ["z", "y"]
            .iter()
            .filter(|name| used.iter().all(|it| it.name != **name))
            .map(|it| format!("let {it} = 0usize;"))
            .collect();
        let flat = "let (z, y, x) = (i / (ny * nx), i / nx % ny, i % nx);";
        match self.random.below(7) {
            0 => {
                (format!("#[parallel] for i in 0..nz * ny * nx {{ {flat} {body} }}"), String::new())
            }
            1 => (
                format!(
                    "let i = global_id(0); let (rest, x) = (i / nx, i - i / nx * nx); let (z, y) = (rest / ny, rest % ny); {body}"
                ),
                ".over(nz * ny * nx)".to_owned(),
            ),
            2 => {
                let ids = "let (x, y, z) = (global_id(0), global_id(1), global_id(2));";
                (
                    format!("{ids} if x >= nx || y >= ny {{ return; }} {body}"),
                    ".over([nx + 5, ny + 1, nz])".to_owned(),
                )
            }
            style => {
                let mut order = used;
                if style == 3 {
                    order.reverse();
                }
                let nest = order.iter().rev().fold(format!("{rest} {body}"), |inner, it| {
                    format!("#[parallel] for {} in 0..{} {{ {inner} }}", it.name, it.extent)
                });
                (nest, String::new())
            }
        }
    }
}

/// A module with the kernel of this seed, its plain function, and `run`, which compares them.
pub fn case(seed: u64) -> String {
    if seed / 1_000_000 % 2 == 1 {
        return crate::irregular::case(seed);
    }
    let mut random = Random(seed);
    let types = random.pick(&[
        ["f32"; 2],
        ["f32"; 2],
        ["f32"; 2],
        ["f64"; 2],
        ["i32"; 2],
        ["u8", "u32"],
        ["i16", "i64"],
        ["u8"; 2],
    ]);
    let most_work = std::env::var("FUZZ_MOST_WORK").map_or(150_000, |it| it.parse().unwrap());
    let dimensions = random.pick(&[1, 1, 2, 2, 2, 3]);
    let ([nz, ny, nx], len) = loop {
        let nx = random.pick(&[1, 3, 16, 31, 32, 33, 63, 64, 65, 127, 128, 129, 257, 1030]);
        let ny = if dimensions > 1 { random.pick(&[1, 2, 7, 16, 17, 33, 64, 65, 129]) } else { 1 };
        let nz = if dimensions > 2 { random.pick(&[2, 3, 17]) } else { 1 };
        let len =
            random.pick(&[0, 1, 7, 8, 15, 16, 17, 32, 33, 47, 64, 65, 100, 257, 512, 1100, 4100]);
        if nz * ny * nx * len.max(8) < most_work {
            break ([nz, ny, nx], len);
        }
    };
    let (few, has_bins, reorders) =
        (random.pick(&[1, 3, 4, 7, 12]), random.one_in(10), random.one_in(8));
    let mut generator = Generator {
        types,
        ids: [var("z", "nz", nz), var("y", "ny", ny), var("x", "nx", nx)][3 - dimensions..]
            .to_vec(),
        counts: [len, few],
        needed: 1,
        is_unordered: has_bins || reorders,
        has_gather: random.one_in(8),
        has_written_rows: false,
        helpers: String::new(),
        names: 0,
        random,
    };
    let body = if has_bins {
        let (bin, term) =
            (generator.random.pick(&["x", "y", "y", "z * ny + y", "0"]), generator.term(&[]));
        let update = if generator.is_float() {
            format!("out[{bin}] += {term};")
        } else {
            format!("out[{bin}] ^= {term};")
        };
        if generator.random.one_in(3) {
            format!("if {} {{ {update} }}", generator.condition(&[]))
        } else {
            update
        }
    } else {
        generator.body()
    };
    let (nest, over) = generator.nest(&body);
    let Generator { needed, helpers, is_unordered, has_gather, has_written_rows, .. } = generator;
    let [input, result] = types;
    let rows = if has_written_rows { nz * ny * nx * len } else { 0 };
    let inputs = format!(
        "nz: usize, ny: usize, nx: usize, len: usize, few: usize, a: &[{input}], b: &[{input}], table: &[u32]"
    );
    let (reduce, options) = (
        if has_bins {
            format!("#[reduce({})]", if result.starts_with('f') { "add" } else { "xor" })
        } else {
            String::new()
        },
        if reorders { "(reorder)" } else { "" },
    );
    let wide = if has_written_rows { format!(", wide: &mut [{result}]") } else { String::new() };
    let passed = format!(
        "nz, ny, nx, len, few, &given.a, &given.b, &given.table, out{}",
        if has_written_rows { ", wide" } else { "" }
    );
    format!(
        "mod case{seed} {{
use gpu_runtime::prelude::*;
{helpers}
#[kernel{options}]
fn nest{seed}({inputs}, {reduce} out: &mut [{result}]{wide}) {{\n{nest}\n}}
fn plain([x, y, z]: [usize; 3], {inputs}, out: &mut [{result}]{wide}) {{\n{body}\n}}
const SIZES: [usize; 5] = {:?};
pub const CASE: crate::compare::Case = ({seed}, |tally| crate::compare::check::<{input}, {result}>(
    crate::compare::Shape {{ seed: {seed}, size: [{nx}, {ny}, {nz}], needed: {needed}, rows: {rows}, is_unordered: {is_unordered}, has_gather: {has_gather} }},
    |given, out, wide| {{ let [nz, ny, nx, len, few] = SIZES; nest{seed}({passed}){over} }},
    |item, given, out, wide| {{ let [nz, ny, nx, len, few] = SIZES; plain(item, {passed}) }},
    tally,
));
}}\n",
        [nz, ny, nx, len, few]
    )
}
