//! Times a kernel's fast bodies on its own launches, since only that shows whether lanes pay.
//!
//! A candidate is a position among [`ChosenBodies::interleaved`], or their count for no lanes.
//! The first is the best guess, which a first launch runs. Now and then a class of launches has a
//! series of trials: of its leader, and then of each candidate. One that falls behind the leader's
//! time is cut short, so a trial takes about twice as long at most.
#![deny(unsafe_code)]

use super::choice::ChosenBodies;
use crate::backend::Job;
use crate::kernel::PerInstance;
use std::sync::Mutex;
use std::time::Instant;

/// A candidate with fewer lanes than the leader must take less than this share of its time.
const MARGIN: f64 = 0.85;
/// Series start at a class's first launch, then at the powers of four from this one on.
const SECOND_SERIES: u64 = 64;
/// The most launches from one series to the next.
const LONGEST_PERIOD: u64 = 1024;

/// No lock is waited for, since a forked child may have inherited it locked.
static RECORDS: PerInstance<Mutex<Vec<Record>>> = PerInstance::new();

/// Launches that are alike: the number of interleaved bodies, the lanes of the first, the threads,
/// and the logarithms of the items and of their cost.
type Class = (usize, [usize; 2], usize, [Option<u32>; 2]);

#[derive(Clone, Copy, Default)]
struct Record {
    class: Class,
    launches: u64,
    leader: usize,
    /// The leader's least time in this series, in seconds for each unit of the proof's cost.
    pace: f64,
}

impl Record {
    /// How many launches ago the last series started.
    fn series_age(&self) -> u64 {
        match self.launches {
            0..SECOND_SERIES => self.launches,
            SECOND_SERIES..LONGEST_PERIOD => self.launches - 4u64.pow(self.launches.ilog(4)),
            _ => self.launches % LONGEST_PERIOD,
        }
    }

    /// The candidate that the next launch is a trial of.
    fn on_trial(&self) -> Option<usize> {
        let Some(candidate) = self.series_age().checked_sub(1) else { return Some(self.leader) };
        Some(candidate as usize).filter(|it| *it <= self.class.0)
    }

    /// Counts the next launch, which had this pace.
    fn note(&mut self, pace: f64) {
        if let Some(candidate) = self.on_trial() {
            let margin = if candidate > self.leader { MARGIN } else { 1.0 };
            if self.series_age() == 0 || pace < margin * self.pace {
                (self.leader, self.pace) = (candidate, pace);
            }
        }
        self.launches += 1;
    }
}

/// One launch's part in its class's autotuning.
pub struct Timing {
    records: &'static Mutex<Vec<Record>>,
    record: Record,
    work: f64,
    start: Instant,
}

impl Timing {
    pub fn start(job: &Job, bodies: &ChosenBodies, threads: usize) -> Option<Self> {
        let (items, cost) = (job.tile.items(), job.proof.cost);
        let sizes = [items, cost].map(|it| (it as u64).checked_ilog2());
        let class = (bodies.interleaved.len(), bodies.interleaved.first()?.lanes, threads, sizes);
        let records = RECORDS.get(job.instance);
        let mut all = records.try_lock().ok()?;
        let known = all.iter().find(|it| it.class == class).copied();
        let record = known.unwrap_or(Record { class, ..Record::default() });
        all.extend(known.is_none().then_some(record));
        Some(Self { records, record, work: items * cost, start: Instant::now() })
    }

    fn pace(&self) -> f64 {
        self.start.elapsed().as_secs_f64() / self.work
    }

    /// The candidate for the next chunk.
    pub fn candidate(&self) -> usize {
        let Record { leader, pace, .. } = self.record;
        self.record.on_trial().filter(|it| *it != leader && self.pace() < pace).unwrap_or(leader)
    }

    /// Ends a launch that had no fault. Of launches that overlap, the first to end counts.
    pub fn finish(&self) {
        let Ok(mut all) = self.records.try_lock() else { return };
        let Record { class, launches, .. } = self.record;
        if let Some(record) = all.iter_mut().find(|it| (it.class, it.launches) == (class, launches))
        {
            record.note(self.pace());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The candidates that some launches run, if each has a fixed pace.
    fn run(record: &mut Record, launches: u64, paces: [f64; 3]) -> Vec<usize> {
        record.class.0 = 2;
        let launch = |_| {
            let candidate = record.on_trial().unwrap_or(record.leader);
            record.note(paces[candidate]);
            candidate
        };
        (0..launches).map(launch).collect()
    }

    #[test]
    fn the_best_guess_stays_unless_another_is_clearly_faster() {
        assert_eq!(run(&mut Record::default(), 6, [1.0, 0.9, 5.0]), [0, 0, 1, 2, 0, 0]);
        assert_eq!(run(&mut Record::default(), 6, [1.0, 0.5, 0.3]), [0, 0, 1, 2, 2, 2]);
    }

    #[test]
    fn a_later_series_mends_a_choice() {
        let mut record = Record::default();
        assert_eq!(run(&mut record, SECOND_SERIES, [1.0, 0.5, 1.0]).last(), Some(&1));
        assert_eq!(run(&mut record, 6, [1.9, 2.0, 9.0]), [1, 0, 1, 2, 0, 0]);
    }

    #[test]
    fn trials_grow_rare() {
        let ran = run(&mut Record::default(), 4 * LONGEST_PERIOD, [1.0, 2.0, 3.0]);
        let trials = ran.iter().enumerate().filter(|it| *it.1 == 2).map(|it| it.0 - 3);
        assert_eq!(Vec::from_iter(trials), [0, 64, 256, 1024, 2048, 3072]);
    }
}
