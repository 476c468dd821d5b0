//! Estimates pi from random points in a square. The count is the same on every device.

use gpu_runtime::prelude::*;
use gpu_runtime::random::uniform_f32;

const POINTS: u64 = 4_000_000;

#[kernel]
fn count_inside(seed: u64, points: u64, #[reduce(add)] inside: &mut u64) {
    #[parallel]
    for point in 0..points {
        let (x, y) = (uniform_f32(seed, 2 * point), uniform_f32(seed, 2 * point + 1));
        if x * x + y * y < 1.0 {
            *inside += 1;
        }
    }
}

fn main() -> gpu_runtime::Result<()> {
    let mut inside = 0;
    let report = count_inside(2026, POINTS, &mut inside).run()?;

    println!("device: {}", report.device());
    println!("pi is about {:.5}: {inside} of {POINTS} points", 4.0 * inside as f64 / POINTS as f64);
    Ok(())
}
