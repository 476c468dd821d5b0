//! Catches a driver that computes wrongly, before it runs any of the user's kernels.

use super::Driven;
use super::driver::{BuildOptions, Driver, Grid, Kernel, Queue};
use super::memory::Owned;
use super::programs::disk_cache::CACHE;
use crate::backend::Move;
use crate::value::bytes_of;
use crate::{Error, Result};
use gpu_compiler::emit::Code;

/// More iterations than the 65,535 at which one driver ends loops.
const ITERATIONS: u32 = 66_000;
const A: f32 = 1.000_244_3;
const B: f32 = -1.000_488_5;

/// What each answer shows, and Rust's own. Only a module of SPIR-V gives the last four.
fn expected() -> [(&'static str, u32); 14] {
    let most = i32::MAX as u64;
    [
        ("`a * b + c` without fusing", (A * A + B).to_bits()),
        ("infinity times zero", 1),
        ("comparing NaN", 1),
        ("the order of float additions", ((A + 1e8) - 1e8).to_bits()),
        ("wrapping addition", 0),
        ("64-bit multiplication", ((most * most) >> 32) as u32),
        (
            "a long loop",
            (0..ITERATIONS).fold(1u32, |state, at| state.wrapping_mul(5).wrapping_add(at)),
        ),
        ("`-0.0 + 0.0`", 0),
        ("`0.0 - 0.0`", 0),
        ("copying a struct", ITERATIONS),
        ("`mul_add`", A.mul_add(A, B).to_bits()),
        ("division", (A / B).to_bits()),
        ("a square root", A.sqrt().to_bits()),
        ("rounding to the nearest", (most as f32).to_bits()),
    ]
}

pub fn run<D: Driver>(device: &Driven<D>) -> Result<()> {
    let options = device.driver.options(BuildOptions::default());
    let (code, point) = gpu_compiler::self_test(device.abilities.target).map_err(Error::refused)?;
    let key = device.cache_key(&options, &code);
    let answers = match CACHE.load(&key) {
        Some(answers) => answers,
        None => {
            let kernel = device.driver.kernel(&device.compile(&code, &options)?, &point.name)?;
            answers(device, &kernel).inspect(|answers| CACHE.store(&key, answers))?
        }
    };
    let asked = expected().len() - if matches!(code, Code::Spirv(_)) { 0 } else { 4 };
    let given = |at: usize| answers.get(4 * at..4 * at + 4);
    match expected()[..asked]
        .iter()
        .enumerate()
        .find(|(at, (_, right))| given(*at) != Some(&right.to_ne_bytes()))
    {
        None => Ok(()),
        Some((_, (what, _))) => Err(Error::refused(format_args!(
            "the driver failed its self-test: it gets {what} wrong"
        ))),
    }
}

fn answers<D: Driver>(device: &Driven<D>, kernel: &D::Kernel) -> Result<Vec<u8>> {
    let (connection, driver) = (device.connection()?, &device.driver);
    let inputs = [
        A.to_bits(),
        B.to_bits(),
        f32::INFINITY.to_bits(),
        f32::NAN.to_bits(),
        i32::MAX as u32,
        ITERATIONS,
        (-0f32).to_bits(),
        0,
    ];
    let mut answers = vec![0; 4 * expected().len()];
    let (host, bytes, queue) = (answers.as_mut_ptr(), answers.len(), &connection.queue);
    let input = Owned::holding(driver, bytes_of(&inputs))?;
    let output = Owned::holding(driver, &vec![0; bytes])?;
    // SAFETY: the kernel is this thread's alone, and takes these two buffers.
    unsafe {
        kernel.set_memory(0, input.handle)?;
        kernel.set_memory(1, output.handle)?;
    }
    // SAFETY: one thread reads the inputs and writes the answers, which are waited for below.
    let queued = unsafe {
        queue
            .run(kernel, Grid::new([1; 3], [1; 3]))
            .and_then(|()| queue.move_bytes(&output, 0..bytes, Move::Download(host)))
    };
    queue.finish().and(queued).map(|()| answers)
}
