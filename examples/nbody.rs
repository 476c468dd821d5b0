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
#[derive(Clone, Copy)]
struct Vec3(f32, f32, f32);

#[device]
impl Vec3 {
    fn squared(self) -> f32 {
        self.0 * self.0 + self.1 * self.1 + self.2 * self.2
    }

    /// `self + other * k`.
    fn plus(self, other: Self, k: f32) -> Self {
        Self(self.0 + other.0 * k, self.1 + other.1 * k, self.2 + other.2 * k)
    }
}

#[kernel(fast_math)]
fn accelerate(positions: &[Vec3], velocities: &mut [Vec3]) {
    let kick = STEP_TIME / positions.len() as f32;
    #[parallel]
    for (&own, velocity) in positions.iter().zip(velocities) {
        let force = positions.iter().fold(Vec3(0.0, 0.0, 0.0), |force, other| {
            let offset = other.plus(own, -1.0);
            let inverse = rsqrt(offset.squared() + SOFTENING);
            force.plus(offset, inverse * inverse * inverse)
        });
        *velocity = velocity.plus(force, kick);
    }
}

fn main() -> gpu_runtime::Result<()> {
    let device = Device::preferred()?;
    let mut positions = Buffer::<Vec3>::zeroed(&device, BODIES)?;
    let mut velocities = Buffer::<Vec3>::zeroed(&device, BODIES)?;
    gpu!(|i| {
        let first = 3 * i as u64;
        positions[i] =
            Vec3(normal_f32(1, first), normal_f32(1, first + 1), normal_f32(1, first + 2));
    })
    .over(BODIES)
    .enqueue()?;

    let start = Instant::now();
    for _ in 0..STEPS {
        accelerate(&positions, &mut velocities).enqueue()?;
        gpu!(|i| positions[i] = positions[i].plus(velocities[i], STEP_TIME))
            .over(BODIES)
            .enqueue()?;
    }
    let velocities = velocities.to_vec()?;

    let energy = velocities.iter().map(|v| 0.5 * v.squared()).sum::<f32>() / BODIES as f32;
    let momentum = velocities.iter().map(|v| v.0).sum::<f32>() / BODIES as f32;
    println!("device: {device}");
    println!("{BODIES} bodies, {STEPS} steps in {:.1?}, with builds", start.elapsed());
    println!("kinetic energy {energy:.3e}; momentum {:.6}, which should stay 0", momentum.abs());
    Ok(())
}
