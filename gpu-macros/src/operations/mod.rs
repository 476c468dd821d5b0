//! The operators and methods of the primitives.
//!
//! The tables here feed the checker, the CPU's operations, the `Int` and `Float` traits and the
//! list in the documentation. The runtime's prelude gives each [`Primitive`] its OpenCL C.

mod checks;
mod methods;
mod primitives;

pub use checks::{Check, Needs};

use std::collections::BTreeMap;
use std::sync::LazyLock;

/// A set of primitive types.
pub type Family = u8;
pub const SIGNED: Family = 1;
pub const BYTE: Family = 2;
pub const UNSIGNED: Family = 4 | BYTE;
pub const FLOAT: Family = 8;
pub const BOOL: Family = 16;
pub const INT: Family = SIGNED | UNSIGNED;
pub const NUMBER: Family = INT | FLOAT;
pub const SCALAR: Family = NUMBER | BOOL;

pub const SCALAR_TYPES: [(&str, Family); 13] = [
    ("bool", BOOL),
    ("i8", SIGNED),
    ("i16", SIGNED),
    ("i32", SIGNED),
    ("i64", SIGNED),
    ("isize", SIGNED),
    ("u8", BYTE),
    ("u16", UNSIGNED & !BYTE),
    ("u32", UNSIGNED & !BYTE),
    ("u64", UNSIGNED & !BYTE),
    ("usize", UNSIGNED & !BYTE),
    ("f32", FLOAT),
    ("f64", FLOAT),
];

/// The primitive type of this name.
pub fn scalar_type(name: &str) -> Option<&'static str> {
    SCALAR_TYPES.iter().map(|(known, _)| *known).find(|known| *known == name)
}

/// The type of an operand or result, given the type `T` whose operation it is.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Same,
    Fixed(&'static str),
    /// The integer of `T`'s width with the other sign, or a float's bits.
    Twin,
    /// The unsigned integer of `T`'s width.
    Unsigned,
    Bytes,
    /// Any integer type.
    Count,
}

#[derive(Clone)]
pub struct Signature {
    pub params: Vec<Kind>,
    pub result: Kind,
}

impl Signature {
    /// Reads a signature such as `T u32 -> T`.
    fn parse(text: &'static str) -> Self {
        let mut params: Vec<Kind> = (text.split(' ').filter(|word| *word != "->"))
            .map(|word| match word {
                "T" => Kind::Same,
                "twin" => Kind::Twin,
                "unsigned" => Kind::Unsigned,
                "bytes" => Kind::Bytes,
                "count" => Kind::Count,
                fixed => Kind::Fixed(fixed),
            })
            .collect();
        let result = params.pop().unwrap_or(Kind::Same);
        Self { params, result }
    }
}

/// An operation that every back end implements. It never panics once its checks have passed.
pub struct Primitive {
    pub name: &'static str,
    pub signature: Signature,
    /// For each family, a Rust expression over `a`, `b`, `c` and `d`; if empty, std's method.
    pub meanings: Vec<(Family, &'static str)>,
}

impl Primitive {
    pub fn family(&self) -> Family {
        self.meanings.iter().fold(0, |all, (family, _)| all | family)
    }
}

/// A method or operator as users write it.
pub struct Method {
    pub name: &'static str,
    pub family: Family,
    /// The primitive that gives its value, or two that give the halves of a pair.
    pub parts: Vec<&'static Primitive>,
    pub checks: &'static [Check],
}

impl Method {
    pub fn params(&self) -> &'static [Kind] {
        &self.parts[0].signature.params
    }

    /// Whether it is written `T::name(x)` and never `x.name()`.
    pub fn is_constructor(&self) -> bool {
        self.name.starts_with("from_")
    }

    pub fn is_operator(&self) -> bool {
        !self.name.starts_with(char::is_alphabetic)
    }
}

pub static PRIMITIVES: LazyLock<BTreeMap<&str, Primitive>> = LazyLock::new(|| {
    let mut all = BTreeMap::new();
    let std_methods =
        primitives::STD.iter().map(|&(names, family, text)| (names, family, text, ""));
    for (names, family, text, rust) in std_methods.chain(primitives::OWN.iter().copied()) {
        for name in names.split_whitespace() {
            let signature = Signature::parse(text);
            let new = Primitive { name, signature, meanings: Vec::new() };
            all.entry(name).or_insert(new).meanings.push((family, rust));
        }
    }
    all
});

pub static METHODS: LazyLock<BTreeMap<&str, Method>> = LazyLock::new(|| {
    let mut all = BTreeMap::new();
    for name in primitives::STD.iter().flat_map(|(names, ..)| names.split_whitespace()) {
        let primitive = &PRIMITIVES[name];
        let family = primitive.family();
        all.insert(name, Method { name, family, parts: vec![primitive], checks: &[] });
    }
    for &(name, family, parts, checks) in methods::COMPOSED {
        let parts = parts.split(' ').map(|part| &PRIMITIVES[part]).collect();
        all.insert(name, Method { name, family, parts, checks });
    }
    all
});

/// The method whose name is closest to `name`.
pub fn nearest_method(name: &str) -> &'static str {
    let names = METHODS.values().filter(|method| !method.is_operator()).map(|method| method.name);
    names.min_by_key(|known| edit_distance(name, known)).unwrap_or("abs")
}

/// Counts insertions, deletions, replacements and swaps of neighbours.
fn edit_distance(a: &str, b: &str) -> usize {
    let (a, b) = (a.as_bytes(), b.as_bytes());
    let mut rows = vec![(0..=b.len()).collect::<Vec<_>>()];
    for i in 1..=a.len() {
        let mut row = vec![i];
        for j in 1..=b.len() {
            let replace = rows[i - 1][j - 1] + usize::from(a[i - 1] != b[j - 1]);
            let mut best = replace.min(rows[i - 1][j] + 1).min(row[j - 1] + 1);
            if i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1] {
                best = best.min(rows[i - 2][j - 2] + 1);
            }
            row.push(best);
        }
        rows.push(row);
    }
    rows[a.len()][b.len()]
}
