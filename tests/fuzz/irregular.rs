//! Generates nests whose bounds, indices and elements come from data: ragged rows, gathers, rows of
//! bytes and of structs, records, totals, bins, atomics and searches, with checks that spoilt data makes fail.

use crate::random::Random;

const ATOMICS: &str = "&[AtomicU32]";

struct Generator {
    random: Random,
    /// The types of the results and of the bins.
    result: &'static str,
    bin: &'static str,
    /// The types of a `Cell`'s fields.
    fields: Vec<&'static str>,
    /// What a signed bound is less than its place.
    bias: usize,
    /// The operators of the total and of the bins, if the kernel has them.
    total: Option<&'static str>,
    bins: Option<&'static str>,
    bin_count: usize,
    has_records: bool,
    /// The method by which all items update the `common` atomics, if the kernel has atomics.
    atomics: Option<&'static str>,
    may_return: bool,
    /// The element of `out` in hand, and the counter that picks it among the item's.
    own: String,
    column: &'static str,
    /// One in so many terms has a check that data may fail.
    calm: usize,
    names: usize,
}

fn is_float(ty: &str) -> bool {
    ty.starts_with('f')
}

fn bytes_of(ty: &str) -> usize {
    ty[1..].parse::<usize>().expect("its name has its bits") / 8
}

/// A field's scalar, and how many it has if it is an array.
fn parts(field: &str) -> (&str, Option<usize>) {
    match field.trim_matches(['[', ']']).split_once("; ") {
        Some((scalar, len)) => (scalar, len.parse().ok()),
        None => (field, None),
    }
}

/// Converts an integer.
fn convert(value: &str, ty: &str) -> String {
    if ty == "bool" { format!("({value} & 1 == 1)") } else { format!("({value} as {ty})") }
}

impl Generator {
    fn name(&mut self, start: &str) -> String {
        self.names += 1;
        format!("{start}{}", self.names)
    }

    fn operation(&self, a: &str, name: &str, b: &str) -> String {
        match (name, is_float(self.result)) {
            ("add", true) => format!("({a} + {b})"),
            ("sub", true) => format!("({a} - {b})"),
            ("mul", true) => format!("({a} * {b})"),
            _ => format!("{}::wrapping_{name}({a}, {b})", self.result),
        }
    }

    /// A scalar of an element of `Cell`s, and its type.
    fn field(&mut self, element: &str) -> (String, &'static str) {
        // The first two have one size, as the scalars of a record must.
        let count = if self.random.one_in(5) { self.fields.len() } else { 2 };
        let number = self.random.below(count);
        match parts(self.fields[number]) {
            (ty, Some(len)) => (format!("{element}.f{number}[{}]", self.random.below(len)), ty),
            (ty, None) => (format!("{element}.f{number}"), ty),
        }
    }

    /// The index of an element that data picks.
    fn picked(&mut self, at: &str) -> String {
        let pick = format!("picks[{at}]");
        match self.random.below(7) {
            0 => format!("({pick} + 1) as usize"),
            1 => format!("{pick} as usize + x % 8"),
            2 => format!("picks[{pick} as usize] as usize"),
            3 => format!("{pick} as usize + steps[{at}] as usize - 1"),
            _ => format!("{pick} as usize"),
        }
    }

    fn load(&mut self, at: &str) -> String {
        let value = match self.random.below(7) {
            0 | 1 => format!("{} as i64", self.field(&format!("cells[{at}]")).0),
            2 => format!("{{ let cell = cells[{at}]; {} as i64 }}", self.field("cell").0),
            3 => format!("a[{at} + {}]", self.random.below(4)),
            _ => format!("a[{at}]"),
        };
        format!("({value} as {})", self.result)
    }

    /// A value whose checks pass unless the data is spoilt.
    fn fallible(&mut self, at: &str) -> String {
        let (step, gathered) = (format!("steps[{at}]"), self.picked(at));
        let value = match self.random.below(20) {
            0 => format!("100 / {step}"),
            1 => format!("picks[{at}] as i64 % {step} as i64"),
            2 => format!("1u32 << {step}"),
            3 => format!("{step} * 60"),
            4 => format!("{{ assert!({step} != 0); 2 }}"),
            5 => format!("if {step} > 100 {{ panic!(\"too long\") }} else {{ 1 }}"),
            6 => format!("[3, 1, 4, 1, 5][{step} as usize]"),
            7 => format!("({step} > 2 && a[{gathered}] as i32 > 0) as u8"),
            8 => format!("({step} == 1 || 9 / {step} > 3) as u8"),
            9 => format!(
                "if {} {{ a[{gathered}] as i32 }} else {{ 7 / {step} as i32 }}",
                self.condition(at)
            ),
            10 => format!("a[{gathered}..][..4][{step} as usize - 1]"),
            11 => format!("a[picks[{at}] as usize * 3..][..3][x % 3]"),
            12 => format!("a[picks[{at}] as usize * 2 + x % 8]"),
            13 => format!("a[{gathered} + {} as usize % 4]", self.own),
            _ => return self.load(&gathered),
        };
        format!("(({value}) as {})", self.result)
    }

    /// `at` is a place in every array, and `shared` one that more work-items have.
    fn term(&mut self, at: &str, shared: &str) -> String {
        let own = self.load(at);
        let place = self.random.pick(&[at, at, shared, "i"]);
        let other =
            if self.random.one_in(self.calm) { self.fallible(place) } else { self.load(shared) };
        let name = self.random.pick(&["mul", "mul", "add", "sub"]);
        self.operation(&own, name, &other)
    }

    fn condition(&mut self, at: &str) -> String {
        match self.random.below(5) {
            0 => format!("steps[{at}] > 1"),
            1 => format!("{at} % 3 != 1"),
            2 => "few > 3".to_owned(),
            3 => format!("a[{at}] as i32 > 0"),
            _ => "x % 4 != 2".to_owned(),
        }
    }

    /// Its terms are small integers, so that every order gives the same bits.
    fn reduce(&mut self, target: &str, ty: &str, operator: &str, term: &str) -> String {
        let term = format!("let term = ({term} as i64 & 7) as {ty};");
        match operator {
            "add" if is_float(ty) || ty == "i64" => format!("{term} {target} += term;"),
            "add" => format!("{term} {target} = ({target}).wrapping_add(term);"),
            "xor" => format!("{term} {target} ^= term;"),
            _ => format!("{term} {target} = ({target}).{operator}(term);"),
        }
    }

    /// An update of an atomic that all items share, or of one of the item's own, whose result is used.
    fn atomic(&mut self, at: &str, term: &str, method: &str) -> String {
        let (ty, term) = (self.result, format!("{term} as i64 as u32 % 8"));
        let own = format!("own[2 * i + {}]", self.random.pick(&["0", &format!("{at} % 2")]));
        let earlier = match self.random.below(6) {
            0 | 1 => return format!("common[{}].{method}({term}, Relaxed);", self.picked(at)),
            2 => format!("{own}.swap({term}, Relaxed)"),
            3 => {
                format!("{own}.compare_exchange({term}, {at} as u32 % 8, Relaxed, Relaxed).is_ok()")
            }
            _ => format!("{own}.fetch_add({term}, Relaxed)"),
        };
        let earlier = format!("let earlier = {earlier} as usize;");
        let used = self.random.pick(&["earlier", "a[earlier % 16 + picks[i] as usize]"]);
        let sum = self.operation(&format!("({used} as {ty})"), "sub", "second");
        format!("{earlier} second = {sum};")
    }

    /// An update of the total, of a bin or of the item's record, if the kernel has one.
    fn side_effect(&mut self, at: &str, term: &str) -> Option<String> {
        let total = self.total.map(|it| self.reduce("*total", self.result, it, term));
        let bin = self.bins.map(|operator| {
            let count = self.bin_count;
            let index = match self.random.below(6) {
                0 => format!("y % {count}"),
                1 => format!("(picks[{at}] as usize).wrapping_mul(41) % {count}"),
                2 | 3 if count > 127 => format!("picks[{at}] as usize"),
                4 if count > 4 => format!("steps[{at}] as usize"),
                _ => format!("(a[{at}] as usize).min({count} - 1)"),
            };
            format!("let bin = {index}; {}", self.reduce("bins[bin]", self.bin, operator, term))
        });
        let record = self.has_records.then(|| {
            let ((target, ty), (source, _)) = (self.field("records[i]"), self.field("records[i]"));
            let value = format!("({source} as i64).wrapping_add({term} as i64)");
            match self.random.below(8) {
                0 => "records[i] = cells[i];".to_owned(),
                _ => format!("{target} = {};", convert(&value, ty)),
            }
        });
        let atomic = self.atomics.map(|method| self.atomic(at, term, method));
        let all = Vec::from_iter([total, bin, record, atomic].into_iter().flatten());
        (!all.is_empty()).then(|| self.random.pick(&all))
    }

    fn update(&mut self, at: &str, shared: &str) -> String {
        let (term, ty) = (self.term(at, shared), self.result);
        let sum = &self.random.pick(&["first", "first", "second", &self.own]).to_owned();
        let effect = self.random.one_in(3).then(|| self.side_effect(at, &term)).flatten();
        let update = effect.unwrap_or_else(|| match self.random.below(12) {
            0 => format!("let t = {term}; if t < {sum} {{ {sum} = t; best = {at}; }}"),
            1 => format!("{sum} = {};", self.operation(&term, "sub", sum)),
            2 | 3 if ty == "i64" => format!("{sum} += {term};"),
            4 if self.may_return => format!("if {term} as i64 % 16 == 3 {{ return; }}"),
            5 => format!("{sum} = {sum}.{}({term});", self.random.pick(&["min", "max"])),
            _ => format!("{sum} = {};", self.operation(sum, "add", &term)),
        });
        match self.random.one_in(4) {
            true => format!("if {} {{ {update} }}\n", self.condition(at)),
            false => format!("{{ {update} }}\n"),
        }
    }

    /// What follows the first statement of an iteration.
    fn rest(&mut self, at: &str, shared: &str) -> String {
        let inner = self.name("j");
        let end = match self.random.below(10) {
            0 => "3".to_owned(),
            1 => format!("steps[{at}] as usize"),
            2 | 3 => return self.update(at, shared),
            _ => return String::new(),
        };
        let update = self.update(&format!("({at} + {inner})"), &format!("({shared} + {inner})"));
        format!("for {inner} in 0..{end} {{ {update} }}")
    }

    /// Plain Rust leaves it soon if a bound is huge, since most iterations load their own element.
    fn ragged_loop(&mut self) -> String {
        let (k, row, bias) = (self.name("k"), self.random.pick(&["i", "i", "y"]), self.bias);
        let (from, to) = (format!("from[{row}]"), format!("to[{row}]"));
        let place = |bound: &str| match bias {
            0 => format!("({bound} as usize)"),
            _ => format!("(({bound} + {bias}) as usize)"),
        };
        let (start, end, own) = (place(&from), place(&to), format!("let {k} = {};", place("at")));
        let head = match self.random.below(16) {
            0 => format!("for {k} in ({start}..{end}).rev() {{"),
            1 => format!("for {k} in ({start}..{end}).step_by(steps[i] as usize) {{"),
            2 => format!("for at in {from}..={to} {{ {own}"),
            3 => {
                format!("let mut next = {start}; while next < {end} {{ let {k} = next; next += 1;")
            }
            4 => format!("for {k} in ({start}..{end}).take_while(|it| steps[*it] != 4) {{"),
            5 => format!(
                "for n in 0..{to}.saturating_sub({from}) {{ let {k} = {start} + n as usize;"
            ),
            6 => format!(
                "for (n, _) in a[{start}..{end}.max({start})].iter().enumerate() {{ let {k} = {start} + n;"
            ),
            7 => format!("for at in 0..{to} {{ {own}"),
            8..12 => format!("for at in {from}..{to} {{ {own}"),
            _ => format!("for {k} in {start}..{end} {{"),
        };
        let mut first = format!("first = {};", {
            let term = self.term(&k, self.column);
            self.operation("first", "add", &term)
        });
        if self.random.one_in(5) {
            first = format!("if {k} % 3 != 1 {{ {first} }}");
        }
        format!("{head} {first} {} }}\n", self.rest(&k, self.column))
    }

    /// An iteration that does nothing but look for the best one.
    fn search(&mut self, at: &str, shared: &str) -> String {
        let (mut term, order) = (self.term(at, shared), self.random.pick(&["<", "<=", ">", ">="]));
        if is_float(self.result) && self.random.one_in(3) {
            term = format!("if picks[{at}] == 7 {{ {}::NAN }} else {{ {term} }}", self.result);
        }
        let wins = match self.random.below(7) {
            0 => format!("a[{at}] {order} a[best]"),
            1 => format!("!(t {order} first)"),
            2 => format!("{} && t {order} first", self.condition(at)),
            3 => format!("first {order} t && {}", self.condition(at)),
            4 => "t.partial_cmp(&first).unwrap() != std::cmp::Ordering::Less".to_owned(),
            _ => format!("t {order} first"),
        };
        format!("let t = {term}; if {wins} {{ (first, best) = (t, {at}); }}")
    }

    /// A loop that all work-items have alike, each over a row of its own.
    fn even_loop(&mut self) -> String {
        let k = self.name("k");
        let start = match self.random.below(8) {
            0 => "y * len".to_owned(),
            1 => "picks[i] as usize".to_owned(),
            2 => "picks[y] as usize % ny * len".to_owned(),
            3 => format!("i * len + {}", self.random.pick(&["1", "3", "few"])),
            _ => "i * len".to_owned(),
        };
        let head = match self.random.below(10) {
            0 => format!("for {k} in 1..len {{"),
            1 => format!("for {k} in (0..len).rev() {{"),
            2 => format!("for {k} in (0..len).step_by(2) {{"),
            3 => format!("for n in 0..len as i32 {{ let {k} = n as usize;"),
            4 => format!("for n in 0..len.min(255) as u8 {{ let {k} = n as usize;"),
            _ => format!("for {k} in 0..len {{"),
        };
        let at = format!("(start + {k})");
        let iteration = match self.random.one_in(4) {
            true => self.search(&at, &k),
            false => self.update(&at, &k) + &self.rest(&at, &k),
        };
        format!("let start = {start}; {head} {iteration} }}\n")
    }

    fn body(&mut self, loops: &[bool]) -> String {
        let (ty, start) = (self.result, self.term("i", "y"));
        let mut body =
            format!("let (mut first, mut second, mut best) = ({start}, 1 as {ty}, 0usize);\n");
        for &is_ragged in loops {
            let a_loop = if is_ragged { self.ragged_loop() } else { self.even_loop() };
            body += &match self.random.below(10) {
                0 | 1 => format!("if {} {{ {a_loop} }}", self.condition("i")),
                2 => format!("for _ in 0..few.min(2) {{ {a_loop} }}"),
                _ => a_loop,
            };
        }
        for _ in 0..if loops.is_empty() { 3 } else { 1 } {
            let effect = self.side_effect("i", "first").unwrap_or_default();
            body += &match self.random.one_in(3) {
                true => format!("if {} {{ {effect} }}\n", self.condition("i")),
                false => format!("{{ {effect} }}\n"),
            };
        }
        let all = ["second", &format!("(best as {ty})"), &self.own]
            .iter()
            .fold("first".to_owned(), |all, it| self.operation(&all, "add", it));
        body + &format!("{} = {all};", self.own)
    }
}

/// The struct `Cell`, and how one is made of numbers.
fn cell(fields: &[&str]) -> String {
    let (mut declared, mut made) = (String::new(), String::new());
    for (number, field) in fields.iter().enumerate() {
        let (scalar, len) = parts(field);
        let one = convert("next()", scalar);
        declared += &format!("f{number}: {field}, ");
        made += &match len {
            Some(len) => format!("f{number}: [{}], ", vec![one; len].join(", ")),
            None => format!("f{number}: {one}, "),
        };
    }
    format!(
        "#[derive(Clone, Copy, Debug)] #[device] struct Cell {{ {declared} }}
impl Drawn for Cell {{ fn draw(next: &mut dyn FnMut() -> i64) -> Self {{ Self {{ {made} }} }} }}"
    )
}

fn fields(random: &mut Random) -> Vec<&'static str> {
    const BY_SIZE: [&[&str]; 4] = [
        &["u8", "i8", "bool", "bool", "[u8; 3]", "[i8; 6]"],
        &["u16", "i16", "[i16; 3]"],
        &["u32", "f32", "i32", "[f32; 3]"],
        &["u64", "f64", "[i64; 2]"],
    ];
    let alike = random.pick(&[0, 0, 1, 2, 2, 3]);
    let size = |random: &mut Random, at| if at < 2 { alike } else { random.below(4) };
    let field = |at| {
        let size = size(random, at);
        random.pick(BY_SIZE[size])
    };
    (0..4).map(field).collect()
}

/// A module with the kernel of this seed, its plain function, and what compares them.
pub fn case(seed: u64) -> String {
    let mut random = Random(seed);
    let [input, result] = random.pick(&[
        ["f32"; 2],
        ["f32"; 2],
        ["f64"; 2],
        ["i32", "i64"],
        ["i8", "i32"],
        ["u8", "u32"],
        ["u8", "f32"],
        ["i16", "i64"],
        ["u16"; 2],
    ]);
    let bound = random.pick(&["u32", "u32", "i32", "i32", "u64", "i64", "usize", "u16"]);
    let pick = random.pick(&["u32", "u32", "i32", "u8", "i16", "u64", "usize"]);
    let bin = random.pick(&["u32", "f32", "f32", "f64", "u8", "i16", "i64"]);
    // Whether each loop is ragged.
    let loops: &[bool] = random.pick(&[
        &[true][..],
        &[true],
        &[true],
        &[false],
        &[false],
        &[],
        &[true, true],
        &[true, false],
        &[false, true],
    ]);
    let mut operator = |ty: &str| {
        let all = ["add", "add", "max", "min", "xor"];
        random.one_in(5).then(|| random.pick(&all[..all.len() - usize::from(is_float(ty))]))
    };
    let (total, bins, style) = (operator(result), operator(bin), random.below(3));
    // Some work-items have a loop over their outputs.
    let outputs = if seed % 8 == 7 { random.pick(&[16, 17, 24]) } else { 1 };
    let (own, column) = match outputs {
        1 => ("out[i]".to_owned(), "x"),
        _ if random.one_in(3) => ("out[c * ny * nx + i]".to_owned(), "c"),
        _ => (format!("out[i * {outputs} + c]"), "c"),
    };
    let mut generator = Generator {
        own,
        column,
        result,
        bin,
        fields: fields(&mut random),
        bias: if bound.starts_with('i') { random.pick(&[0, 5]) } else { 0 },
        total,
        bins,
        // The most do not fit in local memory.
        bin_count: random.pick(&[1, 7, 128, 300, (49 << 10) / bytes_of(bin)]),
        has_records: random.one_in(if loops.is_empty() { 1 } else { 6 }),
        atomics: random.one_in(5).then(|| random.pick(&["fetch_add", "fetch_max", "fetch_xor"])),
        may_return: style == 0,
        calm: random.pick(&[1, 1, 2, 4]),
        names: 0,
        random,
    };
    let mut body = generator.body(loops);
    if outputs > 1 {
        let ahead = format!("{{ let c = 0; {} }}", generator.term("i", "y"));
        body = format!(
            "let ahead = {ahead}; for c in 0..{outputs} {{ {} = ahead; {body} }}",
            generator.own
        );
    }
    let Generator { fields, bias, bin_count, has_records, atomics, mut random, .. } = generator;
    let flat = "let (y, x) = (i / nx, i % nx);";
    let (nest, over) = match style {
        0 => (format!("let i = global_id(0); {flat} {body}"), ".over(ny * nx)"),
        1 => (format!("#[parallel] for i in 0..ny * nx {{ {flat} {body} }}"), ""),
        _ => {
            let row = format!("#[parallel] for x in 0..nx {{ let i = y * nx + x; {body} }}");
            (format!("#[parallel] for y in 0..ny {{ {row} }}"), "")
        }
    };

    // Each array's mark, name, type, and whether the kernel has it.
    let mark = |it: Option<&str>| it.map(|it| format!("#[reduce({it})]"));
    let plain = Some(String::new());
    let arrays = [
        (plain.clone(), "from", format!("&[{bound}]")),
        (plain.clone(), "to", format!("&[{bound}]")),
        (plain.clone(), "picks", format!("&[{pick}]")),
        (plain.clone(), "steps", "&[u8]".to_owned()),
        (plain.clone(), "a", format!("&[{input}]")),
        (plain.clone(), "cells", "&[Cell]".to_owned()),
        (plain.clone(), "out", format!("&mut [{result}]")),
        (atomics.and(plain.clone()), "own", ATOMICS.to_owned()),
        (atomics.and(plain.clone()), "common", ATOMICS.to_owned()),
        (plain.filter(|_| has_records), "records", "&mut [Cell]".to_owned()),
        (mark(total), "total", format!("&mut {result}")),
        (mark(bins), "bins", format!("&mut [{bin}]")),
    ];
    let [mut marked, mut unmarked, mut made, mut placed, mut passed, mut lent, mut read] =
        [const { String::new() }; 7];
    let in_buffers = random.one_in(2);
    for (mark, name, ty) in arrays {
        let Some(mark) = mark else { continue };
        let (is_atomic, is_written) = (ty == ATOMICS, ty == ATOMICS || ty.starts_with("&mut"));
        let element = ty.trim_start_matches("&mut").trim_matches(['&', ' ', '[', ']']);
        let element = if is_atomic { "u32" } else { element };
        marked += &format!(", {mark} {name}: {ty}");
        unmarked += &format!(", {name}: {ty}");
        made += &format!("let mut {name} = Padded::<{element}>::new(&data.{name}, data.margin);\n");
        let own = format!(", &mut {name}.inside(){}", if name == "total" { "[0]" } else { "[..]" });
        lent += &if is_atomic { format!(", as_atomics({name}.inside())") } else { own.clone() };
        if in_buffers && name != "total" {
            placed += &format!("let mut {name} = {name}.on(device);\n");
            passed += &format!(", &mut {name}.inside()");
        } else {
            passed += &own;
        }
        if is_written {
            read += &format!("{name}.shown(), ");
        }
    }
    let sizes = "ny: usize, nx: usize, len: usize, few: usize";
    let cell = cell(&fields);
    format!(
        "mod case{seed} {{
use crate::compare::irregular::*;
use gpu_runtime::prelude::*;
use std::sync::atomic::{{AtomicU32, Ordering::Relaxed}};
{cell}
#[kernel]
fn nest{seed}({sizes}{marked}) {{\n{nest}\n}}
fn plain(i: usize, {sizes}{unmarked}) {{\n{flat}\n{body}\n}}
pub const CASE: crate::compare::Case = ({seed}, |tally| check(
    Shape::new({seed}, {outputs}, {bin_count}, {bias}),
    |data, device, run| {{
        let [ny, nx, len, few] = data.sizes;
        {made}{placed}
        run(nest{seed}(ny, nx, len, few{passed}){over}).map(|_| vec![{read}])
    }},
    |data, each_item| {{
        let [ny, nx, len, few] = data.sizes;
        {made}
        each_item(&mut |i| plain(i, ny, nx, len, few{lent}));
        vec![{read}]
    }},
    tally,
));
}}\n"
    )
}
