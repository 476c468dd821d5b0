use gpu_runtime::prelude::*;

fn half(x: f32) -> f32 {
    x / 2.0
}

#[kernel]
fn k(x: &[f32], out: &mut [f32]) {
    out[0] = half(x[0]);
}

fn main() {}
