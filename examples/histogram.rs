//! Takes the sum, the largest value and a histogram of random numbers in one kernel.

use gpu_runtime::prelude::*;
use gpu_runtime::random::uniform_f32;

const SAMPLES: usize = 1_000_000;

#[kernel]
fn stats(
    x: &[f32],
    #[reduce(add)] total: &mut f32,
    #[reduce(max)] top: &mut f32,
    #[reduce(add)] bins: &mut [u32],
) {
    #[parallel]
    for &value in x {
        *total += value;
        *top = value.max(*top);
        bins[(value * bins.len() as f32) as usize] += 1;
    }
}

fn main() -> gpu_runtime::Result<()> {
    // The mean of two uniform numbers has a triangular distribution.
    let mut x = vec![0.0; SAMPLES];
    gpu!(|i| x[i] = uniform_f32(1, i as u64).midpoint(uniform_f32(2, i as u64)))
        .over(SAMPLES)
        .run()?;

    let (mut total, mut top, mut bins) = (0.0, f32::NEG_INFINITY, [0; 16]);
    let report = stats(&x, &mut total, &mut top, &mut bins).run()?;

    println!("device: {}", report.device());
    for (bin, count) in bins.iter().enumerate() {
        println!("{bin:2} {count:7} {}", "#".repeat(*count as usize / 2500));
    }
    println!(
        "{} samples, mean {:.3}, largest {top:.4}",
        bins.iter().sum::<u32>(),
        total / SAMPLES as f32
    );
    Ok(())
}
