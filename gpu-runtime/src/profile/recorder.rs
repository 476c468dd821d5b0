//! Takes the measurements.

use super::{Phase, Profile, Span, TaskProfile, Transfer};
use crate::backend::Submitted;
use crate::{Device, Result, lock};
use std::sync::Mutex;
use std::time::{Duration, Instant};

pub struct Recorder {
    names: Mutex<Vec<String>>,
    origin: Instant,
    /// Each span has its task's number for a row, until `finish`.
    spans: Mutex<Vec<(Device, Span)>>,
}

impl Recorder {
    pub fn new<'a>(names: impl IntoIterator<Item = &'a str>) -> Self {
        Self {
            names: Mutex::new(names.into_iter().map(str::to_owned).collect()),
            origin: Instant::now(),
            spans: Mutex::default(),
        }
    }

    /// The number of the task with this name, which is added if it is new.
    pub fn task(&self, name: String) -> usize {
        let mut names = lock(&self.names);
        names.iter().position(|it| *it == name).unwrap_or_else(|| {
            names.push(name);
            names.len() - 1
        })
    }

    pub fn finish(&self) -> Profile {
        let mut spans = std::mem::take(&mut *lock(&self.spans));
        spans.sort_by_key(|(_, span)| span.row);
        let mut tasks: Vec<TaskProfile> = Vec::new();
        // The rows of the task that the spans have reached start here.
        let (mut reached, mut first_row) = (0, 0);
        for (device, span) in &mut spans {
            if std::mem::replace(&mut reached, span.row) != span.row {
                first_row = tasks.len();
            }
            let name = &lock(&self.names)[span.row];
            let known = (first_row..tasks.len()).find(|row| tasks[*row].device == *device);
            span.row = known.unwrap_or(tasks.len());
            if known.is_none() {
                tasks.push(TaskProfile {
                    name: name.clone(),
                    device: device.clone(),
                    build: Duration::ZERO,
                    upload: Transfer::default(),
                    kernel: Duration::ZERO,
                    launches: 0,
                    download: Transfer::default(),
                    fusion: None,
                });
            }
            let task = &mut tasks[span.row];
            let add = |to: &mut Transfer| {
                (to.bytes, to.time) = (to.bytes + span.bytes, to.time + span.time)
            };
            match span.phase {
                Phase::Build => task.build += span.time,
                Phase::Upload => add(&mut task.upload),
                Phase::Kernel => {
                    (task.kernel, task.launches) = (task.kernel + span.time, task.launches + 1)
                }
                Phase::Download => add(&mut task.download),
            }
        }
        Profile { tasks, spans: spans.into_iter().map(|(_, span)| span).collect() }
    }
}

/// Measures the phases of one task, or just runs them if there is no recorder.
#[derive(Clone, Copy)]
pub struct Probe<'a> {
    recorder: Option<&'a Recorder>,
    task: usize,
}

impl<'a> Probe<'a> {
    pub const OFF: Self = Self { recorder: None, task: 0 };

    /// The probe of the first task.
    pub fn new(recorder: Option<&'a Recorder>) -> Self {
        Self { recorder, task: 0 }
    }

    /// The probe of the task that comes this many after its own.
    pub fn of_task(self, task: usize) -> Self {
        Self { task: self.task + task, ..self }
    }

    pub fn is_on(self) -> bool {
        self.recorder.is_some()
    }

    /// Measures work that the host does in a kernel's place.
    pub fn on_host(self, device: &Device, work: impl FnOnce() -> Result<()>) -> Result<()> {
        self.measure(device, Phase::Kernel, 0, work, |()| None)
    }

    /// `measured` gives the phase's own time, where it has a better one than the host's clock.
    fn measure<T>(
        self,
        device: &Device,
        phase: Phase,
        bytes: usize,
        work: impl FnOnce() -> Result<T>,
        measured: impl FnOnce(&T) -> Option<Duration>,
    ) -> Result<T> {
        let Some(recorder) = self.recorder else { return work() };
        let before = recorder.origin.elapsed();
        let result = work()?;
        let after = recorder.origin.elapsed();
        let time = measured(&result).unwrap_or(after - before);
        let start = after.saturating_sub(time).max(before);
        let span = Span { row: self.task, phase, start, time, bytes };
        lock(&recorder.spans).push((device.clone(), span));
        Ok(result)
    }

    pub fn build<T>(self, device: &Device, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.measure(device, Phase::Build, 0, work, |_| None)
    }

    pub fn copy(
        self,
        device: &Device,
        phase: Phase,
        bytes: usize,
        work: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let wait = || self.recorder.map_or(Ok(()), |_| device.backend().finish());
        self.measure(device, phase, bytes, || work().and_then(|()| wait()), |()| None)
    }

    pub fn kernel(
        self,
        device: &Device,
        work: impl FnOnce() -> Result<Option<Submitted>>,
    ) -> Result<Option<Submitted>> {
        self.measure(device, Phase::Kernel, 0, work, |ran| ran.as_ref().map(|ran| ran.time))
    }
}
