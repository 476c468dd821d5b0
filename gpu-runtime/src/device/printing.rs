//! Takes the lines in a device's log to the launches that printed them.
#![deny(unsafe_code)]

use super::faults::{FaultLedger, TaskFault};
use crate::backend::Log;
use crate::body::{Line, Printout};
use gpu_compiler::abi::log::LineHead;
use std::sync::Arc;

/// A queued job that may print.
pub struct PrintingJob {
    /// Its own position among the ledger's kernels, by which its lines name it.
    pub position: usize,
    pub record: usize,
    pub pass: usize,
    pub printout: Arc<Printout>,
}

impl FaultLedger {
    /// Adds each line to its launch's printout. Gives the jobs, whose drop may then print those.
    pub(super) fn hand_out(&mut self, log: &Log, faults: &[TaskFault]) -> Vec<PrintingJob> {
        let jobs = std::mem::take(&mut self.printing);
        let at = |position| {
            jobs.binary_search_by_key(&position, |it| it.position).ok().map(|it| &jobs[it])
        };
        let mut rest = &log.words[..];
        while let Some(LineHead { site, len, task, item }) = LineHead::read(rest)
            && let Some((line, later)) = rest.split_at_checked(LineHead::WORDS + len)
            && let Some(PrintingJob { pass, printout, .. }) = at(task)
            && let Some(site) = self.kernels[task].1.written.sites.get(site)
            && let Some((stream, format)) = site.stream().zip(site.format())
        {
            let words = line[LineHead::WORDS..].to_vec();
            printout.add(Line { pass: *pass, item: Some(item), stream, format, words });
            rest = later;
        }
        jobs.last().inspect(|it| it.printout.count_dropped(log.dropped));
        // A device goes on after a fault, and Rust would not have come to what it then prints.
        for TaskFault { record, position, .. } in faults {
            let is_same_pass = |job: &PrintingJob| {
                at(*position).is_some_and(|it| {
                    it.pass == job.pass && Arc::ptr_eq(&it.printout, &job.printout)
                })
            };
            let follows = |job: &&PrintingJob| match job.record == *record {
                true => job.position > *position && !is_same_pass(job),
                false => self.upstreams[job.record] >> record & 1 != 0,
            };
            let mut later = Vec::from_iter(jobs.iter().filter(follows));
            later.dedup_by_key(|it| Arc::as_ptr(&it.printout));
            later.into_iter().for_each(|it| it.printout.stop_at(it.pass));
        }
        jobs
    }
}
