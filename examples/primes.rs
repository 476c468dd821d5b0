//! Finds which of the 100,000 numbers from 2 are prime, by trial division with no early exit, and
//! times that on each device.

use gpu_runtime::prelude::*;
use std::time::Instant;

const COUNT: u32 = 100_000;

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

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let numbers: Vec<u32> = (2..2 + COUNT).collect();
    let timed = |device: &Device| {
        let mut is_prime = vec![false; numbers.len()];
        // The first launch on a device builds the program.
        primes(&numbers[..64], &mut is_prime).on(device).run()?;
        let start = Instant::now();
        primes(&numbers, &mut is_prime).on(device).run().map(|_| (is_prime, start.elapsed()))
    };

    let preferred = Device::preferred()?;
    let (is_prime, time) = timed(&preferred)?;
    println!("device: {preferred}");
    println!("first 20, from 2: {:?}", &is_prime[..20]);
    println!("primes: {}", is_prime.iter().filter(|prime| **prime).count());

    let mut times = vec![(preferred.clone(), time)];
    for device in Device::all().into_iter().filter(|device| *device != preferred) {
        match timed(&device) {
            Ok((answers, time)) if answers == is_prime => times.push((device, time)),
            Ok(_) => return Err(format!("{device} gave other answers").into()),
            Err(error) => println!("{error}"),
        }
    }
    let sequential = times.iter().find(|(device, _)| *device == Device::sequential());
    let baseline = sequential.map_or(time, |(_, time)| *time);
    for (device, time) in times {
        let speed_up = baseline.as_secs_f64() / time.as_secs_f64();
        println!("{:>10.1} ms  speed-up {speed_up:>7.1}x  {device}", time.as_secs_f64() * 1e3);
    }
    Ok(())
}
