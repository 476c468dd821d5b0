//! Says which of a plan's tasks are fused, and why their other neighbours are not.
#![deny(unsafe_code)]

use super::Plan;
use std::fmt;

/// How a task stands to the one before it.
#[derive(Clone, Copy)]
pub enum Seam<'a> {
    Fused,
    /// With the reason.
    Apart(&'a str),
}

impl Plan {
    /// One for each task, as of the last execution. The first has none.
    pub(super) fn seams(&self) -> Vec<Option<Seam<'_>>> {
        let reason = match self.runs.is_empty() {
            true => "the plan has not run",
            false => {
                "they are not queued together, as one is an algorithm on the CPU, is split or has another device"
            }
        };
        let mut seams = Vec::from_iter(
            (0..self.layout.tasks.len()).map(|it| (it > 0).then_some(Seam::Apart(reason))),
        );
        for (task, reason) in self.runs.iter().flat_map(|it| &it.sequence).flat_map(|it| it.seams())
        {
            seams[task] = Some(reason.map_or(Seam::Fused, Seam::Apart));
        }
        seams
    }
}

impl fmt::Display for Seam<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fused => f.write_str("fused with the task before"),
            Self::Apart(reason) => write!(f, "not fused with the task before: {reason}"),
        }
    }
}

/// A line for each launch of the last execution, with its tasks. Between two stands why they are apart.
impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.layout.tasks.iter().zip(self.seams()).try_for_each(|(task, seam)| match seam {
            None => f.write_str(&task.name),
            Some(Seam::Fused) => write!(f, " + {}", task.name),
            Some(Seam::Apart(reason)) => write!(f, "\n  (not fused: {reason})\n{}", task.name),
        })
    }
}
