//! Decides which thread takes which chunk.
//!
//! Each thread starts on a run of its own, so a repeated launch tends to find its data in the same
//! core's cache. Between cores that share no cache, moving it can take longer than the loop.
#![deny(unsafe_code)]

use smallvec::SmallVec;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// The numbers of a job's chunks, as one run for each thread.
pub struct Runs(SmallVec<[Run; 4]>);

struct Run {
    next: AtomicUsize,
    end: usize,
}

impl Runs {
    pub fn new(chunks: usize, threads: usize) -> Self {
        let start = |thread: usize| chunks * thread / threads;
        let run = |thread| Run { next: AtomicUsize::new(start(thread)), end: start(thread + 1) };
        Self((0..threads).map(run).collect())
    }

    /// Takes the chunks of the thread's own run, then what is left of the others.
    pub fn take(&self, thread: usize) -> impl Iterator<Item = usize> {
        let (before, from_own) = self.0.split_at(thread);
        from_own.iter().chain(before).flat_map(|run| {
            std::iter::repeat_with(|| run.next.fetch_add(1, Relaxed))
                .take_while(|&chunk| chunk < run.end)
        })
    }

    /// Leaves no chunk to take.
    pub fn abandon(&self) {
        self.0.iter().for_each(|run| run.next.store(run.end, Relaxed));
    }
}

#[cfg(test)]
mod tests {
    use super::Runs;

    #[test]
    fn a_thread_starts_on_its_own_run_and_then_helps() {
        let runs = Runs::new(7, 3);
        assert_eq!(runs.take(0).next(), Some(0));
        assert_eq!(runs.take(1).collect::<Vec<_>>(), [2, 3, 4, 5, 6, 1]);
        assert_eq!(runs.take(2).next(), None);
    }

    #[test]
    fn each_chunk_is_taken_once() {
        for (chunks, threads) in [(1, 1), (2, 5), (1000, 7)] {
            let runs = &Runs::new(chunks, threads);
            let mut taken: Vec<usize> = std::thread::scope(|scope| {
                let spawn = |thread| scope.spawn(move || runs.take(thread).collect::<Vec<_>>());
                let takers: Vec<_> = (0..threads).map(spawn).collect();
                takers.into_iter().flat_map(|taker| taker.join().unwrap()).collect()
            });
            taken.sort_unstable();
            assert_eq!(taken, (0..chunks).collect::<Vec<_>>());
        }
    }

    #[test]
    fn nothing_is_taken_once_abandoned() {
        let runs = Runs::new(8, 2);
        let mut taking = runs.take(1);
        assert_eq!(taking.next(), Some(4));
        runs.abandon();
        assert_eq!(taking.next(), None);
    }
}
