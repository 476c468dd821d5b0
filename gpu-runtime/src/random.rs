//! Random numbers for kernels and for ordinary Rust, which are the same on every device.
//!
//! There is no state: each number is a function of a seed and a counter, such as a work-item's id.
//! The generator is Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011). It is not cryptographic.
//!
//! ```
//! use gpu_runtime::{prelude::*, random};
//!
//! let mut noise = vec![0.0f32; 100];
//! gpu!(|i| noise[i] = random::uniform_f32(7, i as u64)).over(100).run()?;
//! assert_eq!(noise[42], random::uniform_f32(7, 42));
//! # Ok::<(), gpu_runtime::Error>(())
//! ```

use crate::device;

/// 128 random bits for a key and a counter of two halves.
#[device]
#[must_use]
pub fn philox(key: u64, low: u64, high: u64) -> (u32, u32, u32, u32) {
    let (mut key0, mut key1) = (key as u32, (key >> 32) as u32);
    let (mut a, mut b, mut c, mut d) =
        (low as u32, (low >> 32) as u32, high as u32, (high >> 32) as u32);
    for _ in 0..10 {
        let first = u64::from(a).wrapping_mul(0xD251_1F53);
        let second = u64::from(c).wrapping_mul(0xCD9E_8D57);
        (a, b, c, d) = (
            (second >> 32) as u32 ^ b ^ key0,
            second as u32,
            (first >> 32) as u32 ^ d ^ key1,
            first as u32,
        );
        (key0, key1) = (key0.wrapping_add(0x9E37_79B9), key1.wrapping_add(0xBB67_AE85));
    }
    (a, b, c, d)
}

/// 32 random bits.
#[device]
#[must_use]
pub fn bits_u32(seed: u64, counter: u64) -> u32 {
    philox(seed, counter, 0).0
}

/// 64 random bits.
#[device]
#[must_use]
pub fn bits_u64(seed: u64, counter: u64) -> u64 {
    let (low, high, _, _) = philox(seed, counter, 0);
    (u64::from(high) << 32) | u64::from(low)
}

/// A number from 0 up to, and not including, 1.
#[device]
#[must_use]
pub fn uniform_f32(seed: u64, counter: u64) -> f32 {
    fraction(bits_u32(seed, counter))
}

/// A number from 0 up to, and not including, 1.
#[device]
#[must_use]
pub fn uniform_f64(seed: u64, counter: u64) -> f64 {
    (bits_u64(seed, counter) >> 11) as f64 * (f64::EPSILON * 0.5)
}

/// A number from the standard normal distribution. It uses `ln` and `cos`, so its last bits may
/// differ between devices.
#[device]
#[must_use]
pub fn normal_f32(seed: u64, counter: u64) -> f32 {
    let (radius, angle, _, _) = philox(seed, counter, 0);
    (-2.0 * (1.0 - fraction(radius)).ln()).sqrt() * (std::f32::consts::TAU * fraction(angle)).cos()
}

#[device]
fn fraction(bits: u32) -> f32 {
    (bits >> 8) as f32 * (f32::EPSILON * 0.5)
}
