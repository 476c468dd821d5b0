//! Evaluates statements and calls.

use super::access::{Accesses, SymbolicAccess};
use super::knowledge::Knowledge;
use super::motion::Motion;
use super::value::{Int, Known};
use super::{Proof, Question, Strides, sharing};
use crate::analysis::{Interval, with_callees};
use crate::ir::*;
use crate::sorted::Set;
use crate::{Kernel, ScalarType};

/// The most expressions and statements that one proof evaluates.
const FUEL: usize = 200_000;
/// How many more may go to following loops iteration by iteration.
const SPARE_FUEL: usize = 50_000;
/// If following every call would take more than this, a large helper is evaluated once for all its
/// calls, with nothing known of its values.
const MOST_FOLLOWED_NODES: usize = 50_000;
const LARGE_HELPER: usize = 200;

pub struct Evaluator<'a> {
    pub program: &'a Program,
    pub question: &'a Question<'a>,
    pub knowledge: Knowledge,
    pub ids: Ids,
    pub accesses: Accesses,
    /// The sites that might fault, each with whether a fast CPU body lacks it there.
    pub unproved: Set<(SiteId, bool)>,
    /// The arguments whose elements have such a site, if it is [merged](Program::merged_sites).
    merged: Set<(usize, [SiteId; 2])>,
    /// Whether every work-item, in every iteration of the enclosing loops, reaches this point.
    pub is_certain: bool,
    /// A guess at how often a work-item reaches this point.
    pub frequency: f64,
    pub cost: f64,
    pub fuel: usize,
    pub spare_fuel: usize,
    /// The size of each function with all that it calls, if the kernel's is too large to follow.
    sizes: Option<Vec<usize>>,
    /// The calls that were not followed, in the order of their first sighting.
    unfollowed: Vec<Callee>,
}

pub struct Ids {
    pub global: [Int; 3],
    pub local: [Int; 3],
    pub group: [Int; 3],
    pub pass: Int,
    /// The size of the whole range, in work-items and in groups.
    pub size: [Int; 3],
    pub groups: [Int; 3],
}

/// A function with the arrays that a call gives it, whatever the values are.
#[derive(Clone, PartialEq)]
struct Callee {
    number: usize,
    arrays: Vec<KnownArray>,
    /// Whether each argument is data.
    depends: Vec<Depends>,
}

/// One call of a function.
pub struct Frame<'a> {
    pub function: &'a Function,
    callee: Callee,
    pub variables: Vec<Known>,
    /// The variables that the innermost loop changes, and their values at each of its `break`s.
    pub changes: Vec<VarId>,
    pub breaks: Vec<Vec<Known>>,
    pub results: Vec<Known>,
}

#[derive(Clone, Copy, PartialEq)]
pub struct KnownArray {
    /// Its number, if it is one of the launch's arguments.
    pub argument: Option<usize>,
    pub len: usize,
}

impl Frame<'_> {
    /// The ways out that have been seen, to tell whether a block has any.
    fn exits(&self) -> usize {
        self.breaks.len() + self.results.len()
    }

    pub fn values(&self, variables: &[VarId]) -> Vec<Known> {
        variables.iter().map(|var| self.variables[*var].clone()).collect()
    }

    pub fn restore(&mut self, variables: &[VarId], values: impl IntoIterator<Item = Known>) {
        variables.iter().zip(values).for_each(|(var, value)| self.variables[*var] = value);
    }
}

/// Answers a question together with `steps` more, each of which differs from the last as it does from
/// the one `before`. That one has the same lengths and group. `None` if it cannot.
pub fn prove(kernel: &Kernel, question: &Question, before: &Question, steps: u64) -> Option<Proof> {
    evaluate(kernel, question, before, steps, &[]).map(|it| it.0)
}

/// The same for any number in place of each value that `is_unknown`, with the accesses and their ids.
pub fn evaluate(
    kernel: &Kernel,
    question: &Question,
    before: &Question,
    steps: u64,
    is_unknown: &[bool],
) -> Option<(Proof, Vec<SymbolicAccess>, Ids)> {
    let mut local_lens = kernel.arrays.iter().filter_map(|it| it.local_len);
    local_lens.all(|it| it.given(question.words) == it.given(before.words)).then_some(())?;
    let (program, mut knowledge) = (&kernel.program, Knowledge::default());
    let motion = Motion::new(&mut knowledge, steps);
    let ids = Ids::new(&mut knowledge, &motion, question, before);
    let mut words = [question.words, before.words];
    let values = kernel.values.iter().map(|(_, ty)| motion.value(&mut knowledge, ty, &mut words));
    let mut values = Vec::from_iter(values);
    values.iter_mut().zip(is_unknown).filter(|it| *it.1).for_each(|it| *it.0 = Known::Nothing);
    let sizes =
        (program.functions.len() > 1).then(|| with_callees(program, |body| node_count(body)));
    let mut evaluator = Evaluator {
        program,
        question,
        accesses: Accesses::new(kernel, &knowledge, &ids, &motion.taken),
        knowledge,
        ids,
        unproved: Set::new(),
        merged: Set::new(),
        // Where the range moves, no launch has all the ids.
        is_certain: question.items == before.items,
        frequency: 1.0,
        cost: 1.0,
        fuel: FUEL,
        spare_fuel: SPARE_FUEL,
        sizes: sizes.filter(|sizes| sizes.last() > Some(&MOST_FOLLOWED_NODES)),
        unfollowed: Vec::new(),
    };
    let arrays = kernel.arrays.iter().enumerate().map(|(id, array)| match array.local_len {
        Some(len) => KnownArray { argument: None, len: len.given(question.words) },
        None => KnownArray { argument: Some(id), len: question.lens[id] },
    });
    let main = Callee {
        number: program.functions.len() - 1,
        arrays: arrays.collect(),
        depends: Vec::new(),
    };
    evaluator.function(main, values);
    evaluator.is_certain = false;
    let mut done = 0;
    while let Some(callee) = evaluator.unfollowed.get(done).cloned() {
        let values = program.functions[callee.number].value_params().map(|_| Known::Nothing);
        evaluator.function(callee, values.collect());
        done += 1;
    }

    let Evaluator { accesses, unproved, merged, cost, fuel, ids, .. } = evaluator;
    if fuel == 0 {
        return None;
    }
    let (mut footprints, mut doubts) = accesses.conclude(kernel, question.lens);
    let needed_on_host = unproved.iter().find(|(_, is_lacking)| *is_lacking).map(|(site, _)| *site);
    let mut unproved: Vec<SiteId> = unproved.into_iter().map(|(site, _)| site).collect();
    unproved.dedup();
    // The code as written still has the slice's check, which gives zero. It makes that one if
    // another shares its bit, as the same line does in another call.
    for (argument, [own, of_slice]) in merged {
        if unproved.contains(&own) && kernel.mask(&unproved) & kernel.mask(&[of_slice]) != 0 {
            footprints[argument].include_first(question.lens[argument]);
        }
    }
    let proof = Proof {
        unproved,
        needed_on_host,
        sharing: sharing::resolve(kernel, question.words, &mut doubts),
        may_be_cleared: sharing::may_be_cleared(kernel, &doubts),
        is_cleared: false,
        doubts,
        footprints,
        cost,
        strides: Strides::of(kernel, &accesses.all, &ids.global),
        gave_up: false,
    };
    Some((proof, accesses.all, ids))
}

impl Ids {
    fn new(
        knowledge: &mut Knowledge,
        motion: &Motion,
        question: &Question,
        before: &Question,
    ) -> Self {
        let (both, sizes) = ([question, before], question.group);
        let pass = motion.within(knowledge, both.map(|it| it.passes.clone()));
        let mut group = [2, 1, 0].map(|at| {
            let groups =
                |it: &Question| it.items[at].start / sizes[at]..it.items[at].end / sizes[at];
            motion.within(knowledge, both.map(groups))
        });
        group.reverse();
        let local = sizes.map(|size| knowledge.somewhere_in(Interval::new(0, size as i128 - 1)));
        let global = [0, 1, 2].map(|it| {
            let exact = knowledge.sum(&local[it], sizes[it] as i128, &group[it]);
            knowledge.wrapped(exact, ScalarType::Usize)
        });
        let [size, groups] = [[1; 3], sizes].map(|unit| {
            [0, 1, 2].map(|at| {
                let exact = motion.number(both.map(|it| (it.size[at] / unit[at]) as i128));
                knowledge.wrapped(Some(exact), ScalarType::Usize)
            })
        });
        Self { global, local, group, pass, size, groups }
    }
}

impl<'a> Evaluator<'a> {
    /// Takes a unit of fuel, or says that there is none.
    pub fn spend(&mut self) -> bool {
        self.cost += self.frequency;
        self.fuel = self.fuel.saturating_sub(1);
        self.fuel > 0
    }

    /// Notes that a site might fault.
    pub fn leave_unproved(&mut self, frame: &Frame, site: SiteId) {
        let depends = self.program.sites[site].depends.through(&frame.callee.depends);
        self.unproved.insert((site, !depends.is_data()));
    }

    pub fn array(&self, frame: &Frame, array: &ArrayRef) -> KnownArray {
        match array {
            ArrayRef::Param(id) => frame.callee.arrays[*id],
            ArrayRef::Place(place) => {
                KnownArray { argument: None, len: self.program.array_len(place.ty) }
            }
        }
    }

    fn function(&mut self, callee: Callee, values: Vec<Known>) -> Known {
        let function = &self.program.functions[callee.number];
        let mut frame = Frame {
            function,
            callee,
            variables: vec![Known::Nothing; function.variables.len()],
            changes: Vec::new(),
            breaks: Vec::new(),
            results: Vec::new(),
        };
        for (var, value) in function.value_params().zip(values) {
            self.set(&mut frame, var, value);
        }
        let (path, was_certain) = (self.knowledge.path.clone(), self.is_certain);
        self.block(&mut frame, &function.body);
        (self.knowledge.path, self.is_certain) = (path, was_certain);
        frame.results.into_iter().reduce(|a, b| self.knowledge.either(&a, &b)).unwrap_or_default()
    }

    fn call(&mut self, frame: &mut Frame<'a>, call: &'a Call) -> Known {
        let (mut values, mut arrays) = (Vec::new(), Vec::new());
        for argument in &call.arguments {
            match argument {
                Argument::Value(value) => values.push(self.expr(frame, value)),
                Argument::Array { array, .. } => arrays.push(self.array(frame, array)),
            }
        }
        let depends = call.depends.iter().map(|it| it.through(&frame.callee.depends));
        let callee = Callee { number: call.callee, arrays, depends: depends.collect() };
        if self.sizes.as_ref().is_none_or(|sizes| sizes[call.callee] <= LARGE_HELPER) {
            return self.function(callee, values);
        }
        self.cost += self.frequency * LARGE_HELPER as f64;
        if !self.unfollowed.contains(&callee) {
            self.unfollowed.push(callee);
        }
        Known::Nothing
    }

    /// An unknown integer gets a symbol, so that later conditions can say something of it.
    pub fn set(&mut self, frame: &mut Frame, var: VarId, value: Known) {
        frame.variables[var] = self.or_any(value, frame.function.variables[var].ty);
    }

    /// Returns whether the end of the block can be reached.
    pub fn block(&mut self, frame: &mut Frame<'a>, block: &'a Block) -> bool {
        let mut stmts = block.iter().filter(|stmt| !matches!(stmt, Stmt::Comment(_)));
        stmts.all(|stmt| self.spend() && self.stmt(frame, stmt))
    }

    fn stmt(&mut self, frame: &mut Frame<'a>, stmt: &'a Stmt) -> bool {
        match stmt {
            Stmt::Let(var, value) => {
                let value = value.as_ref().map(|value| self.expr(frame, value));
                self.set(frame, *var, value.unwrap_or_default());
            }
            Stmt::Assign(place, value) => {
                let (var, value) = (
                    place.root.variable().expect("only variables change"),
                    self.expr(frame, value),
                );
                let path: Vec<usize> = place.fields.iter().map(|(position, _)| *position).collect();
                let value = frame.variables[var].with_field(&path, value);
                self.set(frame, var, value);
            }
            Stmt::Store(element, value) | Stmt::Bin(element, value, _) => {
                self.expr(frame, value);
                self.access(frame, element, true);
            }
            Stmt::Accumulate(_, value, _) => drop(self.expr(frame, value)),
            Stmt::Atomic(atomic) => {
                self.access(frame, &atomic.element, true);
                atomic.operands.iter().for_each(|operand| drop(self.expr(frame, operand)));
                self.set(frame, atomic.result, Known::Nothing);
            }
            Stmt::Collective(collective) => {
                collective.operands.iter().for_each(|operand| drop(self.expr(frame, operand)));
                self.set(
                    frame,
                    collective.result.expect("proofs come before lanes"),
                    Known::Nothing,
                );
            }
            Stmt::Call(call) => {
                let value = self.call(frame, call);
                self.set(frame, call.result.expect("a helper has a result"), value);
            }
            Stmt::If(..) => return self.branch(frame, stmt),
            Stmt::While(condition, body) => self.while_loop(frame, condition, body),
            Stmt::For(steps, body) => self.for_loop(frame, steps, body),
            Stmt::Break => {
                let values = self.tightened(frame, &frame.changes);
                frame.breaks.push(values);
                return false;
            }
            Stmt::Return(value) => {
                let value = value.as_ref().map(|value| self.expr(frame, value));
                frame.results.push(self.knowledge.tightened(&value.unwrap_or_default()));
                return false;
            }
            Stmt::Fail(site, values) => {
                for value in values {
                    self.expr(frame, value);
                }
                self.leave_unproved(frame, *site);
            }
            Stmt::Comment(_) | Stmt::Barrier(_) => {}
            Stmt::Extent(..) | Stmt::Lanes(_) | Stmt::Fault(..) | Stmt::Copy(..) => {
                unreachable!("proofs come before those are made")
            }
        }
        true
    }

    fn tightened(&self, frame: &Frame, variables: &[VarId]) -> Vec<Known> {
        variables.iter().map(|var| self.knowledge.tightened(&frame.variables[*var])).collect()
    }

    fn branch(&mut self, frame: &mut Frame<'a>, stmt: &'a Stmt) -> bool {
        let Stmt::If(condition, then, otherwise) = stmt else { unreachable!("it is a branch") };
        let (sides, truth) = ([otherwise, then], self.expr(frame, condition).truth());
        let [Some(when_false), Some(when_true)] = &truth.0 else {
            return self.block(frame, sides[usize::from(truth.when(true).is_some())]);
        };
        let changes = Vec::from_iter(variables_changed(std::slice::from_ref(stmt)));
        let (before, path) = (frame.values(&changes), self.knowledge.path.clone());
        let (was_certain, exits) = (self.is_certain, frame.exits());
        let mut recorded = [0..0, 0..0];
        let ends = [(0, when_false), (1, when_true)].map(|(side, facts)| {
            frame.restore(&changes, before.iter().cloned());
            (self.knowledge.path, self.is_certain) = (path.clone(), was_certain);
            self.knowledge.assume_all(facts);
            let first = self.accesses.all.len();
            let goes_on = self.block(frame, sides[side]);
            recorded[side] = first..self.accesses.all.len();
            goes_on.then(|| {
                (self.tightened(frame, &changes), std::mem::take(&mut self.knowledge.path))
            })
        });
        self.accesses.keep_certain_on_both(recorded);
        self.is_certain = was_certain && frame.exits() == exits;
        let values;
        (values, self.knowledge.path) = match ends {
            [None, None] => return false,
            [Some(only), None] | [None, Some(only)] => only,
            [Some((a, _)), Some((b, _))] => {
                (a.iter().zip(&b).map(|(a, b)| self.knowledge.either(a, b)).collect(), path)
            }
        };
        frame.restore(&changes, values);
        true
    }

    pub fn access(&mut self, frame: &mut Frame<'a>, element: &'a Element, writes: bool) {
        let (index, array) =
            (self.integer(frame, &element.index), self.array(frame, &element.array));
        if let Some(site) = element.site.filter(|_| index.range.high >= array.len as i128) {
            self.leave_unproved(frame, site);
            let merged = self.program.merged_sites.iter().find(|it| it[0] == site);
            self.merged.extend(array.argument.zip(merged.copied()));
        }
        if let Some(argument) = array.argument {
            let spans =
                index.form.terms.iter().map(|term| self.knowledge.symbol_range(term.0)).collect();
            self.accesses.all.push(SymbolicAccess {
                items: self.accesses.items_here(&self.knowledge, argument),
                fields: element.fields.iter().map(|it| it.0).collect(),
                argument,
                index,
                spans,
                writes,
                // A field alone does not fill its element.
                is_certain: self.is_certain && element.fields.is_empty(),
                frequency: self.frequency,
            });
        }
    }
}
