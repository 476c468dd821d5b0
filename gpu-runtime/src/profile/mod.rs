//! Where the time of a launch or of a plan's tasks went.
#![deny(unsafe_code)]

mod ambient;
mod recorder;
mod trace;

pub(crate) use ambient::{is_recording, probed};
pub(crate) use recorder::{Probe, Recorder};

use crate::Device;
use std::fmt;
use std::time::Duration;

/// The measurements of a launch, of one execution of a plan, or of [some code](Profile::record). Its
/// text is a table.
#[derive(Clone, Debug)]
pub struct Profile {
    tasks: Vec<TaskProfile>,
    spans: Vec<Span>,
}

/// The measurements of one task on one device.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TaskProfile {
    /// The task's name, or the kernel's.
    pub name: String,
    /// The device that ran it.
    pub device: Device,
    /// Building the program or loading it from the cache; next to nothing once that is done.
    pub build: Duration,
    /// The copies to the device.
    pub upload: Transfer,
    /// The kernel, by the driver's events where it has a driver.
    pub kernel: Duration,
    /// How many launches those times are the sum of.
    pub launches: usize,
    /// The copies from the device.
    pub download: Transfer,
    /// In a plan: that it was fused with the task before, or why not. The first of the fused tasks has
    /// the kernel's time.
    pub fusion: Option<String>,
}

/// Copies in one direction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Transfer {
    /// How much was copied.
    pub bytes: usize,
    /// How long the host waited for it.
    pub time: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Phase {
    Build,
    Upload,
    Kernel,
    Download,
}

#[derive(Clone, Debug)]
struct Span {
    /// The position of its task's row.
    row: usize,
    phase: Phase,
    /// From the start of the profile.
    start: Duration,
    time: Duration,
    bytes: usize,
}

impl Profile {
    /// One for each task, in order; several for a task that ran across devices.
    #[must_use]
    pub fn tasks(&self) -> &[TaskProfile] {
        &self.tasks
    }

    /// Takes what is to be said of the task with each name.
    pub(crate) fn note_fusion(&mut self, of_task: impl Fn(&str) -> Option<String>) {
        self.tasks.iter_mut().for_each(|task| task.fusion = of_task(&task.name));
    }

    /// The timeline in Chrome's trace format. Save it as a `.json` file and open it in Perfetto.
    #[must_use]
    pub fn chrome_trace(&self) -> String {
        trace::chrome_trace(self)
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = |of: fn(&TaskProfile) -> &str| {
            self.tasks.iter().map(|it| of(it).chars().count()).fold(6, usize::max)
        };
        let (name_width, device_width) =
            (width(|task| &task.name), width(|task| task.device.name()));
        let columns = 6 + usize::from(self.tasks.iter().any(|it| it.launches > 1));
        let mut row = |name: &str, device: &str, cells: [String; 7], note: Option<&str>| {
            write!(f, "{name:name_width$}  {device:device_width$}")?;
            cells[..columns].iter().try_for_each(|cell| write!(f, " {cell:>11}"))?;
            note.map_or(Ok(()), |note| write!(f, "  {note}"))?;
            writeln!(f)
        };
        let heads =
            ["build ms", "bytes up", "up ms", "kernel ms", "bytes down", "down ms", "launches"];
        row("task", "device", heads.map(String::from), None)?;
        let ms = |time: Duration| format!("{:.3}", time.as_secs_f64() * 1e3);
        self.tasks.iter().try_for_each(|task| {
            let cells = [
                ms(task.build),
                task.upload.bytes.to_string(),
                ms(task.upload.time),
                ms(task.kernel),
                task.download.bytes.to_string(),
                ms(task.download.time),
                task.launches.to_string(),
            ];
            row(&task.name, task.device.name(), cells, task.fusion.as_deref())
        })
    }
}
