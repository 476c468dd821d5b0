//! Random access tables: a kernel with a `usize`, an `i32`, an input and an output.

use crate::body::Bodies;
use crate::kernel::table::{Element, Id, Source, Step, Term};
use crate::kernel::{
    Definition, Function, IllTyped, Instance, Instances, KernelDefinition, Param, Role, Shape, Site,
};
use crate::value::{ScalarType, Type};

/// The type of each slot.
pub const TYPES: [ScalarType; 6] = [
    ScalarType::Usize,
    ScalarType::I32,
    ScalarType::U8,
    ScalarType::I8,
    ScalarType::U32,
    ScalarType::Bool,
];
const USIZE: usize = 0;
const BOOL: usize = 5;

/// A linear congruential generator with its output mixed.
pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, count: usize) -> usize {
        self.0 = self.0.wrapping_mul(0x5851_F42D_4C95_7F2D).wrapping_add(0x1405_7B7E_F767_814F);
        ((self.0 ^ self.0 >> 29).wrapping_mul(0xBF58_476D_1CE4_E5B9) >> 33) as usize % count
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }
}

fn leak<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}

struct Maker<'a> {
    random: &'a mut Random,
    /// The slot of each variable.
    variables: Vec<usize>,
    /// The variables in scope, and whether each may be assigned.
    scope: Vec<(usize, bool)>,
    assigned: Vec<usize>,
    sites: Vec<Site>,
    is_debug: bool,
}

impl Maker<'_> {
    fn site(&mut self, slot: usize, predicate: &'static str, active: bool) -> usize {
        self.sites.push(Site {
            file: "",
            line: 0,
            message: "",
            slot,
            predicate,
            active,
            provable: true,
        });
        self.sites.len() - 1
    }

    fn op(&mut self, name: &'static str, on: usize, operands: Vec<Term>) -> Term {
        let first = self.sites.len();
        let predicates: &[(&str, bool)] = match name {
            "add" => &[("add_overflows", self.is_debug)],
            "sub" => &[("sub_overflows", self.is_debug)],
            "mul" => &[("mul_overflows", self.is_debug)],
            "shl" | "shr" => &[("shift_overflows", self.is_debug)],
            "div" | "rem" | "div_euclid" | "rem_euclid" => {
                &[("divides_by_zero", true), ("div_overflows", true)]
            }
            "clamp" => &[("bounds_cross", true)],
            _ => &[],
        };
        predicates.iter().for_each(|&(predicate, active)| _ = self.site(on, predicate, active));
        let result = if ["lt", "le", "gt", "ge", "eq", "ne"].contains(&name) { BOOL } else { on };
        Term::Op { name, on, result, operands: operands.leak(), sites: (first, self.sites.len()) }
    }

    fn leaf(&mut self, slot: usize) -> Term {
        let (var, _) = self.random.pick(&self.scope.clone());
        let term = match self.random.below(10) {
            0..=2 => return Term::Int(slot, self.random.pick(&[0, 1, 1, 2, 3, 4, 7, 8, 100])),
            3 | 4 => Term::Id(Id::Global, 0),
            5 => Term::Id(Id::Global, 1),
            6 => Term::Len(Source::Param(self.random.below(2))),
            _ => Term::Var(self.variables[var], var),
        };
        Term::As(slot, leak(term))
    }

    fn integer(&mut self, slot: usize, depth: usize) -> Term {
        const NAMES: [&str; 20] = [
            "add",
            "add",
            "add",
            "sub",
            "sub",
            "mul",
            "mul",
            "div",
            "rem",
            "div_euclid",
            "rem_euclid",
            "and",
            "or",
            "xor",
            "shl",
            "shr",
            "min",
            "max",
            "saturating_add",
            "saturating_sub",
        ];
        let (Some(depth), other) = (depth.checked_sub(1), self.random.below(5)) else {
            return self.leaf(slot);
        };
        let (name, count) = match self.random.below(14) {
            0 | 1 => return Term::As(slot, leak(self.integer(other, depth))),
            2 => {
                return Term::As(
                    slot,
                    leak(Term::As(2, leak(Term::Load(leak(self.element(0, depth)))))),
                );
            }
            3 => return self.leaf(slot),
            4 => ("clamp", 3),
            5 if TYPES[slot].is_signed() => (self.random.pick(&["abs", "neg", "not"]), 1),
            _ => (self.random.pick(&NAMES), 2),
        };
        let operands = (0..count)
            .map(|at| self.integer(slot, if at == 0 { depth } else { depth / 2 }))
            .collect();
        self.op(name, slot, operands)
    }

    fn condition(&mut self, depth: usize) -> Term {
        let (slot, name) = (
            self.random.pick(&[USIZE, USIZE, 1, 2]),
            self.random.pick(&["lt", "le", "gt", "ge", "eq", "ne"]),
        );
        match self.random.below(if depth == 0 { 1 } else { 5 }) {
            3 => Term::ShortCircuit(
                self.random.below(2) == 0,
                vec![self.condition(depth - 1), self.condition(0)].leak(),
            ),
            4 => {
                let inner = vec![self.condition(depth - 1)];
                self.op("not", BOOL, inner)
            }
            _ => {
                let sides = vec![self.integer(slot, depth.min(1)), self.leaf(slot)];
                self.op(name, slot, sides)
            }
        }
    }

    /// Half of all indices are sums of multiples, as real ones are.
    fn element(&mut self, array: usize, depth: usize) -> Element {
        let mut index = self.integer(USIZE, depth);
        if self.random.below(2) == 0 {
            index = self.leaf(USIZE);
            for dimension in 0..1 + self.random.below(2) {
                let scaled = vec![
                    Term::Id(Id::Global, dimension),
                    Term::Int(USIZE, self.random.pick(&[1, 1, 2, 4, 5, 8])),
                ];
                let sides = vec![self.op("mul", USIZE, scaled), index];
                index = self.op("add", USIZE, sides);
            }
        }
        Element { array: Source::Param(array), index, site: self.site(USIZE, "", true) }
    }

    fn declare(&mut self, slot: usize, is_mutable: bool) -> usize {
        self.variables.push(slot);
        self.scope.push((self.variables.len() - 1, is_mutable));
        self.variables.len() - 1
    }

    fn block(&mut self, depth: usize, in_loop: bool) -> &'static [Step] {
        let outer = self.scope.len();
        let steps: Vec<Step> =
            (0..1 + self.random.below(3)).map(|_| self.step(depth, in_loop)).collect();
        self.scope.truncate(outer);
        steps.leak()
    }

    /// A loop's body, and the outer variables that it assigns.
    fn round(&mut self, depth: usize) -> (&'static [Step], &'static [usize]) {
        let (first_inner, earlier) = (self.variables.len(), self.assigned.len());
        let body = self.block(depth, true);
        let outer = self.assigned[earlier..].iter().copied().filter(|var| *var < first_inner);
        (body, Vec::from_iter(outer.collect::<std::collections::BTreeSet<_>>()).leak())
    }

    fn step(&mut self, depth: usize, in_loop: bool) -> Step {
        let (slot, (var, is_mutable)) =
            (self.random.pick(&[USIZE, USIZE, 1, 2, 3, 4]), self.random.pick(&self.scope.clone()));
        match self.random.below(if depth == 0 { 8 } else { 14 }) {
            0 | 1 => {
                let value = self.integer(slot, 2);
                Step::Set(self.declare(slot, true), &[], value)
            }
            2..=4 if is_mutable => {
                let (slot, name) =
                    (self.variables[var], self.random.pick(&["add", "sub", "div", "mul"]));
                let sides = vec![Term::Var(slot, var), self.leaf(slot)];
                self.assigned.push(var);
                Step::Set(var, &[], self.op(name, slot, sides))
            }
            5 if depth == 0 && self.random.below(2) == 0 => match (in_loop, self.random.below(3)) {
                (true, 0) => Step::Break,
                (_, 1) => Step::Fail(self.site(BOOL, "", true)),
                _ => Step::Return(Term::Unknown(&[])),
            },
            6 => {
                let array = self.random.below(2);
                Step::Evaluate(Term::Load(leak(self.element(array, 2))))
            }
            8..=10 => Step::If(
                self.condition(2),
                self.block(depth - 1, in_loop),
                if self.random.below(2) == 0 { &[] } else { self.block(0, in_loop) },
            ),
            11 => {
                let (condition, (body, changes)) = (self.condition(1), self.round(depth - 1));
                Step::While { condition, changes, body }
            }
            12 | 13 => {
                let mut bounds = vec![self.leaf(slot), self.leaf(slot)];
                bounds.extend((self.random.below(3) == 0).then(|| self.leaf(USIZE)));
                let (var, (body, changes)) = (self.declare(slot, false), self.round(depth - 1));
                self.scope.pop();
                let [inclusive, from_end] = [0; 2].map(|_| self.random.below(3) == 0);
                Step::For { var, bounds: bounds.leak(), inclusive, from_end, changes, body }
            }
            _ => Step::Store(self.element(1, 2), Term::Unknown(&[])),
        }
    }
}

pub fn instance(random: &mut Random) -> Instance {
    let is_debug = random.below(2) == 0;
    let mut maker = Maker {
        random,
        variables: vec![USIZE, 1],
        scope: vec![(0, false), (1, false)],
        assigned: Vec::new(),
        sites: Vec::new(),
        is_debug,
    };
    let table = maker.block(2, false);
    let params = [(USIZE, Role::Value(0)), (1, Role::Value(1)), (2, Role::Read), (2, Role::Write)];
    let definition = Definition {
        name: "",
        c_name: "",
        params: leak(params.map(|(slot, role)| Param { name: "", c_name: "", slot, role })),
        result: None,
        variables: maker.variables.leak(),
        mentions: &[],
        carried: &[],
        constant_names: &[],
        provable_calls: &[],
        sites: maker.sites.leak(),
        template: "",
        interleaved_template: "",
        table,
        has_open_loops: true,
    };
    let kernel = KernelDefinition {
        shape: Shape::Separate,
        fast_math: false,
        dimensions: None,
        used_dimensions: 2,
        has_setup: false,
        setup_reads_pass: false,
        instances: Instances::new(),
    };
    let function = Function::new::<IllTyped>(
        leak(definition),
        TYPES.map(Type::Scalar).to_vec(),
        Vec::new(),
        Vec::new(),
    );
    Instance::new(leak(kernel), function, Bodies::of::<IllTyped>())
}
