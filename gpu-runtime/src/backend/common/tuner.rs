//! Finds the fastest way to run a kernel by timing the user's own launches.
//!
//! All candidates give the same bits, so each launch runs once, with the next candidate to try.
//! Those few launches are waited for.
#![deny(unsafe_code)]

use super::disk_cache::CACHE;
use crate::backend::Job;

/// A candidate this much slower than the best is not given a second try.
const HOPELESS: f64 = 1.3;
/// A later candidate must be this much faster than an earlier one to win.
const CLEAR_WIN: f64 = 0.98;

/// After this many the best so far wins, once each has run.
const MOST_TRIALS: usize = 10;

/// Launches of one program that are alike within factors of two share a winner.
pub type ContestKey = (u64, [u32; 6]);

#[derive(Default)]
pub struct Tuner {
    contests: Vec<(ContestKey, Contest)>,
}

#[derive(Default)]
pub struct Contest {
    /// The best time for a unit of work of each candidate that has run.
    times: Vec<f64>,
    /// Counts through the candidates twice.
    turn: usize,
    trials: usize,

    winner: Option<usize>,
}

/// `candidates` is any number that tells this list of candidates from others.
pub fn class(job: &Job, program: u64, candidates: u32) -> ContestKey {
    let [width, height, depth] = job.tile.size().map(usize::ilog2);
    let group = job.group.map_or(0, |group| group[0] + 1024 * group[1]);
    (program, [width, height, depth, job.proof.cost.log2() as u32, group as u32, candidates])
}

fn key((program, sizes): ContestKey) -> String {
    format!("winner of {program:x} for {sizes:?}")
}

impl Tuner {
    /// Which candidate to run, and whether to time it.
    pub fn pick(&mut self, class: ContestKey, count: usize) -> (usize, bool) {
        self.contest(class, count).pick(count)
    }

    /// Takes the time of the candidate that was picked.
    pub fn record(&mut self, class: ContestKey, time: f64, count: usize, compiles_late: bool) {
        if let Some(winner) = self.contest(class, count).record(time, count, compiles_late) {
            CACHE.store(&key(class), &[winner as u8]);
        }
    }

    fn contest(&mut self, class: ContestKey, count: usize) -> &mut Contest {
        let position = self.contests.iter().position(|it| it.0 == class).unwrap_or_else(|| {
            let winner =
                CACHE.load(&key(class)).and_then(|it| it.first().copied()).map(usize::from);
            let contest = Contest { winner: winner.filter(|it| *it < count), ..Contest::default() };
            self.contests.push((class, contest));
            self.contests.len() - 1
        });
        &mut self.contests[position].1
    }
}

impl Contest {
    /// Which of `count` candidates to run, and whether to time it.
    pub fn pick(&self, count: usize) -> (usize, bool) {
        self.winner.map_or((self.turn % count, true), |winner| (winner, false))
    }

    fn best(&self) -> usize {
        let better = |best: usize, next: usize| {
            if self.times[next] < self.times[best] * CLEAR_WIN { next } else { best }
        };
        (0..self.times.len()).fold(0, better)
    }

    /// Takes the time of the candidate that was picked, and gives the winner if that decides it. A
    /// driver that `compiles_late` makes the first run of each look slow.
    pub fn record(&mut self, time: f64, count: usize, compiles_late: bool) -> Option<usize> {
        match self.times.get_mut(self.turn % count) {
            Some(best) => *best = best.min(time),
            None => self.times.push(time),
        }
        (self.turn, self.trials) = (self.turn + 1, self.trials + 1);
        // The very first run also pays for cold memory, so the best guess always runs again.
        while !compiles_late
            && (count + 1..2 * count).contains(&self.turn)
            && self.times[self.turn % count] > self.times[self.best()] * HOPELESS
        {
            self.turn += 1;
        }
        if self.turn == 2 * count || (self.turn >= count && self.trials >= MOST_TRIALS) {
            self.winner = Some(self.best());
        }
        self.winner
    }
}

#[cfg(test)]
mod tests {
    use super::Contest;

    /// Runs a contest in which each candidate takes the times listed, and returns who ran.
    fn contest(times: &[[f64; 2]], compiles_late: bool) -> (Vec<usize>, usize) {
        let (mut contest, mut ran) = (Contest::default(), Vec::new());
        while contest.winner.is_none() {
            let candidate = contest.turn % times.len();
            ran.push(candidate);
            contest.record(
                times[candidate][contest.turn / times.len()],
                times.len(),
                compiles_late,
            );
        }
        (ran, contest.best())
    }

    #[test]
    fn the_fastest_wins_and_the_hopeless_run_once() {
        assert_eq!(contest(&[[9.0, 2.0], [5.0, 5.0], [1.5, 1.4]], false), (vec![0, 1, 2, 0, 2], 2));
    }

    #[test]
    fn a_slow_first_run_is_forgiven_where_it_includes_a_compilation() {
        assert_eq!(contest(&[[9.0, 2.0], [50.0, 1.0]], true), (vec![0, 1, 0, 1], 1));
    }

    #[test]
    fn a_close_contest_ends_after_ten_launches() {
        assert_eq!(contest(&[[1.0; 2]; 6], false).0, [0, 1, 2, 3, 4, 5, 0, 1, 2, 3]);
    }

    #[test]
    fn noise_does_not_unseat_the_best_guess() {
        assert_eq!(contest(&[[1.0, 1.0], [0.99, 0.995]], false).1, 0);
    }
}
