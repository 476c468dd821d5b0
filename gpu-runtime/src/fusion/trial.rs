//! Finds in few executions whether a fused step is faster than the steps that it stands for.
#![deny(unsafe_code)]

use std::time::Duration;

/// A side that is this much slower than the other need not wait for its autotuners.
const HOPELESS: f64 = 1.5;
/// The fused side wins unless it is this much slower, since it takes fewer launches and less memory.
const CLEAR_LOSS: f64 = 1.03;
/// The runs that each side gets once its autotuners have settled, and the most that it gets in all.
const SAMPLES: usize = 2;
const MOST_RUNS: usize = 16;

#[derive(Clone, Default)]
pub struct Trial {
    /// The unfused one first.
    sides: [Side; 2],
}

#[derive(Clone, Default)]
struct Side {
    best: Option<Duration>,
    runs: usize,
    settled_runs: usize,
}

impl Trial {
    /// Whether the fused side is to be timed next, or `None` if the leader has won. Where a kernel
    /// `starts_slowly`, an autotuner's trial includes a compilation.
    pub fn next(&self, starts_slowly: bool) -> Option<bool> {
        let side = |is_fused: bool| &self.sides[usize::from(is_fused)];
        if let Some(untried) = [false, true].into_iter().find(|it| side(*it).runs < SAMPLES) {
            return Some(untried);
        }
        // The leader can only get faster.
        let is_fused = !self.does_fused_lead();
        let (behind, leader) = (side(is_fused), side(!is_fused));
        let is_hopeless = behind.best > leader.best.map(|it| it.mul_f64(HOPELESS))
            && (behind.settled_runs > 0 || !starts_slowly);
        (behind.settled_runs < SAMPLES && behind.runs < MOST_RUNS && !is_hopeless)
            .then_some(is_fused)
    }

    /// A run `is_settled` if later ones will have the same variants.
    pub fn record(&mut self, is_fused: bool, time: Duration, is_settled: bool) {
        let side = &mut self.sides[usize::from(is_fused)];
        side.best = Some(side.best.map_or(time, |best| best.min(time)));
        side.runs += 1;
        side.settled_runs += usize::from(is_settled);
    }

    pub fn does_fused_lead(&self) -> bool {
        let [unfused, fused] = &self.sides;
        fused.best.zip(unfused.best).is_some_and(|(own, other)| own <= other.mul_f64(CLEAR_LOSS))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Who runs if each side takes the times listed, and settles at the last. Then who wins.
    fn tried(times: [&[u64]; 2], starts_slowly: bool) -> (String, bool) {
        let (mut trial, mut ran) = (Trial::default(), String::new());
        while let Some(is_fused) = trial.next(starts_slowly) {
            let (own, letter) = (times[usize::from(is_fused)], if is_fused { 'f' } else { 'u' });
            let run = ran.matches(letter).count().min(own.len() - 1);
            trial.record(is_fused, Duration::from_millis(own[run]), run == own.len() - 1);
            ran.push(letter);
        }
        (ran, trial.does_fused_lead())
    }

    #[test]
    fn a_hopeless_side_is_not_tuned() {
        assert_eq!(tried([&[90, 90, 90, 80], &[40, 30, 20]], false), ("uuff".into(), true));
        assert_eq!(tried([&[10], &[40, 30, 30, 30]], false), ("uuff".into(), false));
    }

    #[test]
    fn a_close_race_waits_for_both_autotuners() {
        assert_eq!(tried([&[12, 12, 12, 8], &[14, 14, 10]], false), ("uufffuuf".into(), false));
    }

    #[test]
    fn compilations_do_not_make_a_side_hopeless() {
        assert_eq!(tried([&[10], &[500, 500, 5]], true), ("uufff".into(), true));
    }
}
