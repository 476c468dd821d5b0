//! What `debugging.rs` builds, and runs in gdb.

use gpu_runtime::prelude::*;

#[device]
fn halved(value: f32) -> f32 {
    value / 2.0 // in the helper
}

#[kernel]
fn shrink(x: &[f32], out: &mut [f32]) {
    #[parallel]
    for i in 0..out.len() {
        let shifted = x[i] + 1.0;
        out[i] = halved(shifted) + pass_id() as f32; // in the kernel
    }
}

fn main() -> gpu_runtime::Result<()> {
    let (mut out, offset) = ([0.0; 3], 0.25);
    shrink(&[1.0, 4.0, 7.0], &mut out).run()?;
    let launch = gpu!(|i| {
        out[i] += offset; // in the closure
    });
    let report = launch.over(3).run()?;
    println!("{} gives {out:?}", report.device());
    Ok(())
}
