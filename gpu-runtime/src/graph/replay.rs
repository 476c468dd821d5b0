//! Sends a warm run of tasks as one launch, where the driver can, and looks only at those that changed.

use super::task::{Code, Task};
use crate::backend::Replay;
use crate::device::{Repeatable, Submission};
use crate::sync::ProcessBound;
use crate::value::Words;
use crate::{Device, Result};
use std::ops::Range;

/// What a plan remembers of one run of tasks. It lasts only while the plan is warm, and so while
/// the tasks keep their options and their memory.
pub struct ReplayedRun {
    tasks: Range<usize>,
    device: Device,
    replay: ProcessBound<Box<dyn Replay>>,
    /// For each task whose command is repeatable.
    sent: Vec<Option<Sent>>,
}

/// All that led to a task's command, and may change.
struct Sent {
    words: Words,
    repeatable: Repeatable,
}

impl ReplayedRun {
    /// Takes the run out of a list, or makes it. `None` if the device has no replays.
    pub fn take(all: &mut Vec<Self>, tasks: &Range<usize>, device: &Device) -> Option<Self> {
        let known = all.iter().position(|it| it.tasks == *tasks && it.device == *device);
        known.map(|at| all.swap_remove(at)).or_else(|| {
            let (replay, sent) = (
                ProcessBound::new(device.backend().replay()?),
                tasks.clone().map(|_| None).collect(),
            );
            Some(Self { tasks: tasks.clone(), device: device.clone(), replay, sent })
        })
    }

    pub fn begin(&mut self) -> Result<()> {
        self.replay.get_mut()?.begin()
    }

    /// Queues the last commands of some tasks again, from number `first` up to one that has changed.
    /// Gives how many it did.
    ///
    /// # Safety
    /// The tasks' arrays must be claimed, and be where they were when the commands were kept.
    pub unsafe fn repeat(&mut self, first: usize, tasks: &[Task], into: &mut Submission) -> usize {
        let (at, Ok(replay)) = (first - self.tasks.start, self.replay.get_mut()) else { return 0 };
        let is_same = |((task, sent), number): &((&Task, &Option<Sent>), usize)| {
            let (Some(sent), Code::Kernel(_, words)) = (sent, &task.code) else { return false };
            sent.words.iter().eq(words) && into.adopt(sent.repeatable, *number)
        };
        let count = tasks.iter().zip(&self.sent[at..]).zip(first..).take_while(is_same).count();
        // SAFETY: the caller's promise, and the commands have these very scalars.
        unsafe { replay.repeat(at..at + count) };
        count
    }

    /// Remembers the command that a task has just queued, if that is repeatable.
    pub fn keep(&mut self, number: usize, task: &Task, submission: &mut Submission) {
        let at = number - self.tasks.start;
        self.sent[at] = match (submission.take_repeatable(), &task.code) {
            (Some(repeatable), Code::Kernel(_, words))
                if self.replay.get_mut().is_ok_and(|it| it.keep(at)) =>
            {
                Some(Sent { words: words.clone(), repeatable })
            }
            _ => None,
        };
    }

    pub fn end(&mut self) -> Result<()> {
        self.replay.get_mut()?.end()
    }
}
