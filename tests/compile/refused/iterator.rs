use gpu_runtime::prelude::*;

#[kernel]
fn k(x: &[f32], out: &mut [f32]) {
    out[0] = x.iter().map(|v| v * v).sum();
}

fn main() {}
