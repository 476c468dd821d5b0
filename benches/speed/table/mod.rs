//! One section's results.

mod markdown;

use crate::sections::Section;
use gpu_runtime::prelude::*;
pub use markdown::{Means, heading, ratio};
use std::fmt;
use std::time::SystemTime;

/// The place in the headings of a GPU that runs through OpenCL.
pub const THE_GPU: &str = "the GPU";

/// A baseline's time for one row.
pub struct Baseline {
    column: &'static str,
    time: f64,
    /// What it is, where the column's name does not say.
    label: Option<&'static str>,
    /// The least speed-up that we aim for.
    target: Option<f64>,
}

impl Baseline {
    pub fn new(column: &'static str, time: f64) -> Self {
        Self { column, time, label: None, target: None }
    }

    /// One for a table whose rows each have a baseline of their own.
    pub fn labelled(label: &'static str, time: f64) -> Self {
        Self { label: Some(label), ..Self::new("Baseline", time) }
    }

    pub fn at_least(self, speed_up: impl Into<Option<f64>>) -> Self {
        Self { target: speed_up.into(), ..self }
    }

    /// Our time may be `factor` times this one.
    pub fn within(self, factor: f64) -> Self {
        self.at_least(1.0 / factor)
    }
}

/// Times are in milliseconds.
#[derive(Default)]
pub struct Row {
    pub work: String,
    /// The time to the first result, with nothing cached.
    pub first: Option<f64>,
    pub ours: f64,
    pub baselines: Vec<Baseline>,
    pub variant: String,
}

impl Row {
    fn baseline(&self, column: &str) -> Option<&Baseline> {
        self.baselines.iter().find(|it| it.column == column)
    }

    /// The baseline's time over ours.
    fn speed_up(&self, column: &str) -> Option<f64> {
        self.baseline(column).map(|it| it.time / self.ours)
    }
}

/// The targets for a table as a whole. The lists have a column and its least speed-up.
#[derive(Default)]
pub struct Summary {
    pub mean: &'static [(&'static str, f64)],
    pub worst: &'static [(&'static str, f64)],
    /// The longest time to a first result.
    pub first: Option<f64>,
}

pub struct Table {
    section: &'static Section,
    place: String,
    device: String,
    date: String,
    /// What picks rows. With none, all run.
    words: Vec<String>,
    /// The targets are for GPUs and for threads, and so are left out for other devices.
    has_targets: bool,
    rows: Vec<Row>,
    notes: Vec<String>,
    summary: Option<Summary>,
    failures: usize,
}

impl Table {
    pub fn new(section: &'static Section, device: &Device, words: Vec<String>) -> Self {
        let (place, description) = match device.kind() {
            DeviceKind::Gpu => {
                let place = match (device.is_cuda(), device.is_vulkan()) {
                    (true, _) => "the GPU through CUDA",
                    (_, true) => "the GPU through Vulkan",
                    _ => THE_GPU,
                };
                (place.into(), format!("{device}, driver {}", device.driver()))
            }
            _ if device.is_opencl() => {
                ("an OpenCL device that is no GPU".into(), device.to_string())
            }
            _ if device.is_vulkan() => {
                ("a Vulkan device that is no GPU".into(), device.to_string())
            }
            _ => (format!("{} threads", rayon::current_num_threads()), processor()),
        };
        Self {
            section,
            place,
            device: description,
            date: humantime::format_rfc3339(SystemTime::now()).to_string()[.."YYYY-MM-DD".len()]
                .into(),
            words,
            has_targets: device.kind() == DeviceKind::Gpu || !crate::has_driver(device),
            rows: Vec::new(),
            notes: Vec::new(),
            summary: None,
            failures: 0,
        }
    }

    pub fn wants(&self, work: &str) -> bool {
        self.words.is_empty() || self.words.iter().any(|word| work.contains(word.as_str()))
    }

    pub fn push(&mut self, row: Row) {
        self.rows.push(row);
    }

    /// Adds a row with one baseline and no details.
    pub fn pair(&mut self, work: &str, ours: f64, baseline: Baseline) {
        self.push(Row { work: work.into(), ours, baselines: vec![baseline], ..Row::default() });
    }

    pub fn note(&mut self, work: &str, text: impl fmt::Display) {
        self.notes.push(format!("{work}: {text}."));
    }

    pub fn fail(&mut self, work: &str, error: &dyn std::error::Error) {
        self.note(work, format_args!("FAILED: {error}"));
        self.failures += 1;
    }

    /// Ends the table with its geometric means and its worst figures.
    pub fn summarise(&mut self, summary: Summary) {
        self.summary = Some(summary);
    }

    /// Notes what a column's mean is without some rows that sway it.
    pub fn note_mean_without(&mut self, column: &str, works: &[&str]) {
        let others = self.rows.iter().filter(|row| !works.contains(&&*row.work));
        if let Some((mean, count)) = mean_of(others, column).filter(|_| self.words.is_empty()) {
            let text = format!("the mean against {column} is {} over {count}", ratio(mean));
            self.note(&format!("Without {}", works.join(" and ")), text);
        }
    }

    /// Targets are for whoever runs the benchmark, and not for the readers of its results.
    pub fn hide_targets(&mut self) {
        self.has_targets = false;
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty() && self.notes.is_empty()
    }

    pub fn failures(&self) -> usize {
        self.failures
    }

    /// The geometric mean of a column's speed-ups and their number, if it has any.
    fn mean(&self, column: &str) -> Option<(f64, usize)> {
        mean_of(self.rows.iter(), column)
    }

    /// The least of a column's speed-ups, and its row.
    fn worst(&self, column: &str) -> Option<(f64, &Row)> {
        let speed_ups = self.rows.iter().filter_map(|row| Some((row.speed_up(column)?, row)));
        speed_ups.min_by(|a, b| a.0.total_cmp(&b.0))
    }
}

fn mean_of<'a>(rows: impl Iterator<Item = &'a Row>, column: &str) -> Option<(f64, usize)> {
    let speed_ups = Vec::from_iter(rows.filter_map(|row| row.speed_up(column)));
    (!speed_ups.is_empty()).then(|| (geometric_mean(&speed_ups), speed_ups.len()))
}

pub fn geometric_mean(values: &[f64]) -> f64 {
    (values.iter().map(|it| it.ln()).sum::<f64>() / values.len() as f64).exp()
}

/// The variant that ran, in few words, and whether it kept any check.
pub fn describe_variant(report: &Report) -> String {
    let variant = report.variant().map_or(String::new(), |it| it.to_string());
    let keeps_some = report.variant().is_some_and(|it| it.is_fast()) && !report.checks().is_empty();
    variant.replace(" work-items interleaved", "").replace(" indices", "")
        + if keeps_some { ", some checks" } else { "" }
}

/// The processor's name, where the system tells it as Linux does.
fn processor() -> String {
    let info = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let name = info.lines().find_map(|line| line.strip_prefix("model name")?.split_once(": "));
    name.map_or(std::env::consts::ARCH, |(_, name)| name).into()
}
