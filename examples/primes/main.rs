//! Finds which of the 100,000 numbers from 2 are prime, by trial division with no early exit, and
//! times that on each device.

use gpu_runtime::prelude::*;
use std::io::{IsTerminal, stderr};
use std::time::{Duration, Instant};

const COUNT: u32 = 100_000;
/// A device that would need longer than this is slow enough for an estimate, or for a progress bar.
const PATIENCE: Duration = Duration::from_millis(500);
/// One number in this many is tried first, to find how slow a device is.
const SAMPLING: usize = 97;

#[kernel]
fn primes(numbers: &[u32], is_prime: &mut [bool]) {
    #[parallel]
    for i in 0..numbers.len() {
        let number = numbers[i];
        let mut prime = true;
        for divisor in 2..number {
            if number % divisor == 0 {
                prime = false;
            }
        }
        is_prime[i] = prime;
    }
}

/// Gives the answers and the time. With `in_batches` it shows its progress.
fn time_primes(
    device: &Device,
    numbers: &[u32],
    in_batches: bool,
) -> gpu_runtime::Result<(Vec<bool>, Duration)> {
    let mut is_prime = vec![false; numbers.len()];
    let start = Instant::now();
    let launch = primes(numbers, &mut is_prime).on(device);
    if in_batches {
        launch.batch(32 << 10).progress(|now| show_progress(now.done, now.total)).run()?;
    } else {
        launch.run()?;
    }
    Ok((is_prime, start.elapsed()))
}

fn show_progress(done: u64, total: u64) {
    let end = if done < total && stderr().is_terminal() { '\r' } else { '\n' };
    eprint!("[{:<40}] {done} of {total} numbers{end}", "#".repeat((40 * done / total) as usize));
}

/// Gives the answers for a sample of the numbers, and the time that all would take at that rate.
fn sample(device: &Device, numbers: &[u32]) -> gpu_runtime::Result<(Vec<bool>, Duration)> {
    // The first launch on a device builds the program.
    time_primes(device, &numbers[..64], false)?;
    let few: Vec<u32> = numbers.iter().copied().step_by(SAMPLING).collect();
    let (answers, time) = time_primes(device, &few, false)?;
    Ok((answers, time * SAMPLING as u32))
}

/// A few numbers cannot fill a GPU, so a sample says nothing of its speed.
fn is_slow(device: &Device, estimate: Duration) -> bool {
    device.kind() != DeviceKind::Gpu && estimate > PATIENCE
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let numbers: Vec<u32> = (2..2 + COUNT).collect();
    let preferred = Device::preferred()?;
    println!("device: {preferred}");
    let (sampled, estimate) = sample(&preferred, &numbers)?;
    let (is_prime, time) = time_primes(&preferred, &numbers, is_slow(&preferred, estimate))?;
    println!("first 20, from 2: {:?}", &is_prime[..20]);
    println!("primes: {}", is_prime.iter().filter(|prime| **prime).count());

    // Gives a device's time, a note on it, and whether its answers are the same.
    let compare = |device: &Device| -> gpu_runtime::Result<_> {
        let (answers, estimate) = sample(device, &numbers)?;
        if is_slow(device, estimate) {
            return Ok((estimate, ", estimated from a sample", answers == sampled));
        }
        time_primes(device, &numbers, false).map(|(answers, time)| (time, "", answers == is_prime))
    };
    let mut times = vec![(preferred.clone(), time, "")];
    for device in Device::all().into_iter().filter(|device| *device != preferred) {
        match compare(&device) {
            Ok((time, note, true)) => times.push((device, time, note)),
            Ok(_) => return Err(format!("{device} gave other answers").into()),
            Err(error) => println!("{error}"),
        }
    }
    let sequential = times.iter().find(|(device, ..)| *device == Device::sequential());
    let baseline = sequential.map_or(time, |(_, time, _)| *time);
    for (device, time, note) in times {
        let (ms, speed_up) = (time.as_secs_f64() * 1e3, baseline.div_duration_f64(time));
        println!("{ms:>10.1} ms  speed-up {speed_up:>7.1}x  {device}{note}");
    }
    Ok(())
}
