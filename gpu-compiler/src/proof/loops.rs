//! Evaluates loops: one iteration stands for all, from a state that holds at the start of each.
//!
//! Nothing is learnt from a loop's condition having failed, since a fault ends loops too. A short
//! loop with a check still unproved is also followed iteration by iteration, as the halving stride of a
//! tree reduction needs.

use super::evaluate::{Evaluator, Frame};
use super::expr::scalar;
use super::value::{Int, Known};
use crate::analysis::Interval;
use crate::ir::{Block, Expr, Order, Steps, VarId, each_stmt, variables_changed};

/// The iterations that a loop is guessed to have if its bounds say little.
const GUESSED_ITERATIONS: f64 = 1000.0;
/// The most iterations that are followed one by one.
const MOST_FOLLOWED_ITERATIONS: i128 = 64;

/// What comes of following one iteration.
enum Iteration {
    GoesOn,
    WasPastTheEnd,
    /// Whether it runs differs between work-items, or is not known.
    Unknown,
}

/// How many iterations a loop has, and whether every work-item has them all.
struct Count {
    guess: f64,
    is_rectangular: bool,
}

/// Those of a loop's changing variables that it may compute from such variables.
fn self_dependent(body: &Block, changes: &[VarId]) -> Vec<VarId> {
    let (mut sources, mut found) = (changes.to_vec(), Vec::new());
    each_stmt(body, &mut |stmt| {
        if stmt.exprs().iter().any(|it| it.reads_any(&sources)) {
            found.extend(stmt.assigns());
            sources.extend(stmt.declares());
        }
    });
    found
}

impl<'a> Evaluator<'a> {
    pub fn while_loop(&mut self, frame: &mut Frame<'a>, condition: &'a Expr, body: &'a Block) {
        let any_iteration = |this: &mut Self, frame: &mut Frame<'a>| {
            let truth = this.expr(frame, condition).truth();
            truth.when(true).is_some_and(|facts| {
                this.knowledge.assume_all(facts);
                this.block(frame, body)
            })
        };
        let one_iteration =
            |this: &mut Self, frame: &mut Frame<'a>, _| match this.expr(frame, condition).truth().0
            {
                [None, Some(_)] if this.block(frame, body) => Iteration::GoesOn,
                [Some(_), Some(_)] => Iteration::Unknown,
                _ => Iteration::WasPastTheEnd,
            };
        self.any_loop(
            frame,
            body,
            Count { guess: GUESSED_ITERATIONS, is_rectangular: false },
            any_iteration,
            one_iteration,
        );
    }

    pub fn for_loop(&mut self, frame: &mut Frame<'a>, steps: &'a Steps, body: &'a Block) {
        let (ty, from_end) = (scalar(steps.start.ty), steps.order == Order::Down);
        let (start, end) = (self.integer(frame, &steps.start), self.integer(frame, &steps.end));
        let stride =
            steps.step.as_ref().map_or(Some(1), |step| self.integer(frame, step).range.exact());
        let stride = stride.filter(|stride| *stride > 0);
        let last = self
            .knowledge
            .sum(&end, -i128::from(!steps.inclusive), &Int::constant(1))
            .unwrap_or(end);
        let distance = self.knowledge.difference(&last, &start);
        if distance.high < 0 {
            return;
        }
        let last_iteration = distance.high / stride.unwrap_or(1);
        let is_rectangular = stride.is_some() && distance.exact().is_some();
        let guess =
            if last_iteration < 1 << 31 { last_iteration as f64 + 1.0 } else { GUESSED_ITERATIONS };
        let run = |this: &mut Self, frame: &mut Frame<'a>, iteration: &Int| {
            let (from, direction) = if from_end { (&last, -1) } else { (&start, 1) };
            let range =
                Interval::of_type(ty).narrowed(Interval::new(start.range.low, last.range.high));
            let counter = match this.knowledge.sum(from, direction * stride.unwrap_or(1), iteration)
            {
                Some(counter) => Int { range: range.narrowed(counter.range), ..counter },
                None => this.knowledge.somewhere_in(range),
            };
            if !is_rectangular {
                let (small, large) = if from_end { (&start, &counter) } else { (&counter, &last) };
                this.knowledge.assume_at_most(&small.form, &large.form);
            }
            frame.variables[steps.var] = Known::Int(counter);
            this.block(frame, body)
        };
        let any_iteration = |this: &mut Self, frame: &mut Frame<'a>| {
            let iteration = this.knowledge.somewhere_in(Interval::new(0, last_iteration));
            if is_rectangular {
                this.accesses.takes_all_values(&iteration);
            }
            run(this, frame, &iteration)
        };
        let one_iteration = |this: &mut Self, frame: &mut Frame<'a>, number: i128| {
            let iteration =
                if steps.order == Order::DownToStart { last_iteration - number } else { number };
            match is_rectangular && last_iteration < MOST_FOLLOWED_ITERATIONS {
                false => Iteration::Unknown,
                true if number <= last_iteration && run(this, frame, &Int::constant(iteration)) => {
                    Iteration::GoesOn
                }
                true => Iteration::WasPastTheEnd,
            }
        };
        self.any_loop(frame, body, Count { guess, is_rectangular }, any_iteration, one_iteration);
    }

    fn any_loop(
        &mut self,
        frame: &mut Frame<'a>,
        body: &Block,
        count: Count,
        any_iteration: impl Fn(&mut Self, &mut Frame<'a>) -> bool,
        one_iteration: impl Fn(&mut Self, &mut Frame<'a>, i128) -> Iteration,
    ) {
        let changes = Vec::from_iter(variables_changed(body));
        let outer = (
            std::mem::replace(&mut frame.changes, changes.clone()),
            std::mem::take(&mut frame.breaks),
        );
        let (before, earlier) = (frame.values(&changes), std::mem::take(&mut self.unproved));
        self.all_iterations(frame, count, self_dependent(body, &changes), any_iteration);
        if self.unproved.iter().any(|(_, is_lacking)| *is_lacking) && self.spare_fuel > 0 {
            let after = frame.values(&changes);
            frame.restore(&changes, before);
            self.iteration_by_iteration(frame, one_iteration);
            frame.restore(&changes, after);
        }
        self.unproved.extend(earlier);
        (frame.changes, frame.breaks) = outer;
    }

    /// Proves the sites that fault in no single iteration. All else that those show is forgotten.
    fn iteration_by_iteration(
        &mut self,
        frame: &mut Frame<'a>,
        one_iteration: impl Fn(&mut Self, &mut Frame<'a>, i128) -> Iteration,
    ) {
        let (unproved, path) = (std::mem::take(&mut self.unproved), self.knowledge.path.clone());
        let (was_certain, cost, fuel) = (self.is_certain, self.cost, self.fuel);
        let (accesses, results) = (self.accesses.all.len(), frame.results.len());
        // An inner loop may follow its iterations too, with what this one leaves.
        let lent = self.spare_fuel.div_ceil(2);
        (self.fuel, self.spare_fuel) = (lent, self.spare_fuel - lent);
        let last = (0..=MOST_FOLLOWED_ITERATIONS)
            .map(|number| one_iteration(self, frame, number))
            .find(|it| !matches!(it, Iteration::GoesOn));
        match matches!(last, Some(Iteration::WasPastTheEnd)) && self.fuel > 0 {
            true => self.unproved.retain(|it| unproved.contains(it)),
            false => self.unproved = unproved,
        }
        self.spare_fuel += self.fuel;
        (self.knowledge.path, self.is_certain, self.cost, self.fuel) =
            (path, was_certain, cost, fuel);
        self.accesses.all.truncate(accesses);
        frame.results.truncate(results);
    }

    /// Widens the ranges of the variables that the loop changes until an iteration stays within them.
    /// One that is not `growing` first gets just the values that it has been given.
    fn all_iterations(
        &mut self,
        frame: &mut Frame<'a>,
        count: Count,
        mut growing: Vec<VarId>,
        iteration: impl Fn(&mut Self, &mut Frame<'a>) -> bool,
    ) {
        let changes = frame.changes.clone();
        let range_of =
            |this: &Self, value: &Known| value.int().map(|int| this.knowledge.range(int));
        let mut ranges: Vec<_> =
            changes.iter().map(|var| range_of(self, &frame.variables[*var])).collect();
        let (path, results) = (self.knowledge.path.clone(), frame.results.len());
        let (was_certain, frequency, cost, accesses) =
            (self.is_certain, self.frequency, self.cost, self.accesses.all.len());
        loop {
            for (var, range) in changes.iter().zip(&ranges) {
                let value = range.map(|range| Known::Int(self.knowledge.somewhere_in(range)));
                frame.variables[*var] = value.unwrap_or_default();
            }
            (self.is_certain, self.frequency, self.cost) =
                (was_certain && count.is_rectangular, frequency * count.guess, cost);
            let mut widened = false;
            if iteration(self, frame) {
                for (var, range) in changes.iter().zip(&mut ranges) {
                    let Some(range) = range else { continue };
                    let limits = Interval::of_type(scalar(frame.function.variables[*var].ty));
                    let reached = range_of(self, &frame.variables[*var]).unwrap_or(limits);
                    let bounds = if growing.contains(var) { limits } else { reached };
                    let low = if reached.low < range.low { bounds.low } else { range.low };
                    let high = if reached.high > range.high { bounds.high } else { range.high };
                    widened |= std::mem::replace(range, Interval::new(low, high))
                        != Interval::new(low, high);
                }
            }
            self.knowledge.path = path.clone();
            if !widened || self.fuel == 0 {
                break;
            }
            growing.clone_from(&changes);
            frame.breaks.clear();
            frame.results.truncate(results);
            self.accesses.all.truncate(accesses);
        }
        let (breaks, returns) = (std::mem::take(&mut frame.breaks), frame.results.len() > results);
        if returns || !breaks.is_empty() {
            self.accesses.all[accesses..].iter_mut().for_each(|access| access.is_certain = false);
        }
        (self.is_certain, self.frequency) = (was_certain && !returns, frequency);
        for (position, (var, range)) in changes.iter().zip(ranges).enumerate() {
            let mut at_breaks = breaks.iter().map(|values| values[position].int());
            let range = range
                .and_then(|range| at_breaks.try_fold(range, |all, int| Some(all.hull(int?.range))));
            let value = range.map(|range| Known::Int(self.knowledge.somewhere_in(range)));
            self.set(frame, *var, value.unwrap_or_default());
        }
    }
}
