//! The ways in which drivers differ that no query tells. An unknown driver gets the careful choice.
#![deny(unsafe_code)]

use crate::backend::common::exit::is_windows;

#[derive(Clone, Copy)]
pub struct Quirks {
    /// Whether `clFinish` fails after a failed command. OpenCL promises only that the command's
    /// event tells, and AMD's `clFinish` does not. Events would slow NVIDIA's launches.
    pub finish_reports_failures: bool,
    /// Whether a queued command starts with no `clFlush`. On Mesa none does, and on Windows even
    /// NVIDIA's may be held back.
    pub starts_unflushed: bool,
    /// Whether a kernel runs in any group that it was built for, whatever limit it reports.
    pub understates_kernel_limits: bool,
    /// Whether events count nanoseconds. Apple's count ticks of another length, or nothing.
    pub has_event_times: bool,
}

impl Quirks {
    pub fn of(platform_name: &str) -> Self {
        let is_nvidia = platform_name.starts_with("NVIDIA");
        Self {
            finish_reports_failures: is_nvidia,
            starts_unflushed: is_nvidia && !is_windows(),
            understates_kernel_limits: is_nvidia,
            has_event_times: platform_name != "Apple",
        }
    }
}
