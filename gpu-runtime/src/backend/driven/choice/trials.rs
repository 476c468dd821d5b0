//! Finds the fastest of some candidates in few runs: each has one, and those with a chance another.

/// A candidate this much slower than the best is not given a second try.
const HOPELESS: f64 = 1.3;
/// A later candidate must be this much faster than an earlier one to win.
const CLEAR_WIN: f64 = 0.98;
/// After this many the best so far wins, once each has run.
const MOST_TRIALS: usize = 10;

pub struct Trials<T> {
    /// The best guess first.
    candidates: Vec<Candidate<T>>,
    /// Whether the first run of each looks slow.
    starts_slowly: bool,
}

struct Candidate<T> {
    it: T,
    best_time: f64,
    runs: usize,
}

impl<T: Copy + PartialEq> Trials<T> {
    pub fn new(candidates: Vec<T>, starts_slowly: bool) -> Self {
        let untried = |it| Candidate { it, best_time: f64::INFINITY, runs: 0 };
        Self { candidates: candidates.into_iter().map(untried).collect(), starts_slowly }
    }

    /// The candidate to run, and whether that is a trial. If not, it has won.
    pub fn next(&self) -> (T, bool) {
        let all = &self.candidates;
        let best = all.iter().fold(&all[0], |best, next| {
            if next.best_time < best.best_time * CLEAR_WIN { next } else { best }
        });
        // The very first run also pays for cold memory, so the best guess always runs again.
        let has_a_chance = |it: &Candidate<T>| {
            it.it == all[0].it || self.starts_slowly || it.best_time <= best.best_time * HOPELESS
        };
        let may_repeat = all.iter().map(|it| it.runs).sum::<usize>() < MOST_TRIALS;
        let again = || all.iter().find(|it| may_repeat && it.runs == 1 && has_a_chance(it));
        let next = all.iter().find(|it| it.runs == 0).or_else(again).filter(|_| all.len() > 1);
        (next.unwrap_or(best).it, next.is_some())
    }

    /// Takes a candidate's time, and gives the winner if that decides it.
    pub fn record(&mut self, candidate: T, time: f64) -> Option<T> {
        let ran = self.candidates.iter_mut().find(|it| it.it == candidate)?;
        (ran.best_time, ran.runs) = (ran.best_time.min(time), ran.runs + 1);
        let (winner, false) = self.next() else { return None };
        self.candidates.retain(|it| it.it == winner);
        Some(winner)
    }
}

#[cfg(test)]
mod tests {
    use super::Trials;

    /// Who runs if each candidate takes the times listed, and who wins.
    fn tried(times: &[[f64; 2]], starts_slowly: bool) -> (Vec<usize>, usize) {
        let (mut trials, mut ran) =
            (Trials::new((0..times.len()).collect(), starts_slowly), vec![]);
        while let (next, true) = trials.next() {
            trials.record(next, times[next][usize::from(ran.contains(&next))]);
            ran.push(next);
        }
        (ran, trials.next().0)
    }

    #[test]
    fn the_fastest_wins_and_the_hopeless_run_once() {
        assert_eq!(tried(&[[9.0, 2.0], [5.0, 5.0], [1.5, 1.4]], false), (vec![0, 1, 2, 0, 2], 2));
    }

    #[test]
    fn a_slow_first_run_is_forgiven_where_it_includes_a_compilation() {
        assert_eq!(tried(&[[9.0, 2.0], [50.0, 1.0]], true), (vec![0, 1, 0, 1], 1));
    }

    #[test]
    fn a_close_race_ends_after_ten_launches_and_noise_does_not_unseat_the_best_guess() {
        let times = [[1.0; 2], [0.99; 2], [1.0; 2], [1.0; 2], [1.0; 2], [1.0; 2]];
        assert_eq!(tried(&times, false), (vec![0, 1, 2, 3, 4, 5, 0, 1, 2, 3], 0));
    }
}
