//! Types with a `Deref` or with traits of std written by hand, odd capitals, and effects whose order matters.

use super::{Case, mark};
use crate::random::Random;

/// A marked type that dereferences to another, which may have the same fields.
pub fn dereferenced(random: &mut Random) -> Case {
    let (fields, made, target) = random.pick(&[
        ("(pub Point);", "Wrapper(Point { a, b: 2 })", "self.0"),
        ("(pub u8);", "Wrapper(a as u8)", "*Box::leak(Box::new(Point { a: 50, b: 60 }))"),
        (
            " { a: i32, b: i32 }",
            "Wrapper { a, b: 2 }",
            "*Box::leak(Box::new(Point { a: self.b, b: self.a }))",
        ),
        (
            " { pub a: i32, pub b: i32 }",
            "Wrapper { a, b: 2 }",
            "*Box::leak(Box::new(Point { a: 50, b: 60 }))",
        ),
    ]);
    let items = format!(
        "#[device] #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)] pub struct Point {{ pub a: i32, pub b: i32 }}\n\
         #[device] impl Point {{ fn sum(&self) -> i32 {{ self.a + 10 * self.b }} fn clear(&mut self) {{ self.a = 0; }} }}\n\
         #[device] fn first(point: &Point) -> i32 {{ point.a }}\n\
         #[device] fn size(_: &Wrapper) -> i32 {{ 1 }}\n\
         #[device] #[derive(Clone, Copy)] struct Id(usize);\n\
         impl std::ops::Index<Id> for [Point] {{ type Output = Point; fn index(&self, id: Id) -> &Point {{ &self[1 - id.0] }} }}\n\
         #[device] #[derive(Clone, Copy)] struct Node(i32);\n\
         impl std::ops::Deref for Node {{ type Target = [Node]; fn deref(&self) -> &[Node] {{ &[Node(7), Node(8)] }} }}\n\
         #[device] fn count(nodes: &[Node]) -> i32 {{ nodes.len() as i32 }}\n\
         use inner::{{Wrapper, wrap}};\n\
         mod inner {{\nuse super::*;\n#[device] #[derive(Clone, Copy)] pub struct Wrapper{fields}\n\
         #[device] pub fn wrap(a: i32) -> Wrapper {{ {made} }}\n\
         impl std::ops::Deref for Wrapper {{ type Target = Point; fn deref(&self) -> &Point {{ &{target} }} }}\n\
         impl std::ops::DerefMut for Wrapper {{ fn deref_mut(&mut self) -> &mut Point {{ &mut {target} }} }}\n}}"
    );
    let tame = [
        "size(&w)",
        "let r: &Wrapper = &w; size(r)",
        "let other = wrap(1); size(if i > 2 { &w } else { &other })",
        "let mut other = wrap(1); std::mem::swap(&mut w, &mut other); size(&w)",
        "[w, w].iter().map(|it| size(it)).sum::<i32>()",
    ];
    let awkward = [
        "w.a",
        "(&w).b",
        "w.a = 9; first(&p) + w.a",
        "w.sum()",
        "w.clear(); w.b",
        "first(&w)",
        "Point::sum(&w)",
        "[w, w].iter().map(|it| first(it)).sum::<i32>()",
        "let r: &Point = &w; r.a",
        "let (r, _): (&Point, i32) = (&w, 1); r.a",
        "let r: Option<&Point> = Some(&w); r.unwrap().a",
        "Some::<&Point>(&w).unwrap().a",
        "(if i > 2 { &p } else { &w }).a",
        "let mut r = &p; r = &w; r.a",
        "[p].get(i).unwrap_or(&w).a",
        "[w].iter().map(|it| -> &Point { it }).map(|it| it.a).sum::<i32>()",
        "[w].iter().map::<&Point, _>(|it| it).map(|it| it.a).sum::<i32>()",
        "std::mem::swap(&mut p, &mut w); p.a",
        "let old: Point = std::mem::replace(&mut w, p); old.a",
        "[Point { a: 50, b: 60 }].contains(&w) as i32",
        "p.cmp(&w) as i32",
        "std::cmp::max(&p, &w).a",
        "let all = [p, Point { a: 8, b: 8 }]; all[..][Id(i % 2)].a",
        "count(&Node(1))",
    ];
    let is_tame = random.one_in(6);
    let body = random.pick(if is_tame { &tame[..] } else { &awkward });
    let body =
        format!("let (mut w, mut p) = (wrap(x[i]), Point {{ a: 4, b: 5 }}); ({{ {body} }}) as i64");
    Case { items, body, is_tame, ..Case::default() }
}

/// A type whose traits of std are each derived, marked, or written by hand with no mark.
pub fn hand_written(random: &mut Random) -> Case {
    let order = "std::cmp::Ordering";
    let traits = [
        (
            "PartialEq",
            "fn eq(&self, other: &Self) -> bool { self.0 % 2 == other.0 % 2 }".to_owned(),
        ),
        (
            "PartialOrd",
            format!(
                "fn partial_cmp(&self, other: &Self) -> Option<{order}> {{ other.0.partial_cmp(&self.0) }}"
            ),
        ),
        (
            "Ord",
            format!(
                "fn cmp(&self, other: &Self) -> {order} {{ (self.0 % 3).cmp(&(other.0 % 3)) }}"
            ),
        ),
        ("Default", "fn default() -> Self { Self(7) }".to_owned()),
        ("Clone", "fn clone(&self) -> Self { Self(self.0 + 1) }".to_owned()),
    ];
    let (mut derives, mut items, mut is_tame) = ("Copy, Eq".to_owned(), String::new(), true);
    let mut is_derived = true;
    for (name, method) in &traits {
        match random.below(6) {
            0 => (items, is_tame) = (format!("{items}impl {name} for Key {{ {method} }}\n"), false),
            1 if *name != "Clone" => {
                (items, is_derived) =
                    (format!("{items}#[device] impl {name} for Key {{ {method} }}\n"), false)
            }
            _ => derives += &format!(", {name}"),
        }
    }
    if random.one_in(4) {
        // A marked `impl Default` leaves no room for a marked `default` beside it.
        let is_marked = random.one_in(2) && !items.contains("#[device] impl Default");
        items += &format!(
            "{} impl Key {{ {} }}\n",
            mark(is_marked),
            random.pick(&traits[1..4]).1.replace("% 3", "% 4")
        );
        is_tame &= is_marked;
    }
    items += &format!(
        "#[device] #[derive({derives})] struct Key(i32);\n\
         #[device] #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)] struct Outer(Key);\n"
    );
    let by_any_impl = [
        "(a == b) as i32",
        "(a < b) as i32",
        "a.cmp(&b) as i32",
        "a.partial_cmp(&b).unwrap() as i32",
        "Ord::cmp(&a, &b) as i32",
        "std::cmp::max(a, b).0",
        "std::cmp::min(&a, &b).0",
        "x.iter().map(|it| Key(*it)).max().unwrap().0",
        "[a, b, Key(6)].iter().min().unwrap().0",
        "*x.iter().min_by_key(|it| Key(**it)).unwrap()",
        "[a, b].iter().max_by(|a, b| a.cmp(b)).unwrap().0",
        "[a, b].contains(&Key(3)) as i32",
        "Key::default().0",
        "[a, b].iter().cloned().map(|it| it.0).sum::<i32>()",
        "[a].first().cloned().unwrap().0",
        "let mut all = [a; 3]; all.fill(b); all[0].0",
    ];
    let by_fields = [
        "(a, 1).max((b, 2)).1",
        "Outer(a).cmp(&Outer(b)) as i32",
        "[Some(a), Some(b)].iter().max().unwrap().unwrap().0",
        "(a..Key(6)).contains(&b) as i32",
        "Ord::min(a, b).0",
        "let key: Key = Default::default(); key.0",
    ];
    let needs_fields = random.one_in(4);
    let body = random.pick(if needs_fields { &by_fields[..] } else { &by_any_impl });
    let is_tame = is_tame && (is_derived || !needs_fields) && !body.starts_with("Ord::min");
    Case {
        items,
        body: format!("let (a, b) = (Key(x[i]), Key(5)); ({{ {body} }}) as i64"),
        is_tame,
        ..Case::default()
    }
}

/// A function that is spelt like a constructor, or a constructor under another name.
pub fn capitalised(random: &mut Random) -> Case {
    let (name, is_marked) =
        (random.pick(&["Maj", "F_Schlick", "RGB", "_Twice", "Other"]), !random.one_in(4));
    let (ty, made, number) = random.pick(&[
        ("i32", "a + 1", "r"),
        ("bool", "a > 2", "r as i32"),
        ("Pair", "Pair(7, a)", "r.0 + 10 * r.1"),
        (
            "Shape",
            "Shape::Square(a + 1)",
            "match r { Shape::Round(a) => a, Shape::Square(a) => -a }",
        ),
    ]);
    let (function, marked) =
        (format!("pub fn {name}(a: i32) -> {ty} {{ {made} }}"), mark(is_marked));
    let mut items = "#[device] #[derive(Clone, Copy)] pub struct Pair(i32, i32);\n\
                     #[device] #[derive(Clone, Copy)] pub enum Shape { Round(i32), Square(i32) }\n"
        .to_owned();
    let (more, path, is_tame) = match random.below(9) {
        0 => (
            format!("mod inner {{ use super::*; {marked} {function} }}"),
            format!("inner::{name}"),
            is_marked,
        ),
        1 => (format!("{marked} impl Pair {{ {function} }}"), format!("Pair::{name}"), is_marked),
        2 => (format!("{marked} impl Shape {{ {function} }}"), format!("Shape::{name}"), is_marked),
        3 => (
            format!("{marked} {} use lower as {name};", function.replace(name, "lower")),
            name.to_owned(),
            is_marked,
        ),
        4 => (
            format!(
                "mod inner {{ #[gpu_runtime::device] #[derive(Clone, Copy)] pub struct {name}(pub i32); }} use inner::*; {function}"
            ),
            name.to_owned(),
            false,
        ),
        5 if ty == "Shape" => {
            ("use Shape::{Round as Square};".to_owned(), "Square".to_owned(), false)
        }
        6 if ty == "Shape" => ("use Shape::*;".to_owned(), "Round".to_owned(), true),
        _ => (format!("{marked} {function}"), name.to_owned(), is_marked),
    };
    items += &more;
    let call = match random.below(3) {
        0 => format!("Some(x[i]).map({path}).unwrap()"),
        1 => format!("[x[i]].into_iter().map({path}).find(|_| true).unwrap()"),
        _ => format!("{path}(x[i])"),
    };
    let number = if path == "Square" {
        random.pick(&[number, "matches!(Shape::Round(1), Square(_)) as i32"])
    } else {
        number
    };
    Case { items, body: format!("let r = {call}; ({number}) as i64"), is_tame, ..Case::default() }
}

/// A closure with state beside a `zip`, an open range, or an update whose two sides have effects.
pub fn stateful(random: &mut Random) -> Case {
    let items = "#[device] #[derive(Clone, Copy)] struct Pair(usize);\n\
                 #[device] impl std::ops::AddAssign for Pair { fn add_assign(&mut self, other: Self) { self.0 += other.0; } }\n\
                 #[device] fn next(n: &mut usize) -> usize { *n += 1; *n }\n\
                 #[device] fn generic<T: gpu_runtime::Number>(by: [T; 4]) -> T {\n\
                 let (mut v, mut n) = ([T::ZERO; 4], 0); v[next(&mut n)] += by[next(&mut n)]; v[1] }\n"
        .to_owned();
    let side = |random: &mut Random| {
        let source = random.pick(&[
            "x.iter()",
            "x[..i].iter()",
            "x.windows(3)",
            "(0..i)",
            "(0..=i as u8)",
            "(0..)",
            "[1, 2, 3].into_iter()",
        ]);
        let adaptors =
            ["", "", "", ".rev()", ".take(5)", ".skip(1)", ".step_by(2)", ".enumerate()"];
        format!("{source}{}", random.pick(&adaptors))
    };
    let counting = ".map(|_| next(&mut n))";
    let (body, is_tame) = match random.below(6) {
        0 => {
            let update = random.pick(&[
                "let mut v = [Pair(0); 4]; v[next(&mut n)] += Pair(next(&mut n)); v[1].0",
                "let mut v = [Pair(0); 4]; v[next(&mut n)].0 += Pair(next(&mut n)).0; v[1].0",
                "let mut v = [Pair(0); 4]; v[n] += Pair(next(&mut n)); v[1].0",
                "let mut v = [0; 4]; v[next(&mut n)] += next(&mut n); v[1]",
                "let mut v = [0; 4]; v[next(&mut n)] += &next(&mut n); v[1]",
                "generic([5, 6, 7, 8])",
            ]);
            (update.to_owned(), true)
        }
        1 => {
            let range = random.pick(&[
                "(0u8..)",
                "(-100i8..)",
                "(usize::MAX - 300..)",
                "(0..=u64::MAX)",
                "(i64::MIN..=i64::MAX)",
            ]);
            let amounts = ["i", "20 * i", "127", "255", "256", "1 << 63", "usize::MAX"];
            let [first, second] = [(); 2].map(|()| {
                format!(".{}({})", random.pick(&["skip", "step_by"]), random.pick(&amounts))
            });
            (
                format!(
                    "{range}{first}{second}.take(3).fold(1usize, |all, it| all.wrapping_mul(3) ^ it as usize)"
                ),
                true,
            )
        }
        _ => {
            let (first, second) = (side(random), side(random).replace("(0..)", "(0..4)"));
            let between =
                random.pick(&["", "", "", ".filter(|it| it % 2 == 0)", ".take(6)", ".skip(1)"]);
            let zipped = match random.one_in(4) {
                true => format!("{first}.zip({second}{counting})"),
                false => format!("{first}{counting}{between}.zip({second})"),
            };
            let after = random.pick(&["", "", "", ".rev()", ".take(2)", ".skip(1)"]);
            let consumer = random.pick(&[
                "@.count()",
                "@.any(|_| false) as usize",
                "{ let mut all = 0; for _ in @ { all += 1; } all }",
            ]);
            (
                format!("let all = {}; 100 * all + n", consumer.replace('@', &(zipped + after))),
                false,
            )
        }
    };
    Case {
        items,
        body: format!("let mut n = 0usize; ({{ {body} }}) as i64"),
        is_tame,
        ..Case::default()
    }
}
