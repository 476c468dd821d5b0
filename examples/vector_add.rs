//! Adds two vectors that are kept on the device, in groups of 256.

use gpu_runtime::prelude::*;

const LEN: usize = 100_000;

#[kernel]
fn vector_add(a: &[f32], b: &[f32], sum: &mut [f32]) {
    let i = global_id(0);
    sum[i] = a[i] + b[i];
}

fn main() -> gpu_runtime::Result<()> {
    let device = Device::preferred()?;
    let numbers: Vec<f32> = (0..LEN).map(|i| i as f32).collect();
    let a = Buffer::from_slice(&device, &numbers)?;
    let b = Buffer::from_slice(&device, &numbers)?;
    let mut sum = Buffer::zeroed(&device, LEN)?;

    let report = vector_add(&a, &b, &mut sum).over(LEN).group(256).run()?;

    println!("device: {}", report.device());
    println!("last sum: {}", sum.to_vec()?[LEN - 1]);
    Ok(())
}
