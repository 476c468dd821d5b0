//! Evaluates loops: one round stands for all, from a state that holds at the start of each.
//!
//! Nothing is learnt from a loop's condition having failed, since a fault ends loops too.

use super::evaluate::{Evaluator, Frame};
use super::form::Interval;
use super::value::{Int, Known};
use crate::kernel::table::{Step, Term};
use crate::value::ScalarType;

/// The rounds that a loop is guessed to have if its bounds say little.
const GUESSED_ROUNDS: f64 = 1000.0;

impl Evaluator<'_> {
    pub fn while_loop(
        &mut self,
        frame: &mut Frame,
        condition: &Term,
        changes: &[usize],
        body: &[Step],
    ) {
        self.rounds(frame, changes, GUESSED_ROUNDS, false, |this, frame| {
            let truth = this.term(frame, condition).truth();
            truth.when(true).is_some_and(|facts| {
                this.knowledge.assume_all(facts);
                this.block(frame, body)
            })
        });
    }

    pub fn for_loop(&mut self, frame: &mut Frame, step: &Step) {
        let Step::For { var, bounds, inclusive, from_end, changes, body } = step else { return };
        let ty = frame.function.scalar(frame.function.definition.variables[*var]);
        let (start, end) =
            (self.integer(frame, &bounds[0], ty), self.integer(frame, &bounds[1], ty));
        let stride = bounds
            .get(2)
            .map_or(Some(1), |step| self.integer(frame, step, ScalarType::Usize).range.exact());
        let stride = stride.filter(|stride| *stride > 0);
        let last =
            self.knowledge.sum(&end, -i128::from(!*inclusive), &Int::constant(1)).unwrap_or(end);
        let distance = self.knowledge.difference(&last, &start);
        if distance.high < 0 {
            return;
        }
        let last_round = distance.high / stride.unwrap_or(1);
        let is_rectangular = stride.is_some() && distance.exact().is_some();
        let rounds = if last_round < 1 << 31 { last_round as f64 + 1.0 } else { GUESSED_ROUNDS };
        self.rounds(frame, changes, rounds, is_rectangular, |this, frame| {
            let round = this.knowledge.somewhere_in(Interval::new(0, last_round));
            if is_rectangular {
                this.accesses.takes_all_values(&round);
            }
            let (from, direction) = if *from_end { (&last, -1) } else { (&start, 1) };
            let range =
                Interval::of_type(ty).narrowed(Interval::new(start.range.low, last.range.high));
            let counter = match this.knowledge.sum(from, direction * stride.unwrap_or(1), &round) {
                Some(counter) => Int { range: range.narrowed(counter.range), ..counter },
                None => this.knowledge.somewhere_in(range),
            };
            if !is_rectangular {
                let (small, large) = if *from_end { (&start, &counter) } else { (&counter, &last) };
                this.knowledge.assume_at_most(&small.form, &large.form);
            }
            frame.variables[*var] = Known::Int(counter);
            this.block(frame, body)
        });
    }

    /// Widens the ranges of the variables that the loop changes until a round stays within them.
    fn rounds(
        &mut self,
        frame: &mut Frame,
        changes: &[usize],
        count: f64,
        is_rectangular: bool,
        round: impl Fn(&mut Self, &mut Frame) -> bool,
    ) {
        let range_of =
            |this: &Self, value: &Known| value.int().map(|int| this.knowledge.range(int));
        let mut ranges: Vec<_> =
            changes.iter().map(|var| range_of(self, &frame.variables[*var])).collect();
        let (before, path) = (frame.variables.clone(), self.knowledge.path.clone());
        let (outer_breaks, results) = (std::mem::take(&mut frame.breaks), frame.results.len());
        let (was_certain, weight, cost, accesses) =
            (self.is_certain, self.weight, self.cost, self.accesses.all.len());
        loop {
            for (var, range) in changes.iter().zip(&ranges) {
                let value = range.map(|range| Known::Int(self.knowledge.somewhere_in(range)));
                frame.variables[*var] = value.unwrap_or_default();
            }
            (self.is_certain, self.weight, self.cost) =
                (was_certain && is_rectangular, weight * count, cost);
            let mut widened = false;
            if round(self, frame) {
                for (var, range) in changes.iter().zip(&mut ranges) {
                    let Some(range) = range else { continue };
                    let limits = Interval::of_type(
                        frame.function.scalar(frame.function.definition.variables[*var]),
                    );
                    let reached = range_of(self, &frame.variables[*var]).unwrap_or(limits);
                    let low = if reached.low < range.low { limits.low } else { range.low };
                    let high = if reached.high > range.high { limits.high } else { range.high };
                    widened |= std::mem::replace(range, Interval::new(low, high))
                        != Interval::new(low, high);
                }
            }
            (frame.variables, self.knowledge.path) = (before.clone(), path.clone());
            if !widened || self.fuel == 0 {
                break;
            }
            frame.breaks.clear();
            frame.results.truncate(results);
            self.accesses.all.truncate(accesses);
        }
        let breaks = std::mem::replace(&mut frame.breaks, outer_breaks);
        let returns = frame.results.len() > results;
        if returns || !breaks.is_empty() {
            self.accesses.all[accesses..].iter_mut().for_each(|access| access.is_certain = false);
        }
        (self.is_certain, self.weight) = (was_certain && !returns, weight);
        for (var, range) in changes.iter().zip(ranges) {
            let mut at_breaks = breaks.iter().map(|variables| variables[*var].int());
            let range = range
                .and_then(|range| at_breaks.try_fold(range, |all, int| Some(all.hull(int?.range))));
            let value = range.map(|range| Known::Int(self.knowledge.somewhere_in(range)));
            self.set(frame, *var, value.unwrap_or_default());
        }
    }
}
