//! Decides which thread takes which chunk.
//!
//! Each thread starts on a run of its own, so a repeated launch tends to find its data in the same
//! core's cache. Between cores that share no cache, moving it can take longer than the loop.
#![deny(unsafe_code)]

use smallvec::SmallVec;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// The numbers of a job's chunks, as one run for each thread.
pub struct Shares(SmallVec<[Share; 4]>);

struct Share {
    next: AtomicUsize,
    end: usize,
}

impl Shares {
    pub fn new(chunks: usize, threads: usize) -> Self {
        let start = |thread: usize| chunks * thread / threads;
        let share =
            |thread| Share { next: AtomicUsize::new(start(thread)), end: start(thread + 1) };
        Self((0..threads).map(share).collect())
    }

    /// Takes the chunks of the thread's own run, then what is left of the others.
    pub fn take(&self, thread: usize) -> impl Iterator<Item = usize> {
        let (before, from_own) = self.0.split_at(thread);
        from_own.iter().chain(before).flat_map(|share| {
            std::iter::repeat_with(|| share.next.fetch_add(1, Relaxed))
                .take_while(|&chunk| chunk < share.end)
        })
    }

    /// Leaves no chunk to take.
    pub fn abandon(&self) {
        self.0.iter().for_each(|share| share.next.store(share.end, Relaxed));
    }
}

#[cfg(test)]
mod tests {
    use super::Shares;

    #[test]
    fn a_thread_starts_on_its_own_run_and_then_helps() {
        let shares = Shares::new(7, 3);
        assert_eq!(shares.take(0).next(), Some(0));
        assert_eq!(shares.take(1).collect::<Vec<_>>(), [2, 3, 4, 5, 6, 1]);
        assert_eq!(shares.take(2).next(), None);
    }

    #[test]
    fn each_chunk_is_taken_once() {
        for (chunks, threads) in [(1, 1), (2, 5), (1000, 7)] {
            let shares = &Shares::new(chunks, threads);
            let mut taken: Vec<usize> = std::thread::scope(|scope| {
                let spawn = |thread| scope.spawn(move || shares.take(thread).collect::<Vec<_>>());
                let takers: Vec<_> = (0..threads).map(spawn).collect();
                takers.into_iter().flat_map(|taker| taker.join().unwrap()).collect()
            });
            taken.sort_unstable();
            assert_eq!(taken, (0..chunks).collect::<Vec<_>>());
        }
    }

    #[test]
    fn nothing_is_taken_once_abandoned() {
        let shares = Shares::new(8, 2);
        let mut taking = shares.take(1);
        assert_eq!(taking.next(), Some(4));
        shares.abandon();
        assert_eq!(taking.next(), None);
    }
}
