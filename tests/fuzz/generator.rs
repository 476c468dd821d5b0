//! Makes one well-typed random kernel for a seed, with its helper and its plain function.

use crate::marked::Marked;
use crate::random::Random;

pub const INTS: [&str; 10] =
    ["i8", "i16", "i32", "i64", "isize", "u8", "u16", "u32", "u64", "usize"];
pub const FLOATS: [&str; 2] = ["f32", "f64"];
/// Few, so that they shadow each other, and awkward in C.
const NAMES: [&str; 8] = ["a", "b", "local", "half", "min", "r#type", "größe", "float4"];

/// From this seed on every kernel has barriers, which drivers get wrong most often.
const FIRST_WITH_BARRIERS: u64 = 1_000_000;

/// From this seed on they also pass words through local memory, in groups of more shapes.
const FIRST_THAT_SHARES: u64 = 2_000_000;
/// From this seed on there are no barriers again, and helpers have a loop that lanes may share.
const FIRST_WITH_SHARED_LOOPS: u64 = 3_000_000;
/// From this seed on kernels have marked types, sub-slices and iterators, and some have barriers.
const FIRST_EVERYDAY: u64 = 4_000_000;
/// From this seed on they also have closures and views.
const FIRST_WITH_REFERENCES: u64 = 5_000_000;
const TILE: &str = "#[local] let mut tile = [0u64; 128];\n";
/// Where a work-item's row starts in the tile.
const ROW: &str = "local_id(1) * local_size(0)";

pub type Ty = &'static str;

#[derive(Clone)]
pub struct Variable {
    pub name: String,
    pub ty: Ty,
    pub is_mutable: bool,
    /// Whether it is small and depends on no data, so that a launch can prove things of it.
    pub is_index: bool,
}

/// What `return` may do where the generator is.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    ParallelLoop,
    WorkItem,
    /// Work-items that share only their input words, so that each can be run alone as plain Rust.
    Group,
    Helper(Ty),
}

pub struct Generator {
    pub random: Random,
    pub variables: Vec<Variable>,
    pub place: Place,
    /// The types of the helper's parameter and result, once there is one.
    pub helper: Option<[Ty; 2]>,
    pub has_loops: bool,
    pub reduces: bool,
    pub shares: bool,
    pub counters: usize,
    pub is_everyday: bool,
    pub has_references: bool,
    pub marked: Option<Marked>,
    /// A closure changes nothing, or rustc might refuse its borrows.
    pub is_in_closure: bool,
}

impl Generator {
    pub fn ty(&mut self) -> Ty {
        match self.random.below(13) {
            0 => "bool",
            1..=3 => self.random.pick(&FLOATS),
            _ => self.random.pick(&INTS),
        }
    }

    pub fn declare(&mut self, name: &str, ty: Ty, is_mutable: bool, is_index: bool) {
        self.variables.push(Variable { name: name.to_owned(), ty, is_mutable, is_index });
    }

    pub fn fresh_name(&mut self) -> &'static str {
        self.random.pick(&NAMES)
    }

    /// The variables that no later one shadows.
    pub fn visible(&self) -> Vec<Variable> {
        let is_last = |at: usize| {
            self.variables[at + 1..].iter().all(|later| later.name != self.variables[at].name)
        };
        (0..self.variables.len())
            .filter(|at| is_last(*at))
            .map(|at| self.variables[at].clone())
            .collect()
    }

    pub fn variable(&mut self, wanted: impl Fn(&Variable) -> bool) -> Option<Variable> {
        let found: Vec<Variable> = self.visible().into_iter().filter(wanted).collect();
        (!found.is_empty()).then(|| self.random.pick(&found))
    }

    pub fn scoped(&mut self, inside: impl FnOnce(&mut Self) -> String) -> String {
        let outer = self.variables.len();
        let text = inside(self);
        self.variables.truncate(outer);
        text
    }

    fn helper(&mut self) -> String {
        let [parameter, result] = [self.ty(), self.ty()];
        let place = std::mem::replace(&mut self.place, Place::Helper(result));
        let body = self.scoped(|this| {
            this.declare("p", parameter, true, false);
            this.declare("i", "usize", false, true);
            format!("{} {}", this.statements(2, 1), this.expression(result, 2))
        });
        (self.place, self.helper) = (place, Some([parameter, result]));
        format!(
            "#[device] fn helper(mut p: {parameter}, i: usize, table: &[i32], own: &mut [u16; 3]) -> {result} {{ {body} }}"
        )
    }

    /// A helper that borrows none of its caller's arrays, and calls the one before it.
    fn looping_helper(&mut self, name: &str) -> String {
        let [parameter, result] = [self.ty(), self.ty()];
        let place = std::mem::replace(&mut self.place, Place::Helper(result));
        let body = self.scoped(|this| {
            this.declare("p", parameter, true, false);
            this.declare("i", "usize", false, true);
            let iteration = this.scoped(|this| {
                this.declare("round", "usize", false, true);
                this.call() + &this.statements(2, 1)
            });
            format!("for round in 0..n {{ {iteration} }} {}", this.expression(result, 2))
        });
        (self.place, self.helper) = (place, Some([parameter, result]));
        let body = body.replace("helper(", "inner(").replace(", table, &mut own)", ", table, n)");
        format!(
            "#[device] fn {name}(mut p: {parameter}, i: usize, table: &[i32], n: usize) -> {result} {{ let mut own = [4u16, 5, 6]; {body} }}\n"
        )
    }

    /// A statement that calls the helper, if there is one.
    fn call(&mut self) -> String {
        let Some([parameter, result]) = self.helper else { return String::new() };
        let argument = self.expression(parameter, 1);
        self.declare("called", result, false, false);
        format!("let called = helper({argument}, i, table, &mut own);\n")
    }

    /// Reads the item's inputs, computes, and writes a hash of what it ends with.
    fn body(&mut self, calls_first: bool) -> String {
        let mut text = "let mut own = [1u16, 2, 3];\n".to_owned();
        for (name, ty) in [("i", "usize"), ("x", "usize"), ("y", "usize"), ("k", "i32")] {
            self.declare(name, ty, false, true);
        }
        for (word, name) in NAMES.into_iter().take(3).enumerate() {
            let ty = self.ty();
            text += &format!(
                "let mut {name} = {};\n",
                crate::expressions::from_word(&format!("words[3 * i + {word}]"), ty)
            );
            self.declare(name, ty, true, false);
        }
        text += &self.marked_variables();
        text.extend(calls_first.then(|| self.call()));
        text += &if self.place == Place::Group { self.in_step(2) } else { self.statements(4, 2) };
        let words = self
            .visible()
            .into_iter()
            .filter(|it| !it.is_index && !it.name.contains('.'))
            .map(|it| crate::expressions::to_word(&it.name, it.ty))
            .chain(self.marked.as_ref().map(|_| "mine.hash() ^ choice.hash()".to_owned()));
        let hash = words.fold("(own[0] ^ own[1] ^ own[2]) as u64".to_owned(), |hash, word| {
            format!("({hash}).rotate_left(7) ^ {word}")
        });
        text + &format!("out[i] = {hash};\n")
    }
}

pub fn case(seed: u64) -> String {
    let mut random = Random(seed);
    let place = random.pick(&[
        Place::ParallelLoop,
        Place::ParallelLoop,
        Place::WorkItem,
        Place::WorkItem,
        Place::Group,
    ]);
    let is_everyday = seed >= FIRST_EVERYDAY;
    let shares_loops = seed >= FIRST_WITH_SHARED_LOOPS && !is_everyday;
    let place = match place {
        _ if is_everyday => place,
        Place::Group if shares_loops => Place::WorkItem,
        _ if seed >= FIRST_WITH_BARRIERS && !shares_loops => Place::Group,
        place => place,
    };
    let (is_flat, has_loops, reduces) = (!random.one_in(3), !random.one_in(3), random.one_in(4));
    let mut generator = Generator {
        random,
        variables: Vec::new(),
        place,
        helper: None,
        has_loops,
        reduces,
        shares: seed >= FIRST_THAT_SHARES && !shares_loops && !is_everyday,
        counters: 0,
        is_everyday,
        has_references: seed >= FIRST_WITH_REFERENCES,
        marked: None,
        is_in_closure: false,
    };
    let mut types = if is_everyday { generator.marked_types() } else { String::new() };
    types.extend(generator.has_references.then_some(crate::references::ITEMS));
    let helper = match shares_loops {
        true if generator.random.one_in(2) => generator.looping_helper("helper"),
        true => generator.looping_helper("inner") + &generator.looping_helper("helper"),
        false if generator.random.one_in(3) => generator.helper(),
        false => String::new(),
    };
    let mut body = generator.body(shares_loops);
    if shares_loops {
        let iterations =
            generator.random.pick(&["3", "(k + 3) as usize / 2", "y % 3", "x / 40 % 3"]);
        body = body.replace(", table, &mut own)", &format!(", table, {iterations})"));
    }
    let (kernel, range) = match (place, is_flat) {
        (Place::WorkItem | Place::Group, true) => {
            (format!("let (x, y) = (global_id(0), 0usize); let i = x;\n{body}"), ".over(width)")
        }
        (Place::WorkItem | Place::Group, false) => (
            format!("let (x, y) = (global_id(0), global_id(1)); let i = y * width + x;\n{body}"),
            ".over([width, height])",
        ),
        (_, true) => {
            (format!("let y = 0usize; #[parallel] for x in 0..width {{ let i = x;\n{body} }}"), "")
        }
        (_, false) => (
            format!(
                "#[parallel] for y in 0..height {{ #[parallel] for x in 0..width {{ let i = y * width + x;\n{body} }} }}"
            ),
            "",
        ),
    };
    let (group, tile) = match (place, generator.shares, is_flat) {
        (_, true, true) => (".group(crate::compare::group(width)[0])", TILE),
        (_, true, false) => (".group(crate::compare::group(width))", TILE),
        (Place::Group, ..) => (".group(if width % 9 == 0 { 9 } else { 1 })", ""),
        _ => ("", ""),
    };
    let kernel = format!("{tile}{kernel}").replace("@row", ROW);
    let plain = (body.replace("barrier();", "").replace("tile[@row + local_id(0)] =", "_ ="))
        .replace("tile[@row + ", "words[word + 3 * (i - local_id(0)) + 3 * ")
        .replace("local_id(0)", "(x % local_size(0))")
        .replace("local_size(0)", "crate::compare::group(width)[0]");
    let is_round = generator.shares && seed.is_multiple_of(2);
    let common = "width: usize, height: usize, k: i32, words: &[u64], table: &[i32], out: &mut [u64], marks: &mut [u8]";
    let (reductions, passed) = match reduces {
        true => (
            ", #[reduce(max)] top: &mut i64, #[reduce(xor)] bins: &mut [u16]",
            ", &mut it.top, &mut it.bins",
        ),
        false => ("", ""),
    };
    // The records are of the kernel's own type, which the comparison does not know.
    let [declared, made, given, taken] = match is_everyday {
        true => [
            ", given: Record, records: &mut [Record]",
            "crate::compare::Records { most_bytes: size_of::<Record>() + 48, new: |items| Box::new(Vec::from_iter((0..items as u64).map(|it| Record::new(crate::random::Random(it).edgy())))), \
            hashes: |all| all.downcast_ref::<Vec<Record>>().unwrap().iter().map(Record::hash).collect() }",
            ", Record::new(given.k as u64), it.records.downcast_mut::<Vec<Record>>().unwrap()",
            "let (given, records) = (Record::new(k as u64), &mut records.downcast_mut::<Vec<Record>>().unwrap()[..]);",
        ],
        false => ["", "crate::compare::Records::NONE", "", ""],
    };
    format!(
        "mod case{seed} {{\nuse gpu_runtime::prelude::*;\nconst PRIMES: [u32; 5] = [2, 3, 5, 7, 4294967291];\n{types}{helper}\n\
         #[kernel] fn kernel({common}{reductions}{declared}) {{\n{kernel}}}\n\
         fn plain(x: usize, y: usize, {common}, top: &mut i64, bins: &mut [u16], records: &mut dyn std::any::Any) {{ {taken} let i = y * width + x;\n{plain}}}\n\
         pub const CASE: crate::compare::Case = crate::compare::Case {{ seed: {seed}, is_flat: {is_flat}, is_round: {is_round}, records: {made}, plain, launch: |given, it| {{\n\
         let [width, height] = given.size;\n\
         kernel(width, height, given.k, &given.words, &given.table, &mut it.out, &mut it.marks{passed}{given}){range}{group} }} }};\n}}\n"
    )
}
