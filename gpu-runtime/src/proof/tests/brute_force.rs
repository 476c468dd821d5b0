//! Runs a table on real numbers. As on a device, an item that faults goes on with zeros, and its
//! loops end.

use super::tables::{Random, TYPES};
use crate::kernel::table::{Element, Source, Step, Term};
use crate::kernel::{Function, Instance};
use crate::proof::Question;
use crate::value::ScalarType;
use std::collections::{BTreeMap, BTreeSet};

/// A loop that runs longer than this may never end, and its case is dropped.
const MOST_ROUNDS: usize = 300;

type Touch = ([usize; 3], bool);

#[derive(Default)]
pub struct Trace {
    pub faults: BTreeSet<usize>,
    /// For each array and index, the items that touched it and whether they wrote.
    pub touches: BTreeMap<(usize, usize), Vec<Touch>>,
}

enum Exit {
    Break,
    Return,
    TooLong,
}

struct Item<'a> {
    function: &'a Function,
    lens: &'a [usize],
    id: [usize; 3],
    variables: Vec<i128>,
    has_failed: bool,
    rounds: usize,
    data: &'a mut Random,
    trace: &'a mut Trace,
}

pub fn trace(instance: &Instance, question: &Question, data: &mut Random) -> Option<Trace> {
    let (function, mut trace) = (instance.main(), Trace::default());
    for id in question.tile.pieces([1; 3]).map(|tile| tile.start) {
        let mut variables = vec![0; function.definition.variables.len()];
        (0..2).for_each(|var| variables[var] = TYPES[var].integer(question.words[var]));
        let mut item = Item {
            function,
            lens: question.lens,
            id,
            variables,
            has_failed: false,
            rounds: 0,
            data,
            trace: &mut trace,
        };
        if let Err(Exit::TooLong) = item.block(function.definition.table) {
            return None;
        }
    }
    Some(trace)
}

/// The result in unbounded integers, as far as its low bits go.
fn unwrapped(name: &str, ty: ScalarType, operands: &[i128]) -> i128 {
    let ((low, high), bits) = (ty.limits(), i128::from(ty.bits()));
    match (name, operands) {
        ("not", [a]) if ty == ScalarType::Bool => 1 - a,
        ("not", [a]) => !a,
        ("neg", [a]) => -a,
        ("abs", [a]) => a.abs(),
        ("clamp", &[a, least, most]) => a.clamp(least, most),
        (_, &[a, b]) => match name {
            "add" => a + b,
            "sub" => a - b,
            "mul" => a.wrapping_mul(b),
            "div" => a / b,
            "rem" => a % b,
            "div_euclid" => a.div_euclid(b),
            "rem_euclid" => a.rem_euclid(b),
            "and" => a & b,
            "or" => a | b,
            "xor" => a ^ b,
            "shl" => a << b.rem_euclid(bits),
            "shr" => a >> b.rem_euclid(bits),
            "min" => a.min(b),
            "max" => a.max(b),
            "saturating_add" => (a + b).clamp(low, high),
            "saturating_sub" => (a - b).clamp(low, high),
            "lt" => (a < b).into(),
            "le" => (a <= b).into(),
            "gt" => (a > b).into(),
            "ge" => (a >= b).into(),
            "eq" => (a == b).into(),
            _ => (a != b).into(),
        },
        _ => unreachable!(),
    }
}

fn holds(predicate: &str, ty: ScalarType, operands: &[i128]) -> bool {
    let (low, high) = ty.limits();
    match predicate {
        "shift_overflows" => !(0..ty.bits().into()).contains(&operands[1]),
        "divides_by_zero" => operands[1] == 0,
        "div_overflows" => operands == [low, -1],
        "bounds_cross" => operands[1] > operands[2],
        _ => !(low..=high).contains(&unwrapped(
            predicate.trim_end_matches("_overflows"),
            ty,
            operands,
        )),
    }
}

impl Item<'_> {
    fn fail(&mut self, site: usize) {
        self.has_failed = true;
        self.trace.faults.insert(site);
    }

    fn touch(&mut self, element: &Element, writes: bool) {
        let (Source::Param(array), index) = (&element.array, self.term(&element.index) as usize)
        else {
            unreachable!()
        };
        match index < self.lens[*array] {
            true => self.trace.touches.entry((*array, index)).or_default().push((self.id, writes)),
            false => self.fail(element.site),
        }
    }

    fn term(&mut self, term: &Term) -> i128 {
        match term {
            Term::Int(_, value) => *value,
            Term::Var(_, var) => self.variables[*var],
            Term::Id(_, dimension) => self.id[*dimension] as i128,
            Term::Len(Source::Param(array)) => self.lens[*array] as i128,
            Term::As(slot, from) => TYPES[*slot].integer(self.term(from) as u64),
            Term::Load(element) => {
                self.touch(element, false);
                self.data.pick(&[0, 1, 5, 255])
            }
            Term::ShortCircuit(is_and, sides) => match self.term(&sides[0]) {
                left if (left == 1) == *is_and => self.term(&sides[1]),
                left => left,
            },
            Term::Op { name, on, result, operands, sites } => {
                let (operands, all): (Vec<i128>, _) = (
                    operands.iter().map(|it| self.term(it)).collect(),
                    self.function.definition.sites,
                );
                match (sites.0..sites.1).find(|site| {
                    all[*site].active && holds(all[*site].predicate, TYPES[*on], &operands)
                }) {
                    None => TYPES[*result].integer(unwrapped(name, TYPES[*on], &operands) as u64),
                    Some(site) => {
                        self.fail(site);
                        0
                    }
                }
            }
            _ => 0,
        }
    }

    /// Runs a round of a loop, and says whether another may follow.
    fn round(&mut self, body: &[Step]) -> Result<bool, Exit> {
        self.rounds += 1;
        match self.block(body) {
            _ if self.rounds > MOST_ROUNDS => Err(Exit::TooLong),
            Err(Exit::Break) => Ok(false),
            outcome => outcome.map(|()| true),
        }
    }

    fn block(&mut self, steps: &[Step]) -> Result<(), Exit> {
        for step in steps {
            match step {
                Step::Set(var, _, value) => self.variables[*var] = self.term(value),
                Step::Store(element, _) => self.touch(element, true),
                Step::Evaluate(term) => _ = self.term(term),
                Step::If(condition, then, otherwise) => {
                    let side = if self.term(condition) == 1 { then } else { otherwise };
                    self.block(side)?;
                }
                Step::While { condition, body, .. } => {
                    while self.term(condition) == 1 && !self.has_failed && self.round(body)? {}
                }
                Step::For { var, bounds, inclusive, from_end, body, .. } => {
                    let bounds: Vec<i128> = bounds.iter().map(|bound| self.term(bound)).collect();
                    let (first, last, stride) = (
                        bounds[0],
                        bounds[1] - i128::from(!inclusive),
                        *bounds.get(2).unwrap_or(&1),
                    );
                    for distance in (0..)
                        .map(|round| round * stride)
                        .take_while(|it| stride > 0 && *it <= last - first)
                    {
                        self.variables[*var] =
                            if *from_end { last - distance } else { first + distance };
                        if self.has_failed || !self.round(body)? {
                            break;
                        }
                    }
                }
                Step::Break => return Err(Exit::Break),
                Step::Return(_) => return Err(Exit::Return),
                Step::Fail(site) => self.fail(*site),
                Step::Call { .. } => unreachable!(),
            }
        }
        Ok(())
    }
}
