//! Lists the launches that a sequence's candidates leave it with, and queues them.

use super::candidate::{Candidate, State};
use super::written::{Place, Sketch};
use super::{Sequence, Staleness, notes};
use crate::device::{Part, Submission};
use crate::profile::Probe;
use crate::steps::{Callbacks, Step, TaskResult};
use std::ops::Range;
use std::time::Instant;

/// One launch of an execution.
pub struct Listed {
    /// The written steps, and the candidate if it is one.
    pub steps: Range<usize>,
    pub candidate: Option<usize>,
    /// In the list that is queued: where its clearings start, and where it is.
    first: usize,
    pub own: usize,
}

impl Sequence {
    /// The candidates and the written steps, in order, but for those inside a candidate that `hides` them.
    fn outside(&self, hides: fn(&Candidate) -> bool) -> Vec<(Range<usize>, Option<usize>)> {
        let (mut all, mut at) = (Vec::new(), 0);
        let mut candidates = self.candidates.iter().enumerate().peekable();
        while at < self.written.len() {
            match candidates.next_if(|it| it.1.steps.start <= at) {
                Some((_, it)) if it.steps.start < at => {}
                Some((position, it)) => {
                    all.push((it.steps.clone(), Some(position)));
                    at = if hides(it) { it.steps.end } else { at };
                }
                None => {
                    all.push((at..at + 1, None));
                    at += 1;
                }
            }
        }
        all
    }

    /// Makes anew what is stale.
    pub(super) fn renew(&mut self) -> TaskResult<()> {
        if self.staleness == Staleness::Nothing {
            return Ok(());
        }
        self.steps.list.clear();
        if self.staleness == Staleness::ListAndMemory
            && let Err((step, error)) = self.allocate()
        {
            if self.candidates.is_empty() {
                return Err((self.written[step].task, error));
            }
            self.candidates.clear();
            self.reasons.fill(Some(error.to_string()));
            return self.renew();
        }
        let (mut list, mut launches) = (Vec::new(), Vec::new());
        for (steps, candidate) in self.outside(|it| it.runs) {
            if candidate.is_none_or(|it| self.candidates[it].runs) {
                let first = list.len();
                let sketch = self.sketch_of(steps.start, candidate).clone();
                let own = self.list(steps.clone(), sketch, &mut list)?;
                launches.push(Listed { steps, candidate, first, own });
            }
        }
        self.steps.set_list(list);
        (self.launches, self.staleness) = (launches, Staleness::Nothing);
        Ok(())
    }

    fn allocate(&mut self) -> TaskResult<()> {
        let may_run = self.outside(|it| it.state == State::Kept).into_iter();
        let launches = may_run.map(|(steps, candidate)| {
            let written = &self.written[steps.start].sketch;
            (steps, &candidate.map_or(written, |it| &self.candidates[it].sketch).places[..])
        });
        self.temporaries.allocate(launches, &self.device)
    }

    /// Adds a launch that stands for some steps to a list, with what must go with it. Gives its position.
    fn list(
        &mut self,
        steps: Range<usize>,
        sketch: Sketch,
        list: &mut Vec<Step>,
    ) -> TaskResult<usize> {
        let task = self.written[steps.start].task;
        list.extend(self.temporaries.clearings(steps.start, &sketch.places, task));
        let notes = self.notes.of(&sketch, task, &self.device).map_err(|error| (task, error))?;
        let source = |place: &Place| {
            let own = |at: usize| self.written[at].sketch.places.iter().zip(&self.sources[at]);
            let given = || steps.clone().flat_map(own).find(|it| it.0 == place).map(|it| it.1);
            let other = || given().or(notes.as_ref()).cloned();
            self.temporaries.source(*place).or_else(other).expect("one of its steps has the array")
        };
        let (own, reporter) = (list.len(), notes::reporter(&sketch));
        for Sketch { instance, words, options, places, chunked } in
            [sketch].into_iter().chain(reporter)
        {
            let arrays = places.iter().map(source).collect();
            list.push(Step { task, instance, words, options, arrays, chunked });
        }
        Ok(own)
    }

    /// Queues one execution, and gives how many launches that took.
    ///
    /// # Safety
    /// As for [`Steps::submit`].
    pub unsafe fn submit<'a>(
        &mut self,
        submission: &mut Submission,
        given: &dyn Fn(usize) -> Part<'a>,
        probe: Probe,
        callbacks: &mut Callbacks,
    ) -> TaskResult<usize> {
        #[cfg(feature = "testing")]
        if let super::Fusing::Forced(_) = self.fusing {
            self.start_search();
        }
        self.advance();
        self.renew()?;
        let (all, mut done) = (self.steps.list.len(), 0);
        // SAFETY: the caller's promise. Temporaries share memory only if no launch has both.
        let mut submit = |part, submission: &mut Submission| unsafe {
            self.steps.submit(part, submission, given, probe, callbacks)
        };
        for candidate in self.candidates.iter_mut().filter(|it| it.state == State::Timed) {
            let queued_from = |step| {
                let at = self.launches.partition_point(|it| it.steps.start < step);
                self.launches.get(at).map_or(all, |it| it.first)
            };
            let timed = queued_from(candidate.steps.start)..queued_from(candidate.steps.end);
            let (backend, task) = (self.device.backend(), self.written[candidate.steps.start].task);
            let wait = || backend.finish().map(|()| Instant::now()).map_err(|error| (task, error));
            submit(std::mem::replace(&mut done, timed.end)..timed.start, submission)?;
            let (start, trials) = (wait()?, submission.timed_jobs());
            submit(timed, submission)?;
            let time = wait()? - start;
            let is_settled = submission.timed_jobs() == trials && !backend.is_building();
            // After a fault the work may have been skipped.
            if submission.check_unspoilt().is_ok() {
                candidate.trial.record(candidate.runs, time, is_settled);
            }
        }
        submit(done..all, submission)?;
        self.start_search();
        let passes = self.launches.iter().map(|it| self.steps.list[it.own].options.passes);
        Ok(passes.fold(0, usize::saturating_add))
    }
}
