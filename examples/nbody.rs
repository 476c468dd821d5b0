//! Moves bodies under each other's gravity. They stay on the device for all the steps.

use gpu_runtime::math::rsqrt;
use gpu_runtime::prelude::*;
use gpu_runtime::random::normal_f32;
use std::time::Instant;

const BODIES: usize = 2048;
const STEPS: usize = 10;
const STEP_TIME: f32 = 0.01;
/// Keeps the force finite when two bodies meet.
const SOFTENING: f32 = 0.01;

#[device]
fn pull(dx: f32, dy: f32, dz: f32) -> (f32, f32, f32) {
    let inverse = rsqrt(dx * dx + dy * dy + dz * dz + SOFTENING);
    let strength = inverse * inverse * inverse;
    (dx * strength, dy * strength, dz * strength)
}

#[kernel(fast_math)]
fn accelerate(positions: &[f32], velocities: &mut [f32]) {
    let bodies = positions.len() / 3;
    let kick = STEP_TIME / bodies as f32;
    #[parallel]
    for i in 0..bodies {
        let (x, y, z) = (positions[3 * i], positions[3 * i + 1], positions[3 * i + 2]);
        let mut sum = (0.0, 0.0, 0.0);
        for j in 0..bodies {
            let force =
                pull(positions[3 * j] - x, positions[3 * j + 1] - y, positions[3 * j + 2] - z);
            sum = (sum.0 + force.0, sum.1 + force.1, sum.2 + force.2);
        }
        velocities[3 * i] += kick * sum.0;
        velocities[3 * i + 1] += kick * sum.1;
        velocities[3 * i + 2] += kick * sum.2;
    }
}

fn main() -> gpu_runtime::Result<()> {
    let device = Device::preferred()?;
    let mut positions = Buffer::zeroed(&device, 3 * BODIES)?;
    let mut velocities = Buffer::zeroed(&device, 3 * BODIES)?;
    gpu!(|i| positions[i] = normal_f32(1, i as u64)).over(3 * BODIES).enqueue()?;

    let start = Instant::now();
    for _ in 0..STEPS {
        accelerate(&positions, &mut velocities).enqueue()?;
        gpu!(|i| positions[i] += STEP_TIME * velocities[i]).over(3 * BODIES).enqueue()?;
    }
    let velocities = velocities.to_vec()?;

    let energy = velocities.iter().map(|v| 0.5 * v * v).sum::<f32>() / BODIES as f32;
    let momentum = velocities.iter().step_by(3).sum::<f32>() / BODIES as f32;
    println!("device: {device}");
    println!("{BODIES} bodies, {STEPS} steps in {:.1?}, with builds", start.elapsed());
    println!("kinetic energy {energy:.3e}; momentum {:.6}, which should stay 0", momentum.abs());
    Ok(())
}
