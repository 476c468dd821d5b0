//! Adds two vectors with a kernel from a PTX file, as a JCuda program would.
//!
//! It takes the path of a PTX file or a cubin whose `add` is like that of `vector_add.ptx`.

use gpu_runtime::prelude::*;
use gpu_runtime::raw::Program;
use std::process::ExitCode;

const LEN: usize = 100_000;
const BLOCK: usize = 256;

fn add(device: &Device) -> Result<(), Box<dyn std::error::Error>> {
    let module = match std::env::args().nth(1) {
        Some(path) => {
            std::fs::read(&path).map_err(|error| format!("cannot read {path}: {error}"))?
        }
        None => include_bytes!("vector_add.ptx").to_vec(),
    };
    // SAFETY: the module is ours, or the user vouches for it.
    let add = unsafe { Program::load(device, &module) }?.kernel("add")?;

    let host: Vec<f32> = (0..LEN).map(|i| i as f32).collect();
    let (a, b) = (Buffer::from_slice(device, &host)?, Buffer::from_slice(device, &host)?);
    let mut sum = Buffer::<f32>::zeroed(device, LEN)?;
    let launch = add.grid(LEN.div_ceil(BLOCK), BLOCK).value(LEN as u32);
    // SAFETY: the threads from `LEN` on do nothing, and each other one writes its own sum.
    unsafe { launch.buffer(&a).buffer(&b).buffer_mut(&mut sum).run() }?;

    let sum = sum.to_vec()?;
    if let Some(at) = (0..LEN).find(|i| sum[*i] != 2.0 * host[*i]) {
        return Err(format!("sum {at} is {}", sum[at]).into());
    }
    println!("device: {device}\nall {LEN} sums are right; the last is {}", sum[LEN - 1]);
    Ok(())
}

fn main() -> ExitCode {
    let preferred = Device::preferred().ok().filter(Device::is_cuda);
    let device = preferred.map_or_else(|| Device::find("cuda"), Ok);
    match device.map_err(Into::into).and_then(|device| add(&device)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
