//! The CUDA baselines, built with `nvcc` where there is one and run as a child process.

use crate::Outcome;
use crate::on_opencl::{Hand, PLAIN};
use crate::options::Options;
use gpu_runtime::prelude::*;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};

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

pub struct Cuda {
    child: Child,
    folder: tempfile::TempDir,
}

impl Cuda {
    /// `None` if there is no `nvcc`.
    pub fn start() -> Outcome<Option<Self>> {
        let files = [("cuda.cu", include_str!("cuda.cu")), ("plain.cl", PLAIN)];
        let Some(folder) = build(&files, &["-lcublas"])? else { return Ok(None) };
        let child = Command::new(folder.path().join(PROGRAM))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        Ok(Some(Self { child, folder }))
    }

    /// The median time, and the output of one run from zeros.
    pub fn run(
        &mut self,
        hand: &Hand,
        len: usize,
        [n, m, side]: [i32; 3],
    ) -> Outcome<(f64, Vec<f32>)> {
        let (file, [width, height], [across, down]) =
            (self.folder.path().join("output"), hand.padded(), hand.group);
        let (input, output) =
            self.child.stdin.as_mut().zip(self.child.stdout.as_mut()).ok_or("no pipes")?;
        writeln!(
            input,
            "{} {len} {n} {m} {side} {width} {height} {across} {down} {}",
            hand.kernel,
            file.display()
        )?;
        let time =
            BufReader::new(output).lines().next().ok_or("the CUDA baselines failed")??.parse()?;
        Ok((
            time,
            std::fs::read(file)?
                .as_chunks()
                .0
                .iter()
                .map(|bytes| f32::from_ne_bytes(*bytes))
                .collect(),
        ))
    }
}

impl Drop for Cuda {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        let _ = self.child.wait();
    }
}
