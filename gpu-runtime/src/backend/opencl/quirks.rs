//! The ways in which drivers differ that no query tells. An unknown driver gets the careful choice.
#![deny(unsafe_code)]

use crate::backend::driven::exit::is_windows;

/// The name of Mesa's platform.
pub const RUSTICL: &str = "rusticl";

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
    /// Whether its compiler takes PTX and NVIDIA's options. PoCL's does not, even for NVIDIA's cards.
    pub has_nvidias_compiler: bool,
    /// Whether its fences order different groups, though it does not say so. NVIDIA's has PTX's,
    /// Rusticl passes the scope on to Mesa's drivers, and Oclgrind has no caches.
    pub has_unlisted_device_fences: bool,
    /// Whether it is Mesa before 26.2, which folds floats and miscopies structs.
    pub is_old_mesa: bool,
    /// Whether its `f64` is not to be used. Rusticl's is an experiment, with an unfused `fma` and a wrong `%`.
    pub has_wrong_f64: bool,
    /// Whether its compiler for CPUs keeps a loop that never ends and has no effect. Intel's does not.
    pub keeps_endless_loops: bool,
}

impl Quirks {
    pub fn of(platform_name: &str, driver_version: &str) -> Self {
        let is_nvidia = platform_name.starts_with("NVIDIA");
        let is_rusticl = platform_name == RUSTICL;
        let mut numbers = driver_version.split('.').map(|it| it.parse().unwrap_or(0));
        let version: (u32, u32) = (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0));
        Self {
            finish_reports_failures: is_nvidia,
            starts_unflushed: is_nvidia && !is_windows(),
            understates_kernel_limits: is_nvidia,
            has_event_times: platform_name != "Apple",
            has_nvidias_compiler: is_nvidia,
            has_unlisted_device_fences: is_nvidia || is_rusticl || platform_name == "Oclgrind",
            is_old_mesa: is_rusticl && version < (26, 2),
            has_wrong_f64: is_rusticl,
            keeps_endless_loops: platform_name == "Portable Computing Language",
        }
    }
}
