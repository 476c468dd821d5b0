//! Sends a warm run of tasks as one launch, where the driver can, and looks only at those that changed.

use super::task::{Code, Task};
use crate::backend::Replay;
use crate::device::{Part, Repeatable, Submission};
use crate::value::Words;
use crate::{Device, Extent, Result};
use smallvec::SmallVec;
use std::ops::Range;

/// What a plan remembers of one run of tasks.
pub struct ReplayedRun {
    tasks: Range<usize>,
    device: Device,
    replay: Box<dyn Replay>,
    /// For each task whose command is repeatable.
    sent: Vec<Option<Sent>>,
}

/// All that led to a task's command, and may change.
struct Sent {
    words: Words,
    group: Option<Extent>,
    /// The serial number of each array's block.
    blocks: SmallVec<[u64; 8]>,
    repeatable: Repeatable,
}

fn serial(part: Part) -> u64 {
    part.storage.memory.block().map_or(0, |block| block.serial)
}

impl ReplayedRun {
    /// Takes the run out of a list, or makes it. `None` if the device has no replays.
    pub fn take(all: &mut Vec<Self>, tasks: &Range<usize>, device: &Device) -> Option<Self> {
        let known = all.iter().position(|it| it.tasks == *tasks && it.device == *device);
        known.map(|at| all.swap_remove(at)).or_else(|| {
            all.retain(|it| it.tasks.end <= tasks.start || tasks.end <= it.tasks.start);
            let (replay, sent) =
                (device.backend().replay()?, tasks.clone().map(|_| None).collect());
            Some(Self { tasks: tasks.clone(), device: device.clone(), replay, sent })
        })
    }

    pub fn begin(&mut self) -> Result<()> {
        self.replay.begin()
    }

    /// Queues a task's last command again if nothing about it has changed, and says whether it did.
    ///
    /// # Safety
    /// The parts must be the task's arrays, claimed and on the submission's device.
    pub unsafe fn repeat<'a>(
        &mut self,
        (number, task): (usize, &Task),
        parts: impl Iterator<Item = Part<'a>>,
        submission: &mut Submission,
    ) -> bool {
        let at = number - self.tasks.start;
        let (Some(sent), Code::Kernel(_, words)) = (&self.sent[at], &task.code) else {
            return false;
        };
        let is_same = sent.words == *words
            && sent.group == task.options.group
            && parts.map(serial).eq(sent.blocks.iter().copied())
            && submission.adopt(sent.repeatable, number);
        if is_same {
            // SAFETY: the caller's promise, and the command has these very blocks and scalars.
            unsafe { self.replay.repeat(at) };
        }
        is_same
    }

    /// Remembers the command that a task has just queued, if that is repeatable.
    pub fn keep<'a>(
        &mut self,
        (number, task): (usize, &Task),
        parts: impl Iterator<Item = Part<'a>>,
        submission: &mut Submission,
    ) {
        let at = number - self.tasks.start;
        self.sent[at] = match (submission.take_repeatable(), &task.code) {
            (Some(repeatable), Code::Kernel(_, words)) if self.replay.keep(at) => Some(Sent {
                words: words.clone(),
                group: task.options.group,
                blocks: parts.map(serial).collect(),
                repeatable,
            }),
            _ => None,
        };
    }

    pub fn end(&mut self) -> Result<()> {
        self.replay.end()
    }
}
