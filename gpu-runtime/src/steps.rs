//! What a plan or an algorithm is lowered to: a list of launches that one device queues in order.
//!
//! The list can be rewritten until it is prepared. From then on its programs and scratch memory are
//! ready, and where the driver can, a list that is queued again and again goes as one launch.

use crate::array::ArgumentKind;
use crate::backend::Replay;
use crate::device::{Part, Repeatable, Storage, Submission};
use crate::kernel::Instance;
use crate::launch::{
    Chunked, Options, ProgressCallback, Request, prepare_ahead, start_builds, submit_in,
};
use crate::profile::Probe;
use crate::sync::ProcessBound;
use crate::value::Words;
use crate::{Device, Error, Progress, Result};
use std::ops::Range;
use std::sync::Arc;

/// Where one of a step's arrays is.
#[derive(Clone)]
pub enum Source {
    /// The position of one of the plan's arrays, or of the algorithm's arguments.
    Given(usize),
    /// A part of a user's buffer.
    Shared { storage: Storage, offset: usize, len: usize },
    /// The first elements of one of the list's scratch arrays, which hold anything at first.
    Scratch { at: usize, len: usize },
}

/// One launch.
pub struct Step {
    /// The number of the task that its faults and its times are told under.
    pub task: usize,
    pub instance: &'static Instance,
    pub words: Words,
    pub options: Options,
    pub arrays: Vec<Source>,
    /// If it stands for the launches of several tasks on the host. They have its words and arrays.
    pub chunked: Option<Arc<Chunked>>,
}

/// An error, with the number of the task whose step had it.
pub type TaskResult<T> = Result<T, (usize, Error)>;

#[derive(Default)]
pub struct Steps {
    pub list: Vec<Step>,
    /// The bytes of each scratch array, the largest first. Each task has them to itself in its turn.
    scratch_bytes: Vec<usize>,
    /// The first task that needs the most scratch memory, and its bytes. An error names it.
    hungriest: (usize, usize),
    scratch: Vec<Storage>,
    replay: Option<ProcessBound<Box<dyn Replay>>>,
    /// Each step's last command, if the replay has kept it.
    kept: Vec<Option<Repeatable>>,
}

/// The callbacks of the steps that were queued, each with its work-items.
#[must_use]
#[derive(Default)]
pub struct Callbacks(Vec<(ProgressCallback, u64)>);

impl Callbacks {
    pub fn call(self) {
        self.0.into_iter().for_each(|(callback, items)| callback(Progress::new(items, items)));
    }
}

impl Source {
    pub fn shared(&self) -> Option<Part<'_>> {
        let Self::Shared { ref storage, offset, len } = *self else { return None };
        Some(Part { storage, offset, len })
    }
}

impl Steps {
    /// Makes room for a task's scratch arrays of these sizes, and gives the position of each.
    pub fn share_scratch(&mut self, task: usize, bytes: &[usize]) -> Vec<usize> {
        let total = bytes.iter().copied().fold(0, usize::saturating_add);
        self.hungriest = std::cmp::max_by_key((task, total), self.hungriest, |it| it.1);
        self.scratch_bytes.resize(self.scratch_bytes.len().max(bytes.len()), 0);
        let place = |own: usize| {
            let at = (0..bytes.len()).filter(|it| (bytes[*it], *it) > (bytes[own], own)).count();
            self.scratch_bytes[at] = self.scratch_bytes[at].max(bytes[own]);
            at
        };
        (0..bytes.len()).map(place).collect()
    }

    pub fn scratch_bytes(&self) -> usize {
        self.scratch_bytes.iter().copied().fold(0, usize::saturating_add)
    }

    /// Allocates the scratch memory and builds the programs, so that little can stop the steps.
    /// `len_of` gives the length of each given array.
    pub fn prepare(
        &mut self,
        device: &Device,
        len_of: &dyn Fn(usize) -> usize,
        probe: Probe,
    ) -> TaskResult<()> {
        let scratch = self.scratch_bytes.iter().map(|it| Storage::allocate(device, *it, 1, false));
        self.scratch = scratch.collect::<Result<_>>().map_err(|error| {
            let bytes = self.scratch_bytes();
            (self.hungriest.0, error.within(format_args!("{bytes} bytes of scratch memory")))
        })?;
        self.kept = vec![None; self.list.len()];
        let request = |Step { instance, words, options, arrays, .. }: &Step| {
            let lens = arrays.iter().map(|source| match *source {
                Source::Given(at) => len_of(at),
                Source::Shared { len, .. } | Source::Scratch { len, .. } => len,
            });
            Request::of(instance, words, lens.map(ArgumentKind::unplaced), options.clone())
        };
        // Other threads build from the last step back, and this one from the first on.
        self.list.iter().skip(1).rev().for_each(|step| start_builds(&request(step), device));
        self.list.iter().try_for_each(|step @ Step { task, .. }| {
            let build = || prepare_ahead(&request(step), device);
            probe.of_task(*task).build(device, build).map_err(|error| (*task, error))
        })
    }

    /// Says that the prepared steps will be queued many times, with their arrays in the same places.
    pub fn expect_repeats(&mut self, device: &Device) {
        self.replay = device.backend().replay().map(ProcessBound::new);
    }

    /// Puts other steps in the place of the prepared ones. Their programs should be built.
    pub fn set_list(&mut self, list: Vec<Step>) {
        (self.kept, self.list) = (vec![None; list.len()], list);
    }

    pub fn set_words(&mut self, step: usize, words: Words) {
        (self.list[step].words, self.kept[step]) = (words, None);
    }

    /// Queues some of the prepared steps. If that is all, it looks only at those that have changed since
    /// the last time.
    ///
    /// # Safety
    /// The arrays must be on the submission's device, and where they were if repeats are expected.
    /// Nothing else may use them meanwhile. One that a step writes must not overlap another of its own.
    pub unsafe fn submit<'a>(
        &mut self,
        Range { start: mut next, end }: Range<usize>,
        submission: &mut Submission,
        given: &dyn Fn(usize) -> Part<'a>,
        probe: Probe,
        callbacks: &mut Callbacks,
    ) -> TaskResult<()> {
        let first_task = self.list.get(next).map_or(0, |it| it.task);
        let may_replay = !probe.is_on() && end - next == self.list.len();
        let replay = self.replay.as_mut().filter(|_| may_replay).map(|it| it.get_mut());
        let mut replay = replay.transpose().map_err(|error| (first_task, error))?;
        replay.iter_mut().try_for_each(|it| it.begin()).map_err(|error| (first_task, error))?;
        let queued = loop {
            if let Some(replay) = &mut replay {
                let rest = self.kept[next..].iter().zip(&self.list[next..]);
                let same = rest.take_while(|(kept, step)| {
                    kept.is_some_and(|it| submission.adopt(it, step.task))
                });
                let end = next + same.count();
                // SAFETY: the caller's promise, and the commands have these very scalars.
                unsafe { replay.repeat(std::mem::replace(&mut next, end)..end) };
            }
            let Some(Step { task, instance, words, options, arrays, chunked }) =
                self.list[..end].get(next)
            else {
                break Ok(());
            };
            let parts = arrays.iter().map(|source| match *source {
                Source::Given(at) => given(at),
                Source::Shared { ref storage, offset, len } => Part { storage, offset, len },
                Source::Scratch { at, len } => self.scratch[at].first(len),
            });
            if let Some(chunked) = chunked {
                let (parts, mut culprit) = (Vec::from_iter(parts), *task);
                let ran = probe.of_task(*task).on_host(submission.device(), || {
                    // SAFETY: the caller's promise, and such a step is made only for the host.
                    let ran = unsafe { chunked.run(words, &parts) };
                    ran.inspect_err(|it| culprit += it.0).map_err(|it| it.1)
                });
                // The host has no replay to end.
                ran.map_err(|error| (culprit, error))?;
                next += 1;
                continue;
            }
            let arrays = parts.map(ArgumentKind::Buffer);
            let mut request = Request::of(instance, words, arrays, options.clone());
            request.options.is_profiled = probe.is_on();
            // SAFETY: the caller's promise, and only this list has its scratch arrays.
            match unsafe { submit_in(submission, &request, *task, probe.of_task(*task)) } {
                Ok(items) => callbacks.0.extend(options.progress.clone().zip(items)),
                Err(error) => break Err((*task, error)),
            }
            let command = submission.take_repeatable();
            self.kept[next] = command.filter(|_| replay.as_mut().is_some_and(|it| it.keep(next)));
            next += 1;
        };
        let ended = replay.iter_mut().try_for_each(|it| it.end());
        queued.and(ended.map_err(|error| (first_task, error)))
    }
}
