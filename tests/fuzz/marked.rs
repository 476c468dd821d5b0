//! Random marked types, whose fields then serve as variables, and the code that uses them.

use crate::expressions::{from_word, to_word};
use crate::generator::{Generator, Place, Ty};

/// The struct `Record` and the enum `Choice` of one kernel.
#[derive(Clone)]
pub struct Marked {
    /// Each scalar of a record, by its path.
    scalars: Vec<(String, Ty)>,
    /// The fields of `Choice::One` and `Choice::Two`.
    payloads: [Ty; 3],
    /// The parameter and the result of `Record::change`.
    method: [Ty; 2],
    /// Whether a record holds a `Choice`, and so is converted at each copy.
    has_choice: bool,
}

impl Generator {
    /// Declares the types. Rustc pads and reorders their fields as it sees fit.
    pub fn marked_types(&mut self) -> String {
        let (mut fields, mut scalars, mut values) = (String::new(), Vec::new(), String::new());
        for number in 0..1 + self.random.below(5) {
            let ([a, b], name) = ([self.ty(), self.ty()], format!("f{number}"));
            let [x, y] = [(a, 7), (b, 11)]
                .map(|(ty, turn)| from_word(&format!("word.rotate_left({})", turn * number), ty));
            let (ty, value, parts) = match self.random.below(5) {
                0 => (format!("({a}, {b})"), format!("({x}, {y})"), vec![(".0", a), (".1", b)]),
                1 => (format!("[{a}; 3]"), format!("[{x}; 3]"), vec![("[0]", a), ("[2]", a)]),
                2 => (
                    format!("Inner<{a}>"),
                    format!("Inner {{ flag: true, value: {x} }}"),
                    vec![(".flag", "bool"), (".value", a)],
                ),
                _ => (a.to_owned(), x, vec![("", a)]),
            };
            fields += &format!("{name}: {ty}, ");
            values += &format!("{name}: {value}, ");
            scalars.extend(parts.into_iter().map(|(path, ty)| (format!("{name}{path}"), ty)));
        }
        let (payloads, method) = ([self.ty(), self.ty(), self.ty()], [self.ty(), self.ty()]);
        let (has_choice, [one, left, right]) = (self.random.one_in(2), payloads);
        let mut hash = scalars.iter().fold("1u64".to_owned(), |hash, (path, ty)| {
            format!("({hash}).rotate_left(9) ^ {}", to_word(&format!("self.{path}"), ty))
        });
        if has_choice {
            fields += "choice: Choice";
            values += "choice: Choice::new(word)";
            hash += " ^ self.choice.hash()";
        }
        let representation = self.random.pick(&["", "", "#[repr(C)]", "#[repr(align(16))]"]);
        let (first, first_ty) = scalars[0].clone();
        let marked = Marked { scalars, payloads, method, has_choice };
        let place = std::mem::replace(&mut self.place, Place::Helper(method[1]));
        let change = self.scoped(|this| {
            this.declare("p", method[0], true, false);
            this.declare("i", "usize", false, true);
            marked.declare_fields(this, "self");
            format!("{} {}", this.statements(2, 1), this.expression(method[1], 1))
        });
        (self.place, self.marked) = (place, Some(marked));
        let derives = "#[device] #[derive(Clone, Copy, PartialEq, PartialOrd)]";
        format!(
            "{derives} struct Inner<T> {{ flag: bool, value: T }}
            {derives} enum Choice {{ Nothing, One({one}), Two {{ left: {left}, right: Option<{right}> }} }}
            {derives} {representation} struct Record {{ {fields} }}
            #[device] impl Choice {{
                fn new(word: u64) -> Self {{ match word % 4 {{
                    0 => Self::Nothing,
                    1 => Self::One({}),
                    rest => Self::Two {{ left: {}, right: if rest == 2 {{ None }} else {{ Some({}) }} }},
                }} }}
                fn hash(&self) -> u64 {{ match *self {{
                    Self::Nothing => 5,
                    Self::One(value) => {},
                    Self::Two {{ left, right }} => {} ^ right.map(|value| {}).unwrap_or(3),
                }} }}
            }}
            #[device] impl Record {{
                fn new(word: u64) -> Self {{ Self {{ {values} }} }}
                fn hash(&self) -> u64 {{ {hash} }}
                fn min(self, other: Self) -> Self {{ if other < self {{ other }} else {{ self }} }}
                fn change(&mut self, mut p: {}, i: usize, table: &[i32], own: &mut [u16; 3]) -> {} {{ {change} }}
            }}
            #[device] impl std::ops::Mul<Record> for {first_ty} {{
                type Output = Record;
                fn mul(self, mut record: Record) -> Record {{ record.{first} = self; record }}
            }}
            #[device] impl std::ops::BitXorAssign<u64> for Record {{
                fn bitxor_assign(&mut self, word: u64) {{ *self = Self::new(self.hash() ^ word) }}
            }}
            #[device] fn exchange<T: Copy>(a: &mut T, b: T) -> T {{ std::mem::replace(a, b) }}\n",
            from_word("(word >> 2)", one),
            from_word("(word >> 3)", left),
            from_word("word", right),
            to_word("value", one),
            to_word("left", left),
            to_word("value", right),
            method[0],
            method[1],
        )
    }

    /// The statements that give a kernel a record and a choice of its own.
    pub fn marked_variables(&mut self) -> String {
        let Some(marked) = self.marked.clone() else { return String::new() };
        marked.declare_fields(self, "mine");
        marked.declare_fields(self, "records[i]");
        "let (mut mine, mut choice) = (given, Choice::new(words[3 * i]));\n".to_owned()
    }

    /// Half of the time, where a kernel's records are in reach.
    pub fn usable_marked(&mut self) -> Option<Marked> {
        self.marked
            .clone()
            .filter(|_| !matches!(self.place, Place::Helper(_)) && self.random.one_in(2))
    }

    fn record(&mut self) -> &'static str {
        self.random.pick(&["mine", "records[i]"])
    }

    fn choice(&mut self, marked: &Marked) -> String {
        match marked.has_choice && self.random.one_in(2) {
            true => format!("{}.choice", self.record()),
            false => "choice".to_owned(),
        }
    }

    pub fn marked_statement(&mut self, marked: &Marked) -> String {
        let (record, choice, [one, left, _]) =
            (self.record(), self.choice(marked), marked.payloads);
        match self.random.below(8) {
            0 => format!("{{ let word = {}; {record} ^= word; }}", self.expression("u64", 1)),
            1 => format!(
                "{record} = {} * {};",
                self.expression(marked.scalars[0].1, 1),
                self.record()
            ),
            2 => format!("{record} = mine.min(records[i]);"),
            3 => format!("{record} = Record {{ f0: given.f0, ..{} }};", self.record()),
            4 => "std::mem::swap(&mut mine, &mut records[i]);".to_owned(),
            5 => format!("{choice} = Choice::new({});", self.expression("u64", 1)),
            6 => format!(
                "{choice} = Choice::Two {{ right: None, left: {} }};",
                self.expression(left, 1)
            ),
            _ => format!(
                "{{ let new = {}; match &mut {choice} {{ Choice::One(value) => *value = new, \
                Choice::Two {{ right, .. }} if right.is_some() => *right = None, \
                other => *other = Choice::One(new) }} }}",
                self.expression(one, 1)
            ),
        }
    }

    pub fn marked_expression(&mut self, marked: &Marked, ty: Ty, depth: usize) -> (String, Ty) {
        let (record, choice, [one, left, right]) =
            (self.record(), self.choice(marked), marked.payloads);
        match self.random.below(if self.is_in_closure { 3 } else { 5 }) {
            0 => {
                (format!("({record} {} given)", self.random.pick(&["==", "!=", "<", ">="])), "bool")
            }
            1 => (format!("{record}.hash()"), "u64"),
            2 => {
                let mut arm = |bound: &[(&str, Ty)]| {
                    self.scoped(|this| {
                        bound.iter().for_each(|(name, ty)| this.declare(name, ty, false, false));
                        this.expression(ty, depth.min(1))
                    })
                };
                let arms =
                    [arm(&[("value", one)]), arm(&[("left", left), ("right", right)]), arm(&[])];
                let [first, second, last] = arms;
                let text = format!(
                    "(match {choice} {{ Choice::One(value) => {first}, \
                    Choice::Two {{ left, right: Some(right) }} => {second}, _ => {last} }})"
                );
                (text, ty)
            }
            3 => {
                let passed = self.expression(marked.method[0], depth);
                let call = format!("{record}.change(passed, i, table, &mut own)");
                (format!("({{ let passed = {passed}; {call} }})"), marked.method[1])
            }
            _ => {
                let (path, field) = self.random.pick(&marked.scalars);
                let passed = self.expression(field, depth);
                (
                    format!(
                        "({{ let passed = {passed}; exchange(&mut {record}.{path}, passed) }})"
                    ),
                    field,
                )
            }
        }
    }
}

impl Marked {
    fn declare_fields(&self, generator: &mut Generator, record: &str) {
        for (path, ty) in &self.scalars {
            generator.declare(&format!("{record}.{path}"), ty, true, false);
        }
    }
}
