//! The CUDA baselines, in a child process that times one for each line of its input.

use super::on_opencl::{Hand, PLAIN};
use crate::Outcome;
use crate::cuda::{PROGRAM, build};
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};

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
        let bytes = std::fs::read(file)?;
        Ok((time, bytes.as_chunks().0.iter().copied().map(f32::from_ne_bytes).collect()))
    }
}

impl Drop for Cuda {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        let _ = self.child.wait();
    }
}
