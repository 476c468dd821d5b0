//! Decides whether baselines run through CUDA, and builds them with `nvcc`.

use crate::Outcome;
use crate::options::Options;
use gpu_runtime::prelude::*;
use std::process::Command;

/// Why no baseline is to run through CUDA, if so.
pub fn reason_to_skip(device: &Device, options: &Options) -> Option<&'static str> {
    if options.no_cuda {
        Some("by `--no-cuda`")
    } else {
        (!device.vendor().contains("NVIDIA")).then_some("as the device is not NVIDIA's")
    }
}

/// The name of what [`build`] makes.
pub const PROGRAM: &str = "baselines";

/// Builds the first of some files, each a name and its text, in a new folder. `None` if there is no `nvcc`.
pub fn build(files: &[(&str, &str)], libraries: &[&str]) -> Outcome<Option<tempfile::TempDir>> {
    let folder = tempfile::tempdir()?;
    files.iter().try_for_each(|(name, text)| std::fs::write(folder.path().join(name), text))?;
    let arguments = ["-O3", "-w", "-arch=native", files[0].0, "-o", PROGRAM];
    match Command::new("nvcc").args(arguments).args(libraries).current_dir(&folder).status() {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(None),
        status => match status?.success() {
            true => Ok(Some(folder)),
            false => Err(format!("nvcc could not build {}", files[0].0).into()),
        },
    }
}
