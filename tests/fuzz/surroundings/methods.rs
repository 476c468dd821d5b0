//! Methods that have the name of another.

use super::{Case, mark};
use crate::random::Random;

const RECEIVERS: [&str; 3] = ["self", "&self", "&mut self"];

/// A standard method: its receiver's type and a value of that, its name, its parameters and
/// arguments, its result's type and another value of that, and what makes an `i64` of a result `r`.
type Standard =
    (&'static str, &'static str, &'static str, [&'static str; 2], [&'static str; 2], &'static str);

const NONE: [&str; 2] = ["", ""];
const FLOAT: [&str; 2] = ["f32", "-8.0"];
const INT: [&str; 2] = ["i32", "-8"];
const FLAG: [&str; 2] = ["bool", "false"];
const ITEM: [&str; 2] = ["Option<&'static i32>", "Some(&-8)"];
const ORDER: [&str; 2] = ["std::cmp::Ordering", "std::cmp::Ordering::Less"];
const ARRAY: &str = "[x[i], 7, 2]";

const STANDARD: [Standard; 25] = [
    ("u8", "(x[i] as u8)", "cast", NONE, INT, "let r: i32 = r; r as i64"),
    ("f32", "(x[i] as f32)", "sqrt", NONE, FLOAT, "r as i64"),
    ("f32", "(x[i] as f32)", "abs", NONE, FLOAT, "r as i64"),
    ("f32", "2.5", "floor", NONE, FLOAT, "r as i64"),
    ("f32", "(x[i] as f32)", "max", ["_: f32", "4.0"], FLOAT, "r as i64"),
    ("f32", "(x[i] as f32)", "total_cmp", ["_: &f32", "&2.0"], ORDER, "r as i64"),
    ("f32", "(x[i] as f32)", "cmp", ["_: &f32", "&2.0"], ORDER, "r as i64"),
    ("i32", "x[i]", "cmp", ["_: &i32", "&2"], ORDER, "r as i64"),
    ("i32", "x[i]", "pow", ["_: u32", "2"], INT, "r as i64"),
    ("i32", "x[i]", "signum", NONE, INT, "r as i64"),
    ("i32", "5", "abs", NONE, INT, "r as i64"),
    ("i32", "x[i]", "sqrt", NONE, INT, "r as i64"),
    (
        "i32",
        "x[i]",
        "checked_add",
        ["_: i32", "2"],
        ["Option<i32>", "None"],
        "r.unwrap_or(0) as i64",
    ),
    ("u8", "(x[i] as u8 + 48)", "is_ascii_digit", NONE, FLAG, "r as i64"),
    (
        "(i32, i32)",
        "(x[i], 1)",
        "min",
        ["_: (i32, i32)", "(4, 4)"],
        ["(i32, i32)", "(-8, 0)"],
        "r.0 as i64",
    ),
    ("Option<i32>", "Some(x[i])", "is_some", NONE, FLAG, "r as i64"),
    ("Option<i32>", "Some(x[i])", "unwrap", NONE, INT, "r as i64"),
    ("Option<i32>", "Some(x[i])", "unwrap_or", ["_: i32", "3"], INT, "r as i64"),
    ("Option<i32>", "Some(x[i])", "copied", NONE, ["Option<i32>", "None"], "r.unwrap_or(0) as i64"),
    ("[i32; 3]", ARRAY, "len", NONE, ["usize", "8"], "r as i64"),
    ("[i32; 3]", ARRAY, "contains", ["_: &i32", "&7"], FLAG, "r as i64"),
    ("[i32; 3]", ARRAY, "first", NONE, ITEM, "*r.unwrap() as i64"),
    ("[i32; 3]", ARRAY, "get", ["_: usize", "1"], ITEM, "*r.unwrap() as i64"),
    ("[i32; 3]", ARRAY, "fill", ["_: i32", "6"], ["()", "()"], "v[0] as i64"),
    ("[i32; 3]", ARRAY, "iter", NONE, ["std::slice::Iter<'static, i32>", "[-8].iter()"], ""),
];

/// A trait of the user's with the name of a primitive's, an `Option`'s or an array's method.
pub fn rival(random: &mut Random) -> Case {
    let (ty, value, name, [parameters, arguments], [output, other], number) =
        random.pick(&STANDARD);
    let (is_array, is_literal) = (ty.starts_with('['), !value.contains("x["));
    let takes = random.pick(&RECEIVERS);
    let owner = match random.below(8) {
        0 => format!("&{ty}"),
        1 => format!("&mut {ty}"),
        2 if is_array && takes != "self" => "[i32]".to_owned(),
        2 | 3 => "u16".to_owned(),
        _ => ty.to_owned(),
    };
    let can_be_marked = !is_array && !owner.starts_with('&');
    let marked = mark(can_be_marked && random.one_in(3) && (name, takes) != ("cast", "&mut self"));
    let signature = format!("fn {name}({takes}, {parameters}) -> {output}");
    let mut items = format!(
        "{marked} trait Rival {{ {signature}; }}\n{marked} impl Rival for {owner} {{ {signature} {{ {other} }} }}\n"
    );
    let receiver = match random.below(if is_literal { 3 } else { 9 }) {
        0 => "v",
        1 => "(&v)",
        2 => "(&mut v)",
        3 => "(&&v)",
        4 => "held",
        5 => "pair.0",
        6 => "(&pair.0)",
        7 => "outer.inner",
        _ => "made(v)",
    };
    let declaration = match receiver.trim_matches(['(', '&', ')']) {
        "held" => "let mut held = &v;",
        "pair.0" => "let mut pair = (v, 0u8);",
        "outer.inner" => {
            items += &format!("#[device] #[derive(Clone, Copy)] struct Outer {{ inner: {ty} }}\n");
            "let mut outer = Outer { inner: v };"
        }
        "made(v" => {
            items += &format!("#[device] fn made(v: {ty}) -> {ty} {{ v }}\n");
            "let mut made = made(v);"
        }
        _ => "",
    };
    let call = format!("{}.{name}({arguments})", receiver.trim_end_matches("(v)"));
    let result = match name {
        "iter" => format!("{call}.sum::<i32>() as i64"),
        _ => format!("let r = {call}; {number}"),
    };
    // Whether these are a slice's or a marked type's, only a variable's own `let` can show.
    let is_known = !is_array || !receiver.starts_with("made");
    Case {
        items,
        body: format!("let mut v = {value}; {declaration} {result}"),
        is_tame: owner == "u16" && is_known && !is_literal,
        ..Case::default()
    }
}

/// An inherent method with the name of a marked trait's.
pub fn inherent(random: &mut Random) -> Case {
    let (is_generic, is_provided) = (random.one_in(3), random.one_in(2));
    let [generics, ty] = if is_generic { ["<T: Copy>", "Road<T>"] } else { ["", "Road"] };
    let [parameter, argument] = random.pick(&[NONE, NONE, ["<K>", "<u8>"]]);
    let [own, given, value] =
        random.pick(&[["", "", ""], ["", "", ""], ["<const N: usize>", "_: [u8; N]", "[0; 2]"]]);
    let (name, takes) =
        (random.pick(&["cost", "cost", "abs", "len", "sqrt"]), random.pick(&RECEIVERS));
    let method = |takes: &str, result: i32| {
        format!("fn {name}{own}({takes}, {given}) -> i32 {{ {result} }}")
    };
    let is_blanket = random.one_in(8);
    let head = match is_blanket {
        true => format!("impl<T: Way> Edge{argument} for T"),
        false => format!("impl{generics} Edge{argument} for {ty}"),
    };
    let mut items = format!(
        "#[device] #[derive(Clone, Copy)] struct {ty}({});\n\
         trait Way: Copy {{}} impl{generics} Way for {ty} {{}}\n\
         #[device] trait Edge{parameter}: Copy {{ {} }}\n#[device] {head} {{ {} }}\n\
         #[device] fn through(mut edge: impl Edge{argument}) -> i32 {{ edge.{name}({value}) }}\n",
        if is_generic { "T" } else { "i32" },
        method(takes, 1),
        if is_provided { String::new() } else { method(takes, 2) },
    );
    let rival = random.below(6);
    let other = method(if random.one_in(2) { takes } else { random.pick(&RECEIVERS) }, 3);
    let owner = if is_generic && random.one_in(2) {
        " Road<i32>".to_owned()
    } else {
        format!("{generics} {ty}")
    };
    items += &match rival {
        0 => String::new(),
        1 => format!("#[device] impl{owner} {{ {other} }}"),
        2 => format!("trait Rival: Sized {{ {other} }} impl{generics} Rival for {ty} {{}}"),
        _ => format!("impl{owner} {{ {other} }}"),
    };
    let passed = takes.replace("self", " road");
    let form = random.below(7);
    let call = match form {
        0 => format!("Road::{name}({passed}, {value})"),
        1 => format!("Edge::{name}({passed}, {value})"),
        2 => "through(road)".to_owned(),
        3 => format!("({}road).{name}({value})", random.pick(&["&", "&mut "])),
        _ => format!("road.{name}({value})"),
    };
    // Kernels cannot tell what hides a blanket `impl`, nor always a provided method with generics.
    let is_plain = name == "cost"
        && !is_blanket
        && (own.is_empty() || (rival == 0 && !(is_generic && is_provided)));
    Case {
        items,
        body: format!("let mut road = Road(x[i]); {call} as i64"),
        is_tame: is_plain && (rival == 0 || (rival > 2 && (form == 1 || form == 2))),
        ..Case::default()
    }
}

/// A capture or a table whose own type has a method of its slice or of its value.
pub fn captured(random: &mut Random) -> Case {
    let (method, body) = random.pick(&[
        ("fn first(&self) -> Option<&i32> { Some(&-8) }", "*data.first().unwrap() as i64"),
        ("fn get(&self, _: usize) -> Option<&i32> { None }", "data.get(1).is_some() as i64"),
        ("fn contains(&self, _: &i32) -> bool { false }", "data.contains(&7) as i64"),
        ("fn len(&self) -> usize { 8 }", "data.len() as i64"),
        (
            "fn is_empty(&self) -> bool { true }",
            "let r = &data; r.is_empty() as i64 + data[0] as i64",
        ),
        (
            "fn iter(&self) -> std::slice::Iter<i32> { [-8].iter() }",
            "data.iter().sum::<i32>() as i64",
        ),
        (
            "fn last(&self) -> Option<&i32> { None }",
            "let r = &data; r.last().is_some() as i64 + data[0] as i64",
        ),
        ("", "let mut sum = 0; for v in &data { sum = 2 * sum + *v; } sum as i64"),
    ]);
    let (ty, value) = random.pick(&[
        ("Vec<i32>", "vec![4, 7, 2]"),
        ("[i32; 3]", "[4, 7, 2]"),
        ("Box<[i32]>", "Box::new([4, 7, 2])"),
        ("Wrapper", "Wrapper(vec![4, 7, 2])"),
        ("Wrapper", "Wrapper(vec![4, 7, 2])"),
    ]);
    let target = random.pick(&["[i32]", "Vec<i32>"]);
    let mut items = format!(
        "struct Wrapper(Vec<i32>);\n\
         impl std::ops::Deref for Wrapper {{ type Target = {target}; fn deref(&self) -> &{target} {{ &self.0 }} }}\n"
    );
    let rival = random.below(3);
    items += &match rival {
        _ if method.is_empty() => format!(
            "impl<'a> IntoIterator for &'a Wrapper {{ type Item = &'a i32; type IntoIter = std::slice::Iter<'a, i32>; \
             fn into_iter(self) -> Self::IntoIter {{ self.0[{rival}..].iter() }} }}"
        ),
        0 => String::new(),
        1 => format!("impl Wrapper {{ {method} }}"),
        _ => format!("trait Rival {{ {method} }} impl Rival for {ty} {{}}"),
    };
    let is_tame = rival == 0 || (rival == 1 && ty != "Wrapper");
    if ty == "[i32; 3]" && random.one_in(2) {
        items += &format!("static DATA: {ty} = {value};");
        // Only a variable's own `let` can show that it is an array.
        let is_tame = is_tame && !body.contains("let r");
        return Case { items, body: body.replace("data", "DATA"), is_tame, ..Case::default() };
    }
    if random.one_in(5) {
        let (value, takes) = (
            random.pick(&["Boxed(2.25)", "&2.25f32", "Box::new(2.25f32)"]),
            random.pick(&RECEIVERS[..2]),
        );
        let items = format!(
            "#[derive(Clone, Copy)] struct Boxed(f32);\n\
             impl std::ops::Deref for Boxed {{ type Target = f32; fn deref(&self) -> &f32 {{ &self.0 }} }}\n\
             impl Boxed {{ fn {}({takes}) -> f32 {{ -8.0 }} }}",
            if rival == 0 { "other" } else { "sqrt" }
        );
        let (captures, is_tame) =
            (format!("let k = {value};"), rival == 0 || !value.starts_with("Boxed"));
        return Case { items, captures, body: "(2.0 * k.sqrt()) as i64".to_owned(), is_tame };
    }
    let borrow = if method.is_empty() || body.contains("&data") {
        ""
    } else {
        random.pick(&["", "&", "&mut "])
    };
    Case {
        items,
        captures: format!("let mut own: {ty} = {value}; let data = {borrow}own;"),
        body: body.to_owned(),
        is_tame,
    }
}
