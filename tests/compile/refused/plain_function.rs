use gpu_runtime::prelude::*;

fn halve(x: f32) -> f32 {
    x / 2.0
}

#[kernel]
fn k(x: &[f32], out: &mut [f32]) {
    out[0] = halve(x[0]);
}

fn main() {}
