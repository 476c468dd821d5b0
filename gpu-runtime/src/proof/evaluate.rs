//! Runs the statements of an access table.

use super::access::{Access, Accesses};
use super::form::Interval;
use super::knowledge::Knowledge;
use super::value::{Int, Known};
use super::{Proof, Question};
use crate::kernel::table::{Source, Step, Term};
use crate::kernel::{Function, Instance};
use crate::range::per_dimension;
use std::collections::BTreeSet;

/// The most terms and statements that one proof evaluates.
const FUEL: usize = 200_000;

pub struct Evaluator<'a> {
    pub instance: &'a Instance,
    pub question: &'a Question<'a>,
    pub knowledge: Knowledge,
    pub ids: Ids,
    pub accesses: Accesses,
    pub unproved: BTreeSet<usize>,
    pub allows_fast: bool,
    /// Whether every work-item, in every round of the enclosing loops, reaches this point.
    pub is_certain: bool,
    /// A guess at how often a work-item reaches this point.
    pub weight: f64,
    pub cost: f64,
    pub fuel: usize,
}

pub struct Ids {
    pub global: [Int; 3],
    pub local: [Int; 3],
    pub group: [Int; 3],
    pub pass: Int,
}

/// One call of a function.
pub struct Frame {
    pub function: &'static Function,
    pub first_site: usize,
    /// Whether the fast variants leave out the provable checks here.
    pub is_fast: bool,
    pub variables: Vec<Known>,
    pub arrays: Vec<Array>,
    /// The variables at each `break` of the innermost loop.
    pub breaks: Vec<Vec<Known>>,
    pub results: Vec<Known>,
}

#[derive(Clone, Copy)]
pub struct Array {
    /// Its number, if it is one of the launch's arguments.
    pub argument: Option<usize>,
    pub len: usize,
}

impl Frame {
    pub fn array(&self, source: &Source) -> Array {
        match source {
            Source::Param(id) => self.arrays[*id],
            Source::Value(slot) => Array { argument: None, len: self.function.types[*slot].len() },
        }
    }

    /// The ways out that have been seen, to tell whether a block has any.
    pub fn exits(&self) -> usize {
        self.breaks.len() + self.results.len()
    }
}

pub fn prove(instance: &Instance, question: &Question) -> Option<Proof> {
    let mut knowledge = Knowledge::default();
    let ids = Ids::new(&mut knowledge, question, instance.is_grouped());
    let mut evaluator = Evaluator {
        instance,
        question,
        accesses: Accesses::new(&knowledge, if instance.is_grouped() { &[] } else { &ids.global }),
        knowledge,
        ids,
        unproved: BTreeSet::new(),
        allows_fast: true,
        is_certain: true,
        weight: 1.0,
        cost: 1.0,
        fuel: FUEL,
    };
    let (main, mut words) = (instance.main(), question.words);
    let values =
        main.values().map(|(param, _)| Knowledge::exactly(&main.types[param.slot], &mut words));
    let arrays = instance.arrays.iter().enumerate().map(|(id, array)| match array.local_len {
        Some(len) => Array { argument: None, len },
        None => Array { argument: Some(id), len: question.lens[id] },
    });
    evaluator.function(main, true, values.collect(), arrays.collect());
    let Evaluator { accesses, unproved, allows_fast, cost, fuel, .. } = evaluator;
    let (footprints, is_disjoint) = accesses.conclude(instance, question.lens);
    let unproved = unproved.into_iter().collect();
    (fuel > 0).then_some(Proof { allows_fast, is_disjoint, unproved, footprints, cost })
}

impl Ids {
    fn new(knowledge: &mut Knowledge, question: &Question, is_grouped: bool) -> Self {
        let Question { tile, passes, .. } = question;
        let sizes = if is_grouped { question.group } else { [1; 3] };
        let mut between = |start: usize, end: usize| {
            knowledge.somewhere_in(Interval::new(start as i128, end as i128 - 1))
        };
        let pass = between(passes.start, passes.end);
        let group =
            [2, 1, 0].map(|it| between(tile.start[it] / sizes[it], tile.end[it] / sizes[it]));
        let group = [2, 1, 0].map(|it| group[it].clone());
        let local = sizes.map(|size| between(0, size));
        let global = per_dimension(|it| {
            let exact = knowledge.sum(&local[it], sizes[it] as i128, &group[it]);
            knowledge.wrapped(exact, crate::value::ScalarType::Usize)
        });
        Self { global, local, group, pass }
    }
}

impl Evaluator<'_> {
    /// Takes a unit of fuel, or says that there is none.
    pub fn spend(&mut self) -> bool {
        self.cost += self.weight;
        self.fuel = self.fuel.saturating_sub(1);
        self.fuel > 0
    }

    /// Notes that a site might fault.
    pub fn doubt(&mut self, frame: &Frame, site: usize) {
        let it = &frame.function.definition.sites[site];
        if frame.function.can_fault(it) {
            self.unproved.insert(frame.first_site + site);
            self.allows_fast &= !(it.provable && frame.is_fast);
        }
    }

    fn function(
        &mut self,
        function: &'static Function,
        is_fast: bool,
        values: Vec<Known>,
        arrays: Vec<Array>,
    ) -> Known {
        let mut frame = Frame {
            function,
            first_site: self.instance.first_site(function),
            is_fast,
            variables: vec![Known::Nothing; function.definition.variables.len()],
            arrays,
            breaks: Vec::new(),
            results: Vec::new(),
        };
        for ((_, var), value) in function.values().zip(values) {
            self.set(&mut frame, var, value);
        }
        let (path, was_certain) = (self.knowledge.path.clone(), self.is_certain);
        self.block(&mut frame, function.definition.table);
        (self.knowledge.path, self.is_certain) = (path, was_certain);
        let results = frame.results.into_iter();
        results.reduce(|a, b| self.knowledge.either(&a, &b)).unwrap_or_default()
    }

    /// An unknown integer gets a symbol, so that later conditions can say something of it.
    pub fn set(&mut self, frame: &mut Frame, var: usize, value: Known) {
        frame.variables[var] = match value {
            Known::Nothing => {
                let function = frame.function;
                self.knowledge.any(function.types[function.definition.variables[var]].scalar())
            }
            value => value,
        };
    }

    /// Returns whether the end of the block can be reached.
    pub fn block(&mut self, frame: &mut Frame, steps: &[Step]) -> bool {
        steps.iter().all(|step| self.spend() && self.step(frame, step))
    }

    fn step(&mut self, frame: &mut Frame, step: &Step) -> bool {
        match step {
            Step::Set(var, path, term) => {
                let value = self.term(frame, term);
                let value = frame.variables[*var].with_field(path, value);
                self.set(frame, *var, value);
            }
            Step::Store(element, value) => {
                self.term(frame, value);
                self.access(frame, element, true);
            }
            Step::Evaluate(term) => drop(self.term(frame, term)),
            Step::Call { result, callee, values, arrays } => {
                let values = values.iter().map(|value| self.term(frame, value)).collect();
                let arrays = arrays.iter().map(|array| frame.array(array)).collect();
                let is_fast = frame.is_fast && frame.function.definition.provable_calls[*callee];
                let value = self.function(frame.function.callees[*callee], is_fast, values, arrays);
                self.set(frame, *result, value);
            }
            Step::If(condition, then, otherwise) => {
                return self.branch(frame, condition, [otherwise, then]);
            }
            Step::While { condition, changes, body } => {
                self.while_loop(frame, condition, changes, body)
            }
            Step::For { .. } => self.for_loop(frame, step),
            Step::Break => {
                frame.breaks.push(self.tightened(frame));
                return false;
            }
            Step::Return(term) => {
                let value = self.term(frame, term);
                frame.results.push(self.knowledge.tightened(&value));
                return false;
            }
            Step::Fail(site) => self.doubt(frame, *site),
        }
        true
    }

    pub fn tightened(&mut self, frame: &Frame) -> Vec<Known> {
        self.fuel = self.fuel.saturating_sub(frame.variables.len() / 8);
        frame.variables.iter().map(|value| self.knowledge.tightened(value)).collect()
    }

    /// `sides` are the blocks for `false` and for `true`.
    fn branch(&mut self, frame: &mut Frame, condition: &Term, sides: [&[Step]; 2]) -> bool {
        let truth = self.term(frame, condition).truth();
        let [Some(when_false), Some(when_true)] = &truth.0 else {
            return self.block(frame, sides[usize::from(truth.when(true).is_some())]);
        };
        let (before, path) = (frame.variables.clone(), self.knowledge.path.clone());
        let (was_certain, exits) = (self.is_certain, frame.exits());
        let mut recorded = [0..0, 0..0];
        let ends = [(0, when_false), (1, when_true)].map(|(side, facts)| {
            (frame.variables, self.knowledge.path) = (before.clone(), path.clone());
            self.is_certain = was_certain;
            self.knowledge.assume_all(facts);
            let first = self.accesses.all.len();
            let goes_on = self.block(frame, sides[side]);
            recorded[side] = first..self.accesses.all.len();
            goes_on.then(|| (self.tightened(frame), std::mem::take(&mut self.knowledge.path)))
        });
        self.accesses.keep_certain_on_both(recorded);
        self.is_certain = was_certain && frame.exits() == exits;
        (frame.variables, self.knowledge.path) = match ends {
            [None, None] => return false,
            [Some(only), None] | [None, Some(only)] => only,
            [Some((a, _)), Some((b, _))] => {
                (a.iter().zip(&b).map(|(a, b)| self.knowledge.either(a, b)).collect(), path)
            }
        };
        true
    }

    pub fn access(
        &mut self,
        frame: &mut Frame,
        element: &crate::kernel::table::Element,
        writes: bool,
    ) {
        let index = self.integer(frame, &element.index, crate::value::ScalarType::Usize);
        let array = frame.array(&element.array);
        if index.range.high >= array.len as i128 {
            self.doubt(frame, element.site);
        }
        if let Some(argument) = array.argument {
            let spans =
                index.form.terms.iter().map(|term| self.knowledge.symbol_range(term.0)).collect();
            self.accesses.all.push(Access {
                argument,
                index,
                spans,
                writes,
                is_certain: self.is_certain,
            });
        }
    }
}
